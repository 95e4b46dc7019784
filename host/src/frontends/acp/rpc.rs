//! JSON-RPC on stdio, one message on each line.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read, stdin};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;

use agent_client_protocol_schema::v1::{Error, ErrorCode, RequestId};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::{Cancel, lock};
use crate::effects::net::mcp::repair;
use crate::frontends::view::{self, stream::Stream};

pub const MAX_LINE_BYTES: usize = 16 << 20;
/// How much of a longer line is searched for its id, which may come last.
const MAX_SEARCHED_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Rpc {
    asked: AtomicI64,
    /// The senders that wait for the editor's response, by request id.
    waiting: Mutex<HashMap<RequestId, Sender<Value>>>,
}

/// A request, or without an `id` a notification.
pub struct Incoming {
    pub id: Option<RequestId>,
    pub method: String,
    pub params: Value,
}

#[derive(Deserialize)]
struct Message {
    id: Option<RequestId>,
    method: Option<String>,
    params: Option<Value>,
    #[serde(default)]
    result: Value,
}

/// What is kept of a message that is too long.
#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<IgnoredAny>,
}

/// Reads up to the end of the line, and no further.
struct Line<R> {
    input: R,
    has_ended: bool,
}

impl Rpc {
    /// Reads on a thread of its own. The channel closes when the input does.
    pub fn listen(self: &Arc<Self>) -> Receiver<Incoming> {
        let (rpc, (sender, receiver)) = (Arc::clone(self), channel());
        thread::spawn(move || {
            let mut input = stdin().lock();
            while has_more(&mut input) {
                let mut line = Line {
                    input: &mut input,
                    has_ended: false,
                };
                match rpc.read_message(&mut line) {
                    Ok(Some(incoming)) => drop(sender.send(incoming)),
                    Ok(None) => {}
                    Err((id, error)) => rpc.refuse(&id, error),
                }
                let _ = io::copy(&mut line, &mut io::sink());
            }
        });
        receiver
    }

    pub fn respond(&self, id: &RequestId, result: impl Serialize) {
        if !send(&json!({ "jsonrpc": "2.0", "id": id, "result": result })) {
            self.refuse(id, too_long(ErrorCode::InternalError));
        }
    }

    pub fn refuse(&self, id: &RequestId, error: Error) {
        let message = |error| json!({ "jsonrpc": "2.0", "id": id, "error": error });
        let code = error.code;
        if !send(&message(error)) {
            send(&message(too_long(code)));
        }
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// Waits for the result, which is null if the editor answers with an error or we are cancelled.
    pub fn ask(&self, method: &str, params: impl Serialize, cancel: &Cancel) -> Value {
        let id = RequestId::Number(self.asked.fetch_add(1, Ordering::Relaxed));
        let (sender, receiver) = channel();
        lock(&self.waiting).insert(id.clone(), sender);
        if !send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })) {
            self.pass_on(&id, Value::Null);
        }
        let result = loop {
            match receiver.recv_timeout(Cancel::POLL_INTERVAL) {
                _ if cancel.is_set() => break Value::Null,
                Err(RecvTimeoutError::Timeout) => {}
                answer => break answer.unwrap_or_default(),
            }
        };
        lock(&self.waiting).remove(&id);
        result
    }

    fn pass_on(&self, id: &RequestId, result: Value) {
        if let Some(waiter) = lock(&self.waiting).remove(id) {
            let _ = waiter.send(result);
        }
    }

    /// An error comes with the id of the request that it answers.
    #[expect(clippy::result_large_err, reason = "it is called once for each line")]
    fn read_message(&self, line: &mut impl Read) -> Result<Option<Incoming>, (RequestId, Error)> {
        let mut start = Vec::new();
        let _ = line.take(MAX_LINE_BYTES as u64 + 1).read_to_end(&mut start);
        if start.len() <= MAX_LINE_BYTES {
            return self.take_in(&start).map_err(|it| (RequestId::Null, it));
        }
        let whole = BufReader::new(start.chain(line).take(MAX_SEARCHED_BYTES));
        let id = match serde_json::from_reader(whole) {
            Ok(Envelope {
                id: Some(id),
                method: Some(_),
            }) => id,
            Ok(Envelope { id: Some(id), .. }) => {
                self.pass_on(&id, Value::Null);
                RequestId::Null
            }
            _ => RequestId::Null,
        };
        Err((id, too_long(ErrorCode::InvalidRequest)))
    }

    fn take_in(&self, line: &[u8]) -> Result<Option<Incoming>, Error> {
        if line.trim_ascii().is_empty() {
            return Ok(None);
        }
        // An editor written in JavaScript may cut a selection inside an emoji.
        let mended =
            |_| serde_json::from_str(&repair::without_halves(&String::from_utf8_lossy(line)));
        let value: Value = serde_json::from_slice(line)
            .or_else(mended)
            .map_err(|error| {
                failure(ErrorCode::ParseError, format!("that is not JSON: {error}"))
            })?;
        let message = Some(value).filter(Value::is_object);
        match message.and_then(|value| serde_json::from_value(value).ok()) {
            Some(Message {
                id,
                method: Some(method),
                params,
                ..
            }) => {
                let params = params.unwrap_or_else(|| json!({}));
                Ok(Some(Incoming { id, method, params }))
            }
            Some(Message {
                id: Some(id),
                result,
                ..
            }) => {
                self.pass_on(&id, result);
                Ok(None)
            }
            _ => Err(failure(
                ErrorCode::InvalidRequest,
                "a line must hold one object, with a method or the id of a request.",
            )),
        }
    }
}

impl<R: BufRead> Read for Line<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        let mut ready = self.input.fill_buf()?;
        let count = ready.read(buffer)?;
        let end = buffer[..count].iter().position(|&byte| byte == b'\n');
        let count = end.map_or(count, |end| end + 1);
        self.input.consume(count);
        self.has_ended = end.is_some();
        Ok(count)
    }
}

/// Reads a request's parameters.
pub fn read<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(params).map_err(invalid)
}

/// An error in the editor's request.
pub fn invalid(why: impl Display) -> Error {
    failure(ErrorCode::InvalidParams, why)
}

/// An error of brass-agent, the model or the settings.
pub fn failed(why: impl Display) -> Error {
    failure(ErrorCode::InternalError, why)
}

pub fn failure(code: ErrorCode, why: impl Display) -> Error {
    Error::new(code.into(), format!("{why:#}"))
}

fn too_long(code: ErrorCode) -> Error {
    let limit = MAX_LINE_BYTES >> 20;
    failure(code, format!("a message has at most {limit} MiB."))
}

/// Returns false, and sends nothing, if the message is too long.
fn send(message: &Value) -> bool {
    let json = message.to_string();
    let line = view::plain::harmless(&json) + "\n";
    let fits = line.len() <= MAX_LINE_BYTES;
    if fits {
        Stream::Out.write(&line);
    } else {
        view::warning("a message was too long for the editor, and was not sent.");
    }
    fits
}

fn has_more(input: &mut impl BufRead) -> bool {
    loop {
        match input.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            ready => return ready.is_ok_and(|bytes| !bytes.is_empty()),
        }
    }
}
