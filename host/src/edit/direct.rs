//! Edits that come as a tool call's arguments: one piece of text for another, or a whole file.

use super::draft::Draft;
use super::fit::{self, Document};
use super::header::Header;
use super::hunk::{Hunk, signed};
use super::index::Budget;
use super::look_alike::fold;
use super::{BOM, EditError, nearest, unusable};

pub fn replace(path: &str, old: &str, new: &str, draft: &mut Draft) -> Result<(), EditError> {
    let header = draft.resolve_header(&Header::update(path))?;
    let path = header.path();
    draft.apply(&header, old.is_empty(), |bytes| {
        let document = Document::new(bytes, old.contains('\u{fffd}'));
        if old.is_empty() && document.is_blank() {
            return rewrite(path, &document, new);
        }
        let [old, new] = [old, new].map(|text| text.trim_start_matches(BOM).replace("\r\n", "\n"));
        if old.is_empty() {
            return unusable(format!(
                "{path}: the text to replace is empty; quote the text beside the new lines"
            ));
        }
        let text = document.text();
        let mut places = find(&text, &old);
        let is_exact = !places.is_empty();
        if !is_exact {
            places = find(&fold(&text), &fold(&old));
        }
        match places[..] {
            [] => as_whole_lines(path, bytes, &old, &new),
            [place] => replace_at(&document, &text, place, (&old, &new), is_exact)
                .or_else(|reason| unusable(format!("{path}: {reason}"))),
            _ => {
                let lines: Vec<usize> = places.iter().map(|place| place.line).collect();
                unusable(format!(
                    "{path}: the text to replace stands in more than one place; quote enough \
                     around it to tell them apart, or ask to replace all.\n{}",
                    nearest::ambiguous(&document.texts(), &lines, old.lines().count())
                ))
            }
        }
    })
}

pub fn replace_all(path: &str, old: &str, new: &str, draft: &mut Draft) -> Result<(), EditError> {
    let header = draft.resolve_header(&Header::update(path))?;
    let [old, new] = [old, new].map(|text| text.trim_start_matches(BOM).replace("\r\n", "\n"));
    draft.apply(&header, false, |bytes| {
        let document = Document::new(bytes, old.contains('\u{fffd}'));
        let (path, text) = (header.path(), document.text());
        let count = if old.is_empty() {
            0
        } else {
            text.matches(&old).count()
        };
        if count == 0 {
            return unusable(format!(
                "{path}: the text to replace is not there. For all places it must be exact"
            ));
        }
        super::check_size("the new text", count.saturating_mul(new.len()))?;
        rewrite(path, &document, &text.replace(&old, &new))
    })
}

pub fn write(path: &str, content: &str, draft: &mut Draft) -> Result<(), EditError> {
    let header = draft.resolve_header(&Header::update(path))?;
    draft.apply(&header, true, |bytes| {
        let document = Document::new(bytes, content.contains('\u{fffd}'));
        rewrite(header.path(), &document, content)
    })
}

/// Changes only the lines that differ, so that the others keep their bytes.
fn rewrite(path: &str, document: &Document, content: &str) -> Result<Vec<u8>, EditError> {
    let file = document.texts();
    let is_new = file.is_empty() && document.bom.is_empty();
    let content = if is_new {
        content
    } else {
        content.trim_start_matches(BOM)
    };
    let lacks_newline = !content.is_empty() && !content.ends_with('\n');
    let mut hunk = Hunk {
        lines: signed(&file, &content.lines().collect::<Vec<_>>()),
        crlf: content.contains("\r\n"),
        ..Hunk::default()
    };
    let bytes = if file.is_empty() {
        hunk.new_lacks_newline = lacks_newline;
        fit::fill(document, &[hunk])
    } else {
        // Models often drop the last newline, so one may be added but is never taken away.
        hunk.old_lacks_newline = !lacks_newline;
        fit::at_line(document, hunk, 0, true)
    };
    bytes.or_else(|reason| unusable(format!("{path}: {reason}")))
}

/// A position in lines and characters, which look-alike characters do not shift.
#[derive(Clone, Copy)]
struct Occurrence {
    line: usize,
    column: usize,
}

/// The first few places of `part`, overlapping ones too.
fn find(text: &str, part: &str) -> Vec<Occurrence> {
    const ENOUGH: usize = 3;
    let after = |&at: &usize| {
        let from = text.ceil_char_boundary(at + 1);
        Some(from + text[from..].find(part)?)
    };
    let place = |at: usize| Occurrence {
        line: text[..at].matches('\n').count(),
        column: text[..at]
            .chars()
            .rev()
            .take_while(|&letter| letter != '\n')
            .count(),
    };
    let starts = std::iter::successors(text.find(part), after);
    starts.take(ENOUGH).map(place).collect()
}

/// Widens the change to whole lines, since those are what keeps or loses its bytes.
fn replace_at(
    document: &Document,
    text: &str,
    place: Occurrence,
    (old, new): (&str, &str),
    is_exact: bool,
) -> Result<Vec<u8>, String> {
    let skip = |text: &str, letters: usize| text.chars().take(letters).map(char::len_utf8).sum();
    let above = text.split_inclusive('\n').take(place.line).map(str::len);
    let text = &text[above.sum()..];
    let (head, rest) = text.split_at(skip(text, place.column));
    let rest = &rest[skip(rest, old.chars().count())..];
    let tail = rest.split_inclusive('\n').next().unwrap_or_default();
    let [before, after] = [old, new].map(|middle| [head, middle, tail].concat());
    let [old_lines, new_lines] =
        [&before, &after].map(|text| text.split_terminator('\n').collect::<Vec<_>>());
    let hunk = Hunk {
        lines: signed(&old_lines, &new_lines),
        old_lacks_newline: !before.ends_with('\n'),
        new_lacks_newline: !after.is_empty() && !after.ends_with('\n'),
        ..Hunk::default()
    };
    fit::at_line(document, hunk, place.line, is_exact)
}

/// Text that has no exact match may still match whole lines with other indentation.
fn as_whole_lines(path: &str, bytes: &[u8], old: &str, new: &str) -> Result<Vec<u8>, EditError> {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    if Document::new(bytes, false).is_blank() {
        return unusable(format!("{path} is empty, so there is no text to replace"));
    }
    let hunk = Hunk {
        lines: signed(&old, &new),
        ..Hunk::default()
    };
    fit::patch(path, bytes, &mut [hunk], &mut Budget::new())
}
