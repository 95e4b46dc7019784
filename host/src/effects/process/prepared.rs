//! Prepares one command for the sandbox, and writes the notes about it afterwards.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use tempfile::TempDir;

use super::covers::Covers;
use super::denial::{self, Denial};
use super::environment::Environment;
use super::git::{GitConfigSnapshot, GitPlaces};
use super::user_setup::UserSetup;
use super::variables::{self, PROXY_VARIABLES, Secrets};
use super::{
    CommandSpec, ProcessOutput, Sandbox, hard_links, paths, places, private_caches, registries,
};
use crate::effects::gateway::CommandGateway;
use crate::effects::git::settings_as_variables;
use crate::effects::platform::{
    self, Confinement, Connections, Facilities, LOCATIONS, Network, Observer, SandboxPaths,
};
use crate::stacks;

const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";
const RUNTIME_FOLDER: &str = "XDG_RUNTIME_DIR";

/// A command's sandbox and temporary files. It must outlive the command.
pub(super) struct Prepared<'a> {
    sandbox: &'a Sandbox,
    command: &'a CommandSpec<'a>,
    setup: Arc<UserSetup>,
    allowed: SandboxPaths,
    facilities: Facilities,
    gateway: Option<Arc<CommandGateway>>,
    connections: Connections,
    secrets: Secrets,
    git_before: GitConfigSnapshot,
    git: GitPlaces,
    _covers: Covers,
    scratch: Vec<TempDir>,
}

impl<'a> Prepared<'a> {
    /// Prepares the sandbox, and changes `environment` to what the command gets in it.
    pub(super) fn new(
        sandbox: &'a Sandbox,
        command: &'a CommandSpec<'a>,
        setup: Arc<UserSetup>,
        detect: fn(&SandboxPaths) -> Facilities,
        environment: &mut Environment,
    ) -> io::Result<Self> {
        paths::create_folders(sandbox, command, &setup.environment);
        let mut allowed = paths::resolve(sandbox, Some(command), &setup);
        let facilities = detect(&allowed);
        let with_logins = command.has_logins();
        let mut covers = Covers::new(sandbox);
        covers.cover_secrets(
            command.hidden_secrets,
            sandbox,
            with_logins,
            facilities.has_mounts(),
            &mut allowed,
        )?;
        for (file, cleaned) in setup.settings.with_logins.iter().filter(|_| !with_logins) {
            if !sandbox.readable.contains(file) {
                covers.replace(file, cleaned.as_bytes(), SystemTime::now(), &mut allowed)?;
            }
        }

        let git = GitPlaces::of(&allowed.repository);
        let mut prepared = Self {
            git_before: GitConfigSnapshot::take(&git, sandbox.may_write_git),
            secrets: withhold_secrets(sandbox, command, &setup, environment),
            connections: Connections {
                own_sockets: Arc::clone(&sandbox.memory.own_sockets),
                ..Connections::default()
            },
            gateway: None,
            scratch: Vec::new(),
            _covers: covers,
            sandbox,
            command,
            setup,
            allowed,
            facilities,
            git,
        };
        prepared.point_tools_at_open_folders(environment)?;
        prepared.configure_git(environment)?;
        if sandbox.network == Network::Restricted {
            prepared.open_gateway(environment)?;
        }
        Ok(prepared)
    }

    /// The names and values of the user's secrets that the command can see.
    pub(super) fn visible_secrets(&self) -> Vec<(String, String)> {
        let logins = self
            .setup
            .settings
            .logins
            .iter()
            .filter(|_| self.command.has_logins());
        (logins
            .map(|login| ("token".to_owned(), login.clone()))
            .chain(self.secrets.passed.clone()))
        .collect()
    }

    pub(super) fn confinement(&self) -> io::Result<Confinement> {
        let mut observer: Option<Observer> = self.command.observer.clone();
        if self.sandbox.may_write_git {
            observer = observer.map(|it| self.git.guard(it));
        }
        // An overlay copies a file before the first write by itself.
        if !self.sandbox.is_trusted
            && self.allowed.overlay.is_none()
            && self.facilities.has_listener()
        {
            observer = Some(hard_links::guard(&self.allowed.repository, observer));
        }
        Confinement::prepare(
            &self.allowed,
            self.facilities,
            self.command.directory,
            self.connections.clone(),
            observer,
        )
    }

    /// Takes back what the command planted in git's folders, and adds the notes for the user.
    pub(super) fn finish(self, finished: &mut ProcessOutput) {
        self.gateway.iter().for_each(|gateway| gateway.close());
        let failure = denial::Failure {
            sandbox: self.sandbox,
            command: self.command,
            allowed: &self.allowed,
            environment: &self.setup.environment,
            refusals: self.connections.refusals.all(),
            withheld: &self.secrets.withheld,
        };
        let denials = failure.explain(finished);
        finished.notes.extend(denials.iter().map(Denial::to_string));
        finished.denial = denials.into_iter().filter_map(|it| it.cause).min();
        let mounted = if self.facilities.enforces_read_only() {
            &self.allowed.read_only[..]
        } else {
            &[]
        };
        finished.notes.extend(self.git_before.review(mounted));
    }

