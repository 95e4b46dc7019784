//! Real package managers install a local dependency and run a test under the sandbox, from an
//! empty home and with no registry.

use super::*;

fn fixture(files: &[(&str, &str)]) -> Fixture {
    let mut fixture = Fixture::new();
    fixture.sandbox.network = Network::Closed;
    // Version managers find their toolchains through the real home.
    for (variable, folder) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        let default = std::env::home_dir().unwrap().join(folder);
        fixture.set(
            variable,
            std::env::var_os(variable).map_or(default, PathBuf::from),
        );
    }
    for (name, text) in files {
        fixture.write(&format!("work/{name}"), text);
    }
    fixture
}

fn node_fixture() -> Fixture {
    let fixture = fixture(&[
        (
            "package.json",
            r#"{"name": "app", "scripts": {"test": "node test.js"}, "dependencies": {"dep": "file:./dep.tgz"}}"#,
        ),
        (
            "package/package.json",
            r#"{"name": "dep", "version": "1.0.0"}"#,
        ),
        ("package/index.js", "module.exports = 42;"),
        ("test.js", "require('assert').equal(require('dep'), 42);"),
    ]);
    fixture.unconfined("tar czf dep.tgz package && rm -r package");
    fixture
}

#[test]
fn npm_installs_and_tests() {
    node_fixture()
        .allows("npm install --offline --no-audit && npm test && test -d ~/.npm/_cacache");
}

#[test]
fn pnpm_installs_and_tests() {
    let fixture = node_fixture();
    let installed = fixture
        .run(
            &["pnpm", "install", "--offline"],
            Some(&fixture.sandbox),
            &mut |_| {},
        )
        .unwrap();
    assert_eq!(installed.exit_code, 0, "{installed:?}");
    fixture.allows("pnpm test && ls ~/.local/share/pnpm/store/*");
}

#[test]
fn pnpm_keeps_the_store_that_it_used_outside_the_sandbox() {
    let mut fixture = node_fixture();
    fixture.set("PNPM_HOME", fixture.path("home/pnpm"));
    let script = "pnpm install --offline > /dev/null && pnpm store path";
    let store = fixture.unconfined(script).stdout;
    assert_eq!(fixture.confined(script).stdout, store);
    assert_ne!(fixture.confined("touch ~/pnpm/program").exit_code, 0);
}

#[test]
fn yarn_installs_and_tests() {
    let mut fixture = node_fixture();
    fixture.set("XDG_CACHE_HOME", fixture.path("cache"));
    fixture.allows("yarn install --offline && yarn test && ls ../cache/yarn/*");
    node_fixture()
        .allows("touch yarn.lock && yarn-berry install --no-immutable && yarn-berry test");
}

#[test]
fn bun_installs_and_tests() {
    node_fixture().allows("bun install && bun run test");
}

#[test]
fn cargo_fetches_and_tests() {
    let fixture = fixture(&[
        (
            "../dep/Cargo.toml",
            "[package]\nname = 'dep'\nversion = '1.0.0'\nedition = '2021'\n[workspace]",
        ),
        ("../dep/src/lib.rs", "pub const ANSWER: u8 = 42;"),
        (
            "src/lib.rs",
            "#[test] fn answers() { assert_eq!(dep::ANSWER, 42); }",
        ),
    ]);
    let dependency = fixture.path("dep").display().to_string();
    let manifest = format!(
        "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n[dependencies]\ndep.git = 'file://{dependency}'"
    );
    fixture.write("work/Cargo.toml", &manifest);
    fixture.unconfined("cd ../dep && git init -q && git add . && git -c user.name=test -c user.email=test@example.invalid commit -m add");
    let finished = fixture.confined("cargo test --lib");
    assert!(
        finished.exit_code == 0 && !finished.stderr.contains("warning"),
        "{finished:?}"
    );
}

#[test]
#[ignore = "needs Go"]
fn go_tests() {
    let test = "package app\nimport \"testing\"\nfunc TestWrites(t *testing.T) { t.TempDir() }";
    fixture(&[("go.mod", "module app\ngo 1.21"), ("app_test.go", test)]).allows("go test ./...");
}

#[test]
fn uv_and_poetry_make_an_environment_and_run() {
    let project = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.8'";
    fixture(&[("pyproject.toml", project)]).allows("uv run --offline python -c pass");
    fixture(&[("pyproject.toml", project)]).allows("poetry run python -c pass");
}

#[test]
fn deno_tests() {
    fixture(&[("app_test.ts", "Deno.test('passes', () => {});")]).allows("deno test");
}

#[test]
fn uvx_runs_a_tool_and_installs_none() {
    let fixture = fixture(&[
        ("tool.py", "def main(): pass"),
        (
            "tool-1.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: tool\nVersion: 1",
        ),
        (
            "tool-1.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
        ),
        (
            "tool-1.dist-info/entry_points.txt",
            "[console_scripts]\ntool = tool:main",
        ),
        ("tool-1.dist-info/RECORD", ""),
    ]);
    fixture.unconfined("python3 -m zipfile -c tool-1-py3-none-any.whl tool.py tool-1.dist-info");
    fixture.write("home/.local/share/uv/tools/.lock", "");
    fixture.allows("uv tool run --offline --from ./tool-1-py3-none-any.whl tool");
    fixture.denies("touch ~/.local/share/uv/tools/a");
}
