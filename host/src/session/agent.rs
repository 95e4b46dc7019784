//! What the sessions of one process share.

use std::sync::Arc;

use anyhow::Result;

use super::setup::{Project, ProjectOptions};
use super::worker::Session;
use crate::config::Settings;
use crate::effects::model::Backoff;
use crate::plugin::Engines;

/// It knows no workspace and no prompt.
#[derive(Default)]
pub struct Agent {
    engines: Arc<Engines>,
    backoff: Arc<Backoff>,
}

impl Agent {
    pub fn open(&self, settings: Settings, options: ProjectOptions) -> Result<Session> {
        Project::new(&self.engines, &self.backoff, settings, options).map(Session::new)
    }
}
