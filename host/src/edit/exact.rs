//! Reads a patch file by its counts and matches it byte for byte.

use std::borrow::Cow;
use std::collections::HashSet;

use super::diff::{BYTES_NOTE, ENCODING_NOTE};
use super::draft::{Draft, widen};
use super::header::{Header, Numbers};
use super::index::{Budget, Index, clearly_nearest};
use super::text::{Utf16, decode};
use super::{BOM, Direction, EditError, nearest, split_lines, unusable};

pub fn apply(diff: &[u8], direction: Direction, draft: &mut Draft) -> Result<(), EditError> {
    let mut sections = parse(diff.strip_prefix(BOM.as_bytes()).unwrap_or(diff))?;
    if direction == Direction::Reverse {
        sections = sections.into_iter().map(FileSection::reversed).collect();
        // Only a file that is patched twice makes the order matter.
        let mut paths = HashSet::new();
        let distinct = sections.iter().all(|FileSection { header, .. }| {
            let moved = header.new.as_ref().filter(|_| header.new != header.old);
            header
                .old
                .iter()
                .chain(moved)
                .all(|path| paths.insert(path.clone()))
        });
        if !distinct {
            sections.reverse();
        }
    }
    let mut budget = Budget::new();
    for section in sections {
        let header = draft.resolve_header(&section.header)?;
        let may_create =
            !section.hunks.is_empty() && section.hunks.iter().all(|hunk| hunk.old.is_empty());
        let created_as = section.wide.filter(|_| header.old.is_none());
        draft.apply(&header, may_create, |old| {
            let new = section.patch(header.path(), old, &mut budget)?;
            if header.new.is_none() && !new.is_empty() {
                let (path, lines) = (header.path(), nearest::opening(&new));
                return unusable(format!(
                    "{path} has lines that its deletion leaves out:\n{lines}"
                ));
            }
            match created_as {
                Some(wide) => widen(header.path(), wide, &new),
                None => Ok(new),
            }
        })?;
    }
    Ok(())
}

/// One file's part of the patch.
struct FileSection<'a> {
    header: Header,
    hunks: Vec<ExactHunk<'a>>,
    /// Whether an editor saved the patch with CRLF, which hides the endings that it had.
    saved_with_crlf: bool,
    wide: Option<Utf16>,
}

struct ExactHunk<'a> {
    numbers: Numbers,
    old: Vec<ExactLine<'a>>,
    new: Vec<ExactLine<'a>>,
}

type ExactLine<'a> = Cow<'a, [u8]>;

fn parse(diff: &[u8]) -> Result<Vec<FileSection<'_>>, EditError> {
    let decoded = String::from_utf8_lossy(diff);
    let text: Vec<&str> = decoded.lines().collect();
    let raw = split_lines(diff);
    let mut sections = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let Some((header, length)) = Header::parse(&text[at..])? else {
            if text[at].starts_with("@@ -") {
                return malformed(at, "this hunk follows no file header");
            }
            at += 1;
            continue;
        };
        let note = text[at.saturating_sub(1)];
        let wide = note.strip_prefix(ENCODING_NOTE).and_then(Utf16::named);
        let mut lost_bytes = note
            .strip_prefix(BYTES_NOTE)
            .filter(|_| matches!(decoded, Cow::Borrowed(_)))
            .map(str::split_whitespace);
        let saved_with_crlf = raw[at].ends_with(b"\r\n");
        let mut hunks = Vec::new();
        at += length;
        while text.get(at).is_some_and(|line| line.starts_with("@@")) {
            let Some(numbers) = Numbers::parse(text[at]) else {
                return malformed(at, "this hunk has no line numbers");
            };
            at += 1;
            hunks.push(parse_hunk(numbers, &raw, &mut at, &mut lost_bytes)?);
        }
        let next = text[at..]
            .iter()
            .position(|line| !line.is_empty())
            .map(|gap| at + gap);
        if let Some(next) = next
            && text[next].starts_with(['+', '-', ' '])
            && !matches!(text[next].trim_end(), "" | "--")
            && Header::parse(&text[next..])?.is_none()
        {
            return malformed(next, "the hunk above is longer than its counts say");
        }
        if hunks.is_empty() && header.needs_hunks() {
            return malformed(at - 1, "no hunk follows this file header");
        }
        sections.push(FileSection {
            header,
            hunks,
            saved_with_crlf,
            wide,
        });
    }
    if sections.is_empty() {
        return Err(EditError::NoEdit);
    }
    Ok(sections)
}

