//! A workspace's last one-shot runs, kept for `--continue`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::base::stored;
use crate::contract::chat::{AssistantTurn, Message};
use crate::effects::platform;
use crate::effects::tree::journal::{self, RunState};
use crate::session::report::{Outcome, Report};

/// The first goal says what the work is about, so it is the ones after it that are dropped.
const MAX_TURNS: usize = 6;
const MAX_TEXT_BYTES: usize = 16 << 10;

const IN_PLACE: &str = "That diff was applied and is in the files.";
const UNDONE: &str = "That diff was applied, and then the user took it back with `undo`, \
    so the files no longer have it.";

pub struct FollowUps {
    folder: PathBuf,
    journal: PathBuf,
    stored: Stored,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    turns: Vec<PastTurn>,
}

/// All of it is masked.
#[derive(Serialize, Deserialize)]
struct PastTurn {
    goal: String,
    /// The answer and the diff.
    reply: String,
    /// The outcome and the checks.
    result: String,
    /// Its id in the journal. Without one, its goal has to find it there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    run: Option<String>,
}

impl FollowUps {
    /// `folder` is the workspace's own state folder, and `journal` its repository's.
    pub fn new(folder: &Path, journal: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            journal: journal.to_owned(),
            stored: Stored::default(),
        }
    }

    /// Goes on from the turns that were stored last.
    pub fn resume(&mut self) -> Result<()> {
        self.stored = stored::load(&self.file())?.context(
            "there is no earlier run in this workspace to continue. Run without --continue.",
        )?;
        Ok(())
    }

    pub fn clear(&mut self) {
        self.stored.turns.clear();
    }

    pub fn goals(&self) -> Vec<String> {
        let turns = self.stored.turns.iter();
        turns.map(|turn| turn.goal.clone()).collect()
    }

    pub fn messages(&self) -> Vec<Message> {
        // A journal that cannot be read is reported by whatever needs to write to it.
        let runs = journal::history(&self.journal).unwrap_or_default();
        let messages = self.stored.turns.iter().flat_map(|turn| {
            let run = runs.iter().find(|run| match &turn.run {
                Some(id) => run.id == *id,
                None => run.goal == turn.goal,
            });
            let result = match run.map(|run| run.state) {
                Some(RunState::Undone | RunState::Conflicted) => {
                    turn.result.replace(IN_PLACE, UNDONE)
                }
                _ => turn.result.clone(),
            };
            let reply = AssistantTurn {
                text: format!("{}\n\n[Added by brass-agent. {result}]", turn.reply),
                tool_calls: Vec::new(),
                provider_state: None,
            };
            [Message::User(turn.goal.clone()), Message::Assistant(reply)]
        });
        messages.collect()
    }

    /// `goal` and `report` are masked.
    pub fn add(&mut self, goal: &str, report: &Report) -> Result<()> {
        let turns = &mut self.stored.turns;
        turns.push(PastTurn {
            goal: bounded(goal),
            reply: reply(report),
            result: bounded(&result(report)),
            run: report.run.clone(),
        });
        if turns.len() > MAX_TURNS {
            turns.remove(1);
        }
        platform::create_private_dir(&self.folder)?;
        stored::save(&self.file(), &self.stored)
    }

    fn file(&self) -> PathBuf {
        self.folder.join("conversation.json")
    }
}

/// The answer and the diff, for a model.
pub fn reply(report: &Report) -> String {
    let patch = report.patch.as_ref();
    let diff = patch.map(|patch| format!("```diff\n{}\n```", patch.diff));
    bounded(&format!(
        "{}\n\n{}",
        report.answer,
        diff.unwrap_or_default()
    ))
}

/// The outcome and the checks, for a model.
pub fn result(report: &Report) -> String {
    let fate = match report.outcome {
        _ if report.patch.is_none() => "No file was changed.",
        outcome if outcome.is_in_place() => IN_PLACE,
        Outcome::RolledBack => {
            "That diff was applied and then rolled back, so it is not in the files."
        }
        _ => "That diff was only proposed, so it is not in the files.",
    };
    let mut lines = vec![format!("Outcome: {}. {fate}", report.outcome)];
    lines.extend(report.checks.iter().map(ToString::to_string));
    lines.extend(report.error.clone());
    lines.join("\n")
}

fn bounded(text: &str) -> String {
    let text = text.trim();
    match text.floor_char_boundary(MAX_TEXT_BYTES) {
        end if end < text.len() => format!("{}\n[cut short]", &text[..end]),
        _ => text.to_owned(),
    }
}
