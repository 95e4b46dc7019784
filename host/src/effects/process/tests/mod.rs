//! Real processes in scratch folders. Every secret is made up and every server is the test's own.

mod capture;
#[cfg(target_os = "linux")]
mod machine;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod secrets;
#[cfg(target_os = "linux")]
mod tools;
mod tree;

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::effects::platform::Network;

/// A repository, a home and our own folder, side by side.
struct Fixture {
    root: TempDir,
    sandbox: Sandbox,
    variables: Vec<(String, String)>,
    facilities: fn(&SandboxPaths) -> Facilities,
    needs: CommandNeeds,
    /// Where there are any, commands are a model's.
    secrets: Option<SecretFiles>,
    cancel: Cancel,
    timeout: Duration,
}

impl Fixture {
    /// The folders are beside the test binary, since commands may write anywhere in the temporary
    /// folder.
    fn new() -> Self {
        let is_temporary = |path: &PathBuf| {
            ["/tmp", "/var/tmp"]
                .iter()
                .any(|folder| path.starts_with(folder))
        };
        let beside_binary = std::env::current_exe()
            .unwrap()
            .parent()
            .map(Path::to_owned);
        Self::below(
            &beside_binary
                .filter(|path| !is_temporary(path))
                .or_else(std::env::home_dir)
                .unwrap(),
        )
    }

    fn below(folder: &Path) -> Self {
        let root = tempfile::tempdir_in(folder.canonicalize().unwrap()).unwrap();
        let [repository, home] = ["work", "home"].map(|name| root.path().join(name));
        fs::create_dir_all(&repository).unwrap();
        fs::create_dir_all(&home).unwrap();
        Self {
            sandbox: Sandbox {
                repository,
                network: Network::Open,
                hidden: vec![home.join(".cache/brass-agent")],
                is_trusted: true,
                private_caches: home.join(".cache/brass-agent-sandbox/own"),
                ..Sandbox::default()
            },
            variables: vec![
                ("PATH".into(), std::env::var("PATH").unwrap()),
                ("HOME".into(), home.display().to_string()),
            ],
            facilities: Facilities::detect,
            needs: CommandNeeds::default(),
            secrets: None,
            cancel: Cancel::default(),
            timeout: Duration::from_secs(120),
            root,
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn set(&mut self, name: &str, value: impl AsRef<Path>) {
        self.variables
            .push((name.to_owned(), value.as_ref().display().to_string()));
    }

    fn surroundings(&self) -> Launcher {
        Launcher {
            environment: self.variables.iter().cloned().collect(),
            facilities: self.facilities,
            setup: OnceLock::new(),
        }
    }

    fn run(
        &self,
        argv: &[&str],
        sandbox: Option<&Sandbox>,
        progress: &mut dyn FnMut(&str),
    ) -> Result<ProcessOutput, ProcessError> {
        let secrets = self
            .secrets
            .as_ref()
            .map(|it| it.read(&self.sandbox.repository).0);
        let command = CommandSpec {
            argv: &argv.iter().map(ToString::to_string).collect::<Vec<_>>(),
            directory: &self.sandbox.repository,
            timeout: self.timeout,
            sandbox,
            extra_env: &[("EXTRA".into(), "given".into())],
            withheld_env: &["MODEL_KEY".into()],
            needs: &self.needs,
            cancel: &self.cancel,
            observer: None,
            programs: &Vec::from_iter(argv.iter().flat_map(|it| it.split(' ')).map(str::to_owned)),
            is_install: false,
            is_models: secrets.is_some(),
            hidden_secrets: secrets.as_deref().unwrap_or_default(),
            ask_about_host: None,
            on_secrets: &|_| {},
            job: None,
        };
        self.surroundings().run(&command, progress, None)
    }

    fn confined(&self, script: &str) -> ProcessOutput {
        self.run(&["sh", "-c", script], Some(&self.sandbox), &mut |_| {})
            .unwrap()
    }

    fn unconfined(&self, script: &str) -> ProcessOutput {
        self.run(&["sh", "-c", script], None, &mut |_| {}).unwrap()
    }
}
