//! Who is asked, and what an answer allows.

use super::*;
use crate::support::{assert_has, assert_lacks, wait_for};

#[test]
fn yes_alone_writes_nothing_and_a_person_switches_the_mode() {
    let (project, _model) = project(&[edit("old", "new"), run("touch made"), text("Done.")]);
    let mut chat = Chat::start(&project, &["chat", "--yes"]);
    assert_has(&chat.exchange("fix it", QUESTION), "+ new");
    assert_eq!(project.read("note.txt"), "old\n");
    assert_has(&chat.say("y"), "verified");
    assert!(project.has("made"));
    assert_has(&chat.say("/mode"), "autonomous");
}

#[test]
fn read_only_and_no_input_never_ask() {
    for flags in [["chat", "--mode=read-only"], ["chat", "--no-input"]] {
        let (project, _model) = project(&[edit("old", "new"), run("touch made"), text("Alas.")]);
        assert_lacks(&Chat::start(&project, &flags).say("fix it"), QUESTION);
        assert!(project.read("note.txt") == "old\n" && !project.has("made"));
    }
}

#[test]
fn other_words_refuse_and_go_to_the_model() {
    let (project, model) = project(&[edit("old", "new"), text("As you wish.")]);
    project.write("check.sh", "touch ran");
    let mut chat = Chat::start(&project, &["chat"]);
    chat.exchange("fix it", QUESTION);
    assert_lacks(&chat.say("yes but say quince"), "error");
    assert_has(&last_message(&model), "The user said: yes but say quince");
    assert_has(&chat.say("/mode"), "propose");
    assert!(project.read("note.txt") == "old\n" && !project.has("ran"));
}

#[test]
fn always_covers_its_kind_in_later_turns_and_no_other() {
    let (project, _model) = project(&[
        edit("old", "half"),
        run("touch a b"),
        edit("half", "new"),
        text("One."),
        run("touch a c 2>&1 | tail -1"),
        run("touch a d && rm note.txt"),
        text("Two."),
    ]);
    let mut chat = Chat::start(&project, WRITING);
    assert_has(&chat.exchange("begin", QUESTION), "always allow edits");
    assert_has(&chat.exchange("a", QUESTION), "always allow `touch a *`");
    assert_has(&chat.say("a"), "verified");
    assert_has(&chat.exchange("go on", QUESTION), "rm note.txt");
    chat.say("n");
    assert!(project.has("c") && !project.has("d") && project.has("note.txt"));
}

#[test]
fn a_yes_lifts_no_deny_rule() {
    let (project, model) = project(&[run("rm note.txt"), text("Alas.")]);
    project.configure_user(json!({ "permissions": { "shell": { "deny": ["rm *"] } } }));
    assert_lacks(&Chat::start(&project, &["chat"]).say("tidy up"), QUESTION);
    assert_has(&last_message(&model), "deny");
}

#[test]
fn ctrl_c_at_a_question_refuses_it() {
    let (project, _model) = project(&[edit("old", "new"), text("Hello.")]);
    let mut chat = Chat::start(&project, WRITING);
    chat.exchange("fix it", QUESTION);
    chat.0.type_keys("\x03");
    assert_has(&chat.0.wait_for_ending(PROMPT), "changed no file");
    assert_has(&chat.say("hello"), "Hello.");
}

#[test]
fn the_writers_lock_is_held_from_the_yes_to_the_end_of_the_turn() {
    let waiting = run("touch waiting; until test -e go; do sleep 0.05; done");
    let (project, _model) = project(&[waiting, text("Done.")]);
    let is_locked = || {
        project
            .run(&["redo", "--yes"])
            .stderr
            .contains("another run")
    };
    let mut chat = Chat::start(&project, &["chat"]);
    chat.exchange("wait", QUESTION);
    assert!(!is_locked());
    chat.enter("y");
    wait_for("the command", || project.has("waiting"));
    assert!(is_locked());
    project.write("go", "");
    chat.0.wait_for_ending(PROMPT);
    assert!(!is_locked());
}

#[test]
fn a_kept_answer_holds_in_later_chats_until_it_is_removed() {
    let answers = ["a", "b", "c"].map(|name| [run(&format!("cp note.txt {name}")), text("Done.")]);
    let (project, _model) = project(&answers.concat());
    let mut chat = Chat::start(&project, WRITING);
    chat.exchange("one", QUESTION);
    chat.say("k");
    chat.leave();
    let mut chat = Chat::start(&project, WRITING);
    chat.say("two");
    assert!(project.has("b"));
    assert_has(
        &chat.say("/permissions"),
        "1. `cp note.txt *`, in this repository",
    );
    assert_has(&chat.say("/permissions remove 2"), "no rule 2");
    assert_lacks(&chat.say("/permissions remove 1"), "cp note.txt");
    chat.exchange("three", QUESTION);
}
