//! `--attempts N --jobs N`: attempts that run at once, each in a copy of the project.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use anyhow::{Context, Result};

use super::history::transcript::Transcript;
use super::prompt::Prompt;
use super::setup::Project;
use super::state::SharedState;
use super::turn::Turn;
use super::turn::attempts::Attempt;
use super::turn::policy::TurnPolicy;
use super::worker::Worker;
use crate::base::{Cancel, lock};
use crate::effects::tree::side::{SideKind, SideTree};
use crate::gate::{Action, Choice, Event, EventKind, Frontend, Gate, Question, Usage};
use crate::plugin::STACK_BYTES;

/// An attempt that has ended, with its branch of the conversation.
type Finished = (Attempt, Transcript, Usage);

/// Passes on an attempt's warnings and questions. The steps of several would be unreadable together.
struct AttemptFrontend {
    gate: Arc<Gate>,
    /// The attempts ask one at a time.
    asking: Mutex<()>,
}

impl Frontend for AttemptFrontend {
    fn event(&self, event: Event) {
        if let EventKind::Warning(text) = event.kind {
            self.gate.warn(text);
        }
    }

    fn ask(&self, question: Question, cancel: &Cancel) -> Choice {
        // An edit changes only a copy. The person is asked about the best attempt's whole patch.
        if matches!(
            question.step.action,
            Action::Apply(_) | Action::RollBack { .. }
        ) {
            return Choice::Once;
        }
        let _alone = lock(&self.asking);
        self.gate.frontend().ask(question, cancel)
    }
}

impl Worker {
    /// Applies the best attempt to the real files, and returns its answer.
    pub(super) fn attempt_in_parallel(
        &self,
        project: &Project,
        turn: &Mutex<Turn>,
        prompt: &Prompt,
    ) -> Result<String> {
        lock(turn).require_writing_for_attempts()?;
        let (gate, mode) = (Arc::clone(&lock(turn).gate), self.state.mode());
        let frontend = Arc::new(AttemptFrontend {
            gate: Arc::clone(&gate),
            asking: Mutex::default(),
        });
        let share = Prompt {
            attempts: 1,
            jobs: 1,
            if_failing: false,
            limits: prompt.limits.divided_by(prompt.attempts),
            ..prompt.clone()
        };
        let earlier_goals = lock(turn).earlier_goals.clone();
        let (stop, started) = (Cancel::default(), AtomicU32::new(0));
        let attempt = |number: u32| -> Result<Finished> {
            let side = SideTree::new(
                &project.settings.workspace.checkout,
                &project.settings.folders.side_trees(),
                |_| false,
            )?;
            let SideKind::Copy(top) = &side.kind else {
                anyhow::bail!("an attempt needs a copy of the project")
            };
            let project = project.in_copy(top, side.folder.join("journal"))?;
            let state = Arc::new(SharedState::new(
                project.clone(),
                mode,
                lock(&self.state.transcript).branch_in_memory(),
            ));
            let policy = TurnPolicy {
                shares_budget: false,
                ..self.policy
            };
            let worker = Worker::new(Arc::clone(&state), policy, self.servers.clone());
            let access = project.access(mode, frontend.clone(), stop.clone());
            let mut own = Turn::new(access, Arc::clone(&project.settings), share.clone(), policy);
            own.earlier_goals.clone_from(&earlier_goals);
            let own = Arc::new(Mutex::new(own));
            let answer = worker.act(&project, &own);
            let (own, transcript) = (&mut *lock(&own), lock(&state.transcript).branch_in_memory());
            Ok((
                Attempt::assess(number, answer, transcript.head(), own)?,
                transcript,
                own.usage,
            ))
        };

        gate.send(EventKind::Notice(format!(
            "making {} attempts, {} at a time",
            prompt.attempts,
            prompt.attempts.min(prompt.jobs)
        )));
        let (sender, results) = mpsc::channel();
        let (mut finished, mut error) = (Vec::<Finished>::new(), None);
        thread::scope(|scope| {
            for sender in vec![sender; prompt.jobs.min(prompt.attempts) as usize] {
                let (attempt, started, stop) = (&attempt, &started, &stop);
                let work = move || {
                    let numbers =
                        std::iter::repeat_with(|| started.fetch_add(1, Ordering::Relaxed) + 1);
                    for number in
                        numbers.take_while(|&number| number <= prompt.attempts && !stop.is_set())
                    {
                        let _ = sender.send(attempt(number));
                    }
                };
                // With fewer threads than asked for, the attempts are only slower.
                let _ = thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, work);
            }
            loop {
                match results.recv_timeout(Cancel::POLL_INTERVAL) {
                    Ok(Ok(result)) => {
                        if !stop.is_set() {
                            gate.send(EventKind::Notice(format!(
                                "attempt {}: {}",
                                result.0.number, result.0.outcome
                            )));
                        }
                        finished.push(result);
                    }
                    Ok(Err(failure)) => error = Some(failure),
                    Err(mpsc::RecvTimeoutError::Timeout) => {}
                    Err(mpsc::RecvTimeoutError::Disconnected) => break,
                }
                if gate.cancel().is_set() || finished.iter().any(|(it, ..)| it.is_proven) {
                    stop.set();
                }
            }
        });

        let (turn, count) = (&mut *lock(turn), finished.len());
        turn.usage = finished
            .iter()
            .map(|(.., usage)| *usage)
            .fold(Usage::default(), Usage::plus);
        anyhow::ensure!(!gate.cancel().is_set(), "interrupted.");
        let best = finished
            .into_iter()
            .max_by_key(|(it, ..)| (it.score, std::cmp::Reverse(it.number)));
        let (best, transcript, _) = best.with_context(|| {
            format!(
                "no attempt could start: {:#}",
                error.unwrap_or_else(|| anyhow::anyhow!("no thread was free"))
            )
        })?;
        lock(&self.state.transcript).adopt(transcript);
        turn.notes
            .push(format!("This is attempt {} of {count}.", best.number));
        best.bring_back(turn)
    }
}
