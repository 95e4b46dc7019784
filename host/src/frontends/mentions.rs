//! `@path` in a message. A space within the path is written `\ `.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use regex::Regex;

use super::attachments;
use crate::base::WorkspacePath;
use crate::effects::tree::files::{FileError, Files};
use crate::session::Prompt;

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[\s(])@((?:\\ |\S)*)").expect("the pattern is fixed"));

/// Adds the files and pictures that the prompt's goal mentions.
pub fn attach_all(prompt: &mut Prompt, files: &Files) -> Result<()> {
    for found in MENTION.captures_iter(&prompt.goal.clone()) {
        let written = found[1].trim_end_matches(['.', ',', ':', ';', '?', '!', ')']);
        attach(
            WorkspacePath::from(written.replace("\\ ", " ")),
            prompt,
            files,
        )?;
    }
    Ok(())
}

pub fn attach(path: WorkspacePath, prompt: &mut Prompt, files: &Files) -> Result<()> {
    let picture = attachments::picture(&files.workspace().root.join(path.as_str()), files);
    match picture.with_context(|| format!("nothing was sent, since {path} cannot be read"))? {
        Some(picture) => prompt.pictures.push(picture),
        None => prompt
            .named_files
            .extend(is_sent_along(&path, files)?.then_some(path)),
    }
    Ok(())
}

/// Whether a mention attaches a file. A mention of a folder or of no file, such as `@types/node`, is
/// only text.
fn is_sent_along(path: &WorkspacePath, files: &Files) -> Result<bool> {
    match files.resolve(path) {
        Ok(file) if !files.absolute(&file).is_file() => Ok(false),
        resolved => match resolved.and_then(|file| files.read_text(&file)) {
            Ok(_) => Ok(true),
            Err(FileError::NotFound | FileError::Outside) => Ok(false),
            Err(error) => bail!("nothing was sent, since {path} {error}"),
        },
    }
}

/// Completes the mention that `typed` ends in. Returns where its last part starts, and the matching
/// names.
pub fn complete(typed: &str, files: &Files) -> Option<(usize, Vec<String>)> {
    let written = MENTION.captures_iter(typed).last()?.get(1)?;
    let name_start = written.as_str().rfind('/').map_or(0, |slash| slash + 1);
    let (folder, start) = written.as_str().split_at(name_start);
    let folder = WorkspacePath::from(format!("./{}", folder.replace("\\ ", " ")));
    let entries = files.resolve(&folder).and_then(|it| files.entries(&it));
    let names = (entries
        .ok()
        .filter(|_| written.end() == typed.len())?
        .into_iter())
    .filter(|(name, _)| !name.contains(char::is_control))
    .map(|(name, is_folder)| name.replace(' ', "\\ ") + if is_folder { "/" } else { "" })
    .filter(|name| name.starts_with(start) && (!start.is_empty() || !name.starts_with('.')));
    Some((written.start() + name_start, names.collect()))
}
