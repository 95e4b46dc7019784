//! The part of a repository that everyday git commands move: HEAD, branches, tags, stash and index.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Git;
use crate::base::GitFolders;

const REASON: &str = "brass-agent: undo or redo";
/// The files that git keeps while an operation is unfinished, each with the arguments that end it.
const OPERATIONS: [(&str, [&str; 2]); 6] = [
    ("rebase-merge", ["rebase", "--quit"]),
    ("rebase-apply", ["rebase", "--quit"]),
    ("MERGE_HEAD", ["merge", "--quit"]),
    ("CHERRY_PICK_HEAD", ["cherry-pick", "--quit"]),
    ("REVERT_HEAD", ["revert", "--quit"]),
    ("BISECT_START", ["bisect", "reset"]),
];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GitState {
    /// The full name of the branch that is checked out, or `None` when HEAD is detached.
    branch: Option<String>,
    /// The commit of HEAD, or `None` before the first commit.
    pub commit: Option<String>,
    refs: BTreeMap<String, String>,
    /// Each stash entry's id and message, newest first.
    stash: Vec<String>,
    /// Each path, quoted as git quotes it, with the mode, id and stage of each of its entries.
    index: BTreeMap<String, Vec<String>>,
    /// The files of the operations that are unfinished.
    operations: BTreeSet<String>,
}

impl GitState {
    pub fn read(git: &Git) -> Result<Self> {
        let format = "--format=%(objectname) %(refname)";
        let listed = git.line(
            &[
                "for-each-ref",
                format,
                "refs/heads",
                "refs/tags",
                "refs/stash",
            ],
            b"",
        )?;
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        let mut refs =
            BTreeMap::from_iter(pairs.map(|(id, name)| (name.to_owned(), id.to_owned())));
        let stash = match refs.remove("refs/stash") {
            Some(_) => git.line(
                &[
                    "reflog",
                    "show",
                    "--no-show-signature",
                    "--format=%H %gs",
                    "refs/stash",
                    "--",
                ],
                b"",
            )?,
            None => String::new(),
        };
        let mut index = BTreeMap::<_, Vec<_>>::new();
        let staged = git
            .with_setting("core.quotePath", "true")
            .line(&["ls-files", "--stage"], b"")?;
        for (entry, path) in staged.lines().filter_map(|line| line.split_once('\t')) {
            index
                .entry(path.to_owned())
                .or_default()
                .push(entry.to_owned());
        }
        let folder = GitFolders::of(git.folder()).own;
        let unfinished = OPERATIONS
            .iter()
            .filter(|(file, _)| folder.join(file).exists());
        Ok(Self {
            branch: git.answer(&["symbolic-ref", "--quiet", "HEAD"])?,
            commit: git.answer(&["rev-parse", "--quiet", "--verify", "HEAD"])?,
            refs,
            stash: stash.lines().map(str::to_owned).collect(),
            index,
            operations: unfinished.map(|(file, _)| (*file).to_owned()).collect(),
        })
    }

    /// Whether a branch or a tag points at `commit`.
    pub fn has_ref_to(&self, commit: &str) -> bool {
        self.refs.values().any(|id| id == commit)
    }

    /// Drops from both states the refs and index entries in which they agree.
    pub fn keep_differences(&mut self, other: &mut Self) {
        keep_differences(&mut self.refs, &mut other.refs);
        keep_differences(&mut self.index, &mut other.index);
    }

