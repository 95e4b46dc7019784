//! Turns a model's reply, or a patch file, into exact file changes and one canonical diff.
//!
//! [`read_reply`] forgives the ways in which models get a patch wrong, as long as one reading is
//! left: `reply` parses the text and `fit` finds each hunk's place. [`read_exact`] forgives only
//! line offsets. [`replace`] and [`write`] serve a model's tools. All collect their changes in a
//! `draft`, which `diff` renders.
//!
//! The module is pure: it sees files through a [`Tree`], writes nothing, and imports nothing else
//! of the host, so that the fuzz target and the benchmark can mount it alone.

mod diff;
mod direct;
mod draft;
mod exact;
mod fit;
mod header;
mod hunk;
mod index;
mod listing;
mod look_alike;
mod merge;
mod nearest;
mod quoting;
mod reasoning;
mod reply;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;

pub use diff::compare;
pub use merge::{MERGE_LIMIT, merge};
pub use text::{NOT_TEXT, decode, line_end, narrow};

/// The largest reply, patch file or patched file, in bytes.
pub const SIZE_LIMIT: usize = 32 << 20;

/// Reads the edits in a model's reply. One bad file refuses them all.
pub fn read_reply(reply: &str, tree: &dyn Tree) -> Result<Patch, EditError> {
    check_size("the reply", reply.len())?;
    let mut draft = draft::Draft::new(tree);
    let Some(reply) = reasoning::remove(reply) else {
        return unusable("the reply is cut off inside its reasoning");
    };
    let reply = reply::parse(&reply, &|path| draft.exists(path))?;
    fit::apply(reply.edits, &mut draft)?;
    Ok(Patch {
        explanation: reply.explanation,
        ..Patch::from_changes(draft.into_changes()?)
    })
}

/// [`read_reply`] for the reply to a request for a change, where code that is written out in place
/// of an edit is refused and so does not pass for an answer.
pub fn read_change(reply: &str, tree: &dyn Tree) -> Result<Patch, EditError> {
    let read = read_reply(reply, tree);
    let listed = match &read {
        Ok(patch) => listing::find(&patch.explanation, &patch.paths(), tree),
        Err(EditError::NoEdit) => listing::find(&without_thinking(reply), &[], tree),
        Err(_) => None,
    };
    match listed {
        Some(subject) => unusable(format!(
            "the reply writes out {subject} instead of editing it; send every change as a unified \
             diff, and a new file as one from `--- /dev/null`"
        )),
        None => read,
    }
}

/// Reads a unified diff that someone has already approved, and so must not be reinterpreted.
pub fn read_exact(diff: &[u8], direction: Direction, tree: &dyn Tree) -> Result<Patch, EditError> {
    check_size("the patch", diff.len())?;
    if line_end(diff) == b'\r' {
        return unusable("the patch's lines end in a lone CR; save it with LF or CRLF");
    }
    let mut draft = draft::Draft::new(tree);
    exact::apply(diff, direction, &mut draft)?;
    Ok(Patch::from_changes(draft.into_changes()?))
}

/// Replaces the one place in a file where `old` stands, also within a line.
pub fn replace(path: &str, old: &str, new: &str, tree: &dyn Tree) -> Result<Patch, EditError> {
    check_size("the text", old.len() + new.len())?;
    let mut draft = draft::Draft::new(tree);
    direct::replace(path, old, new, &mut draft)?;
    Ok(Patch::from_changes(draft.into_changes()?))
}

/// Replaces every place in a file where `old` stands exactly.
pub fn replace_all(path: &str, old: &str, new: &str, tree: &dyn Tree) -> Result<Patch, EditError> {
    check_size("the text", old.len() + new.len())?;
    let mut draft = draft::Draft::new(tree);
    direct::replace_all(path, old, new, &mut draft)?;
    Ok(Patch::from_changes(draft.into_changes()?))
}

/// Creates a file, or replaces its text and keeps its encoding and line endings.
pub fn write(path: &str, content: &str, tree: &dyn Tree) -> Result<Patch, EditError> {
    check_size("the text", content.len())?;
    let mut draft = draft::Draft::new(tree);
    direct::write(path, content, &mut draft)?;
    Ok(Patch::from_changes(draft.into_changes()?))
}

