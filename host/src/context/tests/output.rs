//! Condensing logs, and comparing the errors of two runs.

use super::log;
use crate::context::{condense, distinct_errors};

/// Each tool, with the lines that a reader of its log cannot do without.
const ESSENTIALS: &[(&str, &[&str])] = &[
    (
        "node",
        &["not ok 2 - sums prices", "-5 == 5", "cart.test.js:8:10"],
    ),
    ("jest", &["TypeError: Cannot read", "src/postal.js:2:25"]),
    ("vitest", &["expected 80 to be 90", "discount.test.ts:5:24"]),
    ("tsc", &["TS2322"]),
    ("eslint", &["src/stock.js", "'delivery' is not defined"]),
    ("rustc", &["E0308", "src/weight.rs:2:5", "found `u32`"]),
    ("panic", &["tests/books.rs:3:5", "left: 7"]),
    ("python", &["average.py\", line 2", "ZeroDivisionError"]),
    ("pytest", &["assert gross(100) == 120", "assert 125 == 120"]),
    ("go", &["TestPostage", "got 4, want 6"]),
    ("go-build", &["undefined: towns"]),
];

#[test]
fn every_error_survives_in_the_middle_of_a_long_log() {
    let noise: String = (0..2000)
        .map(|n| format!("ok {n} - handles an error\nfetched item {n}\n"))
        .collect();
    let output: String = ESSENTIALS
        .iter()
        .flat_map(|(tool, _)| [&noise, log(tool)])
        .chain([&*noise])
        .collect();
    let condensed = condense(&output, 16 * 1024);
    for line in ESSENTIALS.iter().flat_map(|(_, lines)| *lines) {
        assert!(
            condensed.contains(line),
            "{line} is missing from:\n{condensed}"
        );
    }
    assert!(!condensed.contains("handles an error") && !condensed.contains("node:internal"));
}

#[test]
fn a_repeated_error_does_not_crowd_out_a_different_one() {
    let output = [
        log("rustc").repeat(500),
        log("python").to_owned(),
        log("rustc").repeat(500),
    ]
    .concat();
    let condensed = condense(&output, 8192);
    assert!(
        condensed.contains("ZeroDivisionError") && condensed.matches("error[E0308]").count() <= 3,
        "{condensed}"
    );
}

#[test]
fn a_long_line_keeps_its_start_and_its_end() {
    let passing = format!("ok {}", "1 ".repeat(900));
    let output = format!(
        "{}{passing}last words\nbroken pipe\n",
        format!("{passing}\n").repeat(99)
    );
    let condensed = condense(&output, 4096);
    assert!(
        condensed.contains("ok 1 1") && condensed.contains("last words"),
        "{condensed}"
    );
}

#[test]
fn a_short_log_is_left_alone_and_every_budget_is_kept() {
    assert_eq!(condense(log("rustc"), 4096), log("rustc"));
    let output = [log("vitest"), &"é".repeat(9000)].concat();
    for budget in (0..2000).step_by(7) {
        assert!(condense(&output, budget).len() <= budget);
    }
}

#[test]
fn errors_keep_their_identity_when_times_lines_and_totals_change() {
    for (tool, _) in ESSENTIALS {
        let moved = log(tool)
            .replace(":5", ":71")
            .replace("(2,", "(40,")
            .replace(" (4 ms)", "")
            .replace("16ms", "1.2s");
        let moved = moved
            .replace("1 failed", "1 failed, 9 passed")
            .replace("23987", "5")
            .replace("0.00", "3.25");
        let errors = distinct_errors(log(tool));
        assert!(!errors.is_empty(), "{tool}");
        assert_eq!(distinct_errors(&moved), errors, "{tool}");
    }
}

#[test]
fn another_failure_is_another_error_and_a_pass_is_none() {
    for (tool, name) in [
        ("node", "sums prices"),
        ("go", "TestPostage"),
        ("tsc", "TS2322"),
        ("pytest", "test_adds"),
    ] {
        let both = [log(tool), &log(tool).replace(name, "other")].concat();
        assert!(
            distinct_errors(&both).len() > distinct_errors(log(tool)).len(),
            "{tool}"
        );
    }
    assert!(
        distinct_errors("ok 1 - throws an Error\n# fail 0\ntest result: ok. 3 passed; 0 failed\n")
            .is_empty()
    );
}
