//! What a check is given, what confines it, and how it ends.

use std::net::TcpListener;

use serde_json::json;

use super::GOAL;
use crate::support::{Model, Output, Project, assert_has, assert_lacks, wait_for};

const DETACH: &str = "trap '' TERM; setsid sleep 600 & (setsid sh -c 'sleep 600 & touch ready' &)\nuntil [ -e ready ]; do sleep 0.01; done";

fn check_passed(output: &Output) -> bool {
    output.observed("shell.result")[0]["exitCode"] == 0
}

/// Runs the agent as on a system where no further namespace may be made.
fn without_namespaces(project: &Project) -> Output {
    project.run_without_namespaces(&["--json", GOAL])
}

#[test]
fn a_check_gets_ci_and_no_input_and_no_key() {
    let model = Model::saying(&["Hello."]);
    let mut project = Project::checked_by("read line || env > seen.txt");
    project
        .using(&model)
        .set("MY_SETTING", "kept")
        .write(".env", "OPENAI_API_KEY=made-up-in-a-file");
    project.configure_user(
        json!({ "llm": { "providers": { "anthropic": { "apiKeyEnv": "OWN_KEY" } } } }),
    );
    for name in ["GEMINI_API_KEY", "ANTHROPIC_API_KEY", "OWN_KEY"] {
        project.set(name, &format!("made-up-{name}"));
    }
    // As under an editor, the agent's own input stays open and silent.
    let mut agent = project
        .command(&[GOAL])
        .stdin(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let _input = agent.stdin.take();
    Output::of(agent).assert_code(0);
    let seen = project.read("seen.txt");
    assert_has(&seen, "CI=true");
    assert_has(&seen, "MY_SETTING=kept");
    assert_lacks(&seen, "made-up");
}

#[test]
fn a_check_writes_only_to_the_repository_the_temporary_folder_and_caches() {
    let allowed = Project::checked_by("mkdir $npm_config_cache && touch file && rm $(mktemp)");
    assert!(check_passed(&allowed.state(&[], GOAL)));
    for path in ["../home/.bashrc", "../beside", ".git/planted"] {
        let project = Project::checked_by(&format!("touch {path}"));
        assert_has(&project.state(&[], GOAL).stderr, "sandbox.writable");
        assert!(!project.has(path));
        project.state(&["--no-sandbox"], GOAL);
        assert!(project.has(path));
    }
}

#[test]
fn the_user_can_grant_a_folder() {
    let project = Project::checked_by("touch ~/granted/file ~/other");
    project.configure_user(json!({ "sandbox": { "writable": ["~/granted"] } }));
    project.state(&[], GOAL);
    assert_eq!(
        ["granted/file", "other"].map(|name| project.home.join(name).exists()),
        [true, false]
    );
}

#[test]
fn a_check_reads_neither_credentials_nor_our_files_nor_our_environment() {
    let files = [
        ".ssh/id_test",
        ".aws/credentials",
        ".local/state/brass-agent/note",
        ".config/brass-agent/note",
        ".gitconfig",
    ];
    let project = Project::checked_by(&format!(
        "(cd; cat {}; grep -ac PROVIDER /proc/$PPID/environ) > seen.txt",
        files.join(" ")
    ));
    for name in files {
        project.write_outside(&format!("home/{name}"), format!("#{name}\n"));
    }
    project.state(&[], GOAL);
    assert_eq!(project.read("seen.txt"), "#.gitconfig\n");
    project.state(&["--no-sandbox"], GOAL);
    assert_eq!(project.read("seen.txt").lines().count(), files.len() + 1);
}

#[test]
fn the_network_is_on_until_it_is_turned_off_for_checks_alone() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let model = Model::saying(&["Hello."]);
    let mut project = Project::checked_by(&format!(
        "bash -c 'echo > /dev/tcp/127.0.0.1/{}'",
        server.local_addr().unwrap().port()
    ));
    assert!(check_passed(&project.using(&model).state(&[], GOAL)));
    project.configure(json!({ "sandbox": { "network": false } }));
    let output = project.state(&[], GOAL);
    assert!(!check_passed(output.assert_ends("answered", 0)));
    assert_has(&output.stderr, "sandbox.network");
}

#[test]
fn without_namespaces_git_and_the_home_folder_stay_closed() {
    let project = Project::checked_by("echo x >> .git/config; touch ~/planted; true");
    for watch in ["auto", "checkpoints"] {
        project.configure_user(json!({ "undo": { "watch": watch } }));
        without_namespaces(&project).assert_ends("answered", 0);
        assert!(!project.has(".git/config") && !project.home.join("planted").exists());
    }
}

#[test]
fn a_required_sandbox_makes_a_gap_an_error() {
    let project = Project::checked_by("touch ran");
    project.configure(json!({ "sandbox": { "required": true } }));
    assert_has(
        &without_namespaces(&project).assert_code(1).text(),
        "sandbox.required",
    );
    assert!(!project.has("ran"));
    assert!(check_passed(&project.state(&[], GOAL)));
}

#[test]
fn a_timeout_ends_the_whole_tree_and_the_model_sees_the_output() {
    let model = Model::saying(&["Hello."]);
    let mut project = Project::checked_by(&format!("{DETACH}; echo started-$((6*7)); wait"));
    project
        .using(&model)
        .configure(json!({ "tools": { "shell.exec": { "timeoutMs": 2000 } } }));
    assert_has(
        &project.state(&[], GOAL).assert_ends("answered", 0).stderr,
        "timeoutMs",
    );
    assert_has(&model.sent(), "started-42");
    assert!(!project.has_processes());
}

#[test]
fn a_leftover_server_neither_holds_the_run_nor_outlives_it() {
    for flags in [&[][..], &["--no-sandbox"]] {
        let project = Project::checked_by(DETACH);
        assert!(check_passed(&project.state(flags, GOAL)));
        assert!(!project.has_processes());
    }
}

#[test]
fn the_tree_ends_even_when_the_agent_is_killed() {
    let project = Project::checked_by(&format!("{DETACH}; wait"));
    let mut agent = project.command(&[GOAL]).spawn().unwrap();
    wait_for("the check", || project.has("ready"));
    agent.kill().unwrap();
    agent.wait().unwrap();
    wait_for("the end of the tree", || !project.has_processes());
}

#[test]
fn endless_output_costs_little_memory_and_keeps_its_start_its_end_and_its_errors() {
    let half = "yes \"ok $(seq -s ' ' 300)\" | head -c 200000000; echo";
    let script = format!(
        "echo first-$((6*7)); {half}; echo error: middle-$((6*7)); {half}\n\
         agent=$(awk '/PPid/ {{print $2}}' /proc/$PPID/status); awk '/VmHWM/ {{print $2}}' /proc/$agent/status > peak\n\
         echo last-$((6*7)); false"
    );
    let model = Model::saying(&["Hello."]);
    let mut project = Project::checked_by(&script);
    project.using(&model).run(&[GOAL]).assert_code(0);
    for line in ["first-42", "middle-42", "last-42"] {
        assert_has(&model.sent(), line);
    }
    let peak_kib: u64 = project.read("peak").trim().parse().unwrap();
    assert!(
        peak_kib < 150 << 10 && model.sent().len() < 100_000,
        "{peak_kib} KiB"
    );
}
