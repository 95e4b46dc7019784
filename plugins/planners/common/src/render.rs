//! The host's data as prompt text. Nothing here calls the host.

use std::borrow::Cow;

use brass_agent_sdk::planner::commands::Check;
use brass_agent_sdk::planner::environment::Facts;
use brass_agent_sdk::planner::files::{Excerpt, Selection};
use brass_agent_sdk::planner::situation::{Attachment, MissingInstall};
use brass_agent_sdk::planner::{Command, Profile};

/// A check that passes may still print the warnings that the goal is about.
const PASSING_OUTPUT_BYTES: usize = 1024;
/// Halving a text smaller than this loses more than it saves.
const SMALL_BYTES: usize = 2 * 1024;
const GAP: &str = "\n[… left out …]\n";

/// Replaces each `{name}` of a template. Values are not searched for further names.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = values
            .iter()
            .find_map(|&(name, value)| Some([value, piece.strip_prefix(name)?.strip_prefix('}')?]));
        filled.extend(known.unwrap_or(["{", piece]));
    }
    filled
}

/// At most `limit` bytes of a text, without its middle. It is cut between lines where it has any.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let Some(kept) = limit.checked_sub(GAP.len()) else {
        return "".into();
    };
    let head = &text[..text.floor_char_boundary(kept / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - kept / 2)..];
    let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
    let tail = tail.split_once('\n').map_or(tail, |(_, lines)| lines);
    [head, GAP, tail].concat().into()
}

/// Removes the middle of a text. Returns false if the text is too short to be worth it.
pub fn halve(text: &mut String) -> bool {
    let is_long = text.len() > SMALL_BYTES;
    if is_long {
        *text = shorten(text, text.len() / 2).into_owned();
    }
    is_long
}

/// Joins the texts that are not empty, each under its title.
pub fn sections(sections: &[(&str, &str)]) -> String {
    let sections: Vec<String> = sections
        .iter()
        .filter(|(_, text)| !text.trim().is_empty())
        .map(|(title, text)| format!("# {title}\n\n{}\n", text.trim_matches('\n')))
        .collect();
    sections.join("\n")
}

/// The user's attachments, each under its title.
pub fn attachments(attachments: &[Attachment]) -> String {
    let each = attachments.iter();
    each.map(|it| format!("\n## {}\n{}", it.title, fenced(&it.text)))
        .collect()
}

/// The excerpts and then the outline, in at most `room` bytes.
pub fn selection(selection: &Selection, room: usize) -> String {
    let mut code = String::new();
    for each in &selection.excerpts {
        code.push_str(&excerpt(each, room - code.len()).unwrap_or_default());
    }
    let heading = "\n## Definitions in other files\n";
    let outline = whole_lines(
        &selection.outline,
        room.saturating_sub(code.len() + heading.len()),
    );
    if !outline.is_empty() {
        code.extend([heading, outline]);
    }
    code
}

/// An excerpt under its path and line range, in at most `room` bytes; none when no line fits.
/// Its lines have no numbers, which a model would copy into a diff.
pub fn excerpt(excerpt: &Excerpt, room: usize) -> Option<String> {
    let Excerpt {
        path,
        first_line,
        total_lines,
        ..
    } = excerpt;
    let heading =
        |last_line| format!("\n## {path}, lines {first_line}-{last_line} of {total_lines}\n");
    let fences = fenced(&excerpt.text).len() - excerpt.text.len() + 1;
    let room = room.checked_sub(heading(excerpt.last_line).len() + fences)?;
    let text = whole_lines(&excerpt.text, room);
    let last_line = match text.lines().count() as u32 {
        _ if text.len() == excerpt.text.len() => excerpt.last_line,
        0 => return None,
        lines => first_line.saturating_add(lines - 1),
    };
    Some(heading(last_line) + &fenced(text))
}

/// An excerpt under its path and line range, with a number and a tab before each line.
pub fn numbered(excerpt: &Excerpt) -> String {
    let Excerpt {
        path,
        first_line,
        last_line,
        total_lines,
        reason,
        text,
    } = excerpt;
    let separator = if reason.is_empty() { "" } else { ", " };
    let mut shown =
        format!("{path}, lines {first_line}-{last_line} of {total_lines}{separator}{reason}\n");
    shown.extend(
        (*first_line..)
            .zip(text.lines())
            .map(|(number, line)| format!("{number}\t{line}\n")),
    );
    shown
}

