//! `--if-failing`: the checks decide whether there is anything to do.

use anyhow::{Result, ensure};

use super::Turn;

pub const NOTHING_TO_DO: &str = "The checks pass, so there is nothing to do.";

impl Turn {
    /// Runs the selected checks if the prompt acts only on a failure.
    pub fn has_nothing_to_do(&mut self) -> Result<bool> {
        if !self.prompt.if_failing {
            return Ok(false);
        }
        self.checks.run();
        self.just_checked = Some(self.writing.checkpoint());
        let results = self.checks.all().iter().map(|check| check.last_result());
        let codes: Vec<_> = results
            .map(|it| Some(it?.as_ref().ok()?.exit_code))
            .collect();
        if codes.iter().flatten().any(|&code| code != 0) {
            return Ok(false);
        }
        ensure!(
            !codes.is_empty() && !codes.contains(&None),
            "--if-failing cannot tell: there is no check, or one did not run. `brass-agent detect` \
             says why, and --check names one."
        );
        self.was_green = true;
        Ok(true)
    }

    /// Runs the checks for a planner. Its first call reuses the results of
    /// [`Self::has_nothing_to_do`].
    pub fn run_checks(&mut self) {
        self.note_job_writes(false);
        if self.just_checked.take() != Some(self.writing.checkpoint()) {
            self.checks.run();
        }
    }
}
