//! A run as JSON, for scripts and editors.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::Format;
use super::printer::Printer;
use super::sink::Stream;
use crate::gate::{Event, Position, epoch_ms};

const LONG_FIELDS: [&str; 6] = [
    "prompt",
    "content",
    "stdout",
    "stderr",
    "patch",
    "initialPatch",
];
const KEPT_CHARACTERS: usize = 1000;
const KEPT_MATCHES: usize = 30;

impl Printer {
    /// Masks every string, and with `shortens` cuts the long fields.
    pub fn presented(&self, mut value: Value, shortens: bool) -> Value {
        self.present("", &mut value, shortens);
        value
    }

    pub fn protocol_message(&self, kind: &str, field: &str, content: Value) {
        self.json_line(
            &json!({ "protocol": "brass-agent", "version": 1, "type": kind, field: content }),
        );
    }

    pub(super) fn event_line(&self, event: &Event, position: Option<Position>) {
        let mut line = self.presented(json!(event), true);
        if let Some(Position { step, phase }) = position {
            (line["step"], line["phase"]) = (json!(step), json!(phase));
        }
        line["at"] = epoch_ms().into();
        if self.format == Format::Protocol {
            self.protocol_message("event", "event", line)
        } else {
            self.json_line(&line)
        }
    }

    fn json_line(&self, value: &Value) {
        self.sink.line(Stream::Out, &harmless(&value.to_string()));
    }

    fn present(&self, key: &str, value: &mut Value, shortens: bool) {
        match value {
            Value::String(_)
                if self.keeps_patches_whole && matches!(key, "patch" | "initialPatch") => {}
            // Our own words, which a user's redaction pattern must not turn into something else.
            Value::String(_)
                if matches!(
                    key,
                    "type"
                        | "_tag"
                        | "phase"
                        | "status"
                        | "outcome"
                        | "mode"
                        | "id"
                        | "capabilityId"
                        | "operationHash"
                ) => {}
            Value::String(text) => {
                *text = self.redactor.mask(text);
                if let Some((end, _)) = text
                    .char_indices()
                    .nth(KEPT_CHARACTERS)
                    .filter(|_| shortens && LONG_FIELDS.contains(&key))
                {
                    let dropped = text.split_off(end).chars().count();
                    text.push_str(&format!("… truncated {dropped} chars"));
                }
            }
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.present(key, item, shortens)),
            Value::Object(fields) => {
                if let Some(Value::Array(matches)) = fields.get_mut("matches").filter(|_| shortens)
                    && matches.len() > KEPT_MATCHES
                {
                    let omitted = matches.split_off(KEPT_MATCHES).len();
                    fields.insert("omittedMatches".to_owned(), omitted.into());
                }
                fields
                    .iter_mut()
                    .for_each(|(key, field)| self.present(key, field, shortens));
            }
            _ => {}
        }
    }
}

/// JSON lets the C1 controls stand as they are, and some terminals obey them.
pub(super) fn harmless(json: &str) -> Cow<'_, str> {
    let is_raw_control = |character| matches!(character, '\u{7f}'..='\u{9f}');
    if !json.contains(is_raw_control) {
        return Cow::Borrowed(json);
    }
    let escaped = |character: char| {
        if is_raw_control(character) {
            format!("\\u{:04x}", u32::from(character))
        } else {
            character.to_string()
        }
    };
    Cow::Owned(json.chars().map(escaped).collect())
}
