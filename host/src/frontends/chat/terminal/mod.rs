//! The terminal, for as long as a chat has it: its mode, its keys, and the live lines below what
//! has been printed.

mod keys;
mod live_lines;

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Signal, kill_current_process_group};
use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

pub use keys::Typed;
pub use live_lines::Frame;

use crate::frontends::signals;
use crate::frontends::view::stream::{Stream, take_held};
use keys::KeyReader;
use live_lines::LiveLines;

/// Marked pastes, reports of the focus, and two protocols that tell Shift-Enter from Enter. An old
/// terminal takes the last for a change of style, hence the reset.
const SWITCH_ON: &str = "\x1b[?2004h\x1b[?1004h\x1b[>1u\x1b[>4;1m\x1b[m";
const SWITCH_OFF: &str = "\x1b[>4m\x1b[m\x1b[<u\x1b[?1004l\x1b[?2004l\x1b[?25h";

/// The mode that the terminal had. A panic restores it too.
static ORIGINAL_MODE: OnceLock<Termios> = OnceLock::new();

pub struct Terminal {
    /// A dumb terminal keeps its own line editing, and gets no escape sequence.
    pub is_dumb: bool,
    is_taken: bool,
    alarm: UnixStream,
    keys: KeyReader,
    live: LiveLines,
    /// On a dumb terminal, the prompt that the cursor stands behind.
    open_prompt: String,
}

impl Terminal {
    pub fn open() -> Result<Self> {
        let mode = tcgetattr(stdin()).context("cannot use the terminal")?;
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if !is_dumb && ORIGINAL_MODE.set(mode).is_ok() {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                let _ = rustix::io::write(rustix::stdio::stdout(), SWITCH_OFF.as_bytes());
                set_mode(false);
                report(panic);
            }));
        }
        let mut terminal = Self {
            is_dumb,
            is_taken: false,
            alarm: signals::alarm()?,
            keys: KeyReader::default(),
            live: LiveLines::default(),
            open_prompt: String::new(),
        };
        terminal.take();
        Ok(terminal)
    }

    /// The columns and the rows.
    pub fn size() -> (usize, usize) {
        let (rows, columns) = console::Term::stdout().size();
        (usize::from(columns).max(8), usize::from(rows).max(4))
    }

    pub fn take(&mut self) {
        if !std::mem::replace(&mut self.is_taken, true) {
            set_mode(true);
            self.send(SWITCH_ON);
            Stream::Out.write_now(&take_held(true));
        }
    }

    /// Erases the live lines, and leaves the terminal as a shell or another program expects it.
    pub fn give_back(&mut self) {
        if std::mem::take(&mut self.is_taken) {
            self.draw(&Frame::default());
            take_held(false);
            self.send(SWITCH_OFF);
            set_mode(false);
        }
    }

    /// Stops the process, as Ctrl-Z does, and returns when it is continued.
    pub fn suspend(&mut self) {
        self.give_back();
        let _ = kill_current_process_group(Signal::TSTP);
        self.take();
    }

    pub fn ring(&self) {
        Stream::Out.write_now("\x07");
    }

    /// Puts what has been printed into the scrollback, and `frame` below it.
    pub fn draw(&mut self, frame: &Frame) {
        let printed = take_held(true);
        if !self.is_dumb {
            return Stream::Out.write_now(&self.live.update(&printed, frame, Self::size().0));
        }
        let prompt = frame.lines.join("\n");
        if !printed.is_empty() || prompt != self.open_prompt {
            let line_end = if self.open_prompt.is_empty() {
                ""
            } else {
                "\n"
            };
            Stream::Out.write_now(&format!("{line_end}{printed}{prompt}"));
            self.open_prompt = prompt;
        }
    }

    /// Waits for a key or a signal, for ever without a `timeout`.
    pub fn read(&mut self, timeout: Option<Duration>) -> Option<Typed> {
        if !self.keys.has_more() {
            let (input, timeout) = (stdin(), timeout.and_then(|it| Timespec::try_from(it).ok()));
            let mut sources = [
                PollFd::new(&input, PollFlags::IN),
                PollFd::new(&self.alarm, PollFlags::IN),
            ];
            poll(&mut sources, timeout.as_ref()).ok()?;
            let [has_keys, has_signal] = sources.map(|source| !source.revents().is_empty());
            if has_signal {
                let _ = self.alarm.read(&mut [0; 64]);
                // A shell resets the mode of a job that something else has stopped.
                set_mode(true);
            }
            if has_keys {
                self.keys.read(self.is_dumb);
                self.open_prompt.clear();
            }
        }
        self.keys.pop()
    }

    fn send(&self, sequences: &str) {
        if !self.is_dumb {
            Stream::Out.write_now(sequences);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.give_back();
    }
}

/// In raw mode too, the terminal turns each line feed into a new line.
fn set_mode(is_raw: bool) {
    if let Some(original) = ORIGINAL_MODE.get() {
        let mut mode = original.clone();
        if is_raw {
            mode.make_raw();
            mode.output_modes = original.output_modes;
        }
        let _ = tcsetattr(stdin(), OptionalActions::Now, &mode);
    }
}
