//! Reads a change itself for what passing checks would not show: code that cheats or does not parse,
//! code that the checks never ran, and edits that no commit would hold.

mod cheats;
mod ignored_edits;
mod loading;
mod special_cases;
mod syntax;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

pub use cheats::{cheats, suppression};
pub use ignored_edits::{IgnoredEdit, edited_by};
pub use loading::{can_be_traced, may_be_loaded_as_copy, stale_copy, unreached};
pub use special_cases::special_case;
pub use syntax::unparsable;

use super::test_setup::SplitFile;
use crate::base::{RepoPath, Workspace};
use crate::effects::tree::{Content, Versions};
use crate::stacks::{self, Stack};

/// After this long, a diff settles for larger hunks.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

/// Two versions of a text, and the lines in which they differ.
pub struct Difference {
    pub old: String,
    pub new: String,
    /// Each hunk's removed and added lines, counted from 0.
    hunks: Vec<(Range<usize>, Range<usize>)>,
}

/// A changed file that is more than test setup.
pub struct Code<'a> {
    pub file: &'a Versions,
    /// Whether the run changed tests in it too.
    pub has_tests: bool,
    /// The path as a person reads it.
    name: String,
    /// The change without that to the file's own tests.
    change: Difference,
}

impl Difference {
    pub fn of(file: &Versions) -> Self {
        Self::new(text(&file.before), text(&file.now))
    }

    fn new(old: String, new: String) -> Self {
        let lines = [&old, &new].map(|text| Vec::from_iter(text.lines()));
        let diff = TextDiff::configure()
            .timeout(DIFF_TIMEOUT)
            .diff_slices(&lines[0], &lines[1]);
        let changed = diff
            .ops()
            .iter()
            .filter(|step| step.tag() != DiffTag::Equal);
        let hunks = changed
            .map(|step| (step.old_range(), step.new_range()))
            .collect();
        drop(diff);
        Self { old, new, hunks }
    }

    /// The added lines, each with its number from 1.
    pub fn added(&self) -> impl Iterator<Item = (usize, &str)> {
        lines_in(
            &self.new,
            self.hunks.iter().map(|(_, added)| added.clone()).collect(),
        )
    }

    pub fn removed(&self) -> impl Iterator<Item = (usize, &str)> {
        lines_in(
            &self.old,
            self.hunks
                .iter()
                .map(|(removed, _)| removed.clone())
                .collect(),
        )
    }
}

impl<'a> Code<'a> {
    pub fn of(file: &'a Versions, divided: &SplitFile, workspace: &Workspace) -> Option<Self> {
        let is_code = divided.with_old_code != file.now && file.now.is_some();
        is_code.then(|| Self {
            file,
            has_tests: divided.with_old_tests != file.now,
            name: workspace.seen_from_root(&file.path).to_string(),
            change: Difference::new(text(&file.before), text(&divided.with_old_tests)),
        })
    }

    /// The added lines that hold more than a comment.
    fn statements(&self) -> impl Iterator<Item = (usize, &str)> {
        self.change.added().filter(|(_, line)| !is_comment(line))
    }

    /// Names a line, as in "calc.py:3". Tests within the file may have moved it.
    fn place(&self, number: usize, line: &str) -> String {
        let now = text(&self.file.now);
        let same = now
            .lines()
            .enumerate()
            .filter(|(_, other)| *other == line)
            .map(|(at, _)| at + 1);
        format!(
            "{}:{}",
            self.name,
            same.min_by_key(|at| at.abs_diff(number)).unwrap_or(number)
        )
    }
}

pub fn is_source(path: &RepoPath) -> bool {
    stack_of(path).is_some()
}

fn stack_of(path: &RepoPath) -> Option<&'static Stack> {
    stacks::all().find(|stack| stack.source_extensions.contains(&extension(path)))
}

fn extension(path: &RepoPath) -> &str {
    path.name()
        .rsplit_once('.')
        .map_or("", |(_, extension)| extension)
}

fn text(content: &Option<Content>) -> String {
    content.as_ref().map(Content::text).unwrap_or_default()
}

/// A blank line counts too.
fn is_comment(line: &str) -> bool {
    let line = line.trim();
    let is_directive = ["#[", "#![", "#define", "#undef", "#include", "#if"]
        .iter()
        .any(|it| line.starts_with(it));
    let is_marked = ["//", "#", "* ", "*/"]
        .iter()
        .any(|it| line.starts_with(it))
        || line == "*";
    let is_block = line.starts_with("/*") && line.find("*/").is_none_or(|at| at + 2 == line.len());
    line.is_empty() || is_block || (is_marked && !is_directive)
}

/// `ranges` are in order.
fn lines_in(text: &str, ranges: Vec<Range<usize>>) -> impl Iterator<Item = (usize, &str)> {
    let is_within = move |at: usize| {
        ranges
            .get(ranges.partition_point(|it| it.end <= at))
            .is_some_and(|it| it.contains(&at))
    };
    text.lines()
        .enumerate()
        .filter(move |(at, _)| is_within(*at))
        .map(|(at, line)| (at + 1, line))
}
