//! Carries out the chat's slash commands, and the person's own `!command`.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use strum::{EnumMessage, VariantArray};

use super::progress::{self, Progress};
use super::terminal::Terminal;
use super::{Chat, programs};
use crate::config::{Mode, ModelChoice};
use crate::contract::catalogue::Model;
use crate::contract::situation::Attachment;
use crate::frontends::models;
use crate::frontends::slash::Slash;
use crate::frontends::view::live::seconds;
use crate::frontends::view::stream::wrap;
use crate::frontends::view::{self, undo};
use crate::session::{CommandOutput, OfferedCommand, SessionCommand, Setting};

const KEYS: [(&str, &str); 11] = [
    (
        "@path, @path:10-20",
        "Send a file, its lines or a picture along",
    ),
    ("!command", "Run a command of your own, and show the model"),
    ("Enter, during a turn", "Reach the model at its next step"),
    ("Up", "Take a waiting message back, or recall one"),
    (
        "Esc, Ctrl-C",
        "End the turn, and keep the files as they are",
    ),
    ("Shift-Enter, Ctrl-J", "Start a new line"),
    ("Shift-Tab", "Change the mode"),
    ("Ctrl-O", "Show all of a step"),
    ("Ctrl-G", "Write the message in your editor"),
    ("Ctrl-R", "Search earlier messages"),
    ("Ctrl-V", "Paste a picture"),
];

