//! What an added detector says of its tests: their files, their report, and how to choose among them.

use std::path::Path;

use super::{Package, Packages};
use crate::contract::project::Command;
use crate::contract::testing::{Report, TestFiles};
use crate::gate::{Grant, allows};

impl Packages {
    pub fn test_files(&mut self, package: &Package) -> Option<TestFiles> {
        package.grant.as_ref()?;
        self.call(&package.detector, |it| {
            it.about_tests(|testing, store| testing.call_describe_test_files(store))
        })?
    }

    /// Unless `tests` is empty, the command runs only those if it can. `folder` is for the report's files.
    pub fn report_for(
        &mut self,
        package: &Package,
        check: &Command,
        tests: &[String],
        folder: &Path,
    ) -> Option<Report> {
        let (Grant::Detector { patterns, .. }, plugin) =
            (package.grant.as_ref()?, &package.detector)
        else {
            return None;
        };
        let report = self.call(plugin, |detector| {
            detector.about_tests(|testing, store| {
                let chosen = if tests.is_empty() {
                    None
                } else {
                    testing.call_select_tests(&mut *store, check, tests)?
                };
                let check = Command {
                    argv: chosen.unwrap_or_else(|| check.argv.clone()),
                    ..check.clone()
                };
                testing.call_report_for(store, &check, &folder.to_string_lossy())
            })
        })???;
        let declared = plugin
            .manifest
            .needs()
            .map_or(&[][..], |needs| &needs.variables);
        let is_granted = allows(patterns, &report.argv)
            && report
                .variables
                .iter()
                .all(|(name, _)| declared.iter().any(|(known, _)| known == name))
            && report
                .files
                .iter()
                .all(|glob| !glob.starts_with('/') || Path::new(glob).parent() == Some(folder));
        if !is_granted {
            self.warn_once(format!("{plugin}: its report is left out, since it needs a command, a variable or a file that it did not declare"));
        }
        is_granted.then_some(report)
    }
}
