//! One turn of a chat on the screen: the reply as Markdown, a line for each tool call, the outcome.

use std::sync::Mutex;

use crate::base::escapes::strip_escapes;
use crate::base::{Cancel, Workspace, lock};
use crate::config::Mode;
use crate::frontends::invocation::Cli;
use crate::frontends::view::console::{Console, Verbosity, from_home};
use crate::frontends::view::keyboard::EchoOff;
use crate::frontends::view::live::LiveLine;
use crate::frontends::view::markdown::Markdown;
use crate::frontends::view::plain::{counted, note, say_patch};
use crate::frontends::view::step::{self, Description, Mark, StepKind};
use crate::frontends::view::stream::{Stream, wrap};
use crate::frontends::view::{Sink, describe_mode, summary, undo};
use crate::gate::{Action, Choice, Event, EventKind, Frontend, Question};
use crate::session::{Client, DisplayItem, Outcome, Report, UndoPreview};

pub const PROMPT: &str = "› ";

/// The number of lines of an unfinished paragraph, table or code block that are in view.
const LIVE_LINES: usize = 8;
const RECALLED_TURNS: usize = 3;
const OUT: Stream = Stream::Out;

/// Commands, warnings and questions look as in any run, so the `console` shows those.
pub struct ChatScreen<'a> {
    cli: &'a Cli,
    console: Console,
    state: Mutex<ScreenState>,
}

#[derive(Default)]
struct ScreenState {
    /// The live line, while a model request is under way.
    live: Option<LiveLine>,
    reply: Markdown,
    has_replied: bool,
    /// Whether an empty line has to set the next step off from the text above it.
    follows_text: bool,
    has_shown_step: bool,
    keyboard: Option<EchoOff>,
}

impl<'a> ChatScreen<'a> {
    pub fn new(cli: &'a Cli) -> Self {
        Self {
            cli,
            console: Console::new(cli.output_options().verbosity, Sink::Direct),
            state: Mutex::new(ScreenState {
                keyboard: EchoOff::start(),
                ..ScreenState::default()
            }),
        }
    }

    pub fn close(&self, report: &Report) {
        let mut state = lock(&self.state);
        state.keyboard = None;
        if !state.has_replied {
            print(&whole(&report.answer));
        }
        let is_quiet = report.outcome == Outcome::Answered && report.notes.is_empty();
        if !is_quiet && (state.has_replied || state.has_shown_step) {
            self.console.print_line("");
        }
        match (&report.patch, &report.error) {
            (None, _) if report.was_cancelled => note("Interrupted. The turn changed no file."),
            (_, Some(error)) => self.console.error(error),
            (Some(patch), None) if report.outcome == Outcome::Proposed => say_patch(patch),
            (_, None) => {}
        }
        if report.patch.is_some() || !report.notes.is_empty() {
            let next = match report.outcome {
                Outcome::Failing => Some("say how to go on, or /undo takes it back"),
                Outcome::Proposed => Some("`brass-agent apply` writes and checks this patch"),
                _ => None,
            };
            summary::summarise(&self.console, report, next.map(str::to_owned));
        }
    }

    fn stream(&self, state: &mut ScreenState, text: &str) {
        let settled = state.reply.push(text, width());
        state.print(&settled);
        let rest = state.reply.rest(width());
        if let Some(live) = &state.live {
            live.show_above(&rest[rest.len().saturating_sub(LIVE_LINES)..]);
        }
    }

    /// Shows a message that was typed during the turn, which the terminal did not echo.
    pub fn show_typed(&self, text: &str) {
        let waiting = OUT.style().dim().apply_to("(waiting)");
        let line = format!("{}{}  {waiting}", styled_prompt(), strip_escapes(text));
        lock(&self.state).above_live(|| self.console.print_line(&line));
    }

    /// Prints a problem on several lines, since its end often names the fix.
    fn mark_problem(&self, state: &mut ScreenState, text: &str) {
        self.begin_step(state);
        let text = strip_escapes(text);
        let lines = wrap(
            &console::truncate_str(&text, 300, "…"),
            width().saturating_sub(2),
            "",
            "",
        );
        self.console
            .mark_whole(Mark::NotDone, &lines.join("\n  "), "");
    }

    fn begin_step(&self, state: &mut ScreenState) {
        if std::mem::take(&mut state.follows_text) {
            self.console.print_line("");
        }
        state.has_shown_step = true;
    }
}

