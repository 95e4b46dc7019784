//! `brass-agent chat`: a conversation at the terminal.
//!
//! It stays inline. What has ended is printed once, into the terminal's own scrollback, and the
//! `screen` redraws only a few live lines below that. One thread does it all: between turns it sleeps
//! until a key comes, and during one it alternates between keys and the session's updates
//! (`following`).

mod commands;
mod completion;
mod first_start;
mod following;
mod history;
mod input;
mod menu;
mod programs;
mod progress;
mod resuming;
mod rewinding;
mod screen;
mod status;
mod steps;
mod terminal;

use std::io::{IsTerminal, stdin, stdout};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::args::ChatFlags;
use super::invocation::Cli;
use super::slash::Slash;
use super::view::console::from_home;
use super::view::stream::Stream;
use super::view::{self, Format};
use super::{attachments, mentions, models, signals};
use crate::base::{Cancel, GitFolders};
use crate::contract::estimated_tokens;
use crate::session::{Declined, Project, Prompt, Resume, Session, SessionOptions, TurnPolicy};
pub use first_start::log_in;
use input::Message;
use progress::Progress;
use screen::{Request, Screen};

/// The end of a turn that took longer rings the bell.
const LONG_TURN: Duration = Duration::from_secs(10);
const JOB_WATCH: Duration = Duration::from_secs(1);

struct Chat<'a> {
    cli: &'a Cli,
    /// The screen comes before the session, so that the terminal is given back before jobs are waited for.
    screen: Screen,
    project: Project,
    session: Session,
    /// The flags' choices for every prompt. Its files and attachments go with the next prompt alone.
    template: Prompt,
    cancel: Cancel,
    /// Whether the request under way is a turn, which can take a message.
    is_in_turn: bool,
    is_leaving: bool,
}

pub fn run(cli: &Cli, flags: &ChatFlags) -> Result<u8> {
    let project = cli.project()?;
    if flags.list {
        resuming::list(cli, &project.conversations(true).list());
        return Ok(0);
    }
    ensure!(
        is_possible(cli),
        "chat needs a terminal, and prints no JSON. In a script, give a goal and follow it up \
         with --continue."
    );
    let (project, resume) = match &flags.resume {
        Some(id) => match resuming::find(cli, project, id.as_deref())? {
            Some(found) => found,
            None => return Ok(signals::exit_code().unwrap_or(0)),
        },
        None => (project, Resume::Nothing),
    };
    start(cli, project, resume, flags.message.as_deref())
}

pub fn is_possible(cli: &Cli) -> bool {
    cli.format() == Format::Human && stdin().is_terminal() && stdout().is_terminal()
}

pub fn start(cli: &Cli, project: Project, resume: Resume, first: Option<&str>) -> Result<u8> {
    cli.args.require_conversational()?;
    let template = cli.conversation_prompt(&project)?;
    let (mode, cancel) = (cli.mode(&project), signals::defer()?);
    let mut screen = Screen::open(&project)?;
    let project = first_start::with_model(cli, project, &mut screen)?;
    let options = SessionOptions {
        resume,
        ..SessionOptions::new(TurnPolicy::INTERACTIVE, mode)
    };
    let session = Session::open(&project, options)?;
    let mut chat = Chat {
        cli,
        screen,
        project,
        session,
        template,
        cancel,
        is_in_turn: false,
        is_leaving: false,
    };
    let (place, model) = (
        from_home(&chat.project.settings.workspace.root),
        chat.describe_model()?,
    );
    view::note(&Stream::Out.wrapped(&format!("{mode} mode in {place}, with {model}"), ""));
    view::note(&Stream::Out.wrapped(
        "/help lists the commands and the keys, and Ctrl-D leaves.",
        "",
    ));
    resuming::recall(&chat.session.history(), &mut chat.screen);
    chat.estimate_context();
    chat.refresh_status();
    if let Some(text) = first.filter(|text| !text.trim().is_empty()) {
        chat.act(Message::new(text));
    }
    chat.listen();
    let status = chat.session.status();
    if status.is_stored {
        view::note(&format!(
            "\n`brass-agent chat --resume {}` goes on from here.",
            status.id
        ));
    }
    Ok(signals::exit_code().unwrap_or(0))
}

