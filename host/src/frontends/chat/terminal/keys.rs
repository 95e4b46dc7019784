//! Turns what the terminal sends into keys and pastes.

use std::collections::VecDeque;

use bstr::ByteSlice;
use ratatui_textarea::{Input, Key};
use rustix::io::Errno;
use rustix::stdio::stdin;
use termina::event::{KeyCode, KeyEvent, Modifiers};
use termina::{Event, Parser};

pub enum Typed {
    Key(Input),
    Paste(String),
    /// What a dumb terminal hands over after Enter.
    Line(String),
    Focus(bool),
    /// The terminal is gone, or a dumb one got Ctrl-D.
    End,
}

#[derive(Default)]
pub struct KeyReader {
    parser: Parser,
    queue: VecDeque<Typed>,
    /// Whether the terminal has begun a marked paste and not ended it.
    is_in_paste: bool,
}

impl KeyReader {
    pub fn has_more(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn pop(&mut self) -> Option<Typed> {
        self.queue.pop_front()
    }

    /// Call it when there is input.
    pub fn read(&mut self, is_dumb: bool) {
        let (mut bytes, mut buffer) = (Vec::new(), [0; 4096]);
        loop {
            match rustix::io::read(stdin(), &mut buffer) {
                Err(Errno::INTR | Errno::AGAIN) => break,
                Ok(0) | Err(_) => return self.queue.push_back(Typed::End),
                Ok(count) => bytes.extend(&buffer[..count]),
            }
            if !rustix::io::ioctl_fionread(stdin()).is_ok_and(|waiting| waiting > 0) {
                break;
            }
        }
        if is_dumb {
            let lines = bytes.strip_suffix(b"\n").unwrap_or(&bytes);
            self.queue
                .push_back(Typed::Line(lines.to_str_lossy().into_owned()));
        } else {
            self.decode(&bytes);
        }
    }

    fn decode(&mut self, bytes: &[u8]) {
        // No one types on after Enter within one read, so this is a paste that the terminal did not mark.
        let is_key = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
        if !self.is_in_paste && bytes.trim_ascii_end().contains(&b'\r') && !bytes.iter().any(is_key)
        {
            return self
                .queue
                .push_back(Typed::Paste(bytes.to_str_lossy().into_owned()));
        }
        self.is_in_paste |= bytes.contains_str("\x1b[200~");
        // The parser knows only the other protocol's Shift-Enter.
        self.parser
            .parse(&bytes.replace("\x1b[27;2;13~", "\x1b[13;2u"), false);
        while let Some(event) = self.parser.pop() {
            self.queue.push_back(match event {
                Event::Key(key) => Typed::Key(convert(key)),
                Event::Paste(text) => {
                    self.is_in_paste = false;
                    Typed::Paste(text)
                }
                Event::FocusIn => Typed::Focus(true),
                Event::FocusOut => Typed::Focus(false),
                _ => continue,
            });
        }
    }
}

fn convert(
    KeyEvent {
        code, modifiers, ..
    }: KeyEvent,
) -> Input {
    let key = match code {
        KeyCode::Char(character) => Key::Char(character),
        KeyCode::Enter => Key::Enter,
        KeyCode::Backspace => Key::Backspace,
        KeyCode::Delete => Key::Delete,
        KeyCode::Tab | KeyCode::BackTab => Key::Tab,
        KeyCode::Escape => Key::Esc,
        KeyCode::Left => Key::Left,
        KeyCode::Right => Key::Right,
        KeyCode::Up => Key::Up,
        KeyCode::Down => Key::Down,
        KeyCode::Home => Key::Home,
        KeyCode::End => Key::End,
        _ => Key::Null,
    };
    Input {
        key,
        ctrl: modifiers.contains(Modifiers::CONTROL),
        alt: modifiers.contains(Modifiers::ALT),
        // With an arrow, Shift would begin a selection that is not drawn.
        shift: code == KeyCode::BackTab
            || (matches!(key, Key::Enter | Key::Tab) && modifiers.contains(Modifiers::SHIFT)),
    }
}
