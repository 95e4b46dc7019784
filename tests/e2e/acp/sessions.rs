//! Several sessions, their folders and their past.

use super::*;

#[test]
fn cancelling_one_session_leaves_the_other() {
    let (project, _model) = project(&[
        run(WAIT),
        run("touch waiting; until [ -e go ]; do sleep 0.01; done"),
        text("Done."),
    ]);
    let other = Project::checked_by("true");
    let mut editor = Editor::start(&project, UNASKED);
    let sessions = [editor.open(&project), editor.open(&other)];
    let first = editor.begin(&sessions[0], "wait");
    wait_for("the first command", || project.has("waiting"));
    let queued = editor.begin(&sessions[0], "and then");
    let second = editor.begin(&sessions[1], "wait too");
    wait_for("the second command", || other.has("waiting"));
    editor.notify("session/cancel", json!({ "sessionId": sessions[0] }));
    assert_eq!(
        [editor.ending(first), editor.ending(queued)],
        ["cancelled"; 2]
    );
    assert!(!project.has_processes() && other.has_processes());
    other.write("go", "");
    assert_eq!(editor.ending(second), "end_turn");
    assert_eq!(editor.prompt(&sessions[0], "again"), "end_turn");
}

#[test]
fn each_session_has_its_folders_settings_and_trust() {
    let (trusted, _model) = project(&[
        run("touch made"),
        text("Done."),
        run("touch made"),
        text("No."),
    ]);
    let (stranger, broken) = (Project::wanting_new(), Project::wanting_new());
    for project in [&trusted, &stranger] {
        project.configure(
            json!({ "mode": "autonomous", "permissions": { "shell": { "allow": ["touch *"] } } }),
        );
    }
    broken.write(".brass-agent.json", "{ nope");
    trusted.run(&["trust", "--yes"]).assert_code(0);
    let mut editor = Editor::start(&trusted, &[]);
    editor.choice = Some("reject_once");
    let refused = editor.call(
        "session/new",
        json!({ "cwd": broken.dir, "mcpServers": [] }),
    );
    assert_has(&refused["error"].to_string(), ".brass-agent.json");
    for (project, is_made) in [(&trusted, true), (&stranger, false)] {
        let session = editor.open(project);
        editor.prompt(&session, "make it");
        assert_eq!(project.has("made"), is_made);
        assert_eq!(editor.said().contains("brass-agent trust"), !is_made);
    }
}

#[test]
fn a_session_is_listed_and_replayed_after_a_kill() {
    let (project, model) = project(&[
        edit("old", "new"),
        text("Noted: medlar."),
        run(WAIT),
        text("Welcome back."),
    ]);
    let mut editor = Editor::start(&project, UNASKED);
    let session = editor.open(&project);
    editor.prompt(&session, "remember quince");
    editor.begin(&session, "wait");
    wait_for("the command", || project.has("waiting"));
    drop(editor);
    wait_for("the command's end", || !project.has_processes());

    let mut editor = Editor::start(&project, &[]);
    for filter in [json!({}), json!({ "cwd": project.dir })] {
        let listed = &editor.call("session/list", filter)["result"]["sessions"];
        assert_eq!(
            (&listed[0]["sessionId"], &listed[0]["cwd"]),
            (&session, &json!(project.dir))
        );
    }
    let elsewhere = editor.call("session/list", json!({ "cwd": project.home }));
    assert_eq!(elsewhere["result"]["sessions"], json!([]));
    let named = json!({ "sessionId": session, "cwd": project.dir, "mcpServers": [] });
    assert!(editor.call("session/resume", named.clone())["error"].is_null());
    assert_eq!(editor.said(), "");
    assert!(editor.call("session/load", named.clone())["error"].is_null());
    assert_eq!(editor.text_of("user_message_chunk"), "remember quincewait");
    assert_has(&editor.said(), "Noted: medlar.\n\n**verified**");
    assert_eq!(
        editor.steps(),
        [
            "edit completed: edit_file note.txt",
            &format!("execute failed: run {WAIT}")
        ]
    );
    assert_eq!(editor.prompt(&session, "go on"), "end_turn");
    assert_has(&model.requests().last().unwrap().text(), "Noted: medlar.");
    editor.call("session/close", named);
    assert_has(&editor.prompt(&session, "hello"), "no session");
}

