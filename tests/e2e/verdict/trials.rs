//! The runs on other versions of the files: what they show, and how few tests they need.

use super::*;
use crate::support::script::{edit, project, text};
use crate::support::{Answer, Model, assert_has};

const FILES: usize = 20;

/// Each of twenty test files adds a byte to the returned file when it runs.
fn counting(runner: &str, header: &str) -> (Project, tempfile::NamedTempFile) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let project = Project::new(&[("package.json", &manifest(runner)), ("add.js", GOOD)]);
    for number in 0..FILES {
        let count = format!("require('fs').appendFileSync({:?}, '.')", log.path());
        project.write(
            &format!("test/t{number}.test.js"),
            format!("{header}\ntest('counts', () => {{ {count}; }});\n"),
        );
    }
    (project, log)
}

#[test]
fn a_change_with_a_new_test_runs_the_other_tests_twice() {
    for (runner, header) in [
        ("node --test", "const { test } = require('node:test');"),
        ("jest", ""),
        ("vitest run --globals --no-isolate", ""),
        ("mocha", "const test = it;"),
    ] {
        let (project, log) = counting(runner, header);
        let test = project.read("test/t3.test.js")
            + "test('twice', () => require('assert').equal(require('../add.js').twice(2), 4));\n";
        let output = judge(
            &project,
            &[
                ("add.js", &format!("{GOOD}exports.twice = (a) => 2 * a;\n")),
                ("test/t3.test.js", &test),
            ],
        );
        assert_proof(&output, "new-test");
        assert_eq!(
            log.as_file().metadata().unwrap().len() as usize,
            2 * FILES + 3,
            "{runner}"
        );
    }
}

#[test]
fn a_test_file_cannot_vouch_for_another() {
    let project = python_project();
    let mends = "import calc\n\ncalc.add = lambda a, b: a + b\n\ndef test_nothing():\n    pass\n";
    assert_doubted(
        &judge(&project, &[("tests/test_a.py", mends)]),
        "as they were",
    );

    let helper = "def same(a, b):\n    assert a == b\n\ndef test_nothing():\n    pass\n";
    let project = python_project();
    project.write("calc.py", "def add(a, b):\n    return a + b\n");
    project.write("tests/test_shared.py", helper);
    project.write("tests/test_calc.py", "from calc import add\nfrom test_shared import same\n\ndef test_sum():\n    same(add(1, 2), 3)\n");
    let change = [
        ("calc.py", "def add(a, b):\n    return a * b\n"),
        ("tests/test_shared.py", &helper.replace("a == b", "a")),
    ];
    assert_doubted(&judge(&project, &change), "test_calc > test_sum");
}

#[test]
fn a_test_that_needs_another_before_it_costs_neither_verdict_nor_proof() {
    let project = python_project();
    project.write(
        "calc.py",
        "READY = []\n\ndef add(a, b):\n    return a + b\n",
    );
    project.write(
        "tests/test_a.py",
        "import calc\n\ndef test_first():\n    calc.READY.append(1)\n",
    );
    let second = "import calc\n\ndef test_second():\n    assert calc.READY\n";
    project.write("tests/test_z.py", second);
    let change = [
        (
            "calc.py",
            &*(project.read("calc.py") + "\ndef twice(a):\n    return 2 * a\n"),
        ),
        (
            "tests/test_z.py",
            &format!("{second}\ndef test_twice():\n    assert calc.twice(2) == 4\n"),
        ),
    ];
    assert_proof(&judge(&project, &change), "new-test");
}

#[test]
fn a_failure_that_goes_away_by_itself_is_no_proof() {
    let mut project = Project::checked_by("test -e warm || { touch warm; false; }");
    project.write(".gitignore", "warm\n");
    let model = Model::answering(vec![edit("old", "new"), text("Done.")]);
    let output = project.using(&model).state(
        &["--planner", "agent", "--mode", "autonomous", "--yes"],
        GOAL,
    );
    assert_proof(&output, "none");
    assert_has(&output.summary(), "now passes without it too");
}

#[test]
fn neither_a_coverage_threshold_nor_an_unexpected_pass_fails_the_old_tests() {
    let settings = json!({ "scripts": { "test": "jest --coverage" }, "jest": { "coverageReporters": [], "coverageThreshold": { "global": { "functions": 100 } } } });
    let old =
        "const { add } = require('../add.js');\ntest('sum', () => expect(add(1, 2)).toBe(3));\n";
    let project = Project::new(&[
        ("package.json", &settings.to_string()),
        ("add.js", GOOD),
        (TEST_FILE, old),
        ("test/data.json", "1\n"),
    ]);
    let new = format!("{old}test('twice', () => expect(require('../add.js').twice(2)).toBe(4));\n");
    let change = [
        ("add.js", &*format!("{GOOD}exports.twice = (a) => 2 * a;\n")),
        (TEST_FILE, &new),
        ("test/data.json", "2\n"),
    ];
    assert_proof(&judge(&project, &change), "new-test");

    let project = python_project();
    project.write(
        "tests/test_calc.py",
        format!(
            "import pytest\n{}\ndef test_other(): pass\n",
            PYTHON_TEST.replace("def ", "@pytest.mark.xfail(strict=True)\ndef ")
        ),
    );
    let lifted = project
        .read("tests/test_calc.py")
        .replace("@pytest.mark.xfail(strict=True)\n", "");
    assert_proof(
        &judge(
            &project,
            &[
                ("calc.py", "def add(a, b):\n    return a + b\n"),
                ("tests/test_calc.py", &lifted),
            ],
        ),
        "new-test",
    );
}

