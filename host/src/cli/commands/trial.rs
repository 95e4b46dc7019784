//! `plugin test`: runs a component that is not installed, in the real host, on a sample folder.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use super::detect;
use crate::cli::args::Cli;
use crate::cli::output::{self, Printer};
use crate::config::{Folders, Mode, Settings, Workspace, text};
use crate::contract::chat::{Conversation, Message};
use crate::contract::provider::{self, Failure};
use crate::effects::interrupt;
use crate::effects::model::Provider as _;
use crate::plugin::provider::Provider;
use crate::plugin::{Plugin, Role, Service};
use crate::run::{Agent, Packages, Request, Source};

const SAMPLE_GOAL: &str = "fix the failing tests";
const MAX_RESPONSE_BYTES: u64 = 8 << 20;

pub fn run(cli: &Cli, file: &Path, folder: &Path) -> Result<u8> {
    let folders = Folders::locate()?;
    // The sample stands for a whole repository, even when it is kept inside the plugin's own.
    let found = Workspace::find(folder, false, &folders.home)?;
    let workspace = Workspace {
        repository: found.root.clone(),
        ..found
    };
    let mut agent = cli.agent_with(Settings::load(workspace, folders, &cli.sources())?)?;
    let plugins = Arc::get_mut(&mut agent.plugins).context("the plugins are in use")?;
    let plugin = output::with_progress(&format!("compiling {}", file.display()), || {
        plugins.substitute(file)
    })?;
    let manifest = &plugin.manifest;
    output::say(&format!(
        "{} {} {}",
        manifest.kind(),
        manifest.name,
        manifest.version
    ));

    let printer = Printer::for_trial(cli, &agent.redactor);
    match &manifest.role {
        Role::Detector { markers, .. } => detector(&agent, &plugin, markers, printer),
        Role::Provider(service) => provider(&agent, &plugin, service, printer),
        Role::Planner => {
            agent.options.planner = Some(manifest.name.clone());
            agent
                .options
                .model
                .provider
                .get_or_insert_with(|| "fake".to_owned());
            planner(&agent, printer)
        }
    }
}

fn detector(
    agent: &Agent,
    plugin: &Plugin,
    markers: &[String],
    printer: Arc<Printer>,
) -> Result<u8> {
    let gate = Arc::new(agent.gate(&agent.settings.workspace, Mode::ReadOnly, printer.clone())?);
    if !gate
        .scan(".")
        .iter()
        .any(|(name, _)| plugin.has_marker(name))
    {
        output::warning(&format!(
            "the folder holds none of its markers ({}), so a run would not load it.",
            markers.join(", ")
        ));
    }
    let mut packages = Packages::new(agent, &gate);
    let found = packages.at(".");
    output::json(
        &printer.presented(
            found
                .iter()
                .map(|package| detect::profile_json(&package.profile))
                .collect(),
            false,
        ),
    );
    let policy = agent.policy(Mode::Propose);
    for command in found.iter().flat_map(|package| &package.profile.commands) {
        let verdict = policy.judge_command(&command.argv, Some(&plugin.grant()));
        output::say(&printer.clean(&format!(
            "{}: {}: {}",
            command.argv.join(" "),
            verdict.decision,
            verdict.rule
        )));
    }
    Ok(u8::from(packages.has_failed()))
}

/// Sends nothing: the request is printed, and the folder's file `response` stands for the answer.
fn provider(
    agent: &Agent,
    plugin: &Arc<Plugin>,
    service: &Service,
    printer: Arc<Printer>,
) -> Result<u8> {
    let failed = |failure: Failure| anyhow!("it reported {:?}: {}", failure.kind, failure.message);
    let mut provider = Provider::new(
        Arc::clone(plugin),
        plugin.component(&agent.plugins.runtime)?,
        printer,
    );
    let settings = provider::Settings {
        base_url: service.base_url.clone().unwrap_or_default(),
        hint: None,
        model: agent
            .options
            .model
            .model
            .clone()
            .or(service.model.clone())
            .unwrap_or_else(|| "sample-model".to_owned()),
        max_output_tokens: None,
        temperature: None,
        options: Vec::new(),
    };
    let conversation = Conversation {
        system: "You fix code.".to_owned(),
        messages: vec![Message::User(SAMPLE_GOAL.to_owned())],
        tools: Vec::new(),
    };
    if let Some(request) = provider.start(&settings, &conversation).map_err(failed)? {
        let headers: String = request
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\n"))
            .collect();
        output::say(&format!(
            "POST {}{}\n{headers}\n{}\n",
            settings.base_url,
            request.path,
            String::from_utf8_lossy(&request.body)
        ));
        let response = agent.settings.workspace.root.join("response");
        if !response.exists() {
            output::note(&format!(
                "Save a reply's body as {} to see it decoded.",
                response.display()
            ));
            return Ok(0);
        }
        provider.head(200, &[]).map_err(failed)?;
        // Small pieces show up a decoder that expects whole lines.
        for piece in text::read_bytes(&response, MAX_RESPONSE_BYTES)?.chunks(7) {
            provider.feed(piece).map_err(failed)?;
        }
    }
    let reply = provider.finish().map_err(failed)?;
    let calls: Vec<_> = reply
        .turn
        .tool_calls
        .iter()
        .map(|call| json!({ "name": call.name, "arguments": call.arguments }))
        .collect();
    let usage = reply.usage.map(
        |usage| json!({ "inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens }),
    );
    let stop = format!("{:?}", reply.stop)
        .trim_start_matches("StopReason::")
        .to_lowercase();
    output::json(
        &json!({ "text": reply.turn.text, "toolCalls": calls, "stop": stop, "usage": usage }),
    );
    Ok(0)
}

fn planner(agent: &Agent, printer: Arc<Printer>) -> Result<u8> {
    agent.check_setup(true)?;
    interrupt::defer_signals().context("cannot watch for signals")?;
    let workspace = agent.settings.workspace.clone();
    let request = Request {
        number: 1,
        goal: SAMPLE_GOAL.to_owned(),
        mode: Mode::Propose,
        workspace,
        source: Source::Planner,
    };
    let report = agent.run(&request, printer.clone())?;
    printer.report(&report, &request);
    Ok(report.exit_code)
}
