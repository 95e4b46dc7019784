//! Tells an editor that a key is wanted, and how its user can give one.

use std::fmt::Display;

use agent_client_protocol_schema::v1 as acp;
use serde_json::json;

use super::rpc::{failure, invalid};
use crate::config::NoKey;
use crate::session::NO_MODEL;

const METHOD: &str = "login";
const NAME: &str = "Log in with an API key";
const FLAG: &str = "--login";
/// Where editors and the protocol's registry spoke of terminal logins before the protocol did.
const EARLIER_FIELD: &str = "terminal-auth";

/// The protocol allows a terminal method only for an editor that can run one.
pub fn methods(editor: &acp::ClientCapabilities) -> Vec<acp::AuthMethod> {
    let earlier = (editor.meta.as_ref()).and_then(|meta| meta.get(EARLIER_FIELD)?.as_bool());
    let earlier = earlier.unwrap_or_default();
    let method = acp::AuthMethodTerminal::new(METHOD, NAME)
        .description("Stores the key of your model's provider on this machine")
        .args(vec![FLAG.to_owned()])
        .meta(earlier.then(whole_command).flatten());
    Vec::from_iter((editor.auth.terminal || earlier).then_some(acp::AuthMethod::Terminal(method)))
}

/// Some editors send `authenticate` after the terminal has closed. Their next request shows whether
/// there is a key.
pub fn confirm(request: &acp::AuthenticateRequest) -> acp::Result<acp::AuthenticateResponse> {
    (*request.method_id.0 == *METHOD)
        .then(acp::AuthenticateResponse::new)
        .ok_or_else(|| {
            invalid(format!(
                "to log in, run `brass-agent {FLAG}` in a terminal."
            ))
        })
}

/// Whether a login would mend this error in the choice of a model.
pub fn would_mend(error: &anyhow::Error) -> bool {
    error.is::<NoKey>() || error.to_string() == NO_MODEL
}

pub fn required(why: impl Display) -> acp::Error {
    failure(acp::ErrorCode::AuthRequired, why)
}

fn whole_command() -> Option<acp::Meta> {
    let program = std::env::current_exe().ok()?;
    let own = std::env::args_os().skip(1).map(|it| it.into_string().ok());
    let args: Vec<_> = own.chain([Some(FLAG.to_owned())]).collect::<Option<_>>()?;
    let command = json!({ "command": program.to_str()?, "args": args, "label": NAME });
    Some(acp::Meta::from_iter([(EARLIER_FIELD.to_owned(), command)]))
}
