//! The journal on real folders.

pub mod fault;
mod formats;
mod interruptions;
mod runs;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use super::*;
use crate::base::RepoPath;
use crate::edit::{Change, File};

/// Every path below a root but `.git`, with its type and mode, owner, and bytes or target.
pub type Snapshot = BTreeMap<PathBuf, (u32, (u32, u32), bstr::BString)>;

pub struct Repository {
    pub root: PathBuf,
    pub state: PathBuf,
    _folder: tempfile::TempDir,
}

/// A run that writes.
struct Journal {
    _writer: Writer,
    recording: Recording,
}

impl Journal {
    fn apply(&mut self, changes: &[Change]) -> Result<()> {
        self.recording.apply(&RepoPath::default(), changes)
    }

    fn settle(self, outcome: &str) -> Result<()> {
        self.recording.settle(outcome, &[])
    }
}

impl Repository {
    pub fn with(files: &[(&str, &str, u32)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let (root, state) = (base.join("work"), base.join("state/own"));
        fs::create_dir(&root).unwrap();
        let repository = Self {
            root,
            state,
            _folder: folder,
        };
        for (path, text, mode) in files {
            repository.write(path, text);
            repository.set_mode(path, *mode);
        }
        repository
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.root
            .join(path)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o7777
    }

    pub fn set_mode(&self, path: &str, mode: u32) {
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    fn journal(&self) -> Journal {
        Journal {
            _writer: self.writer(),
            recording: Recording::new(&self.state, &self.root, "the goal"),
        }
    }

    fn writer(&self) -> Writer {
        Writer::lock(&self.state, &self.root, "the goal").unwrap()
    }

    /// The change from what `path` holds now to `text`.
    pub fn change(&self, path: &str, text: Option<&str>) -> Change {
        let before = fs::read(self.root.join(path)).ok().map(|bytes| File {
            bytes,
            executable: self.mode(path) & 0o100 != 0,
        });
        let executable = before.as_ref().is_some_and(|file| file.executable);
        let after = text.map(|text| File {
            bytes: text.into(),
            executable,
        });
        Change {
            path: path.into(),
            before,
            after,
        }
    }

    /// A whole run that keeps its patch.
    fn keep(&self, changes: &[Change]) {
        let mut journal = self.journal();
        journal.apply(changes).unwrap();
        journal.settle("applied").unwrap();
    }

    pub fn undo(&self) -> Option<Restored> {
        self.go(UndoDirection::Undo)
    }

    pub fn redo(&self) -> Option<Restored> {
        self.go(UndoDirection::Redo)
    }

    fn go(&self, way: UndoDirection) -> Option<Restored> {
        let writer = self.writer();
        let undo_plan = writer.plan(way).unwrap()?;
        Some(writer.carry_out(undo_plan).unwrap())
    }

    pub fn states(&self) -> Vec<RunState> {
        history(&self.state)
            .unwrap()
            .iter()
            .map(|run| run.state)
            .collect()
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut found = Snapshot::new();
        let mut folders = vec![self.root.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                let name = path.strip_prefix(&self.root).unwrap().to_owned();
                let status = path.symlink_metadata().unwrap();
                let content = match fs::read_link(&path) {
                    Ok(target) => target.into_os_string().into_vec(),
                    Err(_) => fs::read(&path).unwrap_or_default(),
                };
                if !name.ends_with(".git") {
                    folders.extend(status.is_dir().then_some(path));
                    let owner = (status.uid(), status.gid());
                    found.insert(name, (status.mode(), owner, content.into()));
                }
            }
        }
        found
    }
}

/// Calls `attempt` with each step number for as long as it says that the step was reached.
pub fn at_every_step(mut attempt: impl FnMut(usize) -> bool) {
    let steps = (0..).take_while(|&step| attempt(step)).count();
    assert!(steps >= 6, "only {steps} steps");
}
