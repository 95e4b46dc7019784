//! One turn of a chat on the screen: the reply as Markdown, a line for each tool call, the outcome.

use std::sync::Mutex;

use crate::base::escapes::strip_escapes;
use crate::base::{Cancel, Workspace, lock};
use crate::config::Mode;
use crate::contract::chat::ToolResult;
use crate::edit;
use crate::frontends::view::console::{Console, Verbosity, from_home, label};
use crate::frontends::view::keyboard::EchoOff;
use crate::frontends::view::live::LiveLine;
use crate::frontends::view::markdown::Markdown;
use crate::frontends::view::plain::{counted, note, say_patch};
use crate::frontends::view::round::Round;
use crate::frontends::view::stream::{Stream, wrap};
use crate::frontends::view::{Sink, diff, summary};
use crate::gate::{Action, Choice, Event, EventKind, FaultKind, Frontend, Observation, Question};
use crate::session::{DisplayItem, Outcome, Report};

pub const PROMPT: &str = "› ";

/// How much of an unfinished paragraph, table or line of code is in view.
const LIVE_LINES: usize = 8;
const RECALLED_TURNS: usize = 3;
const OUT: Stream = Stream::Out;

/// Commands, warnings and questions look as in any run, so the `console` shows those.
pub struct ChatScreen {
    console: Console,
    state: Mutex<ScreenState>,
}

#[derive(Default)]
struct ScreenState {
    /// Present while the model is asked.
    live: Option<LiveLine>,
    reply: Markdown,
    has_replied: bool,
    /// Whether an empty line has to set the next step off from the text above it.
    follows_text: bool,
    has_shown_step: bool,
    round: Round,
    keyboard: Option<EchoOff>,
}

impl ChatScreen {
    pub fn new(verbosity: Verbosity) -> Self {
        Self {
            console: Console::new(verbosity, Sink::Direct),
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
            self.console.aside("");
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

    fn mark(&self, state: &mut ScreenState, mark: char, text: &str, detail: &str) {
        if self.console.shows_steps() {
            self.begin_step(state);
            self.console.mark(mark, &text.replace('\n', " "), detail);
        }
    }

    /// Its end often names the fix, so it gets several lines.
    fn mark_problem(&self, state: &mut ScreenState, text: &str) {
        self.begin_step(state);
        let text = strip_escapes(text);
        let lines = wrap(
            &console::truncate_str(&text, 300, "…"),
            width().saturating_sub(2),
            "",
            "",
        );
        self.console.mark_whole('!', &lines.join("\n  "), "");
    }

    fn begin_step(&self, state: &mut ScreenState) {
        if std::mem::take(&mut state.follows_text) {
            self.console.aside("");
        }
        state.has_shown_step = true;
    }

    fn show_stray(&self, state: &mut ScreenState, results: &[ToolResult]) {
        for result in state.round.strays(results) {
            let (name, first) = (&result.name, result.content.lines().next());
            match first.filter(|_| result.is_error) {
                Some(why) => self.mark_problem(state, &format!("{name}: {why}")),
                None => self.mark(state, '✓', name, ""),
            }
        }
    }
}

impl Frontend for ChatScreen {
    fn event(&self, event: Event) {
        let state = &mut *lock(&self.state);
        state.round.note(&event.kind);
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
            EventKind::Completed {
                step, observation, ..
            } if let Some(text) = name_of(&step.action) => {
                let (mark, result) = result_of(&step.action, observation);
                self.mark(state, mark, &text, &result);
            }
            EventKind::Failed { step, fault, .. } => {
                self.console.end_step();
                let name = title_of(&step.action);
                let gist = edit::gist(&fault.text);
                let why = match fault.kind {
                    FaultKind::NotApproved => "not approved",
                    _ => gist.lines().next().unwrap_or_default(),
                };
                let text = name.map_or(why.to_owned(), |name| format!("{name}: {why}"));
                self.mark_problem(state, &text);
            }
            EventKind::Answered(results) => self.show_stray(state, results),
            EventKind::ModeChanged(mode) => {
                self.console.remark(&OUT.wrapped(&describe_mode(*mode), ""))
            }
            kind => {
                if let EventKind::Started(step) = kind
                    && label(&step.action).is_some()
                {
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

/// The last turns of a conversation that is resumed.
pub fn recall(said: &[DisplayItem]) {
    let prompts = (0..said.len()).filter(|&index| matches!(said[index], DisplayItem::Prompt(_)));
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
    for step in &said[prompts.get(left_out).map_or(0, |first| *first)..] {
        match step {
            DisplayItem::Prompt(text) => {
                let prompt = OUT.style().cyan().bold().apply_to(PROMPT);
                print(&[format!("\n{prompt}{}", strip_escapes(text))]);
            }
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

pub fn describe_mode(mode: Mode) -> String {
    format!("The mode is {mode}: {}.", meaning_of(mode))
}

pub fn meaning_of(mode: Mode) -> &'static str {
    match mode {
        Mode::ReadOnly => "nothing is written or run",
        Mode::Propose => "nothing is written until you say yes",
        Mode::Write => "edits, and the commands that rules allow",
        Mode::Autonomous => "edits, and any command that is approved",
    }
}

/// A step in a few words.
pub fn title_of(action: &Action) -> Option<String> {
    name_of(action).or_else(|| label(action))
}

/// For the steps that take no time.
fn name_of(action: &Action) -> Option<String> {
    Some(match action {
        Action::ReadFile(path) => format!("read {path}"),
        Action::List(glob) => format!("list {glob}"),
        Action::Search { query, .. } => format!("search {query}"),
        Action::Apply(patch) => match &patch.paths[..] {
            [only] => format!("edit {only}"),
            _ => format!("edit {}", diff::counts(&patch.files).join(", ")),
        },
        _ => return None,
    })
}

fn result_of(action: &Action, observation: &Observation) -> (char, String) {
    let result = match (action, observation) {
        (Action::Apply(patch), _) => {
            let counts = patch.files.iter();
            let (added, removed) = counts.fold((0, 0), |(added, removed), file| {
                (added + file.added, removed + file.removed)
            });
            format!("+{added} -{removed}")
        }
        (_, Observation::Exists(false)) => return ('!', "not found".to_owned()),
        (Action::ReadFile(_), Observation::Exists(true)) => return ('!', "not text".to_owned()),
        (_, Observation::Count(count)) => counted(*count, "file"),
        (_, Observation::Matches(matches)) => counted(matches.len(), "result"),
        _ => String::new(),
    };
    ('✓', result)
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
