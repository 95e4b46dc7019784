//! `.mcp.json`, in which a repository names its MCP servers for any agent.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use super::file::{ConfigFile, schema};
use super::mcp::{FOLDER_KEY, McpEntry, SERVERS_KEY};
use crate::base::{Workspace, decoding};

pub(super) const FILE_NAME: &str = ".mcp.json";
/// Other agents' names for `url`.
const ADDRESS_KEYS: [&str; 2] = ["serverUrl", "httpUrl"];
/// Keys that only describe a server.
const REMARKS: [&str; 5] = ["name", "description", "comment", "_comment", "$comment"];

/// Reads the repository's nearest `.mcp.json` as a config that sets only `mcpServers`. Other programs
/// share that file, so an error in it is only a warning.
pub(super) fn read(workspace: &Workspace, warnings: &mut Vec<String>) -> Option<ConfigFile> {
    let path = find(workspace)?;
    let mut servers = servers_in(&path).unwrap_or_else(|error| {
        warnings.push(format!("{error:#}. Its MCP servers are left out."));
        Map::new()
    });
    let known = &schema()["properties"][SERVERS_KEY]["additionalProperties"];
    servers.retain(|name, entry| {
        let server = format!("{}: the server {name}", path.display());
        let is_enabled = match normalize(entry) {
            Ok(read) => read.is_enabled(),
            Err(problem) => {
                warnings.push(format!("{server} is left out: {problem}."));
                return false;
            }
        };
        let mut unknown = unknown_keys(entry, known);
        let in_oauth = unknown_keys(&entry["oauth"], &known["properties"]["oauth"]);
        unknown.extend(in_oauth.iter().map(|key| format!("oauth.{key}")));
        if is_enabled && !unknown.is_empty() {
            let keys = unknown.join(", ");
            warnings.push(format!("{server} has keys that are ignored here: {keys}."));
        }
        true
    });
    let json = json!({ SERVERS_KEY: servers });
    Some(ConfigFile { path, json })
}

pub(super) fn find(workspace: &Workspace) -> Option<PathBuf> {
    workspace
        .folders_up_to_checkout()
        .map(|folder| folder.join(FILE_NAME))
        .find(|path| path.is_file())
}

/// VS Code names the object `servers`, and a plugin of Claude Code may have its servers at the top.
pub(super) fn key_of_servers(json: &Value) -> Option<&'static str> {
    let is_server = |entry: &Value| entry["command"].is_string() || entry["url"].is_string();
    match [SERVERS_KEY, "servers"]
        .into_iter()
        .find(|key| json.get(key).is_some())
    {
        None if json
            .as_object()
            .is_some_and(|top| top.values().any(is_server)) =>
        {
            None
        }
        key => key.or(Some(SERVERS_KEY)),
    }
}

/// Makes the servers start in the file's own folder, wherever the workspace is.
pub(super) fn anchored(ConfigFile { mut path, mut json }: ConfigFile) -> Value {
    path.pop();
    for (_, entry) in json[SERVERS_KEY].as_object_mut().into_iter().flatten() {
        entry[FOLDER_KEY] = path.to_string_lossy().into();
    }
    json
}

fn servers_in(path: &Path) -> Result<Map<String, Value>> {
    let text = decoding::read(path)?;
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    let json: Value = decoding::parse_json(path, &text)?;
    let servers = key_of_servers(&json).filter(|_| json != json!({}));
    let servers = servers.map_or(&json, |key| &json[key]).as_object().cloned();
    servers.with_context(|| format!("{} has no object {SERVERS_KEY}", path.display()))
}

/// Rewrites what other agents take into our own form, and reads that.
fn normalize(entry: &mut Value) -> Result<McpEntry> {
    let Some(fields) = entry.as_object_mut() else {
        bail!("expected an object");
    };
    for key in ADDRESS_KEYS {
        if let Some(address) = fields.shift_remove(key) {
            fields.entry("url").or_insert(address);
        }
    }
    for key in ["args", "env", "headers"] {
        let values = match fields.get_mut(key) {
            Some(Value::Array(items)) => Vec::from_iter(items),
            Some(Value::Object(pairs)) => Vec::from_iter(pairs.values_mut()),
            Some(Value::Null) => {
                fields.shift_remove(key);
                continue;
            }
            _ => continue,
        };
        let plain = values
            .into_iter()
            .filter(|it| it.is_number() || it.is_boolean());
        plain.for_each(|value| *value = value.to_string().into());
    }
    // Some agents switch OAuth on or off with a flag.
    fields.retain(|key, value| key != "oauth" || value.is_object());
    if let Some(scopes) = entry.pointer_mut("/oauth/scopes")
        && let Ok(list) = serde_json::from_value::<Vec<String>>(scopes.clone())
    {
        *scopes = list.join(" ").into();
    }
    Ok(serde_path_to_error::deserialize(&*entry)?)
}

/// The keys that would have an effect in another agent.
fn unknown_keys(object: &Value, schema: &Value) -> Vec<String> {
    (object.as_object().into_iter().flatten())
        .filter(|(key, _)| schema["properties"].get(key).is_none())
        .filter(|(key, value)| !REMARKS.contains(&key.as_str()) && **value != json!([]))
        .map(|(key, _)| key.clone())
        .collect()
}
