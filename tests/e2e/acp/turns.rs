//! What an editor sends, sees and is asked within one session.

use super::*;

#[test]
fn each_step_is_a_call_with_its_kind_place_and_status() {
    let thinking = Answer::events(&[
        json!({ "choices": [{ "delta": { "reasoning_content": "Let me see." } }] }),
        json!({ "choices": [{ "delta": { "content": "Done." }, "finish_reason": "stop" }] }),
    ]);
    let (project, _model) = project(&[
        call("read_file", json!({ "path": "note.txt" })),
        call("shout", json!({})),
        edit("absent", "new"),
        run("echo one\nexit 3"),
        edit("old", "new"),
        thinking,
    ]);
    let mut editor = Editor::start(&project, UNASKED);
    let session = editor.open(&project);
    assert_eq!(editor.prompt(&session, "fix it"), "end_turn");
    assert_eq!(
        editor.steps(),
        [
            "read completed: read note.txt",
            "other failed: shout",
            "edit failed: edit",
            "execute failed: $ echo one …",
            "edit completed: edit note.txt",
            "execute failed: sh check.sh",
            "execute completed: sh check.sh",
            "execute completed: sh check.sh",
        ]
    );
    let (calls, path) = (editor.calls(), project.dir.join("note.txt"));
    assert_eq!(calls[0]["locations"], json!([{ "path": path }]));
    let printed = calls[3]["content"][0]["content"]["text"].as_str().unwrap();
    assert!(printed.starts_with("```\none\nexit 3, "), "{printed}");
    let diff = json!({ "type": "diff", "path": path, "oldText": "old\n", "newText": "new\n" });
    assert_eq!(calls[4]["content"], json!([diff]));
    assert_eq!(editor.text_of("agent_thought_chunk"), "Let me see.");
    assert_has(&editor.said(), "Done.\n\n**verified**\n\n```\nproof  fixed");
}

#[test]
fn the_first_yes_switches_the_mode_and_only_a_person_gives_it() {
    for (choice, content, modes) in [("reject_once", "old\n", 0), ("allow_once", "new\n", 1)] {
        let (project, _model) = project(&[edit("old", "new"), text("Done.")]);
        let mut editor = Editor::start(&project, &["--yes"]);
        editor.choice = Some(choice);
        let session = editor.open(&project);
        editor.prompt(&session, "fix it");
        assert_eq!(project.read("note.txt"), content);
        assert_eq!(
            editor.questions()[0]["options"][0]["name"],
            "Allow, and switch to autonomous mode"
        );
        assert_has(&editor.said(), "also switches to autonomous mode");
        assert_eq!(editor.updates("current_mode_update").len(), modes);
    }
}

#[test]
fn always_covers_its_kind_and_a_command_is_shown_whole() {
    let answers = [
        edit("old", "mid"),
        edit("mid", "new"),
        run("touch a\ntouch \u{202e}b"),
        text("Done."),
    ];
    let (project, _model) = project(&answers);
    let mut editor = Editor::start(&project, WRITING);
    editor.choice = Some("allow_always");
    let session = editor.open(&project);
    editor.prompt(&session, "fix it");
    let questions = editor.questions();
    assert_eq!(questions.len(), 2);
    assert_eq!(questions[0]["options"][1]["name"], "Always allow edits");
    for part in ["title", "content"] {
        assert_has(
            &questions[1]["toolCall"][part].to_string(),
            "touch <U+202E>b",
        );
    }
}

#[test]
fn the_editor_sets_the_mode_in_either_way() {
    let (project, _model) = project(&[
        edit("old", "new"),
        text("No."),
        edit("old", "new"),
        text("Done."),
    ]);
    let mut editor = Editor::start(&project, &[]);
    let session = editor.open(&project);
    let option = |value| json!({ "sessionId": session, "configId": "mode", "value": value });
    assert_eq!(
        editor.call("session/set_config_option", option("bold"))["error"]["code"],
        -32602
    );
    let set = editor.call("session/set_config_option", option("read-only"));
    assert_eq!(
        set["result"]["configOptions"][0]["currentValue"],
        "read-only"
    );
    editor.prompt(&session, "fix it");
    assert!(editor.questions().is_empty() && project.read("note.txt") == "old\n");
    editor.call(
        "session/set_mode",
        json!({ "sessionId": session, "modeId": "write" }),
    );
    editor.prompt(&session, "fix it");
    assert_eq!(editor.questions()[0]["options"][0]["name"], "Allow");
    assert_eq!(project.read("note.txt"), "new\n");
}

#[test]
fn a_question_ends_with_its_turn_and_a_late_yes_does_nothing() {
    for lowers_the_mode in [false, true] {
        let (project, _model) = project(&[edit("old", "new"), text("Fine.")]);
        let mut editor = Editor::start(&project, WRITING);
        editor.choice = None;
        let session = editor.open(&project);
        let model_access = editor.begin(&session, "fix it");
        let question = editor.wait_for(is_question);
        if lowers_the_mode {
            editor.call(
                "session/set_mode",
                json!({ "sessionId": session, "modeId": "read-only" }),
            );
        } else {
            editor.notify("$/cancel_request", json!({ "requestId": model_access }));
        }
        assert_eq!(editor.ending(model_access), "cancelled");
        let yes = json!({ "outcome": { "outcome": "selected", "optionId": "once" } });
        editor.write(&json!({ "jsonrpc": "2.0", "id": question["id"], "result": yes }).to_string());
        assert_eq!(editor.prompt(&session, "and now?"), "end_turn");
        assert_eq!(editor.steps(), ["edit failed: edit note.txt"]);
        assert_eq!(project.read("note.txt"), "old\n");
    }
}

