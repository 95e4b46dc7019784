//! `mcp add`: turns its arguments into a server's entry.

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Parser;
use reqwest::header::HeaderName;
use serde_json::{Map, Value, json};
use url::Url;

use crate::config::ServerFile;
use crate::effects::net::mcp::login_command;
use crate::frontends::args::{McpScope, McpTransportKind, ServerFlags};
use crate::frontends::invocation::Cli;
use crate::frontends::view;

pub fn run(cli: &Cli, name: &str, target: &[String], flags: &ServerFlags) -> Result<()> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
    ensure!(
        (1..=64).contains(&name.len()) && name.chars().all(is_plain),
        "{name:?} cannot name a server. Give the name first: up to 64 letters, digits, - and _."
    );
    let is_address = target.first().is_some_and(|word| {
        word.contains("://")
            || flags
                .transport
                .is_some_and(|it| it != McpTransportKind::Stdio)
    });
    let mut flags = flags.clone();
    let mut command = target.to_vec();
    if is_address {
        // Words after a command are its arguments, but after an address they are our flags.
        let later = ServerFlags::try_parse_from(target).map_err(|error| {
            let error = error.to_string();
            anyhow!(
                "{}",
                error
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches("error: ")
            )
        })?;
        ensure!(
            flags.url.is_none() && later.url.is_none(),
            "give one address, not two."
        );
        flags = joined(flags, later);
        flags.url = command.drain(..).next();
    } else if command.get(1).is_some_and(|word| word == "--") {
        command.remove(1);
    }
    let entry = match (&flags.url, &command[..]) {
        _ if flags.transport == Some(McpTransportKind::Sse) => {
            bail!("the transport sse is not supported. Use the server's HTTP address, often /mcp.")
        }
        (Some(url), []) => over_http(url, &flags)?,
        (None, [program, arguments @ ..]) => as_program(program, arguments, &flags)?,
        _ => bail!("give either the server's address, or -- and its command."),
    };

    let (workspace, folders) = cli.locate()?;
    let is_shared = flags.scope == Some(McpScope::Project);
    let file = match is_shared {
        true => ServerFile::shared(&workspace),
        false => ServerFile::of_user(&folders),
    };
    file.add(name, entry.clone())?;
    view::say(&format!("Added {name} to {}.", file.path.display()));
    if is_shared {
        let values = ["env", "headers"]
            .map(|key| entry[key].as_object())
            .into_iter()
            .flatten();
        if values
            .flatten()
            .any(|(_, value)| !value.to_string().contains("${"))
        {
            view::warning(
                "that file is shared. For a secret, write '${NAME}' and set the variable.",
            );
        }
        view::say("It starts once you have reviewed it with `brass-agent trust`.");
    }
    if flags.url.is_some() && entry.get("headers").is_none() {
        view::say(&format!(
            "If it needs a login, run {}.",
            login_command(name)
        ));
    }
    Ok(())
}

fn joined(first: ServerFlags, later: ServerFlags) -> ServerFlags {
    ServerFlags {
        scope: later.scope.or(first.scope),
        transport: later.transport.or(first.transport),
        env: [first.env, later.env].concat(),
        url: later.url.or(first.url),
        header: [first.header, later.header].concat(),
        bearer_token_env_var: later.bearer_token_env_var.or(first.bearer_token_env_var),
        client_id: later.client_id.or(first.client_id),
        client_secret: later.client_secret || first.client_secret,
        callback_port: later.callback_port.or(first.callback_port),
    }
}

fn as_program(program: &str, arguments: &[String], flags: &ServerFlags) -> Result<Value> {
    ensure!(!program.is_empty(), "the command is empty.");
    ensure!(
        headers(flags)?.is_empty() && oauth(flags)?.is_empty(),
        "headers and OAuth are for a server with an address. Give a program --env NAME=VALUE."
    );
    let pair = |text: &String| {
        let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty())?;
        Some((name.to_owned(), Value::from(value)))
    };
    let env: Option<Map<_, _>> = flags.env.iter().map(pair).collect();
    let env = env.context("--env takes NAME=VALUE.")?;
    Ok(without_empty(json!({ "command": program, "args": arguments, "env": env })).into())
}

fn over_http(url: &str, flags: &ServerFlags) -> Result<Value> {
    let is_web = Url::parse(url).is_ok_and(|it| matches!(it.scheme(), "http" | "https"));
    ensure!(
        is_web || url.contains("${"),
        "the address must begin with https:// or http://."
    );
    ensure!(
        flags.env.is_empty() && flags.transport != Some(McpTransportKind::Stdio),
        "--env and --transport stdio are for a program. Give a server with an address --header."
    );
    let (headers, oauth) = (headers(flags)?, oauth(flags)?);
    Ok(
        without_empty(json!({ "type": "http", "url": url, "headers": headers, "oauth": oauth }))
            .into(),
    )
}

fn headers(flags: &ServerFlags) -> Result<Map<String, Value>> {
    let bearer = flags.bearer_token_env_var.iter().map(|name| {
        let is_name = name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_');
        ensure!(
            is_name && name.starts_with(|it: char| !it.is_ascii_digit()),
            "--bearer-token-env-var takes the name of a variable, not its value."
        );
        Ok((
            "Authorization".to_owned(),
            format!("Bearer ${{{name}}}").into(),
        ))
    });
    let named = flags.header.iter().map(|text| {
        let pair = text
            .split_once(':')
            .filter(|(name, _)| HeaderName::try_from(*name).is_ok());
        let (name, value) = pair.context("--header takes \"NAME: VALUE\".")?;
        Ok((name.to_owned(), value.trim().into()))
    });
    named.chain(bearer).collect()
}

fn oauth(flags: &ServerFlags) -> Result<Map<String, Value>> {
    ensure!(
        flags.client_id.is_some() || !flags.client_secret,
        "--client-secret needs --client-id."
    );
    Ok(without_empty(json!({
        "clientId": flags.client_id,
        "clientSecret": flags.client_secret.then_some("${MCP_CLIENT_SECRET}"),
        "callbackPort": flags.callback_port,
    })))
}

fn without_empty(object: Value) -> Map<String, Value> {
    let mut fields = object.as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| ![Value::Null, json!([]), json!({})].contains(value));
    fields
}
