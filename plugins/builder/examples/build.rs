//! The program that `plugins/build` runs. It is a Cargo example because a second binary in the
//! workspace would break `cargo install --git`.

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let workspace = plugin_builder::Workspace::load()?;
    let known: Vec<&str> = workspace.plugins().map(|plugin| plugin.name()).collect();
    if let Some(unknown) = wanted.iter().find(|name| !known.contains(&name.as_str())) {
        bail!(
            "no plugin is named {unknown}; there are {}",
            known.join(", ")
        );
    }
    for plugin in workspace.plugins() {
        let is_stale = wanted.is_empty() && !plugin_builder::is_current(&workspace, plugin)?;
        if is_stale || wanted.iter().any(|name| name == plugin.name()) {
            let size = plugin_builder::build(&workspace, plugin)?;
            println!("{}: {} KB", plugin.name(), size.div_ceil(1000));
        }
    }
    Ok(())
}
