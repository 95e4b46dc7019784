//! What the host has to tell the model within a turn: the instructions for the folders that it has
//! begun to work in, and what hooks have said.

use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::base::{lock, normalized};
use crate::effects::guidance::instructions::{Instructions, Section};
use crate::gate::Gate;

pub struct News {
    gate: Arc<Gate>,
    waiting: Mutex<Vec<String>>,
    instructions: Mutex<Option<Instructions>>,
    /// The instructions that have come in this turn, each with whether it is waiting.
    arrived: Mutex<Vec<(String, bool)>>,
}

impl News {
    pub fn new(gate: Arc<Gate>) -> Self {
        Self {
            gate,
            waiting: Mutex::default(),
            instructions: Mutex::default(),
            arrived: Mutex::default(),
        }
    }

    /// Begins anew, for a planner that has been given the instructions that always apply.
    pub fn start(&self, instructions: Instructions) {
        *lock(&self.instructions) = Some(instructions);
        lock(&self.arrived).clear();
    }

    pub fn add(&self, text: String) {
        lock(&self.waiting).push(self.gate.redactor().mask(&text));
    }

    /// Notes that the model works on a file or in a folder. `root` is the workspace.
    pub fn note_work(&self, root: &Path, path: &str) {
        let found = lock(&self.instructions)
            .as_mut()
            .map(|all| all.for_path(&normalized(&root.join(path))))
            .unwrap_or_default();
        found
            .warnings
            .into_iter()
            .for_each(|text| self.gate.warn(text));
        let notice = |section: &Section| {
            format!(
                "More of the project's instructions apply where you now work. {}",
                self.gate.redactor().mask_file(&section.to_string())
            )
        };
        lock(&self.arrived).extend(found.sections.iter().map(|section| (notice(section), true)));
    }

    /// `is_known` says whether the conversation already holds a text.
    pub fn take(&self, is_known: impl Fn(&str) -> bool) -> Vec<String> {
        let mut arrived = lock(&self.arrived);
        let new = arrived.iter_mut().filter_map(|(text, is_waiting)| {
            (std::mem::take(is_waiting) && !is_known(text)).then(|| text.clone())
        });
        new.chain(std::mem::take(&mut *lock(&self.waiting)))
            .collect()
    }

    /// A summary of the conversation may have lost them.
    pub fn repeat_instructions(&self) {
        lock(&self.arrived)
            .iter_mut()
            .for_each(|(_, is_waiting)| *is_waiting = true);
    }
}
