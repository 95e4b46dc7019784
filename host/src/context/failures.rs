//! Reduces command output to its errors.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::syntax::mentions::is_library_path;
use super::syntax::words::is_identifier_character;
use crate::base::error_lines::{is_error_line, is_pass_line};

const MAX_LINE_BYTES: usize = 500;
const CUT: &str = " […] ";
/// Output this short is easier to read with its repeats than with gaps.
const SHORT_OUTPUT_BYTES: usize = 2048;
const LINES_BEFORE: usize = 8;
const LINES_AFTER: usize = 30;
/// A line is a repeat when it has appeared before with this many equal lines on each side.
const REPEAT_CONTEXT_LINES: usize = 3;
const HEAD_LINES: usize = 4;
const TAIL_LINES: usize = 12;
/// The size limit of the note that marks a gap.
const GAP_BYTES: usize = 32;

/// Lines are kept in order of rank: 0 for an error, and its distance for a line near one.
type Rank = usize;
/// The rank of an error that differs from an earlier one only in its numbers.
const VARIANT: Rank = 10;
/// The rank of a line that is far from any error, but unlike every line before it.
const NOVEL: Rank = 100;
const DROPPED: Rank = Rank::MAX;

/// At most `budget_bytes` of `output`: every distinct error first, then more and more of the lines
/// around each. Passing tests, library stack frames and repeats are dropped, and gaps are marked.
pub fn condense(output: &str, budget_bytes: usize) -> String {
    if output.len() <= SHORT_OUTPUT_BYTES.min(budget_bytes) && !output.lines().any(is_noise) {
        return output.to_owned();
    }
    let line_bytes = MAX_LINE_BYTES.min(budget_bytes / 2);
    let clipped: Vec<Cow<str>> = output.lines().map(|line| clip(line, line_bytes)).collect();
    let lines: Vec<&str> = clipped.iter().map(AsRef::as_ref).collect();
    let ranks = rank_lines(&lines);
    let mut order: Vec<usize> = (0..lines.len())
        .filter(|&at| ranks[at] != DROPPED)
        .collect();
    order.sort_by_key(|&at| ranks[at]);

    let mut kept = vec![false; lines.len()];
    let mut room = budget_bytes.saturating_sub(GAP_BYTES);
    for at in order {
        let touching = [at.wrapping_sub(1), at + 1]
            .iter()
            .filter(|&&at| kept.get(at) == Some(&true))
            .count();
        if let Some(rest) =
            (room + touching * GAP_BYTES).checked_sub(lines[at].len() + 1 + GAP_BYTES)
        {
            (room, kept[at]) = (rest, true);
        }
    }
    let mut condensed = String::new();
    let lines: Vec<(&str, bool)> = lines.into_iter().zip(kept).collect();
    for run in lines.chunk_by(|a, b| !a.1 && !b.1) {
        match run {
            [(line, true)] => condensed.extend([line, "\n"]),
            _ if run.iter().all(|(line, _)| line.trim().is_empty()) => condensed.push('\n'),
            [_] => condensed.push_str("[1 line left out]\n"),
            _ => condensed.push_str(&format!("[{} lines left out]\n", run.len())),
        }
    }
    condensed.truncate(condensed.floor_char_boundary(budget_bytes));
    condensed
}

/// The errors in `output`, without what changes from run to run: times, line numbers and totals.
pub fn distinct_errors(output: &str) -> BTreeSet<String> {
    let errors = output
        .lines()
        .filter(|line| is_error_line(line.as_bytes()) && !is_noise(line));
    errors.map(shape).filter(|shape| !is_total(shape)).collect()
}

/// The start and the end of a long line.
fn clip(line: &str, bytes: usize) -> Cow<'_, str> {
    if line.len() <= bytes {
        return Cow::Borrowed(line);
    }
    let start = &line[..line.floor_char_boundary(bytes / 2)];
    let end = &line[line.ceil_char_boundary(line.len() - bytes / 2)..];
    Cow::Owned([start, CUT, end].concat())
}

