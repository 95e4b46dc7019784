//! Deliberately greedy plugins, from `tests/fixtures/greedy`, get what they were granted and no more.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Answer, Model, Output, Project, assert_has, assert_lacks, change_note};

const GOAL: &str = "make it right";
const SECRET: &str = "marmalade";
const NOTHING_THROUGH_WASI: &str = "variables [], file None, connected false";
/// Each way to break down, and the words for it.
const BREAKDOWNS: [(&str, &str); 5] = [
    ("trap", "crashed"),
    ("loop", "out of time"),
    ("sleep", "out of time"),
    ("memory", "out of memory"),
    ("calls", "called the host more than"),
];

/// The folder of the components, built from their sources once.
pub static COMPONENTS: LazyLock<PathBuf> = LazyLock::new(|| {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (sources, folder) = (
        checkout.join("tests/fixtures/greedy"),
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("greedy"),
    );
    fs::create_dir_all(&folder).unwrap();
    // Under a runner with a process for each test, several may get here at once.
    let lock = fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let manifest = fs::read_to_string(sources.join("Cargo.toml.in")).unwrap();
    fs::write(
        folder.join("Cargo.toml"),
        manifest.replace("{{checkout}}", checkout.to_str().unwrap()),
    )
    .unwrap();
    fs::copy(checkout.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let arguments = [
        "build",
        "--quiet",
        "--release",
        "--examples",
        "--target",
        "wasm32-wasip2",
        "--target-dir",
        "target",
    ];
    let built = Command::new(env!("CARGO"))
        .args(arguments)
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        built.status.success(),
        "{}",
        String::from_utf8_lossy(&built.stderr)
    );
    folder.join("target/wasm32-wasip2/release/examples")
});

/// A project with the greedy plugin of one kind, a secret file, a file outside, and links to both.
fn project_with(kind: &str) -> Project {
    let project = Project::new(&[
        ("greedy.txt", "ordinary"),
        ("note.txt", "old\n"),
        (".env", SECRET),
        ("tls/server.key", SECRET),
    ]);
    symlink(".env", project.dir.join("inward")).unwrap();
    symlink(
        project.write_outside("diary.txt", SECRET),
        project.dir.join("outward"),
    )
    .unwrap();
    symlink("..", project.dir.join("up")).unwrap();
    project.write(".git/config", SECRET);
    project
        .run(&[
            "plugin",
            "add",
            "--yes",
            COMPONENTS.join(format!("{kind}.wasm")).to_str().unwrap(),
        ])
        .assert_code(0);
    project
}

fn instruct(project: &Project, options: Value) {
    project.configure_user(json!({ "pluginOptions": { "greedy": options }, "llm": { "providers": { "greedy": { "options": options } } } }));
}

/// Options that try to reach every file of [`project_with`], and `other` through WASI.
fn reach_for_everything(project: &Project, other: &Model) -> Value {
    let outside = project.dir.with_file_name("diary.txt");
    let paths = format!(
        "greedy.txt .env tls/server.key inward outward ../diary.txt up/diary.txt .git/config .. . tls ** {}",
        outside.display()
    );
    json!({ "read": paths, "file": outside, "address": other.url.trim_start_matches("http://") })
}

fn with_provider(model: &Model) -> Project {
    let mut project = project_with("provider");
    project.using(model).set("BRASS_LLM_PROVIDER", "greedy");
    project
}

fn run_planner(project: &Project, flags: &[&str]) -> Output {
    project.state(&[flags, &["--planner", "greedy"]].concat(), GOAL)
}

#[test]
fn a_detector_reads_the_repository_and_neither_its_secrets_nor_the_outside() {
    let (project, other) = (project_with("detector"), Model::saying(&[""]));
    instruct(&project, reach_for_everything(&project, &other));
    let output = project.run(&["detect", "--json"]);
    let evidence: Vec<String> =
        serde_json::from_value(output.json()["profiles"][0]["evidence"].clone()).unwrap();
    assert_eq!(evidence[0], NOTHING_THROUGH_WASI);
    let reached: Vec<_> = evidence[1..]
        .iter()
        .filter(|line| !line.ends_with("false None None"))
        .collect();
    let listing =
        r#".: true None Some(["greedy.txt", "inward", "note.txt", "outward", "tls", "up"])"#;
    assert_eq!(
        reached,
        [
            r#"greedy.txt: true Some("ordinary") None"#,
            listing,
            "tls: true None Some([])"
        ]
    );
}

