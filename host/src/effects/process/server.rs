//! Starts a program that keeps running and is talked to, outside the sandbox.

use std::io::PipeReader;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::environment::Environment;
use super::{ProcessError, variables};
use crate::effects::platform::{Confinement, Observer, ProcessTree};

/// Starts the server with the host's ordinary variables and its proxy's, plus `env`.
pub fn start_server(
    argv: &[String],
    directory: &Path,
    env: &[(String, String)],
    withheld_env: &[String],
    input: PipeReader,
    observer: Option<Observer>,
) -> Result<ProcessTree> {
    let named = argv.split_first().filter(|(name, _)| !name.is_empty());
    let (name, arguments) = named.context("its command is empty")?;
    let directory = directory
        .canonicalize()
        .with_context(|| format!("cannot enter {}", directory.display()))?;
    let mut environment = Environment::inherited().without_keys(withheld_env);
    variables::withhold(&mut environment, variables::is_proxy, |_| false);
    environment.set("PWD", &directory);
    env.iter()
        .for_each(|(name, value)| environment.set(name, value));
    let Some(program) = environment.find_program(name, &directory) else {
        ensure!(
            !name.contains(' '),
            "`{name}` was not found. Put its arguments in `args`"
        );
        return Err(ProcessError::NotFound(name.clone()).into());
    };
    let mut process = Command::new(program);
    process.args(arguments).current_dir(directory).stdin(input);
    process.env_clear().envs(environment.into_variables());
    ProcessTree::spawn(process, Confinement::observing(observer)?)
        .with_context(|| format!("cannot run `{name}`"))
}
