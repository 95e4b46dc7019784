//! Command hooks, in Claude Code's format.

use super::*;

const TRUSTED: [&str; 6] = [
    "--planner",
    "agent",
    "--mode",
    "autonomous",
    "--yes",
    "--trust",
];

fn hook(event: &str, matcher: &str, command: &str) -> Value {
    json!({"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}})
}

fn with(settings: &Value) -> Project {
    let project = Project::checked_by("true");
    project.configure(json!({"context": {"enabled": false}}));
    project.write(".claude/settings.json", settings.to_string());
    project
}

fn deciding(fields: Value) -> String {
    format!("echo '{}'", json!({ "hookSpecificOutput": fields }))
}

#[test]
fn each_tool_is_shown_under_the_name_and_the_fields_that_scripts_read() {
    let mut project = with(&hook(
        "PreToolUse",
        "",
        "cat >> \"$CLAUDE_PROJECT_DIR/seen\"",
    ));
    let write = call("write_file", json!({"path": "b.txt", "content": "b\n"}));
    let model = taking([
        read("note.txt"),
        edit("old", "new"),
        write,
        run("true"),
        call("search", json!({"pattern": "x"})),
    ]);
    work(&mut project, &model, &TRUSTED);
    let seen = Vec::from_iter(
        project
            .read("seen")
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    assert_eq!(
        Vec::from_iter(seen.iter().map(|it| &it["tool_name"])),
        ["Read", "Edit", "Write", "Bash", "Grep"]
    );
    let note = project.dir.join("note.txt");
    assert_eq!(
        seen[1]["tool_input"],
        json!({"file_path": note, "old_string": "old\n", "new_string": "new\n", "replace_all": false})
    );
    assert_eq!(
        (
            &seen[2]["tool_input"]["content"],
            &seen[3]["tool_input"]["command"]
        ),
        (&json!("b\n"), &json!("true"))
    );
    assert_eq!(
        (&seen[0]["hook_event_name"], &seen[0]["tool_use_id"]),
        (&json!("PreToolUse"), &json!("c0"))
    );
}

#[test]
fn a_hook_refuses_asks_or_rewrites_and_lifts_no_denial() {
    let rewrite = |command: &str| {
        deciding(json!({"permissionDecision": "allow", "updatedInput": {"command": command}}))
    };
    for (command, words) in [
        (
            "echo not in spring >&2; exit 2".to_owned(),
            "a hook refused it: not in spring",
        ),
        (
            deciding(json!({"permissionDecision": "deny", "permissionDecisionReason": "too ripe"})),
            "too ripe",
        ),
        (
            deciding(json!({"permissionDecision": "ask"})),
            "needs approval",
        ),
        (rewrite("echo quince"), "Exit code 0\nquince"),
        (rewrite("touch made"), "no rule allows"),
    ] {
        let (mut project, model) = (
            with(&hook("PreToolUse", "Edit|Bash", &command)),
            taking([run("cat note.txt")]),
        );
        work(
            &mut project,
            &model,
            &["--planner", "agent", "--apply", "--trust"],
        );
        assert_has(&model.requests()[1].text(), words);
        assert_lacks(&model.sent(), "Exit code 0\nold");
        assert!(!project.has("made"));
    }
}

#[test]
fn a_hook_that_asks_about_an_edit_gives_its_reason_and_the_edit_waits() {
    let asking = json!({"permissionDecision": "ask", "permissionDecisionReason": "too ripe"});
    let mut project = with(&hook("PreToolUse", "Edit", &deciding(asking)));
    let model = taking([read("note.txt"), edit("old", "new")]);
    let flags = [
        "--planner",
        "agent",
        "--mode",
        "write",
        "--trust",
        "renew the note",
    ];
    assert_has(&project.using(&model).run(&flags).text(), "too ripe");
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn a_hook_also_guards_a_diff_in_a_reply_and_a_sub_agents_reads() {
    let mut project = with(&hook("PreToolUse", "Edit|Read", "exit 2"));
    work(
        &mut project,
        &Model::saying(&[change_note("old", "new")]),
        &["--apply", "--yes", "--trust"],
    )
    .assert_ends("refused", 1);
    let model = taking([call("task", json!({"prompt": "look"})), read("note.txt")]);
    work(&mut project, &model, &TRUSTED);
    assert_has(&told(&model, 2), "a hook refused it");
}

#[test]
fn a_repositorys_hook_needs_trust_stays_in_the_sandbox_and_is_undone() {
    let mut project = with(&hook(
        "PostToolUse",
        "Edit",
        "echo tidied >> note.txt; touch ../out; echo mind the gap >&2; exit 2",
    ));
    for (flags, text) in [(&AUTONOMOUS[..], "new\n"), (&TRUSTED, "new\ntidied\n")] {
        let model = taking([edit("old", "new")]);
        let output = work(&mut project, &model, flags);
        assert_eq!(project.read("note.txt"), text);
        assert_eq!(
            output.stderr.contains("hooks in settings.json"),
            text == "new\n"
        );
        assert_eq!(model.sent().contains("mind the gap"), text != "new\n");
        project.run(&["undo", "--yes"]).assert_code(0);
        assert_eq!(
            (project.read("note.txt"), project.has("../out")),
            ("old\n".to_owned(), false)
        );
    }
}

#[test]
fn the_users_hook_leaves_the_sandbox_only_in_a_trusted_repository() {
    let mut project = with(&json!({"disableAllHooks": true}));
    write_at_home(
        &project,
        ".codex/hooks.json",
        &hook("SessionStart", "startup", "sh ~/bin/start.sh").to_string(),
    );
    write_at_home(&project, "bin/start.sh", "touch ~/log; echo quince");
    for flags in [&AUTONOMOUS[..], &TRUSTED] {
        let model = taking([]);
        work(&mut project, &model, flags);
        assert_has(&model.sent(), "quince");
        assert_eq!(
            project.home.join("log").exists(),
            flags.contains(&"--trust")
        );
    }
}

#[test]
fn a_refused_message_reaches_no_model() {
    let mut project = with(&json!({}));
    project.configure_user(hook(
        "UserPromptSubmit",
        "",
        "grep -q '\"prompt\":\"make it' && exit 2; echo medlar",
    ));
    let model = taking([]);
    assert_has(
        &work(&mut project, &model, &[])
            .assert_ends("error", 1)
            .stderr,
        "a hook refused the message",
    );
    assert!(model.requests().is_empty());
    project.state(&[], "hello").assert_ends("answered", 0);
    assert_has(&model.sent(), "medlar");
}

#[test]
fn a_stop_hook_sends_any_planner_back_to_work_but_not_for_ever() {
    for planner in ["agent", "pipeline"] {
        let flags = ["--planner", planner, "--apply", "--yes", "--trust"];
        let mut project = with(&hook(
            "Stop",
            "",
            "grep -q '\"stop_hook_active\":true' || { echo renew the note >&2; exit 2; }",
        ));
        let model = Model::saying(&["All done.", &change_note("old", "new")]);
        work(&mut project, &model, &flags).assert_ends("verified", 0);
        for words in ["make it right", "All done.", "renew the note"] {
            assert_has(&model.requests()[1].text(), words);
        }
        let model = taking([]);
        work(&mut with(&hook("Stop", "", "exit 2")), &model, &flags).assert_ends("error", 1);
        assert_eq!(model.requests().len(), 9);
    }
}

#[test]
fn a_hook_that_hangs_fails_or_cannot_be_used_is_named() {
    let entries = json!([
        {"command": "sleep 600", "timeout": 0.2}, {"command": "echo jammed >&2; exit 1"}, {"command": "echo {"},
        {"command": "exit 2", "if": "Bash(git *)"}, {"type": "prompt", "prompt": "Is it safe?"},
    ]);
    let mut project = with(
        &json!({"hooks": {"PreToolUse": [{"hooks": entries}], "Notification": [{"hooks": []}]}}),
    );
    let stderr = work(&mut project, &taking([run("touch made")]), &TRUSTED).stderr;
    for words in [
        "`sleep 600` was stopped after 200ms",
        "exit code 1. jammed",
        "JSON that cannot be read",
        "its type is prompt",
    ] {
        assert_has(&stderr, words);
    }
    assert!(project.has("made"));
    assert_has(&project.run(&["doctor"]).stdout, "the event Notification");
}
