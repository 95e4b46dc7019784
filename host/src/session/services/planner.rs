//! What a planner may ask of its turn. All text is masked on its way there.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::files::{Excerpts, excerpt};
use super::task::masked;
use super::tool_hooks::{HookedCall, ToolHooks};
use super::transcript::join_user_messages;
use crate::base::{decoding, lock};
use crate::config::Mode;
use crate::contract::chat::{Conversation, Reply, ToolCall, ToolResult};
use crate::contract::commands::{Check, Finished};
use crate::contract::environment::Facts;
use crate::contract::gate::Refusal;
use crate::contract::model::{ModelError, Purpose};
use crate::contract::patches::PrepareError;
use crate::contract::project::{Command, CommandKind};
use crate::contract::situation::MissingInstall;
use crate::contract::{agents, jobs, lookup};
use crate::edit::{EditError, Patch};
use crate::gate::{Fault, FaultKind, Gate, ModelAccess, WriteAccess, diff_text};
use crate::plugin::{FileServices, PlannerServices, PreparedPatch};
use crate::session::state::SharedState;
use crate::session::turn::facts::PendingStatus;
use crate::session::turn::{RefusedPatch, Turn};
use crate::verify;

/// A turn with a model to ask.
pub struct Planning {
    turn: Arc<Mutex<Turn>>,
    gate: Arc<Gate>,
    files: Excerpts,
    /// The access that all attempts share, along with its limits.
    model_access: Arc<Mutex<ModelAccess>>,
    state: Arc<SharedState>,
    /// A sub-agent has none.
    sub_agents: Option<Box<dyn Delegate>>,
    facts: Option<Facts>,
    hooks: ToolHooks,
    /// Whether the patch that was last prepared is a file's whole text.
    is_whole_file: bool,
    /// The news for a planner that does not read its inbox.
    unread_news: String,
}

/// Serves the `agents` power.
pub trait Delegate: Send {
    fn run(&self, requests: Vec<agents::Request>) -> Vec<Result<String, Refusal>>;
}

/// The most of a page that comes at once.
const PAGE_BYTES: usize = 30 << 10;

impl PlannerServices for Planning {
    fn validation(&self) -> Vec<Command> {
        let turn = lock(&self.turn);
        let checks = turn.checks.all().iter();
        checks
            .map(|check| masked(&self.gate, &check.described))
            .collect()
    }

    fn files(&self) -> &dyn FileServices {
        &self.files
    }

    fn validate(&mut self) -> Vec<Check> {
        let mut turn = lock(&self.turn);
        turn.run_checks();
        self.results(turn.checks.all())
    }

    fn complete(
        &mut self,
        purpose: Purpose,
        mut conversation: Conversation,
    ) -> Result<Reply, ModelError> {
        join_user_messages(&mut conversation.messages);
        if let Some(why) = lock(&self.hooks.runner).stopped_by_hook.clone() {
            return Err(ModelError::Refused(Refusal::Denied(format!(
                "a hook ended the turn: {why}"
            ))));
        }
        let news = lock(&self.turn).news.take(|_| false);
        self.unread_news
            .extend(news.iter().map(|text| format!("\n\n{text}")));
        conversation.system += &self.unread_news;
        let reply = lock(&self.model_access).complete(purpose, conversation);
        let mut turn = lock(&self.turn);
        turn.usage = lock(&self.model_access).usage();
        // A planner that works in steps tells the model to end with its last request.
        let is_stepwise = turn.planner.as_ref().is_some_and(|it| it.has_powers());
        turn.failures.is_out_of_requests =
            is_stepwise && lock(&self.model_access).requests_left() == 0;
        turn.failures.was_declined = reply
            .as_ref()
            .is_err_and(|fault| fault.kind == FaultKind::ModelDeclined);
        turn.failures.model_failure = reply.as_ref().err().map(Fault::to_string);
        reply.map_err(|fault| match fault.kind {
            FaultKind::ContextTooLong => ModelError::ContextTooLong(fault.text),
            FaultKind::ReplyCutOff => ModelError::CutOff(fault.text),
            FaultKind::ModelDeclined => ModelError::Declined(fault.text),
            _ => ModelError::Refused(fault.into()),
        })
    }