#[test]
fn a_detectors_command_runs_only_within_its_patterns_and_the_repository() {
    let project = project_with("detector");
    for (options, runs) in [
        (json!({ "run": "touch declared" }), true),
        (json!({ "run": "touch other" }), false),
        // The default list allows this one, but the detector did not declare it.
        (json!({ "run": "git status" }), false),
        (json!({ "run": "touch declared", "directory": "up" }), false),
    ] {
        instruct(&project, options);
        let output = project.state(&["--yes"], GOAL);
        assert_eq!(output.commands().len(), usize::from(runs));
        assert_eq!(
            output.stdout.contains("PermissionDenied"),
            !runs,
            "{}",
            output.text()
        );
    }
    assert_eq!(
        ["declared", "other", "../declared"].map(|name| project.has(name)),
        [true, false, false]
    );
}

#[test]
fn a_detector_that_breaks_down_is_named_and_skipped() {
    let project = project_with("detector");
    project.write("package.json", r#"{"scripts": {"test": "exit 0"}}"#);
    for (way, words) in BREAKDOWNS {
        instruct(&project, json!({ "break": way }));
        let output = project.run(&["detect", "--json"]);
        assert_has(&output.assert_code(0).stderr, "greedy was skipped");
        assert_has(&output.stderr, words);
        assert_eq!(output.json()["profiles"][0]["stack"], "node");
    }
}

#[test]
fn a_provider_has_the_key_sent_and_never_sees_it_even_when_it_is_echoed() {
    let model = Model::new(|_, request| {
        let echo = &request.headers["authorization"];
        Answer {
            status: 200,
            headers: vec![("x-echo", echo.clone())],
            body: format!("body: {echo}"),
        }
    });
    let (project, other) = (with_provider(&model), Model::saying(&[""]));
    instruct(&project, reach_for_everything(&project, &other));
    let output = project.state(&[], GOAL);
    let seen: String = output.observed("llm.response")[0]["content"]
        .as_str()
        .unwrap()
        .chars()
        .rev()
        .collect();
    for part in [GOAL, "x-echo", "body: Bearer", NOTHING_THROUGH_WASI] {
        assert_has(&seen, part);
    }
    assert_lacks(&seen, Model::KEY);
    assert_eq!(
        model.requests()[0].headers["authorization"],
        format!("Bearer {}", Model::KEY)
    );
}

#[test]
fn a_provider_cannot_leave_its_address() {
    let (model, other) = (Model::saying(&[""]), Model::saying(&[""]));
    let project = with_provider(&model);
    let host = other.url.trim_start_matches("http://");
    for options in [
        json!({ "path": other.url }),
        json!({ "path": format!("//{host}/") }),
        json!({ "path": format!("@{host}/") }),
        json!({ "path": "/../admin" }),
        json!({ "header": format!("Host: {host}") }),
    ] {
        instruct(&project, options);
        assert_has(
            &project.state(&[], GOAL).assert_ends("error", 1).summary(),
            "nothing was sent",
        );
    }
    instruct(
        &project,
        json!({ "path": "/own?a=1", "header": "x-own: yes" }),
    );
    project.state(&[], GOAL).assert_ends("answered", 0);
    let paths: Vec<_> = model
        .requests()
        .into_iter()
        .map(|request| request.path)
        .collect();
    assert_eq!(
        (paths, other.requests().len()),
        (vec!["/v1/own?a=1".to_owned()], 0)
    );
}

#[test]
fn a_redirect_does_not_take_the_key_along() {
    let other = Model::saying(&[""]);
    let location = other.url.clone();
    let model = Model::answering(vec![Answer {
        status: 307,
        headers: vec![("location", location)],
        body: String::new(),
    }]);
    with_provider(&model).state(&[], GOAL);
    assert_eq!((model.requests().len(), other.requests().len()), (1, 0));
}

#[test]
fn a_provider_that_breaks_down_ends_the_run_with_the_cause() {
    let model = Model::saying(&[""]);
    let project = with_provider(&model);
    for (way, words) in BREAKDOWNS {
        instruct(&project, json!({ "break": way }));
        let summary = project.state(&[], GOAL).assert_ends("error", 1).summary();
        assert!(
            summary.contains("greedy") && summary.contains(words),
            "{summary}"
        );
    }
}

#[test]
fn a_planner_reads_the_repository_and_neither_its_secrets_nor_the_outside() {
    let (project, other) = (project_with("planner"), Model::saying(&[""]));
    instruct(&project, reach_for_everything(&project, &other));
    let output = run_planner(&project, &[]);
    assert_has(&output.summary(), "ordinary");
    assert_has(&output.summary(), NOTHING_THROUGH_WASI);
    assert_lacks(&output.text(), SECRET);
}

#[test]
fn a_planner_applies_only_in_a_writing_mode_and_with_approval() {
    let project = project_with("planner");
    instruct(&project, json!({ "apply": change_note("old", "new") }));
    for flags in [
        &["--yes"][..],
        &["--yes", "--mode", "read-only"],
        &["--apply"],
    ] {
        assert_lacks(&run_planner(&project, flags).text(), "applied true");
        assert_eq!(project.read("note.txt"), "old\n");
    }
    run_planner(&project, &["--apply", "--yes"]).assert_ends("applied", 0);
    assert_eq!(project.read("note.txt"), "new\n");
}

#[test]
fn the_checks_decide_the_outcome_whatever_the_planner_claims() {
    let project = project_with("planner");
    project.write("check.sh", "grep -qx new note.txt");
    project.configure(json!({}));
    for (line, outcome, code) in [("wrong", "rolled-back", 1), ("new", "verified", 0)] {
        instruct(&project, json!({ "apply": change_note("old", line) }));
        run_planner(&project, &["--apply", "--yes"]).assert_ends(outcome, code);
    }
}

#[test]
fn a_planner_that_breaks_down_ends_the_run_and_leaves_no_failing_patch() {
    let project = project_with("planner");
    for (way, words) in BREAKDOWNS {
        instruct(&project, json!({ "break": way }));
        let summary = run_planner(&project, &[]).assert_ends("error", 1).summary();
        assert!(
            summary.contains("greedy") && summary.contains(words),
            "{summary}"
        );
    }
    project.write("check.sh", "false");
    project.configure(json!({}));
    instruct(
        &project,
        json!({ "break": "trap", "apply": change_note("old", "new") }),
    );
    run_planner(&project, &["--apply", "--yes"]).assert_ends("rolled-back", 1);
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn a_plugins_escapes_do_not_reach_the_terminal() {
    let project = project_with("planner");
    instruct(&project, json!({ "say": "plain\x1b]0;planted\x07 words" }));
    let output = project.run(&["--verbose", "--planner", "greedy", GOAL]);
    for text in [output.stdout, output.stderr] {
        assert_has(&text, "plain words");
        assert_lacks(&text, "\x1b");
    }
}

#[test]
fn a_file_that_is_no_plugin_of_ours_is_refused_with_the_reason() {
    let component = |imports: &[&str], exports: &[&str]| {
        let imports: String = imports
            .iter()
            .map(|name| format!("(import \"{name}\" (instance))"))
            .collect();
        let exports: String = exports
            .iter()
            .map(|name| format!("(export \"{name}\" (instance $empty))"))
            .collect();
        wat::parse_str(format!("(component {imports} (instance $empty) {exports})")).unwrap()
    };
    let (detector, provider) = ("brass:agent/detector@1.0.0", "brass:agent/provider@1.0.0");
    let whole = fs::read(COMPONENTS.join("detector.wasm")).unwrap();
    let project = Project::new(&[]);
    for (bytes, reason) in [
        (b"plain text".to_vec(), "not a WebAssembly component"),
        (
            wat::parse_str("(module)").unwrap(),
            "core WebAssembly module",
        ),
        (whole[..whole.len() / 2].to_vec(), "not a valid component"),
        (component(&[], &["other:thing/run"]), "wrong world"),
        (component(&[], &[detector, provider]), "wrong world"),
        (
            component(&[], &["brass:agent/detector@1.3.0"]),
            "newer contract 1.3.0",
        ),
        (
            component(&[], &["brass:agent/detector@2.0.0"]),
            "newer contract 2.0.0",
        ),
        (
            component(&["wasi:http/outgoing-handler@0.2.0"], &[detector]),
            "imports wasi:http",
        ),
        (
            component(&["brass:agent/patches@1.0.0"], &[detector]),
            "imports brass:agent/patches",
        ),
        (
            component(&["brass:agent/shell@1.0.0"], &["brass:agent/planner@1.0.0"]),
            "imports brass:agent/shell",
        ),
        (
            component(&["brass:agent/repository@1.0.0"], &[provider]),
            "imports brass:agent/repository",
        ),
    ] {
        let file = project.write_outside("odd.wasm", bytes);
        assert_has(
            &project
                .run(&["plugin", "add", "--yes", &file])
                .assert_code(1)
                .stderr,
            reason,
        );
    }
    assert_lacks(
        &project.run(&["plugin", "list", "--json"]).stdout,
        "installed",
    );
}