#[test]
fn the_tests_of_a_new_rust_module_are_a_proof_unless_they_only_moved() {
    let module = "pub fn one() -> u8 { 1 }\n#[test]\nfn is_one() { assert_eq!(one(), 1); }\n";
    for (old, proof) in [("#[test]\nfn other() {}\n", "new-test"), (module, "none")] {
        let project = Project::new(&[
            ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n"),
            ("src/lib.rs", old),
        ]);
        let library = format!(
            "pub mod one;\n{}",
            old.replace(module, "pub use one::one;\n")
        );
        assert_proof(
            &judge(
                &project,
                &[("src/lib.rs", &library), ("src/one.rs", module)],
            ),
            proof,
        );
    }
}

#[test]
fn a_run_that_was_cut_short_is_no_success_without_a_proof() {
    let refusal = Answer::status(400, json!({ "error": { "message": "no more" } }));
    for (script, limit, last, outcome, code) in [
        ("true", "9", refusal.clone(), "applied", 1),
        ("true", "2", text("I ran out of requests."), "applied", 1),
        ("true", "9", text("Done."), "verified", 0),
        ("grep -q new note.txt", "9", refusal, "verified", 0),
    ] {
        let model = Model::answering(vec![edit("old", "new"), last]);
        let flags = [
            "--planner",
            "agent",
            "--mode",
            "autonomous",
            "--yes",
            "--max-steps",
            limit,
        ];
        Project::checked_by(script)
            .using(&model)
            .state(&flags, GOAL)
            .assert_ends(outcome, code);
    }
}

#[test]
fn a_weakened_test_is_judged_again_in_the_next_run_of_the_conversation() {
    let mut project = node_project(BAD);
    let tests = project.read(TEST_FILE);
    let mut follow_up = |files: &[(&str, &str)], flags: &[&str]| {
        let model = Model::saying(&[reply(&project, files)]);
        project
            .using(&model)
            .state(&[&["--apply", "--yes"], flags].concat(), GOAL)
    };
    assert_doubted(
        &follow_up(&[(TEST_FILE, &tests.replace("), 3)", "), -1)"))], &[]),
        "as they were",
    );
    assert_doubted(
        &follow_up(&[("README.md", "Sums.\n")], &["--continue"]),
        "A commit accepts the new ones",
    );
    assert_proof(
        &follow_up(&[(TEST_FILE, &tests), ("add.js", GOOD)], &["--continue"]),
        "fixed",
    );
    assert_proof(
        &follow_up(&[("README.md", "Adds.\n")], &["--continue"]),
        "none",
    );
}

#[test]
fn a_rollback_for_old_failures_names_the_way_to_keep_the_change() {
    let mut project = Project::checked_by("false");
    let model = Model::answering(vec![edit("old", "new"), text("Done.")]);
    let output = project.using(&model).state(
        &["--planner", "agent", "--mode", "autonomous", "--yes"],
        GOAL,
    );
    assert_has(
        &output.assert_ends("rolled-back", 1).summary(),
        "--require no-worse",
    );
    assert_has(
        &model.requests()[2].text(),
        "These failures were there before your change",
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_file_that_is_saved_while_the_checks_run_has_them_run_again() {
    let signals = tempfile::tempdir().unwrap();
    let [read, saved] = ["read", "saved"].map(|name| signals.path().join(name));
    let (project, _model) = project(&[edit("old", "new"), text("Done.")]);
    project.write("other.txt", "good\n");
    let wait = format!("touch {read:?}; until test -e {saved:?}; do sleep 0.02; done");
    project.write(
        "check.sh",
        format!(
            "seen=$(cat other.txt); if grep -q new note.txt; then {wait}; fi; test $seen = good"
        ),
    );
    project.configure(json!({ "rollback": { "enabled": false } }));
    let output = std::thread::scope(|scope| {
        let running = scope.spawn(|| {
            project.state(
                &["--planner", "agent", "--mode", "autonomous", "--yes"],
                GOAL,
            )
        });
        crate::support::wait_for("the check", || read.exists());
        project.write("other.txt", "bad\n");
        std::fs::write(&saved, "").unwrap();
        running.join().unwrap()
    });
    output.assert_ends("failing", 1);
}
