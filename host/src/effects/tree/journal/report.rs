//! What the journal tells its callers. Paths are relative to the repository.

use std::fmt;
use std::path::PathBuf;
use std::time::SystemTime;

/// The result of a rollback, a recovery, an undo or a redo.
#[derive(Clone, Debug, Default)]
pub struct Restored {
    /// The id and the goal of the run.
    pub id: String,
    pub goal: String,
    pub files: Vec<String>,
    /// Whether HEAD, refs or the index were moved too.
    pub moved_git: bool,
    pub conflicts: Vec<Conflict>,
    /// After a recovery, the diff of what was taken back: its run never got to show it.
    pub attempt: Option<PathBuf>,
    /// Saved copies of rolled-back files that a check, and so perhaps a person, had also changed.
    pub saved_copies: Vec<PathBuf>,
    /// Whether a recovery left a crashed run's patch, because it has since been added to git.
    pub is_committed: bool,
}

impl Restored {
    /// Describes the result, as in "Restored a.txt, b.txt."
    pub fn describe(&self) -> String {
        const MAX_NAMED: usize = 5;
        let mut text = match self.files.len() {
            _ if self.is_committed => "Its patch has since been added to git, so it stays. \
                                       `brass-agent undo` takes it back."
                .to_owned(),
            0 => "No file was restored.".to_owned(),
            1..=MAX_NAMED => format!("Restored {}.", self.files.join(", ")),
            count => format!("Restored {count} files."),
        };
        if self.moved_git {
            text += " Git's HEAD, branches and index are as they were then.";
        }
        for copy in &self.saved_copies {
            let copy = copy.display();
            text += &format!(" A file that also changed during a check is kept in {copy}");
        }
        if let Some(diff) = &self.attempt {
            text += &format!(" The attempted diff is in {}", diff.display());
        }
        text
    }
}

/// A file that was left alone, because someone else has changed it since.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub path: String,
    /// A copy of the content that would have been restored, if that is a file.
    pub saved_copy: Option<PathBuf>,
}

impl fmt::Display for Conflict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.path;
        if path == super::version::GIT_PATH {
            return formatter.write_str("HEAD, a branch or the stash has been moved since, so git was left as it is, and so were the files that it checked out.");
        }
        write!(
            formatter,
            "{path} has been changed since, so it was left as it is."
        )?;
        match &self.saved_copy {
            Some(copy) => write!(
                formatter,
                " Its earlier content is kept in {}",
                copy.display()
            ),
            None => Ok(()),
        }
    }
}

/// A run that changed files.
#[derive(Clone, Debug)]
pub struct PastRun {
    pub id: String,
    pub at: SystemTime,
    pub goal: String,
    pub outcome: Option<String>,
    pub files: Vec<String>,
    pub state: RunState,
    /// Whether some of its changes were found by comparing, and so may be someone else's.
    pub is_uncertain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    /// The run is still going, or crashed and has not been recovered.
    Open,
    Kept,
    Restored,
    Undone,
    /// The run was restored or undone, except for files that someone else had changed.
    Conflicted,
}

impl PastRun {
    /// The outcome of a run that died, which only a later process can record.
    pub const KILLED: &str = "killed";
}

impl fmt::Display for RunState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Open => "unfinished",
            Self::Kept => "kept",
            Self::Restored => "restored",
            Self::Undone => "undone",
            Self::Conflicted => "partly restored",
        })
    }
}
