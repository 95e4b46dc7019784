//! Going back some turns, and dropping some hunks.

use super::*;
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_rewind_takes_back_files_and_words_and_loses_neither() {
    let answers = [
        text("Noted."),
        edit("old", "new"),
        text("One."),
        run("rm mine.txt; echo more >> note.txt"),
        text("Two."),
        text("Afresh."),
    ];
    let (project, model) = project(&answers);
    project.write("mine.txt", "mine\n");
    let mut chat = Chat::start(&project, UNASKED);
    for line in ["remember quince", "try medlar", "try sloe"] {
        chat.say(line);
    }
    project.write("other.txt", "by hand\n");
    assert_has(
        &chat.say("/rewind"),
        "3  remember quince\n  2  try medlar  (verified)\n  1  try sloe",
    );
    assert_has(&chat.say("/rewind 4"), "has 3 turns");
    chat.exchange("/rewind 2", "[y/N]");
    assert_has(&chat.say("n"), "Nothing was changed.");
    assert_has(&chat.exchange("/rewind 2", "[y/N]"), "1 + old");
    let said = chat.exchange("y", "› try medlar");
    assert_eq!(
        ["note.txt", "mine.txt", "other.txt"].map(|it| project.read(it)),
        ["old\n", "mine\n", "by hand\n"]
    );
    chat.0.type_keys("\x15");
    chat.leave();

    Chat::start(&project, &["--continue"]).say("start over");
    let sent = model.requests()[5].text();
    assert!(
        sent.contains("remember quince") && !sent.contains("medlar"),
        "{sent}"
    );
    let id = &said.split("--resume").nth(1).unwrap().trim()[..8];
    let mut chat = Chat::start(&project, &[UNASKED, &["--resume", id]].concat());
    assert_has(&chat.0.contents(), "try sloe");
    chat.say("/redo");
    chat.say("/redo");
    assert_eq!(
        (project.read("note.txt"), project.has("mine.txt")),
        ("new\nmore\n".into(), false)
    );
}

#[test]
fn a_rewind_leaves_what_the_person_has_changed_since() {
    let (project, _model) = project(&[edit("old", "new"), text("Done.")]);
    let mut chat = Chat::start(&project, UNASKED);
    chat.say("fix it");
    project.write("note.txt", "mine\n");
    chat.exchange("/rewind 1", "[y/N]");
    assert_has(&chat.exchange("y", "› fix it"), "left as it is");
    assert_eq!(project.read("note.txt"), "mine\n");
}

#[test]
fn a_review_drops_hunks_tells_the_model_and_judges_what_is_left() {
    let middle = String::from_iter((0..10).map(|number| format!("{number}\r\n")));
    let extra = call(
        "write_file",
        json!({ "path": "extra.txt", "content": "extra\n" }),
    );
    let (project, model) = project(&[
        edit("old", "new"),
        edit("end", "finish"),
        extra,
        text("Done."),
        text("I see."),
    ]);
    project.write("note.txt", format!("old\r\n{middle}end"));
    project.write("check.sh", "grep -q new note.txt");
    let mut chat = Chat::start(&project, UNASKED);
    assert_has(&chat.say("fix the failing test"), "✓ verified");

    assert_has(&chat.exchange("/review", "1 of 3? [Y/n/b/q]"), "+ extra");
    chat.exchange("n", "2 of 3? [Y/n/b/q]");
    chat.exchange("y", "3 of 3? [Y/n/b/q]");
    assert_has(&chat.say("n"), "✓ verified");
    assert_eq!(
        (project.read("note.txt"), project.has("extra.txt")),
        (format!("new\r\n{middle}end"), false)
    );
    chat.say("why?");
    assert_has(&last_message(&model), "-finish");

    chat.say("/undo");
    chat.exchange("/review", "1 of 3? [Y/n/b/q]");
    chat.exchange("y", "2 of 3? [Y/n/b/q]");
    chat.exchange("n", "3 of 3? [Y/n/b/q]");
    assert_lacks(&chat.say("q"), "✓ verified");
    assert_eq!(project.read("note.txt"), format!("old\r\n{middle}finish"));
}
