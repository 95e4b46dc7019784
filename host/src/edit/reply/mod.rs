//! Splits a reply into prose and edits.
//!
//! The scanner walks the prose and follows its code fences. Where an edit starts, the parser of
//! that form takes over and consumes all of it, so a fence inside an edit never ends a block.

mod envelope;
mod hunk_start;
mod search_replace;
mod unified;

use std::collections::HashSet;

pub use search_replace::{is_path_like, mentions, undecorated};

use super::header::Header;
use super::hunk::FileEdit;
use super::{EditError, unusable};

pub struct Reply<'a> {
    pub edits: Vec<FileEdit<'a>>,
    pub explanation: String,
}

/// `exists` tells a file's name from the prose around it.
pub fn parse<'a>(text: &'a str, exists: &dyn Fn(&str) -> bool) -> Result<Reply<'a>, EditError> {
    let mut scanner = Scanner {
        lines: text.lines().collect(),
        has_crlf: text.split('\n').map(|line| line.ends_with('\r')).collect(),
        exists,
        at: 0,
        fence: None,
        prose: Vec::new(),
        prose_since_edit: 0,
        edits: Vec::new(),
        named: HashSet::new(),
        has_loose_changes: false,
    };
    while scanner.at < scanner.lines.len() {
        scanner.step()?;
    }
    scanner.finish()
}

struct Scanner<'a, 'e> {
    lines: Vec<&'a str>,
    has_crlf: Vec<bool>,
    exists: &'e dyn Fn(&str) -> bool,
    at: usize,
    fence: Option<Fence<'a>>,
    prose: Vec<&'a str>,
    /// The offset in `prose` of the text after the latest edit.
    prose_since_edit: usize,
    edits: Vec<FileEdit<'a>>,
    /// The paths that earlier edits write, which need not exist yet.
    named: HashSet<String>,
    /// Whether a `diff` block had `+` or `-` lines that belong to no hunk.
    has_loose_changes: bool,
}

#[derive(Clone, Copy)]
pub struct Fence<'a> {
    marker: &'a str,
    pub info: &'a str,
    /// The offset in `prose` of the opening line.
    opened_at: usize,
    holds_edit: bool,
}

impl<'a> Scanner<'a, '_> {
    fn step(&mut self) -> Result<(), EditError> {
        let line = self.lines[self.at];
        if envelope::is_start(line) {
            self.envelope()?;
        } else if search_replace::is_start(line) {
            self.search_replace()?;
        } else if let Some((header, length)) = Header::parse(&self.lines[self.at..])? {
            self.at += length;
            self.unified(header)?;
        } else if hunk_start::is_hunk_start(line)
            && self
                .lines
                .get(self.at + 1)
                .is_none_or(|next| next.starts_with([' ', '+', '-']) || next.is_empty())
        {
            let path = self.path_from_prose(false)?;
            self.unified(Header::update(&path))?;
        } else if search_replace::is_end(line) {
            return unusable("a `>>>>>>> REPLACE` line has no `<<<<<<< SEARCH` line before it");
        } else {
            self.prose_line(line);
            return Ok(());
        }
        if let Some(fence) = self.fence.as_mut().filter(|fence| !fence.holds_edit) {
            fence.holds_edit = true;
            self.prose.truncate(fence.opened_at);
        }
        self.prose_since_edit = self.prose.len();
        Ok(())
    }

    fn prose_line(&mut self, line: &'a str) {
        self.at += 1;
        let Some(fence) = self.fence else {
            self.fence = Fence::open(line, self.prose.len());
            if let Some(fence) = self.fence {
                self.unindent(fence, &line[..line.len() - line.trim_start().len()]);
            }
            return self.prose.push(line);
        };
        if fence.is_closed_by(line.trim_start()) {
            self.fence = None;
        } else if fence.holds_edit || matches!(fence.info, "diff" | "patch") {
            self.has_loose_changes |= line.starts_with(['+', '-']);
        }
        if !fence.holds_edit || self.fence.is_some() {
            self.prose.push(line);
        }
    }

    /// Takes a list item's indentation off the block that `fence` opens, if every line has it.
    fn unindent(&mut self, fence: Fence, indent: &str) {
        if indent.is_empty() {
            return;
        }
        let block = &mut self.lines[self.at..];
        let is_last = |line: &&str| match line.strip_prefix(indent) {
            Some(rest) => fence.is_closed_by(rest),
            None => !line.trim().is_empty(),
        };
        let first = block.first().map_or("", |line| line.trim_start());
        // Other blocks stay as they are, for the explanation.
        let may_be_edit = block
            .iter()
            .take(2)
            .any(|line| search_replace::is_start(line.trim_start()))
            || ["diff ", "--- ", "@@", "*** ", "Index: "]
                .iter()
                .any(|start| first.starts_with(start));
        if may_be_edit {
            let end = block
                .iter()
                .position(is_last)
                .map_or(block.len(), |last| last + 1);
            for line in &mut block[..end] {
                *line = line.strip_prefix(indent).unwrap_or(line);
            }
        }
    }

    fn push_edit(&mut self, edit: FileEdit<'a>) {
        self.named.extend(edit.header.new.clone());
        self.edits.push(edit);
    }

    fn finish(self) -> Result<Reply<'a>, EditError> {
        if self.edits.is_empty() {
            return Err(EditError::NoEdit);
        }
        if self.fence.is_some() {
            return unusable("the reply is cut off: its last code block is never closed");
        }
        if self.has_loose_changes {
            return unusable(
                "a diff block has `+` or `-` lines outside any hunk; put every change under \
                 `--- a/PATH`, `+++ b/PATH` and an `@@` line",
            );
        }
        let mut prose = self.prose;
        prose.dedup_by(|a, b| a.trim().is_empty() && b.trim().is_empty());
        Ok(Reply {
            edits: self.edits,
            explanation: prose.join("\n").trim().into(),
        })
    }
}

impl<'a> Fence<'a> {
    pub fn open(line: &'a str, opened_at: usize) -> Option<Self> {
        let mut line = line.trim();
        // Models sometimes open the block at the end of a sentence.
        if let Some(sentence) = line
            .strip_suffix("```diff")
            .filter(|text| !text.contains("``") && !text.ends_with('`'))
        {
            line = &line[sentence.len()..];
        }
        let letter = line
            .chars()
            .next()
            .filter(|letter| matches!(letter, '`' | '~'))?;
        let (marker, info) = line.split_at(line.len() - line.trim_start_matches(letter).len());
        // A bare row of tildes is more often a heading's underline than a fence.
        let is_fence = marker.len() >= 3
            && !info.contains(letter)
            && (letter == '`' || marker.len() <= 4 || !info.is_empty());
        is_fence.then_some(Fence {
            marker,
            info: info.trim(),
            opened_at,
            holds_edit: false,
        })
    }

    /// An indented fence does not count: in a diff it is a line of context.
    pub fn is_closed_by(self, line: &str) -> bool {
        let rest = line.trim_end().strip_prefix(self.marker);
        rest.is_some_and(|rest| rest.chars().all(|letter| self.marker.starts_with(letter)))
    }
}
