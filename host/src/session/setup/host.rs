//! What all the projects of one process share.

use std::sync::Arc;

use anyhow::Result;

use super::{Project, ProjectOptions};
use crate::config::Settings;
use crate::effects::model::Backoff;
use crate::plugin::Engines;

#[derive(Default)]
pub struct Host {
    engines: Arc<Engines>,
    backoff: Arc<Backoff>,
}

impl Host {
    pub fn load(&self, settings: Settings, options: ProjectOptions) -> Result<Project> {
        Project::new(&self.engines, &self.backoff, settings, options)
    }
}
