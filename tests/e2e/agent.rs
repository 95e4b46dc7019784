//! The `agent` planner: a model that edits, runs commands and tries again.

mod attachments;
mod attempts;
mod commands;
mod custom_commands;
mod files;
mod hooks;
mod instructions;
mod jobs;
mod long_runs;
mod output_schema;
mod powers;
mod rules;
mod sub_agents;

use serde_json::{Value, json};

use crate::support::{
    Answer, Model, Output, Project, Request, assert_has, assert_lacks, change_note, swap,
};

const AUTONOMOUS: [&str; 5] = ["--planner", "agent", "--mode", "autonomous", "--yes"];
const WRITE: [&str; 4] = ["--planner", "agent", "--apply", "--yes"];

fn call(name: &str, arguments: Value) -> Answer {
    Answer::calling(&[(name, arguments)])
}

fn edit(old: &str, new: &str) -> Answer {
    call(
        "edit_file",
        json!({"path": "note.txt", "old": old, "new": new}),
    )
}

fn run(command: &str) -> Answer {
    call("run", json!({ "command": command }))
}

/// A model that takes these steps, and then says that it is done.
fn taking(steps: impl IntoIterator<Item = Answer>) -> Model {
    Model::answering(steps.into_iter().chain([Answer::chat("Done.")]).collect())
}

fn work(project: &mut Project, model: &Model, flags: &[&str]) -> Output {
    project.using(model).state(flags, "make it right")
}

fn write_at_home(project: &Project, path: &str, text: &str) {
    project.write_outside(&format!("home/{path}"), text);
}

fn read(path: &str) -> Answer {
    call("read_file", json!({ "path": path }))
}

fn messages(request: &Request) -> &[Value] {
    request.body["messages"].as_array().unwrap()
}

