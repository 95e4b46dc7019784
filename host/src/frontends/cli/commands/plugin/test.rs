//! `plugin test`: runs a component that is not installed, in the real host, on a sample folder.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;

use crate::base::{Cancel, RepoPath, Workspace, decoding};
use crate::config::{Folders, Mode, Settings};
use crate::contract::chat::{Conversation, Message};
use crate::contract::provider::{self, Failure};
use crate::effects::model::Provider as _;
use crate::frontends::cli::commands::detect;
use crate::frontends::cli::job::Job;
use crate::frontends::invocation::Cli;
use crate::frontends::signals;
use crate::frontends::view::{self, Console, Format, OutputOptions, Sink, Verbosity};
use crate::plugin::provider::PluginProvider;
use crate::plugin::{Kind, Plugin, Role, Service};
use crate::session::{Access, Project};
use crate::verify::Check;

const SAMPLE_GOAL: &str = "fix the failing tests";
const MAX_RESPONSE_BYTES: u64 = 8 << 20;

/// Runs the component. `call` is a tool's name and its arguments.
pub fn run(cli: &Cli, file: &Path, folder: &Path, call: Option<(&str, &str)>) -> Result<u8> {
    let folders = Folders::locate()?;
    // The sample stands for a whole repository, even when it is kept inside the plugin's own.
    let found = Workspace::find(folder, false, &folders.home)?;
    let workspace = Workspace::alone(found.root);
    let mut project = cli.project_with(Settings::load(workspace, folders, &cli.sources())?)?;
    let plugins = Arc::get_mut(&mut project.plugins).context("the plugins are in use")?;
    let plugin = view::with_progress(&format!("compiling {}", file.display()), || {
        plugins.substitute(file)
    })?;
    let manifest = &plugin.manifest;
    view::say(&format!(
        "{} {} {}",
        manifest.kind(),
        manifest.name,
        manifest.version
    ));

    ensure!(
        call.is_none() || manifest.kind() == Kind::Tool,
        "--call is for a tool plugin, and this is {plugin}."
    );
    let console = Arc::new(Console::new(Verbosity::Verbose, Sink::Direct));
    let access = project.access(Mode::Propose, console.clone(), Cancel::default());
    match &manifest.role {
        Role::Detector { markers, .. } => Ok(detector(access, &plugin, markers)),
        Role::Tool(_) => tool(cli, &project, &plugin, call, console),
        Role::Provider(service) => provider(&project, &access, &plugin, service),
        Role::Planner { .. } => planner(cli, &mut project, &plugin),
    }
}

fn detector(access: Access, plugin: &Plugin, markers: &[String]) -> u8 {
    let (root, masker) = (RepoPath::default(), access.gate.masker());
    let entries = access.reading.scan(&root);
    if !entries.iter().any(|(name, _)| plugin.has_marker(name)) {
        view::warning(&format!(
            "the folder holds none of its markers ({}), so a run would not load it.",
            markers.join(", ")
        ));
    }
    let mut packages = access.checks.packages;
    let found = packages.at(&root);
    let profiles = found
        .iter()
        .map(|package| detect::profile_json(&package.profile));
    view::json(&masker.masked(profiles.collect()));
    for package in &found {
        for command in &package.profile.commands {
            let check = Check::new(command.clone(), Some(package.clone()), packages.workspace());
            let evaluation = access.gate.policy().judge_command(&check.command);
            let words = command.argv.join(" ");
            view::say(&masker.text(&format!(
                "{words}: {}: {}",
                evaluation.decision, evaluation.rule
            )));
        }
    }
    u8::from(packages.has_failed())
}

/// Prints the request without sending it, and decodes the folder's file `response` as the answer.
fn provider(project: &Project, access: &Access, plugin: &Plugin, service: &Service) -> Result<u8> {
    let failed = |failure: Failure| anyhow!("it reported {:?}: {}", failure.kind, failure.message);
    let component = plugin.component(&project.plugins.runtime)?;
    let mut provider = PluginProvider::new(
        component,
        plugin.called_from(&access.gate),
        Default::default(),
    );
    let settings = provider::Settings {
        base_url: service.base_url.clone().unwrap_or_default(),
        hint: None,
        model: project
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
        view::say(&format!(
            "POST {}{}\n{headers}\n{}\n",
            settings.base_url,
            request.path,
            String::from_utf8_lossy(&request.body)
        ));
        let response = project.settings.workspace.root.join("response");
        if !response.exists() {
            view::note(&format!(
                "Save a reply's body as {} to see it decoded.",
                response.display()
            ));
            return Ok(0);
        }
        provider.head(200, &[]).map_err(failed)?;
        // Small pieces expose a decoder that expects whole lines.
        for piece in decoding::read_bytes(&response, MAX_RESPONSE_BYTES)?.chunks(7) {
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
    view::json(
        &json!({ "text": reply.turn.text, "toolCalls": calls, "stop": stop, "usage": usage }),
    );
    Ok(0)
}

fn tool(
    cli: &Cli,
    project: &Project,
    plugin: &Plugin,
    call: Option<(&str, &str)>,
    console: Arc<Console>,
) -> Result<u8> {
    let tools = plugin.manifest.tools();
    let Some(call @ (name, _)) = call else {
        for power in plugin.manifest.powers() {
            view::say(&format!("It may {power}"));
        }
        view::json(&json!(tools));
        view::note("Try one with --call TOOL --arguments JSON.");
        return Ok(0);
    };
    let names: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).collect();
    ensure!(
        names.contains(&name),
        "{plugin} has no tool {name}. Use one of {}.",
        names.join(", ")
    );
    let prompt = cli.prompt(project, &format!("try {plugin}"))?;
    let mode = cli.mode_flag().unwrap_or(Mode::Propose);
    let access = project.access(mode, console, signals::defer()?);
    let (result, proposed) = project.try_tool(plugin, call, prompt, access)?;
    view::say(&result);
    if proposed {
        view::note("Its edit was only proposed. Pass --apply to write it.");
    }
    Ok(0)
}

fn planner(cli: &Cli, project: &mut Project, plugin: &Plugin) -> Result<u8> {
    project
        .options
        .model
        .provider
        .get_or_insert_with(|| "fake".to_owned());
    let mut job = Job::new(cli, project, SAMPLE_GOAL)?;
    (job.mode, job.prompt.planner) = (Mode::Propose, Some(plugin.manifest.name.clone()));
    let output_options = OutputOptions {
        format: Format::Human,
        verbosity: Verbosity::Verbose,
        ..cli.output_options()
    };
    let printer = job.printer(output_options, project, Sink::Direct);
    Ok(job
        .perform(cli, project, &printer, signals::defer()?)
        .exit_code)
}
