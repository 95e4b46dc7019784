//! Settings, in layers: the user's file, the repository's file and env files, the environment.
//!
//! [`Settings::load`] reads them, removes what an untrusted repository may not set ([`privileges`],
//! [`trust`]) and merges the rest. The front ends apply flags.

mod access_rules;
mod agent_rules;
mod agent_settings;
mod batch;
mod file;
mod folders;
mod hooks;
mod item;
mod mcp;
mod mcp_file;
mod model;
mod path_rules;
mod permissions;
mod privileges;
mod sandbox;
mod schema;
mod server_file;
mod trust;
mod values;
mod variables;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde_json::{Value, json};

pub use access_rules::FetchRules;
pub use agent_rules::Rule;
pub use agent_settings::{AGENT_SETTINGS_NAMES, AgentSettings};
pub use batch::{BatchFile, ItemFields, PatchFileMode};
pub use file::schema as json_schema;
pub use folders::Folders;
pub use hooks::{Hook, HookEvent};
pub use item::Restrictions;
pub use mcp::{McpServer, McpTransport, NamedServer, OAuthSettings};
pub use model::{
    KnownModel, Login, Logins, ModelChoice, ModelSettings, NoKey, PRICES_AS_OF, ServiceDefaults,
};
pub use path_rules::PathRules;
pub use permissions::{
    Answer, ApprovalText, AskRule, Decision, Permissions, Risk, ShellRules, ToolRules,
};
pub use sandbox::GapKind;
pub use schema::{
    Config, ContextConfig, PackageManager, PinnedPlugin, Prices, ProjectConfig, RollbackStrategy,
    RollbackWhen, WatchMethod,
};
pub use server_file::ServerFile;
pub use trust::Trust;
pub use values::{Approval, Language, Mode, Preset};
pub use variables::{ENV_FILE_NAMES, KEY_VARIABLES, SETTING_VARIABLES, assignment};

use crate::base::{CONFIG_NAMES, Workspace};
use file::ConfigFile;
use values::is_truthy;
use variables::{EnvFile, Variables};

/// Lists that a higher layer adds to, so that it cannot drop a rule of a lower one.
const ADDITIVE_KEYS: &[&str] = &[
    "allow",
    "ask",
    "deny",
    "writable",
    "readable",
    "sockets",
    "allowedHosts",
    "acceptedGaps",
    "env",
    "additionalPatterns",
    "plugins",
];

/// Which files to read.
#[derive(Clone, Default)]
pub struct Sources {
    pub config: FileChoice,
    pub env_file: FileChoice,
    /// Trust the repository for this run.
    pub trust: bool,
}

impl Sources {
    pub const NONE: Self = Self {
        config: FileChoice::None,
        env_file: FileChoice::None,
        trust: false,
    };
}

#[derive(Clone, Default)]
pub enum FileChoice {
    #[default]
    Default,
    Named(PathBuf),
    None,
}

#[derive(Clone)]
pub struct Settings {
    pub config: Config,
    pub for_models: ModelGrants,
    /// The merged files as they were written, for output that echoes them.
    pub json: Value,
    pub workspace: Workspace,
    pub folders: Folders,
    pub config_path: Option<PathBuf>,
    pub env_files: Vec<PathBuf>,
    pub trust: Trust,
    pub logins: Logins,
    /// The hooks that run: the user's, and those of a trusted repository.
    pub hooks: Vec<Hook>,
    pub agent_settings: Vec<AgentSettings>,
    pub warnings: Vec<String>,
    /// Warnings about MCP servers, which only a run that starts them shows.
    server_warnings: Vec<String>,
    layers: model::Layers,
    /// The settings of the repository's files, without those that need trust and lack it.
    repository_json: Value,
    /// The config that `for_models` was read from.
    trusted_json: Value,
}

/// The settings that give a model powers. Unlike [`Settings::config`], they leave out what an
/// untrusted repository asks for.
#[derive(Clone)]
pub struct ModelGrants {
    pub planner: Option<String>,
    pub plugins: Vec<PinnedPlugin>,
    pub shell: ShellRules,
}

