//! Adds a server to a file, or removes one. The rest of the file stays as its author wrote it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::mcp::SERVERS_KEY;
use super::{FileChoice, Folders, config_path, mcp_file};
use crate::base::{Workspace, decoding, stored};

/// A file that may name servers. It need not exist.
pub struct ServerFile {
    pub path: PathBuf,
    /// The checkout that the file belongs to, unless it is the user's own.
    checkout: Option<PathBuf>,
}

impl ServerFile {
    pub fn of_user(folders: &Folders) -> Self {
        Self {
            path: folders.user_config(),
            checkout: None,
        }
    }

    /// The `.mcp.json` in force, or else a new one at the top of the checkout.
    pub fn shared(workspace: &Workspace) -> Self {
        let path = mcp_file::find(workspace);
        Self {
            path: path.unwrap_or(workspace.checkout.join(mcp_file::FILE_NAME)),
            checkout: Some(workspace.checkout.clone()),
        }
    }

    /// The repository's config, if it has one.
    pub fn of_repository(workspace: &Workspace) -> Option<Self> {
        let path = config_path(workspace, &FileChoice::Default);
        Some(Self {
            path: path.filter(|path| path.starts_with(&workspace.checkout))?,
            checkout: Some(workspace.checkout.clone()),
        })
    }

    pub fn has(&self, name: &str) -> Result<bool> {
        Ok(self.read()?.1.get(name).is_some())
    }

    pub fn add(&self, name: &str, entry: Value) -> Result<()> {
        let (root, servers) = self.read()?;
        ensure!(
            servers.get(name).is_none(),
            "{} has a server {name} already. Remove it first, with `brass-agent mcp remove`.",
            self.path.display()
        );
        servers.append(name, as_input(entry));
        self.write(&root)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let (root, servers) = self.read()?;
        while let Some(entry) = servers.get(name) {
            entry.remove();
        }
        self.write(&root)
    }

    /// The whole file, and its object of servers, which is added if need be.
    fn read(&self) -> Result<(CstRootNode, CstObject)> {
        let text = self.path.exists().then(|| decoding::read(&self.path));
        let text = text.transpose()?.filter(|text| !text.trim().is_empty());
        let text = text.unwrap_or_else(|| format!("{:#}\n", json!({ SERVERS_KEY: {} })));
        // This reader's errors name the line, and it takes no more than a run would.
        let json: Value = decoding::parse_json(&self.path, &text)?;
        let key = match self.path.ends_with(mcp_file::FILE_NAME) {
            true => mcp_file::key_of_servers(&json),
            false => Some(SERVERS_KEY),
        };
        let root = CstRootNode::parse(&text, &ParseOptions::default())?;
        let servers = match key {
            Some(key) => root
                .object_value()
                .and_then(|top| top.object_value_or_create(key)),
            None => root.object_value(),
        };
        let name = self.path.display();
        let servers = servers
            .with_context(|| format!("{name} has no object {SERVERS_KEY}. Mend it first."))?;
        Ok((root, servers))
    }

    /// Writes through a link, as people keep their config in a folder of dotfiles.
    fn write(&self, root: &CstRootNode) -> Result<()> {
        let real = self.path.canonicalize().unwrap_or(self.path.clone());
        ensure!(
            self.checkout.as_ref().is_none_or(|it| real.starts_with(it)),
            "{} is a link that leads out of the repository. Edit it by hand.",
            self.path.display()
        );
        let for_sharing = self
            .checkout
            .as_ref()
            .map(|_| Permissions::from_mode(0o644));
        let permissions = real
            .metadata()
            .ok()
            .map(|it| it.permissions())
            .or(for_sharing);
        stored::replace_file(&real, root.to_string().as_bytes())?;
        Ok(permissions.map_or(Ok(()), |it| fs::set_permissions(&real, it))?)
    }
}

fn as_input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(as_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .into_iter()
                .map(|(key, it)| (key, as_input(it)))
                .collect(),
        ),
    }
}
