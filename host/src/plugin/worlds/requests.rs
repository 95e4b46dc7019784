//! Passes the imports of both planner worlds on to the turn.

use wasmtime::Error;
use wasmtime::component::Resource;

use super::guest::{Guest, GuestContext};
use super::services::{PlannerContext, PlannerServices, PreparedPatch, Task};
use crate::contract::gate::Refusal;
use crate::contract::patches::{Patch, PrepareError};

/// The result of a request. The outer error ends the plugin.
pub(super) type Served<T, E = Refusal> = wasmtime::Result<Result<T, E>>;

/// The host keeps each patch with the whole text of its files, so their number is limited.
const MAX_HELD_PATCHES: usize = 100;

impl Guest {
    pub(super) fn with_context<T>(
        &mut self,
        serve: impl FnOnce(&mut PlannerContext) -> T,
    ) -> wasmtime::Result<T> {
        match &mut self.backing {
            GuestContext::Turn(context) => self.meter.serve(|| serve(context)),
            _ => Err(Error::msg(
                "it made a request that only a running planner may make",
            )),
        }
    }

    pub(super) fn task<T: Clone>(&mut self, part: impl FnOnce(&Task) -> &T) -> wasmtime::Result<T> {
        self.with_context(|context| part(&context.task).clone())
    }

    pub(super) fn ask<T>(
        &mut self,
        request: impl FnOnce(&mut dyn PlannerServices) -> T,
    ) -> wasmtime::Result<T> {
        self.with_context(|context| request(&mut *context.services))
    }

    /// Hands the planner the patch that `prepare` makes.
    pub(super) fn hold(
        &mut self,
        prepare: impl FnOnce(&mut dyn PlannerServices) -> Result<PreparedPatch, PrepareError>,
    ) -> Served<Resource<Patch>, PrepareError> {
        self.with_context(|context| {
            if context.patches.len() >= MAX_HELD_PATCHES {
                let why = format!("a planner holds at most {MAX_HELD_PATCHES} patches at a time");
                return Err(PrepareError::Denied(why));
            }
            let prepared = prepare(&mut *context.services)?;
            context.last_handle += 1;
            context.patches.insert(context.last_handle, prepared);
            Ok(Resource::new_own(context.last_handle))
        })
    }

    pub(super) fn patch<T>(
        &mut self,
        handle: &Resource<Patch>,
        part: impl FnOnce(&PreparedPatch) -> T,
    ) -> wasmtime::Result<T> {
        self.with_context(|context| context.patches.get(&handle.rep()).map(part))?
            .ok_or_else(|| Error::msg("it named a patch that it does not hold"))
    }
}
