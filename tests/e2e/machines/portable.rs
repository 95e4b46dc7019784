//! The ways that need nothing of Linux, and that macOS uses: checkpoints, copied side trees and
//! process groups. Nothing is configured, so the host has to choose each by itself.

use std::fs::File;

use crate::support::{Machine, Project, assert_has, change_note, fenced, swap, wait_for};

/// The child ignores SIGTERM, has lost its parent, and holds a lock for as long as it lives.
const LEAVE_A_CHILD: &str = r#"(trap '' TERM; python3 -c "
import fcntl, time
lock = open('held', 'w')
fcntl.flock(lock, fcntl.LOCK_EX)
open('ready', 'w')
time.sleep(600)" &)
until [ -e ready ]; do sleep 0.01; done"#;

fn checked_by(script: &str) -> Project {
    let mut project = Project::checked_by(script);
    project.machine = Machine::Portable;
    project
}

fn has_child(project: &Project) -> bool {
    let held = File::open(project.dir.join("held")).unwrap();
    held.try_lock().is_err()
}

#[test]
fn a_checkpoint_brings_back_what_a_check_destroyed() {
    let mut project = checked_by("grep -qx new note.txt && rm draft.txt");
    project.write("draft.txt", "mine\n");
    let output = project.replying(&change_note("old", "new")).apply("do it");
    output.assert_code(0);
    assert!(!project.has("draft.txt"));
    let files = ignore::WalkBuilder::new(&project.home)
        .hidden(false)
        .build();
    assert!(files.flatten().any(|it| it.file_name() == "checkpoint-0"));
    project.run(&["undo", "--yes"]).assert_code(0);
    let texts = ["note.txt", "draft.txt"].map(|path| project.read(path));
    assert_eq!(texts, ["old\n", "mine\n"]);
}

#[test]
fn an_old_check_runs_in_a_copy_and_decides_the_verdict() {
    for (wanted, outcome) in [("new", "verified"), ("other", "applied")] {
        let log = tempfile::NamedTempFile::new_in("/tmp").unwrap();
        let old_check = format!(
            "pwd -P >> {}; grep -qx {wanted} note.txt",
            log.path().display()
        );
        let mut project = checked_by(&format!("{old_check}\n"));
        let diff = swap("check.sh", &old_check, "true") + &swap("note.txt", "old", "new");
        let output = project.replying(&fenced(&diff)).apply("renew it");
        output.assert_ends(outcome, 0);
        let folders = std::fs::read_to_string(&log).unwrap();
        assert_has(&folders, project.dir.to_str().unwrap());
        assert_ne!(folders.lines().last(), project.dir.to_str());
        assert_eq!(project.read("check.sh"), "true\n");
    }
}

#[test]
fn a_commands_process_group_ends_with_it() {
    let mut project = checked_by(LEAVE_A_CHILD);
    project.replying("Nothing.").run(&["what does this do"]);
    wait_for("the child's end", || !has_child(&project));
}

#[test]
fn a_commands_process_group_ends_when_the_host_is_killed() {
    let project = checked_by(&format!("{LEAVE_A_CHILD}\nsleep 600"));
    let mut host = project.command(&["what does this do"]).spawn().unwrap();
    wait_for("the child", || project.has("ready"));
    assert!(has_child(&project));
    host.kill().unwrap();
    host.wait().unwrap();
    wait_for("the child's end", || !has_child(&project));
}
