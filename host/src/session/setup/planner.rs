//! A planner as a turn calls it. Outside tests, every planner is a WebAssembly component.

use std::sync::Arc;

use anyhow::Result;

use crate::gate::Gate;
use crate::plugin::{Manifest, PlannerContext, Plugin, Power, Runtime, planner};

pub trait Planner: Send + Sync {
    fn manifest(&self) -> &Manifest;

    /// Does ahead of time what would delay [`Self::plan`], which reports any failure.
    fn load(&self, _runtime: &Runtime) {}

    /// Returns the answer for the user.
    fn plan(&self, runtime: &Runtime, gate: &Arc<Gate>, context: PlannerContext) -> Result<String>;

    /// A planner with powers works in many small steps, and not with one patch at a time.
    fn has_powers(&self) -> bool {
        !self.manifest().planner_powers().is_empty()
    }

    fn keeps_transcript(&self) -> bool {
        self.manifest()
            .planner_powers()
            .contains(&Power::Transcript)
    }
}

impl Planner for Plugin {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn load(&self, runtime: &Runtime) {
        let _ = self.component(runtime);
    }

    fn plan(&self, runtime: &Runtime, gate: &Arc<Gate>, context: PlannerContext) -> Result<String> {
        let (powers, caller) = (self.manifest.planner_powers(), self.called_from(gate));
        planner::plan(&self.component(runtime)?, powers, caller, context)
            .map_err(anyhow::Error::msg)
    }
}
