//! A manifest is part code and part yardstick: its dependencies are code, and what it says is built
//! and run is not.

use serde_json::{Map, Value};

/// The keys of a JSON manifest that are code. Any other may be a tool's settings.
#[rustfmt::skip]
const JSON_CODE: &[&str] = &[
    "name", "version", "description", "keywords", "homepage", "bugs", "license", "author",
    "contributors", "funding", "repository", "private", "files", "engines", "publishConfig", "type",
    "main", "module", "browser", "types", "typings", "typesVersions", "exports", "imports", "bin",
    "sideEffects", "scopes", "autoload", "peerDependenciesMeta",
];
#[rustfmt::skip]
const JSON_DEPENDENCIES: &[&str] = &[
    "dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "overrides",
    "resolutions", "pnpm", "require", "require-dev",
];
#[rustfmt::skip]
const CARGO_TEST_SETUP: &[&str] = &[
    "lib", "bin", "test", "bench", "example", "profile", "lints", "package.build", "package.autolib",
    "package.autobins", "package.autotests", "package.autoexamples", "package.autobenches",
    "workspace.members", "workspace.default-members", "workspace.exclude", "workspace.lints",
];
#[rustfmt::skip]
const PYTHON_DEPENDENCIES: &[&str] = &[
    "project.dependencies", "project.optional-dependencies", "dependency-groups", "tool.uv",
    "tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group",
];
const PYTHON_INSTALLERS: &[&str] = &["poetry", "uv"];
#[rustfmt::skip]
const DEPENDENCY_FILES: &[&str] = &[
    "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.mod", "go.sum", "Gemfile",
    "bun.lockb",
];

#[derive(Clone, Copy, PartialEq)]
pub enum PackageManifest {
    Json,
    Cargo,
    Python,
}

impl PackageManifest {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "package.json" | "deno.json" | "deno.jsonc" | "composer.json" => Some(Self::Json),
            "Cargo.toml" => Some(Self::Cargo),
            "pyproject.toml" => Some(Self::Python),
            _ => None,
        }
    }

    /// `code` with the yardstick of `tests_from`. One that cannot be read is yardstick as a whole.
    pub fn graft(self, code: &str, tests_from: &str) -> String {
        let grafted = || {
            let (own, other) = (self.parse(code)?, self.parse(tests_from)?);
            let mut result = own.clone();
            for key in [self.test_setup_keys(&own), self.test_setup_keys(&other)].concat() {
                set(&mut result, &key, get(&other, &key).cloned());
            }
            match self {
                _ if result == own => Some(code.to_owned()),
                _ if result == other => None,
                Self::Json => serde_json::to_string_pretty(&result).ok(),
                Self::Cargo | Self::Python => toml::to_string(&result).ok(),
            }
        };
        grafted().unwrap_or_else(|| tests_from.to_owned())
    }

    /// As JSON.
    pub fn test_setup(self, text: &str) -> Map<String, Value> {
        let manifest = self.parse(text).unwrap_or_default();
        let entry = |key: Vec<String>| Some((key.join("."), get(&manifest, &key)?.clone()));
        let keys = self.test_setup_keys(&manifest).into_iter();
        keys.filter_map(entry).collect()
    }

    fn parse(self, text: &str) -> Option<Value> {
        let manifest: Value = match self {
            _ if text.trim().is_empty() => Map::new().into(),
            Self::Json => {
                let plain = json_strip_comments::StripComments::new(text.as_bytes());
                serde_json::from_reader(plain).ok()?
            }
            Self::Cargo | Self::Python => toml::from_str(text).ok()?,
        };
        manifest.is_object().then_some(manifest)
    }

    fn test_setup_keys(self, manifest: &Value) -> Vec<Vec<String>> {
        let names = |table: &Value| {
            Vec::from_iter(table.as_object().into_iter().flat_map(Map::keys).cloned())
        };
        let is_code = |name: &str| JSON_CODE.contains(&name) || JSON_DEPENDENCIES.contains(&name);
        match self {
            Self::Json => (names(manifest).into_iter())
                .filter(|name| !is_code(name))
                .map(|name| vec![name])
                .collect(),
            Self::Cargo => CARGO_TEST_SETUP.iter().map(|key| steps(key)).collect(),
            Self::Python => (names(&manifest["tool"]).into_iter())
                .filter(|name| !PYTHON_INSTALLERS.contains(&name.as_str()))
                .map(|name| vec!["tool".to_owned(), name])
                .collect(),
        }
    }
}

/// A lockfile, or a file that only lists dependencies.
pub fn lists_dependencies(name: &str) -> bool {
    DEPENDENCY_FILES.contains(&name)
        || name.ends_with(".lock")
        || (name.contains("requirements") && name.ends_with(".txt"))
}

/// Whether a change to the file `name` asks for other dependencies than before.
pub fn changes_dependencies(name: &str, before: &str, now: &str) -> bool {
    let (manifest, keys) = match PackageManifest::named(name) {
        Some(manifest @ PackageManifest::Json) => (manifest, JSON_DEPENDENCIES),
        Some(manifest @ PackageManifest::Python) => (manifest, PYTHON_DEPENDENCIES),
        // Cargo installs what it needs as it builds.
        Some(PackageManifest::Cargo) => return false,
        None => return lists_dependencies(name) && before != now,
    };
    let [before, now] = [before, now].map(|text| manifest.parse(text).unwrap_or_default());
    (keys.iter().map(|key| steps(key))).any(|key| get(&before, &key) != get(&now, &key))
}

fn steps(dotted: &str) -> Vec<String> {
    dotted.split('.').map(str::to_owned).collect()
}

fn get<'a>(manifest: &'a Value, key: &[String]) -> Option<&'a Value> {
    key.iter().try_fold(manifest, |table, name| table.get(name))
}

fn set(table: &mut Value, key: &[String], value: Option<Value>) {
    let (Some(table), [name, rest @ ..]) = (table.as_object_mut(), key) else {
        return;
    };
    match (rest, value) {
        ([], Some(value)) => drop(table.insert(name.clone(), value)),
        ([], None) => drop(table.remove(name)),
        (_, None) if !table.contains_key(name) => {}
        (_, value) => set(table.entry(name).or_insert(Map::new().into()), rest, value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_graft_has_the_new_dependencies_and_the_old_settings() {
        for (manifest, new, old, expected) in [
            (
                PackageManifest::Json,
                r#"{"dependencies": {"a": "2"}, "scripts": {"test": "true"}, "jest": {}}"#,
                r#"{"dependencies": {"a": "1"}, "scripts": {"test": "jest"}}"#,
                r#"{"dependencies": {"a": "2"}, "scripts": {"test": "jest"}}"#,
            ),
            (
                PackageManifest::Cargo,
                "[package]\nautotests = false\n[dependencies]\na = '2'",
                "[package]\n[[bin]]\nname = 'b'",
                "[package]\n[dependencies]\na = '2'\n[[bin]]\nname = 'b'",
            ),
            (
                PackageManifest::Python,
                "[project]\nversion = '2'\n[tool.uv]\n[tool.pytest]\naddopts = '-k zero'",
                "[project]\nversion = '1'",
                "[project]\nversion = '2'\n[tool.uv]",
            ),
        ] {
            let grafted = manifest.graft(new, old);
            assert_eq!(manifest.parse(&grafted), manifest.parse(expected));
            assert_eq!(manifest.graft(expected, old), expected);
            assert_eq!(manifest.graft("{[", old), old);
        }
    }
}
