//! An editor that speaks the protocol by hand, so that it can also get it wrong. When it is dropped,
//! every message of the agent is checked against the official schema.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Output, Project, tools_folder};

pub struct Editor {
    pub agent: Child,
    /// The kind of option that answers each request for permission. With `None` they stay open.
    pub choice: Option<&'static str>,
    /// The agent's messages so far.
    pub seen: Vec<Value>,
    lines: Receiver<String>,
    methods: HashMap<u64, String>,
}

impl Editor {
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(&[&["acp"], flags].concat());
        command
            .current_dir(&project.home)
            .stdin(Stdio::piped())
            .stderr(Stdio::null());
        let mut agent = command.spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(agent.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            output
                .lines()
                .map_while(Result::ok)
                .try_for_each(|it| sender.send(it))
        });
        let mut editor = Self {
            agent,
            choice: Some("allow_once"),
            seen: Vec::new(),
            lines,
            methods: HashMap::new(),
        };
        let hello = editor.call("initialize", json!({ "protocolVersion": 2 }));
        assert_eq!(hello["result"]["protocolVersion"], 1);
        editor
    }

    pub fn write(&mut self, line: &str) {
        writeln!(self.agent.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    pub fn next_id(&mut self, method: &str) -> u64 {
        let id = self.methods.len() as u64;
        self.methods.insert(id, method.to_owned());
        id
    }

    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        let id = self.next_id(method);
        self.write(
            &json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string(),
        );
        id
    }

    /// The first message that fits, from those seen or still to come.
    pub fn wait_for(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(found) = self.seen.iter().find(|message| fits(message)) {
                return found.clone();
            }
            // The limit only keeps a broken test from hanging.
            let line = self.lines.recv_timeout(Duration::from_secs(120));
            let line = line.unwrap_or_else(|_| panic!("nothing follows {:#?}", self.seen));
            let message: Value = serde_json::from_str(&line).unwrap();
            if let Some(kind) = self.choice.filter(|_| is_question(&message)) {
                let mut options = message["params"]["options"].as_array().unwrap().iter();
                let option = &options.find(|it| it["kind"] == kind).unwrap()["optionId"];
                let result = json!({ "outcome": { "outcome": "selected", "optionId": option } });
                self.write(
                    &json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string(),
                );
            }
            self.seen.push(message);
        }
    }

    pub fn response(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.response(id)
    }

    pub fn open(&mut self, project: &Project) -> Value {
        let opened = self.call(
            "session/new",
            json!({ "cwd": project.dir, "mcpServers": [] }),
        );
        assert!(opened["error"].is_null(), "{opened}");
        opened["result"]["sessionId"].clone()
    }

    /// The whole response.
    pub fn set(&mut self, session: &Value, option: &str, value: &str) -> Value {
        let params = json!({ "sessionId": session, "configId": option, "value": value });
        self.call("session/set_config_option", params)
    }

    pub fn begin(&mut self, session: &Value, text: &str) -> u64 {
        let prompt = json!([{ "type": "text", "text": text }]);
        self.request(
            "session/prompt",
            json!({ "sessionId": session, "prompt": prompt }),
        )
    }

    /// The stop reason, or the message of the error.
    pub fn ending(&mut self, id: u64) -> String {
        let response = self.response(id);
        let reason = response["result"]["stopReason"].as_str();
        reason
            .or(response["error"]["message"].as_str())
            .unwrap()
            .to_owned()
    }

    pub fn prompt(&mut self, session: &Value, text: &str) -> String {
        let id = self.begin(session, text);
        self.ending(id)
    }

    pub fn updates(&self, kind: &str) -> Vec<&Value> {
        let updates = self.seen.iter().map(|message| &message["params"]["update"]);
        updates
            .filter(|update| update["sessionUpdate"] == kind)
            .collect()
    }

    pub fn text_of(&self, kind: &str) -> String {
        let chunks = self.updates(kind).into_iter();
        chunks
            .map(|chunk| chunk["content"]["text"].as_str().unwrap())
            .collect()
    }

    pub fn said(&self) -> String {
        self.text_of("agent_message_chunk")
    }

    /// Each tool call as it stands after its updates.
    pub fn calls(&self) -> Vec<Value> {
        let mut calls: Vec<_> = self.updates("tool_call").into_iter().cloned().collect();
        for update in self.updates("tool_call_update") {
            let mut fitting = calls
                .iter_mut()
                .filter(|it| it["toolCallId"] == update["toolCallId"]);
            let call = fitting.next().expect("an update follows its call");
            call.as_object_mut()
                .unwrap()
                .extend(update.as_object().unwrap().clone());
            assert!(fitting.next().is_none(), "two calls share an id");
        }
        calls
    }

    /// The tool calls, each as in "edit completed: edit note.txt".
    pub fn steps(&self) -> Vec<String> {
        let describe = |call: &Value| {
            let [kind, status, title] = ["kind", "status", "title"].map(|key| call[key].as_str());
            format!(
                "{} {}: {}",
                kind.unwrap_or("other"),
                status.unwrap(),
                title.unwrap()
            )
        };
        self.calls().iter().map(describe).collect()
    }

    pub fn questions(&self) -> Vec<&Value> {
        self.seen
            .iter()
            .filter(|it| is_question(it))
            .map(|it| &it["params"])
            .collect()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.agent.kill();
        let _ = self.agent.wait();
        if std::thread::panicking() {
            return;
        }
        self.seen.extend(
            self.lines
                .iter()
                .map(|line| serde_json::from_str::<Value>(&line).unwrap()),
        );
        let with_method = |message: &Value| {
            let requested = message["id"].as_u64().and_then(|id| self.methods.get(&id));
            let method = message["method"].as_str().or(requested.map(String::as_str));
            json!([method, message])
        };
        let checked = validate(&Vec::from_iter(self.seen.iter().map(with_method)));
        assert_eq!(
            checked.stdout.trim(),
            self.seen.len().to_string(),
            "{}",
            checked.stderr
        );
    }
}

pub fn is_question(message: &Value) -> bool {
    message["method"] == "session/request_permission"
}

pub fn validate(messages: &[Value]) -> Output {
    let mut child = node(include_str!("validate.mjs"))
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    messages
        .iter()
        .for_each(|message| writeln!(input, "{message}").unwrap());
    drop(input);
    Output::of(child)
}

/// Runs a script beside the packages that `tests/tools/acp.sh` installs.
pub fn node(script: &str) -> Command {
    let folder = tools_folder().join("acp");
    assert!(folder.is_dir(), "run tests/tools/acp.sh first");
    let mut command = Command::new("node");
    command
        .args(["--input-type=module", "--eval", script])
        .current_dir(folder);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}
