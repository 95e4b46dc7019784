//! The committed components match the plugin crates.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use plugin_builder::{Package, Workspace, is_current};

#[test]
fn no_component_is_older_than_its_sources() {
    let workspace = Workspace::load().unwrap();
    let stale: Vec<&str> = workspace
        .plugins()
        .filter(|plugin| !is_current(&workspace, plugin).unwrap())
        .map(Package::name)
        .collect();
    assert!(stale.is_empty(), "run `plugins/build {}`", stale.join(" "));
}

#[test]
fn every_component_has_a_crate() {
    let workspace = Workspace::load().unwrap();
    let built: BTreeSet<PathBuf> = workspace
        .plugins()
        .map(|plugin| workspace.component_path(plugin))
        .collect();
    let folder = built.first().and_then(|path| path.parent()).unwrap();
    let committed: BTreeSet<PathBuf> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some(Path::new("wasm").as_os_str()))
        .collect();
    assert_eq!(committed, built);
}
