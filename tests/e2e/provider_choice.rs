//! Which provider a run picks, and which key it may send there.

use serde_json::json;

use crate::support::{Answer, Model, Project, assert_has, assert_lacks};

/// A project with no provider named, and a server that turns every request away. Any request for
/// a vendor's own address ends at that server too.
fn unconfigured() -> (Project, Model) {
    let model = Model::answering(vec![Answer::status(400, json!({}))]);
    let mut project = Project::new(&[]);
    project
        .unset("BRASS_LLM_PROVIDER")
        .set("HTTPS_PROXY", &model.url);
    (project, model)
}

/// The path of the last request, and the key that it carried.
fn asked(model: &Model) -> (String, String) {
    let request = model.requests().pop().expect("no request was made");
    let headers = ["authorization", "x-api-key", "x-goog-api-key"];
    let key = headers.iter().find_map(|name| request.headers.get(*name));
    (
        request.path,
        key.map_or("", |key| key.trim_start_matches("Bearer "))
            .to_owned(),
    )
}

/// What `doctor`, which sends nothing, says about the model.
fn diagnosis(project: &Project, flags: &[&str]) -> String {
    let report = project
        .run(&[&["--doctor", "--json"], flags].concat())
        .json();
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.find(|check| check["id"] == "llm").unwrap()["message"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn with_none_named_the_first_key_decides() {
    let (mut project, model) = unconfigured();
    project
        .set("BRASS_LLM_BASE_URL", &model.url)
        .set("BRASS_LLM_MODEL", "m");
    project.run(&["why"]);
    assert_eq!(asked(&model), ("/chat/completions".into(), String::new()));
    for (variable, path) in [
        ("OPENAI_API_KEY", "/responses"),
        ("ANTHROPIC_API_KEY", "/v1/messages"),
        ("BRASS_LLM_API_KEY", "/chat/completions"),
        (
            "GEMINI_API_KEY",
            "/v1beta/models/m:streamGenerateContent?alt=sse",
        ),
    ] {
        let key = format!("value-of-{}", variable.to_lowercase());
        let output = project.set(variable, &key).run(&["why"]);
        assert_has(&output.stderr, &format!("{variable} is set"));
        assert_eq!(asked(&model), (path.into(), key));
    }
}

#[test]
fn openai_means_chat_only_with_an_endpoint() {
    let (mut project, model) = unconfigured();
    project
        .set("BRASS_LLM_BASE_URL", &model.url)
        .set("OPENAI_API_KEY", "openais-own-key");
    project.run(&["--provider", "openai", "why"]);
    assert_eq!(
        asked(&model),
        ("/responses".into(), "openais-own-key".into())
    );
    project.set("BRASS_LLM_ENDPOINT", &format!("{}/chat", model.url));
    project.run(&["--provider", "openai", "why"]);
    assert_eq!(asked(&model), ("/chat".into(), "openais-own-key".into()));
    project.run(&["--provider", "openai-compatible", "why"]);
    assert_eq!(asked(&model), ("/chat".into(), String::new()));
}

#[test]
fn generic_settings_stay_with_the_provider_that_they_were_set_with() {
    let (mut project, model) = unconfigured();
    let first = Model::saying(&["Fine."]);
    project
        .using(&first)
        .configure_user(json!({"llm": {"providers": {"anthropic": {"baseUrl": model.url}}}}));
    project.run(&["--provider", "anthropic", "why"]);
    assert_eq!(asked(&model), ("/v1/messages".into(), String::new()));
    assert_ne!(model.requests()[0].body["model"], "scripted");

    project.set("ANTHROPIC_API_KEY", "anthropics-own-key");
    project.run(&["--provider", "anthropic", "--model", "chosen", "why"]);
    assert_eq!(asked(&model).1, "anthropics-own-key");
    assert_eq!(model.requests()[1].body["model"], "chosen");
    assert!(first.requests().is_empty());
}

#[test]
fn a_repository_cannot_pick_the_vendor_for_a_generic_key() {
    let (mut project, _model) = unconfigured();
    project
        .set("BRASS_LLM_API_KEY", Model::KEY)
        .set("MY_KEY", Model::KEY);
    project.configure_user(json!({"llm": {"apiKeyEnv": "MY_KEY"}}));
    project.write(".brass-agent.json", r#"{"llm": {"provider": "anthropic"}}"#);
    assert_has(
        &diagnosis(&project, &[]),
        "needs a key. Set ANTHROPIC_API_KEY",
    );
}

#[test]
fn a_vendors_own_key_beats_a_generic_one_of_unknown_vendor() {
    let (mut project, _model) = unconfigured();
    project
        .set("BRASS_LLM_API_KEY", Model::KEY)
        .set("ANTHROPIC_API_KEY", "anthropics-own-key");
    let diagnosis = diagnosis(&project, &[]);
    assert_has(&diagnosis, "ANTHROPIC_API_KEY");
    assert_lacks(&diagnosis, "BRASS_LLM_API_KEY");
}

#[test]
fn a_vendors_own_key_does_not_go_to_a_gateway() {
    let (mut project, _model) = unconfigured();
    project
        .set("BRASS_LLM_BASE_URL", "https://gateway.invalid/v1")
        .set("OPENAI_API_KEY", "openais-own-key");
    let without_key = diagnosis(&project, &["--provider", "openai-compatible"]);
    assert_has(&without_key, "needs a key. Set BRASS_LLM_API_KEY,");

    project
        .set("BRASS_LLM_API_KEY", Model::KEY)
        .set("GEMINI_API_KEY", "googles-own-key");
    // Google is picked, with none of the gateway's settings.
    let picked = diagnosis(project.set("BRASS_LLM_MODEL", "gateways-model"), &[]);
    assert_has(&picked, "google gemini-");
}

#[test]
fn each_vendors_own_address_variable_is_honoured_below_our_settings() {
    for (provider, key, address) in [
        ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        ("openai", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
        ("openai-compatible", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
        ("google", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        ("ollama", "OLLAMA_API_KEY", "OLLAMA_HOST"),
    ] {
        let (mut project, gateway) = unconfigured();
        let flags = ["--provider", provider, "--model", "m"];
        project.set(key, Model::KEY).set(address, &gateway.url);
        assert_has(&diagnosis(&project, &flags), &gateway.url);
        let output = project.run(&[&flags[..], &["why"]].concat());
        assert_has(&output.text(), address);
        assert_eq!(asked(&gateway).1, Model::KEY, "{provider}");

        let (_, ours) = unconfigured();
        project.set("BRASS_LLM_BASE_URL", &ours.url);
        project.run(&[&flags[..], &["why"]].concat());
        assert_eq!(asked(&ours).1, "", "{provider}");
    }
}

#[test]
fn anthropics_token_for_gateways_is_a_bearer_token() {
    let (mut project, gateway) = unconfigured();
    project
        .set("ANTHROPIC_BASE_URL", &gateway.url)
        .set("ANTHROPIC_AUTH_TOKEN", Model::KEY);
    project.run(&["why"]);
    let request = &gateway.requests()[0];
    assert_eq!(
        request.headers["authorization"],
        format!("Bearer {}", Model::KEY)
    );
    assert!(!request.headers.contains_key("x-api-key"));
}

#[test]
fn a_sections_key_and_headers_go_to_its_own_address_alone() {
    let ((mut project, home), (_, other)) = (unconfigured(), unconfigured());
    let section =
        json!({"baseUrl": home.url, "apiKeyEnv": "MY_KEY", "headers": {"x-team": "blue"}});
    project.configure_user(json!({"llm": {"providers": {"openai-compatible": section}}}));
    project.set("MY_KEY", Model::KEY).run(&["why"]);
    assert_eq!(asked(&home).1, Model::KEY);
    assert_eq!(home.requests()[0].headers["x-team"], "blue");

    project.set("BRASS_LLM_ENDPOINT", &other.url).run(&["why"]);
    assert_eq!(asked(&other).1, "");
    assert!(!other.requests()[0].headers.contains_key("x-team"));
    project.set("BRASS_LLM_ENDPOINT", "https://other.invalid/chat");
    assert_has(
        &diagnosis(&project, &[]),
        "MY_KEY was set beside another address",
    );
}

#[test]
fn the_editors_defaults_are_the_weakest_settings() {
    let (mut project, model) = unconfigured();
    project
        .set("BRASS_AGENT_VSCODE_EXTENSION", "1")
        .set(
            "BRASS_LLM_ENDPOINT",
            "https://api.openai.com/v1/chat/completions",
        )
        .set("BRASS_LLM_MODEL", "gpt-4.1")
        .set("BRASS_GOOGLE_MODEL", "gemini-2.5-flash")
        .set("BRASS_LLM_API_KEY", "the-editors-stored-key");
    assert_has(
        &diagnosis(&project, &[]),
        "gpt-6.2-sol at https://api.openai.com/v1/chat/completions",
    );
    assert_has(
        &diagnosis(&project, &["--provider", "anthropic"]),
        "needs a key",
    );

    let llm = json!({"baseUrl": model.url, "apiKeyEnv": "ROUTER_KEY", "model": "mine"});
    project.configure_user(json!({ "llm": llm }));
    project.run(&["why"]);
    assert_eq!(asked(&model), ("/chat/completions".into(), String::new()));
    project.set("ROUTER_KEY", Model::KEY).run(&["why"]);
    assert_eq!(asked(&model).1, Model::KEY);
    assert_eq!(model.requests()[1].body["model"], "mine");
}
