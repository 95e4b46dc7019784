//! Searches the repository's lines by pattern and its paths by glob.

pub mod no_match;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use regex::{Regex, RegexBuilder};

use super::files::glob::Glob;
use super::files::kind::{FileCategory, looks_generated};
use super::files::reader::{MAX_FILE_BYTES, Reader, text_of};
use super::files::walk::{self, RepoFile};
use super::syntax::private_keys::KeyBlocks;
use super::{Excerpt, Scope, map_in_parallel};
use crate::base::{first_few, lock};
use crate::effects::tree::files;

/// Of a longer line, the part around the match is kept. It is long enough for masking to know a secret in it.
const MAX_LINE_BYTES: usize = 4096;
/// A longer word is data, and may be cut.
const MAX_TOKEN_BYTES: usize = 16 << 10;
const MAX_NAMED: usize = 5;
/// Searching in batches lets a common pattern stop early, and bounds the matches held at once.
const BATCH_FILES: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct SearchOptions {
    pub limit: usize,
    pub context_lines: usize,
    pub is_one_per_file: bool,
}

pub struct SearchResults {
    pub excerpts: Vec<Excerpt>,
    /// A sentence on each kind of file that was passed over.
    pub skipped: Vec<String>,
}

/// The lines that match `pattern`, the workspace's source first. Where there are none only because
/// of what is left out, it fails with the reason.
pub fn search(
    scope: &Scope,
    pattern: &str,
    glob: Option<&str>,
    mut options: SearchOptions,
) -> Result<SearchResults> {
    let regex = RegexBuilder::new(pattern)
        .multi_line(true)
        .crlf(true)
        .build()
        .context("the pattern is not a valid regular expression")?;
    let reader = Reader::new(scope);
    let glob = glob.filter(|glob| !glob.is_empty());
    let glob = glob.map(|glob| Glob::new(glob, &reader)).transpose()?;
    options.limit = options
        .limit
        .min(scope.max_search_results.unwrap_or(usize::MAX));
    let (limit, too_large) = (options.limit, Mutex::new(Vec::new()));
    let listing = walk::list(
        &reader,
        scope.globs.as_deref(),
        &scope.exclude_globs,
        glob.as_ref(),
    )?;
    let is_asked = |file: &&RepoFile| glob.as_ref().is_none_or(|glob| glob.matches(&file.path));
    let mut files: Vec<&RepoFile> = listing.files.iter().filter(is_asked).collect();
    files.sort_by_key(|file| {
        (
            !reader.is_in_workspace(&file.path),
            file.kind != FileCategory::Source,
        )
    });
    let in_file = |file: &&RepoFile| {
        let Some(bytes) = reader.read_listed(&file.path, files::MAX_FILE_BYTES) else {
            let size = reader.root.join(&*file.path).symlink_metadata().ok()?.len();
            lock(&too_large)
                .extend((size > files::MAX_FILE_BYTES).then(|| reader.to_workspace(&file.path)));
            return None;
        };
        let text = text_with_match(&bytes, &regex)?;
        let is_written = file.kind != FileCategory::Generated
            && bytes.len() as u64 <= MAX_FILE_BYTES
            && !looks_generated(&text, file.kind);
        let path = reader.to_workspace(&file.path);
        Some((
            is_written,
            matching_lines(&path, &text, &regex, options),
            path,
        ))
    };
    let (mut found, mut generated, mut spanning) = (Vec::new(), Vec::new(), None);
    for batch in files.chunks(BATCH_FILES) {
        for (is_written, lines, path) in map_in_parallel(batch, in_file).into_iter().flatten() {
            match (lines.is_empty(), is_written) {
                (true, _) => spanning = spanning.or(Some(path)),
                (false, true) => found.extend(lines),
                (false, false) => generated.push(path),
            }
        }
        if found.len() >= limit {
            break;
        }
    }
    let named = |paths: &[String], what: &str| {
        (!paths.is_empty()).then(|| format!("{what}: {}.", first_few(paths, MAX_NAMED)))
    };
    let skipped = [
        named(
            &generated,
            "Matches are left out in generated or very large files, which can be read by path",
        ),
        named(
            &lock(&too_large),
            "Too large to be searched, except by a command",
        ),
    ];
    if found.is_empty() && limit > 0 {
        generated.truncate(MAX_NAMED);
        ensure!(
            generated.is_empty(),
            "the only matches are left out, in generated or very large files that can be read by path: {}",
            generated.join(", ")
        );
        if let Some(path) = spanning.filter(|_| pattern.contains("\\n") || pattern.contains('\n')) {
            bail!("the pattern matches across lines in {path}; search for one line of it");
        }
        let has_match = |path: &str| {
            let bytes = reader.read_regular(path, MAX_FILE_BYTES);
            let text = bytes.and_then(|bytes| text_with_match(&bytes, &regex));
            text.is_some_and(|text| !matching_lines(path, &text, &regex, options).is_empty())
        };
        no_match::explain(&reader, &listing, glob.as_ref(), Some(&has_match))?;
    }
    found.truncate(limit);
    Ok(SearchResults {
        excerpts: found,
        skipped: skipped.into_iter().flatten().collect(),
    })
}

