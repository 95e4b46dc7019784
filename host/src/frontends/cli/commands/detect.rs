//! `detect`: each stack with its evidence, and the checks that a run would choose.

use anyhow::Result;
use serde_json::{Value, json};

use crate::base::Cancel;
use crate::contract::project::{Command, CommandKind, Profile};
use crate::frontends::invocation::Cli;
use crate::frontends::view;
use crate::session::Project;
use crate::verify::{Check, Packages};

pub fn run(cli: &Cli, goal: &str) -> Result<u8> {
    let project = cli.project()?;
    let (profiles, checks, _) = detect_all(cli, &project, goal)?;
    let project = &project;
    let workspace = &project.settings.workspace;
    let policy = project.policy(cli.mode(project));
    let rulings = checks
        .iter()
        .map(|check| (check, policy.judge_command(&check.command)));

    if cli.args.output.json {
        let commands = rulings.map(|(check, evaluation)| {
            let mut command = command_json(&check.described);
            (command["verdict"], command["rule"]) =
                (json!(evaluation.decision), json!(evaluation.rule));
            command
        });
        let found = json!({
            "profiles": profiles.iter().map(profile_json).collect::<Value>(),
            "commands": commands.collect::<Value>(),
        });
        view::json(&project.masker().masked(found));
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
            workspace.way_to(&workspace.checkout.join(&profile.root))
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
    for (check, evaluation) in rulings {
        lines.push(format!(
            "  {}\n    {}\n    {}: {}",
            check.command, check.described.reason, evaluation.decision, evaluation.rule
        ));
    }
    view::say(&project.masker().text(&lines.join("\n")));
    Ok(0)
}

/// Runs the detectors and nothing else.
pub fn detect_all(
    cli: &Cli,
    project: &Project,
    goal: &str,
) -> Result<(Vec<Profile>, Vec<Check>, Packages)> {
    let mode = cli.mode(project);
    let mut checks = project
        .access(mode, cli.side_console(), Cancel::default())
        .checks;
    checks.select(goal)?;
    Ok((
        checks.packages.profiles(),
        checks.all().to_vec(),
        checks.packages,
    ))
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
