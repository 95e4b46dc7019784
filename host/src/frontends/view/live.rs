//! The line of the step that is under way, redrawn in place.

use std::time::{Duration, Instant};

use console::truncate_str;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::stream::Stream;

const TEMPLATE: &str = "{spinner:.cyan} {prefix}  {clock:.dim}{msg}";
/// The last is for a line that has ended.
pub const SPINNER: &str = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ ";

/// A progress bar. It is erased when it is dropped.
pub struct LiveLine(ProgressBar);

impl LiveLine {
    pub fn start(label: &str) -> Self {
        let bar = ProgressBar::new_spinner().with_prefix(fitted(label, 10));
        let line = Self(bar);
        line.set_clock(seconds);
        line.0.enable_steady_tick(Duration::from_millis(100));
        line
    }

    /// Shows lines below the step: a command's latest, or the end of a reply.
    pub fn show<'a>(&self, lines: impl IntoIterator<Item = &'a str>) {
        let dim = Stream::Err.style().dim();
        let lines = lines.into_iter().map(|line| {
            format!(
                "\n  {}",
                dim.apply_to(fitted(&line.replace('\t', "    "), 3))
            )
        });
        self.0.set_message(lines.collect::<String>());
    }

    /// Shows the time left of `wait` in place of the time spent, until it has passed.
    pub fn count_down(&self, wait: Duration) {
        let end = Instant::now() + wait;
        self.set_clock(
            move |elapsed| match end.checked_duration_since(Instant::now()) {
                Some(left) => format!("retrying in {} s", left.as_secs() + 1),
                None => seconds(elapsed),
            },
        );
    }

    /// Hides the line while `print` writes.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }

    fn set_clock(&self, clock: impl Fn(Duration) -> String + Clone + Send + Sync + 'static) {
        let style = ProgressStyle::with_template(TEMPLATE)
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let write = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            out.write_str(&clock(state.elapsed())).unwrap_or_default()
        };
        self.0
            .set_style(style.with_key("clock", write).tick_chars(SPINNER));
    }
}

impl Drop for LiveLine {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

pub fn seconds(elapsed: Duration) -> String {
    humantime::format_duration(Duration::from_secs(elapsed.as_secs())).to_string()
}

fn fitted(text: &str, margin: usize) -> String {
    truncate_str(
        text,
        Stream::Err
            .width()
            .unwrap_or(80)
            .saturating_sub(margin)
            .max(4),
        "…",
    )
    .into_owned()
}
