use detection::testing::{self, command_lines};

use super::*;

const PACKAGE: &str = "[package]\nname = \"a\"\n";

fn detect(directory: &str, files: &[(&str, &str)]) -> Profile {
    testing::detect::<Cargo>(directory, files)
}

#[test]
fn a_lone_package_gets_plain_commands() {
    for manifest in [
        PACKAGE,
        "[package]\n[workspace]\n",
        "[package]\ndescription = '''\n[workspace]\n'''",
    ] {
        let profile = detect(".", &[(MANIFEST, manifest)]);
        assert_eq!(
            command_lines(&profile),
            ["cargo check", "cargo test", "cargo clippy"]
        );
    }
}

#[test]
fn a_workspace_covers_listed_members_and_path_dependencies() {
    let root = r#"
        workspace.members = ["crates/*"]
        workspace.exclude = ["crates/old", "third"]
        workspace.dependencies.shared = { path = "shared" }
        dependencies = { outside = { path = "../x" }, third = { path = "third/party" } }
    "#;
    let member =
        "[target.'cfg(unix)'.dev-dependencies]\nb.path = '../../b'\nshared.workspace = true";
    let files = [
        (MANIFEST, root),
        ("crates/a/Cargo.toml", member),
        ("crates/old/Cargo.toml", PACKAGE),
        ("b/Cargo.toml", "dependencies.a.path = '../crates/a'"),
        ("shared/Cargo.toml", PACKAGE),
        ("third/party/Cargo.toml", PACKAGE),
    ];
    let profile = detect(".", &files);
    assert_eq!(profile.members, ["crates/a", "shared", "b"]);
    assert_eq!(command_lines(&profile)[1], "cargo test --workspace");
    assert_eq!(command_lines(&detect("crates/a", &files))[1], "cargo test");
}

#[test]
fn a_broken_manifest_is_named_and_still_checked() {
    let profile = detect(".", &[(MANIFEST, "[package]\nname = \n")]);
    assert!(profile.warnings[0].starts_with("Cargo.toml does not parse"));
    assert!(profile.warnings[0].ends_with("at line 2"));
    assert_eq!(command_lines(&profile)[0], "cargo check");
}

#[test]
fn switching_tests_off_changes_the_definition_but_a_dependency_does_not() {
    let definition = |extra| {
        let manifest = format!("{PACKAGE}{extra}");
        detect(".", &[(MANIFEST, &manifest)])
            .commands
            .remove(1)
            .definition
    };
    assert_eq!(definition(""), definition("[dependencies]\nitoa = '1'"));
    assert_ne!(definition(""), definition("autotests = false"));
    assert_ne!(definition(""), definition("[lib]\ntest = false"));
}

#[test]
fn tauri_is_named_in_the_evidence() {
    let profile = detect(
        "app",
        &[("app/Cargo.toml", PACKAGE), ("app/tauri.conf.json", "{}")],
    );
    assert_eq!(
        profile.evidence,
        ["app/Cargo.toml", "Tauri app (tauri.conf.json)"]
    );
}

#[test]
fn dependents_are_the_members_that_reach_a_crate_by_path() {
    let root = "[workspace]\nmembers = ['crates/*']\ndependencies.core.path = 'crates/core'";
    let files = [
        (MANIFEST, root),
        ("crates/core/Cargo.toml", ""),
        (
            "crates/api/Cargo.toml",
            "dependencies.core.workspace = true",
        ),
        (
            "crates/cli/Cargo.toml",
            "dev-dependencies.api.path = '../api'",
        ),
        ("crates/other/Cargo.toml", "dependencies.core = '1'"),
    ];
    let setup = detection::testing::examine::<Cargo>("crates/core", &files);
    assert_eq!(setup.dependents, ["crates/api", "crates/cli"]);
}
