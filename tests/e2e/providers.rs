//! Each provider's component against a scripted server, and what the host does around it.

mod adapting;
mod connections;
mod pictures;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Answer, Model, Project, assert_has, assert_lacks, change_note};

/// Each provider, with the path that it asks for under `/v1` and the header that carries its key.
const PROVIDERS: [(&str, &str, &str); 5] = [
    ("openai-compatible", "/v1/chat/completions", "authorization"),
    ("openai-responses", "/v1/responses", "authorization"),
    ("anthropic", "/v1/messages", "x-api-key"),
    (
        "google",
        "/v1/models/scripted:streamGenerateContent?alt=sse",
        "x-goog-api-key",
    ),
    ("ollama", "/api/chat", "authorization"),
];

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Whole,
    Length,
    Dropped,
    Error,
}

/// A stream that says `text` in a provider's format, using 100 tokens in and 20 out.
fn stream(provider: &str, text: &str, ending: Ending) -> Answer {
    let reason = |whole, length| {
        if ending == Ending::Whole {
            whole
        } else {
            length
        }
    };
    let (mut events, last) = match provider {
        "openai-compatible" => (
            vec![json!({"choices": [{"delta": {"content": text}}]})],
            json!({"choices": [{"finish_reason": reason("stop", "length")}], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}),
        ),
        "openai-responses" => (
            vec![json!({"type": "response.output_text.delta", "delta": text})],
            json!({"type": reason("response.completed", "response.incomplete"), "response": {"usage": {"input_tokens": 100, "output_tokens": 20}}}),
        ),
        "anthropic" => (
            vec![
                json!({"type": "content_block_start", "content_block": {"type": "text", "text": text}}),
                json!({"type": "message_delta", "delta": {"stop_reason": reason("end_turn", "max_tokens")}, "usage": {"input_tokens": 100, "output_tokens": 20}}),
            ],
            json!({"type": "message_stop"}),
        ),
        "google" => (
            vec![json!({"candidates": [{"content": {"parts": [{"text": text}]}}]})],
            json!({"candidates": [{"finishReason": reason("STOP", "MAX_TOKENS")}], "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20}}),
        ),
        _ => (
            vec![
                json!({"message": {"content": "" }}),
                json!({"message": {"content": text}}),
            ],
            json!({"done": true, "done_reason": reason("stop", "length"), "prompt_eval_count": 100, "eval_count": 20}),
        ),
    };
    match ending {
        Ending::Whole | Ending::Length => events.push(last),
        Ending::Error => events.extend([error("it broke"), last]),
        Ending::Dropped => {}
    }
    let mut answer = Answer::events(&events);
    if provider == "ollama" {
        answer.body = events.iter().map(|event| format!("{event}\n")).collect();
    }
    answer
}

fn error(message: &str) -> Value {
    json!({"error": {"message": message}})
}

fn with_header(mut answer: Answer, name: &'static str, value: &str) -> Answer {
    answer.headers.push((name, value.to_owned()));
    answer
}

/// Spares a test the backoff.
fn retry_at_once(answer: Answer) -> Answer {
    with_header(answer, "retry-after-ms", "1")
}

fn project(provider: &str, model: &Model) -> Project {
    let mut project = Project::wanting_new();
    project.using(model).set("BRASS_LLM_PROVIDER", provider);
    project
}

/// A project whose model is a bare socket, on which `serve` writes one stream of events.
fn streaming_project(serve: impl FnOnce(&mut TcpStream) + Send + 'static) -> Project {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut project = Project::wanting_new();
    project.set("BRASS_LLM_PROVIDER", "openai-compatible").set(
        "BRASS_LLM_BASE_URL",
        &format!("http://{}", listener.local_addr().unwrap()),
    );
    thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        socket.read_exact(&mut [0]).unwrap();
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        serve(&mut socket);
        // The connection stays open until the client hangs up.
        drop(socket.read_to_end(&mut Vec::new()));
    });
    project
}

#[test]
fn every_provider_carries_a_patch_and_its_usage() {
    for (provider, path, key_header) in PROVIDERS {
        let model = Model::answering(vec![stream(
            provider,
            &change_note("old", "new"),
            Ending::Whole,
        )]);
        let output = project(provider, &model).apply("renew note.txt");
        output.assert_ends("verified", 0);
        let usage =
            json!({"requests": 1, "inputTokens": 100, "cachedInputTokens": 0, "outputTokens": 20});
        assert_eq!(output.json()["usage"], usage, "{provider}");
        let request = &model.requests()[0];
        assert_eq!(request.path, path);
        assert!(
            request.headers[key_header].ends_with(Model::KEY),
            "{provider}"
        );
        assert_lacks(&request.body.to_string(), "temperature");
    }
}

