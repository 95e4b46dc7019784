//! Standard output and standard error, which may be full, closed, or read by nobody.

use std::collections::VecDeque;
use std::io::{self, IsTerminal, stderr, stdout};
use std::os::fd::BorrowedFd;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use console::{Style, Term};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::base::{Cancel, lock};
use crate::frontends::signals;

/// How long the last output of a signalled process waits for a reader.
const FINAL_WRITE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

struct Backlog {
    bytes: VecDeque<u8>,
    failure: Option<Errno>,
}

static BACKLOGS: [Mutex<Backlog>; 2] = [const {
    Mutex::new(Backlog {
        bytes: VecDeque::new(),
        failure: None,
    })
}; 2];

/// While a chat draws live lines, all that is printed waits here, to be put above those.
static HELD: Mutex<Option<String>> = Mutex::new(None);

/// Returns what was held back so far, and holds back what follows if `goes_on`.
pub fn take_held(goes_on: bool) -> String {
    std::mem::replace(&mut *lock(&HELD), goes_on.then(String::new)).unwrap_or_default()
}

/// Writes the output that a signal left pending, and fails if any of the result was lost. A closed
/// pipe is not an error.
pub fn finish() -> io::Result<()> {
    for stream in [Stream::Err, Stream::Out] {
        stream.drain(&mut lock(&BACKLOGS[stream as usize]), FINAL_WRITE_TIMEOUT);
    }
    match lock(&BACKLOGS[Stream::Out as usize]).failure {
        None | Some(Errno::PIPE) => Ok(()),
        Some(failure) => Err(failure.into()),
    }
}

impl Stream {
    pub fn write(self, text: &str) {
        match &mut *lock(&HELD) {
            Some(held) => held.push_str(text),
            None => self.write_now(text),
        }
    }

    /// Waits for the reader, but not after a signal, when there are files to restore first. A
    /// failure does not stop the run either: [`finish`] reports it.
    pub fn write_now(self, text: &str) {
        let mut backlog = lock(&BACKLOGS[self as usize]);
        backlog.bytes.extend(text.as_bytes());
        self.drain(&mut backlog, Duration::ZERO);
    }

    fn drain(self, backlog: &mut Backlog, timeout_after_signal: Duration) {
        let fd = match self {
            Self::Out => rustix::stdio::stdout(),
            Self::Err => rustix::stdio::stderr(),
        };
        while backlog.failure.is_none() && !backlog.bytes.is_empty() {
            if signals::received().is_none() {
                if !has_room(fd, Cancel::POLL_INTERVAL) {
                    continue;
                }
            } else if !has_room(fd, timeout_after_signal) {
                return;
            }
            // A pipe that has room takes this much without blocking.
            let (start, _) = backlog.bytes.as_slices();
            match rustix::io::write(fd, &start[..start.len().min(rustix::pipe::PIPE_BUF)]) {
                Ok(count) => drop(backlog.bytes.drain(..count)),
                Err(Errno::INTR | Errno::AGAIN) => {}
                Err(failure) => backlog.failure = Some(failure),
            }
        }
        backlog.bytes.clear();
    }

    pub fn is_terminal(self) -> bool {
        static KNOWN: [OnceLock<bool>; 2] = [const { OnceLock::new() }; 2];
        *KNOWN[self as usize].get_or_init(|| match self {
            Self::Out => stdout().is_terminal(),
            Self::Err => stderr().is_terminal(),
        })
    }

    /// The style, with colours only if this stream shows them.
    pub fn style(self) -> Style {
        match self {
            Self::Out => Style::new().for_stdout(),
            Self::Err => Style::new().for_stderr(),
        }
    }

    /// The terminal's width, or `None` for a pipe or a file.
    pub fn width(self) -> Option<usize> {
        let terminal = self.is_terminal().then(|| match self {
            Self::Out => Term::stdout(),
            Self::Err => Term::stderr(),
        })?;
        terminal.size_checked().map(|(_, columns)| columns.into())
    }

    /// Wraps long lines between words at a terminal, which would otherwise break them within a word.
    pub fn wrapped(self, text: &str, indent: &str) -> String {
        let Some(width) = self.width() else {
            return text.to_owned();
        };
        let lines = text
            .split('\n')
            .flat_map(|line| wrap(line, width, "", indent));
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// A word, such as a path or an address, stays whole so that it can be copied.
pub fn wrap(line: &str, width: usize, first_indent: &str, indent: &str) -> Vec<String> {
    let options = textwrap::Options::new(width)
        .initial_indent(first_indent)
        .subsequent_indent(indent)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let lines = textwrap::wrap(line, options);
    lines.into_iter().map(String::from).collect()
}

/// Whether a write would not block, which includes a write that would fail at once.
fn has_room(fd: BorrowedFd, timeout: Duration) -> bool {
    let timeout = Timespec::try_from(timeout).ok();
    let ready = poll(&mut [PollFd::new(&fd, PollFlags::OUT)], timeout.as_ref());
    !matches!(ready, Ok(0) | Err(Errno::INTR))
}