impl Chat<'_> {
    pub(super) fn run_command(&mut self, command: Slash, words: &[&str]) -> Result<()> {
        if let Some(request) = command.for_session(words, &self.template) {
            let output = self.request(request)?;
            if matches!(command, Slash::Compact | Slash::Clear) {
                self.estimate_context();
            }
            return self.show(output);
        }
        match command {
            Slash::Mode => self.mode(words.first().copied())?,
            Slash::Model => self.choose_model(words)?,
            Slash::Rewind => self.rewind(words.first().and_then(|count| count.parse().ok()))?,
            Slash::Jobs => self.jobs(words)?,
            Slash::Cost => {
                let usage = self.session.status().usage.describe();
                view::say_wrapped(usage.as_deref().unwrap_or("No model was asked yet."));
            }
            Slash::Exit => {
                self.is_leaving = true;
                self.screen.waiting.clear();
            }
            _ => help(&self.project.custom_commands(Slash::is_name).0),
        }
        Ok(())
    }

    pub(super) fn request(&mut self, command: SessionCommand) -> Result<CommandOutput> {
        let running = self.session.command(command, self.cancel.clone());
        self.follow(
            running,
            &mut Progress::new(self.cli.output_options().verbosity),
        )
    }

    pub(super) fn show(&mut self, output: CommandOutput) -> Result<()> {
        match output {
            CommandOutput::Text(text) => view::say_wrapped(&text),
            CommandOutput::Patch(patch) => view::say_patch(&patch),
            // Each check was shown as it ran.
            CommandOutput::Checks(_) => {}
            CommandOutput::Undo(report) => {
                undo::print(&undo::describe_result(&report, "/redo"));
                report.restored?;
            }
            CommandOutput::Verdict(report) => {
                progress::print_verdict(&report, self.cli.output_options().verbosity)
            }
            CommandOutput::RewindPreview(preview) => self.confirm_rewind(&preview)?,
            CommandOutput::Rewound(rewound) => self.show_rewound(&rewound),
            CommandOutput::Review(review) => self.review(review)?,
            CommandOutput::Models(offered) => self.show_models(offered)?,
        }
        Ok(())
    }

    pub(super) fn run_own_command(&mut self, text: &str) -> Result<()> {
        ensure!(
            !text.trim().is_empty(),
            "type a command after the !, such as: !git status"
        );
        self.screen.terminal.give_back();
        let ran = programs::run_in_shell(text, &self.project.settings.workspace.root);
        self.screen.terminal.take();
        let (code, output) = ran?;
        let ending = if code == 0 {
            String::new()
        } else {
            format!("It ended with exit code {code}. ")
        };
        view::note(&format!("{ending}The output goes with your next message."));
        self.template.extras.attachments.push(Attachment {
            title: "A command that the user ran".to_owned(),
            text: self.project.masked_output(&format!(
                "$ {text}\n{}\n(exit code {code})",
                output.trim_end()
            )),
        });
        Ok(())
    }

    pub(super) fn next_mode(&mut self) {
        let mut modes = Mode::VARIANTS
            .iter()
            .cycle()
            .skip_while(|mode| Some(**mode) != self.screen.status.mode);
        if let Some(&next) = modes.nth(1)
            && self.session.set(Setting::Mode(next)).is_ok()
        {
            self.screen.status.mode = Some(next);
        }
    }

    fn mode(&self, name: Option<&str>) -> Result<()> {
        if let Some(name) = name {
            let mode = Mode::from_str(name, true).ok();
            self.session
                .set(Setting::Mode(mode.context(view::MODE_NAMES)?))?;
        }
        view::say_wrapped(&view::describe_mode(self.session.status().mode));
        Ok(())
    }

    /// A single word names a model of the provider in use.
    fn choose_model(&mut self, words: &[&str]) -> Result<()> {
        if let [provider @ .., model] = words {
            let (provider, before) = (
                provider.first().map(|name| (*name).to_owned()),
                self.session.status().model,
            );
            let choice = ModelChoice {
                provider: provider.or(before.provider),
                model: Some((*model).to_owned()),
                ..before
            };
            self.session.set(Setting::Model(choice.clone()))?;
            self.project = self.project.clone().with_model(choice)?;
        }
        view::say_wrapped(&format!("The model is {}.", self.describe_model()?));
        match self.request(SessionCommand::Models) {
            Ok(CommandOutput::Models(offered)) if !words.is_empty() => {
                self.check_model(&offered)?
            }
            Ok(output) => self.show(output)?,
            Err(error) => view::note(
                &self
                    .project
                    .masker()
                    .text(&format!("The server's models are not known: {error:#}")),
            ),
        }
        Ok(())
    }

    fn show_models(&mut self, offered: Vec<Model>) -> Result<()> {
        self.check_model(&offered)?;
        view::say(&format!(
            "\n{}",
            models::table(&models::in_use(&self.project)?, offered)
        ));
        Ok(())
    }

    fn check_model(&mut self, offered: &[Model]) -> Result<()> {
        let settings = models::in_use(&self.project)?;
        models::lacking(&settings, offered)
            .iter()
            .for_each(|text| view::warning(text));
        let named = offered
            .iter()
            .find(|it| it.id == settings.model)
            .and_then(|it| it.context_window_tokens);
        self.screen.status.context_tokens = named.or(self.screen.status.context_tokens);
        Ok(())
    }

    fn jobs(&self, words: &[&str]) -> Result<()> {
        let mut jobs = self.session.running_jobs();
        if let Some(number) = words.get(1) {
            jobs.retain(|job| job.number.to_string() == *number);
            ensure!(
                !jobs.is_empty(),
                "no job {number} is running. /jobs lists them."
            );
        }
        for job in &jobs {
            let command = self.project.masker().text(&job.command);
            if words.is_empty() {
                view::say(&format!(
                    "{}. {command}  {}",
                    job.number,
                    seconds(job.began.elapsed())
                ));
            } else {
                job.ask_to_stop();
                view::say(&format!("Stopping job {}: {command}", job.number));
            }
        }
        match (&jobs[..], words) {
            ([], _) => view::say("No job is running."),
            (_, []) => view::note("/jobs stop N ends one, and /jobs stop all of them."),
            _ => {}
        }
        Ok(())
    }
}

fn help(custom: &[OfferedCommand]) {
    let own = Slash::VARIANTS
        .iter()
        .map(|it| (it.usage(), it.get_documentation().unwrap_or_default()));
    let custom = custom.iter().map(|it| {
        (
            format!("/{} {}", it.name, it.argument_hint),
            it.description.split(". ").next().unwrap_or_default(),
        )
    });
    let (keys, indent) = (
        KEYS.map(|(key, purpose)| (key.to_owned(), purpose)),
        " ".repeat(24),
    );
    for (mut name, purpose) in own.chain(custom).chain([(String::new(), "")]).chain(keys) {
        if name.len() >= indent.len() {
            view::say(&std::mem::take(&mut name));
        }
        view::say(
            wrap(purpose, Terminal::size().0, &format!("{name:24}"), &indent)
                .join("\n")
                .trim_end(),
        );
    }
}
