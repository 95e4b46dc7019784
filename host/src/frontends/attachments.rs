//! What is sent along with a goal: a diff, piped text and pictures.

use std::io::{IsTerminal, Read, stdin};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::args::TaskFlags;
use crate::base::decoding;
use crate::contract::situation::Attachment;
use crate::edit::{Change, File, Patch};
use crate::effects::git::Git;
use crate::effects::pictures::{self, Picture};
use crate::effects::platform;
use crate::effects::tree::files::Files;

/// The value of `--file` that means standard input.
pub const PIPE: &str = "-";
const MAX_BYTES: usize = 1 << 20;

pub fn read(flags: &TaskFlags, files: &Files) -> Result<Vec<Attachment>> {
    let mut attachments = Vec::new();
    if let Some(reference) = &flags.diff {
        attachments.push(diff(files, reference.as_deref()).context("cannot send --diff")?);
    }
    if flags.files.iter().any(|path| path.as_os_str() == PIPE) {
        attachments.push(demanded_pipe().context("cannot send --file -")?);
    }
    Ok(attachments)
}

/// Returns `None` unless `path` is named like a picture. Since the person named it, it may lie anywhere.
pub fn picture(path: &Path, files: &Files) -> Result<Option<(String, Arc<Picture>)>> {
    if !is_picture(path) {
        return Ok(None);
    }
    let picture = Picture::new(&decoding::read_bytes(path, pictures::MAX_FILE_BYTES)?)?;
    let name = path.strip_prefix(&files.workspace().root).unwrap_or(path);
    Ok(Some((name.display().to_string(), Arc::new(picture))))
}

pub fn is_picture(path: &Path) -> bool {
    let is_named_so = |extension: &std::ffi::OsStr| {
        ["png", "jpg", "jpeg", "gif", "webp"]
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    };
    path.extension().is_some_and(is_named_so) && path.is_file()
}

/// What a pipe or a redirection has for a goal, unless that is nothing.
pub fn offered_pipe() -> Result<Option<Attachment>> {
    let read = platform::has_piped_input().then(piped).transpose();
    Ok(read.context("cannot send the piped input")?.flatten())
}

fn demanded_pipe() -> Result<Attachment> {
    ensure!(
        !stdin().is_terminal(),
        "nothing is piped in. Put a command and `|` before this one."
    );
    piped()?.context("the pipe was empty. To send errors too, add 2>&1.")
}

fn piped() -> Result<Option<Attachment>> {
    let mut bytes = Vec::new();
    stdin().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len())?;
    let text = decoding::decode(&bytes).context("it is not text")?;
    let title = "Piped text".to_owned();
    Ok((!text.trim().is_empty()).then_some(Attachment { title, text }))
}

/// The diff of the workspace against a commit, with new files and without secret ones.
fn diff(files: &Files, reference: Option<&str>) -> Result<Attachment> {
    let git = Git::at(&files.workspace().root)?;
    git.output(&["rev-parse", "--git-dir"])?;
    let name = reference.unwrap_or("HEAD");
    let tree = format!("{name}^{{tree}}");
    let base = match git.output(&["rev-parse", "--verify", "--end-of-options", &tree]) {
        // Before the first commit, all files are new.
        Err(_) if reference.is_none() => git.output(&["hash-object", "-t", "tree", "/dev/null"])?,
        found => found.with_context(|| format!("\"{name}\" names no commit"))?,
    };
    let base = String::from_utf8(base)?;
    let compare = |more: &[&str]| {
        #[rustfmt::skip]
        let always = [
            "diff", base.trim(), "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames",
            "--relative", "--ignore-submodules=dirty", "--submodule=short", "--src-prefix=a/",
            "--dst-prefix=b/",
        ];
        git.output(&[&always, more].concat())
    };
    let is_readable = |path: &String| {
        let in_repository = files.workspace().folder().join(path);
        in_repository.is_some_and(|path| files.check_readable(path.as_str().as_ref()).is_ok())
    };
    let secret = paths(&compare(&["--name-only", "-z"])?)
        .into_iter()
        .filter(|it| !is_readable(it));
    let excluded: Vec<_> = secret
        .map(|path| format!(":(exclude,literal){path}"))
        .collect();
    let pathspec = ["--", "."]
        .into_iter()
        .chain(excluded.iter().map(String::as_str));
    let mut diff = compare(&pathspec.collect::<Vec<_>>())?;
    for path in paths(&git.output(&["ls-files", "--others", "--exclude-standard", "-z"])?) {
        check_size(diff.len())?;
        diff.extend(as_new_file(files, path).unwrap_or_default());
    }
    check_size(diff.len())?;
    ensure!(
        !diff.is_empty(),
        "nothing differs from {name}. Name another commit with --diff=REF."
    );
    Ok(Attachment {
        title: format!("The diff from {name} to the files as they are"),
        text: String::from_utf8_lossy(&diff).into_owned(),
    })
}

/// Writes a file as a diff that creates it. Returns `None` for a secret or binary file.
fn as_new_file(files: &Files, path: String) -> Option<Vec<u8>> {
    let resolved = files.resolve(&path.as_str().into()).ok()?;
    let file = File {
        bytes: files.read_text(&resolved).ok()?.into_bytes(),
        executable: false,
    };
    let (before, after) = (None, Some(file));
    Some(
        Patch::from_changes(vec![Change {
            path,
            before,
            after,
        }])
        .diff,
    )
}

fn paths(listing: &[u8]) -> Vec<String> {
    let listing = String::from_utf8_lossy(listing);
    listing.split_terminator('\0').map(str::to_owned).collect()
}

pub fn check_size(bytes: usize) -> Result<()> {
    ensure!(
        bytes <= MAX_BYTES,
        "it is over the limit of {} MiB. Send a part of it.",
        MAX_BYTES >> 20
    );
    Ok(())
}
