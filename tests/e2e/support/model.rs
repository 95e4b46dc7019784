//! A scripted model on a loopback socket.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

const HALTS: &str = "x-halts";

pub struct Model {
    /// The address, such as `http://127.0.0.1:4711`.
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// The headers, with their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The body as JSON, or as a string if it is not JSON.
    pub body: Value,
}

#[derive(Clone)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Model {
    pub const KEY: &str = "made-up-key-0123456789abcdef";

    /// Gives each reply in turn in the Chat format, and the last one from then on.
    pub fn saying<S: AsRef<str>>(replies: &[S]) -> Self {
        Self::answering(
            replies
                .iter()
                .map(|reply| Answer::chat(reply.as_ref()))
                .collect(),
        )
    }

    /// Gives each answer in turn, and the last one from then on.
    pub fn answering(answers: Vec<Answer>) -> Self {
        Self::new(move |index, _| answers[index.min(answers.len() - 1)].clone())
    }

    /// `script` gets each request with its number, from 0.
    pub fn new(script: impl Fn(usize, &Request) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, script) = (Arc::clone(&model.requests), Arc::new(script));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, script) = (Arc::clone(&requests), Arc::clone(&script));
                thread::spawn(move || -> io::Result<()> {
                    let request = Request::read(&stream)?;
                    let mut seen = requests.lock().unwrap();
                    let index = seen.len();
                    seen.push(request.clone());
                    drop(seen);
                    script(index, &request).write(&mut stream)
                });
            }
        });
        model
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The text of all requests.
    pub fn sent(&self) -> String {
        self.requests().iter().map(Request::text).collect()
    }
}

impl Request {
    /// Every string in the body, a line each.
    pub fn text(&self) -> String {
        fn strings(value: &Value) -> String {
            match value {
                Value::String(text) => format!("{text}\n"),
                Value::Array(items) => items.iter().map(strings).collect(),
                Value::Object(fields) => fields.values().map(strings).collect(),
                _ => String::new(),
            }
        }
        strings(&self.body)
    }

    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let path = head
            .first()
            .and_then(|line| line.split(' ').nth(1))
            .ok_or(io::ErrorKind::InvalidData)?
            .to_owned();
        let pairs = head[1..].iter().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> = pairs
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
            .collect();
        let mut body = vec![
            0;
            headers
                .get("content-length")
                .map_or(0, |length| length.parse().unwrap())
        ];
        reader.read_exact(&mut body)?;
        Ok(Self {
            path,
            headers,
            body: serde_json::from_slice(&body)
                .unwrap_or_else(|_| String::from_utf8_lossy(&body).into()),
        })
    }
}

impl Answer {
    /// A whole streamed reply in the Chat format, which used 100 tokens in and 20 out.
    pub fn chat(text: &str) -> Self {
        Self::events(&[
            json!({ "choices": [{ "delta": { "content": text } }] }),
            json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }] }),
            json!({ "choices": [], "usage": { "prompt_tokens": 100, "completion_tokens": 20 } }),
        ])
    }

    /// A reply in the Chat format that calls these tools.
    pub fn calling(calls: &[(&str, Value)]) -> Self {
        let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
        json!({"index": index, "id": format!("c{index}"), "function": {"name": name, "arguments": arguments.to_string()}})
    });
        let calls: Vec<_> = calls.collect();
        Self::events(&[
            json!({"choices": [{"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}]}),
        ])
    }

    /// Server-sent events, one for each value.
    pub fn events(events: &[Value]) -> Self {
        let body = events
            .iter()
            .map(|event| format!("data: {event}\n\n"))
            .collect();
        Self {
            status: 200,
            headers: vec![("content-type", "text/event-stream".to_owned())],
            body,
        }
    }

    pub fn status(status: u16, body: Value) -> Self {
        Self {
            status,
            headers: vec![("content-type", "application/json".to_owned())],
            body: body.to_string(),
        }
    }

    /// The start of a reply, after which the server is silent until the client hangs up.
    pub fn halting(deltas: &[Value]) -> Self {
        let events = deltas
            .iter()
            .map(|delta| json!({ "choices": [{ "delta": delta }] }));
        let mut answer = Self::events(&Vec::from_iter(events));
        answer.headers.push((HALTS, "yes".to_owned()));
        answer
    }

    fn write(&self, stream: &mut TcpStream) -> io::Result<()> {
        let headers: String = self
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        stream.write_all(
            format!(
                "HTTP/1.1 {} Scripted\r\nconnection: close\r\n{headers}\r\n{}",
                self.status, self.body
            )
            .as_bytes(),
        )?;
        if self.headers.iter().any(|(name, _)| *name == HALTS) {
            io::copy(stream, &mut io::sink())?;
        }
        Ok(())
    }
}
