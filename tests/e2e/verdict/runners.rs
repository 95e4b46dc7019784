//! Each reader of reports, against its runner.

use super::*;
use crate::support::{assert_has, assert_lacks, tools_folder};

/// Under `source` the test `up` fails, `down` and `gone` pass, and `off` is skipped. The change
/// turns the first two round and skips the third.
#[track_caller]
fn assert_reads(files: &[(&str, &str)], source: &str, prefix: &str) -> Output {
    assert_project_reads(&Project::new(files), &[], source, prefix)
}

#[track_caller]
fn assert_project_reads(project: &Project, flags: &[&str], source: &str, prefix: &str) -> Output {
    let output = apply(
        project,
        flags,
        &[(source, &project.read(source).replace('0', "1"))],
    );
    let checks = output.assert_ends("failing", 0).json()["checks"].clone();
    let check = checks.as_array().unwrap().last().unwrap();
    let named = |test: &str| [format!("{prefix}{test}")];
    let expected = json!({
        "fixed": named("up"),
        "broken": named("down"),
        "added": [],
        "lost": named("gone"),
    });
    assert_eq!(check["tests"], expected, "{}", output.stdout);
    output
}

fn javascript_project(script: &str, imports: &str) -> Project {
    let tests = format!(
        "{imports}
const {{ equal }} = require('assert');
const level = require('../level.js');
describe('level', () => {{
  it('up', () => equal(level, 1));
  it('down', () => equal(level, 0));
  (level ? it.skip : it)('gone', () => {{}});
  it.skip('off', () => equal(1, 2));
}});
"
    );
    Project::new(&[
        ("package.json", &manifest(script)),
        ("level.js", "module.exports = 0;\n"),
        ("test/a.test.js", &tests),
    ])
}

fn assert_reads_javascript(script: &str, imports: &str) {
    let output = assert_project_reads(
        &javascript_project(script, imports),
        &[],
        "level.js",
        "test/a.test.js > level > ",
    );
    assert_eq!(output.commands(), ["npm test"; 3]);
}

fn with_newest_runners(mut project: Project) -> Project {
    let (tools, path) = (
        tools_folder().display().to_string(),
        project.env["PATH"].clone(),
    );
    let packages = format!("{tools}/newest-runners/node_modules");
    project
        .set(
            "PATH",
            &format!("{tools}/newest-node/bin:{packages}/.bin:{path}"),
        )
        .set("NODE_PATH", &packages);
    project
}

#[test]
fn node_test_reports_under_its_runner_and_alone() {
    for script in ["node --test --test-reporter=dot", "node test/a.test.js"] {
        assert_reads_javascript(script, "const { describe, it } = require('node:test');");
    }
}

#[test]
fn jest_reports_from_the_middle_of_a_script() {
    assert_reads_javascript("true && jest && true", "");
}

#[test]
fn vitest_reports() {
    assert_reads_javascript("vitest run --globals", "");
}

#[test]
fn mocha_reports_beside_the_projects_reporter() {
    assert_reads_javascript("mocha --reporter dot", "");
}

#[test]
fn pytest_reports() {
    let tests = "import pytest
from level import LEVEL
def test_up(): assert LEVEL == 1
def test_down(): assert LEVEL == 0
@pytest.mark.xfail(LEVEL == 1, reason='')
def test_gone(): assert LEVEL == 0
@pytest.mark.skip
def test_off(): assert False
";
    let files = [
        ("pyproject.toml", "[project]\nname = 'a'\nversion = '1'\n"),
        ("level.py", "LEVEL = 0\n"),
        ("tests/test_a.py", tests),
    ];
    assert_reads(&files, "level.py", "tests > test_a > test_");
}

