//! What is typed, what is shown, and how a turn ends.

use rustix::process::Signal;

use super::*;
use crate::support::{assert_has, assert_lacks, wait_for};

#[test]
fn each_turn_only_adds_and_a_question_runs_no_check() {
    let (project, model) = project(&[run("cat note.txt"), text("It is old."), text("Just so.")]);
    project.write("check.sh", "touch ran");
    let mut chat = Chat::start(&project, &["chat"]);
    chat.say("what does the note say?");
    chat.say("why?");
    chat.leave();
    let requests = model.requests();
    assert!(messages(&requests[2]).starts_with(messages(&requests[1])));
    assert_eq!(requests[2].body["tools"], requests[1].body["tools"]);
    assert_eq!(roles(&requests[2]), "user assistant tool assistant user");
    assert!(!project.has("ran"));
}

#[test]
fn each_call_of_one_reply_gets_one_line() {
    let calls = Answer::calling(&[
        ("search", json!({ "needle": "old" })),
        ("read_file", json!({ "path": "absent.txt" })),
        ("read_file", json!({ "path": "../outside.txt" })),
        (
            "edit_file",
            json!({ "path": "note.txt", "old": "absent", "new": "" }),
        ),
        (
            "run",
            json!({ "command": format!("echo {}; false", "long ".repeat(30)) }),
        ),
    ]);
    let (project, _model) = project(&[calls, text("Done.")]);
    let screen = Chat::start(&project, UNASKED).say("look");
    let marked: Vec<_> = screen
        .lines()
        .filter(|line| line.starts_with(['!', '✓', '✗']))
        .collect();
    assert_eq!(marked.len(), 5, "{screen}");
    assert!(
        screen.contains("`needle`") && marked[4].contains("…  exit 1"),
        "{screen}"
    );
}

#[test]
fn a_failing_turn_stays_in_place() {
    let (project, _model) = project(&[edit("old", "half"), text("That is a start.")]);
    let mut chat = Chat::start(&project, UNASKED);
    assert_has(&chat.say("fix the test"), "failing");
    assert_eq!(project.read("note.txt"), "half\n");
    chat.say("/undo");
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn ctrl_c_ends_the_turn_and_keeps_its_files() {
    let waiting = run("echo fruit-$((6*7)); touch waiting; sleep 600");
    let (project, model) = project(&[edit("old", "half"), waiting, text("Still here.")]);
    let mut chat = Chat::start(&project, UNASKED);
    chat.enter("begin");
    wait_for("the command", || project.has("waiting"));
    chat.0.type_keys("\x03");
    assert_has(
        &chat.0.wait_for_ending(PROMPT),
        "The files are as the turn left them.",
    );
    assert_has(&chat.say("go on"), "Still here.");
    chat.leave();
    assert_eq!(project.read("note.txt"), "half\n");
    let expected = "user assistant tool assistant tool assistant user";
    assert_eq!(roles(&model.requests()[2]), expected);
    assert_has(&last_message(&model), "interrupted");
    assert_has(&last_message(&model), "fruit-42");
}

#[test]
fn sigterm_ends_the_chat_whether_or_not_a_turn_runs() {
    let (project, _model) = project(&[run("touch waiting; sleep 600")]);
    let mut busy = Chat::start(&project, UNASKED);
    busy.enter("wait");
    wait_for("the command", || project.has("waiting"));
    for mut chat in [busy, Chat::start(&project, UNASKED)] {
        chat.0.signal(Signal::TERM);
        assert_eq!((chat.0.finish().0, chat.0.is_sound()), (143, true));
    }
}

#[test]
fn a_failing_model_ends_only_the_turn() {
    let refusal = Answer::status(400, json!({ "error": { "message": "no such model" } }));
    let (project, model) = project(&[refusal, text("Better.")]);
    let mut chat = Chat::start(&project, &["chat"]);
    assert_has(&chat.say("hello"), "no such model");
    assert_has(&chat.say("again"), "Better.");
    assert_eq!(roles(&model.requests()[1]), "user");
}

#[test]
fn several_lines_are_one_message() {
    let (project, model) = project(&[text("Got them.")]);
    let mut chat = Chat::start(&project, &["chat"]);
    chat.0
        .type_keys("\x1b[200~one\rtwo\x1b[201~\x1b\rthree\\\r");
    chat.enter("four");
    chat.0.wait_for("Got them.");
    assert_eq!(model.requests().len(), 1);
    assert_has(&model.sent(), "one\ntwo\nthree\nfour");
}

#[test]
fn a_mention_is_completed_and_sends_its_file_unless_that_is_secret() {
    let (project, model) = project(&[text("Seen.")]);
    project.write("deep/my plan.txt", "plant a medlar\n");
    project.write(".env", "TOKEN=quince\n");
    let mut chat = Chat::start(&project, &["chat"]);
    chat.say("hello @types/node");
    chat.enter("read @.env");
    chat.0.wait_for("nothing was sent");
    chat.0.type_keys("\x15read @dpl");
    chat.0.wait_for("▸ deep/my plan.txt");
    chat.0.type_keys("\r");
    chat.0.wait_for_ending("@deep/my\\ plan.txt");
    chat.say("please");
    assert_has(&last_message(&model), "plant a medlar");
    assert_lacks(&model.sent(), "quince");
}

#[test]
fn without_a_terminal_chat_says_what_to_use() {
    let output = Project::wanting_new().run(&["chat"]);
    assert_has(&output.assert_code(1).stderr, "--continue");
}
