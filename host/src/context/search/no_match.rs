//! Explains why a search or a listing found nothing, when the cause is an exclusion.

use std::collections::{BTreeSet, VecDeque};

use anyhow::{Result, bail};

use crate::context::Scope;
use crate::context::files::glob::Glob;
use crate::context::files::reader::{Reader, join, split};
use crate::context::files::walk::{self, Excluded, ExclusionReason, FileList};
use crate::effects::tree::files::FileError;

/// The number of paths in excluded folders that are examined for one search.
const MAX_PROBED: usize = 5000;
const MAX_NAMED: usize = 5;

/// Fails with the reason, unless it is true that nothing matches. `has_match` judges the content
/// of a file that the glob matches; a listing has no such test.
pub fn explain(
    reader: &Reader,
    listing: &FileList,
    glob: Option<&Glob>,
    has_match: Option<&dyn Fn(&str) -> bool>,
) -> Result<()> {
    let stem = glob.and_then(Glob::stem);
    if let Some(stem) = &stem {
        reader.check_direct(stem)?;
    }
    let is_asked = |path: &str| glob.is_none_or(|glob| glob.matches(path));
    let mut probe = Probe {
        reader,
        glob,
        is_hit: &|path| {
            is_asked(path) && reader.may_show(path) && has_match.is_none_or(|test| test(path))
        },
        left: MAX_PROBED,
    };
    let has_files = listing.files.iter().any(|file| is_asked(&file.path));
    let (mut hits, mut unread) = (Vec::new(), Vec::new());
    for Excluded { path, reason } in &listing.left_out {
        let (shown, why) = (
            reader.to_workspace(path.trim_end_matches('/')),
            describe(*reason),
        );
        match reason {
            // Whether a secret's content matches must not show.
            ExclusionReason::Secret | ExclusionReason::Link if has_files || !is_asked(path) => {}
            ExclusionReason::Secret => hits.push(format!("a file {why}")),
            ExclusionReason::Link => hits.push(format!("{shown} {why}")),
            _ => match probe.find(path) {
                Some(found) if found == *path => hits.push(format!("{shown} {why}")),
                Some(found) => hits.push(format!(
                    "{} matches, but {shown} {why}",
                    reader.to_workspace(&found)
                )),
                None if probe.left == 0 && probe.may_reach(path) => {
                    unread.push(format!("{shown} {why}"))
                }
                None => {}
            },
        }
        hits.dedup();
        if hits.len() == MAX_NAMED {
            break;
        }
    }
    if !hits.is_empty() {
        bail!("the only matches are left out: {}", hits.join("; "));
    }
    let missing = stem.filter(|stem| !has_files && !reader.root.join(stem).exists());
    if let Some(stem) = missing
        && let near @ [_, ..] = &nearest_in(reader, listing, &stem)[..]
    {
        bail!(
            "{} does not exist. Nearest: {}",
            reader.to_workspace(&stem),
            near.join(", ")
        );
    }
    if !unread.is_empty() {
        unread.truncate(MAX_NAMED);
        bail!(
            "there is no match outside the folders that are left out: {}",
            unread.join("; ")
        );
    }
    Ok(())
}

fn describe(reason: ExclusionReason) -> &'static str {
    match reason {
        ExclusionReason::Ignored => "is ignored, so a file of it can only be read by its path",
        ExclusionReason::Foreign => "is vendored or generated, so the glob must name it",
        ExclusionReason::Worktree => "is another worktree, with copies of this checkout's files",
        ExclusionReason::Link => "is a symbolic link, so it can only be read by its path",
        ExclusionReason::Secret => "may hold secrets, so it is neither listed nor read",
        ExclusionReason::Setting => "is excluded by context.globs or context.excludeGlobs",
    }
}

/// A limited search through what the walk left out.
struct Probe<'a> {
    reader: &'a Reader,
    glob: Option<&'a Glob>,
    is_hit: &'a dyn Fn(&str) -> bool,
    left: usize,
}

