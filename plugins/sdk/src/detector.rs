//! Detectors recognise a kind of project and name the commands that validate it.
//!
//! ```
//! use brass_agent_sdk::detector::{Command, CommandKind, Detector, Profile, Repository, Request};
//!
//! struct Just;
//!
//! impl Detector for Just {
//!     const NAME: &str = "just";
//!     const SUMMARY: &str = "Projects with a justfile";
//!     const MARKERS: &[&str] = &["justfile"];
//!     const COMMAND_PATTERNS: &[&str] = &["just test"];
//!
//!     fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
//!         let path = request.path("justfile");
//!         if !repository.exists(&path) {
//!             return Ok(Vec::new());
//!         }
//!         let mut profile = Profile::new("just", &request.directory);
//!         profile.evidence.push(path);
//!         let test = Command::new(CommandKind::Test, &["just", "test"], &request.directory, "the test recipe");
//!         profile.commands.push(test);
//!         Ok(vec![profile])
//!     }
//! }
//!
//! brass_agent_sdk::export_detector!(Just);
//! ```

use crate::bindings::detector::brass::agent::repository;

pub use crate::bindings::detector::brass::agent::project::{Command, CommandKind, Profile};
pub use crate::bindings::detector::exports::brass::agent::detector::Request;
pub use repository::{Entry, ReadError};

/// A detector. Export it with [`export_detector!`](crate::export_detector).
pub trait Detector {
    /// The detector's name: lower-case letters, digits and hyphens.
    const NAME: &str;
    /// A one-line description.
    const SUMMARY: &str;
    /// File-name globs. The host loads the detector only for folders where one matches.
    const MARKERS: &[&str];
    /// Patterns of the commands that the detector names, where `*` is any text. Users agree to them
    /// once.
    const COMMAND_PATTERNS: &[&str];

    /// Describes the project in `request.directory`, or returns nothing when it is of another kind.
    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String>;
}

/// Read access to the repository, by paths relative to its root. A trait, so that a native test
/// can pass files of its own.
pub trait Repository {
    /// Whether a file or folder is there. Secret files are not.
    fn exists(&self, path: &str) -> bool;
    /// A file's text, without a byte order mark.
    fn read_text(&self, path: &str) -> Result<String, ReadError>;
    /// Lists a folder.
    fn entries(&self, directory: &str) -> Result<Vec<Entry>, ReadError>;
}

/// The repository as the host shows it.
#[doc(hidden)]
pub struct Hosted;

impl Repository for Hosted {
    fn exists(&self, path: &str) -> bool {
        repository::exists(path)
    }

    fn read_text(&self, path: &str) -> Result<String, ReadError> {
        repository::read_text(path)
    }

    fn entries(&self, directory: &str) -> Result<Vec<Entry>, ReadError> {
        repository::entries(directory)
    }
}

/// The path of `name` in `directory`, where "." is the repository root.
pub fn join(directory: &str, name: &str) -> String {
    match directory {
        "." => name.to_owned(),
        _ => format!("{directory}/{name}"),
    }
}

impl Request {
    /// The path of `name` in the folder that was asked about.
    pub fn path(&self, name: &str) -> String {
        join(&self.directory, name)
    }
}

impl Profile {
    /// A profile that holds nothing yet but its stack and its folder.
    pub fn new(stack: &str, root: &str) -> Self {
        Self {
            stack: stack.to_owned(),
            root: root.to_owned(),
            package_manager: None,
            evidence: Vec::new(),
            commands: Vec::new(),
            sources: Vec::new(),
            members: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

impl Command {
    /// Creates a command that has no definition.
    pub fn new(kind: CommandKind, argv: &[&str], directory: &str, reason: &str) -> Self {
        Self {
            kind,
            argv: argv.iter().map(|&word| word.to_owned()).collect(),
            directory: directory.to_owned(),
            reason: reason.to_owned(),
            definition: None,
        }
    }
}

/// Makes a type that implements [`Detector`](crate::detector::Detector) this crate's plugin.
#[macro_export]
macro_rules! export_detector {
    ($detector:ty) => {
        const _: () = {
            use $crate::bindings::detector::exports::brass::agent::detector::Guest;
            use $crate::detector::{Detector, Hosted, Profile, Request};

            struct Exported;

            impl Guest for Exported {
                fn markers() -> Vec<String> {
                    let markers = <$detector as Detector>::MARKERS;
                    markers.iter().map(|&marker| marker.into()).collect()
                }

                fn command_patterns() -> Vec<String> {
                    let patterns = <$detector as Detector>::COMMAND_PATTERNS;
                    patterns.iter().map(|&pattern| pattern.into()).collect()
                }

                fn detect(request: Request) -> Result<Vec<Profile>, String> {
                    <$detector as Detector>::detect(&request, &Hosted)
                }
            }

            $crate::export_world!(
                detector,
                export_detector_world,
                Exported,
                <$detector as Detector>::NAME,
                <$detector as Detector>::SUMMARY
            );
        };
    };
}