#[test]
fn a_failing_model_is_an_error_in_the_vendors_words_and_a_limit_a_stop_reason() {
    let refusal = Answer::status(401, json!({ "error": { "message": "that key is stale" } }));
    let (project, _model) = project(&[refusal, text("Fine."), call("list_files", json!({}))]);
    let mut editor = Editor::start(&project, &["--max-steps", "2"]);
    let session = editor.open(&project);
    assert_has(&editor.prompt(&session, "hello"), "that key is stale");
    assert_eq!(editor.prompt(&session, "again"), "end_turn");
    assert_eq!(editor.prompt(&session, "look around"), "max_turn_requests");
    assert_has(&editor.said(), "--max-steps");
}

#[test]
fn links_and_embedded_text_reach_the_model_but_no_secret_file() {
    let (project, model) = project(&[text("I see.")]);
    project.write("far away/pear.txt", "a linked medlar\n");
    project.write(".env", "WORD=quince\n");
    let mut editor = Editor::start(&project, &[]);
    let session = editor.open(&project);
    let uri = |path: &str| format!("file://{}/{path}", project.dir.display());
    let link = |uri: &str| json!({ "type": "resource_link", "uri": uri, "name": "x" });
    let held = |uri: &str, text: &str| json!({ "type": "resource", "resource": { "uri": uri, "text": text } });
    let mut send = |blocks: Value| {
        let id = editor.request(
            "session/prompt",
            json!({ "sessionId": session, "prompt": blocks }),
        );
        editor.ending(id)
    };
    assert_has(&send(json!([link(&uri(".env"))])), "secrets");
    assert_has(&send(json!([held(&uri(".env"), "WORD=quince")])), "secrets");
    assert_has(
        &send(json!([held("zed:///x", &"x ".repeat(1 << 20))])),
        "1 MiB",
    );
    assert_has(
        &send(json!([{ "type": "image", "data": "", "mimeType": "image/png" }])),
        "no PNG",
    );
    assert!(model.requests().is_empty());
    let outside = format!("file://{}", project.write_outside("other.txt", "a sloe"));
    let blocks = json!([
        { "type": "text", "text": "compare " },
        link(&uri("far%20away/pear.txt")),
        { "type": "text", "text": "with" },
        held(&uri("note.txt#L1:1"), "an unsaved damson"),
        link(&outside),
    ]);
    assert_eq!(send(blocks), "end_turn");
    let sent = model.sent();
    assert_has(
        &sent,
        &format!("compare far away/pear.txt with note.txt#L1:1 {outside}"),
    );
    assert_has(&sent, "a linked medlar");
    assert_has(&sent, "an unsaved damson");
    assert_lacks(&sent, "a sloe");
}

#[test]
fn a_failing_turn_stays_until_the_editor_undoes_it() {
    let (project, model) = project(&[edit("old", "wrong"), text("Done.")]);
    let mut editor = Editor::start(&project, UNASKED);
    let session = editor.open(&project);
    editor.prompt(&session, "fix the test");
    assert_has(&editor.said(), "**failing**");
    assert_has(&editor.prompt(&session, "/commit"), "ended as failing");
    for (choice, line, content) in [
        ("reject_once", "/undo", "wrong\n"),
        ("allow_once", "/undo", "old\n"),
        ("allow_once", "/redo", "wrong\n"),
    ] {
        editor.choice = Some(choice);
        assert_eq!(editor.prompt(&session, line), "end_turn");
        assert_eq!(project.read("note.txt"), content);
    }
    editor.prompt(&session, "/check");
    editor.prompt(&session, "/review it");
    assert_has(&model.sent(), "The user ran the checks.");
    assert_has(&model.sent(), "/review it");
    assert_has(
        &editor.updates("available_commands_update")[0].to_string(),
        "\"undo\"",
    );
}

#[test]
fn a_link_to_a_selection_sends_those_lines() {
    let (project, model) = project(&[text("I see.")]);
    project.write("fruit.txt", "apple\nquince\nmedlar\nsloe\n");
    let mut editor = Editor::start(&project, &[]);
    let session = editor.open(&project);
    let uri = format!("file://{}/fruit.txt#L2:3", project.dir.display());
    let prompt = json!([{ "type": "text", "text": "explain" }, { "type": "resource_link", "uri": uri, "name": "x" }]);
    editor.call(
        "session/prompt",
        json!({ "sessionId": session, "prompt": prompt }),
    );
    assert_has(&model.sent(), "explain fruit.txt:2-3");
    let sent = model.sent();
    let (_, selection) = sent.split_once("fruit.txt, lines 2-3").unwrap();
    let lines = Vec::from_iter(selection.lines().take(6));
    assert!(
        lines.contains(&"quince") && lines.contains(&"medlar"),
        "{lines:?}"
    );
    assert!(
        !lines.contains(&"apple") && !lines.contains(&"sloe"),
        "{lines:?}"
    );
}
