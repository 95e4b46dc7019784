//! The script text and settings that define a check. The host compares them before and after a patch.

use serde_json::Value;

use crate::{Folder, manifest};

/// Labelled parts, each on lines of its own, so that the host can spot the files that a script runs.
#[derive(Default)]
pub struct Definition(String);

impl Definition {
    /// Adds one part.
    pub fn add(&mut self, label: &str, text: &str) {
        self.0.push_str(&format!("# {label}\n{text}\n"));
    }

    /// Adds a script that runs in `folder`, for a command that starts in `start`. The `cd` tells the
    /// host where the files that the script names are.
    pub fn add_script(&mut self, label: &str, text: &str, start: &Folder, folder: &Folder) {
        if start.path == folder.path {
            return self.add(label, text);
        }
        let way = match start.path_to(folder) {
            Some(down) => down.to_owned(),
            None => "../".repeat(start.ancestors().count()) + &folder.path,
        };
        self.add(label, &format!("cd '{way}' && {text}"));
    }

    /// Adds those of the dotted `keys` that the manifest at `path` sets.
    pub fn add_settings(&mut self, path: &str, manifest: &Value, keys: &[&str]) {
        for key in keys {
            let value = manifest::get(manifest, key);
            if !value.is_null() {
                self.add(&format!("{path}: {key}"), &value.to_string());
            }
        }
    }

    /// Returns the text, or `None` if nothing was added.
    pub fn finish(self) -> Option<String> {
        Some(self.0).filter(|text| !text.is_empty())
    }
}
