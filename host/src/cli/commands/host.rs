//! `where` and `--host-profile`: where this runs, and under what.

use std::io::{IsTerminal, stderr, stdin, stdout};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::args::Cli;
use crate::cli::output::{self, Format};

const CI_VARIABLES: [&str; 8] = [
    "CI",
    "GITHUB_ACTIONS",
    "JENKINS_URL",
    "CIRCLECI",
    "TRAVIS",
    "GITLAB_CI",
    "BUILDKITE",
    "TF_BUILD",
];
const EXTENSION_VARIABLE: &str = "BRASS_AGENT_VSCODE_EXTENSION";

pub fn workspace(cli: &Cli) -> Result<u8> {
    let settings = cli.settings()?;
    let workspace = &settings.workspace;
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let marker_path = workspace
        .marker
        .map(|name| text(&workspace.root.join(name)));
    let config = settings.config_path.as_deref().map(text);
    let env_files: Vec<_> = settings.env_files.iter().map(|path| text(path)).collect();
    let is_disabled = cli.place.no_discover_workspace;

    if matches!(cli.format(), Format::Json | Format::Protocol) {
        output::json(&without_nulls(json!({
            "cwd": text(&workspace.root),
            "inputCwd": text(&workspace.start),
            "changed": workspace.root != workspace.start,
            "disabled": is_disabled,
            "marker": workspace.marker,
            "markerPath": marker_path,
            "configPath": config,
            "envFiles": env_files,
            "repository": text(&workspace.repository),
        })));
        return Ok(0);
    }
    let marker = match workspace.marker.zip(marker_path) {
        Some((name, path)) => format!("marker: {name} ({path})"),
        None if is_disabled => "discovery: disabled".to_owned(),
        None => "marker: none".to_owned(),
    };
    output::say(&format!(
        "brass-agent workspace\ninput: {}\nworkspace: {}\n{marker}\nrepository: {}\nconfig: {}\nenv: {}",
        workspace.start.display(),
        workspace.root.display(),
        workspace.repository.display(),
        config.as_deref().unwrap_or("none"),
        if env_files.is_empty() {
            "none".to_owned()
        } else {
            env_files.join(", ")
        },
    ));
    Ok(0)
}

/// Only a report: the output format never depends on it.
pub fn profile(cli: &Cli) -> u8 {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let variable = [EXTENSION_VARIABLE]
        .into_iter()
        .chain(CI_VARIABLES)
        .find(is_set);
    let is_interactive =
        stdin().is_terminal() && (stdout().is_terminal() || stderr().is_terminal());
    let transport = match variable {
        Some(EXTENSION_VARIABLE) => "extension",
        Some(_) => "ci",
        None if stdout().is_terminal() => "terminal",
        None => "stdio",
    };
    let (source, value) = variable.map_or(
        (
            "stdout",
            if transport == "terminal" {
                "tty"
            } else {
                "pipe"
            },
        ),
        |name| ("env", name),
    );
    if cli.output.json {
        output::json(&json!({
            "transport": transport,
            "capabilities": { "interactive": is_interactive, "colour": console::colors_enabled() },
            "constraints": { "needsApprovalFlag": !is_interactive },
            "evidence": [{ "source": source, "value": value }],
        }));
    } else {
        output::say(&format!(
            "brass-agent host profile\ntransport: {transport}\ninteractive: {is_interactive}\nevidence: {source} {value}"
        ));
    }
    0
}

/// The original leaves an unset field out.
pub fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
