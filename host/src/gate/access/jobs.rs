//! Starts a model's commands, and keeps those that outlast their wait as a conversation's jobs.

use std::sync::Mutex;
use std::time::Duration;

use super::job::{Job, JobHandle, Start};
use super::run::{CommandResult, Confined, Outcome, RunAccess, unrecorded};
use crate::base::{Cancel, lock};
use crate::effects::process::ProcessOutput;
use crate::effects::tree::{Author, Watch};
use crate::gate::{Action, Approved, Command, Fault, FaultKind, Observation, ToolUse};

const MAX_RUNNING: usize = 16;
/// The first wait of a poll. It doubles with each poll that finds nothing, up to 32 times as long.
const POLL_WAIT: Duration = Duration::from_secs(2);
const INTERRUPTED_BYTES: usize = 8 << 10;
const UNHEARD: &str =
    "writes are not heard here, so `undo` does not cover what a job changes between tool calls.";

/// A conversation's jobs. Dropping it ends them.
#[derive(Default)]
pub struct Jobs {
    /// A poll holds this lock while it waits.
    all: Mutex<Vec<Job>>,
    handles: Mutex<Vec<JobHandle>>,
    /// What a command had printed when its turn was cancelled, until the model has heard of it.
    interrupted: Mutex<Option<String>>,
}

#[derive(Clone, Copy)]
pub struct Wait {
    pub limit: Duration,
    /// Whether the command is meant to go on. It then takes input.
    pub is_background: bool,
}

/// What a command has done since it was last asked.
pub struct JobProgress {
    /// The job's number while it runs. The exit code then means nothing.
    pub running: Option<u32>,
    pub result: CommandResult,
    /// All that it has printed, if the result holds less.
    pub whole_output: Option<String>,
}

impl Jobs {
    pub fn running(&self) -> Vec<JobHandle> {
        let handles = lock(&self.handles);
        handles
            .iter()
            .filter(|job| job.is_running())
            .cloned()
            .collect()
    }

    /// A sentence on each job that has ended without the model's knowing.
    pub fn take_endings(&self) -> Vec<String> {
        let ending = |(number, job): (u32, &mut Job)| {
            let how = match job.end().filter(|_| !job.is_end_known)? {
                Ok(end) => format!("with exit code {}", end.exit_code),
                Err(fault) => format!("({fault})"),
            };
            job.is_end_known = true;
            Some(format!(
                "Job {number} ({}) has ended {how}. The job tool gives its last output.",
                job.command
            ))
        };
        let interrupted = lock(&self.interrupted).take();
        let ended = Vec::from_iter((1..).zip(&mut *lock(&self.all)).filter_map(ending));
        interrupted.into_iter().chain(ended).collect()
    }

    /// Ends and forgets all jobs.
    pub fn stop_all(&self) {
        let jobs = std::mem::take(&mut *lock(&self.all));
        lock(&self.handles).clear();
        jobs.iter().for_each(Job::ask_to_stop);
    }

    pub fn wait_for_all(&self, cancel: &Cancel) {
        lock(&self.all)
            .iter()
            .for_each(|job| job.wait(Duration::MAX, false, cancel));
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.stop_all();
    }
}

impl RunAccess {
    /// Runs a model's command, whose changes count as the run's own.
    pub fn start_job(
        &self,
        command: Command,
        wait: Wait,
        jobs: &Jobs,
    ) -> Result<JobProgress, Fault> {
        if jobs.running().len() >= MAX_RUNNING {
            return Err(FaultKind::Command
                .because(format!("{MAX_RUNNING} jobs are running. Stop one first.")));
        }
        let (mut running, mut whole_output) = (None, None);
        let result = self.attempting(&command, |approved, is_outside| {
            let (job, outcome) = self.wait_for_job(approved, wait, is_outside, jobs)?;
            let is_cut = outcome.0.0.output.len() > CommandResult::CONDENSED_BYTES;
            whole_output = is_cut.then(|| self.gate.redactor().mask_values(&job.whole_output()));
            if matches!(outcome.1, Observation::Running { .. }) {
                let all = &mut *lock(&jobs.all);
                lock(&jobs.handles).push(job.handle(*running.insert(all.len() as u32 + 1)));
                all.push(job);
            }
            Ok(outcome)
        })?;
        Ok(JobProgress {
            running,
            result,
            whole_output,
        })
    }

