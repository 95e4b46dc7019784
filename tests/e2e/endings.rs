//! How a turn ends when its surroundings misbehave, and what the next turn knows of it.

use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{
    Answer, Model, Output, Project, Terminal, assert_has, assert_lacks, binary, change_note,
    wait_for,
};

fn with_scripts(scripts: serde_json::Value) -> Project {
    let manifest = json!({ "scripts": scripts }).to_string();
    Project::new(&[("package.json", &manifest), ("note.txt", "old\n")])
}

#[test]
fn a_script_that_fixes_files_is_chosen_only_when_files_may_be_written() {
    let project = with_scripts(json!({ "lint": "npm run style", "style": "echo eslint --fix ." }));
    let asked = project.state(&[], "explain the lint errors");
    assert_eq!(asked.commands(), [""; 0]);
    assert_has(&asked.stderr, "`npm run lint` was not chosen");
    assert_eq!(project.apply("fix lint").commands(), ["npm run lint"]);
}

#[test]
fn a_follow_up_is_told_of_an_undo() {
    let model = Model::saying(&[&change_note("old", "new"), "Fine."]);
    let mut project = Project::wanting_new();
    project
        .using(&model)
        .apply("renew")
        .assert_ends("verified", 0);
    project.run(&["undo", "--yes"]).assert_code(0);
    project.state(&["--continue"], "I changed my mind");
    let told = model.requests()[1].body.to_string();
    assert_has(&told, "the user undid the changes");
    assert_lacks(&told, "is in the files");
}

#[test]
fn apply_runs_the_checks_of_the_conversation_that_proposed() {
    let mut project = with_scripts(json!({ "test": "true", "lint": "true" }));
    project.replying(&change_note("old", "new"));
    project.state(&[], "fix the lint errors");
    project.state(&["--continue"], "keep the old signature");
    project.replying("Little.").state(&[], "what does this do");
    let applied = project.run(&["apply", "--yes", "--json"]);
    assert_eq!(applied.commands()[..2], ["npm test", "npm run lint"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_is_an_error() {
    let project = Project::wanting_new();
    for args in [&["--json", "why"][..], &["why"], &["where"]] {
        let mut command = project.command(args);
        command.stdout(std::fs::File::create("/dev/full").unwrap());
        let output = Output::of(command.spawn().unwrap());
        assert_has(&output.assert_code(1).stderr, "No space left");
    }
}

#[test]
fn a_hangup_under_nohup_changes_nothing() {
    let mut project = Project::checked_by(
        "grep -q new note.txt || exit 1\ntouch hold\nwhile [ -e hold ]; do sleep 0.02; done",
    );
    project.replying(&change_note("old", "new"));
    let mut nohup = Command::new("nohup");
    nohup
        .arg(binary())
        .args(["--json", "--apply", "--yes", "renew"]);
    nohup
        .current_dir(&project.dir)
        .env_clear()
        .envs(&project.env);
    let child = nohup.stdout(Stdio::piped()).spawn().unwrap();
    wait_for("the check", || project.has("hold"));
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    std::fs::remove_file(project.dir.join("hold")).unwrap();
    Output::of(child).assert_ends("verified", 0);
}

#[test]
fn a_signal_restores_while_nobody_reads_the_output() {
    let mut project = Project::checked_by("grep -q new note.txt && seq 100000; exit 1");
    project.replying(&change_note("old", "new"));
    let mut command = project.command(&["--verbose", "--apply", "--yes", "renew"]);
    let mut child = command.spawn().unwrap();
    let unread = || rustix::io::ioctl_fionread(child.stderr.as_ref().unwrap()).unwrap();
    wait_for("the check's output", || unread() > 16 << 10);
    assert_eq!(project.read("note.txt"), "new\n");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn a_model_failure_is_recorded_once() {
    let model = Model::answering(vec![Answer {
        status: 400,
        ..Answer::chat("")
    }]);
    let output = Project::wanting_new().using(&model).state(&[], "why");
    let state = output.assert_ends("error", 1).json();
    assert_eq!(state["errors"].as_array().unwrap().len(), 1);
    assert_eq!(state["errors"][0]["_tag"], "LLMError");
}

#[test]
fn a_repair_that_is_only_words_stays_on_a_terminal() {
    let model = Model::saying(&[&change_note("old", "odd"), "The tests contradict."]);
    let mut project = Project::wanting_new();
    project.configure(json!({ "rollback": { "enabled": false } }));
    project.using(&model);
    let mut terminal = Terminal::start(&project, 80, &["--apply", "renew"]);
    terminal.wait_for("[y/N]");
    terminal.type_keys("y\n");
    let (code, screen) = terminal.finish();
    assert_eq!((code, screen.matches("Here is a patch.").count()), (1, 1));
    assert_has(&screen, "The tests contradict.");
}

#[test]
fn a_goal_beside_a_batch_is_not_dropped_in_silence() {
    let project = Project::wanting_new();
    project.write("goals.txt", "why\n");
    let output = project.run(&["--batch-file", "goals.txt", "and also this"]);
    assert_has(&output.stderr, "the typed goal is not used");
}
