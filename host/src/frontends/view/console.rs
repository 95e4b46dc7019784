//! The progress of a turn for a person: one line for each step that takes time.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::live::LiveLine;
use super::plain::{error_line, warning_line};
use super::question;
use super::sink::Sink;
use super::stream::Stream;
use crate::base::error_lines::is_error_line;
use crate::base::escapes::strip_escapes;
use crate::base::{Cancel, Workspace, duration, lock};
use crate::config::Mode;
use crate::context::distinct_errors;
use crate::edit::Patch;
use crate::effects::model::Retry;
use crate::gate::{
    Action, Choice, Event, EventKind, Fault, FaultKind, Frontend, Observation, PatchStage,
    Question, ShownPatch, Step,
};
use crate::session::step::{self, Description, Mark, StepKind};

const LIVE_REPLY_LINES: usize = 6;
const FAILURE_LINES: usize = 5;

pub struct Console {
    pub verbosity: Verbosity,
    pub sink: Sink,
    screen: Mutex<Screen>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verbosity {
    /// Only warnings and errors.
    Quiet,
    Normal,
    Verbose,
}

#[derive(Default)]
struct Screen {
    live: Option<LiveLine>,
    /// The end of the reply that is arriving; in a pipe, only its unfinished line.
    reply: String,
    /// The patch that a person was last asked about.
    shown_patch: Option<Arc<Patch>>,
    shown_errors: BTreeSet<String>,
}

impl Screen {
    /// Whether the output differs from the last failure's. The same errors are not shown twice.
    fn is_new_failure(&mut self, output: &str) -> bool {
        let errors = distinct_errors(output);
        let is_new = errors.is_empty() || errors != self.shown_errors;
        self.shown_errors = errors;
        is_new
    }
}

impl Frontend for Console {
    fn event(&self, event: Event) {
        match event.kind {
            EventKind::Warning(text) => self.warn(&text),
            EventKind::Recovered { goal, lines } => self.warn(&describe_recovery(&goal, &lines)),
            EventKind::Retrying(retry) => {
                self.count_down(retry.wait);
                self.warn(&describe_retry(&retry));
            }
            kind if self.shows_steps() => self.progress(kind),
            _ => {}
        }
    }

    fn ask(&self, question: Question, cancel: &Cancel) -> Choice {
        lock(&self.screen).live = None;
        if let Action::Apply(patch) = &question.step.action {
            lock(&self.screen).shown_patch = Some(Arc::clone(patch.unmasked()));
        }
        let _screen = self.sink.release();
        question::ask(&question, cancel)
    }
}

impl Console {
    pub fn new(verbosity: Verbosity, sink: Sink) -> Self {
        Self {
            verbosity,
            sink,
            screen: Mutex::default(),
        }
    }

    pub fn heading(&self, text: &str) {
        if self.shows_steps() {
            let text = Stream::Err.style().bold().apply_to(strip_escapes(text));
            self.print_line(&format!("\n{text}"));
        }
    }

    pub fn remark(&self, text: &str) {
        if self.shows_steps() {
            self.print_dim_line(text);
        }
    }

    pub fn warn(&self, text: &str) {
        self.print_line(&warning_line(&strip_escapes(text)));
    }

    pub fn error(&self, text: &str) {
        self.print_line(&error_line(&strip_escapes(text)));
    }

    /// Prints what was held back.
    pub fn release(&self) {
        drop(self.sink.release());
    }

    pub fn begin(&self, mode: Mode, workspace: &Workspace) {
        if self.shows_steps() {
            self.print_dim_line(&format!("{mode} mode in {}", from_home(&workspace.root)));
        }
    }

    pub fn shows_steps(&self) -> bool {
        self.verbosity != Verbosity::Quiet
    }

    pub(super) fn has_shown(&self, patch: &ShownPatch) -> bool {
        let shown = &lock(&self.screen).shown_patch;
        shown
            .as_ref()
            .is_some_and(|shown| shown.diff == patch.unmasked().diff)
    }

    /// Prints a line on stderr, above the live line.
    pub fn print_line(&self, line: &str) {
        match &lock(&self.screen).live {
            Some(live) => live.suspend(|| self.sink.line(Stream::Err, line)),
            None => self.sink.line(Stream::Err, line),
        }
    }

