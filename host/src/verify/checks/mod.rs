//! The checks of one turn: which there are, and what they have said so far.

mod earlier;
mod evidence;
mod running;
mod saved_files;
mod scopes;
mod trials;

use std::collections::BTreeSet;

use anyhow::Result;

pub use earlier::EarlierResults;

use super::check::{Check, CheckOrigin};
use super::detection::Packages;
use super::selection::Selector;
use super::source::IgnoredEdit;
use super::summary::CheckSummary;
use super::verdict::{Doubt, Evidence};
use super::{coverage, test_setup};
use crate::base::RepoPath;
use crate::config::Mode;
use crate::effects::tree::{Checkpoint, Versions};
use crate::gate::{EventKind, RunAccess, TreeAccess};
use saved_files::SavedFiles;

const PROSE_ENDINGS: &[&str] = &[".md", ".rst", ".adoc"];

pub struct Checks {
    pub packages: Packages,
    /// Whether a failure that was there before is not held against the change.
    pub excuses_old_failures: bool,
    /// Whether a change to prose alone is first judged without a run on the old files.
    pub spares_prose: bool,
    /// Whether to say why checks run between a person's yes and the change.
    pub announces_baseline: bool,
    /// The files that git ignores and that the model's commands have edited.
    pub ignored_edits: Vec<IgnoredEdit>,
    commands: RunAccess,
    trials: TreeAccess,
    /// The goal, with the goals of the turns that this one continues.
    goal: String,
    list: Vec<Check>,
    /// Whether the turn has changed a file. From then on a result counts as `after`.
    has_changed: bool,
    /// What earlier turns changed and left unverified. It is judged along with this turn's change.
    carried: Vec<Versions>,
    earlier: earlier::Memory,
    /// The changed files whose checks are in the list.
    covered: BTreeSet<RepoPath>,
    /// The files that checks rewrite even without the change.
    rewritten_by_checks: BTreeSet<RepoPath>,
    /// The reason why other versions of the files could not be tried, if there is one.
    trial_doubt: Option<Doubt>,
    saved: SavedFiles,
    /// The evidence for the latest results, once it has been gathered.
    evidence: Option<Evidence>,
}

impl Checks {
    pub fn new(packages: Packages, commands: RunAccess) -> Self {
        Self {
            packages,
            excuses_old_failures: false,
            spares_prose: false,
            announces_baseline: false,
            ignored_edits: Vec::new(),
            trials: commands.tree_access(),
            commands,
            goal: String::new(),
            list: Vec::new(),
            has_changed: false,
            carried: Vec::new(),
            earlier: earlier::Memory::Nothing,
            covered: BTreeSet::new(),
            rewritten_by_checks: BTreeSet::new(),
            trial_doubt: None,
            saved: SavedFiles::default(),
            evidence: None,
        }
    }

    pub fn select(&mut self, goal: &str) -> Result<()> {
        goal.clone_into(&mut self.goal);
        self.list = Selector::new(&mut self.packages, goal).for_workspace()?;
        Ok(())
    }

    pub fn all(&self) -> &[Check] {
        &self.list
    }

    /// Summaries of the checks that were run.
    pub fn summaries(&self) -> Vec<CheckSummary> {
        let tried = |check: &&Check| check.last_result().is_some();
        self.list.iter().filter(tried).map(Check::summary).collect()
    }

    pub fn package_manager(&self) -> Option<String> {
        let mut packages = self.list.iter().flat_map(|check| &check.package);
        packages.find_map(|package| package.profile.package_manager.clone())
    }

    pub fn run(&mut self) {
        if self.packages.mode() == Mode::ReadOnly {
            return;
        }
        let changed = self.changed_paths();
        if !self.has_changed && changed.is_empty() {
            return (0..self.list.len()).for_each(|at| self.take_baseline(at));
        }
        self.evidence = None;
        let writes = self.packages.mode().writes();
        if writes {
            self.catch_up(&changed);
        }
        if self.list.is_empty() {
            return;
        }
        let (start, scope) = (self.saved.begin(&self.trials), self.scope_of_change());
        (0..self.list.len()).for_each(|at| self.judge_change(at, &scope, start.is_repeated));
        // A result counts only for the files that it saw, and a later check may have changed them.
        let rewrites = |check: &Check| {
            let ran = check.last_result().and_then(|result| result.as_ref().ok());
            ran.is_some_and(|ran| self.checks_changed_files_since(ran.saw))
        };
        let outdated = self.list.iter().rposition(rewrites).unwrap_or_default();
        (0..outdated).for_each(|at| self.judge_change(at, &scope, false));
        self.saved.end(start, &self.trials);
        if writes {
            self.take_baselines_in_question();
        }
    }

    /// Runs the checks after a rollback. The results go into the events, and the summary stays about
    /// the attempt.
    pub fn run_for_the_record(&mut self) {
        for at in 0..self.list.len() {
            self.run_once(at, &Default::default());
        }
    }

    /// Whether a check has no result yet for the change, or one that `is_stale` rejects, or someone
    /// else has changed a file since.
    pub fn need_running(&self, is_stale: impl Fn(Checkpoint) -> bool) -> bool {
        let lacks_result = |check: &Check| match &check.after {
            Some(run) => run.ran.as_ref().is_ok_and(|ran| is_stale(ran.saw)),
            None => true,
        };
        self.list.is_empty()
            || self.list.iter().any(lacks_result)
            || !self.unseen_files().is_empty()
    }

    pub fn has_evidence(&self) -> bool {
        self.evidence.is_some()
    }

    pub fn saved_meanwhile(&self) -> &[RepoPath] {
        &self.saved.meanwhile
    }

