//! What was built for release 1.1.0 or stored by it keeps working.

use std::fs;

use serde_json::json;

use crate::support::script::{call, text};
use crate::support::{Model, Project, assert_has, change_note};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn make_project() -> Project {
    Project::new(&[
        ("Makefile", "test:\n\tgrep -qx new note.txt\n"),
        ("note.txt", "old\n"),
    ])
}

fn component(name: &str) -> String {
    format!("{FIXTURES}/contract-1.1.0/{name}")
}

#[test]
fn the_plain_worlds_of_1_1_still_run() {
    let mut project = make_project();
    for name in ["detector-sample", "provider-counter", "planner-one-shot"] {
        project
            .run(&[
                "plugin",
                "add",
                "--yes",
                &component(&format!("{name}.wasm")),
            ])
            .assert_code(0);
    }
    let answered = project.state(&["--provider", "counter", "--model", "any"], "count");
    assert_has(
        &answered.assert_ends("answered", 0).summary(),
        "Messages received: 1",
    );
    let flags = ["--planner", "one-shot", "--apply", "--yes"];
    project
        .replying(&change_note("old", "new"))
        .state(&flags, "fix it")
        .assert_ends("verified", 0);
    project.write("sample.toml", "");
    assert_has(
        &project.run(&["detect"]).assert_code(0).stdout,
        "sample test",
    );
}

#[test]
fn the_stack_agent_and_tool_worlds_of_1_1_run_from_their_stored_records() {
    let mut project = make_project();
    for name in ["detector-make", "planner-echo", "tool-outline"] {
        for file in [format!("{name}.json"), format!("{name}.wasm")] {
            let bytes = fs::read(component(&file)).unwrap();
            project.write_outside(
                &format!("home/.local/share/brass-agent/plugins/{file}"),
                bytes,
            );
        }
    }
    project.write("a.rs", "fn medlar() {}\n");
    let model = Model::answering(vec![
        call("outline__definitions", json!({ "path": "a.rs" })),
        text("Found."),
    ]);
    project
        .using(&model)
        .state(&["--planner", "agent"], "look")
        .assert_ends("answered", 0);
    assert_has(&model.sent(), "1: fn medlar()");

    let flags = ["--planner", "echo", "--apply", "--yes", "--continue"];
    let output = project.state(&flags, "echo new");
    assert_has(
        &output.assert_ends("verified", 0).summary(),
        "4 earlier messages, 1 tools, 0 repairs",
    );
}

#[test]
fn a_proposal_of_1_1_is_applied() {
    let mut project = Project::checked_by("grep -qx newer note.txt");
    project.write("note.txt", "new\n");
    project
        .replying(&change_note("new", "other"))
        .state(&[], "first");
    let stored = ignore::Walk::new(project.home.join(".local/state")).flatten();
    let stored = stored
        .map(ignore::DirEntry::into_path)
        .find(|it| it.ends_with("proposal.json"));
    fs::copy(
        format!("{FIXTURES}/stored-1.1.0/proposal.json"),
        stored.unwrap(),
    )
    .unwrap();
    project
        .run(&["apply", "--json", "--yes"])
        .assert_ends("verified", 0);
}

#[test]
fn a_component_gains_no_interface_that_its_version_lacked() {
    let project = make_project();
    let planner = fs::read(component("planner-echo.wasm")).unwrap();
    // The name is as long as the one that it replaces, so the component stays valid.
    let (old, name) = ("brass:agent/edits@1.1.0", "brass:agent/inbox@1.1.0");
    let changed = bstr::ByteSlice::replace(&planner[..], old, name);
    let file = project.write_outside("changed.wasm", changed);
    let output = project.run(&["plugin", "add", "--yes", &file]);
    assert_has(&output.assert_code(1).stderr, "may import only its world");
}
