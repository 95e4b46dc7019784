//! Commands that go on after the model's wait.

use std::net::{TcpListener, TcpStream};

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::wait_for;

fn in_background(command: &str) -> Answer {
    call("run", json!({"command": command, "background": true}))
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

fn server(port: u16) -> Answer {
    in_background(&format!(
        "node -e \"require('http').createServer((_, it) => it.end('served')).listen({port}, '127.0.0.1', () => console.log('ready'))\""
    ))
}

fn listens(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}

#[test]
fn a_server_is_reached_by_later_commands_and_ends_with_the_run() {
    let port = free_port();
    let model = taking([
        server(port),
        run(&format!(
            "curl -sS --retry 9 --retry-connrefused 127.0.0.1:{port}"
        )),
    ]);
    let mut project = Project::checked_by("true");
    work(&mut project, &model, &AUTONOMOUS).assert_ends("answered", 0);
    assert_has(&told(&model, 1), "Still running, as job 1");
    assert_has(&told(&model, 2), "served");
    assert!(!listens(port) && !project.has_processes());
}

#[test]
fn a_kept_server_outlives_the_run_until_the_printed_kill() {
    let port = free_port();
    let (model, mut project) = (taking([server(port)]), Project::checked_by("true"));
    let output = work(
        &mut project,
        &model,
        &[&AUTONOMOUS[..], &["--keep-jobs"]].concat(),
    );
    output.assert_ends("answered", 0);
    wait_for("the server", || listens(port));
    let pid = output
        .stderr
        .split("`kill ")
        .nth(1)
        .unwrap()
        .split('`')
        .next()
        .unwrap();
    kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::TERM).unwrap();
    wait_for("the end of the server", || {
        !listens(port) && !project.has_processes()
    });
}

#[test]
fn a_kill_of_the_host_ends_its_jobs() {
    let model = taking([
        in_background("echo up; sleep 600"),
        run("touch waiting; sleep 600"),
    ]);
    let mut project = Project::checked_by("true");
    let mut host = project
        .using(&model)
        .command(&[&AUTONOMOUS[..], &["go"]].concat())
        .spawn()
        .unwrap();
    wait_for("the second command", || project.has("waiting"));
    host.kill().unwrap();
    host.wait().unwrap();
    wait_for("the end of the job", || !project.has_processes());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_command_that_outlasts_its_wait_goes_on_and_its_end_is_told() {
    let slow = json!({"command": "echo began; until [ -e go ]; do sleep 0.01; done; echo ended; exit 3", "timeout": 1});
    let model = taking([
        call("run", slow),
        run("touch go; sleep 1"),
        call("job", json!({"id": 1})),
        call("job", json!({"id": 2})),
    ]);
    work(&mut Project::checked_by("true"), &model, &AUTONOMOUS);
    assert_eq!(told(&model, 1), "Still running, as job 1\nbegan");
    assert_has(&told(&model, 2), "has ended with exit code 3");
    assert_eq!(told(&model, 3), "Exit code 3\nended");
    assert_has(&told(&model, 4), "no job 2");
}

#[test]
fn a_job_takes_input_that_no_deny_rule_forbids_and_can_be_stopped() {
    let send = |input: &str| call("job", json!({"id": 1, "input": input}));
    let model = taking([
        in_background("echo up; bash"),
        send("echo $((6 * 7))\n"),
        send("rm note.txt\n"),
        call("job", json!({"id": 1, "stop": true})),
    ]);
    let mut project = Project::checked_by("true");
    project.configure(json!({"permissions": {"shell": {"deny": ["rm *"]}}}));
    work(&mut project, &model, &AUTONOMOUS);
    assert_eq!(told(&model, 2), "Still running, as job 1\n42");
    assert_has(&told(&model, 3), "rm *");
    assert_has(&told(&model, 4), "Exit code");
    assert!(project.has("note.txt"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn what_a_job_destroys_between_calls_is_undone_and_a_persons_work_is_not() {
    let mut project = Project::checked_by("true");
    project.write("mine.txt", "keep\n");
    let folder = project.dir.clone();
    let model = Model::new(move |index, _| {
        if index == 0 {
            return in_background(
                "echo up; until [ -e go ]; do sleep 0.01; done; rm mine.txt; sleep 600",
            );
        }
        std::fs::write(folder.join("go"), "by hand\n").unwrap();
        wait_for("the job's work", || !folder.join("mine.txt").exists());
        Answer::chat("Done.")
    });
    work(&mut project, &model, &AUTONOMOUS);
    project.run(&["undo", "--yes"]).assert_code(0);
    assert_eq!(
        [project.read("mine.txt"), project.read("go")],
        ["keep\n", "by hand\n"]
    );
}

#[test]
fn output_that_was_cut_can_be_read_and_stays_masked() {
    let rest = json!({"path": "/kept-output/1", "offset": 20_000, "limit": 3});
    let model = taking([run("sh print.sh"), call("read_file", rest)]);
    let mut project = Project::checked_by("true");
    project.write(".env", "API_TOKEN=plum-harbour-4417\n");
    project.write("print.sh", "seq 20000; cat .env; seq 20000\n");
    work(&mut project, &model, &AUTONOMOUS);
    assert_has(&told(&model, 1), "at /kept-output/1");
    assert_has(&told(&model, 2), "20000\t20000\n20001\tAPI_TOKEN=[REDACTED");
    assert_lacks(&model.sent(), "plum-harbour");
}

#[test]
fn a_command_runs_with_bash_in_the_folder_that_was_named() {
    let inside = |folder: &str| {
        call(
            "run",
            json!({"cmd": "[[ -e note.txt ]]; rm note.txt", "workdir": folder}),
        )
    };
    let model = taking([inside("my draft"), inside("absent"), inside("..")]);
    let mut project = Project::checked_by("true");
    project.write("my draft/note.txt", "scrap\n");
    work(&mut project, &model, &AUTONOMOUS);
    assert_has(&told(&model, 1), "Exit code 0");
    assert_has(&told(&model, 2), "does not exist");
    assert_has(&told(&model, 3), "outside");
    assert!(project.has("note.txt") && !project.has("my draft/note.txt"));
}