    /// Makes the move from `from` to `to` in this state. Returns false, and changes nothing, if
    /// someone has moved HEAD, one of those refs or the stash since. An index entry that someone has
    /// changed stays as it is.
    pub fn make_move(&mut self, from: &Self, to: &Self) -> bool {
        let names = || from.refs.keys().chain(to.refs.keys());
        // The move may have been cut short, so each part may be at either end of it.
        let is_either = |is_at: &dyn Fn(&Self) -> bool| is_at(from) || is_at(to);
        let is_as_left = names()
            .all(|name| is_either(&|it| self.refs.get(name) == it.refs.get(name)))
            && is_either(&|it| self.branch == it.branch)
            && is_either(&|it| self.commit == it.commit)
            && (from.stash == to.stash || is_either(&|it| self.stash == it.stash));
        if !is_as_left {
            return false;
        }
        for name in names() {
            set(&mut self.refs, name, to.refs.get(name));
        }
        for path in from.index.keys().chain(to.index.keys()) {
            if self.index.get(path) == from.index.get(path) {
                set(&mut self.index, path, to.index.get(path));
            }
        }
        if from.stash != to.stash {
            self.stash.clone_from(&to.stash);
        }
        self.operations
            .retain(|it| to.operations.contains(it) || !from.operations.contains(it));
        (self.branch, self.commit) = (to.branch.clone(), to.commit.clone());
        true
    }

    /// Moves the repository from this state to `target`. No working file is touched.
    pub fn move_to(&self, target: &Self, git: &Git) -> Result<()> {
        for (file, [command, flag]) in OPERATIONS {
            if self.operations.contains(file) && !target.operations.contains(file) {
                let stay = (command == "bisect").then_some("HEAD");
                git.output(&Vec::from_iter([command, flag].into_iter().chain(stay)))?;
            }
        }
        let (mut old, mut new) = (self.clone(), target.clone());
        old.keep_differences(&mut new);
        // Each update names the value that it expects, so a commit made meanwhile is never lost.
        let update = |name: &String| match (old.refs.get(name), new.refs.get(name)) {
            (Some(old), Some(new)) => format!("update {name} {new} {old}\n"),
            (None, Some(new)) => format!("create {name} {new}\n"),
            (old, None) => format!("delete {name} {}\n", old.map_or("", String::as_str)),
        };
        let names = BTreeSet::from_iter(old.refs.keys().chain(new.refs.keys()));
        let updates: String = names.into_iter().map(update).collect();
        git.run(&["update-ref", "-m", REASON, "--stdin"], updates.as_bytes())?;
        match (&target.branch, &target.commit) {
            (Some(branch), _) if self.branch != target.branch => {
                git.output(&["symbolic-ref", "-m", REASON, "HEAD", branch])?;
            }
            (None, Some(commit)) if self.branch.is_some() || self.commit != target.commit => {
                git.output(&["update-ref", "-m", REASON, "--no-deref", "HEAD", commit])?;
            }
            _ => {}
        }
        if self.stash != target.stash {
            git.output(&["update-ref", "-d", "refs/stash"])?;
            for (id, message) in target
                .stash
                .iter()
                .rev()
                .filter_map(|it| it.split_once(' '))
            {
                git.output(&[
                    "update-ref",
                    "--create-reflog",
                    "-m",
                    message,
                    "refs/stash",
                    id,
                ])?;
            }
        }
        // Mode 0 removes all of a path's entries, whatever id comes with it.
        let removals = old.index.iter().filter_map(|(path, entries)| {
            Some(format!(
                "0 {}\t{path}\n",
                entries.first()?.split(' ').nth(1)?
            ))
        });
        let additions = (new.index.iter()).flat_map(|(path, entries)| {
            entries
                .iter()
                .map(move |entry| format!("{entry}\t{path}\n"))
        });
        let lines: String = removals.chain(additions).collect();
        if !lines.is_empty() {
            git.run(&["update-index", "--index-info"], lines.as_bytes())?;
            git.refresh_index()?;
        }
        Ok(())
    }
}

fn keep_differences<T: PartialEq>(one: &mut BTreeMap<String, T>, other: &mut BTreeMap<String, T>) {
    one.retain(|key, value| {
        let is_same = other.get(key) == Some(value);
        if is_same {
            other.remove(key);
        }
        !is_same
    });
}

fn set<T: Clone>(map: &mut BTreeMap<String, T>, key: &str, value: Option<&T>) {
    match value {
        Some(value) => map.insert(key.to_owned(), value.clone()),
        None => map.remove(key),
    };
}
