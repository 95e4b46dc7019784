//! The life of a run: modes, permissions, approval, repair, rollback and outcomes.

use serde_json::json;

use crate::support::{Answer, Model, Project, assert_has, change_note, swap};

#[test]
fn a_patch_is_only_proposed_unless_writing_is_asked_for() {
    let mut project = Project::wanting_new();
    let output = project
        .replying(&change_note("old", "new"))
        .state(&["--yes"], "fix it");
    assert_has(
        output.assert_ends("proposed", 0).observed("patch.proposed")[0]["patch"]
            .as_str()
            .unwrap(),
        "-old\n+new",
    );
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn read_only_mode_asks_the_model_and_runs_nothing() {
    let mut project = Project::wanting_new();
    let output = project
        .replying(&change_note("old", "new"))
        .state(&["--mode", "read-only"], "look");
    output.assert_ends("answered", 0);
    assert_eq!(
        (
            output.commands().len(),
            output.observed("llm.response").len()
        ),
        (0, 1)
    );
}

#[test]
fn nothing_is_written_without_approval() {
    let mut project = Project::wanting_new();
    let output = project
        .replying(&change_note("old", "new"))
        .state(&["--apply"], "fix it");
    assert_has(&output.assert_ends("refused", 1).stderr, "--yes");
    project.configure_user(json!({ "permissions": { "patchApply": "deny" } }));
    assert_has(
        &project.apply("fix it").assert_ends("refused", 1).stderr,
        "permissions.patchApply",
    );
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn a_patch_that_passes_its_checks_is_verified() {
    let mut project = Project::wanting_new();
    let output = project.replying(&change_note("old", "new")).apply("fix it");
    assert_has(
        &output.assert_ends("verified", 0).summary(),
        "sh check.sh: failed (exit 1) → passed (exit 0)",
    );
}

#[test]
fn a_patch_that_nothing_checks_is_only_applied() {
    let mut project = Project::new(&[("inner/repro/note.txt", "old\n"), ("package.json", "{}")]);
    let output = project
        .replying(&change_note("old", "new"))
        .state(&["--apply", "--yes", "--cwd", "inner/repro"], "do it");
    assert_has(
        &output.assert_ends("applied", 0).summary(),
        "no check exists",
    );
    assert_eq!(project.read("inner/repro/note.txt"), "new\n");
}

#[test]
fn an_answer_fails_a_write_run_whose_checks_fail() {
    let mut project = Project::wanting_new();
    project
        .replying("I cannot tell.")
        .state(&[], "fix it")
        .assert_ends("answered", 0);
    project.apply("fix it").assert_ends("answered", 1);
}

#[test]
fn a_repair_can_end_verified() {
    let model = Model::saying(&[change_note("old", "nearly"), change_note("nearly", "new")]);
    let mut project = Project::wanting_new();
    let output = project.using(&model).apply("fix it");
    let purposes: Vec<_> = output
        .assert_ends("verified", 0)
        .observed("llm.response")
        .iter()
        .map(|it| it["purpose"].clone())
        .collect();
    assert_eq!(purposes, ["plan", "patch"]);
}

#[test]
fn rollback_follows_its_settings() {
    for (sections, outcome, note) in [
        (json!({}), "rolled-back", "old\n"),
        (
            json!({ "rollback": { "strategy": "last" } }),
            "rolled-back",
            "one\n",
        ),
        (
            json!({ "rollback": { "maxRollbackDepth": 1 } }),
            "rolled-back",
            "one\n",
        ),
        (
            json!({ "rollback": { "enabled": false } }),
            "failing",
            "two\n",
        ),
        (
            json!({ "rollback": { "enabled": false }, "patchQuality": { "enabled": false } }),
            "failing",
            "one\n",
        ),
    ] {
        let model = Model::saying(&[change_note("old", "one"), change_note("one", "two")]);
        let mut project = Project::wanting_new();
        project.configure(sections);
        project
            .using(&model)
            .apply("fix it")
            .assert_ends(outcome, 1);
        assert_eq!(project.read("note.txt"), note);
    }
}

#[test]
fn a_repair_that_comes_to_nothing_still_rolls_back() {
    for repair in [
        Answer::chat(&change_note("absent", "new")),
        Answer::status(400, json!({ "error": { "message": "no" } })),
    ] {
        let model = Model::answering(vec![Answer::chat(&change_note("old", "wrong")), repair]);
        let mut project = Project::wanting_new();
        project
            .using(&model)
            .apply("fix it")
            .assert_ends("rolled-back", 1);
        assert_eq!(project.read("note.txt"), "old\n");
    }
}

#[test]
fn a_patch_file_needs_no_model_and_stays_unless_configured() {
    let mut project = Project::wanting_new();
    let patch = project.write_outside("seen.diff", swap("note.txt", "old", "wrong").trim_end());
    project
        .unset("BRASS_LLM_PROVIDER")
        .state(&["--apply-patch-file", &patch, "--yes"], "")
        .assert_ends("failing", 0);
    project
        .state(&["--rollback-patch-file", &patch, "--yes"], "")
        .assert_ends("reverted", 0);
    project.configure(json!({ "rollback": { "allowForSuppliedPatches": true } }));
    project
        .state(&["--apply-patch-file", &patch, "--yes"], "")
        .assert_ends("rolled-back", 1);
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn without_a_model_the_run_checks_and_says_how_to_set_one() {
    let mut project = Project::wanting_new();
    let output = project.unset("BRASS_LLM_PROVIDER").state(&[], "fix it");
    assert_has(&output.assert_ends("error", 1).stderr, "ANTHROPIC_API_KEY");
    assert_eq!(
        (output.commands(), &output.json()["goal"]["llmAvailable"]),
        (vec!["sh check.sh".to_owned()], &json!(false))
    );
}

#[test]
fn a_denied_or_missing_command_is_reported_and_the_run_goes_on() {
    let mut project = Project::wanting_new();
    project.configure(json!({
        "project": { "validationCommands": ["touch ran", "no-such-program"] },
        "permissions": { "shell": { "allow": ["no-such-program"] } },
    }));
    let summary = project
        .replying(&change_note("old", "new"))
        .apply("fix it")
        .assert_ends("applied", 0)
        .summary();
    assert_has(&summary, "add \"touch ran\" to permissions.shell.allow");
    assert_has(&summary, "no-such-program is not on PATH");
    assert!(!project.has("ran"));
}

#[test]
fn a_command_without_a_rule_is_asked_for_only_in_autonomous_mode() {
    let project = Project::wanting_new();
    project.configure(json!({ "permissions": {} }));
    let ran = |flags| project.state(flags, "look").commands().len();
    assert_eq!(
        [
            ran(&["--apply", "--yes"]),
            ran(&["--mode", "autonomous", "--no-input"]),
            ran(&["--mode", "autonomous", "--yes"])
        ],
        [0, 0, 1]
    );
}

#[test]
fn a_command_is_never_given_to_a_shell() {
    let project = Project::new(&[]);
    project.configure(json!({
        "project": { "validationCommands": ["echo $HOME > made"] },
        "permissions": { "shell": { "allow": ["echo *"] } },
    }));
    assert_eq!(
        project.state(&[], "look").observed("shell.result")[0]["stdout"],
        "$HOME > made\n"
    );
    assert!(!project.has("made"));
}
