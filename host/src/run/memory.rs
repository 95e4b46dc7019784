//! What a workspace's last run leaves for the next: its turns for `--continue`, and its diff for
//! `apply`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::{Report, Request, Source};
use crate::config::{Folders, Workspace, folders};
use crate::contract::chat::{AssistantTurn, Message};
use crate::effects::platform;
use crate::effects::redact::Redactor;
use crate::gate::{Outcome, Supplied, diff_text};

/// The first goal says what the work is about, so it is the ones after it that are dropped.
const MAX_TURNS: usize = 6;
const MAX_TURN_BYTES: usize = 16 << 10;

pub struct Memory {
    folder: PathBuf,
}

/// One earlier run, masked.
#[derive(Serialize, Deserialize)]
pub struct Turn {
    pub goal: String,
    /// The answer and the diff.
    reply: String,
    /// The outcome and the checks.
    result: String,
}

#[derive(Serialize, Deserialize)]
struct Conversation {
    turns: Vec<Turn>,
}

#[derive(Serialize, Deserialize)]
struct Proposal {
    goal: String,
    /// Base64, since a diff need not be UTF-8. It is not masked: it is applied as it is.
    diff: String,
}

impl Memory {
    pub fn new(folders: &Folders, workspace: &Workspace) -> Self {
        Self {
            folder: folders
                .of_repository(&workspace.repository)
                .join("workspaces")
                .join(folders::path_key(&workspace.root)),
        }
    }

    pub fn turns(&self) -> Result<Vec<Turn>> {
        let conversation: Option<Conversation> = folders::load(&self.conversation_file())?;
        Ok(conversation
            .context(
                "there is no earlier run in this workspace to continue. Run without --continue.",
            )?
            .turns)
    }

    /// The goal and the diff of the last patch that is not in place.
    pub fn proposal(&self) -> Result<(String, Supplied)> {
        let proposal: Option<Proposal> = folders::load(&self.proposal_file())?;
        let proposal = proposal.context(
            "there is no proposal in this workspace. Get one with: brass-agent \"GOAL\"",
        )?;
        let diff = BASE64_STANDARD
            .decode(proposal.diff)
            .context("the kept proposal is damaged. Ask for it again")?;
        Ok((
            proposal.goal,
            Supplied {
                diff,
                is_reversed: false,
            },
        ))
    }

    pub(super) fn remember(
        &self,
        request: &Request,
        report: &Report,
        follows_up: bool,
        redactor: &Redactor,
    ) -> Result<()> {
        if report.patch.is_none() && report.answer.is_empty() {
            return Ok(());
        }
        platform::create_private_dir(&self.folder)?;
        match (report.outcome, &report.patch) {
            (Outcome::Verified | Outcome::Applied | Outcome::Failing, _) => {
                drop(fs::remove_file(self.proposal_file()))
            }
            (
                Outcome::Proposed | Outcome::RolledBack | Outcome::Refused | Outcome::Error,
                Some(patch),
            ) => {
                let proposal = Proposal {
                    goal: redactor.mask(&request.goal),
                    diff: BASE64_STANDARD.encode(&patch.diff),
                };
                folders::save(&self.proposal_file(), &proposal)?;
            }
            _ => {}
        }

        let is_new_topic = !follows_up && !matches!(request.source, Source::Proposal { .. });
        let mut turns = if is_new_topic {
            Vec::new()
        } else {
            self.turns().unwrap_or_default()
        };
        turns.push(Turn::of(request, report, redactor));
        if turns.len() > MAX_TURNS {
            turns.remove(1);
        }
        folders::save(&self.conversation_file(), &Conversation { turns })
    }

    fn conversation_file(&self) -> PathBuf {
        self.folder.join("conversation.json")
    }

    fn proposal_file(&self) -> PathBuf {
        self.folder.join("proposal.json")
    }
}

impl Turn {
    fn of(request: &Request, report: &Report, redactor: &Redactor) -> Self {
        let bounded = |text: &str| {
            let mut text = redactor.mask(text.trim());
            if text.len() > MAX_TURN_BYTES {
                text.truncate(text.floor_char_boundary(MAX_TURN_BYTES));
                text.push_str("\n[cut short]");
            }
            text
        };
        let diff = report
            .patch
            .as_ref()
            .map(|patch| format!("```diff\n{}\n```", diff_text(patch)));
        let fate = match report.outcome {
            _ if diff.is_none() => "No file was changed.",
            Outcome::Verified | Outcome::Applied | Outcome::Failing | Outcome::Reverted => {
                "That diff was applied and is in the files."
            }
            Outcome::RolledBack => {
                "That diff was applied and then rolled back, so it is not in the files."
            }
            Outcome::Answered | Outcome::Proposed | Outcome::Refused | Outcome::Error => {
                "That diff was only proposed, so it is not in the files."
            }
        };
        let result = [
            &[format!("Outcome: {}. {fate}", report.outcome)][..],
            &report.checks,
            report.error.as_slice(),
        ]
        .concat();
        Self {
            goal: bounded(&request.goal),
            reply: bounded(&format!(
                "{}\n\n{}",
                report.answer,
                diff.unwrap_or_default()
            )),
            result: bounded(&result.join("\n")),
        }
    }
}

pub fn as_messages(turns: &[Turn]) -> Vec<Message> {
    let messages = turns.iter().flat_map(|turn| {
        let text = format!("{}\n\n[Added by brass-agent. {}]", turn.reply, turn.result);
        [
            Message::User(turn.goal.clone()),
            Message::Assistant(AssistantTurn {
                text,
                tool_calls: Vec::new(),
                provider_state: None,
            }),
        ]
    });
    messages.collect()
}
