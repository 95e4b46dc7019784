use detection::testing::{self, Files, command_lines, first_definition};

use super::*;

const TESTED: &str = r#"{"scripts": {"test": "vitest"}}"#;
const PLACEHOLDER: &str = r#"{"scripts": {"test": "echo no test specified && exit 1"}}"#;
const ROOT: &str = r#"{"workspaces": ["packages/*"]}"#;

fn detect(directory: &str, files: &[(&str, &str)]) -> Profile {
    testing::detect::<Node>(directory, files)
}

fn manager(directory: &str, files: &[(&str, &str)]) -> String {
    detect(directory, files).package_manager.unwrap()
}

#[test]
fn fields_come_before_lockfiles_and_lockfiles_before_traces() {
    for (manifest, files, expected) in [
        (
            r#"{"packageManager": "bun@1.2.3+sha224.0f"}"#,
            ["yarn.lock", ".pnp.js"],
            "bun",
        ),
        (
            r#"{"devEngines": {"packageManager": [{"name": "x"}, {"name": "pnpm"}]}}"#,
            ["yarn.lock", "a"],
            "pnpm",
        ),
        (
            r#"{"packageManager": 7}"#,
            ["bun.lock", "yarn.lock"],
            "yarn",
        ),
        ("{}", ["npm-shrinkwrap.json", "pnpm-workspace.yaml"], "npm"),
        ("{}", ["node_modules/.pnpm/lock.yaml", "a"], "pnpm"),
        ("{}", ["a", "b"], "npm"),
    ] {
        let files = [(MANIFEST, manifest), (files[0], ""), (files[1], "")];
        assert_eq!(manager(".", &files), expected, "{files:?}");
    }
}

#[test]
fn the_config_decides_the_manager_and_the_test_names() {
    let request = Request {
        package_manager: Some("bun".into()),
        test_script_names: Some(vec!["spec".into(), "release:test".into()]),
        ..testing::request(".")
    };
    let manifest = r#"{"packageManager": "yarn@1", "scripts": {"test": "a", "spec": "b", "release:test": "c"}}"#;
    let profiles = Node::detect(&request, &Files(&[(MANIFEST, manifest)])).unwrap();
    assert_eq!(command_lines(&profiles[0]), ["bun run spec"]);
}

#[test]
fn only_lockfiles_that_disagree_are_warned_of() {
    let warnings =
        |other| detect(".", &[(MANIFEST, TESTED), ("bun.lockb", ""), (other, "")]).warnings;
    assert!(warnings("bun.lock").is_empty());
    assert!(warnings("package-lock.json")[0].contains("bun.lockb, package-lock.json"));
}

#[test]
fn only_a_member_inherits_the_roots_manager() {
    let files = [
        (
            MANIFEST,
            r#"{"workspaces": {"packages": ["packages/*", "!packages/apart"]}}"#,
        ),
        ("yarn.lock", ""),
        ("packages/a/package.json", TESTED),
        ("packages/apart/package.json", TESTED),
    ];
    assert_eq!(manager("packages/a", &files), "yarn");
    assert_eq!(manager("packages/apart", &files), "npm");
}

#[test]
fn pnpm_workspaces_are_read_in_every_list_style() {
    for yaml in [
        "# ours\r\npackages:\r\n  # all\r\n  - 'libs/*' # here\r\n\r\n  - \"apps/{a,b}\"\r\ncatalog:\r\n  - other\r\n",
        "packages:\n- libs/*\n- apps/a\nonlyBuiltDependencies:\n- other\n",
        "packages: [libs/*, 'apps/{a,b}']\n",
        "packages: [\n  'libs/*',\n  'apps/a',\n]\n",
    ] {
        let files = [
            (PNPM_WORKSPACE, yaml),
            ("libs/x/package.json", TESTED),
            ("apps/a/package.json", TESTED),
            ("other/package.json", TESTED),
        ];
        assert_eq!(detect(".", &files).members, ["libs/x", "apps/a"], "{yaml}");
    }
}

#[test]
fn a_manifest_that_does_not_parse_is_named() {
    for text in ["{\n<<<<<<< HEAD", "[]", "", &"[".repeat(100_000)] {
        let profile = detect("web", &[("web/package.json", text)]);
        assert!(profile.warnings[0].starts_with("web/package.json does not parse"));
        assert!(profile.commands.is_empty());
    }
}

