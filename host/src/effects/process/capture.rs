//! Bounds one stream of output as it is read: its start, its end, and the distinct errors between.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr, memrchr};
use regex::bytes::Regex;

use super::cut::{self, Cuts, line_at};
use crate::base::error_lines::is_error_line;

const HEAD_BYTES: usize = 64 * 1024;
const TAIL_BYTES: usize = 128 * 1024;
const ERROR_BYTES: usize = 256 * 1024;
/// Output up to this size is kept whole.
const BUFFER_BYTES: usize = 512 * 1024;
/// Between start and end, a longer line is kept only in part.
const LINE_BYTES: usize = 2048;
const LINES_BEFORE_ERROR: usize = 2;
const LINES_AFTER_ERROR: usize = 8;
/// Lines that differ only in their numbers must not crowd out an error that comes once.
const ERRORS_OF_ONE_SHAPE: usize = 20;

/// Finds the few lines worth showing to [`is_error_line`], at the speed of a substring search.
static SUSPECTS: LazyLock<Regex> = LazyLock::new(|| {
    let words = "error|exception|fail|fatal|panic|traceback|assertion|segmentation";
    Regex::new(&format!(
        r"(?i-u:{words})|not ok|E   |[✖✗✕×●]|\.[[:alnum:]]+(:[0-9]+)+: "
    ))
    .expect("the pattern is fixed")
});

