//! What a request holds by default, and what is left out once a vendor has refused it.

use super::*;

const ASK: [&str; 4] = ["--planner", "agent", "--mode", "read-only"];

#[test]
fn the_effort_is_that_of_the_vendors_own_agent_unless_it_is_given() {
    for (provider, name, place, usual) in [
        (
            "anthropic",
            "claude-opus-5-6",
            "/output_config/effort",
            "medium",
        ),
        (
            "openai-responses",
            "gpt-6.2-sol",
            "/reasoning/effort",
            "low",
        ),
        (
            "google",
            "gemini-3.8-flash",
            "/generationConfig/thinkingConfig/thinkingLevel",
            "high",
        ),
    ] {
        let model = Model::answering(vec![stream(provider, "Fine.", Ending::Whole)]);
        let project = project(provider, &model);
        for flags in [
            &["--model", name][..],
            &["--model", name, "--effort", "minimal"],
            &[],
        ] {
            project
                .state(&[&ASK, flags].concat(), "hello")
                .assert_ends("answered", 0);
        }
        let efforts = Vec::from_iter(
            model
                .requests()
                .iter()
                .map(|it| it.body.pointer(place).cloned()),
        );
        assert_eq!(
            json!(efforts),
            json!([usual, "minimal", null]),
            "{provider}"
        );
    }
}

#[test]
fn what_a_gateway_refuses_is_left_out_one_by_one() {
    let model = Model::new(|_, request| {
        let body = request.body.to_string();
        match ["temperature", "eager_input_streaming", "thinking", "effort"]
            .into_iter()
            .find(|it| body.contains(&format!("\"{it}\":")))
        {
            Some(field) => Answer::status(400, error(&format!("{field}: not permitted"))),
            None => stream("anthropic", "Fine.", Ending::Whole),
        }
    });
    let project = project("anthropic", &model);
    project.configure(json!({"llm": {"temperature": 0.2}}));
    let output = project.run(&[&ASK[..], &["--model", "claude-opus-5-6", "hello"]].concat());
    assert_has(&output.assert_code(0).stderr, "refuses llm.temperature");
    assert_eq!(model.requests().len(), 5);
}

#[test]
fn stale_thinking_is_dropped_once_and_newer_thinking_goes_back() {
    let model = Model::new(|index, request| {
        let thought =
            json!({"type": "thinking", "thinking": "", "signature": format!("seal-{index}")});
        let read = json!({"type": "tool_use", "id": format!("t{index}"), "name": "read_file", "input": {"path": "note.txt", "limit": index}});
        match index {
            _ if request.text().contains("seal-0") => {
                Answer::status(400, error("invalid signature in thinking block"))
            }
            0 | 2 => Answer::status(
                200,
                json!({"stop_reason": "tool_use", "content": [thought, read]}),
            ),
            _ => stream("anthropic", "Fine.", Ending::Whole),
        }
    });
    project("anthropic", &model)
        .state(&ASK, "hello")
        .assert_ends("answered", 0);
    assert_eq!(model.requests().len(), 4);
    assert_has(&model.requests()[3].text(), "seal-2");
}

#[test]
fn reasoning_goes_back_only_encrypted_and_under_one_cache_key() {
    let turn = |id: &str, sealed: Value| {
        let thought = json!({"type": "reasoning", "id": id});
        let read = json!({"type": "function_call", "call_id": id, "name": "list_files", "arguments": "{}"});
        let done = |item: &Value| json!({"type": "response.output_item.done", "item": item});
        let last =
            json!({"output": [{"type": "reasoning", "id": id, "encrypted_content": sealed}, read]});
        Answer::events(&[
            done(&thought),
            done(&read),
            json!({"type": "response.completed", "response": last}),
        ])
    };
    let model = Model::answering(vec![
        turn("a", "sealed".into()),
        turn("b", Value::Null),
        stream("openai-responses", "Fine.", Ending::Whole),
    ]);
    project("openai-responses", &model)
        .state(&ASK, "hello")
        .assert_ends("answered", 0);
    let requests = model.requests();
    let thoughts = requests[2].body["input"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["type"] == "reasoning");
    assert_eq!(
        Vec::from_iter(thoughts.map(|it| &it["encrypted_content"])),
        ["sealed"]
    );
    let key = requests[0].body["prompt_cache_key"].as_str().unwrap();
    assert!(!key.is_empty() && requests[2].body["prompt_cache_key"] == key);
}
