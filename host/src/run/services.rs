//! What a planner may ask of its run. All text is masked on its way to the plugin.

use std::sync::Arc;

use super::session::Session;
use crate::config::{Mode, text};
use crate::contract::chat::{Conversation, Reply};
use crate::contract::commands::{Check, Finished};
use crate::contract::files::{Excerpt, Selection};
use crate::contract::gate::Refusal;
use crate::contract::model::{ModelError, Purpose};
use crate::contract::patches::PrepareError;
use crate::contract::project::Command;
use crate::effects::context;
use crate::effects::edit::{EditError, Patch};
use crate::gate::{Fault, ModelFault, diff_text};
use crate::plugin::planner::{PatchView, Services};

const MAX_PATCHES: usize = 100;
const MAX_RESULTS: u32 = 1000;

impl Services for Session {
    fn validation(&self) -> Vec<Command> {
        self.checks
            .iter()
            .map(|check| self.masked(&check.command))
            .collect()
    }

    fn paths(&self, glob: &str, limit: u32) -> Result<Vec<String>, Refusal> {
        Ok(self.gate.paths(glob, limit.min(MAX_RESULTS) as usize)?)
    }

    fn read(&self, path: &str, first_line: u32, max_lines: u32) -> Result<Excerpt, Refusal> {
        let text = self
            .gate
            .read_text(path)?
            .map_err(|error| Refusal::Failed(format!("{path} {error}")))?;
        let first_line = first_line.max(1);
        Ok(excerpt(
            path,
            &self.gate.redactor.mask_file(&text),
            first_line,
            first_line.saturating_add(max_lines.max(1) - 1),
        ))
    }

    fn search(
        &self,
        pattern: &str,
        glob: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Excerpt>, Refusal> {
        let found = self
            .gate
            .search(pattern, glob, limit.min(MAX_RESULTS) as usize)?;
        Ok(found
            .into_iter()
            .map(|found| self.masked_excerpt(found))
            .collect())
    }

    fn relevant(
        &self,
        goal: &str,
        failures: &str,
        budget_bytes: u32,
    ) -> Result<Selection, Refusal> {
        let mask = |text: &str| self.gate.redactor.mask(text);
        let goal = if goal == mask(&self.request.goal) {
            mask(&self.whole_goal)
        } else {
            goal.to_owned()
        };
        let budget = budget_bytes.min(self.settings.config.context.max_bytes.0) as usize;
        let mut selection = self
            .gate
            .relevant(&goal, failures, &self.named_files, budget)?;
        if !self.settings.config.context.enabled {
            selection
                .excerpts
                .retain(|excerpt| self.named_files.contains(&excerpt.path));
            selection.outline.clear();
        }
        Ok(Selection {
            excerpts: selection
                .excerpts
                .into_iter()
                .map(|found| self.masked_excerpt(found))
                .collect(),
            outline: self.gate.redactor.mask_file(&selection.outline),
        })
    }

    fn validate(&mut self) -> Vec<Check> {
        self.run_checks();
        let results = self
            .checks
            .iter()
            .filter_map(|check| Some((check, check.latest()?)));
        results
            .map(|(check, result)| Check {
                command: self.masked(&check.command),
                ran: match result {
                    Ok(ran) => Ok(Finished {
                        exit_code: ran.exit_code,
                        output: ran.condensed(&self.gate),
                    }),
                    Err(fault) => Err(fault.clone().into()),
                },
            })
            .collect()
    }

    fn complete(
        &mut self,
        purpose: Purpose,
        conversation: Conversation,
    ) -> Result<Reply, ModelError> {
        let purpose = match purpose {
            Purpose::Plan => "plan",
            Purpose::Patch => "patch",
            Purpose::Explain => "explain",
        };
        let reply = self.gate.complete(purpose, conversation);
        self.model_failure = reply.as_ref().err().map(Fault::to_string);
        reply.map_err(|fault| match fault {
            Fault::Model {
                kind: ModelFault::ContextTooLong,
                cause,
            } => ModelError::ContextTooLong(cause),
            Fault::Model {
                kind: ModelFault::CutOff,
                cause,
            } => ModelError::CutOff(cause),
            Fault::Model {
                kind: ModelFault::Declined,
                cause,
            } => ModelError::Declined(cause),
            other => ModelError::Refused(other.into()),
        })
    }

    fn prepare(&mut self, reply: &str) -> Result<PatchView, PrepareError> {
        if self.request.mode == Mode::ReadOnly {
            return Err(PrepareError::Denied(
                "read-only mode prepares no patch".to_owned(),
            ));
        }
        let patch = match self.prepared.len() {
            ..MAX_PATCHES => self.gate.read_reply(reply),
            _ => Err(EditError::Denied(format!(
                "a run prepares at most {MAX_PATCHES} patches"
            ))),
        };
        if let Err(EditError::Unusable(why) | EditError::Denied(why)) = &patch {
            self.refusal = Some((why.clone(), None));
        }
        let patch = Arc::new(patch.map_err(|error| match error {
            EditError::NoEdit => PrepareError::NoEdit,
            EditError::Unusable(why) => PrepareError::Unusable(why),
            EditError::Denied(why) => PrepareError::Denied(why),
        })?);
        self.prepared.push(Arc::clone(&patch));
        Ok(self.view(&patch))
    }

    fn propose(&mut self, patch: usize) -> Result<(), Refusal> {
        let patch = self.prepared_patch(patch)?;
        Ok(Session::propose(self, patch)?)
    }

    fn apply(&mut self, patch: usize) -> Result<(), Refusal> {
        let patch = self.prepared_patch(patch)?;
        Ok(Session::apply(self, patch)?)
    }
}

impl Session {
    pub fn masked(&self, command: &Command) -> Command {
        let mask = |text: &String| self.gate.redactor.mask(text);
        Command {
            argv: command.argv.iter().map(mask).collect(),
            reason: mask(&command.reason),
            definition: command.definition.as_ref().map(mask),
            ..command.clone()
        }
    }

