//! Checks that some bytes are a plugin that this host can run, and asks it what it is.

use anyhow::{Context, Result, anyhow, bail, ensure};
use wasmtime::component::Component;

use crate::base::stored;
use crate::contract::VERSION;
use crate::plugin::manifest::{Power, needs};
use crate::plugin::runtime::{Compiler, limits};
use crate::plugin::worlds::{detector, planner, provider, tool, wasi};
use crate::plugin::{Kind, Manifest, Role, Runtime};

pub const MAX_COMPONENT_BYTES: u64 = 128 << 20;
const PACKAGE: &str = "brass:agent/";
/// The interfaces that the agent world adds to the planner world, with the minor version that added
/// each.
#[rustfmt::skip]
const AGENT_INTERFACES: [(&str, u64); 16] = [
    ("situation", 1), ("review", 1), ("edits", 1), ("shell", 1), ("tools", 1), ("transcript", 1),
    ("calls", 2), ("inbox", 2), ("turns", 2), ("environment", 2), ("lookup", 2), ("bulk-edits", 2),
    ("jobs", 2), ("pages", 2), ("agents", 2), ("tool-search", 2),
];
const MAX_MANIFEST_BYTES: usize = 64 << 10;

/// The error calls the plugin "it", and the caller puts a file name before that.
pub fn inspect(runtime: &Runtime, bytes: &[u8]) -> Result<Manifest> {
    match bytes {
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            bail!(
                "it is a core WebAssembly module, not a component. Build it for wasm32-wasip2, or wrap it with wit-component."
            )
        }
        [0, b'a', b's', b'm', ..] => {}
        _ => bail!(
            "it is not a WebAssembly component. Give the .wasm file that the plugin's build wrote."
        ),
    }
    let component = runtime.compile(Compiler::Complete, &stored::sha256(bytes), || Ok(bytes))?;
    let kind = kind_of(&component)?;
    check_imports(&component, kind)?;
    let manifest = match kind {
        Kind::Detector => detector::describe(&component),
        Kind::Provider => provider::describe(&component),
        Kind::Tool => tool::describe(&component),
        Kind::Planner => planner::describe(&component, imported_powers(&component)),
    };
    let manifest = manifest.map_err(|error| anyhow!("it {}", limits::explain(&error)))?;
    check_manifest(&manifest)?;
    Ok(manifest)
}

/// The names that a component imports, and those that it exports.
pub fn interfaces(runtime: &Runtime, bytes: &[u8]) -> Result<(Vec<String>, Vec<String>)> {
    let component = runtime.compile(Compiler::Complete, &stored::sha256(bytes), || Ok(bytes))?;
    let (world, engine) = (component.component_type(), component.engine());
    let imports = world.imports(engine).map(|(name, _)| name.to_owned());
    let exports = world.exports(engine).map(|(name, _)| name.to_owned());
    Ok((imports.collect(), exports.collect()))
}

fn kind_of(component: &Component) -> Result<Kind> {
    let mut kinds = Vec::new();
    for (name, _) in component.component_type().exports(component.engine()) {
        let interface = our_interface(name)?.map(|(interface, _)| interface);
        kinds.extend(
            [Kind::Detector, Kind::Provider, Kind::Planner, Kind::Tool]
                .into_iter()
                .find(|kind| interface == Some(&kind.to_string())),
        );
    }
    match kinds[..] {
        [kind] => Ok(kind),
        [] => bail!(
            "it has the wrong world: it exports no detector, provider, planner or tool of brass:agent. Start from `brass-agent plugin new`."
        ),
        _ => bail!(
            "it has the wrong world: it exports several kinds of plugin. Build one component for each."
        ),
    }
}

fn check_imports(component: &Component, kind: Kind) -> Result<()> {
    let world: &[&str] = match kind {
        Kind::Detector => &["log", "project", "repository"],
        Kind::Provider => &["log", "chat"],
        // The last four interfaces only supply types to this world.
        Kind::Tool => &[
            "log",
            "files",
            "programs",
            "proposals",
            "web",
            "commands",
            "project",
            "chat",
            "gate",
        ],
        Kind::Planner => &[
            "log", "project", "chat", "gate", "task", "files", "commands", "model", "patches",
        ],
    };
    for (name, _) in component.component_type().imports(component.engine()) {
        let is_wasi = name
            .split_once('/')
            .is_some_and(|(package, _)| wasi::PACKAGES.contains(&package));
        let is_in_world = our_interface(name)?.is_some_and(|(interface, minor)| {
            // wasmtime would also link these under the name of a version that never had them.
            let is_added = |&(added, since): &(&str, u64)| added == interface && since <= minor;
            world.contains(&interface)
                || (kind == Kind::Provider && is_added(&("pictures", 2)))
                || (kind == Kind::Planner && AGENT_INTERFACES.iter().any(is_added))
        });
        ensure!(
            is_wasi || is_in_world,
            "it imports {name}, and a {kind} may import only its world and WASI's command-line set."
        );
    }
    Ok(())
}

fn imported_powers(component: &Component) -> Vec<Power> {
    let mut powers = Vec::new();
    for (name, _) in component.component_type().imports(component.engine()) {
        let power = our_interface(name)
            .ok()
            .flatten()
            .and_then(|(it, _)| it.parse().ok());
        powers.extend(power.filter(|power| !powers.contains(power)));
    }
    powers
}

/// The interface and the minor version that a name refers to, if the interface is ours. wasmtime
/// would link a newer minor version without complaint, so versions are compared here.
fn our_interface(name: &str) -> Result<Option<(&str, u64)>> {
    let Some(rest) = name.strip_prefix(PACKAGE) else {
        return Ok(None);
    };
    let (interface, version) = rest.split_once('@').unwrap_or((rest, "0"));
    let mut numbers = version
        .split('.')
        .map(|number| number.parse::<u64>().unwrap_or(0));
    let built_for = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    let (major, minor) = VERSION;
    ensure!(
        built_for <= VERSION,
        "it needs the newer contract {version}, and this brass-agent has {major}.{minor}.0. Upgrade brass-agent."
    );
    ensure!(
        built_for.0 == major,
        "it was built for contract {version}, and this brass-agent has {major}.{minor}.0. Rebuild it."
    );
    Ok(Some((interface, built_for.1)))
}

fn check_manifest(manifest: &Manifest) -> Result<()> {
    ensure!(
        serde_json::to_vec(manifest)?.len() <= MAX_MANIFEST_BYTES,
        "it describes itself in more than {} KiB.",
        MAX_MANIFEST_BYTES >> 10
    );
    let name = &manifest.name;
    let is_plain = |character: char| {
        character.is_ascii_lowercase() || character.is_ascii_digit() || "-_".contains(character)
    };
    ensure!(
        (1..=64).contains(&name.len()) && name.chars().all(is_plain) && !name.starts_with('-'),
        "its name \"{name}\" is not usable. Use up to 64 lower-case letters, digits and hyphens."
    );
    if let Role::Tool(set) = &manifest.role {
        set.check()?;
    }
    if let Role::Detector {
        markers, toolchain, ..
    } = &manifest.role
    {
        toolchain.as_ref().map_or(Ok(()), needs::check_toolchain)?;
        for marker in markers {
            globset::Glob::new(marker)
                .with_context(|| format!("its marker \"{marker}\" is not a glob"))?;
        }
    }
    manifest.needs().map_or(Ok(()), |needs| needs.check())
}
