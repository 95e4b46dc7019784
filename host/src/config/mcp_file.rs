//! `.mcp.json`, in which a repository names its MCP servers for any agent.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::file::ConfigFile;
use super::mcp::{McpEntry, SERVERS_KEY};
use crate::base::{Workspace, decoding};

const FILE_NAME: &str = ".mcp.json";

/// Reads the repository's nearest `.mcp.json` as a config that sets only `mcpServers`. Other programs
/// share that file, so an error in it is only a warning.
pub(super) fn read(workspace: &Workspace, warnings: &mut Vec<String>) -> Option<ConfigFile> {
    let folder = (workspace.root.ancestors())
        .take_while(|folder| folder.starts_with(&workspace.checkout))
        .find(|folder| folder.join(FILE_NAME).is_file())?;
    let path = folder.join(FILE_NAME);
    let mut servers = servers_in(&path).unwrap_or_else(|error| {
        warnings.push(format!("{error:#}. Its MCP servers are left out."));
        Map::new()
    });
    servers.retain(|name, entry| {
        let problem = match serde_path_to_error::deserialize::<_, McpEntry>(&*entry) {
            _ if !entry.is_object() => "expected an object".to_owned(),
            Err(error) => error.to_string(),
            Ok(_) => return true,
        };
        let file = path.display();
        warnings.push(format!("{file}: the server {name} is left out: {problem}."));
        false
    });
    let json = json!({ SERVERS_KEY: servers });
    Some(ConfigFile { path, json })
}

/// Makes the servers start in the file's own folder, wherever the workspace is.
pub(super) fn anchored(ConfigFile { mut path, mut json }: ConfigFile) -> Value {
    path.pop();
    for (_, entry) in json[SERVERS_KEY].as_object_mut().into_iter().flatten() {
        let folder = path.join(entry["cwd"].as_str().unwrap_or_default());
        entry["cwd"] = folder.to_string_lossy().into();
    }
    json
}

fn servers_in(path: &Path) -> Result<Map<String, Value>> {
    let text = decoding::read(path)?;
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    let json: Value = decoding::parse_json(path, &text)?;
    let servers = json[SERVERS_KEY].as_object().cloned();
    servers.with_context(|| format!("{} has no object {SERVERS_KEY}", path.display()))
}