fn parse_hunk<'a, 'n>(
    numbers: Numbers,
    lines: &[&'a [u8]],
    at: &mut usize,
    lost_bytes: &mut Option<impl Iterator<Item = &'n str>>,
) -> Result<ExactHunk<'a>, EditError> {
    /// Trimming a patch never removes more blank context lines than this.
    const MAX_TRIMMED: usize = 10;
    let (mut old, mut new) = (Vec::new(), Vec::new());
    let mut ending: &[u8] = b"\n";
    while old.len() < numbers.old.count || new.len() < numbers.new.count {
        let (old_left, new_left) = (numbers.old.count - old.len(), numbers.new.count - new.len());
        let (sign, text) = match lines.get(*at).copied() {
            Some(blank @ (b"\n" | b"\r\n")) => (b' ', blank),
            Some([sign, text @ ..]) => (*sign, text),
            _ if old_left == new_left && old_left <= MAX_TRIMMED && old != new => (b' ', ending),
            _ => return malformed(*at - 1, "the patch is cut off inside a hunk"),
        };
        let (in_old, in_new) = (matches!(sign, b' ' | b'-'), matches!(sign, b' ' | b'+'));
        if !(in_old || in_new) || (in_old && old_left == 0) || (in_new && new_left == 0) {
            return malformed(*at, "the hunk's counts do not match its lines");
        }
        let mut line = match lost_bytes {
            Some(lost) => with_lost_bytes(text, lost).into(),
            None => ExactLine::from(text),
        };
        *at = lines.len().min(*at + 1);
        if let Some(note) = lines.get(*at).filter(|next| next.starts_with(b"\\")) {
            let converted = note.ends_with(b"\r\n") && line.ends_with(b"\r\n");
            let length = line.len().saturating_sub(1 + usize::from(converted));
            line.to_mut().truncate(length);
            *at += 1;
        } else if line.ends_with(b"\n") {
            ending = if line.ends_with(b"\r\n") {
                b"\r\n"
            } else {
                b"\n"
            };
        } else {
            let missing = if line.ends_with(b"\r") { b"\n" } else { ending };
            line.to_mut().extend(missing);
        }
        old.extend(in_old.then(|| line.clone()));
        new.extend(in_new.then_some(line));
    }
    Ok(ExactHunk { numbers, old, new })
}

/// Puts back the bytes that decoding as UTF-8 turned into U+FFFD.
fn with_lost_bytes<'n>(line: &[u8], lost: &mut impl Iterator<Item = &'n str>) -> Vec<u8> {
    let text = String::from_utf8_lossy(line);
    let mut parts = text.split('\u{fffd}');
    let mut restored = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let value = lost
            .next()
            .and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let bytes = value.unwrap_or(0xef_bfbd).to_be_bytes();
        restored.extend(
            bytes
                .into_iter()
                .filter(|&byte| byte != 0)
                .chain(part.bytes()),
        );
    }
    restored
}

fn malformed<T>(at: usize, reason: &str) -> Result<T, EditError> {
    unusable(format!(
        "line {} of the patch: {reason}; make the patch again",
        at + 1
    ))
}