/// A line on the day, the machine and the branch.
pub fn facts(facts: &Facts) -> String {
    let Facts {
        date,
        system,
        shell,
        ..
    } = facts;
    let branch = facts
        .branch
        .as_ref()
        .map(|it| format!(" Git branch: {it}."));
    format!(
        "Date: {date}. System: {system}, with {shell}.{}\n",
        branch.unwrap_or_default()
    )
}

/// Describes how each check ended, with its output.
pub fn checks(checks: &[Check]) -> String {
    let each = checks.iter().map(|check| {
        let command = command(&check.command);
        let ran = match &check.ran {
            Ok(ran) => ran,
            Err(refusal) => return format!("\n## {command} did not run\n{}\n", refusal.text()),
        };
        let (ending, output) = match ran.exit_code {
            0 => (
                "passed".to_owned(),
                shorten(&ran.output, PASSING_OUTPUT_BYTES),
            ),
            code => (
                format!("failed with exit code {code}"),
                ran.output.as_str().into(),
            ),
        };
        let output = if output.trim().is_empty() {
            String::new()
        } else {
            fenced(&output)
        };
        format!("\n## {command} {ending}\n{output}")
    });
    each.collect()
}

/// The output of the checks that failed.
pub fn failures(checks: &[Check]) -> String {
    let failed = checks.iter().filter(|check| check.failed());
    let outputs: Vec<&str> = failed
        .flat_map(|check| &check.ran)
        .map(|ran| &*ran.output)
        .collect();
    outputs.join("\n")
}

pub fn project(profiles: &[Profile], validation: &[Command], missing: &[MissingInstall]) -> String {
    const MAX_STACKS: usize = 5;
    let mut nearest = Vec::from_iter(profiles);
    nearest.sort_by_key(|it| {
        (
            validation.iter().all(|check| check.directory != it.root),
            it.root.matches('/').count(),
        )
    });
    let others = nearest.split_off(nearest.len().min(MAX_STACKS));
    let mut lines: Vec<String> = nearest.into_iter().map(profile).collect();
    lines.extend(
        others
            .first()
            .map(|it| format!("- And {} more packages, such as {}", others.len(), it.root)),
    );
    let commands = validation.iter();
    lines.extend(commands.map(|each| format!("- Check: {} ({})", command(each), each.reason)));
    lines.extend(missing.iter().map(|each| {
        let (command, place) = (each.argv.join(" "), place(&each.directory));
        format!("- The dependencies are not installed: `{command}`{place} installs them")
    }));
    lines.join("\n")
}

/// Asks again for a patch that did not fit.
pub fn unusable(reason: &str) -> String {
    fill(
        include_str!("../prompts/unusable.md"),
        &[("reason", reason.trim_end())],
    )
}

fn profile(profile: &Profile) -> String {
    let mut line = format!("- Stack: {}{}", profile.stack, place(&profile.root));
    if let Some(manager) = &profile.package_manager {
        line.extend([", with ", manager]);
    }
    if !profile.evidence.is_empty() {
        line.extend([" (evidence: ", &profile.evidence.join("; "), ")"]);
    }
    line
}

fn command(command: &Command) -> String {
    format!("`{}`{}", command.argv.join(" "), place(&command.directory))
}

fn place(directory: &str) -> String {
    match directory {
        "" | "." => String::new(),
        _ => format!(" in {directory}"),
    }
}

/// The fence is longer than any run of backticks in the text, which may be Markdown.
fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or_default().max(2) + 1);
    let newline = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    format!("{fence}\n{text}{newline}{fence}\n")
}

/// The start of a text, in whole lines and at most `limit` bytes.
fn whole_lines(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    let end = text.as_bytes()[..limit]
        .iter()
        .rposition(|&byte| byte == b'\n');
    &text[..end.map_or(0, |newline| newline + 1)]
}