    fn point_tools_at_open_folders(&mut self, variables: &mut Environment) -> io::Result<()> {
        let (sandbox, environment) = (self.sandbox, &self.setup.environment);
        let mut uv_cache = stacks::UV_CACHE
            .iter()
            .find_map(|it| places::locate(it, environment));
        if let Some(folder) = &self.setup.private_caches {
            // Where a tool ignores XDG_CACHE_HOME, only its own variable moves its cache.
            for cache in stacks::each(|stack| stack.access.private_caches) {
                let usual = cache.name.replacen("cache/", "$XDG_CACHE_HOME/", 1);
                if LOCATIONS.moved(&usual, || false).is_some() {
                    for name in cache.variables {
                        variables.set(name, folder.join(cache.name));
                    }
                }
            }
            for (name, place) in
                private_caches::variables(sandbox, folder, environment, self.command.is_install)
            {
                variables.set(name, place);
            }
            uv_cache = Some(folder.clone());
        }
        let is_closed = |folder: Option<PathBuf>| {
            folder
                .is_some_and(|folder| !sandbox.writable.iter().any(|open| folder.starts_with(open)))
        };
        // `uvx` locks the folder of installed tools, whose programs are on the user's PATH.
        let tools = ["$UV_TOOL_DIR", "$XDG_DATA_HOME/uv/tools"]
            .iter()
            .find_map(|it| places::locate(it, environment));
        if let Some(cache) = uv_cache.filter(|cache| cache.is_dir() && is_closed(tools)) {
            variables.set("UV_TOOL_DIR", cache.join("sandboxed-tools"));
        }
        // The real runtime folder holds the sockets of the user's login session.
        if is_closed(environment.path(RUNTIME_FOLDER)) {
            let runtime = TempDir::new()?;
            let folder = runtime.path().join("run");
            platform::create_private_dir(&folder)?;
            variables.set(RUNTIME_FOLDER, folder);
            self.scratch.push(runtime);
        }
        if self.facilities.opens_sockets_by_folder() {
            let folder = sandbox.memory.temporary_folder()?;
            variables.set("TMPDIR", &folder);
            self.allowed.sockets.push(folder);
        }
        // A build folder that the real files share would keep what was built from other code.
        for (variable, name) in stacks::each(|stack| stack.build_folders) {
            let is_shared = |folder: &Path| {
                sandbox
                    .overlay()
                    .is_none_or(|it| !folder.starts_with(&it.lower))
            };
            if sandbox.side.is_some() && environment.path(variable).is_some_and(|it| is_shared(&it))
            {
                variables.set(variable, self.allowed.repository.join(name));
            }
        }
        Ok(())
    }

    fn configure_git(&mut self, variables: &mut Environment) -> io::Result<()> {
        let may_write = self.sandbox.may_write_git;
        let uses_lfs = !may_write && self.git.outermost.iter().any(|it| it.join("lfs").exists());
        // Git LFS writes to its store even for `git status`.
        let lfs_store = uses_lfs.then(TempDir::new).transpose()?;
        let mut settings = Vec::from_iter(
            lfs_store
                .iter()
                .map(|store| ("lfs.storage", store.path().as_os_str())),
        );
        if may_write {
            // Tidying goes on in the background, and would be killed with its locks held.
            settings.extend([
                ("gc.auto", "0".as_ref()),
                ("maintenance.auto", "false".as_ref()),
            ]);
        }
        for (name, value) in settings_as_variables(variables.text("GIT_CONFIG_COUNT"), settings) {
            variables.set(&name, value);
        }
        self.scratch.extend(lfs_store);
        Ok(())
    }

    /// Proxy variables change how a project's own tests make requests, so a command gets them only if
    /// the user has them, or it may not manage without.
    fn open_gateway(&mut self, variables: &mut Environment) -> io::Result<()> {
        let (sandbox, setup, programs) = (
            self.sandbox.clone(),
            Arc::clone(&self.setup),
            self.command.programs.to_vec(),
        );
        let rules = move || Arc::new(registries::network_rules(&sandbox, &setup, &programs));
        let gateway = CommandGateway::new(
            rules,
            self.command.ask_about_host.clone(),
            Arc::clone(&self.connections.refusals),
        );
        let has_own = variables
            .texts()
            .any(|(name, value)| variables::is_proxy(name) && !value.is_empty());
        if has_own || self.command.is_install || !self.facilities.answers_look_ups() {
            let proxy = format!("http://{}", gateway.proxy()?);
            let values = [
                Some(&proxy[..]),
                Some(&proxy),
                None,
                Some("localhost,127.0.0.1,::1"),
            ];
            for (name, value) in PROXY_VARIABLES.into_iter().chain(["NO_PROXY"]).zip(values) {
                for name in [name.to_owned(), name.to_lowercase()] {
                    match value {
                        Some(value) => variables.set(&name, value),
                        None => variables.remove(&name),
                    }
                }
            }
        }
        if let Some(options) = self.facilities.java_options() {
            let own = variables.text(JAVA_OPTIONS).unwrap_or_default();
            variables.set(JAVA_OPTIONS, format!("{options} {own}"));
        }
        self.connections.gateway = Some(gateway.clone());
        self.gateway = Some(gateway);
        Ok(())
    }
}

impl Drop for Prepared<'_> {
    /// The gateway's tasks hold it, so it would outlive a command that could not be started.
    fn drop(&mut self) {
        self.gateway.iter().for_each(|gateway| gateway.close());
    }
}

fn withhold_secrets(
    sandbox: &Sandbox,
    command: &CommandSpec,
    setup: &UserSetup,
    environment: &mut Environment,
) -> Secrets {
    let of_project =
        std::cell::LazyCell::new(|| registries::project_variables(&sandbox.repository));
    let is_in_settings = |name: &str| {
        setup
            .settings
            .variables
            .iter()
            .chain(&*of_project)
            .any(|it| it == name)
    };
    let is_passed = |name: &str| {
        variables::is_named(&sandbox.passed_variables, name)
            || (command.has_logins() && (variables::is_about_registry(name) || is_in_settings(name)))
            // With the whole network open, the command talks to the user's proxy itself.
            || (sandbox.network == Network::Open && variables::is_proxy(name))
    };
    variables::withhold(environment, is_passed, is_in_settings)
}
