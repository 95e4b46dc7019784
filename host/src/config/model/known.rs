//! The prices and context windows of the main vendors' models, as the vendors list them.
//!
//! The figures are those of models.dev and the npm package `@earendil-works/pi-ai`, both under the
//! MIT licence.

use super::{COMPATIBLE, GOOGLE, RESPONSES};
use crate::config::schema::Prices;

/// The day on which the figures held.
pub const AS_OF: &str = "2026-12-21";

/// A model of the table. Each of them takes pictures.
#[derive(Clone, Copy)]
pub struct KnownModel {
    pub context_tokens: u32,
    prices: Dollars,
    /// The prices of a request with more input tokens than this.
    long: Option<(u64, Dollars)>,
}

/// The price of a million tokens: input, cached input, cache writes and output.
type Dollars = [f64; 4];

const MILLION: u32 = 1_000_000;
const GEMINI_TOKENS: u32 = 1 << 20;

#[rustfmt::skip]
const ANTHROPIC: &[(&[&str], KnownModel)] = &[
    (&["claude-fable-5"], flat(MILLION, [10.0, 1.0, 12.5, 50.0])),
    (&["claude-fable-5-1"], flat(MILLION, [10.0, 0.25, 12.5, 50.0])),
    (&["claude-fable-5-2"], flat(MILLION, [8.0, 0.2, 10.0, 40.0])),
    (&["claude-opus-4-5", "claude-opus-4-5-20251101"], flat(200_000, [5.0, 0.5, 6.25, 25.0])),
    (&["claude-opus-4-6", "claude-opus-4-7", "claude-opus-4-8", "claude-opus-5"], flat(MILLION, [5.0, 0.5, 6.25, 25.0])),
    (&["claude-opus-5-5", "claude-opus-5-6"], flat(MILLION, [4.0, 0.2, 5.0, 20.0])),
    (&["claude-sonnet-4-6"], flat(MILLION, [3.0, 0.3, 3.75, 15.0])),
    (&["claude-sonnet-5"], flat(MILLION, [2.0, 0.2, 2.5, 10.0])),
    (&["claude-sonnet-5-5", "claude-sonnet-5-6"], flat(MILLION, [2.0, 0.1, 2.5, 10.0])),
    (&["claude-haiku-4-5", "claude-haiku-4-5-20251001"], flat(200_000, [1.0, 0.1, 1.25, 5.0])),
    (&["claude-haiku-5-5"], KnownModel {
        long: Some((100_000, [0.5, 0.05, 0.625, 2.5])),
        ..flat(MILLION, [0.1, 0.01, 0.125, 0.5])
    }),
];

#[rustfmt::skip]
const OPENAI: &[(&[&str], KnownModel)] = &[
    (&["gpt-4.1"], flat(1_047_576, [2.0, 0.5, 2.0, 8.0])),
    (&["gpt-4.1-mini"], flat(1_047_576, [0.4, 0.1, 0.4, 1.6])),
    (&["gpt-5.1"], flat(GPT_TOKENS, [1.25, 0.125, 1.25, 10.0])),
    (&["gpt-5.2", "gpt-5.3-codex"], flat(GPT_TOKENS, [1.75, 0.175, 1.75, 14.0])),
    (&["gpt-5.4"], gpt([2.5, 0.25, 2.5, 15.0])),
    (&["gpt-5.4-mini"], flat(GPT_TOKENS, [0.75, 0.075, 0.75, 4.5])),
    (&["gpt-5.4-nano"], flat(GPT_TOKENS, [0.2, 0.02, 0.2, 1.25])),
    (&["gpt-5.5"], gpt([5.0, 0.5, 5.0, 30.0])),
    (&["gpt-5.6-luna"], gpt([0.2, 0.02, 0.25, 1.2])),
    (&["gpt-5.6-terra"], gpt([2.0, 0.2, 2.5, 12.0])),
    (&["gpt-5.6-sol"], gpt([4.0, 0.4, 5.0, 20.0])),
    (&["gpt-6-luna"], gpt([0.1, 0.01, 0.125, 0.5])),
    (&["gpt-6.1-terra"], gpt([1.0, 0.05, 1.25, 5.0])),
    (&["gpt-6-sol"], gpt([2.0, 0.2, 2.5, 10.0])),
    (&["gpt-6.1-sol", "gpt-6.2-sol"], gpt([2.0, 0.1, 2.5, 10.0])),
    (&["gpt-6-astra"], gpt([10.0, 1.0, 12.5, 50.0])),
    (&["gpt-6.2-astra", "gpt-6.3-astra"], gpt([8.0, 0.4, 10.0, 40.0])),
];

