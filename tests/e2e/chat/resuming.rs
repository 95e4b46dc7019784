//! Conversations that outlive their process.

use rustix::process::Signal;

use super::*;
use crate::support::{assert_has, assert_lacks, wait_for};

#[test]
fn a_kill_in_mid_call_loses_nothing_and_another_model_goes_on() {
    let waiting = run("touch waiting; sleep 600");
    let (project, model) = project(&[run("echo fruit-$((6*7))"), waiting, text("Welcome back.")]);
    let mut chat = Chat::start(&project, UNASKED);
    chat.enter("remember quince");
    wait_for("the command", || project.has("waiting"));
    drop(chat);

    let mut chat = Chat::start(&project, &["chat", "--resume", "--model", "other"]);
    chat.say("go on");
    let request = &model.requests()[2];
    assert_eq!(request.body["model"], "other");
    assert_eq!(
        roles(request),
        "user assistant tool assistant tool assistant user"
    );
    for said in ["remember quince", "fruit-42", "was killed"] {
        assert_has(&request.text(), said);
    }
    chat.0.signal(Signal::HUP);
    chat.0.finish();
}

#[test]
fn conversations_are_listed_and_resumed_by_id_with_their_changes() {
    let (project, model) = project(&[edit("old", "new"), text("Noted.")]);
    let mut chat = Chat::start(&project, UNASKED);
    chat.say("fix the note");
    chat.say("/clear");
    chat.say(&format!("my key is {}", Model::KEY));
    chat.leave();
    assert_lacks(&model.requests()[2].text(), "fix the note");

    let listed = project.run(&["chat", "--list", "--json"]).json();
    assert_has(listed[0]["title"].as_str().unwrap(), "my key is [REDACTED");
    let mut chat = Chat::start(
        &project,
        &["chat", "--resume", listed[1]["id"].as_str().unwrap()],
    );
    assert_has(&chat.0.wait_for("verified"), "› fix the note");
    assert_has(&chat.say("/diff"), "1 - old\n  1 + new");
    chat.0.type_keys("\x1b[A\x1b[A");
    chat.0.wait_for("› my key is [REDACTED");
}

#[test]
fn a_chat_goes_on_with_a_run_and_a_run_with_that_chat() {
    let answers = [
        text("Quince."),
        call("read_file", json!({ "path": "note.txt" })),
        text("Damson."),
        text("Sloe."),
    ];
    let (project, model) = project(&answers);
    project
        .state(&[], "name a fruit")
        .assert_ends("answered", 0);
    let mut chat = Chat::start(&project, &["--continue"]);
    chat.say("another");
    assert_has(&chat.leave(), "name a fruit");
    assert_has(&model.requests()[1].text(), "Quince.");
    project
        .state(&["--continue"], "one more")
        .assert_ends("answered", 0);
    // A planner without tools is sent no tool call.
    assert_eq!(
        roles(&model.requests()[3]),
        "user assistant user assistant user"
    );
    assert_has(&model.requests()[3].text(), "Damson.");
}

#[test]
fn a_conversation_of_another_folder_is_picked_from_a_list_and_looks_as_it_did() {
    let (project, _model) = project(&[text("Hello."), run("seq 9"), text("Counted.")]);
    project.write("shop/package.json", "{}");
    let mut chat = Chat::start(&project, &["chat"]);
    chat.say("greet me");
    let mut chat = Chat::start(&project, &[UNASKED, &["--cwd", "shop"]].concat());
    let shown = chat.say("count the pears");
    assert_has(&shown, "│ 9");
    chat.leave();

    let mut terminal = Terminal::start(&project, 80, &["chat", "--resume"]);
    assert_has(&terminal.wait_for("greet me"), "just now, in shop");
    terminal.type_keys("pears\r");
    let screen = terminal.wait_for_ending(PROMPT);
    assert_has(&screen, &shown);
    assert_has(&screen, "goes on in");
}
