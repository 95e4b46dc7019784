//! Pictures on their way to each vendor.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::support::png;

const ASK: [&str; 6] = [
    "--planner",
    "agent",
    "--mode",
    "read-only",
    "--file",
    "shot.png",
];

fn reading(provider: &str) -> Answer {
    let arguments = json!({"path": "shot.png"});
    Answer::status(
        200,
        match provider {
            "openai-compatible" => return Answer::calling(&[("read_file", arguments)]),
            "openai-responses" => {
                json!({"output": [{"type": "function_call", "call_id": "a", "name": "read_file", "arguments": arguments.to_string()}]})
            }
            "anthropic" => {
                json!({"stop_reason": "tool_use", "content": [{"type": "tool_use", "id": "a", "name": "read_file", "input": arguments}]})
            }
            "google" => {
                json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [{"functionCall": {"name": "read_file", "args": arguments}}]}}]})
            }
            _ => {
                json!({"done": true, "message": {"tool_calls": [{"function": {"name": "read_file", "arguments": arguments}}]}})
            }
        },
    )
}

#[test]
fn every_provider_sends_a_picture_in_a_message_and_in_a_result() {
    let data = BASE64_STANDARD.encode(png(8, 8));
    for (provider, places) in [
        (
            "openai-compatible",
            [
                "/messages/1/content/1/image_url/url",
                "/messages/4/content/1/image_url/url",
            ],
        ),
        (
            "openai-responses",
            [
                "/input/0/content/1/image_url",
                "/input/2/output/1/image_url",
            ],
        ),
        (
            "anthropic",
            [
                "/messages/0/content/1/source/data",
                "/messages/2/content/0/content/1/source/data",
            ],
        ),
        (
            "google",
            [
                "/contents/0/parts/1/inlineData/data",
                "/contents/2/parts/0/functionResponse/parts/0/inlineData/data",
            ],
        ),
        ("ollama", ["/messages/1/images/0", "/messages/3/images/0"]),
    ] {
        let model = Model::answering(vec![
            reading(provider),
            stream(provider, "Orange.", Ending::Whole),
        ]);
        let project = project(provider, &model);
        project.write("shot.png", png(8, 8));
        project
            .state(&ASK, "what colour")
            .assert_ends("answered", 0);
        let body = &model.requests()[1].body;
        for place in places {
            let sent = body
                .pointer(place)
                .and_then(Value::as_str)
                .unwrap_or_default();
            assert_eq!(
                sent.trim_start_matches("data:image/png;base64,"),
                data,
                "{provider} {place}"
            );
        }
    }
}

#[test]
fn a_large_picture_is_scaled_down_and_a_damaged_one_is_refused() {
    let model = Model::answering(vec![stream("ollama", "Orange.", Ending::Whole)]);
    let project = project("ollama", &model);
    project.write("shot.png", png(9000, 90));
    project
        .state(&ASK, "what colour")
        .assert_ends("answered", 0);
    let sent = BASE64_STANDARD
        .decode(
            model.requests()[0].body["messages"][1]["images"][0]
                .as_str()
                .unwrap(),
        )
        .unwrap();
    let picture = image::load_from_memory(&sent).unwrap();
    assert_eq!((picture.width(), picture.height()), (2000, 20));

    project.write("shot.png", &png(8, 8)[..50]);
    assert_has(
        &project
            .run(&[&ASK[..], &["what colour"]].concat())
            .assert_code(1)
            .stderr,
        "damaged",
    );
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_model_or_a_provider_without_sight_is_told_of_the_picture_with_a_warning() {
    let model = Model::new(|_, request| match request.text().contains("base64") {
        true => Answer::status(400, error("image input is not supported")),
        false => Answer::chat("I cannot see it."),
    });
    let mut project = project("openai-compatible", &model);
    project.write("shot.png", png(8, 8));
    let ask = [&ASK[..], &["what colour"]].concat();
    assert_has(
        &project.run(&ask).assert_code(0).stderr,
        "does not take pictures",
    );
    assert_has(&model.requests()[1].text(), "cannot be shown pictures");
    assert_has(
        &project
            .set("BRASS_LLM_PROVIDER", "fake")
            .run(&ask)
            .assert_code(0)
            .stderr,
        "cannot send pictures",
    );
}

#[test]
fn of_the_temporary_folder_only_a_picture_made_in_this_turn_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name).display().to_string();
    std::fs::write(path("old.png"), png(4, 4)).unwrap();
    let script = format!(
        "cp shot.png {} && echo private > {}",
        path("new.png"),
        path("text.png")
    );
    let read = |name| ("read_file", json!({"path": path(name)}));
    let model = Model::answering(vec![
        Answer::calling(&[("run", json!({"command": script}))]),
        Answer::calling(&[read("new.png"), read("old.png"), read("text.png")]),
        stream("openai-compatible", "Orange.", Ending::Whole),
    ]);
    let project = project("openai-compatible", &model);
    project.write("shot.png", png(8, 8));
    project.write("note.txt", "new\n");
    let flags = ["--planner", "agent", "--mode", "autonomous", "--yes"];
    project
        .state(&flags, "what colour")
        .assert_ends("answered", 0);
    let sent = model.requests()[2].body.to_string();
    assert!(sent.contains(&BASE64_STANDARD.encode(png(8, 8))));
    assert_eq!(sent.matches("data:image/png").count(), 1);
    assert_eq!(sent.matches("lies outside the repository").count(), 2);
}
