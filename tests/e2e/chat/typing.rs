//! Lines that are sent while a turn runs.

use std::sync::{Mutex, mpsc};

use super::*;
use crate::support::{assert_has, assert_lacks, png, wait_for};

/// A model whose first answer waits until the returned sender is dropped.
fn slow_to_start(answers: Vec<Answer>) -> (Project, Model, mpsc::Sender<()>) {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let model = Model::new(move |index, _| {
        let _ = released.lock().unwrap().recv();
        answers[index].clone()
    });
    let mut project = Project::wanting_new();
    project.using(&model);
    (project, model, release)
}

#[test]
fn a_message_reaches_the_model_at_its_next_step_and_stops_the_calls_before_it() {
    let (project, model, release) = slow_to_start(vec![edit("old", "wrong"), text("As you wish.")]);
    let mut chat = Chat::start(&project, UNASKED);
    chat.enter("fix it");
    wait_for("the first request", || model.requests().len() == 1);
    chat.0.type_keys("no, leave it\r");
    chat.0.wait_for("no, leave it  (waiting)");
    drop(release);
    chat.0.wait_for("As you wish.");
    assert_eq!(roles(&model.requests()[1]), "user assistant tool user");
    assert_has(&model.sent(), "Not run: the user has sent a message");
    assert_eq!(
        (last_message(&model), project.read("note.txt")),
        ("\"no, leave it\"".into(), "old\n".into())
    );
}

#[test]
fn a_message_that_the_planner_leaves_is_the_next_turn_and_a_command_waits() {
    let (project, model, release) = slow_to_start(vec![text("One."), text("Two.")]);
    let mut chat = Chat::start(&project, &["chat", "--planner", "pipeline"]);
    chat.enter("first");
    wait_for("the first request", || model.requests().len() == 1);
    chat.0.type_keys("second\r");
    chat.0.wait_for("(waiting)");
    chat.0.type_keys("/cost\r");
    drop(release);
    chat.0.wait_for("2 requests");
    assert_has(&last_message(&model), "second");
}

#[test]
fn up_takes_a_waiting_message_back_and_so_does_esc() {
    let (project, model, _release) = slow_to_start(Vec::new());
    let mut chat = Chat::start(&project, &["chat", "first"]);
    wait_for("the first request", || model.requests().len() == 1);
    for (words, key, typed) in [("quince", "\x1b[A", "› quince"), ("s", "\x1b", "› quinces")] {
        chat.enter(words);
        chat.0.wait_for("(waiting)");
        chat.0.type_keys(key);
        assert_lacks(&chat.0.wait_for_typed(typed), "(waiting)");
    }
    chat.0.wait_for_ending("changed no file.\n\n› quinces");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_half_typed_message_outlives_a_question_and_does_not_answer_it() {
    let (project, model, release) =
        slow_to_start(vec![edit("old", "new"), text("Alas."), text("Noted.")]);
    let mut chat = Chat::start(&project, WRITING);
    chat.enter("fix it");
    wait_for("the first request", || model.requests().len() == 1);
    chat.0.type_keys("y");
    chat.0.wait_for_typed("› y");
    drop(release);
    chat.0.wait_for_ending(QUESTION);
    assert!(chat.0.raw.contains(&7), "no bell has rung");
    chat.exchange("n", "› y");
    chat.say("ellow");
    assert_eq!(
        (
            last_message(&model).contains("yellow"),
            project.read("note.txt")
        ),
        (true, "old\n".into())
    );
}

#[test]
fn a_paste_and_a_picture_reach_a_running_turn_whole() {
    let (project, model, release) = slow_to_start(vec![text("One."), text("Two.")]);
    let (pasted, picture) = (
        "\tline @.env \\\n".repeat(3000),
        project.write_outside("my shot.png", png(4, 4)),
    );
    let mut chat = Chat::start(&project, &["chat", "first"]);
    wait_for("the first request", || model.requests().len() == 1);
    chat.0
        .type_keys(&format!("\x1b[200~{}\x1b[201~", pasted.replace('\n', "\r")));
    chat.0.wait_for_typed("› [paste 1: 3000 lines]");
    chat.0
        .type_keys(&format!("\x1b[200~'{picture}'\x1b[201~\r"));
    chat.0.wait_for("(waiting)");
    drop(release);
    chat.0.wait_for("Two.");
    assert!(model.requests()[1].text().contains(&pasted));
    assert_has(&last_message(&model), "data:image/png");
}

#[test]
fn the_model_keeps_what_it_had_said_before_esc() {
    let begun = Answer::halting(&[
        json!({ "content": "1. Graft.\n\n2. Prune the medlar.\n\n3. Move the" }),
    ]);
    let (project, model) = project(&[begun, text("Very well.")]);
    let mut chat = Chat::start(&project, &["chat", "what now"]);
    chat.0.wait_for("medlar");
    chat.0.type_keys("\x1b");
    chat.0.wait_for_ending(PROMPT);
    chat.say("do the second");
    assert_eq!(roles(&model.requests()[1]), "user assistant user");
    assert_has(&model.requests()[1].text(), "Prune the medlar");
}