/// The reply without the reasoning that a model marked as such.
pub fn without_thinking(reply: &str) -> String {
    reasoning::remove(reply).unwrap_or_default()
}

/// The files that a patch is read against.
pub trait Tree {
    /// The canonical workspace-relative path for one that a patch names, unquoted and without
    /// `a/` or `b/`. Refusing paths and links that lead out is this method's job.
    fn resolve(&self, path: &str) -> Result<String, EditError>;

    /// The file at a resolved path, or `None` when nothing is there.
    fn read(&self, resolved: &str) -> Result<Option<File>, EditError>;

    /// The real paths that are most like a missing one.
    fn nearest(&self, _resolved: &str) -> Vec<String> {
        Vec::new()
    }
}

/// Whether a patch file is applied or taken back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Reverse,
}

/// What a reply or a patch file would do.
#[derive(Clone, Debug)]
pub struct Patch {
    pub changes: Vec<Change>,
    /// The canonical diff, which `git apply` and [`read_exact`] accept. Git cannot patch UTF-16.
    pub diff: Vec<u8>,
    /// The files of `diff`, in its order.
    pub files: Vec<FileCounts>,
    /// The reply without its thinking and its edits.
    pub explanation: String,
}

impl Patch {
    pub fn from_changes(changes: Vec<Change>) -> Self {
        let (diff, files) = diff::render(&changes);
        Self {
            diff,
            files,
            changes,
            explanation: String::new(),
        }
    }

    /// Every path that is written or removed.
    pub fn paths(&self) -> Vec<String> {
        let changes = self.changes.iter();
        changes.map(|change| change.path.clone()).collect()
    }
}

/// How many lines a patch adds to one file, and takes from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileCounts {
    pub path: String,
    pub renamed_from: Option<String>,
    pub added: usize,
    pub removed: usize,
}

/// One path before and after. A rename is a deletion directly followed by a creation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub before: Option<File>,
    pub after: Option<File>,
}

impl Change {
    /// The changed parts of `after` with some lines around them, as 1-based inclusive ranges.
    pub fn changed_regions(&self) -> Vec<(u32, u32)> {
        let [before, after] = [&self.before, &self.after].map(|file| narrow(content(file)));
        diff::changed_regions(&before.unwrap_or_default(), &after.unwrap_or_default())
    }

    /// Whether this deletes a file that `next` creates again, mostly the same, at another path.
    pub fn is_renamed_by(&self, next: &Self) -> bool {
        match (&self.before, &self.after, &next.before, &next.after) {
            (Some(old), None, None, Some(new)) => diff::are_alike(&old.bytes, &new.bytes),
            _ => false,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EditError {
    /// The text holds no edit at all, as an answer to a question does not.
    NoEdit,
    /// An edit has no valid interpretation, or several. The text is written for the model to retry
    /// from.
    Unusable(String),
    /// An edit names a path that may not be written.
    Denied(String),
}

impl fmt::Display for EditError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoEdit => "no patch was found in the text",
            Self::Unusable(reason) | Self::Denied(reason) => reason,
        })
    }
}

impl std::error::Error for EditError {}

/// The reason for a refusal, without the lines that it goes on to quote.
pub fn short_reason(reason: &str) -> String {
    let Some((lead, _)) = reason.split_once(":\n") else {
        return reason.to_owned();
    };
    let sentences = lead.rsplit_once(". ").map_or(lead, |(start, _)| start);
    format!("{sentences}.")
}

fn unusable<T>(reason: impl Into<String>) -> Result<T, EditError> {
    Err(EditError::Unusable(reason.into()))
}

fn check_size(what: &str, size: usize) -> Result<(), EditError> {
    if size > SIZE_LIMIT {
        let limit = SIZE_LIMIT >> 20;
        return unusable(format!("{what} is over the limit of {limit} MiB for edits"));
    }
    Ok(())
}

fn content(file: &Option<File>) -> &[u8] {
    file.as_ref().map_or(&[], |file| &file.bytes)
}

/// The lines of a text, each with its ending.
fn split_lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

const BOM: &str = "\u{feff}";
