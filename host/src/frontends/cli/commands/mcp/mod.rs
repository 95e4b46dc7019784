//! The subcommands of `mcp`. None of them starts a server.

mod add;
mod login;

use anyhow::{Result, bail};
use serde_json::json;
use url::Url;

use crate::base::escapes::reveal_line;
use crate::config::{NamedServer, ServerFile};
use crate::frontends::args::{McpCommand, McpScope};
use crate::frontends::invocation::Cli;
use crate::frontends::view;
use crate::session::Project;

pub fn run(cli: &Cli, command: &McpCommand) -> Result<u8> {
    match command {
        McpCommand::Add {
            name,
            target,
            flags,
        } => add::run(cli, name, target, flags)?,
        McpCommand::List => list(&cli.project()?, cli.args.output.json),
        McpCommand::Remove { name, scope } => remove(cli, name, *scope)?,
        McpCommand::Login {
            name,
            scopes,
            no_browser,
        } => login::log_in(&cli.project()?, name, scopes, !no_browser)?,
        McpCommand::Logout { name } => login::log_out(&cli.project()?, name.as_deref())?,
    }
    Ok(0)
}

fn list(project: &Project, is_json: bool) {
    let mut warnings = Vec::new();
    let ready = (project.settings).mcp_servers(&[], project.key_variables(), &mut warnings);
    (ready.iter()).for_each(|it| project.redactor.add_keys(&Vec::from_iter(it.secrets())));
    let masker = project.masker();
    warnings
        .iter()
        .for_each(|it| view::warning(&masker.text(it)));
    let row = |server: NamedServer| {
        let ready = ready.iter().find(|it| it.name == server.name);
        let login = ready.and_then(|it| project.server_logins().of(&it.address()?).stored_at());
        let state = match (ready, login) {
            _ if !server.is_enabled => "disabled",
            _ if !server.is_trusted => "needs trust",
            (None, _) => "unusable",
            (_, Some(_)) => "logged in",
            (_, None) => "enabled",
        };
        let arguments = server.entry["args"].as_array().into_iter().flatten();
        let words = [&server.entry["url"], &server.entry["command"]]
            .into_iter()
            .chain(arguments);
        let target = Vec::from_iter(words.filter_map(|it| it.as_str())).join(" ");
        let file = server.file.display().to_string();
        [server.name, state.to_owned(), masker.text(&target), file]
    };
    let rows = Vec::from_iter(project.settings.named_servers().into_iter().map(row));
    if is_json {
        let as_json = |[name, state, target, file]: [String; 4]| json!({ "name": name, "state": state, "target": target, "file": file });
        view::json(&rows.into_iter().map(as_json).collect());
    } else if rows.is_empty() {
        view::say("There is no MCP server. `brass-agent mcp add` names one.");
    } else {
        let rows = rows
            .iter()
            .map(|row| row.iter().map(|it| reveal_line(it)).collect());
        view::say(&view::table(
            &["NAME", "STATE", "COMMAND OR URL", "FILE"],
            rows,
        ));
    }
}

fn remove(cli: &Cli, name: &str, scope: Option<McpScope>) -> Result<()> {
    let (workspace, folders) = cli.locate()?;
    let candidates = [
        (McpScope::User, Some(ServerFile::of_user(&folders))),
        (McpScope::Project, Some(ServerFile::shared(&workspace))),
        (McpScope::Project, ServerFile::of_repository(&workspace)),
    ];
    let mut files = Vec::new();
    for (its_scope, file) in candidates {
        if let Some(file) = file.filter(|_| scope.is_none_or(|it| it == its_scope))
            && file.has(name)?
        {
            files.push((its_scope, file));
        }
    }
    match &files[..] {
        [] => bail!("there is no server {name} to remove. `brass-agent mcp list` names them."),
        [(first, _), .., (last, _)] if first != last => {
            bail!(
                "both you and the repository name {name}. Choose --scope user or --scope project."
            )
        }
        _ => {}
    }
    let before = addresses(cli);
    for (_, file) in files {
        file.remove(name)?;
        view::say(&format!("Removed {name} from {}.", file.path.display()));
    }
    if let (Some((project, before)), Some((_, after))) = (before, addresses(cli)) {
        let is_unused = |address: &Url| after.iter().all(|(_, other)| other != address);
        for (_, address) in before.iter().filter(|it| it.0 == name && is_unused(&it.1)) {
            if project.server_logins().of(address).remove()? {
                view::say("Its login is removed too.");
            }
        }
    }
    Ok(())
}

/// The name and the address of each server over HTTP. A broken config does not prevent a removal.
fn addresses(cli: &Cli) -> Option<(Project, Vec<(String, Url)>)> {
    let project = cli.project_with(cli.settings().ok()?).ok()?;
    let address = |name: &String| {
        let server = (project.settings).mcp_server(name, project.key_variables(), &mut Vec::new());
        Some((name.clone(), server.ok()?.address()?))
    };
    let all = project
        .settings
        .config
        .mcp_servers
        .keys()
        .filter_map(address)
        .collect();
    Some((project, all))
}
