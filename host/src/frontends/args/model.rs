//! The flags that choose the model and limit its use.

use clap::Args;

use crate::config::Language;

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// anthropic, openai, openai-compatible, openai-responses, google, ollama, fake, or a plugin
    #[arg(long, global = true, value_name = "NAME")]
    pub provider: Option<String>,
    /// The model's name at the provider
    #[arg(long, global = true, value_name = "NAME")]
    pub model: Option<String>,
    /// How hard the model thinks, such as low, medium or high
    #[arg(long, global = true, value_name = "LEVEL", value_parser = ["none", "minimal", "low", "medium", "high", "xhigh", "max"], hide_possible_values = true)]
    pub effort: Option<String>,
    /// pipeline (the default), explore, agent, or a plugin
    #[arg(long, global = true, value_name = "NAME")]
    pub planner: Option<String>,
    /// Stop after this many model requests [default: 40, or 200 for the agent]
    #[arg(long, global = true, value_name = "N")]
    pub max_steps: Option<u32>,
    /// Send no further request once this many tokens are used
    #[arg(long, global = true, value_name = "N")]
    pub max_tokens: Option<u64>,
    /// Send no further request once the run has cost this much, in dollars or by llm.prices
    #[arg(long, global = true, value_name = "AMOUNT", value_parser = amount)]
    pub max_cost: Option<f64>,
    /// Start afresh up to this many times, until the checks prove a change
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    pub attempts: u32,
    /// The language of the answer
    #[arg(long, global = true)]
    pub language: Option<Language>,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = text
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it > 0.0);
    amount.ok_or("give a number above zero, such as 0.50")
}
