//! Logins, lists of models and built-in prices.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use super::*;
use crate::support::{Output, assert_has, assert_lacks};

/// A project without a provider, whose vendors and whose Ollama are all at this server.
fn without_model(model: &Model) -> Project {
    let mut project = Project::checked_by("cat ~/.local/share/brass-agent/logins.json");
    project
        .unset("BRASS_LLM_PROVIDER")
        .set("HTTPS_PROXY", &model.url);
    project
        .set("ANTHROPIC_BASE_URL", &model.url)
        .set("OLLAMA_HOST", &model.url);
    project
}

fn piping(project: &Project, args: &[&str], input: &str) -> Output {
    let mut command = project.command(args);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    Output::of(child)
}

fn claude(reply: &str) -> Answer {
    let usage = json!({ "input_tokens": 50_000, "output_tokens": 1000 });
    Answer::status(
        200,
        json!({ "type": "message", "content": [{ "type": "text", "text": reply }], "stop_reason": "end_turn", "usage": usage }),
    )
}

#[test]
fn a_first_chat_asks_for_a_key_and_then_shows_the_cost_and_the_context() {
    let model = Model::answering(vec![Answer::status(404, json!({})), claude("Hello.")]);
    let project = without_model(&model);
    let mut terminal = Terminal::start(&project, 80, &[]);
    terminal.wait_for("▸ Anthropic");
    terminal.type_keys("\r");
    terminal.wait_for("The key for http://127.0.0.1");
    terminal.type_keys(&format!("{}\r", Model::KEY));
    terminal.wait_for_ending(PROMPT);
    let mut chat = Chat(terminal);
    chat.say("hi");
    assert_has(
        &chat.0.contents(),
        "claude-opus-5-6 · propose · 6% of context · $0.22",
    );
    assert_eq!(model.requests()[1].headers["x-api-key"], Model::KEY);
    assert_lacks(&String::from_utf8_lossy(&chat.0.raw), Model::KEY);
}

#[test]
fn a_first_chat_finds_ollama_and_later_runs_use_it() {
    let tags = Answer::status(200, json!({ "models": [{ "name": "qwen3:8b" }] }));
    let reply = Answer::status(
        200,
        json!({ "message": { "content": "Hello." }, "done": true }),
    );
    let model = Model::answering(vec![tags, reply]);
    let project = without_model(&model);
    let mut terminal = Terminal::start(&project, 80, &[]);
    terminal.wait_for("▸ qwen3:8b");
    terminal.type_keys("\r");
    terminal.wait_for("qwen3:8b · propose");
    project
        .state(&["--mode", "read-only"], "hi")
        .assert_ends("answered", 0);
    assert_eq!(model.requests()[1].body["model"], "qwen3:8b");
}

