//! `brass-agent chat`: reads a line, gives it to the session, and shows the turn.

mod commands;
mod editor;
mod screen;

use std::collections::VecDeque;
use std::io::{IsTerminal, stdin, stdout};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::args::ChatFlags;
use super::invocation::Cli;
use super::slash::Slash;
use super::view::keyboard::{Typed, read_typed};
use super::view::{self, Format};
use super::{mentions, signals};
use crate::base::Cancel;
use crate::session::{
    ConversationInfo, NO_MODEL, Project, Prompt, Resume, Session, SessionOptions, TurnPolicy,
};
use editor::LineEditor;
use screen::ChatScreen;

struct Chat<'a> {
    cli: &'a Cli,
    project: Project,
    session: Session,
    /// The flags' choices for every prompt. Their files and attachments go with the first prompt
    /// alone.
    template: Prompt,
    /// What was typed during a turn and is still to be acted on.
    queue: VecDeque<String>,
}

pub fn run(cli: &Cli, flags: &ChatFlags) -> Result<u8> {
    let project = cli.project()?;
    if flags.list {
        list(cli, &project.conversations(true).list());
        return Ok(0);
    }
    ensure!(
        is_possible(cli),
        "chat needs a terminal, and prints no JSON. In a script, give a goal and follow it up \
         with --continue."
    );
    let resume = match &flags.resume {
        Some(Some(id)) => Resume::Id(id.clone()),
        Some(None) => Resume::Latest,
        None => Resume::Nothing,
    };
    start(cli, project, resume)
}

pub fn is_possible(cli: &Cli) -> bool {
    cli.format() == Format::Human && stdin().is_terminal() && stdout().is_terminal()
}

pub fn start(cli: &Cli, project: Project, resume: Resume) -> Result<u8> {
    cli.args.require_conversational()?;
    let template = cli.conversation_prompt(&project)?;
    let mode = cli.mode(&project);
    let options = SessionOptions {
        resume,
        ..SessionOptions::new(TurnPolicy::INTERACTIVE, mode)
    };
    let mut chat = Chat {
        cli,
        session: Session::open(&project, options)?,
        project,
        template,
        queue: VecDeque::new(),
    };
    screen::greet(&chat.project.settings.workspace, &chat.model()?, mode);
    screen::recall(&chat.session.history());
    chat.listen()?;
    let status = chat.session.status();
    if status.is_stored {
        let id = status.id;
        view::note(&format!(
            "`brass-agent chat --resume {id}` goes on from here."
        ));
    }
    Ok(signals::exit_code().unwrap_or(0))
}

impl Chat<'_> {
    /// Returns when the person leaves, or when a signal other than Ctrl-C has ended a turn.
    fn listen(&mut self) -> Result<()> {
        let cancel = signals::defer()?;
        let mut editor = LineEditor::new(&self.project)?;
        while signals::forget_interrupt() {
            let next = match self.queue.pop_front() {
                Some(line) => {
                    screen::show_prompt(&line);
                    Some(line)
                }
                None => signals::while_idle(|| editor.read())?,
            };
            let Some(line) = next else { break };
            // A Ctrl-C can still arrive just before the line editor takes over the keyboard.
            signals::forget_interrupt();
            let result = match Slash::parse(&line) {
                Some(Ok((Slash::Exit, _))) => break,
                Some(Ok((command, words))) => self.run_command(command, &words, &cancel),
                Some(Err(error)) => Err(error),
                None => self.send(&line, &cancel),
            };
            if let Err(error) = result {
                view::error(&self.project.masker().text(&format!("{error:#}")));
            }
        }
        Ok(())
    }

    fn send(&mut self, text: &str, cancel: &Cancel) -> Result<()> {
        let mut prompt = self.template.clone();
        text.clone_into(&mut prompt.goal);
        mentions::attach_all(&mut prompt, &self.project.files)?;
        self.template.pictures.clear();
        self.template.named_files.clear();
        self.template.attachments.clear();
        let screen = ChatScreen::new(self.cli);
        let running = self.session.prompt(prompt, cancel.clone());
        let mut has_input = true;
        let report = loop {
            if let Some(report) = running.poll(&screen, Cancel::POLL_INTERVAL) {
                break report;
            }
            has_input = has_input && self.take_typed(&screen);
        };
        screen.close(&report);
        let unread = self.session.take_back_messages().join("\n");
        if report.was_cancelled && !unread.is_empty() {
            view::note("The waiting message was not sent.");
        } else if !unread.is_empty() {
            self.queue.push_front(unread);
        }
        Ok(())
    }

    /// Adds a typed message to the running turn, and keeps a slash command for after it. Returns
    /// false at the end of input.
    fn take_typed(&mut self, screen: &ChatScreen) -> bool {
        let (mut text, mut has_input) = (String::new(), true);
        // The lines of a paste arrive together, and are one message.
        while has_input && let Some(typed) = read_typed() {
            match typed {
                Typed::Line(line) => text += &line,
                Typed::EndOfInput => has_input = false,
            }
        }
        let text = text.trim();
        if Slash::parse(text).is_some() {
            self.queue.extend(text.lines().map(str::to_owned));
        } else if !text.is_empty() {
            self.session.add_message(text.to_owned());
            screen.show_typed(text);
        }
        self.queue
            .extend((!has_input).then(|| Slash::Exit.to_string()));
        has_input
    }

    /// Describes the model, as in "qwen3 at ollama".
    fn model(&self) -> Result<String> {
        let project = self
            .project
            .clone()
            .with_model(self.session.status().model)?;
        let chosen = project.chosen_model()?.context(NO_MODEL)?.settings;
        Ok(format!("{} at {}", chosen.model, chosen.provider))
    }
}

fn list(cli: &Cli, stored: &[ConversationInfo]) {
    if cli.args.output.json {
        let as_json = |listed: &ConversationInfo| {
            let updated = humantime::format_rfc3339_seconds(listed.updated).to_string();
            json!({ "id": listed.id, "updated": updated, "title": listed.title })
        };
        return view::json(&stored.iter().map(as_json).collect());
    }
    if stored.is_empty() {
        return view::say("This workspace has no conversation yet.");
    }
    let room = console::Term::stdout().size().1.saturating_sub(25).max(20);
    let row = |listed: &ConversationInfo| {
        let title = console::truncate_str(&listed.title, room.into(), "…");
        vec![listed.id.clone(), age(listed.updated), title.into_owned()]
    };
    view::say(&view::table(
        &["ID", "LAST USED", "FIRST MESSAGE"],
        stored.iter().map(row),
    ));
}

fn age(time: SystemTime) -> String {
    match time.elapsed().unwrap_or(Duration::ZERO).as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
