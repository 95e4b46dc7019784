//! One config file: parsed, checked against the schema, and kept as JSON so that layers can merge.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::Config;
use crate::base::decoding;

#[derive(Clone)]
pub struct ConfigFile {
    pub path: PathBuf,
    pub json: Value,
}

impl ConfigFile {
    pub fn read(path: &Path, warnings: &mut Vec<String>) -> Result<Self> {
        Self::parse(path, &decoding::read(path)?, warnings)
    }

    pub fn parse(path: &Path, text: &str, warnings: &mut Vec<String>) -> Result<Self> {
        let mut json: Value = if text.trim().is_empty() {
            json!({})
        } else {
            decoding::parse_json(path, text)?
        };
        ensure!(
            json.is_object(),
            "{}:1: the config must be a JSON object",
            path.display()
        );
        KeyCheck {
            path,
            text,
            warnings,
        }
        .visit(&json, &schema(), &mut Vec::new())?;
        if json != json!({}) {
            decoding::parse_json::<Config>(path, text)?;
        }
        anchor_plugin_paths(&mut json, path);
        Ok(Self {
            path: path.to_owned(),
            json,
        })
    }
}

/// The JSON Schema of a config file, with every definition in place.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<Config>()
        .to_value();
    forbid_null(&mut schema);
    schema
}

/// An optional key may be left out, but `null` is not a value of it.
fn forbid_null(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(forbid_null),
        Value::Object(fields) => {
            fields.retain(|key, value| key != "default" || !value.is_null());
            for (key, value) in fields {
                if let ("type" | "enum", Value::Array(choices)) = (key.as_str(), &mut *value) {
                    choices.retain(|choice| !choice.is_null() && choice != "null");
                    if let ("type", [only]) = (key.as_str(), choices.as_slice()) {
                        *value = only.clone();
                    }
                }
                forbid_null(value);
            }
        }
        _ => {}
    }
}

/// Makes plugin paths absolute, since after merging nothing says which file a relative path came
/// from.
fn anchor_plugin_paths(json: &mut Value, file: &Path) {
    for plugin in json
        .get_mut("plugins")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        if let (Some(folder), Some(path)) = (file.parent(), plugin["path"].as_str()) {
            plugin["path"] = folder.join(path).to_string_lossy().into();
        }
    }
}

struct KeyCheck<'a> {
    path: &'a Path,
    text: &'a str,
    warnings: &'a mut Vec<String>,
}

impl KeyCheck<'_> {
    fn visit(&mut self, value: &Value, schema: &Value, keys: &mut Vec<String>) -> Result<()> {
        let alternatives = schema["anyOf"].as_array().into_iter().flatten();
        let schema = alternatives
            .into_iter()
            .find(|choice| choice["type"] == "object")
            .unwrap_or(schema);
        match value {
            Value::Null => bail!(
                "{}: null is not a value here. Remove the key.",
                self.place(keys)
            ),
            // serde would fill a section from a list by position, which the trust rules would not
            // see.
            Value::Array(_) if schema["type"] == "object" => {
                bail!("{}: expected an object, not a list.", self.place(keys))
            }
            Value::Array(items) if schema["items"].is_object() => items
                .iter()
                .try_for_each(|item| self.visit(item, &schema["items"], keys)),
            Value::Object(fields) if schema["type"] == "object" => {
                fields.iter().try_for_each(|(key, field)| {
                    keys.push(key.clone());
                    match schema["properties"]
                        .get(key)
                        .or(schema.get("additionalProperties"))
                    {
                        Some(known) => self.visit(field, known, keys)?,
                        None => self.unknown(schema, keys)?,
                    }
                    keys.pop();
                    Ok(())
                })
            }
            _ => Ok(()),
        }
    }

    fn unknown(&mut self, parent: &Value, keys: &[String]) -> Result<()> {
        let (Some(section), Some(key)) = (keys.first(), keys.last()) else {
            return Ok(());
        };
        // Editors read this key, to check the file as it is typed.
        if keys == ["$schema"] {
            return Ok(());
        }
        let place = self.place(keys);
        if section == "llm" && key == "apiKey" {
            bail!(
                "{place}: a key does not belong in a config file. Put it in an environment variable and name that in apiKeyEnv."
            );
        }
        let known = parent["properties"]
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.keys());
        let nearest = known
            .map(|name| (strsim::damerau_levenshtein(name, key), name))
            .min();
        let hint = |name| format!(" Did you mean \"{name}\"?");
        // A misspelt rule would silently allow what it was meant to stop.
        if section == "permissions" {
            bail!(
                "{place}: unknown key.{}",
                nearest.map(|(_, name)| hint(name)).unwrap_or_default()
            );
        }
        let close = nearest
            .filter(|(distance, _)| *distance <= 3)
            .map(|(_, name)| hint(name));
        self.warnings.push(format!(
            "{place}: unknown key, ignored.{}",
            close.unwrap_or_default()
        ));
        Ok(())
    }

    /// Formats the file, line and key. The line is found by searching for each key after the one
    /// before it.
    fn place(&self, keys: &[String]) -> String {
        let offset = keys.iter().fold(0, |from, key| {
            self.text[from..]
                .find(&format!("\"{key}\""))
                .map_or(from, |found| from + found)
        });
        let line = self.text[..offset].matches('\n').count() + 1;
        format!("{}:{line}: {}", self.path.display(), keys.join("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaints(text: &str) -> String {
        let mut warnings = Vec::new();
        match ConfigFile::parse(Path::new("c.json"), text, &mut warnings) {
            Ok(_) => warnings.join("\n"),
            Err(error) => format!("error {error}"),
        }
    }

    #[test]
    fn mistakes_are_located() {
        for (text, expected) in [
            (
                "{\n\"contxt\": {}}",
                "c.json:2: contxt: unknown key, ignored. Did you mean \"context\"?",
            ),
            (
                "{\"permissions\": {\"shell\": {\n\"denny\": []}}}",
                "error c.json:2: permissions.shell.denny: unknown key. Did you mean \"deny\"?",
            ),
            (
                r#"{"permissions": {"shell": {"ask": [{"pattern": "x", "rsk": "low"}]}}}"#,
                "error c.json:1: permissions.shell.ask.rsk: unknown key. Did you mean \"risk\"?",
            ),
            (
                r#"{"llm": {"model": null}}"#,
                "error c.json:1: llm.model: null is not a value here. Remove the key.",
            ),
            (
                r#"{"patchQuality": {"maxRepairAttempts": -1}}"#,
                "error c.json:1:42: patchQuality.maxRepairAttempts: expected zero or more",
            ),
            (
                r#"{"sandbox": [false]}"#,
                "error c.json:1: sandbox: expected an object, not a list.",
            ),
            ("[]", "error c.json:1: the config must be a JSON object"),
        ] {
            assert_eq!(complaints(text), expected);
        }
    }

    #[test]
    fn a_schema_and_fractions_are_accepted_quietly() {
        let text = r#"{"$schema": "schema.json", "context": {"maxFiles": 2.7,},
                       "tools": {"fs.readFile": {"timeoutMs": 10}}} // done"#;
        assert_eq!(complaints(text), "");
    }
}
