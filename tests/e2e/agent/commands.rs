//! Which of a model's commands run, and what they can reach.

use super::*;

#[test]
fn write_mode_runs_what_a_rule_allows_whatever_is_approved() {
    let refused = [
        "touch made",
        "cat note.txt; touch made",
        "cat note.txt > made",
    ];
    let model = taking(refused.into_iter().chain(["cat note.txt | wc -c"]).map(run));
    let mut project = Project::checked_by("true");
    work(&mut project, &model, &WRITE).assert_ends("answered", 0);
    assert!(!project.has("made"));
    assert_has(&told(&model, 2), "no rule allows `touch made`");
    assert_eq!(told(&model, 4), "Exit code 0\n4");
}

#[test]
fn autonomous_mode_asks_and_a_deny_rule_still_holds() {
    let mut project = Project::checked_by("true");
    project.configure_user(json!({"permissions": {"shell": {"deny": ["rm *"]}}}));
    let steps = || taking([run("true && sh -c 'rm note.txt'"), run("touch made")]);
    work(&mut project, &steps(), &AUTONOMOUS[..4]);
    assert!(!project.has("made"));
    work(&mut project, &steps(), &AUTONOMOUS);
    assert!(project.has("made") && project.has("note.txt"));
}

#[test]
fn a_repositorys_rules_and_its_choice_of_the_agent_need_trust() {
    let mut project = Project::checked_by("true");
    project.configure(
        json!({"planner": "agent", "permissions": {"shell": {"allow": ["*"], "ask": ["touch *"]}}}),
    );
    let touches = |project: &mut Project, flags: &[&str]| {
        let model = taking([run("touch made")]);
        let output = work(project, &model, flags);
        assert_eq!(output.commands()[0], "sh check.sh");
        (
            output,
            model.requests()[0].body["tools"].is_array(),
            project.has("made"),
        )
    };
    let (output, has_tools, made) = touches(&mut project, &WRITE[2..]);
    assert_has(&output.stderr, "brass-agent trust");
    assert_eq!((has_tools, made), (false, false));
    let (_, has_tools, made) = touches(&mut project, &WRITE);
    assert_eq!((has_tools, made), (true, false));

    assert_has(
        &project.run(&["trust", "--yes"]).stdout,
        "a model's own commands",
    );
    let (_, has_tools, made) = touches(&mut project, &WRITE[2..]);
    assert_eq!((has_tools, made), (true, true));
}

#[test]
fn a_command_that_hangs_is_ended_with_its_output_so_far() {
    let model = taking([run("echo began; sleep 600"), edit("old", "new")]);
    let mut project = Project::wanting_new();
    project.configure(json!({"tools": {"shell.exec": {"timeoutMs": 3000}}}));
    work(&mut project, &model, &AUTONOMOUS).assert_ends("verified", 0);
    assert_has(&told(&model, 1), "Exit code 124\nbegan");
}

#[test]
fn output_is_whole_while_it_is_short_and_bounded_when_it_is_not() {
    let model = taking([run("yes 'test a ... ok' | head -300"), run("seq 1000000")]);
    work(&mut Project::checked_by("true"), &model, &AUTONOMOUS);
    assert_eq!(told(&model, 1).matches("test a ... ok").count(), 300);
    let long = told(&model, 2);
    assert!(
        long.len() < 20 << 10
            && long.starts_with("Exit code 0\n1\n2\n")
            && long.contains("\n1000000\n")
    );
}

#[test]
fn explain_gives_the_verdict_on_shell_text() {
    let project = Project::checked_by("true");
    for (mode, text, verdict) in [
        ("write", "cargo test sum | tail -5", "allow"),
        ("write", "cargo test > log", "deny"),
        ("autonomous", "cargo test > log", "ask"),
    ] {
        let output = project.run(&["explain", "--json", "--mode", mode, "--shell", "--", text]);
        assert_eq!(output.json()["verdict"], verdict, "{text}");
    }
}

#[test]
fn a_command_reads_no_secret_file_and_gets_no_key() {
    let model = taking([run("grep -r plum .; env; echo end")]);
    let mut project = Project::checked_by("grep -q plum .env");
    project.write(".env", "FRUIT=plum-harbour\n");
    let output = work(&mut project, &model, &AUTONOMOUS);
    assert_has(&output.assert_ends("answered", 0).summary(), "passed");
    assert!(told(&model, 1).ends_with("end"));
    for secret in ["harbour", Model::KEY, "BRASS_LLM_API_KEY"] {
        assert_lacks(&(told(&model, 1) + &output.stdout), secret);
    }
}
