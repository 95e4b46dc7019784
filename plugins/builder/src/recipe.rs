//! The build inputs of a component other than its sources: the locked crates and the profile.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
struct Lockfile {
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    version: String,
    /// Crate names, each followed by a version where the lockfile has several.
    #[serde(default)]
    dependencies: Vec<String>,
}

/// `linked_by` returns the crates that a workspace member links, and `None` for any other crate.
pub fn describe<'a>(
    root: &Path,
    plugin: &str,
    linked_by: impl Fn(&str) -> Option<Vec<&'a str>>,
) -> Result<String> {
    let read = |name: &str| {
        fs::read_to_string(root.join(name)).with_context(|| format!("cannot read {name}"))
    };
    let manifest: toml::Table = toml::from_str(&read("Cargo.toml")?)?;
    let crates = crates_below(&toml::from_str(&read("Cargo.lock")?)?, plugin, linked_by);
    let profile = manifest.get("profile").and_then(|all| all.get("plugin"));
    let profile = profile.context("Cargo.toml has no [profile.plugin]")?;
    Ok(format!("{}\n{profile}", Vec::from_iter(crates).join("\n")))
}

fn crates_below<'a>(
    lockfile: &Lockfile,
    plugin: &str,
    linked_by: impl Fn(&str) -> Option<Vec<&'a str>>,
) -> BTreeSet<String> {
    let (mut found, mut waiting) = (BTreeSet::new(), vec![plugin]);
    while let Some(entry) = waiting.pop() {
        let mut words = entry.split(' ');
        let (name, version) = (words.next().unwrap_or_default(), words.next());
        let is_named = |it: &&Locked| it.name == name && version.is_none_or(|v| v == it.version);
        let Some(locked) = lockfile.package.iter().find(is_named) else {
            continue;
        };
        if found.insert(format!("{name} {}", locked.version)) {
            let linked = linked_by(name);
            let is_linked = |entry: &&str| {
                let name = entry.split(' ').next().unwrap_or_default();
                linked.as_ref().is_none_or(|linked| linked.contains(&name))
            };
            waiting.extend(
                locked
                    .dependencies
                    .iter()
                    .map(String::as_str)
                    .filter(is_linked),
            );
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_crates_that_a_plugin_links_count() {
        let lockfile = r#"package = [
            { name = "plugin", version = "1", dependencies = ["json 2", "snapshots"] },
            { name = "json", version = "1" },
            { name = "json", version = "2", dependencies = ["numbers"] },
            { name = "numbers", version = "3" },
            { name = "snapshots", version = "4" },
        ]"#;
        let linked_by = |name: &str| (name == "plugin").then(|| vec!["json"]);
        let found = crates_below(&toml::from_str(lockfile).unwrap(), "plugin", linked_by);
        assert_eq!(Vec::from_iter(found), ["json 2", "numbers 3", "plugin 1"]);
    }
}
