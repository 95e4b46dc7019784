//! Three providers against a real `llama-server`, which `tests/tools/llama.sh` installs.
//! Its model is too weak to write a patch, so this is about the wire alone.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::{Output, Project, assert_has, wait_for};

/// The size of GPT-2's context.
const CONTEXT_TOKENS: u64 = 1024;
/// A llama.cpp grammar that leaves the model one thing to say. It begins in ASCII because the
/// server leaves out `message_start`, and so the input count, when the first token is half a character.
const GRAMMAR: &str = r#"root ::= "Fine, ça va, 新しい 🎉""#;

#[test]
#[ignore = "run by .ci/release, with llama-server and a model"]
fn chat_responses_and_messages_work_with_a_real_server() {
    let server = Server::start();
    for provider in ["openai-compatible", "openai-responses", "anthropic"] {
        println!("trying {provider}");
        let mut project = Project::new(&[]);
        project.set("BRASS_LLM_PROVIDER", provider).set(
            "BRASS_LLM_BASE_URL",
            &format!("http://127.0.0.1:{}/v1", server.port),
        );
        a_whole_reply_arrives_with_its_usage(&project);
        a_reply_at_the_length_limit_is_not_used(&project);
        too_much_code_is_halved_until_it_fits(&project);
        too_long_a_goal_fails(&project);
    }
}

fn a_whole_reply_arrives_with_its_usage(project: &Project) {
    let output = ask(project, 100, "How are you?");
    output.assert_ends("answered", 0);
    assert_eq!(
        output.observed("llm.response")[0]["content"],
        "Fine, ça va, 新しい 🎉"
    );
    assert_counts(&output, "inputTokens", 300..CONTEXT_TOKENS);
    assert_counts(&output, "outputTokens", 5..100);
}

fn a_reply_at_the_length_limit_is_not_used(project: &Project) {
    let output = ask(project, 3, "How are you?");
    assert_has(&output.assert_ends("error", 1).summary(), "cut off");
    assert_counts(&output, "outputTokens", 3..4);
    // The prompt is that of the request before, so the server has it cached.
    assert_counts(&output, "cachedInputTokens", 300..CONTEXT_TOKENS);
}

fn too_much_code_is_halved_until_it_fits(project: &Project) {
    let code: String = (0..300)
        .map(|n| format!("const size{n} = measure({n});\n"))
        .collect();
    project.write("sizes.js", code);
    let output = ask(project, 100, "What is in sizes.js?");
    output.assert_ends("answered", 0);
    assert_counts(&output, "requests", 2..7);
    assert_counts(&output, "inputTokens", 600..CONTEXT_TOKENS);
}

fn too_long_a_goal_fails(project: &Project) {
    let output = ask(project, 100, &"why? ".repeat(3000));
    assert_has(
        &output.assert_ends("error", 1).summary(),
        "exceeds the available context size",
    );
}

fn ask(project: &Project, max_output_tokens: u32, goal: &str) -> Output {
    project
        .configure_user(json!({"llm": {"maxOutputTokens": max_output_tokens, "temperature": 0}}));
    project.state(&["--mode", "read-only"], goal)
}

#[track_caller]
fn assert_counts(output: &Output, name: &str, expected: Range<u64>) {
    let usage = &output.json()["usage"];
    assert!(expected.contains(&usage[name].as_u64().unwrap()), "{usage}");
}

struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start() -> Self {
        let default = || {
            std::env::home_dir()
                .unwrap()
                .join(".cache/brass-agent-tools")
        };
        let tools = std::env::var_os("BRASS_TOOLS").map_or_else(default, PathBuf::from);
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let process = Command::new(tools.join("bin/llama-server"))
            .arg("--model")
            .arg(tools.join("language-model/model.gguf"))
            .args(["--host", "127.0.0.1", "--port", &port.to_string()])
            .args(["--ctx-size", &CONTEXT_TOKENS.to_string(), "--parallel", "1"])
            .args(["--chat-template", "chatml"])
            // The server's threads spin while they wait, which is very slow beside other tests.
            .args(["--threads", "1", "--grammar", GRAMMAR])
            .env_clear()
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("llama-server is missing: run tests/tools/llama.sh");
        let mut server = Self { process, port };
        wait_for("llama-server loads its model", || {
            assert_eq!(
                server.process.try_wait().unwrap(),
                None,
                "llama-server ended"
            );
            server.health().is_ok_and(|answer| answer.contains(" 200 "))
        });
        server
    }

    fn health(&self) -> std::io::Result<String> {
        let mut socket = TcpStream::connect(("127.0.0.1", self.port))?;
        socket.write_all(b"GET /health HTTP/1.0\r\n\r\n")?;
        let mut answer = String::new();
        socket.read_to_string(&mut answer)?;
        Ok(answer)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
    }
}
