//! The `sandbox` section of the config.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::hosts::HostPattern;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SandboxConfig {
    /// Confine each command.
    pub enabled: bool,
    /// Stop when the system cannot enforce the whole sandbox.
    pub required: bool,
    /// Gaps, named as `doctor` names them, that neither stop a run nor are warned of.
    pub accepted_gaps: Vec<GapKind>,
    /// `true` opens the whole network and `false` closes it. Unset, commands reach this machine,
    /// package registries and `allowedHosts`.
    pub network: Option<bool>,
    /// More hosts that commands may reach, such as `example.com`, `*.example.com` or `db.test:5432`.
    #[schemars(with = "Vec<String>")]
    pub allowed_hosts: Vec<HostPattern>,
    /// Variables that commands get although they hold a secret. A final `*` stands for any text.
    pub env: Vec<String>,
    /// More files and folders that commands may read. `~/` is the home folder.
    pub readable: Vec<String>,
    /// More folders that commands may write to. `~/` is the home folder.
    pub writable: Vec<String>,
    /// Your Unix sockets that commands may use, such as `/var/run/docker.sock`, or folders of them.
    pub sockets: Vec<String>,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            required: false,
            accepted_gaps: Vec::new(),
            network: None,
            allowed_hosts: Vec::new(),
            env: Vec::new(),
            readable: Vec::new(),
            writable: Vec::new(),
            sockets: Vec::new(),
        }
    }
}

/// A part of the sandbox that a system may be unable to enforce.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum GapKind {
    Files,
    Truncate,
    Signals,
    Mounts,
    Home,
    Calls,
    Listener,
    Races,
    Detached,
    Sockets,
    Network,
}
