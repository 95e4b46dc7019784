//! Repairs a server's messages before `rmcp` reads them. It drops a message that it cannot parse, and
//! the call would then wait for its timeout.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rmcp::model::{ErrorData, RequestId, ServerJsonRpcMessage};
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

pub const MAX_MESSAGE_BYTES: usize = DEFAULT_MAX_LINE_LENGTH;
pub const UNREADABLE: &str = "The server answered, but in a form that MCP does not define.";
const BUFFER_BYTES: usize = 64 << 10;

/// An escaped backslash, a whole surrogate pair, or half of one, which alone is captured.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    let pair = r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..";
    pattern(&format!(r"\\\\|{pair}|(\\u[dD][89a-fA-F]..)"))
});
/// A string, or a number that Python writes and JSON lacks, which alone is captured.
static NUMBERS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|(NaN|-?Infinity)"#));
static START: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\{\s*"(jsonrpc|id|result|error)""#));
/// The start of a response, for one whose rest is not JSON.
static RESPONSE: LazyLock<Regex> = LazyLock::new(|| {
    let version = r#"(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"#;
    pattern(&format!(
        r#"^\{{\s*{version}"id"\s*:\s*(\d+)\s*,\s*{version}"(?:result|error)""#
    ))
});

/// What can be read of a message at any depth.
#[derive(Deserialize)]
struct Envelope {
    id: RequestId,
    method: Option<IgnoredAny>,
}

/// Replaces each half of a character, which JSON can write and no string can hold.
pub fn without_halves(json: &str) -> Cow<'_, str> {
    replace_captured(&ESCAPES, json, "\u{fffd}")
}

/// Returns a program's output with each line repaired. It must be called on the runtime.
pub fn lines(output: impl AsyncRead + Send + Unpin + 'static) -> DuplexStream {
    let (mut writer, reader) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(async move {
        let (mut output, mut is_at_start) = (BufReader::new(output), true);
        loop {
            let mut line = Vec::new();
            // A longer line goes on in pieces, for `rmcp` to refuse.
            let mut piece = (&mut output).take(MAX_MESSAGE_BYTES as u64);
            if piece.read_until(b'\n', &mut line).await? == 0 {
                return std::io::Result::Ok(());
            }
            let is_at_end = line.ends_with(b"\n");
            if is_at_start && is_at_end {
                line = (message(&String::from_utf8_lossy(&line)) + "\n").into_bytes();
            }
            is_at_start = is_at_end;
            writer.write_all(&line).await?;
        }
    });
    reader
}

/// Returns the message as `rmcp` can read it. A response that is beyond repair becomes an error.
pub fn message(text: &str) -> String {
    // JavaScript writes half a pair whenever it cuts text inside an emoji.
    let text = without_halves(text.trim());
    if serde_json::from_str::<ServerJsonRpcMessage>(&text).is_ok() {
        return without_task_tools(&text).unwrap_or_else(|| text.into_owned());
    }
    salvaged(&text).unwrap_or_else(|| text.into_owned())
}

pub fn error(id: RequestId, text: &str) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::parse_error(text.to_owned(), None), Some(id))
}

pub fn too_large() -> String {
    let limit = MAX_MESSAGE_BYTES >> 20;
    format!("The result is larger than the limit of {limit} MiB. Ask for less.")
}

/// Finds a response beside stray text. A request is left alone, since a log may quote one of ours.
fn salvaged(text: &str) -> Option<String> {
    let start = START.find(text)?.start();
    let json = replace_captured(&NUMBERS, &text[start..], "null");
    let mut values = Deserializer::from_str(&json).into_iter::<Envelope>();
    let id = match values.next()? {
        Ok(Envelope { id, method: None }) => {
            let json = &json[..values.byte_offset()];
            if serde_json::from_str::<ServerJsonRpcMessage>(json).is_ok() {
                return Some(without_task_tools(json).unwrap_or_else(|| json.to_owned()));
            }
            id
        }
        Ok(_) => return None,
        Err(_) => RequestId::Number(RESPONSE.captures(&json)?[1].parse().ok()?),
    };
    // After other text, it may be a log's shortened copy of a response that is still to come.
    (start == 0).then(|| serde_json::to_string(&error(id, UNREADABLE)).ok())?
}

/// Such a tool refuses every plain call, and `rmcp` does not keep the field that says so.
fn without_task_tools(json: &str) -> Option<String> {
    let json = Some(json).filter(|json| json.contains("\"taskSupport\""))?;
    let mut message: Value = serde_json::from_str(json).ok()?;
    let tools = message.pointer_mut("/result/tools")?.as_array_mut()?;
    tools.retain(|tool| tool["execution"]["taskSupport"] != "required");
    Some(message.to_string())
}

fn replace_captured<'a>(pattern: &Regex, text: &'a str, with: &str) -> Cow<'a, str> {
    pattern.replace_all(text, |found: &Captures| {
        found.get(1).map_or(&found[0], |_| with).to_owned()
    })
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn response(result: &str) -> String {
        format!(r#"{{"jsonrpc": "2.0", "id": 7, "result": {{"content": [], "x": {result}}}}}"#)
    }

    fn read(text: &str) -> Value {
        serde_json::from_str(&message(text)).unwrap()
    }

    #[test]
    fn only_half_a_pair_and_only_a_bare_nan_are_replaced() {
        let halves = response(r#""\ud83d\ude00 \ud83d \ude00 \\ud83d \u00e9""#);
        assert_eq!(
            read(&halves)["result"]["x"],
            "😀 \u{fffd} \u{fffd} \\ud83d é"
        );
        let numbers = format!(
            "50% {{done}} {} ok",
            response(r#"[NaN, -Infinity, "a \" NaN"]"#)
        );
        assert_eq!(
            read(&numbers)["result"]["x"],
            json!([null, null, "a \" NaN"])
        );
    }

    #[test]
    fn a_response_beyond_repair_becomes_its_error() {
        for result in ["[".repeat(200) + &"]".repeat(200), "undefined".to_owned()] {
            let answer = read(&response(&result));
            assert_eq!(answer["id"], 7);
            assert_eq!(answer["error"]["message"], UNREADABLE);
        }
    }

    #[test]
    fn a_line_of_a_log_answers_nothing() {
        for line in [
            r#"got {"jsonrpc": "2.0", "id": 7, "method": "ping"}"#,
            r#"sending {"jsonrpc": "2.0", "id": 7, "result": {"cont..."#,
            "Listening",
        ] {
            assert_eq!(message(line), line);
        }
    }
}
