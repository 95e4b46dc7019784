//! The types and traits of `wit/`, generated. The worlds share one copy of each type.

/// The newest version of `brass:agent` that this host implements, as major and minor.
pub const VERSION: (u64, u64) = (1, 2);

pub use detector_world::brass::agent::{log, project, repository};
pub use detector_world::exports::brass::agent::detector;
pub use optional_exports::exports::brass::agent::{catalogue, stack, testing, toolchain};
pub use planner_world::brass::agent::{
    agents, bulk_edits, calls, commands, edits, environment, files, gate, inbox, jobs, lookup,
    model, pages, patches, review, shell, situation, task, tool_search, tools, transcript, turns,
};
pub use provider_world::brass::agent::{chat, pictures};
pub use provider_world::exports::brass::agent::provider;
pub use tool_world::brass::agent::{programs, proposals, web};

pub mod detector_world {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "detector-plugin",
        imports: { default: trappable },
        additional_derives: [PartialEq],
    });
}

/// These exports are optional for a detector or a provider, so each is looked up separately.
pub mod optional_exports {
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package brass:host; world optional { export brass:agent/stack@1.2.0; export brass:agent/toolchain@1.2.0; \
            export brass:agent/testing@1.2.0; export brass:agent/catalogue@1.2.0; }",
        world: "brass:host/optional",
        with: { "brass:agent/project": super::project },
    });
}

pub mod provider_world {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "picture-provider-plugin",
        imports: { default: trappable },
        with: { "brass:agent/log": super::log },
    });
}

pub mod planner_world {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "agent-plugin",
        imports: { default: trappable },
        with: {
            "brass:agent/log": super::log,
            "brass:agent/project": super::project,
            "brass:agent/chat": super::chat,
        },
    });
}

pub mod tool_world {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "tool-plugin",
        imports: { default: trappable },
        with: {
            "brass:agent/log": super::log,
            "brass:agent/project": super::project,
            "brass:agent/chat": super::chat,
            "brass:agent/gate": super::gate,
            "brass:agent/files": super::files,
            "brass:agent/commands": super::commands,
        },
    });
}

impl model::Purpose {
    /// The name as the contract spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Patch => "patch",
            Self::Explain => "explain",
        }
    }
}

/// An estimate of the tokens in `bytes` of text, for when no vendor has counted them.
pub fn estimated_tokens(bytes: usize) -> u64 {
    const BYTES_PER_TOKEN: u64 = 4;
    bytes as u64 / BYTES_PER_TOKEN
}

impl chat::Conversation {
    /// The size of the system prompt and the messages in bytes.
    pub fn size(&self) -> usize {
        self.system.len() + self.messages.iter().map(chat::Message::size).sum::<usize>()
    }
}

impl chat::Message {
    pub fn plain_reply(text: &str) -> Self {
        Self::Assistant(chat::AssistantTurn {
            text: text.to_owned(),
            tool_calls: Vec::new(),
            provider_state: None,
        })
    }

    /// The size of the message's text in bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::User(text) => text.len(),
            Self::Assistant(turn) => {
                let arguments = turn.tool_calls.iter().map(|call| call.arguments.len());
                turn.text.len() + arguments.sum::<usize>()
            }
            Self::ToolResults(results) => results.iter().map(|it| it.content.len()).sum(),
        }
    }
}
