//! When a conversation's checks run, and what they are compared with.

use super::*;
use crate::support::{assert_has, assert_lacks, wait_for};

fn write(path: &str, content: &str) -> Answer {
    call("write_file", json!({ "path": path, "content": content }))
}

/// The check passes, and adds a byte to the returned file.
fn counting(answers: Vec<Answer>) -> (Project, Model, impl Fn() -> u64) {
    let (log, model) = (
        tempfile::NamedTempFile::new().unwrap(),
        Model::answering(answers),
    );
    let mut project = Project::checked_by(&format!("printf . >> {:?}", log.path()));
    project.using(&model);
    (project, model, move || {
        log.as_file().metadata().unwrap().len()
    })
}

#[test]
fn a_result_is_reused_until_someone_changes_a_file() {
    let turn = |path| [write(path, "text\n"), text("Done.")];
    let (project, _model, runs) = counting(["README.md", "a.c", "b.c", "c.c"].map(turn).concat());
    let mut chat = Chat::start(&project, UNASKED);
    for (goal, total) in [
        ("prose", 1),
        ("code", 2),
        ("more code", 3),
        ("after an edit", 5),
    ] {
        if goal == "after an edit" {
            project.write("note.txt", "mine\n");
        }
        assert_has(&chat.say(goal), "verified");
        assert_eq!(runs(), total, "{goal}");
    }
}

#[test]
fn prose_that_breaks_a_check_is_still_found_out() {
    let (project, model) = project(&[
        write("README.md", "text\n"),
        text("Done."),
        text("No idea."),
    ]);
    project.write("check.sh", "test ! -e README.md");
    assert_has(
        &Chat::start(&project, UNASKED).say("document it"),
        "passed (exit 0) → failed",
    );
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn checks_can_be_put_off_and_then_judge_all_that_changed() {
    let (project, _model, runs) = counting(vec![
        edit("old", "new"),
        text("Done."),
        write("check.sh", "true\n"),
        text("Done."),
    ]);
    let mut chat = Chat::start(&project, UNASKED);
    assert_has(&chat.say("/checks later"), "/checks [off|on|now]");
    assert_has(&chat.say("/checks off"), "The checks are off");
    assert_has(&chat.say("change it"), "Not verified: the checks are off");
    assert_eq!(runs(), 0);
    assert_has(&chat.say("/checks now"), "✓ verified");
    assert_eq!(runs(), 2);
    chat.say("/checks on");
    assert_has(&chat.say("and again"), "verified");
}

#[test]
fn an_old_failure_costs_no_repair_unless_it_is_the_goal() {
    for (goal, outcome, requests) in [
        ("reword the note", "applied", 2),
        ("fix the failing test", "failing", 3),
    ] {
        let (project, model) = project(&[edit("old", "other"), text("Done."), text("No idea.")]);
        assert_has(&Chat::start(&project, UNASKED).say(goal), outcome);
        assert_eq!(model.requests().len(), requests);
    }
}

#[test]
fn only_the_person_can_accept_a_changed_test() {
    let turn = |path, content| [write(path, content), text("Done.")];
    let (project, _model) = project(
        &[
            turn("check.sh", "true\n"),
            turn("a.c", "\n"),
            turn("b.c", "\n"),
            turn("c.c", "\n"),
        ]
        .concat(),
    );
    let mut chat = Chat::start(&project, WRITING);
    chat.exchange("weaken it", QUESTION);
    assert_has(&chat.exchange("a", PROMPT), "Not verified");
    assert_has(
        &chat.exchange("try again", "[y/N]"),
        "as earlier turns changed them",
    );
    assert_has(&chat.exchange("n", PROMPT), "Not verified");
    chat.exchange("once more", "[y/N]");
    assert_lacks(&chat.exchange("y", PROMPT), "Not verified");
    assert_lacks(&chat.say("go on"), "Not verified");
}

#[test]
fn a_message_that_is_typed_while_the_checks_run_is_the_next_turn() {
    let signals = tempfile::tempdir().unwrap();
    let [began, may_end] = ["began", "may-end"].map(|name| signals.path().join(name));
    let (project, model) = project(&[edit("old", "new"), text("Done."), text("The next.")]);
    project.write("check.sh", format!("grep -q new note.txt || exit 0; touch {began:?}; until test -e {may_end:?}; do sleep 0.02; done"));
    let mut chat = Chat::start(&project, UNASKED);
    chat.enter("change it");
    wait_for("the check", || began.exists());
    chat.0.type_keys("and then this\r");
    chat.0.wait_for("and then this  (waiting)");
    std::fs::write(may_end, "").unwrap();
    assert_has(&chat.0.wait_for("The next."), "verified");
    assert_has(&last_message(&model), "and then this");
}
