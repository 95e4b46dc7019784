//! A repository is one thing, whichever of its worktrees is being worked in.

use std::fs;

use serde_json::json;

use crate::commits::git;
use crate::support::{Project, assert_has, change_note};

/// A trusted project that may write without `--apply`, and the path of a second worktree.
fn with_worktree() -> (Project, String) {
    let mut project = Project::wanting_new();
    project
        .replying(&change_note("old", "new"))
        .configure(json!({ "mode": "write" }));
    for line in [
        "init -q",
        "add -A",
        "-c user.name=a -c user.email=a@example.com commit -qm a",
    ] {
        git(&project, line);
    }
    project.run(&["trust", "--yes"]).assert_code(0);
    let other = project.dir.with_file_name("other").display().to_string();
    git(&project, &format!("worktree add -q {other}"));
    (project, other)
}

#[test]
fn a_worktree_shares_the_trust_and_has_its_own_journal() {
    let (project, other) = with_worktree();
    project
        .state(&["--cwd", &other, "--yes"], "fix it")
        .assert_ends("verified", 0);
    assert_has(
        &project.run(&["undo", "--yes"]).assert_code(1).stderr,
        "nothing to undo",
    );
    project
        .run(&["undo", "--yes", "--cwd", &other])
        .assert_code(0);
    project.run(&["trust", "--revoke"]).assert_code(0);
    project
        .state(&["--cwd", &other, "--yes"], "fix it")
        .assert_ends("proposed", 0);
}

#[test]
fn a_folder_that_only_claims_to_be_a_worktree_gets_no_trust() {
    let (project, other) = with_worktree();
    let copy = project.dir.with_file_name("copy");
    fs::create_dir(&copy).unwrap();
    for entry in fs::read_dir(&other).unwrap().flatten() {
        fs::copy(entry.path(), copy.join(entry.file_name())).unwrap();
    }
    let output = project.state(&["--cwd", copy.to_str().unwrap(), "--yes"], "fix it");
    assert_has(
        &output.assert_ends("proposed", 0).stderr,
        "brass-agent trust",
    );
}
