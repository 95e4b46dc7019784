//! What a conversation keeps from one turn to the next: its mode, its consents, its transcript.

use std::sync::{Arc, Mutex};

use super::history::follow_up;
use super::history::transcript::Transcript;
use super::report::Report;
use super::setup::Project;
use super::turn::Turn;
use crate::base::lock;
use crate::config::Mode;
use crate::effects::tree::{WorkTree, journal};
use crate::gate::{Consents, ModeSwitch, Standing};

/// How many earlier prompts have a say in the choice of checks and of code.
const RECALLED_PROMPTS: usize = 2;

pub struct Talk {
    pub mode: Mode,
    pub transcript: Arc<Mutex<Transcript>>,
    consents: Arc<Consents>,
}

impl Talk {
    pub fn new(mode: Mode, transcript: Transcript) -> Self {
        Self {
            mode,
            transcript: Arc::new(Mutex::new(transcript)),
            consents: Arc::default(),
        }
    }

    pub fn recent_prompts(&self) -> Vec<String> {
        let transcript = lock(&self.transcript);
        let latest = transcript.prompts().rev().take(RECALLED_PROMPTS);
        let mut prompts: Vec<_> = latest.map(str::to_owned).collect();
        prompts.reverse();
        prompts
    }

    pub fn begin(&self, turn: &mut Turn, setup: &Project, tree: &Arc<Mutex<WorkTree>>) {
        let switch = || ModeSwitch::to(setup.policy(Mode::Autonomous), Arc::clone(tree));
        turn.gate.join(Standing {
            consents: Arc::clone(&self.consents),
            switch: (self.mode == Mode::Propose).then(switch),
        });
        turn.earlier_goals = self.recent_prompts();
        let (folders, workspace) = (&setup.settings.folders, &setup.settings.workspace);
        // A journal that cannot be read is reported by whatever needs to write to it.
        let runs = journal::history(&folders.of_repository(&workspace.repository));
        let model = (setup.chosen_model().ok().flatten())
            .map(|chosen| format!("{}/{}", chosen.settings.provider, chosen.settings.model));
        let prompt = (!turn.prompt.wants_summary).then_some(turn.prompt.goal.as_str());
        let mut transcript = lock(&self.transcript);
        transcript.catch_up(&runs.unwrap_or_default());
        transcript.begin_turn(prompt, model.unwrap_or_default());
    }

    /// `report` is masked.
    pub fn end(&mut self, turn: &Turn, report: &Report) {
        self.mode = turn.gate.policy().mode();
        let mut transcript = lock(&self.transcript);
        if !turn.prompt.wants_summary {
            transcript.append_unless_kept(&turn.prompt.goal, &follow_up::reply(report));
        }
        transcript.end_turn(report);
        if report.was_cancelled {
            transcript.tell("The user interrupted that turn. The files are as it left them.");
        } else if report.patch.is_some() {
            transcript.tell(&follow_up::result(report));
        }
        if let Some(error) = transcript.take_failure() {
            let warning = "this conversation cannot be resumed from here on";
            turn.gate.warn(format!("{warning}: {error:#}"));
        }
    }
}
