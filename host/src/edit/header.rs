//! The file headers and `@@` lines of a unified diff, for the lenient reader and the exact one.

use super::quoting::unquote;
use super::{EditError, unusable};

/// Which file an edit is about, and what happens to it besides its hunks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The old path, or `None` when the file is created.
    pub old: Option<String>,
    /// The new path, or `None` when the file is deleted.
    pub new: Option<String>,
    /// Whether two different paths mean a rename, and not two copies that were compared.
    pub renames: bool,
    pub old_executable: Option<bool>,
    pub new_executable: Option<bool>,
}

impl Header {
    /// Reads the header that `lines` start with, and says how many lines it takes.
    pub fn parse(lines: &[&str]) -> Result<Option<(Self, usize)>, EditError> {
        let first = lines.first().copied().unwrap_or_default();
        if let Some(names) = first.strip_prefix("diff --git ") {
            return parse_git(names.trim_end(), lines).map(Some);
        }
        if first.starts_with("Binary files ") && first.trim_end().ends_with(" differ") {
            return unusable(BINARY);
        }
        let has_hunk = lines.get(2).is_some_and(|line| line.starts_with("@@"));
        let names = name_pair(lines).filter(|names| has_hunk || are_related(names));
        Ok(names.map(|(old, new)| (Self::between(old, new), 2)))
    }

    pub fn update(path: &str) -> Self {
        Self {
            old: Some(path.into()),
            new: Some(path.into()),
            ..Self::default()
        }
    }

    /// The path to name in a message.
    pub fn path(&self) -> &str {
        let path = self.new.as_ref().or(self.old.as_ref());
        path.map_or("/dev/null", String::as_str)
    }

    /// Whether this asks for nothing unless hunks follow.
    pub fn needs_hunks(&self) -> bool {
        match (&self.old, &self.new) {
            (Some(_), None) => false,
            (Some(old), Some(new)) if old != new => !self.renames,
            _ => self.new_executable.is_none(),
        }
    }

    pub fn reversed(self) -> Self {
        Self {
            old: self.new,
            new: self.old,
            renames: self.renames,
            old_executable: self.new_executable,
            new_executable: self.old_executable,
        }
    }

    /// Removes `a/` and `b/` only as a pair, since either may be a real folder.
    fn between(old: Option<String>, new: Option<String>) -> Self {
        let has =
            |name: &Option<String>, prefix| name.as_ref().is_none_or(|n| n.starts_with(prefix));
        let prefixed = has(&old, "a/") && has(&new, "b/");
        let strip = |name: String| if prefixed { name[2..].into() } else { name };
        Self {
            old: old.map(strip),
            new: new.map(strip),
            renames: prefixed,
            ..Self::default()
        }
    }
}

const BINARY: &str = "the patch changes a binary file; only text files can be edited";

/// The `---` and `+++` names; `None` stands for `/dev/null`.
type HeaderPaths = (Option<String>, Option<String>);

/// Whether `lines` start with `---` and `+++` lines that cannot be mistaken for a hunk's own.
pub fn starts_with_related_names(lines: &[&str]) -> bool {
    name_pair(lines).is_some_and(|names| are_related(&names))
}

fn name_pair(lines: &[&str]) -> Option<HeaderPaths> {
    let side = |at: usize, marker| Some(unless_null(name(lines.get(at)?.strip_prefix(marker)?)));
    Some((side(0, "--- ")?, side(1, "+++ ")?))
}

/// Returns `None` for `/dev/null`, however a model spells it.
fn unless_null(name: String) -> Option<String> {
    let is_null = matches!(
        &*name,
        "/dev/null" | "dev/null" | "a/dev/null" | "b/dev/null"
    );
    (!is_null).then_some(name)
}

fn are_related(names: &HeaderPaths) -> bool {
    match names {
        (Some(old), Some(new)) if old == new => old.contains(['.', '/']),
        (Some(old), Some(new)) => old.starts_with("a/") && new.starts_with("b/"),
        _ => true,
    }
}

/// A path without its quotes or the time that `diff -u` puts after a tab.
fn name(text: &str) -> String {
    let text = text.trim_start();
    match unquote(text) {
        Some((path, _)) => path,
        None => text.split('\t').next().unwrap_or(text).trim_end().into(),
    }
}

