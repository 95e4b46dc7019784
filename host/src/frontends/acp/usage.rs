//! How full a session's context is, and what the session has cost.

use agent_client_protocol_schema::v1 as acp;
use serde_json::{Value, json};

use super::options::Options;
use crate::contract::estimated_tokens;
use crate::gate::Usage;

/// The figures of `usage_update`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct SessionUsage {
    pub used_tokens: u64,
    /// The protocol demands a size, so an unknown one is 0.
    context_tokens: u32,
    pub cost: Option<f64>,
    /// The user's own prices may be in any currency.
    has_own_prices: bool,
}

impl SessionUsage {
    /// Takes the size and the prices of the model that is about to be asked.
    pub fn use_model(&mut self, options: &Options) {
        if let Some(settings) = options.model() {
            self.context_tokens = options.context_tokens(&settings).unwrap_or_default();
            self.has_own_prices |= settings.prices.is_some();
        }
    }

    /// For a conversation that no vendor has counted as it now is.
    pub fn estimate(&mut self, bytes: usize) {
        self.used_tokens = estimated_tokens(bytes);
    }

    pub fn add_reply(&mut self, tokens: u64, cost: Option<f64>) {
        self.used_tokens = tokens;
        self.cost = Usage::total_cost(self.cost, cost);
    }

    /// Returns `None` while there is nothing to show.
    pub fn update(&self) -> Option<acp::SessionUpdate> {
        let unit = if self.has_own_prices {
            "credits"
        } else {
            "USD"
        };
        let update = acp::UsageUpdate::new(self.used_tokens, self.context_tokens.into())
            .cost(self.cost.map(|amount| acp::Cost::new(amount, unit)));
        (self.used_tokens > 0 || self.cost.is_some())
            .then_some(acp::SessionUpdate::UsageUpdate(update))
    }
}

/// A prompt's response with the tokens of its turn. `usage` is still a draft of the protocol, and
/// the only place where Harbor reads tokens.
pub fn prompt_response(reason: acp::StopReason, turn: Usage) -> Value {
    let mut response = json!(acp::PromptResponse::new(reason));
    let total = turn.input_tokens.saturating_add(turn.output_tokens);
    if total > 0 {
        response["usage"] = json!({
            "totalTokens": total,
            "inputTokens": turn.input_tokens,
            "outputTokens": turn.output_tokens,
            "cachedReadTokens": turn.cached_input_tokens,
            "cachedWriteTokens": turn.cache_write_tokens,
        });
    }
    response
}
