//! Runs the repository's hooks for a commit, as `git commit` would.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{PreparedCommit, index};
use crate::base::{GitFolders, decoding};

const SHOWN_LINES: usize = 20;

impl PreparedCommit<'_> {
    /// The hook sees the commit as staged. What it stages is taken for the files that are committed
    /// whole, as a formatter's change is. In any other file it would bring the person's lines along.
    pub(super) fn run_pre_commit_hook(&mut self) -> Result<()> {
        if !self.git.has_hook("pre-commit") {
            return Ok(());
        }
        // Starting from the real index keeps the files' status, so the hook's git need not read them all.
        let path = self.scratch.path().join("hook-index");
        let _ = fs::copy(self.real_index(), &path);
        let git = self.git.with("GIT_INDEX_FILE", &path);
        match &self.head {
            Some(head) => git.output(&["read-tree", "--reset", "-i", head])?,
            None => git.output(&["read-tree", "--empty"])?,
        };
        index::write(&git, &self.committed)?;
        self.run_hook("pre-commit", &[], &path)?;
        for (path, entry) in index::read(&git, self.whole.iter())? {
            if self.staged[&path] == self.committed[&path] {
                self.staged.insert(path.clone(), entry.clone());
            }
            self.committed.insert(path, entry);
        }
        index::write(&self.next, &self.committed)
    }

    /// Returns the message as the hooks leave it.
    pub(super) fn run_message_hooks(&self, message: &str) -> Result<String> {
        let file = self.scratch.path().join("COMMIT_EDITMSG");
        fs::write(&file, message)?;
        let (name, index) = (
            file.to_string_lossy(),
            self.scratch.path().join("message-index"),
        );
        fs::copy(self.scratch.path().join("index"), &index)?;
        self.run_hook("prepare-commit-msg", &[&name, "message"], &index)?;
        self.run_hook("commit-msg", &[&name], &index)?;
        // A hook could have put a link to a hidden file in its place.
        ensure!(
            !file.is_symlink(),
            "a hook replaced the commit's message with a link."
        );
        decoding::read(&file).context("a hook left no usable commit message")
    }

    /// Its result does not count, since the commit has been made.
    pub(super) fn run_post_commit_hook(&self) {
        let _ = self.run_hook("post-commit", &[], &self.real_index());
    }

    fn real_index(&self) -> PathBuf {
        GitFolders::of(self.git.folder()).own.join("index")
    }

    fn run_hook(&self, event: &str, arguments: &[&str], index: &Path) -> Result<()> {
        if !self.git.has_hook(event) {
            return Ok(());
        }
        let argv = [&["git", "hook", "run", event, "--"], arguments].concat();
        let ran = self.programs.hook(event, &argv, index)?;
        let output = [ran.stdout, ran.stderr, ran.notes.join("\n")].join("\n");
        let lines = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty()));
        let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].iter();
        let said: String = last.flat_map(|line| ["\n  ", line]).collect();
        ensure!(
            ran.exit_code == 0,
            "the {event} hook refused it (exit {}).{said}",
            ran.exit_code
        );
        Ok(())
    }
}
