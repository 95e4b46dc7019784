//! `@path` in a message, perhaps with lines, as in `@src/a.js:10-12`. A space within the path is
//! written `\ `.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::attachments;
use crate::base::WorkspacePath;
use crate::contract::situation::Attachment;
use crate::effects::tree::files::{FileError, Files};
use crate::session::Prompt;

const MAX_PATH_BYTES: usize = 1024;

/// Editors write a selection as `#L10-L12` or `#L10:12`. After `:10`, a second colon starts a column.
static LINES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?::L?([0-9]{1,9})(?:-L?([0-9]{1,9}))?|#L?([0-9]{1,9})(?:[-:]L?([0-9]{1,9}))?)")
        .expect("the pattern is fixed")
});

/// Adds the files and pictures that `text` mentions.
pub fn attach_all(text: &str, prompt: &mut Prompt, files: &Files) -> Result<()> {
    for (_, word) in words(text).filter(|(_, word)| word.len() <= MAX_PATH_BYTES) {
        let word = word.replace("\\ ", " ");
        // Chinese and Japanese put no space after a name, so the longest start that is a file counts.
        let cuts = word
            .char_indices()
            .map(|(at, _)| at)
            .chain([word.len()])
            .rev();
        let mut splits = cuts
            .map(|at| word.split_at(at))
            .filter(|(_, rest)| ends_name(rest));
        if let Some((path, rest)) = splits.find(|(path, _)| place_of(path, files).is_file()) {
            attach(path.into(), lines_at_start(rest), prompt, files)?;
        }
    }
    Ok(())
}

/// Where the mention that `typed` ends in starts, after its `@`.
pub fn being_typed(typed: &str) -> Option<usize> {
    let (start, word) = words(typed).last()?;
    (start + word.len() == typed.len()).then_some(start)
}

pub fn written(path: &str) -> String {
    format!("@{} ", path.replace(' ', "\\ "))
}

pub fn lines_at_start(text: &str) -> Option<RangeInclusive<usize>> {
    let found = LINES.captures(text)?;
    let mut numbers = found
        .iter()
        .skip(1)
        .filter_map(|it| it?.as_str().parse().ok());
    let first = numbers.next()?;
    Some(first..=numbers.next().unwrap_or(first))
}

pub fn attach(
    path: WorkspacePath,
    lines: Option<RangeInclusive<usize>>,
    prompt: &mut Prompt,
    files: &Files,
) -> Result<()> {
    let picture = attachments::picture(&place_of(path.as_str(), files), files);
    if let Some(picture) =
        picture.with_context(|| format!("nothing was sent, since {path} cannot be read"))?
    {
        prompt.extras.pictures.push(picture);
        return Ok(());
    }
    match (read(&path, files)?, lines) {
        (None, _) => {}
        (Some(_), None) => prompt.named_files.push(path),
        (Some(text), Some(lines)) => {
            let count = text.lines().count();
            let (first, last) = (*lines.start(), count.min(*lines.end()));
            ensure!(
                (1..=last).contains(&first),
                "nothing was sent, since {path} has lines 1 to {count}. Name some of those."
            );
            // Some of a private key's lines would not be recognised as one.
            let is_key = text.contains("PRIVATE KEY-----");
            let chosen = text.split_inclusive('\n').take(last).skip(first - 1);
            prompt.named_files.extend(is_key.then(|| path.clone()));
            prompt.extras.attachments.push(Attachment {
                title: format!("{path}, lines {first}-{last}"),
                text: chosen.filter(|_| !is_key).collect(),
            });
        }
    }
    Ok(())
}

/// What follows each `@` that is no part of an address or a path, up to a space, with its offset.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_inside_word =
        |before: char| before.is_ascii_alphanumeric() || "_./\\-@".contains(before);
    let starts = text
        .match_indices('@')
        .filter(move |(at, _)| !text[..*at].ends_with(is_inside_word));
    starts.map(|(at, _)| {
        let rest = &text[at + 1..];
        let mut spaces = rest.match_indices(char::is_whitespace);
        let end = spaces.find(|(end, space)| *space != " " || !rest[..*end].ends_with('\\'));
        (at + 1, &rest[..end.map_or(rest.len(), |(end, _)| end)])
    })
}

fn ends_name(rest: &str) -> bool {
    let continues = |next: char| next.is_ascii_alphanumeric() || "_-/".contains(next);
    !rest
        .strip_prefix('.')
        .unwrap_or(rest)
        .starts_with(continues)
}

fn place_of(path: &str, files: &Files) -> PathBuf {
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((inner, home)) => home.join(inner),
        None => files.workspace().root.join(path),
    }
}

/// A mention of a folder or of no file of the repository, such as `@types/node`, is only text.
fn read(path: &WorkspacePath, files: &Files) -> Result<Option<String>> {
    match files.resolve(path) {
        Ok(file) if !files.absolute(&file).is_file() => Ok(None),
        resolved => match resolved.and_then(|file| files.read_text(&file)) {
            Ok(text) => Ok(Some(text)),
            Err(FileError::NotFound | FileError::Outside) => Ok(None),
            Err(error) => bail!("nothing was sent, since {path} {error}"),
        },
    }
}
