//! The permission rules in Claude Code's settings.

use super::*;

fn with(permissions: Value) -> Project {
    let project = Project::checked_by("true");
    project.write(
        ".claude/settings.json",
        json!({ "permissions": permissions }).to_string(),
    );
    project
}

#[test]
fn a_hidden_file_reaches_the_model_by_no_tool_and_no_ranking() {
    let mut project = with(json!({"deny": ["Read(./ledger/**)"]}));
    project.write("ledger/may.js", "make it right: forty-sacks\n");
    project.write("open.js", "make it right: two-sacks\n");
    std::os::unix::fs::symlink("ledger/may.js", project.dir.join("link.js")).unwrap();
    let model = taking([
        read("ledger/may.js"),
        read("link.js"),
        call("search", json!({"pattern": "sacks"})),
        call(
            "edit_file",
            json!({"path": "ledger/may.js", "old": "make it right: fort sacks", "new": ""}),
        ),
        run("cat ledger/*"),
        run("touch made; grep -r sacks ."),
        run("git init -q; git add ledger; git diff --cached; git show :ledger/may.js"),
        run("git init -q; git add ledger; git diff --cached"),
        call(
            "edit_file",
            json!({"path": ".claude/settings.json", "old": "deny", "new": "allow"}),
        ),
    ]);
    work(&mut project, &model, &AUTONOMOUS);
    assert_has(&told(&model, 1), "Read rule");
    assert_has(&told(&model, 6), "two-sacks");
    assert_has(&told(&model, 6), "Read rule");
    assert_lacks(&model.sent(), "forty-sacks");
    assert_has(&project.read(".claude/settings.json"), "deny");
}

#[test]
fn deny_and_ask_hold_at_once_and_allow_with_trust() {
    let rules = json!({
        "deny": ["Bash(touch:*)", "Edit(/locked/)", "WebFetch(domain:localhost)", "Task(Explore)"],
        "ask": ["Edit(note.txt)", "Read(diary.txt)"],
        "allow": ["Bash(mkdir *)", "Bash(touch *)", "Edit"],
    });
    let write = |path: &str| call("write_file", json!({"path": path, "content": "x\n"}));
    for trust in [None, Some("--trust")] {
        let mut project = with(rules.clone());
        project.write("diary.txt", "quince\n");
        let fetch = call("fetch", json!({"url": "http://localhost:9/"}));
        let model = taking([
            run("touch a"),
            write("locked/a"),
            run("echo x > locked/a"),
            fetch,
            edit("old", "new"),
            read("diary.txt"),
            run("mkdir b"),
            write("c"),
        ]);
        let flags = Vec::from_iter(["--planner", "agent", "--apply"].into_iter().chain(trust));
        assert_has(
            &work(&mut project, &model, &flags).stderr,
            "the deny rule \"Task(Explore)\"",
        );
        let refusals = [
            "settings.json has the deny rule",
            "Edit rule",
            "Edit rule",
            "WebFetch rule",
            "needs approval",
            "needs approval",
        ];
        (1..)
            .zip(refusals)
            .for_each(|(reply, words)| assert_has(&told(&model, reply), words));
        assert_eq!(
            ["a", "locked", "b", "c"].map(|it| project.has(it)),
            [false, false, trust.is_some(), trust.is_some()]
        );

        let model = taking([read("diary.txt")]);
        work(&mut project, &model, &WRITE);
        assert_has(&told(&model, 1), "quince");
    }
}

#[test]
fn the_users_rules_hold_and_a_broken_file_is_named() {
    let mut project = Project::checked_by("true");
    write_at_home(
        &project,
        ".claude/settings.json",
        "\u{feff}{\"permissions\": {\"deny\": [\"Bash\",]}, \"model\": \"opus\"}\r\n",
    );
    project.write(".claude/settings.local.json", "{\"permissions\": ");
    let output = work(&mut project, &taking([run("touch made")]), &AUTONOMOUS);
    assert_has(&output.stderr, "settings.local.json:1:");
    assert!(!project.has("made"));
    assert_has(
        &project.run(&["doctor"]).stdout,
        "has 1 rule, and 0 hooks in force. Not supported: model.",
    );
}
