//! The work tree on real folders, with real commands and real git.

mod authors;
mod coverage;
mod git;
mod properties;

use std::process::Command;

use super::journal::tests::{Repository, at_every_step, fault};
use super::journal::{RunState, UndoDirection};
use super::*;

/// Runs a script in the repository, away from this machine's git settings.
fn sh(repository: &Repository, script: &str) {
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(&repository.root)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .envs(["AUTHOR", "COMMITTER"].map(|role| (format!("GIT_{role}_NAME"), "test")))
        .env("EMAIL", "test@example.invalid")
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}

fn made_by(script: &str) -> Repository {
    let repository = Repository::with(&[]);
    sh(&repository, script);
    repository
}

fn begin(repository: &Repository, writes: bool) -> WorkTree {
    let workspace = Workspace::alone(repository.root.clone());
    let mut tree = WorkTree::new(&workspace, repository.state.clone());
    tree.begin("the goal", writes).unwrap();
    tree
}

fn watch(tree: &mut WorkTree, repository: &Repository, author: Author, script: &str) {
    tree.watch(author, || sh(repository, script)).unwrap();
}

fn patch(tree: &mut WorkTree, repository: &Repository, path: &str, text: &str) {
    let patch = Patch::from_changes(vec![repository.change(path, Some(text))]);
    tree.apply(&Arc::new(patch)).unwrap();
}

/// A whole run of one command.
fn run(repository: &Repository, author: Author, script: &str) -> Changes {
    let mut tree = begin(repository, author == Author::Run);
    watch(&mut tree, repository, author, script);
    let changes = tree.changes_since(Checkpoint::default());
    tree.end("answered").unwrap();
    changes
}

#[track_caller]
fn assert_undoes(repository: &Repository, script: &str) {
    let before = repository.snapshot();
    let changes = run(repository, Author::Run, script);
    assert_eq!(changes.uncovered, [""; 0]);
    assert!(repository.undo().unwrap().conflicts.is_empty());
    assert_eq!(repository.snapshot(), before);
}

fn paths(changes: &Changes) -> Vec<&str> {
    changes
        .files
        .iter()
        .map(|file| file.path.as_str())
        .collect()
}

fn copied(repository: &Repository) -> u64 {
    repository
        .state
        .join("checkpoint-0/copies")
        .metadata()
        .unwrap()
        .len()
}

/// Waits until the files are old enough for their modification times to be trusted.
fn let_settle() {
    std::thread::sleep(std::time::Duration::from_millis(30));
}
