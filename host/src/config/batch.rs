//! Batch items, from the config or from a batch file.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::values::{Mode, Preset};
use crate::base::decoding;

/// One run of a batch: a goal, or an object whose missing fields come from the flags.
#[derive(Clone, Default)]
pub struct BatchItem(pub ItemFields);

#[derive(Clone, Default, Deserialize, JsonSchema)]
// With a misspelt `cwd` or `mode`, an item would change the wrong files.
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ItemFields {
    pub goal: Option<String>,
    pub preset: Option<Preset>,
    pub mode: Option<Mode>,
    pub cwd: Option<PathBuf>,
    pub patch_file: Option<PathBuf>,
    pub patch_file_mode: Option<PatchFileMode>,
    pub save_run_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, serde::Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PatchFileMode {
    Apply,
    Rollback,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BatchFile {
    pub goals: Vec<BatchItem>,
    pub stop_on_failure: Option<bool>,
}

impl ItemFields {
    /// The goal, or else that of the preset.
    pub fn stated_goal(&self) -> Option<&str> {
        let goal = self.goal.as_deref().filter(|goal| !goal.trim().is_empty());
        goal.or(self.preset.map(Preset::goal))
    }
}

impl BatchFile {
    pub fn read(path: &Path) -> Result<Self> {
        // A list pasted from a chat comes in a Markdown fence. The fence lines are blanked, so that
        // line numbers stay right.
        let text = decoding::read(path)?;
        let text: String = text
            .split_inclusive('\n')
            .map(|line| if line.starts_with("```") { "\n" } else { line })
            .collect();
        let listed = |goals| Self {
            goals,
            stop_on_failure: None,
        };
        let file = match json_opening(&text) {
            Some('{') => decoding::parse_json(path, &text)?,
            Some(_) => listed(decoding::parse_json(path, &text)?),
            None => {
                let lines = text.split(['\n', '\r']).map(str::trim);
                let goals = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
                listed(goals.map(BatchItem::from).collect())
            }
        };
        ensure!(
            !file.goals.is_empty(),
            "{} holds no goal. Write one on each line.",
            path.display()
        );
        Ok(file)
    }
}

/// The bracket that opens a JSON file, after any comments. A goal such as `[api] fix the router`
/// opens none.
fn json_opening(text: &str) -> Option<char> {
    let mut rest = text.trim_start();
    while let Some(end) = [("//", "\n"), ("/*", "*/")]
        .iter()
        .find(|(start, _)| rest.starts_with(start))
    {
        rest = rest
            .split_once(end.1)
            .map_or("", |(_, after)| after.trim_start());
    }
    let first_line = rest.lines().next()?;
    let is_tagged_goal = first_line
        .strip_prefix('[')
        .and_then(|line| line.split_once("] "))
        .is_some_and(|(tag, goal)| {
            !tag.is_empty() && !tag.contains(['"', '\'', '{', ',']) && !goal.trim().is_empty()
        });
    rest.chars()
        .next()
        .filter(|first| matches!(first, '[' | '{') && !is_tagged_goal)
}

impl From<&str> for BatchItem {
    fn from(goal: &str) -> Self {
        Self(ItemFields {
            goal: Some(goal.to_owned()),
            ..ItemFields::default()
        })
    }
}

// This is written by hand because an untagged enum would lose the name of an invalid field.
impl<'de> Deserialize<'de> for BatchItem {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct GoalOrFields;

        impl<'de> Visitor<'de> for GoalOrFields {
            type Value = BatchItem;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a goal, or an object with cwd, goal, preset or patchFile")
            }

            fn visit_str<E: de::Error>(self, goal: &str) -> Result<BatchItem, E> {
                Ok(goal.into())
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<BatchItem, A::Error> {
                ItemFields::deserialize(MapAccessDeserializer::new(map)).map(BatchItem)
            }
        }

        deserializer.deserialize_any(GoalOrFields)
    }
}

impl JsonSchema for BatchItem {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "BatchItem".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "string" }, generator.subschema_for::<ItemFields>()] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_json_opens_like_json() {
        for (text, opening) in [
            ("// ours\n/* two */ [\"a\"]", Some('[')),
            ("\n{\"goals\": [", Some('{')),
            ("[one, two] ", Some('[')),
            ("[api] fix the router\n", None),
            ("# list\none\n", None),
            ("", None),
        ] {
            assert_eq!(json_opening(text), opening, "{text}");
        }
    }
}
