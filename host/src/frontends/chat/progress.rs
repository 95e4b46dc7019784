//! One request on the screen: what has ended is printed, and what is under way is in live lines.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::menu::one_line;
use super::screen::Screen;
use super::steps::{self, quoted};
use super::terminal::Terminal;
use crate::base::escapes::strip_escapes;
use crate::frontends::view::live::{SPINNER, seconds};
use crate::frontends::view::markdown::Markdown;
use crate::frontends::view::stream::{Stream, wrap};
use crate::frontends::view::{self, Verbosity};
use crate::gate::{Action, EventKind, Step, Usage};
use crate::session::step::{self, Description, FinishedStep, Mark, StepKind};
use crate::session::{Outcome, Report};

const OUT: Stream = Stream::Out;
/// The number of lines of an unfinished paragraph, table or code block that are in view.
const REPLY_LINES: usize = 8;
const REASONING_LINES: usize = 3;
const SPINNER_PACE: Duration = Duration::from_millis(100);

pub struct Progress {
    verbosity: Verbosity,
    began: Instant,
    /// The step under way, and when it began.
    step: Option<(String, Instant)>,
    output: String,
    reasoning: String,
    reply: Markdown,
    /// The reply's lines that may still change, until the next piece comes.
    unsettled: Option<Vec<String>>,
    has_replied: bool,
    /// Whether an empty line has to set the next step off from the text above it.
    follows_text: bool,
    /// The step that a question has shown.
    pub presented: Option<u64>,
    pub is_stopping: bool,
}

impl Progress {
    pub fn new(verbosity: Verbosity) -> Self {
        Self {
            verbosity,
            began: Instant::now(),
            step: None,
            output: String::new(),
            reasoning: String::new(),
            reply: Markdown::default(),
            unsettled: None,
            has_replied: false,
            follows_text: true,
            presented: None,
            is_stopping: false,
        }
    }

    pub fn take_in(&mut self, event: EventKind, screen: &mut Screen) {
        let (finished, is_verbose) = (
            FinishedStep::of(&event),
            self.verbosity == Verbosity::Verbose,
        );
        let mut is_diff_known = false;
        match event {
            EventKind::Started(step)
            | EventKind::ApprovalResolved {
                step,
                rejection: None,
            } => self.begin(&step),
            EventKind::Completed { step, .. } | EventKind::Failed { step, .. } => {
                is_diff_known = self.presented == Some(step.id);
                if matches!(step.action, Action::Complete { .. }) {
                    self.end_reply(screen);
                }
                match step::describe(&step) {
                    Some(described) if described.takes_time() => {
                        (self.step, self.output) = (None, String::new())
                    }
                    Some(described) if step.is_routine && is_verbose => {
                        view::note(&described.title)
                    }
                    _ => {}
                }
            }
            EventKind::Reply(text) => {
                self.unsettled = None;
                let settled = self.reply.push(&text, Terminal::size().0 - 1);
                self.print_reply(&settled);
            }
            EventKind::Reasoning(text) => self.reasoning += &text,
            EventKind::Output(lines) => self.output = lines,
            EventKind::Spent { tokens, cost } => {
                screen.status.used_tokens = tokens;
                screen.status.cost = Usage::total_cost(screen.status.cost, cost);
            }
            EventKind::ModeChanged(mode) => {
                screen.status.mode = Some(mode);
                self.note(&view::describe_mode(mode));
            }
            EventKind::Retrying(retry) => {
                self.end_reply(screen);
                view::warning(&view::describe_retry(&retry));
            }
            EventKind::Warning(text) => view::warning(&text),
            EventKind::Recovered { goal, lines } => {
                view::warning(&view::describe_recovery(&goal, &lines))
            }
            EventKind::Notice(text) => self.note(&text),
            EventKind::Detail(text) if is_verbose => self.note(&text),
            _ => {}
        }
        if let Some(finished) = finished {
            if self.verbosity != Verbosity::Quiet {
                self.set_off();
                steps::print(&finished, is_diff_known);
            }
            screen.steps.add(finished);
        }
    }

