//! Old code, old tests and simultaneous attempts never run in the person's folder.

use std::sync::Barrier;

use super::*;
use crate::support::{change_note, fenced, swap};

/// The change rewrites the check, whose old version is then tried on the new note.
fn rewriting_the_check(old_check: &str) -> Project {
    let mut project = Project::checked_by(&format!("{old_check}\n"));
    let diff = swap("check.sh", old_check, "true") + &swap("note.txt", "old", "new");
    project.replying(&fenced(&diff));
    project
}

#[test]
fn the_folder_keeps_the_new_files_while_the_old_check_runs_and_a_kill_then_loses_nothing() {
    let pause = Pause::new();
    let old_check = format!(
        "grep -q old note.txt || {{ touch scratch; {}; }}",
        pause.script()
    );
    let mut project = rewriting_the_check(&old_check);
    let mut child = project
        .command(&["--apply", "--yes", "renew it"])
        .spawn()
        .unwrap();
    pause.during(|| {
        assert_eq!(
            [project.read("check.sh"), project.read("note.txt")],
            ["true\n", "new\n"]
        );
        assert!(!project.has("scratch"));
        child.kill().unwrap();
    });
    child.wait().unwrap();
    let next = project.replying("Nothing to change.").apply("look");
    assert_has(&next.stderr, "diff is in");
    assert_eq!(
        [project.read("check.sh"), project.read("note.txt")],
        [old_check + "\n", "old\n".into()]
    );
}

#[test]
fn a_copy_gives_the_verdict_of_an_overlay() {
    for (wanted, outcome) in [("new", "verified"), ("other", "applied")] {
        for can_mount in [true, false] {
            let project = rewriting_the_check(&format!(
                "grep -qx {wanted} note.txt && sh node_modules/tool"
            ));
            project.write(".gitignore", "node_modules\n");
            project.write("node_modules/tool", "true\n");
            let args = ["--json", "--apply", "--yes", "renew it"];
            let output = if can_mount {
                project.run(&args)
            } else {
                project.run_without_namespaces(&args)
            };
            output.assert_ends(outcome, 0);
        }
    }
}

#[test]
fn attempts_run_at_once_and_only_the_best_reaches_the_folder() {
    let mut project = Project::wanting_new();
    project.configure(json!({ "patchQuality": { "enabled": false } }));
    let (all_asked, note) = (Barrier::new(3), project.dir.join("note.txt"));
    let model = Model::new(move |index, _| {
        if index < 3 {
            all_asked.wait();
        }
        let is_untouched = std::fs::read_to_string(&note).unwrap() == "old\n";
        text(&change_note(
            "old",
            if index == 1 && is_untouched {
                "new"
            } else {
                "wrong"
            },
        ))
    });
    let flags = ["--apply", "--yes", "--attempts", "3", "--jobs", "3"];
    project
        .using(&model)
        .state(&flags, "renew it")
        .assert_ends("verified", 0);
    assert_eq!(project.read("note.txt"), "new\n");
    project.run(&["undo", "--yes"]).assert_code(0);
    assert_eq!(project.read("note.txt"), "old\n");
}
