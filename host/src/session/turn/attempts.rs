//! Several attempts at one goal, each from the same files. The checks choose among them.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};

use super::conclusion::assess;
use super::{Failures, Progress, Turn};
use crate::base::lock;
use crate::edit::Patch;
use crate::effects::tree::{Checkpoint, SavedChanges};
use crate::session::history::transcript::{Head, Transcript};
use crate::session::memory::Memory;
use crate::session::report::{Outcome, Report};
use crate::verify::Requirement;

pub struct Attempt {
    /// The attempt's number, from 1.
    pub number: u32,
    pub outcome: Outcome,
    /// A higher score is better.
    pub score: (u8, Reverse<usize>, Reverse<usize>),
    pub is_proven: bool,
    answer: Result<String>,
    failures: Failures,
    /// The end of the attempt's branch of the conversation.
    head: Head,
    change: Option<(Arc<Patch>, Arc<SavedChanges>)>,
}

/// Calls `plan` once for each attempt, with its number. The turn is left as the best attempt left it, for the usual
/// conclusion, and that attempt's answer is returned.
pub fn best_of(
    turn: &Mutex<Turn>,
    transcript: &Mutex<Transcript>,
    mut plan: impl FnMut(u32) -> Result<String>,
) -> Result<String> {
    let allowed = lock(turn).prompt.attempts;
    if allowed <= 1 {
        return plan(1);
    }
    lock(turn).require_writing_for_attempts()?;
    let mut best: Option<Attempt> = None;
    let (mut number, start) = (0, lock(transcript).head());
    loop {
        number += 1;
        lock(transcript).set_head(start);
        let answer = plan(number);
        let head = lock(transcript).head();
        let turn = &mut *lock(turn);
        let attempt = Attempt::assess(number, answer, head, turn)?;
        let is_cancelled = turn.gate.cancel().is_set();
        // After a model's failure or a limit, the next attempt would fare no better.
        let is_last =
            attempt.is_proven || number == allowed || turn.failures.model_failure.is_some();
        let kept = match best.take() {
            Some(earlier) if earlier.score >= attempt.score && !is_cancelled => earlier,
            _ => attempt,
        };
        if !(is_last || is_cancelled) {
            start_over(
                turn,
                &format!("attempt {} starts from the same files", number + 1),
            )?;
            best = Some(kept);
            continue;
        }
        lock(transcript).set_head(kept.head);
        turn.notes
            .push(format!("This is attempt {} of {number}.", kept.number));
        if kept.number == number {
            return kept.answer;
        }
        start_over(turn, &format!("attempt {} was better", kept.number))?;
        return kept.bring_back(turn);
    }
}

impl Turn {
    pub fn require_writing_for_attempts(&self) -> Result<()> {
        ensure!(
            self.mode.writes(),
            "--attempts lets the checks choose, so each attempt must be written. Add --apply."
        );
        Ok(())
    }
}

impl Attempt {
    pub fn assess(
        number: u32,
        answer: Result<String>,
        head: Head,
        turn: &mut Turn,
    ) -> Result<Self> {
        let report = assess(turn);
        let patch = report
            .patch
            .as_ref()
            .map(|patch| Arc::clone(patch.unmasked()));
        let size = patch.as_ref().map_or(0, |patch| patch.diff.len());
        let saved = Some(turn.writing.saved_changes()?).filter(|it| !it.entries.is_empty());
        let change = patch.zip(saved.map(Arc::new));
        let failing = report.checks.iter().filter(|check| check.fails()).count();
        Ok(Self {
            number,
            outcome: report.outcome,
            answer,
            head,
            failures: turn.failures.clone(),
            score: (
                change.as_ref().map_or(0, |_| rank(&report)),
                Reverse(failing),
                Reverse(size),
            ),
            is_proven: report.meets(Requirement::Proven),
            change,
        })
    }

    /// Writes the attempt's change into the files that it began from, and returns its answer.
    pub fn bring_back(self, turn: &mut Turn) -> Result<String> {
        turn.failures = self.failures;
        // A refusal is kept for the conclusion.
        let _ = self
            .change
            .map(|(patch, saved)| turn.apply_saved(patch, Some(saved)));
        self.answer
    }
}

fn rank(report: &Report) -> u8 {
    match report.outcome {
        _ if report.meets(Requirement::Proven) => 4,
        Outcome::Verified => 3,
        Outcome::Applied => 2,
        _ => 1,
    }
}

fn start_over(turn: &mut Turn, reason: &str) -> Result<()> {
    turn.stop_jobs();
    if matches!(turn.progress, Progress::Written(_)) {
        let restored = turn.writing.abandon(Checkpoint::default(), reason)?;
        let conflicts: Vec<_> = restored.conflicts.iter().map(ToString::to_string).collect();
        ensure!(
            conflicts.is_empty(),
            "no further attempt can start from the same files:\n{}",
            conflicts.join("\n")
        );
    }
    (turn.progress, turn.failures) = (Progress::Nothing, Failures::default());
    turn.memory = Arc::new(Memory {
        jobs: Arc::clone(&turn.memory.jobs),
        ..Memory::default()
    });
    turn.checks.start_over();
    turn.select_checks()
}
