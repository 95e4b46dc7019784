//! `--host-profile`: what kind of program this runs under.

use std::io::{IsTerminal, stderr, stdin, stdout};

use serde_json::json;

use crate::frontends::invocation::Cli;
use crate::frontends::view;

const CI_VARIABLES: [&str; 8] = [
    "CI",
    "GITHUB_ACTIONS",
    "JENKINS_URL",
    "CIRCLECI",
    "TRAVIS",
    "GITLAB_CI",
    "BUILDKITE",
    "TF_BUILD",
];
const EXTENSION_VARIABLE: &str = "BRASS_AGENT_VSCODE_EXTENSION";

/// Only a report: the output format never depends on it.
pub fn run(cli: &Cli) -> u8 {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let variable = [EXTENSION_VARIABLE]
        .into_iter()
        .chain(CI_VARIABLES)
        .find(is_set);
    let is_interactive =
        stdin().is_terminal() && (stdout().is_terminal() || stderr().is_terminal());
    let transport = match variable {
        Some(EXTENSION_VARIABLE) => "extension",
        Some(_) => "ci",
        None if stdout().is_terminal() => "terminal",
        None => "stdio",
    };
    let (source, value) = variable.map_or(
        (
            "stdout",
            if transport == "terminal" {
                "tty"
            } else {
                "pipe"
            },
        ),
        |name| ("env", name),
    );
    if cli.args.output.json {
        view::json(&json!({
            "transport": transport,
            "capabilities": { "interactive": is_interactive, "colour": console::colors_enabled() },
            "constraints": { "needsApprovalFlag": !is_interactive },
            "evidence": [{ "source": source, "value": value }],
        }));
    } else {
        view::say(&format!(
            "brass-agent host profile\ntransport: {transport}\ninteractive: {is_interactive}\nevidence: {source} {value}"
        ));
    }
    0
}
