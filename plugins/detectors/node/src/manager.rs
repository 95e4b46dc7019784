//! Finds a package's package manager, and the command with which that manager runs a script.

use brass_agent_sdk::detector::Profile;
use detection::{manifest, owned};

use crate::package::{MANIFEST, PNPM_WORKSPACE, Package};
use Manager::{Bun, Npm, Pnpm, Yarn};

/// The first lockfile that exists decides the manager.
const LOCKFILES: [(&str, Manager); 6] = [
    ("pnpm-lock.yaml", Pnpm),
    ("yarn.lock", Yarn),
    ("bun.lockb", Bun),
    ("bun.lock", Bun),
    ("package-lock.json", Npm),
    ("npm-shrinkwrap.json", Npm),
];

/// Settings files, then files that an install creates: the last evidence before npm is assumed.
const TRACES: [(&str, Manager); 11] = [
    (PNPM_WORKSPACE, Pnpm),
    (".yarnrc.yml", Yarn),
    ("node_modules/.pnpm", Pnpm),
    ("node_modules/.modules.yaml", Pnpm),
    ("node_modules/.yarn-state.yml", Yarn),
    ("node_modules/.yarn-integrity", Yarn),
    (".pnp.cjs", Yarn),
    (".pnp.js", Yarn),
    ("node_modules/.bun", Bun),
    ("node_modules/.package-lock.json", Npm),
    ("bunfig.toml", Bun),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Manager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

/// A manager, and the file or field that points to it.
type Clue = (Manager, String);

impl Manager {
    /// Chooses by the config, then manifest fields, lockfiles and install traces, each in the package
    /// and in its workspace root. Evidence and warnings go into `profile`.
    pub fn choose(configured: Option<&str>, package: &Package, profile: &mut Profile) -> Self {
        let root = package.workspace_root();
        let packages: Vec<&Package> = [package].into_iter().chain(&root).collect();
        let lockfiles = existing(&LOCKFILES, &packages);
        let (manager, source) = (configured.and_then(Self::named))
            .map(|manager| (manager, "project.packageManager in the config".to_owned()))
            .or_else(|| packages.iter().find_map(|package| declared(package)))
            .or_else(|| lockfiles.first().cloned())
            .or_else(|| trace(&packages))
            .unwrap_or_else(|| (Npm, "nothing names another".to_owned()));

        let program = manager.program();
        profile.evidence.push(format!("{program}: {source}"));
        if lockfiles.iter().any(|(owner, _)| *owner != manager) {
            let paths: Vec<&str> = lockfiles.iter().map(|(_, path)| path.as_str()).collect();
            profile.warnings.push(format!(
                "using {program} ({source}), but the lockfiles disagree: {}; \
                 remove the stale one, or set packageManager in {MANIFEST}",
                paths.join(", ")
            ));
        }
        manager
    }

    pub fn program(self) -> &'static str {
        match self {
            Npm => "npm",
            Pnpm => "pnpm",
            Yarn => "yarn",
            Bun => "bun",
        }
    }

    /// The command for a script, with `options` before its name. `bun test` would ignore the script.
    pub fn run(self, options: &[&str], script: &str) -> Vec<String> {
        let words = match (self, script) {
            (Bun, _) => [&["bun", "run"], options, &[script]].concat(),
            (_, "test") => [&[self.program()], options, &[script]].concat(),
            _ => [&[self.program()], options, &["run", script]].concat(),
        };
        owned(&words)
    }

    /// Reads `pnpm`, `pnpm@9.1.0+sha512.…` or `^pnpm@9`.
    fn named(text: &str) -> Option<Self> {
        let name = text
            .split('@')
            .next()?
            .trim()
            .trim_start_matches(['^', '~']);
        [Npm, Pnpm, Yarn, Bun]
            .into_iter()
            .find(|manager| manager.program() == name)
    }
}

fn declared(package: &Package) -> Option<Clue> {
    ["packageManager", "devEngines.packageManager"]
        .iter()
        .find_map(|field| {
            let manager = manifest::items(manifest::get(&package.manifest, field))
                .iter()
                .find_map(|item| Manager::named(item.get("name").unwrap_or(item).as_str()?))?;
            Some((
                manager,
                format!("{field} in {}", package.folder.file(MANIFEST)),
            ))
        })
}

fn trace(packages: &[&Package]) -> Option<Clue> {
    // This one host call saves six when nothing is installed.
    let is_installed = packages.iter().any(|it| it.folder.has("node_modules"));
    let mut traces = TRACES.to_vec();
    traces.retain(|(name, _)| is_installed || !name.starts_with("node_modules/"));
    existing(&traces, packages).into_iter().next()
}

fn existing(files: &[(&str, Manager)], packages: &[&Package]) -> Vec<Clue> {
    let mut clues = Vec::new();
    for &(name, manager) in files {
        let holders = packages.iter().filter(|package| package.folder.has(name));
        clues.extend(holders.map(|package| (manager, package.folder.file(name))));
    }
    clues
}