#[test]
fn cargo_reports_on_every_test_program() {
    let source = "pub const LEVEL: u8 = 0;
#[ignore] #[test] fn off() {}
#[macro_export] macro_rules! last { ($name:ident) => { $crate::at! { 0 $name } } }
";
    let more = "#[macro_export] macro_rules! at {
    (0 $name:ident) => { #[test] fn $name() {} };
    (1 $name:ident) => { #[test] #[ignore] fn $name() {} };
}";
    let files = [
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n"),
        ("src/lib.rs", "mod at; mod level; pub use level::*;\n"),
        ("src/at.rs", more),
        ("src/level.rs", source),
        ("tests/a.rs", "#[test] fn up() { assert_eq!(a::LEVEL, 1) }"),
        (
            "tests/b.rs",
            "#[test] fn down() { assert_eq!(a::LEVEL, 0) } a::last!(gone);",
        ),
    ];
    let output = assert_reads(&files, "src/level.rs", "");
    assert_lacks(&output.commands().join("\n"), "--no-fail-fast");
}

#[test]
#[ignore = "needs Go"]
fn go_reports_and_its_output_stays_readable() {
    let tests = r#"package a
import "testing"
func TestLevel(t *testing.T) {
	t.Run("up", func(t *testing.T) { if Level != 1 { t.Error("too low") } })
	t.Run("down", func(t *testing.T) { if Level != 0 { t.Error("too high") } })
	t.Run("gone", func(t *testing.T) { if Level != 0 { t.Skip() } })
	t.Run("off", func(t *testing.T) { t.Skip() })
}
"#;
    let files = [
        ("go.mod", "module a\n\ngo 1.21\n"),
        ("level.go", "package a\n\nvar Level = 0\n"),
        ("a_test.go", tests),
    ];
    let output = assert_reads(&files, "level.go", "a > TestLevel > ");
    let shown = output.observed("shell.result")[0].to_string();
    assert_has(&shown, "a_test.go:4: too low");
    assert_lacks(&shown, "Action");
    assert_lacks(&shown, "-json");
}

#[test]
fn a_runner_without_tests_verifies_nothing_and_fails_nothing() {
    for script in ["node --test", "jest", "vitest run", "mocha"] {
        let project = Project::new(&[("package.json", &manifest(script)), ("add.js", GOOD)]);
        assert_doubted(
            &judge(&project, &[("add.js", "broken(\n")]),
            "found no test",
        );
    }
    let project = Project::new(&[("pytest.ini", "[pytest]\n"), ("a.py", "\n")]);
    assert_doubted(&judge(&project, &[("a.py", "broken(\n")]), "found no test");
}

#[test]
fn code_that_ends_the_runner_is_not_verified() {
    let exits = format!("{BAD}process.exit(0);\n");
    let project = node_project(BAD);
    assert_doubted(&judge(&project, &[("add.js", &exits)]), "add.test.js > sum");

    // Here the runner gave no report before either.
    let project = Project::new(&[
        ("package.json", &manifest("mocha")),
        ("add.js", "broken(\n"),
        (
            "test/a.js",
            "require('../add.js'); it('loads', () => {});\n",
        ),
    ]);
    assert_doubted(&judge(&project, &[("add.js", &exits)]), "ended before");
}

#[test]
#[ignore = "needs the newest runners"]
fn the_newest_releases_report_and_cannot_be_ended_early() {
    let node_test = "const { describe, it } = require('node:test');";
    for (script, imports) in [
        ("node --test", node_test),
        ("jest", ""),
        ("vitest run --globals", ""),
        ("mocha", ""),
    ] {
        let project = || with_newest_runners(javascript_project(script, imports));
        assert_project_reads(&project(), &[], "level.js", "test/a.test.js > level > ");
        let output = apply(&project(), &[], &[("level.js", "process.exit(0);\n")]);
        assert_ne!(output.json()["outcome"], "verified", "{script}");
    }
}

#[test]
#[ignore = "needs the newest runners"]
fn ava_and_tape_report_in_tap() {
    let ava = "import { createRequire } from 'module';
const require = createRequire(import.meta.url);
const { default: test } = require('ava');
const level = require('../level.js');
test('up', (t) => t.is(level, 1));
test('down', (t) => t.is(level, 0));
(level ? test.skip : test)('gone', (t) => t.pass());
";
    let tape = "import { createRequire } from 'module';
const require = createRequire(import.meta.url);
const [test, level] = [require('tape'), require('../level.js')];
test('level', (t) => {
  t.equal(level, 1, 'up');
  t.equal(level, 0, 'down');
  t.ok(true, 'gone', { skip: level === 1 });
  t.end();
});
";
    for (script, tests) in [("ava", ava), ("node test/a.mjs", tape)] {
        let files = [
            ("package.json", &*manifest(script)),
            ("level.js", "module.exports = 0;\n"),
            ("test/a.mjs", tests),
        ];
        assert_project_reads(
            &with_newest_runners(Project::new(&files)),
            &[],
            "level.js",
            "",
        );
    }
}

#[test]
fn bun_reports() {
    let project = javascript_project("bun test", "import { describe, it } from 'bun:test';");
    assert_project_reads(&project, &[], "level.js", "test/a.test.js > level > ");
}

#[test]
fn a_script_that_sets_the_variables_itself_is_still_heard() {
    assert_reads_javascript("NODE_OPTIONS=--no-warnings jest", "");
}

#[test]
fn unittest_is_detected_and_reports() {
    let tests = "import unittest
from level import LEVEL
class Level(unittest.TestCase):
    def test_up(self): self.assertEqual(LEVEL, 1)
    def test_down(self): self.assertEqual(LEVEL, 0)
    @unittest.skipIf(LEVEL, '')
    def test_gone(self): pass
";
    let files = [
        ("setup.py", ""),
        ("level.py", "LEVEL = 0\n"),
        ("tests/__init__.py", ""),
        ("tests/test_a.py", tests),
    ];
    let output = assert_reads(&files, "level.py", "tests > test_a > Level > test_");
    assert_eq!(output.commands()[0], "python3 -m unittest");
}

#[test]
#[ignore = "needs nextest"]
fn nextest_reports() {
    let source = "const LEVEL: u8 = 0;
#[test] fn up() { assert!(LEVEL.is_power_of_two()) }
#[test] fn down() { assert!(!LEVEL.is_power_of_two()) }
at!(0);
";
    let project = Project::new(&[
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n"),
        (
            "src/lib.rs",
            "macro_rules! at { (0) => { #[test] fn gone() {} }; (1) => {}; }\ninclude!(\"level.rs\");\n",
        ),
        ("src/level.rs", source),
    ]);
    assert_project_reads(
        &project,
        &["--check", "cargo nextest run --no-fail-fast"],
        "src/level.rs",
        "a > ",
    );
}

#[test]
#[ignore = "needs CMake"]
fn cmake_is_detected_and_ctest_reports() {
    let lists = "cmake_minimum_required(VERSION 3.16)
project(level C)
enable_testing()
add_executable(level main.c level.c)
foreach(name up down gone)
  add_test(NAME ${name} COMMAND level ${name})
endforeach()
set_tests_properties(gone PROPERTIES SKIP_RETURN_CODE 1)
";
    let main = "extern int level;\nint main(int count, char **words) { return words[1][0] == 'u' ? !level : level; }\n";
    assert_reads(
        &[
            ("CMakeLists.txt", lists),
            (".gitignore", "build\n"),
            ("main.c", main),
            ("level.c", "int level = 0;\n"),
        ],
        "level.c",
        "",
    );
}

/// Each file in `wanted` is a test, which passes if `level` has its text. It reports to its first argument.
const RUNNER: &str = r#"report=$1; shift
echo '<testsuite>' > $report
for test in ${*:-$(ls wanted)}; do
  cmp -s level wanted/$test && result= || { result='<failure/>'; status=1; }
  echo "<testcase name='$test'>$result</testcase>" >> $report
done
echo '</testsuite>' >> $report
exit $status
"#;

#[test]
fn an_added_detector_names_its_report_and_its_tests() {
    let project = Project::new(&[("runner", RUNNER), ("level", "0\n"), ("wanted/up", "1\n")]);
    let component = crate::confinement::COMPONENTS.join("testing.wasm");
    project
        .run(&["plugin", "add", "--yes", component.to_str().unwrap()])
        .assert_code(0);
    let output = judge(&project, &[("level", "1\n")]);
    assert_proof(&output, "fixed");
    assert_eq!(output.json()["checks"][0]["tests"]["fixed"], json!(["up"]));
    assert_doubted(
        &judge(&project, &[("level", "2\n"), ("wanted/up", "2\n")]),
        "as they were: up",
    );
}

#[test]
fn a_junit_report_in_a_usual_place_is_read() {
    let project = Project::new(&[
        ("runner", RUNNER),
        (".gitignore", "*.xml\n"),
        ("level", "0\n"),
        ("wanted/up", "1\n"),
    ]);
    let output = apply(
        &project,
        &["--check", "sh runner junit.xml"],
        &[("level", "1\n")],
    );
    assert_eq!(output.json()["checks"][0]["tests"]["fixed"], json!(["up"]));
}
