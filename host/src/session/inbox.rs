//! The messages that a person sends while a turn runs.

use std::sync::Mutex;

use crate::base::lock;

#[derive(Default)]
pub struct Inbox(Mutex<Vec<String>>);

impl Inbox {
    pub fn add(&self, text: String) {
        lock(&self.0).push(text);
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    /// Removes all messages, and returns them oldest first.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0))
    }
}
