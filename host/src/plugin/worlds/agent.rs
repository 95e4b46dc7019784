//! The imports that the agent world adds to the planner world. A power is linked only if the manifest
//! lists it.

use wasmtime::component::{HasSelf, Linker, Resource};

use super::guest::Guest;
use super::requests::Served;
use crate::contract::chat::{Message, Tool, ToolCall, ToolResult};
use crate::contract::commands::{Check, Finished};
use crate::contract::patches::{Patch, PrepareError};
use crate::contract::situation::{self, Attachment, MissingInstall};
use crate::contract::task::RunMode;
use crate::contract::{
    agents, bulk_edits, calls, edits, environment, inbox, jobs, lookup, pages, review, shell,
    tool_search, tools, transcript, turns,
};
use crate::plugin::manifest::Power;

pub fn add_to_linker(linker: &mut Linker<Guest>, powers: &[Power]) -> wasmtime::Result<()> {
    situation::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    review::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    edits::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    calls::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    inbox::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    turns::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    environment::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    lookup::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    bulk_edits::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    for power in powers {
        match power {
            Power::Shell => shell::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?,
            Power::Tools => {
                tools::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
                tool_search::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
            }
            Power::Transcript => transcript::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?,
            Power::Jobs => jobs::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?,
            Power::Pages => pages::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?,
            Power::Agents => agents::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?,
        }
    }
    Ok(())
}

impl situation::Host for Guest {
    fn attachments(&mut self) -> wasmtime::Result<Vec<Attachment>> {
        self.task(|task| &task.attachments)
    }

    fn missing_installs(&mut self) -> wasmtime::Result<Vec<MissingInstall>> {
        self.ask(|turn| turn.missing_installs())
    }

    fn is_conversation(&mut self) -> wasmtime::Result<bool> {
        self.task(|task| &task.is_conversation)
    }

    fn wants_summary(&mut self) -> wasmtime::Result<bool> {
        self.task(|task| &task.wants_summary)
    }

    fn context_window_tokens(&mut self) -> wasmtime::Result<Option<u32>> {
        self.ask(|turn| turn.context_window_tokens())
    }
}

impl review::Host for Guest {
    fn repairs_due(&mut self) -> wasmtime::Result<Vec<Check>> {
        self.ask(|turn| turn.repairs_due())
    }

    fn give_up(&mut self, reason: String) -> wasmtime::Result<()> {
        self.ask(|turn| turn.give_up(reason))
    }
}

impl edits::Host for Guest {
    fn replace(
        &mut self,
        path: String,
        old: String,
        new: String,
    ) -> Served<Resource<Patch>, PrepareError> {
        self.hold(|turn| turn.replace(&path, &old, &new))
    }

    fn write(&mut self, path: String, content: String) -> Served<Resource<Patch>, PrepareError> {
        self.hold(|turn| turn.write(&path, &content))
    }
}

impl calls::Host for Guest {
    fn begin(&mut self, call: ToolCall) -> wasmtime::Result<()> {
        self.ask(|turn| turn.begin_call(&call))
    }

    fn end(&mut self, result: ToolResult) -> wasmtime::Result<()> {
        self.ask(|turn| turn.end_call(result))
    }
}

impl inbox::Host for Guest {
    fn is_user_waiting(&mut self) -> wasmtime::Result<bool> {
        self.with_context(|context| context.transcript.is_user_waiting())
    }

    fn take(&mut self) -> wasmtime::Result<Vec<String>> {
        self.with_context(|context| context.transcript.take_waiting())
    }
}

impl turns::Host for Guest {
    fn previous_mode(&mut self) -> wasmtime::Result<Option<RunMode>> {
        self.task(|task| &task.previous_mode)
    }
}

impl shell::Host for Guest {
    fn run(&mut self, text: String) -> Served<Finished> {
        self.ask(|turn| turn.run_shell(&text))
    }
}

impl tools::Host for Guest {
    fn offered(&mut self) -> wasmtime::Result<Vec<Tool>> {
        self.with_context(|context| context.tools.offered())
    }

    fn guidance(&mut self) -> wasmtime::Result<String> {
        self.with_context(|context| context.tools.guidance())
    }

    fn call(&mut self, call: ToolCall) -> wasmtime::Result<ToolResult> {
        self.with_context(|context| context.tools.call(call))
    }
}

impl tool_search::Host for Guest {
    fn current(&mut self) -> wasmtime::Result<Vec<Tool>> {
        self.with_context(|context| context.tools.current())
    }

    fn hidden_count(&mut self) -> wasmtime::Result<u32> {
        self.with_context(|context| context.tools.hidden_count())
    }

    fn find(&mut self, query: String, limit: u32) -> wasmtime::Result<Vec<Tool>> {
        self.with_context(|context| context.tools.find(&query, limit))
    }
}

impl transcript::Host for Guest {
    fn messages(&mut self) -> wasmtime::Result<Vec<Message>> {
        self.with_context(|context| context.transcript.messages())
    }

    fn append(&mut self, message: Message) -> wasmtime::Result<()> {
        self.with_context(|context| context.transcript.append(message))
    }

    fn replace(&mut self, messages: Vec<Message>) -> wasmtime::Result<()> {
        self.with_context(|context| context.transcript.replace(messages))
    }
}
