use brass_agent_sdk::provider::wire::json_object;

use super::*;

#[test]
fn system_prompt() {
    insta::assert_snapshot!(Explore.system_prompt());
}

#[test]
fn the_tools_are_defined() {
    let tools = Explore.tools();
    let names: Vec<&str> = tools.iter().map(|tool| &*tool.name).collect();
    assert_eq!(names, ["read_file", "search", "list_files", "run_checks"]);
    assert!(
        tools
            .iter()
            .all(|tool| json_object(&tool.schema)["type"] == "object")
    );
}
