//! The planner world: a plugin whose every import is a request to the run that hosts it.

use std::sync::{Arc, Mutex, MutexGuard};

use wasmtime::Store;
use wasmtime::component::{Component, HasSelf, Resource};

use super::limits::{self, Meter};
use super::runtime::{Access, Guest, Log};
use super::{Kind, Manifest, Plugin, Role};
use crate::contract::chat::{Conversation, Message, Reply};
use crate::contract::files::{Excerpt, Selection};
use crate::contract::gate::Refusal;
use crate::contract::model::{ModelError, Purpose};
use crate::contract::patches::{Patch, PrepareError};
use crate::contract::planner_world::PlannerPlugin;
use crate::contract::project::{Command, Profile};
use crate::contract::task::RunMode;
use crate::contract::{commands, files, model, patches, task};
use crate::gate::{Frontend, lock};

/// What a planner is told about its run.
pub struct Task {
    pub goal: String,
    pub mode: RunMode,
    pub profiles: Vec<Profile>,
    pub history: Vec<Message>,
    pub named_files: Vec<String>,
    pub max_repair_attempts: u32,
    pub max_steps: u32,
    pub context_budget_bytes: u32,
    pub instructions: String,
    pub options: Vec<(String, String)>,
}

/// A patch as a planner may see it.
pub struct PatchView {
    pub diff: String,
    pub paths: Vec<String>,
    pub explanation: String,
    pub changed: Vec<Excerpt>,
}

/// The run, as far as a planner can reach it. Patches are numbered from 0 as they are prepared.
pub trait Services: Send {
    fn validation(&self) -> Vec<Command>;
    fn paths(&self, glob: &str, limit: u32) -> Result<Vec<String>, Refusal>;
    fn read(&self, path: &str, first_line: u32, max_lines: u32) -> Result<Excerpt, Refusal>;
    fn search(
        &self,
        pattern: &str,
        glob: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Excerpt>, Refusal>;
    fn relevant(&self, goal: &str, failures: &str, budget_bytes: u32)
    -> Result<Selection, Refusal>;
    fn validate(&mut self) -> Vec<commands::Check>;
    fn complete(
        &mut self,
        purpose: Purpose,
        conversation: Conversation,
    ) -> Result<Reply, ModelError>;
    fn prepare(&mut self, reply: &str) -> Result<PatchView, PrepareError>;
    fn propose(&mut self, patch: usize) -> Result<(), Refusal>;
    fn apply(&mut self, patch: usize) -> Result<(), Refusal>;
}

pub(super) struct Run {
    task: Task,
    services: Arc<Mutex<dyn Services>>,
    patches: Vec<PatchView>,
}

/// The planner's answer, or why there is none.
pub fn plan(
    plugin: &Plugin,
    component: &Component,
    frontend: Arc<dyn Frontend>,
    task: Task,
    services: Arc<Mutex<dyn Services>>,
) -> Result<String, String> {
    instantiate(
        component,
        Access::Run(Box::new(Run {
            task,
            services,
            patches: Vec::new(),
        })),
        super::log_to(frontend, plugin),
    )
    .and_then(|(mut store, exports)| exports.brass_agent_planner().call_plan(&mut store))
    .unwrap_or_else(|error| Err(format!("{plugin} {}.", limits::explain(&error))))
}

pub(super) fn describe(component: &Component) -> wasmtime::Result<Manifest> {
    let (mut store, exports) = instantiate(component, Access::Nothing, Box::new(|_| {}))?;
    let identity = exports.brass_agent_plugin().call_identify(&mut store)?;
    Ok(Manifest {
        name: identity.name,
        version: identity.version,
        summary: identity.summary,
        role: Role::Planner,
    })
}

fn instantiate(
    component: &Component,
    access: Access,
    log: Log,
) -> wasmtime::Result<(Store<Guest>, PlannerPlugin)> {
    let mut linker = Guest::linker(component)?;
    task::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    files::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    commands::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    model::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    patches::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    let mut store = Guest::store(component, access, Meter::new(Kind::Planner), log);
    let exports = PlannerPlugin::instantiate(&mut store, component, &linker)?;
    Ok((store, exports))
}

impl Guest {
    fn run(&mut self) -> wasmtime::Result<&mut Run> {
        self.meter.count_call()?;
        match &mut self.access {
            Access::Run(run) => Ok(run),
            Access::Nothing | Access::Repository(_) => {
                Err(wasmtime::Error::msg("it called the host outside a run"))
            }
        }
    }

    fn task(&mut self) -> wasmtime::Result<&Task> {
        Ok(&self.run()?.task)
    }

    fn services(&mut self) -> wasmtime::Result<MutexGuard<'_, dyn Services + 'static>> {
        Ok(lock(&self.run()?.services))
    }

