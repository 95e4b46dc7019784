//! Checks that a command's arguments stay among the repository's readable files.

use std::path::{Path, PathBuf};

use globset::Glob;

use super::script::SimpleCommand;
use crate::base::normalized;
use crate::effects::tree::files::{FileError, Files};

const MAX_FOLDERS: usize = 16;
const MAX_MATCHES: usize = 2000;

#[derive(Clone)]
pub struct Operands<'a> {
    files: &'a Files,
    /// The folders that the next command may run in. A `cd` can fail or be in a subshell, so no
    /// earlier folder is dropped.
    folders: Vec<PathBuf>,
}

impl<'a> Operands<'a> {
    pub fn new(files: &'a Files) -> Self {
        let folders = vec![files.workspace().root.clone()];
        Self { files, folders }
    }

    pub fn is_in_workspace(&self) -> bool {
        self.folders.len() == 1
    }

    /// Follows a `cd`.
    pub fn enter(&mut self, argv: &[String]) -> Result<(), String> {
        let target = match argv {
            [_, target] if !target.starts_with('-') && !target.contains(['*', '?', '[']) => target,
            _ => return Err("it must name one folder".to_owned()),
        };
        let checked = self.check(target);
        let entered = self
            .folders
            .iter()
            .map(|folder| normalized(&folder.join(target)));
        let entered: Vec<_> = entered
            .filter(|folder| !self.folders.contains(folder))
            .collect();
        if self.folders.len() + entered.len() > MAX_FOLDERS {
            return Err("the text changes its folder too often".to_owned());
        }
        self.folders.extend(entered);
        checked
    }

    /// Fails if `path`, by its name or through a link, is outside, secret or git's own.
    pub fn check(&self, path: &str) -> Result<(), String> {
        for folder in &self.folders {
            let named = folder.join(path);
            let real = named.ancestors().find_map(|part| part.canonicalize().ok());
            for place in [normalized(&named)].into_iter().chain(real) {
                (place.strip_prefix(&self.files.workspace().checkout))
                    .map_err(|_| FileError::Outside)
                    .and_then(|inside| self.files.check_readable(inside))
                    .map_err(|error| format!("{path} {error}"))?;
            }
        }
        Ok(())
    }

    /// Whether `path` is a secret file that exists, by its name or through a link.
    pub fn is_secret_file(&self, path: &str) -> bool {
        let is_secret = |place: PathBuf| {
            let inside = place.strip_prefix(&self.files.workspace().checkout);
            inside.is_ok_and(|inside| {
                matches!(
                    self.files.check_readable(inside),
                    Err(FileError::Secret | FileError::Hidden)
                )
            })
        };
        let existing = self
            .folders
            .iter()
            .map(|folder| folder.join(path))
            .filter(|it| it.is_file());
        existing
            .flat_map(|it| [normalized(&it)].into_iter().chain(it.canonicalize()))
            .any(is_secret)
    }

    /// The words, each glob followed by what it may match.
    pub fn expand(&self, command: &SimpleCommand) -> Result<Vec<String>, String> {
        let mut argv = Vec::new();
        for word in &command.0 {
            argv.push(word.text.clone());
            for folder in self.folders.iter().filter(|_| word.is_glob) {
                let found = matching(folder, &word.text);
                let found =
                    found.ok_or_else(|| format!("quote {}, or name the files", word.text))?;
                if let Some(name) = found.iter().find(|name| name.starts_with('-')) {
                    return Err(format!(
                        "{} matches {name}, which reads as an option",
                        word.text
                    ));
                }
                argv.extend(found);
            }
        }
        Ok(argv)
    }
}

/// Returns `None` if there are too many matches, or if a shell may read the glob differently.
fn matching(folder: &Path, glob: &str) -> Option<Vec<String>> {
    if glob.contains(['[', '{', '\\']) || glob.starts_with('/') {
        return None;
    }
    let mut paths = vec![PathBuf::new()];
    for part in glob.split('/') {
        if !part.contains(['*', '?']) {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        // A shell's `?` may be a character of several bytes.
        let matcher = Glob::new(&part.replace('?', "*")).ok()?.compile_matcher();
        let mut found = Vec::new();
        for path in &paths {
            let entries = folder.join(path).read_dir().into_iter().flatten().flatten();
            for name in entries.map(|entry| entry.file_name()).chain(["..".into()]) {
                let is_shown = part.starts_with('.') || !name.as_encoded_bytes().starts_with(b".");
                if is_shown && matcher.is_match(&name) {
                    found.push(path.join(name));
                }
            }
            if found.len() > MAX_MATCHES {
                return None;
            }
        }
        paths = found;
    }
    paths
        .into_iter()
        .map(|path| path.into_os_string().into_string().ok())
        .collect()
}
