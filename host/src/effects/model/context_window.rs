//! The size of the model's context, once the server has named it in an error.

use regex::Regex;

use crate::contract::chat::Conversation;

/// This is more than code or prose takes, so that a prompt which could fit is always tried.
const MAX_BYTES_PER_TOKEN: u64 = 5;

pub struct ContextWindow {
    pub tokens: u64,
    /// The server's message, which often says how to raise the limit.
    message: String,
}

impl ContextWindow {
    pub fn named_in(message: &str) -> Option<Self> {
        let named = Regex::new(
            r"(?ix-u)
            (?: context\ (?:length|size|window) | (?:model|prompt)\ length | token\ limit
              | tokens\ allowed | must\ be\ <= | tokens\ > )
            (?: \ is | \ of | \ only | [\ :(] )*
            (\d[\d,]{3,})",
        );
        let digits = named.ok()?.captures(message)?[1].replace(',', "");
        Some(Self {
            tokens: digits.parse().ok()?,
            message: message.to_owned(),
        })
    }

    /// The server's last refusal, if a conversation is so long that it would surely get another.
    pub fn excess(&self, conversation: &Conversation) -> Option<String> {
        (conversation.size() as u64 / MAX_BYTES_PER_TOKEN > self.tokens)
            .then(|| self.message.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_told_from_the_other_numbers() {
        for message in [
            "HTTP 400: This model's maximum context length is 4096 tokens, not 9000",
            "prompt is too long: 9000 tokens > 4096 maximum",
            "The prompt (length 9000) is longer than the maximum model length of 4096.",
            "The input (9000 tokens) is longer than the model's context length (4096 tokens).",
            "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 9000",
            "exceeded model token limit: 4096 (requested: 9000)",
            "maximum prompt length is 4,096, but the request contains 9,000 tokens",
            "loaded with a context length of only 4096 tokens",
            "input token count (9000) exceeds the maximum number of tokens allowed (4096)",
        ] {
            let tokens = ContextWindow::named_in(message).map(|room| room.tokens);
            assert_eq!(tokens, Some(4096), "{message}");
        }
        assert!(ContextWindow::named_in("9000 tokens exceed the context window").is_none());
    }
}
