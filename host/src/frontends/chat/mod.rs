//! `brass-agent chat`: a loop that reads a line and gives it to [`Session::turn`].

mod commands;
mod editor;
pub mod screen;

use std::io::{IsTerminal, stdin, stdout};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde_json::json;

pub use super::mentions::is_sent_along;
pub use commands::Slash;

use super::args::ChatFlags;
use super::invocation::Cli;
use super::view::{self, Format};
use super::{mentions, signals};
use crate::base::Cancel;
use crate::session::{ConversationInfo, NO_MODEL, Prompt, Session};
use editor::LineEditor;
use screen::ChatScreen;

struct Chat<'a> {
    cli: &'a Cli,
    session: Session,
    /// What the flags say of every prompt. Its files and attachments go with the first alone.
    template: Prompt,
}

pub fn run(cli: &Cli, flags: &ChatFlags) -> Result<u8> {
    let mut session = cli.session()?;
    if flags.list {
        list(cli, &session.stored_conversations());
        return Ok(0);
    }
    ensure!(
        is_possible(cli),
        "chat needs a terminal, and prints no JSON. In a script, give a goal and follow it up \
         with --continue."
    );
    if let Some(named) = &flags.resume {
        let latest = || {
            session
                .stored_conversations()
                .into_iter()
                .next()
                .map(|it| it.id)
        };
        let id = (named.clone().or_else(latest)).context(
            "this workspace has no conversation yet. Start one with `brass-agent chat`.",
        )?;
        session.resume(&id)?;
    }
    converse(cli, session)
}

pub fn is_possible(cli: &Cli) -> bool {
    cli.format() == Format::Human && stdin().is_terminal() && stdout().is_terminal()
}

pub fn converse(cli: &Cli, mut session: Session) -> Result<u8> {
    cli.args.require_conversational()?;
    let template = session.in_conversation(cli.prompt(&session.setup, "")?)?;
    session.setup.require_safety()?;
    session.set_mode(template.mode);
    let mut chat = Chat {
        cli,
        session,
        template,
    };
    let (model, workspace) = (chat.model()?, &chat.session.setup.settings.workspace);
    crate::frontends::chat::screen::greet(workspace, &model, chat.session.mode());
    crate::frontends::chat::screen::recall(chat.session.transcript().replay());
    chat.listen()?;
    let transcript = chat.session.transcript();
    if transcript.is_stored() {
        let id = transcript.id();
        view::note(&format!(
            "`brass-agent chat --resume {id}` goes on from here."
        ));
    }
    Ok(signals::exit_code().unwrap_or(0))
}

impl Chat<'_> {
    /// Until the person leaves, or a signal other than Ctrl-C has ended a turn.
    fn listen(&mut self) -> Result<()> {
        let cancel = signals::defer()?;
        let mut editor = LineEditor::new(&self.session.setup)?;
        while signals::forgive_interrupt() {
            let Some(line) = signals::while_idle(|| editor.read())? else {
                break;
            };
            // One that came just before the editor took over the keyboard.
            signals::forgive_interrupt();
            let result = match Slash::parse(&line) {
                Some(Ok((Slash::Exit, _))) => break,
                Some(Ok((command, words))) => self.obey(command, &words, &cancel),
                Some(Err(error)) => Err(error),
                None => self.say(&line, &cancel),
            };
            if let Err(error) = result {
                view::error(&self.session.setup.masker().text(&format!("{error:#}")));
            }
        }
        Ok(())
    }

    fn say(&mut self, text: &str, cancel: &Cancel) -> Result<()> {
        let mentioned = mentions::files_in(text, &self.session.setup.files)?;
        let mut prompt = self.template.clone();
        text.clone_into(&mut prompt.goal);
        prompt.named_files.extend(mentioned);
        self.template.named_files.clear();
        self.template.attachments.clear();
        let screen = self.screen();
        screen.close(&self.session.turn(prompt, screen.clone(), cancel.clone()));
        Ok(())
    }

    fn screen(&self) -> Arc<ChatScreen> {
        Arc::new(ChatScreen::new(self.cli.look().verbosity))
    }

    /// Such as "qwen3 at ollama".
    fn model(&self) -> Result<String> {
        let chosen = self
            .session
            .setup
            .chosen_model()?
            .context(NO_MODEL)?
            .settings;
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
