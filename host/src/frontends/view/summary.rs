//! The end of a turn for a person: the answer, the diff, and a summary of a few lines.

use super::console::{Console, Verbosity};
use super::diff;
use super::stream::Stream;
use crate::base::escapes::strip_escapes;
use crate::base::{Workspace, duration};
use crate::session::{Note, Outcome, Report};

const MAX_LISTED_FILES: usize = 10;
const OUT: Stream = Stream::Out;

pub fn print(console: &Console, report: &Report, workspace: &Workspace) {
    if console.shows_steps() {
        console.print_line("");
    }
    for block in blocks(console, report) {
        console.sink.line(OUT, &format!("{block}\n"));
    }
    if let Some(error) = &report.error {
        console.error(error);
    }
    console.sink.line(OUT, &headline(report));
    let rows = summary_rows(
        report,
        console.verbosity == Verbosity::Verbose,
        next_command(report, workspace),
    );
    row_lines(rows).for_each(|line| console.sink.line(OUT, &line));
}

/// Prints the outcome on stderr, for a run whose stdout is a program's.
pub fn print_aside(console: &Console, report: &Report, workspace: &Workspace) {
    let rows = row_lines(summary_rows(report, false, next_command(report, workspace)));
    [headline(report)]
        .into_iter()
        .chain(rows)
        .for_each(|line| console.sink.line(Stream::Err, &line));
}

/// Lays out the rows below the outcome.
pub fn row_lines(rows: Vec<(&str, String)>) -> impl Iterator<Item = String> {
    rows.into_iter().map(|(label, text)| {
        let (label, indent) = (
            OUT.style().dim().apply_to(format!("{label:5}")),
            " ".repeat(9),
        );
        let text = strip_escapes(&text).replace('\n', &format!("\n{indent}"));
        OUT.wrapped(&format!("  {label}  {text}"), &indent)
    })
}

/// The rows below the outcome, each with a label of at most five letters.
pub fn summary_rows(
    report: &Report,
    is_verbose: bool,
    next: Option<String>,
) -> Vec<(&'static str, String)> {
    let patch = report.patch.as_ref();
    let mut files = patch
        .map(|patch| diff::counts(&patch.files))
        .unwrap_or_default();
    if files.len() > MAX_LISTED_FILES {
        let more = files.split_off(MAX_LISTED_FILES).len();
        files.push(format!("and {more} more"));
    }
    let note = |note: &Note| match &note.short_reason {
        Some(short_reason) if !is_verbose => short_reason.clone(),
        _ => note.text.clone(),
    };
    let rows = [
        ("proof", Vec::from_iter(report.describe_proof())),
        (
            "check",
            report.checks.iter().map(ToString::to_string).collect(),
        ),
        ("file", files),
        (
            "git",
            Vec::from_iter(report.commit.iter().map(|it| format!("committed {it}"))),
        ),
        ("note", report.notes.iter().map(note).collect()),
        ("model", Vec::from_iter(report.usage.describe())),
        ("next", Vec::from_iter(next)),
    ];
    let each = |(label, texts): (_, Vec<_>)| texts.into_iter().map(move |text| (label, text));
    rows.into_iter().flat_map(each).collect()
}

/// The answer and the diff, unless a question has just shown them on the same screen.
fn blocks(console: &Console, report: &Report) -> Vec<String> {
    let patch = report.patch.as_ref().filter(|patch| !patch.diff.is_empty());
    let shown = patch.filter(|patch| OUT.is_terminal() && console.has_shown(patch));
    let known = shown.map_or("", |patch| patch.explanation.trim());
    let answer = report.answer.strip_prefix(known).unwrap_or(&report.answer);
    let answer = Some(strip_escapes(answer.trim())).filter(|text| !text.is_empty());
    let diff = patch.filter(|_| shown.is_none());
    (answer.map(|text| OUT.wrapped(&text, "")).into_iter())
        .chain(diff.map(|patch| diff::render(&patch.diff, OUT, OUT.is_terminal())))
        .collect()
}

pub fn style_of(outcome: Outcome) -> console::Style {
    let style = OUT.style().bold();
    match outcome {
        Outcome::Verified | Outcome::Reverted => style.green(),
        Outcome::Answered | Outcome::Proposed => style.cyan(),
        Outcome::Applied => style.yellow(),
        Outcome::Failing
        | Outcome::RolledBack
        | Outcome::Refused
        | Outcome::GaveUp
        | Outcome::Error => style.red(),
    }
}

fn headline(report: &Report) -> String {
    let took = OUT
        .style()
        .dim()
        .apply_to(format!("· {}", duration(report.duration)));
    format!(
        "{} {took}",
        style_of(report.outcome).apply_to(report.outcome)
    )
}

fn next_command(report: &Report, workspace: &Workspace) -> Option<String> {
    let (command, purpose) = match report.outcome {
        outcome if outcome.is_in_place(&report.changed_files) => ("undo", "takes it back"),
        _ if report.has_other_changes => ("undo", "restores what commands changed"),
        Outcome::Proposed | Outcome::Refused if report.patch.is_some() => {
            ("apply", "writes and checks this patch")
        }
        Outcome::RolledBack => ("redo", "brings the patch back"),
        Outcome::Error if !report.was_cancelled => ("doctor", "checks the set-up"),
        _ => return None,
    };
    let is_here = std::env::current_dir().is_ok_and(|folder| folder == workspace.start);
    let start = workspace.start.to_string_lossy();
    let place = if is_here {
        String::new()
    } else {
        format!(" --cwd {}", shlex::try_quote(&start).ok()?)
    };
    Some(format!("`brass-agent {command}{place}` {purpose}"))
}
