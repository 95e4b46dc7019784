//! Prints one run in the chosen format, masking secrets as it does.

use std::sync::{Arc, Mutex};

use super::sink::{Sink, Stream};
use super::steps::Screen;
use super::{Format, diff, error_line, warning_line};
use crate::cli::args::Cli;
use crate::config::Answer;
use crate::effects::redact::Redactor;
use crate::effects::text::{reveal, strip_escapes};
use crate::gate::{Action, Event, Frontend, Position, Progress, lock};
use crate::run::{Report, Request};

pub struct Printer {
    pub(super) format: Format,
    pub(super) verbosity: Verbosity,
    pub(super) keeps_patches_whole: bool,
    pub(super) redactor: Arc<Redactor>,
    pub(super) sink: Sink,
    pub(super) screen: Mutex<Screen>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

impl Printer {
    pub fn new(cli: &Cli, redactor: &Arc<Redactor>, sink: Sink) -> Self {
        let flags = &cli.output;
        let verbosity = match (flags.quiet, flags.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        let keeps_patches_whole = flags.protocol_full_patches;
        Self {
            format: cli.format(),
            verbosity,
            keeps_patches_whole,
            redactor: Arc::clone(redactor),
            sink,
            screen: Mutex::default(),
        }
    }

    /// For a subcommand that prints its own result: warnings only, and every step with --verbose.
    pub fn for_warnings(cli: &Cli, redactor: &Arc<Redactor>) -> Arc<Self> {
        let verbosity = if cli.output.verbose {
            Verbosity::Verbose
        } else {
            Verbosity::Quiet
        };
        Arc::new(Self {
            format: Format::Human,
            verbosity,
            ..Self::new(cli, redactor, Sink::Direct)
        })
    }

    /// Shows every step, whatever the flags say.
    pub fn for_trial(cli: &Cli, redactor: &Arc<Redactor>) -> Arc<Self> {
        Arc::new(Self {
            format: Format::Human,
            verbosity: Verbosity::Verbose,
            ..Self::new(cli, redactor, Sink::Direct)
        })
    }

    /// Outside text, fit to print.
    pub fn clean(&self, text: &str) -> String {
        self.redactor.mask(&strip_escapes(text))
    }

    /// `--json` is printed by the caller, since a batch gathers its runs into one object.
    pub fn report(&self, report: &Report, request: &Request) {
        match self.format {
            Format::Human => return self.close(report, request),
            Format::Protocol => {
                self.protocol_message("final-state", "state", self.presented(report.state(), true))
            }
            Format::Json | Format::Events => {}
        }
        if let Some(error) = &report.error {
            self.error(error);
        }
    }

    pub fn error(&self, text: &str) {
        self.aside(&error_line(&self.clean(text)));
    }

    pub fn heading(&self, text: &str) {
        if self.shows_steps() {
            self.aside(&format!(
                "\n{}",
                Stream::Err.style().bold().apply_to(self.clean(text))
            ));
        }
    }

    pub fn release(&self) {
        drop(self.sink.release());
    }

    pub(super) fn shows_steps(&self) -> bool {
        self.verbosity == Verbosity::Verbose
            || (self.format == Format::Human && self.verbosity == Verbosity::Normal)
    }

    /// A line on stderr, above the live one.
    pub(super) fn aside(&self, line: &str) {
        match &lock(&self.screen).live {
            Some(live) => live.suspend(|| self.sink.line(Stream::Err, line)),
            None => self.sink.line(Stream::Err, line),
        }
    }
}

impl Frontend for Printer {
    fn event(&self, event: &Event, position: Option<Position>) {
        if matches!(self.format, Format::Events | Format::Protocol) {
            self.event_line(event, position);
        }
        match event {
            _ if self.shows_steps() => self.step(event),
            Event::ActionFailed {
                action: Action::Shell { command, .. },
                error,
                ..
            } if self.format != Format::Human => {
                self.progress(Progress::Warning(&format!(
                    "{} did not run: {error}",
                    command.join(" ")
                )));
            }
            _ => {}
        }
    }

    fn progress(&self, progress: Progress) {
        match progress {
            Progress::Warning(text) => self.aside(&warning_line(&self.clean(text))),
            Progress::Detail(text) if self.verbosity == Verbosity::Verbose => {
                self.aside_dimly(text)
            }
            Progress::Detail(_) => {}
            Progress::Output(line) => self.command_output(line),
            Progress::Model(streaming) => self.streaming(streaming),
        }
    }

    fn ask(&self, action: &Action, reason: &str, default: Answer) -> bool {
        lock(&self.screen).live = None;
        let _screen = self.sink.release();
        let show = |text: &str| Stream::Err.write(&format!("{text}\n"));
        let question = match action {
            Action::Apply { patch, explanation } => {
                if !explanation.trim().is_empty() {
                    show(&format!(
                        "\n{}",
                        Stream::Err.wrapped(&self.clean(explanation.trim()), "")
                    ));
                }
                let masked = self.redactor.mask_for_approval(patch);
                show(&format!(
                    "\n{}\n\n{}",
                    diff::render(&masked, Stream::Err, true),
                    diff::counts(&masked).join("\n")
                ));
                lock(&self.screen).shown_patch = Some(patch.clone());
                "Apply this patch?".to_owned()
            }
            Action::Rollback {
                cause: Some(cause), ..
            } => {
                show(&format!(
                    "\n{}",
                    self.clean(&cause.reason).replace('\n', "\n  ")
                ));
                "Roll the patch back?".to_owned()
            }
            Action::Rollback { patch, .. } => {
                show(&format!(
                    "\n{}\n",
                    diff::render(&self.redactor.mask_for_approval(patch), Stream::Err, true)
                ));
                "Revert with this patch?".to_owned()
            }
            Action::Shell { command, cwd, .. } => {
                let words = shlex::try_join(command.iter().map(String::as_str))
                    .unwrap_or_else(|_| command.join(" "));
                let place = cwd
                    .as_ref()
                    .map(|folder| format!(" in {folder}"))
                    .unwrap_or_default();
                let line = self
                    .redactor
                    .mask_for_approval(&format!("Run `{words}`{place} ({reason})?"));
                reveal(&line).replace('\n', "<U+000A>")
            }
            _ => format!("Go ahead ({reason})?"),
        };
        super::confirm(&question, default == Answer::Approve)
    }
}
