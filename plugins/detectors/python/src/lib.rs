//! Python projects under uv, Poetry or neither, checked by pytest, unittest or Django, mypy and Ruff.

mod django;
mod project;
mod requirement;
mod runner;
mod setup;
#[cfg(test)]
mod tests;
mod tools;
mod unittest;

use brass_agent_sdk::detector::{Command, CommandKind, Detector, Profile, Repository, Request};
use detection::{Folder, literal_glob, owned};

use crate::project::{PYPROJECT, Project};
use crate::runner::Runner;
use crate::tools::{MYPY, PYTEST, RUFF, Settings, Tool};

/// Files that make a folder a project. The other markers also turn up in `docs` and `tests`.
const MANIFESTS: [&str; 2] = [PYPROJECT, "setup.py"];
const FRAMEWORKS: [(&str, &str); 3] = [
    ("django", "Django"),
    ("flask", "Flask"),
    ("fastapi", "FastAPI"),
];

struct Python;

/// Each tool's command line under each way of running it.
macro_rules! patterns {
    ($($line:literal),*) => {
        &[$(
            $line,
            concat!(".venv/bin/", $line),
            concat!("venv/bin/", $line),
            concat!("poetry run ", $line),
            concat!("uv run --frozen ", $line),
            concat!("uv run --frozen --extra=* ", $line),
            concat!("uv run --frozen --group=* ", $line),
            concat!("uv run --frozen --all-packages ", $line),
            concat!("uv run --frozen --all-packages --extra=* ", $line),
            concat!("uv run --frozen --all-packages --group=* ", $line),
            concat!("uv run --no-project ", $line),
        )*]
    };
}

/// A small app may have this file and no manifest. Within a project, each of Django's apps has one.
const LONE_TESTS: &str = "tests.py";

impl Detector for Python {
    const NAME: &str = "python";
    const SUMMARY: &str =
        "Python projects under uv, Poetry or neither: pytest, unittest, Django, mypy and Ruff";
    const MARKERS: &[&str] = &[
        PYPROJECT,
        "setup.py",
        "setup.cfg",
        "requirements.txt",
        "pytest.ini",
        "tox.ini",
        django::SCRIPT,
        LONE_TESTS,
    ];
    const COMMAND_PATTERNS: &[&str] = patterns!(
        "pytest",
        "pytest -o pythonpath=.",
        "python3 manage.py test",
        "python3 -m unittest",
        "python3 -m unittest discover -s *",
        "mypy",
        "mypy .",
        "ruff check --no-fix"
    );

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let folder = Folder::new(repository, &request.directory);
        let mut profile = Profile::new("python", &folder.path);
        let markers = Self::MARKERS.iter().filter(|marker| folder.has(marker));
        profile
            .evidence
            .extend(markers.map(|marker| folder.file(marker)));
        let has_manifest = |folder: &Folder| MANIFESTS.iter().any(|name| folder.has(name));
        let is_certain = has_manifest(&folder);
        let is_project = |folder: &Folder| Self::MARKERS.iter().any(|marker| folder.has(marker));
        if profile.evidence == [folder.file(LONE_TESTS)]
            && folder.ancestors().any(|up| is_project(&up))
        {
            return Ok(Vec::new());
        }
        if profile.evidence.is_empty()
            || !is_certain && folder.ancestors().any(|up| has_manifest(&up))
        {
            return Ok(Vec::new());
        }
        profile.sources = owned(&[
            "**/*.{py,pyi}",
            "**/{pyproject.toml,setup.cfg,requirements*.txt}",
        ]);

        let project = Project::read(folder, &mut profile.warnings);
        let runner = Runner::choose(&project, &mut profile);
        let frameworks = FRAMEWORKS
            .iter()
            .filter(|(package, _)| project.requirement(package).is_some());
        profile
            .evidence
            .extend(frameworks.map(|(_, name)| format!("uses {name}")));
        let tests = django::tests(&project, runner)
            .or_else(|| unittest::tests(&project, runner))
            .or_else(|| command(&PYTEST, &project, runner));
        profile.commands.extend(tests);
        for tool in [&MYPY, &RUFF] {
            profile.commands.extend(command(tool, &project, runner));
        }
        profile.members = covered_members(&project);
        Ok(Vec::from_iter(
            (is_certain || !profile.commands.is_empty()).then_some(profile),
        ))
    }
}

/// The tool's command, if the project shows any sign of using it.
fn command(tool: &Tool, project: &Project, runner: Runner) -> Option<Command> {
    let settings = Settings::read(tool, project);
    let reason = (settings
        .source
        .as_ref()
        .map(|path| format!("configured in {path}")))
    .or_else(|| {
        project
            .requirement(tool.name)
            .map(|_| "among the dependencies".to_owned())
    })
    .or_else(|| {
        let test =
            (tool.kind == CommandKind::Test).then(|| project.folder.find(is_test_file))??;
        Some(format!("for tests such as {test}"))
    })?;
    let mut argv = runner.start(tool.name, project);
    argv.extend(owned(arguments(tool, &settings, project, runner)));
    Some(Command {
        kind: tool.kind,
        argv,
        directory: project.folder.path.clone(),
        reason: format!("{}, {reason}", tool.name),
        definition: settings.definition.finish(),
    })
}

fn arguments(
    tool: &Tool,
    settings: &Settings,
    project: &Project,
    runner: Runner,
) -> &'static [&'static str] {
    // Nothing installs such a project, so its tests import it as under `python -m pytest`.
    let needs_path =
        || !runner.installs(project) && !settings.sets("pythonpath") && project.is_flat();
    match tool.kind {
        CommandKind::Test if needs_path() => &["-o", "pythonpath=."],
        CommandKind::Typecheck
            if !["files", "packages", "modules"]
                .iter()
                .any(|key| settings.sets(key)) =>
        {
            &["."]
        }
        // `fix = true` in its settings would make Ruff edit the code.
        CommandKind::Lint => &["check", "--no-fix"],
        _ => &[],
    }
}

/// The members of a uv workspace, unless pytest is told to look elsewhere only.
fn covered_members(project: &Project) -> Vec<String> {
    let test_paths = Settings::read(&PYTEST, project).words("testpaths");
    let is_collected = |member: &&Folder| {
        let mut paths = test_paths
            .iter()
            .filter_map(|path| project.folder.resolve(path));
        test_paths.is_empty()
            || paths.any(|path| {
                path.path == member.path
                    || path.path_to(member).is_some()
                    || member.path_to(&path).is_some()
            })
    };
    let members = project.member_globs().expand(&project.folder, &[PYPROJECT]);
    members
        .iter()
        .filter(is_collected)
        .map(|member| literal_glob(&member.path))
        .collect()
}

fn is_test_file(_: &Folder, name: &str) -> bool {
    name.strip_suffix(".py")
        .is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
}

brass_agent_sdk::export_detector!(Python);
brass_agent_sdk::export_stack!(Python);
