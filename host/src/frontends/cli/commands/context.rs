//! `context`: the code that a first request would hold, and why each piece is there.

use anyhow::Result;
use serde_json::{Value, json};

use crate::base::Cancel;
use crate::config::Mode;
use crate::context::{Excerpt, Selection};
use crate::effects::tree::Checkpoint;
use crate::frontends::invocation::Cli;
use crate::frontends::signals;
use crate::frontends::view::{self, counted};
use crate::session::{Access, Note, Outcome, Project};

pub fn run(cli: &Cli, goal: &str, runs_checks: bool) -> Result<u8> {
    let project = cli.project()?;
    let (settings, masker) = (&project.settings.config.context, project.masker());
    let named = cli.prompt(&project, goal)?.named_files;
    let failures = if runs_checks {
        failures(cli, &project, goal)?
    } else {
        String::new()
    };
    let Access { reading, .. } =
        project.access(Mode::ReadOnly, cli.side_console(), Cancel::default());
    let selection = reading.relevant(goal, &failures, &named, usize::MAX)?;
    let (_, found) = reading.instructions(project.places())?;
    found
        .warnings
        .iter()
        .for_each(|text| view::warning(&masker.text(text)));
    let instructions = found.text();

    if cli.args.output.json {
        view::json(&masker.masked(to_json(&selection, &instructions)));
        return Ok(0);
    }
    let show = |heading: &str, text: &str| {
        let body = if cli.args.output.quiet {
            String::new()
        } else {
            format!("\n{}\n", text.trim_end())
        };
        view::say(&masker.text(&format!("── {heading}{body}")));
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
    view::note(&format!(
        "{pieces}, {bytes} of {} bytes.{hint}",
        settings.max_bytes.0
    ));
    Ok(0)
}

/// Runs the checks that the goal selects, and gives the output of those that fail.
fn failures(cli: &Cli, project: &Project, goal: &str) -> Result<String> {
    project.require_safety()?;
    let Access {
        gate,
        writing,
        mut checks,
        ..
    } = project.access(Mode::Propose, cli.side_console(), signals::defer()?);
    checks.select(goal)?;
    writing.begin(goal)?;
    checks.run();
    let changes = writing.changes_since(Checkpoint::default());
    let notes = Note::about_changes(&changes, None, &project.settings.workspace);
    notes.into_iter().for_each(|note| gate.warn(note.text));
    writing.end(&Outcome::Answered.to_string())?;

    let mut failures = Vec::new();
    for check in checks.all() {
        match check.last_result() {
            Some(Ok(ran)) if ran.exit_code != 0 => failures.push(ran.condensed(&gate)),
            Some(Err(fault)) => gate.warn(format!("{} did not run: {fault}", check.command)),
            _ => {}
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
