//! The workspace's plugin crates, and the files that each is built from.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ignore::WalkBuilder;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::recipe;

const KINDS: [&str; 4] = ["detector-", "provider-", "planner-", "tool-"];
/// Test files and folders, which are not build inputs of a component.
const TEST_NAMES: [&str; 3] = ["tests", "tests.rs", "snapshots"];

/// The workspace, as `cargo metadata` describes it.
#[derive(Deserialize)]
pub struct Workspace {
    packages: Vec<Package>,
    workspace_root: PathBuf,
    target_directory: PathBuf,
}

/// A member of the workspace.
#[derive(Deserialize)]
pub struct Package {
    name: String,
    version: String,
    manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    kind: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    crate_types: Vec<String>,
}

impl Workspace {
    /// Describes the workspace that this crate belongs to.
    pub fn load() -> Result<Self> {
        let output = Command::new(env!("CARGO"))
            .args(["metadata", "--no-deps", "--format-version", "1"])
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .output()
            .context("cannot run cargo")?;
        ensure!(
            output.status.success(),
            "`cargo metadata` failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// The `cdylib` members that are named KIND-NAME.
    pub fn plugins(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| {
            let mut crate_types = package
                .targets
                .iter()
                .flat_map(|target| &target.crate_types);
            KINDS.iter().any(|kind| package.name.starts_with(kind))
                && crate_types.any(|crate_type| crate_type == "cdylib")
        })
    }

    /// The path at which the host expects a plugin's component.
    pub fn component_path(&self, plugin: &Package) -> PathBuf {
        let file = format!("host/builtin/{}.wasm", plugin.name);
        self.workspace_root.join(file)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.workspace_root
    }

    pub(crate) fn target_directory(&self) -> &Path {
        &self.target_directory
    }

    /// A digest of a plugin's version and sources, those of the SDK and the WIT included, with
    /// the crates and the profile that it is built with.
    pub(crate) fn digest(&self, plugin: &Package) -> Result<[u8; 32]> {
        let mut files = BTreeSet::new();
        self.collect_sources(plugin, &mut files)?;
        let mut digest = Sha256::new_with_prefix(&plugin.version);
        digest.update(recipe::describe(self.root(), &plugin.name, |name| {
            self.linked_by(name)
        })?);
        for file in files {
            let content = fs::read(&file)?;
            let name = file.strip_prefix(self.root())?.display();
            digest.update(format!("\0{name}\0{}\0", content.len()));
            digest.update(content);
        }
        Ok(digest.finalize().into())
    }

    /// The crates that a member links. The lockfile does not separate them from test dependencies.
    fn linked_by(&self, name: &str) -> Option<Vec<&str>> {
        let member = self.packages.iter().find(|package| package.name == name)?;
        let linked = member.dependencies.iter().filter(|it| it.is_linked());
        Some(linked.map(|dependency| dependency.name.as_str()).collect())
    }

    fn collect_sources(&self, package: &Package, files: &mut BTreeSet<PathBuf>) -> Result<()> {
        let folder = package.manifest_path.with_file_name("");
        // The SDK reaches the WIT through a link.
        let walk = WalkBuilder::new(folder)
            .follow_links(true)
            .git_global(false)
            .filter_entry(|entry| !TEST_NAMES.iter().any(|name| entry.file_name() == *name))
            .build();
        for entry in walk {
            let path = entry?.into_path();
            if path.is_file() {
                files.insert(path);
            }
        }
        for member in self.packages.iter().filter(|member| package.links(member)) {
            self.collect_sources(member, files)?;
        }
        Ok(())
    }
}

impl Dependency {
    fn is_linked(&self) -> bool {
        self.kind.as_deref() != Some("dev")
    }
}

impl Package {
    /// The name of the plugin's crate and component, such as `detector-node`.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn links(&self, other: &Self) -> bool {
        self.dependencies
            .iter()
            .any(|dependency| dependency.name == other.name && dependency.is_linked())
    }
}
