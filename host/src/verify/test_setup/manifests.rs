//! Divides a manifest into code and test setup. Its dependencies are code, and its settings for what
//! is built and run are test setup.

use serde_json::{Map, Value};

use crate::stacks::{self, ManifestRules, SetupKeys, Syntax};

#[derive(Clone, Copy)]
pub struct PackageManifest(pub &'static ManifestRules);

impl PackageManifest {
    pub fn named(name: &str) -> Option<Self> {
        stacks::each(|stack| stack.manifests)
            .find(|rules| rules.names.contains(&name))
            .map(Self)
    }

    /// Returns `code` with the test setup of `tests_from`. A manifest that cannot be parsed counts as
    /// test setup as a whole.
    pub fn with_tests(self, code: &str, tests_from: &str) -> String {
        let combined = || {
            let (own, other) = (self.parse(code)?, self.parse(tests_from)?);
            let mut result = own.clone();
            for key in [self.test_setup_keys(&own), self.test_setup_keys(&other)].concat() {
                set(&mut result, &key, get(&other, &key).cloned());
            }
            match self.0.syntax {
                _ if result == own => Some(code.to_owned()),
                _ if result == other => None,
                Syntax::Json => serde_json::to_string_pretty(&result).ok(),
                _ => toml::to_string(&result).ok(),
            }
        };
        combined().unwrap_or_else(|| tests_from.to_owned())
    }

    /// The manifest's test setup, as JSON.
    pub fn test_setup(self, text: &str) -> Map<String, Value> {
        let manifest = self.parse(text).unwrap_or_default();
        let entry = |key: Vec<String>| Some((key.join("."), get(&manifest, &key)?.clone()));
        let keys = self.test_setup_keys(&manifest).into_iter();
        keys.filter_map(entry).collect()
    }

    fn parse(self, text: &str) -> Option<Value> {
        let manifest: Value = match self.0.syntax {
            _ if text.trim().is_empty() => Map::new().into(),
            Syntax::Json => {
                let plain = json_strip_comments::StripComments::new(text.as_bytes());
                serde_json::from_reader(plain).ok()?
            }
            _ => toml::from_str(text).ok()?,
        };
        manifest.is_object().then_some(manifest)
    }

    fn test_setup_keys(self, manifest: &Value) -> Vec<Vec<String>> {
        let (table, code) = match self.0.test_setup {
            SetupKeys::Only(keys) => return keys.iter().map(|key| steps(key)).collect(),
            SetupKeys::AllBut(table, code) => (steps(table), code),
        };
        let fields = get(manifest, &table).and_then(Value::as_object);
        let is_code = |name: &str| code.contains(&name) || self.0.dependencies.contains(&name);
        let names = fields
            .into_iter()
            .flat_map(Map::keys)
            .filter(|name| !is_code(name));
        names
            .map(|name| [&table[..], std::slice::from_ref(name)].concat())
            .collect()
    }
}

/// Whether the file is a lockfile, or only lists dependencies.
pub fn lists_dependencies(name: &str) -> bool {
    stacks::lists(|stack| stack.dependency_files, name)
        || name.ends_with(".lock")
        || (name.contains("requirements") && name.ends_with(".txt"))
}

/// Whether a change to the file `name` asks for other dependencies than before.
pub fn changes_dependencies(name: &str, before: &str, now: &str) -> bool {
    let Some(manifest) = PackageManifest::named(name) else {
        return lists_dependencies(name) && before != now;
    };
    let [before, now] = [before, now].map(|text| manifest.parse(text).unwrap_or_default());
    (manifest.0.dependencies.iter().map(|key| steps(key)))
        .any(|key| get(&before, &key) != get(&now, &key))
}

fn steps(dotted: &str) -> Vec<String> {
    dotted.split_terminator('.').map(str::to_owned).collect()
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
    fn a_combined_manifest_has_the_new_dependencies_and_the_old_settings() {
        for (manifest, new, old, expected) in [
            (
                "package.json",
                r#"{"dependencies": {"a": "2"}, "scripts": {"test": "true"}, "jest": {}}"#,
                r#"{"dependencies": {"a": "1"}, "scripts": {"test": "jest"}}"#,
                r#"{"dependencies": {"a": "2"}, "scripts": {"test": "jest"}}"#,
            ),
            (
                "Cargo.toml",
                "[package]\nautotests = false\n[dependencies]\na = '2'",
                "[package]\n[[bin]]\nname = 'b'",
                "[package]\n[dependencies]\na = '2'\n[[bin]]\nname = 'b'",
            ),
            (
                "pyproject.toml",
                "[project]\nversion = '2'\n[tool.uv]\n[tool.pytest]\naddopts = '-k zero'",
                "[project]\nversion = '1'",
                "[project]\nversion = '2'\n[tool.uv]",
            ),
        ] {
            let manifest = PackageManifest::named(manifest).unwrap();
            let combined = manifest.with_tests(new, old);
            assert_eq!(manifest.parse(&combined), manifest.parse(expected));
            assert_eq!(manifest.with_tests(expected, old), expected);
            assert_eq!(manifest.with_tests("{[", old), old);
        }
    }
}
