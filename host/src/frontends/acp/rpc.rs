//! JSON-RPC on stdio, one message on each line.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{BufRead, Read, stdin};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;

use agent_client_protocol_schema::v1::{Error, ErrorCode, RequestId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::{Cancel, lock};
use crate::frontends::view;

const MAX_LINE_BYTES: u64 = 16 << 20;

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

impl Rpc {
    /// Reads on a thread of its own. The channel closes when the input does.
    pub fn listen(self: &Arc<Self>) -> Receiver<Incoming> {
        let (rpc, (sender, receiver)) = (Arc::clone(self), channel());
        thread::spawn(move || {
            while let Some(line) = next_line(&mut stdin().lock()) {
                match line.and_then(|line| rpc.take_in(&line)) {
                    Ok(Some(incoming)) => drop(sender.send(incoming)),
                    Ok(None) => {}
                    Err(error) => rpc.refuse(&RequestId::Null, error),
                }
            }
        });
        receiver
    }

    pub fn respond(&self, id: &RequestId, result: impl Serialize) {
        view::json_line(&json!({ "jsonrpc": "2.0", "id": id, "result": result }));
    }

    pub fn refuse(&self, id: &RequestId, error: Error) {
        view::json_line(&json!({ "jsonrpc": "2.0", "id": id, "error": error }));
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        view::json_line(&json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// Waits for the result, which is null if the editor answers with an error or we are cancelled.
    pub fn ask(&self, method: &str, params: impl Serialize, cancel: &Cancel) -> Value {
        let id = RequestId::Number(self.asked.fetch_add(1, Ordering::Relaxed));
        let (sender, receiver) = channel();
        lock(&self.waiting).insert(id.clone(), sender);
        view::json_line(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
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

    fn take_in(&self, line: &[u8]) -> Result<Option<Incoming>, Error> {
        if line.trim_ascii().is_empty() {
            return Ok(None);
        }
        let value: Value = serde_json::from_slice(line).map_err(|error| {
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
                if let Some(waiter) = lock(&self.waiting).remove(&id) {
                    let _ = waiter.send(result);
                }
                Ok(None)
            }
            _ => Err(failure(
                ErrorCode::InvalidRequest,
                "a line must hold one object, with a method or the id of a request.",
            )),
        }
    }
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

/// Returns `None` at the end of the input.
fn next_line(input: &mut impl BufRead) -> Option<Result<Vec<u8>, Error>> {
    let mut line = Vec::new();
    let count = (input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)).ok()?;
    if count as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
        let why = format!("a message has at most {} MiB.", MAX_LINE_BYTES >> 20);
        return Some(Err(failure(ErrorCode::InvalidRequest, why)));
    }
    (count > 0).then_some(Ok(line))
}
