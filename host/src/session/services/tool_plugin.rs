//! One call of a tool plugin, and what its requests do to the turn.

use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

use super::files::Excerpts;
use crate::base::lock;
use crate::config::Mode;
use crate::contract::commands::Finished;
use crate::contract::gate::Refusal;
use crate::contract::web::{Request, Response};
use crate::edit::EditError;
use crate::gate::{Command, Grant, ToolAccess, diff_text};
use crate::plugin::{FileServices, Plugin, Role, Runtime, ToolContext, ToolEffects, tool};
use crate::session::turn::Turn;
use crate::session::turn::shell::check_text;

struct Effects {
    turn: Arc<Mutex<Turn>>,
    tool_access: ToolAccess,
    files: Excerpts,
    plugin: String,
}

pub fn call_plugin(
    plugin: &Plugin,
    runtime: &Runtime,
    (turn, tool_access): (&Arc<Mutex<Turn>>, &ToolAccess),
    name: &str,
    arguments: Map<String, Value>,
) -> Result<String, String> {
    let Role::Tool(declared) = &plugin.manifest.role else {
        return Err(format!("{plugin} offers no tool"));
    };
    declared.check_arguments(name, &arguments)?;
    let component = plugin
        .component(runtime)
        .map_err(|error| format!("{error:#}"))?;
    let effects = Effects {
        turn: Arc::clone(turn),
        tool_access: tool_access.clone(),
        files: Excerpts::new(turn),
        plugin: plugin.manifest.name.clone(),
    };
    let tool_context = ToolContext {
        declared: declared.clone(),
        effects: Box::new(effects),
    };
    let (caller, arguments) = (
        plugin.called_from(tool_access.gate()),
        Value::Object(arguments),
    );
    tool::call(
        &component,
        caller,
        tool_context,
        name,
        &arguments.to_string(),
    )
}

impl ToolEffects for Effects {
    fn files(&self) -> &dyn FileServices {
        &self.files
    }

    fn run(&self, argv: Vec<String>) -> Result<Finished, Refusal> {
        let mut turn = lock(&self.turn);
        let text = argv.join(" ");
        check_text(&text)?;
        if turn.gate.redactor().unmask(&text) != text {
            return Err(Refusal::Failed(
                "a tool's command would get the mask and not the secret.".to_owned(),
            ));
        }
        let scope = turn.commands.scope(&turn.settings.for_models.shell);
        let command = Command {
            argv,
            directory: ".".into(),
            grant: Some(Grant::Tool(Arc::new(scope))),
            needs: turn.needs(),
            shell: None,
            should_fail: false,
        };
        let ran = turn.run_as_own_work(command)?;
        let output = turn.for_model(ran.output.trim_matches('\n'));
        Ok(Finished {
            exit_code: ran.exit_code,
            output,
        })
    }

    fn submit(&self, edits: &str) -> Result<String, Refusal> {
        let mut turn = lock(&self.turn);
        if turn.mode == Mode::ReadOnly {
            return Err(Refusal::Denied("read-only mode changes no file".to_owned()));
        }
        let patch = turn
            .writing
            .read_reply(edits)
            .map_err(|error| match error {
                EditError::Denied(why) => Refusal::Denied(turn.gate.redactor().mask(&why)),
                error => Refusal::Failed(turn.gate.redactor().mask(&error.to_string())),
            })?;
        let diff = turn.gate.redactor().mask(&diff_text(&patch));
        if turn.may_write() {
            turn.apply(Arc::new(patch))?;
        } else {
            turn.propose(Arc::new(patch))?;
        }
        Ok(diff)
    }

    fn fetch(&self, request: Request) -> Result<Response, Refusal> {
        let limit = lock(&self.turn).settings.config.tool_timeout();
        Ok(self.tool_access.fetch(request, limit)?)
    }

    fn refuse(&self, request: &str) -> Refusal {
        self.tool_access.refuse(&self.plugin, request).into()
    }
}
