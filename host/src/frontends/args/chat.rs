//! The flags of `chat`.

use clap::Args;

#[derive(Args)]
pub struct ChatFlags {
    /// Go on with this conversation, or with the latest
    #[arg(long, value_name = "ID", conflicts_with = "list")]
    pub resume: Option<Option<String>>,
    /// Show this workspace's conversations
    #[arg(long)]
    pub list: bool,
}
