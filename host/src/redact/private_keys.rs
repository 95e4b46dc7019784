//! Finds the body of a PEM or PGP private key, as lines of its own or inside a string.
//!
//! An excerpt may show only one end of a key, so each end is read on its own, towards the other.

use std::ops::Range;

use memchr::memmem;

use super::tokens::run_end;

const DASHES: &str = "-----";
const LONGEST_BLOCK: usize = 16 * 1024;
/// Every line of a body but the last is at least this long, and few words of code are.
const SHORTEST_FULL_LINE: usize = 16;

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut searched = 0;
    for label in memmem::find_iter(text.as_bytes(), "PRIVATE KEY") {
        let Some((marker, begins)) =
            marker(text, label).filter(|(marker, _)| marker.start >= searched)
        else {
            continue;
        };
        if begins {
            let limit = text.floor_char_boundary(marker.end + LONGEST_BLOCK);
            let end = text[marker.end..limit]
                .find(DASHES)
                .map_or(limit, |length| marker.end + length);
            found.extend(body(text, lines(text, marker.end..end).into_iter()));
        } else {
            let start =
                text.ceil_char_boundary(marker.start.saturating_sub(LONGEST_BLOCK).max(searched));
            found.extend(body(
                text,
                lines(text, start..marker.start).into_iter().rev(),
            ));
        }
        searched = marker.end;
    }
    found
}

/// The whole `-----BEGIN … PRIVATE KEY-----` or its `END` around `label`, and whether it begins.
fn marker(text: &str, label: usize) -> Option<(Range<usize>, bool)> {
    let from = text.ceil_char_boundary(label.saturating_sub(32));
    let start = from + text[from..label].rfind(DASHES)?;
    let end =
        label + text[label..text.floor_char_boundary(label + 32)].find(DASHES)? + DASHES.len();
    let name = &text[start + DASHES.len()..];
    (name.starts_with("BEGIN ") || name.starts_with("END "))
        .then(|| (start..end, name.starts_with("BEGIN ")))
}

/// For each line in `range`, its runs of base64. A written-out `\n` ends a line too.
fn lines(text: &str, range: Range<usize>) -> Vec<Vec<Range<usize>>> {
    let text = &text[..range.end];
    let mut lines = vec![Vec::new()];
    let mut at = range.start;
    while at < range.end {
        let end = run_end(text, at, |byte| {
            byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
        });
        let (length, ends_line) = match text.as_bytes()[at..] {
            [b'\\', b'n' | b'r', ..] => (2, true),
            [b'\n', ..] => (1, true),
            _ => ((end - at).max(1), false),
        };
        if ends_line {
            lines.push(Vec::new());
        } else if let Some(line) = lines
            .last_mut()
            .filter(|_| end > at && &text[at..end] != "+")
        {
            line.push(at..end);
        }
        at += length;
    }
    lines
}

/// Takes lines, nearest to the marker first, for as long as they look like a key's.
fn body(text: &str, lines: impl Iterator<Item = Vec<Range<usize>>>) -> Vec<Range<usize>> {
    /// This allows for the headers of an encrypted key, or for a short last line and a checksum.
    const MAX_OTHER_LINES: usize = 3;

    let is_full = |run: &Range<usize>| {
        let line = &text[run.clone()];
        line.len() >= 4 * SHORTEST_FULL_LINE
            || (line.len() >= SHORTEST_FULL_LINE
                && line
                    .bytes()
                    .filter(|byte| !byte.is_ascii_lowercase())
                    .count()
                    * 4
                    > line.len())
    };
    let mut found = Vec::new();
    let mut short = Vec::new();
    let mut other_lines = 0;
    for line in lines.filter(|line| !line.is_empty()) {
        if line.iter().any(is_full) {
            found.extend(line.into_iter().filter(is_full));
            found.append(&mut short);
            continue;
        }
        if let [only] = &line[..] {
            short.push(only.clone());
        }
        other_lines += 1;
        if other_lines > MAX_OTHER_LINES {
            break;
        }
    }
    found
}
