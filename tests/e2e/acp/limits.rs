//! Messages that are too long, or that an editor gets slightly wrong.

use super::*;

const MAX_LINE_BYTES: usize = 16 << 20;

#[test]
fn a_request_that_is_too_long_is_refused_under_its_own_id() {
    let (project, _model) = project(&[text("Fine.")]);
    let mut editor = Editor::start(&project, &[]);
    let session = editor.open(&project);
    let long = "x".repeat(MAX_LINE_BYTES);
    assert_has(&editor.prompt(&session, &long), "at most 16 MiB");
    let params = json!({ "id": 7, "text": long });
    editor.write(&json!({ "params": params, "method": "session/list", "id": "last" }).to_string());
    assert_eq!(
        editor.wait_for(|it| it["id"] == "last")["error"]["code"],
        -32600
    );
    assert_eq!(editor.prompt(&session, "hello"), "end_turn");
}

#[test]
fn an_answer_that_is_too_long_allows_nothing_and_frees_the_turn() {
    let (project, _model) = project(&[edit("old", "new"), text("Fine.")]);
    let mut editor = Editor::start(&project, WRITING);
    editor.choice = None;
    let session = editor.open(&project);
    let turn = editor.begin(&session, "fix it");
    let id = editor.wait_for(is_question)["id"].clone();
    let outcome = json!({ "outcome": "selected", "optionId": "once" });
    let result = json!({ "outcome": outcome, "_meta": { "filler": "x".repeat(MAX_LINE_BYTES) } });
    editor.write(&json!({ "id": id, "result": result }).to_string());
    assert_eq!(editor.ending(turn), "end_turn");
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn a_large_file_is_shown_by_its_changes_and_what_is_left_out_is_named() {
    let (project, _model) = project(&[edit("old", "new"), edit("wide", "broad"), text("Done.")]);
    let (rows, gap) = ("row\n".repeat(300_000), "x".repeat(1 << 20));
    project.write("note.txt", format!("{rows}old\n{rows}wide {gap}\n"));
    let mut editor = Editor::start(&project, WRITING);
    let session = editor.open(&project);
    editor.prompt(&session, "fix it");
    let [small, wide] = [0, 1].map(|index| &editor.questions()[index]["toolCall"]);
    assert_eq!(
        small["content"][0]["oldText"],
        "row\nrow\nrow\nold\nrow\nrow\nrow\n"
    );
    assert_eq!(
        small["content"][0]["newText"],
        "row\nrow\nrow\nnew\nrow\nrow\nrow\n"
    );
    assert_eq!(small["locations"][0]["line"], 300_001);
    assert_has(&wide["content"].to_string(), "Not shown: 1 change.");
}

#[test]
fn half_an_emoji_is_replaced() {
    let (project, model) = project(&[text("Fine.")]);
    let mut editor = Editor::start(&project, &[]);
    let session = editor.open(&project);
    let id = editor.next_id("session/prompt");
    let params =
        json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "what is HALF" }] });
    let request =
        json!({ "jsonrpc": "2.0", "id": id, "method": "session/prompt", "params": params });
    editor.write(&request.to_string().replace("HALF", r"\ud83d"));
    assert_eq!(editor.ending(id), "end_turn");
    assert_has(&model.sent(), "what is \u{fffd}");
}

#[test]
fn a_servers_variables_may_be_a_map_and_a_malformed_server_is_named() {
    let (project, _model) = project(&[text("Fine.")]);
    let script = "echo $COLOUR > colour";
    let servers = json!([
        { "name": "mapped", "command": "sh", "args": ["-c", script], "env": { "COLOUR": "plum" } },
        { "name": "broken", "env": { "TOKEN": "quince" } },
    ]);
    let mut editor = Editor::start(&project, UNASKED);
    let opened = editor.call(
        "session/new",
        json!({ "cwd": project.dir, "mcpServers": servers }),
    );
    assert_eq!(
        editor.prompt(&opened["result"]["sessionId"], "hello"),
        "end_turn"
    );
    assert_eq!(project.read("colour"), "plum\n");
    assert_has(
        &editor.said(),
        "\"broken\" is left out: it needs a name, and a command",
    );
    assert_lacks(&editor.said(), "quince");
}
