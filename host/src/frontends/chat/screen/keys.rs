//! What each key does.

use std::time::Instant;

use ratatui_textarea::{Input as KeyPress, Key};

use super::dialog::{Dialog, Purpose};
use super::{Answer, Request, Screen};
use crate::frontends::chat::input::Message;
use crate::frontends::chat::menu::Item;
use crate::frontends::chat::programs::{self, Viewer};
use crate::frontends::chat::terminal::Typed;
use crate::frontends::mentions;

impl Screen {
    pub(super) fn take_in(&mut self, typed: Typed) -> Option<Request> {
        if !matches!(typed, Typed::Focus(_)) {
            (self.hint, self.last_key) = (None, Some(Instant::now()));
        }
        match (typed, self.dialogs.last_mut()) {
            (Typed::Focus(has_focus), _) => self.has_focus = has_focus,
            (Typed::End, _) => return Some(Request::Leave),
            (Typed::Line(line), None) if line.trim().is_empty() => {}
            (Typed::Line(line), None) => return Some(Request::Send(Message::new(line.trim_end()))),
            (Typed::Line(line), Some(dialog)) => {
                dialog
                    .menu
                    .iter_mut()
                    .for_each(|menu| menu.select_typed(&line));
                dialog.input.set(&line);
                let answer = dialog.answer();
                return self.close_dialog(answer);
            }
            (Typed::Paste(text), Some(dialog)) => {
                dialog.input.paste(&text);
                dialog
                    .menu
                    .iter_mut()
                    .for_each(|menu| menu.filter(&dialog.input.message().shown));
            }
            (Typed::Paste(text), None) => self.paste(&text),
            (
                Typed::Key(KeyPress {
                    key: Key::Char('z'),
                    ctrl: true,
                    ..
                }),
                _,
            ) => self.terminal.suspend(),
            (
                Typed::Key(KeyPress {
                    key: Key::Char('o'),
                    ctrl: true,
                    ..
                }),
                dialog,
            ) => match dialog {
                Some(dialog) if dialog.purpose == Purpose::Pager => {
                    return self.press_in_dialog(&KeyPress {
                        key: Key::Enter,
                        ..KeyPress::default()
                    });
                }
                _ if self.steps.is_empty() => self.hint = Some("No step has ended yet.".to_owned()),
                _ => {
                    let steps = self.steps.freeze();
                    self.open_dialog(Dialog::list_for(Purpose::Pager, "Show all of:", steps));
                }
            },
            (Typed::Key(press), Some(_)) => return self.press_in_dialog(&press),
            (Typed::Key(press), None) => return self.press(&press),
        }
        None
    }

    fn press(&mut self, press: &KeyPress) -> Option<Request> {
        if self.completion.press(press, &mut self.input) {
            return None;
        }
        let is_busy = self.activity.is_some();
        match (press.key, press.ctrl) {
            (Key::Esc, _) | (Key::Char('c'), true) if is_busy => return Some(Request::Interrupt),
            (Key::Char('c'), true) if self.input.is_empty() => {
                self.hint = Some("Ctrl-D or /exit leaves.".to_owned())
            }
            (Key::Char('c'), true) => drop(self.input.take()),
            (Key::Char('d'), true) if self.input.is_empty() => return Some(Request::Leave),
            (Key::Tab, _) if press.shift => return Some(Request::NextMode),
            (Key::Char('v'), true) => self.paste(""),
            (Key::Char('g'), true) => {
                let text = self.input.message().text();
                self.open_viewer(|| Viewer::editor(&text));
            }
            (Key::Char('r'), true) => {
                let items = self
                    .history
                    .messages
                    .iter()
                    .rev()
                    .map(|text| Item::new(text, ""));
                self.open_dialog(Dialog::list_for(
                    Purpose::History,
                    "Search the history:",
                    items.collect(),
                ));
            }
            _ if self.input.edit(press) => {
                self.completion.update(&self.input);
                return None;
            }
            (Key::Up, _) if !self.waiting.is_empty() => return Some(Request::TakeBack),
            (key @ (Key::Up | Key::Down), _) => {
                let recalled = self
                    .history
                    .step(key == Key::Up, self.input.message().text());
                recalled.iter().for_each(|text| self.input.set(text));
            }
            (Key::Enter, _) => {
                self.completion.close();
                return Some(self.input.take())
                    .filter(|it| !it.shown.is_empty())
                    .map(Request::Send);
            }
            _ => {}
        }
        self.completion.close();
        None
    }

    fn press_in_dialog(&mut self, press: &KeyPress) -> Option<Request> {
        let dialog = self.dialogs.last_mut()?;
        match (press.key, press.ctrl) {
            (Key::Esc, _) | (Key::Char('c'), true) => self.close_dialog(None),
            (Key::Char('d'), true) if dialog.input.is_empty() => self.close_dialog(None),
            _ if dialog
                .menu
                .as_mut()
                .is_some_and(|menu| menu.navigate(press)) =>
            {
                None
            }
            _ if dialog.input.edit(press) => {
                dialog.menu.as_mut()?.filter(&dialog.input.message().shown);
                None
            }
            (Key::Enter, _) => {
                let answer = dialog.answer()?;
                self.close_dialog(Some(answer))
            }
            _ => None,
        }
    }

    fn close_dialog(&mut self, answer: Option<Answer>) -> Option<Request> {
        match self.dialogs.pop()?.purpose {
            Purpose::Chat => return Some(Request::Answer(answer)),
            Purpose::History => self
                .input
                .set(self.history.messages.iter().nth_back(answer?.item)?),
            Purpose::Pager => {
                let text = self.steps.whole(answer?.item)?;
                self.open_viewer(|| Viewer::pager(&text));
            }
        }
        None
    }

    /// A terminal pastes nothing when the clipboard holds a picture.
    fn paste(&mut self, text: &str) {
        self.completion.close();
        let pictures = if text.is_empty() {
            let saved = programs::clipboard_picture()
                .inspect_err(|error| self.hint = Some(format!("Nothing was pasted: {error}")));
            let path = saved.iter().map(|file| file.path().to_owned()).collect();
            self.pasted_pictures.extend(saved);
            Some(path)
        } else {
            programs::dragged_pictures(text)
        };
        let Some(paths) = pictures else {
            return self.input.paste(text);
        };
        for path in paths {
            let space = if self.input.before_cursor().ends_with(|it: char| it != ' ') {
                " "
            } else {
                ""
            };
            self.input.paste(&format!(
                "{space}{}",
                mentions::written(&path.to_string_lossy())
            ));
        }
    }
}