    fn masked_excerpt(&self, found: context::Excerpt) -> Excerpt {
        let context::Excerpt {
            path,
            first_line,
            last_line,
            total_lines,
            reason,
            text,
        } = found;
        Excerpt {
            path,
            first_line,
            last_line,
            total_lines,
            reason,
            text: self.gate.redactor.mask_file(&text),
        }
    }

    fn view(&self, patch: &Patch) -> PatchView {
        let redactor = &self.gate.redactor;
        let mut changed = Vec::new();
        for change in &patch.changes {
            let Some(text) = change
                .after
                .as_ref()
                .and_then(|file| text::decode(&file.bytes))
            else {
                continue;
            };
            let text = redactor.mask_file(&text);
            changed.extend(
                change
                    .changed_regions()
                    .into_iter()
                    .map(|(first, last)| excerpt(&change.path, &text, first, last)),
            );
        }
        PatchView {
            diff: redactor.mask(&diff_text(patch)) + "\n",
            paths: patch.paths(),
            explanation: redactor.mask(&patch.explanation),
            changed,
        }
    }

    fn prepared_patch(&self, index: usize) -> Result<Arc<Patch>, Refusal> {
        self.prepared
            .get(index)
            .cloned()
            .ok_or_else(|| Refusal::Failed("no such patch was prepared".to_owned()))
    }
}

/// Lines count from 1, and both ends are included.
fn excerpt(path: &str, text: &str, first_line: u32, last_line: u32) -> Excerpt {
    let total_lines = text.lines().count() as u32;
    let lines = text
        .lines()
        .take(last_line as usize)
        .skip(first_line.saturating_sub(1) as usize);
    let text = lines.flat_map(|line| [line, "\n"]).collect();
    Excerpt {
        path: path.to_owned(),
        first_line,
        last_line: last_line.min(total_lines),
        total_lines,
        reason: String::new(),
        text,
    }
}
