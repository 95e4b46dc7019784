//! The subcommands.

use clap::Subcommand;

use super::chat::ChatFlags;
use super::mcp::McpCommand;
use super::plugin::PluginCommand;
use super::setup::InitFlags;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CliCommand {
    /// Talk with the agent; also what a bare `brass-agent` does at a terminal
    Chat(ChatFlags),
    /// Serve an editor over the Agent Client Protocol, on stdio
    Acp,
    /// Apply and check the last proposal, with no model call
    Apply {
        /// Leave the patch in place even when checks fail
        #[arg(long)]
        keep: bool,
    },
    /// Restore the files that the last run changed
    Undo,
    /// Bring back what the last undo took
    Redo,
    /// List the runs that changed files here
    History,
    /// List or remove the worktrees that --worktree works in
    #[command(subcommand)]
    Worktree(WorktreeCommand),
    /// Show how the project would be checked, and run nothing
    Detect {
        /// Select the checks for this goal
        #[arg(long)]
        goal: Option<String>,
    },
    /// Show the code that a goal would send, and call no model
    Context {
        /// The goal, in quotes
        goal: String,
        /// Run the checks first, as a real run does, and use their output
        #[arg(long)]
        checks: bool,
    },
    /// Say whether a command may run, and which rule decides
    Explain {
        /// Judge it as shell text from a model, not as a check
        #[arg(long)]
        shell: bool,
        /// The command and its arguments
        #[arg(last = true, required = true, value_name = "COMMAND")]
        argv: Vec<String>,
    },
    /// Review and accept the repository's own settings
    Trust {
        /// Withdraw trust from this repository
        #[arg(long)]
        revoke: bool,
    },
    /// Store a provider's key, from a hidden prompt or from stdin
    Login {
        /// The provider, such as anthropic, openai or google
        #[arg(value_name = "PROVIDER")]
        name: String,
    },
    /// Remove a provider's stored key, or all of them
    Logout {
        /// The provider
        #[arg(value_name = "PROVIDER")]
        name: Option<String>,
    },
    /// List the models that the provider's server offers
    Models,
    /// Add, list, remove or log in to MCP servers
    #[command(subcommand)]
    Mcp(McpCommand),
    /// Add, list, remove, create or try out plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Write a starter config
    Init(InitFlags),
    /// Check the set-up, and say how to fix what is wrong
    Doctor,
    /// Print the workspace and the files that configure it
    Where,
    /// Print the JSON Schema of the config
    Schema,
    /// Print completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
pub enum WorktreeCommand {
    /// List this repository's worktrees
    List,
    /// Delete a worktree, unless it holds uncommitted work; its branch stays
    Remove {
        /// The worktree's branch
        name: String,
    },
}
