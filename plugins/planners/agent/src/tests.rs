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
        "read_file search list_files fetch task give_up"
    );
    assert_eq!(
        names(RunMode::Propose),
        "read_file search list_files run_checks run job fetch task give_up"
    );
    assert_eq!(
        names(RunMode::Write),
        "read_file search list_files run_checks run job edit_file write_file apply_patch fetch task give_up"
    );
}

#[test]
fn bad_arguments_are_explained_to_the_model() {
    for (name, arguments, advice) in [
        ("run", "{\"command\": ", "JSON object"),
        ("edit_file", r#"{"path": "a", "old": "b"}"#, "`new`"),
        ("write_file", r#"{"path": "a", "content": {}}"#, "`content`"),
        (
            "write_file",
            r#"{"path": "a", "content": "", "append": true}"#,
            "no argument `append`. It takes: path, content.",
        ),
        (
            "write_file",
            r#"{"path": "a", "file_path": "b", "content": ""}"#,
            "`path` is given twice",
        ),
        (
            "edit_file",
            r#"{"file_path": "a", "old_string": "b", "description": "c"}"#,
            "`new` must be",
        ),
        (
            "edit_file",
            r#"{"path": "a", "old": "b", "new": "", "replace_all": "often"}"#,
            "true or false",
        ),
        (
            "run",
            r#"{"cmd": "rm a", "workdir": ["b"]}"#,
            "`cwd` must be a string",
        ),
        (
            "run",
            r#"{"command": "a", "timeout": "soon"}"#,
            "`timeout` must be a number",
        ),
        (
            "job",
            r#"{"id": 1, "input": "a", "stop": true}"#,
            "not both",
        ),
        (
            "task",
            r#"{"prompt": "a", "model": "b"}"#,
            "no argument `model`",
        ),
    ] {
        let call = ToolCall {
            id: "a".into(),
            name: name.into(),
            arguments: arguments.into(),
        };
        let error = tools::call(&call, &[]).remove(0).0.unwrap_err();
        assert!(error.contains(advice), "{error}");
    }
}