#[test]
fn paths_are_spelled_as_the_editor_spells_its_folder() {
    let (project, model) = project(&[edit("old", "new"), text("Done.")]);
    let link = project.home.join("link");
    std::os::unix::fs::symlink(&project.dir, &link).unwrap();
    let mut editor = Editor::start(&project, UNASKED);
    let opened = editor.call("session/new", json!({ "cwd": link, "mcpServers": [] }));
    let uri = format!("file://{}/note.txt", link.display());
    let prompt = json!([{ "type": "text", "text": "fix" }, { "type": "resource_link", "uri": uri, "name": "x" }]);
    editor.call(
        "session/prompt",
        json!({ "sessionId": opened["result"]["sessionId"], "prompt": prompt }),
    );
    assert_has(&model.sent(), "fix note.txt");
    assert_eq!(
        editor.calls()[0]["content"][0]["path"],
        json!(link.join("note.txt"))
    );
}

#[test]
fn the_editors_servers_serve_one_session_and_end_with_it() {
    let sum = call("mcp__sums__add", json!({ "a": 1200, "b": 34 }));
    let (project, model) = project(&[sum.clone(), sum, text("Done.")]);
    let program = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/mcp/sdk_server.py"
    );
    let servers = json!([
        { "name": "sums", "command": "mcp-python-2", "args": [program], "env": [] },
        { "type": "sse", "name": "old", "url": model.url, "headers": [] },
    ]);
    let mut editor = Editor::start(&project, &[]);
    editor.choice = Some("allow_always");
    let opened = editor.call(
        "session/new",
        json!({ "cwd": project.dir, "mcpServers": servers }),
    );
    let (session, other) = (&opened["result"]["sessionId"], editor.open(&project));
    assert_eq!(editor.prompt(session, "add"), "end_turn");
    assert_has(&model.sent(), "1234");
    assert_has(&editor.said(), "only stdio and http");
    let [question] = editor.questions()[..] else {
        panic!("{:#?}", editor.questions())
    };
    assert_eq!(
        question["toolCall"]["rawInput"],
        json!({ "a": 1200, "b": 34 })
    );
    editor.prompt(&other, "hello");
    assert_lacks(&model.requests().last().unwrap().text(), "mcp__sums");
    assert!(project.has_processes());
    editor.call("session/close", json!({ "sessionId": session }));
    wait_for("the server's end", || !project.has_processes());
}

#[test]
fn a_picture_is_kept_with_its_conversation() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let (project, model) = project(&[text("Orange.")]);
    let data = BASE64_STANDARD.encode(crate::support::png(8, 8));
    let mut editor = Editor::start(&project, UNASKED);
    let session = editor.open(&project);
    let prompt = json!([{"type": "text", "text": "what colour"}, {"type": "image", "mimeType": "image/png", "data": data}]);
    editor.call(
        "session/prompt",
        json!({"sessionId": session, "prompt": prompt}),
    );
    drop(editor);
    project
        .run(&["--planner", "agent", "--continue", "sure?"])
        .assert_code(0);
    assert_has(&model.requests()[1].text(), &data);
}

#[test]
fn a_job_lasts_across_turns_until_its_session_closes() {
    let start = call(
        "run",
        json!({"command": "echo up; cat", "background": true}),
    );
    let (project, model) = project(&[
        start,
        text("Started."),
        call("job", json!({"id": 1, "input": "still here\n"})),
        text("Done."),
    ]);
    let mut editor = Editor::start(&project, UNASKED);
    let session = editor.open(&project);
    editor.prompt(&session, "start it");
    editor.prompt(&session, "is it there?");
    assert_has(
        &model.requests()[3].text(),
        "Still running, as job 1\nstill here",
    );
    editor.call("session/close", json!({ "sessionId": session }));
    wait_for("the end of the job", || !project.has_processes());
}

#[test]
fn a_refused_message_is_taken_out() {
    let refusal = crate::support::Answer::events(&[
        json!({"choices": [{"finish_reason": "content_filter"}]}),
    ]);
    let (project, model) = project(&[refusal, text("Gladly.")]);
    let mut editor = Editor::start(&project, UNASKED);
    let session = editor.open(&project);
    assert_eq!(
        ["first wording", "second wording"].map(|it| editor.prompt(&session, it)),
        ["refusal", "end_turn"]
    );
    assert_lacks(&model.requests()[1].text(), "first wording");
}
