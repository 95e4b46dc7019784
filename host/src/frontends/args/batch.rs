//! The flags of a batch.

use std::path::PathBuf;

use clap::Args;

use super::shard::Shard;

#[derive(Args)]
#[command(next_help_heading = "Batches")]
pub struct BatchFlags {
    /// Run each goal of this file: one on each line, or JSON
    #[arg(long, value_name = "FILE")]
    pub batch_file: Option<PathBuf>,
    /// Stop at the first run that fails
    #[arg(long, overrides_with = "batch_continue_on_failure")]
    pub batch_stop_on_failure: bool,
    /// Go on after a run that fails
    #[arg(long)]
    pub batch_continue_on_failure: bool,
    /// Work in this many repositories at once, or make this many of --attempts at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: u16,
    /// Run share I of N, counted from 1
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Record each finished item here, and skip the items already recorded
    #[arg(long, value_name = "FILE")]
    pub batch_log: Option<PathBuf>,
    /// Send no further request once all items together have used this many tokens
    #[arg(long, value_name = "N")]
    pub batch_max_tokens: Option<u64>,
    /// Send no further request once all items together have cost this much
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    pub batch_max_cost: Option<f64>,
    /// Run the checks first, and ask no model if they pass; works for one goal too
    #[arg(long)]
    pub if_failing: bool,
}

impl BatchFlags {
    /// The first flag that was given and that a single run would have to ignore.
    pub fn only_for_batches(&self) -> Option<&'static str> {
        let flags = [
            ("--shard", self.shard.is_some()),
            ("--batch-log", self.batch_log.is_some()),
            ("--batch-max-tokens", self.batch_max_tokens.is_some()),
            ("--batch-max-cost", self.batch_max_cost.is_some()),
        ];
        (flags.into_iter()).find_map(|(flag, is_given)| is_given.then_some(flag))
    }
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = text
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it >= 0.0);
    amount.ok_or("expected an amount such as 2.50")
}
