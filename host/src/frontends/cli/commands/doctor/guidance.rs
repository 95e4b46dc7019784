//! The findings of `doctor` about instructions, commands, sub-agents, hooks and other agents' settings.

use std::path::Path;

use super::{Findings, Severity};
use crate::base::{counted, first_few};
use crate::context::{self, Scope};
use crate::effects::guidance::instructions::{Found, Instructions};
use crate::effects::guidance::{Places, Source, agents, commands};
use crate::frontends::slash::Slash;
use crate::session::Project;

/// The id and the label of a kind of finding.
type Kind = (&'static str, &'static str);

impl Findings {
    pub(super) fn guidance(&mut self, project: &Project) {
        let places = &project.places();
        self.instructions(project, places);
        let (kind, mut warnings) = (("commands", "Command"), Vec::new());
        for command in commands::find(places, &mut warnings) {
            let Some(source) = &command.source else {
                continue;
            };
            let name = match command.name.parse::<Slash>() {
                _ if !command.is_for_people => format!("{}, for the model alone,", command.name),
                Ok(own) => format!("/{}, since {own} is built in,", command.full_name()),
                Err(_) => format!("/{}", command.name),
            };
            self.add_file(
                kind,
                format!("{name} from {}", places.name(source)),
                &command.unsupported,
            );
        }
        // The skills' warnings come with the tools.
        warnings.retain(|text| !text.starts_with("the skill "));
        self.add_warnings(kind, warnings);

        let (kind, mut warnings) = (("agents", "Sub-agent"), Vec::new());
        for agent in agents::find(places, &mut warnings) {
            let text = format!(
                "{} from {}, which only reads",
                agent.definition.name,
                places.name(&agent.source)
            );
            self.add_file(kind, text, &agent.unsupported);
        }
        self.add_warnings(kind, warnings);

        for file in &project.settings.agent_settings {
            let name = places.name(&Source {
                path: file.path().to_owned(),
                is_users: file.project.is_none(),
            });
            let (rules, hooks) = (
                counted(file.rule_count, "rule"),
                counted(file.hooks(&project.settings.workspace).len(), "hook"),
            );
            self.add_file(
                ("agentSettings", "Settings"),
                format!("{name} has {rules}, and {hooks} in force"),
                &file.unsupported,
            );
        }
        for hook in &project.settings.hooks {
            let owner = if hook.project.is_some() {
                "the repository's"
            } else {
                "your"
            };
            self.add("hooks", "Hook", (Severity::Ok, format!("{owner} {hook}")));
        }
    }

    fn instructions(&mut self, project: &Project, places: &Places) {
        let (mut all, first) = Instructions::load(places.clone());
        self.add_instructions(first, "");
        let scope = Scope {
            exclude_globs: Vec::new(),
            ..Scope::new(project.files.clone(), &project.settings.config.context)
        };
        for path in context::paths(&scope, "**/*.md", usize::MAX).unwrap_or_default() {
            let full = project.settings.workspace.root.join(&path);
            if Instructions::is_named(
                &Path::new(&path)
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy(),
            ) {
                self.add_instructions(
                    all.for_path(full.parent().unwrap_or(&full)),
                    ", once the model works there",
                );
            }
        }
    }

    fn add_instructions(&mut self, found: Found, when: &str) {
        let sizes = found.sections.iter().map(|it| {
            format!(
                "{}, {}{when}",
                it.name,
                counted(it.text.lines().count(), "line")
            )
        });
        sizes
            .chain(found.notes)
            .for_each(|text| self.add("instructions", "Instructions", (Severity::Ok, text)));
        self.add_warnings(("instructions", "Instructions"), found.warnings);
    }

    fn add_file(&mut self, (id, label): Kind, text: String, unsupported: &[String]) {
        let finding = match unsupported {
            [] => (Severity::Ok, text),
            _ => (
                Severity::Warn,
                format!("{text}. Not supported: {}.", first_few(unsupported, 40)),
            ),
        };
        self.add(id, label, finding);
    }

    fn add_warnings(&mut self, (id, label): Kind, warnings: Vec<String>) {
        warnings
            .into_iter()
            .for_each(|text| self.add(id, label, (Severity::Warn, text)));
    }
}
