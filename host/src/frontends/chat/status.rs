//! The line below the input.

use console::{measure_text_width, truncate_str};

use super::menu::one_line;
use crate::config::Mode;
use crate::frontends::view::stream::Stream;
use crate::frontends::view::{counted, tokens};

#[derive(Default)]
pub struct Status {
    pub model: String,
    pub mode: Option<Mode>,
    pub branch: Option<String>,
    pub used_tokens: u64,
    pub context_tokens: Option<u32>,
    pub cost: Option<f64>,
    /// The user's own prices may be in any currency.
    pub has_own_prices: bool,
    pub jobs: usize,
}

impl Status {
    /// On a narrow screen the names are cut, so that the figures stay.
    pub fn line(&self, width: usize) -> String {
        let Some(mode) = self.mode else {
            return String::new();
        };
        let is_narrow = width < 80;
        let context = match self.context_tokens.filter(|size| *size > 0) {
            Some(size) => Some(format!(
                "{}%{}",
                self.used_tokens.saturating_mul(100).div_ceil(size.into()),
                if is_narrow { "" } else { " of context" }
            )),
            None => (self.used_tokens > 0).then(|| format!("{} tokens", tokens(self.used_tokens))),
        };
        let cost = self.cost.map(|cost| {
            let sign = if self.has_own_prices { "cost " } else { "$" };
            format!("{sign}{cost:.*}", if cost < 0.01 { 4 } else { 2 })
        });
        let figures = [
            context,
            cost,
            (self.jobs > 0).then(|| counted(self.jobs, "job")),
        ];
        let figures = String::from_iter(figures.into_iter().flatten().map(|it| format!(" · {it}")));
        let room = width.saturating_sub(measure_text_width(&format!("   · {mode} · {figures} ")));
        let (model, branch) = (
            one_line(&self.model),
            one_line(self.branch.as_deref().unwrap_or_default()),
        );
        let branch = truncate_str(
            &branch,
            room.saturating_sub(measure_text_width(&model))
                .max(room / 3)
                .max(1),
            "…",
        );
        let model = truncate_str(
            &model,
            room.saturating_sub(measure_text_width(&branch)).max(1),
            "…",
        );
        let (dim, separator) = (
            Stream::Out.style().dim(),
            if branch.is_empty() { "" } else { " · " },
        );
        let emphasis = if mode.writes() {
            Stream::Out.style().magenta()
        } else {
            dim.clone()
        };
        let (before, after) = (
            format!("{model} · "),
            format!("{separator}{branch}{figures}"),
        );
        format!(
            "  {}{}{}",
            dim.apply_to(before),
            emphasis.apply_to(mode),
            dim.apply_to(after)
        )
    }
}
