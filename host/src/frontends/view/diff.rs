//! A unified diff for a person: with line numbers, syntax colours and the changed words marked.
//!
//! It uses only the terminal's own sixteen colours, so that it reads on any background.

use std::ops::Range;
use std::time::Duration;

use console::Style;
use similar::{DiffTag, TextDiff};

use super::highlight::Highlighter;
use super::stream::Stream;
use crate::base::escapes::{reveal, strip_escapes};
use crate::edit::FileCounts;

/// Colouring more than this would keep a person waiting.
const MAX_COLOURED_LINES: usize = 2000;

/// With `reveals`, characters that would not be seen are spelled out. A pipe gets the diff as
/// `git apply` takes it, without escapes.
pub fn render(diff: &str, stream: Stream, reveals: bool) -> String {
    if stream.is_terminal() {
        return numbered(diff, &stream.style()).join("\n");
    }
    let line = |line: &str| match line.strip_suffix('\r') {
        text if reveals => reveal(text.unwrap_or(line)).into_owned(),
        Some(text) => format!("{}\r", strip_escapes(text)),
        None => strip_escapes(line).into_owned(),
    };
    Vec::from_iter(diff.split('\n').map(line)).join("\n")
}

/// Each file with its counts, such as "src/a.js +2 -1".
pub fn counts(files: &[FileCounts]) -> Vec<String> {
    let describe = |file: &FileCounts| {
        let name = match &file.renamed_from {
            Some(from) => format!("{from} → {}", file.path),
            None => file.path.clone(),
        };
        format!("{} +{} -{}", reveal(&name), file.added, file.removed)
    };
    files.iter().map(describe).collect()
}

fn numbered(diff: &str, plain: &Style) -> Vec<String> {
    let lines = Vec::from_iter(diff.lines().map(|line| reveal(line).replace('\t', "    ")));
    let mut shown = Vec::new();
    for file in lines.chunk_by(|_, next| !next.starts_with("diff --git ")) {
        let (header, body) =
            file.split_at(file.iter().take_while(|it| !it.starts_with("@@")).count());
        let path = path_in(header);
        shown.extend((!shown.is_empty()).then(String::new));
        let notes = header.iter().filter_map(|line| note_on(line));
        let notes = String::from_iter(
            notes.map(|note| format!("  {}", plain.clone().dim().apply_to(note))),
        );
        shown.push(format!("{}{notes}", plain.clone().bold().apply_to(path)));
        let hunks = Vec::from_iter(body.chunk_by(|_, next| !next.starts_with("@@")));
        let highest = hunks.last().map_or(0, |last| {
            first_lines(&last[0]).into_iter().max().unwrap_or(0) + last.len()
        });
        for (index, hunk) in hunks.into_iter().enumerate() {
            let digits = highest.to_string().len().max(3);
            shown.extend((index > 0).then(|| {
                plain
                    .clone()
                    .dim()
                    .apply_to(format!("{:>digits$}", "⋮"))
                    .to_string()
            }));
            let is_coloured = shown.len() + hunk.len() <= MAX_COLOURED_LINES;
            let highlighter = Highlighter::for_file(if is_coloured { path } else { "" }, plain);
            render_hunk(hunk, digits, highlighter, plain, &mut shown);
        }
    }
    shown
}

/// A removed line has its old number, and any other its new one.
fn render_hunk(
    hunk: &[String],
    digits: usize,
    mut highlighter: Highlighter,
    plain: &Style,
    shown: &mut Vec<String>,
) {
    let [mut old, mut new] = first_lines(&hunk[0]);
    let (red, green, dim) = (
        plain.clone().red(),
        plain.clone().green(),
        plain.clone().dim(),
    );
    let mut add = |number: &mut usize, sign: char, style: &Style, text: String| {
        shown.push(format!(
            "{} {text}",
            style.apply_to(format!("{number:>digits$} {sign}"))
        ));
        *number += 1;
    };
    let mut rest = &hunk[1..];
    while let [line, after @ ..] = rest {
        let count =
            |lines: &[String], sign| lines.iter().take_while(|it| it.starts_with(sign)).count();
        let (removed, others) = rest.split_at(count(rest, '-'));
        let (added, others) = others.split_at(count(others, '+'));
        if removed.is_empty() && added.is_empty() {
            if line.starts_with('\\') {
                add(
                    &mut new.saturating_sub(1),
                    ' ',
                    &dim,
                    dim.apply_to(line).to_string(),
                );
            } else {
                let text = line.strip_prefix(' ').unwrap_or(line);
                highlighter.pieces(text);
                add(&mut new, ' ', &dim, dim.apply_to(text).to_string());
                old += 1;
            }
            rest = after;
            continue;
        }
        // Lines are paired only when as many are removed as added.
        let marks = |line: &str, partner: Option<&String>| {
            let partner = partner
                .filter(|_| removed.len() == added.len() && added.len() <= MAX_COLOURED_LINES);
            partner.map_or_else(Vec::new, |partner| changed_words(&line[1..], &partner[1..]))
        };
        for (index, line) in removed.iter().enumerate() {
            let pieces = [(red.clone(), &line[1..])];
            add(
                &mut old,
                '-',
                &red,
                marked(&pieces, &marks(line, added.get(index)), &red),
            );
        }
        for (index, line) in added.iter().enumerate() {
            let pieces = highlighter
                .pieces(&line[1..])
                .unwrap_or_else(|| vec![(green.clone(), &line[1..])]);
            add(
                &mut new,
                '+',
                &green,
                marked(&pieces, &marks(line, removed.get(index)), &green),
            );
        }
        rest = others;
    }
}

