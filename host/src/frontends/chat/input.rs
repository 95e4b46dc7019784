//! The text that is being typed, in which a long paste stands as a short label.

use ratatui_textarea::{CursorMove, DataCursor, Input as KeyPress, Key, TextArea};
use unicode_width::UnicodeWidthChar;

use super::terminal::Frame;
use crate::base::counted;

const MAX_UNFOLDED_LINES: usize = 8;
const MAX_UNFOLDED_BYTES: usize = 1000;

#[derive(Default)]
pub struct Input {
    area: TextArea<'static>,
    pastes: Vec<(String, String)>,
    /// Whether the last key was a backslash, after which Enter starts a line.
    follows_backslash: bool,
}

#[derive(Clone, Default)]
pub struct Message {
    /// The text with its labels. Only this can be a command or mention a file, since the person
    /// may not have read a paste.
    pub shown: String,
    /// Each label, and the text that it stands for.
    pastes: Vec<(String, String)>,
}

impl Message {
    pub fn new(text: &str) -> Self {
        Self {
            shown: text.to_owned(),
            pastes: Vec::new(),
        }
    }

    pub fn text(&self) -> String {
        let (mut text, mut rest) = (String::new(), self.shown.as_str());
        let next = |rest: &str| {
            let found = self
                .pastes
                .iter()
                .filter_map(|paste| Some((rest.find(&paste.0)?, paste)));
            found.min_by_key(|(at, _)| *at)
        };
        while let Some((at, (label, pasted))) = next(rest) {
            text.extend([&rest[..at], pasted]);
            rest = &rest[at + label.len()..];
        }
        text + rest
    }
}

impl Input {
    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub fn message(&self) -> Message {
        Message {
            shown: self.area.lines().join("\n").trim_end().to_owned(),
            pastes: self.pastes.clone(),
        }
    }

    pub fn take(&mut self) -> Message {
        std::mem::take(self).message()
    }

    /// Replaces the text. It is folded only if it could not be edited with ease.
    pub fn set(&mut self, text: &str) {
        *self = Self::default();
        self.insert(text, text.len() > 8 * MAX_UNFOLDED_BYTES);
    }

    /// Puts a message that was not sent before what has been typed since.
    pub fn put_back(&mut self, message: Message) {
        if self.is_empty() {
            self.set(&message.shown);
            self.pastes.extend(message.pastes);
        } else {
            self.set(&format!("{}\n{}", message.text(), self.message().text()));
        }
    }

    pub fn paste(&mut self, text: &str) {
        self.insert(
            text,
            text.len() > MAX_UNFOLDED_BYTES
                || text.matches(['\r', '\n']).count() >= MAX_UNFOLDED_LINES,
        );
    }

    /// The cursor's line up to the cursor.
    pub fn before_cursor(&self) -> String {
        let DataCursor(row, column) = self.area.cursor();
        self.area.lines()[row].chars().take(column).collect()
    }

    /// Replaces `old`, which stands just before the cursor.
    pub fn replace(&mut self, old: &str, new: &str) {
        let count = old.chars().count();
        (0..count).for_each(|_| self.area.move_cursor(CursorMove::Back));
        self.area.delete_str(count);
        self.area.insert_str(new);
    }

    /// Returns false for a key that is no edit here, such as Enter, or Up in the first line.
    pub fn edit(&mut self, press: &KeyPress) -> bool {
        let KeyPress {
            key,
            ctrl,
            alt,
            shift,
        } = *press;
        let follows_backslash =
            std::mem::replace(&mut self.follows_backslash, key == Key::Char('\\'));
        let DataCursor(row, _) = self.area.cursor();
        match (key, ctrl) {
            (Key::Enter, _) if follows_backslash => self.replace("\\", "\n"),
            (Key::Enter, _) if !shift && !alt => return false,
            (Key::Enter, _) | (Key::Char('j'), true) => self.area.insert_newline(),
            (Key::Up, _) if row == 0 => return false,
            (Key::Down, _) if row + 1 == self.area.lines().len() => return false,
            (Key::Tab | Key::Esc, _) => return false,
            (Key::Char('u'), true) => drop(self.area.delete_line_by_head()),
            (Key::Char('_' | '7'), true) => drop(self.area.undo()),
            (Key::Left, _) if alt => self.area.move_cursor(CursorMove::WordBack),
            (Key::Right, _) if alt => self.area.move_cursor(CursorMove::WordForward),
            (Key::Backspace, _) if let Some(label) = self.label_before_cursor() => {
                self.replace(&label, "")
            }
            _ => drop(self.area.input(press.clone())),
        }
        true
    }

