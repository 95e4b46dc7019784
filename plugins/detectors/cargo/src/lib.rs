//! Rust packages and workspaces under Cargo.

#[cfg(test)]
mod tests;

use brass_agent_sdk::detector::{Command, CommandKind, Detector, Profile, Repository, Request};
use brass_agent_sdk::stack::{Setup, Stack};
use detection::{Definition, Folder, MemberGlobs, dependents, literal_glob, manifest, owned};
use serde_json::Value;

const MANIFEST: &str = "Cargo.toml";
const CONFIG: &str = ".cargo/config.toml";
const TAURI_CONFIGS: [&str; 3] = ["tauri.conf.json", "tauri.conf.json5", "Tauri.toml"];
const DEPENDENCY_TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

/// A subcommand, and the manifest keys that can narrow what it looks at.
struct Check {
    kind: CommandKind,
    subcommand: &'static str,
    purpose: &'static str,
    settings: &'static [&'static str],
}

const CHECKS: [Check; 3] = [
    Check {
        kind: CommandKind::Build,
        subcommand: "check",
        purpose: "compiles",
        settings: &[],
    },
    Check {
        kind: CommandKind::Test,
        subcommand: "test",
        purpose: "tests",
        settings: &[
            "package.autotests",
            "lib.test",
            "lib.doctest",
            "lib.harness",
            "test",
        ],
    },
    Check {
        kind: CommandKind::Lint,
        subcommand: "clippy",
        purpose: "lints",
        settings: &["lints", "workspace.lints"],
    },
];

struct Cargo;

struct Package<'a> {
    folder: Folder<'a>,
    manifest: Value,
}

impl Detector for Cargo {
    const NAME: &str = "cargo";
    const SUMMARY: &str = "Rust packages and workspaces";
    const MARKERS: &[&str] = &[MANIFEST];
    const COMMAND_PATTERNS: &[&str] = &[
        "cargo check",
        "cargo check --workspace",
        "cargo test",
        "cargo test --workspace",
        "cargo clippy",
        "cargo clippy --workspace",
    ];

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let folder = Folder::new(repository, &request.directory);
        if !folder.has(MANIFEST) {
            return Ok(Vec::new());
        }
        let mut profile = Profile::new("rust", &folder.path);
        profile.package_manager = Some("cargo".to_owned());
        profile.sources = owned(&["**/*.rs", "**/Cargo.{toml,lock}", CONFIG]);
        profile.evidence.push(folder.file(MANIFEST));
        if let Some(config) = TAURI_CONFIGS.iter().find(|name| folder.has(name)) {
            profile.evidence.push(format!("Tauri app ({config})"));
        }

        // A broken manifest keeps its commands: Cargo explains the fault, and confirms the fix.
        let manifest =
            manifest::read_or_warn(&folder, MANIFEST, manifest::toml, &mut profile.warnings);
        let root = Package { folder, manifest };
        let members = members(&root);
        let is_workspace =
            !members.is_empty() || root.manifest["workspace"]["members"][0].is_string();
        if is_workspace {
            profile
                .evidence
                .push(format!("workspace root (members: {})", members.len()));
        }
        profile.members = members
            .iter()
            .map(|member| literal_glob(&member.folder.path))
            .collect();
        for check in &CHECKS {
            let (flags, subject) = if is_workspace {
                (&["--workspace"][..], "every member of the workspace")
            } else {
                (&[][..], "the package")
            };
            let argv = [&["cargo", check.subcommand], flags].concat();
            let reason = format!(
                "{} {subject} in {}",
                check.purpose,
                root.folder.file(MANIFEST)
            );
            profile.commands.push(Command {
                definition: definition(check, &root, &members),
                ..Command::new(check.kind, &argv, &root.folder.path, &reason)
            });
        }
        Ok(vec![profile])
    }
}