    fn progress(&self, kind: EventKind) {
        match kind {
            EventKind::Started(step) => self.begin_step(&step),
            EventKind::ApprovalResolved {
                step,
                rejection: None,
            } if self.is_live() => self.begin_step(&step),
            EventKind::Completed {
                step,
                observation,
                took,
            } => {
                self.end_step();
                self.completed(&step, &observation, took);
            }
            EventKind::Failed { step, fault, .. } => {
                self.end_step();
                self.failed(&step, &fault);
            }
            EventKind::Notice(text) => self.print_dim_line(&Stream::Err.wrapped(&text, "")),
            EventKind::Detail(text) if self.verbosity == Verbosity::Verbose => {
                self.print_dim_line(&text)
            }
            EventKind::Output(line) => {
                if let Some(live) = &lock(&self.screen).live {
                    live.show(strip_escapes(&line).lines().last());
                }
            }
            EventKind::Reasoning(_) => {
                let screen = lock(&self.screen);
                if let Some(live) = screen.live.as_ref().filter(|_| screen.reply.is_empty()) {
                    live.show(["thinking"]);
                }
            }
            EventKind::Reply(text) => self.reply(&text),
            _ => {}
        }
    }

    /// A failure that ends the turn is explained in full below it, so most get only a mark here.
    fn failed(&self, step: &Step, fault: &Fault) {
        let result = step::failed(step, fault);
        let Some(Description { kind, title }) = step::describe(step) else {
            if fault.kind == FaultKind::Patch(PatchStage::ReadingReply) {
                self.mark(result.mark, "the reply's patch could not be used", "");
            }
            return;
        };
        match kind {
            StepKind::Run => self.mark(result.mark, &title, "not run"),
            StepKind::Model => self.mark(result.mark, &title, "failed"),
            StepKind::Tool | StepKind::Fetch => {
                self.mark(result.mark, &title, "");
                self.quote(&result.output, FAILURE_LINES);
            }
            StepKind::Edit | StepKind::Permit => {}
            StepKind::Read | StepKind::Search | StepKind::Propose => {
                self.mark_whole(result.mark, &result.output, "");
            }
        }
    }

    fn count_down(&self, wait: Duration) {
        let mut screen = lock(&self.screen);
        screen.reply.clear();
        if let Some(live) = &screen.live {
            live.show([]);
            live.count_down(wait);
        }
    }

    fn reply(&self, text: &str) {
        let mut screen = lock(&self.screen);
        let Screen { live, reply, .. } = &mut *screen;
        reply.push_str(text);
        if let Some(live) = live {
            let older = reply.rmatch_indices('\n').nth(LIVE_REPLY_LINES - 1);
            reply.drain(..older.map_or(0, |(index, _)| index + 1));
            let shown = strip_escapes(&reply[..reply.floor_char_boundary(4096)]);
            live.show(shown.lines().take(LIVE_REPLY_LINES));
        } else if let Some(end) = text.rfind('\n') {
            let lines: String = reply.drain(..=reply.len() - text.len() + end).collect();
            drop(screen);
            self.quote(&lines, usize::MAX);
        }
    }

    fn print_dim_line(&self, text: &str) {
        let line = Stream::Err.style().dim().apply_to(strip_escapes(text));
        self.print_line(&line.to_string());
    }

    fn is_live(&self) -> bool {
        matches!(self.sink, Sink::Direct) && Stream::Err.is_terminal()
    }

    fn begin_step(&self, step: &Step) {
        let Some(described) = step::describe(step).filter(Description::takes_time) else {
            return;
        };
        let label = strip_escapes(&described.title);
        if self.is_live() {
            lock(&self.screen)
                .live
                .get_or_insert_with(|| LiveLine::start(&label));
        } else {
            self.print_line(&format!("→ {label}"));
        }
    }

    fn end_step(&self) {
        let mut screen = lock(&self.screen);
        let (was_live, unfinished) = (
            screen.live.take().is_some(),
            std::mem::take(&mut screen.reply),
        );
        drop(screen);
        if !was_live {
            self.quote(&unfinished, usize::MAX);
        }
    }