impl From<Config> for ModelGrants {
    fn from(config: Config) -> Self {
        Self {
            planner: config.planner,
            plugins: config.plugins,
            shell: config.permissions.shell,
        }
    }
}

impl Settings {
    pub fn load(workspace: Workspace, folders: Folders, sources: &Sources) -> Result<Self> {
        let mut warnings = Vec::new();
        // A file that the user names is their own, unless it came with the repository.
        let is_own = |source: &FileChoice, path: &Path| {
            let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            matches!(source, FileChoice::Named(_)) && !real.starts_with(&workspace.checkout)
        };

        let mut user_json = match sources.config {
            FileChoice::None => json!({}),
            _ => user_json(&folders, &mut warnings)?,
        };
        let config_path = config_path(&workspace, &sources.config);
        let mut repository_file = config_path
            .as_deref()
            .map(|path| ConfigFile::read(path, &mut warnings))
            .transpose()?;
        if let Some(own) = repository_file.take_if(|file| is_own(&sources.config, &file.path)) {
            merge(&mut user_json, &own.json);
        }
        let mut agent_settings = match sources.config {
            FileChoice::None => Vec::new(),
            _ => agent_settings::read_all(&workspace, &folders, &mut warnings),
        };
        let mut unused_hooks = Vec::new();
        let mut hooks = Hook::all_in(&user_json, None, &mut unused_hooks);
        for own in agent_settings.iter().filter(|it| it.project.is_none()) {
            add_permissions(&mut user_json, own);
        }
        let user = Config::deserialize(&user_json)?;
        let whole_json = repository_file
            .as_ref()
            .map_or(json!({}), |file| file.json.clone());
        let whole = Config::deserialize(&whole_json)?;

        let key_names: Vec<_> = [&user, &whole]
            .into_iter()
            .flat_map(|config| model::named_key_variables(&config.llm))
            .collect();
        let env_paths = env_paths(&workspace, &sources.env_file);
        let mut env_files = env_paths
            .iter()
            .map(|path| EnvFile::read(path, &key_names))
            .collect::<Result<Vec<_>>>()?;
        let own_files = env_files.extract_if(.., |file| is_own(&sources.env_file, &file.path));
        let environment: Variables = Variables::of_process()
            .0
            .into_iter()
            .chain(own_files.flat_map(|file| file.variables.0))
            .collect();
        let flatten = |files: &[EnvFile]| -> Variables {
            files
                .iter()
                .flat_map(|file| file.variables.0.clone())
                .collect()
        };
        let in_config = repository_file.iter().flat_map(|file| {
            let mut found = privileges::in_config(file, &user, &workspace.root);
            if !file.path.starts_with(&workspace.checkout) {
                privileges::add_commands(file, &mut found);
            }
            found
        });
        let in_env_files = (env_files.iter()).flat_map(|file| privileges::in_env_file(file, &user));
        let mut server_warnings = Vec::new();
        let mut mcp_file = match sources.config {
            FileChoice::None => None,
            _ => mcp_file::read(&workspace, &mut server_warnings),
        };
        let in_mcp_file =
            (mcp_file.iter()).flat_map(|file| privileges::in_config(file, &user, &workspace.root));
        let theirs = || {
            agent_settings
                .iter()
                .filter(|it| it.project.is_some())
                .map(|it| &it.file)
        };
        let in_agent_settings =
            theirs().flat_map(|file| privileges::in_agent_settings(file, &user, &workspace.root));
        let privileges = in_config
            .chain(in_env_files)
            .chain(in_mcp_file)
            .chain(in_agent_settings)
            .collect();
        let providers: Vec<_> = whole
            .llm
            .provider
            .into_iter()
            .chain(flatten(&env_files).trimmed("BRASS_LLM_PROVIDER"))
            .collect();
        let for_models = repository_file
            .iter()
            .chain(theirs())
            .flat_map(privileges::for_models)
            .collect();
        let mut trust = Trust::look_up(privileges, for_models, &providers, &workspace, &folders)?;
        if sources.trust {
            trust.grant_for_now();
        }
        for (list, is_server) in [(&mut warnings, false), (&mut server_warnings, true)] {
            let ignored = trust.withheld_among(|it| !it.stops_run && it.is_server() == is_server);
            list.extend(ignored.map(|ignored| {
                format!(
                    "ignored until you trust this repository: {ignored}. Review it with \
                     `brass-agent trust`."
                )
            }));
        }
        let mut repository_json = whole_json;
        for withheld in trust.privileges.iter().filter(|it| !it.is_granted) {
            if let Some(file) = env_files.iter_mut().find(|file| file.path == withheld.file) {
                file.variables.0.remove(&withheld.key());
            }
            if let Some(file) = mcp_file.as_mut().filter(|file| file.path == withheld.file) {
                withheld.remove_from(&mut file.json);
            }
            if let Some(theirs) = agent_settings
                .iter_mut()
                .find(|it| it.path() == withheld.file)
            {
                withheld.remove_from(&mut theirs.file.json);
            }
            if config_path.as_ref() == Some(&withheld.file) {
                withheld.remove_from(&mut repository_json);
            }
        }
        let repository_llm = Config::deserialize(&repository_json)?.llm;
        let layers = model::Layers::new(environment, flatten(&env_files), repository_llm, user.llm);
        if let Some(file) = mcp_file {
            let own = std::mem::replace(&mut repository_json, mcp_file::anchored(file));
            merge(&mut repository_json, &own);
        }
        let folder = config_path
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(&workspace.root);
        hooks.extend(Hook::all_in(
            &repository_json,
            Some((&workspace, folder)),
            &mut unused_hooks,
        ));
        warnings.extend(
            unused_hooks
                .iter()
                .map(|it| format!("the config's hooks cannot use {it}.")),
        );
        for theirs in &agent_settings {
            hooks.extend(theirs.hooks(&workspace));
            if theirs.project.is_some() {
                add_permissions(&mut repository_json, theirs);
            }
        }
        let mut json = user_json.clone();
        merge(&mut json, &repository_json);
        let mut for_models = repository_json.clone();
        for withheld in trust.for_models.iter().filter(|it| !it.is_granted) {
            withheld.remove_from(&mut for_models);
        }
        merge(&mut user_json, &for_models);
        let config = Config::deserialize(&json)?;
        let logins = Logins::load(&folders).unwrap_or_else(|error| {
            warnings.push(format!("no login is used: {error:#}"));
            Logins::default()
        });
        Ok(Self {
            config,
            logins,
            hooks,
            agent_settings,
            for_models: Config::deserialize(&user_json)?.into(),
            json,
            workspace,
            folders,
            config_path,
            env_files: env_paths,
            trust,
            warnings,
            server_warnings,
            layers,
            repository_json,
            trusted_json: user_json,
        })
    }

