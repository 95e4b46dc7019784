//! The slash commands for which an editor has no button of its own.

use agent_client_protocol_schema::v1 as acp;
use anyhow::Result;
use strum::EnumMessage;

use super::steps::fenced;
use crate::base::escapes::strip_escapes;
use crate::frontends::slash::Slash;
use crate::frontends::view::undo;
use crate::session::{CommandOutput, Declined, OfferedCommand, Project, Prompt, SessionCommand};

const OFFERED: [Slash; 6] = [
    Slash::Undo,
    Slash::Redo,
    Slash::Check,
    Slash::Checks,
    Slash::Commit,
    Slash::Compact,
];

/// `more` are the prompts of MCP servers.
pub fn offer(project: &Project, more: Vec<OfferedCommand>) -> acp::SessionUpdate {
    let describe = |command: &Slash| {
        let purpose = command.get_documentation().unwrap_or_default();
        let input = command
            .get_message()
            .map(acp::UnstructuredCommandInput::new);
        acp::AvailableCommand::new(&command.to_string()[1..], purpose)
            .input(input.map(acp::AvailableCommandInput::Unstructured))
    };
    let (custom, _) =
        project.custom_commands(|name| name.parse().is_ok_and(|own| OFFERED.contains(&own)));
    let describe_custom = |command: OfferedCommand| {
        let hint = Some(command.argument_hint)
            .filter(|hint| !hint.is_empty())
            .map(acp::UnstructuredCommandInput::new);
        acp::AvailableCommand::new(command.name, command.description)
            .input(hint.map(acp::AvailableCommandInput::Unstructured))
    };
    let commands = OFFERED
        .iter()
        .map(describe)
        .chain(custom.into_iter().chain(more).map(describe_custom))
        .collect();
    acp::SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(commands))
}

/// Returns `None` when `prompt` is a message for the model.
pub fn parse(prompt: &Prompt) -> Option<SessionCommand> {
    let (command, words) = Slash::parse(&prompt.goal)?.ok()?;
    OFFERED
        .contains(&command)
        .then(|| command.for_session(&words, prompt))?
}

/// A command's output in Markdown.
pub fn render(output: CommandOutput) -> Result<String> {
    let text = match output {
        CommandOutput::Text(text) => text,
        CommandOutput::Verdict(report) => report.summary(),
        CommandOutput::RewindPreview(_)
        | CommandOutput::Rewound(_)
        | CommandOutput::Review(_)
        | CommandOutput::Models(_) => {
            anyhow::bail!("that command needs the chat at a terminal.")
        }
        CommandOutput::Patch(patch) => patch.diff,
        CommandOutput::Checks(checks) => checks.iter().map(|check| format!("{check}\n")).collect(),
        CommandOutput::Undo(report) => {
            let text = undo::as_text(&undo::describe_result(&report, "/redo"));
            match report.restored {
                // The person has just refused it, so the request has not failed.
                Err(error) if error.is::<Declined>() => "Nothing was changed.".to_owned(),
                restored => restored.map(|_| text)?,
            }
        }
    };
    Ok(fenced(&strip_escapes(text.trim_end())))
}
