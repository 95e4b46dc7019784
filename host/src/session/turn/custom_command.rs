//! A goal that calls a command of the user's or the repository's, such as `/release 1.2`.

use super::Turn;
use crate::base::WorkspacePath;
use crate::contract::situation::Attachment;
use crate::effects::guidance::commands::{self, Piece};
use crate::effects::guidance::instructions::mentions;

/// A longer output is sent beside the goal, where it does not sway the choice of checks and code.
const INLINE_BYTES: usize = 2048;

impl Turn {
    /// Puts the command's text in the goal's place, and returns it in pieces for [`Self::run_pieces`].
    /// Returns `None` for any other goal, which may begin with a path.
    pub fn expand_command(&mut self) -> Option<Vec<Piece>> {
        let typed = self.prompt.goal.trim().strip_prefix('/')?.to_owned();
        let (name, arguments) = typed
            .split_once(char::is_whitespace)
            .unwrap_or((&typed, ""));
        let (places, mut warnings) = (self.places(), Vec::new());
        let Some(command) = commands::find(&places, &mut warnings)
            .into_iter()
            .find(|it| it.answers_to(name))
        else {
            warnings.into_iter().for_each(|text| self.warn_once(text));
            return None;
        };
        let pieces = command.expand(arguments.trim(), &places);
        let prose = |piece: &Piece| {
            if let Piece::Text(text) = piece {
                text.clone()
            } else {
                String::new()
            }
        };
        self.prompt.goal = pieces.iter().map(prose).collect();
        let is_file = |path: &WorkspacePath| {
            places
                .files
                .resolve(path)
                .and_then(|it| places.files.read_text(&it))
                .is_ok()
        };
        let named = mentions(&self.prompt.goal)
            .into_iter()
            .map(WorkspacePath::from);
        self.prompt.named_files.extend(named.filter(is_file));
        let rest = command.skill.map(|skill| Attachment {
            title: format!("The skill {}", skill.name),
            text: skill.rest(&places.files),
        });
        self.prompt.extras.attachments.extend(rest);
        Some(pieces)
    }

    /// Fills in the output of the text's commands. They meet the rules and the sandbox of a model's own.
    pub fn run_pieces(&mut self, pieces: Vec<Piece>) {
        let mut goal = String::new();
        for piece in pieces {
            goal += &match piece {
                Piece::Text(text) => text,
                Piece::Shell(text) => self.output_of(&text),
            };
        }
        self.prompt.goal = goal;
    }

    fn output_of(&mut self, command: &str) -> String {
        let text = match self.run_shell(command) {
            Ok(finished) if finished.exit_code == 0 => finished.output,
            Ok(finished) => format!(
                "{}\n[`{command}` ended with exit code {}.]",
                finished.output, finished.exit_code
            ),
            Err(fault) => {
                self.gate.warn(format!("`{command}` did not run: {fault}"));
                format!("[`{command}` did not run.]")
            }
        };
        if text.len() <= INLINE_BYTES {
            return text;
        }
        let title = format!("The output of `{command}`");
        self.prompt.extras.attachments.push(Attachment {
            title: title.clone(),
            text,
        });
        format!("[{title} is above.]")
    }
}
