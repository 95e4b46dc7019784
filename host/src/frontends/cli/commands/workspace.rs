//! `where`: the workspace, and the files that configure it.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::frontends::invocation::Cli;
use crate::frontends::legacy_json::without_nulls;
use crate::frontends::view::{self, Format};

pub fn run(cli: &Cli) -> Result<u8> {
    let settings = cli.settings()?;
    let workspace = &settings.workspace;
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let marker_path = workspace
        .marker
        .map(|name| text(&workspace.root.join(name)));
    let config = settings.config_path.as_deref().map(text);
    let env_files: Vec<_> = settings.env_files.iter().map(|path| text(path)).collect();
    let is_disabled = cli.args.place.no_discover_workspace;

    if matches!(cli.format(), Format::Json | Format::Protocol) {
        view::json(&without_nulls(json!({
            "cwd": text(&workspace.root),
            "inputCwd": text(&workspace.start),
            "changed": workspace.root != workspace.start,
            "disabled": is_disabled,
            "marker": workspace.marker,
            "markerPath": marker_path,
            "configPath": config,
            "envFiles": env_files,
            "repository": text(&workspace.checkout),
        })));
        return Ok(0);
    }
    let marker = match workspace.marker.zip(marker_path) {
        Some((name, path)) => format!("marker: {name} ({path})"),
        None if is_disabled => "discovery: disabled".to_owned(),
        None => "marker: none".to_owned(),
    };
    view::say(&format!(
        "brass-agent workspace\ninput: {}\nworkspace: {}\n{marker}\nrepository: {}\nconfig: {}\nenv: {}",
        workspace.start.display(),
        workspace.root.display(),
        workspace.checkout.display(),
        config.as_deref().unwrap_or("none"),
        if env_files.is_empty() {
            "none".to_owned()
        } else {
            env_files.join(", ")
        },
    ));
    Ok(0)
}
