//! `--keep-jobs`. The sandbox needs its host, so the process stays in the background while a job runs.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::effects::platform::Foreground;
use crate::frontends::args::CliCommand;
use crate::frontends::invocation::Cli;
use crate::frontends::{signals, view};
use crate::gate::Jobs;

pub struct KeptJobs {
    jobs: Arc<Jobs>,
    foreground: Foreground,
}

impl KeptJobs {
    /// Call it before any thread has started.
    pub fn of(cli: &Cli) -> Result<Option<Self>> {
        let Some(jobs) = cli.kept_jobs.clone() else {
            return Ok(None);
        };
        ensure!(
            matches!(cli.args.command, None | Some(CliCommand::Acp))
                && cli.args.batch.batch_file.is_none(),
            "--keep-jobs is for one run with a goal, or for acp. Leave it out here."
        );
        let foreground =
            Foreground::split_off().context("cannot go on in the background for --keep-jobs")?;
        Ok(Some(Self { jobs, foreground }))
    }

    /// What the jobs write from here on is found by the next `undo` after they have ended.
    pub fn outlast_run(self, exit_code: u8) {
        if signals::received().is_some() {
            self.jobs.stop_all();
        }
        let running = Vec::from_iter(self.jobs.running().iter().map(|job| job.number.to_string()));
        if !running.is_empty() {
            view::note(&format!(
                "Still running: job {}. `kill {}` ends that.",
                running.join(", "),
                std::process::id()
            ));
        }
        if self.foreground.leave(exit_code).is_ok() {
            self.jobs.wait_for_all(&signals::cancel());
        }
        self.jobs.stop_all();
    }
}
