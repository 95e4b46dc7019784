//! The canonical diff: git's format, with notes that git skips and that keep it exact when
//! it is carried as JSON or its end is trimmed.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::index::intern;
use super::quoting::quote;
use super::text::{Utf16, narrow};
use super::{Change, File, FileCounts, content, split_lines};

/// This note precedes a file's header and lists, in hex, what each U+FFFD stands for once the diff
/// has been decoded as UTF-8.
pub const BYTES_NOTE: &str = "# not UTF-8:";
/// This note precedes the header of a UTF-16 file, whose lines the diff holds as UTF-8, and names its
/// encoding.
pub const ENCODING_NOTE: &str = "# encoding: ";
/// This note follows a last line whose trailing white space matters.
const END_NOTE: &[u8] = b"# end of patch\n";
const CONTEXT: usize = 3;
const REGION_MARGIN: usize = 20;

pub fn render(changes: &[Change]) -> (Vec<u8>, Vec<FileCounts>) {
    let (mut diff, mut files) = (Vec::new(), Vec::new());
    let mut changes = changes.iter().peekable();
    while let Some(old) = changes.next() {
        let new = changes
            .next_if(|next| old.is_renamed_by(next))
            .unwrap_or(old);
        if old.before != new.after || old.path != new.path {
            files.push(render_file(old, new, &mut diff));
        }
    }
    // The exact reader puts back a trimmed newline and blank context, but can only guess at a CR.
    let text = String::from_utf8_lossy(&diff);
    let last_line = text.lines().rfind(|line| *line != " ").unwrap_or_default();
    if last_line.ends_with(char::is_whitespace) || text.contains('\r') {
        diff.extend(END_NOTE);
    }
    (diff, files)
}

/// Lines of one text that are replaced by lines of the other.
pub struct Replacement {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The differences between two lists of lines, in order.
///
/// Myers' algorithm is quadratic in the number of differences, so long texts are compared a window
/// at a time. A window that shows little in common is widened, since the match may lie beyond it.
pub fn compare<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Replacement> {
    const WINDOW: usize = 2048;
    let head = count_equal(old.iter(), new.iter());
    let tail = count_equal(old[head..].iter().rev(), new[head..].iter().rev());
    let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);
    let mut found = Vec::new();
    let (mut old_at, mut new_at, mut window) = (head, head, WINDOW);
    loop {
        let same = count_equal(old[old_at..].iter(), new[new_at..].iter());
        (old_at, new_at) = (old_at + same, new_at + same);
        let old_part = old_at..old.len().min(old_at + window);
        let new_part = new_at..new.len().min(new_at + window);
        let is_last = (old_part.end, new_part.end) == (old.len(), new.len());
        let mut part = myers(old, new, old_part, new_part);
        if is_last {
            found.append(&mut part);
            return found;
        }
        // What is found near a window's end may be an artefact of the cut.
        let half = window / 2;
        part.retain(|next| next.old.end <= old_at + half && next.new.end <= new_at + half);
        let changed = part.iter().map(|next| next.old.len().max(next.new.len()));
        match part.last() {
            Some(last) if changed.sum::<usize>() <= half / 2 => {
                (old_at, new_at, window) = (last.old.end, last.new.end, WINDOW);
                found.append(&mut part);
            }
            _ => window *= 4,
        }
    }
}

fn count_equal<T: Eq>(old: impl Iterator<Item = T>, new: impl Iterator<Item = T>) -> usize {
    old.zip(new).take_while(|(a, b)| a == b).count()
}

fn myers<T: Hash + Eq>(
    old: &[T],
    new: &[T],
    old_part: Range<usize>,
    new_part: Range<usize>,
) -> Vec<Replacement> {
    let (mut old_at, mut new_at) = (old_part.start, new_part.start);
    let mut ids = HashMap::new();
    let [old, new] = [&old[old_part], &new[new_part]].map(|lines| {
        lines
            .iter()
            .map(|line| intern(&mut ids, line))
            .collect::<Vec<u32>>()
    });
    let mut found: Vec<Replacement> = Vec::new();
    for step in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let old = old_at..old_at + step.old_range().len();
        let new = new_at..new_at + step.new_range().len();
        (old_at, new_at) = (old.end, new.end);
        match found.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some(last) if last.old.end == old.start => {
                (last.old.end, last.new.end) = (old_at, new_at);
            }
            _ => found.push(Replacement { old, new }),
        }
    }
    found
}

pub fn changed_regions(before: &[u8], after: &[u8]) -> Vec<(u32, u32)> {
    let after = split_lines(after);
    let replacements = compare(&split_lines(before), &after);
    let groups = replacements.chunk_by(|a, b| b.new.start - a.new.end <= 2 * REGION_MARGIN);
    let regions = groups.map(|group| {
        let first = group[0].new.start.saturating_sub(REGION_MARGIN) + 1;
        let last = (group[group.len() - 1].new.end + REGION_MARGIN).min(after.len());
        (first as u32, last as u32)
    });
    regions.filter(|(first, last)| first <= last).collect()
}

