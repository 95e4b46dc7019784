//! The actions that a turn may ask for, and their results.

use std::sync::Arc;

use super::exception::Exception;
use super::tool_use::ToolUse;
use crate::base::WorkspacePath;
use crate::config::ShellRules;
use crate::contract::model::Purpose;
use crate::edit::{FileCounts, Patch};
use crate::effects::process::CommandNeeds;
use crate::effects::tree::files::Files;
use crate::gate::masking::{Mask, Masker};

/// A request for an effect.
#[derive(Clone, Debug)]
pub enum Action {
    ReadFile(WorkspacePath),
    Exists(WorkspacePath),
    /// A folder, or a glob.
    List(String),
    Search {
        query: String,
        globs: Option<Vec<String>>,
    },
    /// The project's instructions for agents.
    ReadInstructions,
    Run(Command),
    Tool(ToolUse),
    /// A hook, in words.
    Hook(String),
    Complete {
        purpose: Purpose,
        prompt: String,
    },
    /// Reads a reply or a patch file against the files, and writes nothing.
    Prepare,
    /// Puts changes that are in the files into git's history.
    Commit {
        /// The message, if a person is to approve it.
        shown_message: Option<String>,
    },
    /// Lets a running command destroy a file that `undo` could not bring back.
    Overwrite {
        path: String,
        reason: String,
    },
    Exception(Exception),
    Propose(ShownPatch),
    Apply(ShownPatch),
    RollBack {
        patch: ShownPatch,
        /// The reason, if the host and not the user asked for the rollback.
        reason: Option<String>,
    },
}

#[derive(Clone, Debug)]
pub struct Command {
    pub argv: Vec<String>,
    pub directory: WorkspacePath,
    pub grant: Option<Grant>,
    pub needs: CommandNeeds,
    /// The scope, for shell text that a model wrote. That text is the last of `argv`.
    pub shell: Option<Arc<ShellScope>>,
    /// Whether it runs on the old code, to show that a test fails there.
    pub should_fail: bool,
}

/// The permission that a plugin's command was granted when the plugin was added.
#[derive(Clone, Debug)]
pub enum Grant {
    /// A detector's commands may match only these patterns.
    Detector { name: String, patterns: Vec<String> },
    /// A tool plugin declared this command. A model chose it, so it is judged in that scope.
    Tool(Arc<ShellScope>),
}

/// The rules for a model's commands, in addition to the rules for checks.
pub struct ShellScope {
    pub files: Arc<Files>,
    /// The rules without those of an untrusted repository, which may only forbid.
    pub trusted: ShellRules,
}

impl std::fmt::Debug for ShellScope {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("ShellScope").finish_non_exhaustive()
    }
}

/// A patch as a front end gets it.
#[derive(Clone, Debug)]
pub struct ShownPatch {
    pub diff: String,
    /// The model's explanation of the patch.
    pub explanation: String,
    pub paths: Vec<String>,
    pub files: Vec<FileCounts>,
    original: Arc<Patch>,
}

