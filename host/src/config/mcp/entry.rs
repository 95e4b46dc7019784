//! One server as a file writes it, and the placeholders in its values.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Deserialize;

use super::McpTransport;

/// The key under which an entry of `.mcp.json` is told that file's folder.
pub const FOLDER_KEY: &str = "$folder";

/// `${NAME}` or `${env:NAME}`, with an optional `:-default`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")
        .expect("the pattern is fixed")
});

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct McpEntry {
    /// `stdio` or `http`. When unset, it follows from `command` or `url`.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// The program to start. There is no shell.
    command: Option<String>,
    /// The program's arguments.
    args: Vec<String>,
    /// More environment variables for the program.
    env: BTreeMap<String, String>,
    /// The program's folder, relative to the workspace.
    cwd: Option<String>,
    /// The address of a streamable HTTP server.
    url: Option<String>,
    /// Headers to send with each request.
    headers: BTreeMap<String, String>,
    oauth: OAuthSettings,
    /// Whether the server is told of the workspace, as its root (true).
    roots: Option<bool>,
    /// Leave this server out.
    disabled: bool,
    /// `false` also leaves it out.
    enabled: Option<bool>,
    #[serde(rename = "$folder")]
    #[schemars(skip)]
    folder: Option<String>,
}

/// For `mcp login`. Most servers need none of it.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuthSettings {
    /// A client that is registered with the server. When unset, each login registers one.
    pub client_id: Option<String>,
    /// That client's secret, best as `${NAME}`.
    pub client_secret: Option<String>,
    /// The HTTPS address of a client ID metadata document, for a server that takes one.
    pub client_metadata_url: Option<String>,
    /// The port of `http://localhost:PORT/callback`, if the client was registered with that.
    pub callback_port: Option<u16>,
    /// The scopes to request, with spaces between. When unset, those that the server asks for.
    pub scopes: Option<String>,
}

pub struct Placeholders<'a> {
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub home: &'a Path,
    /// The folder of the entry's `.mcp.json`, or else the workspace.
    pub folder: &'a Path,
    /// The variables that had neither a value nor a default, and were left empty.
    pub unset: Vec<String>,
}

impl McpEntry {
    pub fn is_enabled(&self) -> bool {
        !self.disabled && self.enabled != Some(false)
    }

    pub fn gets_roots(&self) -> bool {
        self.roots != Some(false)
    }

    pub fn folder(&self) -> Option<&str> {
        self.folder.as_deref()
    }

    pub fn transport(&self, placeholders: &mut Placeholders) -> Result<McpTransport> {
        let kind = self.kind.as_ref();
        let kind = kind.map(|it| it.to_lowercase().replace(['-', '_'], ""));
        Ok(match (kind.as_deref(), &self.command, &self.url) {
            (None | Some("stdio" | "local"), Some(command), None) => McpTransport::Stdio {
                argv: ([command].into_iter().chain(&self.args))
                    .map(|word| placeholders.fill(word))
                    .collect::<Result<_>>()?,
                env: placeholders.fill_values(&self.env)?,
                directory: (placeholders.folder)
                    .join(placeholders.fill(self.cwd.as_deref().unwrap_or_default())?),
            },
            (None | Some("http" | "streamablehttp"), None, Some(url)) => McpTransport::Http {
                url: placeholders.fill(url)?,
                headers: placeholders.fill_values(&self.headers)?,
            },
            (Some("sse"), ..) => {
                bail!("the type sse is not supported. Use its streamable HTTP address, often /mcp")
            }
            _ => bail!("it needs either a command (type stdio) or a url (type http)"),
        })
    }

    pub fn oauth(&self, placeholders: &mut Placeholders) -> Result<OAuthSettings> {
        let mut oauth = self.oauth.clone();
        for text in [
            &mut oauth.client_id,
            &mut oauth.client_secret,
            &mut oauth.client_metadata_url,
            &mut oauth.scopes,
        ] {
            let filled = text.as_ref().map(|it| placeholders.fill(it)).transpose()?;
            *text = filled.filter(|it| !it.is_empty());
        }
        Ok(oauth)
    }
}

impl Placeholders<'_> {
    /// A value that is filled in is not read again.
    fn fill(&mut self, text: &str) -> Result<String> {
        if text.contains("${input:") {
            bail!("only an editor can ask for ${{input:…}}. Name a variable instead, as ${{NAME}}");
        }
        let (home, folder) = (self.home.to_string_lossy(), self.folder.to_string_lossy());
        let (start, rest) = match text.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => (&*home, rest),
            _ => ("", text),
        };
        let rest = REFERENCE.replace_all(rest, |found: &Captures| {
            let default = found.get(2).map(|default| default.as_str().to_owned());
            let set = match &found[1] {
                "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => {
                    Some(folder.to_string())
                }
                "userHome" => Some(home.to_string()),
                name => (self.variable)(name).filter(|it| !it.is_empty() || default.is_none()),
            };
            set.or(default).unwrap_or_else(|| {
                self.unset.push(found[1].to_owned());
                String::new()
            })
        });
        Ok(format!("{start}{rest}"))
    }

    fn fill_values(&mut self, pairs: &BTreeMap<String, String>) -> Result<Vec<(String, String)>> {
        (pairs.iter())
            .map(|(name, value)| Ok((name.clone(), self.fill(value)?)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn placeholders_are_filled_in_once_and_missing_ones_are_named() {
        let entry = json!({
            "command": "${env:TOOL}",
            "args": ["${PORT:-80}", "$TOOL", "a${GONE}b", "~/a", "~b", "${workspaceFolder}/c"],
            "env": { "API_TOKEN": "${NESTED}" },
            "cwd": "~",
        });
        let variable = |name: &str| match name {
            "TOOL" => Some("serve".to_owned()),
            "NESTED" => Some("~/${TOOL}".to_owned()),
            _ => None,
        };
        let mut placeholders = Placeholders {
            variable: &variable,
            home: Path::new("/home"),
            folder: Path::new("/project"),
            unset: Vec::new(),
        };
        let transport = McpEntry::deserialize(entry)
            .unwrap()
            .transport(&mut placeholders);
        let Ok(McpTransport::Stdio {
            argv,
            env,
            directory,
        }) = transport
        else {
            panic!("{transport:?}")
        };
        assert_eq!(
            argv,
            ["serve", "80", "$TOOL", "ab", "/home/a", "~b", "/project/c"]
        );
        assert_eq!((&*env[0].1, &*directory), ("~/${TOOL}", Path::new("/home")));
        assert_eq!(placeholders.unset, ["GONE"]);
    }
}
