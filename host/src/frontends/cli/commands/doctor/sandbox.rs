//! What `doctor` says of the sandbox: what is in force, and what would close each gap.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Findings, Severity};
use crate::base::first_few;
use crate::effects::platform::Network;
use crate::effects::process::Launcher;
use crate::session::Project;

const MAX_NAMED: usize = 12;

impl Findings {
    pub(super) fn sandbox(&mut self, project: &Project) {
        let Some(sandbox) = project.sandbox() else {
            let text = "switched off. Drop --no-sandbox, or set sandbox.enabled.";
            return self.add("sandbox", "Sandbox", (Severity::Warn, text));
        };
        let launcher = Launcher::default();
        let gaps = Vec::from_iter(launcher.gaps(&sandbox).iter().map(ToString::to_string));
        let finding = if gaps.is_empty() {
            (Severity::Ok, "in force".to_owned())
        } else {
            let severity = if project.settings.config.sandbox.required {
                Severity::Fail
            } else {
                Severity::Warn
            };
            (
                severity,
                format!(
                    "{} To accept a gap, add its name to sandbox.acceptedGaps.",
                    gaps.join(" ")
                ),
            )
        };
        self.add("sandbox", "Sandbox", finding);

        let summary = launcher.summary(&sandbox);
        let listed = |names: BTreeSet<String>| {
            if names.is_empty() {
                "none".to_owned()
            } else {
                first_few(names, MAX_NAMED)
            }
        };
        let without_web_port = |host: String| {
            host.trim_end_matches(":443")
                .trim_end_matches(":80")
                .to_owned()
        };
        let hosts = listed(
            summary
                .hosts
                .iter()
                .map(ToString::to_string)
                .map(without_web_port)
                .collect(),
        );
        let network = match sandbox.network {
            Network::Open => "open to every host".to_owned(),
            Network::Closed => "closed".to_owned(),
            Network::Restricted => {
                format!("this machine, and these hosts: {hosts}. sandbox.allowedHosts adds more.")
            }
        };
        self.add("network", "Network", (Severity::Ok, network));
        let withheld = listed(summary.withheld_variables.into_iter().collect());
        self.add(
            "variables",
            "Variables",
            (
                Severity::Ok,
                format!("withheld: {withheld}. sandbox.env passes one."),
            ),
        );
        let home = &project.settings.folders.home;
        let short = |path: &PathBuf| {
            path.strip_prefix(home)
                .map_or(path.display().to_string(), |it| {
                    format!("~/{}", it.display())
                })
        };
        let [readable, sockets] = [&summary.readable, &sandbox.sockets]
            .map(|paths| listed(paths.iter().map(short).collect()));
        self.add(
            "home",
            "Home folder",
            (
                Severity::Ok,
                format!("readable: {readable}. sandbox.readable opens more."),
            ),
        );
        self.add(
            "sockets",
            "Sockets",
            (
                Severity::Ok,
                format!("open: {sockets}. sandbox.sockets opens one."),
            ),
        );
    }
}