/// Whether two texts have at least half of their lines in common.
pub fn are_alike(old: &[u8], new: &[u8]) -> bool {
    let (old, new) = (split_lines(old), split_lines(new));
    let mut unmatched: HashMap<&[u8], usize> = HashMap::new();
    for line in &old {
        *unmatched.entry(line).or_default() += 1;
    }
    let mut shared = 0;
    for line in &new {
        if let Some(count @ 1..) = unmatched.get_mut(line) {
            *count -= 1;
            shared += 1;
        }
    }
    2 * shared >= old.len().max(new.len())
}

/// Renders the change from `old.before` to `new.after`; `old` and `new` differ only in a rename.
fn render_file(old: &Change, new: &Change, diff: &mut Vec<u8>) -> FileCounts {
    let (old_name, new_name) = (quote("a/", &old.path), quote("b/", &new.path));
    let mode = |file: &File| if file.executable { "100755" } else { "100644" };
    let mut header = format!("diff --git {old_name} {new_name}\n");
    match (old.before.as_ref().map(mode), new.after.as_ref().map(mode)) {
        (None, Some(mode)) => header += &format!("new file mode {mode}\n"),
        (Some(mode), None) => header += &format!("deleted file mode {mode}\n"),
        (Some(from), Some(to)) if from != to => {
            header += &format!("old mode {from}\nnew mode {to}\n")
        }
        _ => {}
    }
    if old.path != new.path {
        let (from, to) = (quote("", &old.path), quote("", &new.path));
        header += &format!("rename from {from}\nrename to {to}\n");
    }
    let sides = [&old.before, &new.after];
    let mut encodings = sides
        .into_iter()
        .flatten()
        .map(|file| Utf16::of(&file.bytes));
    let wide = encodings.next().flatten();
    let [before, after] = sides.map(|file| narrow(content(file)).filter(|text| !text.contains(&0)));
    let texts = before
        .zip(after)
        .filter(|_| encodings.all(|other| other == wide));
    let mut body = Vec::new();
    if let (Some(wide), Some(_)) = (wide, &texts) {
        header = format!("{ENCODING_NOTE}{}\n{header}", wide.name());
    }
    if texts.is_none() {
        header += &format!("Binary files {old_name} and {new_name} differ\n");
    } else if let Some((before, after)) = texts.filter(|(before, after)| before != after) {
        // The tab tells `patch` and git where a name with spaces ends.
        let side = |name: String, file: &Option<File>| match file {
            None => "/dev/null".into(),
            Some(_) if name.contains(' ') => name + "\t",
            Some(_) => name,
        };
        let (from, to) = (side(old_name, &old.before), side(new_name, &new.after));
        header += &format!("--- {from}\n+++ {to}\n");
        render_hunks(&split_lines(&before), &split_lines(&after), &mut body);
    }
    if !is_utf8(&body) {
        diff.extend(bytes_note(&body).bytes());
    }
    diff.extend(header.bytes());
    diff.extend(&body);
    let lines = split_lines(&body);
    let count = |sign| lines.iter().filter(|line| line[0] == sign).count();
    FileCounts {
        path: new.path.clone(),
        renamed_from: (old.path != new.path).then(|| old.path.clone()),
        added: count(b'+'),
        removed: count(b'-'),
    }
}

fn render_hunks(old: &[&[u8]], new: &[&[u8]], body: &mut Vec<u8>) {
    let replacements = compare(old, new);
    for group in replacements.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        // Context stops short of lines that are not UTF-8. One line always stays, because git
        // takes a hunk without context to belong at an end of the file.
        let readable = |line: &&&[u8]| is_utf8(line);
        let above = old[..first.old.start]
            .iter()
            .rev()
            .take(CONTEXT)
            .take_while(readable)
            .count();
        let rest = &old[last.old.end..];
        let below = rest
            .iter()
            .take(CONTEXT)
            .take_while(readable)
            .count()
            .max(1)
            .min(rest.len());
        let above = above.max(1).min(first.old.start);
        let old_span = span(first.old.start - above..last.old.end + below);
        let new_span = span(first.new.start - above..last.new.end + below);
        body.extend(format!("@@ -{old_span} +{new_span} @@\n").bytes());
        let mut done = first.old.start - above;
        for replacement in group {
            render_lines(b' ', &old[done..replacement.old.start], body);
            render_lines(b'-', &old[replacement.old.clone()], body);
            render_lines(b'+', &new[replacement.new.clone()], body);
            done = replacement.old.end;
        }
        render_lines(b' ', &rest[..below], body);
    }
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.end),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn render_lines(sign: u8, lines: &[&[u8]], body: &mut Vec<u8>) {
    for line in lines {
        body.push(sign);
        body.extend(*line);
        if !line.ends_with(b"\n") {
            body.extend(b"\n\\ No newline at end of file\n");
        }
    }
}

fn bytes_note(body: &[u8]) -> String {
    let mut note = String::from(BYTES_NOTE);
    for chunk in body.utf8_chunks() {
        let genuine = chunk.valid().matches('\u{fffd}').map(str::as_bytes);
        for bytes in genuine
            .chain([chunk.invalid()])
            .filter(|bytes| !bytes.is_empty())
        {
            note.push(' ');
            note.extend(bytes.iter().map(|byte| format!("{byte:02x}")));
        }
    }
    note + "\n"
}

fn is_utf8(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok()
}
