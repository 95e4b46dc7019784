//! The one command that runs the members' tests, for a workspace root with no check of its own.

use brass_agent_sdk::detector::{Command, CommandKind};
use detection::owned;

use crate::coverage::ScriptCoverage;
use crate::manager::Manager;
use crate::package::Package;

/// Returns the command that runs the members' best test script, and the folders that it tests.
/// Members are named one by one when a placeholder script among them would fail the run.
pub fn tests(
    root: &Package,
    members: &[Package],
    manager: Manager,
    test_names: &[String],
) -> Option<(Command, Vec<String>)> {
    let is_tested = |member: &Package, script: &str| member.scripts.usable(script).is_some();
    let script = test_names
        .iter()
        .find(|name| members.iter().any(|member| is_tested(member, name)))?;
    let mut coverage = ScriptCoverage::new(root, test_names);
    let mut paths = Vec::new();
    for member in members.iter().filter(|member| is_tested(member, script)) {
        coverage.include(member, script);
        paths.extend(root.folder.path_to(&member.folder));
    }
    let holders = members
        .iter()
        .filter(|member| member.scripts.names().any(|name| name == script));
    let has_placeholder = holders.count() > paths.len();
    let selector = match paths[..] {
        [path] => path.to_owned(),
        _ => format!("{{{}}}", paths.join(",")),
    };
    let filter = format!("./{selector}");

    let argv = match manager {
        Manager::Pnpm if has_placeholder => manager.run(&["--filter", &filter], script),
        Manager::Pnpm => manager.run(&["-r"], script),
        Manager::Bun if has_placeholder => manager.run(&["--filter", &filter], script),
        Manager::Bun => manager.run(&["--filter", "*"], script),
        // `--all` alone would include the root's own placeholder.
        Manager::Yarn if is_berry(root) => owned(&[
            "yarn",
            "workspaces",
            "foreach",
            "--all",
            "--include",
            &selector,
            "run",
            script,
        ]),
        Manager::Yarn if paths.len() == members.len() => {
            owned(&["yarn", "workspaces", "run", script])
        }
        Manager::Npm if !has_placeholder => [
            manager.run(&[], script),
            owned(&["--workspaces", "--if-present"]),
        ]
        .concat(),
        // Yarn 1 cannot leave a member out, and npm reads the same workspaces and installs.
        Manager::Npm | Manager::Yarn => {
            let mut argv = owned(&["npm", "run", script]);
            argv.extend(paths.iter().map(|path| format!("--workspace={path}")));
            argv
        }
    };
    let command = Command {
        kind: CommandKind::Test,
        argv,
        directory: root.folder.path.clone(),
        reason: format!("the members' \"{script}\" scripts, as the workspace root has no check"),
        definition: coverage.definition.finish(),
    };
    Some((command, coverage.packages))
}

/// Whether the project uses Yarn 2 or later.
fn is_berry(root: &Package) -> bool {
    let field = root.manifest["packageManager"].as_str();
    match field.and_then(|field| field.split_once("yarn@")) {
        Some((_, version)) => version.trim_start_matches(['^', '~']).split('.').next() != Some("1"),
        None => {
            [".yarnrc.yml", ".pnp.cjs", ".yarn/install-state.gz"]
                .iter()
                .any(|name| root.folder.has(name))
                || root.folder.text("yarn.lock").contains("\n__metadata:")
        }
    }
}
