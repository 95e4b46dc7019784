//! Makes text of a piece of output without cutting a secret in two, or off from its label, since
//! masking would no longer recognise it.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memrchr};

use crate::base::escapes::strip_escapes;
use crate::redact::secret_ranges;

/// The number of bytes that may be dropped at a cut within a line, to avoid splitting a token.
pub(super) const MARGIN: usize = 256;
/// A longer run without a separator is filler, of which only the outer end is kept.
const LONGEST_SECRET: usize = 8 * 1024;
const KEPT_OF_FILLER: usize = 32;
const ELLIPSIS: &str = "[…]";

/// Which ends of a piece lie within a line.
#[derive(Clone, Copy, Default)]
pub(super) struct Cuts {
    pub(super) start: bool,
    pub(super) end: bool,
}

pub(super) fn to_text(bytes: &[u8], cuts: Cuts) -> String {
    let decoded = String::from_utf8_lossy(bytes);
    let decoded = without_redrawn(&decoded);
    let clean = strip_escapes(&decoded);
    let start = if cuts.start { safe_start(&clean) } else { 0 };
    let rest = &clean[start..];
    let kept = if cuts.end {
        &rest[..safe_end(rest)]
    } else {
        rest
    };
    let mark = |is_cut| if is_cut { ELLIPSIS } else { "" };
    [mark(cuts.start), kept, mark(cuts.end)].concat()
}

/// Keeps only the last state of a line that is drawn again and again with other numbers, as a progress bar is.
fn without_redrawn(text: &str) -> Cow<'_, str> {
    const RETURNS: [&str; 3] = ["\x1b[G", "\x1b[0G", "\x1b[1G"];
    if !text.contains('\r') && !RETURNS.iter().any(|it| text.contains(it)) {
        return text.into();
    }
    let words = |state: &str| {
        String::from_iter(
            strip_escapes(state)
                .chars()
                .filter(|it| it.is_alphabetic())
                .take(8),
        )
    };
    let text = RETURNS
        .iter()
        .fold(text.to_owned(), |text, it| text.replace(it, "\r"));
    let last_states = |line: &str| {
        let mut states = Vec::from_iter(line.split('\r').rev().map(|state| (words(state), state)));
        // The line feed of a CRLF is no state.
        let ending = usize::from(line.ends_with("\r\n"));
        let mut earlier = states.split_off(ending);
        earlier.dedup_by(|earlier, later| earlier.0 == later.0 || earlier.0.is_empty());
        Vec::from_iter(states.iter().chain(&earlier).rev().map(|(_, state)| *state)).join("\r")
    };
    text.split_inclusive('\n')
        .map(last_states)
        .collect::<String>()
        .into()
}

/// The line around `at`, without its line feed.
pub(super) fn line_at(bytes: &[u8], at: usize) -> Range<usize> {
    let start = memrchr(b'\n', &bytes[..at]).map_or(0, |newline| newline + 1);
    start..memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length)
}

fn safe_start(text: &str) -> usize {
    let earliest = text.ceil_char_boundary(MARGIN);
    if let Some(line_end) = text[..earliest].find('\n') {
        return line_end;
    }
    let mut start = text[earliest..]
        .find(is_separator)
        .map_or(text.len(), |length| earliest + length);
    if start - earliest > LONGEST_SECRET {
        return text.ceil_char_boundary(start - KEPT_OF_FILLER);
    }
    let nearby = &text[..text.ceil_char_boundary(start + LONGEST_SECRET)];
    if let Some(secret) = secret_ranges(nearby)
        .into_iter()
        .find(|secret| secret.end > start)
        && secret.start < start + MARGIN
    {
        start = secret.end;
    }
    start
}

fn safe_end(text: &str) -> usize {
    let latest = text.floor_char_boundary(text.len().saturating_sub(MARGIN));
    if let Some(length) = text[latest..].rfind('\n') {
        return latest + length + 1;
    }
    let end = text[..latest].rfind(is_separator).unwrap_or(0);
    if latest - end > LONGEST_SECRET {
        return text.floor_char_boundary(end + KEPT_OF_FILLER);
    }
    secret_ranges(text)
        .into_iter()
        .find(|secret| secret.contains(&end))
        .map_or(end, |secret| secret.start)
}

/// Characters that no token holds, whether or not masking knows its form.
fn is_separator(character: char) -> bool {
    matches!(
        character,
        ' ' | '\t' | '\n' | '"' | '\'' | ',' | ';' | '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>'
    )
}
