//! The imports with which an agent reads more, keeps jobs, fetches pages and has sub-agents.

use wasmtime::component::Resource;

use super::guest::Guest;
use super::requests::Served;
use crate::contract::gate::Refusal;
use crate::contract::patches::{Patch, PrepareError};
use crate::contract::{agents, bulk_edits, environment, jobs, lookup, pages};

impl lookup::Host for Guest {
    fn read(&mut self, path: String, range: lookup::Range) -> Served<lookup::Content> {
        self.ask(|turn| turn.look_at(&path, range))
    }

    fn search(&mut self, query: lookup::Query) -> Served<lookup::Matches> {
        self.ask(|turn| turn.look_for(&query))
    }
}

impl bulk_edits::Host for Guest {
    fn replace_all(
        &mut self,
        path: String,
        old: String,
        new: String,
    ) -> Served<Resource<Patch>, PrepareError> {
        self.hold(|turn| turn.replace_all(&path, &old, &new))
    }
}

impl environment::Host for Guest {
    fn describe(&mut self) -> wasmtime::Result<environment::Facts> {
        self.ask(|turn| turn.facts())
    }

    fn shorten_at_tokens(&mut self) -> wasmtime::Result<Option<u32>> {
        self.task(|task| &task.shorten_at_tokens)
    }

    fn output_schema(&mut self) -> wasmtime::Result<Option<String>> {
        self.task(|task| &task.output_schema)
    }
}

impl jobs::Host for Guest {
    fn start(&mut self, launch: jobs::Launch) -> Served<jobs::Progress> {
        self.ask(|turn| turn.start_job(launch))
    }

    fn poll(&mut self, job: u32, input: Option<String>) -> Served<jobs::Progress> {
        self.ask(|turn| turn.poll_job(job, input.as_deref(), false))
    }

    fn stop(&mut self, job: u32) -> Served<jobs::Progress> {
        self.ask(|turn| turn.poll_job(job, None, true))
    }
}

impl pages::Host for Guest {
    fn fetch(&mut self, url: String) -> Served<String> {
        self.ask(|turn| turn.fetch(&url))
    }
}

impl agents::Host for Guest {
    fn offered(&mut self) -> wasmtime::Result<Vec<agents::Definition>> {
        self.task(|task| &task.offered_agents)
    }

    fn run(
        &mut self,
        requests: Vec<agents::Request>,
    ) -> wasmtime::Result<Vec<Result<String, Refusal>>> {
        self.ask(|turn| turn.delegate(requests))
    }

    fn current(&mut self) -> wasmtime::Result<Option<agents::Definition>> {
        self.task(|task| &task.agent)
    }
}
