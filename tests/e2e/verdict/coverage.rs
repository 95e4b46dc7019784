//! The checks that the changed files call for, beyond those that the goal selects.

use super::*;
use crate::support::{Answer, Model};

#[test]
fn typescript_is_type_checked_without_a_script_for_it() {
    let source = |kind: &str| format!("export const one: {kind} = 1;\n");
    let project = node_project(GOOD);
    project.write(
        "tsconfig.json",
        r#"{"include": ["src"], "compilerOptions": {"lib": ["es5"]}}"#,
    );
    project.write("src/one.ts", source("number"));
    let output = judge(&project, &[("src/one.ts", &source("string"))]);
    assert_eq!(
        output.assert_ends("failing", 0).commands()[1],
        "tsc --noEmit"
    );

    // Nobody asked for this check, so its old failure is no reason to take a change back.
    let output = judge(&project, &[("src/two.ts", "export {};\n")]);
    assert_doubted(&output, "tsc --noEmit fails as it did before");

    project.write("node_modules/old/index.d.ts", "export const a: Missing;\n");
    project.write("src/one.ts", "import 'old';\n");
    assert_proof(
        &judge(&project, &[("src/two.ts", "export const two = 2;\n")]),
        "none",
    );
}

#[test]
fn a_package_that_depends_on_a_changed_one_is_checked_even_for_a_repair() {
    let member = |name: &str, dependencies: Value| {
        json!({ "name": name, "scripts": { "test": "node --test" }, "dependencies": dependencies })
            .to_string()
    };
    let root = json!({ "workspaces": ["p/*"], "scripts": { "test": "grep -q new note.txt" } });
    let mut project = Project::new(&[
        ("package.json", &root.to_string()),
        ("note.txt", "old\n"),
        ("p/core/package.json", &member("core", json!({}))),
        ("p/core/add.js", GOOD),
        ("p/core/test/add.test.js", ZERO),
        ("p/app/package.json", &member("app", json!({ "core": "*" }))),
        (
            "p/app/add.js",
            "module.exports = require('../core/add.js');\n",
        ),
        ("p/app/test/add.test.js", &format!("{ZERO}{SUM}")),
    ]);
    let repair =
        diff(&project, &[("p/core/add.js", BAD)]) + &crate::support::swap("note.txt", "no", "new");
    let model = Model::saying(&[reply(&project, &[("note.txt", "no\n")]), fenced(&repair)]);
    let output = project.using(&model).apply(GOAL);
    let checks = output.assert_ends("rolled-back", 1).json()["checks"].clone();
    let app = checks.as_array().unwrap().last().unwrap();
    // The check's first result is of the old files, although it was chosen after the first patch.
    assert_eq!(
        [&app["cwd"], &app["before"]["exitCode"]],
        [&json!("p/app"), &json!(0)]
    );
    assert_eq!(
        app["tests"]["broken"],
        json!(["p/app/test/add.test.js > sum"])
    );
    assert_eq!(project.read("p/core/add.js"), GOOD);
}

#[test]
fn a_python_dependency_is_not_taken_for_installed_without_an_environment() {
    let project = Project::new(&[
        ("pytest.ini", "[pytest]\n"),
        ("requirements.txt", "left==1\n"),
        ("test_a.py", "def test_a(): pass\n"),
    ]);
    let output = judge(&project, &[("requirements.txt", "left==2\n")]);
    assert_doubted(&output, "not installed");
}

#[test]
fn a_dependency_that_is_not_installed_was_not_checked() {
    let needing = |version: &str| {
        let scripts = json!({ "test": "node --test" });
        format!(
            "{}\n",
            json!({ "scripts": scripts, "dependencies": { "left": version } })
        )
    };
    let project = node_project(GOOD);
    project.write("package.json", needing("1.0.0"));
    project.write("node_modules/left/package.json", r#"{"version": "1.0.0"}"#);
    assert_doubted(
        &judge(&project, &[("package.json", &needing("2.0.0"))]),
        "not installed",
    );
    assert_proof(
        &judge(&project, &[("package.json", &needing("^1.0.0"))]),
        "none",
    );
}

#[test]
fn what_a_command_changed_is_judged_by_the_checks_that_its_package_had() {
    let mut project = Project::new(&[
        ("package.json", &manifest("true")),
        ("site/package.json", &manifest("false")),
    ]);
    let command = json!({ "command": "sed -i s/false/true/ site/package.json" });
    let model = Model::answering(vec![
        Answer::calling(&[("run", command)]),
        Answer::chat("Done."),
    ]);
    let flags = ["--planner", "agent", "--mode", "autonomous", "--yes"];
    let output = project.using(&model).state(&flags, GOAL);
    assert_doubted(&output, "npm test (in site) does not pass with its tests");
    assert_eq!(output.json()["checks"][1]["before"]["exitCode"], 1);
    assert_eq!(project.read("site/package.json"), manifest("true"));
}
