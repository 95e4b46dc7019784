//! `detect`: each stack with its evidence, and the checks that a run would choose.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::args::Cli;
use crate::cli::output::{self, Printer};
use crate::config::Mode;
use crate::contract::project::{Command, CommandKind, Profile};
use crate::gate::Frontend;
use crate::run::{Agent, Check, Packages, select};

pub fn run(cli: &Cli, goal: &str) -> Result<u8> {
    let agent = cli.agent()?;
    let printer = Printer::for_warnings(cli, &agent.redactor);
    let (profiles, checks) = survey(&agent, printer.clone(), goal)?;
    let workspace = &agent.settings.workspace;
    let policy = agent.policy(cli.mode_flag().unwrap_or(agent.settings.config.mode));
    let verdicts = checks.iter().map(|check| {
        (
            check,
            policy.judge_command(&check.command.argv, check.grant()),
        )
    });

    if cli.output.json {
        let commands = verdicts.map(|(check, verdict)| {
            let mut command = command_json(&check.command);
            (command["verdict"], command["rule"]) = (json!(verdict.decision), json!(verdict.rule));
            command
        });
        let found = json!({
            "profiles": profiles.iter().map(profile_json).collect::<Value>(),
            "commands": commands.collect::<Value>(),
        });
        output::json(&printer.presented(found, false));
        return Ok(0);
    }

    let mut lines = Vec::new();
    for profile in &profiles {
        let manager = profile
            .package_manager
            .as_ref()
            .map(|name| format!(", with {name}"))
            .unwrap_or_default();
        lines.push(format!(
            "{} in {}{manager}",
            profile.stack,
            workspace.seen_from_root(&profile.root)
        ));
        lines.extend(
            profile
                .evidence
                .iter()
                .map(|evidence| format!("  {evidence}")),
        );
    }
    if profiles.is_empty() {
        lines.push(format!(
            "No detector knows the project in {}.",
            workspace.root.display()
        ));
    }
    lines.push(
        if checks.is_empty() {
            "\nNo check was selected. Name one in project.validationCommands."
        } else {
            "\nChecks:"
        }
        .to_owned(),
    );
    for (check, verdict) in verdicts {
        lines.push(format!(
            "  {}\n    {}\n    {}: {}",
            check.name(workspace),
            check.command.reason,
            verdict.decision,
            verdict.rule
        ));
    }
    output::say(&printer.clean(&lines.join("\n")));
    Ok(0)
}

/// Runs the detectors and nothing else.
pub fn survey(
    agent: &Agent,
    frontend: Arc<dyn Frontend>,
    goal: &str,
) -> Result<(Vec<Profile>, Vec<Check>)> {
    let workspace = &agent.settings.workspace;
    let mut packages = Packages::new(
        agent,
        &Arc::new(agent.gate(workspace, Mode::ReadOnly, frontend)?),
    );
    let checks = select(
        &mut packages,
        workspace,
        &agent.settings.config.project,
        goal,
    )?;
    Ok((packages.profiles(), checks))
}

pub fn profile_json(profile: &Profile) -> Value {
    json!({
        "stack": profile.stack,
        "root": profile.root,
        "packageManager": profile.package_manager,
        "evidence": profile.evidence,
        "commands": profile.commands.iter().map(command_json).collect::<Vec<_>>(),
        "sources": profile.sources,
        "members": profile.members,
        "warnings": profile.warnings,
    })
}

fn command_json(command: &Command) -> Value {
    let kind = match command.kind {
        CommandKind::Test => "test",
        CommandKind::Health => "health",
        CommandKind::Typecheck => "typecheck",
        CommandKind::Lint => "lint",
        CommandKind::Build => "build",
    };
    json!({
        "argv": command.argv,
        "directory": command.directory,
        "reason": command.reason,
        "kind": kind,
        "definition": command.definition,
    })
}