    /// The text after `prompt`, wrapped. `mask` stands for each character of a hidden text.
    pub fn frame(&self, prompt: &str, width: usize, mask: Option<char>) -> Frame {
        const INDENT: &str = "  ";
        let mut frame = Frame::default();
        let (mut line, mut used) = (prompt.to_owned(), console::measure_text_width(prompt));
        for (row, text) in self.area.lines().iter().enumerate() {
            let characters = Vec::from_iter(
                text.chars()
                    .map(|it| mask.unwrap_or(if it == '\t' { ' ' } else { it })),
            );
            let columns = |part: &[char]| part.iter().filter_map(|it| it.width()).sum::<usize>();
            for column in 0..=characters.len() {
                let rest = &characters[column..];
                let starts_word = column > 0 && characters[column - 1] == ' ';
                let word = starts_word
                    .then(|| columns(rest.split(|it| *it == ' ').next().unwrap_or_default()));
                let own = columns(&rest[..rest.len().min(1)]);
                let needed = word.filter(|it| *it < width / 2).unwrap_or(0).max(own);
                if used + needed >= width {
                    frame
                        .lines
                        .push(std::mem::replace(&mut line, INDENT.to_owned()));
                    used = INDENT.len();
                }
                if self.area.cursor() == DataCursor(row, column) {
                    frame.cursor = (frame.lines.len(), used);
                }
                line.extend(rest.first());
                used += own;
            }
            frame
                .lines
                .push(std::mem::replace(&mut line, INDENT.to_owned()));
            used = INDENT.len();
        }
        frame
    }

    /// Text with control characters is always folded, so that it stays exact and none is drawn.
    fn insert(&mut self, text: &str, is_long: bool) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.follows_backslash = false;
        if is_long || crate::base::escapes::strip_escapes(&text) != text {
            let label = format!(
                "[paste {}: {}]",
                self.pastes.len() + 1,
                counted(text.lines().count(), "line")
            );
            self.area.insert_str(&label);
            self.pastes.push((label, text));
        } else {
            self.area.insert_str(text);
        }
    }

    fn label_before_cursor(&self) -> Option<String> {
        let before = self.before_cursor();
        self.pastes
            .iter()
            .map(|(label, _)| label)
            .find(|label| before.ends_with(*label))
            .cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paste_is_exact_even_if_it_holds_a_label() {
        let (mut input, first) = (Input::default(), "\t[paste 2: 1 line] \\\n".repeat(9));
        input.paste(&first.replace('\n', "\r"));
        input.paste("\x1b[31mred");
        assert_eq!(input.message().shown, "[paste 1: 9 lines][paste 2: 1 line]");
        assert_eq!(input.message().text(), format!("{first}\x1b[31mred"));
        input.edit(&KeyPress {
            key: Key::Backspace,
            ..KeyPress::default()
        });
        assert_eq!(input.message().text(), first);
    }

    #[test]
    fn lines_wrap_between_words_and_wide_characters_take_two_columns() {
        let mut input = Input::default();
        input.paste("one two four five\n新新新新新新");
        let frame = input.frame("> ", 13, None);
        assert_eq!(
            frame.lines,
            ["> one two ", "  four five", "  新新新新新", "  新"]
        );
        assert_eq!(frame.cursor, (3, 4));
    }
}
