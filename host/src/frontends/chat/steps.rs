//! Prints a finished step and a verdict, and keeps each step whole for the pager.

use std::collections::VecDeque;

use console::{measure_text_width, truncate_str};

use super::menu::{Item, one_line};
use super::terminal::Terminal;
use crate::base::counted;
use crate::base::escapes::strip_escapes;
use crate::frontends::view::console::{failure_lines, marked_line};
use crate::frontends::view::stream::{Stream, wrap};
use crate::frontends::view::{diff, summary};
use crate::session::Outcome;
use crate::session::step::{FinishedStep, Mark, StepKind};

const OUT: Stream = Stream::Out;
const OUTPUT_LINES: usize = 4;
const DIFF_LINES: usize = 40;
const KEPT_STEPS: usize = 200;

#[derive(Default)]
pub struct StepLog {
    /// The latest comes first.
    steps: VecDeque<FinishedStep>,
    /// How many have come since the list was made.
    since_listed: usize,
}

impl StepLog {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn add(&mut self, step: FinishedStep) {
        if !step.output.trim().is_empty() {
            self.steps.push_front(step);
            self.steps.truncate(KEPT_STEPS);
            self.since_listed += 1;
        }
    }

    /// Lists the steps. Their places hold for [`Self::whole`] while more come.
    pub fn freeze(&mut self) -> Vec<Item> {
        self.since_listed = 0;
        let item = |step: &FinishedStep| {
            Item::new(&step.title, counted(step.output.lines().count(), "line"))
        };
        self.steps.iter().map(item).collect()
    }

    pub fn whole(&self, place: usize) -> Option<String> {
        let step = self.steps.get(place + self.since_listed)?;
        let body = if is_diff(step) {
            diff::render(&step.output, OUT, true)
        } else {
            strip_escapes(&step.output).into_owned()
        };
        Some(format!(
            "{}\n\n{body}\n",
            marked_line(
                step.mark,
                &strip_escapes(&step.title),
                &one_line(&step.detail)
            )
        ))
    }
}

/// `is_diff_known` says that a question has just shown the step's diff.
pub fn print(step: &FinishedStep, is_diff_known: bool) {
    let (width, dim) = (Terminal::size().0, OUT.style().dim());
    let (title, detail) = (one_line(&step.title), one_line(&step.detail));
    // A reason often ends in the fix, so it is wrapped and not cut.
    let is_reason = measure_text_width(&detail) > width * 2 / 3;
    let beside = if is_reason { "" } else { &detail };
    let room = width.saturating_sub(measure_text_width(beside) + 5).max(12);
    let mut lines = vec![marked_line(
        step.mark,
        &truncate_str(&title, room, "…"),
        beside,
    )];
    let more = |count: usize| {
        dim.apply_to(format!(
            "  … {}; Ctrl-O shows all",
            counted(count, "more line")
        ))
        .to_string()
    };
    if is_reason {
        lines.extend(wrap(&truncate_str(&detail, 400, "…"), width, "  ", "  "));
    } else if is_diff(step) && !is_diff_known {
        let total = step.output.lines().count();
        let start = String::from_iter(step.output.split_inclusive('\n').take(DIFF_LINES));
        let rendered = diff::render(&start, OUT, true);
        let is_named = rendered.lines().next().is_some_and(|name| {
            title.strip_prefix("edit ") == Some(&console::strip_ansi_codes(name))
        });
        lines.extend(
            rendered
                .lines()
                .skip(is_named.into())
                .map(|line| format!("  {line}")),
        );
        lines.extend((total > DIFF_LINES).then(|| more(total - DIFF_LINES)));
    } else if step.kind == StepKind::Run && step.mark != Mark::NotDone {
        let output = strip_escapes(&step.output);
        let all = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty()));
        // A check that passes has nothing to add, while a model's command was run for its output.
        let shown = match step.mark {
            Mark::Failed => failure_lines(&output),
            _ if title.starts_with('$') => all[all.len().saturating_sub(OUTPUT_LINES)..].join("\n"),
            _ => String::new(),
        };
        let left_out = all.len().saturating_sub(shown.lines().count());
        lines.extend((left_out > 0 && !shown.is_empty()).then(|| more(left_out)));
        lines.extend(shown.lines().map(|line| quoted(line, width)));
    }
    OUT.write(&(lines.join("\n") + "\n"));
}

/// A line of outside text, set off from the host's own.
pub fn quoted(line: &str, width: usize) -> String {
    let line = format!("  │ {}", one_line(&line.replace('\t', "    ")));
    OUT.style()
        .dim()
        .apply_to(truncate_str(&line, width - 1, "…"))
        .to_string()
}

pub fn print_verdict(outcome: Outcome, detail: &str, rows: Vec<(&str, String)>) {
    let sign = match outcome {
        Outcome::Verified | Outcome::Reverted => '✓',
        Outcome::Answered | Outcome::Proposed | Outcome::Applied => '•',
        Outcome::Failing
        | Outcome::RolledBack
        | Outcome::Refused
        | Outcome::GaveUp
        | Outcome::Error => '✗',
    };
    let badge = summary::style_of(outcome)
        .reverse()
        .apply_to(format!(" {sign} {outcome} "));
    let rows = String::from_iter(summary::row_lines(rows).map(|line| line + "\n"));
    OUT.write(&format!(
        "\n{badge} {}\n{rows}",
        OUT.style().dim().apply_to(detail)
    ));
}

fn is_diff(step: &FinishedStep) -> bool {
    step.kind == StepKind::Edit && step.mark == Mark::Done && !step.output.is_empty()
}
