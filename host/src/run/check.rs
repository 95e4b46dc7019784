//! A selected command, and how it fared before and after the patch.

use super::detection::Package;
use crate::config::Workspace;
use crate::contract::project::Command;
use crate::effects::context::distinct_errors;
use crate::gate::{Fault, Gate, Grant, Ran};

#[derive(Clone)]
pub struct Check {
    pub command: Command,
    /// `None` for a configured command.
    pub package: Option<Package>,
    pub before: Option<Result<Ran, Fault>>,
    pub after: Option<Result<Ran, Fault>>,
}

impl Check {
    pub fn new(command: Command, package: Option<Package>) -> Self {
        Self {
            command,
            package,
            before: None,
            after: None,
        }
    }

    pub fn grant(&self) -> Option<&Grant> {
        self.package.as_ref()?.grant.as_ref()
    }

    pub fn run(&self, gate: &Gate) -> Result<Ran, Fault> {
        gate.run_command(
            &self.command.argv,
            &gate.workspace().seen_from_root(&self.command.directory),
            self.grant(),
        )
    }

    pub fn latest(&self) -> Option<&Result<Ran, Fault>> {
        self.after.as_ref().or(self.before.as_ref())
    }

    pub fn fails(&self) -> bool {
        matches!(self.latest(), Some(Ok(ran)) if ran.exit_code != 0)
    }

    /// Whether it fails in a way that it did not before the patch.
    pub fn got_worse(&self) -> bool {
        match (&self.before, &self.after) {
            (Some(Ok(before)), Some(Ok(after)))
                if before.exit_code != 0 && after.exit_code != 0 =>
            {
                let stopped_early = after.exit_code >= 124 && after.exit_code != before.exit_code;
                stopped_early
                    || !distinct_errors(&after.output).is_subset(&distinct_errors(&before.output))
            }
            _ => self.fails(),
        }
    }

    /// The command, with its folder when that is not the workspace.
    pub fn name(&self, workspace: &Workspace) -> String {
        match workspace.seen_from_root(&self.command.directory).as_str() {
            "." => self.command.argv.join(" "),
            folder => format!("{} (in {folder})", self.command.argv.join(" ")),
        }
    }

    /// Such as "npm test: failed (exit 1) → passed (exit 0)". `None` if it was never tried.
    pub fn describe(&self, workspace: &Workspace) -> Option<String> {
        let status = |result: &Result<Ran, Fault>| match result {
            Ok(Ran { exit_code: 0, .. }) => "passed (exit 0)".to_owned(),
            Ok(ran) => format!("failed (exit {})", ran.exit_code),
            Err(_) => "not run".to_owned(),
        };
        let history = match self.latest()? {
            Err(fault) => format!("not run: {fault}"),
            Ok(_) => self
                .before
                .iter()
                .chain(&self.after)
                .map(status)
                .collect::<Vec<_>>()
                .join(" → "),
        };
        Some(format!("{}: {history}", self.name(workspace)))
    }
}
