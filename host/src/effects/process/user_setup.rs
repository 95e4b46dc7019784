//! What the sandbox finds out about the user's tools. It is read once for a turn's commands.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::environment::Environment;
use super::places::{self, existing};
use super::settings_files::SettingsFiles;
use super::{Sandbox, private_caches, tool_settings, toolchains};
use crate::base::hosts::HostPattern;

pub(super) struct UserSetup {
    /// The user's variables, with those that their tool settings imply.
    pub(super) environment: Environment,
    /// The folders of the user's own files.
    pub(super) closed: Vec<PathBuf>,
    /// What is readable in those.
    pub(super) toolchains: Vec<PathBuf>,
    pub(super) settings: SettingsFiles,
    pub(super) private_caches: Option<PathBuf>,
    /// The project's registries, once a command has needed them.
    pub(super) registries: OnceLock<Vec<HostPattern>>,
}

impl UserSetup {
    pub(super) fn read(sandbox: &Sandbox, inherited: &Environment) -> Self {
        let scratch = places::scratch().filter_map(|place| places::locate(place, inherited));
        let open = existing(scratch.chain([sandbox.repository.clone()]));
        let environment = tool_settings::overlay(inherited, &open);
        let private_caches = private_caches::prepare(sandbox, &environment);
        let personal = places::PERSONAL_FOLDERS
            .iter()
            .filter_map(|it| places::locate(it, &environment));
        let mut closed =
            existing(personal.chain(sandbox.private_caches.parent().map(Path::to_owned)));
        // A user without a home folder has `/` for one.
        closed.retain(|folder| folder.parent().is_some());
        let search = toolchains::Search {
            environment: &environment,
            closed: &closed,
            open: &open,
        };
        let (mut toolchains, inherited_files) = (
            search.toolchains(sandbox),
            search.inherited_files(&sandbox.repository),
        );
        let settings = SettingsFiles::read(sandbox, &environment, &open, inherited_files);
        toolchains.extend(
            settings
                .readable
                .iter()
                .filter(|it| search.may_open(it))
                .cloned(),
        );
        toolchains.sort();
        toolchains.dedup_by(|inner, outer| inner.starts_with(outer));
        Self {
            environment,
            closed,
            toolchains,
            settings,
            private_caches,
            registries: OnceLock::new(),
        }
    }
}
