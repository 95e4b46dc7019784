use detection::testing::{self, command_lines, first_definition};

use super::*;

const FILES: [(&str, &str); 5] = [
    (
        MANIFEST,
        "<?xml version='1.0'?>\r\n<project xmlns='x'><modules><module> libs </module>\
         <!-- <module>old</module> --></modules><dependencies><a>unrelated</a></dependencies>\
         <properties><junit.version>unrelated</junit.version></properties></project>",
    ),
    (WRAPPER, ""),
    (
        "libs/pom.xml",
        "<project><modules><module>core/pom.xml</module><module>..</module></modules></project>",
    ),
    (
        "libs/core/pom.xml",
        "<project><properties><skipTests>true</skipTests></properties></project>",
    ),
    ("old/pom.xml", "<project"),
];

#[test]
fn the_top_covers_its_modules_and_theirs() {
    let profile = testing::detect::<Maven>(".", &FILES);
    assert_eq!(command_lines(&profile), ["./mvnw --batch-mode test"]);
    assert_eq!(profile.members, ["libs", "libs/core"]);
    let definition = first_definition(&profile);
    assert!(definition.contains("skipTests") && !definition.contains("unrelated"));
}

#[test]
fn a_module_is_tested_from_the_top_with_what_it_needs() {
    let module = testing::detect::<Maven>("libs/core", &FILES);
    let expected = "./mvnw --batch-mode --projects=libs/core --also-make test";
    assert_eq!(command_lines(&module), [expected]);
    assert_eq!(module.commands[0].directory, ".");
    let unlisted = testing::detect::<Maven>("old", &FILES);
    assert_eq!(command_lines(&unlisted), ["mvn --batch-mode test"]);
}
