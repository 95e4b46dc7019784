//! Prepares one command for the sandbox, and writes the notes about it afterwards.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;

use tempfile::TempDir;

use super::secrets::StandIns;
use super::{CommandSpec, Launcher, ProcessOutput, Sandbox, denial, git, paths, places};
use crate::effects::platform::{self, SandboxPaths};

const RUNTIME_FOLDER: &str = "XDG_RUNTIME_DIR";

/// A command's sandbox and temporary files. It must outlive the command.
pub(super) struct Prepared {
    pub(super) allowed: SandboxPaths,
    git_before: git::GitConfigSnapshot,
    exposes_secrets: bool,
    _stand_ins: StandIns,
    _runtime: Option<TempDir>,
}

impl Prepared {
    /// Prepares the sandbox, and gives `process` the variables that point its tools at writable
    /// folders.
    pub(super) fn new(
        surroundings: &Launcher,
        sandbox: &Sandbox,
        command: &CommandSpec,
        process: &mut std::process::Command,
    ) -> io::Result<Self> {
        let environment = &paths::with_tool_settings(sandbox, &surroundings.environment);
        paths::create_folders(sandbox, command, environment);
        let mut allowed = paths::resolve(sandbox, &command.needs.caches, environment);
        let stand_ins = if sandbox.hides_secrets {
            sandbox.secrets.cover(&mut allowed)?
        } else {
            StandIns::new()
        };

        let is_closed = |folder: Option<PathBuf>| {
            folder
                .is_some_and(|folder| !sandbox.writable.iter().any(|open| folder.starts_with(open)))
        };
        // `uvx` locks the folder of installed tools, whose programs are on the user's PATH.
        let first = |places: &[&str]| places.iter().find_map(|it| places::locate(it, environment));
        if let Some(cache) = first(crate::stacks::UV_CACHE).filter(|cache| cache.is_dir())
            && is_closed(first(&["$UV_TOOL_DIR", "$XDG_DATA_HOME/uv/tools"]))
        {
            process.env("UV_TOOL_DIR", cache.join("sandboxed-tools"));
        }
        // The real runtime folder holds the sockets of the user's login session.
        let runtime = is_closed(environment.path(RUNTIME_FOLDER))
            .then(TempDir::new)
            .transpose()?;
        if let Some(runtime) = &runtime {
            let folder = runtime.path().join("run");
            platform::create_private_dir(&folder)?;
            process.env(RUNTIME_FOLDER, folder);
        }

        Ok(Self {
            git_before: git::GitConfigSnapshot::take(&allowed.repository),
            exposes_secrets: !allowed.covers.is_empty()
                && !(surroundings.facilities)(&allowed).can_cover_files(),
            allowed,
            _stand_ins: stand_ins,
            _runtime: runtime,
        })
    }

    pub(super) fn notes(self, finished: &ProcessOutput, directory: &Path) -> Vec<String> {
        static EXPOSURE: Once = Once::new();
        let mut notes = Vec::from_iter(denial::explain(finished, &self.allowed, directory));
        notes.extend(self.git_before.report_changes());
        if self.exposes_secrets {
            EXPOSURE.call_once(|| {
                let gap = "sandbox: a model's commands can read the repository's secret files \
                           (hiding them needs Linux with user namespaces)";
                notes.push(gap.to_owned());
            });
        }
        notes
    }
}
