//! The findings of `doctor` about the user's own tools. It starts their MCP servers to list them.

use std::sync::Arc;

use super::{Findings, Severity};
use crate::base::Cancel;
use crate::frontends::view::{Console, Sink, Verbosity};
use crate::session::Project;

impl Findings {
    pub(super) fn tools(&mut self, project: &Project) {
        let mut add = |status, message| self.add("tools", "Tools", (status, message));
        let console = Arc::new(Console::new(Verbosity::Quiet, Sink::Direct));
        let catalogue = match project.gather_tools(console, Cancel::default()) {
            Ok(catalogue) => catalogue,
            Err(fault) => return add(Severity::Warn, fault.text),
        };
        for source in &catalogue.sources {
            let tools = match &source.tools[..] {
                [] => "no tools".to_owned(),
                tools => tools.join(", "),
            };
            let prompts = match &source.prompts[..] {
                [] => String::new(),
                prompts => format!("; prompts: {}", prompts.join(", ")),
            };
            add(Severity::Ok, format!("{}: {tools}{prompts}", source.title));
        }
        if let hidden @ 1.. = catalogue.hidden_count() {
            add(
                Severity::Ok,
                format!("a model searches for {hidden} of these tools"),
            );
        }
        if !catalogue.skills.is_empty() {
            let names: Vec<_> = catalogue
                .skills
                .iter()
                .map(|skill| skill.name.as_str())
                .collect();
            add(Severity::Ok, format!("skills: {}", names.join(", ")));
        }
        for warning in catalogue.warnings {
            add(Severity::Warn, warning);
        }
    }
}
