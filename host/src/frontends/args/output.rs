//! The flags that shape what is printed and the exit status.

use std::path::PathBuf;

use clap::Args;

use crate::verify::{Requirement, words_of_check};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Print the result as one JSON object
    #[arg(long, global = true, overrides_with_all = ["events_json", "protocol_json"])]
    pub json: bool,
    /// Print one JSON event on each line
    #[arg(long, global = true, overrides_with = "protocol_json")]
    pub events_json: bool,
    /// Print events and the final state, for editors
    #[arg(long, global = true)]
    pub protocol_json: bool,
    /// Keep patches whole and unmasked in JSON and saved runs
    #[arg(long, global = true)]
    pub protocol_full_patches: bool,
    /// Answer with JSON that fits this JSON Schema, and print nothing else on stdout
    #[arg(long, value_name = "FILE", conflicts_with_all = ["batch_file", "patch_file", "apply_patch_file", "rollback_patch_file"])]
    pub output_schema: Option<PathBuf>,
    /// Write the run's record to this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub save_run: Option<PathBuf>,
    /// Exit 1 when a check fails at the end
    #[arg(long, global = true)]
    pub ci: bool,
    /// Judge the run by this command, in place of the detected checks; may be repeated
    #[arg(id = "check", long = "check", global = true, value_name = "COMMAND", value_parser = check_line)]
    pub checks: Vec<String>,
    /// Exit 1 when the run falls short of this
    #[arg(long, global = true, value_name = "LEVEL")]
    pub require: Option<Requirement>,
    /// Exit 2 when a patch is proposed
    #[arg(long)]
    pub fail_on_patch_proposed: bool,
    /// Show no progress
    #[arg(long, global = true, overrides_with = "verbose")]
    pub quiet: bool,
    /// Show every step, and the plugins' notes
    #[arg(long, global = true)]
    pub verbose: bool,
}

fn check_line(line: &str) -> Result<String, &'static str> {
    words_of_check(line).map(|_| line.to_owned())
}