#[test]
fn every_kind_of_script_is_offered_and_allowed() {
    let manifest = r#"{"scripts": {"lint": "a", "ci": "a", "ci:all": "a", "e2e:ci:fast": "a", "tsc": "a",
        "test:unit": "a", "test": "a", "test:ci": 1, "deploy:ci": "a"}}"#;
    assert_eq!(
        command_lines(&detect(".", &[(MANIFEST, manifest)])).join(", "),
        "npm test, npm run test:unit, npm run ci, npm run ci:all, npm run e2e:ci:fast, npm run tsc, npm run lint"
    );
}

#[test]
fn a_root_without_checks_runs_its_members_tests_and_no_placeholder() {
    let berry = "yarn workspaces foreach --all --include {packages/a,packages/b} run test";
    let npm_named = "npm run test --workspace=packages/a --workspace=packages/b";
    for (marker, third, expected) in [
        (
            "package-lock.json",
            "{}",
            "npm test --workspaces --if-present",
        ),
        ("package-lock.json", PLACEHOLDER, npm_named),
        ("pnpm-lock.yaml", "{}", "pnpm -r test"),
        (
            "pnpm-lock.yaml",
            PLACEHOLDER,
            "pnpm --filter ./{packages/a,packages/b} test",
        ),
        ("bun.lock", "{}", "bun run --filter * test"),
        (
            "bun.lock",
            PLACEHOLDER,
            "bun run --filter ./{packages/a,packages/b} test",
        ),
        ("yarn.lock", TESTED, "yarn workspaces run test"),
        ("yarn.lock", "{}", npm_named),
        (".yarnrc.yml", PLACEHOLDER, berry),
    ] {
        let files = [
            (MANIFEST, ROOT),
            (marker, ""),
            ("packages/a/package.json", TESTED),
            ("packages/b/package.json", TESTED),
            ("packages/c/package.json", third),
        ];
        let profile = detect(".", &files);
        assert_eq!(command_lines(&profile), [expected]);
        assert_eq!(
            profile.members.contains(&"packages/c".into()),
            third == TESTED
        );
    }
}

#[test]
fn a_root_covers_the_members_that_its_script_reaches() {
    for (script, expected) in [
        ("vitest", "packages/bare"),
        ("node -r ts-node/register test", "packages/bare"),
        ("pnpm -r build && vitest", "packages/bare"),
        ("turbo run test", "packages/a packages/b"),
        ("bun run --filter '*' test", "packages/a packages/b"),
        ("pnpm --filter=@x/a test", "packages/a"),
        ("npm test -w packages/b", "packages/b"),
        ("cd site && npm test", "site"),
        ("pnpm --filter '!@x/a' test", ""),
        ("lerna run test --since main", ""),
    ] {
        let root =
            format!(r#"{{"workspaces": ["packages/*"], "scripts": {{"test": "{script}"}}}}"#);
        let files = [
            (MANIFEST, root.as_str()),
            (
                "packages/a/package.json",
                r#"{"name": "@x/a", "scripts": {"test": "a", "build": "b"}}"#,
            ),
            ("packages/b/package.json", TESTED),
            ("packages/bare/package.json", "{}"),
            ("site/package.json", TESTED),
        ];
        assert_eq!(detect(".", &files).members.join(" "), expected, "{script}");
    }
}

#[test]
fn the_definition_holds_what_defines_the_check_and_nothing_else() {
    let root = r#"{"version": "unrelated", "workspaces": ["a"], "jest": {"roots": ["setting"]},
        "mocha": {"spec": "unrelated"}, "scripts": {"pretest": "hook", "dev": "unrelated",
        "test": "npm run unit && npm test --workspaces", "unit": "jest --called"}}"#;
    let member = r#"{"scripts": {"test": "delegated", "dev": "unrelated"}}"#;
    let definition = first_definition(&detect(
        ".",
        &[(MANIFEST, root), ("a/package.json", member)],
    ));
    for part in ["hook", "--called", "setting", "delegated"] {
        assert!(definition.contains(part), "{part} is not in {definition}");
    }
    assert!(!definition.contains("unrelated"), "{definition}");
}