#[derive(Default)]
pub struct Capture {
    /// The start of the output and the errors after it, with a notice for each gap.
    kept: String,
    /// The output that has not been examined yet, up to the latest byte.
    recent: Vec<u8>,
    starts_within_line: bool,
    omitted_bytes: u64,
    errors: SeenErrors,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        self.recent.extend_from_slice(bytes);
        if self.recent.len() > BUFFER_BYTES {
            self.make_room();
        }
    }

    /// The last few whole lines that have any text. An unfinished one could end in half a secret.
    pub(super) fn latest_lines(&self) -> Option<String> {
        const COUNT: usize = 5;
        let from = self.recent.len().saturating_sub(2 * LINE_BYTES);
        let window = &self.recent[from..];
        let start = if from == 0 { 0 } else { memchr(b'\n', window)? };
        let text = cut::to_text(&window[start..memrchr(b'\n', window)?], Cuts::default());
        let lines = Vec::from_iter(
            text.lines()
                .map(str::trim_end)
                .filter(|line| !line.is_empty()),
        );
        (!lines.is_empty()).then(|| lines[lines.len().saturating_sub(COUNT)..].join("\n"))
    }

    pub fn finish(mut self) -> String {
        self.keep(
            0..self.recent.len(),
            Cuts {
                start: self.starts_within_line,
                end: false,
            },
        );
        self.kept
    }

    fn make_room(&mut self) {
        let mut judged = 0;
        if self.kept.is_empty() {
            let (end, is_within_line) = self.boundary_near(HEAD_BYTES);
            self.keep(
                0..end,
                Cuts {
                    start: false,
                    end: is_within_line,
                },
            );
            judged = end;
        }
        let (tail, is_within_line) = self.boundary_near(self.recent.len() - TAIL_BYTES);
        let mut searched = judged;
        while self.kept.len() < HEAD_BYTES + ERROR_BYTES
            && let Some((error, cuts)) = self.next_error(searched..tail)
        {
            searched = error.end;
            let around = if cuts.start || cuts.end {
                error
            } else {
                self.surroundings(error)
            };
            if around.end > judged {
                self.omitted_bytes += around.start.saturating_sub(judged) as u64;
                self.keep(around.start.max(judged)..around.end, cuts);
                judged = around.end;
            }
        }
        self.omitted_bytes += tail.saturating_sub(judged) as u64;
        let dropped = tail.max(judged);
        self.starts_within_line = if dropped == tail {
            is_within_line
        } else {
            self.recent[dropped - 1] != b'\n'
        };
        self.recent.drain(..dropped);
    }

    /// The start of the line around `at`; or `at` itself and `true`, when that start is far away.
    fn boundary_near(&self, at: usize) -> (usize, bool) {
        let from = at - LINE_BYTES;
        memrchr(b'\n', &self.recent[from..at])
            .map_or((at, true), |newline| (from + newline + 1, false))
    }

    /// The first new error line in `range`. Of a long line, only the part around the match is
    /// returned.
    fn next_error(&mut self, range: Range<usize>) -> Option<(Range<usize>, Cuts)> {
        let mut from = range.start;
        while let Some(suspect) = SUSPECTS.find(self.recent.get(from..range.end)?) {
            let at = from + suspect.start();
            let near = at.saturating_sub(LINE_BYTES / 2)..at + LINE_BYTES;
            let line = line_at(&self.recent[near.clone()], at - near.start);
            let line = near.start + line.start..near.start + line.end;
            let cuts = Cuts {
                start: self.recent[..line.start]
                    .last()
                    .map_or(self.starts_within_line, |byte| *byte != b'\n'),
                end: line.end == near.end,
            };
            let verdict_start = if cuts.start {
                at.saturating_sub(cut::MARGIN / 4)
            } else {
                line.start
            };
            let whole = line.start..line.end + usize::from(!cuts.end);
            if self.errors.is_new(&self.recent[verdict_start..line.end]) {
                return Some((whole, cuts));
            }
            from = whole.end + repeated_bytes(&self.recent[whole.start..], whole.len());
        }
        None
    }

    /// Widens a range of whole lines by the short lines next to it.
    fn surroundings(&self, mut lines: Range<usize>) -> Range<usize> {
        for _ in 0..LINES_BEFORE_ERROR {
            let Some(end) = lines.start.checked_sub(1) else {
                break;
            };
            let from = end.saturating_sub(LINE_BYTES);
            match memrchr(b'\n', &self.recent[from..end]) {
                Some(newline) => lines.start = from + newline + 1,
                None if from == 0 && !self.starts_within_line => lines.start = 0,
                None => break,
            }
        }
        for _ in 0..LINES_AFTER_ERROR {
            let Some(length) = memchr(b'\n', &self.recent[lines.end..lines.end + LINE_BYTES])
            else {
                break;
            };
            lines.end += length + 1;
        }
        lines
    }

    fn keep(&mut self, range: Range<usize>, cuts: Cuts) {
        if self.omitted_bytes > 0 {
            let line_break = if self.kept.ends_with('\n') { "" } else { "\n" };
            let omitted = std::mem::take(&mut self.omitted_bytes);
            self.kept.push_str(&format!(
                "{line_break}[… {omitted} bytes of output omitted …]\n"
            ));
        }
        self.kept.push_str(&cut::to_text(&self.recent[range], cuts));
    }
}

/// Counts the bytes after the first `period` that are whole copies of them, comparing in growing
/// strides.
fn repeated_bytes(bytes: &[u8], period: usize) -> usize {
    let mut length = period;
    while bytes.get(length..2 * length) == Some(&bytes[..length]) {
        length *= 2;
    }
    length - period
}

/// The error lines kept so far, by their text without digits.
#[derive(Default)]
struct SeenErrors(HashMap<u64, HashSet<Vec<u8>>>);

impl SeenErrors {
    fn is_new(&mut self, line: &[u8]) -> bool {
        let shape = shape(line);
        if self
            .0
            .get(&shape)
            .is_some_and(|seen| seen.len() >= ERRORS_OF_ONE_SHAPE || seen.contains(line))
        {
            return false;
        }
        let is_coloured = memchr(0x1b, line).is_some();
        let is_error = if is_coloured {
            is_error_line(cut::to_text(line, Cuts::default()).as_bytes())
        } else {
            is_error_line(line)
        };
        is_error && self.0.entry(shape).or_default().insert(line.to_vec())
    }
}

fn shape(line: &[u8]) -> u64 {
    let mut hash = 0_u64;
    for byte in line {
        if !byte.is_ascii_digit() {
            hash = hash.wrapping_mul(1_000_003) ^ u64::from(*byte);
        }
    }
    hash
}
