//! The flags of `chat`.

use clap::Args;

#[derive(Args)]
pub struct ChatFlags {
    /// The first message
    #[arg(value_name = "MESSAGE", conflicts_with = "list")]
    pub message: Option<String>,
    /// Go on with this conversation, or choose one from a list
    #[arg(long, value_name = "ID", conflicts_with = "list")]
    pub resume: Option<Option<String>>,
    /// Show this workspace's conversations
    #[arg(long)]
    pub list: bool,
}