    fn prepare(&mut self, reply: &str) -> Result<PreparedPatch, PrepareError> {
        self.prepare_with(|writing| writing.read_reply(reply))
    }

    fn replace(&mut self, path: &str, old: &str, new: &str) -> Result<PreparedPatch, PrepareError> {
        self.prepare_with(|writing| writing.prepare_replace(path, (old, new), false))
    }

    fn replace_all(
        &mut self,
        path: &str,
        old: &str,
        new: &str,
    ) -> Result<PreparedPatch, PrepareError> {
        self.prepare_with(|writing| writing.prepare_replace(path, (old, new), true))
    }

    fn write(&mut self, path: &str, content: &str) -> Result<PreparedPatch, PrepareError> {
        let objection = self.files.text_now(path).and_then(|text| {
            let turn = lock(&self.turn);
            turn.memory
                .seen
                .objection(&turn.settings.workspace.locate(&path.into())?, &text)
        });
        let prepared = self.prepare_with(|writing| match objection {
            Some(why) => Err(EditError::Unusable(format!("{path} {why}"))),
            None => writing.prepare_write(path, content),
        });
        self.is_whole_file = true;
        prepared
    }

    fn look_at(&self, path: &str, range: lookup::Range) -> Result<lookup::Content, Refusal> {
        self.files.look_at(path, range, |picture| {
            lock(&self.state.transcript).add_picture(Arc::new(picture))
        })
    }

    fn look_for(&self, query: &lookup::Query) -> Result<lookup::Matches, Refusal> {
        self.files.look_for(query)
    }

    fn facts(&mut self) -> Facts {
        let gather = || {
            let turn = &mut *lock(&self.turn);
            turn.status
                .take()
                .unwrap_or_else(|| PendingStatus::of(&turn.settings.workspace.root))
                .facts(&self.gate)
        };
        self.facts.get_or_insert_with(gather).clone()
    }

    fn start_job(&mut self, launch: jobs::Launch) -> Result<jobs::Progress, Refusal> {
        let start = |text: &str| {
            lock(&self.turn).start_job(&jobs::Launch {
                text: text.to_owned(),
                ..launch.clone()
            })
        };
        self.command(&launch.text, launch.is_background, start, |progress| {
            (
                if let jobs::State::Exited(code) = progress.state {
                    code
                } else {
                    0
                },
                &progress.output,
            )
        })
    }

    fn poll_job(
        &mut self,
        job: u32,
        input: Option<&str>,
        stops: bool,
    ) -> Result<jobs::Progress, Refusal> {
        Ok(lock(&self.turn)
            .poll_job(job, input, stops)
            .map_err(|fault| self.gate.masker().masked(fault))?)
    }

    fn fetch(&mut self, url: &str) -> Result<String, Refusal> {
        let fetch = |_: &_| {
            let turn = lock(&self.turn);
            Ok(turn
                .commands
                .fetch(url, &turn.settings.config.permissions.fetch)
                .map_err(|fault| self.gate.masker().masked(fault))?)
        };
        let call = HookedCall::new(&["WebFetch", "fetch"], json!({ "url": url }));
        let page = self.hooks.around(
            |_| vec![call],
            fetch,
            |page, _| Ok(json!({ "url": url, "result": page })),
        )?;
        let turn = lock(&self.turn);
        if page.len() <= PAGE_BYTES {
            return Ok(page);
        }
        let start = page[..page.floor_char_boundary(PAGE_BYTES)].to_owned();
        let (line, path) = (start.lines().count(), turn.memory.kept.keep(page));
        Ok(format!(
            "{start}\n[The page goes on. Read {path} from line {line} for the rest.]"
        ))
    }

