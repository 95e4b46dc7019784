//! One command of a model, which runs on a thread of its own so that it can outlast the wait for it.

use std::io::{PipeWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::launch::Attached;
use super::run::{Confined, Reporting, RunAccess};
use crate::base::{Cancel, lock};
use crate::effects::platform::Observer;
use crate::effects::process::{OutputLog, ProcessOutput};
use crate::effects::tree::JobRecorder;
use crate::gate::{Approved, Command, Fault, FaultKind};

/// Output that has paused for this long is taken to be complete for now.
const QUIET: Duration = Duration::from_millis(300);

pub struct Job {
    pub command: Command,
    shared: Arc<Shared>,
    input: Option<PipeWriter>,
    began: Instant,
    /// How often in a row a poll has found nothing new.
    pub silent_polls: u32,
    /// Whether the model knows that it has ended.
    pub is_end_known: bool,
}

/// What a person can see and do of a job, also while a turn waits for it.
#[derive(Clone)]
pub struct JobHandle {
    pub number: u32,
    /// The command's first line, not masked.
    pub command: String,
    pub began: Instant,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    has_ended: Condvar,
    stop: Cancel,
    is_waited_for: AtomicBool,
}

#[derive(Default)]
struct State {
    log: OutputLog,
    printed_at: Option<Instant>,
    end: Option<Result<ProcessOutput, Fault>>,
}

/// What a job needs to start.
pub(super) struct Start {
    pub confined: Confined,
    pub takes_input: bool,
    pub observer: Option<Observer>,
    pub recorder: JobRecorder,
}

impl Job {
    pub(super) fn start(
        commands: &RunAccess,
        approved: &Approved<Command>,
        start: Start,
    ) -> Result<Self, Fault> {
        let cannot =
            |error: std::io::Error| FaultKind::Command.because(format!("cannot start it: {error}"));
        let (reader, input) = start
            .takes_input
            .then(std::io::pipe)
            .transpose()
            .map_err(cannot)?
            .unzip();
        // A job that reads nothing must not hold up the turn.
        input
            .iter()
            .try_for_each(|it| rustix::io::ioctl_fionbio(it, true))
            .map_err(|error| cannot(error.into()))?;
        let shared = Arc::new(Shared {
            is_waited_for: AtomicBool::new(true),
            ..Shared::default()
        });
        let (commands, own, command) = (
            commands.clone(),
            Arc::clone(&shared),
            approved.request().clone(),
        );
        let approved = approved.for_job();
        let run = move || {
            let attached = Attached {
                stop: &own.stop,
                input: reader,
                is_shown: &own.is_waited_for,
                on_output: &|bytes| {
                    let state = &mut *lock(&own.state);
                    state.log.push(bytes);
                    state.printed_at = Some(Instant::now());
                },
            };
            let end = commands.execute(
                &approved,
                &mut Reporting::default(),
                start.confined,
                start.observer,
                Some(attached),
            );
            start.recorder.note_end();
            lock(&own.state).end = Some(end);
            own.has_ended.notify_all();
        };
        thread::Builder::new().spawn(run).map_err(cannot)?;
        Ok(Self {
            command,
            shared,
            input,
            began: Instant::now(),
            silent_polls: 0,
            is_end_known: false,
        })
    }

    /// Waits for the job's end or for `limit`. With `for_output`, it also returns once new output has paused.
    pub fn wait(&self, limit: Duration, for_output: bool, cancel: &Cancel) {
        let (began, mut state) = (Instant::now(), lock(&self.shared.state));
        let has_paused = |state: &State| {
            state.log.has_news()
                && began.elapsed() >= QUIET
                && (state.is_quiet() || began.elapsed() >= 10 * QUIET)
        };
        while state.end.is_none()
            && began.elapsed() < limit
            && !cancel.is_set()
            && !(for_output && has_paused(&state))
        {
            let waited = self
                .shared
                .has_ended
                .wait_timeout(state, Cancel::POLL_INTERVAL);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    pub(super) fn handle(&self, number: u32) -> JobHandle {
        JobHandle {
            number,
            command: self.command.to_string(),
            began: self.began,
            shared: Arc::clone(&self.shared),
        }
    }

    /// Its output is no longer shown as it comes.
    pub(super) fn leave_running(&self) {
        self.shared.is_waited_for.store(false, Ordering::Relaxed);
    }

    pub fn send(&mut self, input: &str) -> Result<(), Fault> {
        let why = match self
            .input
            .as_mut()
            .map(|pipe| pipe.write_all(input.as_bytes()))
        {
            Some(Ok(())) => return Ok(()),
            Some(Err(_)) => "the job does not read its input, so some of it was not sent.",
            None => "only a job that was started in the background takes input.",
        };
        Err(FaultKind::Command.because(why))
    }

    pub fn ask_to_stop(&self) {
        self.shared.stop.set();
    }

    /// Returns once nothing of it is left.
    pub fn stop(&self) {
        self.ask_to_stop();
        self.wait(Duration::MAX, false, &Cancel::default());
    }

    /// How it ended, or `None` while it runs.
    pub fn end(&self) -> Option<Result<ProcessOutput, Fault>> {
        lock(&self.shared.state).end.clone()
    }

    pub fn is_running(&self) -> bool {
        lock(&self.shared.state).end.is_none()
    }

    /// The output since the last call, with no secret masked.
    pub(super) fn take_news(&self) -> String {
        let state = &mut *lock(&self.shared.state);
        state.log.take_news(state.end.is_some() || state.is_quiet())
    }

    pub(super) fn whole_output(&self) -> String {
        lock(&self.shared.state).log.whole()
    }
}

impl JobHandle {
    pub fn is_running(&self) -> bool {
        lock(&self.shared.state).end.is_none()
    }

    pub fn ask_to_stop(&self) {
        self.shared.stop.set();
    }
}

impl State {
    fn is_quiet(&self) -> bool {
        self.printed_at.is_none_or(|at| at.elapsed() >= QUIET)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.stop();
    }
}
