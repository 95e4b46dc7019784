//! Distinguishes a model that repeats itself from one that tests again after each change.

use std::collections::{BTreeMap, BTreeSet};

use crate::lookup::fingerprint;
use brass_agent_sdk::planner::ToolCall;

#[derive(Default)]
pub struct Repeats {
    /// How often each call was made since the last new action.
    counts: BTreeMap<String, u32>,
    /// The calls that may have changed something. Repeating one does not count as a new action.
    actions: BTreeSet<String>,
}

impl Repeats {
    pub fn times_made(&self, call: &ToolCall) -> u32 {
        self.counts.get(&fingerprint(call)).copied().unwrap_or(0)
    }

    pub fn record(&mut self, call: &ToolCall, has_acted: bool) {
        let call = fingerprint(call);
        if has_acted && self.actions.insert(call.clone()) {
            self.counts.clear();
        }
        *self.counts.entry(call).or_default() += 1;
    }
}
