//! The tokens and the cost that an editor shows.

use super::*;

/// The latest update, as in "120 of 8000, 0.25 USD".
fn shown(editor: &Editor) -> String {
    let update = editor.updates("usage_update").pop().unwrap();
    let cost = update["cost"]["amount"].as_f64().map(|amount| {
        format!(
            ", {amount:.2} {}",
            update["cost"]["currency"].as_str().unwrap()
        )
    });
    format!(
        "{} of {}{}",
        update["used"],
        update["size"],
        cost.unwrap_or_default()
    )
}

#[test]
fn the_cost_adds_up_over_turns_sub_agents_commands_and_processes() {
    let task =
        json!({ "type": "tool_use", "id": "one", "name": "task", "input": { "prompt": "look" } });
    let model = Model::answering(vec![
        claude_says("Hello."),
        claude(task),
        claude_says("Fine."),
    ]);
    let mut project = Project::wanting_new();
    use_anthropic(&mut project, &model);
    let flags = ["--model", PRICED_MODEL];
    let mut editor = Editor::start(&project, &flags);
    let session = editor.open(&project);
    editor.prompt(&session, "hello");
    assert_eq!(shown(&editor), "51000 of 1000000, 0.22 USD");

    let delegating = editor.begin(&session, "have a look");
    let usage = &editor.response(delegating)["result"]["usage"];
    assert_eq!(
        [
            &usage["inputTokens"],
            &usage["outputTokens"],
            &usage["totalTokens"]
        ],
        [150_000, 3000, 153_000]
    );
    assert_eq!(shown(&editor), "51000 of 1000000, 0.88 USD");

    assert_eq!(editor.prompt(&session, "/compact"), "end_turn");
    assert_has(&shown(&editor), " of 1000000, 1.10 USD");
    assert_lacks(&shown(&editor), "51000");
    drop(editor);

    let mut editor = Editor::start(&project, &flags);
    editor.call(
        "session/resume",
        json!({ "sessionId": session, "cwd": project.dir }),
    );
    editor.wait_for(|it| it["params"]["update"]["sessionUpdate"] == "usage_update");
    assert_has(&shown(&editor), "1.10 USD");
    editor.prompt(&session, "go on");
    assert_eq!(shown(&editor), "51000 of 1000000, 1.32 USD");
}

#[test]
fn an_unknown_model_has_no_size_and_the_users_prices_no_currency() {
    let (project, _model) = project(&[text("Fine.")]);
    let prices = json!({ "input": 1000, "output": 10_000 });
    for (llm, expected) in [
        (json!({}), "120 of 0"),
        (json!({ "prices": prices }), "120 of 0, 0.30 credits"),
    ] {
        project.configure_user(json!({ "llm": llm }));
        let mut editor = Editor::start(&project, &[]);
        let session = editor.open(&project);
        editor.prompt(&session, "hello");
        assert_eq!(shown(&editor), expected);
    }
}
