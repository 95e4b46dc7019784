//! Where lines go: straight out, or held back so that runs side by side do not mix.

use std::io::{IsTerminal, Write, stderr, stdout};
use std::sync::{Mutex, MutexGuard};

use console::{Style, Term, measure_text_width};

use crate::gate::lock;

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

pub enum Sink {
    Direct,
    Held(Mutex<Vec<(Stream, String)>>),
}

impl Stream {
    /// A closed pipe is not an error: the run must still finish, or restore its files.
    pub fn write(self, text: &str) {
        let _ = match self {
            Self::Out => stdout().write_all(text.as_bytes()),
            Self::Err => stderr().write_all(text.as_bytes()),
        };
    }

    pub fn is_terminal(self) -> bool {
        match self {
            Self::Out => stdout().is_terminal(),
            Self::Err => stderr().is_terminal(),
        }
    }

    /// Colours only where this stream shows them.
    pub fn style(self) -> Style {
        match self {
            Self::Out => Style::new().for_stdout(),
            Self::Err => Style::new().for_stderr(),
        }
    }

    /// `None` for a pipe or a file.
    pub fn width(self) -> Option<usize> {
        let terminal = if self == Self::Out {
            Term::stdout()
        } else {
            Term::stderr()
        };
        terminal.size_checked().map(|(_, columns)| columns.into())
    }

    /// Breaks long lines between words at a terminal, so that it does not break them within one.
    pub fn wrapped(self, text: &str, indent: &str) -> String {
        let Some(width) = self.width() else {
            return text.to_owned();
        };
        let mut lines = Vec::new();
        for line in text.split('\n') {
            let mut words = line.split(' ');
            let mut current = words.next().unwrap_or_default().to_owned();
            for word in words {
                if !current.trim().is_empty()
                    && measure_text_width(&current) + 1 + measure_text_width(word) > width
                {
                    lines.push(std::mem::replace(&mut current, indent.to_owned()));
                } else {
                    current.push(' ');
                }
                current.push_str(word);
            }
            lines.push(current);
        }
        lines.join("\n")
    }
}

impl Sink {
    pub fn held() -> Self {
        Self::Held(Mutex::default())
    }

    pub(super) fn line(&self, stream: Stream, text: &str) {
        let line = format!("{text}\n");
        match self {
            Self::Direct => stream.write(&line),
            Self::Held(lines) => lock(lines).push((stream, line)),
        }
    }

    /// Prints what was held. No other run prints until the guard is dropped.
    pub(super) fn release(&self) -> MutexGuard<'static, ()> {
        static SCREEN: Mutex<()> = Mutex::new(());
        let screen = lock(&SCREEN);
        if let Self::Held(lines) = self {
            lock(lines)
                .drain(..)
                .for_each(|(stream, line)| stream.write(&line));
        }
        screen
    }
}
