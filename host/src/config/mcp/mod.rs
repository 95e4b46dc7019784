//! MCP servers: as `mcpServers` and `.mcp.json` name them, and with their variables filled in.

mod entry;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use url::Url;

pub use entry::OAuthSettings;
pub(super) use entry::{FOLDER_KEY, McpEntry};

use super::Settings;
use crate::redact::SHORTEST_REAL_KEY;
use entry::Placeholders;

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

/// A server as a file names it, with nothing filled in.
pub struct NamedServer {
    pub name: String,
    pub file: PathBuf,
    pub entry: Value,
    pub is_enabled: bool,
    pub is_trusted: bool,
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
        warnings.extend_from_slice(&self.server_warnings);
        let mut servers = added.to_vec();
        (servers.iter_mut()).for_each(|server| self.remove_keys(server, key_variables, warnings));
        for (name, entry) in &self.config.mcp_servers {
            if entry.is_enabled() && added.iter().all(|server| server.name != *name) {
                match self.mcp_server(name, key_variables, warnings) {
                    Ok(server) => servers.push(server),
                    Err(why) => warnings.push(format!("the MCP server {name} is left out: {why}.")),
                }
            }
        }
        servers
    }

    /// One of the user's servers or of a trusted repository's, enabled or not.
    pub fn mcp_server(
        &self,
        name: &str,
        key_variables: &[String],
        warnings: &mut Vec<String>,
    ) -> Result<McpServer> {
        let transport = self.fill(name, key_variables, warnings, McpEntry::transport)?;
        let name = name.to_owned();
        let mut server = McpServer { name, transport };
        self.remove_keys(&mut server, key_variables, warnings);
        Ok(server)
    }

    pub fn oauth_settings(
        &self,
        name: &str,
        key_variables: &[String],
        warnings: &mut Vec<String>,
    ) -> Result<OAuthSettings> {
        self.fill(name, key_variables, warnings, McpEntry::oauth)
    }

    /// The names of the servers that are not to be told of the workspace.
    pub fn servers_without_roots(&self) -> Vec<String> {
        let entries = self.config.mcp_servers.iter();
        let entries = entries.filter(|(_, entry)| !entry.gets_roots());
        entries.map(|(name, _)| name.clone()).collect()
    }

    /// The servers in force, and then those that wait for trust.
    pub fn named_servers(&self) -> Vec<NamedServer> {
        let of_repository = self.trust.privileges.iter().filter(|it| it.is_server());
        let in_force = self.config.mcp_servers.iter().map(|(name, entry)| {
            let is_meant = |keys: &[String]| keys.last() == Some(name);
            let file = (of_repository.clone()).find(|it| it.is_granted && is_meant(&it.keys));
            NamedServer {
                name: name.clone(),
                file: file.map_or(self.folders.user_config(), |it| it.file.clone()),
                entry: self.json[SERVERS_KEY][name].clone(),
                is_enabled: entry.is_enabled(),
                is_trusted: true,
            }
        });
        let withheld = of_repository.clone().filter(|it| !it.is_granted);
        let withheld = withheld.filter_map(|it| {
            Some(NamedServer {
                name: it.keys.last()?.clone(),
                file: it.file.clone(),
                entry: serde_json::from_str(&it.value).ok()?,
                is_enabled: serde_json::from_str::<McpEntry>(&it.value)
                    .ok()?
                    .is_enabled(),
                is_trusted: false,
            })
        });
        in_force.chain(withheld).collect()
    }

    fn fill<T>(
        &self,
        name: &str,
        key_variables: &[String],
        warnings: &mut Vec<String>,
        part: impl FnOnce(&McpEntry, &mut Placeholders) -> Result<T>,
    ) -> Result<T> {
        let Some(entry) = self.config.mcp_servers.get(name) else {
            let waiting = self.named_servers().into_iter().find(|it| it.name == name);
            let waiting =
                waiting.context("there is no such server. `brass-agent mcp list` names them")?;
            bail!(
                "{} names it, and counts only with trust. Review it with `brass-agent trust`",
                waiting.file.display()
            );
        };
        // Env files are not consulted: an untrusted one could send a server's token elsewhere.
        let variable = |name: &str| {
            let is_key = key_variables.iter().any(|key| key == name);
            (std::env::var(name).ok()).filter(|it| !is_key && !self.has_key(it, key_variables))
        };
        let mut placeholders = Placeholders {
            variable: &variable,
            home: &self.folders.home,
            folder: entry.folder().map_or(&self.workspace.root, Path::new),
            unset: Vec::new(),
        };
        let filled = part(entry, &mut placeholders);
        warnings.extend(placeholders.unset.iter().map(|unset| {
            format!(
                "the MCP server {name} gets nothing for ${{{unset}}}, which is not set or holds a \
                 provider's key."
            )
        }));
        filled
    }

    fn remove_keys(
        &self,
        McpServer { name, transport }: &mut McpServer,
        key_variables: &[String],
        warnings: &mut Vec<String>,
    ) {
        let (McpTransport::Stdio { env: pairs, .. } | McpTransport::Http { headers: pairs, .. }) =
            transport;
        let keys = pairs.extract_if(.., |(_, value)| self.has_key(value, key_variables));
        warnings.extend(keys.map(|(key, _)| {
            format!("the MCP server {name} is not given {key}, which holds a provider's key.")
        }));
    }

    fn has_key(&self, value: &str, key_variables: &[String]) -> bool {
        (key_variables.iter())
            .filter_map(|name| Some(self.variable(name)?.trim()))
            .any(|key| key.len() >= SHORTEST_REAL_KEY && value.contains(key))
    }
}

impl McpServer {
    /// The address of a server over HTTP.
    pub fn address(&self) -> Option<Url> {
        match &self.transport {
            McpTransport::Http { url, .. } => Url::parse(url).ok(),
            McpTransport::Stdio { .. } => None,
        }
    }

    /// Whether its `headers` hold a token, which is then sent in place of a login.
    pub fn has_own_token(&self) -> bool {
        matches!(&self.transport, McpTransport::Http { headers, .. }
            if headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")))
    }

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
