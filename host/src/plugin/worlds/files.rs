//! The `files` interface, which planners and tool plugins share.

use super::guest::{Guest, GuestContext};
use super::requests::Served;
use super::services::FileServices;
use crate::contract::files::{self, Excerpt, Selection};
use crate::contract::gate::Refusal;

impl Guest {
    fn look<T>(&mut self, look: impl FnOnce(&dyn FileServices) -> Result<T, Refusal>) -> Served<T> {
        if matches!(self.backing, GuestContext::Tool(_)) {
            self.if_declared(
                "read the repository",
                |declared| declared.reads_repository,
                |effects| look(effects.files()),
            )
        } else {
            self.ask(|turn| look(turn.files()))
        }
    }
}

impl files::Host for Guest {
    fn paths(&mut self, glob: String, limit: u32) -> Served<Vec<String>> {
        self.look(|files| files.paths(&glob, limit))
    }

    fn read(&mut self, path: String, first_line: u32, max_lines: u32) -> Served<Excerpt> {
        self.look(|files| files.read(&path, first_line, max_lines))
    }

    fn search(
        &mut self,
        pattern: String,
        glob: Option<String>,
        limit: u32,
    ) -> Served<Vec<Excerpt>> {
        self.look(|files| files.search(&pattern, glob.as_deref(), limit))
    }

    fn relevant(&mut self, goal: String, failures: String, budget_bytes: u32) -> Served<Selection> {
        self.look(|files| files.relevant(&goal, &failures, budget_bytes))
    }
}
