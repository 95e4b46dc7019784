//! Keys that are typed while a turn is under way.

use rustix::stdio::stdin;
use rustix::termios::{
    LocalModes, OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcsetattr,
};

/// While it lives, they wait for the next prompt unseen, and so cannot break a live line.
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

/// What was typed before a question was shown is no answer to it.
pub fn discard_typed() {
    let _ = tcflush(stdin(), QueueSelector::IFlush);
}
