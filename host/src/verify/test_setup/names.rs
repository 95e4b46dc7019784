//! Recognises tests and tool settings by their file names.

use crate::context::is_test_path;
use crate::stacks;

#[rustfmt::skip]
const TEST_FOLDERS: &[&str] = &[
    "__snapshots__", "snapshots", "__fixtures__", "fixture", "mocks", "golden", "testing", "cypress",
];
#[rustfmt::skip]
const TEST_WORDS: &[&str] = &[
    "test", "tests", "testutil", "testutils", "testhelper", "testhelpers", "testdata", "testlib",
    "testsupport", "unittest", "unittests", "fixtures", "snap", "snapshot", "golden", "ambr",
    "expected",
];
const SETTINGS_FORMATS: &[&str] = &[
    "json", "jsonc", "json5", "yml", "yaml", "toml", "ini", "cfg", "opts", "xml", "dist",
];

/// Whether the file is a test, or a test's helper, data or snapshot. `path` starts at the folder of a
/// check.
pub fn is_test(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let has_test_word = |text: &str| {
        let mut words = text.split(|character: char| !character.is_alphanumeric());
        words.any(|word| TEST_WORDS.contains(&word.to_ascii_lowercase().as_str()))
    };
    // `snapshot.js` is more often a product's own file than a stored result.
    let is_test_name = has_test_word(name.strip_prefix("snap").unwrap_or(name))
        || name
            .strip_prefix("test")
            .is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let is_test_folder =
        |part: &str| TEST_FOLDERS.contains(&part) || (part.contains("test") && has_test_word(part));
    is_test_path(path) || is_test_name || folder.split('/').any(is_test_folder)
}

/// Whether the file holds the settings or the set-up of a tool that checks run.
pub fn is_settings(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let parts: Vec<_> = name.trim_start_matches('.').split(['.', '-']).collect();
    let (first, last) = (parts[0], parts[parts.len() - 1]);
    let is_tool = |name: &str| stacks::lists(|stack| stack.configurable_tools, name);
    let tool = (first.strip_suffix("rc").filter(|tool| is_tool(tool)))
        .or(first.strip_suffix("ignore"))
        .unwrap_or(first);
    let has_role = |part: &&str| ["config", "conf", "setup", "workspace", "preset"].contains(part);
    let is_for_tool = name.starts_with('.')
        || tool != first
        || SETTINGS_FORMATS.contains(&last)
        || parts.iter().any(has_role);
    (is_tool(tool) && is_for_tool)
        || path
            .split('/')
            .any(|part| stacks::lists(|stack| stack.settings_files, part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_tests_and_settings_from_code() {
        let tests = "test/a.js src/a.spec.ts conftest.py src/__snapshots__/a.snap a_test.go \
            src/test-utils/render.tsx src/testHelpers.js internal/testutil/db.go src/tests.rs";
        let settings = "jest.config.js web/.mocharc.yml vitest.setup.ts tsconfig.base.json .npmrc \
            .eslintignore pytest.ini .cargo/config.toml .swcrc .coveragerc";
        let code = "src/latest.js src/app.config.js src/jest.js src/coverage.py src/snapshot.rs \
            package-lock.json requirements.txt contest/entry.py .gitignore src/vite-plugin.ts";
        for (paths, expected) in [
            (tests, (true, false)),
            (settings, (false, true)),
            (code, (false, false)),
        ] {
            for path in paths.split_whitespace() {
                assert_eq!((is_test(path), is_settings(path)), expected, "{path}");
            }
        }
    }
}
