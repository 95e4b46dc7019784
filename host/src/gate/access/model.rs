//! Asks the model. The prompt is masked before it is sent, and a reply that was cut off is never
//! returned.

use std::sync::Arc;

use super::budget::SharedBudget;
use crate::config::Prices;
use crate::contract::chat::{self, Conversation, Message, Reply, StopReason};
use crate::contract::estimated_tokens;
use crate::contract::model::Purpose;
use crate::effects::model::{Model, ModelError, Streaming};
use crate::gate::Gate;
use crate::gate::masking::messages::MaskedMessages;
use crate::gate::masking::stream::ReplyStream;
use crate::gate::protocol::action::{Action, Observation};
use crate::gate::protocol::event::EventKind;
use crate::gate::protocol::fault::{Fault, FaultKind};

pub struct ModelAccess {
    gate: Arc<Gate>,
    model: Model,
    limits: Limits,
    budget: Arc<SharedBudget>,
    usage: Usage,
    /// The tokens that count against the limit: the vendor's figures, or an estimate where it gave
    /// none.
    spent: u64,
    masked: MaskedMessages,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// The request limit. With `None`, it depends on the planner's kind.
    pub requests: Option<u32>,
    pub tokens: Option<u64>,
    /// The cost limit, in the currency of `llm.prices`.
    pub cost: Option<f64>,
}

impl Limits {
    /// The share of one of `count` attempts.
    pub fn divided_by(self, count: u32) -> Self {
        Self {
            requests: self.requests.map(|limit| (limit / count).max(1)),
            tokens: self.tokens.map(|limit| limit / u64::from(count)),
            cost: self.cost.map(|limit| limit / f64::from(count)),
        }
    }

