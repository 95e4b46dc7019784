//! Serves `lookup`: a path of any kind, bounded and masked, and searches with context.

use std::sync::Arc;

use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};

use super::Excerpts;
use crate::base::{decoding, lock};
use crate::context::SearchOptions;
use crate::contract::files::Excerpt;
use crate::contract::gate::Refusal;
use crate::contract::lookup::{Content, Matches, Query, Range};
use crate::effects::pictures::Picture;
use crate::effects::tree::files::FileError;
use crate::gate::PathContent;
use crate::session::services::tool_hooks::HookedCall;

const READ_BYTES: usize = 30 << 10;
/// A longer line is cut, unless it is read alone.
const LINE_BYTES: usize = 2000;
const MATCH_BYTES: usize = 300;
const MAX_CONTEXT_LINES: u32 = 20;

impl Excerpts {
    pub fn look_at(
        &self,
        path: &str,
        range: Range,
        keep: impl FnOnce(Picture) -> String,
    ) -> Result<Content, Refusal> {
        let memory = Arc::clone(&lock(&self.turn).memory);
        if let Some(text) = memory.kept.read(path) {
            return Ok(Content::Text(
                part(path, &text.map_err(Refusal::Failed)?, range).0,
            ));
        }
        let explain = |error: &FileError| Refusal::Failed(self.reading.explain(path, error));
        let read = || {
            self.gate
                .for_planner(|| self.reading.read_any(&path.into()))?
                .map_err(|error| explain(&error))
        };
        let content = self.hooked(
            |it| HookedCall::read(it, path, range.first_line, range.max_lines),
            read,
            |_| json!({ "type": "text" }),
        )?;
        self.news.note_work(&self.reading.workspace().root, path);
        let bytes = match content {
            PathContent::Folder(entries) => {
                let name =
                    |(name, is_folder): (String, bool)| if is_folder { name + "/" } else { name };
                return Ok(Content::Folder(entries.into_iter().map(name).collect()));
            }
            PathContent::File(bytes) => bytes,
        };
        if Picture::is_one(&bytes) {
            let picture = Picture::new(&bytes)
                .map_err(|error| Refusal::Failed(format!("{path}: {error:#}")))?;
            return Ok(Content::Picture(keep(picture)));
        }
        let text = decoding::decode(&bytes).ok_or_else(|| explain(&FileError::NotText))?;
        let notebook = path
            .ends_with(".ipynb")
            .then(|| without_outputs(&text))
            .flatten();
        let (mut excerpt, whole_lines) = part(
            path,
            &self.mask_file(notebook.as_ref().unwrap_or(&text)),
            range,
        );
        let first = excerpt.first_line as usize - 1;
        self.note_seen(
            path,
            &text,
            if notebook.is_some() {
                0..0
            } else {
                first..first + whole_lines
            },
        );
        excerpt.reason =
            notebook.map_or_else(String::new, |_| "without its stored output".to_owned());
        Ok(Content::Text(excerpt))
    }

    pub fn look_for(&self, query: &Query) -> Result<Matches, Refusal> {
        let options = SearchOptions {
            limit: query.limit.min(super::MAX_RESULTS) as usize,
            context_lines: query.context_lines.min(MAX_CONTEXT_LINES) as usize,
            is_one_per_file: query.is_one_per_file,
        };
        let search = || {
            Ok(self.gate.for_planner(|| {
                self.reading
                    .search(&query.pattern, query.glob.as_deref(), options)
            })?)
        };
        let call = HookedCall::new(
            &["Grep", "search"],
            json!({ "pattern": query.pattern, "glob": query.glob }),
        );
        let found = self.hooked(
            |_| call,
            search,
            |found| json!({ "numLines": found.excerpts.len() }),
        )?;
        let (mut excerpts, pattern) = (
            self.masked_excerpts(found.excerpts),
            Regex::new(&query.pattern).ok(),
        );
        for excerpt in &mut excerpts {
            let lines = excerpt
                .text
                .split('\n')
                .map(|line| around_match(line, pattern.as_ref()));
            excerpt.text = Vec::from_iter(lines).join("\n");
        }
        Ok(Matches {
            excerpts,
            skipped: found.skipped,
        })
    }
}

/// Also returns how many lines from its first on are whole.
fn part(path: &str, text: &str, range: Range) -> (Excerpt, usize) {
    let (first_line, total_lines) = (range.first_line.max(1), text.lines().count() as u32);
    let is_alone = range.max_lines <= 1 || total_lines <= 1 || range.first_column > 1;
    let (mut shown, mut count, mut first_cut) = (String::new(), 0, None);
    for line in text
        .lines()
        .skip(first_line as usize - 1)
        .take(range.max_lines.max(1) as usize)
    {
        let skipped = if count == 0 {
            range.first_column.max(1) as usize - 1
        } else {
            0
        };
        let rest = &line[line
            .char_indices()
            .nth(skipped)
            .map_or(line.len(), |(at, _)| at)..];
        let piece = &rest[..rest.floor_char_boundary(if is_alone && count == 0 {
            READ_BYTES
        } else {
            LINE_BYTES
        })];
        if count > 0 && shown.len() + piece.len() > READ_BYTES {
            break;
        }
        shown += piece;
        if piece.len() < rest.len() {
            let next = skipped + piece.chars().count() + 1;
            shown += &format!(
                " [The line has {} characters. It goes on at column {next}.]",
                line.chars().count()
            );
        }
        shown.push('\n');
        first_cut = first_cut.or((piece.len() < line.len()).then_some(count));
        count += 1;
    }
    let excerpt = Excerpt {
        path: path.to_owned(),
        first_line,
        last_line: first_line - 1 + count as u32,
        total_lines,
        reason: String::new(),
        text: shown,
    };
    (excerpt, first_cut.unwrap_or(count))
}

/// The layout is Jupyter's own, so that a cell's lines can be quoted in an edit. `None` if there is no output.
fn without_outputs(text: &str) -> Option<String> {
    let mut notebook: Value = serde_json::from_str(text).ok()?;
    let cells = notebook.get_mut("cells")?.as_array_mut()?.iter_mut();
    let outputs = cells.filter_map(|cell| cell.get_mut("outputs")?.as_array_mut());
    let removed: usize = outputs.map(|outputs| std::mem::take(outputs).len()).sum();
    let layout = serde_json::ser::PrettyFormatter::with_indent(b" ");
    let mut writer = serde_json::Serializer::with_formatter(Vec::new(), layout);
    notebook
        .serialize(&mut writer)
        .ok()
        .filter(|()| removed > 0)?;
    String::from_utf8(writer.into_inner()).ok()
}

/// Call it on masked text, since a cut secret would not be recognised.
fn around_match(line: &str, pattern: Option<&Regex>) -> String {
    if line.len() <= MATCH_BYTES {
        return line.to_owned();
    }
    let at = pattern
        .and_then(|it| it.find(line))
        .map_or(0, |found| found.start());
    let start = line.floor_char_boundary(at.saturating_sub(MATCH_BYTES / 3));
    let end = line.floor_char_boundary(start + MATCH_BYTES);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    [mark(start > 0), &line[start..end], mark(end < line.len())].concat()
}
