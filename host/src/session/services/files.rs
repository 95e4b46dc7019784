//! The repository's files as a planner or a tool plugin reads them: in excerpts, and masked.

use std::sync::{Arc, Mutex};

use crate::base::lock;
use crate::context;
use crate::contract::files::{Excerpt, Selection};
use crate::contract::gate::Refusal;
use crate::gate::{Gate, ReadAccess};
use crate::plugin::FileServices;
use crate::session::turn::Turn;

const MAX_RESULTS: u32 = 1000;

pub struct Excerpts {
    turn: Arc<Mutex<Turn>>,
    gate: Arc<Gate>,
    reading: Arc<ReadAccess>,
}

impl FileServices for Excerpts {
    fn paths(&self, glob: &str, limit: u32) -> Result<Vec<String>, Refusal> {
        let limit = limit.min(MAX_RESULTS) as usize;
        Ok(self.gate.for_planner(|| self.reading.paths(glob, limit))?)
    }

    fn read(&self, path: &str, first_line: u32, max_lines: u32) -> Result<Excerpt, Refusal> {
        let text = (self
            .gate
            .for_planner(|| self.reading.read_text(&path.into()))?)
        .map_err(|error| Refusal::Failed(self.reading.explain(path, &error)))?;
        let first = first_line.max(1);
        let last = first.saturating_add(max_lines.max(1) - 1);
        Ok(excerpt(path, &self.mask_file(&text), first, last))
    }

    fn search(
        &self,
        pattern: &str,
        glob: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Excerpt>, Refusal> {
        let limit = limit.min(MAX_RESULTS) as usize;
        let found = self
            .gate
            .for_planner(|| self.reading.search(pattern, glob, limit));
        Ok(self.masked_excerpts(found?))
    }

    fn relevant(&self, goal: &str, failures: &str, budget: u32) -> Result<Selection, Refusal> {
        let turn = lock(&self.turn);
        let (goal, named) = (turn.in_context(goal), &turn.prompt.named_files);
        let selection = (self.reading).relevant(&goal, failures, named, budget as usize)?;
        Ok(Selection {
            excerpts: self.masked_excerpts(selection.excerpts),
            outline: self.mask_file(&selection.outline),
        })
    }
}

impl Excerpts {
    pub fn new(turn: &Arc<Mutex<Turn>>) -> Self {
        let reading = Arc::clone(&lock(turn).reading);
        Self {
            turn: Arc::clone(turn),
            gate: Arc::clone(reading.gate()),
            reading,
        }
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