impl Probe<'_> {
    fn may_reach(&self, path: &str) -> bool {
        match self.glob {
            Some(glob) if path.ends_with('/') => glob.may_reach(path),
            glob => glob.is_none_or(|glob| glob.matches(path)),
        }
    }

    /// The first file at or below `start` that is a hit.
    fn find(&mut self, start: &str) -> Option<String> {
        let mut queue = VecDeque::from([start.to_owned()]);
        while let Some(path) = queue.pop_front() {
            let is_folder = path.ends_with('/');
            if is_folder && !self.may_reach(&path) {
                continue;
            }
            self.left = self.left.checked_sub(1)?;
            if is_folder {
                let children = walk::children(self.reader, &path).into_iter();
                let plain = children.filter(|(name, kind)| name != ".git" && !kind.is_symlink());
                queue.extend(plain.map(|(name, kind)| {
                    [&*path, &name, if kind.is_dir() { "/" } else { "" }].concat()
                }));
            } else if (self.is_hit)(&path) {
                return Some(path);
            }
        }
        None
    }
}

/// Describes a file error, as text that follows the file's name. A missing file gets the nearest real
/// paths.
pub fn describe_error(scope: &Scope, path: &str, error: &FileError) -> String {
    match matches!(error, FileError::NotFound).then(|| nearest_paths(scope, path)) {
        Some(near) if !near.is_empty() => format!("{error}. Nearest: {}", near.join(", ")),
        _ => error.to_string(),
    }
}

/// The real paths that are most like one which does not exist, best first.
pub fn nearest_paths(scope: &Scope, path: &str) -> Vec<String> {
    let reader = Reader::new(scope);
    let listing = walk::list(&reader, None, &scope.exclude_globs, None).unwrap_or_default();
    let path = join(&reader.workspace, path).unwrap_or_else(|| path.to_owned());
    nearest_in(&reader, &listing, &path)
}

fn nearest_in(reader: &Reader, listing: &FileList, wanted: &str) -> Vec<String> {
    const MOST: usize = 3;
    const LONGEST: usize = 512;
    let plain = |text: &str| text[..text.floor_char_boundary(LONGEST)].to_lowercase();
    let (wanted_name, wanted) = (plain(split(wanted).1), plain(wanted));
    let stem = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    let wanted_stem = stem(&wanted_name);
    let files = listing.files.iter().map(|file| &*file.path);
    let folders: BTreeSet<&str> = (files.clone())
        .flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at]))
        .collect();
    let score = |path: &str| {
        let name = plain(split(path).1);
        let lengths = [&name, &wanted_name].map(|name| name.chars().count());
        // An accent may be one character or two, and a Korean syllable one or three.
        let unusual = |name: &str| name.chars().filter(|letter| !letter.is_ascii()).count();
        let allowed = 1 + lengths[1] / 5 + unusual(&name).max(unusual(&wanted_name));
        let distance = if !wanted_stem.is_empty() && stem(&name) == wanted_stem {
            usize::from(name != wanted_name)
        } else {
            let is_close = lengths[0].abs_diff(lengths[1]) <= allowed;
            is_close.then(|| strsim::osa_distance(&name, &wanted_name))?
        };
        (distance <= allowed).then(|| (distance, strsim::osa_distance(&plain(path), &wanted)))
    };
    let mut scored: Vec<_> = (files.chain(folders))
        .filter_map(|path| Some((score(path)?, path)))
        .collect();
    // A typo in the name counts for more than one in the folders.
    scored.sort_unstable_by_key(|&((name, whole), path)| (4 * name + whole, path));
    let best = scored.into_iter().take(MOST);
    best.map(|(_, path)| spelled_out(reader.to_workspace(path)))
        .collect()
}

/// A model may not see how two names differ, so the first unusual characters are named.
fn spelled_out(path: String) -> String {
    let unusual = path.chars().filter(|letter| !letter.is_ascii()).take(4);
    let names: Vec<String> = unusual
        .map(|letter| format!("U+{:04X}", u32::from(letter)))
        .collect();
    if names.is_empty() {
        path
    } else {
        format!("{path} (with {})", names.join(" "))
    }
}
