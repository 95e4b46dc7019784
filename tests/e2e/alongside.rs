//! A person works in the same folder, and in the same repository, while a run goes on.

mod git;
mod random_edits;
mod side_trees;
mod worktree_flag;

use std::net::TcpListener;

use serde_json::json;

use crate::commits::{committed, git};
use crate::support::script::{call, edit, run, text};
use crate::support::{Answer, Model, Output, Project, assert_has, assert_lacks};

const AUTONOMOUS: [&str; 6] = [
    "--json",
    "--planner",
    "agent",
    "--mode",
    "autonomous",
    "--yes",
];

/// A point at which a script waits, while the test does something.
struct Pause(TcpListener);

impl Pause {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn script(&self) -> String {
        let port = self.0.local_addr().unwrap().port();
        format!("bash -c 'cat < /dev/tcp/127.0.0.1/{port}'")
    }

    fn during(&self, action: impl FnOnce()) {
        let _waiting = self.0.accept().unwrap();
        action();
    }
}

fn start(project: &mut Project, model: &Model, flags: &[&str]) -> std::process::Child {
    let args = [&AUTONOMOUS, flags, &["renew the note"]].concat();
    project.using(model).command(&args).spawn().unwrap()
}

fn taking(steps: impl IntoIterator<Item = Answer>) -> Model {
    Model::answering(steps.into_iter().chain([text("Done.")]).collect())
}

fn work(project: &mut Project, flags: &[&str], steps: impl IntoIterator<Item = Answer>) -> Output {
    Output::of(start(project, &taking(steps), flags))
}

fn give_up() -> Answer {
    call("give_up", json!({ "reason": "no idea" }))
}

fn use_checkpoints(project: &Project) {
    project.configure_user(json!({ "undo": { "watch": "checkpoints" } }));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn giving_up_takes_back_the_commands_files_and_redo_returns_them() {
    let (mut project, pause) = (committed(&[]), Pause::new());
    let model = taking([
        run(&format!("echo x > made; {}", pause.script())),
        give_up(),
    ]);
    let child = start(&mut project, &model, &[]);
    pause.during(|| project.write("draft.md", "mine\n"));
    assert_lacks(&Output::of(child).text(), "draft.md");
    assert_eq!(git(&project, "status --short"), "?? draft.md\n");
    project.run(&["redo", "--yes"]).assert_code(0);
    assert_eq!(git(&project, "status --short"), "?? draft.md\n?? made\n");
}

#[test]
fn with_checkpoints_a_file_of_uncertain_origin_is_named_with_the_way_back() {
    let (mut project, pause) = (committed(&[]), Pause::new());
    use_checkpoints(&project);
    let model = taking([run(&pause.script()), give_up()]);
    let child = start(&mut project, &model, &[]);
    pause.during(|| project.write("draft.md", "mine\n"));
    let said = Output::of(child).text();
    assert_has(&said, "draft.md");
    assert_has(&said, "redo");
    project.run(&["redo", "--yes"]).assert_code(0);
    assert_eq!(project.read("draft.md"), "mine\n");
}

#[test]
fn undo_brings_back_ignored_files_that_no_tool_can_make_again() {
    for has_listener in [true, false] {
        let mut project = committed(&[(".gitignore", "*.db\n.env\nnode_modules\n")]);
        if !has_listener {
            use_checkpoints(&project);
        }
        for path in ["local.db", ".env", "node_modules/a/index.js"] {
            project.write(path, "kept\n");
        }
        work(
            &mut project,
            &[],
            [run("git clean -fdx"), edit("old", "new")],
        )
        .assert_ends("verified", 0);
        assert!(!project.has("local.db"));
        project.run(&["undo", "--yes"]).assert_code(0);
        assert_eq!(
            [project.read("local.db"), project.read(".env")],
            ["kept\n"; 2]
        );
        assert!(!project.has("node_modules/a/index.js"));
    }
}

#[test]
fn a_new_folder_that_ignores_itself_is_no_change_to_verify() {
    let mut project = committed(&[]);
    let look = "mkdir .pages && echo '*' > .pages/.gitignore && echo x > .pages/one.yml";
    work(&mut project, &["--check", "true"], [run(look)]).assert_ends("answered", 0);
}

#[test]
fn a_second_writer_is_told_at_once_and_pointed_to_a_worktree() {
    let (mut project, pause) = (committed(&[]), Pause::new());
    let model = taking([edit("old", "new"), run(&pause.script())]);
    let child = start(&mut project, &model, &[]);
    pause.during(|| {
        assert_has(
            &project.apply("do more").assert_code(1).text(),
            "--worktree",
        );
    });
    Output::of(child).assert_ends("verified", 0);
    assert_eq!(model.requests().len(), 3);
}
