//! The line editor: its history, its completion, and messages of several lines.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Cmd, CompletionType, Config, Context, Helper, KeyCode, KeyEvent, Modifiers};
use strum::VariantArray;

use super::screen::PROMPT;
use crate::config::Mode;
use crate::effects::platform;
use crate::effects::tree::files::Files;
use crate::frontends::slash::Slash;
use crate::frontends::{mentions, view};
use crate::redact::Redactor;
use crate::session::Project;

const KEPT_LINES: usize = 500;

pub struct LineEditor {
    lines: rustyline::Editor<Completion, FileHistory>,
    /// The repository's state folder.
    folder: PathBuf,
    redactor: Arc<Redactor>,
}

struct Completion(Arc<Files>);

impl LineEditor {
    pub fn new(project: &Project) -> Result<Self> {
        let config = Config::builder()
            .max_history_size(KEPT_LINES)?
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .build();
        let settings = &project.settings;
        let mut editor = Self {
            lines: rustyline::Editor::with_config(config).context("cannot use the terminal")?,
            folder: settings.folders.of_repository(&settings.workspace),
            redactor: Arc::clone(&project.redactor),
        };
        editor
            .lines
            .set_helper(Some(Completion(Arc::clone(&project.files))));
        (editor.lines).bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        // History is a convenience, so neither its loading nor its saving can stop a chat.
        let _ = editor.lines.load_history(&editor.history_file());
        Ok(editor)
    }

    /// Reads the next message, or `None` at the end of input. Ctrl-C only discards what was typed.
    pub fn read(&mut self) -> Result<Option<String>> {
        let styled = console::style(PROMPT).cyan().bold().to_string();
        view::say("");
        loop {
            match self.lines.readline(&(PROMPT, &styled)) {
                Ok(line) if line.trim().is_empty() => {}
                Ok(line) => {
                    let message = line.trim().replace("\\\n", "\n");
                    self.remember(&message);
                    return Ok(Some(message));
                }
                Err(ReadlineError::Interrupted) => view::note("Ctrl-D or /exit leaves."),
                Err(ReadlineError::Eof) => return Ok(None),
                Err(ReadlineError::Io(error))
                    if error.kind() == std::io::ErrorKind::InvalidData =>
                {
                    view::error("that was not UTF-8. Set the terminal to it, and type again.");
                }
                Err(error) => return Err(error).context("cannot read from the terminal"),
            }
        }
    }

    fn remember(&mut self, message: &str) {
        let _ = self.lines.add_history_entry(self.redactor.mask(message));
        let _ = platform::create_private_dir(&self.folder);
        let _ = self.lines.append_history(&self.history_file());
    }

    fn history_file(&self) -> PathBuf {
        self.folder.join("chat-history")
    }
}

impl Completer for Completion {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        end: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let typed = &line[..end];
        let fitting = |start: usize, mut names: Vec<String>| {
            names.retain(|name| name.starts_with(&typed[start..]));
            (start, names)
        };
        Ok(match typed.split_once(' ') {
            None if typed.starts_with('/') => fitting(0, names(Slash::VARIANTS)),
            Some((command @ "/mode", _)) => fitting(command.len() + 1, names(Mode::VARIANTS)),
            _ => mentions::complete(typed, &self.0).unwrap_or_default(),
        })
    }
}

impl Validator for Completion {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(if context.input().ends_with('\\') {
            ValidationResult::Incomplete
        } else {
            ValidationResult::Valid(None)
        })
    }
}

impl Hinter for Completion {
    type Hint = String;
}

impl Highlighter for Completion {}

impl Helper for Completion {}

fn names(choices: &[impl ToString]) -> Vec<String> {
    choices.iter().map(ToString::to_string).collect()
}
