//! Lines that are sent while a turn runs.

use std::sync::{Mutex, mpsc};

use super::*;
use crate::support::{assert_has, wait_for};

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
