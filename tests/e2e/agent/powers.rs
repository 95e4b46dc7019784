//! A planner has the powers that were shown when it was added, and no others.

use std::fs;

use super::*;

const COMPONENT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/host/builtin/planner-agent.wasm"
);

#[test]
fn powers_are_shown_and_recorded_and_a_record_without_them_grants_none() {
    let mut project = Project::checked_by("true");
    // A built-in that is newer than the first release gives way without --replace.
    let added = project.run(&["plugin", "add", "--yes", COMPONENT]);
    for power in [
        "commands of its own choice",
        "MCP servers",
        "whole conversation",
    ] {
        assert_has(&added.assert_code(0).stdout, power);
    }
    work(&mut project, &taking([run("touch first")]), &AUTONOMOUS);
    assert!(project.has("first"));

    let path = project
        .home
        .join(".local/share/brass-agent/plugins/planner-agent.json");
    let record = fs::read_to_string(&path).unwrap();
    fs::write(&path, record.replace("\"powers\"", "\"unknown\"")).unwrap();
    let output = work(&mut project, &taking([run("touch second")]), &AUTONOMOUS);
    assert_has(
        &output.assert_ends("error", 1).summary(),
        "the planner agent",
    );
    assert!(!project.has("second"));
}
