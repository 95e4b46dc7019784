//! A request to lift a safeguard. Only a person can grant one.

use std::fmt;

use crate::gate::masking::{Mask, Masker};

#[derive(Clone, Debug)]
pub enum Exception {
    /// The running command may reach this host.
    Host(String),
    /// This command, which has failed in the sandbox, runs once more without it.
    Outside(String),
    /// An untrusted repository's commands run although this system cannot confine them.
    Unconfined,
    /// The tests that earlier turns changed in these files replace the old ones as the measure.
    ChangedTests(String),
}

impl Exception {
    /// Whether it is offered only in a chat or an editor. Elsewhere the refusal is immediate.
    pub fn needs_conversation(&self) -> bool {
        !matches!(self, Self::Unconfined)
    }

    pub fn reason(&self) -> &'static str {
        match self {
            Self::Host(_) => "it is not in sandbox.allowedHosts",
            Self::Outside(_) => "there it can do all that you can",
            Self::Unconfined => "this system has no sandbox, so they can do all that you can",
            Self::ChangedTests(_) => "the code does not pass the tests as they were",
        }
    }
}

impl fmt::Display for Exception {
    /// Writes the words that follow "let".
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Host(host) => write!(formatter, "the command reach {host}"),
            Self::Outside(_) => formatter.write_str("this command run again outside the sandbox"),
            Self::Unconfined => formatter.write_str("this repository's commands run unconfined"),
            Self::ChangedTests(files) => write!(
                formatter,
                "the tests count as earlier turns changed them in {files}"
            ),
        }
    }
}

impl Mask for Exception {
    fn mask(&mut self, masker: Masker) {
        match self {
            Self::Host(text) | Self::Outside(text) | Self::ChangedTests(text) => text.mask(masker),
            Self::Unconfined => {}
        }
    }
}
