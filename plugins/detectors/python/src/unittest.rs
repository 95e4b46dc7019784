//! The standard library's test runner, for a project whose tests are written for it and that has no pytest.

use brass_agent_sdk::detector::{Command, CommandKind};
use detection::environment::ENVIRONMENTS;
use detection::owned;

use crate::project::Project;
use crate::runner::Runner;
use crate::tools::{PYTEST, Settings};

/// So many test files tell how a project writes its tests.
const SAMPLE: usize = 8;

pub fn tests(project: &Project, runner: Runner) -> Option<Command> {
    let top = &project.folder;
    let has_pytest = project.requirement(PYTEST.name).is_some()
        || Settings::read(&PYTEST, project).source.is_some()
        || ENVIRONMENTS
            .iter()
            .any(|name| top.has(&format!("{name}/bin/pytest")));
    if has_pytest {
        return None;
    }
    let is_test = |name: &&String| name.starts_with("test") && name.ends_with(".py");
    let (folder, files) = top
        .walk(2)
        .find(|(_, files)| files.iter().any(|name| is_test(&name)))?;
    let texts = Vec::from_iter(
        files
            .iter()
            .filter(is_test)
            .take(SAMPLE)
            .map(|name| folder.text(name)),
    );
    let needs_pytest = |text: &String| {
        text.contains("pytest") || text.contains("\ndef test") || text.starts_with("def test")
    };
    if folder.has("conftest.py")
        || texts.iter().any(needs_pytest)
        || !texts.iter().any(|text| text.contains("TestCase"))
    {
        return None;
    }
    // A virtual environment's Python is a link that leaves the repository, so PATH leads to it.
    let mut argv = runner.prefix("unittest", project);
    argv.extend(owned(&["python3", "-m", "unittest"]));
    // Discovery enters only packages.
    let is_reached = folder
        .upward()
        .take_while(|it| it.path != top.path)
        .all(|it| it.has("__init__.py"));
    if !is_reached {
        argv.extend(owned(&["discover", "-s", top.path_to(&folder)?]));
    }
    let reason = format!(
        "unittest, for tests such as {}",
        folder.file(files.iter().find(is_test)?)
    );
    Some(Command {
        argv,
        ..Command::new(CommandKind::Test, &[], &top.path, &reason)
    })
}
