//! Runs a detector natively, on files held in memory.

use brass_agent_sdk::detector::{Detector, Entry, Profile, ReadError, Repository, Request};
use brass_agent_sdk::stack::{Setup, Stack};

/// A repository as paths and their text.
pub struct Files<'a>(pub &'a [(&'a str, &'a str)]);

impl Repository for Files<'_> {
    fn exists(&self, path: &str) -> bool {
        self.read_text(path).is_ok() || self.entries(path).is_ok()
    }

    fn read_text(&self, path: &str) -> Result<String, ReadError> {
        let file = self.0.iter().find(|(name, _)| *name == path);
        file.map(|&(_, text)| text.to_owned())
            .ok_or(ReadError::NotFound)
    }

    fn entries(&self, directory: &str) -> Result<Vec<Entry>, ReadError> {
        let prefix = if directory == "." {
            String::new()
        } else {
            format!("{directory}/")
        };
        let mut entries: Vec<Entry> = (self.0.iter())
            .filter_map(|(path, _)| path.strip_prefix(&prefix))
            .map(|rest| Entry {
                name: rest.split('/').next().unwrap_or(rest).to_owned(),
                is_directory: rest.contains('/'),
            })
            .collect();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup();
        if entries.is_empty() {
            Err(ReadError::NotFound)
        } else {
            Ok(entries)
        }
    }
}

/// A request with nothing configured.
pub fn request(directory: &str) -> Request {
    Request {
        directory: directory.to_owned(),
        package_manager: None,
        test_script_names: None,
        options: Vec::new(),
    }
}

/// The one profile that `D` finds in `directory`.
///
/// # Panics
/// When it finds none, or names a command that its own patterns do not allow.
pub fn detect<D: Detector>(directory: &str, files: &[(&str, &str)]) -> Profile {
    let mut profiles = D::detect(&request(directory), &Files(files)).expect("detection succeeds");
    assert_eq!(profiles.len(), 1, "expected one profile");
    let profile = profiles.remove(0);
    for command in &profile.commands {
        let allowed = D::COMMAND_PATTERNS
            .iter()
            .any(|pattern| allows(pattern, &command.argv));
        assert!(allowed, "no pattern allows {:?}", command.argv);
    }
    profile
}

/// The setup of the one package that `S` finds in `directory`.
///
/// # Panics
/// As [`detect`] does.
pub fn examine<S: Stack>(directory: &str, files: &[(&str, &str)]) -> Setup {
    S::examine(&detect::<S>(directory, files), &Files(files))
}

/// The host's rule: `*` stays within one argument unless it ends the pattern.
fn allows(pattern: &str, argv: &[String]) -> bool {
    let words: Vec<&str> = pattern.split(' ').collect();
    let fits = |(word, argument): (&&str, &String)| {
        fast_glob::glob_match(word.replace('/', "|"), argument.replace('/', "|"))
    };
    (words.len() == argv.len() || words.len() < argv.len() && pattern.ends_with('*'))
        && words.iter().zip(argv).all(fits)
}

/// A profile's commands, each as one line.
pub fn command_lines(profile: &Profile) -> Vec<String> {
    profile
        .commands
        .iter()
        .map(|command| command.argv.join(" "))
        .collect()
}

/// The definition of a profile's first command.
pub fn first_definition(profile: &Profile) -> String {
    let command = profile.commands.first();
    command
        .and_then(|command| command.definition.clone())
        .unwrap_or_default()
}