#[test]
fn a_login_is_private_and_goes_to_its_own_server_alone() {
    let (model, other) = (
        Model::answering(vec![claude("Hello.")]),
        Model::saying(&["No."]),
    );
    let mut project = without_model(&model);
    assert_has(
        &piping(&project, &["login", "anthropic"], "two words\n")
            .assert_code(1)
            .stderr,
        "not a key",
    );
    piping(
        &project,
        &["login", "anthropic"],
        &format!("\u{feff}{}\r\n", Model::KEY),
    )
    .assert_code(0);
    let file = project.home.join(".local/share/brass-agent/logins.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);

    let output = project.run(&["--max-cost", "1", "fix the failing test"]);
    assert_has(&output.text(), "cost 0.2200");
    assert_eq!(model.requests()[0].headers["x-api-key"], Model::KEY);
    assert_has(&model.sent(), "cat: ");
    assert_lacks(&model.sent(), "\"logins\"");

    project
        .set("ANTHROPIC_BASE_URL", &other.url)
        .run(&["--mode", "read-only", "hi"]);
    assert!(!other.requests()[0].headers.contains_key("x-api-key"));
    project.run(&["logout", "anthropic"]).assert_code(0);
    assert_lacks(&std::fs::read_to_string(file).unwrap(), Model::KEY);
}

#[test]
fn the_chat_switches_to_a_provider_whose_login_came_after_its_start() {
    let model = Model::saying(&["Hello."]);
    let mut project = without_model(&model);
    project
        .unset("ANTHROPIC_BASE_URL")
        .set("BRASS_LLM_PROVIDER", "ollama")
        .set("BRASS_LLM_MODEL", "local");
    let mut chat = Chat::start(&project, &["chat"]);
    let refused = chat.say("/model anthropic small");
    assert_lacks(&refused, "The model is");
    piping(&project, &["login", "anthropic"], Model::KEY).assert_code(0);
    assert_has(&chat.say("/model anthropic small"), "The model is small");
}

#[test]
fn each_provider_lists_its_servers_models() {
    let gemini = json!({ "name": "models/gemini-3.8-flash", "inputTokenLimit": 1_048_576, "supportedGenerationMethods": ["generateContent"] });
    for (provider, path, body, row) in [
        (
            "anthropic",
            "/v1/models?limit=1000",
            json!({ "data": [{ "id": "claude-haiku-4-5-20251001" }] }),
            "200k yes $1, $5",
        ),
        (
            "openai-responses",
            "/models",
            json!({ "data": [{ "id": "gpt-6.2-sol" }] }),
            "gpt-6.2-sol 272k yes $2, $10",
        ),
        (
            "openai-compatible",
            "/models",
            json!({ "data": [{ "id": "own", "max_model_len": 32_768 }] }),
            "own 32k *",
        ),
        (
            "google",
            "/v1beta/models?pageSize=1000",
            json!({ "models": [gemini, { "name": "models/embedder" }] }),
            "gemini-3.8-flash 1M yes $1.5, $7.5 *",
        ),
        (
            "ollama",
            "/api/tags",
            json!({ "models": [{ "name": "qwen3:latest" }] }),
            "qwen3:latest",
        ),
    ] {
        let model = Model::answering(vec![Answer::status(200, body)]);
        let mut project = Project::new(&[]);
        project
            .using(&model)
            .set("BRASS_LLM_PROVIDER", provider)
            .set("BRASS_LLM_BASE_URL", &model.url);
        let output = project.run(&["models"]);
        assert_has(
            &Vec::from_iter(output.assert_code(0).stdout.split_whitespace()).join(" "),
            row,
        );
        assert_has(&output.stderr, "does not list a model scripted");
        assert_eq!(model.requests()[0].path, path);
    }
}

#[test]
fn a_mistyped_model_gets_a_warning() {
    let (project, _model) = project(&[Answer::status(
        200,
        json!({ "data": [{ "id": "scripted" }, { "id": "large" }] }),
    )]);
    let mut chat = Chat::start(&project, &["chat"]);
    assert_has(&chat.say("/model"), "scripted *");
    assert_has(&chat.say("/model lrage"), "Did you mean large?");
    assert_lacks(&chat.say("/model large"), "warning");
}

#[test]
fn piped_input_goes_with_the_goal_however_late_it_comes() {
    let (project, model) = project(&[text("Seen.")]);
    piping(
        &project,
        &["--mode", "read-only", "review this"],
        "a medlar\n",
    )
    .assert_code(0);
    let line = format!(
        "(sleep 0.3; echo a sloe) | {} --mode read-only review",
        crate::support::binary().display()
    );
    let mut shell = std::process::Command::new("sh");
    let ran = shell
        .args(["-c", &line])
        .current_dir(&project.dir)
        .env_clear()
        .envs(&project.env)
        .output();
    assert!(ran.unwrap().status.success());
    assert_has(&model.sent(), "a medlar");
    assert_has(&model.sent(), "a sloe");
}

#[test]
fn flags_of_other_agents_are_no_goal() {
    let project = Project::wanting_new();
    for (args, hint) in [
        (&["-c"][..], "--continue"),
        (&["-p", "hi"], "no flag -p"),
        (&["--resume"], "chat --resume"),
    ] {
        assert_has(&project.run(args).assert_code(1).stderr, hint);
    }
}