    pub fn or_requests(self, usual: u32) -> Self {
        let requests = self.requests.or(Some(usual));
        Self { requests, ..self }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub requests: u32,
    /// All input tokens, including the two counts below.
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    /// Whether a refused key or the budget of a batch ended the requests.
    pub was_cut_off: bool,
    pub cost: Option<f64>,
}

impl Usage {
    pub fn plus(self, other: Self) -> Self {
        Self {
            requests: self.requests.saturating_add(other.requests),
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cached_input_tokens: self
                .cached_input_tokens
                .saturating_add(other.cached_input_tokens),
            cache_write_tokens: self
                .cache_write_tokens
                .saturating_add(other.cache_write_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            was_cut_off: self.was_cut_off || other.was_cut_off,
            cost: Self::total_cost(self.cost, other.cost),
        }
    }

    /// Returns `None` if neither cost is known.
    pub fn total_cost(one: Option<f64>, other: Option<f64>) -> Option<f64> {
        one.into_iter().chain(other).reduce(|sum, more| sum + more)
    }

    /// Returns `None` when no model was asked.
    pub fn describe(self) -> Option<String> {
        let Self {
            requests,
            input_tokens,
            cached_input_tokens,
            output_tokens,
            cost,
            ..
        } = self;
        let mut text = format!("{requests} request{}", if requests == 1 { "" } else { "s" });
        if input_tokens > 0 || output_tokens > 0 {
            let cached = match cached_input_tokens {
                0 => String::new(),
                count => format!(" ({count} cached)"),
            };
            text += &format!(", {input_tokens} tokens in{cached}, {output_tokens} out");
        }
        text.extend(cost.map(|cost| format!(", cost {cost:.4}")));
        (requests > 0).then_some(text)
    }
}

impl ModelAccess {
    pub fn new(gate: Arc<Gate>, model: Model, limits: Limits, budget: Arc<SharedBudget>) -> Self {
        Self {
            gate,
            model,
            limits,
            budget,
            usage: Usage::default(),
            spent: 0,
            masked: MaskedMessages::default(),
        }
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// What may still be used.
    pub fn limits_left(&self) -> Limits {
        Limits {
            requests: Some(self.requests_left()),
            tokens: self
                .limits
                .tokens
                .map(|limit| limit.saturating_sub(self.spent)),
            cost: self
                .limits
                .cost
                .map(|limit| limit - self.usage.cost.unwrap_or_default()),
        }
    }

    pub fn for_sub_agent(&self, gate: Arc<Gate>, model: Model, limits: Limits) -> Self {
        Self::new(gate, model, limits, Arc::clone(&self.budget))
    }

    pub fn add_use_of(&mut self, other: &Self) {
        (self.usage, self.spent) = (
            self.usage.plus(other.usage),
            self.spent.saturating_add(other.spent),
        );
    }

    pub fn context_tokens(&self) -> Option<u32> {
        self.model.context_tokens()
    }

    pub fn requests_left(&self) -> u32 {
        let limit = self.limits.requests.unwrap_or(u32::MAX);
        limit.saturating_sub(self.usage.requests)
    }

    pub fn complete(
        &mut self,
        purpose: Purpose,
        mut conversation: Conversation,
    ) -> Result<Reply, Fault> {
        self.masked.mask(&mut conversation, self.gate.redactor());
        let prompt = conversation.messages.last().map(text_of);
        let action = Action::Complete {
            purpose,
            prompt: prompt.unwrap_or_default(),
        };
        Arc::clone(&self.gate).perform(action, |_| {
            self.check_limits()?;
            self.model.require_room(&conversation).map_err(explain)?;
            self.check_budget()?;
            let result = self.request(purpose, &conversation);
            if let Err(ModelError::KeyRefused(_)) = result {
                self.budget.refuse(self.model.settings.key.clone());
                self.usage.was_cut_off = true;
            }
            let (spent, cost) = (self.spent, self.usage.cost.unwrap_or_default());
            self.count(&conversation, result.as_ref().ok());
            (self.budget).spend(
                self.spent - spent,
                self.usage.cost.unwrap_or_default() - cost,
            );
            let reply = only_whole(result.map_err(explain)?, &self.model)?;
            let content = Observation::Content(reply.turn.text.clone());
            Ok((reply, content))
        })
    }

    fn request(
        &mut self,
        purpose: Purpose,
        conversation: &Conversation,
    ) -> Result<Reply, ModelError> {
        let (gate, masker) = (&self.gate, self.gate.masker());
        let send = |kind: fn(String) -> EventKind, text: String| {
            if !text.is_empty() {
                gate.send(kind(text));
            }
        };
        let (mut reply, mut reasoning) = (ReplyStream::default(), ReplyStream::default());
        let mut watch = |streaming: Streaming| match streaming {
            Streaming::Reasoning(text) => send(EventKind::Reasoning, reasoning.push(text, masker)),
            Streaming::Warning(text) => gate.warn(text),
            Streaming::Text(text) => {
                send(EventKind::Reasoning, reasoning.finish(masker));
                send(EventKind::Reply, reply.push(text, masker));
            }
            Streaming::Retrying(retry) => {
                (reply, reasoning) = Default::default();
                gate.send(EventKind::Retrying(retry));
            }
        };
        let result = (self.model).complete(purpose.name(), conversation, gate.cancel(), &mut watch);
        send(EventKind::Reasoning, reasoning.finish(masker));
        send(EventKind::Reply, reply.finish(masker));
        result
    }

    fn check_limits(&self) -> Result<(), Fault> {
        let Limits { tokens, cost, .. } = self.limits;
        let why = if self.requests_left() == 0 {
            let requests = self.usage.requests;
            format!("stopped after {requests} model requests. Raise --max-steps to allow more.")
        } else if let Some(limit) = tokens.filter(|&limit| self.spent >= limit) {
            let spent = self.spent;
            format!("stopped at {spent} tokens, since --max-tokens is {limit}.")
        } else if cost.is_some() && self.model.settings.prices_at(0).is_none() {
            "--max-cost needs the model's prices. Set llm.prices, or use --max-tokens.".to_owned()
        } else if cost.is_some() && self.spent > 0 && self.usage.cost.is_none() {
            "--max-cost cannot be kept, since the server counts no tokens. Use --max-tokens."
                .to_owned()
        } else if let Some((limit, spent)) = cost
            .zip(self.usage.cost)
            .filter(|(limit, spent)| spent >= limit)
        {
            format!("stopped at a cost of {spent:.4}, since --max-cost is {limit}.")
        } else {
            return Ok(());
        };
        Err(FaultKind::OverBudget.because(why))
    }

    fn check_budget(&mut self) -> Result<(), Fault> {
        let (budget, settings) = (&self.budget, &self.model.settings);
        let unpriced = budget.require_prices(settings).err();
        budget.await_first_answer(self.gate.cancel());
        let stop_reason = unpriced
            .map(|error| error.to_string())
            .or(budget.stop_reason(&settings.key));
        self.usage.was_cut_off |= stop_reason.is_some();
        stop_reason.map_or(Ok(()), |why| Err(FaultKind::OverBudget.because(why)))
    }

    fn count(&mut self, conversation: &Conversation, reply: Option<&Reply>) {
        self.usage.requests += 1;
        let Some(reply) = reply else { return };
        let mut cost = None;
        let tokens = match &reply.usage {
            Some(counted) => {
                let prices = self.model.settings.prices_at(counted.input_tokens);
                let used = Usage::of(counted, prices);
                (self.usage, cost) = (self.usage.plus(used), used.cost);
                counted.input_tokens.saturating_add(counted.output_tokens)
            }
            None => estimated_tokens(conversation.size() + reply.turn.text.len()),
        };
        self.spent = self.spent.saturating_add(tokens);
        self.gate.send(EventKind::Spent { tokens, cost });
    }
}

impl Usage {
    /// The tokens and the cost of one reply.
    fn of(counted: &chat::Usage, prices: Option<Prices>) -> Self {
        let tokens = Self {
            input_tokens: counted.input_tokens,
            cached_input_tokens: counted.cached_input_tokens,
            cache_write_tokens: counted.cache_write_tokens,
            output_tokens: counted.output_tokens,
            ..Self::default()
        };
        Self {
            cost: prices.map(|prices| tokens.cost_at(prices)),
            ..tokens
        }
    }

