//! What the runs of one invocation share, and the wiring of a gate from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use anyhow::{Result, bail, ensure};

use crate::config::{
    Approval, KEY_VARIABLES, Language, Mode, ModelFlags, ModelSettings, Settings, Workspace,
};
use crate::effects::context::Scope;
use crate::effects::files::{Files, is_secret, normalized};
use crate::effects::model::Model;
use crate::effects::process::{self, Sandbox};
use crate::effects::redact::Redactor;
use crate::gate::{CommandRules, Frontend, Gate, Limits, Parts, Policy};
use crate::plugin::provider::Provider;
use crate::plugin::{Kind, Plugin, Registry, Role, Runtime};

pub struct Agent {
    pub settings: Arc<Settings>,
    pub options: Options,
    pub plugins: Arc<Registry>,
    pub redactor: Arc<Redactor>,
    key_variables: Vec<String>,
}

/// What flags add to the settings.
#[derive(Clone)]
pub struct Options {
    pub approval: Approval,
    pub model: ModelFlags,
    pub planner: Option<String>,
    pub limits: Limits,
    pub language: Option<Language>,
    /// Relative to the workspace.
    pub named_files: Vec<String>,
    pub follows_up: bool,
    pub no_sandbox: bool,
    pub ci: bool,
    pub fail_on_proposal: bool,
}

impl Agent {
    /// Adds to `settings.warnings` what it has to say about plugins and redaction.
    pub fn new(mut settings: Settings, options: Options) -> Result<Self> {
        let mut warnings = std::mem::take(&mut settings.warnings);
        let plugins = Registry::load(
            &settings,
            Runtime::new(cache_folder(&settings)),
            &mut warnings,
        )?;
        let known = KEY_VARIABLES.iter().map(|name| (*name).to_owned());
        let key_variables: Vec<_> = known
            .chain(plugins.key_variables())
            .chain(settings.named_key_variables())
            .collect();
        let keys: Vec<_> = key_variables
            .iter()
            .filter_map(|name| Some(settings.variable(name)?.trim().to_owned()))
            .collect();
        let redaction = &settings.config.redaction;
        let (redactor, skipped) =
            Redactor::new(redaction.enabled, &redaction.additional_patterns, &keys);
        settings.warnings = warnings.into_iter().chain(skipped).collect();
        Ok(Self {
            settings: Arc::new(settings),
            options,
            plugins: Arc::new(plugins),
            redactor: Arc::new(redactor),
            key_variables,
        })
    }

    /// Finds what is wrong with the set-up before anything runs.
    pub fn check_setup(&self, needs_model: bool) -> Result<()> {
        self.settings.require_trust()?;
        if self.settings.config.sandbox.required && !self.options.no_sandbox {
            let gaps = self
                .sandbox(&self.settings.workspace)
                .as_ref()
                .map(process::sandbox_gaps)
                .unwrap_or_default();
            ensure!(
                gaps.is_empty(),
                "sandbox.required is set, and here {}. Unset it to run anyway.",
                gaps.join("; ")
            );
        }
        if needs_model {
            self.plugins.require(Kind::Planner, self.planner_name())?;
            self.provider()?;
        }
        Ok(())
    }

    pub fn planner_name(&self) -> &str {
        self.options
            .planner
            .as_ref()
            .or(self.settings.config.planner.as_ref())
            .map_or("pipeline", String::as_str)
    }

    /// `None` when no model is configured.
    pub fn provider(&self) -> Result<Option<(&Arc<Plugin>, ModelSettings)>> {
        let Some(choice) = self.settings.choose_provider(&self.options.model) else {
            return Ok(None);
        };
        let plugin = self.plugins.require(Kind::Provider, &choice.name)?;
        let Role::Provider(service) = &plugin.manifest.role else {
            bail!("{plugin} is not a provider")
        };
        Ok(Some((
            plugin,
            self.settings
                .model_settings(&choice, &self.options.model, &service.defaults())?,
        )))
    }

    /// Loads the provider and the planner on another core. What fails there fails again, and is
    /// reported, when the run asks for it.
    pub(super) fn while_loading_plugins<T>(&self, work: impl FnOnce() -> T) -> T {
        let load = || {
            let Ok(Some((provider, _))) = self.provider() else {
                return;
            };
            for plugin in self
                .plugins
                .get(Kind::Planner, self.planner_name())
                .into_iter()
                .chain([provider])
            {
                let _ = plugin.component(&self.plugins.runtime);
            }
        };
        thread::scope(|scope| {
            let _ = thread::Builder::new().spawn_scoped(scope, load);
            work()
        })
    }

