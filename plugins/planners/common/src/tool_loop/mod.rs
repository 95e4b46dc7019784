//! The loop in which a model calls tools until it answers.
//!
//! `history` keeps the messages, and `shrinking` keeps them within the model's context. `dispatch`
//! carries out tool calls, and `final_reply` decides whether a reply without one ends the turn.

mod dispatch;
mod final_reply;
mod first_message;
mod history;
mod repeats;
mod shrinking;
#[cfg(test)]
mod tests;

use brass_agent_sdk::planner::model::Purpose;
use brass_agent_sdk::planner::{Message, Tool, ToolCall, inbox, task};

pub use history::summarise_all;

use dispatch::Dispatcher;
use final_reply::{Next, Reviewer};
use history::History;

/// What sets one planner of this loop apart from another. The default methods import no power.
pub trait Config {
    /// The system prompt, without the project's instructions.
    fn system_prompt(&self) -> String;
    /// Explains the turn's mode to the model.
    fn mode_prompt(&self) -> &'static str;
    /// Asks for a repair. It has the placeholder `{checks}`, and may have `{code}` for the code
    /// that a diff in the reply changed.
    fn repair_prompt(&self) -> &'static str;
    /// Whether the model changes files only through a diff in its reply.
    fn answers_with_patch(&self) -> bool;
    /// The tools of the next request. A change of them invalidates the vendor's cache.
    fn tools(&self) -> Vec<Tool>;

    /// Whether [`Self::call`] also takes tools that are not on offer.
    fn has_hidden_tools(&self) -> bool {
        false
    }

    /// Carries out `call`, which is to one of [`Self::tools`], and as many of the `following` as can run
    /// at the same time. Returns the outcome of each.
    fn call(&self, call: &ToolCall, _following: &[ToolCall]) -> Vec<Outcome> {
        vec![(crate::lookup::run(call), Effect::None)]
    }

    /// The messages of earlier turns.
    fn earlier_messages(&self) -> Vec<Message> {
        task::history()
    }

    /// Stores a message for later turns.
    fn store(&self, _message: &Message) {}

    /// Stores a shorter conversation in place of all messages so far.
    fn replace_stored(&self, _messages: &[Message]) {}
}

/// A call's text or error for the model, and its effect.
pub type Outcome = (Result<String, String>, Effect);

/// What a tool call did besides giving its result.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// The call only read, or was refused.
    None,
    /// The call wrote an edit.
    Edited,
    /// The call ran a command or one of the user's tools, which may have changed files.
    Ran,
    /// The call waited for a job that still runs. Doing so again is no loop.
    Waited,
    /// The call ended the turn.
    Ended,
}

/// Carries out one turn, and returns the answer for the user.
pub fn run(config: &dyn Config) -> Result<String, String> {
    let mut dispatcher = Dispatcher::new(config);
    let mut history = History::start(config);
    let mut reviewer = Reviewer::new(config);
    let mut purpose = Purpose::Plan;
    loop {
        for text in inbox::take() {
            history.add(Message::User(text));
            dispatcher.forget_repeats();
        }
        history.offer(dispatcher.refresh_tools());
        let reply = history.ask(purpose)?;
        if !reply.tool_calls.is_empty() {
            let results = dispatcher.call_all(&reply.tool_calls, history.requests_left());
            history.add(Message::ToolResults(results));
            if let Some(end) = dispatcher.end.take() {
                return end.map(|()| reply.text);
            }
        } else if !inbox::is_user_waiting() {
            match reviewer.review(&reply.text, &mut dispatcher)? {
                Next::Answer(answer) => return Ok(answer),
                Next::Say(text) => history.add(Message::User(text)),
            }
            if config.answers_with_patch() {
                purpose = Purpose::Patch;
            }
        }
    }
}
