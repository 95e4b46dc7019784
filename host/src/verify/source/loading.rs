//! Judges by a trace whether the checks ran the changed code.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{Code, extension, stack_of};
use crate::base::{RepoPath, decoding};
use crate::context::FileCategory;
use crate::stacks;
use crate::verify::reports::Trace;
use crate::verify::verdict::{Doubt, Objection};

/// A line outside any function that gives a value, which loading the file is enough to set.
static SETS_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"[=:(,\[]\s*(-?\d|r?["'`/]|[tT]rue\b|[fF]alse\b|[\w.]+\()|^\s*(-?\d|["'`]).*,\s*$"#,
    )
    .expect("the pattern is fixed")
});
static DECLARES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"^\s*(import|from|package|class|def|func|@|"""|__all__|["']use strict)|\brequire\("#,
    )
    .expect("the pattern is fixed")
});

pub fn can_be_traced(path: &RepoPath) -> bool {
    stacks::lists(|stack| stack.reports.traced_extensions, extension(path))
}

/// Whether there is reason to find out what a check loads in place of this file.
pub fn may_be_loaded_as_copy(path: &RepoPath, repository: &Path) -> bool {
    let is_source = FileCategory::of(path.as_str()) == FileCategory::Source;
    is_source
        && stack_of(path).is_some_and(|stack| {
            (stack.reports.may_load_copy)(&repository.join(path.as_str()), repository)
        })
}

/// Finds an installed copy or a build of `code` that is older than the change. `code` itself was not loaded.
pub fn stale_copy(code: &Code, loaded: &[&Path], repository: &Path) -> Option<Doubt> {
    let stack = stack_of(&code.file.path)
        .filter(|_| code.statements().next().is_some() || code.change.removed().next().is_some())?;
    let source = repository.join(code.file.path.as_str());
    let old_lines = Vec::from_iter(
        code.change
            .old
            .lines()
            .filter(|line| !line.trim().is_empty()),
    );
    let is_installed_copy = |other: &&&Path| {
        let is_installed = other
            .iter()
            .any(|part| stack.installed_folders.iter().any(|it| part == *it));
        let text = (is_installed && other.file_name() == source.file_name())
            .then(|| decoding::read(other).ok())
            .flatten();
        text.filter(|text| *text != code.change.new)
            .is_some_and(|text| {
                let lines = HashSet::<&str>::from_iter(text.lines());
                2 * old_lines
                    .iter()
                    .filter(|line| lines.contains(*line))
                    .count()
                    > old_lines.len()
            })
    };
    let time = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
    let stale_build = || {
        let packages = source
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(repository));
        let builds = packages.flat_map(|package| {
            stack
                .built_folders
                .iter()
                .map(move |name| (package, package.join(name)))
        });
        builds
            .filter(|(_, build)| !source.starts_with(build))
            .find_map(|(package, build)| {
                let built = Vec::from_iter(loaded.iter().filter(|path| path.starts_with(&build)));
                // A bundle has no file for each source.
                let sources = package.join("src");
                let is_bundle = source.starts_with(&sources)
                    && !loaded.iter().any(|path| path.starts_with(&sources));
                let copy = built
                    .iter()
                    .find(|path| stem(path) == stem(&source))
                    .or(built.first().filter(|_| is_bundle))?;
                built
                    .iter()
                    .all(|path| time(path) < time(&source))
                    .then_some(*copy)
            })
    };
    let copy = loaded.iter().find(is_installed_copy).or_else(stale_build)?;
    Some(Doubt::NotLoaded {
        file: code.name.clone(),
        copy: copy
            .strip_prefix(repository)
            .unwrap_or(copy)
            .display()
            .to_string(),
    })
}

/// Objects if the new tests run none of the changed code. Wherever the trace cannot tell, they do.
pub fn unreached(code: &[Code], trace: &Trace) -> Option<Objection> {
    let is_built = |path: &Path| {
        path.iter()
            .any(|part| stacks::each(|it| it.built_folders).any(|it| part == *it))
    };
    let mut first = None;
    for code in code
        .iter()
        .filter(|code| FileCategory::of(code.file.path.as_str()) != FileCategory::Prose)
    {
        let path = Path::new(code.file.path.as_str());
        let lines = |list: &[(std::path::PathBuf, usize)]| {
            HashSet::<usize>::from_iter(
                list.iter()
                    .filter(|(file, _)| file.ends_with(path))
                    .map(|(_, line)| *line),
            )
        };
        let (ran, missed) = (lines(&trace.ran), lines(&trace.missed));
        let is_loaded = trace.loaded.iter().any(|file| file.ends_with(path));
        let may_run_as_copy = || {
            trace
                .loaded
                .iter()
                .any(|file| is_built(file) || stem(file) == stem(path))
        };
        let only_removes = code.change.hunks.iter().any(|(_, added)| added.is_empty());
        if trace.unknown
            || !can_be_traced(&code.file.path)
            || code.has_tests
            || only_removes
            || (!is_loaded && may_run_as_copy())
        {
            return None;
        }
        for (number, line) in code.statements() {
            let is_outside = is_loaded && !missed.contains(&number);
            if ran.contains(&number)
                || (is_outside && SETS_VALUE.is_match(line) && !DECLARES.is_match(line))
            {
                return None;
            }
            first = first.or((!is_outside).then(|| code.place(number, line)));
        }
    }
    first.map(Objection::Unreached)
}

fn stem(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.split('.').next()
}
