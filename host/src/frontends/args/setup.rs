//! The flags of `init`, and those that stand for a subcommand.

use clap::{Args, ValueEnum};

/// The original program's spellings of what are subcommands here.
#[derive(Args)]
#[command(next_help_heading = "Set-up")]
pub struct SetupFlags {
    /// The same as the command `where`
    #[arg(long = "where")]
    pub shows_workspace: bool,
    /// The same as the command `doctor`
    #[arg(long)]
    pub doctor: bool,
    /// The same as the command `init`
    #[arg(long)]
    pub init: bool,
    /// Ask for the key of the provider in use, or for a provider; an editor logs in with this
    #[arg(long, global = true)]
    pub login: bool,
    #[command(flatten)]
    pub init_flags: InitFlags,
}

#[derive(Args)]
pub struct InitFlags {
    /// With init: overwrite files that exist
    #[arg(long)]
    pub force: bool,
    /// With init: only say what would be written
    #[arg(long)]
    pub init_dry_run: bool,
    /// With init: the provider to configure
    #[arg(long, value_name = "NAME", default_value = "default")]
    pub init_profile: InitProfile,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum InitProfile {
    Default,
    Anthropic,
    Google,
    OpenaiCompatible,
    Fake,
}
