//! What the first request holds, and the `context` command that shows it.

use serde_json::{Value, json};

use crate::support::{Model, Project, assert_has, assert_lacks, fenced};

const INVOICE: &str = "function renderInvoice(order) {\n  return order.sum;\n}\n";

/// A project too large to be sent whole, with `script` as its check.
fn large_project(script: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::checked_by(script);
    for part in 0..60 {
        let function =
            |n| format!("function step{part}x{n}(value) {{\n  return value + {n};\n}}\n");
        project.write(
            &format!("src/part{part}.js"),
            (0..60).map(function).collect::<String>(),
        );
    }
    files
        .iter()
        .for_each(|(path, text)| project.write(path, text));
    project
}

fn first_request(project: &mut Project, args: &[&str]) -> String {
    let model = Model::saying(&["No idea."]);
    project.using(&model).run(args);
    model.requests()[0].text()
}

fn shown_paths(project: &Project, args: &[&str]) -> Vec<String> {
    let shown = project
        .run(&[&["context", "--json"], args].concat())
        .assert_code(0)
        .json();
    let path = |excerpt: &Value| excerpt["path"].as_str().unwrap().to_owned();
    let mut paths: Vec<String> = shown["excerpts"]
        .as_array()
        .unwrap()
        .iter()
        .map(path)
        .collect();
    paths.dedup();
    paths
}

#[test]
fn a_real_failing_test_leads_through_re_exports_to_its_subject() {
    let test = "const { total } = require('../lib');\n\
                require('node:test')('adds up', () => require('node:assert').equal(total([2, 3]), 5));\n";
    let files = [
        ("test/cart.test.js", test),
        ("lib/index.js", "module.exports = require('./fold');\n"),
        ("lib/fold.js", "exports.total = (xs) => xs[0] - xs[1];\n"),
    ];
    let mut project = large_project("node --test test/cart.test.js", &files);
    let sent = first_request(&mut project, &["fix the failing tests"]);
    assert_has(&sent, "exports.total = (xs) => xs[0] - xs[1];\n");
    assert_has(&sent, test);
    let shown = project
        .run(&["context", "--checks", "fix the failing tests"])
        .stdout;
    assert_has(&shown, "lib/fold.js:1-1  imported by test/cart.test.js");
}

#[test]
fn an_error_in_the_middle_of_a_long_log_reaches_the_model() {
    let passing = "seq 1 30000 | sed 's/^/ok /'\n";
    let script = format!("{passing}echo \"RangeError: got $((6*7))\"\n{passing}exit 1");
    let sent = first_request(&mut Project::checked_by(&script), &["fix it"]);
    assert_has(&sent, "RangeError: got 42");
    assert_lacks(&sent, "ok 15000");
}

#[test]
fn a_request_stays_within_its_limit_with_long_instructions() {
    let instructions = "Indent with three spaces.\n".repeat(4000);
    let mut project = large_project("true", &[("AGENTS.md", &instructions)]);
    let sent = first_request(&mut project, &["every `step()` returns a wrong `value`"]);
    assert_has(&sent, "Indent with three spaces.");
    assert_has(&sent, "return value +");
    // Of 64 KiB of instructions, 48 come on top of the usual 72.
    assert!(
        (108 << 10..=120 << 10).contains(&sent.len()),
        "{} bytes",
        sent.len()
    );
}

#[test]
fn a_repair_sees_a_file_that_the_patch_created() {
    let create = fenced("--- /dev/null\n+++ b/new.js\n@@ -0,0 +1 @@\n+require('./src/old');\n");
    let model = Model::saying(&[create.as_str(), "No idea."]);
    let script = "test -e new.js && echo 'Error at new.js:1'; exit 1";
    let mut project = large_project(script, &[("src/old.js", "quince();\n")]);
    project.using(&model).apply("make it work");
    let requests = model.requests();
    assert_lacks(&requests[0].text(), "quince");
    assert_has(&requests[1].text(), "quince");
}