/// The result of an action.
#[derive(Clone, Debug)]
pub enum Observation {
    /// The action succeeded, and has no further result.
    Done,
    Content(String),
    Exists(bool),
    Count(usize),
    Matches(Vec<Match>),
    Finished {
        exit_code: i32,
        stdout: String,
        stderr: String,
    },
    /// A command has outlasted its wait, and goes on as a job.
    Running {
        output: String,
    },
    Applied {
        may_roll_back: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Match {
    pub path: String,
    pub line: u32,
    pub text: String,
}

impl Action {
    pub fn is_read(&self) -> bool {
        matches!(
            self,
            Self::ReadFile(_)
                | Self::Exists(_)
                | Self::List(_)
                | Self::Search { .. }
                | Self::ReadInstructions
        )
    }
}

impl ShownPatch {
    pub fn of(patch: &Arc<Patch>) -> Self {
        Self {
            diff: diff_text(patch),
            explanation: patch.explanation.clone(),
            paths: patch.paths(),
            files: patch.files.clone(),
            original: Arc::clone(patch),
        }
    }

    /// The patch with its secrets, only for a user who asked for whole patches.
    pub fn unmasked(&self) -> &Arc<Patch> {
        &self.original
    }
}

impl Command {
    /// A command that runs a model's text with `sh` in the workspace.
    pub fn of_model(text: &str, scope: ShellScope) -> Self {
        Self {
            argv: ["sh", "-c", text].map(str::to_owned).into(),
            directory: ".".into(),
            grant: None,
            needs: CommandNeeds::default(),
            shell: Some(Arc::new(scope)),
            should_fail: false,
        }
    }

    /// Whether a model chose the command, and will see all of its output.
    pub(in crate::gate) fn is_models(&self) -> bool {
        self.shell.is_some() || matches!(self.grant, Some(Grant::Tool(_)))
    }

    /// The model's shell text, or `None` for a check.
    pub fn shell_text(&self) -> Option<&str> {
        self.shell
            .as_ref()
            .and(self.argv.last().map(String::as_str))
    }
}

impl std::fmt::Display for Command {
    /// Writes the arguments, and the folder if that is not the workspace.
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Some(text) = self.shell_text() {
            // One line is enough here, since a question or the JSON has the whole text.
            let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
            return write!(
                formatter,
                "$ {first}{}",
                if rest.is_empty() { "" } else { " …" }
            );
        }
        formatter.write_str(&self.argv.join(" "))?;
        if !self.directory.is_root() {
            write!(formatter, " (in {})", self.directory)?;
        }
        Ok(())
    }
}

/// The diff as JSON and people get it: without its last line feed, and with any byte that is not
/// UTF-8 replaced.
pub fn diff_text(patch: &Patch) -> String {
    String::from_utf8_lossy(patch.diff.strip_suffix(b"\n").unwrap_or(&patch.diff)).into_owned()
}

impl Mask for Action {
    fn mask(&mut self, masker: Masker) {
        match self {
            Self::ReadFile(path) | Self::Exists(path) => path.mask(masker),
            Self::List(text)
            | Self::Hook(text)
            | Self::Complete {
                purpose: _,
                prompt: text,
            } => text.mask(masker),
            Self::Search { query, globs } => (query, globs).mask(masker),
            Self::Run(Command {
                argv,
                directory,
                grant: _,
                needs: _,
                shell: _,
                should_fail: _,
            }) => (argv, directory).mask(masker),
            Self::Tool(tool_use) => tool_use.mask(masker),
            Self::Propose(patch) | Self::Apply(patch) => patch.mask(masker),
            Self::RollBack { patch, reason } => (patch, reason).mask(masker),
            Self::Commit { shown_message } => shown_message.mask(masker),
            Self::Overwrite { path, reason } => (path, reason).mask(masker),
            Self::Exception(exception) => exception.mask(masker),
            Self::ReadInstructions | Self::Prepare => {}
        }
    }
}

impl Mask for ShownPatch {
    fn mask(&mut self, masker: Masker) {
        let Self {
            diff,
            explanation,
            paths,
            files,
            original: _,
        } = self;
        ((diff, explanation), paths).mask(masker);
        for file in files {
            (&mut file.path, &mut file.renamed_from).mask(masker);
        }
    }
}

impl Mask for Observation {
    fn mask(&mut self, masker: Masker) {
        match self {
            Self::Content(text) | Self::Running { output: text } => text.mask(masker),
            Self::Matches(matches) => {
                for found in matches {
                    (&mut found.path, &mut found.text).mask(masker);
                }
            }
            Self::Finished {
                exit_code: _,
                stdout,
                stderr,
            } => (stdout, stderr).mask(masker),
            Self::Done | Self::Exists(_) | Self::Count(_) | Self::Applied { may_roll_back: _ } => {}
        }
    }
}
