//! The work tree on real folders, with real commands and real git.

mod authors;
mod coverage;
mod git;
mod git_state;
#[cfg(target_os = "linux")]
mod hearing;
mod properties;
mod spelling;

use std::cell::Cell;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::journal::tests::{Repository, at_every_step, fault};
use super::journal::{RunState, UndoDirection};
use super::*;
use crate::effects::platform::{Activity, Observer, ProcessTree};

thread_local! {
    /// Whether the work trees that this test makes hear writes. Otherwise they compare checkpoints.
    static LISTENS: Cell<bool> = const { Cell::new(false) };
}

fn both_ways(test: impl Fn()) {
    test();
    #[cfg(target_os = "linux")]
    listening(test);
}

#[cfg(target_os = "linux")]
fn listening<T>(test: impl FnOnce() -> T) -> T {
    assert!(
        can_listen(),
        "these tests need a system on which writes can be heard"
    );
    LISTENS.set(true);
    let result = test();
    LISTENS.set(false);
    result
}

/// Runs a script in the repository, as a person would.
fn sh(repository: &Repository, script: &str) {
    sh_observed(repository, script, None);
}

/// The script runs away from this machine's git settings.
fn sh_observed(repository: &Repository, script: &str, observer: Option<Observer>) {
    let mut command = Command::new("sh");
    command
        .args(["-ec", script])
        .current_dir(&repository.root)
        .stdin(Stdio::null())
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .envs(["AUTHOR", "COMMITTER"].map(|role| (format!("GIT_{role}_NAME"), "test")))
        .env("EMAIL", "test@example.invalid");
    let (mut tree, mut output) = (
        ProcessTree::spawn(
            command,
            crate::effects::platform::Confinement::observing(observer).unwrap(),
        )
        .unwrap(),
        Vec::new(),
    );
    loop {
        let activity = tree.wait(Duration::from_secs(1), &mut |_, bytes| {
            output.extend_from_slice(bytes)
        });
        if let Activity::Ended { exit_code } = activity.unwrap() {
            return assert_eq!(
                exit_code,
                0,
                "{script}: {}",
                String::from_utf8_lossy(&output)
            );
        }
    }
}

fn made_by(script: &str) -> Repository {
    let repository = Repository::with(&[]);
    sh(&repository, script);
    repository
}

fn begin(repository: &Repository, writes: bool) -> WorkTree {
    let workspace = Workspace::alone(repository.root.clone());
    let mut tree = WorkTree::new(&workspace, repository.state.clone(), LISTENS.get());
    tree.begin("the goal", writes).unwrap();
    tree
}

fn watch(tree: &mut WorkTree, repository: &Repository, author: Author, script: &str) {
    let watch = Watch {
        uses_git: script.contains("git "),
        ..Watch::by(author)
    };
    tree.watch(watch, |observer| sh_observed(repository, script, observer))
        .unwrap();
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
    std::thread::sleep(Duration::from_millis(30));
}
