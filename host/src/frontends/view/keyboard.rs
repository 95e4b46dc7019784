//! Keys that are typed while a turn is under way.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::stdio::stdin;
use rustix::termios::{
    LocalModes, OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcsetattr,
};

/// Turns the terminal's echo off until it is dropped, so that typed keys cannot break a live line.
pub struct EchoOff(Termios);

impl EchoOff {
    pub fn start() -> Option<Self> {
        let before = tcgetattr(stdin()).ok()?;
        let mut silent = before.clone();
        silent.local_modes.remove(LocalModes::ECHO);
        tcsetattr(stdin(), OptionalActions::Now, &silent).ok()?;
        Some(Self(before))
    }
}

impl Drop for EchoOff {
    fn drop(&mut self) {
        let _ = tcsetattr(stdin(), OptionalActions::Now, &self.0);
    }
}

/// Discards pending input, since keys typed before a question was shown are not an answer to it.
pub fn discard_typed() {
    let _ = tcflush(stdin(), QueueSelector::IFlush);
}

/// What a person has typed and ended with Enter or Ctrl-D.
pub enum Typed {
    Line(String),
    EndOfInput,
}

/// Returns at once. The terminal hands over whole lines only, so an unfinished one stays there.
pub fn read_typed() -> Option<Typed> {
    let ready = poll(
        &mut [PollFd::new(&stdin(), PollFlags::IN)],
        Some(&Timespec::default()),
    );
    ready.ok().filter(|&count| count > 0)?;
    // A terminal holds at most this much of one line.
    let mut line = [0; 4096];
    match rustix::io::read(stdin(), &mut line) {
        Err(rustix::io::Errno::INTR | rustix::io::Errno::AGAIN) => None,
        Ok(0) | Err(_) => Some(Typed::EndOfInput),
        Ok(count) => Some(Typed::Line(
            String::from_utf8_lossy(&line[..count]).into_owned(),
        )),
    }
}
