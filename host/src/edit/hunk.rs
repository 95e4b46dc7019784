//! An edit as a model wrote it, whichever form it came in: what `reply` hands to `fit`.

use super::diff::compare;
use super::header::{Header, Numbers};

#[derive(Debug)]
pub struct FileEdit<'a> {
    pub header: Header,
    pub hunks: Vec<Hunk<'a>>,
}

/// Lines to find and change, and every clue to where they are.
#[derive(Debug, Default)]
pub struct Hunk<'a> {
    /// The lines, without line endings and without the blank context that `blanks_after` counts.
    pub lines: Vec<(Sign, &'a str)>,
    pub numbers: Option<Numbers>,
    /// Lines that come before the hunk, outermost first: the text after `@@`.
    pub headings: Vec<&'a str>,
    /// Whether the hunk is from a `*** Begin Patch` envelope, where headings are binding and hunks
    /// are in order.
    pub in_envelope: bool,
    /// The number of blank context lines at the end. Models invent them, so they only break a tie.
    pub blanks_after: usize,
    /// The number of context lines that the counts promise but the reply lacks.
    pub missing_context: usize,
    pub at_end_of_file: bool,
    pub old_lacks_newline: bool,
    pub new_lacks_newline: bool,
    /// Whether the lines came with CRLF in a reply that otherwise has none.
    pub crlf: bool,
    /// Where the hunk's block starts in the reply. A later block may build on an earlier one.
    pub block: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Context,
    Removed,
    Added,
}

impl<'a> Hunk<'a> {
    /// The lines that must be in the file.
    pub fn quoted(&self) -> impl Iterator<Item = &'a str> {
        let quoted = self.lines.iter().filter(|(sign, _)| *sign != Sign::Added);
        quoted.map(|&(_, text)| text)
    }

    pub fn added(&self) -> impl Iterator<Item = &'a str> {
        let added = self.lines.iter().filter(|(sign, _)| *sign == Sign::Added);
        added.map(|&(_, text)| text)
    }

    /// Whether this could be a new file's text, where a blank line may have lost its `+`.
    pub fn only_adds(&self) -> bool {
        self.quoted().all(|text| text.trim().is_empty())
            && self.lines.iter().all(|(sign, _)| *sign != Sign::Removed)
    }

    /// Adds one line of a diff's body. A line without a sign is context that lost its space.
    pub fn push(&mut self, line: &'a str) {
        match line.as_bytes().first() {
            Some(b'+') => self.lines.push((Sign::Added, &line[1..])),
            Some(b'-') => self.lines.push((Sign::Removed, &line[1..])),
            Some(b' ') => self.lines.push((Sign::Context, &line[1..])),
            _ if is_newline_note(line) => {
                let sign = self.lines.last().map(|&(sign, _)| sign);
                self.old_lacks_newline |= sign != Some(Sign::Added);
                self.new_lacks_newline |= sign != Some(Sign::Removed);
            }
            _ => self.lines.push((Sign::Context, line)),
        }
    }

    /// Takes the blank context off the end, and says how many lines that was.
    pub fn trim_blank_context(&mut self) -> usize {
        let is_blank =
            |(sign, text): &&(Sign, &str)| *sign == Sign::Context && text.trim().is_empty();
        let count = self.lines.iter().rev().take_while(is_blank).count();
        self.lines.truncate(self.lines.len() - count);
        count
    }
}

/// Whether `line` is `\ No newline at end of file`.
pub fn is_newline_note(line: &str) -> bool {
    line.starts_with("\\ ") || line.starts_with("\\No newline")
}

/// Lines that both sides share become context, so that they keep the file's own bytes.
pub fn signed<'a>(search: &[&'a str], replace: &[&'a str]) -> Vec<(Sign, &'a str)> {
    let mut lines = Vec::new();
    let mut push = |sign, texts: &[&'a str]| lines.extend(texts.iter().map(|&text| (sign, text)));
    let mut done = 0;
    for replacement in compare(search, replace) {
        push(Sign::Context, &search[done..replacement.old.start]);
        done = replacement.old.end;
        push(Sign::Removed, &search[replacement.old]);
        push(Sign::Added, &replace[replacement.new]);
    }
    push(Sign::Context, &search[done..]);
    lines
}
