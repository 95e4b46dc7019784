//! What a tool plugin offers, and all that it may do.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::effects::net::web::host_of;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolSet {
    pub reads_repository: bool,
    pub command_patterns: Vec<String>,
    pub proposes_edits: bool,
    pub hosts: Vec<String>,
    pub tools: Vec<ToolDefinition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

impl ToolSet {
    /// Describes the powers, one per line.
    pub fn powers(&self) -> Vec<String> {
        let names: Vec<_> = self.tools.iter().map(|tool| tool.name.as_str()).collect();
        let mut powers = vec![format!("offer the model these tools: {}", names.join(", "))];
        if self.reads_repository {
            powers.push("read the repository, without its secret files".to_owned());
        }
        for pattern in &self.command_patterns {
            powers.push(format!(
                "run this command in the sandbox, and see its output: {pattern}"
            ));
        }
        if self.proposes_edits {
            powers.push("edit files as the mode and your approval allow, and see the diff".into());
        }
        for host in &self.hosts {
            powers.push(format!("send whatever it learns to https://{host}"));
        }
        powers
    }

    /// A script would crash on a missing argument, which tells a model nothing.
    pub fn check_arguments(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
    ) -> Result<(), String> {
        let tool = self.tools.iter().find(|it| it.name == tool);
        let required = tool.and_then(|tool| tool.schema["required"].as_array());
        let mut names = required.into_iter().flatten().filter_map(Value::as_str);
        match names.find(|name| !arguments.contains_key(*name)) {
            Some(name) => Err(format!("The argument `{name}` is required.")),
            None => Ok(()),
        }
    }

    /// The error is a sentence about the plugin, which it calls "it".
    pub fn check(&self) -> Result<()> {
        ensure!(!self.tools.is_empty(), "it defines no tool.");
        for (index, ToolDefinition { name, schema, .. }) in self.tools.iter().enumerate() {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
            ensure!(
                (1..=64).contains(&name.len()) && name.bytes().all(is_plain),
                "its tool {name:?} needs a name of up to 64 letters, digits, _ and -."
            );
            let is_new = self.tools[..index].iter().all(|other| other.name != *name);
            ensure!(is_new, "it defines the tool {name} twice.");
            ensure!(
                schema.is_object(),
                "the schema of its tool {name} is not a JSON object."
            );
        }
        for host in &self.hosts {
            ensure!(
                host_of(&format!("https://{host}")).as_ref() == Some(host) && !host.contains('*'),
                "its host {host:?} is not usable. Give an exact name in lower case, with a port \
                 only if that is not 443."
            );
        }
        Ok(())
    }
}
