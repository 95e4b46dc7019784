//! Environment variables: those that we inherited, and those that a command gets.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::CommandSpec;
use crate::effects::platform;
use crate::redact::SHORTEST_REAL_KEY;
use crate::stacks;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// A command has no terminal, so nothing may wait for an editor, a pager or a password.
const UNATTENDED: [(&str, &str); 5] = [
    ("CI", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

#[derive(Clone)]
pub(super) struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub(super) fn inherited() -> Self {
        env::vars_os().collect()
    }

    pub(super) fn for_command(&self, command: &CommandSpec) -> Self {
        let mut variables = self.0.clone();
        variables.extend(
            (command.needs.variables.iter())
                .chain(command.extra_env)
                .map(|(name, value)| (name.into(), value.into())),
        );
        variables.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        let of_stacks = stacks::each(|stack| stack.variables);
        variables.extend(of_stacks.map(|(name, value)| (name.into(), value.into())));
        variables.insert("PWD".into(), command.directory.into());
        let passed = command.sandbox.map_or(&[][..], |it| &it.passed_variables);
        let keys = Vec::from_iter(
            command
                .withheld_env
                .iter()
                .filter(|it| !passed.contains(it))
                .cloned(),
        );
        (Self(variables).without_keys(&keys)).with_programs(&command.needs.program_folders)
    }

    /// Drops the key variables, and any other variable that holds a copy of one's value.
    pub(super) fn without_keys(mut self, key_variables: &[String]) -> Self {
        for name in key_variables {
            if let Some(key) = self.0.remove(OsStr::new(name))
                && key.len() >= SHORTEST_REAL_KEY
            {
                self.0.retain(|_, value| *value != key);
            }
        }
        self
    }

    /// Puts `folders` first on PATH. A folder whose name holds the separator is left out.
    pub(super) fn with_programs(mut self, folders: &[PathBuf]) -> Self {
        let all = folders.iter().cloned().chain(self.program_folders());
        if let Some(path) = env::join_paths(all).ok().filter(|_| !folders.is_empty()) {
            self.set("PATH", path);
        }
        self
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.remove(OsStr::new(name));
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .filter_map(|(name, value)| name.to_str().zip(value.to_str()))
    }

    pub(super) fn paths(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        self.0
            .get(OsStr::new(name))
            .into_iter()
            .flat_map(env::split_paths)
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        let value = self.0.get(OsStr::new(name))?;
        value.to_str().filter(|text| !text.is_empty())
    }

    pub(super) fn into_variables(self) -> impl Iterator<Item = (OsString, OsString)> {
        self.0.into_iter()
    }

    /// The absolute path in a variable; the first, when it holds a list.
    pub(super) fn path(&self, name: &str) -> Option<PathBuf> {
        env::split_paths(self.0.get(OsStr::new(name))?)
            .next()
            .filter(|path| path.is_absolute())
    }

    pub(super) fn home(&self) -> Option<PathBuf> {
        self.path("HOME").or_else(env::home_dir)
    }

    pub(super) fn find_program(&self, name: &str, directory: &Path) -> Option<PathBuf> {
        let directory = std::path::absolute(directory).ok()?;
        if name.contains('/') {
            return Some(directory.join(name)).filter(|path| platform::is_executable(path));
        }
        self.program_folders()
            .map(|folder| directory.join(folder).join(name))
            .find(|path| platform::is_executable(path))
    }

    fn program_folders(&self) -> env::SplitPaths<'_> {
        let path = self.0.get(OsStr::new("PATH"));
        env::split_paths(path.map_or(OsStr::new(DEFAULT_PATH), OsString::as_os_str))
    }
}

impl<Name: Into<OsString>, Value: Into<OsString>> FromIterator<(Name, Value)> for Environment {
    fn from_iter<Pairs: IntoIterator<Item = (Name, Value)>>(pairs: Pairs) -> Self {
        Self(
            pairs
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        )
    }
}
