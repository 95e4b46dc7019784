//! The keys between two lines of `---` at the top of a Markdown file.
//!
//! People write much there that YAML refuses or cuts short, such as `description: Use it when: …` or
//! `… issue #12`, and other agents take it. So each key is read by itself, and as plain text where YAML fails.

use anyhow::{Result, bail};
use serde_json::Value;

/// Keys that only describe a file, and so lose nothing by being ignored.
const REMARKS: [&str; 8] = [
    "name",
    "description",
    "license",
    "metadata",
    "version",
    "author",
    "color",
    "compatibility",
];
const MAX_DESCRIPTION_CHARACTERS: usize = 1536;

pub struct Document<'a> {
    /// Each key, and all that follows its colon.
    entries: Vec<(&'a str, String)>,
    pub body: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let (text, mut entries) = (text.trim_start(), Vec::<(&str, String)>::new());
        let mut lines = text.split_inclusive('\n');
        let Some(mut offset) = lines
            .next()
            .filter(|first| first.trim_end() == "---")
            .map(str::len)
        else {
            return Ok(Self {
                entries,
                body: text.trim_end(),
            });
        };
        for line in lines {
            offset += line.len();
            let is_key = |(key, _): &(&str, &str)| {
                key.starts_with(char::is_alphabetic)
                    && key
                        .trim_end()
                        .chars()
                        .all(|it| it.is_alphanumeric() || "-_".contains(it))
            };
            match (line.split_once(':').filter(is_key), entries.last_mut()) {
                _ if line.trim_end() == "---" => {
                    return Ok(Self {
                        entries,
                        body: text[offset..].trim(),
                    });
                }
                (Some((key, value)), _) => entries.push((key.trim_end(), value.to_owned())),
                (None, Some((_, value))) if !line.starts_with('#') => *value += line,
                (None, _) => {}
            }
        }
        bail!("its front matter has no end. Add a line of ---")
    }

    /// A value on one line.
    pub fn text(&self, key: &str) -> Option<String> {
        let raw = self.raw(key)?.trim();
        let is_prose = ["description", "when_to_use", "argument-hint"].contains(&key);
        let text = match self
            .yaml(key)
            .filter(|_| !is_prose || raw.starts_with(['|', '>', '"', '\'']))
        {
            Some(Value::String(text)) => text,
            Some(Value::Null) => String::new(),
            Some(value @ (Value::Bool(_) | Value::Number(_))) => value.to_string(),
            _ => raw.trim_start_matches(['|', '>']).to_owned(),
        };
        Some(one_line(&text)).filter(|text| !text.is_empty())
    }

    /// A YAML list, or items between commas. A comma within brackets, as in `*.{ts,tsx}`, parts nothing.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        if let Some(Value::Array(items)) = self.yaml(key) {
            return Some(
                items
                    .iter()
                    .map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned))
                    .collect(),
            );
        }
        let (text, mut depth) = (self.text(key)?, 0);
        let text = text
            .strip_prefix('[')
            .and_then(|it| it.strip_suffix(']'))
            .unwrap_or(&text)
            .replace(" - ", ",");
        let items = text.split(|it| {
            depth += i32::from("({".contains(it)) - i32::from(")}".contains(it));
            it == ',' && depth == 0
        });
        let items = items.map(|it| {
            it.trim_start_matches("- ")
                .trim_matches([' ', '"', '\''])
                .to_owned()
        });
        Some(items.filter(|it| !it.is_empty()).collect())
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        Ok(
            match self.text(key).map(|it| it.to_lowercase()).as_deref() {
                None => None,
                Some("true" | "yes" | "on" | "1") => Some(true),
                Some("false" | "no" | "off" | "0") => Some(false),
                Some(_) => bail!("its {key} must be true or false"),
            },
        )
    }

    /// Without one, the first line of the body serves.
    pub fn description(&self) -> Option<String> {
        let first_line = || {
            self.body
                .lines()
                .map(|line| one_line(line.trim_start_matches('#')))
                .find(|line| !line.is_empty())
        };
        let text = self.text("description").or_else(first_line)?;
        let text = self
            .text("when_to_use")
            .map_or(text.clone(), |when| format!("{text} {when}"));
        Some(console::truncate_str(&text, MAX_DESCRIPTION_CHARACTERS, "…").into_owned())
    }

    /// The keys that have no effect here.
    pub fn unsupported(&self, known: &[&str]) -> Vec<String> {
        let is_unknown = |key: &&str| {
            !known.contains(key)
                && !REMARKS.contains(key)
                && self.text(key).is_some_and(|it| it != "inherit")
        };
        let mut keys = Vec::from_iter(
            self.entries
                .iter()
                .map(|(key, _)| *key)
                .filter(is_unknown)
                .map(str::to_owned),
        );
        keys.sort();
        keys.dedup();
        keys
    }

    fn raw(&self, key: &str) -> Option<&str> {
        self.entries
            .iter()
            .rfind(|(name, _)| *name == key)
            .map(|(_, value)| value.as_str())
    }

    fn yaml(&self, key: &str) -> Option<Value> {
        let mut parsed: Value = yaml_serde::from_str(&format!("value: {}", self.raw(key)?)).ok()?;
        parsed.get_mut("value").map(Value::take)
    }
}

fn one_line(text: &str) -> String {
    Vec::from_iter(
        text.split(|it: char| it.is_whitespace() || it.is_control())
            .filter(|it| !it.is_empty()),
    )
    .join(" ")
}
