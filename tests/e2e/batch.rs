//! Batches: files, failures, shards and jobs.

mod fleet;

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::{Answer, Model, Project, assert_has, change_note, wait_for};

fn column(batch: &Value, field: &str) -> Value {
    batch["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| result[field].clone())
        .collect()
}

fn run(project: &Project, flags: &[&str]) -> Value {
    project
        .run(&[&["--json", "--batch-file", "goals"], flags].concat())
        .json()
}

#[test]
fn every_form_of_batch_file_gives_the_same_goals() {
    for text in [
        "```json\n[\"[a] one\", \"two\"]\n```",
        "\u{feff}[a] one\r\n\r\n# not this\r\ntwo",
        "[a] one\rtwo\r",
        r#"["[a] one", {"goal": "two"},]"#,
        "// ours\n{\"goals\": [\"[a] one\", \"two\"]}",
    ] {
        assert_eq!(
            column(&run(&Project::new(&[("goals", text)]), &[]), "goal"),
            json!(["[a] one", "two"]),
            "{text}"
        );
    }
}

#[test]
fn broken_json_is_an_error_and_never_a_list_of_goals() {
    for (text, place) in [
        ("[\n\"one\"\n\"two\"]", "goals:3:"),
        ("[\n{\"goal\": \"one\", \"mode\": \"wrte\"}]", "[0].mode"),
        ("[{}]", "needs a goal"),
    ] {
        let output = Project::new(&[("goals", text)]).run(&["--json", "--batch-file", "goals"]);
        assert_has(&output.assert_code(1).stderr, place);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn a_failure_stops_the_batch_only_when_asked() {
    let project = Project::new(&[("goals", r#"[{"goal": "one", "cwd": "absent"}, "two"]"#)]);
    let whole = run(&project, &[]);
    assert_eq!(
        (
            column(&whole, "exitCode"),
            &whole["results"][0]["state"]["outcome"]
        ),
        (json!([1, 0]), &json!("error"))
    );
    assert_eq!(
        run(&project, &["--ci"])["summary"],
        json!({ "total": 2, "completed": 1, "failed": 1, "exitCode": 1, "stoppedEarly": true })
    );
    assert_eq!(
        run(&project, &["--ci", "--batch-continue-on-failure"])["summary"]["completed"],
        2
    );
}

#[test]
fn the_config_supplies_a_batch_when_there_is_no_goal() {
    let project = Project::checked_by("true");
    project.configure(json!({ "batch": { "goals": [{ "preset": "inspect" }, "two"] } }));
    assert_eq!(
        column(&project.run(&["--json"]).json(), "mode"),
        json!(["read-only", "propose"])
    );
    assert_eq!(project.state(&[], "mine").json()["goal"]["text"], "mine");
}

#[test]
fn shards_are_even_and_cover_the_batch_once() {
    let project = Project::new(&[("goals", "a\nb\nc\nd\ne\n")]);
    let shard = |share| column(&run(&project, &["--shard", share]), "index");
    assert_eq!(
        [shard("1/2"), shard("2/2"), shard("6/6")],
        [json!([0, 2, 4]), json!([1, 3]), json!([])]
    );
}

#[test]
fn repositories_run_side_by_side_with_their_output_unmixed() {
    // Neither first request is answered until both have come.
    let arrived = AtomicUsize::new(0);
    let model = Model::new(move |_, request| {
        arrived.fetch_add(1, Ordering::SeqCst);
        wait_for("a second request", || arrived.load(Ordering::SeqCst) >= 2);
        let is_second = request.text().contains("step-two");
        Answer::chat(&if is_second {
            change_note("one", "two")
        } else {
            change_note("old", "one")
        })
    });
    let mut project = Project::new(&[
        ("a/note.txt", "old\n"),
        ("a/.git/HEAD", ""),
        ("b/note.txt", "old\n"),
        ("b/.git/HEAD", ""),
    ]);
    let items = [
        ("a", "step-one"),
        ("a", "step-two"),
        ("b", "step-one"),
        ("b", "step-two"),
    ];
    project.write(
        "goals",
        json!(items.map(|(cwd, goal)| json!({ "cwd": cwd, "goal": goal }))).to_string(),
    );
    let output = project.using(&model).run(&[
        "--events-json",
        "--batch-file",
        "goals",
        "--jobs",
        "2",
        "--apply",
        "--yes",
    ]);

    assert_eq!(
        [project.read("a/note.txt"), project.read("b/note.txt")],
        ["two\n", "two\n"]
    );
    let ids: Vec<_> = output
        .assert_code(0)
        .json_lines()
        .iter()
        .filter_map(|event| event["goal"]["id"].as_str().map(str::to_owned))
        .collect();
    assert!(
        ids.len() == 8 && ids.chunks(2).all(|ends| ends[0] == ends[1]),
        "{ids:?}"
    );
}

#[test]
fn a_misspelt_key_of_an_item_is_refused() {
    let project = Project::wanting_new();
    project.write(
        "all",
        json!([{ "goal": "renew it", "cdw": "elsewhere" }]).to_string(),
    );
    let output = project.run(&["--batch-file", "all", "--apply", "--yes"]);
    assert_has(&output.assert_code(1).stderr, "cdw");
}
