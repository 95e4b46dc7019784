//! The command line: arguments, subcommands, and everything that is printed.

mod batch;
mod commands;
mod goal;
mod items;
mod job;
mod kept_jobs;
mod parse;
mod printer;
#[cfg(test)]
mod reference;

use std::process::ExitCode;

use anyhow::Result;

use super::args::{CliCommand, Flags};
use super::invocation::Cli;
use super::{acp, chat, signals, view};
use crate::session::UndoDirection;
use commands::{
    context, detect, doctor, explain, history, init, models, plugin, trust, undo, workspace,
};
use kept_jobs::KeptJobs;

pub fn main() -> ExitCode {
    let mut kept = None;
    let mut code = match parse::parse(std::env::args_os().skip(1).collect()) {
        Ok(flags) => {
            let cli = Cli::new(flags);
            let ran = KeptJobs::of(&cli).and_then(|jobs| {
                kept = jobs;
                dispatch(&cli)
            });
            ran.unwrap_or_else(|error| {
                view::failure(&error);
                1
            })
        }
        Err(error) if error.use_stderr() => {
            view::error(error.to_string().trim_start_matches("error: ").trim_end());
            1
        }
        // clap prints help or the version. A closed pipe is not an error.
        Err(shown) => shown.print().map_or(0, |()| 0),
    };
    if let Err(error) = view::finish() {
        view::error(&format!("cannot write the result: {error}"));
        code = signals::exit_code().unwrap_or(1);
    }
    kept.into_iter().for_each(|jobs| jobs.outlast_run(code));
    ExitCode::from(code)
}

fn dispatch(cli: &Cli) -> Result<u8> {
    let setup = &cli.args.setup;
    match &cli.args.command {
        _ if setup.login => chat::log_in(cli),
        None if setup.shows_workspace => workspace::run(cli),
        None if setup.init => init::run(cli, &setup.init_flags),
        None if setup.doctor => doctor::run(cli),
        None => goal::run(cli),
        Some(CliCommand::Chat(flags)) => chat::run(cli, flags),
        Some(CliCommand::Acp) if cli.args.place.worktree.is_some() => {
            anyhow::bail!(
                "an editor names its own folder, so acp takes no --worktree. Open the worktree in it."
            )
        }
        Some(CliCommand::Acp) => acp::run(cli),
        Some(CliCommand::Apply { keep }) => goal::apply_proposal(cli, *keep),
        Some(CliCommand::Undo) => undo::run(cli, UndoDirection::Undo),
        Some(CliCommand::Redo) => undo::run(cli, UndoDirection::Redo),
        Some(CliCommand::Worktree(command)) => commands::worktree::run(cli, command),
        Some(CliCommand::History) => history::list(cli),
        Some(CliCommand::Detect { goal }) => detect::run(cli, goal.as_deref().unwrap_or_default()),
        Some(CliCommand::Context { goal, checks }) => context::run(cli, goal, *checks),
        Some(CliCommand::Explain { shell, argv }) => explain::run(cli, argv, *shell),
        Some(CliCommand::Trust { revoke }) => trust::run(cli, *revoke),
        Some(CliCommand::Login { name }) => models::login(cli, name),
        Some(CliCommand::Logout { name }) => models::logout(cli, name.as_deref()),
        Some(CliCommand::Models) => models::list(cli),
        Some(CliCommand::Mcp(command)) => commands::mcp::run(cli, command),
        Some(CliCommand::Plugin(command)) => plugin::run(cli, command),
        Some(CliCommand::Init(flags)) => init::run(cli, flags),
        Some(CliCommand::Doctor) => doctor::run(cli),
        Some(CliCommand::Where) => workspace::run(cli),
        Some(CliCommand::Schema) => {
            view::json(&crate::config::json_schema());
            Ok(0)
        }
        Some(CliCommand::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(
                *shell,
                &mut <Flags as clap::CommandFactory>::command(),
                "brass-agent",
                &mut script,
            );
            view::say(&String::from_utf8_lossy(&script));
            Ok(0)
        }
    }
}
