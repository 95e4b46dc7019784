//! Builds the built-in plugins into the components that the host embeds.
//!
//! The components are committed, so that installing needs no WebAssembly toolchain. Each ends in a
//! custom section with the digest of its sources, which [`is_current`] uses to detect a stale
//! component.

mod recipe;
mod workspace;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wit_component::ComponentEncoder;

pub use workspace::{Package, Workspace};

const TARGET: &str = "wasm32-unknown-unknown";
const STAMP_NAME: &str = "brass-agent-sources-v1";

/// Compiles one plugin, writes its component and returns the size in bytes.
pub fn build(workspace: &Workspace, plugin: &Package) -> Result<usize> {
    let stamp = stamp(&workspace.digest(plugin)?);
    let remapped = remapped_folders(workspace)?;
    let module = compile(workspace, plugin, &remapped)?;
    let mut component = ComponentEncoder::default()
        .validate(true)
        .module(&module)?
        .encode()?;
    for (folder, _) in &remapped {
        let folder = format!("{}/", folder.display());
        ensure!(
            memchr::memmem::find(&component, folder.as_bytes()).is_none(),
            "{} names {folder}, a folder of this machine",
            plugin.name()
        );
    }
    component.extend(stamp);
    let path = workspace.component_path(plugin);
    fs::write(&path, &component).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(component.len())
}

/// Whether a plugin's component exists and was built from the sources as they are now.
pub fn is_current(workspace: &Workspace, plugin: &Package) -> Result<bool> {
    let stamp = stamp(&workspace.digest(plugin)?);
    let component = fs::read(workspace.component_path(plugin));
    Ok(component.is_ok_and(|component| component.ends_with(&stamp)))
}

/// A custom section: id 0, its size, then its name and content. Each size fits one LEB128 byte.
fn stamp(digest: &[u8; 32]) -> Vec<u8> {
    let digest = hex::encode(digest);
    let sizes = [1 + STAMP_NAME.len() + digest.len(), STAMP_NAME.len()].map(|size| size as u8);
    [&[0], &sizes[..], STAMP_NAME.as_bytes(), digest.as_bytes()].concat()
}

/// Plugins are compiled one at a time, since Cargo would merge the features of their dependencies.
fn compile(
    workspace: &Workspace,
    plugin: &Package,
    remapped: &[(PathBuf, &str)],
) -> Result<Vec<u8>> {
    let flags: Vec<String> = remapped
        .iter()
        .map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()))
        .collect();
    let status = Command::new(env!("CARGO"))
        .args([
            "build",
            "--quiet",
            "--profile",
            "plugin",
            "--target",
            TARGET,
        ])
        .args(["--package", plugin.name()])
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .current_dir(workspace.root())
        .status()
        .context("cannot run cargo")?;
    ensure!(
        status.success(),
        "{} did not compile; if the target is missing, run `rustup target add {TARGET}`",
        plugin.name()
    );
    let file = format!("{TARGET}/plugin/{}.wasm", plugin.name().replace('-', "_"));
    let path = workspace.target_directory().join(file);
    fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

/// The folders that panic messages would name, each with its replacement. The last match wins.
fn remapped_folders(workspace: &Workspace) -> Result<Vec<(PathBuf, &'static str)>> {
    let cargo_home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")))
        .context("set CARGO_HOME: there is no home folder")?;
    let mut folders = vec![
        (workspace.root().to_owned(), "brass-agent"),
        (sysroot(workspace.root())?, "rust"),
        (cargo_home.clone(), "cargo"),
    ];
    // Cargo names these folders after the registry's host.
    for registry in fs::read_dir(cargo_home.join("registry/src"))
        .into_iter()
        .flatten()
    {
        folders.push((registry?.path(), "crates"));
    }
    Ok(folders)
}

fn sysroot(directory: &Path) -> Result<PathBuf> {
    let output = Command::new("rustc")
        .args(["--print", "sysroot"])
        .current_dir(directory)
        .output()
        .context("cannot run rustc")?;
    ensure!(output.status.success(), "`rustc --print sysroot` failed");
    Ok(String::from_utf8(output.stdout)?.trim_end().into())
}
