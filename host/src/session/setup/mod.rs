//! A workspace with its settings and plugins loaded, and the gate that each turn gets from it.

pub mod guidance;
pub mod host;
mod models;
pub mod planner;
pub mod sandbox;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result, bail, ensure};

use crate::base::hosts::HostPattern;
use crate::base::{Cancel, lock};
use crate::config::{
    Approval, KEY_VARIABLES, Logins, Mode, ModelChoice, ModelSettings, PathRules, Restrictions,
    Settings, WatchMethod,
};
use crate::edit::Patch;
use crate::effects::model::{Backoff, Model, ModelContext, Refused};
use crate::effects::net::mcp::oauth::ServerLogins;
use crate::effects::process::{self, Launcher, Sandbox, SandboxMemory, SecretFiles, SideView};
use crate::effects::secret_files::without_secret_diffs;
use crate::effects::tree::files::Files;
use crate::effects::tree::{FileHistory, WorkTree};
use crate::gate::{
    CommandRules, Frontend, Gate, Jobs, Masker, ModeSwitch, Policy, ReadAccess, RunAccess,
    SharedBudget, ShownPatch, ToolAccess, WriteAccess,
};
use crate::plugin::provider::PluginProvider;
use crate::plugin::{Engines, Kind, Plugin, Registry, Role, Runtime, Service};
use crate::redact::Redactor;
use crate::verify::{Checks, Packages, words_of_check};
use planner::Planner;

pub const NO_MODEL: &str = "no model is configured. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, \
    run `brass-agent login PROVIDER`, or name a local one with --provider ollama --model NAME.";

/// A loaded workspace. Clones share everything but their options.
#[derive(Clone)]
pub struct Project {
    /// The settings, whose warnings include those about plugins and redaction.
    pub settings: Arc<Settings>,
    pub options: ProjectOptions,
    pub plugins: Arc<Registry>,
    pub redactor: Arc<Redactor>,
    pub files: Arc<Files>,
    key_variables: Vec<String>,
    backoff: Arc<Backoff>,
    refused: Arc<Refused>,
    secrets: Arc<SecretFiles>,
    sandbox_memory: Arc<SandboxMemory>,
    tree: Arc<Mutex<WorkTree>>,
    /// The real checkout, if this project is a copy of it.
    original: Option<PathBuf>,
    #[cfg(test)]
    pub(super) scripted_planner: Option<Arc<dyn Planner>>,
}

/// What flags add to the settings, for every turn.
#[derive(Clone)]
pub struct ProjectOptions {
    pub approval: Approval,
    pub model: ModelChoice,
    pub no_sandbox: bool,
    pub allowed_hosts: Vec<HostPattern>,
    /// The budget that all the sessions of a batch share.
    pub budget: Arc<SharedBudget>,
    /// The lines of `--check`, which replace all other checks.
    pub checks: Vec<String>,
    /// With `--keep-jobs`, the jobs, which then outlive their conversation.
    pub kept_jobs: Option<Arc<Jobs>>,
}

/// The provider plugin in use, with what it said of its service and what the user set.
pub struct ChosenModel<'a> {
    pub plugin: &'a Plugin,
    pub service: &'a Service,
    pub settings: ModelSettings,
}

/// One turn's gate, with a handle for each kind of effect.
pub struct Access {
    pub gate: Arc<Gate>,
    pub reading: Arc<ReadAccess>,
    pub writing: WriteAccess,
    pub commands: RunAccess,
    pub checks: Checks,
}

impl ProjectOptions {
    pub fn restrict(&mut self, restrictions: &Restrictions) {
        self.no_sandbox &= !restrictions.requires_sandbox;
        if restrictions.denies_approval {
            self.approval = Approval::Deny;
        }
    }
}

