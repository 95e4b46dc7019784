//! The last patch that a workspace was offered and did not keep, for `apply`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::transcript::Resume;
use crate::base::stored;
use crate::effects::platform;
use crate::gate::SuppliedPatch;
use crate::session::prompt::PatchSource;
use crate::session::report::{Outcome, Report};

pub struct Proposals {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Proposal {
    goal: String,
    #[serde(default)]
    earlier_goals: Vec<String>,
    /// The conversation that proposed the patch, which `apply` adds its turn to.
    conversation: Option<String>,
    /// The diff in Base64, since it need not be UTF-8. It is not masked, because it is applied as it
    /// is.
    diff: String,
}

impl Proposals {
    /// `folder` is the workspace's own state folder.
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
        }
    }

    /// The goal, the diff and the conversation of the last patch that is not in place.
    pub fn last(&self, keep: bool) -> Result<(String, PatchSource, Resume)> {
        let proposal: Proposal = stored::load(&self.file())?.context(
            "there is no proposal in this workspace. Get one with: brass-agent \"GOAL\"",
        )?;
        let diff = BASE64_STANDARD
            .decode(proposal.diff)
            .context("the kept proposal is damaged. Ask for it again")?;
        let source = PatchSource::Proposal {
            supplied: SuppliedPatch {
                diff,
                is_reversed: false,
            },
            earlier_goals: proposal.earlier_goals,
            keep,
        };
        let resume = (proposal.conversation).map_or(Resume::Nothing, Resume::IdIfFree);
        Ok((proposal.goal, source, resume))
    }

    /// Stores or clears the proposal. The goals are masked.
    pub fn update(
        &self,
        goal: &str,
        earlier_goals: &[String],
        conversation: String,
        report: &Report,
    ) -> Result<()> {
        match (&report.patch, report.outcome) {
            (None, _) | (_, Outcome::Reverted) => {}
            (_, outcome) if outcome.is_in_place(&report.changed_files) => {
                drop(fs::remove_file(self.file()))
            }
            (Some(patch), _) => {
                let proposal = Proposal {
                    goal: goal.to_owned(),
                    earlier_goals: earlier_goals.to_vec(),
                    conversation: Some(conversation),
                    diff: BASE64_STANDARD.encode(&patch.unmasked().diff),
                };
                platform::create_private_dir(&self.folder)?;
                stored::save(&self.file(), &proposal)?;
            }
        }
        Ok(())
    }

    fn file(&self) -> PathBuf {
        self.folder.join("proposal.json")
    }
}