impl FileSection<'_> {
    fn reversed(mut self) -> Self {
        for ExactHunk { numbers, old, new } in &mut self.hunks {
            std::mem::swap(&mut numbers.old, &mut numbers.new);
            std::mem::swap(old, new);
        }
        self.header = self.header.reversed();
        self
    }

    fn patch(mut self, path: &str, old: &[u8], budget: &mut Budget) -> Result<Vec<u8>, EditError> {
        let file = split_lines(old);
        // A patch may return to one file again and again.
        budget.spend(file.len() / 8)?;
        if self.saved_with_crlf {
            self.take_endings_from(&file);
        }
        let mut index = None;
        let mut new = Vec::with_capacity(old.len());
        let (mut done, mut offset) = (0, 0);
        for (number, hunk) in (1..).zip(&self.hunks) {
            let stated = hunk.numbers.old.position();
            let expected = stated.saturating_add_signed(offset);
            let is_free = |at: usize| at >= done && hunk.ends_well(&file, at);
            let mut places = vec![expected];
            if !(hunk.is_at(&file, expected) && is_free(expected)) {
                let wanted: Vec<&[u8]> = hunk.old.iter().map(|line| &**line).collect();
                let index = index.get_or_insert_with(|| Index::new(file.iter().copied()));
                places = index.find(&wanted, budget)?;
                places.retain(|&at| is_free(at));
            }
            let at = match places[..] {
                [only] => Some(only),
                _ => clearly_nearest(&places, expected),
            };
            let Some(at) = at else {
                let reason = hunk.explain(old, &places);
                return unusable(format!("{path}: hunk {number} {reason}"));
            };
            new.extend(file[done..at].concat());
            new.extend(hunk.new.concat());
            (done, offset) = (at + hunk.old.len(), at.cast_signed() - stated.cast_signed());
        }
        new.extend(file[done..].concat());
        Ok(new)
    }

    fn take_endings_from(&mut self, file: &[&[u8]]) {
        let file_has_crlf = file.first().is_some_and(|line| line.ends_with(b"\r\n"));
        for line in self
            .hunks
            .iter_mut()
            .flat_map(|hunk| hunk.old.iter_mut().chain(&mut hunk.new))
        {
            if line.ends_with(b"\r\r\n") || (line.ends_with(b"\r\n") && !file_has_crlf) {
                let carriage_return = line.len() - 2;
                line.to_mut().remove(carriage_return);
            }
        }
    }
}

impl ExactHunk<'_> {
    fn is_at(&self, file: &[&[u8]], at: usize) -> bool {
        if self.old.is_empty() {
            // `-0,0` describes an empty file, and nothing can follow a line without an ending.
            let previous = at.checked_sub(1).and_then(|previous| file.get(previous));
            return previous.map_or(at == 0 && file.is_empty(), |line| line.ends_with(b"\n"));
        }
        let lines = file.get(at..at + self.old.len());
        lines.is_some_and(|lines| {
            lines
                .iter()
                .zip(&self.old)
                .all(|(real, quoted)| **real == **quoted)
        })
    }

    /// A new last line without an ending belongs only at the end of the file.
    fn ends_well(&self, file: &[&[u8]], at: usize) -> bool {
        self.new.last().is_none_or(|line| line.ends_with(b"\n"))
            || at + self.old.len() == file.len()
    }

    fn explain(&self, file: &[u8], places: &[usize]) -> String {
        let ((file, encoding), quoted) = (decode(file), self.old.concat());
        let (quoted, _) = encoding.decode_with_bom_removal(&quoted);
        let (file, quoted): (Vec<_>, Vec<_>) = (file.lines().collect(), quoted.lines().collect());
        if places.is_empty() {
            let nearest = nearest::absent(&file, &quoted, Some(self.numbers.old.position()));
            format!("does not match, and a patch file must match exactly. {nearest}")
        } else {
            let shown = nearest::ambiguous(&file, places, quoted.len());
            format!(
                "is not at its line and fits {} other places.\n{shown}",
                places.len()
            )
        }
    }
}
