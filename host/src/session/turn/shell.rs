//! A command that the model asked for, as part of a turn.

use super::policy::Baseline;
use super::{Progress, Turn};
use crate::base::escapes::strip_escapes;
use crate::base::{RepoPath, first_few};
use crate::config::Decision;
use crate::context;
use crate::contract::commands::Finished;
use crate::effects::process::CommandNeeds;
use crate::effects::secret_files::{is_secret, without_diffs};
use crate::effects::tree::Checkpoint;
use crate::gate::{Command, CommandResult, Fault, FaultKind, Reporting, check_masks};
use crate::verify::{IgnoredEdit, edited_by};

const OUTPUT_BYTES: usize = CommandResult::CONDENSED_BYTES;
/// The system's limit on one argument is about twice this.
const MAX_TEXT_BYTES: usize = 64 << 10;
/// How many of a command's paths can bring their folders' instructions.
const MAX_NOTED_PATHS: usize = 8;

impl Turn {
    /// Runs a model's shell text. The output is masked.
    pub fn run_shell(&mut self, text: &str) -> Result<Finished, Fault> {
        let command = self.model_command(text)?;
        self.note_job_writes(false);
        let before = self.writing.checkpoint();
        let ran = match self.check_named_by(&command) {
            Some(check) => self.commands.run_check(check, Reporting::default())?,
            None => self.run_as_own_work(command)?,
        };
        let output = self.for_model(&ran.output);
        Ok(Finished {
            exit_code: ran.exit_code,
            output: bounded(output.trim_matches('\n'), ran.exit_code)
                + &self.notes_for_model(ran.notes, before),
        })
    }

    pub(super) fn model_command(&mut self, text: &str) -> Result<Command, Fault> {
        check_text(text)?;
        check_masks(text, self.gate.redactor()).map_err(|why| FaultKind::Command.because(why))?;
        if let Some(path) = self.edited_under(text, Decision::Deny) {
            return Err(FaultKind::Denied.because(format!(
                "{path} may not be changed, by an Edit rule or permissions.edit."
            )));
        }
        let paths = text
            .split(|it: char| it.is_whitespace() || "'\";".contains(it))
            .filter(|word| word.contains('/'));
        paths
            .take(MAX_NOTED_PATHS)
            .for_each(|path| self.note_work(path));
        let scope = self.commands.scope(&self.settings.for_models.shell);
        Ok(Command {
            needs: self.needs(),
            ..Command::of_model(text, scope)
        })
    }

    /// Masks a command's output, and leaves out the diffs of files that the model may not see.
    pub fn for_model(&self, output: &str) -> String {
        let rules = &self.reading.scope().files.rules;
        let is_hidden = |name: &str| {
            is_secret(name)
                || name
                    .get(2..)
                    .is_some_and(|path| rules.on_reading(path.as_ref()).is_some())
        };
        self.gate.redactor().mask(&without_diffs(output, is_hidden))
    }

    /// A file that the text seems to edit by itself, and on which a rule makes this decision.
    fn edited_under(&self, text: &str, decision: Decision) -> Option<RepoPath> {
        let rules = &self.reading.scope().files.rules;
        let edited = edited_by(text, &self.settings.workspace.folder(), Vec::new());
        edited
            .into_iter()
            .find(|path| rules.on_editing(path.as_str().as_ref()) == Some(decision))
    }

    pub(super) fn notes_for_model(&self, notes: Vec<String>, since: Checkpoint) -> String {
        let notes = notes.into_iter().chain(self.describe_changes(since));
        notes
            .map(|note| format!("\n[{}]", strip_escapes(&self.gate.redactor().mask(&note))))
            .collect()
    }

    /// Lists the changed files, since a command such as `sed -i` prints nothing whether or not it
    /// changed any.
    pub(super) fn describe_changes(&self, since: Checkpoint) -> Option<String> {
        const MAX_NAMED: usize = 40;
        let changes = self.writing.changes_since(since);
        let paths = changes.paths_by_run();
        let name = |path| self.settings.workspace.seen_from_root(path).to_string();
        let (count, names) = (paths.len(), first_few(paths.iter().map(name), MAX_NAMED));
        changes
            .failure
            .or((count > 0).then(|| format!("Files changed ({count}): {names}")))
    }

    /// A selected check that the rules for a model's commands would deny. Running it gives the
    /// model no more than asking for the checks does.
    pub(super) fn check_named_by(&self, command: &Command) -> Option<Command> {
        let argv = shlex::split(command.shell_text()?)?;
        let mut checks = self.checks.all().iter().map(|check| &check.command);
        let check = checks.find(|check| check.argv == argv && check.directory.is_root())?;
        (self.gate.policy().judge_command(command).decision == Decision::Deny)
            .then(|| check.clone())
    }

    /// The programs, caches and variables that any of the checks has.
    pub fn needs(&mut self) -> CommandNeeds {
        let mut all = self.checks.packages.needs(None);
        for CommandNeeds {
            caches, variables, ..
        } in self.checks.all().iter().map(|it| &it.command.needs)
        {
            all.caches.extend_from_slice(caches);
            all.variables.extend_from_slice(variables);
        }
        all
    }

