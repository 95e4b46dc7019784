//! `context`: the code that a first request would hold, and why each piece is there.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::cli::args::Cli;
use crate::cli::output::{self, Printer, counted};
use crate::config::Mode;
use crate::effects::context::{Excerpt, Selection};
use crate::effects::interrupt;
use crate::gate::Gate;
use crate::run::{Agent, Packages, select};

pub fn run(cli: &Cli, goal: &str, runs_checks: bool) -> Result<u8> {
    let agent = cli.agent()?;
    let (settings, named) = (&agent.settings.config.context, &agent.options.named_files);
    let printer = Printer::for_warnings(cli, &agent.redactor);
    let gate = Arc::new(agent.gate(&agent.settings.workspace, Mode::Propose, printer.clone())?);

    let failures = if runs_checks {
        failures(&agent, &gate, goal)?
    } else {
        String::new()
    };
    let mut selection = gate.relevant(goal, &failures, named, settings.max_bytes.into())?;
    if !settings.enabled {
        selection
            .excerpts
            .retain(|excerpt| named.contains(&excerpt.path));
        selection.outline.clear();
    }
    let instructions = gate.instructions();
    if cli.output.json {
        output::json(&printer.presented(to_json(&selection, &instructions), false));
        return Ok(0);
    }

    let show = |heading: &str, text: &str| {
        let body = if cli.output.quiet {
            String::new()
        } else {
            format!("\n{}\n", text.trim_end())
        };
        output::say(&printer.clean(&format!("── {heading}{body}")));
    };
    for Excerpt {
        path,
        first_line,
        last_line,
        reason,
        text,
        ..
    } in &selection.excerpts
    {
        show(&format!("{path}:{first_line}-{last_line}  {reason}"), text);
    }
    for (heading, text) in [
        ("outline of what did not fit", &selection.outline),
        ("AGENTS.md", &instructions),
    ] {
        if !text.is_empty() {
            show(heading, text);
        }
    }
    let bytes: usize = selection
        .excerpts
        .iter()
        .map(|excerpt| excerpt.text.len())
        .sum();
    let hint = if !settings.enabled {
        " context.enabled is false, so only files named with --file are sent."
    } else if !runs_checks {
        " A run also follows the output of failing checks: add --checks."
    } else {
        ""
    };
    let pieces = counted(selection.excerpts.len(), "piece");
    output::note(&format!(
        "{pieces}, {bytes} of {} bytes.{hint}",
        settings.max_bytes.0
    ));
    Ok(0)
}

/// Runs the checks that the goal selects, and gives the output of those that fail.
fn failures(agent: &Agent, gate: &Arc<Gate>, goal: &str) -> Result<String> {
    let (workspace, project) = (&agent.settings.workspace, &agent.settings.config.project);
    agent.check_setup(false)?;
    interrupt::defer_signals().context("cannot watch for signals")?;
    let mut failures = Vec::new();
    for check in select(&mut Packages::new(agent, gate), workspace, project, goal)? {
        match check.run(gate) {
            Ok(ran) if ran.exit_code != 0 => failures.push(ran.condensed(gate)),
            Ok(_) => {}
            Err(fault) => gate.warn(&format!("{} did not run: {fault}", check.name(workspace))),
        }
    }
    Ok(failures.join("\n"))
}

fn to_json(selection: &Selection, instructions: &str) -> Value {
    let excerpt = |excerpt: &Excerpt| {
        json!({
            "path": excerpt.path,
            "firstLine": excerpt.first_line,
            "lastLine": excerpt.last_line,
            "reason": excerpt.reason,
            "text": excerpt.text,
        })
    };
    let excerpts: Vec<Value> = selection.excerpts.iter().map(excerpt).collect();
    json!({ "excerpts": excerpts, "outline": selection.outline, "instructions": instructions })
}