    pub(super) fn model(&self, frontend: &Arc<dyn Frontend>) -> Result<Option<Model>> {
        let Some((plugin, settings)) = self.provider()? else {
            return Ok(None);
        };
        let Role::Provider(service) = &plugin.manifest.role else {
            bail!("{plugin} is not a provider")
        };
        let provider = Provider::new(
            Arc::clone(plugin),
            plugin.component(&self.plugins.runtime)?,
            Arc::clone(frontend),
        );
        let config = &self.settings.config;
        Ok(Some(Model::new(
            Box::new(provider),
            service.auth(),
            settings,
            config.model_silence(),
            config.model_retries(),
        )))
    }

    pub fn policy(&self, mode: Mode) -> Policy {
        Policy::new(
            mode,
            &self.settings.config.permissions,
            self.plugins.command_patterns(),
        )
    }

    pub fn gate(
        &self,
        workspace: &Workspace,
        mode: Mode,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Gate> {
        let config = &self.settings.config;
        let context = &config.context;
        let mut extra_env = self.settings.loaded_variables();
        extra_env.retain(|(name, _)| !self.key_variables.contains(name));
        Ok(Gate::new(Parts {
            policy: self.policy(mode),
            approval: self.options.approval,
            frontend,
            redactor: Arc::clone(&self.redactor),
            files: Files::open(workspace, &self.settings.protected_paths())?,
            scope: Scope {
                repository: workspace.repository.clone(),
                workspace: workspace.root.clone(),
                globs: context.globs.clone(),
                exclude_globs: unsent_globs(&self.settings, workspace),
                max_files: context.max_files.map(usize::from),
                max_search_queries: context.max_search_queries.map(usize::from),
                max_search_results: context.max_search_results.map(usize::from),
            },
            command_rules: CommandRules {
                timeout: config.command_timeout(),
                sandbox: self.sandbox(workspace),
                extra_env,
                withheld_env: self.key_variables.clone(),
            },
            limits: self.options.limits,
        }))
    }

    /// `None` when it is switched off.
    pub fn sandbox(&self, workspace: &Workspace) -> Option<Sandbox> {
        let config = &self.settings.config.sandbox;
        (config.enabled && !self.options.no_sandbox).then(|| Sandbox {
            repository: workspace.repository.clone(),
            writable: writable_folders(&self.settings, workspace),
            network: config.network,
            hidden: self.settings.folders.all(),
        })
    }
}

/// The user's own exclusions, then env files and our folders, whatever they are called. The last
/// glob wins, so a repository's `!` cannot bring those back.
fn unsent_globs(settings: &Settings, workspace: &Workspace) -> Vec<String> {
    let private = settings
        .env_files
        .iter()
        .cloned()
        .chain(settings.folders.all());
    let globs = private.filter_map(|path| {
        let real = path.canonicalize().ok()?;
        let inside = real.strip_prefix(&workspace.repository).ok()?.to_str()?;
        (!is_secret(inside)).then(|| format!("/{}", globset::escape(inside)))
    });
    settings
        .config
        .context
        .exclude_globs
        .iter()
        .cloned()
        .chain(globs)
        .collect()
}

fn writable_folders(settings: &Settings, workspace: &Workspace) -> Vec<PathBuf> {
    let expand = |folder: &String| match Path::new(folder).strip_prefix("~") {
        Ok(rest) => settings.folders.home.join(rest),
        Err(_) => workspace.root.join(folder),
    };
    settings
        .config
        .sandbox
        .writable
        .iter()
        .map(|folder| normalized(&expand(folder)))
        .collect()
}

/// `None` when the cache lies where a command may write. Hiding the folder from commands would not
/// be enough there: one could move a folder above it aside and plant another.
fn cache_folder(settings: &Settings) -> Option<PathBuf> {
    let real = |path: &Path| {
        path.ancestors().find_map(|part| {
            Some(
                part.canonicalize()
                    .ok()?
                    .join(path.strip_prefix(part).ok()?),
            )
        })
    };
    let cache = real(&settings.folders.cache)?;
    let shared = [
        std::env::temp_dir(),
        "/tmp".into(),
        "/var/tmp".into(),
        "/dev/shm".into(),
    ];
    // Started in the home folder, as for `plugin add`, there is no project that could have brought it.
    let repository = Some(settings.workspace.repository.clone())
        .filter(|folder| *folder != settings.folders.home && folder.parent().is_some());
    let mut exposed = shared
        .into_iter()
        .chain(repository)
        .chain(writable_folders(settings, &settings.workspace));
    (!exposed.any(|folder| real(&folder).is_some_and(|folder| cache.starts_with(folder))))
        .then(|| cache.join("compiled"))
}
