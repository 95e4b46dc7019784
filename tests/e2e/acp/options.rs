//! The model and the effort, as an editor chooses them.

use super::*;

/// An option's current value and its choices.
fn option(response: &Value, category: &str) -> (String, Vec<String>) {
    let mut options = response["result"]["configOptions"]
        .as_array()
        .unwrap()
        .iter();
    let option = options.find(|it| it["category"] == category).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let choices = option["options"].as_array().unwrap().iter();
    (
        text(&option["currentValue"]),
        choices.map(|it| text(&it["value"])).collect(),
    )
}

#[test]
fn the_model_and_the_effort_change_for_one_session() {
    let (project, model) = project(&[text("Fine.")]);
    let mut editor = Editor::start(&project, &[]);
    let (session, other) = (editor.open(&project), editor.open(&project));
    editor.set(&session, "effort", "high");
    let set = editor.set(&session, "model", "vendor/other");
    let (current, listed) = option(&set, "model");
    assert_eq!(current, "vendor/other");
    assert_eq!(listed, ["scripted", "vendor/other", "(more)"]);
    assert_eq!(option(&set, "thought_level").0, "high");
    editor.prompt(&session, "hello");
    editor.prompt(&other, "hello");
    editor.set(&session, "effort", "default");
    editor.prompt(&session, "again");
    let sent = model.requests().into_iter();
    let sent =
        Value::from_iter(sent.map(|it| json!([it.body["model"], it.body["reasoning_effort"]])));
    assert_eq!(
        sent,
        json!([
            ["vendor/other", "high"],
            ["scripted", null],
            ["vendor/other", null]
        ])
    );
}

#[test]
fn a_bad_choice_changes_nothing_and_each_update_has_every_option() {
    let (project, _model) = project(&[text("Fine.")]);
    let mut editor = Editor::start(&project, &["--effort", "low"]);
    let session = editor.open(&project);
    for (id, value, hint) in [
        ("model", " ", "one line"),
        ("model", "a\nb", "one line"),
        ("model", &"x".repeat(257), "256 bytes"),
        ("effort", "heroic", "medium, high"),
        ("colour", "red", "mode, model and effort"),
    ] {
        let error = &editor.set(&session, id, value)["error"];
        assert_eq!(error["code"], -32602);
        assert_has(error["message"].as_str().unwrap(), hint);
    }
    editor.set(&session, "mode", "write");
    let [update] = editor.updates("config_option_update")[..] else {
        panic!("{:#?}", editor.seen)
    };
    let values = [0, 1, 2].map(|index| &update["configOptions"][index]["currentValue"]);
    assert_eq!(values, ["write", "scripted", "low"]);
}

#[test]
fn a_vendors_models_are_listed_without_a_request() {
    let (mut project, model) = (Project::wanting_new(), Model::saying(&["Unasked."]));
    use_anthropic(&mut project, &model);
    let mut editor = Editor::start(&project, &[]);
    let opened = editor.call(
        "session/new",
        json!({ "cwd": project.dir, "mcpServers": [] }),
    );
    let (current, listed) = option(&opened, "model");
    assert!(listed.contains(&current) && listed.iter().any(|it| it == "claude-haiku-4-5"));
    assert!(!listed.iter().any(|it| it.starts_with("gpt")));
    assert!(model.requests().is_empty());
}

#[test]
fn more_lists_the_servers_models_with_their_context() {
    let list = json!({ "data": [{ "id": "quince", "context_length": 8000 }] });
    let (project, model) = project(&[
        Answer::status(404, json!({})),
        Answer::status(200, list),
        text("Fine."),
    ]);
    let mut editor = Editor::start(&project, &[]);
    let session = editor.open(&project);
    assert_has(
        &editor.set(&session, "model", "(more)")["error"].to_string(),
        "HTTP 404",
    );
    let (current, listed) = option(&editor.set(&session, "model", "(more)"), "model");
    assert_eq!(current, "scripted");
    assert_eq!(listed, ["quince", "scripted", "(more)"]);
    editor.set(&session, "model", "quince");
    editor.prompt(&session, "hello");
    assert_eq!(model.requests()[2].body["model"], "quince");
    assert_eq!(editor.updates("usage_update")[0]["size"], 8000);
}

#[test]
fn a_silent_server_holds_up_no_other_request() {
    let (project, model) = project(&[Answer::halting(&[]), text("Fine.")]);
    let mut editor = Editor::start(&project, &[]);
    let session = editor.open(&project);
    let more = json!({ "sessionId": session, "configId": "model", "value": "(more)" });
    let listing = editor.request("session/set_config_option", more);
    wait_for("the request for the list", || !model.requests().is_empty());
    assert_eq!(editor.prompt(&session, "hello"), "end_turn");
    editor.notify("$/cancel_request", json!({ "requestId": listing }));
    assert_eq!(editor.response(listing)["error"]["code"], -32800);
}
