//! `explain`: the verdict on a command, without running it.

use anyhow::Result;
use serde_json::json;

use crate::cli::args::Cli;
use crate::cli::output;

pub fn run(cli: &Cli, argv: &[String]) -> Result<u8> {
    let agent = cli.agent()?;
    let verdict = agent
        .policy(cli.mode_flag().unwrap_or(agent.settings.config.mode))
        .judge_command(argv, None);
    if cli.output.json {
        output::json(&json!({ "argv": argv, "verdict": verdict.decision, "rule": verdict.rule }));
    } else {
        output::say(&format!("{}: {}", verdict.decision, verdict.rule));
    }
    Ok(0)
}
