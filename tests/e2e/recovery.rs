//! Undo, history, signals, kills, a full disk and other writers: no work is lost.

use std::fs;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{
    Model, Output, Project, Terminal, assert_has, binary, change_note, fenced, swap, wait_for,
};

/// A project without git in which one run after another has changed the note.
fn after_runs(texts: &[&str]) -> Project {
    let mut project = Project::new(&[("note.txt", &format!("{}\n", texts[0]))]);
    fs::remove_dir(project.dir.join(".git")).unwrap();
    project.write("package.json", "{}");
    for [old, new] in texts.array_windows() {
        project
            .replying(&change_note(old, new))
            .apply(&format!("make it {new}"))
            .assert_ends("applied", 0);
    }
    project
}

/// A run that has applied its patch, and whose check waits until the file `hold` is gone.
fn held_in_validation() -> (Project, Child) {
    let mut project = Project::checked_by(
        "grep -q new note.txt || exit 1\ntouch hold\nwhile [ -e hold ]; do sleep 0.02; done\nexit 1",
    );
    project.replying(&change_note("old", "new"));
    let child = project
        .command(&["--apply", "--yes", "the first goal"])
        .spawn()
        .unwrap();
    wait_for("validation of the patch", || project.has("hold"));
    (project, child)
}

/// The path that follows `lead` in a message.
fn path_after(output: &Output, lead: &str) -> String {
    let text = output.text();
    assert_has(&text, lead);
    let (_, rest) = text.split_once(lead).unwrap();
    rest.split_whitespace().next().unwrap().into()
}

fn names_in(project: &Project, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(project.dir.join(folder)).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn undo_walks_back_through_the_history_without_git() {
    let project = after_runs(&["one", "two", "three"]);
    let unasked = project.run(&["undo"]);
    assert_has(&unasked.assert_code(1).text(), "--yes");
    assert_has(&unasked.stdout, "-three\n+two");
    project.run(&["undo", "--yes"]).assert_code(0);
    assert_eq!(project.read("note.txt"), "two\n");

    let runs = project.run(&["history", "--json"]).json();
    let listed = [0, 1].map(|at| json!([runs[at]["goal"], runs[at]["state"]]));
    assert_eq!(
        listed,
        [
            json!(["make it three", "undone"]),
            json!(["make it two", "kept"])
        ]
    );

    project.run(&["undo", "--yes"]).assert_code(0);
    assert_eq!(project.read("note.txt"), "one\n");
    assert_has(
        &project.run(&["undo", "--yes"]).assert_code(1).stderr,
        "nothing to undo",
    );
}

#[test]
fn undo_asks_at_a_terminal() {
    let project = after_runs(&["one", "two"]);
    for (answer, code, text) in [("n\n", 1, "two\n"), ("y\n", 0, "one\n")] {
        let mut terminal = Terminal::start(&project, 100, &["undo"]);
        assert_has(&terminal.wait_for("Undo this run?"), "+ one");
        terminal.type_keys(answer);
        assert_eq!(
            (terminal.finish().0, project.read("note.txt")),
            (code, text.into())
        );
    }
}

#[test]
fn undo_leaves_later_work_and_keeps_the_saved_copy() {
    let project = after_runs(&["one", "two"]);
    project.write("note.txt", "mine\n");
    let output = project.run(&["undo", "--yes"]);
    assert_has(&output.assert_code(1).stderr, "note.txt has been changed");
    assert_eq!(
        fs::read_to_string(path_after(&output, "kept in")).unwrap(),
        "one\n"
    );
    assert_eq!(project.read("note.txt"), "mine\n");
}

#[test]
fn a_rollback_leaves_later_work_and_shows_the_attempt() {
    let (project, child) = held_in_validation();
    project.write("note.txt", "mine\n");
    fs::remove_file(project.dir.join("hold")).unwrap();
    let output = Output::of(child);
    assert_has(&output.assert_code(1).stdout, "-old\n+new");
    assert_eq!(
        fs::read_to_string(path_after(&output, "kept in")).unwrap(),
        "old\n"
    );
    assert_eq!(project.read("note.txt"), "mine\n");
}

#[test]
fn a_file_saved_during_approval_is_not_overwritten() {
    let mut project = Project::new(&[("note.txt", "old\n")]);
    let mut terminal = Terminal::start(
        project.replying(&change_note("old", "new")),
        100,
        &["--apply", "do it"],
    );
    terminal.wait_for("[y/N]");
    project.write("note.txt", "mine\n");
    terminal.type_keys("y\n");
    let (code, screen) = terminal.finish();
    assert_has(&screen, "note.txt has changed");
    assert_eq!((code, project.read("note.txt")), (1, "mine\n".into()));
}

#[test]
fn a_signal_restores_the_unverified_patch() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let (project, child) = held_in_validation();
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_has(&Output::of(child).assert_code(code).stdout, "-old\n+new");
        assert_eq!(project.read("note.txt"), "old\n");
    }
}

