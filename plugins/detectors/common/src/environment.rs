//! Python's virtual environments, whose programs a project's tools and recipes start by name.

use crate::Folder;

/// The usual folder names of a virtual environment.
pub const ENVIRONMENTS: [&str; 2] = [".venv", "venv"];
/// The file that marks a folder as a virtual environment.
pub const SETTINGS: &str = "pyvenv.cfg";

/// The environment in `folder`, or else the nearest above it.
pub fn nearest<'a>(folder: &Folder<'a>) -> Option<Folder<'a>> {
    (folder.upward())
        .flat_map(|folder| ENVIRONMENTS.map(|name| folder.child(name)))
        .find(|folder| folder.has(SETTINGS))
}
