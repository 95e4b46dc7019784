use detection::testing::{self, Files, command_lines, first_definition};

use super::*;

fn lines(text: &str) -> Vec<String> {
    let profiles = Make::detect(&testing::request("."), &Files(&[("Makefile", text)])).unwrap();
    profiles.iter().flat_map(command_lines).collect()
}

#[test]
fn test_comes_before_check() {
    assert_eq!(
        lines("check:\n\ta\nlint test:: b\n"),
        ["make test", "make lint"]
    );
    assert_eq!(lines("all \\\r\n check: ; ./run\r\n"), ["make check"]);
    assert_eq!(lines("test: $(SOURCES:.c=.o)\n"), ["make test"]);
}

#[test]
fn what_only_looks_like_a_target_is_none() {
    for text in [
        "test := a\n",
        "test ::= a\n",
        "A = test: b\n",
        "test: A = b\n",
        "# test:\n\ta\n",
        ".PHONY: test\ntest:\n",
        "all:\n\ttest: a\n",
        "define T\ntest:\n\ta\nendef\n",
        "test: stage\nstage: deploy-all\ndeploy-all:\n\ta\n",
    ] {
        assert!(lines(text).is_empty(), "{text}");
    }
}

#[test]
fn a_folder_named_like_the_target_does_not_stand_for_it() {
    let first = |text| {
        command_lines(&testing::detect::<Make>(
            ".",
            &[("Makefile", text), ("test/a.c", "")],
        ))
    };
    assert_eq!(first("test:\n\ta\n"), ["make test --always-make"]);
    assert_eq!(first("test:\n\ta\n.PHONY: all test\n"), ["make test"]);
}

#[test]
fn the_definition_follows_prerequisites_into_included_files() {
    let files = [
        (
            "Makefile",
            "include mk/a.mk\ntest: unit\nother:\n\tunrelated\n",
        ),
        (
            "mk/a.mk",
            "include Makefile\nunit: test\nifdef A\n\t@./run.sh\nendif\n",
        ),
    ];
    let definition = first_definition(&testing::detect::<Make>(".", &files));
    assert!(definition.contains("\n./run.sh") && !definition.contains("unrelated"));
}
