//! Advice for the user when a request gave no complete reply.

use std::time::Duration;

use super::{LONGEST_WAIT, Model, ModelError};
use crate::config::ModelSettings;
use crate::contract::chat::Reply;
use crate::contract::provider::{Failure, FailureKind};

const QUOTED_CHARACTERS: usize = 400;

impl Model {
    pub(super) fn explain(&self, failure: Failure, wait: Duration) -> ModelError {
        let ModelSettings {
            provider,
            model,
            key_variable,
            key,
            address_setting,
            ..
        } = &self.settings;
        let words = failure.message.trim();
        let fix = match failure.kind {
            FailureKind::ContextTooLong => return ModelError::ContextTooLong(failure.message),
            FailureKind::Auth => {
                let verb = if key.is_some() { "Check the" } else { "Set a" };
                let text = format!("{provider}: {words}\n{verb} key in {key_variable}.");
                return ModelError::KeyRefused(text);
            }
            FailureKind::Quota => format!(
                "Add credit for the key in {key_variable}, or choose another vendor with --provider."
            ),
            FailureKind::UnknownModel => format!(
                "Choose a model other than \"{model}\" with --model, BRASS_LLM_MODEL or llm.model."
            ),
            _ if wait > LONGEST_WAIT => {
                let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
                format!("Try again in {wait}.")
            }
            _ if super::is_crowded(&failure) => {
                "Try again later, or raise tools.\"llm.complete\".retries.".to_owned()
            }
            _ if provider == "openai-compatible" && words.contains("/responses") => {
                "This model needs OpenAI's Responses API: use --provider openai-responses, \
                 with a base URL in place of an endpoint."
                    .to_owned()
            }
            _ => match self.settings.public_address() {
                Some(address)
                    if ["HTTP 400", "HTTP 422"]
                        .iter()
                        .any(|it| words.starts_with(it)) =>
                {
                    format!(
                        "The server at {address} ({address_setting}) refused the request. Check that \"{model}\" takes \
                     your llm settings, or choose another with --model."
                    )
                }
                Some(address) if provider == "openai-responses" && words.contains("HTTP 404") => {
                    format!(
                        "Check the address {address}, which {address_setting} sets. A server \
                         without the Responses API needs --provider openai-compatible."
                    )
                }
                Some(address) => {
                    format!("Check the server at {address}, which {address_setting} sets.")
                }
                None => "Choose another provider with --provider.".to_owned(),
            },
        };
        ModelError::Failed(format!("{provider}: {words}\n{fix}"))
    }

    pub fn explain_cut_off(&self, reply: &Reply) -> String {
        let written = reply.usage.as_ref().map(|usage| usage.output_tokens);
        let can_be_raised = match self.settings.max_output_tokens {
            Some(limit) => written.is_none_or(|written| written >= u64::from(limit)),
            // Unless it is limited, Gemini writes as much as one request can hold.
            None => self.settings.provider != "google",
        };
        let fix = if can_be_raised {
            "Raise llm.maxOutputTokens, or ask for less."
        } else {
            "The limit is the server's own, so ask for less at a time."
        };
        format!("the reply was cut off at the model's length limit, so it was not used. {fix}")
    }

    /// The text of a refusal is the model's or the vendor's reason.
    pub fn explain_refusal(reply: &Reply) -> String {
        let words: Vec<_> = reply.turn.text.split_whitespace().collect();
        let reason: String = words.join(" ").chars().take(QUOTED_CHARACTERS).collect();
        let quoted = (!reason.is_empty()).then(|| format!(" (\"{reason}\")"));
        format!(
            "the model declined to answer{}. Reword the goal, or try another --model.",
            quoted.unwrap_or_default()
        )
    }
}