#[rustfmt::skip]
const GEMINI: &[(&[&str], KnownModel)] = &[
    (&["gemini-3.1-flash-lite"], flat(GEMINI_TOKENS, [0.25, 0.025, 0.25, 1.5])),
    (&["gemini-3.5-flash-lite"], flat(GEMINI_TOKENS, [0.3, 0.03, 0.3, 2.5])),
    (&["gemini-3.5-flash"], flat(GEMINI_TOKENS, [1.5, 0.15, 1.5, 9.0])),
    (&["gemini-3.6-flash", "gemini-3.7-flash", "gemini-3.8-flash"], flat(GEMINI_TOKENS, [1.5, 0.15, 1.5, 7.5])),
    (&["gemini-3.1-pro-preview"], KnownModel {
        long: Some((200_000, [4.0, 0.4, 4.0, 18.0])),
        ..flat(GEMINI_TOKENS, [2.0, 0.2, 2.0, 12.0])
    }),
    (&["gemini-4-hydrogen"], flat(GEMINI_TOKENS, [1.5, 0.075, 1.5, 7.5])),
    (&["gemini-4-neon"], flat(GEMINI_TOKENS, [3.0, 0.15, 3.0, 15.0])),
    (&["gemini-4-argon", "gemini-4-carbon"], flat(GEMINI_TOKENS, [4.0, 0.2, 4.0, 20.0])),
];

/// The input that GPT-5 and later take at their usual price.
const GPT_TOKENS: u32 = 272_000;

impl KnownModel {
    /// Only an exact name counts, since a similar one may cost ten times as much.
    pub fn find(provider: &str, model: &str) -> Option<Self> {
        let vendors: &[_] = match provider {
            "anthropic" => &[ANTHROPIC],
            RESPONSES => &[OPENAI],
            GOOGLE => &[GEMINI],
            COMPATIBLE => &[ANTHROPIC, OPENAI, GEMINI],
            _ => &[],
        };
        let mut rows = vendors.iter().copied().flatten();
        Some(rows.find(|(names, _)| names.contains(&model))?.1)
    }

    /// The models of the vendor whose own provider this is.
    pub fn names_at(provider: &str) -> Vec<&'static str> {
        let rows = match provider {
            "anthropic" => ANTHROPIC,
            RESPONSES => OPENAI,
            GOOGLE => GEMINI,
            _ => &[],
        };
        rows.iter().flat_map(|(names, _)| *names).copied().collect()
    }

    /// The prices of a request with this many input tokens.
    pub fn prices(&self, input_tokens: u64) -> Prices {
        let long = self.long.filter(|(start, _)| input_tokens > *start);
        let [input, cached, written, output] = long.map_or(self.prices, |(_, prices)| prices);
        Prices {
            input,
            cached_input: Some(cached),
            cache_write: Some(written),
            output,
        }
    }
}

const fn flat(context_tokens: u32, prices: Dollars) -> KnownModel {
    KnownModel {
        context_tokens,
        prices,
        long: None,
    }
}

/// Past its usual window, input costs twice as much and output half as much again.
const fn gpt(prices @ [input, cached, written, output]: Dollars) -> KnownModel {
    let long = [input * 2.0, cached * 2.0, written * 2.0, output * 1.5];
    KnownModel {
        long: Some((GPT_TOKENS as u64, long)),
        ..flat(GPT_TOKENS, prices)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_request_has_its_own_price_and_a_near_name_has_none() {
        let sol = KnownModel::find(RESPONSES, "gpt-6.2-sol").unwrap();
        assert_eq!(
            [272_000, 272_001].map(|it| sol.prices(it).output),
            [10.0, 15.0]
        );
        assert!(KnownModel::find(RESPONSES, "gpt-6.2").is_none());
        assert!(KnownModel::find("ollama", "gpt-6.2-sol").is_none());
    }
}
