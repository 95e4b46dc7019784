//! A turn's rules, in-process. The planner is a closure, and all else is real: the gate, the
//! checks, the journal and the store.

mod conversations;
mod turns;

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tempfile::TempDir;

use super::setup::planner::Planner;
use super::*;
use crate::base::Workspace;
use crate::config::{Approval, Folders, Settings, Sources};
use crate::contract::chat::Message;
use crate::contract::gate::Refusal;
use crate::gate::{Action, Choice, Event, EventKind, Frontend, Gate, Limits, Question};
use crate::plugin::{Manifest, PlannerContext, Power, Role, Runtime};

const RUN: TurnPolicy = TurnPolicy::UNATTENDED;
const CHAT: TurnPolicy = TurnPolicy::INTERACTIVE;

type Script = dyn Fn(&mut PlannerContext) -> Result<String, Refusal> + Send + Sync;

struct ScriptedPlanner(Manifest, Box<Script>);

impl Planner for ScriptedPlanner {
    fn manifest(&self) -> &Manifest {
        &self.0
    }

    fn plan(&self, _: &Runtime, _: &Arc<Gate>, mut context: PlannerContext) -> Result<String> {
        (self.1)(&mut context).map_err(|refusal| anyhow::anyhow!("{refusal:?}"))
    }
}

/// A project whose `note.txt` reads "old", and whose check wants "new".
struct Scratch {
    project: Project,
    note: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    fn new(
        script: impl Fn(&mut PlannerContext) -> Result<String, Refusal> + Send + Sync + 'static,
    ) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("project");
        let folders = Folders::all_in(&root.with_file_name("home"));
        let config = json!({ "permissions": { "shell": { "allow": ["touch *"] } } });
        for (path, text) in [
            (root.join("note.txt"), "old\n"),
            (folders.user_config(), &config.to_string()),
        ] {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let settings = Settings::load(Workspace::alone(root.clone()), folders, &Sources::default());
        let options = ProjectOptions {
            approval: Approval::Interactive,
            model: ModelChoice {
                provider: Some("fake".to_owned()),
                model: None,
                effort: None,
            },
            no_sandbox: false,
            allowed_hosts: Vec::new(),
            budget: Arc::default(),
            kept_jobs: None,
            checks: vec!["grep -qx new note.txt".to_owned()],
        };
        let mut project = Host::default().load(settings.unwrap(), options).unwrap();
        let manifest = Manifest {
            name: "scripted".to_owned(),
            version: String::new(),
            summary: String::new(),
            role: Role::Planner {
                powers: vec![Power::Shell, Power::Transcript],
            },
        };
        project.scripted_planner = Some(Arc::new(ScriptedPlanner(manifest, Box::new(script))));
        Self {
            project,
            note: root.join("note.txt"),
            _folder: folder,
        }
    }

    /// The planner writes its goal to `note.txt`, and goes on after a refusal.
    fn writing_the_goal() -> Self {
        Self::new(|context| {
            let goal = context.task.goal.clone();
            let _ = write_note(context, &goal);
            Ok("Done.".to_owned())
        })
    }

    fn open(&self, policy: TurnPolicy, mode: Mode) -> Session {
        Session::open(&self.project, SessionOptions::new(policy, mode)).unwrap()
    }

    fn note(&self) -> String {
        fs::read_to_string(&self.note).unwrap().trim().to_owned()
    }
}

/// Gives one answer to every question, and keeps what it was told.
struct Person {
    answer: Choice,
    events: Mutex<Vec<Event>>,
}

impl Person {
    fn saying(answer: Choice) -> Self {
        Self {
            answer,
            events: Mutex::default(),
        }
    }

    fn turn(&self, session: &Session, goal: &str) -> Report {
        session.prompt(prompt(goal), Cancel::default()).wait(self)
    }

    /// The questions, the commands and the writes since the last look, in their order.
    fn saw(&self) -> Vec<&'static str> {
        let word = |event: Event| match event.kind {
            EventKind::ApprovalRequested(_) => Some("ask"),
            EventKind::Completed { step, .. } => match &step.action {
                Action::Run(command) if command.shell.is_some() => Some("run"),
                Action::Run(_) => Some("check"),
                Action::Apply(_) => Some("write"),
                Action::RollBack { .. } => Some("restore"),
                _ => None,
            },
            _ => None,
        };
        lock(&self.events).drain(..).filter_map(word).collect()
    }
}

impl Frontend for Person {
    fn event(&self, event: Event) {
        lock(&self.events).push(event);
    }

    fn ask(&self, _: Question, _: &Cancel) -> Choice {
        self.answer.clone()
    }
}

impl Client for Person {
    fn confirm_undo(&self, _: &UndoPreview, _: &Cancel) -> Result<()> {
        (self.answer == Choice::Once)
            .then_some(())
            .ok_or(Declined.into())
    }
}

fn prompt(goal: &str) -> Prompt {
    Prompt {
        goal: goal.to_owned(),
        source: PatchSource::Planner,
        if_failing: false,
        named_files: Vec::new(),
        jobs: 1,
        extras: Default::default(),
        planner: None,
        language: None,
        limits: Limits {
            requests: None,
            tokens: None,
            cost: None,
        },
        attempts: 1,
        requirement: None,
        output_schema: None,
        commit: None,
    }
}

fn write_note(context: &mut PlannerContext, text: &str) -> Result<(), Refusal> {
    let prepared = context.services.write("note.txt", &format!("{text}\n"));
    let prepared = prepared.map_err(|error| Refusal::Failed(format!("{error:?}")))?;
    context.services.apply(prepared.patch)
}

fn text_of(messages: &[Message]) -> String {
    format!("{messages:?}")
}
