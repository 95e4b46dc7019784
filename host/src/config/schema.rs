//! Every config key with its type and default. The doc comments here become the JSON Schema and
//! the config reference.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::BatchItem;
use super::hooks::HookGroups;
use super::mcp::McpEntry;
use super::permissions::Permissions;
use super::sandbox::SandboxConfig;
use super::values::{Approval, Count, Language, Mode, StrictCount};

/// The settings of brass-agent.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// What a run may do.
    pub mode: Mode,
    /// Who answers when an action needs approval. `auto` asks at a terminal and denies elsewhere.
    pub approval: Approval,
    /// The planner plugin; `pipeline` when unset.
    pub planner: Option<String>,
    pub llm: Llm,
    pub project: ProjectConfig,
    pub context: ContextConfig,
    pub patch_quality: PatchQuality,
    pub rollback: Rollback,
    pub undo: UndoConfig,
    pub permissions: Permissions,
    pub sandbox: SandboxConfig,
    /// Limits by action type. `shell.exec`, `llm.complete`, `tool.call` and `tool.start` are the ones that have an effect.
    pub tools: BTreeMap<String, ToolConfig>,
    /// MCP servers by name, whose tools the `agent` planner offers.
    pub mcp_servers: BTreeMap<String, McpEntry>,
    /// Commands that run at an event: `SessionStart`, `UserPromptSubmit`, `PreToolUse`, `PostToolUse`, `PostToolUseFailure` or `Stop`.
    pub hooks: HookGroups,
    pub batch: BatchConfig,
    pub redaction: Redaction,
    pub language: LanguageChoice,
    /// Plugins kept with the project, as `{path, sha256}`. The path is relative to this file.
    pub plugins: Vec<PinnedPlugin>,
    /// Settings for detectors and planners, by plugin name.
    pub plugin_options: BTreeMap<String, PluginOptions>,
}

