//! A provider without a model: it gives the same scripted reply to every request.

use brass_agent_sdk::provider::{Conversation, Failure, HttpRequest, Provider, Reply, Settings};

struct Fake {
    response: String,
}

impl Provider for Fake {
    const NAME: &str = "fake";
    const SUMMARY: &str = "A scripted reply, for trying a run without a model";

    fn start(
        settings: &Settings,
        _: &Conversation,
    ) -> Result<(Self, Option<HttpRequest>), Failure> {
        let response = match settings.option("response") {
            Some(response) => response.to_owned(),
            None => placeholder(settings.option("purpose").unwrap_or("plan")),
        };
        Ok((Self { response }, None))
    }

    fn finish(&mut self) -> Result<Reply, Failure> {
        Ok(Reply::text(self.response.as_str()))
    }
}

fn placeholder(purpose: &str) -> String {
    format!(
        "Fake LLM response.\n\nPurpose: {purpose}\n\
         Set BRASS_FAKE_LLM_RESPONSE or llm.fakeResponse to script this reply.\n\
         Choose a real model with --provider and --model."
    )
}

brass_agent_sdk::export_provider!(Fake);
