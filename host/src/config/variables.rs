//! Environment variables, from the process and from the workspace's env files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::decoding;

/// The env files, in the order in which they are read.
pub const ENV_FILE_NAMES: [&str; 3] = [".brass-agent.env", ".env.local", ".env"];

/// The key variables of the built-in providers, and the generic one.
pub const KEY_VARIABLES: &[&str] = &[
    "BRASS_LLM_API_KEY",
    "BRASS_GOOGLE_API_KEY",
    "GOOGLE_API_KEY",
    "GEMINI_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "OPENAI_API_KEY",
    "OLLAMA_API_KEY",
];

pub const SETTING_VARIABLES: &[&str] = &[
    "BRASS_LLM_PROVIDER",
    "BRASS_LLM_MODEL",
    "BRASS_LLM_BASE_URL",
    "BRASS_LLM_ENDPOINT",
    "BRASS_FAKE_LLM_RESPONSE",
    "BRASS_GOOGLE_MODEL",
    "BRASS_GOOGLE_BASE_URL",
    "BRASS_GOOGLE_API_VERSION",
    "BRASS_GOOGLE_ENDPOINT",
    "BRASS_GOOGLE_SYSTEM_INSTRUCTION",
    "BRASS_GOOGLE_TEMPERATURE",
    "BRASS_GOOGLE_TOP_P",
    "BRASS_GOOGLE_TOP_K",
    "BRASS_GOOGLE_MAX_OUTPUT_TOKENS",
    "BRASS_AGENT_APPROVAL",
    "BRASS_AGENT_AUTO_APPROVE",
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
    "GOOGLE_GEMINI_BASE_URL",
    "OLLAMA_HOST",
];

/// Variables that are set and not blank.
#[derive(Clone, Default)]
pub struct Variables(pub BTreeMap<String, String>);

pub struct EnvFile {
    pub path: PathBuf,
    pub variables: Variables,
}

impl Variables {
    pub fn of_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn trimmed(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.trim().to_owned())
    }
}

/// The first value of a name wins.
impl FromIterator<(String, String)> for Variables {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        let mut variables = BTreeMap::new();
        for (name, value) in pairs
            .into_iter()
            .filter(|(_, value)| !value.trim().is_empty())
        {
            variables.entry(name).or_insert(value);
        }
        Self(variables)
    }
}

impl EnvFile {
    /// Keeps our own variables and those in `key_names`; the rest of the file is the project's.
    pub fn read(path: &Path, key_names: &[String]) -> Result<Self> {
        let is_ours = |name: &str| {
            SETTING_VARIABLES.contains(&name)
                || KEY_VARIABLES.contains(&name)
                || key_names.iter().any(|key| key == name)
        };
        let text = decoding::read(path)?;
        let variables = text
            .split(['\n', '\r'])
            .filter_map(assignment)
            .filter(|(name, _)| is_ours(name))
            .collect();
        Ok(Self {
            path: path.to_owned(),
            variables,
        })
    }
}

// This parser is written by hand because the dotenv crates interpolate `$NAME`, which would let a
// repository's file read the user's environment.
pub fn assignment(line: &str) -> Option<(String, String)> {
    let line = line.trim();
    let line = line
        .strip_prefix("export")
        .filter(|rest| rest.starts_with([' ', '\t']))
        .unwrap_or(line);
    let (name, raw) = line.split_once('=')?;
    let value = raw.trim();
    let value = if let Some(quoted) = value.strip_prefix('\'') {
        quoted.split_once('\'')?.0.to_owned()
    } else if let Some(quoted) = value.strip_prefix('"') {
        unescape_to_closing_quote(quoted)?
    } else {
        let comment = [" #", "\t#"]
            .iter()
            .filter_map(|start| raw.find(start))
            .min();
        raw[..comment.unwrap_or(raw.len())].trim().to_owned()
    };
    Some((name.trim().to_owned(), value))
}

fn unescape_to_closing_quote(quoted: &str) -> Option<String> {
    let mut value = String::new();
    let mut rest = quoted.chars();
    loop {
        match rest.next()? {
            '"' => return Some(value),
            '\\' => match rest.next()? {
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                't' => value.push('\t'),
                literal @ ('"' | '\\') => value.push(literal),
                other => value.extend(['\\', other]),
            },
            plain => value.push(plain),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_the_original_reads_them() {
        for (line, value) in [
            ("export A = plain # note", Some("plain")),
            ("A=a#b", Some("a#b")),
            ("A= # nothing", Some("")),
            (r"A='lit\n $HOME' # note", Some(r"lit\n $HOME")),
            (r#"A="a\n\"b\"\\n\d""#, Some("a\n\"b\"\\n\\d")),
            ("A=\"never closed", None),
            ("A", None),
        ] {
            assert_eq!(
                assignment(line),
                value.map(|value| ("A".into(), value.into())),
                "{line}"
            );
        }
    }
}
