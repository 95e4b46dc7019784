//! The findings of `doctor` about the project: its checks, their programs and its dependencies.

use super::{Findings, Severity};
use crate::base::RepoPath;
use crate::config::Decision;
use crate::contract::project::Profile;
use crate::effects::process::{self, CommandNeeds};
use crate::session::Project;
use crate::verify::{Check, Packages};

impl Findings {
    pub(super) fn workspace(&mut self, project: &Project, profiles: &[Profile], checks: &[Check]) {
        let workspace = &project.settings.workspace;
        self.add(
            "workspace",
            "Workspace",
            (Severity::Ok, workspace.root.to_string_lossy()),
        );
        self.add(
            "workspace.discovery",
            "Found by",
            (
                Severity::Ok,
                workspace.marker.unwrap_or("being the starting folder"),
            ),
        );
        self.add(
            "repo.root",
            "Repository",
            (
                if workspace.root == workspace.checkout {
                    Severity::Skip
                } else {
                    Severity::Ok
                },
                workspace.checkout.to_string_lossy(),
            ),
        );

        let node = profiles
            .iter()
            .find(|profile| profile.stack == "node" && profile.root == workspace.folder().as_str());
        self.add(
            "workspace.packageJson",
            "package.json",
            match node {
                Some(profile) if !profile.warnings.is_empty() => {
                    (Severity::Warn, profile.warnings.join(" "))
                }
                Some(_) => (Severity::Ok, "found".to_owned()),
                None => (Severity::Skip, "none, and none is needed".to_owned()),
            },
        );
        if let Some(profile) = node {
            let scripts: Vec<_> = profile
                .commands
                .iter()
                .map(|command| command.argv.join(" "))
                .collect();
            let found = if scripts.is_empty() {
                (
                    Severity::Warn,
                    "none that checks the project. Add a test script.".to_owned(),
                )
            } else {
                (Severity::Ok, scripts.join(", "))
            };
            self.add("workspace.scripts", "Scripts", found);
        }

        let mut stacks: Vec<_> = profiles
            .iter()
            .map(|profile| profile.stack.as_str())
            .collect();
        stacks.sort_unstable();
        stacks.dedup();
        let stacks = if stacks.is_empty() {
            "no known stack".to_owned()
        } else {
            stacks.join(", ")
        };
        let names: Vec<_> = checks
            .iter()
            .map(|check| check.command.to_string())
            .collect();
        let (status, likely) = if names.is_empty() {
            (
                Severity::Warn,
                "none detected. Name a check in project.validationCommands".to_owned(),
            )
        } else {
            (Severity::Ok, names.join(", "))
        };
        let message = format!("{stacks}; likely validation: {likely}.");
        self.add("workspace.projectProfile", "Project", (status, message));
    }

    pub(super) fn programs(&mut self, project: &Project, profiles: &[Profile], checks: &[Check]) {
        let workspace = &project.settings.workspace;
        let locate_with = |program: &str, folder: &str, needs: &CommandNeeds| {
            match process::find_program(program, &workspace.checkout.join(folder), needs) {
                Some(path) => (Severity::Ok, format!("{program} ({})", path.display())),
                None => (
                    Severity::Fail,
                    format!(
                        "{program} is not on PATH. Install it, or name other checks in project.validationCommands."
                    ),
                ),
            }
        };
        let locate =
            |program: &str, folder: &str| locate_with(program, folder, &CommandNeeds::default());
        let node = profiles
            .iter()
            .find(|profile| profile.stack == "node" && profile.root == workspace.folder().as_str());
        let manager = node.and_then(|profile| profile.package_manager.as_deref());
        let unneeded = || (Severity::Skip, "not needed".to_owned());
        self.add(
            "node",
            "Node.js",
            manager
                .filter(|name| *name != "bun")
                .map_or_else(unneeded, |_| locate("node", ".")),
        );
        self.add(
            "npm",
            "npm",
            if manager == Some("npm") {
                locate("npm", ".")
            } else {
                unneeded()
            },
        );
        if let Some(manager) = manager {
            self.add(
                "workspace.packageManager",
                "Package manager",
                locate(manager, "."),
            );
        }

        let policy = project.policy(project.settings.config.mode);
        for check in checks {
            let command = &check.described;
            let evaluation = policy.judge_command(&check.command);
            match command.argv.first() {
                _ if evaluation.decision == Decision::Deny => self.add(
                    "checks",
                    "Check",
                    (
                        Severity::Warn,
                        format!("{}: {}", check.command, evaluation.rule),
                    ),
                ),
                Some(program) if Some(program.as_str()) != manager => self.add(
                    "checks",
                    "Check",
                    locate_with(program, &command.directory, &check.command.needs),
                ),
                _ => {}
            }
        }
    }

    /// Findings about the dependencies of the workspace's own packages, or else of those below it.
    pub(super) fn dependencies(&mut self, packages: &mut Packages, profiles: &[Profile]) {
        let workspace = packages.workspace().clone();
        let mut found = packages.at(&workspace.folder());
        if found.is_empty() {
            let roots = profiles.iter().filter_map(|it| RepoPath::new(&it.root));
            found.extend(roots.flat_map(|root| packages.at(&root)));
        }
        let mut advice = Vec::new();
        for package in &found {
            let setup = packages.setup(package);
            let folder = workspace.way_to(&workspace.checkout.join(&setup.install_directory));
            let words = setup.install.iter().flatten().map(String::as_str);
            let step = match shlex::try_join(words).unwrap_or_default() {
                line if line.is_empty() => format!("Install those of {}.", package.profile.stack),
                line if folder.is_root() => format!("Run `{line}`."),
                line => format!("Run `{line}` in {folder}."),
            };
            if setup.lacks_dependencies && !advice.contains(&step) {
                advice.push(step);
            }
        }
        let finding = match advice.join(" ") {
            steps if steps.is_empty() => (Severity::Skip, "none is known to be missing".to_owned()),
            steps => (
                Severity::Warn,
                format!(
                    "some are missing, or are not the versions that the manifest names. {steps}"
                ),
            ),
        };
        self.add("workspace.dependencies", "Dependencies", finding);
    }
}
