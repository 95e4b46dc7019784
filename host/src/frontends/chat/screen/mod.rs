//! The live lines of a chat, from the top: the work under way, waiting messages, the input or a
//! dialog in its place, and the status line or a menu in its place.

mod dialog;
mod keys;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::NamedTempFile;

pub use dialog::{Answer, Dialog};

use super::completion::Completion;
use super::history::History;
use super::input::{Input, Message};
use super::menu::one_line;
use super::programs::Viewer;
use super::status::Status;
use super::steps::StepLog;
use super::terminal::{Frame, Terminal};
use crate::base::Cancel;
use crate::base::escapes::strip_escapes;
use crate::frontends::view::stream::{Stream, take_held, wrap};
use crate::frontends::{signals, view};
use crate::session::Project;

const PROMPT: &str = "› ";
const MAX_INPUT_LINES: usize = 12;
/// A question waits until the person has paused this long, so that no key meant for the input answers it.
const TYPING_PAUSE: Duration = Duration::from_millis(600);

pub struct Screen {
    pub terminal: Terminal,
    pub input: Input,
    pub history: History,
    pub completion: Completion,
    pub status: Status,
    pub steps: StepLog,
    /// The lines of the work under way, or `None` between turns.
    pub activity: Option<Vec<String>>,
    /// What was sent during a turn and has not been taken up, oldest first.
    pub waiting: VecDeque<Waiting>,
    /// The last is in view.
    dialogs: Vec<Dialog>,
    viewer: Option<Viewer>,
    /// What was printed while the viewer had the terminal.
    held: String,
    pasted_pictures: Vec<NamedTempFile>,
    /// A line in the status line's place, until the next key.
    hint: Option<String>,
    last_key: Option<Instant>,
    /// Whether the terminal has said that it has the focus.
    has_focus: bool,
}

pub struct Waiting {
    pub message: Message,
    /// Whether the running turn has it. Otherwise it waits for the turn's end.
    pub is_in_turn: bool,
}

/// What a person wants of the chat.
pub enum Request {
    Send(Message),
    Interrupt,
    TakeBack,
    NextMode,
    Leave,
    /// A dialog of the chat's has ended. `None` is Esc.
    Answer(Option<Answer>),
}

impl Screen {
    pub fn open(project: &Project) -> Result<Self> {
        let settings = &project.settings;
        Ok(Self {
            terminal: Terminal::open()?,
            input: Input::default(),
            history: History::load(settings.folders.of_repository(&settings.workspace)),
            completion: Completion::new(project),
            status: Status::default(),
            steps: StepLog::default(),
            activity: None,
            waiting: VecDeque::new(),
            dialogs: Vec::new(),
            viewer: None,
            held: String::new(),
            pasted_pictures: Vec::new(),
            hint: None,
            last_key: None,
            has_focus: false,
        })
    }

    /// Draws, and then deals with the keys that come within `timeout`. A signal ends the wait.
    pub fn next(&mut self, mut timeout: Option<Duration>) -> Option<Request> {
        if self.viewer.is_some() {
            self.wait_for_viewer();
            return None;
        }
        let frame = self.frame();
        self.terminal.draw(&frame);
        if self.completion.is_listing() {
            timeout = timeout.or(Some(Duration::from_millis(5)));
        }
        while self.viewer.is_none() {
            let typed = self.terminal.read(timeout.replace(Duration::ZERO))?;
            if let Some(request) = self.take_in(typed) {
                return Some(request);
            }
        }
        None
    }

    /// Whether the keys so far are dealt with, and the person has paused.
    pub fn is_ready_for_question(&self) -> bool {
        let is_typing =
            !self.input.is_empty() && self.last_key.is_some_and(|at| at.elapsed() < TYPING_PAUSE);
        self.viewer.is_none() && !is_typing
    }

    /// Shows the dialog until it is answered. Returns `None` for Esc, and once a signal has come.
    pub fn ask(&mut self, dialog: Dialog) -> Option<Answer> {
        self.open_dialog(dialog);
        while !signals::cancel().is_set() {
            match self.next(None) {
                Some(Request::Answer(answer)) => return answer,
                Some(Request::Leave) => break,
                _ => {}
            }
        }
        self.dialogs.clear();
        None
    }

    pub fn confirm(&mut self, question: &str) -> bool {
        let answer = self.ask(Dialog::question(question, "[y/N]", Vec::new()));
        answer.is_some_and(|answer| view::plain::is_yes(answer.text.trim()))
    }