pub type PluginOptions = BTreeMap<String, String>;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Llm {
    /// The provider plugin; when unset, the first whose key is set.
    pub provider: Option<String>,
    /// The model; the provider's default when unset.
    pub model: Option<String>,
    /// The address under which requests go.
    pub base_url: Option<String>,
    /// The whole address of a request, in place of `baseUrl`.
    pub endpoint: Option<String>,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// The reply of the `fake` provider.
    pub fake_response: Option<String>,
    /// The version in Google's request path.
    pub api_version: Option<String>,
    /// Added to Google's system instruction.
    pub system_instruction: Option<String>,
    /// The sampling temperature; sent only when set.
    pub temperature: Option<f64>,
    /// The top-p sampling limit; sent only when set.
    pub top_p: Option<f64>,
    /// The top-k sampling limit; sent only when set.
    pub top_k: Option<f64>,
    /// The longest reply, in tokens.
    pub max_output_tokens: Option<Count>,
    pub prices: Option<Prices>,
    /// Settings that stay with one provider, whichever is chosen.
    pub providers: BTreeMap<String, ProviderSection>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderSection {
    /// `llm.model` for this provider.
    pub model: Option<String>,
    /// `llm.baseUrl` for this provider.
    pub base_url: Option<String>,
    /// `llm.endpoint` for this provider.
    pub endpoint: Option<String>,
    /// `llm.apiKeyEnv` for this provider.
    pub api_key_env: Option<String>,
    /// `llm.temperature` for this provider.
    pub temperature: Option<f64>,
    /// `llm.maxOutputTokens` for this provider.
    pub max_output_tokens: Option<Count>,
    pub prices: Option<Prices>,
    /// Options that are passed to the plugin as they are.
    pub options: PluginOptions,
    /// More headers for each request, by name. A key belongs in `apiKeyEnv`.
    pub headers: PluginOptions,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Prices {
    /// The price of a million input tokens.
    pub input: f64,
    /// The price of a million cached input tokens; `input` when unset.
    pub cached_input: Option<f64>,
    /// The price of a million tokens written to the cache; 1.25 times `input` when unset.
    pub cache_write: Option<f64>,
    /// The price of a million output tokens.
    pub output: f64,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectConfig {
    /// The package manager of a Node project.
    pub package_manager: PackageManager,
    /// The exact checks to run, in place of detection. Quotes are honoured; there is no shell.
    pub validation_commands: Option<Vec<String>>,
    /// The test scripts to look for, best first; `test`, `test:ci`, `test:unit` when unset.
    pub test_script_names: Option<Vec<String>>,
    /// Run the type check whatever the goal says.
    pub include_typecheck: bool,
    /// Run the linter whatever the goal says.
    pub include_lint: bool,
    /// The most checks that detection selects for one package.
    pub max_validation_commands: Count,
}

impl Default for ProjectConfig {
    fn default() -> Self {
        Self {
            package_manager: PackageManager::Auto,
            validation_commands: None,
            test_script_names: None,
            include_typecheck: false,
            include_lint: false,
            max_validation_commands: Count(2),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PackageManager {
    Auto,
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ContextConfig {
    /// Send the model the code that seems relevant.
    pub enabled: bool,
    /// The most code in a first request, in bytes.
    pub max_bytes: Count,
    /// A conversation is shortened before it reaches this many tokens. Some models cost more above 272,000.
    pub shorten_at_tokens: Count,
    /// The most files that code is taken from.
    pub max_files: Option<Count>,
    /// The most terms of the goal that are searched for.
    pub max_search_queries: Option<Count>,
    /// The most search results that are sent.
    pub max_search_results: Option<Count>,
    /// Search only these files; every source language when unset.
    pub globs: Option<Vec<String>>,
    /// Leave these files out of searches and listings. They can still be read by name.
    pub exclude_globs: Vec<String>,
}

impl Default for ContextConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            max_bytes: Count(64 * 1024),
            shorten_at_tokens: Count(200_000),
            max_files: None,
            max_search_queries: None,
            max_search_results: None,
            globs: None,
            exclude_globs: Vec::new(),
        }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PatchQuality {
    /// Ask for a repair when checks fail after a patch.
    pub enabled: bool,
    /// The most repairs in a run.
    pub max_repair_attempts: StrictCount,
}

impl Default for PatchQuality {
    fn default() -> Self {
        Self {
            enabled: true,
            max_repair_attempts: StrictCount(1),
        }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Rollback {
    /// Restore the files when checks still fail at the end.
    pub enabled: bool,
    /// A second switch for rollback; this and `enabled` must both be true.
    pub on_final_validation_failure: bool,
    /// `worse` keeps a patch when no passing check broke and no failing one gained an error.
    pub when: RollbackWhen,
    /// Restore every patch of the run, or the last alone.
    pub strategy: RollbackStrategy,
    /// The most patches that are restored.
    pub max_rollback_depth: StrictCount,
    /// Run the checks once more after restoring.
    pub run_validation_after_rollback: bool,
    /// Roll back a patch file too.
    pub allow_for_supplied_patches: bool,
}

impl Default for Rollback {
    fn default() -> Self {
        Self {
            enabled: true,
            on_final_validation_failure: true,
            when: RollbackWhen::Failing,
            strategy: RollbackStrategy::All,
            max_rollback_depth: StrictCount(8),
            run_validation_after_rollback: true,
            allow_for_supplied_patches: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RollbackWhen {
    Failing,
    Worse,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RollbackStrategy {
    All,
    Last,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UndoConfig {
    /// How the host learns what a command changed. `auto` hears each write where it can. `checkpoints` always compares the files before and after, which also covers what a daemon such as Docker's writes, but cannot tell your edits from the command's.
    pub watch: WatchMethod,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WatchMethod {
    #[default]
    Auto,
    Checkpoints,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolConfig {
    /// How long a command may run (30 minutes), a model stay silent (5 minutes), an MCP call take
    /// (5 minutes), or its server start (30 seconds).
    pub timeout_ms: Option<Count>,
    /// How often a failed model request is sent again (2, or 6 under overload).
    pub retries: Option<Count>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BatchConfig {
    /// What to run when the command line names no goal.
    pub goals: Vec<BatchItem>,
    /// Stop at the first run that fails; follows `--ci` when unset.
    pub stop_on_failure: Option<bool>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Redaction {
    /// Mask tokens in prompts and output. Provider keys are masked regardless.
    pub enabled: bool,
    /// More regular expressions to mask, in any letter case.
    pub additional_patterns: Vec<String>,
}

impl Default for Redaction {
    fn default() -> Self {
        Self {
            enabled: true,
            additional_patterns: Vec::new(),
        }
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LanguageChoice {
    /// The language of the answer.
    pub response: Language,
    /// The language's name, for `custom`.
    pub custom: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct PinnedPlugin {
    pub path: String,
    pub sha256: String,
}

impl Config {
    pub fn command_timeout(&self) -> Duration {
        self.timeout("shell.exec")
            .unwrap_or(Duration::from_mins(30))
    }

    pub fn tool_timeout(&self) -> Duration {
        self.timeout("tool.call").unwrap_or(Duration::from_mins(5))
    }

    /// A short timeout for calls shortens the timeout for a server's start too.
    pub fn tool_start_timeout(&self) -> Duration {
        let (least, most) = (Duration::from_secs(5), Duration::from_secs(30));
        (self.timeout("tool.start")).unwrap_or(self.tool_timeout().clamp(least, most))
    }

    pub fn model_silence(&self) -> Duration {
        self.timeout("llm.complete")
            .unwrap_or(Duration::from_mins(5))
    }

    pub fn model_retries(&self) -> Option<u32> {
        Some(self.tools.get("llm.complete")?.retries?.0)
    }

    pub fn options_for(&self, plugin: &str) -> Vec<(String, String)> {
        self.plugin_options
            .get(plugin)
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .collect()
    }

    fn timeout(&self, action: &str) -> Option<Duration> {
        Some(Duration::from_millis(
            self.tools.get(action)?.timeout_ms?.0.into(),
        ))
    }
}
