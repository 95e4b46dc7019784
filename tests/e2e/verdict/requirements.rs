//! `--check` and `--require`, old failures and flaky tests.

use super::*;
use crate::support::{Model, assert_has, change_note};

const CHANGE: [(&str, &str); 1] = [("note.txt", "new\n")];

#[test]
fn falling_short_sets_the_exit_code_and_rolls_nothing_back() {
    for (script, level, code) in [
        ("true", "verified", 0),
        ("true", "no-worse", 0),
        ("true", "proven", 1),
        ("grep -q new note.txt", "proven", 0),
    ] {
        let mut project = Project::checked_by(script);
        project.replying(&change_note("old", "new"));
        let output = project.state(&["--apply", "--yes", "--require", level], GOAL);
        output.assert_ends("verified", code);
        assert_eq!(project.read("note.txt"), "new\n");
    }
    let unchecked = Project::new(&[("note.txt", "old\n")]);
    let output = apply(&unchecked, &["--require", "verified"], &CHANGE);
    assert_has(&output.assert_ends("applied", 1).summary(), "falls short");
}

#[test]
fn a_typed_check_replaces_the_others_and_needs_no_rule() {
    let project = Project::checked_by("false");
    let flags = [
        "--check",
        "grep -q 'new' note.txt",
        "--check",
        "echo a; false",
    ];
    let output = apply(&project, &flags, &CHANGE);
    assert_proof(&output, "fixed");
    assert_eq!(
        output.commands()[2..],
        ["grep -q new note.txt", "echo a; false"]
    );
    let refused = project.run(&["--check", "echo 'a", GOAL]);
    assert_has(&refused.assert_code(1).stderr, "never closed");
}

#[test]
fn old_failures_cost_no_repair_under_no_worse_and_new_ones_do() {
    let harmless = GOOD.replace("a + b", "b + a");
    for (source, outcome, code, requests) in
        [(&*harmless, "applied", 0, 1), (BAD, "rolled-back", 1, 2)]
    {
        let mut project = node_project(GOOD);
        project.write(
            "test/red.test.js",
            "require('node:test').test('red', () => { throw Date.now(); });",
        );
        let model = Model::saying(&[&*reply(&project, &[("add.js", source)]), "No idea."]);
        let flags = ["--apply", "--yes", "--ci", "--require", "no-worse"];
        project
            .using(&model)
            .state(&flags, GOAL)
            .assert_ends(outcome, code);
        assert_eq!(model.requests().len(), requests);
    }
}

#[test]
fn a_test_that_flips_is_held_against_the_change_unless_it_flips_on_the_old_code() {
    for (fails_at, is_verified) in [("size === 2", false), ("size % 2 === 0", true)] {
        // A side tree would hide a counter within the project.
        let (project, counter) = (node_project(GOOD), tempfile::NamedTempFile::new().unwrap());
        let runs = counter.path();
        let test = format!(
            "const fs = require('fs');
require('node:test').test('moody', () => {{
  fs.appendFileSync({runs:?}, '.');
  if (fs.statSync({runs:?}).{fails_at}) throw new Error('not now');
}});"
        );
        project.write("test/moody.test.js", test);
        let output = judge(&project, &[("add.js", &GOOD.replace("a + b", "b + a"))]);
        if is_verified {
            assert_proof(&output, "none");
            assert_has(
                &output.summary(),
                "Flaky: npm test gave two results for the same files: test/moody.test.js > moody.",
            );
        } else {
            assert_doubted(
                &output,
                "failed once on the new code, and never on the old: test/moody.test.js > moody",
            );
        }
    }
}

#[test]
fn a_failing_test_that_was_only_skipped_is_sent_back_for_repair() {
    let mut project = node_project(BAD);
    let (tests, skipping) = (
        project.read(TEST_FILE),
        format!("{ZERO}{}", SUM.replace("test(", "test.skip(")),
    );
    let first = reply(&project, &[(TEST_FILE, &skipping)]);
    project.write(TEST_FILE, skipping);
    let second = reply(&project, &[(TEST_FILE, &tests), ("add.js", GOOD)]);
    project.write(TEST_FILE, tests);
    let model = Model::saying(&[first, second]);
    assert_proof(&project.using(&model).apply(GOAL), "fixed");
    assert_has(
        &model.requests()[1].text(),
        "no longer run: test/add.test.js > sum",
    );
}
