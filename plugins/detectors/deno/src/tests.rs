use detection::testing::{self, command_lines, first_definition};

use super::*;

fn detect(directory: &str, files: &[(&str, &str)]) -> Profile {
    testing::detect::<Deno>(directory, files)
}

#[test]
fn tasks_come_before_denos_own_tools() {
    let config = r#"{ /* ours */ "tasks": {"test": {"command": "deno test -A", "dependencies": ["gen"]},
        "gen": "generate", "dev": "unrelated", "deploy:ci": "x",}, }"#;
    let profile = detect(".", &[("deno.jsonc", config), ("a_test.ts", "")]);
    assert_eq!(
        command_lines(&profile),
        ["deno task test", "deno check --no-lock .", "deno lint"]
    );
    let definition = first_definition(&profile);
    assert!(definition.contains("generate") && !definition.contains("unrelated"));
}

#[test]
fn the_test_runner_needs_a_test_file() {
    let first = |file| command_lines(&detect(".", &[("deno.json", ""), (file, "")])).remove(0);
    assert_eq!(first("src/sum.test.ts"), "deno test --no-lock");
    assert_eq!(first("latest.ts"), "deno check --no-lock .");
}

#[test]
fn a_lockfile_is_frozen_where_the_flag_fits() {
    for (task, expected) in [
        ("deno lint && deno test -A", "deno task test --frozen"),
        ("deno test --frozen=false", "deno task test"),
        ("deno test -- own-argument", "deno task test"),
        ("deno run tests.ts", "deno task test"),
    ] {
        let config = format!(r#"{{"tasks": {{"test": "{task}"}}}}"#);
        let profile = detect(".", &[("deno.json", &config), ("deno.lock", "")]);
        assert_eq!(command_lines(&profile)[0], expected);
    }
}

#[test]
fn a_workspace_covers_its_members_and_lends_them_its_lockfile() {
    let files = [
        ("deno.json", r#"{"workspace": ["./a"]}"#),
        ("deno.lock", ""),
        ("a/deno.json", "{}"),
        ("a/test.ts", ""),
    ];
    assert_eq!(detect(".", &files).members, ["a"]);
    assert_eq!(command_lines(&detect("a", &files))[0], "deno test --frozen");
}

#[test]
fn a_config_that_does_not_parse_is_named() {
    let profile = detect(".", &[("deno.json", "{\"tasks\": ")]);
    assert!(profile.warnings[0].starts_with("deno.json does not parse"));
}

#[test]
fn tests_get_the_permissions_that_the_config_names_for_them() {
    let config = r#"{"test": {"permissions": {"read": true}}}"#;
    let profile = testing::detect::<Deno>(".", &[("deno.json", config), ("a_test.ts", "")]);
    assert_eq!(command_lines(&profile)[0], "deno test --no-lock -P");
}

#[test]
fn dependents_are_the_members_whose_code_imports_one() {
    let files = [
        ("deno.json", r#"{"workspace": ["core", "api", "other"]}"#),
        ("core/deno.json", r#"{"name": "@x/core"}"#),
        ("api/deno.json", "{}"),
        ("api/src/mod.ts", "import { a } from '@x/core/a';"),
        ("other/deno.json", "{}"),
        ("other/mod.ts", "import '@x/core-extras';"),
    ];
    assert_eq!(testing::examine::<Deno>("core", &files).dependents, ["api"]);
}
