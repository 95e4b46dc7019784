//! The commands that a project offers, for a front end to list.

use super::Project;
use crate::effects::guidance::{Places, commands};

/// A name that a goal may begin with, after a slash. All of it is masked.
#[derive(Clone, PartialEq)]
pub struct OfferedCommand {
    pub name: String,
    pub description: String,
    pub argument_hint: String,
}

impl Project {
    pub fn places(&self) -> Places {
        Places {
            files: self.files.clone(),
            folders: self.settings.folders.clone(),
        }
    }

    /// A command whose name `is_taken` gets its full name. The warnings name the files that were left out.
    pub fn custom_commands(
        &self,
        is_taken: impl Fn(&str) -> bool,
    ) -> (Vec<OfferedCommand>, Vec<String>) {
        let (mut offered, mut warnings, masker) =
            (Vec::<OfferedCommand>::new(), Vec::new(), self.masker());
        for command in commands::find(&self.places(), &mut warnings)
            .iter()
            .filter(|it| it.is_for_people)
        {
            let is_known = |name: &str| is_taken(name) || offered.iter().any(|it| it.name == name);
            let name = [command.name.clone(), command.full_name()]
                .into_iter()
                .find(|name| !is_known(name));
            offered.extend(name.map(|name| OfferedCommand {
                name,
                description: masker.text(&command.description),
                argument_hint: masker.text(&command.argument_hint),
            }));
        }
        (offered, masker.masked(warnings))
    }
}