#[test]
fn the_command_shows_what_a_run_sends_and_calls_no_model() {
    let model = Model::saying(&["No idea."]);
    let mut project = large_project("touch ran", &[("src/invoice.js", INVOICE)]);
    let goal = "renderInvoice forgets the tax";
    let shown = project.using(&model).run(&["context", goal]);
    assert_has(
        &shown.assert_code(0).stdout,
        &format!("src/invoice.js:1-3  defines renderInvoice\n{INVOICE}"),
    );
    assert!(model.requests().is_empty() && !project.has("ran"));
    assert_has(&first_request(&mut project, &[goal]), INVOICE);
}

#[test]
fn a_named_file_goes_first_and_a_missing_or_secret_one_is_an_error() {
    let project = large_project(
        "true",
        &[
            ("src/invoice.js", INVOICE),
            ("z.odd", "kumquat\n"),
            (".env", "A=b\n"),
        ],
    );
    assert_eq!(
        shown_paths(&project, &["--file", "z.odd", "renderInvoice"]),
        ["z.odd", "src/invoice.js"]
    );
    for (path, cause) in [("gone.js", "does not exist"), (".env", "secrets")] {
        assert_has(
            &project
                .run(&["context", "--file", path, "help"])
                .assert_code(1)
                .stderr,
            cause,
        );
    }
}

#[test]
fn settings_narrow_what_is_sent() {
    let project = large_project(
        "true",
        &[("a/invoice.js", INVOICE), ("b/invoice.ts", INVOICE)],
    );
    for (context, expected) in [
        (json!({}), &["a/invoice.js", "b/invoice.ts"][..]),
        (json!({ "globs": ["*.ts"] }), &["b/invoice.ts"]),
        (json!({ "excludeGlobs": ["a/**"] }), &["b/invoice.ts"]),
        (json!({ "maxFiles": 1 }), &["a/invoice.js"]),
        (json!({ "maxBytes": 150 }), &["a/invoice.js"]),
        (json!({ "enabled": false }), &[]),
    ] {
        project.configure(json!({ "context": context }));
        assert_eq!(
            shown_paths(&project, &["renderInvoice"]),
            expected,
            "{context}"
        );
    }
    assert_eq!(
        shown_paths(&project, &["--file", "b/invoice.ts", "renderInvoice"]),
        ["b/invoice.ts"]
    );
}

#[test]
fn the_command_prints_no_token_and_no_escape() {
    let token = format!("ghp_{}", "Ab3Cd6Ef9Gh2".repeat(3));
    let project = Project::new(&[("a.js", &format!("login('{token}'); // \x1b[2Jdone\n"))]);
    for args in [&["context", "login"][..], &["context", "--json", "login"]] {
        let shown = project.run(args).stdout;
        assert_has(&shown, "login(");
        assert_lacks(&shown, &token);
        assert_lacks(&shown, "\x1b");
    }
}

#[test]
fn the_users_global_ignore_rules_count() {
    let mut project = Project::new(&[
        ("cart.js", "shared();\n"),
        ("cart.mine.js", "personal();\n"),
    ]);
    std::fs::write(project.home.join("ignores"), "*.mine.js\n").unwrap();
    std::fs::write(
        project.home.join(".gitconfig"),
        "[core]\nexcludesFile = ~/ignores\n",
    )
    .unwrap();
    let request = first_request(&mut project, &["what is in the cart"]);
    assert_has(&request, "shared()");
    assert_lacks(&request, "personal()");
}

#[test]
fn instructions_that_are_no_text_get_a_warning_and_a_mistyped_file_its_nearest() {
    let project = Project::new(&[("AGENTS.md", "a\0b\0"), ("src/cart.js", "")]);
    assert_has(
        &project.run(&["what is here"]).text(),
        "AGENTS.md is left out",
    );
    let output = project.run(&["--file", "cart.js", "what is here"]);
    assert_has(&output.assert_code(1).text(), "Nearest: src/cart.js");
}
