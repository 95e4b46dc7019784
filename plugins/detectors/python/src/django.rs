//! Django's own test runner, which sets up the settings and the database that pytest alone lacks.

use brass_agent_sdk::detector::{Command, CommandKind};
use detection::{Folder, owned};

use crate::project::Project;
use crate::runner::Runner;
use crate::tools::{PYTEST, Settings};

pub const SCRIPT: &str = "manage.py";

/// Returns `None` if the project has no Django tests, or runs them with pytest.
pub fn tests(project: &Project, runner: Runner) -> Option<Command> {
    let folder = site(project)?;
    if project.requirement(PYTEST.name).is_some()
        || Settings::read(&PYTEST, project).source.is_some()
    {
        return None;
    }
    // The runner passes when it finds nothing to run.
    let test = folder.find(|_, name| name.starts_with("test") && name.ends_with(".py"))?;
    // A virtual environment's Python is a link that leaves the repository, so PATH leads to it.
    let mut argv = runner.prefix("django", project);
    argv.extend(owned(&["python3", SCRIPT, "test"]));
    let reason = format!("Django's test runner, for tests such as {test}");
    Some(Command {
        argv,
        ..Command::new(CommandKind::Test, &[], &folder.path, &reason)
    })
}

/// The folder of Django's `manage.py`, in or below the project. Flask has scripts of that name too.
fn site<'a>(project: &Project<'a>) -> Option<Folder<'a>> {
    let is_site = |folder: &Folder| folder.text(SCRIPT).contains("django");
    if project.folder.has(SCRIPT) {
        return Some(project.folder.clone()).filter(is_site);
    }
    project.requirement("django")?;
    let holders =
        (project.folder.walk(1)).filter(|(_, files)| files.iter().any(|name| name == SCRIPT));
    // A library's example site does not test the library.
    holders.map(|(folder, _)| folder).find(|folder| {
        !["example", "demo", "sample"]
            .iter()
            .any(|word| folder.path.contains(word))
            && is_site(folder)
    })
}
