//! The commands that begin with a slash.

use super::*;
use crate::commits::{committed, git};
use crate::support::{assert_has, assert_lacks};

#[test]
fn the_model_hears_once_of_each_undo_and_redo() {
    let (project, model) = project(&[edit("old", "new"), text("Done.")]);
    let mut chat = Chat::start(&project, WRITING);
    chat.exchange("fix it", QUESTION);
    chat.say("y");
    chat.exchange("/undo", "[y/N]");
    assert_has(&chat.say("y"), "/redo");
    assert_has(&chat.say("/diff"), "no change");
    chat.say("and now?");
    assert_has(&last_message(&model), "undid the changes");
    chat.say("really?");
    assert_lacks(&last_message(&model), "undid");
    project.run(&["redo", "--yes"]).assert_code(0);
    chat.say("once more");
    assert_has(&last_message(&model), "brought back");
}

#[test]
fn diff_sums_up_the_turns() {
    let answers = [
        edit("old", "new"),
        text("One."),
        run("echo more >> note.txt"),
        text("Two."),
    ];
    let (project, _model) = project(&answers);
    let mut chat = Chat::start(&project, UNASKED);
    chat.say("first");
    chat.say("second");
    assert_has(
        &chat.say("/diff"),
        "1 - old\n  1 + new\n  2 + more\n\nnote.txt +2 -1",
    );
}

#[test]
fn check_mode_model_and_cost_ask_no_model() {
    let (project, model) = project(&[text("I see.")]);
    let mut chat = Chat::start(&project, &["chat"]);
    for (line, shown) in [
        ("/check", "✗ sh check.sh"),
        ("/mode wrong", "the modes are"),
        ("/mode read-only", "nothing is written or run"),
        ("/model nobody small", "nobody"),
        ("/model small", "small at openai-compatible"),
        ("/cost", "No model was asked"),
        ("/udno", "Did you mean /undo?"),
        ("/undo 3", "too many words"),
        ("/undo", "nothing to undo"),
        ("/help", "/compact"),
    ] {
        assert_has(&chat.say(line), shown);
    }
    assert_eq!(
        Vec::from_iter(model.requests().into_iter().map(|it| it.path)),
        ["/v1/models"]
    );
    chat.say("/etc/hosts is odd");
    assert_eq!(model.requests()[1].body["model"], "small");
    assert_has(&model.sent(), "The user ran the checks.");
    chat.say("go on");
    assert_has(&chat.say("/cost"), "2 requests, 200 tokens in, 40 out");
    chat.0.type_keys("/exi\t\r");
    assert_eq!(chat.0.finish().0, 0);
}

#[test]
fn compact_shortens_what_is_sent_from_then_on() {
    let (project, model) = project(&[
        text("A long story."),
        text("In short: medlar."),
        text("Yes."),
    ]);
    let mut chat = Chat::start(&project, &["chat"]);
    chat.say("tell me");
    assert_has(&chat.say("/compact"), "The conversation went from");
    chat.leave();
    Chat::start(&project, &["chat", "--resume"]).say("go on");
    let sent = model.requests()[2].text();
    assert!(
        sent.contains("medlar") && !sent.contains("A long story."),
        "{sent}"
    );
}

#[test]
fn commit_takes_the_turns_that_are_in_place_also_after_a_resume() {
    let more = call(
        "write_file",
        json!({ "path": "more.txt", "content": "more\n" }),
    );
    let answers = [
        edit("old", "new"),
        text("One."),
        more,
        text("Two."),
        edit("new", "bad"),
        text("Three."),
    ];
    let (mut project, model) = (
        committed(&[("mine.txt", "1\n")]),
        Model::answering(answers.to_vec()),
    );
    project.using(&model).write("mine.txt", "2\n");
    let mut chat = Chat::start(&project, UNASKED);
    assert_has(&chat.say("/commit"), "no change left");
    chat.say("renew the note");
    chat.leave();
    let mut chat = Chat::start(&project, &[UNASKED, &["--resume"]].concat());
    chat.say("add more");
    chat.say("spoil it");
    assert_has(&chat.say("/commit"), "ended as failing");
    chat.say("/undo");
    assert_has(&chat.say("/commit main"), "main already exists");
    assert_has(
        &chat.say("/commit topic -m Renew it; add $more"),
        "on topic",
    );
    assert_has(&chat.say("/commit"), "no change left");
    assert_eq!(git(&project, "status --short"), " M mine.txt\n");
    let commit = git(&project, "show --format=%B --name-only");
    assert!(commit.starts_with("Renew it; add $more\n"), "{commit}");
    assert!(commit.ends_with("\nmore.txt\nnote.txt\n"), "{commit}");
}

#[test]
fn commit_shows_the_models_message_first_and_holds_only_what_is_in_the_files() {
    let more = call(
        "write_file",
        json!({ "path": "more.txt", "content": "more\n" }),
    );
    let answers = [
        edit("old", "new"),
        more,
        text("Done."),
        text("Renew the note"),
    ];
    let (mut project, model) = (committed(&[]), Model::answering(answers.to_vec()));
    let mut chat = Chat::start(project.using(&model), &["chat", "--mode", "autonomous"]);
    chat.exchange("renew it", QUESTION);
    chat.say("a");
    std::fs::remove_file(project.dir.join("more.txt")).unwrap();
    assert_has(&chat.exchange("/commit", "[y/N]"), "Renew the note");
    chat.say("n");
    assert_eq!(git(&project, "log --format=%s"), "start\n");
    chat.exchange("/commit", "[y/N]");
    chat.say("y");
    assert_has(&model.requests()[3].text(), "+new");
    assert_eq!(
        git(&project, "show --format=%s --name-only"),
        "Renew the note\n\nnote.txt\n"
    );
}

#[test]
fn compact_works_under_the_planners_that_keep_no_transcript() {
    for planner in ["pipeline", "explore"] {
        let (project, model) =
            project(&[text("All about medlars."), text("Short."), text("Fine.")]);
        let mut chat = Chat::start(&project, &["chat", "--planner", planner]);
        chat.say("tell me");
        assert_has(&chat.say("/compact"), "The conversation went from");
        chat.say("go on");
        let sent = model.requests()[2].text();
        assert_has(&sent, "Short.");
        assert_lacks(&sent, "medlars");
    }
}
