//! The built-in planners: what they tell the model, and what they make of its replies.

use serde_json::{Value, json};

use crate::support::{Answer, Model, Project, Request, assert_has, assert_lacks, change_note};

const PLANNERS: [&str; 2] = ["pipeline", "explore"];
const EXPLORE: [&str; 4] = ["--planner", "explore", "--apply", "--yes"];

fn project(model: &Model) -> Project {
    let mut project = Project::wanting_new();
    project.using(model);
    project
}

/// A project with far more code about widgets than one request holds.
fn large_project(model: &Model) -> Project {
    let project = project(model);
    for file in 0..40 {
        let functions = (0..100).map(|n| {
            format!("function resizeWidget{file}x{n}(widget) {{\n  return widget.size + {n};\n}}\n")
        });
        project.write(
            &format!("src/widget{file}.js"),
            functions.collect::<String>(),
        );
    }
    project
}

fn too_long() -> Answer {
    Answer::status(
        400,
        json!({"error": {"message": "too many tokens", "code": "context_length_exceeded"}}),
    )
}

fn messages(request: &Request) -> &[Value] {
    request.body["messages"].as_array().unwrap()
}

fn last_message(request: &Request) -> &str {
    messages(request).last().unwrap()["content"]
        .as_str()
        .unwrap()
}

#[test]
fn the_first_request_is_bounded_however_long_the_instructions() {
    for planner in PLANNERS {
        let model = Model::saying(&["Fine."]);
        let project = large_project(&model);
        project.write("AGENTS.md", "Mind the widgets.\n".repeat(5000));
        project
            .state(&["--planner", planner], "resize the `widget` by its `size`")
            .assert_ends("answered", 0);
        let sent = model.sent();
        // Of 64 KiB of instructions, 48 come on top of the usual 72.
        assert!(
            (108 << 10..=120 << 10).contains(&sent.len()),
            "{planner}: {}",
            sent.len()
        );
        assert_has(&sent, "Mind the widgets.");
        assert_has(&sent, "return widget.size");
    }
}

#[test]
fn a_prompt_that_is_too_long_is_halved() {
    let model = Model::answering(vec![too_long(), too_long(), Answer::chat("Fine.")]);
    large_project(&model)
        .state(&[], "resize the widget")
        .assert_ends("answered", 0);
    let sizes: Vec<_> = model
        .requests()
        .iter()
        .map(|request| last_message(request).len())
        .collect();
    assert!(
        sizes
            .windows(2)
            .all(|pair| (pair[0] / 3..pair[0] * 6 / 10).contains(&pair[1])),
        "{sizes:?}"
    );
}

#[test]
fn halving_ends() {
    let model = Model::answering(vec![too_long()]);
    let output = large_project(&model).state(&[], "resize the widget");
    assert_has(&output.assert_ends("error", 1).summary(), "too many tokens");
    assert_eq!(model.requests().len(), 6);
}

#[test]
fn without_context_only_named_files_are_sent() {
    let model = Model::saying(&["Fine."]);
    let project = large_project(&model);
    project.configure(json!({"context": {"enabled": false}}));
    project
        .state(&["--file", "src/widget7.js"], "resize the widget")
        .assert_ends("answered", 0);
    assert_eq!(model.sent().matches("\n## src/").count(), 1);
    assert_has(&model.sent(), "## src/widget7.js, lines 1-300 of 300\n");
}

#[test]
fn a_model_gets_the_files_that_it_needs_twice_at_most() {
    let model = Model::saying(&["NEED: long.txt:2-3\nNEED: .env\nNEED: absent.txt"]);
    let project = project(&model);
    project.write("long.txt", "one\ntwo\nthree\nfour\n");
    project.write(".env", "PASSWORD=not-for-models\n");
    project.state(&[], "why").assert_ends("answered", 0);
    let requests = model.requests();
    assert_eq!(requests.len(), 3);
    for part in [
        "## long.txt, lines 2-3 of 4\n```\ntwo\nthree\n```",
        ".env cannot be shown",
        "absent.txt cannot be shown",
    ] {
        assert_has(last_message(&requests[1]), part);
    }
    assert_has(last_message(&requests[2]), "cannot ask again");
    assert_lacks(&model.sent(), "not-for-models");
}

#[test]
fn a_patch_that_does_not_fit_gets_one_retry() {
    let wrong = change_note("olden", "new");
    for (retry, outcome, code) in [
        (change_note("old", "new"), "proposed", 0),
        (wrong.clone(), "refused", 1),
    ] {
        let model = Model::saying(&[&wrong, &retry]);
        project(&model)
            .state(&[], "renew note.txt")
            .assert_ends(outcome, code);
        let requests = model.requests();
        assert_eq!(requests.len(), 2);
        assert_has(last_message(&requests[1]), "note.txt");
    }
}

