//! Runs the user's `git` in a repository whose own config may not be theirs. No hook, filter or
//! other program that this config names is started.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::thread;

use anyhow::{Result, anyhow, bail};
use bstr::ByteSlice;

use crate::base::GitFolders;
use crate::effects::platform::is_executable;

/// Git sets these variables for its hooks, from which brass-agent may have been started.
const PLACE_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_CONFIG_PARAMETERS",
];

/// The settings that name a signing program, each with git's default.
const SIGNING_PROGRAMS: [(&str, &str); 5] = [
    ("gpg.program", "gpg"),
    ("gpg.openpgp.program", "gpg"),
    ("gpg.x509.program", "gpgsm"),
    ("gpg.ssh.program", "ssh-keygen"),
    ("gpg.ssh.defaultkeycommand", "false"),
];

#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    /// Settings that override every config file.
    overrides: BTreeMap<String, String>,
    variables: Vec<(&'static str, PathBuf)>,
    /// The filter drivers that some config defines.
    filters: Vec<String>,
    /// The folder of hooks that some config names.
    hooks_path: Option<String>,
    /// The events for which some config names a hook.
    hook_events: Vec<String>,
}

impl Git {
    pub fn at(folder: &Path) -> Result<Self> {
        let mut git = Self {
            folder: folder.to_owned(),
            overrides: BTreeMap::new(),
            variables: Vec::new(),
            filters: Vec::new(),
            hooks_path: None,
            hook_events: Vec::new(),
        };
        git.set("core.hooksPath", "/dev/null");
        git.set("core.fsmonitor", "false");
        let listed = git.run(&["config", "--list", "--show-scope", "--null"], b"")?;
        git.disable_programs(&listed.to_str_lossy());
        Ok(git)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn has_filter(&self, name: &str) -> bool {
        self.filters.iter().any(|filter| filter == name)
    }

    /// Whether git would run a hook for `event`, such as `pre-commit`.
    pub fn has_hook(&self, event: &str) -> bool {
        let folder = match &self.hooks_path {
            Some(path) => match path.strip_prefix("~/").zip(std::env::home_dir()) {
                Some((rest, home)) => home.join(rest),
                None => self.folder.join(path),
            },
            None => GitFolders::of(&self.folder).common.join("hooks"),
        };
        is_executable(&folder.join(event)) || self.hook_events.iter().any(|it| it == event)
    }

    /// The same git, with a setting that overrides every config file.
    pub fn with_setting(&self, key: &str, value: &str) -> Self {
        let mut git = self.clone();
        git.set(key, value);
        git
    }

    /// The same git, with a variable such as `GIT_INDEX_FILE` set.
    pub fn with(&self, variable: &'static str, path: &Path) -> Self {
        let mut git = self.clone();
        git.variables.push((variable, path.to_owned()));
        git
    }

    /// Returns what the command printed. The error is git's own message.
    pub fn run(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.attempt(args, input)?;
        let complaint = output.stderr.to_str_lossy();
        match complaint.trim() {
            _ if output.status.success() => {}
            "" => bail!("git ended with {}", output.status),
            complaint => bail!("git says: {complaint}"),
        }
        Ok(output.stdout)
    }

    /// Runs a command without input. A diff also needs `--no-ext-diff` and `--no-textconv`.
    pub fn output(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.run(args, b"")
    }

    /// The one line that the command printed.
    pub fn line(&self, args: &[&str], input: &[u8]) -> Result<String> {
        Ok(self
            .run(args, input)?
            .trim_end()
            .to_str_lossy()
            .into_owned())
    }

    /// Like [`Self::line`], for a question to which a failure is the answer "no".
    pub fn answer(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(args, b"")?;
        let line = output.stdout.trim().to_str_lossy().into_owned();
        Ok(output.status.success().then_some(line))
    }

    pub fn is_branch_name(&self, name: &str) -> Result<bool> {
        let format = self.answer(&["check-ref-format", &format!("refs/heads/{name}")])?;
        Ok(format.is_some() && !name.starts_with('-') && !["HEAD", "@"].contains(&name))
    }

    /// Has git note the status of the files that equal their entries, so that they count as unchanged.
    pub fn refresh_index(&self) -> Result<()> {
        self.attempt(
            &[
                "update-index",
                "-q",
                "--unmerged",
                "--ignore-submodules",
                "--refresh",
            ],
            b"",
        )
        .map(drop)
    }

    /// Runs a command whose exit status is the answer, and so not an error.
    pub fn attempt(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let mut child = self
            .command(args)
            .spawn()
            .map_err(|error| match error.kind() {
                ErrorKind::NotFound => anyhow!("git is not on PATH. Install it."),
                _ => anyhow!("cannot run git: {error}"),
            })?;
        let stdin = child.stdin.take();
        // Git may print before it has read everything. If it stops reading, its status says why.
        thread::scope(|scope| {
            let feed = move || stdin.map(|mut stdin| stdin.write_all(input));
            thread::Builder::new().spawn_scoped(scope, feed)?;
            Ok(child.wait_with_output()?)
        })
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .args(["--no-pager", "--no-optional-locks"])
            .args(args)
            .current_dir(&self.folder);
        for variable in PLACE_VARIABLES {
            command.env_remove(variable);
        }
        // A partial clone would fetch what it lacks, through a transport that its config names.
        command.env("GIT_ALLOW_PROTOCOL", "");
        command.envs(self.variables.iter().cloned());
        let overrides = self
            .overrides
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_ref()));
        let own = std::env::var("GIT_CONFIG_COUNT").ok();
        command.envs(settings_as_variables(own.as_deref(), overrides.collect()));
        // Ctrl-C must not stop git between two of our steps. A signing program needs the terminal.
        if args.first() != Some(&"commit-tree") {
            command.process_group(0);
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Overrides every setting that starts a program. `listed` holds a scope and then a key with its
    /// value for each setting, weakest first.
    fn disable_programs(&mut self, listed: &str) {
        let mut users = BTreeMap::from(SIGNING_PROGRAMS);
        let mut fields = listed.split('\0');
        while let (Some(scope), Some(setting)) = (fields.next(), fields.next()) {
            let (key, value) = setting.split_once('\n').unwrap_or((setting, ""));
            let (driver, name) = key.rsplit_once('.').unwrap_or_default();
            if let Some(own) = users.get_mut(key) {
                match scope {
                    "system" | "global" => *own = value,
                    "local" | "worktree" => self.set(key, own),
                    _ => {}
                }
            } else if let Some(filter) = driver.strip_prefix("filter.") {
                // Even the user's own filters take programs from a repository's config.
                self.set(key, if name == "required" { "false" } else { "" });
                self.filters.push(filter.to_owned());
            } else if driver.starts_with("hook.") && name == "event" {
                self.set(key, "");
                self.hook_events.push(value.to_owned());
            } else if key == "core.hookspath" && scope != "command" {
                self.hooks_path = Some(value.to_owned());
            }
        }
    }

    fn set(&mut self, key: &str, value: &str) {
        self.overrides.insert(key.to_owned(), value.to_owned());
    }
}

/// Git settings as variables, since `-c` cannot spell a key that holds `=`. They come after the user's
/// own, whose number is `own_count`.
pub fn settings_as_variables(
    own_count: Option<&str>,
    settings: Vec<(&str, &OsStr)>,
) -> Vec<(String, OsString)> {
    let first: usize = own_count.and_then(|count| count.parse().ok()).unwrap_or(0);
    let variables = |(number, (key, value)): (usize, (&str, &OsStr))| {
        [
            (format!("GIT_CONFIG_KEY_{number}"), key.into()),
            (format!("GIT_CONFIG_VALUE_{number}"), value.into()),
            (
                "GIT_CONFIG_COUNT".to_owned(),
                (number + 1).to_string().into(),
            ),
        ]
    };
    (first..).zip(settings).flat_map(variables).collect()
}
