//! The output of a command that may outlast the wait for it, in the order in which it came.

use super::cut::{self, Cuts};

/// Past this size, the older half is dropped.
const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct OutputLog {
    bytes: Vec<u8>,
    /// How many of the bytes have been taken.
    taken: usize,
    has_lost_start: bool,
}

impl OutputLog {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() > MAX_BYTES {
            let dropped = self.bytes.len() - MAX_BYTES / 2;
            self.bytes.drain(..dropped);
            (self.taken, self.has_lost_start) = (self.taken.saturating_sub(dropped), true);
        }
    }

    pub fn has_news(&self) -> bool {
        self.taken < self.bytes.len()
    }

    /// The text since the last call. An unfinished line may end in half a secret, so it is given only
    /// with `is_quiet`, when it is rather a prompt.
    pub fn take_news(&mut self, is_quiet: bool) -> String {
        let news = &self.bytes[self.taken..];
        let length = if is_quiet {
            news.len()
        } else {
            memchr::memrchr2(b'\n', b'\r', news).map_or(0, |at| at + 1)
        };
        let cuts = Cuts {
            start: self.has_lost_start && self.taken == 0,
            end: false,
        };
        self.taken += length;
        cut::to_text(&news[..length], cuts)
    }

    pub fn whole(&self) -> String {
        cut::to_text(
            &self.bytes,
            Cuts {
                start: self.has_lost_start,
                end: false,
            },
        )
    }
}
