//! One fix in many repositories: their own settings, the log, and what the batch may spend.

use serde_json::{Value, json};

use crate::support::{Answer, Model, Output, Project, assert_has, change_note, wait_for};

/// Repositories r0, r1, … that each want a new note, and a list `all` of them without goals.
fn fleet(count: usize, model: &Model) -> Project {
    let mut project = Project::checked_by("true");
    let names: Vec<_> = (0..count).map(|number| format!("r{number}")).collect();
    for name in &names {
        project.write(&format!("{name}/.git/HEAD"), "");
        project.write(&format!("{name}/note.txt"), "old\n");
        project.write(&format!("{name}/check.sh"), "grep -qx new note.txt");
    }
    let items: Value = names.iter().map(|name| json!({ "cwd": name })).collect();
    project.write("all", items.to_string());
    project.using(model);
    project
}

const FLAGS: [&str; 6] = [
    "--batch-file",
    "all",
    "--apply",
    "--yes",
    "--preset",
    "fix-tests",
];

fn fix(project: &Project, flags: &[&str]) -> Output {
    project.run(&[&FLAGS, flags].concat())
}

fn fixed(project: &Project) -> Vec<usize> {
    let notes = (0..).map(|number| format!("r{number}/note.txt"));
    let notes = notes.take_while(|note| project.has(note)).enumerate();
    notes
        .filter(|(_, note)| project.read(note) == "new\n")
        .map(|(number, _)| number)
        .collect()
}

fn fixing() -> Model {
    Model::saying(&[change_note("old", "new")])
}

fn logged(project: &Project, field: &str) -> Value {
    let lines = project.read("log");
    lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()[field].take())
        .collect()
}

#[test]
fn a_repositorys_restrictions_hold_and_its_privileges_need_its_own_trust() {
    let project = fleet(5, &fixing());
    project.configure(json!({ "sandbox": { "network": false } }));
    for (name, config) in [
        ("r0", json!({ "permissions": { "patchApply": "deny" } })),
        ("r1", json!({ "mode": "read-only" })),
        (
            "r2",
            json!({ "llm": { "baseUrl": "http://127.0.0.1:9/v1" } }),
        ),
        (
            "r3",
            json!({ "sandbox": { "network": true }, "project": { "validationCommands": ["false"] } }),
        ),
    ] {
        project.write(&format!("{name}/.brass-agent.json"), config.to_string());
    }
    let output = fix(&project, &[]);
    assert_eq!(fixed(&project), [3, 4]);
    assert_has(&output.stderr, "where your key goes");
    assert_has(&output.stderr, "sandbox.network");
    assert_has(&output.stdout, "false: not run");

    project
        .run(&["trust", "--cwd", "r2", "--yes"])
        .assert_code(0);
    fix(&project, &["--if-failing"]);
    assert_eq!(fixed(&project), [2, 3, 4]);
}