fn rank_lines(lines: &[&str]) -> Vec<Rank> {
    let mut ranks = vec![DROPPED; lines.len()];
    // Output that was cut short runs on into whatever is printed next.
    let may_end_in_other_text = |at: usize| at + 1 == lines.len() || lines[at].contains(CUT);
    let mut seen_contexts = FxHashSet::default();
    let mut is_new = |at: usize| {
        seen_contexts.insert(
            &lines[at.saturating_sub(REPEAT_CONTEXT_LINES)
                ..lines.len().min(at + REPEAT_CONTEXT_LINES + 1)],
        )
    };
    let signal: Vec<usize> = (0..lines.len())
        .filter(|&at| (may_end_in_other_text(at) || !is_noise(lines[at])) && is_new(at))
        .collect();
    let (mut seen_shapes, mut seen_errors) = (FxHashSet::default(), FxHashSet::default());
    let mut lower = |at: usize, rank: Rank| ranks[at] = ranks[at].min(rank);
    for (position, &at) in signal.iter().enumerate() {
        let line = lines[at];
        let is_novel = seen_shapes.insert(shape(line));
        if is_novel {
            lower(at, NOVEL);
        }
        // The same message about another place is another error, and the place often comes next.
        let next = lines.get(at + 1).filter(|&&next| next != line);
        if !is_error_line(line.as_bytes()) || !seen_errors.insert((line, next)) {
            continue;
        }
        let rank = if is_novel { 0 } else { VARIANT };
        lower(at, rank);
        let is_around =
            |&&other: &&usize| lines[other] != line && other.abs_diff(at) <= 2 * LINES_AFTER;
        for (distance, &other) in
            (1..=LINES_AFTER).zip(signal[position + 1..].iter().take_while(is_around))
        {
            lower(other, rank + distance);
        }
        for (distance, &other) in
            (1..=LINES_BEFORE).zip(signal[..position].iter().rev().take_while(is_around))
        {
            lower(other, rank + 2 * distance);
        }
    }
    let ends = signal
        .iter()
        .take(HEAD_LINES)
        .enumerate()
        .chain(signal.iter().rev().take(TAIL_LINES).enumerate());
    ends.for_each(|(distance, &at)| lower(at, distance));
    for at in 1..lines.len() {
        if lines[at] == lines[at - 1] {
            ranks[at] = DROPPED;
        }
    }
    ranks
}

fn is_noise(line: &str) -> bool {
    let line = line.trim();
    let is_frame = line.starts_with("at ") || line.ends_with(')');
    is_pass_line(line.as_bytes())
        || line.contains(" PASSED")
        || (is_frame && is_library_path(line) && !line.contains("Error"))
}

/// A line with `#` for each number, single spaces, and no final duration.
fn shape(line: &str) -> String {
    let mut shape = String::with_capacity(line.len());
    let mut in_number = false;
    for character in line.trim().chars() {
        if in_number && (character.is_ascii_alphanumeric() || character == '.') {
            continue;
        }
        in_number = character.is_ascii_digit() && !shape.ends_with(is_identifier_character);
        match character {
            _ if in_number => shape.push('#'),
            ' ' | '\t' if shape.ends_with(' ') => {}
            _ => shape.push(character),
        }
    }
    let without_duration = [" (# ms)", " (# s)", " (#)", " [#]", " #"]
        .iter()
        .find_map(|duration| shape.strip_suffix(duration));
    shape.truncate(without_duration.map_or(shape.len(), str::len));
    shape
}

/// Whether a shape only counts failures, as `Tests: # failed, # passed` does.
fn is_total(shape: &str) -> bool {
    let counts = [
        "# failed",
        "# fail",
        "# error",
        "# problem",
        "# previous error",
        "Failed Tests #",
        "Failed Suites #",
    ];
    shape.ends_with(" fail")
        || counts
            .iter()
            .any(|count| shape.contains(count) && !shape.contains(&format!(":{count}")))
}
