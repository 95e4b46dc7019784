//! The subcommands of `plugin`.

use std::path::PathBuf;

use clap::Subcommand;

use crate::plugin::Kind;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PluginCommand {
    /// Check a component, show what it may do, and install it
    Add {
        /// A .wasm file, an HTTPS address, or oci://HOST/NAME:TAG
        source: String,
        /// The digest that the component must have; required for an HTTPS address
        #[arg(long, value_name = "DIGEST")]
        sha256: Option<String>,
        /// Let the plugin take the name of a built-in one
        #[arg(long)]
        replace: bool,
    },
    /// Fetch the tags of plugins from registries again, and show what changed in their powers
    Update {
        /// Only this plugin
        name: Option<String>,
    },
    /// Publish a component to a registry
    Push {
        /// The .wasm file
        file: PathBuf,
        /// The destination: oci://HOST/NAME:TAG
        address: String,
    },
    /// List the plugins, built-in ones included
    List,
    /// Remove an installed plugin
    Remove {
        /// The plugin's name
        name: String,
        /// The plugin's kind, when several kinds share the name
        #[arg(long)]
        kind: Option<Kind>,
    },
    /// Write a new plugin project that builds as it stands
    New {
        /// The kind of plugin
        kind: Kind,
        /// The name of the plugin and its new folder
        name: String,
        /// The language of the plugin
        #[arg(long, default_value = "rust")]
        lang: PluginLanguage,
    },
    /// Run a component on a folder, and print what it read and returned
    Test {
        /// The .wasm file
        file: PathBuf,
        /// A sample project; for a provider, a folder with a file `response` to decode
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// For a tool plugin, the tool to call
        #[arg(long, value_name = "TOOL")]
        call: Option<String>,
        /// The tool's arguments
        #[arg(long, value_name = "JSON", default_value = "{}", requires = "call")]
        arguments: String,
    },
}

/// The language of a new plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum PluginLanguage {
    Rust,
    #[value(alias = "javascript")]
    Js,
    Python,
}
