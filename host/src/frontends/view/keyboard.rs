//! The terminal's own echo and its queue of typed keys.

use rustix::stdio::stdin;
use rustix::termios::{
    LocalModes, OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcsetattr,
};

/// Turns the terminal's echo off until it is dropped.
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
