//! The flags that say what to do, and who may allow it.

use std::path::PathBuf;

use clap::Args;

use crate::base::hosts::HostPattern;
use crate::config::{Approval, Mode, Preset};

#[derive(Args)]
#[command(next_help_heading = "What to do")]
pub struct TaskFlags {
    /// Write the patch, after approval; the same as --mode write
    #[arg(long, global = true, overrides_with = "mode")]
    pub apply: bool,
    /// What the run may do; propose unless set
    #[arg(long, global = true)]
    pub mode: Option<Mode>,
    /// A ready-made goal
    #[arg(long)]
    pub preset: Option<Preset>,
    /// Go on with the latest run or chat here
    #[arg(long = "continue")]
    pub follows_up: bool,
    /// Leave the model's jobs, such as a server, running after the run
    #[arg(long, global = true)]
    pub keep_jobs: bool,
    /// Send this file or picture to the model first, or with - what is piped in; may be repeated
    #[arg(long = "file", value_name = "PATH", global = true)]
    pub files: Vec<PathBuf>,
    /// Send the uncommitted diff, or with --diff=REF the one against REF
    #[arg(long, global = true, value_name = "REF", require_equals = true)]
    pub diff: Option<Option<String>>,
    /// Use this diff instead of asking a model
    #[arg(long, value_name = "FILE", overrides_with_all = ["apply_patch_file", "rollback_patch_file"])]
    pub patch_file: Option<PathBuf>,
    /// Apply this diff exactly, then run the checks
    #[arg(long, value_name = "FILE", overrides_with = "rollback_patch_file")]
    pub apply_patch_file: Option<PathBuf>,
    /// Apply this diff in reverse
    #[arg(long, value_name = "FILE")]
    pub rollback_patch_file: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Approval and safety")]
pub struct ApprovalFlags {
    /// Approve everything that would be asked
    #[arg(long, short, global = true, overrides_with_all = ["no_input", "approval"])]
    pub yes: bool,
    /// Reject everything that would be asked
    #[arg(long, global = true, overrides_with = "approval")]
    pub no_input: bool,
    /// Who answers; auto asks at a terminal and rejects elsewhere
    #[arg(long, global = true, value_name = "HOW")]
    pub approval: Option<Approval>,
    /// Trust the repository for this run
    #[arg(long, global = true)]
    pub trust: bool,
    /// Let commands reach this host, with *. for its subdomains; may be repeated
    #[arg(long = "allow-host", global = true, value_name = "HOST")]
    pub allowed_hosts: Vec<HostPattern>,
    /// Run commands without the kernel's confinement
    #[arg(long, global = true)]
    pub no_sandbox: bool,
}
