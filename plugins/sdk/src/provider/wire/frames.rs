//! Cuts a body into JSON values, whether it holds server-sent events, JSON lines or one document.
//!
//! The framing is detected from the lines, not from the content type: servers mislabel bodies, ignore
//! a request to stream, and put bare JSON errors between events.

use std::mem::take;

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub(super) enum Frame {
    Json(Value),
    /// `data: [DONE]`
    Done,
    /// The frame is invalid JSON. Skipping it could drop a piece from the middle of a patch.
    Broken,
}

#[derive(Default)]
pub(super) struct Frames {
    line: Vec<u8>,
    after_carriage_return: bool,
    /// The `data:` lines of an event that is not whole yet.
    data: Vec<u8>,
    /// The lines of a bare JSON document that is not whole yet.
    document: Vec<u8>,
    saw_event_field: bool,
    values: usize,
    ready: Vec<Frame>,
}

impl Frames {
    /// Returns the frames that these bytes complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Frame> {
        for &byte in bytes {
            match byte {
                b'\n' if self.after_carriage_return => {}
                b'\n' | b'\r' => self.end_line(),
                _ => self.line.push(byte),
            }
            self.after_carriage_return = byte == b'\r';
        }
        take(&mut self.ready)
    }

    /// Returns the frames that the end of the body completes.
    pub fn end(&mut self) -> Vec<Frame> {
        self.end_line();
        self.end_event();
        self.end_document();
        take(&mut self.ready)
    }

    /// Whether the body so far looks like a stream, and not like a page or a single document.
    pub fn is_stream(&self) -> bool {
        self.saw_event_field || self.values > 1
    }

    fn end_line(&mut self) {
        let line = take(&mut self.line);
        let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&line);
        let line = line.trim_ascii();
        if line.is_empty() {
            self.end_event();
        } else if let Some(data) = line.strip_prefix(b"data:") {
            self.saw_event_field = true;
            self.end_document();
            self.add_data(data.trim_ascii());
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // Older llama.cpp servers report a failure in a field of their own.
            self.add_document(&[b"{\"error\":", error, b"}"].concat());
        } else if line.starts_with(b":") || line.starts_with(b"event:") {
            self.saw_event_field = true;
        } else if self.is_document_line(line) {
            self.add_document(line);
        }
    }

    /// Server-sent events may have fields that we do not know, but JSON lines hold nothing else.
    fn is_document_line(&self, line: &[u8]) -> bool {
        matches!(line, [b'{' | b'[', ..])
            || !self.document.is_empty()
            || (self.values > 0 && !self.saw_event_field)
    }

    /// A line that is whole JSON need not wait for the blank line, which some servers leave out.
    fn add_data(&mut self, data: &[u8]) {
        if data == b"[DONE]" {
            self.end_event();
            self.ready.push(Frame::Done);
        } else if !(data.is_empty() || (self.data.is_empty() && self.emit(data))) {
            self.data.extend(data);
            self.data.push(b'\n');
        }
    }

    fn add_document(&mut self, line: &[u8]) {
        if !(self.document.is_empty() && self.emit(line)) {
            self.document.extend(line);
            self.document.push(b'\n');
        }
    }

    fn end_event(&mut self) {
        let data = take(&mut self.data);
        self.emit_or_break(&data);
    }

    fn end_document(&mut self) {
        let document = take(&mut self.document);
        self.emit_or_break(&document);
    }

    fn emit_or_break(&mut self, json: &[u8]) {
        if !json.is_empty() && !self.emit(json) {
            self.ready.push(Frame::Broken);
        }
    }

    /// Emits the frames of a JSON text, or returns false if it is not JSON. An array is a stream sent
    /// at once, as Gemini does without SSE.
    fn emit(&mut self, json: &[u8]) -> bool {
        let values = match serde_json::from_slice(json) {
            Ok(Value::Array(values)) => values,
            Ok(value) => vec![value],
            Err(_) => return false,
        };
        self.values += values.len();
        self.ready.extend(values.into_iter().map(Frame::Json));
        true
    }
}
