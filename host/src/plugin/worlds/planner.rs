//! The planner world: a plugin whose every import is a request to the turn that hosts it.

use std::sync::Arc;

use wasmtime::Store;
use wasmtime::component::{Component, HasSelf, Resource};

use super::guest::{Caller, Guest, GuestContext};
use super::requests::Served;
use super::services::PlannerContext;
use super::{agent, linker};
use crate::contract::chat::{Conversation, Message, Reply};
use crate::contract::commands;
use crate::contract::files::{self, Excerpt};
use crate::contract::model::{self, ModelError, Purpose};
use crate::contract::patches::{self, Patch, PrepareError};
use crate::contract::planner_world::AgentPlugin;
use crate::contract::project::{Command, Profile};
use crate::contract::task::{self, RunMode};
use crate::plugin::manifest::{Kind, Manifest, Power, Role};
use crate::plugin::runtime::limits;

/// Returns the planner's answer, or why there is none. `powers` are those that the user agreed to.
pub fn plan(
    component: &Component,
    powers: &[Power],
    caller: Caller,
    context: PlannerContext,
) -> Result<String, String> {
    let name = caller.plugin.clone();
    instantiate(
        component,
        powers,
        GuestContext::Turn(Box::new(context)),
        Some(caller),
    )
    .and_then(|(mut store, exports)| exports.brass_agent_planner().call_plan(&mut store))
    .unwrap_or_else(|error| {
        let advice = match limits::is_output_too_large(&error) {
            true => " If the conversation has grown that long, start a new one with /clear.",
            false => "",
        };
        Err(format!(
            "the planner {name} {}.{advice}",
            limits::explain(&error)
        ))
    })
}

pub fn describe(component: &Component, powers: Vec<Power>) -> wasmtime::Result<Manifest> {
    let (mut store, exports) = instantiate(component, &powers, GuestContext::Nothing, None)?;
    let identity = exports.brass_agent_plugin().call_identify(&mut store)?;
    Ok(Manifest {
        name: identity.name,
        version: identity.version,
        summary: identity.summary,
        role: Role::Planner { powers },
    })
}

fn instantiate(
    component: &Component,
    powers: &[Power],
    backing: GuestContext,
    caller: Option<Caller>,
) -> wasmtime::Result<(Store<Guest>, AgentPlugin)> {
    let mut linker = linker::for_component(component)?;
    task::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    files::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    commands::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    model::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    patches::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    agent::add_to_linker(&mut linker, powers)?;
    let mut store = Guest::store(component, Kind::Planner, backing, caller);
    let exports = AgentPlugin::instantiate(&mut store, component, &linker)?;
    Ok((store, exports))
}

impl task::Host for Guest {
    fn goal(&mut self) -> wasmtime::Result<String> {
        self.task(|task| &task.goal)
    }

    fn mode(&mut self) -> wasmtime::Result<RunMode> {
        self.task(|task| &task.mode)
    }

    fn profiles(&mut self) -> wasmtime::Result<Vec<Profile>> {
        self.task(|task| &task.profiles)
    }

    fn history(&mut self) -> wasmtime::Result<Vec<Message>> {
        self.task(|task| &task.history)
    }

    fn named_files(&mut self) -> wasmtime::Result<Vec<String>> {
        self.task(|task| &task.named_files)
    }

    fn max_repair_attempts(&mut self) -> wasmtime::Result<u32> {
        self.task(|task| &task.max_repair_attempts)
    }

    fn max_steps(&mut self) -> wasmtime::Result<u32> {
        self.task(|task| &task.max_steps)
    }

    fn context_budget_bytes(&mut self) -> wasmtime::Result<u32> {
        self.task(|task| &task.context_budget_bytes)
    }

    fn instructions(&mut self) -> wasmtime::Result<String> {
        self.task(|task| &task.instructions)
    }

    fn options(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        self.task(|task| &task.options)
    }

    fn validation(&mut self) -> wasmtime::Result<Vec<Command>> {
        self.ask(|turn| turn.validation())
    }
}

impl commands::Host for Guest {
    fn validate(&mut self) -> wasmtime::Result<Vec<commands::Check>> {
        self.ask(|turn| turn.validate())
    }
}

impl model::Host for Guest {
    fn complete(
        &mut self,
        purpose: Purpose,
        conversation: Conversation,
    ) -> Served<Reply, ModelError> {
        let reply = self.ask(|turn| turn.complete(purpose, conversation))?;
        // The limits are those of one step, so that --max-steps alone bounds a long run.
        if reply.is_ok() {
            self.meter.renew();
        }
        Ok(reply)
    }
}

impl patches::Host for Guest {
    fn prepare(&mut self, reply: String) -> Served<Resource<Patch>, PrepareError> {
        self.hold(|turn| turn.prepare(&reply))
    }

    fn propose(&mut self, handle: Resource<Patch>) -> Served<()> {
        let patch = self.patch(&handle, |prepared| Arc::clone(&prepared.patch))?;
        self.ask(|turn| turn.propose(patch))
    }

    fn apply(&mut self, handle: Resource<Patch>) -> Served<()> {
        let patch = self.patch(&handle, |prepared| Arc::clone(&prepared.patch))?;
        self.ask(|turn| turn.apply(patch))
    }
}

impl patches::HostPatch for Guest {
    fn diff(&mut self, handle: Resource<Patch>) -> wasmtime::Result<String> {
        self.patch(&handle, |prepared| prepared.diff.clone())
    }

    fn paths(&mut self, handle: Resource<Patch>) -> wasmtime::Result<Vec<String>> {
        self.patch(&handle, |prepared| prepared.patch.paths())
    }

    fn explanation(&mut self, handle: Resource<Patch>) -> wasmtime::Result<String> {
        self.patch(&handle, |prepared| prepared.explanation.clone())
    }

    fn changed(&mut self, handle: Resource<Patch>) -> wasmtime::Result<Vec<Excerpt>> {
        self.patch(&handle, |prepared| prepared.changed.clone())
    }

    fn drop(&mut self, handle: Resource<Patch>) -> wasmtime::Result<()> {
        self.with_context(|context| drop(context.patches.remove(&handle.rep())))
    }
}
