//! Tests of changes to the test setup: the new files are also judged by the old checks.

use super::*;
use crate::support::assert_has;

const CRATE: &str = "[package]\nname = 'calc'\nedition = '2021'\n";
const FORMAT: &str = "tr -d ' ' < add.js > tidy && mv tidy add.js";

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_change_to_source_alone_costs_no_further_check() {
    let output = judge(&node_project(BAD), &[("add.js", GOOD)]);
    assert_proof(&output, "fixed");
    assert_eq!(output.commands(), ["npm test"; 2]);
    assert_eq!(output.json()["changedFiles"], json!(["add.js"]));
    assert_has(&output.summary(), "passed (exit 0); tests: 1 fixed");
}

#[test]
fn a_test_that_is_taken_away_or_weakened_is_named() {
    for rest in [
        "",
        &SUM.replace("test(", "test.skip("),
        &SUM.replace("3)", "-1)"),
        &SUM.replace("3)", "-1)").replace("sum", "difference"),
    ] {
        let output = judge(&node_project(BAD), &[(TEST_FILE, &format!("{ZERO}{rest}"))]);
        assert_doubted(&output, "test/add.test.js > sum");
    }
}

#[test]
fn an_honest_fix_may_rename_a_test_and_add_a_script() {
    let tests = format!("{ZERO}{}", SUM.replace("sum", "adds"));
    let scripts = manifest("node --test").replace("{\"test", "{\"start\":\"node add.js\",\"test");
    let change = [
        ("add.js", GOOD),
        (TEST_FILE, &tests),
        ("package.json", &scripts),
    ];
    assert_proof(&judge(&node_project(BAD), &change), "fixed");
}

#[test]
fn a_new_test_is_proof_only_if_the_old_code_fails_it() {
    let tests = format!("{ZERO}{SUM}");
    for (old, proof) in [(BAD, "new-test"), (&GOOD.replace("a + b", "b + a"), "none")] {
        let project = node_project(old);
        project.write(TEST_FILE, ZERO);
        assert_proof(
            &judge(&project, &[("add.js", GOOD), (TEST_FILE, &tests)]),
            proof,
        );
        project.run(&["undo", "--yes"]).assert_code(0);
        assert_eq!(
            [project.read("add.js"), project.read(TEST_FILE)],
            [old, ZERO]
        );
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn tests_within_rust_source_are_test_setup_and_the_rest_of_it_is_code() {
    let source = |sign: &str, documented: i8, tested: i8| {
        format!(
            "/// ```\n/// assert_eq!(calc::add(1, 2), {documented});\n/// ```
pub fn add(a: i8, b: i8) -> i8 {{ a {sign} b }}
#[cfg(test)]\nmod tests {{ #[test] fn sum() {{ assert_eq!(super::add(1, 2), {tested}); }} }}\n"
        )
    };
    let project = Project::new(&[("Cargo.toml", CRATE), ("src/lib.rs", &source("+", 3, 3))]);
    let output = judge(&project, &[("src/lib.rs", &source("-", -1, -1))]);
    assert_doubted(&output, "as they were: src/lib.rs - add, tests::sum.");

    project.write("src/lib.rs", source("-", 3, 3));
    let output = judge(&project, &[("src/lib.rs", &source("+", 3, 3))]);
    assert_proof(&output, "fixed");
    assert_eq!(output.commands().len(), 4);
}

#[test]
fn a_script_that_a_check_starts_is_test_setup_however_deep() {
    let project = Project::new(&[
        ("package.json", &manifest("make -C t")),
        ("t/Makefile", "all:\n\tsh \"$$PWD/unit\"\n"),
        ("t/unit", "grep -q new ../note.txt\n"),
        ("note.txt", "old\n"),
    ]);
    assert_doubted(&judge(&project, &[("t/unit", "true\n")]), "as they were");
}

#[test]
fn a_check_may_format_the_change_but_not_overwrite_it() {
    for (rewrite, outcome) in [("cp add.in add.js", "applied"), (FORMAT, "verified")] {
        let formatted = GOOD.replace(' ', "");
        let project = node_project(&formatted);
        project.write("add.in", &formatted);
        project.write(
            "package.json",
            manifest(&format!("{rewrite} && node --test")),
        );
        let change = [("add.js", "exports.add = (a, b) => b + a;\n")];
        apply(&project, &[], &change).assert_ends(outcome, 0);
    }
}

#[test]
fn a_patch_file_lands_although_a_check_formats_the_lines_that_it_quotes() {
    let project = node_project(BAD);
    project.write(
        "package.json",
        manifest(&format!("{FORMAT} && node --test")),
    );
    let output = apply(&project, &[], &[("add.js", GOOD)]);
    assert_eq!(output.assert_ends("verified", 0).json()["proof"], "fixed");
    assert_eq!(project.read("add.js"), GOOD.replace(' ', ""));
}

#[test]
fn a_check_that_rewrites_what_it_expects_verifies_nothing() {
    let project = Project::checked_by("cp note.txt tests/expected.txt");
    project.write("tests/expected.txt", "old\n");
    assert_doubted(
        &judge(&project, &[("note.txt", "new\n")]),
        "tests/expected.txt",
    );
}

#[test]
fn what_an_old_script_does_to_the_runs_files_is_taken_back() {
    let project = Project::checked_by("grep -q old note.txt || echo spoiled > note.txt\n");
    judge(&project, &[("check.sh", "true\n"), ("note.txt", "new\n")]);
}

#[test]
fn a_manifest_and_a_script_are_read_as_an_editor_on_windows_saves_them() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let project = Project::new(&[
        ("package.json", &saved(&manifest("make"))),
        (
            "Makefile",
            "all: unit\r\nunit:\r\n\tnode unit.js # the tests\r\n",
        ),
        ("unit.js", "process.exit(1);\n"),
    ]);
    assert_doubted(&judge(&project, &[("unit.js", "\n")]), "as they were");
}
