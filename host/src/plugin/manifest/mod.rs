//! What a plugin said about itself when it was added. This record, not the plugin's later word,
//! is what it is granted.

pub mod needs;
pub mod tools;

use serde::{Deserialize, Serialize};

use crate::config::ServiceDefaults;
use crate::contract::provider::{self, Auth};
use crate::effects::process::ToolchainAccess;
use needs::Needs;
use tools::{ToolDefinition, ToolSet};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Detector,
    Provider,
    Planner,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    pub summary: String,
    #[serde(flatten)]
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "kind",
    rename_all = "lowercase",
    rename_all_fields = "camelCase"
)]
pub enum Role {
    Detector {
        markers: Vec<String>,
        command_patterns: Vec<String>,
        /// The stack's needs, for a detector that exports `stack`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        needs: Option<Needs>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        toolchain: Option<ToolchainAccess>,
    },
    Provider(Service),
    Tool(ToolSet),
    Planner {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        powers: Vec<Power>,
    },
}

/// What a planner may do beyond the first release's contract. Each is an interface of that name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Power {
    Shell,
    #[strum(serialize = "tools", serialize = "tool-search")]
    Tools,
    Transcript,
    Jobs,
    Pages,
    Agents,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Service {
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub key_placement: KeyPlacement,
    pub key_variables: Vec<String>,
}

/// The contract's `auth`, in a form that can be stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyPlacement {
    None,
    Bearer,
    Header(String),
}

impl Manifest {
    pub fn is_task_runner(&self) -> bool {
        self.needs().is_some_and(|needs| needs.is_task_runner)
    }

    pub fn needs(&self) -> Option<&Needs> {
        match &self.role {
            Role::Detector { needs, .. } => needs.as_ref(),
            _ => None,
        }
    }

    pub fn kind(&self) -> Kind {
        match self.role {
            Role::Detector { .. } => Kind::Detector,
            Role::Provider(_) => Kind::Provider,
            Role::Tool(_) => Kind::Tool,
            Role::Planner { .. } => Kind::Planner,
        }
    }

    /// The plugin's tools. Only a tool plugin has any.
    pub fn tools(&self) -> &[ToolDefinition] {
        match &self.role {
            Role::Tool(set) => &set.tools,
            _ => &[],
        }
    }

    /// All that the plugin may do, a line each.
    pub fn powers(&self) -> Vec<String> {
        let listed = |items: &[String]| {
            if items.is_empty() {
                "none".to_owned()
            } else {
                items.join(", ")
            }
        };
        match &self.role {
            Role::Detector {
                markers,
                command_patterns,
                needs,
                toolchain,
            } => {
                let reads = format!(
                    "read the repository, without its secret files, where it finds: {}",
                    listed(markers)
                );
                let runs = command_patterns
                    .iter()
                    .map(|pattern| format!("have this command run: {pattern}"));
                [reads]
                    .into_iter()
                    .chain(runs)
                    .chain(needs.iter().flat_map(Needs::powers))
                    .chain(toolchain.iter().flat_map(needs::toolchain_powers))
                    .collect()
            }
            Role::Tool(set) => set.powers(),
            Role::Provider(service) => {
                let address = service
                    .base_url
                    .as_deref()
                    .unwrap_or("the address that you configure");
                let variables = [
                    service.key_variables.as_slice(),
                    &["BRASS_LLM_API_KEY".to_owned()],
                ]
                .concat();
                let key = format!(
                    "have the key in {} sent there, without seeing it",
                    variables.join(" or ")
                );
                [format!("have your prompts sent to {address}")]
                    .into_iter()
                    .chain(service.defaults().takes_key.then_some(key))
                    .collect()
            }
            Role::Planner { powers } => {
                let always = [
                    "read the repository, without its secret files, and ask the model",
                    "run the selected checks, and propose or apply patches as the mode and your approval allow",
                ];
                always
                    .into_iter()
                    .chain(powers.iter().map(|power| power.describe()))
                    .map(str::to_owned)
                    .collect()
            }
        }
    }

    /// The plugin's powers. Only a planner has any.
    pub fn planner_powers(&self) -> &[Power] {
        match &self.role {
            Role::Planner { powers } => powers,
            _ => &[],
        }
    }
}

impl Power {
    fn describe(self) -> &'static str {
        match self {
            Self::Shell => "run shell commands of its own choice, as the mode and the rules allow",
            Self::Tools => "call your tool plugins, MCP servers and skills",
            Self::Transcript => "read and extend the whole conversation, with its earlier turns",
            Self::Jobs => {
                "keep commands of its own choice running, as the mode and the rules allow"
            }
            Self::Pages => "fetch web pages from the hosts that a command may reach",
            Self::Agents => "start sub-agents that only read, within the run's limits",
        }
    }
}

impl Service {
    pub fn defaults(&self) -> ServiceDefaults<'_> {
        ServiceDefaults {
            base_url: self.base_url.as_deref(),
            model: self.model.as_deref(),
            key_variables: &self.key_variables,
            takes_key: self.key_placement != KeyPlacement::None,
        }
    }

    pub fn auth(&self) -> Auth {
        match &self.key_placement {
            KeyPlacement::None => Auth::None,
            KeyPlacement::Bearer => Auth::Bearer,
            KeyPlacement::Header(name) => Auth::Header(name.clone()),
        }
    }
}

impl From<provider::Service> for Service {
    fn from(service: provider::Service) -> Self {
        let key_placement = match service.auth {
            Auth::None => KeyPlacement::None,
            Auth::Bearer => KeyPlacement::Bearer,
            Auth::Header(name) => KeyPlacement::Header(name),
        };
        Self {
            base_url: service.default_base_url,
            model: service.default_model,
            key_placement,
            key_variables: service.key_variables,
        }
    }
}
