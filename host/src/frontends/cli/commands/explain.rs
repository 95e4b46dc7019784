//! `explain`: the verdict on a command, without running it.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use crate::frontends::invocation::Cli;
use crate::frontends::view;
use crate::gate::{Command, ShellScope};

pub fn run(cli: &Cli, argv: &[String], is_shell: bool) -> Result<u8> {
    let project = cli.project()?;
    let policy = project.policy(cli.mode(&project));
    // A check's program has no such characters in its name.
    let is_text = matches!(argv, [text] if text.contains(|it: char| it.is_whitespace() || ";&|<>".contains(it)));
    let command = if is_shell || is_text {
        let text = match argv {
            [text] => text.clone(),
            words => shlex::try_join(words.iter().map(String::as_str))?,
        };
        let scope = ShellScope {
            files: Arc::clone(&project.files),
            trusted: project.settings.for_models.shell.clone(),
        };
        Command::of_model(&text, scope)
    } else {
        Command {
            argv: argv.to_vec(),
            directory: ".".into(),
            grant: None,
            needs: Default::default(),
            shell: None,
            should_fail: false,
        }
    };
    let evaluation = policy.judge_command(&command);
    if cli.args.output.json {
        view::json(
            &json!({ "argv": argv, "verdict": evaluation.decision, "rule": evaluation.rule }),
        );
    } else {
        view::say(&format!("{}: {}", evaluation.decision, evaluation.rule));
    }
    Ok(0)
}
