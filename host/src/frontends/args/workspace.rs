//! The flags that choose the workspace and its settings.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Workspace and config")]
pub struct WorkspaceFlags {
    /// Look for the workspace from this folder upward
    #[arg(long, global = true, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Work in a git worktree on this branch, which is made or reused, and leave your folder alone
    #[arg(long, global = true, value_name = "NAME")]
    pub worktree: Option<String>,
    /// Use the starting folder as it is
    #[arg(long, global = true)]
    pub no_discover_workspace: bool,
    /// Load this config in place of the workspace's
    #[arg(long, global = true, value_name = "FILE", overrides_with = "no_config")]
    pub config: Option<PathBuf>,
    /// Load no config file
    #[arg(long, global = true)]
    pub no_config: bool,
    /// Load only this env file
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        overrides_with = "no_env_file"
    )]
    pub env_file: Option<PathBuf>,
    /// Load no env file
    #[arg(long, global = true)]
    pub no_env_file: bool,
}