impl Chat<'_> {
    /// Returns when the person leaves, or when a signal other than Ctrl-C has come.
    fn listen(&mut self) {
        while signals::forget_interrupt() {
            if let Some(waiting) = self.screen.waiting.pop_front() {
                self.act(waiting.message);
                continue;
            } else if self.is_leaving {
                return;
            }
            self.screen.status.jobs = self.session.running_jobs().len();
            match self
                .screen
                .next((self.screen.status.jobs > 0).then_some(JOB_WATCH))
            {
                Some(Request::Send(message)) => {
                    self.remember(&message);
                    self.act(message);
                }
                Some(Request::NextMode) => self.next_mode(),
                Some(Request::Leave) => return,
                _ => {}
            }
        }
    }

    fn act(&mut self, message: Message) {
        self.screen.show_sent(&message.shown);
        let text = message.text();
        let result = match Slash::parse(&text) {
            _ if !is_command(&message) || self.is_custom_command(&message) => self.send(message),
            Some(parsed) => parsed.and_then(|(command, words)| self.run_command(command, &words)),
            None => self.run_own_command(&text[1..]),
        };
        if let Err(error) = result {
            self.report(&error);
        }
        if self.screen.activity.is_none() {
            self.refresh_status();
        }
    }

    /// The session fills in such a command's text, at the start of a turn.
    fn is_custom_command(&self, message: &Message) -> bool {
        let name = message
            .shown
            .split_whitespace()
            .next()
            .and_then(|word| word.strip_prefix('/'));
        name.filter(|name| !Slash::is_name(name))
            .is_some_and(|name| {
                let (custom, warnings) = self.project.custom_commands(Slash::is_name);
                let is_known = name.starts_with("mcp__") || custom.iter().any(|it| it.name == name);
                warnings
                    .iter()
                    .filter(|text| !is_known && text.contains(name))
                    .for_each(|text| view::warning(text));
                is_known
            })
    }

    fn send(&mut self, message: Message) -> Result<()> {
        let prompt = self
            .prompt_for(&message)
            .inspect_err(|_| self.screen.input.put_back(message))?;
        let mut progress = Progress::new(self.cli.output_options().verbosity);
        self.is_in_turn = true;
        let report = self.follow(
            self.session.prompt(prompt, self.cancel.clone()),
            &mut progress,
        );
        self.is_in_turn = false;
        progress.conclude(&report);
        if progress.elapsed() > LONG_TURN && !report.was_cancelled {
            self.screen.ring();
        }
        Ok(())
    }

    fn prompt_for(&mut self, message: &Message) -> Result<Prompt> {
        let mut prompt = Prompt {
            goal: message.text(),
            ..self.template.clone()
        };
        attachments::check_size(prompt.goal.len()).context("cannot send the message")?;
        mentions::attach_all(&message.shown, &mut prompt, &self.project.files)?;
        (self.template.extras, self.template.named_files) = Default::default();
        Ok(prompt)
    }

    fn remember(&mut self, message: &Message) {
        self.screen
            .history
            .add(self.project.masker().text(&message.text()));
    }

    fn report(&self, error: &anyhow::Error) {
        if error.is::<Declined>() {
            view::failure(error);
        } else {
            view::error(&self.project.masker().text(&format!("{error:#}")));
        }
    }

    fn refresh_status(&mut self) {
        let (now, status) = (self.session.status(), &mut self.screen.status);
        (status.mode, status.cost) = (Some(now.mode), now.usage.cost);
        status.branch = GitFolders::of(&self.project.settings.workspace.checkout).branch();
        self.screen.completion.more_commands = self.session.server_prompts();
        self.screen.completion.forget_files();
    }

    /// This holds until the model's next reply gives the exact count.
    fn estimate_context(&mut self) {
        self.screen.status.used_tokens = estimated_tokens(self.session.size());
    }

    /// Puts the model in the status line, and describes it, as in "qwen3 at ollama".
    fn describe_model(&mut self) -> Result<String> {
        let (chosen, status) = (models::in_use(&self.project)?, &mut self.screen.status);
        status.model.clone_from(if chosen.model.is_empty() {
            &chosen.provider
        } else {
            &chosen.model
        });
        status.context_tokens = chosen.known.map(|known| known.context_tokens);
        status.has_own_prices = chosen.prices.is_some();
        Ok(format!("{} at {}", chosen.model, chosen.provider))
    }
}

fn is_command(message: &Message) -> bool {
    message.shown.starts_with('!') || Slash::parse(&message.shown).is_some()
}
