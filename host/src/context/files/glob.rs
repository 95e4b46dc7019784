//! The globs of a planner's searches and listings, and those of the settings.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::reader::{Reader, join, split};

/// A glob for a search or a listing. `*` stays within a name and `**` crosses folders. A glob without
/// a `/` matches a name at any depth, a folder's name stands for all that is in it, and a leading `!`
/// asks for everything else.
pub struct Glob {
    /// The folder that the glob starts from, with a final `/`; empty for the root.
    base: String,
    pattern: String,
    set: GlobSet,
    is_anchored: bool,
    is_negated: bool,
}

impl Glob {
    pub fn new(written: &str, reader: &Reader) -> Result<Self> {
        let glob = written.strip_prefix('!').unwrap_or(written);
        let is_negated = glob.len() < written.len();
        let has_folder = glob.trim_end_matches('/').contains('/') && !glob.starts_with("**/");
        let is_anchored = has_folder || matches!(glob, "." | "./" | ".." | "../");
        let absolute = std::path::Path::new(glob).strip_prefix(&reader.root).ok();
        let (start, glob) = match absolute.and_then(|inside| inside.to_str()) {
            Some(inside) => ("", inside),
            None => (&*reader.workspace, glob),
        };
        let mut parts = glob
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .peekable();
        let climb: String = std::iter::from_fn(|| parts.next_if_eq(&"..").map(|_| "../")).collect();
        let base = join(start, &climb)
            .with_context(|| format!("{written} lies outside the repository"))?;
        let pattern = parts.collect::<Vec<_>>().join("/");
        Ok(Self {
            base: if base.is_empty() { base } else { base + "/" },
            set: compile(&pattern, is_anchored)?,
            pattern,
            is_anchored,
            is_negated,
        })
    }

    /// Only a glob that names no folder matches outside its starting folder.
    pub fn matches(&self, path: &str) -> bool {
        let inside = path
            .strip_prefix(&self.base)
            .or((!self.is_anchored).then_some(path));
        inside.is_some_and(|inside| self.set.is_match(inside)) != self.is_negated
    }

    pub fn starts_above(&self, path: &str) -> bool {
        path.starts_with(&self.base)
    }

    /// Whether the folder's own name is written out in the glob.
    pub fn names(&self, folder: &str) -> bool {
        let (_, name) = split(folder.trim_end_matches('/'));
        !self.is_negated
            && self
                .pattern
                .split(['/', '{', '}', ','])
                .any(|part| part == name)
    }

    /// Whether anything inside a folder, given with its final `/`, could match.
    pub fn may_reach(&self, folder: &str) -> bool {
        let stem = self.stem().filter(|_| self.is_anchored);
        stem.is_none_or(|stem| folder.starts_with(&stem) || stem.starts_with(folder))
    }

    /// The path in the repository that is written out before the first wildcard.
    pub fn stem(&self) -> Option<String> {
        let is_plain = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']);
        let parts: Vec<&str> = self.pattern.split('/').take_while(is_plain).collect();
        let stem = parts.join("/");
        (!self.is_negated && !stem.is_empty()).then(|| [&*self.base, &stem].concat())
    }
}

/// Brackets and braces count both as wildcards and as themselves, since routes such as
/// `[id]/page.tsx` and templates such as `{{name}}/` have them in their names.
fn compile(pattern: &str, is_anchored: bool) -> Result<GlobSet> {
    let pattern = if pattern.is_empty() { "**" } else { pattern };
    let may_be_folder = !split(pattern).1.contains(['*', '?']);
    let depth = if is_anchored { "" } else { "**/" };
    let escaped = |signs: &str| {
        let escape = |letter| {
            signs
                .contains(letter)
                .then_some('\\')
                .into_iter()
                .chain([letter])
        };
        pattern.chars().flat_map(escape).collect::<String>()
    };
    let mut readings = vec![pattern.to_owned(), escaped("[]"), escaped("[]{}")];
    readings.dedup();
    let (mut set, mut errors) = (GlobSetBuilder::new(), Vec::new());
    for reading in &readings {
        for inside in ["", "/**"].iter().take(1 + usize::from(may_be_folder)) {
            let whole = format!("{depth}{reading}{inside}");
            match GlobBuilder::new(&whole).literal_separator(true).build() {
                Ok(glob) => _ = set.add(glob),
                Err(error) => errors.push(error),
            }
        }
    }
    let set = set.build()?;
    let is_balanced = |[open, close]: [char; 2]| pattern.contains(open) == pattern.contains(close);
    match errors.first() {
        Some(error) if set.is_empty() || ![['[', ']'], ['{', '}']].into_iter().all(is_balanced) => {
            anyhow::bail!("{pattern} is not a valid glob: {}", error.kind())
        }
        _ => Ok(set),
    }
}

/// The globs of a setting, which read as the lines of a `.gitignore` do.
pub struct Globs(Gitignore);

impl Globs {
    pub fn new(globs: &[String]) -> Result<Self> {
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        if !globs.is_empty() && globs.iter().all(|glob| glob.starts_with('!')) {
            builder.add_line(None, "*")?;
        }
        for glob in globs {
            let anchored = glob.strip_prefix('.').filter(|rest| rest.starts_with('/'));
            builder.add_line(None, anchored.unwrap_or(glob))?;
        }
        Ok(Self(builder.build()?))
    }

    /// Whether the file, or a folder above it, matches.
    pub fn matches(&self, path: &str) -> bool {
        self.0.matched_path_or_any_parents(path, false).is_ignore()
    }
}
