//! What `verified` and each proof stand for. The test runners are real.

mod coverage;
mod requirements;
mod runners;
mod source;
mod test_setup;
mod trials;

use serde_json::{Value, json};

use crate::support::{Output, Project, fenced};

const GOAL: &str = "make add simpler";
const BAD: &str = "exports.add = (a, b) => a - b;\n";
const GOOD: &str = "exports.add = (a, b) => a + b;\n";
const TEST_FILE: &str = "test/add.test.js";
const ZERO: &str = "const { test } = require('node:test');
const { equal } = require('assert');
const { add } = require('../add.js');
test('zero', () => equal(add(1, 0), 1));
";
const SUM: &str = "test('sum', () => equal(add(1, 2), 3));\n";

const PYTHON_TEST: &str = "import calc\n\ndef test_sum():\n    assert calc.add(1, 2) == 3\n";

fn manifest(test: &str) -> String {
    format!("{}\n", json!({ "scripts": { "test": test } }))
}

/// With `BAD` as its source, `zero` passes and `sum` fails.
fn node_project(source: &str) -> Project {
    Project::new(&[
        ("package.json", &manifest("node --test")),
        ("add.js", source),
        (TEST_FILE, &format!("{ZERO}{SUM}")),
    ])
}

/// Its one test fails.
fn python_project() -> Project {
    Project::new(&[
        (
            "pyproject.toml",
            "[project]\nname = 'calc'\nversion = '1'\n",
        ),
        ("calc.py", "def add(a, b):\n    return a - b\n"),
        ("tests/test_calc.py", PYTHON_TEST),
    ])
}

/// A diff that gives each file its new text.
fn diff(project: &Project, files: &[(&str, &str)]) -> String {
    let one = |&(path, new): &(&str, &str)| {
        let (old, from) = if project.has(path) {
            (project.read(path), format!("a/{path}"))
        } else {
            (String::new(), "/dev/null".to_owned())
        };
        let diff = similar::TextDiff::from_lines(old.as_str(), new);
        (diff.unified_diff().header(&from, &format!("b/{path}"))).to_string()
    };
    files.iter().map(one).collect()
}

fn reply(project: &Project, files: &[(&str, &str)]) -> String {
    fenced(&diff(project, files))
}

/// Applies the change as a patch file, and sees that it is in place afterwards.
#[track_caller]
fn judge(project: &Project, files: &[(&str, &str)]) -> Output {
    let output = apply(project, &[], files);
    for (path, text) in files {
        assert_eq!(project.read(path), *text, "{}", output.summary());
    }
    output
}

fn apply(project: &Project, flags: &[&str], files: &[(&str, &str)]) -> Output {
    let patch = project.write_outside("change.diff", diff(project, files));
    project.state(
        &[&["--yes", "--apply-patch-file", &patch], flags].concat(),
        GOAL,
    )
}

#[track_caller]
fn assert_proof(output: &Output, proof: &str) {
    output.assert_ends("verified", 0);
    assert_eq!(output.json()["proof"], proof, "{}", output.summary());
}

#[track_caller]
fn assert_doubted(output: &Output, reason: &str) {
    crate::support::assert_has(&output.assert_ends("applied", 0).summary(), reason);
    assert_eq!(output.json()["proof"], Value::Null);
}
