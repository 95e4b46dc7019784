//! Reads and searches the repository.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::SystemTime;

use anyhow::anyhow;

use crate::base::{RepoPath, Workspace, WorkspacePath, decoding, lock};
use crate::config::ContextConfig;
use crate::context::{
    self, Excerpt, RepositoryScan, Scope, SearchOptions, SearchResults, Selection,
};
use crate::effects::guidance::Places;
use crate::effects::guidance::instructions::{Found, Instructions};
use crate::effects::pictures::{self, Picture};
use crate::effects::tree::files::{FileError, Files, Resolved};
use crate::gate::Gate;
use crate::gate::protocol::action::{Action, Match, Observation};
use crate::gate::protocol::fault::{Fault, FaultKind};

/// The most of a file that an event carries, so that a plugin cannot fill our memory by reading.
const SHOWN_BYTES: usize = 64 << 10;
const PICTURE: &str = "[a picture]";

pub struct ReadAccess {
    gate: Arc<Gate>,
    scope: Scope,
    /// Whether code is chosen for a prompt. Otherwise only files that the user named are sent.
    chooses_code: bool,
    max_bytes: usize,
    began: SystemTime,
    /// The walk of the repository, with the goal that it was made for.
    scan_thread: Mutex<Option<(String, JoinHandle<anyhow::Result<RepositoryScan>>)>>,
}

pub enum PathContent {
    File(Vec<u8>),
    /// The names, each with whether it is a folder itself.
    Folder(Vec<(String, bool)>),
}

/// The outer error is a refusal; the inner one says what is wrong with a file that may be read.
type Read<T> = Result<Result<T, FileError>, Fault>;

impl ReadAccess {
    pub fn new(gate: Arc<Gate>, files: Arc<Files>, settings: &ContextConfig) -> Self {
        Self {
            gate,
            scope: Scope::new(files, settings),
            chooses_code: settings.enabled,
            max_bytes: settings.max_bytes.into(),
            began: SystemTime::now(),
            scan_thread: Mutex::default(),
        }
    }

    /// Returns access to a view of the repository in which `files` differ from the real ones.
    pub fn with_replaced(
        &self,
        files: &[crate::effects::tree::side::Replacement],
    ) -> anyhow::Result<Self> {
        let replaced = files.iter().map(|(path, content)| {
            (
                path.as_str().into(),
                content.clone().map(|(_, bytes)| bytes),
            )
        });
        let mut scope = self.scope.clone();
        scope.files = Arc::new(scope.files.with_replaced(replaced.collect())?);
        Ok(Self {
            gate: Arc::clone(&self.gate),
            scope,
            scan_thread: Mutex::default(),
            ..*self
        })
    }

    pub fn gate(&self) -> &Arc<Gate> {
        &self.gate
    }