    /// Trusts a config file with the content `text`, whatever else the workspace holds.
    pub fn trust_text(
        workspace: &Workspace,
        folders: &Folders,
        path: &Path,
        text: &str,
    ) -> Result<()> {
        let user = Config::deserialize(user_json(folders, &mut Vec::new())?)?;
        let file = ConfigFile::parse(path, text, &mut Vec::new())?;
        let providers = Vec::from_iter(Config::deserialize(&file.json)?.llm.provider);
        let privileges = privileges::in_config(&file, &user, &workspace.root);
        if privileges.is_empty() {
            return Ok(());
        }
        Trust::look_up(privileges, Vec::new(), &providers, workspace, folders)?.grant_settings()
    }

    /// Fails if an untrusted repository would redirect the API key or load code.
    pub fn require_trust(&self) -> Result<()> {
        match self.trust.withheld(true) {
            Some(withheld) => bail!(
                "this repository would choose where your key goes or what code is loaded: {withheld}.\n\
                 Review and accept that with `brass-agent trust`, or pass --trust for one run."
            ),
            None => Ok(()),
        }
    }

    /// The process's value, else an env file's.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let layers = self.layers.variables();
        layers.into_iter().find_map(|layer| layer.get(name))
    }

    /// What env files add to the environment of commands.
    pub fn loaded_variables(&self) -> Vec<(String, String)> {
        let layers = self.layers.variables();
        let all: Variables = layers
            .into_iter()
            .flat_map(|layer| layer.0.clone())
            .collect();
        all.0
            .into_iter()
            .filter(|(name, _)| std::env::var_os(name).is_none())
            .collect()
    }

    /// The approval strategy, from the flag, the environment and the config in that order.
    pub fn approval(&self, flag: Option<Approval>) -> Result<Approval> {
        let chosen = |approval: &Approval| *approval != Approval::Auto;
        let named = self.variable("BRASS_AGENT_APPROVAL").map(|name| {
            name.trim().parse().map_err(|_| {
                anyhow!(
                    "BRASS_AGENT_APPROVAL is \"{name}\". Use auto, interactive, approve or deny."
                )
            })
        });
        let always = self
            .variable("BRASS_AGENT_AUTO_APPROVE")
            .is_some_and(is_truthy)
            .then_some(Approval::Approve);
        let strategy = flag
            .filter(chosen)
            .or(always)
            .or(named.transpose()?.filter(chosen));
        Ok(strategy.or(flag).unwrap_or(self.config.approval))
    }

    /// The files that hold our settings, which no patch may touch.
    pub fn protected_paths(&self) -> Vec<PathBuf> {
        let paths = self
            .config_path
            .iter()
            .chain(&self.env_files)
            .cloned()
            .chain(
                self.agent_settings
                    .iter()
                    .filter(|it| it.is_guard && it.project.is_some())
                    .map(|it| it.path().to_owned()),
            )
            .chain(self.folders.all());
        paths
            .map(|path| path.canonicalize().unwrap_or(path))
            .collect()
    }
}

