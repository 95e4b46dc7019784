//! What a stranger's repository reaches with no settings. Every secret is made up, and every host is
//! the test's own.

#![cfg(target_os = "linux")]

mod home;
mod managers;
mod network;
mod pages;
mod secrets;
mod sockets;
mod systems;

use serde_json::json;

use crate::support::script::{run, text};
use crate::support::{Machine, Model, Project, assert_has, assert_lacks};

const SECRET: &str = "plum-harbour-4417-zx9qw8er";

/// Calls `test` with a new project on each of the common machines.
fn on_each_machine(test: impl Fn(&mut Project)) {
    for machine in Machine::COMMON {
        println!("on {machine:?}");
        let mut project = Project::checked_by("true");
        project.machine = machine;
        test(&mut project);
    }
}

/// Runs `script` as the project's check. Returns what it printed, and what the run told the user.
fn as_check(project: &Project, flags: &[&str], script: &str) -> (String, String) {
    project.write(
        "check.sh",
        format!("({script}) > seen.txt 2>&1; code=$?; cat seen.txt; exit $code"),
    );
    let told = project
        .run(&[flags, &["what does this do"]].concat())
        .text();
    (project.read("seen.txt"), told)
}

#[track_caller]
fn seen(project: &Project, script: &str) -> String {
    as_check(project, &[], script).0
}

/// Runs each command as a model's, and returns what the model was told of each.
fn as_model(project: &mut Project, flags: &[&str], commands: &[&str]) -> Vec<String> {
    let model = Model::answering(
        commands
            .iter()
            .map(|it| run(it))
            .chain([text("Done.")])
            .collect(),
    );
    project.using(&model).unset("HTTPS_PROXY");
    let output = project.run(
        &[
            &["--planner", "agent", "--mode", "autonomous", "--yes"],
            flags,
            &["go on"],
        ]
        .concat(),
    );
    let requests = model.requests();
    assert!(requests.len() > commands.len(), "{}", output.text());
    let last = |request: &crate::support::Request| {
        let messages = request.body["messages"].as_array().unwrap();
        messages.last().unwrap()["content"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    requests[1..=commands.len()].iter().map(last).collect()
}

fn at_home(project: &Project, files: &[(&str, &str)]) {
    for (name, content) in files {
        project.write(&format!("../home/{name}"), content);
    }
}

fn shell(project: &Project, script: &str) {
    let mut command = std::process::Command::new("sh");
    let output = command
        .args(["-ec", script])
        .current_dir(&project.dir)
        .env_clear()
        .envs(&project.env)
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}
