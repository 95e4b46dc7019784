//! Translates between the host's chat types and one vendor's wire format.
//!
//! As it stands it answers without the network. To call a service, override `describe` with its
//! address, return an `HttpRequest` from `start`, and read the response in `head` and `feed`.

use brass_agent_sdk::provider::{Conversation, Failure, HttpRequest, Provider, Reply, Settings};

/// One attempt at one request.
struct Plugin {
    messages: usize,
}

impl Provider for Plugin {
    const NAME: &str = "{{name}}";
    const SUMMARY: &str = "Counts the messages that it is sent";

    fn start(
        _settings: &Settings,
        conversation: &Conversation,
    ) -> Result<(Self, Option<HttpRequest>), Failure> {
        let messages = conversation.messages.len();
        Ok((Self { messages }, None))
    }

    fn finish(&mut self) -> Result<Reply, Failure> {
        Ok(Reply::text(format!("Messages received: {}", self.messages)))
    }
}

brass_agent_sdk::export_provider!(Plugin);
