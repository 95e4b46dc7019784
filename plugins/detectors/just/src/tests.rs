use detection::testing::{self, Files, command_lines, first_definition};

use super::*;

fn lines(text: &str) -> Vec<String> {
    let profiles = Just::detect(&testing::request("."), &Files(&[("justfile", text)])).unwrap();
    profiles.iter().flat_map(command_lines).collect()
}

#[test]
fn a_recipe_that_runs_by_its_name_alone_is_a_check() {
    for text in [
        "test:\r\n  a\r\n",
        "@test *args: # all\n  a\n",
        "test url='http://a' +rest='':\n  a\n",
        "test filter = \"\":\n  a\n",
        "[group('confirm')]\ntest: (unit 'a')\n",
        "alias test := t\nt:\n  a\n",
    ] {
        assert_eq!(lines(text), ["just test"], "{text}");
    }
}

#[test]
fn one_that_needs_input_or_ships_is_none() {
    for text in [
        "test := 'a'\n",
        "test name:\n  a\n",
        "test +names:\n  a\n",
        "[confirm]\n[unix]\ntest:\n  a\n",
        "test: && publish\n  a\npublish:\n  b\n",
    ] {
        assert!(lines(text).is_empty(), "{text}");
    }
    assert_eq!(lines("test name:\n  a\ncheck:\n  b\n"), ["just check"]);
}

#[test]
fn the_definition_follows_dependencies_into_imports() {
    let files = [
        (
            ".justfile",
            "import 'ci.just'\ntest: unit\nother:\n  unrelated\n",
        ),
        ("ci.just", "unit:\n  @sh run.sh\n"),
    ];
    let definition = first_definition(&testing::detect::<Just>(".", &files));
    assert!(definition.contains("\nsh run.sh") && !definition.contains("unrelated"));
}
