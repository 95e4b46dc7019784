//! These tests make only calls that fail before they reach the host.

use super::*;

#[test]
fn a_mode_offers_only_the_tools_that_work_in_it() {
    let names = |mode| {
        let tools = tools::definitions(mode);
        tools
            .into_iter()
            .map(|tool| tool.name)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        names(RunMode::ReadOnly),
        "read_file search list_files give_up"
    );
    assert_eq!(
        names(RunMode::Propose),
        "read_file search list_files run_checks run give_up"
    );
    assert_eq!(
        names(RunMode::Write),
        "read_file search list_files run_checks run edit_file write_file apply_patch give_up"
    );
}

#[test]
fn bad_arguments_are_explained_to_the_model() {
    for (name, arguments, advice) in [
        ("run", "{\"command\": ", "JSON object"),
        ("edit_file", r#"{"path": "a", "old": "b"}"#, "`new`"),
        ("write_file", r#"{"path": "a", "content": {}}"#, "`content`"),
    ] {
        let call = ToolCall {
            id: "a".into(),
            name: name.into(),
            arguments: arguments.into(),
        };
        let error = tools::call(&call).err().unwrap();
        assert!(error.contains(advice), "{error}");
    }
}