    fn cost_at(&self, prices: Prices) -> f64 {
        /// The usual price of a cache write, relative to plain input.
        const CACHE_WRITE_FACTOR: f64 = 1.25;
        let (read, written) = (self.cached_input_tokens, self.cache_write_tokens);
        let fresh = (self.input_tokens.saturating_sub(read)).saturating_sub(written);
        let write_price = (prices.cache_write).unwrap_or(prices.input * CACHE_WRITE_FACTOR);
        let parts = [
            (fresh, prices.input),
            (read, prices.cached_input.unwrap_or(prices.input)),
            (written, write_price),
            (self.output_tokens, prices.output),
        ];
        let millionths = parts.iter().map(|&(tokens, price)| tokens as f64 * price);
        millionths.sum::<f64>() / 1e6
    }
}

fn explain(error: ModelError) -> Fault {
    match error {
        ModelError::Interrupted => Fault::cancelled(),
        ModelError::ContextTooLong(words) => FaultKind::ContextTooLong
            .because(format!("the prompt is too long for the model: {words}")),
        ModelError::KeyRefused(cause) => FaultKind::KeyRefused.because(cause),
        ModelError::Failed(cause) => FaultKind::ModelFailed.because(cause),
    }
}

fn only_whole(reply: Reply, model: &Model) -> Result<Reply, Fault> {
    match reply.stop {
        StopReason::Complete | StopReason::ToolUse => Ok(reply),
        StopReason::Length => Err(FaultKind::ReplyCutOff.because(model.explain_cut_off(&reply))),
        StopReason::Refusal => {
            Err(FaultKind::ModelDeclined.because(Model::explain_refusal(&reply)))
        }
    }
}

fn text_of(message: &Message) -> String {
    match message {
        Message::User(text) => text.clone(),
        Message::Assistant(turn) => turn.text.clone(),
        Message::ToolResults(results) => {
            let texts: Vec<_> = results.iter().map(|it| it.content.as_str()).collect();
            texts.join("\n")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_price() {
        let usage = Usage {
            input_tokens: 7_000_000,
            cached_input_tokens: 2_000_000,
            cache_write_tokens: 4_000_000,
            output_tokens: 1_000_000,
            ..Usage::default()
        };
        let prices = |cache_write| Prices {
            input: 4.0,
            cached_input: Some(0.5),
            cache_write,
            output: 100.0,
        };
        assert_eq!(usage.cost_at(prices(None)), 4.0 + 1.0 + 20.0 + 100.0);
        assert_eq!(usage.cost_at(prices(Some(8.0))), 4.0 + 1.0 + 32.0 + 100.0);
    }
}