impl Frontend for ChatScreen<'_> {
    fn event(&self, event: Event) {
        let state = &mut *lock(&self.state);
        let is_model = |action: &Action| matches!(action, Action::Complete { .. });
        match &event.kind {
            EventKind::Started(step) if is_model(&step.action) => {
                state.live = Some(LiveLine::under_text("thinking"));
            }
            EventKind::Completed { step, .. } | EventKind::Failed { step, .. }
                if is_model(&step.action) =>
            {
                state.live = None;
                state.end_reply();
            }
            EventKind::Reply(text) => self.stream(state, text),
            EventKind::Reasoning(_) => {}
            EventKind::Completed { step, .. } | EventKind::Failed { step, .. }
                if step.is_routine && self.console.verbosity != Verbosity::Verbose => {}
            EventKind::Failed { step, fault, .. } => {
                self.console.end_step();
                let why = step::failed(step, fault).detail;
                let title = step::describe(step).map(|it| it.title + ": ");
                self.mark_problem(state, &(title.unwrap_or_default() + &why));
            }
            EventKind::CallEnded {
                result,
                is_shown_by_steps: false,
            } => match result.content.lines().next().filter(|_| result.is_error) {
                Some(why) => self.mark_problem(state, &format!("{}: {why}", result.name)),
                None if self.console.shows_steps() => {
                    self.begin_step(state);
                    self.console.mark(Mark::Done, &result.name, "");
                }
                None => {}
            },
            EventKind::ModeChanged(mode) => {
                self.console.remark(&OUT.wrapped(&describe_mode(*mode), ""))
            }
            kind => {
                let described = match kind {
                    EventKind::Started(step) => {
                        step::describe(step).filter(Description::takes_time)
                    }
                    EventKind::Completed { step, .. } => step::describe(step),
                    _ => None,
                };
                if described.is_some_and(|it| it.kind != StepKind::Propose) {
                    self.begin_step(state);
                }
                if matches!(kind, EventKind::Retrying { .. }) {
                    state.end_reply();
                }
                state.above_live(|| self.console.event(event));
            }
        }
    }

    fn ask(&self, question: Question, cancel: &Cancel) -> Choice {
        let mut state = lock(&self.state);
        state.keyboard = None;
        let choice = self.console.ask(question, cancel);
        (state.keyboard, state.follows_text) = (EchoOff::start(), false);
        choice
    }
}

impl Client for ChatScreen<'_> {
    fn confirm_undo(&self, preview: &UndoPreview, _: &Cancel) -> anyhow::Result<()> {
        lock(&self.state).keyboard = None;
        undo::print(&undo::describe_preview(preview));
        self.cli.confirm(undo::question(preview.direction))
    }
}

impl ScreenState {
    fn end_reply(&mut self) {
        let rest = std::mem::take(&mut self.reply).rest(width());
        self.live.iter().for_each(|live| live.show_above(&[]));
        self.print(&rest);
    }

    fn print(&mut self, lines: &[String]) {
        if !lines.is_empty() {
            (self.has_replied, self.follows_text) = (true, true);
            self.live.iter().for_each(|live| live.show_above(&[]));
            self.above_live(|| print(lines));
        }
    }

    fn above_live(&self, print: impl FnOnce()) {
        match &self.live {
            Some(live) => live.suspend(print),
            None => print(),
        }
    }
}

pub fn greet(workspace: &Workspace, model: &str, mode: Mode) {
    let place = from_home(&workspace.root);
    note(&OUT.wrapped(&format!("{mode} mode in {place}, with {model}"), ""));
    note("/help lists the commands, and Ctrl-D leaves.");
}

/// Prints the last turns of a resumed conversation.
pub fn recall(items: &[DisplayItem]) {
    let prompts = (0..items.len()).filter(|&index| matches!(items[index], DisplayItem::Prompt(_)));
    let prompts: Vec<_> = prompts.collect();
    let left_out = prompts.len().saturating_sub(RECALLED_TURNS);
    if left_out > 0 {
        note(&format!(
            "\n({} not shown)",
            counted(left_out, "earlier turn")
        ));
    }
    let brief = |text: &str| {
        let line = text.lines().next().unwrap_or_default();
        note(&console::truncate_str(line, width(), "…"));
    };
    for step in &items[prompts.get(left_out).map_or(0, |first| *first)..] {
        match step {
            DisplayItem::Prompt(text) => show_prompt(text),
            DisplayItem::Reply(text) => print(&whole(text)),
            DisplayItem::Outcome(outcome) => note(&format!("\n{outcome}")),
            DisplayItem::Call(call) => brief(&format!("· {} {}", call.name, call.arguments)),
            DisplayItem::Result(result) if result.is_error => {
                brief(&format!("! {}", result.content))
            }
            DisplayItem::Result(_) => {}
        }
    }
}

pub fn show_prompt(text: &str) {
    print(&[format!("\n{}{}", styled_prompt(), strip_escapes(text))]);
}

fn styled_prompt() -> String {
    OUT.style().cyan().bold().apply_to(PROMPT).to_string()
}

fn whole(text: &str) -> Vec<String> {
    let mut reply = Markdown::default();
    [reply.push(text, width()), reply.rest(width())].concat()
}

fn print(lines: &[String]) {
    lines.iter().for_each(|line| Sink::Direct.line(OUT, line));
}

fn width() -> usize {
    OUT.width().unwrap_or(80)
}
