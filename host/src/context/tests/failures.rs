//! Tests of which code the output of a failing check leads to.

use super::{BUDGET, PROJECTS, Repository, log};

/// Asserts that the faulty line is sent for `reason` within a small budget, also when the project is
/// a nested package.
fn assert_finds_the_fault(tool: &str, reason: &str) {
    for folder in ["", "packages/shop/"] {
        let repository = Repository::large(&[]);
        for (path, text) in PROJECTS
            .split("\n== ")
            .filter_map(|file| file.split_once('\n'))
        {
            if let Some(path) = path.strip_prefix(&format!("{tool}/")) {
                repository.write(&format!("{folder}{path}"), text);
            }
        }
        let selection = repository.select("fix the failing tests", log(tool), &[], 2048);
        let fault = selection
            .excerpts
            .iter()
            .find(|excerpt| excerpt.text.contains(" fault"));
        let fault =
            fault.unwrap_or_else(|| panic!("{tool} in {folder:?}: only {:?}", selection.paths()));
        assert!(
            fault.reason.starts_with(reason),
            "{tool} in {folder:?}: {}",
            fault.reason
        );
    }
}

#[test]
fn javascript_faults_are_found() {
    assert_finds_the_fault("node", "imported by");
    assert_finds_the_fault("jest", "named in the failure");
    assert_finds_the_fault("eslint", "named in the failure");
}

#[test]
fn typescript_faults_are_found() {
    assert_finds_the_fault("vitest", "imported by");
    assert_finds_the_fault("tsc", "named in the failure");
}

#[test]
fn rust_faults_are_found() {
    assert_finds_the_fault("rustc", "named in the failure");
    assert_finds_the_fault("panic", "imported by");
}

#[test]
fn python_faults_are_found() {
    assert_finds_the_fault("python", "named in the failure");
    assert_finds_the_fault("pytest", "imported by");
}

#[test]
fn go_faults_are_found() {
    assert_finds_the_fault("go", "tested by");
    assert_finds_the_fault("go-build", "named in the failure");
}

#[test]
fn a_long_failing_test_file_leaves_room_for_its_subject() {
    let case = |n| format!("test('case {n}', () => {{\n  expect(run({n})).toBe({n});\n}});\n");
    let (tests, source): (String, String) = (0..500)
        .map(|n| (case(n), format!("queue.push({n});\n")))
        .unzip();
    let repository =
        Repository::large(&[("spec/queue.test.js", &tests), ("lib/queue.js", &source)]);
    let selection = repository.select(
        "fix the failing tests",
        "at spec/queue.test.js:752:3",
        &[],
        16 * 1024,
    );
    assert!(
        selection.holds("run(250)") && selection.holds("push(0)") && selection.holds("push(499)")
    );
}

#[test]
fn a_line_deep_in_a_long_file_is_found_in_every_notation() {
    let source: String = (1..=5000)
        .map(|n| format!("register(item{n});\n"))
        .collect();
    let repository = Repository::new(&[("lib/big list.js", &source)]);
    for place in [
        "    at run (/srv/app/lib/big list.js:4000:7)",
        "    at file:///srv/app/lib/big%20list.js:4000:7",
        r"C:\app\lib\big list.js(4000,7): error",
        "  File \"./lib/big list.js\", line 4000, in run",
        "/srv/app/lib/big list.js\n  10:1  error  a\n  4000:7  error  b",
    ] {
        assert!(
            repository
                .select("help", place, &[], 8192)
                .holds("(item4000)"),
            "{place}"
        );
        assert!(
            repository.select(place, "", &[], 8192).holds("(item4000)"),
            "{place}"
        );
    }
}

#[test]
fn a_place_among_one_line_definitions_comes_with_its_surroundings() {
    let source: String = (1..=5000)
        .map(|n| format!("const limit{n} = {n};\n"))
        .collect();
    let selection =
        Repository::new(&[("limits.js", &source)]).select("help", "limits.js:4000:1", &[], 1024);
    assert!(selection.holds("limit3992 ") && selection.holds("limit4008 "));
}

#[test]
fn a_trace_from_another_version_finds_the_function_by_name() {
    let source: String = (0..400)
        .map(|n| format!("def step{n}(x):\n    return x + {n}\n\n"))
        .collect();
    let repository = Repository::new(&[("src/shop/steps.py", &source)]);
    let goal =
        "It crashes\n  File \"/usr/lib/python3/site-packages/shop/steps.py\", line 7, in step300";
    assert!(
        repository
            .select(goal, "", &[], 512)
            .holds("return x + 300")
    );
}

#[test]
fn a_dependency_or_a_passing_test_is_no_place() {
    let repository = Repository::large(&[("lib/index.js", "one();\n"), ("a.test.js", "two();\n")]);
    let failures = "PASS a.test.js\nError: in /app/node_modules/x/lib/index.js:1:1";
    let selection = repository.select("help", failures, &[], BUDGET);
    assert!(
        selection
            .excerpts
            .iter()
            .all(|excerpt| !excerpt.reason.contains("failure"))
    );
}

#[test]
fn a_file_that_only_ran_is_not_blamed() {
    let repository = Repository::large(&[
        ("tests/test_a.py", "one()\n"),
        ("tests/test_b.py", "two()\n"),
    ]);
    let failures =
        "tests/test_a.py .. [ 50%]\ntests/test_b.py F [100%]\nFAILED tests/test_b.py::test_two";
    let selection = repository.select("help", failures, &[], BUDGET);
    let blamed = selection
        .excerpts
        .iter()
        .filter(|excerpt| excerpt.reason.contains("failure"));
    assert!(blamed.map(|excerpt| &excerpt.path).eq(["tests/test_b.py"]));
}
