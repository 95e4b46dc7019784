//! Each package manager installs from the user's own registry and runs a test, in a fresh clone and
//! with no setting of ours.

use std::fs;

use sha2::{Digest, Sha256};

use super::*;
use crate::support::network::{Network, Server, in_private_network};

const REGISTRY: &str = "http://registry.test";
const NPMRC: &str = "registry=http://registry.test/\naudit=false\nupdate-notifier=false\n";
const NODE_PROJECT: &[(&str, &str)] = &[(
    "package.json",
    r#"{"name": "app", "scripts": {"test": "node -p \"require('left')\""}, "dependencies": {"left": "1.0.0"}}"#,
)];
const PYPROJECT: &str =
    "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['left']\n";
const PRINT_LEFT: &str = "python -c 'import left'";
const CRATE: &[(&str, &str)] = &[
    (
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n[dependencies]\nleft = '1'",
    ),
    (
        "src/lib.rs",
        "#[test] fn prints() { println!(\"{}\", left::ANSWER) }",
    ),
];
const CARGO_CONFIG: &str = "source.crates-io.replace-with = 'own'\nsource.own.registry = 'sparse+http://registry.test/cargo/'";

/// Packs `files` with a shell command that writes `packed`.
fn packed(files: &[(&str, &str)], command: &str) -> Vec<u8> {
    let folder = Project::new(files);
    shell(&folder, command);
    fs::read(folder.dir.join("packed")).unwrap()
}

