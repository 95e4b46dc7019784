//! The state of one run: its checks, and the patches that it proposed or applied.

use std::sync::Arc;

use anyhow::Result;

use super::detection::{Packages, join};
use super::{Agent, Check, Request, Source, coverage, selection};
use crate::config::{Mode, RollbackWhen, Settings};
use crate::contract::project::Profile;
use crate::effects::edit::{EditError, Patch};
use crate::gate::{Fault, Gate, Supplied};

pub struct Session {
    pub gate: Arc<Gate>,
    pub settings: Arc<Settings>,
    pub request: Request,
    pub named_files: Vec<String>,
    /// With the goals of the runs that this one continues.
    pub whole_goal: String,
    pub packages: Packages,
    pub checks: Vec<Check>,
    /// The text behind each check before any write; `None` for a check that a patch brought about.
    pub definitions: Vec<Option<String>>,
    pub prepared: Vec<Arc<Patch>>,
    pub proposed: Option<Arc<Patch>>,
    /// Oldest first.
    pub applied: Vec<Arc<Patch>>,
    pub reverted: Option<Patch>,
    /// Why the latest patch came to nothing, with the patch if there was one to show.
    pub refusal: Option<(String, Option<Arc<Patch>>)>,
    /// Why the latest model request failed.
    pub model_failure: Option<String>,
    /// Files were written since the checks last ran.
    pub is_unchecked: bool,
}

impl Session {
    pub fn new(agent: &Agent, request: &Request, gate: Arc<Gate>) -> Self {
        Self {
            packages: Packages::new(agent, &gate),
            gate,
            settings: Arc::clone(&agent.settings),
            request: request.clone(),
            named_files: agent.options.named_files.clone(),
            whole_goal: String::new(),
            checks: Vec::new(),
            definitions: Vec::new(),
            prepared: Vec::new(),
            proposed: None,
            applied: Vec::new(),
            reverted: None,
            refusal: None,
            model_failure: None,
            is_unchecked: false,
        }
    }

    /// Selects the checks, and returns the project's profile, masked.
    pub fn find_checks(&mut self, goal: &str) -> Result<Vec<Profile>> {
        goal.clone_into(&mut self.whole_goal);
        self.checks = selection::select(
            &mut self.packages,
            &self.request.workspace,
            &self.settings.config.project,
            goal,
        )?;
        let mut profiles = if self.request.needs_model() {
            self.packages.profiles()
        } else {
            Vec::new()
        };
        for command in profiles
            .iter_mut()
            .flat_map(|profile| &mut profile.commands)
        {
            *command = self.masked(command);
        }
        Ok(profiles)
    }

    pub fn run_checks(&mut self) {
        if self.request.mode == Mode::ReadOnly {
            return;
        }
        for check in &mut self.checks {
            let result = Some(check.run(&self.gate));
            *(if self.applied.is_empty() {
                &mut check.before
            } else {
                &mut check.after
            }) = result;
        }
        self.is_unchecked = false;
    }

    pub fn use_supplied(&mut self, supplied: &Supplied) {
        let patch = match self.gate.read_supplied(supplied) {
            Ok(patch) => patch,
            Err(EditError::NoEdit) => {
                return self.refusal = Some((
                    "the patch file holds no unified diff that changes anything.".to_owned(),
                    None,
                ));
            }
            Err(error) => return self.refusal = Some((error.to_string(), None)),
        };
        // A refusal is kept for the conclusion, so the result has nothing to add.
        let _ = match (self.request.mode.writes(), supplied.is_reversed) {
            (false, _) => self.propose(Arc::new(patch)),
            (true, false) => self.apply(Arc::new(patch)),
            (true, true) => self.revert(patch),
        };
    }

    pub fn propose(&mut self, patch: Arc<Patch>) -> Result<(), Fault> {
        self.note_refusal(self.gate.propose(&patch), None)?;
        self.proposed = Some(patch);
        Ok(())
    }

    pub fn apply(&mut self, patch: Arc<Patch>) -> Result<(), Fault> {
        if self.request.mode.writes() {
            self.prepare_checks_for(&patch);
        }
        self.note_refusal(self.gate.apply(&patch, self.may_roll_back()), Some(&patch))?;
        self.applied.push(patch);
        self.packages.forget();
        self.is_unchecked = true;
        Ok(())
    }

    pub fn may_roll_back(&self) -> bool {
        let rollback = &self.settings.config.rollback;
        let applies = match self.request.source {
            Source::Planner => true,
            Source::PatchFile(_) => rollback.allow_for_supplied_patches,
            Source::Proposal { keep, .. } => !keep,
        };
        applies && rollback.enabled && rollback.on_final_validation_failure
    }

    /// Paths of the workspace, as paths of the repository.
    pub fn in_repository(&self, paths: &[String]) -> Vec<String> {
        let folder = self.request.workspace.folder();
        paths.iter().map(|path| join(&folder, path)).collect()
    }

    fn revert(&mut self, reversed: Patch) -> Result<(), Fault> {
        self.note_refusal(self.gate.revert(&reversed), None)?;
        self.reverted = Some(reversed);
        Ok(())
    }

    /// Adds the checks of each package that the patch changes, and notes how all checks stand
    /// before the write.
    fn prepare_checks_for(&mut self, patch: &Patch) {
        let known = self.checks.len();
        self.note_definitions();
        if self.settings.config.project.validation_commands.is_none() {
            // What earlier patches left uncovered had no check then. One that it has now is theirs,
            // so it runs, but proves nothing.
            let earlier: Vec<_> = self
                .applied
                .iter()
                .flat_map(|patch| patch.paths())
                .collect();
            self.add_checks_for(&earlier);
            self.definitions.resize(self.checks.len(), None);
            self.add_checks_for(&patch.paths());
            self.note_definitions();
        }
        let config = &self.settings.config;
        // A patch file is applied and then validated, unless its fate hangs on a comparison.
        let compares = self.may_roll_back() && config.rollback.when == RollbackWhen::Worse;
        let needs_baseline = compares || !matches!(self.request.source, Source::PatchFile(_));
        for (index, check) in self.checks.iter_mut().enumerate() {
            if needs_baseline
                && check.before.is_none()
                && (self.applied.is_empty() || index >= known)
            {
                check.before = Some(check.run(&self.gate));
            }
        }
    }

    fn add_checks_for(&mut self, paths: &[String]) {
        let (top, paths) = (self.request.workspace.folder(), self.in_repository(paths));
        let project = &self.settings.config.project;
        for package in coverage::uncovered(&mut self.packages, &top, &paths, &self.checks) {
            let checks = selection::checks_of(&package, project, &self.whole_goal);
            self.checks.extend(checks);
        }
    }

    fn note_definitions(&mut self) {
        for check in &self.checks[self.definitions.len()..] {
            self.definitions
                .push(coverage::definition(&mut self.packages, check));
        }
    }

    fn note_refusal(
        &mut self,
        result: Result<(), Fault>,
        patch: Option<&Arc<Patch>>,
    ) -> Result<(), Fault> {
        self.refusal = result
            .as_ref()
            .err()
            .map(|fault| (fault.to_string(), patch.cloned()));
        result
    }
}
