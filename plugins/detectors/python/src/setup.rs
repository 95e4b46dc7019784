//! A project's virtual environment, its missing packages, and the members that depend on the project.

use brass_agent_sdk::detector::{Profile, Repository};
use brass_agent_sdk::stack::{Setup, Stack};
use detection::environment::{self, ENVIRONMENTS};
use detection::{Folder, dependents, manifest, owned};

use crate::project::{DEV_GROUP, PYPROJECT, Project, REQUIREMENT_FILES};
use crate::runner::Runner;
use crate::{Python, requirement};

impl Stack for Python {
    fn examine(profile: &Profile, repository: &dyn Repository) -> Setup {
        let project = Project::read(Folder::new(repository, &profile.root), &mut Vec::new());
        let runner = Runner::choose(&project, &mut Profile::new("", ""));
        let root = project.workspace_root();
        let root = root.as_ref().unwrap_or(&project);
        let environment = environment::nearest(&project.folder);
        let wanted = wanted(&project, runner);
        let lacks_dependencies = match (&environment, runner) {
            (Some(environment), _) => lacks_any(environment, &wanted),
            (None, Runner::Uv | Runner::UnlockedUv) => !wanted.is_empty(),
            // The packages may be in an environment outside the repository.
            (None, Runner::Poetry | Runner::Plain) => false,
        };
        Setup {
            install: install(root, runner, environment.as_ref()),
            lacks_dependencies,
            program_folders: environment
                .iter()
                .map(|folder| folder.file("bin"))
                .collect(),
            dependents: dependents(&profile.root, &uses(root)),
            ..Setup::new(&root.folder.path)
        }
    }
}

fn install(project: &Project, runner: Runner, environment: Option<&Folder>) -> Option<Vec<String>> {
    match runner {
        Runner::Uv | Runner::UnlockedUv if project.member_globs().is_empty() => {
            Some(owned(&["uv", "sync"]))
        }
        Runner::Uv | Runner::UnlockedUv => Some(owned(&["uv", "sync", "--all-packages"])),
        Runner::Poetry => Some(owned(&["poetry", "install"])),
        Runner::Plain => install_with_pip(project, environment),
    }
}

fn install_with_pip(project: &Project, environment: Option<&Folder>) -> Option<Vec<String>> {
    let files = REQUIREMENT_FILES
        .into_iter()
        .filter(|name| project.folder.has(name));
    let mut sources: Vec<&str> = files.flat_map(|name| ["-r", name]).collect();
    if !project.get("project").is_null() || project.folder.has("setup.py") {
        sources.extend(["-e", "."]);
    }
    if sources.is_empty() {
        return None;
    }
    let Some(environment) = environment else {
        let name = ENVIRONMENTS[0];
        let script = format!(
            "python3 -m venv {name} && {name}/bin/pip install {}",
            sources.join(" ")
        );
        return Some(owned(&["sh", "-c", &script]));
    };
    let way = match project.folder.path_to(environment) {
        Some(down) => down.to_owned(),
        None => "../".repeat(project.folder.ancestors().count()) + &environment.path,
    };
    let python = format!("{way}/bin/python");
    // An environment that uv made has no pip.
    let program = if environment.has("bin/pip") {
        [&python, "-m", "pip", "install"].to_vec()
    } else {
        ["uv", "pip", "install", "--python", &python].to_vec()
    };
    Some(owned(&[program, sources].concat()))
}

/// The requirements that the install command brings in on any system.
fn wanted<'a>(project: &'a Project, runner: Runner) -> Vec<&'a str> {
    let mut lines: Vec<&str> = manifest::strings(project.get("project.dependencies")).collect();
    match runner {
        Runner::Uv | Runner::UnlockedUv if project.installs_dev_group() => {
            lines.extend(
                DEV_GROUP
                    .iter()
                    .flat_map(|key| manifest::strings(project.get(key))),
            );
        }
        Runner::Uv | Runner::UnlockedUv => {}
        Runner::Poetry => {
            let table = manifest::fields(project.get("tool.poetry.dependencies"));
            let plain = table.filter(|(name, range)| range.is_string() && *name != "python");
            lines.extend(plain.map(|(name, _)| name.as_str()));
        }
        Runner::Plain => lines.extend(project.requirement_lines.lines()),
    }
    lines.retain(|line| requirement::is_unconditional(line));
    lines
}

fn lacks_any(environment: &Folder, wanted: &[&str]) -> bool {
    let settings = environment.text(environment::SETTINGS);
    if wanted.is_empty() || settings.contains("include-system-site-packages = true") {
        return false;
    }
    let libraries = environment.child("lib");
    let records = (libraries.entries().into_iter()).flat_map(|python| {
        libraries
            .child(&python.name)
            .child("site-packages")
            .entries()
    });
    let installed: Vec<(String, String)> = records
        .filter_map(|record| {
            let (stem, kind) = record.name.rsplit_once('.')?;
            let (name, version) = stem.split_once('-').unwrap_or((stem, ""));
            let is_record = ["dist-info", "egg-info", "egg-link"].contains(&kind);
            is_record.then(|| (requirement::name(name), version.to_owned()))
        })
        .collect();
    wanted.iter().any(|line| {
        let name = requirement::name(line);
        let found = installed.iter().find(|(installed, _)| *installed == name);
        found.is_none_or(|(_, version)| requirement::excludes(line, version))
    })
}

/// Maps each project of a uv workspace to the folders of the members that it requires.
fn uses(root: &Project) -> Vec<(String, Vec<String>)> {
    let folders = root.member_globs().expand(&root.folder, &[PYPROJECT]);
    let read = |folder| Project::read(folder, &mut Vec::new());
    let members: Vec<Project> = folders.into_iter().map(read).collect();
    let all = || members.iter().chain([root]);
    let of = |project: &Project| {
        let is_required = |name| project.requirement(&requirement::name(name)).is_some();
        let used =
            all().filter(|other| other.get("project.name").as_str().is_some_and(is_required));
        (
            project.folder.path.clone(),
            used.map(|used| used.folder.path.clone()).collect(),
        )
    };
    all().map(of).collect()
}
