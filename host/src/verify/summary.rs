//! A check's results, as a front end is told.

use std::fmt;

use serde_json::{Value, json};

use super::reports::Differences;
use crate::base::WorkspacePath;
use crate::gate::{Mask, Masker};

/// A check's results, which read like "npm test: failed (exit 1) → passed (exit 0); tests: 1 fixed".
#[derive(Clone, Debug)]
pub struct CheckSummary {
    pub name: String,
    pub argv: Vec<String>,
    pub directory: WorkspacePath,
    pub before: Option<Status>,
    pub after: Option<Status>,
    /// The result on the new code with the old test setup, if the run changed the test setup.
    pub old_tests: Option<Status>,
    /// The result on the old code with the new test setup, if that might reveal a new test.
    pub old_code: Option<Status>,
    pub tests: Option<Differences>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Exited(i32),
    /// The runner found no tests. Some runners then exit with a code other than 0.
    NoTests(i32),
    NotRun(String),
}

impl CheckSummary {
    pub fn fails(&self) -> bool {
        matches!(self.last_status(), Some(Status::Exited(code)) if *code != 0)
    }

    /// An entry of the state's `checks`.
    pub fn json(&self) -> Value {
        let side = |status: &Status| match status {
            Status::Exited(code) | Status::NoTests(code) => json!({ "exitCode": code }),
            Status::NotRun(why) => json!({ "exitCode": null, "notRun": why }),
        };
        json!({
            "command": self.argv,
            "cwd": self.directory,
            "before": self.before.as_ref().map(side),
            "after": self.after.as_ref().map(side),
            "oldYardstick": self.old_tests.as_ref().map(side),
            "oldCode": self.old_code.as_ref().map(side),
            "tests": self.tests,
        })
    }

    fn last_status(&self) -> Option<&Status> {
        self.after.as_ref().or(self.before.as_ref())
    }
}

impl fmt::Display for CheckSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Some(Status::NotRun(why)) = self.last_status() {
            return write!(formatter, "{}: not run: {why}", self.name);
        }
        let word = |status: &Status| match status {
            Status::Exited(0) => "passed (exit 0)".to_owned(),
            Status::Exited(code) => format!("failed (exit {code})"),
            Status::NoTests(code) => format!("no tests (exit {code})"),
            Status::NotRun(_) => "not run".to_owned(),
        };
        let history: Vec<_> = self.before.iter().chain(&self.after).map(word).collect();
        write!(formatter, "{}: {}", self.name, history.join(" → "))?;
        let Some(tests) = &self.tests else {
            return Ok(());
        };
        let kinds = [
            ("fixed", &tests.fixed),
            ("broken", &tests.broken),
            ("added", &tests.added),
            ("lost", &tests.lost),
        ];
        let found = kinds.into_iter().filter(|(_, names)| !names.is_empty());
        for (index, (kind, names)) in found.enumerate() {
            let opening = if index == 0 { "; tests:" } else { "," };
            write!(formatter, "{opening} {} {kind}", names.len())?;
        }
        Ok(())
    }
}

impl Mask for CheckSummary {
    fn mask(&mut self, masker: Masker) {
        let Self {
            name,
            argv,
            directory,
            before,
            after,
            old_tests,
            old_code,
            tests,
        } = self;
        (name, (argv, directory)).mask(masker);
        for status in [before, after, old_tests, old_code].into_iter().flatten() {
            match status {
                Status::NotRun(why) => why.mask(masker),
                Status::Exited(_) | Status::NoTests(_) => {}
            }
        }
        if let Some(Differences {
            fixed,
            broken,
            added,
            lost,
        }) = tests
        {
            ((fixed, broken), (added, lost)).mask(masker);
        }
    }
}