/// What the model was told after its nth reply, from 1.
fn told(model: &Model, reply: usize) -> String {
    let request = &model.requests()[reply];
    messages(request).last().unwrap()["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn each_request_only_extends_the_last() {
    let model = taking([
        edit("old", "nearly"),
        run("sh check.sh"),
        edit("nearly", "new"),
    ]);
    let mut project = Project::wanting_new();
    project.write("AGENTS.md", "Mind the quince.\n");
    let output = work(&mut project, &model, &AUTONOMOUS);
    output.assert_ends("verified", 0);
    assert_eq!(
        output.commands(),
        ["sh check.sh", "bash -c sh check.sh", "sh check.sh"]
    );
    assert_has(&told(&model, 2), "Exit code 1");
    let requests = model.requests();
    assert_has(&requests[0].text(), "Mind the quince.");
    assert_eq!(requests.len(), 4);
    for [earlier, later] in requests.array_windows() {
        assert!(messages(later).starts_with(messages(earlier)));
        assert_eq!(later.body["tools"], earlier.body["tools"]);
    }
}

#[test]
fn a_call_that_fails_is_a_result_and_the_work_goes_on() {
    let model = taking([
        call("bash", json!({})),
        call("edit_file", json!({"path": "note.txt"})),
        edit("absent", "new"),
        call("write_file", json!({"path": "../out.txt", "content": "x"})),
        call(
            "write_file",
            json!({"path": "deep/made.txt", "content": "made\n"}),
        ),
        call(
            "apply_patch",
            json!({"patch": swap("note.txt", "old", "new")}),
        ),
    ]);
    let mut project = Project::wanting_new();
    work(&mut project, &model, &WRITE).assert_ends("verified", 0);
    for (reply, words) in [
        (1, "no tool `bash`"),
        (2, "`old`"),
        (3, "Nothing was written"),
        (4, "outside"),
    ] {
        assert_has(&told(&model, reply), words);
    }
    assert_eq!(project.read("deep/made.txt"), "made\n");
    assert!(!project.has("../out.txt"));
}

#[test]
fn a_commands_changes_are_checked_shown_and_undone() {
    let model = taking([run(
        "sed -i s/old/new/ note.txt && mkdir a && mv kept.txt a",
    )]);
    let mut project = Project::wanting_new();
    project.write("kept.txt", "kept\n");
    let output = project
        .using(&model)
        .run(&[&AUTONOMOUS[..], &["fix it"]].concat());
    assert_has(&output.assert_code(0).stdout, "-old\n+new\n");
    assert_has(&output.stdout, "verified");
    assert_has(&told(&model, 1), "Exit code 0\n[Files changed (");
    assert_has(&told(&model, 1), "a/kept.txt");
    project.run(&["undo", "--yes"]).assert_code(0);
    assert_eq!(
        project.read("note.txt") + &project.read("kept.txt"),
        "old\nkept\n"
    );
    assert!(!project.has("a"));
}

#[test]
fn a_command_outdates_the_checks_even_if_it_changes_only_ignored_files() {
    for (spoiler, script) in [
        ("echo broken > note.txt", "grep -qx new note.txt"),
        ("rm deps/lib", "grep -qx new note.txt && test -e deps/lib"),
    ] {
        let model = taking([
            edit("old", "new"),
            call("run_checks", json!({})),
            run(spoiler),
        ]);
        let mut project = Project::checked_by(script);
        project.write(".gitignore", "deps\n");
        project.write("deps/lib", "");
        work(&mut project, &model, &AUTONOMOUS).assert_ends("rolled-back", 1);
        assert_has(&told(&model, 2), "passed");
        assert_eq!(project.read("note.txt"), "old\n");
    }
}

#[test]
fn the_work_up_to_a_verdict_is_one_patch_to_a_rollback() {
    let marks = |count: usize| format!("old{}", "!".repeat(count));
    let edits = (0..10).map(|n| edit(&marks(n), &marks(n + 1)));
    let steps: Vec<_> = edits
        .chain([
            Answer::chat("Done."),
            run("echo 1 > one"),
            run("echo 2 > two"),
        ])
        .collect();
    for (strategy, left) in [("all", marks(0)), ("last", marks(10))] {
        let model = taking(steps.clone());
        let mut project = Project::wanting_new();
        project.configure(json!({"rollback": {"strategy": strategy}}));
        work(&mut project, &model, &AUTONOMOUS).assert_ends("rolled-back", 1);
        assert_has(&told(&model, 11), "checks fail");
        assert_eq!(project.read("note.txt").trim(), left);
        assert!(!project.has("one") && !project.has("two"));
    }
}

#[test]
fn propose_mode_writes_nothing_and_takes_the_patch_from_the_last_reply() {
    let proposal = Answer::chat(&change_note("old", "new"));
    let model = Model::answering(vec![
        run("touch made"),
        edit("old", "new"),
        run("sh check.sh"),
        proposal,
    ]);
    let mut project = Project::wanting_new();
    work(&mut project, &model, &["--planner", "agent", "--yes"]).assert_ends("proposed", 0);
    assert_has(&told(&model, 1), "Not run");
    assert_has(&told(&model, 3), "Exit code 1");
    assert_eq!(
        (project.read("note.txt").as_str(), project.has("made")),
        ("old\n", false)
    );
}

#[test]
fn a_diff_in_the_reply_is_applied_unless_it_tells_of_an_edit() {
    let diff = || Answer::chat(&change_note("old", "new"));
    for steps in [vec![diff()], vec![edit("old", "new"), diff()]] {
        let (requests, model) = (steps.len(), Model::answering(steps));
        let output = work(&mut Project::wanting_new(), &model, &WRITE);
        assert_lacks(
            &output.assert_ends("verified", 0).summary(),
            "came to nothing",
        );
        assert_eq!(model.requests().len(), requests);
    }
}

#[test]
fn giving_up_restores_the_files_and_says_why() {
    let reason = json!({"reason": "the tests contradict each other"});
    let model = taking([
        edit("old", "new"),
        run("touch made"),
        call("give_up", reason),
    ]);
    let mut project = Project::wanting_new();
    let output = work(&mut project, &model, &AUTONOMOUS);
    assert_has(&output.assert_ends("gave-up", 1).summary(), "contradict");
    assert_eq!(
        (project.read("note.txt").as_str(), project.has("made")),
        ("old\n", false)
    );
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_call_written_as_text_is_never_an_answer() {
    let written =
        "I will look first.\n<tool_call>\n<function=read_file>\n</function>\n</tool_call>";
    for planner in ["pipeline", "explore", "agent"] {
        let flags = ["--planner", planner, "--apply", "--yes"];
        let model = Model::saying(&[written, &change_note("old", "new")]);
        work(&mut Project::wanting_new(), &model, &flags).assert_ends("verified", 0);
        let output = work(
            &mut Project::checked_by("true"),
            &Model::saying(&[written]),
            &flags,
        );
        assert_has(
            &output.assert_ends("error", 1).summary(),
            "tool calls as text",
        );
    }
}

#[test]
fn a_search_counts_the_matches_that_it_does_not_show() {
    let model = taking([call("search", json!({"pattern": "quince"}))]);
    let mut project = Project::checked_by("true");
    for name in ["a.txt", "b.txt", "c.txt"] {
        project.write(name, "quince\n".repeat(60));
    }
    work(&mut project, &model, &WRITE);
    assert_eq!(
        told(&model, 1).matches(".txt: 60 more, not shown").count(),
        2
    );
}

#[test]
fn events_name_their_turn_their_agent_and_their_tool_call() {
    use crate::support::script::{edit, project, text};

    let (project, _model) = project(&[edit("old", "new"), text("Done.")]);
    let output = project.run(&[
        "--planner",
        "agent",
        "--apply",
        "--yes",
        "--events-json",
        "fix it",
    ]);
    let events = output.assert_code(0).json_lines();
    let about = |kind: &str| {
        events
            .iter()
            .find(|it| it["action"]["type"] == kind)
            .unwrap()
    };
    let (write, request) = (about("patch.apply"), about("llm.complete"));
    assert!(write["toolCallId"].as_str().unwrap().starts_with("call-"));
    assert_eq!(
        (&write["turn"], &write["agent"], request.get("toolCallId")),
        (&json!(1), &json!(1), None)
    );
}
