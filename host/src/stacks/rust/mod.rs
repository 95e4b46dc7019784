//! Rust, with Cargo.

mod inline_tests;

use std::sync::LazyLock;

use regex::Regex;

use super::CacheUse::{IfLacking, IfMoved};
use super::Syntax::Toml;
use super::{
    Access, ManifestRules, PrivateCache, Registries, Reports, SettingsFile, SetupKeys, Stack,
    ToolCaches,
};

#[rustfmt::skip]
pub const STACK: Stack = Stack {
    names: &["rust"],
    markers: &["Cargo.toml"],
    monorepo_markers: &[("Cargo.toml", "[workspace")],
    allowed_checks: &[
        "cargo check", "cargo test", "cargo fmt --check", "cargo clippy", "cargo clippy *",
    ],
    test_launchers: &["cargo"],
    test_runners: &["cargo nextest run"],
    build_folders: &[("CARGO_TARGET_DIR", "target"), ("CARGO_BUILD_TARGET_DIR", "target"),
        ("CARGO_BUILD_BUILD_DIR", "target")],
    output_folders: &["target"],
    access: ACCESS,
    caches: CACHES,
    lock_files: &["$CARGO_HOME/.package-cache", "$CARGO_HOME/.package-cache-mutate"],
    credentials: &["$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml"],
    default_locations: &[("CARGO_HOME", "~/.cargo")],
    user_settings: &[config(&["$CARGO_HOME/config"]), config(&["$CARGO_HOME/config.toml"])],
    needs_tests: |name| name.ends_with(".rs") || name.starts_with("Cargo."),
    dependents_need_tests: true,
    formatters: &[&["cargo", "fmt"]],
    manifests: &[ManifestRules {
        names: &["Cargo.toml"],
        syntax: Toml,
        // Cargo installs what it needs as it builds.
        dependencies: &[],
        test_setup: SetupKeys::Only(&[
            "lib", "bin", "test", "bench", "example", "profile", "lints", "package.build",
            "package.autolib", "package.autobins", "package.autotests", "package.autoexamples",
            "package.autobenches", "workspace.members", "workspace.default-members",
            "workspace.exclude", "workspace.lints",
        ]),
        is_needed_to_build: true,
    }],
    configurable_tools: &["clippy", "rustfmt", "nextest"],
    settings_files: &["rust-toolchain", "rust-toolchain.toml", ".cargo"],
    swap_inline_tests: |extension, code, tests_from| {
        (extension == "rs").then(|| inline_tests::with_tests(code, tests_from))
    },
    tested_documents: included_documents,
    source_extensions: &["rs"],
    detects_tests: r"cfg!\(.*\btest\b|cfg(_attr)?\(not\(test\)\)\]$|NEXTEST|RUST_TEST_|thread::current\(\)\.name\(\).*test",
    replaces_assertion: r"macro_rules!\s*(debug_)?assert(_eq|_ne)?\b",
    reports: Reports {
        fileless_programs: &["cargo"],
        // An old failure in one test program would hide all later programs.
        test_flag: Some(("cargo", "--no-fail-fast")),
        holds_test: |file, test| module_of(file.rsplit_once("/src/").map_or(file, |(_, inner)| inner)).is_some_and(|it| test.starts_with(&it)),
        choose_tests: |arguments, files| {
            let modules: Option<Vec<_>> = files.iter().map(|file| module_of(file.strip_prefix("src/")?)).collect();
            modules.filter(|_| arguments.is_empty()).map(|modules| [vec!["--".to_owned()], modules].concat())
        },
        ..Reports::NONE
    },
    ..Stack::EMPTY
};

const CACHES: &[ToolCaches] = &[ToolCaches {
    programs: &["cargo"],
    caches: &[
        &["$CARGO_HOME/registry"],
        &["$CARGO_HOME/git"],
        &["$CARGO_TARGET_DIR", "$CARGO_BUILD_TARGET_DIR"],
        &["$CARGO_BUILD_BUILD_DIR"],
    ],
}];

const fn config(places: &'static [&'static str]) -> SettingsFile {
    let keys = &[
        ("build.target-dir", "CARGO_BUILD_TARGET_DIR"),
        ("build.build-dir", "CARGO_BUILD_BUILD_DIR"),
    ];
    SettingsFile {
        is_relative_to_parent: true,
        ..SettingsFile::new(places, Toml, keys)
    }
}

/// The files that a library includes as its documentation, whose examples are doc tests.
fn included_documents(read: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
    static INCLUDED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"doc\s*=\s*include_str!\("([^"]+)""#).expect("the pattern is fixed")
    });
    let library = read("src/lib.rs").unwrap_or_default();
    INCLUDED
        .captures_iter(&library)
        .map(|found| format!("src/{}", &found[1]))
        .collect()
}

#[rustfmt::skip]
const ACCESS: Access = Access {
    registries: &[Registries {
        files: &["Cargo.toml"],
        programs: &["cargo"],
        hosts: &["index.crates.io", "static.crates.io"],
    }],
    registry_variables: &["CARGO_REGISTRIES_"],
    install_commands: &["cargo fetch", "cargo add", "cargo update", "cargo generate-lockfile", "cargo vendor"],
    logins: &["$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml"],
    toolchains: &["$RUSTUP_HOME", "~/.rustup", "$CARGO_HOME", "$CARGO_HTTP_CAINFO"],
    settings_files: &["~/.cargo/config.toml", "$XDG_CONFIG_HOME/rustfmt/rustfmt.toml", "$XDG_CONFIG_HOME/nextest/config.toml"],
    inherited_files: &["Cargo.toml", ".cargo/config", "rust-toolchain", "rustfmt.toml", ".rustfmt.toml", "clippy.toml", ".clippy.toml"],
    private_caches: &[
        PrivateCache::new("cargo", IfLacking, &["CARGO_HOME"], &["$CARGO_HOME"])
            .linking(&["bin", "config", "config.toml", "credentials", "credentials.toml"]),
        PrivateCache::new("cargo-target", IfMoved, &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"], &[]),
        PrivateCache::new("cargo-build", IfMoved, &["CARGO_BUILD_BUILD_DIR"], &[]),
    ],
    ..Access::NONE
};

/// How the names of the tests in a file below `src` begin. A crate's root has no such beginning.
fn module_of(file: &str) -> Option<String> {
    let path = file
        .strip_prefix("src/")
        .unwrap_or(file)
        .strip_suffix(".rs")?;
    let is_root = ["lib", "main"].contains(&path) || path.starts_with("bin/");
    (!is_root).then(|| path.trim_end_matches("/mod").replace('/', "::") + "::")
}
