//! The prompts of MCP servers, as slash commands.

use anyhow::{Context, Result, anyhow, bail, ensure};
use rmcp::model::{Prompt, PromptArgument};
use serde_json::{Map, Value};

use super::{Catalogue, shortened};
use crate::base::escapes::reveal_line;
use crate::base::first_few;
use crate::effects::net::mcp::{Request, ToolOutput};
use crate::gate::{Masker, ToolAccess};
use crate::session::setup::guidance::OfferedCommand;

pub struct OfferedPrompt {
    shown: OfferedCommand,
    server: usize,
    own_name: String,
    arguments: Vec<PromptArgument>,
}

impl Catalogue {
    pub fn server_prompts(&self) -> Vec<OfferedCommand> {
        self.prompts.iter().map(|it| it.shown.clone()).collect()
    }

    /// Gets the prompt that `command` names. That is a slash command with its arguments, and no slash.
    pub fn get_prompt(&mut self, command: &str, access: &ToolAccess) -> Result<ToolOutput> {
        let (name, words) = command
            .split_once(char::is_whitespace)
            .unwrap_or((command, ""));
        let prompts = &self.prompts;
        let prompt = prompts
            .iter()
            .find(|it| it.shown.name == name)
            .with_context(|| {
                let names = Vec::from_iter(prompts.iter().map(|it| format!("/{}", it.shown.name)));
                match &names[..] {
                    [] => format!("there is no prompt /{name}: no MCP server offers any."),
                    names => format!(
                        "there is no prompt /{name}. There are: {}.",
                        first_few(names, 20)
                    ),
                }
            })?;
        let request = Request::Prompt {
            name: prompt.own_name.clone(),
            arguments: prompt.read_arguments(words)?,
        };
        let servers = self.servers.as_mut().context("no server runs")?;
        let output = access.get_prompt(name, request, servers, prompt.server);
        let mut output = output.map_err(|fault| anyhow!("/{name} failed: {}", fault.text))?;
        ensure!(!output.text.trim().is_empty(), "/{name} gave no text.");
        // Words that no argument takes are the person's own addition.
        if prompt.arguments.is_empty() && !words.is_empty() {
            output.text += &format!("\n\n{words}");
        }
        Ok(output)
    }
}

impl OfferedPrompt {
    pub(super) fn new(server: usize, server_name: &str, prompt: &Prompt, masker: Masker) -> Self {
        let arguments = prompt.arguments.clone().unwrap_or_default();
        let hints = arguments.iter().map(|it| match it.required {
            Some(true) => format!("<{}>", it.name),
            _ => format!("[{}]", it.name),
        });
        let description = prompt.description.as_ref().or(prompt.title.as_ref());
        let description = description.and_then(|it| it.trim().lines().next());
        let line = |text: &str| reveal_line(shortened(&masker.text(text)));
        let name = format!("mcp__{server_name}__{}", prompt.name);
        Self {
            shown: OfferedCommand {
                name: line(&name.replace(char::is_whitespace, "_")),
                description: line(description.unwrap_or_default()),
                argument_hint: line(&Vec::from_iter(hints).join(" ")),
            },
            own_name: prompt.name.clone(),
            server,
            arguments,
        }
    }

    /// Each word is `NAME=VALUE`, or else the value of the next argument. The last takes all the rest.
    fn read_arguments(&self, words: &str) -> Result<Map<String, Value>> {
        let (mut given, mut rest) = (Map::new(), words.trim());
        while !rest.is_empty() {
            let names = self.arguments.iter().map(|it| &it.name);
            let open = Vec::from_iter(names.filter(|name| !given.contains_key(*name)));
            let by_name = |name| {
                Some((
                    name,
                    rest.strip_prefix(String::as_str(name))?.strip_prefix('=')?,
                ))
            };
            let named = open.iter().copied().find_map(by_name);
            let Some((name, text)) = named.or(open.first().map(|name| (*name, rest))) else {
                break;
            };
            let (value, after) = match first_word(text) {
                (_, after) if open.len() == 1 && !after.is_empty() => (text, ""),
                split => split,
            };
            given.insert(name.clone(), value.into());
            rest = after.trim_start();
        }
        let is_missing =
            |it: &&PromptArgument| it.required == Some(true) && !given.contains_key(&it.name);
        if let Some(missing) = self.arguments.iter().find(is_missing) {
            let OfferedCommand {
                name,
                argument_hint,
                ..
            } = &self.shown;
            bail!(
                "{} is missing. Write: /{name} {argument_hint}",
                missing.name
            );
        }
        Ok(given)
    }
}

/// The first word, without the quotes around it, and what follows. An apostrophe is only text.
fn first_word(text: &str) -> (&str, &str) {
    let quoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    (quoted.or(text.split_once(char::is_whitespace))).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::redact::Redactor;

    #[test]
    fn arguments_go_by_place_or_by_name_and_the_last_takes_the_rest() {
        let arguments = json!([{ "name": "file", "required": true }, { "name": "style" }]);
        let prompt =
            serde_json::from_value(json!({ "name": "p", "arguments": arguments })).unwrap();
        let (redactor, _) = Redactor::new(true, &[], &[]);
        let prompt = OfferedPrompt::new(0, "s", &prompt, Masker::new(&redactor));
        for (words, file, style) in [
            ("a.rs don't be  long", "a.rs", json!("don't be  long")),
            (r#""a b.rs" 'dry'"#, "a b.rs", json!("dry")),
            (r#"style="very dry" x=1"#, "x=1", json!("very dry")),
            ("a.rs", "a.rs", Value::Null),
        ] {
            let given = Value::from(prompt.read_arguments(words).unwrap());
            assert_eq!((&given["file"], &given["style"]), (&file.into(), &style));
        }
        let error = prompt.read_arguments("style=dry").unwrap_err().to_string();
        assert_eq!(error, "file is missing. Write: /mcp__s__p <file> [style]");
    }
}
