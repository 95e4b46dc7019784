//! Finds out whether a package's dependencies are installed, and which packages depend on it.

use brass_agent_sdk::detector::{Profile, Repository};
use brass_agent_sdk::stack::{Setup, Stack};
use detection::{Folder, dependents, manifest, owned};
use semver::{Version, VersionReq};

use crate::Node;
use crate::package::{MANIFEST, Package};

/// An install may leave out what the other tables name.
const INSTALLED_TABLES: [&str; 2] = ["dependencies", "devDependencies"];
const OTHER_TABLES: [&str; 2] = ["optionalDependencies", "peerDependencies"];

impl Stack for Node {
    fn examine(profile: &Profile, repository: &dyn Repository) -> Setup {
        let package = Package::read(Folder::new(repository, &profile.root));
        let root = package.workspace_root();
        let root = root.as_ref().unwrap_or(&package);
        let manager = profile.package_manager.as_deref().unwrap_or("npm");
        let members = root.members();
        let is_root = root.folder.path == package.folder.path;
        let mut served = [&package]
            .into_iter()
            .chain(members.iter().filter(|_| is_root));
        let all: Vec<&Package> = members.iter().chain([root]).collect();
        // Commands get `CI=true`, with which pnpm and Yarn would refuse to follow a changed manifest.
        let flags: &[&str] = match manager {
            "pnpm" if is_behind(&root.folder.text("pnpm-lock.yaml"), &all) => {
                &["--no-frozen-lockfile"]
            }
            "yarn" if is_yarn_berry(root) && is_behind(&root.folder.text("yarn.lock"), &all) => {
                &["--no-immutable"]
            }
            _ => &[],
        };
        Setup {
            install: Some(owned(&[&[manager, "install"], flags].concat())),
            lacks_dependencies: served.any(|package| lacks_dependencies(package, root)),
            dependents: dependents(&profile.root, &uses(&all)),
            ..Setup::new(&root.folder.path)
        }
    }
}

/// Whether a manifest asks for something that the lockfile does not mention.
fn is_behind(lockfile: &str, packages: &[&Package]) -> bool {
    let mut wanted = packages
        .iter()
        .flat_map(|package| declared(package, &INSTALLED_TABLES));
    wanted.any(|(name, range)| !lockfile.contains(name) || !lockfile.contains(range))
}

fn is_yarn_berry(root: &Package) -> bool {
    let declared = root.manifest["packageManager"].as_str().unwrap_or_default();
    declared.starts_with("yarn@") && !declared.starts_with("yarn@1.")
        || root.folder.has(".yarnrc.yml")
        || root.folder.text("yarn.lock").contains("\n__metadata:")
}

/// Each dependency's name and version range.
fn declared<'a>(package: &'a Package, tables: &[&str]) -> Vec<(&'a str, &'a str)> {
    (tables.iter())
        .flat_map(|table| manifest::fields(&package.manifest[table]))
        .filter_map(|(name, range)| Some((name.as_str(), range.as_str()?)))
        .collect()
}

fn lacks_dependencies(package: &Package, root: &Package) -> bool {
    let mut wanted = declared(package, &INSTALLED_TABLES);
    wanted.retain(|(name, _)| package.manifest["optionalDependencies"][name].is_null());
    // Plug'n'Play installs no folders, and refuses to run what its lockfile does not have.
    if root.folder.has(".pnp.cjs") || root.folder.has(".pnp.js") {
        return false;
    }
    wanted.iter().any(|(name, range)| {
        let path = format!("node_modules/{name}/{MANIFEST}");
        let mut places = package.folder.upward();
        match places.find_map(|folder| folder.read(&path).transpose()) {
            None => true,
            // The package is a link to a folder outside the repository.
            Some(Err(_)) => false,
            Some(Ok(text)) => {
                let installed = manifest::json(&text).unwrap_or_default();
                let version = installed["version"].as_str().unwrap_or_default();
                satisfies(version, range) == Some(false) && !is_overridden(name, root)
            }
        }
    })
}

fn is_overridden(name: &str, root: &Package) -> bool {
    let pnpm = root.folder.text(crate::package::PNPM_WORKSPACE);
    let in_table = |key| !manifest::get(&root.manifest, key)[name].is_null();
    ["overrides", "resolutions", "pnpm.overrides"]
        .into_iter()
        .any(in_table)
        || (pnpm.split_once("overrides:")).is_some_and(|(_, rest)| rest.contains(name))
}

/// Returns `None` if `range` is not a version range, such as a tag, a path or a URL.
pub fn satisfies(version: &str, range: &str) -> Option<bool> {
    let version = Version::parse(version)
        .ok()
        .filter(|version| version.pre.is_empty())?;
    let mut is_met = false;
    for alternative in range.split("||") {
        // Cargo's dialect puts commas between bounds, and reads a bare version as a caret range.
        let bounds = alternative.split_whitespace().map(|bound| {
            let is_bare = bound.starts_with(|first: char| first.is_ascii_digit());
            format!("{}{bound}", if is_bare { "=" } else { "" })
        });
        let bounds = bounds.collect::<Vec<_>>().join(",");
        is_met |= VersionReq::parse(&bounds).ok()?.matches(&version);
    }
    Some(is_met)
}

/// Maps each package's folder to the folders of its dependencies among `all`.
fn uses(all: &[&Package]) -> Vec<(String, Vec<String>)> {
    let folder_of = |package: &Package, (name, range): (&str, &str)| {
        let mut protocols = ["file:", "link:", "portal:", "workspace:"].into_iter();
        let target = protocols.find_map(|protocol| range.strip_prefix(protocol));
        match target {
            Some(path) if path.starts_with('.') => Some(package.folder.resolve(path)?.path),
            _ => {
                let alias = target.and_then(|target| target.rsplit_once('@'));
                let name = alias.map_or(name, |(name, _)| name);
                let used = all.iter().find(|other| other.name() == Some(name))?;
                Some(used.folder.path.clone())
            }
        }
    };
    let tables = [INSTALLED_TABLES, OTHER_TABLES].concat();
    let of = |package: &&Package| {
        let named = declared(package, &tables).into_iter();
        let folders = named.filter_map(|dependency| folder_of(package, dependency));
        (package.folder.path.clone(), folders.collect())
    };
    all.iter().map(of).collect()
}