    /// Sends `input` if there is any, and waits a little. With `stops`, it ends the job instead.
    pub fn poll_job(
        &self,
        jobs: &Jobs,
        number: u32,
        input: Option<&str>,
        stops: bool,
    ) -> Result<JobProgress, Fault> {
        let jobs = &mut *lock(&jobs.all);
        let count = jobs.len();
        let job = (number as usize)
            .checked_sub(1)
            .and_then(|at| jobs.get_mut(at));
        let job = job.ok_or_else(|| {
            FaultKind::Command.because(format!(
                "there is no job {number}. This conversation has {count}."
            ))
        })?;
        let request = match (input, stops) {
            (Some(text), false) => ToolUse::JobInput {
                number,
                text: text.to_owned(),
            },
            _ => ToolUse::Job { number, stops },
        };
        self.gate.perform(Action::Tool(request), |_| {
            let wait = |_| {
                if stops {
                    job.stop();
                } else {
                    input.map_or(Ok(()), |text| job.send(text))?;
                    job.wait(
                        POLL_WAIT * (1 << job.silent_polls.min(5)),
                        true,
                        self.gate.cancel(),
                    );
                }
                Ok(())
            };
            let mut tree = lock(&self.tree);
            let saw = tree.checkpoint();
            tree.watch(self.watch(Author::Run), wait)
                .map_err(unrecorded)??;
            tree.record_jobs(false);
            let end = job.end().transpose()?;
            let (running, news) = (end.is_none().then_some(number), job.take_news());
            (job.is_end_known, job.silent_polls) = (
                end.is_some(),
                if news.is_empty() {
                    job.silent_polls + 1
                } else {
                    0
                },
            );
            let finished = ProcessOutput {
                stdout: news,
                stderr: String::new(),
                ..end.unwrap_or_default()
            };
            let ((result, _), _) = self.result_of(finished, saw);
            let is_cut = result.output.len() > CommandResult::CONDENSED_BYTES;
            let whole_output =
                is_cut.then(|| self.gate.redactor().mask_values(&job.whole_output()));
            let shown = Observation::Content(result.output.clone());
            Ok((
                JobProgress {
                    running,
                    result,
                    whole_output,
                },
                shown,
            ))
        })
    }

    /// See [`crate::effects::tree::WorkTree::record_jobs`].
    pub fn record_jobs(&self, is_last: bool) {
        lock(&self.tree).record_jobs(is_last);
    }

    fn wait_for_job(
        &self,
        approved: &Approved<Command>,
        wait: Wait,
        is_outside: bool,
        jobs: &Jobs,
    ) -> Result<(Job, Outcome), Fault> {
        let mut tree = lock(&self.tree);
        let (saw, recorder) = (tree.checkpoint(), tree.job_recorder());
        // What git does is recorded at the command's end, so such a command is waited for.
        let uses_git = !wait.is_background && self.may_change_git(approved.request());
        let may_outlast = wait.is_background || (!uses_git && wait.limit < self.rules.timeout);
        let watch = Watch {
            uses_git,
            may_gain_privileges: is_outside,
            job: Some(recorder.clone()),
            ..self.watch(Author::Run)
        };
        let (mut is_heard, mut timed_out) = (false, false);
        let run = |observer: Option<_>| {
            is_heard = observer.is_some();
            let confined = Confined {
                may_write_git: uses_git,
                is_outside,
            };
            let start = Start {
                confined,
                takes_input: wait.is_background,
                observer,
                recorder: recorder.clone(),
            };
            let job = Job::start(self, approved, start).inspect_err(|_| recorder.note_end())?;
            job.wait(
                if may_outlast {
                    wait.limit
                } else {
                    self.rules.timeout
                },
                wait.is_background,
                self.gate.cancel(),
            );
            if self.gate.cancel().is_set() || !may_outlast {
                timed_out = job.is_running();
                job.stop();
            }
            job.leave_running();
            Ok::<_, Fault>(job)
        };
        let job = tree.watch(watch, run).map_err(unrecorded)??;
        if self.gate.cancel().is_set() {
            let output = self.gate.redactor().mask_values(&job.whole_output());
            let tail = &output
                [output.ceil_char_boundary(output.len().saturating_sub(INTERRUPTED_BYTES))..];
            *lock(&jobs.interrupted) = (!tail.trim().is_empty()).then(|| {
                format!(
                    "The output of the interrupted command ({}) ended so:\n{tail}",
                    job.command
                )
            });
            return Err(Fault::cancelled());
        }
        let outcome = match job.end().transpose()? {
            Some(mut finished) => {
                if timed_out {
                    self.note_timeout(approved, &mut finished);
                }
                self.result_of(finished, saw)
            }
            None => {
                let notes = Vec::from_iter((!is_heard).then(|| UNHEARD.to_owned()));
                let (ran, _) = self.result_of(
                    ProcessOutput {
                        stdout: job.take_news(),
                        notes,
                        ..ProcessOutput::default()
                    },
                    saw,
                );
                let output = ran.0.output.clone();
                (ran, Observation::Running { output })
            }
        };
        Ok((job, outcome))
    }
}
