//! The machine and the checkout, as a prompt tells of them.

use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use crate::contract::environment::Facts;
use crate::effects::git::Git;
use crate::effects::process;
use crate::gate::Gate;

const STATUS_LINES: usize = 15;
/// No request waits longer for the status of a huge repository.
const STATUS_WAIT: Duration = Duration::from_millis(500);

/// The output of `git status`, which is worked out beside the rest of a turn's start.
pub struct PendingStatus(Receiver<String>);

impl PendingStatus {
    pub fn of(folder: &Path) -> Self {
        let is_in_git = folder.ancestors().any(|it| it.join(".git").exists());
        let ((sender, receiver), folder) = (mpsc::channel(), folder.to_owned());
        let status = move || {
            let arguments = [
                "--no-optional-locks",
                "status",
                "--short",
                "--branch",
                "--no-ahead-behind",
                "--ignore-submodules",
            ];
            let output = Git::at(&folder)
                .and_then(|git| git.with_setting("color.status", "false").output(&arguments));
            sender.send(String::from_utf8_lossy(&output.unwrap_or_default()).into_owned())
        };
        if is_in_git {
            let _ = thread::Builder::new().spawn(status);
        }
        Self(receiver)
    }

    pub fn facts(&self, gate: &Gate) -> Facts {
        let status = gate
            .redactor()
            .mask(&self.0.recv_timeout(STATUS_WAIT).unwrap_or_default());
        let mut lines = status.lines();
        // As in "## main...origin/main", "## No commits yet on main" or "## HEAD (no branch)".
        let branch = lines
            .next()
            .and_then(|head| head.split("...").next()?.rsplit(' ').next())
            .filter(|it| !it.ends_with(')'));
        let mut shown = Vec::from_iter(lines.by_ref().take(STATUS_LINES).map(str::to_owned));
        shown.extend(
            Some(lines.count())
                .filter(|more| *more > 0)
                .map(|more| format!("and {more} more")),
        );
        Facts {
            date: jiff::Zoned::now().date().to_string(),
            system: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            shell: process::shell().to_owned(),
            branch: branch.map(str::to_owned),
            status: shown.join("\n"),
        }
    }
}
