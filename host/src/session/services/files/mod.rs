//! The repository's files as a planner or a tool plugin reads them: in excerpts, and masked.

mod lookup;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::tool_hooks::{HookedCall, ToolHooks};
use crate::base::{Workspace, lock};
use crate::context;
use crate::contract::files::{Excerpt, Selection};
use crate::contract::gate::Refusal;
use crate::contract::lookup::Query;
use crate::gate::{Gate, ReadAccess};
use crate::plugin::FileServices;
use crate::session::memory::Memory;
use crate::session::news::News;
use crate::session::turn::Turn;

const MAX_RESULTS: u32 = 1000;
/// How many of the best files bring the instructions of their folders.
const NOTED_FILES: usize = 5;

pub struct Excerpts {
    turn: Arc<Mutex<Turn>>,
    gate: Arc<Gate>,
    reading: Arc<ReadAccess>,
    /// It is present where the model gets what is read.
    memory: Option<Arc<Memory>>,
    /// A tool plugin's reads are no tool calls, and have none.
    hooks: Option<ToolHooks>,
    news: Arc<News>,
}

impl FileServices for Excerpts {
    fn paths(&self, glob: &str, limit: u32) -> Result<Vec<String>, Refusal> {
        let limit = limit.min(MAX_RESULTS) as usize;
        let call =
            |_: &Workspace| HookedCall::new(&["Glob", "list_files"], json!({ "pattern": glob }));
        self.hooked(
            call,
            || Ok(self.gate.for_planner(|| self.reading.paths(glob, limit))?),
            |paths| json!({ "filenames": paths }),
        )
    }

    fn read(&self, path: &str, first_line: u32, max_lines: u32) -> Result<Excerpt, Refusal> {
        let read = || {
            (self
                .gate
                .for_planner(|| self.reading.read_text(&path.into()))?)
            .map_err(|error| Refusal::Failed(self.reading.explain(path, &error)))
        };
        let text = self.hooked(
            |it| HookedCall::read(it, path, first_line, max_lines),
            read,
            |_| json!({ "type": "text" }),
        )?;
        self.news.note_work(&self.reading.workspace().root, path);
        let first = first_line.max(1);
        let last = first.saturating_add(max_lines.max(1) - 1);
        self.note_seen(path, &text, first as usize - 1..last as usize);
        Ok(excerpt(path, &self.mask_file(&text), first, last))
    }

    fn search(
        &self,
        pattern: &str,
        glob: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Excerpt>, Refusal> {
        let query = Query {
            pattern: pattern.to_owned(),
            glob: glob.map(str::to_owned),
            context_lines: 0,
            is_one_per_file: false,
            limit,
        };
        Ok(self.look_for(&query)?.excerpts)
    }

    fn relevant(&self, goal: &str, failures: &str, budget: u32) -> Result<Selection, Refusal> {
        let turn = lock(&self.turn);
        if !turn.wants_code() {
            return Ok(Selection {
                excerpts: Vec::new(),
                outline: String::new(),
            });
        }
        let (goal, named) = (turn.in_context(goal), &turn.prompt.named_files);
        let selection = (self.reading).relevant(&goal, failures, named, budget as usize)?;
        let files = selection
            .excerpts
            .chunk_by(|one, other| one.path == other.path);
        files
            .take(NOTED_FILES)
            .for_each(|same| turn.note_work(&same[0].path));
        // A later turn's planner may not pass these on, so what the model has read by itself stays as it is.
        for same in selection
            .excerpts
            .chunk_by(|one, other| one.path == other.path)
            .filter(|_| {
                turn.earlier_goals.is_empty()
                    && turn.planner.as_ref().is_some_and(|it| it.has_powers())
            })
        {
            let text = self.text_now(&same[0].path).unwrap_or_default();
            same.iter().for_each(|it| {
                self.note_seen(
                    &it.path,
                    &text,
                    it.first_line as usize - 1..it.last_line as usize,
                )
            });
        }
        Ok(Selection {
            excerpts: self.masked_excerpts(selection.excerpts),
            outline: self.mask_file(&selection.outline),
        })
    }
}

impl Excerpts {
    pub fn new(turn: &Arc<Mutex<Turn>>) -> Self {
        let reading = Arc::clone(&lock(turn).reading);
        let news = Arc::clone(&lock(turn).news);
        Self {
            turn: Arc::clone(turn),
            gate: Arc::clone(reading.gate()),
            reading,
            memory: None,
            hooks: None,
            news,
        }
    }

    pub fn for_planner(turn: &Arc<Mutex<Turn>>, hooks: ToolHooks) -> Self {
        let memory = Some(Arc::clone(&lock(turn).memory));
        Self {
            memory,
            hooks: Some(hooks),
            ..Self::new(turn)
        }
    }

    fn hooked<T>(
        &self,
        call: impl FnOnce(&Workspace) -> HookedCall,
        work: impl FnOnce() -> Result<T, Refusal>,
        response: impl Fn(&T) -> Value,
    ) -> Result<T, Refusal> {
        match &self.hooks {
            Some(hooks) => hooks.around(
                |workspace| vec![call(workspace)],
                |_| work(),
                |value, _| Ok(response(value)),
            ),
            None => work(),
        }
    }

    fn note_seen(&self, path: &str, text: &str, lines: Range<usize>) {
        if let Some((memory, path)) = self
            .memory
            .as_ref()
            .zip(self.reading.workspace().locate(&path.into()))
        {
            memory.seen.note(path, text, lines);
        }
    }

    /// The text of a file for the host's own use.
    pub fn text_now(&self, path: &str) -> Option<String> {
        let files = &self.reading.scope().files;
        files.read_text(&files.resolve(&path.into()).ok()?).ok()
    }

    fn mask_file(&self, text: &str) -> String {
        self.gate.redactor().mask_file(text)
    }

    fn masked_excerpts(&self, excerpts: Vec<context::Excerpt>) -> Vec<Excerpt> {
        let convert = |found: context::Excerpt| Excerpt {
            path: found.path,
            first_line: found.first_line,
            last_line: found.last_line,
            total_lines: found.total_lines,
            reason: found.reason,
            text: self.mask_file(&found.text),
        };
        excerpts.into_iter().map(convert).collect()
    }
}

/// Lines count from 1, and both ends are included.
pub fn excerpt(path: &str, text: &str, first_line: u32, last_line: u32) -> Excerpt {
    let total_lines = text.lines().count() as u32;
    let lines = text
        .lines()
        .take(last_line as usize)
        .skip(first_line.saturating_sub(1) as usize);
    let text = lines.flat_map(|line| [line, "\n"]).collect();
    Excerpt {
        path: path.to_owned(),
        first_line,
        last_line: last_line.min(total_lines),
        total_lines,
        reason: String::new(),
        text,
    }
}
