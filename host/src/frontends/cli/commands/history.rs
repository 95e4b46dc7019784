//! `history`: the runs that changed this repository's files.

use anyhow::Result;
use serde_json::{Value, json};

use crate::effects::tree::journal::{self, PastRun};
use crate::frontends::invocation::Cli;
use crate::frontends::view::{self, counted};

pub fn list(cli: &Cli) -> Result<u8> {
    let (workspace, folders) = cli.locate()?;
    let runs = journal::history(&folders.of_checkout(&workspace))?;
    if cli.args.output.json {
        view::json(&runs.iter().map(as_json).collect());
    } else if runs.is_empty() {
        view::say(&format!(
            "No run has written to {}.",
            workspace.checkout.display()
        ));
    } else {
        let rows = runs.iter().map(|run| {
            let files = match &run.files[..] {
                [only] => only.clone(),
                several => counted(several.len(), "file"),
            };
            let goal = console::truncate_str(run.goal.lines().next().unwrap_or_default(), 60, "…")
                .into_owned();
            vec![
                time(run)[..16].replace('T', " "),
                run.outcome.clone().unwrap_or_default(),
                run.state.to_string(),
                files,
                goal,
            ]
        });
        view::say(&view::table(
            &["WHEN (UTC)", "OUTCOME", "NOW", "CHANGED", "GOAL"],
            rows,
        ));
    }
    Ok(0)
}

pub fn as_json(run: &PastRun) -> Value {
    json!({
        "id": run.id,
        "at": time(run),
        "goal": run.goal,
        "outcome": run.outcome,
        "state": run.state.to_string(),
        "files": run.files,
    })
}

fn time(run: &PastRun) -> String {
    humantime::format_rfc3339_seconds(run.at).to_string()
}