    /// Something else has been printed, from which the next step is set off.
    pub fn follow_text(&mut self) {
        self.follows_text = true;
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn live_lines(&mut self) -> Vec<String> {
        let (width, dim) = (Terminal::size().0, OUT.style().dim());
        let unsettled = self
            .unsettled
            .get_or_insert_with(|| self.reply.rest(width - 1));
        let mut lines = unsettled[unsettled.len().saturating_sub(REPLY_LINES)..].to_vec();
        let is_thinking = lines.is_empty();
        lines.extend((self.follows_text || !lines.is_empty()).then(String::new));
        let (label, since) = match &self.step {
            _ if self.is_stopping => ("stopping", self.began),
            Some((label, since)) => (label.as_str(), *since),
            None => ("working", self.began),
        };
        let turn = self.began.elapsed().div_duration_f64(SPINNER_PACE) as usize;
        let sign = SPINNER
            .trim_end()
            .chars()
            .cycle()
            .nth(turn % 10)
            .unwrap_or(' ');
        let clock = format!("{} · Esc stops", seconds(since.elapsed()));
        let label = console::truncate_str(label, width.saturating_sub(clock.len() + 5).max(1), "…");
        lines.push(format!(
            "{} {label}  {}",
            OUT.style().cyan().apply_to(sign),
            dim.apply_to(clock)
        ));
        lines.extend(
            strip_escapes(&self.output)
                .lines()
                .map(|line| quoted(line, width)),
        );
        if is_thinking {
            let recent = &self.reasoning[self
                .reasoning
                .floor_char_boundary(self.reasoning.len().saturating_sub(2000))..];
            let paragraph = one_line(recent.trim().rsplit("\n\n").next().unwrap_or_default());
            let wrapped = wrap(&paragraph, width - 1, "  ", "  ");
            let latest = wrapped
                .iter()
                .skip(wrapped.len().saturating_sub(REASONING_LINES));
            lines.extend(
                latest
                    .filter(|line| !line.trim().is_empty())
                    .map(|line| dim.clone().italic().apply_to(line).to_string()),
            );
        }
        lines
    }

    /// Prints the end of a turn.
    pub fn conclude(&mut self, report: &Report) {
        if !self.has_replied {
            self.print_reply(&Markdown::whole(&report.answer, Terminal::size().0 - 1));
        }
        match (&report.patch, &report.error) {
            (None, _) if report.was_cancelled => {
                view::note("\nInterrupted. The turn changed no file.")
            }
            (_, Some(error)) => {
                view::say("");
                view::error(error);
            }
            (Some(patch), None) if report.outcome == Outcome::Proposed => {
                view::say("");
                view::say_patch(patch);
            }
            (_, None) => {}
        }
        if report.patch.is_some() || !report.notes.is_empty() {
            print_verdict(report, self.verbosity);
        }
    }

    fn begin(&mut self, step: &Arc<Step>) {
        if let Some(Description { kind, title }) =
            step::describe(step).filter(Description::takes_time)
        {
            let label = if kind == StepKind::Model {
                "thinking".to_owned()
            } else {
                one_line(&title)
            };
            self.step = Some((label, Instant::now()));
        }
    }

    fn end_reply(&mut self, screen: &mut Screen) {
        let rest = std::mem::take(&mut self.reply).rest(Terminal::size().0 - 1);
        self.unsettled = None;
        self.print_reply(&rest);
        screen.steps.add(FinishedStep {
            kind: StepKind::Model,
            title: "the model's reasoning".to_owned(),
            mark: Mark::Done,
            detail: String::new(),
            output: std::mem::take(&mut self.reasoning),
        });
    }

    fn print_reply(&mut self, lines: &[String]) {
        if !lines.is_empty() {
            (self.has_replied, self.follows_text) = (true, true);
            OUT.write(&(lines.join("\n") + "\n"));
        }
    }

    fn note(&mut self, text: &str) {
        if self.verbosity != Verbosity::Quiet {
            self.set_off();
            view::note(&OUT.wrapped(text, ""));
        }
    }

    fn set_off(&mut self) {
        if std::mem::take(&mut self.follows_text) {
            view::say("");
        }
    }
}

pub fn print_verdict(report: &Report, verbosity: Verbosity) {
    let next = match report.outcome {
        Outcome::Failing => Some(view::AFTER_FAILING),
        Outcome::Proposed => Some("`brass-agent apply` writes and checks this patch"),
        _ => None,
    };
    let rows = view::summary_rows(
        report,
        verbosity == Verbosity::Verbose,
        next.map(str::to_owned),
    );
    let took = (!report.duration.is_zero()).then(|| view::duration(report.duration));
    steps::print_verdict(report.outcome, &took.unwrap_or_default(), rows);
}