/// Cargo fetches what a command needs by itself, so no dependency is ever missing.
impl Stack for Cargo {
    fn examine(profile: &Profile, repository: &dyn Repository) -> Setup {
        let read = |folder| {
            let manifest = manifest::read(&folder, MANIFEST, manifest::toml).unwrap_or_default();
            Package { folder, manifest }
        };
        let mut above = Folder::new(repository, &profile.root).upward().map(read);
        let root = above.find(|package| package.manifest.get("workspace").is_some());
        let mut uses = Vec::new();
        if let Some(root) = &root {
            for package in members(root).iter().chain([root]) {
                let used = path_dependencies(package, root).into_iter();
                uses.push((
                    package.folder.path.clone(),
                    used.map(|folder| folder.path).collect(),
                ));
            }
        }
        Setup {
            install: Some(owned(&["cargo", "fetch"])),
            dependents: dependents(&profile.root, &uses),
            ..Setup::new(&profile.root)
        }
    }
}

/// The listed members, and the path dependencies below the root, which Cargo makes members too.
fn members<'a>(root: &Package<'a>) -> Vec<Package<'a>> {
    let Some(workspace) = root.manifest.get("workspace") else {
        return Vec::new();
    };
    let listed = || manifest::strings(&workspace["members"]);
    let is_within = |folder: &Folder, path: &str| {
        let outer = root.folder.resolve(path);
        outer.is_some_and(|outer| outer.path == folder.path || outer.path_to(folder).is_some())
    };
    // Exclusions are path prefixes, and do not apply to a member that is listed without a glob.
    let is_excluded = |folder: &Folder| {
        manifest::strings(&workspace["exclude"]).any(|path| is_within(folder, path))
            && !listed().any(|path| path != "." && is_within(folder, path))
    };

    let mut pending = MemberGlobs::new(listed()).expand(&root.folder, &[MANIFEST]);
    pending.extend(path_dependencies(root, root));
    pending.reverse();
    let mut members: Vec<Package> = Vec::new();
    while let Some(folder) = pending.pop() {
        if root.folder.path_to(&folder).is_some()
            && !is_excluded(&folder)
            && !members
                .iter()
                .any(|member| member.folder.path == folder.path)
        {
            let manifest = manifest::read(&folder, MANIFEST, manifest::toml).unwrap_or_default();
            let member = Package { folder, manifest };
            pending.extend(path_dependencies(&member, root));
            members.push(member);
        }
    }
    members
}

fn path_dependencies<'a>(package: &Package<'a>, root: &Package<'a>) -> Vec<Folder<'a>> {
    let platforms = manifest::fields(&package.manifest["target"]).map(|(_, tables)| tables);
    let mut folders = Vec::new();
    for tables in platforms.chain([&package.manifest]) {
        for (name, dependency) in DEPENDENCY_TABLES
            .iter()
            .flat_map(|table| manifest::fields(&tables[table]))
        {
            let (base, dependency) = match dependency["workspace"].as_bool() {
                Some(true) => (root, &root.manifest["workspace"]["dependencies"][name]),
                _ => (package, dependency),
            };
            folders.extend(
                dependency["path"]
                    .as_str()
                    .and_then(|path| base.folder.resolve(path)),
            );
        }
    }
    folders
}

fn definition(check: &Check, root: &Package, members: &[Package]) -> Option<String> {
    let mut definition = Definition::default();
    let membership = ["workspace.members", "workspace.exclude"];
    definition.add_settings(&root.folder.file(MANIFEST), &root.manifest, &membership);
    for package in [root].into_iter().chain(members) {
        definition.add_settings(
            &package.folder.file(MANIFEST),
            &package.manifest,
            check.settings,
        );
    }
    // A runner or wrapper in Cargo's config can replace the tests or the compiler.
    let config = manifest::read(&root.folder, CONFIG, manifest::toml).unwrap_or_default();
    definition.add_settings(
        &root.folder.file(CONFIG),
        &config,
        &["alias.clippy", "build", "target"],
    );
    definition.finish()
}

brass_agent_sdk::export_detector!(Cargo);
brass_agent_sdk::export_stack!(Cargo);
