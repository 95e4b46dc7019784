//! Harbor's own runner, with the entry that `docs/editors.md` gives for it.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::tools_folder;

/// The arguments of the documented entry.
fn documented_arguments() -> String {
    let blocks = include_str!("../../../docs/editors.md").split("```json");
    let mut entries =
        blocks.filter_map(|it| serde_json::from_str::<Value>(it.split("```").next()?).ok());
    let entry = entries.find(|it| it["distribution"].is_object()).unwrap();
    let args = entry["distribution"]["local"]["args"].as_array().unwrap();
    Vec::from_iter(args.iter().map(|it| it.as_str().unwrap())).join(" ")
}

/// What the runner printed, and its summary.
fn run_task(project: &Project, model: &str) -> (Output, Value) {
    let script = format!(
        "#!/bin/sh\nexec '{}' {}\n",
        binary().display(),
        documented_arguments()
    );
    let launcher = project.write_outside("launch.sh", script);
    std::fs::set_permissions(&launcher, PermissionsExt::from_mode(0o755)).unwrap();
    let (runner, logs) = (
        tools_folder().join("harbor-runner"),
        project.home.join("logs"),
    );
    assert!(runner.is_dir(), "run tests/tools/acp.sh first");
    let child = Command::new(runner.join("bin/python"))
        .arg(runner.join("acp_runner.py"))
        .args([
            "--instruction=set it up",
            "--launcher",
            &launcher,
            "--logs-dir",
        ])
        .arg(&logs)
        .current_dir(&project.dir)
        .env_clear()
        .envs(&project.env)
        .env("ACP_RUNNER_REQUESTED_MODEL", model)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let output = Output::of(child.unwrap());
    let summary = std::fs::read(logs.join("acp-summary.json")).unwrap();
    (output, serde_json::from_slice(&summary).unwrap())
}

#[test]
fn the_runner_gets_its_model_the_usage_and_a_job_that_outlives_it() {
    let job =
        "echo up; until [ -e go ]; do sleep 0.05; done; echo alive; touch answered; sleep 600";
    let input = json!({ "command": job, "background": true });
    let start = claude(json!({ "type": "tool_use", "id": "one", "name": "run", "input": input }));
    let model = Model::answering(vec![start, claude_says("It runs.")]);
    // A task's folder is seldom a repository.
    let mut project = Project::new(&[]);
    std::fs::remove_dir(project.dir.join(".git")).unwrap();
    use_anthropic(&mut project, &model);
    let (output, summary) = run_task(&project, "anthropic/claude-sonnet-5-6");
    output.assert_code(0);
    assert_eq!(model.requests()[0].body["model"], "claude-sonnet-5-6");
    let response = &summary["prompt_response"];
    assert_eq!(response["stopReason"], "end_turn");
    assert_eq!(
        [
            &response["usage"]["inputTokens"],
            &response["usage"]["outputTokens"]
        ],
        [100_000, 2000]
    );
    assert_eq!(
        summary["latest_usage_update"]["cost"],
        json!({ "amount": 0.22, "currency": "USD" })
    );

    project.write("go", "");
    wait_for("the job's answer", || project.has("answered"));
    let pid = output.stderr.split("`kill ").nth(1).unwrap();
    let pid = Pid::from_raw(pid.split('`').next().unwrap().parse().unwrap());
    kill_process(pid.unwrap(), Signal::TERM).unwrap();
    wait_for("the job's end", || !project.has_processes());
}

#[test]
fn the_runner_gets_a_model_that_no_list_has() {
    let (project, model) = project(&[edit("old", "new"), text("Done.")]);
    let (output, summary) = run_task(&project, "openrouter/vendor/unheard-of");
    output.assert_code(0);
    assert_eq!(summary["resolved_session_model_id"], "vendor/unheard-of");
    assert_eq!(model.requests()[0].body["model"], "vendor/unheard-of");
    assert_eq!(project.read("note.txt"), "new\n");
}
