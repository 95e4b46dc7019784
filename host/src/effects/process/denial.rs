//! Recognises a failure that the sandbox probably caused, and names the setting that lifts it.

use std::path::Path;

use super::ProcessOutput;
use crate::base::normalized;
use crate::effects::platform::SandboxPaths;

/// 128 + SIGSYS, with which seccomp ends a program built for another architecture.
const KILLED_BY_FILTER: i32 = 159;

const READ_ONLY_SIGNS: &[&str] = &["read-only file system", "erofs"];
/// Git prints these messages without a cause.
const GIT_SIGNS: &[&str] = &[
    "could not write index",
    "unable to write new index",
    "unable to write new_index",
    "cannot save the current",
    "index.lock",
];
const FILE_SIGNS: &[&str] = &[
    "permission denied",
    "eacces",
    "operation not permitted",
    "eperm",
];
const NETWORK_SIGNS: &[&str] = &[
    "network is unreachable",
    "enetunreach",
    "connection refused",
    "econnrefused",
    "could not resolve",
    "couldn't resolve",
    "couldn't connect",
    "failed to connect",
    "name resolution",
    "eai_again",
    "enotfound",
    "dns error",
    "dial tcp",
];

pub(super) fn explain(
    finished: &ProcessOutput,
    allowed: &SandboxPaths,
    directory: &Path,
) -> Option<String> {
    if finished.exit_code == 0 {
        return None;
    }
    let output = format!("{}\n{}", finished.stderr, finished.stdout);
    let lowercase = output.to_ascii_lowercase();
    let line_with = |signs: &[&str]| {
        let at = signs.iter().find_map(|sign| lowercase.find(sign))?;
        let start = output[..at].rfind('\n').map_or(0, |newline| newline + 1);
        output[start..].lines().next()
    };
    let read_only_line = line_with(READ_ONLY_SIGNS);
    let named_credential = || {
        allowed
            .hidden
            .iter()
            .find(|path| path.to_str().is_some_and(|path| output.contains(path)))
    };

    let advice = if finished.exit_code == KILLED_BY_FILTER {
        "it runs only programs built for this machine's own architecture".to_owned()
    } else if let Some(path) = named_credential() {
        format!(
            "it hides {}; naming a credential's path in sandbox.writable opens it",
            path.display()
        )
    } else if let Some(git) = allowed.read_only.iter().find(|it| it.is_dir())
        && (line_with(GIT_SIGNS).is_some()
            || read_only_line.is_some_and(|line| line.contains(".git")))
    {
        format!(
            "only a model's approved `git` command may write to git, and never its config or hooks; \
             adding {} to sandbox.writable opens it",
            git.display()
        )
    } else if !allowed.network && line_with(NETWORK_SIGNS).is_some() {
        "the network is off; set sandbox.network to true".to_owned()
    } else {
        let line = read_only_line.or_else(|| line_with(FILE_SIGNS))?;
        // Cargo and uv name the path some lines before they give the cause.
        let before = &output[..output.find(line)?];
        let lead = before
            .rsplit("error:")
            .next()
            .filter(|lead| lead.contains("Caused by") || line.contains("Caused by"));
        let closed = |lines| closed_place(lines, allowed, directory);
        match closed(line).or_else(|| closed(lead?)) {
            Some(place) => format!("add {place} to sandbox.writable"),
            None if allowed.network => {
                "add the folder that it needs to sandbox.writable".to_owned()
            }
            None => {
                "add the folder that it needs to sandbox.writable, or set sandbox.network to true"
                    .to_owned()
            }
        }
    };
    Some(format!(
        "the sandbox may have caused this failure: {advice} (--no-sandbox turns the sandbox off)"
    ))
}

/// The path to allow, judging by the last path in `lines` that commands may not write to.
fn closed_place(lines: &str, allowed: &SandboxPaths, directory: &Path) -> Option<String> {
    const DELIMITERS: [char; 11] = [' ', '\n', '\'', '"', '`', '‘', '’', ':', ',', '(', ')'];
    let is_open = |path: &Path| allowed.writable.iter().any(|open| path.starts_with(open));
    let mut paths =
        (lines.rsplit(DELIMITERS)).filter(|word| word.contains('/') && !word.starts_with("//"));
    paths.find_map(|word| {
        let path = normalized(&directory.join(word));
        if !is_open(&path) {
            return Some(format!("{} or its folder", path.display()));
        }
        let link = path
            .ancestors()
            .find(|part| part.is_symlink() && part.is_dir())?;
        let target = link.canonicalize().ok().filter(|target| !is_open(target))?;
        Some(format!(
            "{}, where {} leads,",
            target.display(),
            link.display()
        ))
    })
}