    /// Calls a person who may be looking elsewhere.
    pub fn ring(&self) {
        const AWAY: Duration = Duration::from_secs(30);
        if !self.has_focus || self.last_key.is_none_or(|at| at.elapsed() > AWAY) {
            self.terminal.ring();
        }
    }

    /// Prints a message that has been taken up. A dumb terminal has shown it as it was typed.
    pub fn show_sent(&self, text: &str) {
        if !self.terminal.is_dumb {
            show_prompt(text);
        }
    }

    fn open_dialog(&mut self, dialog: Dialog) {
        if self.terminal.is_dumb {
            view::keyboard::discard_typed();
            Stream::Out.write(
                &dialog
                    .menu
                    .as_ref()
                    .map(|it| it.numbered())
                    .unwrap_or_default(),
            );
        }
        self.dialogs.push(dialog);
    }

    fn open_viewer(&mut self, start: impl FnOnce() -> Result<Viewer>) {
        self.terminal.give_back();
        take_held(true);
        match start() {
            Ok(viewer) => self.viewer = Some(viewer),
            Err(error) => {
                self.terminal.take();
                view::failure(&error);
            }
        }
    }

    fn wait_for_viewer(&mut self) {
        self.held += &take_held(true);
        let Some(result) = self.viewer.as_mut().and_then(Viewer::result) else {
            return std::thread::sleep(Cancel::POLL_INTERVAL);
        };
        self.viewer = None;
        self.terminal.take();
        Stream::Out.write(&std::mem::take(&mut self.held));
        match result {
            Ok(saved) => saved
                .iter()
                .for_each(|text| self.input.set(text.trim_end())),
            Err(error) => view::failure(&error),
        }
    }

    fn frame(&mut self) -> Frame {
        let (width, height) = Terminal::size();
        let (prompt, dim) = (styled_prompt(), Stream::Out.style().dim());
        let (mut above, mut middle, below) = match self.dialogs.last() {
            Some(dialog) => dialog.parts(width, height / 2),
            None => {
                let menu = self
                    .completion
                    .menu()
                    .map(|menu| menu.lines(width, height / 2));
                (Vec::new(), self.input.frame(&prompt, width, None), menu)
            }
        };
        if self.terminal.is_dumb {
            let is_waiting = self.activity.is_none() || !self.dialogs.is_empty();
            above.append(&mut middle.lines);
            return Frame {
                lines: if is_waiting { above } else { Vec::new() },
                cursor: (0, 0),
            };
        }
        let hint = self
            .hint
            .as_ref()
            .map(|hint| dim.apply_to(format!("  {hint}")).to_string());
        let below = below.unwrap_or_else(|| vec![hint.unwrap_or_else(|| self.status.line(width))]);

        let for_input = MAX_INPUT_LINES
            .min(height.saturating_sub(below.len() + 2))
            .max(1);
        let hidden = (middle.cursor.0 + 1).saturating_sub(for_input);
        let input = Vec::from_iter(middle.lines.into_iter().skip(hidden).take(for_input));
        let mut lines = self.activity.clone().unwrap_or_default();
        lines.push(String::new());
        for Waiting { message, .. } in &self.waiting {
            let text = one_line(&message.shown);
            let text = console::truncate_str(&text, width.saturating_sub(15).max(1), "…");
            lines.push(
                dim.apply_to(format!("{PROMPT}{text}  (waiting)"))
                    .to_string(),
            );
        }
        lines.append(&mut above);
        // A line that left the top of the screen could not be erased again.
        let room = height.saturating_sub(input.len() + below.len() + 1);
        lines.drain(..lines.len().saturating_sub(room));
        Frame {
            cursor: (lines.len() + middle.cursor.0 - hidden, middle.cursor.1),
            lines: [lines, input, below].concat(),
        }
    }
}

/// Prints a person's message.
pub fn show_prompt(text: &str) {
    let (text, bold) = (
        strip_escapes(text).replace('\t', "    "),
        Stream::Out.style().bold(),
    );
    let lines = text
        .lines()
        .flat_map(|line| wrap(line, Terminal::size().0 - 2, "", ""));
    let lines = Vec::from_iter(lines.map(|line| bold.apply_to(line).to_string()));
    Stream::Out.write(&format!("\n{}{}\n", styled_prompt(), lines.join("\n  ")));
}

fn styled_prompt() -> String {
    Stream::Out
        .style()
        .cyan()
        .bold()
        .apply_to(PROMPT)
        .to_string()
}
