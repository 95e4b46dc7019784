//! Prints lines at once, or holds them back so that parallel runs do not mix.

use std::sync::{Mutex, MutexGuard};

use super::stream::Stream;
use crate::base::lock;

pub enum Sink {
    Direct,
    Held(Mutex<Vec<(Stream, String)>>),
}

impl Sink {
    pub fn held() -> Self {
        Self::Held(Mutex::default())
    }

    pub fn line(&self, stream: Stream, text: &str) {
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
