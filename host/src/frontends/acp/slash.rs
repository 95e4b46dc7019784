//! Those of chat's commands for which an editor has no button of its own.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use anyhow::{Result, bail};
use strum::EnumMessage;

use super::steps::fenced;
use super::updates::TurnView;
use crate::base::Cancel;
use crate::base::escapes::strip_escapes;
use crate::frontends::chat::Slash;
use crate::session::{Prompt, Session, Undo, UndoDirection};

const OFFERED: [Slash; 5] = [
    Slash::Undo,
    Slash::Redo,
    Slash::Check,
    Slash::Commit,
    Slash::Compact,
];

pub fn offer() -> acp::SessionUpdate {
    let describe = |command: &Slash| {
        let purpose = command.get_documentation().unwrap_or_default();
        let input = command
            .get_message()
            .map(acp::UnstructuredCommandInput::new);
        acp::AvailableCommand::new(&command.to_string()[1..], purpose)
            .input(input.map(acp::AvailableCommandInput::Unstructured))
    };
    let commands = OFFERED.iter().map(describe).collect();
    acp::SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(commands))
}

/// What came of it, in Markdown. `None` when `prompt` is a message for the model.
pub fn obey(
    prompt: &Prompt,
    session: &mut Session,
    view: &Arc<TurnView>,
    cancel: &Cancel,
) -> Option<Result<String>> {
    let (command, words) = Slash::parse(&prompt.goal)?.ok()?;
    let result = match command {
        Slash::Undo => restore(session, UndoDirection::Undo, view, cancel),
        Slash::Redo => restore(session, UndoDirection::Redo, view, cancel),
        Slash::Check => (session.check(view.clone(), cancel.clone()))
            .map(|checks| checks.iter().map(|check| format!("{check}\n")).collect()),
        Slash::Commit => session.commit_changes(words.first().copied(), view.clone()),
        Slash::Compact => session.compact(prompt, view.clone(), cancel.clone()),
        _ => return None,
    };
    Some(result.map(|text| fenced(&strip_escapes(text.trim_end()))))
}

fn restore(
    session: &Session,
    way: UndoDirection,
    view: &TurnView,
    cancel: &Cancel,
) -> Result<String> {
    let settings = &session.setup.settings;
    let (undo, recovered) = Undo::begin(&settings.folders, &settings.workspace, way)?;
    let verb = if way == UndoDirection::Undo {
        "undo"
    } else {
        "redo"
    };
    let restored = match (undo.preview()?, recovered) {
        (None, Some(recovered)) => recovered,
        (None, None) => bail!("there is nothing to {verb}."),
        (Some(preview), _) => {
            let files = preview
                .files
                .iter()
                .map(|it| format!("{} {}\n", it.action, it.path));
            let details = format!("{}\n{}", String::from_iter(files), preview.diff);
            if !view.confirm(
                &format!("{verb} \"{}\"", preview.run.goal),
                details.trim_end(),
                cancel,
            ) {
                return Ok("Nothing was changed.".to_owned());
            }
            undo.restore()?
        }
    };
    let conflicts = restored
        .conflicts
        .iter()
        .map(|conflict| format!("\n{conflict}"));
    Ok(restored.describe() + &String::from_iter(conflicts))
}
