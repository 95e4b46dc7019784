//! `context`: the code that a first request would hold, and why each piece is there.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::cli::args::Cli;
use crate::cli::output::{self, Printer, counted};
use crate::config::Mode;
use crate::effects::interrupt;
use crate::run::{Packages, select};

pub fn run(cli: &Cli, goal: &str, runs_checks: bool) -> Result<u8> {
    let agent = cli.agent()?;
    let (workspace, config) = (&agent.settings.workspace, &agent.settings.config);
    let printer = Printer::for_warnings(cli, &agent.redactor);
    let gate = Arc::new(agent.gate(workspace, Mode::Propose, printer.clone())?);
    ensure!(
        config.context.enabled,
        "context.enabled is false, so only files named with --file are sent."
    );

    let mut failures = String::new();
    if runs_checks {
        agent.check_setup(false)?;
        interrupt::defer_signals().context("cannot watch for signals")?;
        for check in select(
            &mut Packages::new(&agent, &gate),
            workspace,
            &config.project,
            goal,
        )? {
            match check.run(&gate) {
                Ok(ran) if ran.exit_code != 0 => failures += &ran.condensed(&gate),
                Ok(_) => {}
                Err(fault) => gate.warn(&format!("{} did not run: {fault}", check.name(workspace))),
            }
        }
    }
    let selection = gate.relevant(
        goal,
        &failures,
        &agent.options.named_files,
        config.context.max_bytes.into(),
    )?;
    let instructions = gate.instructions();

    if cli.output.json {
        let excerpts = selection.excerpts.iter().map(|piece| {
            json!({ "path": piece.path, "firstLine": piece.first_line, "lastLine": piece.last_line, "reason": piece.reason, "text": piece.text })
        });
        let found = json!({ "excerpts": excerpts.collect::<Vec<_>>(), "outline": selection.outline, "instructions": instructions });
        output::json(&printer.presented(found, false));
        return Ok(0);
    }
    for piece in &selection.excerpts {
        let heading = format!(
            "── {}:{}-{}  {}",
            piece.path, piece.first_line, piece.last_line, piece.reason
        );
        output::say(&printer.clean(&if cli.output.quiet {
            heading
        } else {
            format!("{heading}\n{}\n", piece.text.trim_end())
        }));
    }
    for (heading, text) in [
        ("outline of what did not fit", &selection.outline),
        ("AGENTS.md", &instructions),
    ] {
        if !text.is_empty() && !cli.output.quiet {
            output::say(&printer.clean(&format!("── {heading}\n{}\n", text.trim_end())));
        }
    }
    let bytes: usize = selection
        .excerpts
        .iter()
        .map(|piece| piece.text.len())
        .sum();
    let hint = if runs_checks {
        ""
    } else {
        " A run also follows the output of failing checks: add --checks."
    };
    output::note(&format!(
        "{}, {bytes} of {} bytes.{hint}",
        counted(selection.excerpts.len(), "piece"),
        config.context.max_bytes.0
    ));
    Ok(0)
}
