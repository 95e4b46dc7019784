//! Prepares one command for the sandbox, and writes the notes about it afterwards.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;

use tempfile::TempDir;

use super::git::{GitConfigSnapshot, GitPlaces};
use super::secrets::StandIns;
use super::{CommandSpec, Launcher, ProcessOutput, Sandbox, denial, paths, places};
use crate::effects::git::add_settings;
use crate::effects::platform::{self, Observer, SandboxPaths};
use crate::stacks;

const RUNTIME_FOLDER: &str = "XDG_RUNTIME_DIR";

/// A command's sandbox and temporary files. It must outlive the command.
pub(super) struct Prepared {
    pub(super) allowed: SandboxPaths,
    git_before: GitConfigSnapshot,
    git: GitPlaces,
    may_write_git: bool,
    has_mounts: bool,
    exposes_secrets: bool,
    _stand_ins: StandIns,
    _scratch: Vec<TempDir>,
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
        let mut stand_ins = StandIns::new();
        match (sandbox.hides_secrets, sandbox.may_write_git) {
            (true, true) => sandbox.secrets.cover_from_git(&mut allowed),
            (true, false) => stand_ins = sandbox.secrets.cover(&mut allowed)?,
            (false, _) => {}
        }

        let is_closed = |folder: Option<PathBuf>| {
            folder
                .is_some_and(|folder| !sandbox.writable.iter().any(|open| folder.starts_with(open)))
        };
        // `uvx` locks the folder of installed tools, whose programs are on the user's PATH.
        let first = |places: &[&str]| places.iter().find_map(|it| places::locate(it, environment));
        if let Some(cache) = first(stacks::UV_CACHE).filter(|cache| cache.is_dir())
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

        // A build folder that the real files share would keep what was built from other code.
        for (variable, name) in stacks::each(|stack| stack.build_folders) {
            let shared = environment
                .path(variable)
                .filter(|_| sandbox.side.is_some());
            if shared.is_some_and(|folder| {
                sandbox
                    .overlay()
                    .is_none_or(|it| !folder.starts_with(&it.lower))
            }) {
                process.env(variable, allowed.repository.join(name));
            }
        }

        let git = GitPlaces::of(&allowed.repository);
        let mut settings = Vec::new();
        let uses_lfs =
            !sandbox.may_write_git && git.outermost.iter().any(|it| it.join("lfs").exists());
        // Git LFS writes to its store even for `git status`.
        let lfs_store = uses_lfs.then(TempDir::new).transpose()?;
        settings.extend(
            lfs_store
                .iter()
                .map(|store| ("lfs.storage", store.path().as_os_str())),
        );
        if sandbox.may_write_git {
            // Tidying goes on in the background, and would be killed with its locks held.
            settings.extend([
                ("gc.auto", "0".as_ref()),
                ("maintenance.auto", "false".as_ref()),
            ]);
        }
        add_settings(process, environment.text("GIT_CONFIG_COUNT"), settings);

        let has_mounts = (surroundings.facilities)(&allowed).can_cover_files();
        Ok(Self {
            git_before: GitConfigSnapshot::take(&git, sandbox.may_write_git),
            git,
            may_write_git: sandbox.may_write_git,
            has_mounts,
            exposes_secrets: !allowed.covers.is_empty() && !has_mounts,
            allowed,
            _stand_ins: stand_ins,
            _scratch: runtime.into_iter().chain(lfs_store).collect(),
        })
    }

    pub(super) fn guard(&self, observer: Observer) -> Observer {
        match (self.may_write_git, self.has_mounts) {
            (true, _) => self.git.guard(observer),
            (false, false) => self.git.close(&self.allowed.read_only, observer),
            (false, true) => observer,
        }
    }

    /// Takes back what the command planted in git's folders, and returns the notes for the user.
    pub(super) fn finish(self, finished: &ProcessOutput, directory: &Path) -> Vec<String> {
        static EXPOSURE: Once = Once::new();
        let mut notes = Vec::from_iter(denial::explain(finished, &self.allowed, directory));
        let mounted = if self.has_mounts {
            &self.allowed.read_only[..]
        } else {
            &[]
        };
        notes.extend(self.git_before.review(mounted));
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