    pub fn workspace(&self) -> &Workspace {
        self.scope.files.workspace()
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Explains a file error to a model. The error for a missing file lists the nearest real paths.
    pub fn explain(&self, path: &str, error: &FileError) -> String {
        format!(
            "{path} {}",
            context::describe_error(&self.scope, path, error)
        )
    }

    /// A file that may not be read counts as missing.
    pub fn exists(&self, path: &WorkspacePath) -> bool {
        let files = &self.scope.files;
        let checked = self.gate.perform(Action::Exists(path.clone()), |_| {
            let exists = files.resolve(path).is_ok_and(|path| files.exists(&path));
            Ok((exists, Observation::Exists(exists)))
        });
        checked.unwrap_or(false)
    }

    pub fn read_text(&self, path: &WorkspacePath) -> Read<String> {
        self.read_with(Action::ReadFile(path.clone()), path, |resolved| {
            let text = self.scope.files.read_text(resolved)?;
            let shown = Observation::Content(first_lines(&text).to_owned());
            Ok((text, shown))
        })
    }

    pub fn read_any(&self, path: &WorkspacePath) -> Read<PathContent> {
        let files = &self.scope.files;
        if files
            .resolve(path)
            .is_ok_and(|it| files.absolute(&it).is_dir())
        {
            return Ok(self.entries(path)?.map(PathContent::Folder));
        }
        if let Some(bytes) = self.new_temporary_picture(Path::new(path.as_str())) {
            return self.gate.perform(Action::ReadFile(path.clone()), |_| {
                let shown = Observation::Content(PICTURE.to_owned());
                Ok((Ok(PathContent::File(bytes)), shown))
            });
        }
        let asked = files.resolve(path).ok().filter(|it| files.asks_to_read(it));
        let reason = asked
            .as_ref()
            .map(|_| format!("a Read rule or permissions.read asks before {path} is read"));
        self.gate.asking(reason, || {
            self.read_with(Action::ReadFile(path.clone()), path, |resolved| {
                let bytes = if asked.as_ref() == Some(resolved) {
                    files.read(resolved)?.0
                } else {
                    files.read_shown(resolved)?
                };
                let shown = match decoding::decode(&bytes) {
                    _ if Picture::is_one(&bytes) => PICTURE.to_owned(),
                    text => first_lines(&text.ok_or(FileError::NotText)?).to_owned(),
                };
                Ok((PathContent::File(bytes), Observation::Content(shown)))
            })
        })
    }

    /// Models save a screenshot in the temporary folder, to keep it out of the change. An older
    /// picture there may be the user's, and stays closed.
    fn new_temporary_picture(&self, path: &Path) -> Option<Vec<u8>> {
        let real = path.is_absolute().then(|| path.canonicalize().ok())??;
        let holds = |folder: &PathBuf| folder.canonicalize().is_ok_and(|it| real.starts_with(it));
        let is_temporary = [std::env::temp_dir(), "/tmp".into()].iter().any(holds);
        let file = real.metadata().ok()?;
        let is_new = file.is_file() && file.modified().ok()? >= self.began;
        (is_temporary && is_new && !holds(&self.workspace().checkout))
            .then(|| decoding::read_bytes(&real, pictures::MAX_FILE_BYTES).ok())?
            .filter(|bytes| Picture::is_one(bytes))
    }

    /// The names in a folder, each with whether it is a folder itself.
    pub fn entries(&self, path: &WorkspacePath) -> Read<Vec<(String, bool)>> {
        self.read_with(Action::List(path.to_string()), path, |resolved| {
            let entries = self.scope.files.entries(resolved)?;
            let count = Observation::Count(entries.len());
            Ok((entries, count))
        })
    }

    /// Lists a folder for the host's own search for manifests. No plugin sees the result, so it is
    /// not a step.
    pub fn scan(&self, folder: &RepoPath) -> Vec<(String, bool)> {
        let files = &self.scope.files;
        (files.resolve(&self.workspace().seen_from_root(folder)))
            .and_then(|resolved| files.entries(&resolved))
            .unwrap_or_default()
    }

    pub fn paths(&self, glob: &str, limit: usize) -> Result<Vec<String>, Fault> {
        self.gate.perform(Action::List(glob.to_owned()), |_| {
            let paths = context::paths(&self.scope, glob, limit).map_err(search_fault)?;
            let count = Observation::Count(paths.len());
            Ok((paths, count))
        })
    }

    pub fn search(
        &self,
        pattern: &str,
        glob: Option<&str>,
        options: SearchOptions,
    ) -> Result<SearchResults, Fault> {
        let action = Action::Search {
            query: pattern.to_owned(),
            globs: glob.map(|glob| vec![glob.to_owned()]),
        };
        self.gate.perform(action, |_| {
            let found =
                context::search(&self.scope, pattern, glob, options).map_err(search_fault)?;
            let observation = matches(&found.excerpts, |excerpt| &excerpt.text);
            Ok((found, observation))
        })
    }

    /// Starts the walk for [`Self::relevant`], so that it overlaps with the checks.
    pub fn begin_scan(&self, goal: &str) {
        if self.chooses_code {
            let (scope, text) = (self.scope.clone(), goal.to_owned());
            let walk = thread::Builder::new().spawn(move || RepositoryScan::new(&scope, &text));
            *lock(&self.scan_thread) = walk.ok().map(|walk| (goal.to_owned(), walk));
        }
    }

    /// The code for a prompt, within `budget_bytes` and the configured budget.
    pub fn relevant(
        &self,
        goal: &str,
        failures: &str,
        named: &[WorkspacePath],
        budget_bytes: usize,
    ) -> Result<Selection, Fault> {
        if !self.chooses_code && named.is_empty() {
            return Ok(Selection::default());
        }
        let action = Action::Search {
            query: goal.to_owned(),
            globs: self.scope.globs.clone(),
        };
        self.gate.perform(action, |_| {
            let scan_thread = self.scan_for(goal).map_err(search_fault)?;
            let mut selection =
                scan_thread.select(failures, named, budget_bytes.min(self.max_bytes));
            if !self.chooses_code {
                let is_named = |path: &str| named.iter().any(|name| name.as_str() == path);
                selection.excerpts.retain(|excerpt| is_named(&excerpt.path));
                selection.outline.clear();
            }
            let observation = matches(&selection.excerpts, |excerpt| &excerpt.reason);
            Ok((selection, observation))
        })
    }

    /// The instructions that always apply, and the way to those that apply later.
    pub fn instructions(&self, places: Places) -> Result<(Instructions, Found), Fault> {
        self.gate.perform(Action::ReadInstructions, |_| {
            let (later, found) = Instructions::load(places);
            let shown = Observation::Content(found.text());
            Ok(((later, found), shown))
        })
    }

    fn scan_for(&self, goal: &str) -> anyhow::Result<RepositoryScan> {
        // The walk is used once, since by the next call a patch may have added files.
        let begun = lock(&self.scan_thread).take();
        match begun.filter(|(scanned, _)| scanned == goal) {
            Some((_, walk)) => walk
                .join()
                .unwrap_or_else(|_| Err(anyhow!("the search for code failed"))),
            None => RepositoryScan::new(&self.scope, goal),
        }
    }

    fn read_with<T>(
        &self,
        action: Action,
        path: &WorkspacePath,
        read: impl FnOnce(&Resolved) -> Result<(T, Observation), FileError>,
    ) -> Read<T> {
        self.gate.perform(action, |approved| {
            match self.scope.files.resolve(path).and_then(|path| read(&path)) {
                Ok((value, observation)) => Ok((Ok(value), observation)),
                Err(error @ FileError::Outside) => {
                    Err(FaultKind::OutsideRepository.because(format!("{path} {error}")))
                }
                Err(error @ (FileError::Secret | FileError::Hidden | FileError::Git)) => {
                    Err(self.gate.deny(approved.step(), format!("{path} {error}")))
                }
                Err(error) => {
                    let exists = !matches!(error, FileError::NotFound);
                    Ok((Err(error), Observation::Exists(exists)))
                }
            }
        })
    }
}

/// Cuts between lines, so that no secret is halved and missed by masking.
fn first_lines(text: &str) -> &str {
    if text.len() <= SHOWN_BYTES {
        return text;
    }
    let start = &text[..text.floor_char_boundary(SHOWN_BYTES)];
    start.rsplit_once('\n').map_or("", |(lines, _)| lines)
}

fn matches(excerpts: &[Excerpt], text: impl Fn(&Excerpt) -> &String) -> Observation {
    let to_match = |excerpt: &Excerpt| Match {
        path: excerpt.path.clone(),
        line: excerpt.first_line,
        text: text(excerpt).clone(),
    };
    Observation::Matches(excerpts.iter().map(to_match).collect())
}

fn search_fault(error: anyhow::Error) -> Fault {
    FaultKind::Search.because(format!("{error:#}"))
}
