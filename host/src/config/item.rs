//! The settings of a batch's item: its own repository's, on top of the batch's.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::file::ConfigFile;
use super::schema::Config;
use super::values::{Approval, Mode};
use super::{FileChoice, Settings, Sources, merge, privileges};
use crate::base::Workspace;

/// The limits in an item's own config, which hold even against the batch's flags.
#[derive(Default)]
pub struct Restrictions {
    pub is_read_only: bool,
    pub denies_approval: bool,
    pub requires_sandbox: bool,
}

impl Settings {
    /// Loads an item's settings. `sources` are the batch's, and a file that they name is already part
    /// of the batch's settings.
    pub fn for_item(
        &self,
        workspace: Workspace,
        sources: &Sources,
    ) -> Result<(Self, Restrictions)> {
        let mut settings = Self {
            workspace: workspace.clone(),
            ..self.clone()
        };
        if workspace.root == self.workspace.root {
            return Ok((settings, Restrictions::default()));
        }
        let usual = |choice: &FileChoice| match choice {
            FileChoice::Named(_) => FileChoice::Default,
            other => other.clone(),
        };
        let own_sources = Sources {
            config: usual(&sources.config),
            env_file: usual(&sources.env_file),
            trust: sources.trust,
        };
        // The item is loaded as a run in its folder would load it, so that trust granted there
        // counts.
        let mut own = Self::load(workspace, self.folders.clone(), &own_sources)?;
        if own.config_path.is_some() && own.config_path == self.config_path {
            // The item's config file is the batch's own, so the batch's trust applies to it.
            let only_variables = Sources {
                config: FileChoice::None,
                ..own_sources
            };
            own = Self::load(own.workspace, own.folders, &only_variables)?;
        }
        own.require_trust()?;

        let mut json = settings.allowed_of(&own, sources.trust);
        let config = Config::deserialize(&json)?;
        merge(&mut settings.json, &json);
        settings.config = Config::deserialize(&settings.json)?;
        for withheld in own.trust.for_models.iter().filter(|it| !it.is_granted) {
            withheld.remove_from(&mut json);
        }
        merge(&mut settings.trusted_json, &json);
        settings.for_models = Config::deserialize(&settings.trusted_json)?.into();
        settings.layers.put_on_top(&own.layers);
        settings.hooks.retain(|hook| hook.project.is_none());
        settings
            .hooks
            .extend(own.hooks.into_iter().filter(|hook| hook.project.is_some()));
        settings
            .agent_settings
            .retain(|file| file.project.is_none());
        settings.agent_settings.extend(
            own.agent_settings
                .into_iter()
                .filter(|file| file.project.is_some()),
        );
        settings.trust = own.trust;
        settings.env_files.extend(own.env_files);
        settings.warnings.extend(own.warnings);
        settings.server_warnings.extend(own.server_warnings);
        let restrictions = Restrictions {
            is_read_only: config.mode == Mode::ReadOnly,
            denies_approval: config.approval == Approval::Deny,
            requires_sandbox: config.sandbox.required,
        };
        Ok((settings, restrictions))
    }

    /// The item's own settings, without the untrusted ones that go beyond the batch's.
    fn allowed_of(&mut self, item: &Self, is_trusted: bool) -> Value {
        let mut file = ConfigFile {
            path: item.config_path.clone().unwrap_or_default(),
            json: item.repository_json.clone(),
        };
        let mut beyond = privileges::in_config(&file, &self.config, &item.workspace.root);
        let was_shown = |keys| item.trust.privileges.iter().any(|shown| shown.keys == keys);
        beyond.retain(|privilege| !is_trusted && !was_shown(privilege.keys.clone()));
        for privilege in beyond {
            privilege.remove_from(&mut file.json);
            self.warnings.push(format!(
                "{} in {} is ignored, since it loosens the batch's config. Pass --trust to allow it.",
                privilege.key(),
                file.path.display()
            ));
        }
        file.json
    }
}
