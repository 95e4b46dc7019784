//! C and C++ with CMake.

use super::{Reports, Stack};

pub const STACK: Stack = Stack {
    names: &["cmake"],
    dependency_markers: &["CMakeCache.txt"],
    files_with_paths: &["CMakeCache.txt"],
    build_files: &["CMakeLists.txt"],
    changes_examples: |extension, old, new| {
        ["txt", "cmake"].contains(&extension) && lines_about_tests(old) != lines_about_tests(new)
    },
    reports: Reports {
        fileless_programs: &["ctest"],
        ..Reports::NONE
    },
    ..Stack::EMPTY
};

/// A build file in which these change is test setup, and otherwise it is code.
fn lines_about_tests(text: &str) -> Vec<&str> {
    let is_cmake = [
        "add_test",
        "add_executable",
        "add_subdirectory",
        "set_tests_properties",
    ]
    .iter()
    .any(|it| text.contains(it));
    text.lines()
        .filter(|line| is_cmake && line.to_ascii_lowercase().contains("test"))
        .collect()
}