#[test]
fn a_reply_that_was_cut_off_is_never_applied() {
    for (provider, ..) in PROVIDERS {
        for (ending, attempts) in [
            (Ending::Length, 1),
            (Ending::Dropped, 3),
            (Ending::Error, 3),
        ] {
            let answer = stream(provider, &change_note("old", "new"), ending);
            let model = Model::answering(vec![retry_at_once(answer)]);
            let project = project(provider, &model);
            project.apply("renew note.txt").assert_ends("error", 1);
            assert_eq!(
                (&*project.read("note.txt"), model.requests().len()),
                ("old\n", attempts),
                "{provider}"
            );
        }
    }
}

#[test]
fn a_retry_keeps_nothing_of_the_broken_stream() {
    let dropped = stream("anthropic", &change_note("old", "stale"), Ending::Dropped);
    let whole = stream("anthropic", &change_note("old", "new"), Ending::Whole);
    let model = Model::answering(vec![
        dropped,
        retry_at_once(Answer::status(429, error("slow down"))),
        whole,
    ]);
    let output = project("anthropic", &model).run(&["--apply", "--yes", "renew note.txt"]);
    output.assert_code(0);
    assert_has(&output.stderr, "slow down. Retry 2 of 2");
}

#[test]
fn overload_gets_more_retries_unless_their_number_is_configured() {
    let busy = retry_at_once(Answer::status(529, error("busy")));
    let model = Model::answering(vec![busy]);
    let project = project("anthropic", &model);
    project.state(&[], "why").assert_ends("error", 1);
    assert_eq!(model.requests().len(), 7);
    project.configure(json!({"tools": {"llm.complete": {"retries": 1}}}));
    project.state(&[], "why").assert_ends("error", 1);
    assert_eq!(model.requests().len(), 7 + 2);
}

#[test]
fn a_rate_limit_holds_back_the_other_items_of_a_batch() {
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&arrivals);
    let model = Model::new(move |index, _| {
        seen.lock().unwrap().push(Instant::now());
        match index {
            0 => with_header(Answer::status(429, error("slow down")), "retry-after", "1"),
            _ => Answer::chat("Fine."),
        }
    });
    let project = project("openai-compatible", &model);
    project.configure(json!({
        "tools": {"llm.complete": {"retries": 0}},
        "batch": {"goals": ["why", "how"], "stopOnFailure": false},
    }));
    project.run(&[]).assert_code(1);
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals[1] - arrivals[0] >= Duration::from_secs(1));
}

#[test]
fn a_prompt_far_over_a_named_limit_is_not_sent_again() {
    let model = Model::new(|_, request| match request.text().len() {
        ..12_000 => Answer::chat("Fine."),
        _ => Answer::status(400, error("the maximum context length is 2400 tokens")),
    });
    let project = project("openai-compatible", &model);
    for file in 0..20 {
        let line = |number| format!("export const panel{file}Size{number} = {number};\n");
        let code: String = (0..100).map(line).collect();
        project.write(&format!("src/panel{file}.js"), code);
    }
    let output = project.state(&[], "what `size` does each `panel` have");
    output.assert_ends("answered", 0);
    assert!(model.requests()[0].text().len() > 4 * 12_000);
    assert_eq!(output.json()["usage"]["requests"], 2);
}

