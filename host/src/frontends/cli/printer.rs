//! The command line's front end: one turn for a person, for a program, or for both.

use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use serde_json::Value;

use crate::base::{Cancel, Workspace, lock};
use crate::config::Mode;
use crate::frontends::legacy_json::record::{RunInfo, RunRecord, epoch_ms};
use crate::frontends::legacy_json::saved;
use crate::frontends::legacy_json::shapes::protocol_message;
use crate::frontends::view::console::Console;
use crate::frontends::view::plain::harmless;
use crate::frontends::view::stream::Stream;
use crate::frontends::view::{Format, OutputOptions, Sink, summary};
use crate::gate::{Action, Choice, Event, EventKind, Frontend, Question};
use crate::session::{Client, Project, Report};

pub struct Printer {
    pub console: Console,
    output_options: OutputOptions,
    answers_in_json: bool,
    /// The record for JSON output, kept only when something will read it.
    record: Option<Mutex<RunRecord>>,
}

impl Printer {
    pub fn new(
        output_options: OutputOptions,
        info: &RunInfo,
        project: &Project,
        sink: Sink,
    ) -> Self {
        let record = (output_options.format != Format::Human || info.is_saved)
            .then(|| RunRecord::new(info, project, output_options.keeps_patches_whole));
        Self {
            console: Console::new(output_options.progress(), sink),
            output_options,
            record: record.map(Mutex::new),
            answers_in_json: info.prompt.output_schema.is_some(),
        }
    }

    pub fn begin(&self, mode: Mode, workspace: &Workspace) {
        self.update(|record| record.begin());
        self.console.begin(mode, workspace);
    }

    pub fn end(&self, report: &Report) {
        self.update(|record| record.end(report));
    }

    pub fn never_began(&self, report: &Report) {
        if let Some(record) = &self.record {
            lock(record).never_began(report);
        }
    }

    /// Prints the end of a turn. The caller prints `--json`, since a batch gathers its runs into one
    /// object.
    pub fn report(&self, report: &Report, workspace: &Workspace) {
        match self.output_options.format {
            Format::Human if self.answers_in_json => {
                report
                    .json_answer
                    .iter()
                    .for_each(|answer| self.line(answer));
                summary::print_aside(&self.console, report, workspace);
            }
            Format::Human => return summary::print(&self.console, report, workspace),
            Format::Protocol => self.line(&protocol_message(
                "final-state",
                "state",
                self.state(report, true),
            )),
            Format::Json | Format::Events => {}
        }
        if let Some(error) = &report.error {
            self.console.error(error);
        }
    }

    /// The run's state as JSON. With `shortens`, long fields are cut.
    pub fn state(&self, report: &Report, shortens: bool) -> Value {
        let record = self.record.as_ref();
        let mut state = record.map_or(Value::Null, |record| lock(record).state(report, shortens));
        if let Some(answer) = &report.json_answer {
            state["answer"] = answer.clone();
        }
        state
    }

    pub fn save(&self, folder: &Path, report: &Report, workspace: &Workspace) -> Result<()> {
        let state = self.state(report, true);
        saved::write(
            folder,
            &state,
            report,
            self.output_options.keeps_patches_whole.then_some(workspace),
        )
    }

    fn update(&self, news: impl FnOnce(&mut RunRecord) -> Vec<Value>) {
        let Some(record) = &self.record else { return };
        for mut event in news(&mut lock(record)) {
            event["at"] = epoch_ms().into();
            match self.output_options.format {
                Format::Events => self.line(&event),
                Format::Protocol => self.line(&protocol_message("event", "event", event)),
                Format::Human | Format::Json => {}
            }
        }
    }

    fn line(&self, value: &Value) {
        (self.console.sink).line(Stream::Out, &harmless(&value.to_string()));
    }
}

impl Client for Printer {}

impl Frontend for Printer {
    fn event(&self, event: Event) {
        self.update(|record| record.take_in(&event));
        // A program may not look for a failure among the events, and JSON output has no summary that
        // names it.
        if let EventKind::Failed { step, fault, .. } = &event.kind
            && let Action::Run(command) = &step.action
            && self.output_options.format != Format::Human
            && !self.console.shows_steps()
        {
            let words = command.argv.join(" ");
            self.console.warn(&format!("{words} did not run: {fault}"));
        }
        self.console.event(event);
    }

    fn ask(&self, question: Question, cancel: &Cancel) -> Choice {
        self.console.ask(question, cancel)
    }
}