#[test]
fn frameworks_are_named_in_the_evidence() {
    let manifest = r#"{"dependencies": {"react": "19"}, "devDependencies": {"vitest": "3"}}"#;
    assert!(
        detect(".", &[(MANIFEST, manifest)])
            .evidence
            .contains(&"uses React, Vitest".into())
    );
}

#[test]
fn a_manifest_that_only_sets_the_module_type_is_no_package() {
    let files = Files(&[
        (MANIFEST, TESTED),
        ("src/package.json", r#"{"type": "module"}"#),
    ]);
    assert_eq!(
        Node::detect(&testing::request("src"), &files),
        Ok(Vec::new())
    );
}

#[test]
fn a_range_is_read_as_npm_reads_it() {
    for (version, range, expected) in [
        ("1.4.0", "^1.2.0", Some(true)),
        ("2.0.0", "^1.2.0", Some(false)),
        ("1.2.4", "1.2.3", Some(false)),
        ("1.2.4", "1.x", Some(true)),
        ("1.3.0", "1.2", Some(false)),
        ("1.3.0", "~1.2.0", Some(false)),
        ("3.1.0", "^1 || >=3 <4", Some(true)),
        ("3.1.0", "*", Some(true)),
        ("3.1.0", "latest", None),
        ("3.1.0", "workspace:^", None),
        ("3.1.0", "1.0.0 - 4.0.0", None),
        ("3.1.0-beta.1", "*", None),
    ] {
        assert_eq!(setup::satisfies(version, range), expected, "{range}");
    }
}

#[test]
fn a_dependency_is_lacking_when_it_is_absent_or_another_version() {
    let lacks = |manifest, file| {
        testing::examine::<Node>(".", &[(MANIFEST, manifest), file]).lacks_dependencies
    };
    let wants = r#"{"devDependencies": {"@a/b": "^2.0.0"}, "peerDependencies": {"c": "1"}}"#;
    let overrides = r#"{"dependencies": {"@a/b": "^2.0.0"}, "resolutions": {"@a/b": "1.0.0"}}"#;
    let path = "node_modules/@a/b/package.json";
    assert!(lacks(wants, ("README", "")));
    assert!(lacks(wants, (path, r#"{"version": "1.0.0"}"#)));
    assert!(!lacks(wants, (path, r#"{"version": "2.1.0"}"#)));
    assert!(!lacks(overrides, (path, r#"{"version": "1.0.0"}"#)));
    assert!(!lacks(wants, (".pnp.cjs", "")));
    assert!(!lacks("{}", ("README", "")));
}

#[test]
fn a_member_is_installed_from_the_root_and_knows_its_dependents() {
    let files = [
        (MANIFEST, ROOT),
        ("pnpm-lock.yaml", ""),
        ("packages/core/package.json", r#"{"name": "@x/core"}"#),
        (
            "packages/ui/package.json",
            r#"{"name": "ui", "dependencies": {"c": "workspace:@x/core@*"}}"#,
        ),
        (
            "packages/app/package.json",
            r#"{"devDependencies": {"ui": "^1.0.0"}}"#,
        ),
        (
            "packages/cli/package.json",
            r#"{"dependencies": {"z": "file:../core"}}"#,
        ),
        ("packages/other/package.json", "{}"),
    ];
    let core = testing::examine::<Node>("packages/core", &files);
    assert_eq!(
        core.dependents,
        ["packages/cli", "packages/ui", "packages/app"]
    );
    assert_eq!(
        core.install.unwrap(),
        ["pnpm", "install", "--no-frozen-lockfile"]
    );
    assert_eq!(
        (&*core.install_directory, core.lacks_dependencies),
        (".", false)
    );
    assert!(testing::examine::<Node>(".", &files).lacks_dependencies);
}

#[test]
fn a_lockfile_that_fits_is_installed_as_it_is() {
    for (range, words) in [("^3.0.0", 2), ("^4.0.0", 3)] {
        let manifest = format!(r#"{{"devDependencies": {{"vitest": "{range}"}}}}"#);
        let files = [
            ("package.json", &*manifest),
            ("pnpm-lock.yaml", "vitest:\n  specifier: ^3.0.0\n"),
        ];
        assert_eq!(
            testing::examine::<Node>(".", &files).install.unwrap().len(),
            words
        );
    }
}
