//! The sections of `permissions` on which files a model may read and change, and which pages it may fetch.

use std::path::Path;

use globset::{Glob, GlobBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::hosts::HostPattern;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReadRules {
    /// Files that the model reads only with approval, and that no search covers.
    pub(super) ask: Vec<PathPattern>,
    /// Files that the model neither reads nor changes, as in `.gitignore`. `//` starts an absolute path.
    pub(super) deny: Vec<PathPattern>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EditRules {
    /// Files that are changed without approval, in a mode that writes.
    pub(super) allow: Vec<PathPattern>,
    /// Files whose change always needs approval.
    pub(super) ask: Vec<PathPattern>,
    /// Files that the model does not change.
    pub(super) deny: Vec<PathPattern>,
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
pub(super) struct PathPattern(pub(super) String);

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
    pub(super) fn glob(&self, checkout: &Path, home: &Path) -> Result<Glob, globset::Error> {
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