    pub fn run_as_own_work(&mut self, command: Command) -> Result<CommandResult, Fault> {
        self.as_command(&command, |turn| {
            turn.commands.run_for_model(command.clone())
        })
    }

    /// `run` starts the command. Its edits to ignored files are noted too.
    pub(super) fn as_command<T>(
        &mut self,
        command: &Command,
        run: impl FnOnce(&Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let only_looks = self.gate.policy().only_looks(command);
        let text = command
            .shell_text()
            .map_or_else(|| command.argv.join(" "), str::to_owned);
        let (tree, folder) = (
            self.commands.tree_access(),
            self.settings.workspace.folder(),
        );
        let named = tree.ignored_files(if only_looks {
            Vec::new()
        } else {
            edited_by(&text, &folder, Vec::new())
        });
        let asked = self
            .edited_under(&text, Decision::Ask)
            .map(|path| format!("an Edit rule or permissions.edit asks before {path} is changed"));
        let ran = std::sync::Arc::clone(&self.gate)
            .asking(asked, || self.as_own_work(only_looks, run))?;
        if !only_looks {
            let heard = self
                .writing
                .changes_since(self.writing.checkpoint())
                .in_dependencies;
            let edited = tree.ignored_files(edited_by(&text, &folder, heard.clone()));
            for (path, time) in edited.into_iter().filter(|file| !named.contains(file)) {
                let edits = &mut self.checks.ignored_edits;
                let existed =
                    heard.contains(&path) || named.iter().any(|(other, _)| *other == path);
                let is_new = edits
                    .iter()
                    .find(|it| it.path == path.as_str())
                    .map_or(!existed, |it| it.is_new);
                edits.push(IgnoredEdit {
                    path: path.to_string(),
                    time,
                    is_new,
                });
            }
        }
        Ok(ran)
    }

    /// In a mode that writes, what `work` changes becomes part of the turn's patch.
    pub fn as_own_work<T>(
        &mut self,
        only_looks: bool,
        work: impl FnOnce(&Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if !self.may_write() {
            return work(self);
        }
        self.checks
            .prepare_for(&[], self.policy.baseline == Baseline::Early);
        let before = self.writing.checkpoint();
        let ran = work(self);
        if !self.gate.policy().mode().writes() {
            return ran;
        }
        let changes = self.writing.changes_since(before);
        if changes.has_checked_out {
            self.checks.forget_baseline();
        }
        // A command that was interrupted has changed files too.
        if !changes.paths_by_run().is_empty() {
            self.note_write(before);
            self.failures.refusal = None;
            let changed = self
                .writing
                .changes_since(Checkpoint::default())
                .paths_by_run();
            if changed.is_empty() {
                // The command undid the turn's changes, such as a scratch file, so nothing is left to
                // judge.
                self.progress = Progress::Nothing;
            }
        } else if ran.is_ok() && !only_looks {
            // The command may have changed what is no part of the patch, such as the installed
            // dependencies.
            self.checks.forget_results();
        }
        ran
    }
}

pub fn check_text(text: &str) -> Result<(), Fault> {
    let why = if text.len() > MAX_TEXT_BYTES {
        format!("a command has at most {} KiB.", MAX_TEXT_BYTES >> 10)
    } else if text.contains('\0') {
        "a command cannot hold a NUL character.".to_owned()
    } else {
        return Ok(());
    };
    Err(FaultKind::Command.because(why))
}

/// Unlike a check's output, this may be a file's text, so no line is dropped without need.
pub(super) fn bounded(output: &str, exit_code: i32) -> String {
    if output.len() <= OUTPUT_BYTES {
        return output.to_owned();
    }
    if exit_code != 0 {
        return context::condense(output, OUTPUT_BYTES);
    }
    let head = &output[..output.floor_char_boundary(OUTPUT_BYTES / 2)];
    let tail = &output[output.ceil_char_boundary(output.len() - OUTPUT_BYTES / 2)..];
    let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
    let tail = tail.split_once('\n').map_or(tail, |(_, lines)| lines);
    format!("{head}\n[The middle is left out.]\n{tail}")
}

#[cfg(test)]
mod tests {
    use crate::effects::secret_files::without_secret_diffs;

    #[test]
    fn only_a_secret_files_lines_leave_a_diff() {
        let diff = |path: &str, line: &str| {
            format!("diff --git a/{path} b/{path}\nindex 1..2\n@@ -0,0 +1 @@\n+{line}\n")
        };
        let log = [
            diff("app/.env", "plum"),
            "\n    Subject\n".to_owned(),
            diff("a.js", "pear"),
        ];
        let shown = without_secret_diffs(&log.concat());
        assert!(
            !shown.contains("plum") && shown.ends_with(&log[1..].concat()),
            "{shown}"
        );
    }
}
