//! The messages that a person sends while a turn runs.

use std::sync::Mutex;

use super::prompt::Extras;
use crate::base::lock;

#[derive(Default)]
pub struct Inbox(Mutex<Vec<(String, Extras)>>);

impl Inbox {
    pub fn add(&self, text: String, extras: Extras) {
        lock(&self.0).push((text, extras));
    }

    pub fn len(&self) -> usize {
        lock(&self.0).len()
    }

    /// Removes all messages, and returns them oldest first.
    pub fn take(&self) -> Vec<(String, Extras)> {
        std::mem::take(&mut lock(&self.0))
    }
}
