//! Reads the MCP servers that an editor brings to a session.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use serde_json::{Value, json};

use crate::config::{McpServer, McpTransport};

/// Takes the servers out of a request's parameters, so that a malformed one does not cost the
/// session. Each error is a warning.
pub fn take_from(params: &mut Value) -> Vec<Result<McpServer, String>> {
    let listed =
        (params.as_object_mut()).and_then(|it| it.insert("mcpServers".to_owned(), json!([])));
    match listed.unwrap_or_default() {
        Value::Array(servers) => servers.into_iter().map(read).collect(),
        Value::Null => Vec::new(),
        Value::Object(fields) if fields.is_empty() => Vec::new(),
        _ => vec![Err(
            "the editor's MCP servers are left out: mcpServers must be a list.".to_owned(),
        )],
    }
}

fn read(mut server: Value) -> Result<McpServer, String> {
    let name = server["name"].as_str().unwrap_or_default().to_owned();
    let left_out = |why| format!("the editor's MCP server \"{name}\" is left out: {why}");
    if let Some(fields) = server.as_object_mut() {
        for key in ["args", "env", "headers"] {
            as_list(fields.entry(key).or_insert(Value::Null));
        }
    }
    // The parser's own message could quote a token.
    let malformed = "it needs a name, and a command or else a type and a url. All values are text.";
    let transport = match serde_json::from_value(server).map_err(|_| left_out(malformed))? {
        acp::McpServer::Stdio(server) => {
            let program = server.command.to_string_lossy().into_owned();
            McpTransport::Stdio {
                argv: [program].into_iter().chain(server.args).collect(),
                env: Vec::from_iter(server.env.into_iter().map(|it| (it.name, it.value))),
                directory: PathBuf::new(),
            }
        }
        acp::McpServer::Http(server) => McpTransport::Http {
            url: server.url,
            headers: Vec::from_iter(server.headers.into_iter().map(|it| (it.name, it.value))),
        },
        _ => return Err(left_out("only stdio and http are spoken.")),
    };
    Ok(McpServer { name, transport })
}

/// The protocol has lists of names and values, where CodeCompanion sends a map.
fn as_list(field: &mut Value) {
    let pair = |(name, value)| json!({ "name": name, "value": value });
    *field = match field.take() {
        Value::Null => json!([]),
        Value::Object(map) => map.into_iter().map(pair).collect(),
        other => other,
    };
}
