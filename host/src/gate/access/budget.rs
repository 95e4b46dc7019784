//! The budget that the turns of a batch share, however many run at once.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use crate::base::{Cancel, lock};
use crate::config::ModelSettings;

/// The longest time that other turns wait for the first answer. A server refuses a bad key at once.
const FIRST_ANSWER_WAIT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct SharedBudget {
    max_tokens: Option<u64>,
    max_cost: Option<f64>,
    spent: Mutex<Spent>,
    answered: Condvar,
}

#[derive(Default)]
struct Spent {
    tokens: u64,
    cost: f64,
    /// The keys that a server refused. An item may have a key of its own, whose refusal does not
    /// affect the others.
    refused_keys: HashSet<Option<String>>,
    first_request: Option<Instant>,
    has_answer: bool,
}

impl SharedBudget {
    pub fn new(max_tokens: Option<u64>, max_cost: Option<f64>) -> Self {
        Self {
            max_tokens,
            max_cost,
            ..Self::default()
        }
    }

    /// Fails if there is a cost limit but no prices to count with.
    pub fn require_prices(&self, model: &ModelSettings) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.max_cost.is_none() || model.prices_at(0).is_some(),
            "--batch-max-cost needs the prices of {}. Set llm.prices in your config.",
            model.model
        );
        Ok(())
    }

    /// The reason why no further request may be sent with this key, if there is one.
    pub fn stop_reason(&self, key: &Option<String>) -> Option<String> {
        let spent = lock(&self.spent);
        let (tokens, cost) = (spent.tokens, spent.cost);
        if spent.refused_keys.contains(key) {
            Some("the server refused the key.".to_owned())
        } else if let Some(limit) = self.max_tokens.filter(|&limit| tokens >= limit) {
            Some(format!(
                "the batch has used {tokens} tokens, and --batch-max-tokens is {limit}."
            ))
        } else {
            let limit = self.max_cost.filter(|&limit| cost >= limit)?;
            Some(format!(
                "the batch has cost {cost:.4}, and --batch-max-cost is {limit}."
            ))
        }
    }

    /// Lets the batch's first request go alone, so that a wrong key is tried once.
    pub(super) fn await_first_answer(&self, cancel: &Cancel) {
        let mut spent = lock(&self.spent);
        let Some(sent) = spent.first_request else {
            return spent.first_request = Some(Instant::now());
        };
        while !spent.has_answer && sent.elapsed() < FIRST_ANSWER_WAIT && !cancel.is_set() {
            let waited = self.answered.wait_timeout(spent, Cancel::POLL_INTERVAL);
            spent = waited.unwrap_or_else(|poisoned| poisoned.into_inner()).0;
        }
    }

    pub(super) fn refuse(&self, key: Option<String>) {
        lock(&self.spent).refused_keys.insert(key);
    }

    /// Counts a finished request, successful or not.
    pub(super) fn spend(&self, tokens: u64, cost: f64) {
        let mut spent = lock(&self.spent);
        spent.tokens = spent.tokens.saturating_add(tokens);
        spent.cost += cost;
        spent.has_answer = true;
        self.answered.notify_all();
    }
}
