//! The command line: arguments, subcommands, and everything that is printed.

mod acp;
mod args;
mod attachments;
mod batch;
mod chat;
mod commands;
mod goal;
mod invocation;
mod items;
mod job;
mod output;
mod parse;
#[cfg(test)]
mod reference;
mod shard;
mod signals;

use std::process::ExitCode;

use anyhow::Result;

use crate::session::Way;

use args::{Command, Flags};
use commands::{
    context, detect, doctor, explain, history, host_profile, init, plugin, trust, undo, whereabouts,
};
use invocation::Cli;

pub fn main() -> ExitCode {
    let mut code = match parse::parse(std::env::args_os().skip(1).collect()) {
        Ok(flags) => dispatch(&Cli::new(flags)).unwrap_or_else(|error| {
            output::error(&format!("{error:#}"));
            1
        }),
        Err(error) if error.use_stderr() => {
            output::error(error.to_string().trim_start_matches("error: ").trim_end());
            1
        }
        // Help or the version; a closed pipe is the reader's choice.
        Err(shown) => shown.print().map_or(0, |()| 0),
    };
    if let Err(error) = output::finish() {
        output::error(&format!("cannot write the result: {error}"));
        code = signals::exit_code().unwrap_or(1);
    }
    ExitCode::from(code)
}

fn dispatch(cli: &Cli) -> Result<u8> {
    let setup = &cli.args.setup;
    match &cli.args.command {
        None if setup.shows_workspace => whereabouts::run(cli),
        None if setup.init => init::run(cli, &setup.init_flags),
        None if setup.doctor => doctor::run(cli),
        None if setup.host_profile => Ok(host_profile::run(cli)),
        None => goal::run(cli),
        Some(Command::Chat(flags)) => chat::run(cli, flags),
        Some(Command::Acp) => acp::run(cli),
        Some(Command::Apply { keep }) => goal::apply_proposal(cli, *keep),
        Some(Command::Undo) => undo::run(cli, Way::Undo),
        Some(Command::Redo) => undo::run(cli, Way::Redo),
        Some(Command::History) => history::list(cli),
        Some(Command::Detect { goal }) => detect::run(cli, goal.as_deref().unwrap_or_default()),
        Some(Command::Context { goal, checks }) => context::run(cli, goal, *checks),
        Some(Command::Explain { shell, argv }) => explain::run(cli, argv, *shell),
        Some(Command::Trust { revoke }) => trust::run(cli, *revoke),
        Some(Command::Plugin(command)) => plugin::run(cli, command),
        Some(Command::Init(flags)) => init::run(cli, flags),
        Some(Command::Doctor) => doctor::run(cli),
        Some(Command::Where) => whereabouts::run(cli),
        Some(Command::Schema) => {
            output::json(&crate::config::json_schema());
            Ok(0)
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(
                *shell,
                &mut <Flags as clap::CommandFactory>::command(),
                "brass-agent",
                &mut script,
            );
            output::say(&String::from_utf8_lossy(&script));
            Ok(0)
        }
    }
}
