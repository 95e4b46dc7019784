//! The flags that commit what a run changed.

use clap::Args;

#[derive(Args, Clone)]
#[command(next_help_heading = "Commits")]
pub struct CommitFlags {
    /// Commit the run's change and nothing else, if it ends verified or applied
    #[arg(long, global = true)]
    pub commit: bool,
    /// Commit on this new branch, and switch to it
    #[arg(long, global = true, value_name = "NAME")]
    pub branch: Option<String>,
}
