//! Dispatches `plugin`, and serves its `list` and `remove`.

pub mod install;
pub mod new;
pub mod test;

use anyhow::{Result, bail};
use clap::ValueEnum;
use serde_json::json;

use crate::config::Folders;
use crate::frontends::args::PluginCommand;
use crate::frontends::invocation::Cli;
use crate::frontends::view;
use crate::plugin::{Installed, Kind};

pub fn run(cli: &Cli, command: &PluginCommand) -> Result<u8> {
    match command {
        PluginCommand::Add {
            source,
            sha256,
            replace,
        } => install::add(cli, source, sha256.as_deref(), *replace)?,
        PluginCommand::Update { name } => return install::update(cli, name.as_deref()),
        PluginCommand::Push { file, address } => install::push(cli, file, address)?,
        PluginCommand::List => list(cli)?,
        PluginCommand::Remove { name, kind } => remove(name, *kind)?,
        PluginCommand::New { kind, name, lang } => {
            let folder = cli.args.place.cwd.clone().unwrap_or_default().join(name);
            view::say(&new::write_project(
                &kind.to_string(),
                name,
                *lang,
                &folder,
            )?);
        }
        PluginCommand::Test {
            file,
            folder,
            call,
            arguments,
        } => {
            let call = call.as_deref().map(|name| (name, arguments.as_str()));
            return test::run(cli, file, folder, call);
        }
    }
    Ok(0)
}

fn list(cli: &Cli) -> Result<()> {
    let project = cli.project()?;
    let plugins = project
        .plugins
        .all()
        .iter()
        .map(|plugin| (&plugin.manifest, plugin.source(), plugin.sha256()));
    if cli.args.output.json {
        let entries = plugins.map(|(manifest, source, sha256)| {
            json!({ "kind": manifest.kind(), "name": manifest.name, "version": manifest.version, "source": source, "sha256": sha256 })
        });
        view::json(&entries.collect());
    } else {
        let rows = plugins.map(|(manifest, source, sha256)| {
            vec![
                manifest.kind().to_string(),
                manifest.name.clone(),
                manifest.version.clone(),
                source.to_owned(),
                sha256.chars().take(12).collect(),
            ]
        });
        view::say(&view::table(
            &["KIND", "NAME", "VERSION", "SOURCE", "SHA256"],
            rows,
        ));
    }
    Ok(())
}

fn remove(name: &str, kind: Option<Kind>) -> Result<()> {
    let installed = Installed::new(&Folders::locate()?);
    let kinds: Vec<Kind> = (Kind::value_variants().iter().copied())
        .filter(|&found| kind.is_none_or(|kind| kind == found) && installed.has(found, name))
        .collect();
    match kinds[..] {
        [kind] => installed.remove(kind, name)?,
        [] => bail!(
            "no installed plugin is named \"{name}\". `brass-agent plugin list` shows them; a built-in one cannot be removed."
        ),
        _ => bail!("several plugins are named \"{name}\". Say which with --kind."),
    }
    view::say(&format!("Removed {name}."));
    Ok(())
}
