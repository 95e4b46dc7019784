//! A unified diff for a person: coloured, with the changed words marked.

use std::borrow::Cow;
use std::time::Duration;

use console::Style;
use similar::{ChangeTag, TextDiff};

use super::stream::Stream;
use crate::base::escapes::{reveal, strip_escapes};
use crate::edit::FileCounts;

/// With `reveals`, characters that would not be seen are spelled out. Without it a pipe gets the diff
/// as `git apply` takes it, without escapes.
pub(super) fn render(diff: &str, stream: Stream, reveals: bool) -> String {
    let lines: Vec<Cow<str>> = (diff.split('\n'))
        .map(|line| match line.strip_suffix('\r') {
            Some(text) if reveals => reveal(text),
            None if reveals => reveal(line),
            Some(text) => Cow::Owned(format!("{}\r", strip_escapes(text))),
            None => strip_escapes(line),
        })
        .collect();
    let style = stream.style();
    let mut shown = Vec::with_capacity(lines.len());
    let mut is_header = true;
    let mut rest = lines.as_slice();
    while let [line, after @ ..] = rest {
        is_header = line.starts_with("diff --git ") || (is_header && !line.starts_with("@@"));
        if is_header || !line.starts_with(['-', '+']) {
            let output_options = if is_header {
                style.clone().bold()
            } else if line.starts_with("@@") {
                style.clone().cyan()
            } else {
                style.clone()
            };
            shown.push(output_options.apply_to(line).to_string());
            rest = after;
            continue;
        }
        let run = |lines: &[Cow<str>], sign| {
            lines
                .iter()
                .take_while(|line| line.starts_with(sign))
                .count()
        };
        let (removed, after) = rest.split_at(run(rest, '-'));
        let (added, after) = after.split_at(run(after, '+'));
        // Lines are paired only when as many are removed as added.
        let partner = |lines: &'_ [Cow<str>], index: usize| {
            (removed.len() == added.len()).then(|| lines[index].to_string())
        };
        shown.extend(
            removed
                .iter()
                .enumerate()
                .map(|(index, line)| marked(line, partner(added, index), style.clone().red())),
        );
        shown.extend(
            added
                .iter()
                .enumerate()
                .map(|(index, line)| marked(line, partner(removed, index), style.clone().green())),
        );
        rest = after;
    }
    shown.join("\n")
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

/// Marks the words of `line` that its partner lacks, unless the two have little in common.
fn marked(line: &str, partner: Option<String>, style: Style) -> String {
    let plain = || style.apply_to(line).to_string();
    let is_coloured = style.apply_to("").to_string().contains('\x1b');
    let Some(partner) = partner.filter(|_| is_coloured) else {
        return plain();
    };
    let (theirs, ours) = (words(&partner[1..]), words(&line[1..]));
    let comparison = TextDiff::configure()
        .timeout(Duration::from_millis(20))
        .diff_slices(&theirs, &ours);
    if comparison.ratio() < 0.5 {
        return plain();
    }
    let mut runs = vec![(false, line[..1].to_owned())];
    for change in comparison
        .iter_all_changes()
        .filter(|change| change.tag() != ChangeTag::Delete)
    {
        let is_changed = change.tag() == ChangeTag::Insert;
        match runs.last_mut() {
            Some((was_changed, text)) if *was_changed == is_changed => {
                text.push_str(change.value())
            }
            _ => runs.push((is_changed, change.value().to_owned())),
        }
    }
    let output_options = |is_changed| {
        if is_changed {
            style.clone().reverse()
        } else {
            style.clone()
        }
    };
    runs.into_iter()
        .map(|(is_changed, text)| output_options(is_changed).apply_to(text).to_string())
        .collect()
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

/// The added and removed lines of all files, such as "+3 -1".
pub fn totals(files: &[FileCounts]) -> String {
    let sum = |count: fn(&FileCounts) -> usize| files.iter().map(count).sum::<usize>();
    format!("+{} -{}", sum(|file| file.added), sum(|file| file.removed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_changed_word_is_marked() {
        let line = marked(
            "+let sum = a + b;",
            Some("-let sum = a - b;".into()),
            Style::new().force_styling(true).green(),
        );
        assert_eq!(
            line,
            "\x1b[32m+let sum = a \x1b[0m\x1b[32m\x1b[7m+\x1b[0m\x1b[32m b;\x1b[0m"
        );
    }
}
