use detection::testing::{self, command_lines, first_definition};

use super::*;

const FILES: [(&str, &str); 5] = [
    ("settings.gradle.kts", "include(\"app\")"),
    (WRAPPER, ""),
    (
        "app/build.gradle",
        "dependencies {\n  api('unrelated') { a }\n}\ntest { exclude 'Slow*' }",
    ),
    ("samples/settings.gradle", ""),
    ("samples/one/build.gradle", "unrelated"),
];

#[test]
fn a_build_is_tested_from_its_top_by_its_wrapper() {
    for directory in [".", "app"] {
        let profile = testing::detect::<Gradle>(directory, &FILES);
        assert_eq!(command_lines(&profile), ["./gradlew --no-daemon test"]);
        assert_eq!(profile.commands[0].directory, ".");
    }
    let other = testing::detect::<Gradle>("samples/one", &FILES);
    assert_eq!(command_lines(&other), ["gradle --no-daemon test"]);
}

#[test]
fn it_covers_its_subprojects_and_is_defined_by_their_scripts() {
    let profile = testing::detect::<Gradle>(".", &FILES);
    assert_eq!(profile.members, ["app"]);
    let definition = first_definition(&profile);
    assert!(definition.contains("Slow*") && !definition.contains("unrelated"));
}