    fn completed(&self, step: &Step, observation: &Observation, took: Duration) {
        let Some(Description { kind, title }) = step::describe(step) else {
            return;
        };
        let result = step::completed(step, observation, took);
        let is_verbose = self.verbosity == Verbosity::Verbose;
        match kind {
            StepKind::Propose => {}
            StepKind::Read | StepKind::Run if step.is_routine && is_verbose => {
                self.print_dim_line(format!("  {title}  {}", result.detail).trim_end());
            }
            StepKind::Read | StepKind::Run if step.is_routine => {}
            _ => self.mark(result.mark, &title.replace('\n', " "), &result.detail),
        }
        let has_failed = result.mark == Mark::Failed;
        if is_verbose && (has_failed || kind == StepKind::Search) {
            self.quote(&result.output, usize::MAX);
        } else if has_failed && lock(&self.screen).is_new_failure(&result.output) {
            self.quote(&failure_lines(&result.output), FAILURE_LINES);
        }
    }

    /// Prints a step's line. At a terminal, `text` is cut so that the line does not wrap.
    fn mark(&self, mark: Mark, text: &str, detail: &str) {
        let room = Stream::Err.width().map_or(usize::MAX, |width| {
            width.saturating_sub(detail.len() + 4).max(20)
        });
        self.mark_whole(
            mark,
            &console::truncate_str(&strip_escapes(text), room, "…"),
            detail,
        );
    }

    fn mark_whole(&self, mark: Mark, text: &str, detail: &str) {
        self.print_line(&marked_line(mark, &strip_escapes(text), detail));
    }

    /// Prints outside text, set off from the host's own lines.
    fn quote(&self, text: &str, most: usize) {
        let width = Stream::Err
            .width()
            .filter(|_| most != usize::MAX)
            .map_or(usize::MAX, |width| width.saturating_sub(4).max(4));
        for line in strip_escapes(text).lines().take(most) {
            self.print_dim_line(
                format!("  │ {}", console::truncate_str(line, width, "…")).trim_end(),
            );
        }
    }
}

/// A step's line: its sign, `text`, and `detail` in a fainter colour.
pub fn marked_line(mark: Mark, text: &str, detail: &str) -> String {
    let style = Stream::Err.style();
    let sign = match mark {
        Mark::Done => style.clone().green().apply_to('✓'),
        Mark::Failed => style.clone().red().apply_to('✗'),
        Mark::NotDone => style.clone().yellow().apply_to('!'),
    };
    match detail {
        "" => format!("{sign} {text}"),
        _ => format!("{sign} {text}  {}", style.dim().apply_to(detail)),
    }
}

/// The first errors, with the next line where one only leads up to it; else the end of the output.
pub fn failure_lines(output: &str) -> String {
    let lines: Vec<_> = output
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty())
        .collect();
    let is_error = |index: usize| is_error_line(lines[index].as_bytes());
    let is_location = |index: usize| is_error(index) && lines[index].ends_with(':');
    let telling =
        (0..lines.len()).filter(|&index| is_error(index) || (index > 0 && is_location(index - 1)));
    let mut shown: Vec<_> = telling
        .take(FAILURE_LINES)
        .map(|index| lines[index])
        .collect();
    if shown.is_empty() {
        shown = lines[lines.len().saturating_sub(FAILURE_LINES)..].to_vec();
    }
    shown.dedup();
    shown.join("\n")
}

pub fn from_home(path: &Path) -> String {
    let inside = std::env::home_dir().and_then(|home| {
        path.strip_prefix(home)
            .ok()
            .map(|rest| Path::new("~").join(rest))
    });
    inside.as_deref().unwrap_or(path).display().to_string()
}

pub fn describe_retry(retry: &Retry) -> String {
    let (cause, wait) = (
        retry.cause.trim().trim_end_matches('.'),
        duration(retry.wait),
    );
    format!(
        "{cause}. Retry {} of {} in {wait}.",
        retry.attempt, retry.retries
    )
}

pub fn describe_recovery(goal: &str, lines: &[String]) -> String {
    format!("the run \"{goal}\" was interrupted. {}", lines.join("\n"))
}
