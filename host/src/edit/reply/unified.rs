//! The hunks of a unified diff whose counts cannot be trusted to say where each one ends.

use super::hunk_start::{heading, is_hunk_start};
use super::{Scanner, envelope, search_replace};
use crate::edit::header::{Header, Numbers, starts_with_related_names};
use crate::edit::hunk::{FileEdit, Hunk, is_newline_note};
use crate::edit::{EditError, unusable};

impl<'a> Scanner<'a, '_> {
    /// Reads the hunks that follow a file header.
    pub(super) fn unified(&mut self, header: Header) -> Result<(), EditError> {
        let block = self.at;
        let mut hunks = Vec::new();
        loop {
            let gap = self.lines[self.at..]
                .iter()
                .take_while(|line| line.is_empty())
                .count();
            let next = self.lines.get(self.at + gap).copied().unwrap_or_default();
            let mut hunk = Hunk {
                block,
                ..Hunk::default()
            };
            if is_hunk_start(next) {
                self.at += gap + 1;
                hunk.numbers = Numbers::parse(next);
                hunk.headings.extend(heading(next));
            } else if !hunks.is_empty()
                || gap > 0
                || !next.starts_with([' ', '+', '-'])
                || self.starts_other_edit(self.at)
            {
                break;
            }
            self.hunk_body(&mut hunk, header.path())?;
            let is_empty_file =
                header.old.is_none() && hunk.numbers.is_some_and(|numbers| numbers.new.count == 0);
            if hunk.lines.is_empty() && !is_empty_file && header.new.is_some() {
                return cut_off(header.path());
            }
            hunks.push(hunk);
        }
        // Only its mode line tells an empty new file from one whose text is missing.
        let ends_early = self.at == self.lines.len()
            && self.lines[self.at - 1].starts_with("+++ ")
            && header.new.is_some();
        if hunks.is_empty() && (header.needs_hunks() || ends_early) {
            return cut_off(header.path());
        }
        self.push_edit(FileEdit { header, hunks });
        Ok(())
    }

    fn hunk_body(&mut self, hunk: &mut Hunk<'a>, path: &str) -> Result<(), EditError> {
        let start = self.at;
        let left = self.take_lines(hunk);
        let body = &self.lines[start..self.at];
        hunk.crlf = !body.is_empty() && self.has_crlf[start] && !self.has_crlf[start - 1];
        let last = body.iter().rfind(|line| !line.is_empty());
        let ends_in_change = last.is_some_and(|line| line.starts_with(['+', '-']));

        // Empty lines at the end are context only as far as the counts cover them.
        let empty = body.iter().rev().take_while(|line| line.is_empty()).count();
        let blanks = hunk.trim_blank_context();
        if let Some(left) = left.filter(|left| left.is_met(empty)) {
            hunk.blanks_after = blanks.saturating_sub(left.old.unsigned_abs());
            return Ok(());
        }
        hunk.blanks_after = blanks.saturating_sub(empty);

        // Counts that are too small are merely wrong. Those that are too large may be right.
        let owed = left
            .map(|left| left.without(empty))
            .filter(|left| left.old >= 0 && left.new >= 0);
        match (self.lines.get(self.at), owed) {
            (None, Some(RemainingLines { old, new })) => {
                if old != new && (ends_in_change || old == 0) {
                    return cut_off(path);
                }
                hunk.missing_context = old.unsigned_abs();
            }
            (Some(next), _)
                if self.fence.is_some_and(|fence| fence.is_closed_by(next))
                    && self.block_goes_on() =>
            {
                return unusable(format!(
                    "{path}: a hunk goes on after a code fence; start every line of context with \
                     a space, fences included"
                ));
            }
            // The text right under the last change may be an added line that lost its sign.
            (Some(_), Some(_)) if empty == 0 && ends_in_change && !self.ends_hunk(None) => {
                return cut_off(path);
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes lines into `hunk` up to whatever follows it, and returns what is left of its counts.
    fn take_lines(&mut self, hunk: &mut Hunk<'a>) -> Option<RemainingLines> {
        let mut left = hunk.numbers.map(RemainingLines::new);
        let mut empty = 0;
        // One search serves every line before the change that it finds.
        let mut next_change = 0;
        while let Some(&line) = self.lines.get(self.at) {
            let is_met = left.is_some_and(|left| left.is_met(empty));
            let has_sign =
                line.is_empty() || line.starts_with([' ', '+', '-']) || is_newline_note(line);
            if self.ends_hunk(left) || (is_met && (!has_sign || self.at_signature())) {
                break;
            }
            let opens_prose = !has_sign || (line.is_empty() && (is_met || self.list_follows()));
            if opens_prose && self.fence.is_none() && self.at >= next_change {
                match self.next_change(self.at) {
                    Some(change) => next_change = change,
                    None => break,
                }
            }
            empty = if line.is_empty() { empty + 1 } else { 0 };
            left = left.map(|left| left.after(line));
            hunk.push(line);
            self.at += 1;
        }
        left
    }

    fn ends_hunk(&self, left: Option<RemainingLines>) -> bool {
        let rest = &self.lines[self.at..];
        // A removed `-- x` and an added `++ y` look like a header, but they complete the counts.
        let completes = left.is_some_and(|left| (left.old, left.new) == (1, 1));
        if completes && rest[0].starts_with("--- ") && !starts_with_related_names(rest) {
            return false;
        }
        let is_fence = match self.fence {
            Some(fence) => fence.is_closed_by(rest[0]),
            None => rest[0].starts_with("```"),
        };
        is_fence || is_hunk_start(rest[0]) || self.starts_other_edit(self.at)
    }

    fn starts_other_edit(&self, at: usize) -> bool {
        let line = self.lines[at];
        ["diff -", "Index: ", "*** End Patch"]
            .iter()
            .any(|start| line.starts_with(start))
            || envelope::is_start(line)
            || search_replace::is_start(line)
            || !matches!(Header::parse(&self.lines[at..]), Ok(None))
    }

    /// Whether the line at hand is the `-- ` that `git format-patch` puts above its version.
    fn at_signature(&self) -> bool {
        matches!(self.lines[self.at..], ["-- ", version, ..] if version.starts_with(char::is_numeric))
    }

    /// Whether the next paragraph is a list of sentences, and so not a run of removed lines.
    fn list_follows(&self) -> bool {
        let is_item = |line: &&str| {
            let text = line.strip_prefix("- ").unwrap_or_default();
            text.starts_with(|letter: char| letter.is_alphabetic() || letter == '`')
                && text.split(' ').count() >= 3
        };
        let mut paragraph = self.lines[self.at + 1..]
            .iter()
            .take_while(|line| !line.is_empty())
            .peekable();
        paragraph.peek().is_some() && paragraph.all(is_item)
    }

    /// The next line that can only be a change, unless another edit or block comes first.
    fn next_change(&self, from: usize) -> Option<usize> {
        let in_reach = |&at: &usize| {
            let line = self.lines[at];
            !line.starts_with("```") && !is_hunk_start(line) && !self.starts_other_edit(at)
        };
        (from..self.lines.len())
            .take_while(in_reach)
            .find(|&at| is_surely_change(self.lines[at]))
    }

    /// Whether the fence at hand is followed by more of the diff, and so was a line of context.
    fn block_goes_on(&self) -> bool {
        let Some(change) = self.next_change(self.at + 1) else {
            return false;
        };
        let is_diff = |line: &&str| line.is_empty() || line.starts_with([' ', '+', '-']);
        self.lines[self.at + 1..change].iter().all(is_diff)
    }
}

/// The lines that a hunk's counts still promise; negative once they are exceeded.
#[derive(Clone, Copy)]
struct RemainingLines {
    old: isize,
    new: isize,
}

impl RemainingLines {
    fn new(numbers: Numbers) -> Self {
        Self {
            old: numbers.old.count.cast_signed(),
            new: numbers.new.count.cast_signed(),
        }
    }

    fn after(self, line: &str) -> Self {
        let counts =
            |other_sign| isize::from(!line.starts_with(other_sign) && !is_newline_note(line));
        Self {
            old: self.old - counts('+'),
            new: self.new - counts('-'),
        }
    }

    /// The counts that were left before the last `context` lines.
    fn without(self, context: usize) -> Self {
        Self {
            old: self.old + context.cast_signed(),
            new: self.new + context.cast_signed(),
        }
    }

    /// Whether the counts were met exactly, at most `spare` lines of context ago.
    fn is_met(self, spare: usize) -> bool {
        self.old == self.new && self.old <= 0 && self.old.unsigned_abs() <= spare
    }
}

/// Whether `line` starts with a sign and is neither an item of a list nor a rule.
fn is_surely_change(line: &str) -> bool {
    line.strip_prefix(['+', '-']).is_some_and(|rest| {
        let is_item = rest
            .strip_prefix(' ')
            .is_some_and(|item| !item.starts_with([' ', '\t']));
        let is_rule = rest.len() >= 2 && rest.bytes().all(|byte| byte == b'-');
        !is_item && !is_rule
    })
}

fn cut_off<T>(path: &str) -> Result<T, EditError> {
    unusable(format!(
        "{path}: the patch is cut off before its hunk is complete; send all of it"
    ))
}