    fn delegate(&mut self, requests: Vec<agents::Request>) -> Vec<Result<String, Refusal>> {
        match &self.sub_agents {
            Some(sub_agents) => {
                let call = |it: &agents::Request| {
                    HookedCall::new(
                        &["Agent", "Task", "task"],
                        json!({ "prompt": it.prompt, "subagent_type": it.agent }),
                    )
                };
                let answers = self.hooks.around(
                    |_| requests.iter().map(call).collect(),
                    |_| Ok(sub_agents.run(requests.clone())),
                    |_, _| Ok(json!({ "status": "completed" })),
                );
                answers.unwrap_or_else(|refusal| vec![Err(refusal); requests.len()])
            }
            None => requests
                .iter()
                .map(|_| {
                    Err(Refusal::Denied(
                        "a sub-agent cannot start another".to_owned(),
                    ))
                })
                .collect(),
        }
    }

    fn begin_call(&self, call: &ToolCall) {
        self.gate.begin_call(call);
    }

    fn end_call(&self, result: ToolResult) {
        self.gate.end_call(result);
    }

    fn run_shell(&mut self, text: &str) -> Result<Finished, Refusal> {
        self.command(
            text,
            false,
            |text| lock(&self.turn).run_shell(text),
            |finished| (finished.exit_code, &finished.output),
        )
    }

    fn propose(&mut self, patch: Arc<Patch>) -> Result<(), Refusal> {
        Ok(lock(&self.turn).propose(patch)?)
    }

    fn apply(&mut self, patch: Arc<Patch>) -> Result<(), Refusal> {
        let write = |_: &_| Ok(lock(&self.turn).apply(Arc::clone(&patch))?);
        let response = |(): &(), call: &HookedCall| {
            Ok(json!({ "filePath": call.input["file_path"], "success": true }))
        };
        let written = self.hooks.around(
            |workspace| HookedCall::edits(workspace, &patch, self.is_whole_file),
            write,
            response,
        );
        let turn = &mut lock(&self.turn);
        patch.paths().iter().for_each(|path| turn.note_work(path));
        if let Err(Refusal::Denied(why)) = &written {
            turn.failures.refusal = Some(RefusedPatch {
                why: why.clone(),
                patch: Some(patch),
            });
        }
        written
    }

    fn missing_installs(&mut self) -> Vec<MissingInstall> {
        let mut turn = lock(&self.turn);
        let workspace = turn.settings.workspace.clone();
        let checks = turn.checks.all().iter();
        let mut packages: Vec<_> = checks.filter_map(|check| check.package.clone()).collect();
        packages.extend(turn.checks.packages.at(&workspace.folder()));
        let mut missing: Vec<MissingInstall> = Vec::new();
        for package in &packages {
            let setup = turn.checks.packages.setup(package);
            let folder = workspace.checkout.join(&setup.install_directory);
            let directory = workspace.way_to(&folder).to_string();
            if let Some(argv) = setup.install.filter(|_| setup.lacks_dependencies)
                && !missing
                    .iter()
                    .any(|it| it.argv == argv && it.directory == directory)
            {
                missing.push(MissingInstall { directory, argv });
            }
        }
        missing
    }

    fn context_window_tokens(&self) -> Option<u32> {
        lock(&self.model_access).context_tokens()
    }

    fn repairs_due(&mut self) -> Vec<Check> {
        let mut turn = lock(&self.turn);
        let mut due = self.results(turn.repairs_due());
        if due.is_empty()
            && let Some(faults) = turn.faults_to_tell()
        {
            due.push(Check {
                command: Command {
                    kind: CommandKind::Lint,
                    argv: vec!["(the review of your change)".to_owned()],
                    directory: ".".to_owned(),
                    reason: "reads the change for what no check shows".to_owned(),
                    definition: None,
                },
                ran: Ok(Finished {
                    exit_code: 1,
                    output: self.gate.redactor().mask(&faults),
                }),
            });
        }
        due
    }

    fn give_up(&mut self, reason: String) {
        lock(&self.turn).failures.gave_up = Some(reason);
    }
}