#[test]
fn a_goal_that_never_fits_fails_in_the_servers_words() {
    let words = "the maximum context length is 2400 tokens; raise --ctx-size";
    let model = Model::new(move |_, _| Answer::status(400, error(words)));
    let project = project("openai-compatible", &model);
    project.write("why.js", "export const why = 1;\n".repeat(300));
    let output = project.state(&[], &"why? ".repeat(3000));
    assert_has(&output.assert_ends("error", 1).summary(), words);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_lasting_failure_is_explained_and_not_retried() {
    let spent = json!({"error": {"message": "no credit", "type": "insufficient_quota"}});
    let busy = |name, value| with_header(Answer::status(503, error("busy")), name, value);
    let page = Answer {
        body: "<h1>Sign in</h1>".into(),
        ..Answer::events(&[])
    };
    for (answer, words, fix) in [
        (
            Answer::status(401, error(&format!("bad key {}", Model::KEY))),
            "bad key",
            "BRASS_LLM_API_KEY",
        ),
        (Answer::status(429, spent), "no credit", "--provider"),
        (
            Answer::status(404, error("no such model")),
            "no such model",
            "--model",
        ),
        (busy("retry-after", "7200"), "busy", "Try again in 2h"),
        (
            busy("x-should-retry", "false"),
            "busy",
            "BRASS_LLM_BASE_URL",
        ),
        (page, "Sign in", "BRASS_LLM_BASE_URL"),
    ] {
        let model = Model::answering(vec![answer]);
        let output = project("openai-compatible", &model).run(&["why"]);
        let text = output
            .assert_code(1)
            .text()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        assert_has(&text, words);
        assert_has(&text, fix);
        assert_lacks(&text, Model::KEY);
        assert_eq!(model.requests().len(), 1, "{words}");
    }
}

#[test]
fn a_redirect_is_reported_and_not_followed() {
    let elsewhere = Model::saying(&["Hello."]);
    let model = Model::answering(vec![with_header(
        Answer::status(307, json!({})),
        "location",
        &elsewhere.url,
    )]);
    let output = project("anthropic", &model).state(&[], "why");
    assert_has(&output.assert_ends("error", 1).summary(), &elsewhere.url);
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_refused_field_is_left_out_for_the_rest_of_the_run() {
    let model = Model::new(
        |index, request| match (request.body.get("stream_options"), index) {
            (Some(_), _) => Answer::status(422, error("stream_options is not permitted")),
            (None, 1) => Answer::chat(&change_note("old", "nearly")),
            (None, _) => Answer::chat(&change_note("nearly", "new")),
        },
    );
    project("openai-compatible", &model)
        .apply("renew note.txt")
        .assert_ends("verified", 0);
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn silence_times_out() {
    let project = streaming_project(|_| {});
    project.configure(json!({"tools": {"llm.complete": {"timeoutMs": 200, "retries": 0}}}));
    let output = project.state(&[], "why");
    assert_has(
        &output.assert_ends("error", 1).summary(),
        "nothing arrived for 200ms",
    );
}

#[test]
fn a_reply_that_keeps_arriving_outlasts_the_timeout_and_ends_at_its_marker() {
    let project = streaming_project(|socket| {
        for _ in 0..60 {
            socket.write_all(b": still here\n\n").unwrap();
            thread::sleep(Duration::from_millis(50));
        }
        write!(socket, "{}data: [DONE]\n\n", Answer::chat("At last.").body).unwrap();
    });
    project.configure(json!({"tools": {"llm.complete": {"timeoutMs": 2000, "retries": 0}}}));
    assert_has(
        &project
            .state(&[], "why")
            .assert_ends("answered", 0)
            .summary(),
        "At last.",
    );
}

#[test]
fn an_endless_reply_is_refused() {
    let project = streaming_project(|socket| {
        let comment = format!(":{}\n", "-".repeat(4096));
        while socket.write_all(comment.as_bytes()).is_ok() {}
    });
    assert_has(
        &project.state(&[], "why").assert_ends("error", 1).summary(),
        "64 MiB",
    );
}

#[test]
fn max_tokens_stops_the_run_and_restores_the_files() {
    let model = Model::saying(&[change_note("old", "nearly"), change_note("nearly", "new")]);
    let project = project("openai-compatible", &model);
    let output = project.state(
        &["--apply", "--yes", "--max-tokens", "120"],
        "renew note.txt",
    );
    assert_has(
        &output.assert_ends("rolled-back", 1).summary(),
        "--max-tokens is 120",
    );
    assert_eq!(
        (&*project.read("note.txt"), model.requests().len()),
        ("old\n", 1)
    );
}

#[test]
fn cost_comes_from_configured_prices() {
    let project = project("openai-compatible", &Model::saying(&["Fine."]));
    project.configure_user(json!({"llm": {"prices": {"input": 10_000, "output": 50_000}}}));
    assert_eq!(project.state(&[], "why").json()["usage"]["cost"], 2.0);
}

#[test]
fn googles_own_variables_keep_their_meaning() {
    let reply = json!({"candidates": [{"content": {"parts": [{"text": "Fine."}]}, "finishReason": "STOP"}]});
    let model = Model::answering(vec![Answer::status(200, reply)]);
    let mut project = project(" Gemini ", &model);
    project
        .set(
            "BRASS_GOOGLE_ENDPOINT",
            &format!("{}/g:generateContent", model.url),
        )
        .set("GEMINI_API_KEY", "googles-own-key")
        .set("BRASS_GOOGLE_TOP_K", "7")
        .set("BRASS_GOOGLE_TEMPERATURE", "warm");
    project.state(&[], "why").assert_ends("answered", 0);
    let request = &model.requests()[0];
    assert_eq!(request.path, "/g:generateContent");
    assert_eq!(request.headers["x-goog-api-key"], "googles-own-key");
    assert_eq!(request.body["generationConfig"], json!({"topK": 7}));
}