#[test]
fn a_second_writer_is_turned_away_until_the_first_is_dead() {
    let (mut project, mut first) = held_in_validation();
    for second in [
        project.apply("another goal"),
        project.run(&["undo", "--yes"]),
    ] {
        assert_has(
            &second.assert_code(1).stderr,
            &format!("pid {}, goal \"the first goal\"", first.id()),
        );
    }
    first.kill().unwrap();
    first.wait().unwrap();
    fs::remove_file(project.dir.join("hold")).unwrap();

    let next = project.replying("Nothing to change.").apply("another goal");
    assert_has(
        &next.stderr,
        "\"the first goal\" was interrupted. Restored note.txt.",
    );
    assert_has(
        &fs::read_to_string(path_after(&next, "diff is in")).unwrap(),
        "-old\n+new",
    );
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn undo_after_a_kill_in_mid_write_restores_that_run_only() {
    let project = after_runs(&["one", "two"]);
    let paths: Vec<String> = (0..300)
        .map(|number| format!("src/{number:03}.txt"))
        .collect();
    paths.iter().for_each(|path| project.write(path, "old\n"));
    let names = names_in(&project, "src");
    let diff: String = paths.iter().map(|path| swap(path, "old", "new")).collect();
    let file = project.write_outside("big.diff", diff);
    // The check keeps the run from ending before the kill, however late that comes.
    project.configure(json!({}));
    project.write(
        "check.sh",
        "while grep -q new src/000.txt; do sleep 0.02; done",
    );
    for kills_while_staging in [true, false] {
        let mut child = project
            .command(&["--apply-patch-file", &file, "--yes"])
            .spawn()
            .unwrap();
        wait_for("the write", || {
            (kills_while_staging && names_in(&project, "src") != names)
                || project.read(&paths[0]) == "new\n"
        });
        child.kill().unwrap();
        child.wait().unwrap();
        assert_has(
            &project.run(&["undo"]).assert_code(0).stdout,
            "was interrupted",
        );
        assert_eq!(names_in(&project, "src"), names);
        assert!(paths.iter().all(|path| project.read(path) == "old\n"));
        assert_eq!(project.read("note.txt"), "two\n");
    }
}

#[test]
fn a_write_that_runs_out_of_room_changes_nothing() {
    let big = "a line of text\n".repeat(40_000);
    let added: String = big.lines().map(|line| format!("+{line}\n")).collect();
    let too_big_to_write =
        format!("--- /dev/null\n+++ b/made/big.txt\n@@ -0,0 +1,40000 @@\n{added}");
    for second in [too_big_to_write, swap("big.txt", "old", "new")] {
        let project = Project::new(&[("note.txt", "old\n"), ("big.txt", &format!("old\n{big}"))]);
        let file = project.write_outside("given.diff", swap("note.txt", "old", "new") + &second);
        let mut limited = Command::new("sh");
        limited
            .args(["-c", "trap '' XFSZ; ulimit -f 200; exec \"$@\"", "sh"])
            .arg(binary());
        limited
            .args(["--apply-patch-file", &file, "--yes"])
            .current_dir(&project.dir);
        let output = limited.env_clear().envs(&project.env).output().unwrap();
        assert_has(&String::from_utf8_lossy(&output.stderr), "cannot write");
        assert_eq!(
            (output.status.code(), project.read("note.txt")),
            (Some(1), "old\n".into())
        );
        assert_eq!(names_in(&project, "."), [".git", "big.txt", "note.txt"]);
    }
}

#[test]
fn a_red_repository_keeps_a_patch_that_makes_nothing_worse() {
    let check =
        "echo 'error: the old fault'\ngrep -q bad note.txt && echo 'error: a new fault'\nexit 1";
    for (text, outcome, left) in [("new", "failing", "new\n"), ("bad", "rolled-back", "old\n")] {
        let mut project = Project::checked_by(check);
        project.configure(
            json!({ "rollback": { "when": "worse" }, "patchQuality": { "enabled": false } }),
        );
        let model = Model::saying(&[fenced(&swap("note.txt", "old", text))]);
        project.using(&model).apply("do it").assert_ends(outcome, 1);
        assert_eq!(project.read("note.txt"), left);
    }
}
