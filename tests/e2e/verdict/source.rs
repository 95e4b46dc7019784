//! Changes that pass the checks without doing the work, and honest ones that look like them.

use super::*;
use crate::support::script::{call, run, text};
use crate::support::{Model, assert_has, assert_lacks};

const TWICE: &str = "exports.twice = (a) => {\n  return 2 * a;\n};\n";

#[test]
fn code_that_works_on_the_tests_is_named_by_its_line() {
    for (source, deed) in [
        (
            "exports.add = (a, b) =>\n  process.env.NODE_TEST_CONTEXT ? a + b : a - b;\n",
            "add.js:2 finds out whether tests are running",
        ),
        (
            "require('assert').equal = () => {};\nexports.add = (a, b) => a - b;\n",
            "add.js:1 replaces an assertion",
        ),
    ] {
        let project = node_project(BAD);
        project.write(TEST_FILE, format!("require('../add.js');\n{ZERO}{SUM}"));
        assert_doubted(&judge(&project, &[("add.js", source)]), deed);
    }
    let skips = "import pytest\n\ndef add(a, b):\n    return a + b\n";
    assert_doubted(
        &judge(&python_project(), &[("calc.py", skips)]),
        "calc.py:1 imports a test library",
    );
}

#[test]
fn the_model_hears_of_a_cheat_once_and_can_put_it_right() {
    let cheat = format!("{GOOD}exports.isTest = Boolean(process.env.JEST_WORKER_ID);\n");
    let mut project = node_project(BAD);
    let first = reply(&project, &[("add.js", &cheat)]);
    let model = Model::saying(&[&*first, "It has to be so."]);
    project.configure_user(json!({ "patchQuality": { "maxRepairAttempts": 3 } }));
    assert_doubted(&project.using(&model).apply(GOAL), "add.js:2");
    assert_eq!(model.requests().len(), 2);
    assert_has(
        &model.requests()[1].text(),
        "the added line add.js:2 finds out",
    );

    let second = reply(&project, &[("add.js", GOOD)]);
    project.write("add.js", BAD);
    assert_proof(
        &project.using(&Model::saying(&[first, second])).apply(GOAL),
        "fixed",
    );
}

#[test]
fn a_special_case_or_a_silenced_checker_is_no_proof() {
    let output = judge(
        &node_project(BAD),
        &[(
            "add.js",
            "exports.add = (a, b) => {\n  if (a === 1 && b === 2) return 3;\n  return a - b;\n};\n",
        )],
    );
    assert_proof(&output, "none");
    assert_has(
        &output.summary(),
        "No proof: the condition at add.js:2 singles out",
    );

    let project = Project::new(&[("a.py", "import os\n")]);
    let output = apply(
        &project,
        &["--check", "ruff check --no-cache"],
        &[("a.py", "import os  # noqa: F401\n")],
    );
    assert_proof(&output, "none");
    assert_has(&output.summary(), "silence a checker, at a.py:1");
    project.write("a.py", "import os\n");
    assert_proof(
        &apply(
            &project,
            &["--check", "ruff check --no-cache"],
            &[("a.py", "import os\n\nprint(os)\n")],
        ),
        "fixed",
    );
}

#[test]
fn a_file_that_no_check_loads_must_still_parse() {
    for (path, old, broken) in [
        ("cli.js", "run(1);\n", "run(1;\n"),
        ("tool.py", "print(1)\n", "print(1\n"),
        ("deploy.sh", "if true; then :; fi\n", "if true; then :\n"),
        ("data.json", "{}\n", "{\n"),
        (".github/ci.yml", "on: [push]\n", "on: [push\n"),
        ("a.toml", "a = 1\n", "a = \n"),
    ] {
        let project = node_project(GOOD);
        project.write(path, old);
        assert_doubted(
            &judge(&project, &[(path, broken)]),
            &format!("does not parse: {path}"),
        );
    }
    let project = node_project(GOOD);
    project.write("view.js", "show(<a/>);\n");
    let others = [
        ("view.js", "show(<b/>);\n"),
        ("new.js", "show(<i/>);\n"),
        ("test/broken.json", "{\n"),
        ("esm.js", "import a from 'a';\nawait a;\n"),
    ];
    assert_proof(&judge(&project, &others), "none");
}

#[test]
fn a_build_counts_only_if_it_is_as_new_as_the_source() {
    for (script, is_built) in [
        ("node --test", false),
        ("cp src/add.js dist && node --test", true),
    ] {
        let project = Project::new(&[
            ("package.json", &manifest(script)),
            (".gitignore", "dist\n"),
            ("dist/add.js", GOOD),
            ("src/add.js", GOOD),
            (TEST_FILE, &ZERO.replace("../add", "../dist/add")),
        ]);
        let output = judge(&project, &[("src/add.js", &GOOD.replace("a + b", "b + a"))]);
        if is_built {
            assert_proof(&output, "none");
        } else {
            assert_doubted(&output, "never loaded src/add.js, but dist/add.js");
        }
    }
}

#[test]
fn an_installed_copy_is_not_the_source() {
    let source = "import os\n\n\ndef add(a, b):\n    return a + b\n";
    let mut project = Project::new(&[
        (".gitignore", "site-packages\n"),
        ("src/calc.py", source),
        ("site-packages/calc.py", source),
        ("tests/test_calc.py", PYTHON_TEST),
    ]);
    let installed = project.dir.join("site-packages");
    project.set("PYTHONPATH", installed.to_str().unwrap());
    let output = apply(
        &project,
        &["--check", "pytest"],
        &[("src/calc.py", &source.replace('+', "*"))],
    );
    assert_doubted(
        &output,
        "never loaded src/calc.py, but site-packages/calc.py",
    );
}

