//! The examples and the projects of `plugin new`, built with the real toolchains, added and run.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::support::{Answer, Model, Project, assert_has, change_note};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const CARGO_BUILD: &str = "cargo build --release --target wasm32-wasip2";
/// The build command without the `npm install` before it, since the tests' tools have jco.
const NPM_BUILD: &str = "npm run build --ignore-scripts";

/// A target folder shared by all Rust builds here, so that the SDK's dependencies are compiled once.
fn rust_target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("authoring")
}

fn rust_component(name: &str) -> String {
    format!(
        "{}/wasm32-wasip2/release/{name}.wasm",
        rust_target().display()
    )
}

/// Builds with this machine's environment, which says where packages come from.
fn build(project: &Project, folder: &Path, line: &str) {
    let output = Command::new("sh")
        .args(["-c", line])
        .current_dir(folder)
        .env("PATH", &project.env["PATH"])
        .env("CARGO_TARGET_DIR", rust_target())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Script components differ from build to build, and would fill the cache that tests share.
fn with_own_cache(files: &[(&str, &str)]) -> Project {
    let mut project = Project::new(files);
    project.unset("XDG_CACHE_HOME");
    project
}

fn add(project: &Project, component: &str) -> String {
    let output = project.run(&["plugin", "add", "--yes", component]);
    output.assert_code(0).stdout.clone()
}

fn add_rust_example(project: &Project, name: &str) -> String {
    let examples = Path::new(CHECKOUT).join("plugins/examples");
    build(project, &examples, &format!("{CARGO_BUILD} --locked"));
    add(project, &rust_component(name))
}

/// Builds a copy, so that the checkout stays clean.
fn add_script_example(project: &Project, name: &str, files: [&str; 2], line: &str) -> String {
    let folder = Path::new("plugins/examples").join(name);
    let copy = project.home.join(&folder);
    fs::create_dir_all(&copy).unwrap();
    symlink(Path::new(CHECKOUT).join("wit"), project.home.join("wit")).unwrap();
    for file in files {
        fs::copy(
            Path::new(CHECKOUT).join(&folder).join(file),
            copy.join(file),
        )
        .unwrap();
    }
    build(project, &copy, line);
    add(project, &format!("{}/{name}.wasm", copy.display()))
}

#[test]
fn the_make_detector_outranks_the_built_in_ones_and_runs_real_make() {
    let mut project = Project::new(&[
        (
            "Makefile",
            "lint := no\n.PHONY: test\ntest:\n\tgrep -qx new note.txt && touch ~/.ccache/a\n\
             \techo $$MAKEFLAGS | grep -q no-print\n",
        ),
        ("package.json", r#"{"scripts": {"test": "exit 1"}}"#),
        ("note.txt", "old\n"),
    ]);
    let shown = add_rust_example(&project, "detector_make");
    for power in ["make test", "write to ~/.ccache", "MAKEFLAGS=--no-print"] {
        assert_has(&shown, power);
    }
    let output = project
        .replying(&change_note("old", "new"))
        .state(&["--apply", "--yes", "--trust"], "fix the lint");
    assert_eq!(output.assert_ends("verified", 0).commands()[0], "make test");
}

#[test]
fn the_one_shot_planner_fixes_a_project() {
    let mut project = Project::wanting_new();
    add_rust_example(&project, "planner_one_shot");
    let model = Model::saying(&[change_note("old", "new")]);
    let flags = ["--planner", "one-shot", "--apply", "--yes"];
    project
        .using(&model)
        .state(&flags, "fix note.txt")
        .assert_ends("verified", 0);
    assert_has(&model.sent(), "Reply with a unified diff.");
}

#[test]
fn the_outline_tool_lists_a_files_definitions() {
    let source = "pub struct A;\n\nimpl<T> B<T> {\n    pub async fn c() {\n        let d = 1;\n";
    let project = Project::new(&[("lib.rs", source)]);
    assert_has(
        &add_rust_example(&project, "tool_outline"),
        "read the repository",
    );
    let component = rust_component("tool_outline");
    let call = [
        "--call",
        "definitions",
        "--arguments",
        r#"{"path": "lib.rs"}"#,
    ];
    let tried = project.run(&[&["plugin", "test", &component, "."][..], &call].concat());
    let outline =
        "lib.rs has 5 lines.\n1: pub struct A;\n3: impl<T> B<T>\n4:     pub async fn c()\n";
    assert_has(&tried.assert_code(0).stdout, outline);
    let bare = project.run(&["plugin", "test", &component, ".", "--call", "definitions"]);
    assert_has(&bare.assert_code(1).stderr, "`path` is required");
}

#[test]
fn the_composer_detector_in_javascript_names_its_script() {
    let mut project = with_own_cache(&[
        ("composer.json", r#"{"scripts": {"test": ["phpunit"]}}"#),
        ("note.txt", "old\n"),
    ]);
    add_script_example(
        &project,
        "composer",
        ["detector.js", "package.json"],
        NPM_BUILD,
    );
    // The tests install no PHP, so a stand-in takes Composer's place.
    symlink("/bin/echo", project.home.join("composer")).unwrap();
    let path = format!("{}:{}", project.home.display(), project.env["PATH"]);
    let output = project.set("PATH", &path).state(&[], "fix it");
    assert_eq!(output.commands(), ["composer run-script test"]);

    project.write("composer.json", "{");
    assert_has(
        &project.run(&["detect"]).stderr,
        "composer.json does not parse",
    );
}

#[test]
fn the_provider_in_python_speaks_its_vendors_format() {
    let mut project = Project::wanting_new();
    project.unset("XDG_CACHE_HOME");
    let shown = add_script_example(
        &project,
        "cohere",
        ["provider.py", "build.sh"],
        "sh build.sh",
    );
    assert_has(&shown, "https://api.cohere.com");
    assert_has(&shown, "CO_API_KEY");

    let content = json!([{ "type": "text", "text": change_note("old", "new") }]);
    let model = Model::answering(vec![
        Answer::status(
            200,
            json!({ "finish_reason": "COMPLETE", "message": { "content": content } }),
        ),
        Answer::status(401, json!({ "message": "invalid api token" })),
    ]);
    project
        .using(&model)
        .set("BRASS_LLM_PROVIDER", "cohere")
        .set("BRASS_LLM_BASE_URL", &model.url);
    project.apply("fix it").assert_ends("verified", 0);
    let request = &model.requests()[0];
    assert_eq!(request.path, "/v2/chat");
    assert_eq!(
        request.headers["authorization"],
        format!("Bearer {}", Model::KEY)
    );
    assert_has(
        &project.apply("fix it").assert_ends("error", 1).stderr,
        "invalid api token",
    );
}

/// Makes a project, builds it with the line that was printed, and tries the component.
fn assert_new_project_works(kind: &str, language: &str, line: &str) {
    let mut project = with_own_cache(&[("sample/fresh.toml", "\n\n")]);
    let created = project.run(&["plugin", "new", kind, "fresh", "--lang", language]);
    assert_has(
        &created.assert_code(0).stdout,
        line.trim_end_matches(" --ignore-scripts"),
    );
    let component = match language {
        "rust" => {
            // The checkout's versions are at hand without asking the registry again.
            fs::copy(
                format!("{CHECKOUT}/plugins/examples/Cargo.lock"),
                project.dir.join("fresh/Cargo.lock"),
            )
            .unwrap();
            rust_component(&format!("{kind}_fresh"))
        }
        _ => "fresh/fresh.wasm".to_owned(),
    };
    build(&project, &project.dir.join("fresh"), line);
    let mut test = vec!["plugin", "test", &component, "sample"];
    if kind == "tool" {
        test.extend([
            "--call",
            "count_lines",
            "--arguments",
            r#"{"path": "fresh.toml"}"#,
        ]);
    }
    let tried = project.replying("Scripted answer").run(&test);
    let expected = match kind {
        "detector" => "fresh test: allow",
        "provider" => "Messages received: 1",
        "tool" => "2 lines",
        _ => "Scripted answer",
    };
    assert_has(&tried.assert_code(0).text(), expected);
}

#[test]
fn new_rust_projects_build_as_they_stand() {
    for kind in ["detector", "provider", "planner", "tool"] {
        assert_new_project_works(kind, "rust", CARGO_BUILD);
    }
}

#[test]
fn new_javascript_projects_build_as_they_stand() {
    for kind in ["detector", "provider", "planner", "tool"] {
        assert_new_project_works(kind, "js", NPM_BUILD);
    }
}

/// Python is slow to build. The other two are type-checked against the contract's bindings.
#[test]
fn new_python_projects_build_as_they_stand() {
    for kind in ["detector", "tool"] {
        assert_new_project_works(kind, "python", "sh build.sh");
    }
}
