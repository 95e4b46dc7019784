//! What a person sees: whole transcripts, in a pipe and under a real pseudo-terminal.

use std::sync::{Mutex, mpsc};

use insta::assert_snapshot;
use regex::Regex;

use crate::support::{Answer, Model, Project, Terminal, assert_has, assert_lacks, change_note};

const CHECK: &str =
    "grep -qx new note.txt || { echo \"error: the note says $(cat note.txt)\"; exit 1; }";

/// Removes what differs from one run to the next.
fn steady(project: &Project, text: &str) -> String {
    let text = text.replace(project.dir.to_str().unwrap(), "WORKSPACE");
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    Regex::new(r"\d+ ms|\d+\.\d s")
        .unwrap()
        .replace_all(lines.join("\n").trim_end(), "TIME")
        .into_owned()
}

/// The workspace lies in the home folder, so that its name is short wherever the tests run.
fn project_with(reply: &str) -> Project {
    let mut project = Project::checked_by(CHECK);
    let parent = project.dir.parent().unwrap().display().to_string();
    project.set("HOME", &parent).replying(reply);
    project
}

#[test]
fn a_proposal_in_a_pipe() {
    let model = Model::saying(&[change_note("old", "new")]);
    let mut project = project_with("");
    let output = project.using(&model).run(&["fix the note"]);
    assert_snapshot!(steady(
        &project,
        &format!("[stderr]\n{}[stdout]\n{}", output.stderr, output.stdout)
    ));
}

#[test]
fn a_verified_run_asks_after_the_whole_diff() {
    let project = project_with(&change_note("old", "new"));
    let mut terminal = Terminal::start(&project, 80, &["--apply", "fix the note"]);
    assert!(
        steady(&project, &terminal.wait_for("[y/N]")).ends_with("1 + new\nApply this patch? [y/N]")
    );
    terminal.type_keys("y\n");
    let (code, screen) = terminal.finish();
    assert_eq!(code, 0);
    assert_snapshot!(steady(&project, &screen));
}

#[test]
fn a_rollback_asks_after_showing_each_check() {
    let project = project_with(&change_note("old", "wrong"));
    let mut terminal = Terminal::start(&project, 80, &["--apply", "fix the note"]);
    for question in ["Apply this patch? [y/N]", "Roll the patch back? [y/N]"] {
        terminal.wait_for(question);
        terminal.type_keys("yes\n");
    }
    let (code, screen) = terminal.finish();
    assert_eq!((code, project.read("note.txt").as_str()), (1, "old\n"));
    assert_snapshot!(steady(&project, &screen));
}

#[test]
fn a_misconfigured_run_fits_a_narrow_terminal() {
    let mut project = project_with("");
    let (code, screen) =
        Terminal::start(project.unset("BRASS_LLM_PROVIDER"), 40, &["fix the note"]).finish();
    assert_eq!(code, 1);
    assert_snapshot!(steady(&project, &screen));
}

#[test]
fn a_batch_ends_with_a_table() {
    let project = project_with("All is well.");
    project.write(
        "goals",
        r#"[{"preset": "inspect"}, {"goal": "fix the note", "mode": "write"}]"#,
    );
    let (_, screen) = Terminal::start(&project, 80, &["--batch-file", "goals"]).finish();
    // The column of times is as wide as the longest of them.
    assert_snapshot!(
        Regex::new("TIME +")
            .unwrap()
            .replace_all(&steady(&project, &screen), "TIME  ")
    );
}

#[test]
fn enter_and_ctrl_c_leave_the_files_alone() {
    for (keys, expected) in [("\n", 1), ("\x04", 1), ("\x03", 130)] {
        let project = project_with(&change_note("old", "new"));
        let mut terminal = Terminal::start(&project, 80, &["--apply", "fix the note"]);
        terminal.wait_for("[y/N]");
        terminal.type_keys(keys);
        assert_eq!(
            (terminal.finish().0, project.read("note.txt").as_str()),
            (expected, "old\n")
        );
    }
}

#[test]
fn the_question_spells_out_invisible_characters() {
    let project = project_with(&change_note("old", "ne\u{202e}w"));
    let mut terminal = Terminal::start(&project, 80, &["--apply", "fix the note"]);
    assert_has(&terminal.wait_for("[y/N]"), "+ ne<U+202E>w");
    terminal.type_keys("n\n");
    assert_eq!(terminal.finish().0, 1);
}

#[test]
fn a_running_step_shows_its_latest_line_and_then_makes_way() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let model = Model::new(move |_, _| {
        released.lock().unwrap().recv().unwrap();
        Answer::chat("Fine.")
    });
    let mut project =
        Project::checked_by("until [ -e go ]; do echo still-working; sleep 0.1; done");
    let mut terminal = Terminal::start(project.using(&model), 80, &["look"]);
    terminal.wait_for("still-working");
    project.write("go", "");
    assert_lacks(&terminal.wait_for("ask the model"), "still-working");
    release.send(()).unwrap();
    assert_has(&terminal.finish().1, "Fine.");
}

#[test]
fn colour_gives_way_to_no_color() {
    let is_coloured = |project: &Project| {
        let mut terminal = Terminal::start(project, 80, &["fix the note"]);
        terminal.finish();
        Regex::new(r"\x1b\[[\d;]*m")
            .unwrap()
            .is_match(&String::from_utf8_lossy(&terminal.raw))
    };
    let mut project = project_with(&change_note("old", "new"));
    assert!(is_coloured(&project));
    assert!(!is_coloured(project.set("NO_COLOR", "1")));
}
