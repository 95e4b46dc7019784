use detection::testing::{command_lines, detect};

use super::*;

#[test]
fn tests_are_switched_on_and_run_where_ctest_is_enabled() {
    let lists = "\u{feff}PROJECT (a)\r\noption(A_BUILD_TESTS \"\" OFF)\r\noption(A_FUZZ_TESTS \"\" OFF)\r\n  include( CTest )\r\n";
    let lines = command_lines(&detect::<CMake>(".", &[(LISTS, lists)]));
    assert!(
        lines[0].ends_with(
            "-DBUILD_TESTING=ON -DA_BUILD_TESTS=ON --test-command ctest --output-on-failure"
        ),
        "{lines:?}"
    );
}

#[test]
fn a_project_without_tests_is_only_built() {
    let profile = detect::<CMake>(".", &[(LISTS, "project(a)\n# enable_testing()\n")]);
    assert_eq!(profile.commands[0].kind, CommandKind::Build);
}
