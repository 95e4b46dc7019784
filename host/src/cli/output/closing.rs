//! The end of a run for a person: the answer, the diff, and a summary of a few lines.

use super::printer::{Printer, Verbosity};
use super::sink::Stream;
use super::{diff, duration};
use crate::gate::{Outcome, diff_text, lock};
use crate::run::{Report, Request};

const MAX_LISTED_FILES: usize = 10;

impl Printer {
    pub(super) fn close(&self, report: &Report, request: &Request) {
        let out = Stream::Out;
        let patch = report
            .patch
            .as_deref()
            .map(diff_text)
            .filter(|text| !text.is_empty());
        let is_on_screen =
            out.is_terminal() && patch.is_some() && lock(&self.screen).shown_patch == patch;
        let patch = patch.map(|text| self.redactor.mask(&text));
        let mut blocks = Vec::new();
        if !is_on_screen {
            blocks.extend(
                (!report.answer.is_empty()).then(|| out.wrapped(&self.clean(&report.answer), "")),
            );
            blocks.extend(
                patch
                    .iter()
                    .map(|text| diff::render(text, out, out.is_terminal())),
            );
        }
        if self.shows_steps() {
            self.aside("");
        }
        blocks
            .iter()
            .for_each(|block| self.sink.line(out, &format!("{block}\n")));
        if let Some(error) = &report.error {
            self.error(error);
        }

        let headline = match report.outcome {
            Outcome::Verified | Outcome::Reverted => out.style().green(),
            Outcome::Answered | Outcome::Proposed => out.style().cyan(),
            Outcome::Applied => out.style().yellow(),
            Outcome::Failing | Outcome::RolledBack | Outcome::Refused | Outcome::Error => {
                out.style().red()
            }
        };
        let took = out
            .style()
            .dim()
            .apply_to(format!("· {}", duration(report.duration)));
        self.sink.line(
            out,
            &format!("{} {took}", headline.bold().apply_to(report.outcome)),
        );

        let mut files = patch.as_deref().map(diff::counts).unwrap_or_default();
        if files.len() > MAX_LISTED_FILES {
            let more = files.split_off(MAX_LISTED_FILES).len();
            files.push(format!("and {more} more"));
        }
        let rows = [
            ("check", report.checks.clone()),
            ("file", files),
            (
                "note",
                report.notes.iter().map(|note| self.brief(note)).collect(),
            ),
            ("model", Vec::from_iter(report.describe_usage())),
            ("next", Vec::from_iter(next_command(report, request))),
        ];
        for (label, text) in rows
            .iter()
            .flat_map(|(label, texts)| texts.iter().map(move |text| (label, text)))
        {
            let indent = " ".repeat(9);
            let line = format!(
                "  {}  {}",
                out.style().dim().apply_to(format!("{label:5}")),
                self.clean(text).replace('\n', &format!("\n{indent}"))
            );
            self.sink.line(out, &out.wrapped(&line, &indent));
        }
    }

    /// A note without the code that it goes on to quote, unless --verbose asks for all.
    fn brief(&self, note: &str) -> String {
        match note.split_once(":\n") {
            Some((lead, _)) if self.verbosity != Verbosity::Verbose => {
                lead.rsplit_once(". ")
                    .map_or(lead, |(sentences, _)| sentences)
                    .to_owned()
                    + "."
            }
            _ => note.to_owned(),
        }
    }
}

fn next_command(report: &Report, request: &Request) -> Option<String> {
    let (command, purpose) = match report.outcome {
        Outcome::Proposed | Outcome::Refused if report.patch.is_some() => {
            ("apply", "writes and checks this patch")
        }
        Outcome::RolledBack => ("apply --keep", "brings the patch back"),
        Outcome::Verified | Outcome::Applied | Outcome::Failing | Outcome::Reverted => {
            ("undo", "takes it back")
        }
        Outcome::Error if report.signal.is_none() => ("doctor", "checks the set-up"),
        _ => return None,
    };
    let workspace = &request.workspace;
    let is_here = std::env::current_dir().is_ok_and(|folder| folder == workspace.start);
    let start = workspace.start.to_string_lossy();
    let place = if is_here {
        String::new()
    } else {
        format!(" --cwd {}", shlex::try_quote(&start).ok()?)
    };
    Some(format!("`brass-agent {command}{place}` {purpose}"))
}
