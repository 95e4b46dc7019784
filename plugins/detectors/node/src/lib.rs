//! Node projects: the package manager, and the scripts of package.json that validate them.

mod coverage;
mod manager;
mod package;
mod patterns;
mod recursive;
mod setup;
#[cfg(test)]
mod tests;

use brass_agent_sdk::detector::{Command, Detector, Profile, Repository, Request};
use detection::{Folder, literal_glob, owned, scripts};

use crate::coverage::ScriptCoverage;
use crate::manager::Manager;
use crate::package::{MANIFEST, PNPM_WORKSPACE, Package};

const SOURCES: [&str; 2] = [
    "**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,astro,css,scss,html}",
    "**/{package,tsconfig}.json",
];

struct Node;

impl Detector for Node {
    const NAME: &str = "node";
    const SUMMARY: &str = "Node projects under npm, pnpm, Yarn or Bun";
    const MARKERS: &[&str] = &[MANIFEST, PNPM_WORKSPACE];
    const COMMAND_PATTERNS: &[&str] = patterns::ALL;

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let folder = Folder::new(repository, &request.directory);
        let mut profile = Profile::new("node", &folder.path);
        let markers = Self::MARKERS.iter().filter(|marker| folder.has(marker));
        profile
            .evidence
            .extend(markers.map(|marker| folder.file(marker)));
        if profile.evidence.is_empty() {
            return Ok(Vec::new());
        }
        let package = Package::read(folder);
        if package.is_module_marker() {
            return Ok(Vec::new());
        }
        profile.warnings.extend(package.fault.clone());
        profile.sources = owned(&SOURCES);

        let manager = Manager::choose(request.package_manager.as_deref(), &package, &mut profile);
        profile.package_manager = Some(manager.program().to_owned());
        profile.evidence.extend(package.frameworks());
        add_checks(
            &package,
            manager,
            &scripts::test_names(request),
            &mut profile,
        );
        Ok(vec![profile])
    }
}

fn add_checks(package: &Package, manager: Manager, test_names: &[String], profile: &mut Profile) {
    let members = package.members();
    if !members.is_empty() {
        profile
            .evidence
            .push(format!("workspace root (members: {})", members.len()));
    }
    let checks = package.scripts.checks(test_names);
    if checks.is_empty() {
        if let Some((command, tested)) = recursive::tests(package, &members, manager, test_names) {
            profile.commands.push(command);
            profile.members = tested.iter().map(|path| literal_glob(path)).collect();
        }
        return;
    }
    for (kind, name) in checks {
        let coverage = ScriptCoverage::of(package, name, &members, test_names);
        // The first check is the one that runs whatever the goal.
        if profile.commands.is_empty() {
            profile.members = coverage.covered(&members);
        }
        profile.commands.push(Command {
            kind,
            argv: manager.run(&[], name),
            directory: package.folder.path.clone(),
            reason: format!("the \"{name}\" script of {}", package.folder.file(MANIFEST)),
            definition: coverage.definition.finish(),
        });
    }
}

brass_agent_sdk::export_detector!(Node);
brass_agent_sdk::export_stack!(Node);
