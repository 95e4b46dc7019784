//! `--worktree`, and the commands that tidy up after it.

use super::*;

fn folder_of_topic(project: &Project) -> String {
    let listed = project.run(&["worktree", "list", "--json"]).json();
    assert_eq!(listed[0]["branch"], "topic");
    listed[0]["path"].as_str().unwrap().to_owned()
}

#[test]
fn a_worktree_has_the_dependencies_is_reused_and_is_removed_only_when_clean() {
    let project = committed(&[
        (".gitignore", "node_modules\n.env\n"),
        (
            "check.sh",
            "sh node_modules/tool && test -f .env && grep -qx new note.txt",
        ),
    ]);
    project.write("node_modules/tool", "true\n");
    project.write(".env", "A=1\n");
    project.write("note.txt", "mine\n");
    let flags = ["--worktree", "topic", "--apply", "--yes"];
    project
        .state(&flags, "renew the note")
        .assert_ends("verified", 0);
    assert_eq!(
        git(&project, "status --short --branch"),
        "## main\n M note.txt\n"
    );
    assert_eq!(project.read("note.txt"), "mine\n");
    let folder = folder_of_topic(&project);
    assert_eq!(project.read(&format!("{folder}/note.txt")), "new\n");

    let remove = || project.run(&["worktree", "remove", "topic"]);
    assert_has(&remove().assert_code(1).stderr, "note.txt");
    project
        .run(&["undo", "--yes", "--worktree", "topic"])
        .assert_code(0);
    project
        .state(&[&flags[..], &["--commit"]].concat(), "renew the note")
        .assert_ends("verified", 0);
    assert_eq!(folder_of_topic(&project), folder);
    remove().assert_code(0);
    assert!(!project.has(&folder));
    assert_eq!(git(&project, "show topic:note.txt"), "new\n");
}

#[test]
fn a_name_that_cannot_be_a_worktree_is_refused_with_the_reason() {
    let project = committed(&[]);
    for name in ["main", "../up", "a b"] {
        let output = project.run(&["--worktree", name, "--apply", "--yes", "renew the note"]);
        assert_has(&output.assert_code(1).stderr, name);
    }
    assert_eq!(git(&project, "status --short --branch"), "## main\n");
}

#[test]
fn a_worktree_is_not_named_like_the_current_commit() {
    let project = committed(&[]);
    for name in ["HEAD", "@"] {
        let output = project.run(&["--worktree", name, "renew the note"]);
        assert_has(&output.assert_code(1).stderr, "cannot name a branch");
    }
}
