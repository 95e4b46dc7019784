//! The rules on which files a model may read and change, and which pages it may fetch.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::Deserialize;

use super::permissions::{Decision, Permissions};
use crate::base::hosts::HostPattern;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReadRules {
    /// Files that the model reads only with approval, and that no search covers.
    ask: Vec<PathPattern>,
    /// Files that the model neither reads nor changes, as in `.gitignore`. `//` starts an absolute path.
    deny: Vec<PathPattern>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EditRules {
    /// Files that are changed without approval, in a mode that writes.
    allow: Vec<PathPattern>,
    /// Files whose change always needs approval.
    ask: Vec<PathPattern>,
    /// Files that the model does not change.
    deny: Vec<PathPattern>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FetchRules {
    /// Hosts that `fetch` reaches although commands do not. `*` is every host.
    #[schemars(with = "Vec<String>")]
    #[serde(deserialize_with = "hosts")]
    pub allow: Vec<HostPattern>,
    /// Hosts whose pages need approval.
    #[schemars(with = "Vec<String>")]
    #[serde(deserialize_with = "hosts")]
    pub ask: Vec<HostPattern>,
    /// Hosts whose pages are not fetched.
    #[schemars(with = "Vec<String>")]
    #[serde(deserialize_with = "hosts")]
    pub deny: Vec<HostPattern>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct PathPattern(String);

/// The rules of one checkout, ready to match.
#[derive(Default)]
pub struct PathRules {
    checkout: PathBuf,
    read: Vec<(Decision, GlobSet)>,
    edit: Vec<(Decision, GlobSet)>,
}

fn hosts<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Vec<HostPattern>, D::Error> {
    let parse = |text: &String| {
        if text == "*" {
            Ok(HostPattern::EVERY_HOST)
        } else {
            text.parse()
        }
    };
    Vec::<String>::deserialize(source)?
        .iter()
        .map(parse)
        .collect::<Result<_, _>>()
        .map_err(serde::de::Error::custom)
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty() || text.starts_with('!') {
            return Err(format!("{text:?} can match no file. Remove it"));
        }
        let pattern = Self(text);
        pattern
            .glob(Path::new("/"), Path::new("/"))
            .map_err(|error| error.to_string())?;
        Ok(pattern)
    }
}

impl PathPattern {
    /// Case is ignored, since it is no obstacle on some file systems.
    fn glob(&self, checkout: &Path, home: &Path) -> Result<Glob, globset::Error> {
        let text = self
            .0
            .strip_prefix('.')
            .filter(|rest| rest.starts_with('/'))
            .unwrap_or(&self.0);
        let (base, rest) = match (
            text.strip_prefix("//"),
            text.strip_prefix("~/"),
            text.trim_end_matches('/'),
        ) {
            (Some(rest), ..) => (Path::new(""), rest.to_owned()),
            (_, Some(rest), _) => (home, rest.to_owned()),
            (.., rest) if rest.contains('/') => (checkout, rest.to_owned()),
            (.., name) => (checkout, format!("**/{name}")),
        };
        let base = globset::escape(base.to_string_lossy().trim_end_matches('/'));
        GlobBuilder::new(&format!("{base}/{}", rest.trim_matches('/')))
            .literal_separator(true)
            .case_insensitive(true)
            .build()
    }
}

impl PathRules {
    pub fn new(
        Permissions { read, edit, .. }: &Permissions,
        checkout: &Path,
        home: &Path,
    ) -> Result<Self, globset::Error> {
        let compile = |lists: &[(Decision, &Vec<PathPattern>)]| -> Result<Vec<_>, globset::Error> {
            let set = |patterns: &[PathPattern]| {
                GlobSet::new(
                    patterns
                        .iter()
                        .map(|it| it.glob(checkout, home))
                        .collect::<Result<Vec<_>, _>>()?,
                )
            };
            lists
                .iter()
                .filter(|(_, patterns)| !patterns.is_empty())
                .map(|(decision, patterns)| Ok((*decision, set(patterns)?)))
                .collect()
        };
        Ok(Self {
            checkout: checkout.to_owned(),
            read: compile(&[(Decision::Deny, &read.deny), (Decision::Ask, &read.ask)])?,
            edit: compile(&[
                (Decision::Deny, &edit.deny),
                (Decision::Ask, &edit.ask),
                (Decision::Allow, &edit.allow),
            ])?,
        })
    }

    /// Whether `pattern` matches an absolute path.
    pub fn is_match(pattern: &str, path: &Path, checkout: &Path, home: &Path) -> bool {
        let glob = PathPattern(pattern.to_owned()).glob(checkout, home);
        glob.map(|it| it.compile_matcher())
            .is_ok_and(|matcher| path.ancestors().any(|it| matcher.is_match(it)))
    }

    pub fn hides_files(&self) -> bool {
        !self.read.is_empty()
    }

    /// The strictest rule on reading a path of the repository.
    pub fn on_reading(&self, path: &Path) -> Option<Decision> {
        self.strictest(&self.read, path)
    }

    pub fn on_editing(&self, path: &Path) -> Option<Decision> {
        self.strictest(&self.edit, path)
    }

    fn strictest(&self, rules: &[(Decision, GlobSet)], path: &Path) -> Option<Decision> {
        let fits = |set: &GlobSet| {
            self.checkout
                .join(path)
                .ancestors()
                .any(|it| set.is_match(it))
        };
        rules
            .iter()
            .find(|(_, set)| fits(set))
            .map(|(decision, _)| *decision)
    }
}