fn parse_git(names: &str, lines: &[&str]) -> Result<(Header, usize), EditError> {
    let (old, new) = git_names(names);
    let mut header = Header::between(unless_null(old), unless_null(new));
    let mut length = 1;
    while let Some(line) = lines.get(length) {
        if !read_extended(line.trim_end(), &mut header)? {
            break;
        }
        length += 1;
    }
    // Names of another file open the next header: this one is then complete without hunks.
    let agrees = |name: &Option<String>, known: &Option<String>| match (name, known) {
        (Some(name), Some(known)) => name.ends_with(known.as_str()),
        _ => true,
    };
    if let Some((old, new)) = name_pair(&lines[length..])
        && agrees(&old, &header.old.clone().or(header.new.clone()))
        && agrees(&new, &header.new.clone().or(header.old.clone()))
    {
        header.old = header.old.filter(|_| old.is_some());
        header.new = header.new.filter(|_| new.is_some());
        length += 2;
    }
    Ok((header, length))
}

/// Splits the two names after `diff --git`, either of which may hold spaces.
fn git_names(names: &str) -> (String, String) {
    if let Some((old, rest)) = unquote(names) {
        return (old, name(rest));
    }
    let middle = names.len() / 2;
    let halves = names.get(..middle).zip(names.get(middle..));
    let twins = halves.filter(|(old, new)| new.starts_with(' ') && old.get(2..) == new.get(3..));
    let split = [" \"", " b/", " "].iter().find_map(|gap| names.find(gap));
    let (old, new) = twins
        .or(split.map(|at| names.split_at(at)))
        .unwrap_or((names, names));
    (name(old), name(new))
}

/// Takes in one of git's extended header lines, or returns false for any other line.
fn read_extended(line: &str, header: &mut Header) -> Result<bool, EditError> {
    let after = |prefix| line.strip_prefix(prefix);
    if let Some(mode) = after("old mode ") {
        header.old_executable = Some(is_executable(mode)?);
    } else if let Some(mode) = after("new mode ") {
        header.new_executable = Some(is_executable(mode)?);
    } else if let Some(mode) = after("new file mode ") {
        (header.old, header.new_executable) = (None, Some(is_executable(mode)?));
    } else if let Some(mode) = after("deleted file mode ") {
        (header.new, header.old_executable) = (None, Some(is_executable(mode)?));
    } else if let Some(path) = after("rename from ") {
        (header.old, header.renames) = (Some(name(path)), true);
    } else if let Some(path) = after("rename to ") {
        (header.new, header.renames) = (Some(name(path)), true);
    } else if line.starts_with("copy from ") {
        return unusable("the patch copies a file; write the copy as a new file instead");
    } else if line == "GIT binary patch" || line.starts_with("Binary files ") {
        return unusable(BINARY);
    } else if let Some(hashes) = after("index ") {
        if hashes.ends_with(" 120000") || hashes.ends_with(" 160000") {
            return unusable(NOT_REGULAR);
        }
    } else {
        return Ok(
            line.starts_with("similarity index ") || line.starts_with("dissimilarity index ")
        );
    }
    Ok(true)
}

const NOT_REGULAR: &str =
    "the patch changes a link or a submodule; only files of mode 100644 or 100755 can be edited";

fn is_executable(mode: &str) -> Result<bool, EditError> {
    match u32::from_str_radix(mode.trim(), 8) {
        Ok(mode) if matches!(mode & !0o777, 0 | 0o100_000) => Ok(mode & 0o100 != 0),
        _ => unusable(NOT_REGULAR),
    }
}

/// The numbers of an `@@ -1,2 +3,4 @@` line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbers {
    pub old: Span,
    pub new: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub count: usize,
}

impl Numbers {
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = line
            .strip_prefix("@@")?
            .split("@@")
            .next()?
            .split_whitespace();
        let mut span = |sign| {
            let word = words.next()?.strip_prefix(sign)?;
            let (start, count) = word.split_once(',').unwrap_or((word, "1"));
            let number = |text: &str| text.parse::<u32>().ok().map(|number| number as usize);
            Some(Span {
                start: number(start)?,
                count: number(count)?,
            })
        };
        Some(Self {
            old: span('-')?,
            new: span('+')?,
        })
    }
}

impl Span {
    /// The 0-based position of the first line. An empty span names the line before it.
    pub fn position(self) -> usize {
        self.start.saturating_sub(usize::from(self.count > 0))
    }
}