impl Project {
    fn new(
        engines: &Arc<Engines>,
        backoff: &Arc<Backoff>,
        mut settings: Settings,
        options: ProjectOptions,
    ) -> Result<Self> {
        let mut files = Files::open(&settings.workspace, &settings.protected_paths())?;
        files.rules = Arc::new(PathRules::new(
            &settings.config.permissions,
            &settings.workspace.checkout,
            &settings.folders.home,
        )?);
        if !options.checks.is_empty() {
            settings.config.project.validation_commands = Some(options.checks.clone());
        }
        settings
            .config
            .sandbox
            .allowed_hosts
            .extend(options.allowed_hosts.iter().cloned());
        let mut warnings = std::mem::take(&mut settings.warnings);
        let runtime = Runtime::new(Arc::clone(engines), sandbox::cache_folder(&settings));
        let plugins = Registry::load(&settings, runtime, &mut warnings)?;
        warnings.extend(withhold_powerful_planner(&mut settings, &plugins));
        let known = KEY_VARIABLES.iter().map(|name| (*name).to_owned());
        let key_variables: Vec<_> = known
            .chain(plugins.key_variables())
            .chain(settings.named_key_variables())
            .collect();
        let keys: Vec<_> = key_variables
            .iter()
            .filter_map(|name| Some(settings.variable(name)?.trim().to_owned()))
            .chain(settings.logins.all().iter().filter_map(|it| it.key.clone()))
            .chain(ServerLogins::secrets(&settings.folders))
            .collect();
        let redaction = &settings.config.redaction;
        let (redactor, skipped) =
            Redactor::new(redaction.enabled, &redaction.additional_patterns, &keys);
        settings.warnings = warnings.into_iter().chain(skipped).collect();
        let journal = settings.folders.of_checkout(&settings.workspace);
        Ok(Self {
            tree: Arc::new(Mutex::new(WorkTree::new(
                &settings.workspace,
                journal,
                may_listen(&settings, &options),
            ))),
            #[cfg(test)]
            scripted_planner: None,
            secrets: Arc::new(
                SecretFiles::new(settings.protected_paths()).with_rules(Arc::clone(&files.rules)),
            ),
            sandbox_memory: Arc::default(),
            settings: Arc::new(settings),
            options,
            plugins: Arc::new(plugins),
            redactor: Arc::new(redactor),
            files: Arc::new(files),
            key_variables,
            original: None,
            refused: Arc::default(),
            backoff: Arc::clone(backoff),
        })
    }

    /// The same project in a copy of its checkout, with a journal of its own.
    pub(super) fn in_copy(&self, checkout: &Path, journal: PathBuf) -> Result<Self> {
        let mut settings = Settings::clone(&self.settings);
        settings.workspace = settings.workspace.in_copy(checkout);
        let tree = WorkTree::new(
            &settings.workspace,
            journal,
            may_listen(&settings, &self.options),
        );
        Ok(Self {
            files: Arc::new(self.files.in_copy(&settings.workspace)?),
            tree: Arc::new(Mutex::new(tree)),
            original: Some(self.settings.workspace.checkout.clone()),
            settings: Arc::new(settings),
            ..self.clone()
        })
    }

    /// Whether this is an attempt's copy of the checkout.
    pub(super) fn is_copy(&self) -> bool {
        self.original.is_some()
    }

    pub(super) fn shown(&self, patch: Patch) -> ShownPatch {
        self.masker().masked(ShownPatch::of(&Arc::new(patch)))
    }

