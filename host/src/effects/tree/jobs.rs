//! Records what commands write that go on while other things happen.

use std::sync::Arc;

use anyhow::Result;

use super::WorkTree;
use super::journal::Cause;
use super::listening::recorder::Recorder;

/// Hears the writes of one command, for as long as that runs.
#[derive(Clone)]
pub struct JobRecorder(pub(super) Arc<Recorder>);

impl JobRecorder {
    /// Says that no process of the command is left.
    pub fn note_end(&self) {
        self.0.note_end();
    }
}

impl WorkTree {
    pub fn job_recorder(&self) -> JobRecorder {
        JobRecorder(Recorder::new(&self.workspace.checkout))
    }

    /// Whether [`Self::record_jobs`] would find anything.
    pub fn has_job_writes(&self) -> bool {
        self.jobs
            .iter()
            .any(|recorder| recorder.has_finished_write())
    }

    /// Puts what jobs have written into the run's journal. A job that has only files open, as its log,
    /// is passed over unless `is_last`.
    pub fn record_jobs(&mut self, is_last: bool) {
        for recorder in std::mem::take(&mut self.jobs) {
            if is_last || recorder.has_ended() || recorder.has_finished_write() {
                let recorded = self.record_heard(&recorder, true, Cause::Command, None);
                self.note_failure(recorded);
            } else {
                self.jobs.push(recorder);
            }
        }
    }

    /// Records the writes of jobs while no turn ran, as a run of their own.
    pub fn record_jobs_between_turns(&mut self) -> Result<()> {
        if self.has_job_writes() {
            self.begin("what jobs wrote between turns", false)?;
            self.record_jobs(false);
            self.end("applied")?;
        }
        Ok(())
    }
}
