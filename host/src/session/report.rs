//! The report of a finished turn.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Workspace, first_few};
use crate::effects::tree::{Changed, Changes};
use crate::gate::{Mask, Masker, ShownPatch, Usage};
use crate::verify::{CheckSummary, Proof, Requirement};

const MAX_NAMED_FILES: usize = 20;

/// The report of a turn. A front end gets it masked.
#[derive(Default)]
pub struct Report {
    pub outcome: Outcome,
    /// The proof, present exactly when the outcome is `Verified`.
    pub proof: Option<Proof>,
    /// Whether nothing but failures that were there before keeps the change from being verified.
    pub has_only_old_failures: bool,
    pub answer: String,
    /// The patch that was proposed, applied or attempted.
    pub patch: Option<ShownPatch>,
    /// The files that the run left changed, relative to the workspace.
    pub changed_files: Vec<String>,
    pub checks: Vec<CheckSummary>,
    pub package_manager: Option<String>,
    pub notes: Vec<Note>,
    pub error: Option<String>,
    /// Whether `undo` has something to restore that no patch wrote.
    pub has_changes_by_checks: bool,
    pub was_cancelled: bool,
    /// Whether the turn was to act only on failing checks, and none failed.
    pub was_green: bool,
    /// The run's id in the journal, if it changed files.
    pub run: Option<String>,
    pub commit: Option<Commit>,
    /// Whether a commit was due and could not be made.
    pub is_commit_missing: bool,
    pub usage: Usage,
    pub duration: Duration,
}

/// How a turn ended. The host alone decides it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    #[default]
    Answered,
    Proposed,
    Verified,
    Applied,
    Failing,
    RolledBack,
    Reverted,
    Refused,
    /// The planner found the goal out of reach, and the files are as they were.
    GaveUp,
    Error,
}

pub struct Commit {
    pub id: String,
    /// The branch, or `None` when HEAD is detached.
    pub branch: Option<String>,
}

pub struct Note {
    pub text: String,
    /// A shorter form without quoted code.
    pub short_reason: Option<String>,
}

impl Outcome {
    /// Whether the report's patch is in the files.
    pub fn is_in_place(self) -> bool {
        match self {
            Self::Verified | Self::Applied | Self::Failing | Self::Reverted => true,
            Self::Answered
            | Self::Proposed
            | Self::RolledBack
            | Self::Refused
            | Self::GaveUp
            | Self::Error => false,
        }
    }
}

impl Note {
    /// Names the files that changed under the checks, and what was not watched.
    pub fn about_checks(changes: &Changes, workspace: &Workspace) -> Vec<Self> {
        let name = |file: &Changed| {
            let path = workspace.seen_from_root(&file.path);
            format!("{path}{}", if file.exists { "" } else { " (deleted)" })
        };
        let names = first_few(changes.by_checks().map(name), MAX_NAMED_FILES);
        let changed = (!names.is_empty()).then(|| format!("Changed while a check ran: {names}."));
        let texts = changed.into_iter().chain(changes.uncovered.iter().cloned());
        texts.map(Self::from).collect()
    }
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self {
            text,
            short_reason: None,
        }
    }
}

impl std::fmt::Display for Commit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let branch = self.branch.as_deref().unwrap_or("a detached HEAD");
        write!(formatter, "{:.7} on {branch}", self.id)
    }
}

impl Report {
    pub fn new(answer: &str) -> Self {
        Self {
            answer: answer.to_owned(),
            ..Self::default()
        }
    }

    pub fn fail(&mut self, error: String) {
        (self.outcome, self.error) = (Outcome::Error, Some(error));
        (self.proof, self.has_only_old_failures) = (None, false);
    }

    pub fn meets(&self, requirement: Requirement) -> bool {
        match requirement {
            Requirement::Verified => self.proof.is_some(),
            Requirement::Proven => self.proof.is_some_and(|proof| proof != Proof::None),
            Requirement::NoWorse => self.proof.is_some() || self.has_only_old_failures,
        }
    }

    pub fn describe_proof(&self) -> Option<String> {
        (self.proof).map(|proof| format!("{proof}: {}", proof.meaning()))
    }

    /// The proof and each check, a line each.
    pub fn evidence(&self) -> Vec<String> {
        let proof = self.describe_proof().map(|proof| format!("Proof: {proof}"));
        let checks = self.checks.iter().map(|check| format!("Check: {check}"));
        proof.into_iter().chain(checks).collect()
    }

    pub fn checks_fail(&self) -> bool {
        self.checks.iter().any(CheckSummary::fails)
    }

    /// The answer and how the turn ended, as plain text for programs that show one message.
    pub fn summary(&self) -> String {
        let mut lines = vec![format!("Outcome: {}", self.outcome)];
        lines.extend(self.error.iter().map(|error| format!("Error: {error}")));
        lines.extend(self.describe_proof().map(|proof| format!("Proof: {proof}")));
        let manager = self.package_manager.as_ref();
        lines.extend(manager.map(|manager| format!("Package manager: {manager}")));
        lines.extend(self.checks.iter().map(|check| format!("Check: {check}")));
        let patch = self.patch.as_ref();
        lines.extend(patch.map(|patch| format!("Files: {}", patch.paths.join(", "))));
        lines.extend(self.commit.iter().map(|commit| format!("Commit: {commit}")));
        lines.extend(self.notes.iter().map(|note| note.text.clone()));
        lines.extend(self.usage.describe().map(|usage| format!("Model: {usage}")));
        let text = format!("{}\n\n{}", self.answer, lines.join("\n"));
        text.trim_start().to_owned()
    }
}

impl Mask for Report {
    fn mask(&mut self, masker: Masker) {
        let Self {
            answer,
            patch,
            changed_files,
            checks,
            package_manager,
            notes,
            error,
            outcome: _,
            proof: _,
            has_only_old_failures: _,
            has_changes_by_checks: _,
            was_cancelled: _,
            was_green: _,
            run: _,
            commit: _,
            is_commit_missing: _,
            usage: _,
            duration: _,
        } = self;
        ((answer, patch), (checks, (package_manager, error))).mask(masker);
        changed_files.mask(masker);
        for Note { text, short_reason } in notes {
            (text, short_reason).mask(masker);
        }
    }
}
