//! How a tool is started: through uv, through Poetry, from a virtual environment or from PATH.

use brass_agent_sdk::detector::Profile;
use detection::environment::ENVIRONMENTS;
use detection::owned;

use crate::project::{PYPROJECT, Project, Requirement};

#[derive(Clone, Copy)]
pub enum Runner {
    Uv,
    /// Without a lockfile, a plain `uv run` would write one.
    UnlockedUv,
    Poetry,
    Plain,
}

impl Runner {
    /// Chooses by lockfiles first, then by settings. Evidence and warnings go into `profile`.
    pub fn choose(project: &Project, profile: &mut Profile) -> Self {
        let root = project.workspace_root();
        let root = root.as_ref().unwrap_or(project);
        let lockfile = |name| root.folder.has(name).then(|| root.folder.file(name));
        let table = |key| {
            (!root.get(key).is_null()).then(|| format!("{key} in {}", root.folder.file(PYPROJECT)))
        };
        let (uv_lock, poetry_lock) = (lockfile("uv.lock"), lockfile("poetry.lock"));
        if let (Some(uv), Some(poetry)) = (&uv_lock, &poetry_lock) {
            profile.warnings.push(format!(
                "using uv, but the lockfiles disagree: {uv}, {poetry}; remove the stale one"
            ));
        }
        let clues = [
            (Self::Uv, "uv", uv_lock),
            (Self::Poetry, "poetry", poetry_lock),
            (Self::Poetry, "poetry", table("tool.poetry")),
            (Self::UnlockedUv, "uv", table("tool.uv")),
        ];
        for (runner, program, source) in clues {
            if let Some(source) = source {
                profile.package_manager = Some(program.to_owned());
                profile.evidence.push(format!("{program}: {source}"));
                return runner;
            }
        }
        Self::Plain
    }

    /// The arguments that start `tool`.
    pub fn start(self, tool: &str, project: &Project) -> Vec<String> {
        let mut argv = self.prefix(tool, project);
        let mut installed = ENVIRONMENTS.iter().map(|name| format!("{name}/bin/{tool}"));
        let installed = installed.find(|path| argv.is_empty() && project.folder.has(path));
        argv.push(installed.unwrap_or_else(|| tool.to_owned()));
        argv
    }

    /// The arguments that precede a program which needs `package`.
    pub fn prefix(self, package: &str, project: &Project) -> Vec<String> {
        match self {
            Self::Uv => {
                let mut argv = owned(&["uv", "run", "--frozen"]);
                if !project.member_globs().is_empty() {
                    argv.push("--all-packages".to_owned());
                }
                match project.requirement(package) {
                    Some(Requirement::Group(name)) => argv.push(format!("--group={name}")),
                    Some(Requirement::Extra(name)) => argv.push(format!("--extra={name}")),
                    Some(Requirement::Always) | None => {}
                }
                argv
            }
            Self::UnlockedUv => owned(&["uv", "run", "--no-project"]),
            Self::Poetry => owned(&["poetry", "run"]),
            Self::Plain => Vec::new(),
        }
    }

    /// Whether the project's own code is certain to be importable when a tool starts.
    pub fn installs(self, project: &Project) -> bool {
        matches!(self, Self::Uv) && !project.get("build-system").is_null()
    }
}