fn path_in(header: &[String]) -> &str {
    let after = |start: &str| header.iter().find_map(|line| line.strip_prefix(start));
    let unprefixed = ["rename to ", "+++ b/", "--- a/"]
        .into_iter()
        .find_map(after);
    let both = after("diff --git ").unwrap_or_default();
    unprefixed
        .unwrap_or_else(|| both.split_once(" b/").map_or(both, |(_, path)| path))
        .trim_end()
}

/// What a line of a file's header tells a person.
fn note_on(line: &str) -> Option<&str> {
    match line {
        "new file mode 100644" => Some("new file"),
        "GIT binary patch" => Some("binary"),
        _ if line.starts_with("deleted file") => Some("deleted"),
        _ => [
            "new file",
            "old mode",
            "new mode",
            "rename from",
            "copy from",
            "Binary",
        ]
        .iter()
        .any(|start| line.starts_with(start))
        .then_some(line),
    }
}

/// The first old and the first new line of a hunk with this header.
fn first_lines(header: &str) -> [usize; 2] {
    ['-', '+'].map(|sign| {
        let number = header
            .split(sign)
            .nth(1)
            .and_then(|rest| rest.split([',', ' ']).next());
        number.and_then(|it| it.parse::<u32>().ok()).unwrap_or(0) as usize
    })
}

/// The bytes of `line` that its partner lacks, unless the two have little in common.
fn changed_words(line: &str, partner: &str) -> Vec<Range<usize>> {
    let (theirs, ours) = (words(partner), words(line));
    let comparison = TextDiff::configure()
        .timeout(Duration::from_millis(20))
        .diff_slices(&theirs, &ours);
    let offset = |word: usize| {
        ours.get(word)
            .map_or(line.len(), |it| it.as_ptr().addr() - line.as_ptr().addr())
    };
    let is_alike = comparison.ratio() >= 0.5;
    let changed = comparison
        .ops()
        .iter()
        .filter(|step| is_alike && step.tag() != DiffTag::Equal);
    changed
        .map(|step| offset(step.new_range().start)..offset(step.new_range().end))
        .collect()
}

/// Joins the pieces of a line, with the bytes of `marks` in `colour` reversed.
fn marked(pieces: &[(Style, &str)], marks: &[Range<usize>], colour: &Style) -> String {
    let (mut line, mut at, reversed) = (String::new(), 0, colour.clone().reverse());
    for (style, piece) in pieces {
        let mut rest = *piece;
        while !rest.is_empty() {
            let (style, end) = match marks.iter().find(|mark| mark.end > at && !mark.is_empty()) {
                Some(mark) if mark.start <= at => (&reversed, mark.end),
                next => (style, next.map_or(usize::MAX, |mark| mark.start)),
            };
            let part;
            (part, rest) = rest.split_at(rest.len().min(end - at));
            line += &style.apply_to(part).to_string();
            at += part.len();
        }
    }
    line
}

/// Splits text into runs of letters and digits, and single other characters.
fn words(text: &str) -> Vec<&str> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = if is_word(first) {
            rest.find(|next| !is_word(next)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        let (word, after) = rest.split_at(length);
        words.push(word);
        rest = after;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str = "diff --git a/a.js b/a.js\n--- a/a.js\n+++ b/a.js\n@@ -9,2 +9,2 @@\n // sum\n\
        -let sum = a - b;\n+let sum = a + b;\n@@ -998,2 +998,1 @@\n--- b\n é\u{202e}\n\
        diff --git a/b c b/d\nsimilarity index 100%\nrename from b c\nrename to d";

    #[test]
    fn lines_have_their_numbers_and_files_their_names() {
        let expected = "a.js\n   9   // sum\n  10 - let sum = a - b;\n  10 + let sum = a + b;\n   ⋮\n \
            998 - -- b\n 998   é<U+202E>\n\nd  rename from b c";
        assert_eq!(
            numbered(DIFF, &Style::new().force_styling(false)).join("\n"),
            expected
        );
    }

    #[test]
    fn an_added_line_has_syntax_colours_and_only_its_changed_word_marked() {
        let added = &numbered(DIFF, &Style::new().force_styling(true))[3];
        assert!(added.contains("\x1b[35mlet\x1b[0m"), "{added:?}");
        assert_eq!(
            Vec::from_iter(added.split("\x1b[7m").skip(1).map(|it| &it[..2])),
            ["+\x1b"]
        );
    }
}