impl Planning {
    pub fn new(
        turn: &Arc<Mutex<Turn>>,
        model_access: &Arc<Mutex<ModelAccess>>,
        state: &Arc<SharedState>,
        sub_agents: Option<Box<dyn Delegate>>,
        hooks: ToolHooks,
    ) -> Self {
        let gate = Arc::clone(&lock(turn).gate);
        Self {
            turn: Arc::clone(turn),
            gate,
            files: Excerpts::for_planner(turn, hooks.clone()),
            hooks,
            is_whole_file: false,
            unread_news: String::new(),
            state: Arc::clone(state),
            sub_agents,
            facts: None,
            model_access: Arc::clone(model_access),
        }
    }

    /// Runs shell text between its hooks. `ending` gives the exit code and the output.
    fn command<T>(
        &self,
        text: &str,
        is_background: bool,
        run: impl FnOnce(&str) -> Result<T, Fault>,
        ending: fn(&T) -> (i32, &str),
    ) -> Result<T, Refusal> {
        let call = HookedCall::new(
            &["Bash", "run"],
            json!({ "command": text, "run_in_background": is_background.then_some(true) }),
        );
        let run = |calls: &[HookedCall]| {
            let text = calls
                .first()
                .and_then(|call| call.input["command"].as_str())
                .unwrap_or(text);
            Ok(run(text).map_err(|fault| self.gate.masker().masked(fault))?)
        };
        self.hooks.around(
            |_| vec![call.changeable()],
            run,
            |value, _| match ending(value) {
                (0, output) => Ok(json!({ "stdout": output, "stderr": "", "interrupted": false })),
                (code, output) => Err(format!("Exit code {code}\n{output}")),
            },
        )
    }

    fn prepare_with(
        &mut self,
        read: impl FnOnce(&WriteAccess) -> Result<Patch, EditError>,
    ) -> Result<PreparedPatch, PrepareError> {
        self.is_whole_file = false;
        let mut turn = lock(&self.turn);
        if turn.mode == Mode::ReadOnly {
            let why = "read-only mode prepares no patch";
            return Err(PrepareError::Denied(why.to_owned()));
        }
        let patch = read(&turn.writing);
        if let Err(EditError::Unusable(why) | EditError::Denied(why)) = &patch {
            turn.refuse(why);
        }
        let patch = patch.map_err(|error| match error {
            EditError::NoEdit => PrepareError::NoEdit,
            EditError::Unusable(why) => PrepareError::Unusable(why),
            EditError::Denied(why) => PrepareError::Denied(why),
        })?;
        Ok(self.view(patch))
    }

    /// The results of the checks that were run.
    fn results<'a>(&self, checks: impl IntoIterator<Item = &'a verify::Check>) -> Vec<Check> {
        let result = |check: &verify::Check| {
            let ran = check.last_result()?.as_ref().map(|ran| Finished {
                exit_code: ran.exit_code,
                output: ran.condensed(&self.gate) + &self.gate.redactor().mask(&check.remarks()),
            });
            Some(Check {
                command: masked(&self.gate, &check.described),
                ran: ran.map_err(|fault| fault.clone().into()),
            })
        };
        checks.into_iter().filter_map(result).collect()
    }

    fn view(&self, patch: Patch) -> PreparedPatch {
        let mut changed = Vec::new();
        for change in &patch.changes {
            let after = change.after.as_ref();
            if let Some(text) = after.and_then(|file| decoding::decode(&file.bytes)) {
                let (text, regions) = (
                    self.gate.redactor().mask_file(&text),
                    change.changed_regions(),
                );
                let show = |(first, last)| excerpt(&change.path, &text, first, last);
                changed.extend(regions.into_iter().map(show));
            }
        }
        let redactor = self.gate.redactor();
        PreparedPatch {
            diff: redactor.mask(&diff_text(&patch)) + "\n",
            explanation: redactor.mask(&patch.explanation),
            changed,
            patch: Arc::new(patch),
        }
    }
}
