//! A missing or refused key, and the login that an editor runs in a terminal.

use super::*;
use crate::support::Terminal;

fn methods(editor: &mut Editor, capabilities: Value) -> Value {
    let hello = json!({ "protocolVersion": 1, "clientCapabilities": capabilities });
    editor.call("initialize", hello)["result"]["authMethods"].clone()
}

fn without_key(model: &Model) -> Project {
    let mut project = Project::wanting_new();
    use_anthropic(&mut project, model);
    // No request of the first start may reach an Ollama of this machine.
    project.unset("ANTHROPIC_API_KEY").set(
        "OLLAMA_HOST",
        &Model::answering(vec![Answer::status(404, json!({}))]).url,
    );
    project
}

fn type_key(mut terminal: Terminal, key: &str) {
    terminal.wait_for("The key for http://127.0.0.1");
    terminal.type_keys(&format!("{key}\r"));
    assert_eq!(terminal.finish().0, 0);
    assert_lacks(&String::from_utf8_lossy(&terminal.raw), key);
}

#[test]
fn only_an_editor_with_a_terminal_is_offered_the_login() {
    let (project, _model) = project(&[text("Fine.")]);
    let mut editor = Editor::start(&project, &["--mode", "write"]);
    assert_eq!(methods(&mut editor, json!({})), json!([]));
    let earlier = methods(&mut editor, json!({ "_meta": { "terminal-auth": true } }));
    let command = &earlier[0]["_meta"]["terminal-auth"];
    assert_eq!(command["command"], json!(binary().canonicalize().unwrap()));
    assert_eq!(
        command["args"],
        json!(["acp", "--mode", "write", "--login"])
    );
    let mut confirm = |id| editor.call("authenticate", json!({ "methodId": id }));
    assert_eq!(confirm("login")["result"], json!({}));
    assert_eq!(confirm("other")["error"]["code"], -32602);
    assert_has(
        &project.run(&["acp", "--login"]).assert_code(1).stderr,
        "needs a terminal",
    );
}

#[test]
fn a_session_opens_after_the_offered_login() {
    let model = Model::answering(vec![claude_says("Hello.")]);
    let project = without_key(&model);
    let mut editor = Editor::start(&project, &[]);
    let method = &methods(&mut editor, json!({ "auth": { "terminal": true } }))[0];
    assert_eq!(method["type"], "terminal");
    let refused = editor.call(
        "session/new",
        json!({ "cwd": project.dir, "mcpServers": [] }),
    );
    assert_eq!(refused["error"]["code"], -32000);

    let args = ["acp", method["args"][0].as_str().unwrap()];
    let mut abandoned = Terminal::start(&project, 80, &args);
    abandoned.wait_for("▸ Anthropic");
    abandoned.type_keys("\x03");
    assert_ne!(abandoned.finish().0, 0);
    let mut terminal = Terminal::start(&project, 80, &args);
    terminal.wait_for("▸ Anthropic");
    terminal.type_keys("\r");
    type_key(terminal, Model::KEY);
    let session = editor.open(&project);
    assert_eq!(editor.prompt(&session, "hello"), "end_turn");
    assert_eq!(model.requests()[0].headers["x-api-key"], Model::KEY);
}

#[test]
fn a_vendor_that_is_named_without_its_key_asks_for_a_login() {
    let model = Model::saying(&["Unasked."]);
    let mut project = without_key(&model);
    project.unset("ANTHROPIC_BASE_URL");
    let mut editor = Editor::start(&project, &["--provider", "anthropic"]);
    let error = &editor.call(
        "session/new",
        json!({ "cwd": project.dir, "mcpServers": [] }),
    )["error"];
    assert_eq!(error["code"], -32000);
    assert_has(error["message"].as_str().unwrap(), "ANTHROPIC_API_KEY");
    assert!(model.requests().is_empty());
}

#[test]
fn an_open_session_goes_on_with_the_key_that_replaces_a_refused_one() {
    let model = Model::new(|_, request| match request.headers["x-api-key"].as_str() {
        Model::KEY => claude_says("Hello."),
        _ => Answer::status(401, json!({ "error": { "message": "that key is stale" } })),
    });
    let project = without_key(&model);
    let first = ["--login", "--provider", "anthropic"];
    type_key(
        Terminal::start(&project, 80, &first),
        "a-stale-key-0123456789",
    );
    let mut editor = Editor::start(&project, &[]);
    let session = editor.open(&project);
    let refused = editor.begin(&session, "hello");
    assert_eq!(editor.response(refused)["error"]["code"], -32000);
    type_key(
        Terminal::start(&project, 80, &["acp", "--login"]),
        Model::KEY,
    );
    assert_eq!(
        editor.prompt(&session, &format!("what is {}", Model::KEY)),
        "end_turn"
    );
    assert_lacks(&model.sent(), Model::KEY);
}