/// Decoding costs more than searching, so a file is first ruled out by its bytes where they tell.
fn text_with_match(bytes: &[u8], regex: &Regex) -> Option<String> {
    let is_binary = bytes.contains(&0) && encoding_rs::Encoding::for_bom(bytes).is_none();
    let lacks_match = |text: &str| !regex.is_match(text.trim_start_matches('\u{feff}'));
    if is_binary || str::from_utf8(bytes).is_ok_and(lacks_match) {
        return None;
    }
    text_of(bytes).filter(|text| regex.is_match(text))
}

/// Matches whose context lines touch are one excerpt.
fn matching_lines(path: &str, text: &str, regex: &Regex, options: SearchOptions) -> Vec<Excerpt> {
    let mut key_blocks = KeyBlocks::default();
    let lines = Vec::from_iter(
        text.lines()
            .map(|line| (!key_blocks.is_open_after(line)).then_some(line)),
    );
    let matching =
        (0..lines.len()).filter(|at| lines[*at].is_some_and(|line| regex.is_match(line)));
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for at in matching.take(if options.is_one_per_file {
        1
    } else {
        options.limit
    }) {
        let around = at.saturating_sub(options.context_lines)
            ..lines.len().min(at + options.context_lines + 1);
        match ranges.last_mut() {
            Some(last) if options.context_lines > 0 && last.end >= around.start => {
                last.end = around.end
            }
            _ => ranges.push(around),
        }
    }
    let excerpt = |range: Range<usize>| Excerpt {
        path: path.to_owned(),
        first_line: range.start as u32 + 1,
        last_line: range.end as u32,
        total_lines: lines.len() as u32,
        reason: String::new(),
        text: Vec::from_iter(
            lines[range]
                .iter()
                .map(|line| clip(line.unwrap_or_default(), regex)),
        )
        .join("\n"),
    };
    ranges.into_iter().map(excerpt).collect()
}

/// Cuts between words, since masking would not know half of a token.
fn clip<'a>(line: &'a str, regex: &Regex) -> &'a str {
    if line.len() <= MAX_LINE_BYTES {
        return line;
    }
    let at = regex.find(line).map_or(0, |found| found.start());
    let start = line.floor_char_boundary(at.saturating_sub(MAX_LINE_BYTES / 2));
    let end = line.floor_char_boundary(start + MAX_LINE_BYTES);
    let is_break = |it: char| !it.is_ascii_alphanumeric() && !"_-+/=.:~%@".contains(it);
    let first = line.floor_char_boundary(start.saturating_sub(MAX_TOKEN_BYTES));
    let last = line.floor_char_boundary(end + MAX_TOKEN_BYTES);
    let start = line[first..start].rfind(is_break).unwrap_or(0) + first;
    let end = (line[end..last].find(is_break)).map_or(last, |at| end + at);
    &line[start..end]
}

/// The sorted paths that match `glob`, those of the workspace if it has any. Like [`search`], it
/// fails rather than hide why there are none.
pub fn paths(scope: &Scope, glob: &str, limit: usize) -> Result<Vec<String>> {
    let reader = Reader::new(scope);
    let glob = Glob::new(glob, &reader)?;
    let listing = walk::list(&reader, None, &scope.exclude_globs, Some(&glob))?;
    let listed = listing.files.iter().map(|file| &*file.path);
    let mut matching: Vec<&str> = listed.filter(|path| glob.matches(path)).collect();
    if matching.is_empty() {
        no_match::explain(&reader, &listing, Some(&glob), None)?;
    } else if matching.iter().any(|path| glob.starts_above(path)) {
        matching.retain(|path| glob.starts_above(path));
    }
    let mut paths: Vec<String> = matching
        .iter()
        .map(|path| reader.to_workspace(path))
        .collect();
    // Of too many, the best overview is those near the top, and a few of every folder.
    if paths.len() > limit {
        const FILES_PER_LEVEL: usize = 4;
        let mut seen: HashMap<String, usize> = HashMap::new();
        paths.sort_unstable();
        paths.sort_by_cached_key(|path| {
            let Some((folder, _)) = path.rsplit_once('/') else {
                return 0;
            };
            let place = seen.entry(folder.to_owned()).or_default();
            *place += 1;
            path.matches('/').count() + *place / FILES_PER_LEVEL
        });
        paths.truncate(limit);
    }
    paths.sort_unstable();
    Ok(paths)
}
