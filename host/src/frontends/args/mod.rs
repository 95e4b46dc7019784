//! Every flag and subcommand, defined once for parsing, help, completions and the reference.

mod batch;
mod chat;
mod command;
mod commit;
mod mcp;
mod model;
mod output;
mod plugin;
mod setup;
pub mod shard;
mod task;
pub mod workspace;

use clap::builder::PossibleValue;
use clap::{Parser, ValueEnum};

pub use chat::ChatFlags;
pub use command::{CliCommand, WorktreeCommand};
pub use commit::CommitFlags;
pub use mcp::{McpCommand, McpScope, McpTransportKind, ServerFlags};
pub use output::OutputFlags;
pub use plugin::{PluginCommand, PluginLanguage};
pub use setup::{InitFlags, InitProfile};
pub use task::TaskFlags;

use crate::config::{Approval, Language, Mode, Preset};
use crate::plugin::Kind;

const EXAMPLES: &str = "\
Examples:
  brass-agent                                   talk, and approve each change
  brass-agent \"fix the failing tests\"           propose a patch, change nothing
  brass-agent apply                             apply and check that proposal
  brass-agent --apply \"fix the failing tests\"   ask, apply, check, repair
  brass-agent undo                              restore the last run's files";

/// Finds out how a project is checked, asks a model for a patch, and verifies it or restores your files.
#[derive(Parser)]
#[command(name = "brass-agent", version, before_help = EXAMPLES, args_override_self = true, max_term_width = 100)]
#[command(
    override_usage = "brass-agent [OPTIONS] [GOAL]...\n       brass-agent COMMAND [OPTIONS]",
    disable_help_subcommand = true
)]
pub struct Flags {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
    /// What you want, in plain words; `-` reads it from stdin
    pub goal: Vec<String>,
    /// The subcommand whose name the goal begins with.
    #[arg(skip)]
    pub similar_subcommand: Option<String>,
    #[command(flatten)]
    pub task: task::TaskFlags,
    #[command(flatten)]
    pub approval: task::ApprovalFlags,
    #[command(flatten)]
    pub model: model::ModelFlags,
    #[command(flatten)]
    pub place: workspace::WorkspaceFlags,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub commit: CommitFlags,
    #[command(flatten)]
    pub batch: batch::BatchFlags,
    #[command(flatten)]
    pub setup: setup::SetupFlags,
}

impl Flags {
    /// Refuses the flags that act on the one result of a run, which a conversation does not have.
    pub fn require_conversational(&self) -> anyhow::Result<()> {
        let (commit, output) = (&self.commit, &self.output);
        anyhow::ensure!(
            !commit.commit && commit.branch.is_none(),
            "a conversation takes neither --commit nor --branch. Type /commit in it."
        );
        anyhow::ensure!(
            output.save_run.is_none()
                && output.output_schema.is_none()
                && !self.batch.if_failing
                && self.model.attempts == 1,
            "--save-run, --output-schema, --if-failing and --attempts are for a run with a goal. Give one."
        );
        Ok(())
    }
}

/// Lets flags take values of the lower layers, which know nothing of clap.
macro_rules! flag_values {
    ($($choice:ty),*) => {$(
        impl ValueEnum for $choice {
            fn value_variants<'a>() -> &'a [Self] {
                <Self as strum::VariantArray>::VARIANTS
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(PossibleValue::new(<&str>::from(self)))
            }
        }
    )*};
}

flag_values!(Approval, Kind, Language, Mode, Preset);
