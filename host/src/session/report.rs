//! The report of a finished turn.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Workspace, first_few};
use crate::effects::tree::{Changed, Changes};
use crate::gate::{Mask, Masker, ShownPatch, Usage};
use crate::verify::{CheckSummary, IgnoredEdit, Proof, Requirement};

const MAX_NAMED_FILES: usize = 20;

/// The report of a turn. A front end gets it masked.
#[derive(Default)]
pub struct Report {
    pub outcome: Outcome,
    /// The proof, present exactly when the outcome is `Verified`.
    pub proof: Option<Proof>,
    /// Whether nothing but failures that were there before keeps the change from being verified.
    pub has_only_old_failures: bool,
    /// Whether an error or a limit ended the run, and no proof shows that the goal was reached.
    pub is_unfinished: bool,
    /// What the next turn is to be judged with, if this turn was judged.
    pub unverified: Option<Unverified>,
    pub answer: String,
    /// The answer as JSON, if it fits the prompt's output schema.
    pub json_answer: Option<serde_json::Value>,
    /// The patch that was proposed, applied or attempted.
    pub patch: Option<ShownPatch>,
    /// The files that the run left changed, relative to the workspace.
    pub changed_files: Vec<String>,
    pub checks: Vec<CheckSummary>,
    pub package_manager: Option<String>,
    pub notes: Vec<Note>,
    pub error: Option<String>,
    /// Whether `undo` has something to restore beside the patch.
    pub has_other_changes: bool,
    pub was_cancelled: bool,
    /// Whether the model refused to answer.
    pub was_declined: bool,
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
    /// The planner found the goal out of reach. A run is rolled back, and a conversation keeps its files.
    GaveUp,
    Error,
}

/// The changes of a conversation that are neither verified nor accepted.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Unverified {
    /// Their runs in the journal, oldest first.
    pub runs: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored_edits: Vec<IgnoredEdit>,
}

pub struct Commit {
    pub id: String,
    pub subject: String,
    /// The branch, or `None` when HEAD is detached.
    pub branch: Option<String>,
}

pub struct Note {
    pub text: String,
    /// A shorter form without quoted code.
    pub short_reason: Option<String>,
}

impl Outcome {
    /// Whether the report's patch is in the files, given the files that its turn left changed.
    pub fn is_in_place(self, changed_files: &[String]) -> bool {
        match self {
            Self::GaveUp => !changed_files.is_empty(),
            Self::Verified | Self::Applied | Self::Failing | Self::Reverted => true,
            Self::Answered | Self::Proposed | Self::RolledBack | Self::Refused | Self::Error => {
                false
            }
        }
    }
}

impl Note {
    /// Names what changed beside the patch, what may be someone else's, and what was not watched.
    pub fn about_changes(
        changes: &Changes,
        patch: Option<&ShownPatch>,
        workspace: &Workspace,
    ) -> Vec<Self> {
        let name = |file: &Changed| {
            let path = workspace.seen_from_root(&file.path);
            format!("{path}{}", if file.exists { "" } else { " (deleted)" })
        };
        let shown: HashSet<&str> = patch
            .iter()
            .flat_map(|it| &it.paths)
            .map(String::as_str)
            .collect();
        let is_left_out = |file: &&Changed| {
            file.is_by_run && !shown.contains(workspace.seen_from_root(&file.path).as_str())
        };
        let lists: [(&str, Vec<&Changed>); 4] = [
            ("Changed while a check ran", changes.by_checks().collect()),
            (
                "Ignored files changed, which `undo` covers",
                changes.ignored.iter().collect(),
            ),
            (
                "Changed too, and not in the diff",
                changes.files.iter().filter(is_left_out).collect(),
            ),
            (
                "Taken as the run's because they changed during its commands, though an edit of yours may be among them",
                changes.uncertain().collect(),
            ),
        ];
        let lists = lists.into_iter().filter(|(_, files)| !files.is_empty());
        let texts = lists.map(|(title, files)| {
            format!(
                "{title}: {}.",
                first_few(files.into_iter().map(name), MAX_NAMED_FILES)
            )
        });
        let git = changes
            .has_moved_git
            .then(|| "Git's HEAD, branches or index changed, which `undo` covers.".to_owned());
        texts
            .chain(git)
            .chain(changes.uncovered.iter().cloned())
            .map(Self::from)
            .collect()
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
            json_answer,
            patch,
            changed_files,
            checks,
            package_manager,
            notes,
            error,
            outcome: _,
            proof: _,
            has_only_old_failures: _,
            is_unfinished: _,
            unverified: _,
            has_other_changes: _,
            was_cancelled: _,
            was_declined: _,
            was_green: _,
            run: _,
            commit: _,
            is_commit_missing: _,
            usage: _,
            duration: _,
        } = self;
        ((answer, patch), (checks, (package_manager, error))).mask(masker);
        (changed_files, json_answer).mask(masker);
        for Note { text, short_reason } in notes {
            (text, short_reason).mask(masker);
        }
    }
}