    fn patch(&mut self, patch: &Resource<Patch>) -> wasmtime::Result<&PatchView> {
        self.run()?
            .patches
            .get(patch.rep() as usize)
            .ok_or_else(|| wasmtime::Error::msg("it named a patch that it does not hold"))
    }
}

impl task::Host for Guest {
    fn goal(&mut self) -> wasmtime::Result<String> {
        Ok(self.task()?.goal.clone())
    }

    fn mode(&mut self) -> wasmtime::Result<RunMode> {
        Ok(self.task()?.mode)
    }

    fn profiles(&mut self) -> wasmtime::Result<Vec<Profile>> {
        Ok(self.task()?.profiles.clone())
    }

    fn history(&mut self) -> wasmtime::Result<Vec<Message>> {
        Ok(self.task()?.history.clone())
    }

    fn named_files(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(self.task()?.named_files.clone())
    }

    fn max_repair_attempts(&mut self) -> wasmtime::Result<u32> {
        Ok(self.task()?.max_repair_attempts)
    }

    fn max_steps(&mut self) -> wasmtime::Result<u32> {
        Ok(self.task()?.max_steps)
    }

    fn context_budget_bytes(&mut self) -> wasmtime::Result<u32> {
        Ok(self.task()?.context_budget_bytes)
    }

    fn instructions(&mut self) -> wasmtime::Result<String> {
        Ok(self.task()?.instructions.clone())
    }

    fn options(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        Ok(self.task()?.options.clone())
    }

    fn validation(&mut self) -> wasmtime::Result<Vec<Command>> {
        Ok(self.services()?.validation())
    }
}

impl files::Host for Guest {
    fn paths(
        &mut self,
        glob: String,
        limit: u32,
    ) -> wasmtime::Result<Result<Vec<String>, Refusal>> {
        Ok(self.services()?.paths(&glob, limit))
    }

    fn read(
        &mut self,
        path: String,
        first_line: u32,
        max_lines: u32,
    ) -> wasmtime::Result<Result<Excerpt, Refusal>> {
        Ok(self.services()?.read(&path, first_line, max_lines))
    }

    fn search(
        &mut self,
        pattern: String,
        glob: Option<String>,
        limit: u32,
    ) -> wasmtime::Result<Result<Vec<Excerpt>, Refusal>> {
        Ok(self.services()?.search(&pattern, glob.as_deref(), limit))
    }

    fn relevant(
        &mut self,
        goal: String,
        failures: String,
        budget_bytes: u32,
    ) -> wasmtime::Result<Result<Selection, Refusal>> {
        Ok(self.services()?.relevant(&goal, &failures, budget_bytes))
    }
}

impl commands::Host for Guest {
    fn validate(&mut self) -> wasmtime::Result<Vec<commands::Check>> {
        Ok(self.services()?.validate())
    }
}

impl model::Host for Guest {
    fn complete(
        &mut self,
        purpose: Purpose,
        conversation: Conversation,
    ) -> wasmtime::Result<Result<Reply, ModelError>> {
        Ok(self.services()?.complete(purpose, conversation))
    }
}

impl patches::Host for Guest {
    fn prepare(
        &mut self,
        reply: String,
    ) -> wasmtime::Result<Result<Resource<Patch>, PrepareError>> {
        let run = self.run()?;
        let prepared = lock(&run.services).prepare(&reply);
        Ok(prepared.map(|view| {
            run.patches.push(view);
            Resource::new_own(run.patches.len() as u32 - 1)
        }))
    }

    fn propose(&mut self, patch: Resource<Patch>) -> wasmtime::Result<Result<(), Refusal>> {
        Ok(self.services()?.propose(patch.rep() as usize))
    }

    fn apply(&mut self, patch: Resource<Patch>) -> wasmtime::Result<Result<(), Refusal>> {
        Ok(self.services()?.apply(patch.rep() as usize))
    }
}

impl patches::HostPatch for Guest {
    fn diff(&mut self, patch: Resource<Patch>) -> wasmtime::Result<String> {
        Ok(self.patch(&patch)?.diff.clone())
    }

    fn paths(&mut self, patch: Resource<Patch>) -> wasmtime::Result<Vec<String>> {
        Ok(self.patch(&patch)?.paths.clone())
    }

    fn explanation(&mut self, patch: Resource<Patch>) -> wasmtime::Result<String> {
        Ok(self.patch(&patch)?.explanation.clone())
    }

    fn changed(&mut self, patch: Resource<Patch>) -> wasmtime::Result<Vec<Excerpt>> {
        Ok(self.patch(&patch)?.changed.clone())
    }

    fn drop(&mut self, _: Resource<Patch>) -> wasmtime::Result<()> {
        Ok(())
    }
}
