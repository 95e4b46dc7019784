//! Tool plugins offer a model named tools. Each function of [`files`], [`programs`], [`proposals`]
//! and [`web`] is denied unless [`Tools::needs`] declared it.
//!
//! ```no_run
//! use brass_agent_sdk::tool::{Needs, Tool, Tools, Value, files};
//!
//! struct Lines;
//!
//! impl Tools for Lines {
//!     const NAME: &str = "lines";
//!     const SUMMARY: &str = "Counts a file's lines";
//!
//!     fn needs() -> Needs {
//!         Needs { reads_repository: true, ..Needs::default() }
//!     }
//!
//!     fn definitions() -> Vec<Tool> {
//!         let schema = r#"{"type": "object", "properties": {"path": {"type": "string"}}}"#;
//!         vec![Tool::new("count_lines", "Counts the lines of a file.", schema)]
//!     }
//!
//!     fn call(_name: &str, arguments: &Value) -> Result<String, String> {
//!         let path = arguments["path"].as_str().ok_or("`path` must be a string")?;
//!         Ok(files::read(path, 1, 1)?.total_lines.to_string())
//!     }
//! }
//!
//! brass_agent_sdk::export_tools!(Lines);
//! ```

pub use serde_json::Value;

pub use crate::bindings::tool::brass::agent::{programs, proposals, web};
pub use crate::bindings::tool::exports::brass::agent::tool::Needs;
pub use crate::planner::{Refusal, Tool, files};

/// A tool plugin. Export it with [`export_tools!`](crate::export_tools).
pub trait Tools {
    /// The plugin's name: lower-case letters, digits and hyphens.
    const NAME: &str;
    /// A one-line description.
    const SUMMARY: &str;

    /// Everything that the plugin will ask of the host. Users agree to it once.
    fn needs() -> Needs;

    /// The tools that the model is offered.
    fn definitions() -> Vec<Tool>;

    /// Runs the tool of that name. The model is told the result, or the error.
    fn call(name: &str, arguments: &Value) -> Result<String, String>;
}

/// The default needs nothing.
#[allow(clippy::derivable_impls, reason = "the type is generated")]
impl Default for Needs {
    fn default() -> Self {
        Self {
            reads_repository: false,
            command_patterns: Vec::new(),
            proposes_edits: false,
            hosts: Vec::new(),
        }
    }
}

#[doc(hidden)]
pub fn call<T: Tools>(name: &str, arguments: &str) -> Result<String, String> {
    let arguments = serde_json::from_str(arguments)
        .map_err(|error| format!("The arguments are not JSON: {error}"))?;
    T::call(name, &arguments)
}

/// Makes a type that implements [`Tools`](crate::tool::Tools) this crate's plugin.
#[macro_export]
macro_rules! export_tools {
    ($tools:ty) => {
        const _: () = {
            use $crate::bindings::tool::exports::brass::agent::tool::Guest;
            use $crate::tool::{Needs, Tool, Tools};

            struct Exported;

            impl Guest for Exported {
                fn describe() -> Needs {
                    <$tools as Tools>::needs()
                }

                fn definitions() -> Vec<Tool> {
                    <$tools as Tools>::definitions()
                }

                fn call(name: String, arguments: String) -> Result<String, String> {
                    $crate::tool::call::<$tools>(&name, &arguments)
                }
            }

            $crate::export_world!(
                tool,
                export_tool_world,
                Exported,
                <$tools as Tools>::NAME,
                <$tools as Tools>::SUMMARY
            );
        };
    };
}