    pub fn unseen_files(&self) -> Vec<RepoPath> {
        self.saved.unseen(&self.trials)
    }

    /// The checks that need a repair: they fail, or one of their failing tests was removed or
    /// skipped.
    pub fn calling_for_repair(&self) -> Vec<&Check> {
        let calls = |check: &&Check| {
            let evidence = check.evidence(self.excuses_old_failures);
            evidence.fails() || !evidence.removed_failing_tests().is_empty()
        };
        self.list.iter().filter(calls).collect()
    }

    /// Adds the checks for `paths` and records the results of all checks, before the turn's first
    /// change writes them. For a later change, the same is done afterwards, in a side tree.
    pub fn prepare_for(&mut self, paths: &[RepoPath], needs_baseline: bool) {
        self.compare_with_earlier_files();
        if self.has_changed || !self.changed_paths().is_empty() {
            return;
        }
        self.add_for(paths);
        self.reuse_earlier_results();
        if needs_baseline && !self.is_spared(paths) {
            if self.announces_baseline && self.list.iter().any(lacks_baseline) {
                let words = "checking the files before the change".to_owned();
                self.commands.gate().send(EventKind::Notice(words));
            }
            self.complete_baseline();
        }
    }

    /// Resets the checks once the files are as they were at the start. They must be selected again.
    pub fn start_over(&mut self) {
        (self.has_changed, self.trial_doubt, self.saved) = (false, None, SavedFiles::default());
        self.covered.clear();
        self.packages.forget();
    }

    /// Drops the results, since something outside the checkpoints may have changed, such as the
    /// dependencies.
    pub fn forget_results(&mut self) {
        self.packages.forget();
        self.list.iter_mut().for_each(|check| check.after = None);
    }

    /// Drops every result, since HEAD has moved, and with it the files that the change starts from.
    pub fn forget_baseline(&mut self) {
        self.forget_results();
        self.earlier = earlier::Memory::Nothing;
        self.carried.clear();
        self.list.iter_mut().for_each(|check| check.before = None);
    }

    pub fn note_change(&mut self) {
        self.has_changed = true;
        self.packages.forget();
        // A refusal names no checkpoint, so it would otherwise stand for the new files too.
        for check in &mut self.list {
            check.after.take_if(|run| run.ran.is_err());
        }
    }

    /// Selects the checks that were found to be needed only after the change, and runs them on the
    /// old files.
    fn catch_up(&mut self, changed: &[RepoPath]) {
        let fresh = Vec::from_iter(
            changed
                .iter()
                .filter(|it| !self.covered.contains(it))
                .cloned(),
        );
        let is_detected = self.packages.project().validation_commands.is_none();
        let needs_old_files = is_detected && fresh.iter().any(test_setup::may_define_checks);
        if !needs_old_files {
            self.add_for(&fresh);
        }
        self.reuse_earlier_results();
        if needs_old_files || (self.list.iter().any(lacks_baseline) && !self.is_spared(changed)) {
            self.on_old_files(|checks| {
                checks.add_for(if needs_old_files { &fresh } else { &[] });
                checks.reuse_earlier_results();
                checks.complete_baseline();
            });
        }
        let known = self.list.len();
        self.add_for(changed);
        for check in &mut self.list[known..] {
            check.origin = CheckOrigin::New;
        }
    }

    fn is_spared(&self, paths: &[RepoPath]) -> bool {
        let is_prose = |path: &RepoPath| PROSE_ENDINGS.iter().any(|it| path.name().ends_with(it));
        self.spares_prose && !paths.is_empty() && paths.iter().all(is_prose)
    }

    /// Nothing is held against a change on the word of a result that is old, or for lack of one.
    fn take_baselines_in_question(&mut self) {
        let is_in_question = |check: &Check| {
            let is_unsure =
                lacks_baseline(check) || check.before.as_ref().is_some_and(|it| it.is_reused);
            is_unsure && check.evidence(false).seems_worse()
        };
        let questioned =
            Vec::from_iter((0..self.list.len()).filter(|at| is_in_question(&self.list[*at])));
        if !questioned.is_empty() {
            self.on_old_files(|checks| {
                questioned
                    .into_iter()
                    .for_each(|at| checks.take_baseline(at))
            });
        }
    }

    fn add_for(&mut self, paths: &[RepoPath]) {
        coverage::extend(&mut self.list, &mut self.packages, &self.goal, paths);
        self.covered.extend(paths.iter().cloned());
    }

    fn complete_baseline(&mut self) {
        for at in 0..self.list.len() {
            if lacks_baseline(&self.list[at]) {
                self.take_baseline(at);
            }
        }
    }

    fn take_baseline(&mut self, at: usize) {
        let start = self.trials.checkpoint();
        self.list[at].before = Some(self.run_once(at, &Default::default()));
        let rewritten = self.trials.changes_since(start).files.into_iter();
        self.rewritten_by_checks
            .extend(rewritten.map(|file| file.path));
    }

    fn changed_paths(&self) -> Vec<RepoPath> {
        let mut paths = (self.trials.changes_since(Checkpoint::default())).paths_by_run();
        let carried = self.carried.iter().map(|file| &file.path);
        paths.extend(Vec::from_iter(
            carried.filter(|it| !paths.contains(it)).cloned(),
        ));
        paths
    }

    fn checks_changed_files_since(&self, checkpoint: Checkpoint) -> bool {
        let changes = self.trials.changes_since(checkpoint);
        changes.by_checks().next().is_some()
    }
}

fn lacks_baseline(check: &Check) -> bool {
    check.before.is_none() && check.origin != CheckOrigin::New
}
