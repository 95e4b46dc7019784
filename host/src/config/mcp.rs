//! MCP servers: as `mcpServers` and `.mcp.json` name them, and with their variables filled in.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Settings;
use crate::redact::SHORTEST_REAL_KEY;

pub(super) const SERVERS_KEY: &str = "mcpServers";

/// A server that is ready to be started or reached.
#[derive(Clone, Debug)]
pub struct McpServer {
    pub name: String,
    pub transport: McpTransport,
}

#[derive(Clone, Debug)]
pub enum McpTransport {
    Stdio {
        argv: Vec<String>,
        env: Vec<(String, String)>,
        /// The server's folder, relative to the workspace. An empty path is the workspace itself.
        directory: PathBuf,
    },
    Http {
        url: String,
        headers: Vec<(String, String)>,
    },
}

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
    /// Leave this server out.
    disabled: bool,
}

impl Settings {
    /// The servers to start. Those in `added` come from a front end, and replace configured servers
    /// of the same name. No server is given a provider's key from `key_variables`.
    pub fn mcp_servers(
        &self,
        added: &[McpServer],
        key_variables: &[String],
        warnings: &mut Vec<String>,
    ) -> Vec<McpServer> {
        let keys: Vec<_> = (key_variables.iter())
            .filter_map(|name| Some(self.variable(name)?.trim()))
            .filter(|key| key.len() >= SHORTEST_REAL_KEY)
            .collect();
        let has_key = |value: &str| keys.iter().any(|key| value.contains(key));
        // Env files are not consulted: an untrusted one could send a server's token elsewhere.
        let variable = |name: &str| {
            let is_key = key_variables.iter().any(|key| key == name);
            (std::env::var(name).ok()).filter(|value| !is_key && !has_key(value))
        };
        warnings.extend_from_slice(&self.server_warnings);
        let mut servers = added.to_vec();
        for (name, entry) in &self.config.mcp_servers {
            if entry.disabled || added.iter().any(|server| server.name == *name) {
                continue;
            }
            let mut unset = Vec::new();
            match entry.resolve(name, &variable, &mut unset) {
                Ok(server) => servers.push(server),
                Err(error) => warnings.push(format!("the MCP server {name} is left out: {error}.")),
            }
            warnings.extend(unset.iter().map(|unset| {
                format!(
                    "the MCP server {name} gets nothing for ${{{unset}}}, which is not set or \
                     holds a provider's key."
                )
            }));
        }
        for McpServer { name, transport } in &mut servers {
            let (McpTransport::Stdio { env: pairs, .. }
            | McpTransport::Http { headers: pairs, .. }) = transport;
            warnings.extend(pairs.extract_if(.., |(_, value)| has_key(value)).map(|(key, _)| {
                format!("the MCP server {name} is not given {key}, which holds a provider's key.")
            }));
        }
        servers
    }
}

impl McpEntry {
    /// Fills in `${NAME}` and `${NAME:-default}`. A variable with neither a value nor a default is
    /// left empty, and named in `unset`.
    fn resolve(
        &self,
        name: &str,
        variable: &dyn Fn(&str) -> Option<String>,
        unset: &mut Vec<String>,
    ) -> Result<McpServer> {
        let reference = Regex::new(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")?;
        let mut fill = |text: &String| {
            let value = |found: &Captures| {
                let default = found.get(2).map(|default| default.as_str().to_owned());
                let set = variable(&found[1]).filter(|it| !it.is_empty() || default.is_none());
                set.or(default).unwrap_or_else(|| {
                    unset.push(found[1].to_owned());
                    String::new()
                })
            };
            reference.replace_all(text, value).into_owned()
        };
        let transport = match (self.kind.as_deref(), &self.command, &self.url) {
            (None | Some("stdio"), Some(command), None) => McpTransport::Stdio {
                argv: [command]
                    .into_iter()
                    .chain(&self.args)
                    .map(&mut fill)
                    .collect(),
                directory: self.cwd.iter().map(&mut fill).collect(),
                env: filled(&self.env, fill),
            },
            (None | Some("http" | "streamable-http"), None, Some(url)) => McpTransport::Http {
                url: fill(url),
                headers: filled(&self.headers, fill),
            },
            (Some("sse"), ..) => {
                bail!("the type sse is not supported. Use its streamable HTTP address, often /mcp")
            }
            _ => bail!("it needs either a command (type stdio) or a url (type http)"),
        };
        Ok(McpServer {
            name: name.to_owned(),
            transport,
        })
    }
}

impl McpServer {
    /// The credentials that the server is given, which it might echo.
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        let (McpTransport::Stdio { env: pairs, .. } | McpTransport::Http { headers: pairs, .. }) =
            &self.transport;
        pairs.iter().filter_map(|(name, value)| {
            let name = name.to_lowercase();
            let endings = ["token", "key", "secret", "password", "authorization"];
            // Taking the last word leaves out a scheme such as `Bearer`.
            let secret = value.split_whitespace().next_back()?;
            (endings.iter().any(|ending| name.ends_with(ending))).then(|| secret.to_owned())
        })
    }
}

fn filled(
    pairs: &BTreeMap<String, String>,
    mut fill: impl FnMut(&String) -> String,
) -> Vec<(String, String)> {
    (pairs.iter())
        .map(|(name, value)| (name.clone(), fill(value)))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn variables_are_filled_in_once_and_missing_ones_are_named() {
        let entry = json!({
            "command": "${TOOL}",
            "args": ["${PORT:-80}", "$TOOL", "a${GONE}b"],
            "env": { "API_TOKEN": "${NESTED}", "LEVEL": "debug" },
        });
        let variable = |name: &str| match name {
            "TOOL" => Some("serve".to_owned()),
            "NESTED" => Some("${TOOL}".to_owned()),
            _ => None,
        };
        let mut unset = Vec::new();
        let entry = McpEntry::deserialize(entry).unwrap();
        let server = entry.resolve("a", &variable, &mut unset).unwrap();
        let McpTransport::Stdio { argv, .. } = &server.transport else {
            panic!("{server:?}")
        };
        assert_eq!(argv, &["serve", "80", "$TOOL", "ab"]);
        assert_eq!(Vec::from_iter(server.secrets()), ["${TOOL}"]);
        assert_eq!(unset, ["GONE"]);
    }
}
