//! The person's own programs: their editor, their pager, their clipboard and their shell.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tempfile::NamedTempFile;

use crate::base::escapes::strip_escapes;
use crate::base::{Cancel, decoding};
use crate::effects::process::{self, Capture};
use crate::frontends::signals;
use crate::frontends::view::stream::Stream;

const MAX_EDITED_BYTES: u64 = 1 << 20;
const PASTE_PROGRAMS: [&[&str]; 3] = [
    &["wl-paste", "--type", "image/png"],
    &[
        "xclip",
        "-selection",
        "clipboard",
        "-target",
        "image/png",
        "-out",
    ],
    &["pngpaste", "-"],
];

/// An editor or a pager that has the terminal.
pub struct Viewer {
    child: Child,
    file: NamedTempFile,
    is_editor: bool,
}

impl Viewer {
    pub fn editor(text: &str) -> Result<Self> {
        Self::start(r#"eval "exec ${VISUAL:-${EDITOR:-vi}}" '"$1"'"#, text, true)
    }

    pub fn pager(text: &str) -> Result<Self> {
        let line = r#"export LESS="$LESS -R"; eval "exec ${PAGER:-$(command -v less || echo more)}" '"$1"'"#;
        Self::start(line, text, false)
    }

    /// The variables may hold options, so a shell reads them, as it does for git.
    fn start(line: &str, text: &str, is_editor: bool) -> Result<Self> {
        let mut file = NamedTempFile::with_suffix(if is_editor { ".md" } else { "" })?;
        file.write_all(text.as_bytes())?;
        let child = Command::new("sh")
            .args(["-c", line, "sh"])
            .arg(file.path())
            .spawn();
        Ok(Self {
            child: child.context("cannot start sh")?,
            file,
            is_editor,
        })
    }

    /// Returns `None` while it runs, and then the text that an editor saved.
    pub fn result(&mut self) -> Option<Result<Option<String>>> {
        let status = self.child.try_wait().transpose()?;
        let saved = || {
            anyhow::ensure!(
                status?.success(),
                "the editor failed, so the message is as it was. Check $VISUAL and $EDITOR."
            );
            let text = decoding::decode(&decoding::read_bytes(self.file.path(), MAX_EDITED_BYTES)?);
            text.with_context(|| format!("the saved message {}", decoding::NOT_TEXT))
        };
        Some(self.is_editor.then(saved).transpose())
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        // SIGTERM lets it restore the screen. A child that was waited for is gone.
        if let Ok(None) = self.child.try_wait() {
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&self.child),
                rustix::process::Signal::TERM,
            );
        }
    }
}

/// Saves the clipboard's picture in a file that lasts as long as the value.
pub fn clipboard_picture() -> Result<NamedTempFile> {
    let paste = |words: &&[&str]| {
        let output = Command::new(words[0])
            .args(&words[1..])
            .stdin(Stdio::null())
            .output()
            .ok()?;
        output
            .stdout
            .starts_with(b"\x89PNG")
            .then_some(output.stdout)
    };
    let picture = PASTE_PROGRAMS.iter().find_map(paste).context(
        "the clipboard holds no picture, or none of wl-paste, xclip and pngpaste is installed.",
    )?;
    let mut file = tempfile::Builder::new()
        .prefix("pasted-")
        .suffix(".png")
        .tempfile()?;
    file.write_all(&picture)?;
    Ok(file)
}

/// The files of a paste that only names pictures. Terminals quote or escape a dragged file's path, or
/// give it as an address.
pub fn dragged_pictures(pasted: &str) -> Option<Vec<PathBuf>> {
    let picture = |word: &str| {
        let path = url::Url::parse(word)
            .ok()
            .and_then(|url| url.to_file_path().ok())
            .unwrap_or_else(|| word.into());
        (path.is_absolute() && crate::frontends::attachments::is_picture(&path)).then_some(path)
    };
    let pasted = Some(pasted.trim()).filter(|text| (1..8192).contains(&text.len()))?;
    let quoted = || {
        shlex::split(pasted)?
            .iter()
            .map(|word| picture(word))
            .collect()
    };
    picture(pasted)
        .map(|path| vec![path])
        .or_else(quoted)
        .filter(|paths| !paths.is_empty())
}

/// Runs the person's command on the terminal, so that it can ask them. Returns its exit code and
/// its output, of which a long one keeps its start, its errors and its end.
pub fn run_in_shell(text: &str, folder: &Path) -> Result<(i32, String)> {
    let (mut output, writer) = std::io::pipe()?;
    let shell = std::env::var_os("SHELL").unwrap_or_else(|| process::shell().into());
    let mut child = Command::new(&shell)
        .args(["-c", text])
        .current_dir(folder)
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()
        .with_context(|| format!("cannot start {}", shell.display()))?;
    let (mut kept, mut unshown, mut buffer) = (Capture::default(), Vec::new(), [0; 1 << 16]);
    let (pause, mut is_in_line) = (Timespec::try_from(Cancel::POLL_INTERVAL)?, false);
    // What the command left in the background may hold the pipe open for ever.
    let status = loop {
        let ended = child.try_wait()?;
        let is_ready = poll(&mut [PollFd::new(&output, PollFlags::IN)], Some(&pause))
            .is_ok_and(|count| count > 0);
        let count = if is_ready {
            output.read(&mut buffer)?
        } else {
            0
        };
        kept.push(&buffer[..count]);
        unshown.extend(&buffer[..count]);
        // A character or an escape sequence that a read has cut waits for its rest.
        let end = memchr::memrchr(b'\n', &unshown).map_or(0, |end| end + 1);
        let lines = Vec::from_iter(unshown.drain(
            ..if count == 0 || ended.is_some() {
                unshown.len()
            } else {
                end
            },
        ));
        Stream::Out.write(&strip_escapes(&String::from_utf8_lossy(&lines)));
        is_in_line = lines.last().map_or(is_in_line, |last| *last != b'\n');
        match ended {
            Some(status) => break status,
            None if signals::received().is_some_and(|it| i32::from(it) != libc::SIGINT) => {
                child.kill()?
            }
            None if is_ready && count == 0 => std::thread::sleep(Cancel::POLL_INTERVAL / 25),
            None => {}
        }
    };
    Stream::Out.write(if is_in_line { "\n" } else { "" });
    Ok((
        status
            .code()
            .or(status.signal().map(|it| 128 + it))
            .unwrap_or(1),
        kept.finish(),
    ))
}