    /// A masker for what a subcommand prints outside a turn.
    pub fn masker(&self) -> Masker<'_> {
        Masker::new(&self.redactor)
    }

    /// Masks what a command of the person's own has printed. It could read their secret files and variables.
    pub fn masked_output(&self, output: &str) -> String {
        self.redactor
            .add_values(self.secrets.read(&self.settings.workspace.checkout).1);
        self.redactor.add_values(process::secret_variables());
        self.redactor.mask_values(&without_secret_diffs(output))
    }

    /// Fails unless commands may run here as the settings demand.
    pub fn require_safety(&self) -> Result<()> {
        self.settings.require_trust()?;
        if !self.settings.config.sandbox.required {
            return Ok(());
        }
        let gaps = self.sandbox().map(|it| Launcher::default().gaps(&it));
        let gaps = Vec::from_iter(gaps.iter().flatten().map(ToString::to_string)).join(" ");
        ensure!(
            gaps.is_empty(),
            "sandbox.required is set, and here {gaps} To run anyway, add a gap's name to sandbox.acceptedGaps."
        );
        Ok(())
    }

    pub fn key_variables(&self) -> &[String] {
        &self.key_variables
    }

    /// `named` is the prompt's own choice, and `default` counts where the config has none either.
    pub fn planner(&self, named: Option<&str>, default: &str) -> Result<Arc<dyn Planner>> {
        #[cfg(test)]
        if let Some(scripted) = self.scripted_planner.clone().filter(|_| named.is_none()) {
            return Ok(scripted);
        }
        let name = named.or(self.settings.config.planner.as_deref());
        let planner = (self.plugins).require(Kind::Planner, name.unwrap_or(default))?;
        let is_unseen = planner.has_powers() && planner.is_unreviewed(&self.settings);
        ensure!(
            !is_unseen,
            "{planner} comes from this repository, and may run commands or tools. Review it with \
             `brass-agent trust`."
        );
        Ok(planner.clone())
    }

    /// Fails unless the model can be used. A login that was made meanwhile counts.
    pub fn with_model(mut self, choice: ModelChoice) -> Result<Self> {
        // A file that cannot be read was named when the settings were loaded.
        let logins = Logins::load(&self.settings.folders).unwrap_or_default();
        let is_new = |key: &&String| {
            (self.settings.logins.all().iter()).all(|it| it.key.as_ref() != Some(key))
        };
        let keys = logins.all().iter().flat_map(|it| &it.key).filter(is_new);
        self.redactor.add_keys(&Vec::from_iter(keys.cloned()));
        Arc::make_mut(&mut self.settings).logins = logins;
        self.options.model = choice;
        self.chosen_model()?.context(NO_MODEL)?;
        Ok(self)
    }

    /// Returns `None` when no model is configured.
    pub fn chosen_model(&self) -> Result<Option<ChosenModel<'_>>> {
        let flags = &self.options.model;
        let Some(choice) = self.settings.choose_provider(flags) else {
            return Ok(None);
        };
        let (plugin, service) = self.service_of(&choice.name)?;
        let settings = (self.settings).model_settings(&choice, flags, &service.defaults())?;
        Ok(Some(ChosenModel {
            plugin,
            service,
            settings,
        }))
    }

    fn service_of(&self, provider: &str) -> Result<(&Plugin, &Service)> {
        let plugin = self.plugins.require(Kind::Provider, provider)?;
        let Role::Provider(service) = &plugin.manifest.role else {
            bail!("{plugin} is not a provider")
        };
        Ok((plugin, service))
    }

    pub fn policy(&self, mode: Mode) -> Policy {
        let permissions = &self.settings.config.permissions;
        let typed = self.options.checks.iter().flat_map(|it| words_of_check(it));
        let origins = self.settings.agent_settings.iter().flat_map(|file| {
            file.command_patterns()
                .map(|it| (it.to_owned(), file.path().display().to_string()))
        });
        Policy::new(mode, permissions, self.plugins.command_patterns())
            .in_project(Arc::clone(&self.files), origins.collect())
            .allowing(typed.collect())
            .approving_all(self.options.approval == Approval::Approve)
    }

    /// Returns `None` when the sandbox is switched off.
    pub fn sandbox(&self) -> Option<Sandbox> {
        let side = self.original.clone().map(SideView::CopyOf);
        has_sandbox(&self.settings, &self.options).then(|| Sandbox {
            side,
            ..sandbox::sandbox(&self.settings, &self.plugins, &self.sandbox_memory)
        })
    }

    pub(super) fn gate(&self, mode: Mode, frontend: Arc<dyn Frontend>, cancel: Cancel) -> Gate {
        let (policy, redactor) = (self.policy(mode), Arc::clone(&self.redactor));
        Gate::new(policy, self.options.approval, redactor, frontend, cancel)
    }

    /// Creates a gate for work outside a turn, such as a subcommand that shows what a turn would see.
    pub fn access(&self, mode: Mode, frontend: Arc<dyn Frontend>, cancel: Cancel) -> Access {
        self.access_through(self.gate(mode, frontend, cancel))
    }

    pub(super) fn access_through(&self, gate: Gate) -> Access {
        let (gate, files, tree) = (Arc::new(gate), &self.files, &self.tree);
        let context = &self.settings.config.context;
        let reading = Arc::new(ReadAccess::new(gate.clone(), files.clone(), context));
        let commands = RunAccess::new(gate.clone(), files.clone(), tree.clone(), self.rules());
        // A rule that hides the tests from the model must not hide them from the verdict.
        let unhidden = files
            .rules
            .hides_files()
            .then(|| Files::open(files.workspace(), &self.settings.protected_paths()).ok())
            .flatten();
        let for_checks = unhidden.map_or(reading.clone(), |files| {
            Arc::new(ReadAccess::new(gate.clone(), Arc::new(files), context))
        });
        let packages = Packages::new(self.settings.clone(), self.plugins.clone(), for_checks);
        Access {
            writing: WriteAccess::new(gate.clone(), reading.scope().clone(), tree.clone()),
            checks: Checks::new(packages, commands.clone()),
            commands,
            reading,
            gate,
        }
    }

    pub(super) fn tool_access(&self, gate: &Arc<Gate>) -> ToolAccess {
        ToolAccess::new(Arc::clone(gate), Arc::clone(&self.tree))
    }

    pub(super) fn mode_switch(&self, to: Mode) -> ModeSwitch {
        ModeSwitch::to(self.policy(to), Arc::clone(&self.tree))
    }

    /// See [`WorkTree::history_of`].
    pub(super) fn history_of(&self, runs: &[String]) -> Result<(Vec<FileHistory>, Vec<String>)> {
        lock(&self.tree).history_of(runs)
    }

    /// If that fails, the writes stay in their spool, and the next `undo` finds them there.
    pub fn record_jobs_between_turns(&self) {
        let _ = lock(&self.tree).record_jobs_between_turns();
    }

    /// Whether the host hears commands' writes, and so knows who changed a file.
    pub fn hears_writes(&self) -> bool {
        lock(&self.tree).listens()
    }

    pub(super) fn model(&self, gate: &Arc<Gate>, context: ModelContext) -> Result<Option<Model>> {
        let Some(chosen) = self.chosen_model()? else {
            return Ok(None);
        };
        let component = chosen.plugin.component(&self.plugins.runtime)?;
        Ok(Some(Model::new(
            Box::new(PluginProvider::new(
                component,
                chosen.plugin.called_from(gate),
                Arc::clone(&context.pictures),
            )),
            chosen.service.auth(),
            chosen.settings,
            (Arc::clone(&self.backoff), Arc::clone(&self.refused)),
            context,
        )))
    }

    /// Loads the provider and the planner on another core. An error there is ignored: it recurs, and
    /// is reported, when the turn needs the plugin.
    pub(super) fn while_loading<T>(&self, planner: &dyn Planner, work: impl FnOnce() -> T) -> T {
        let load = || {
            if let Ok(Some(chosen)) = self.chosen_model() {
                planner.load(&self.plugins.runtime);
                let _ = chosen.plugin.component(&self.plugins.runtime);
            }
        };
        thread::scope(|scope| {
            let _ = thread::Builder::new().spawn_scoped(scope, load);
            work()
        })
    }

    fn rules(&self) -> CommandRules {
        let mut extra_env = self.settings.loaded_variables();
        extra_env.retain(|(name, _)| !self.key_variables.contains(name));
        CommandRules {
            timeout: self.settings.config.command_timeout(),
            launcher: Launcher::default(),
            sandbox: self.sandbox(),
            secrets: Arc::clone(&self.secrets),
            extra_env,
            withheld_env: self.key_variables.clone(),
            side_trees: self.settings.folders.side_trees(),
        }
    }
}

fn has_sandbox(settings: &Settings, options: &ProjectOptions) -> bool {
    let config = &settings.config.sandbox;
    (config.enabled || config.required) && !options.no_sandbox
}

/// A listener keeps a command from gaining privileges, as with `sudo`, so it goes with the sandbox.
fn may_listen(settings: &Settings, options: &ProjectOptions) -> bool {
    has_sandbox(settings, options) && settings.config.undo.watch == WatchMethod::Auto
}

/// Ignores an untrusted repository's choice of a planner with powers, and returns the warning.
fn withhold_powerful_planner(settings: &mut Settings, plugins: &Registry) -> Option<String> {
    let (chosen, own) = (&mut settings.config.planner, &settings.for_models.planner);
    let planner = plugins.get(Kind::Planner, chosen.as_ref()?)?;
    (planner.has_powers() && chosen != own).then(|| {
        chosen.clone_from(own);
        format!(
            "ignored until you trust this repository: its choice of {planner}. Review it with \
             `brass-agent trust`."
        )
    })
}