fn user_json(folders: &Folders, warnings: &mut Vec<String>) -> Result<Value> {
    let path = folders.user_config();
    Ok(if path.exists() {
        ConfigFile::read(&path, warnings)?.json
    } else {
        json!({})
    })
}

fn add_permissions(json: &mut Value, theirs: &AgentSettings) {
    if let Some(permissions) = theirs.file.json.get("permissions") {
        merge(json, &json!({ "permissions": permissions }));
    }
}

fn config_path(workspace: &Workspace, source: &FileChoice) -> Option<PathBuf> {
    match source {
        FileChoice::None => None,
        FileChoice::Named(path) => Some(workspace.root.join(path)),
        FileChoice::Default => workspace
            .root
            .ancestors()
            .flat_map(|folder| CONFIG_NAMES.map(|name| folder.join(name)))
            .find(|path| path.is_file()),
    }
}

fn env_paths(workspace: &Workspace, source: &FileChoice) -> Vec<PathBuf> {
    let candidates = match source {
        FileChoice::None => Vec::new(),
        FileChoice::Named(path) => vec![workspace.root.join(path)],
        FileChoice::Default => ENV_FILE_NAMES
            .map(|name| workspace.root.join(name))
            .to_vec(),
    };
    candidates
        .into_iter()
        .filter(|path| path.is_file())
        .collect()
}

fn merge(lower: &mut Value, higher: &Value) {
    let (Value::Object(lower), Value::Object(higher)) = (&mut *lower, higher) else {
        return higher.clone_into(lower);
    };
    for (key, value) in higher {
        match (lower.entry(key).or_insert(Value::Null), value) {
            (Value::Array(kept), Value::Array(added)) if ADDITIVE_KEYS.contains(&key.as_str()) => {
                kept.extend_from_slice(added)
            }
            // A rule is replaced whole: half of each layer's would be one that neither wrote.
            (slot, _) if key == "patchApply" => value.clone_into(slot),
            // A server is replaced whole too, or one layer's token would go to another layer's
            // address.
            (Value::Object(kept), Value::Object(added)) if key == mcp::SERVERS_KEY => {
                kept.extend(added.clone())
            }
            (slot, _) => merge(slot, value),
        }
    }
}