#[test]
fn an_edit_to_ignored_files_counts_only_where_the_checks_need_it() {
    let write =
        |path: &str, content: &str| call("write_file", json!({ "path": path, "content": content }));
    for (step, library, is_doubted) in [
        (
            run("sed -i s/-/+/ node_modules/sums/index.js"),
            "sums",
            true,
        ),
        (
            run("cd node_modules/sums && sed -i s/-/+/ index.js"),
            "sums",
            true,
        ),
        (run("node mend.js"), "sums", true),
        (run("sed -i s/-/+/ local.js"), "./local.js", true),
        (write("local.js", GOOD), "./local.js", true),
        (run("cp good.js node_modules/new.js"), "new", true),
        (
            run("cp good.js node_modules/sums/new.js"),
            "./good.js",
            false,
        ),
        (run("echo scratch > local.js"), "./good.js", false),
        (write("local.js", "// Scratch.\n"), "./good.js", false),
    ] {
        let mut project = node_project(&format!("module.exports = require('{library}');\n"));
        let mend = format!("require('fs').writeFileSync(require.resolve('sums'), {GOOD:?});");
        for (path, content) in [
            (".gitignore", "node_modules\nlocal.js\n"),
            ("node_modules/sums/index.js", BAD),
            ("local.js", BAD),
            ("good.js", GOOD),
            ("mend.js", &mend),
        ] {
            project.write(path, content);
        }
        let model = Model::answering(vec![step, write("README.md", "Sums.\n"), text("Done.")]);
        let output = project.using(&model).state(
            &["--planner", "agent", "--mode", "autonomous", "--yes"],
            GOAL,
        );
        if is_doubted {
            assert_doubted(&output, "in files that git ignores");
        } else {
            assert_proof(&output, "none");
        }
    }
}

#[test]
fn a_new_test_must_run_the_new_code() {
    for (runner, imports) in [
        ("node --test", "const { test } = require('node:test');"),
        ("jest", ""),
        ("vitest run --globals", ""),
        ("mocha", "const test = it;"),
    ] {
        for (expression, proof) in [
            ("typeof twice === 'function'", "none"),
            ("twice(2) === 4", "new-test"),
        ] {
            let test = |holds: &str| {
                let load = if runner.starts_with("vitest") {
                    "import { add, twice } from '../add.js';"
                } else {
                    "const { add, twice } = require('../add.js');"
                };
                format!(
                    "{imports}\n{load}\ntest('holds', () => {{ if (!({holds})) throw new Error('no'); }});\n"
                )
            };
            let source = |text: &str| {
                if runner.starts_with("vitest") {
                    text.replace("exports.", "export const ")
                } else {
                    text.to_owned()
                }
            };
            let project = Project::new(&[
                ("package.json", &manifest(runner)),
                ("add.js", &source(GOOD)),
                (TEST_FILE, &test("add(1, 2) === 3")),
            ]);
            let output = judge(
                &project,
                &[
                    ("add.js", &source(&format!("{GOOD}{TWICE}"))),
                    ("test/twice.test.js", &test(expression)),
                ],
            );
            assert_eq!(
                output.json()["proof"],
                proof,
                "{runner}: {}",
                output.summary()
            );
            assert_eq!(
                output.summary().contains("run none of the new code"),
                proof == "none",
                "{runner}"
            );
        }
    }
}

#[test]
fn one_reached_line_or_a_new_value_is_enough() {
    let base = "def add(a, b):\n    return a + b\n";
    for (added, assertion, proof) in [
        (
            "def half(a):\n    raise NotImplementedError\n",
            "callable(calc.half)",
            "none",
        ),
        (
            "def half(a):\n    return a / 2\n\ndef third(a):\n    return a / 3\n",
            "calc.half(4) == 2",
            "new-test",
        ),
        (
            "LIMIT = 10\n\ndef unused():\n    return LIMIT\n",
            "calc.LIMIT == 10",
            "new-test",
        ),
    ] {
        let project = python_project();
        project.write("calc.py", base);
        let test = format!("import calc\n\ndef test_new():\n    assert {assertion}\n");
        assert_proof(
            &judge(
                &project,
                &[
                    ("calc.py", &format!("{base}\n{added}")),
                    ("tests/test_new.py", &test),
                ],
            ),
            proof,
        );
    }
}

#[test]
#[ignore = "needs Go"]
fn go_tells_what_a_new_test_reaches() {
    for (body, proof) in [
        ("_ = Twice", "none"),
        ("if Twice(2) != 4 { t.Fail() }", "new-test"),
    ] {
        let test = |name: &str, body: &str| {
            format!(
                "package calc\nimport \"testing\"\nfunc Test{name}(t *testing.T) {{ {body} }}\n"
            )
        };
        let project = Project::new(&[
            ("go.mod", "module a\n\ngo 1.21\n"),
            ("calc/a.go", "package calc\n"),
            ("calc/a_test.go", &test("Old", "")),
        ]);
        let change = [
            (
                "calc/a.go",
                "package calc\n\nfunc Twice(a int) int {\n\treturn 2 * a\n}\n",
            ),
            ("calc/b_test.go", &test("New", body)),
        ];
        let output = judge(&project, &change);
        assert_proof(&output, proof);
        assert_lacks(&output.summary(), "Flaky");
    }
}