#[test]
fn a_denied_patch_gets_no_retry() {
    let model = Model::saying(&["--- /dev/null\n+++ b/../beside.txt\n@@ -0,0 +1 @@\n+hello\n"]);
    project(&model).apply("greet").assert_ends("refused", 1);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn an_empty_reply_fails_the_run() {
    let output = project(&Model::saying(&["<think>hm</think>\n"])).state(&[], "why");
    assert_has(&output.assert_ends("error", 1).summary(), "reply was empty");
}

#[test]
fn a_repair_request_holds_the_changed_code_and_the_new_failure() {
    for planner in PLANNERS {
        let model = Model::saying(&[change_note("old", "nearly"), change_note("nearly", "new")]);
        let project = project(&model);
        project.write(
            "check.sh",
            "grep -qx new note.txt || { echo \"error: it reads $(cat note.txt)\"; exit 3; }",
        );
        project
            .state(
                &["--planner", planner, "--apply", "--yes"],
                "renew note.txt",
            )
            .assert_ends("verified", 0);
        let requests = model.requests();
        for part in [
            "exit code 3",
            "it reads nearly",
            "## note.txt, lines 1-1 of 1\n```\nnearly\n```",
        ] {
            assert_has(last_message(&requests[1]), part);
        }
        assert!(messages(&requests[1]).starts_with(messages(&requests[0])));
    }
}

#[test]
fn a_follow_up_knows_what_came_of_the_last_run() {
    for (planner, flags, outcome) in [
        ("pipeline", &[][..], "only proposed"),
        ("explore", &["--apply", "--yes"], "rolled back"),
    ] {
        let model = Model::saying(&[&*change_note("old", "nearly"), "No more ideas."]);
        let project = project(&model);
        project.state(flags, "renew the note");
        project
            .state(&["--planner", planner, "--continue"], "try harder")
            .assert_ends("answered", 0);
        let sent = model.requests().pop().unwrap().text();
        for part in [
            "renew the note",
            "Here is a patch.",
            "+nearly",
            outcome,
            "sh check.sh",
            "try harder",
        ] {
            assert_has(&sent, part);
        }
        project.state(&[], "something else");
        assert_lacks(&model.requests().pop().unwrap().text(), "renew the note");
    }
}

#[test]
fn there_is_nothing_to_continue_at_first() {
    let model = Model::saying(&["Fine."]);
    let output = project(&model).run(&["--continue", "go on"]);
    assert_has(&output.assert_code(1).text(), "no earlier run");
    assert!(model.requests().is_empty());
}

#[test]
fn explore_runs_each_tool_through_the_gate() {
    let calls = [
        (
            "read_file",
            json!({"path": "docs/long.txt", "start_line": 2, "end_line": "2"}),
            "lines 2-2 of 3\n2\ttwo\n",
        ),
        (
            "search",
            json!({"pattern": "thr.e", "glob": "docs/*"}),
            "docs/long.txt:3: three",
        ),
        ("list_files", json!({}), "docs/long.txt\nnote.txt"),
        (
            "run_checks",
            json!({}),
            "`sh check.sh` failed with exit code 1",
        ),
        ("read_file", json!({"path": ".env"}), "secret"),
        ("read_file", json!({"path": "../beside.txt"}), "outside"),
        ("search", json!({"pattern": "("}), "unclosed group"),
    ];
    let model_access =
        Answer::calling(&calls.clone().map(|(name, arguments, _)| (name, arguments)));
    let model = Model::answering(vec![model_access, Answer::chat(&change_note("old", "new"))]);
    let project = project(&model);
    project.write("docs/long.txt", "one\ntwo\nthree\n");
    project.write(".env", "PASSWORD=not-for-models\n");
    project.write_outside("beside.txt", "not-for-models\n");
    project
        .state(&EXPLORE, "renew note.txt")
        .assert_ends("verified", 0);

    let requests = model.requests();
    let results = &messages(&requests[1])[messages(&requests[0]).len() + 1..];
    assert_eq!(results.len(), calls.len());
    for (result, (.., expected)) in results.iter().zip(calls) {
        assert_has(result["content"].as_str().unwrap(), expected);
    }
    assert!(messages(&requests[1]).starts_with(messages(&requests[0])));
    assert_lacks(&model.sent(), "not-for-models");
}

#[test]
fn explore_stops_a_model_that_repeats_itself() {
    let model = Model::answering(vec![Answer::calling(&[(
        "read_file",
        json!({"path": "note.txt"}),
    )])]);
    let output = project(&model).state(&EXPLORE, "renew note.txt");
    assert_has(&output.assert_ends("error", 1).summary(), "keeps repeating");
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn explore_stops_at_the_step_limit() {
    for (flags, limit) in [(&[][..], 40), (&["--max-steps", "3"], 3)] {
        let model = Model::new(|index, _| {
            Answer::calling(&[("search", json!({"pattern": format!("word{index}")}))])
        });
        let output = project(&model).state(&[&EXPLORE[..], flags].concat(), "renew note.txt");
        assert_has(&output.assert_ends("error", 1).summary(), "--max-steps");
        let requests = model.requests();
        assert_eq!(requests.len(), limit);
        assert_has(
            last_message(&requests[limit - 1]),
            "Only one request is left",
        );
    }
}
