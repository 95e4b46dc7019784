//! Prints a subcommand's own text, free of escapes.

use std::borrow::Cow;

use console::{Alignment, measure_text_width, pad_str, style};

use super::sink::Sink;
use super::stream::Stream;
use super::{diff, live};
use crate::base::Cancel;
use crate::base::escapes::strip_escapes;
use crate::effects::platform;
use crate::gate::ShownPatch;
use crate::session::Declined;

pub fn say(text: &str) {
    Sink::Direct.line(Stream::Out, &strip_escapes(text));
}

/// Prints prose, wrapped to fit the terminal.
pub fn say_wrapped(text: &str) {
    Sink::Direct.line(
        Stream::Out,
        &Stream::Out.wrapped(&strip_escapes(text), "  "),
    );
}

pub fn say_diff(text: &str) {
    Sink::Direct.line(Stream::Out, &diff::render(text, Stream::Out, true));
}

/// Prints the diff, and then its files.
pub fn say_patch(patch: &ShownPatch) {
    say_diff(&patch.diff);
    say(&format!("\n{}", diff::counts(&patch.files).join("\n")));
}

pub fn json(value: &serde_json::Value) {
    Sink::Direct.line(Stream::Out, &harmless(&format!("{value:#}")));
}

pub fn json_line(value: &serde_json::Value) {
    Sink::Direct.line(Stream::Out, &harmless(&value.to_string()));
}

pub fn note(text: &str) {
    Sink::Direct.line(
        Stream::Err,
        &style(strip_escapes(text)).for_stderr().dim().to_string(),
    );
}

pub fn warning(text: &str) {
    Sink::Direct.line(Stream::Err, &warning_line(&strip_escapes(text)));
}

pub fn error(text: &str) {
    Sink::Direct.line(Stream::Err, &error_line(&strip_escapes(text)));
}

/// Prints an error with its causes. A person's own no is nothing to be alarmed at.
pub fn failure(cause: &anyhow::Error) {
    if cause.is::<Declined>() {
        note("Nothing was changed.");
    } else {
        error(&format!("{cause:#}"));
    }
}

/// Asks on stderr and waits for as long as it takes. Cancelling or the end of input is a no.
pub fn confirm(question: &str, default: bool, cancel: &Cancel) -> bool {
    let choices = if default { "[Y/n]" } else { "[y/N]" };
    match ask(question, choices, cancel).as_deref() {
        Some("") => default,
        answer => answer.is_some_and(is_yes),
    }
}

/// Asks on stderr, and returns the trimmed answer.
pub(super) fn ask(question: &str, choices: &str, cancel: &Cancel) -> Option<String> {
    let question = style(strip_escapes(question)).for_stderr().bold();
    Stream::Err.write(&format!("{question} {choices} "));
    let answer = platform::read_answer(cancel);
    if answer.is_none() {
        Stream::Err.write("\n");
    }
    answer.map(|answer| answer.trim().to_owned())
}

pub fn is_yes(answer: &str) -> bool {
    ["y", "yes", "approve", "approved", "s", "si", "sí"].contains(&answer.to_lowercase().as_str())
}

/// Runs `work` under a live line.
pub fn with_progress<T>(label: &str, work: impl FnOnce() -> T) -> T {
    let line = Stream::Err
        .is_terminal()
        .then(|| live::LiveLine::start(&strip_escapes(label)));
    if line.is_none() {
        note(label);
    }
    work()
}

pub fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = [headings
        .iter()
        .map(|heading| (*heading).to_owned())
        .collect()]
    .into_iter()
    .chain(rows)
    .collect();
    let widths: Vec<_> = (0..headings.len())
        .map(|column| {
            rows.iter()
                .map(|row| measure_text_width(&row[column]))
                .max()
                .unwrap_or(0)
        })
        .collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None))
            .collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A number of tokens in a few characters, such as "272k" or "1M".
pub fn tokens(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..1_000_000 => format!("{}k", count / 1000),
        _ => format!("{}M", (count / 100_000) as f64 / 10.0),
    }
}

pub(super) fn warning_line(text: &str) -> String {
    Stream::Err.wrapped(
        &format!("{} {text}", style("warning:").for_stderr().yellow().bold()),
        "  ",
    )
}

pub(super) fn error_line(text: &str) -> String {
    Stream::Err.wrapped(
        &format!("{} {text}", style("error:").for_stderr().red().bold()),
        "  ",
    )
}

/// Escapes the C1 controls, which JSON allows as they are and some terminals obey.
pub fn harmless(json: &str) -> Cow<'_, str> {
    let is_raw_control = |character| matches!(character, '\u{7f}'..='\u{9f}');
    if !json.contains(is_raw_control) {
        return Cow::Borrowed(json);
    }
    let escaped = |character: char| {
        if is_raw_control(character) {
            format!("\\u{:04x}", u32::from(character))
        } else {
            character.to_string()
        }
    };
    Cow::Owned(json.chars().map(escaped).collect())
}
