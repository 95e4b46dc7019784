//! Brings the checks up to date with the files, and gets their verdict.

use super::{Progress, Turn};
use crate::base::first_few;
use crate::gate::Exception;
use crate::verify::{Check, Doubt, Evidence, Names, Verdict, verdict};

/// How often the checks run while someone keeps saving files.
const MAX_ROUNDS: usize = 3;

impl Turn {
    /// Runs the checks unless each has seen the files as they are.
    pub fn check_if_stale(&mut self) {
        let is_stale = |saw| !self.writing.changes_since(saw).paths_by_run().is_empty();
        if self.checks.need_running(is_stale) {
            self.checks.run();
        }
    }

    /// Returns the checks that fail because of the turn's changes.
    pub fn repairs_due(&mut self) -> Vec<&Check> {
        self.note_job_writes(true);
        if !matches!(self.progress, Progress::Written(_)) || self.are_checks_off {
            return Vec::new();
        }
        self.is_patch_open = false;
        self.check_if_stale();
        self.checks.calling_for_repair()
    }

    /// The faults in the change that no check shows, for the model to put right. It is told only once.
    /// Call it after [`Self::repairs_due`].
    pub fn faults_to_tell(&mut self) -> Option<String> {
        if !matches!(self.progress, Progress::Written(_))
            || self.are_checks_off
            || self.has_told_faults
        {
            return None;
        }
        let evidence = self.checks.evidence();
        let doubts = evidence
            .doubts
            .iter()
            .filter(|it| it.is_for_model())
            .map(ToString::to_string);
        let faults = String::from_iter(
            doubts
                .chain(evidence.objection.map(|it| it.to_string()))
                .map(|it| format!("- {it}\n")),
        );
        self.has_told_faults = !faults.is_empty();
        self.has_told_faults.then(|| {
            format!("The checks pass, but that does not show that the goal was reached:\n{faults}If this is meant to be so, say why and change nothing.")
        })
    }

    /// The verdict on the files as they are now, with its evidence.
    pub fn verdict(&mut self) -> (Verdict, Evidence) {
        if self.are_checks_off {
            return (
                Verdict::Unproven(vec![Doubt::ChecksAreOff]),
                Evidence::default(),
            );
        }
        let mut evidence = self.final_evidence();
        if self.are_carried_tests_accepted(&verdict(&evidence)) {
            self.checks.accept_carried();
            self.unverified_runs.clear();
            evidence = self.final_evidence();
        }
        (verdict(&evidence), evidence)
    }

    fn final_evidence(&mut self) -> Evidence {
        let mut round = 1;
        loop {
            self.check_if_stale();
            if self.gate.cancel().is_set() {
                return Evidence::default();
            }
            // The trials take time too.
            let is_gathered = self.checks.has_evidence();
            let mut evidence = self.checks.evidence();
            let unseen = if is_gathered {
                self.checks.saved_meanwhile().to_vec()
            } else {
                self.checks.unseen_files()
            };
            if unseen.is_empty() || round == MAX_ROUNDS {
                let names = Vec::from_iter(
                    unseen
                        .iter()
                        .map(|path| self.settings.workspace.seen_from_root(path).to_string()),
                );
                evidence
                    .doubts
                    .extend((!names.is_empty()).then_some(Doubt::KeepsChanging(Names(names))));
                return evidence;
            }
            round += 1;
        }
    }

    /// Asks the person, if tests that earlier turns changed are all that stands in the way.
    fn are_carried_tests_accepted(&self, verdict: &Verdict) -> bool {
        let Verdict::Unproven(doubts) = verdict else {
            return false;
        };
        let names = self
            .checks
            .carried_paths()
            .into_iter()
            .map(|path| self.settings.workspace.seen_from_root(path));
        let files = first_few(names, 10);
        let lasting = Vec::from_iter(doubts.iter().filter(|it| it.outlasts_turn()));
        !files.is_empty()
            && !lasting.is_empty()
            && lasting.iter().all(|it| it.is_about_changed_tests())
            && !self.gate.cancel().is_set()
            && self.gate.has_person()
            && self.gate.grants(Exception::ChangedTests(files))
    }
}
