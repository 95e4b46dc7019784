//! Distinguishes a model that repeats itself from one that tests again after each change, or waits for
//! something that moves on.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};

use crate::lookup::fingerprint;
use brass_agent_sdk::planner::ToolCall;

#[derive(Default)]
pub struct Repeats {
    /// The digest of each call's last answer, and how often in a row it came since the last new action.
    answers: BTreeMap<String, (u64, u32)>,
    /// The calls that may have changed something. Repeating one does not count as a new action.
    actions: BTreeSet<String>,
}

impl Repeats {
    pub fn times_made(&self, call: &ToolCall) -> u32 {
        self.answers
            .get(&fingerprint(call))
            .map_or(0, |&(_, times)| times)
    }

    pub fn record(&mut self, call: &ToolCall, answer: &str, has_acted: bool) {
        let (call, answer) = (fingerprint(call), digest(answer));
        if has_acted && self.actions.insert(call.clone()) {
            self.answers.clear();
        }
        let (last, times) = self.answers.entry(call).or_default();
        (*last, *times) = (answer, if *last == answer { *times + 1 } else { 1 });
    }
}

/// Durations are left out, since they differ between any two runs of a test.
fn digest(answer: &str) -> u64 {
    let (mut hasher, mut follows_label) = (DefaultHasher::new(), false);
    for word in answer.split_ascii_whitespace() {
        let unit = word
            .trim_matches(['(', ')', ','])
            .trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
        if !follows_label && !matches!(unit, "s" | "ms") {
            hasher.write(word.as_bytes());
        }
        follows_label = word.starts_with("duration_ms");
    }
    hasher.finish()
}
