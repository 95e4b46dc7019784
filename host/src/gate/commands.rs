//! Running a check.

use std::sync::Once;
use std::time::Duration;

use super::{Action, Event, Fault, Gate, Grant, Observation, Progress};
use crate::effects::context;
use crate::effects::process::{self, ProcessError, Sandbox};

/// What holds for every command of a run.
pub struct CommandRules {
    pub timeout: Duration,
    pub sandbox: Option<Sandbox>,
    pub extra_env: Vec<(String, String)>,
    pub withheld_env: Vec<String>,
}

#[derive(Clone)]
pub struct Ran {
    pub exit_code: i32,
    /// Both streams, bounded but not yet masked.
    pub output: String,
}

impl Ran {
    /// The most of a check's output that goes to a planner.
    const CONDENSED_BYTES: usize = 16 << 10;

    pub fn condensed(&self, gate: &Gate) -> String {
        context::condense(&gate.redactor.mask(&self.output), Self::CONDENSED_BYTES)
    }
}

impl Gate {
    /// `directory` is relative to the workspace.
    pub fn run_command(
        &self,
        argv: &[String],
        directory: &str,
        grant: Option<&Grant>,
    ) -> Result<Ran, Fault> {
        let cwd = (directory != ".").then(|| directory.to_owned());
        let action = Action::Shell {
            command: argv.to_vec(),
            cwd,
            grant: grant.cloned(),
        };
        let failed = |cause: String| Fault::Shell {
            operation: "exec",
            command: argv.to_vec(),
            cause,
        };
        let mut notes = Vec::new();
        let ran = self.perform(&action, || {
            let resolved = self.files.resolve(directory).map_err(|error| self.deny(&action, format!("its folder {directory} {error}")))?;
            let rules = &self.command_rules;
            self.report_sandbox_gaps();
            let command = process::Command {
                argv,
                directory: &self.files.absolute(&resolved),
                timeout: rules.timeout,
                sandbox: rules.sandbox.as_ref(),
                extra_env: &rules.extra_env,
                withheld_env: &rules.withheld_env,
            };
            let mut finished = process::run(&command, &mut |line| self.frontend.progress(Progress::Output(line))).map_err(|error| match error {
                ProcessError::Interrupted => Fault::interrupted(),
                ProcessError::NotFound(_) => failed(format!(
                    "{} is not on PATH. Install it, or name another check in project.validationCommands.",
                    argv.first().map_or("the program", String::as_str)
                )),
                ProcessError::Failed(cause) => failed(cause),
            })?;
            notes = finished.notes;
            if finished.timed_out {
                self.emit(&Event::Timeout { action: &action, timeout_ms: rules.timeout.as_millis() });
                let stopped = format!("stopped after {}", humantime::format_duration(rules.timeout));
                finished.stderr.push_str(&format!("\nerror: timed out; {stopped}\n"));
                notes.push(format!("the command was {stopped}. Raise tools.\"shell.exec\".timeoutMs to give it longer."));
            }
            let ran = Ran { exit_code: finished.exit_code, output: [finished.stdout.as_str(), &finished.stderr].join("\n") };
            let (stdout, stderr) = (finished.stdout, finished.stderr);
            Ok((ran, Observation::Shell { command: argv.to_vec(), exit_code: finished.exit_code, stdout, stderr }))
        });
        notes.iter().for_each(|note| self.warn(note));
        ran
    }

    fn report_sandbox_gaps(&self) {
        static REPORTED: Once = Once::new();
        if let Some(sandbox) = &self.command_rules.sandbox {
            REPORTED.call_once(|| {
                process::sandbox_gaps(sandbox)
                    .iter()
                    .for_each(|gap| self.warn(&format!("sandbox: {gap}")))
            });
        }
    }
}
