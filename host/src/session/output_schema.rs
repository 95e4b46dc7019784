//! The JSON Schema that a run's answer has to fit.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;

use crate::base::{decoding, first_few};
use crate::edit;

const MAX_BYTES: usize = 64 << 10;
/// How many of an answer's last lines that could begin a value are tried.
const MAX_STARTS: usize = 2000;

pub struct OutputSchema {
    pub text: String,
    validator: jsonschema::Validator,
}

impl OutputSchema {
    /// A `$ref` to another file or to an address is an error.
    pub fn load(path: &Path) -> Result<Self> {
        let (schema, name): (Value, _) = (
            decoding::parse_json(path, &decoding::read(path)?)?,
            path.display(),
        );
        let text = schema.to_string();
        ensure!(
            text.len() <= MAX_BYTES,
            "{name} is larger than the limit of {} KiB",
            MAX_BYTES >> 10
        );
        let validator = jsonschema::validator_for(&schema)
            .map_err(|error| anyhow!("{name} is not a JSON Schema that stands alone: {error}"))?;
        Ok(Self { text, validator })
    }

    pub fn instruction(&self) -> String {
        format!(
            "A program reads your last reply. Apart from any diff, it must be only JSON that fits this schema:\n{}\n\n",
            self.text
        )
    }

    /// The last value that stands on lines of its own, since models add prose and fences. The error says
    /// why it does not fit.
    pub fn read(&self, answer: &str) -> Result<Value, String> {
        let answer = edit::without_thinking(answer);
        let (mut rest, mut last) = (answer.trim(), None::<Value>);
        for _ in 0..MAX_STARTS {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter();
            let (value, end) = (values.next().and_then(Result::ok), values.byte_offset());
            let is_alone = value.is_some()
                && rest[end..]
                    .lines()
                    .next()
                    .is_none_or(|tail| tail.trim().is_empty());
            last = value.filter(|_| is_alone).or(last);
            // The lines within a broken value are indented, and no answers by themselves.
            let after = &rest[if is_alone { end } else { 0 }..];
            match after
                .match_indices('\n')
                .find(|(at, _)| !after[at + 1..].starts_with(char::is_whitespace))
            {
                Some((at, _)) => rest = &after[at + 1..],
                None => break,
            }
        }
        let value = last.ok_or("it holds no JSON")?;
        let errors = Vec::from_iter(
            self.validator
                .iter_errors(&value)
                .take(20)
                .map(|error| format!("at \"{}\", {}", error.instance_path(), error.masked())),
        );
        if errors.is_empty() {
            Ok(value)
        } else {
            Err(first_few(errors, 5))
        }
    }
}