/// Publishes the package `left` for every stack. It holds or prints "forty-two".
fn publish(registry: &Server) {
    let manifest = r#"{"name": "left", "version": "1.0.0"}"#;
    let tarball = packed(
        &[
            ("package/package.json", manifest),
            ("package/index.js", "module.exports = 'forty-two'"),
        ],
        "tar c --mtime=@0 --sort=name package | gzip -n > packed",
    );
    registry.put("/left/-/left-1.0.0.tgz", &tarball);
    let integrity = format!(
        "sha512-{}",
        base64::Engine::encode(
            &base64::prelude::BASE64_STANDARD,
            sha2::Sha512::digest(&tarball)
        )
    );
    let version = json!({ "name": "left", "version": "1.0.0", "dist": { "tarball": format!("{REGISTRY}/left/-/left-1.0.0.tgz"), "integrity": integrity } });
    let time = json!({ "1.0.0": "2020-01-01T00:00:00Z" });
    registry.put("/left", json!({ "name": "left", "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": version }, "time": time }).to_string());

    let wheel = [
        ("left.py", "print('forty-two')"),
        (
            "left-1.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: left\nVersion: 1\n",
        ),
        (
            "left-1.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        ),
        ("left-1.dist-info/RECORD", ""),
    ];
    registry.put(
        "/left-1-py3-none-any.whl",
        packed(
            &wheel,
            // Poetry's cache outlives the test, and holds the wheel's checksum.
            "touch -t 202001010000 left* */* && python3 -m zipfile -c packed left.py left-1.dist-info",
        ),
    );
    registry.put(
        "/simple/left/",
        "<a href=\"/left-1-py3-none-any.whl\">left-1-py3-none-any.whl</a>",
    );

    let source = [
        (
            "left-1.0.0/Cargo.toml",
            "[package]\nname = 'left'\nversion = '1.0.0'",
        ),
        (
            "left-1.0.0/src/lib.rs",
            "pub const ANSWER: &str = \"forty-two\";",
        ),
    ];
    let archive = packed(&source, "tar czf packed left-1.0.0");
    let entry = json!({ "name": "left", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hex::encode(Sha256::digest(&archive)) });
    registry.put(
        "/cargo/config.json",
        json!({ "dl": format!("{REGISTRY}/crates") }).to_string(),
    );
    registry.put("/cargo/le/ft/left", entry.to_string());
    registry.put("/crates/left/1.0.0/download", archive);

    let module = [
        ("a.test/left@v1.0.0/go.mod", "module a.test/left\n"),
        (
            "a.test/left@v1.0.0/left.go",
            "package left\nconst Answer = \"forty-two\"",
        ),
    ];
    let zip = "python3 -c \"import glob, zipfile; it = zipfile.ZipFile('packed', 'w'); [it.write(name) for name in glob.glob('a.test/*/*')]; it.close()\"";
    registry.put("/go/a.test/left/@v/v1.0.0.zip", packed(&module, zip));
    registry.put("/go/a.test/left/@v/v1.0.0.mod", module[0].1);
    registry.put("/go/a.test/left/@v/v1.0.0.info", r#"{"Version": "v1.0.0"}"#);

    let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>left</artifactId><version>1</version>\
        <packaging>pom</packaging><properties><answer>forty-two</answer></properties></project>";
    registry.put("/maven/a/left/1/left-1.pom", pom);
    registry.put("/maven/a/left/1/left-1.txt", "forty-two");
}

fn fresh_clone(files: &[(&str, &str)], settings: &[(&str, &str)]) -> Project {
    let mut project = Project::checked_by("true");
    files
        .iter()
        .for_each(|(name, content)| project.write(name, content));
    at_home(&project, settings);
    let home = project.home.display().to_string();
    // Java takes the home folder from the system's list of users.
    project
        .set("CARGO_HOME", &format!("{home}/.cargo"))
        .set("MAVEN_OPTS", &format!("-Duser.home={home}"));
    project
}

/// `commands` are a model's, and the last of them must print the package's answer.
fn installs_and_tests(files: &[(&str, &str)], settings: &[(&str, &str)], commands: &[&str]) {
    in_private_network(|network| {
        publish(&network.outside);
        for (machine, flags) in [
            (Machine::WithoutNamespaces, &[][..]),
            (Machine::Usual, &["--trust"]),
        ] {
            let mut project = fresh_clone(files, settings);
            project.machine = machine;
            let told = as_model(&mut project, flags, commands);
            assert!(
                told.iter().all(|it| it.starts_with("Exit code 0")),
                "on {machine:?}: {}",
                told.join("\n")
            );
            assert_has(told.last().unwrap(), "forty-two");
        }
    });
}

fn sends_login(network: &Network) -> bool {
    network.outside.take_requests().concat().contains(SECRET)
}

fn npmrc_with_login() -> String {
    format!(
        "{NPMRC}//registry.test/:_authToken={SECRET}\n//other.test/:_authToken=${{OTHER_TOKEN}}\n"
    )
}

#[test]
fn npm() {
    installs_and_tests(
        NODE_PROJECT,
        &[(".npmrc", NPMRC)],
        &["npm install", "npm test"],
    );
}

#[test]
fn pnpm() {
    installs_and_tests(
        NODE_PROJECT,
        &[(".npmrc", NPMRC)],
        &["pnpm install", "pnpm add left@1.0.0", "pnpm test"],
    );
}

#[test]
fn yarn() {
    let npmrc = format!("{NPMRC}//registry.test/:_authToken={SECRET}\n");
    installs_and_tests(NODE_PROJECT, &[(".npmrc", &npmrc)], &["yarn", "yarn test"]);
}

#[test]
fn yarn_berry() {
    let settings = format!(
        "npmRegistryServer: {REGISTRY}\nnpmAuthToken: {SECRET}\nunsafeHttpWhitelist: [registry.test]\n"
    );
    let commands = [
        "touch yarn.lock",
        "yarn-berry install --no-immutable",
        "yarn-berry test",
    ];
    installs_and_tests(NODE_PROJECT, &[(".yarnrc.yml", &settings)], &commands);
}

#[test]
fn bun() {
    installs_and_tests(
        NODE_PROJECT,
        &[(".npmrc", NPMRC)],
        &["bun install", "bun run test"],
    );
}

#[test]
fn uv() {
    let settings = format!("index-url = 'http://me:{SECRET}@registry.test/simple'");
    installs_and_tests(
        &[("pyproject.toml", PYPROJECT)],
        &[(".config/uv/uv.toml", &settings)],
        &[&format!("uv run {PRINT_LEFT}")],
    );
}

#[test]
fn pip() {
    let settings =
        format!("[global]\nindex-url = {REGISTRY}/simple\ntrusted-host = registry.test\n");
    let commands = [
        "python3 -m venv .venv",
        ".venv/bin/pip install -r requirements.txt",
        &format!(".venv/bin/{PRINT_LEFT}"),
    ];
    installs_and_tests(
        &[("requirements.txt", "left")],
        &[(".config/pip/pip.conf", &settings)],
        &commands,
    );
}

#[test]
fn poetry() {
    let project = format!(
        "{PYPROJECT}[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = 'own'\nurl = '{REGISTRY}/simple'"
    );
    let settings = format!("repositories.own.url = '{REGISTRY}/simple'");
    let commands = ["poetry install", &format!("poetry run {PRINT_LEFT}")];
    installs_and_tests(
        &[("pyproject.toml", &project)],
        &[(".config/pypoetry/config.toml", &settings)],
        &commands,
    );
}

#[test]
fn cargo() {
    installs_and_tests(
        CRATE,
        &[(".cargo/config.toml", CARGO_CONFIG)],
        &["cargo test --lib -- --nocapture"],
    );
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let files = [
        ("go.mod", "module app\ngo 1.21\nrequire a.test/left v1.0.0"),
        (
            "app.go",
            "package main\nimport \"a.test/left\"\nfunc main() { println(left.Answer) }",
        ),
    ];
    let settings = format!("GOPROXY={REGISTRY}/go\nGOSUMDB=off\nGOFLAGS=-modcacherw\n");
    installs_and_tests(
        &files,
        &[(".config/go/env", &settings)],
        &["go mod tidy", "go run ."],
    );
}

#[test]
#[ignore = "needs Maven"]
fn maven() {
    let pom = "<project><modelVersion>4.0.0</modelVersion><parent><groupId>a</groupId><artifactId>left</artifactId><version>1</version>\
        <relativePath/></parent><artifactId>app</artifactId><packaging>pom</packaging><name>${answer}</name></project>";
    let settings = format!(
        "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>{REGISTRY}/maven</url></mirror></mirrors>\
         <servers><server><id>own</id><username>me</username><password>{SECRET}</password></server></servers></settings>"
    );
    installs_and_tests(
        &[("pom.xml", pom)],
        &[(".m2/settings.xml", &settings), (".m2/repository/old", "")],
        &["mvn --batch-mode test"],
    );
}

#[test]
#[ignore = "needs Gradle"]
fn gradle() {
    let build = "configurations { own }\ndependencies { own 'a:left:1@txt' }\ntask test { doLast { println configurations.own.singleFile.text } }";
    let init = format!(
        "allprojects {{ repositories {{ maven {{ url = '{REGISTRY}/maven'; allowInsecureProtocol = true }} }} }}"
    );
    let files = [("settings.gradle", ""), ("build.gradle", build)];
    installs_and_tests(
        &files,
        &[(".gradle/init.d/own.gradle", &init)],
        &["GRADLE_USER_HOME=${GRADLE_USER_HOME:-~/.gradle} gradle --no-daemon test"],
    );
}

#[test]
fn a_login_reaches_only_the_install_of_a_trusted_repository() {
    in_private_network(|network| {
        publish(&network.outside);
        for machine in Machine::COMMON {
            for (flags, command, has_login) in [
                (&[][..], "npm install", false),
                (&["--trust"], "npm install && npm test", false),
                (&["--trust"], "npm install 2>&1 | tail -1", true),
            ] {
                let mut project = fresh_clone(NODE_PROJECT, &[(".npmrc", &npmrc_with_login())]);
                project.set("OTHER_TOKEN", "other-4417-zx9qw8er").machine = machine;
                assert_has(&as_model(&mut project, flags, &[command])[0], "Exit code 0");
                assert_eq!(
                    sends_login(network),
                    has_login,
                    "{machine:?} {flags:?} {command}"
                );
            }
        }
    });
}

#[test]
fn cargo_builds_from_the_shared_cache_for_as_long_as_that_has_all() {
    in_private_network(|network| {
        publish(&network.outside);
        let mut project = fresh_clone(CRATE, &[(".cargo/config.toml", CARGO_CONFIG)]);
        shell(&project, "cargo check");
        network.traffic();
        let told = as_model(&mut project, &[], &["cargo check"]);
        assert!(
            told[0].starts_with("Exit code 0") && !told[0].contains("Checking"),
            "{told:?}"
        );
        assert_eq!(network.traffic(), [""; 0]);
        shell(&project, "rm -r ~/.cargo/registry/*/*/left-*");
        assert_has(
            &as_model(&mut project, &[], &["cargo check"])[0],
            "Exit code 0",
        );
        shell(&project, "! ls ~/.cargo/registry/*/*/left-*");
    });
}
