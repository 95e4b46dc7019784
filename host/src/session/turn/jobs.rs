//! A model's commands that may go on after its wait, as part of a turn.

use std::sync::Arc;
use std::time::Duration;

use super::Turn;
use super::shell::{bounded, check_text};
use crate::contract::jobs::{Launch, Progress, State};
use crate::effects::process;
use crate::effects::tree::Checkpoint;
use crate::gate::{Fault, FaultKind, JobProgress, Reporting, Wait, leaves_something_running};

const DEFAULT_WAIT: Duration = Duration::from_secs(120);
/// This is long enough to tell of a server that cannot start.
const BACKGROUND_WAIT: Duration = Duration::from_secs(2);

impl Turn {
    pub fn start_job(&mut self, launch: &Launch) -> Result<Progress, Fault> {
        let mut command =
            self.model_command(&self.in_folder(&launch.text, launch.directory.as_deref())?)?;
        process::shell().clone_into(&mut command.argv[0]);
        let usual = if launch.is_background {
            BACKGROUND_WAIT
        } else {
            DEFAULT_WAIT
        };
        let limit = launch
            .wait_ms
            .filter(|_| !launch.is_background)
            .map_or(usual, |it| Duration::from_millis(it.into()));
        let (wait, jobs) = (
            Wait {
                limit,
                is_background: launch.is_background,
            },
            Arc::clone(&self.memory.jobs),
        );
        self.note_job_writes(false);
        let before = self.writing.checkpoint();
        let mut progress = match self.check_named_by(&command) {
            Some(check) => JobProgress {
                running: None,
                result: self.commands.run_check(check, Reporting::default())?,
                whole_output: None,
            },
            None => self.as_command(&command, |turn| {
                turn.commands.start_job(command.clone(), wait, &jobs)
            })?,
        };
        if progress.running.is_none() && leaves_something_running(&launch.text) {
            progress.result.notes.push("What `&` started has ended with the command. To keep it running, start it as a background job.".to_owned());
        }
        Ok(self.progress_for_model(progress, before))
    }

    pub fn poll_job(
        &mut self,
        number: u32,
        input: Option<&str>,
        stops: bool,
    ) -> Result<Progress, Fault> {
        input.map_or(Ok(()), check_text)?;
        let (before, jobs) = (self.writing.checkpoint(), Arc::clone(&self.memory.jobs));
        let progress = self.as_own_work(input.is_none(), |turn| {
            turn.commands.poll_job(&jobs, number, input, stops)
        })?;
        Ok(self.progress_for_model(progress, before))
    }

    /// Makes what jobs have written a part of the turn's change.
    pub fn note_job_writes(&mut self, is_last: bool) {
        let before = self.writing.checkpoint();
        self.commands.record_jobs(is_last);
        let has_changed = before != self.writing.checkpoint()
            && !self.writing.changes_since(before).paths_by_run().is_empty();
        if has_changed && self.gate.policy().mode().writes() {
            self.note_write(before);
        }
    }

    pub fn stop_jobs(&mut self) {
        self.memory.jobs.stop_all();
        self.note_job_writes(true);
    }

    /// The folder becomes a part of the text, so that the rules and the person see it too.
    fn in_folder(&self, text: &str, directory: Option<&str>) -> Result<String, Fault> {
        let Some(directory) = directory else {
            return Ok(text.to_owned());
        };
        let (files, workspace) = (&self.reading.scope().files, &self.settings.workspace);
        let refuse =
            |why: String| FaultKind::Command.because(format!("the folder {directory} {why}"));
        let folder = files.absolute(
            &files
                .resolve(&directory.into())
                .map_err(|error| refuse(error.to_string()))?,
        );
        let way = workspace.way_to(&folder);
        let quoted = shlex::try_quote(&format!("./{way}"))
            .map(|it| it.into_owned())
            .ok()
            .filter(|_| folder.is_dir());
        let quoted = quoted.ok_or_else(|| refuse("does not exist".to_owned()))?;
        Ok(
            match text.replace("&&", "").contains(['\n', ';', '&']) || text.contains("||") {
                _ if way.is_root() => text.to_owned(),
                true => format!("cd {quoted} && {{ {text}\n}}"),
                false => format!("cd {quoted} && {text}"),
            },
        )
    }

    fn progress_for_model(&self, progress: JobProgress, since: Checkpoint) -> Progress {
        let JobProgress {
            running,
            result,
            whole_output,
        } = progress;
        let masked = |text: &str| self.for_model(text);
        Progress {
            state: running.map_or(State::Exited(result.exit_code), State::Running),
            output: bounded(masked(&result.output).trim_matches('\n'), result.exit_code)
                + &self.notes_for_model(result.notes, since),
            full_output: whole_output.map(|text| self.memory.kept.keep(masked(&text))),
        }
    }
}
