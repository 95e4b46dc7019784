//! What commands change is named, and `undo` and `redo` cover it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use crate::support::{Project, assert_has, assert_lacks, change_note, wait_for};

const TOKEN: &str = "ghp_0123456789abcdefghijklmnopqrstuvwxyzAB";

/// The files of the repository's state folder, by the end of their names.
fn in_state(project: &Project, ending: &str) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(&project.home)
        .standard_filters(false)
        .build();
    let paths = walk.map(|entry| entry.unwrap().into_path());
    let mut found: Vec<_> = paths
        .filter(|path| path.to_string_lossy().ends_with(ending))
        .collect();
    found.sort();
    found
}

#[test]
fn a_check_in_propose_mode_is_named_undone_and_redone() {
    let mut project = Project::checked_by("rm draft.txt; touch report.xml");
    project.write("draft.txt", "mine\n");
    let asked = project
        .replying("It deletes a draft.")
        .run(&["what does this do"]);
    assert_has(&asked.text(), "draft.txt");
    project.write(".brass-agent.json", "{ broken");

    let undone = project.run(&["undo", "--yes"]);
    assert_has(&undone.assert_code(0).stdout, "+mine");
    assert_eq!(
        (project.read("draft.txt"), project.has("report.xml")),
        ("mine\n".into(), true)
    );
    let unasked = project.run(&["redo"]);
    assert_has(&unasked.assert_code(1).stdout, "-mine");
    project.run(&["redo", "--yes"]).assert_code(0);
    assert!(!project.has("draft.txt"));
    assert_eq!(
        project.run(&["history", "--json"]).json()[0]["state"],
        "kept"
    );
    assert_has(
        &project.run(&["redo", "--yes"]).assert_code(1).stderr,
        "nothing to redo",
    );
}

#[test]
fn undo_and_redo_speak_json() {
    let mut project = Project::wanting_new();
    project.replying(&change_note("old", "new")).apply("do it");
    let preview = project.run(&["undo", "--json"]).assert_code(1).json();
    assert_eq!(
        preview["files"],
        json!([{ "path": "note.txt", "action": "change", "detail": null }])
    );
    assert_has(preview["diff"].as_str().unwrap(), "-new\n+old");
    assert_has(preview["error"].as_str().unwrap(), "--yes");
    assert!(preview["restored"].is_null());
    for (command, text) in [("undo", "old\n"), ("redo", "new\n")] {
        let done = project
            .run(&[command, "--json", "--yes"])
            .assert_code(0)
            .json();
        assert_eq!(
            done["restored"],
            json!({ "id": "1", "files": ["note.txt"], "conflicts": [] })
        );
        assert_eq!(
            (&done["run"]["goal"], project.read("note.txt")),
            (&json!("do it"), text.into())
        );
    }
}

#[test]
fn secrets_are_restored_without_being_shown_and_their_copies_are_private() {
    let mut project = Project::checked_by("rm .env deploy.sh");
    project.configure_user(json!({ "undo": { "watch": "checkpoints" } }));
    project.write(".env", "plain words\n");
    project.write("deploy.sh", format!("login {TOKEN}\n"));
    project.replying("Nothing.").run(&["what does this do"]);
    for args in [&["undo", "--json"][..], &["undo", "--yes"], &["redo"]] {
        let text = project.run(args).text();
        assert_has(&text, "holds secrets");
        assert_lacks(&text, "plain words");
        assert_lacks(&text, TOKEN);
    }
    assert_eq!(project.read(".env"), "plain words\n");
    for ending in ["copies", ".journal"] {
        let mode = in_state(&project, ending)[0]
            .metadata()
            .unwrap()
            .permissions()
            .mode();
        assert_eq!(mode & 0o777, 0o600);
    }
}

#[test]
fn a_file_that_the_users_global_excludes_name_is_undone_too() {
    let mut project = Project::checked_by("echo 2 > local.db");
    project.write("local.db", "1\n");
    project.write_outside("home/.config/git/ignore", "*.db\n");
    project.replying("Nothing.").run(&["what does this do"]);
    assert_eq!(project.read("local.db"), "2\n");
    project.run(&["undo", "--yes"]).assert_code(0);
    assert_eq!(project.read("local.db"), "1\n");
}

#[test]
fn one_undo_after_a_kill_restores_the_patch_and_what_its_check_destroyed() {
    let mut project = Project::checked_by(
        "grep -q new note.txt || exit 1\necho formatted >> note.txt; rm draft.txt; exec sleep 60",
    );
    project.write("draft.txt", "mine\n");
    project.replying(&change_note("old", "new"));
    let mut child = project
        .command(&["--apply", "--yes", "do it"])
        .spawn()
        .unwrap();
    wait_for("the check", || !project.has("draft.txt"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_has(
        &project.run(&["undo", "--yes"]).assert_code(0).stderr,
        "was killed",
    );
    assert_eq!(
        [project.read("note.txt"), project.read("draft.txt")],
        ["old\n", "mine\n"]
    );
}

#[test]
fn a_patch_that_a_formatter_touched_is_failing_and_undone() {
    let mut project = Project::checked_by("grep -q old note.txt || echo tidy > note.txt; exit 1");
    project.configure(json!({ "patchQuality": { "enabled": false } }));
    project
        .replying(&change_note("old", "new"))
        .apply("do it")
        .assert_ends("failing", 1);
    assert_eq!(project.read("note.txt"), "tidy\n");
    project.run(&["undo", "--yes"]).assert_code(0);
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn a_damaged_journal_is_named_and_no_older_run_is_undone() {
    let mut project = Project::checked_by("true");
    for (old, new) in [("old", "newer"), ("newer", "newest")] {
        project
            .replying(&change_note(old, new))
            .apply("do it")
            .assert_code(0);
    }
    let journal = in_state(&project, ".journal").pop().unwrap();
    fs::write(
        &journal,
        fs::read_to_string(&journal)
            .unwrap()
            .replace("note", "nose"),
    )
    .unwrap();
    for args in [&["undo", "--yes"][..], &["redo", "--yes"], &["history"]] {
        assert_has(&project.run(args).assert_code(1).stderr, "000002.journal");
    }
    assert_eq!(project.read("note.txt"), "newest\n");
}