#[test]
fn a_repository_that_requires_the_sandbox_gets_it() {
    let project = fleet(2, &fixing());
    project.write("r0/.brass-agent.json", r#"{"sandbox": {"required": true}}"#);
    for name in ["r0", "r1"] {
        project.write(
            &format!("{name}/check.sh"),
            format!("touch \"$HOME/{name}\"; true"),
        );
    }
    fix(&project, &["--no-sandbox"]);
    assert_eq!(
        ["r0", "r1"].map(|name| project.home.join(name).exists()),
        [false, true]
    );
}

#[test]
fn a_typed_goal_fills_only_the_items_that_have_none() {
    let project = Project::new(&[("all", r#"[{"cwd": "."}, "own", {"preset": "lint"}]"#)]);
    let batch = project
        .run(&["--json", "--batch-file", "all", "typed"])
        .json();
    let goals = batch["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| &result["goal"]);
    assert_eq!(
        Vec::from_iter(goals),
        [
            "typed",
            "own",
            "Run lint and fix the errors that it reports."
        ]
    );
}

#[test]
fn a_green_repository_costs_no_request_and_a_red_one_no_extra_check() {
    let model = fixing();
    let project = fleet(2, &model);
    project.write("r0/note.txt", "new\n");
    let batch = fix(&project, &["--if-failing", "--require", "proven", "--json"]);
    let runs = |item: usize| {
        let state = batch.json()["results"][item]["state"].take();
        let steps = state["observations"].as_array().unwrap().iter();
        steps.filter(|step| step["type"] == "shell.result").count()
    };
    assert_eq!(
        (batch.code, model.requests().len(), runs(0), runs(1)),
        (0, 1, 1, 2)
    );

    let unchecked = Project::new(&[]).state(&["--if-failing"], "fix it");
    assert_has(
        &unchecked.assert_ends("error", 1).stderr,
        "there is no check",
    );
}

#[test]
fn a_killed_batch_goes_on_from_its_log() {
    let model = fixing();
    let project = fleet(3, &model);
    project.write("r1/check.sh", "false");
    project.write(
        "r2/check.sh",
        "[ -e held ] || { touch held; sleep 600; }\ngrep -qx new note.txt",
    );
    let flags = [&FLAGS[..], &["--batch-log", "log"]].concat();
    let mut first = project.command(&flags).spawn().unwrap();
    wait_for("the third item", || project.has("r2/held"));
    first.kill().unwrap();
    first.wait().unwrap();

    let asked = model.requests().len();
    let second = project.run(&flags);
    assert_has(
        &second.assert_code(1).stdout,
        "1 of 3 run, 1 failed, 2 done earlier",
    );
    assert_eq!(model.requests().len(), asked + 1);
    assert_eq!(
        logged(&project, "outcome"),
        json!(["verified", "rolled-back", "verified"])
    );
    assert_eq!(
        logged(&project, "changedFiles"),
        json!([["note.txt"], [], ["note.txt"]])
    );
    assert_eq!(logged(&project, "proof"), json!(["fixed", null, "fixed"]));
}

#[test]
fn the_logs_of_shards_add_up_to_the_log_of_the_whole() {
    let model = fixing();
    let project = fleet(3, &model);
    fix(&project, &["--shard", "1/2", "--batch-log", "one"]).assert_code(0);
    fix(&project, &["--shard", "2/2", "--batch-log", "two"]).assert_code(0);
    project.write("log", project.read("two") + &project.read("one"));
    let whole = fix(&project, &["--batch-log", "log", "--json"]);
    assert_eq!(whole.assert_code(0).json()["summary"]["skipped"], 3);
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_budget_holds_for_the_whole_batch_and_names_what_it_left() {
    let prices = json!({ "llm": { "prices": { "input": 1e6, "output": 1e6 } } });
    for limit in ["--batch-max-tokens", "--batch-max-cost"] {
        let model = fixing();
        let project = fleet(4, &model);
        project.configure_user(prices.clone());
        let output = fix(&project, &[limit, "1", "--batch-log", "log"]);
        assert_has(
            &output.assert_code(1).stderr,
            "Not reached: 2 (r1), 3 (r2), 4 (r3).",
        );
        assert_eq!(
            (model.requests().len(), logged(&project, "exitCode")),
            (1, json!([0]))
        );
    }
    let unpriced = fix(&fleet(1, &fixing()), &["--batch-max-cost", "1"]);
    assert_has(&unpriced.assert_code(1).stderr, "llm.prices");
}

#[test]
fn a_refused_key_ends_the_batch_and_finishes_no_item() {
    let model = Model::answering(vec![Answer {
        status: 401,
        ..Answer::chat("")
    }]);
    let project = fleet(4, &model);
    let output = fix(&project, &["--batch-log", "log"]);
    assert_has(
        &output.assert_code(1).stderr,
        "the server refused the key. Not reached: 2 (r1)",
    );
    assert_eq!(
        (model.requests().len(), project.read("log")),
        (1, String::new())
    );
}

#[test]
fn the_log_of_proposals_does_not_count_as_done_for_a_batch_that_writes() {
    let project = fleet(2, &fixing());
    let flags = [
        "--batch-file",
        "all",
        "--batch-log",
        "log",
        "--preset",
        "fix-tests",
    ];
    project.run(&flags);
    assert_eq!(logged(&project, "outcome"), json!(["proposed", "proposed"]));
    fix(&project, &["--batch-log", "log"]).assert_code(0);
    assert_eq!(fixed(&project), [0, 1]);
}
