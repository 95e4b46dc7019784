//! What a model's `git` may do, and the repository's hooks at a commit.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

fn install_hook(project: &Project, name: &str, script: &str) {
    let path = format!(".git/hooks/{name}");
    project.write(&path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(project.dir.join(path), fs::Permissions::from_mode(0o755)).unwrap();
}

fn state_of(project: &Project) -> [String; 3] {
    ["branch --verbose", "status --short", "stash list"].map(|line| git(project, line))
}

#[test]
fn undo_takes_back_a_branch_a_commit_and_the_index_and_redo_returns_them() {
    let mut project = committed(&[]);
    let before = state_of(&project);
    let steps = [
        run("git switch -c topic"),
        edit("old", "new"),
        run("git commit -am Renew"),
    ];
    work(&mut project, &[], steps).assert_ends("verified", 0);
    assert_eq!(git(&project, "log --format=%s topic"), "Renew\nstart\n");
    let after = state_of(&project);
    project.run(&["undo", "--yes"]).assert_code(0);
    assert_eq!(state_of(&project), before);
    project.run(&["redo", "--yes"]).assert_code(0);
    assert_eq!(state_of(&project), after);
}

#[test]
fn undo_leaves_a_branch_that_the_person_has_moved_since_and_says_so() {
    let mut project = committed(&[]);
    work(
        &mut project,
        &[],
        [edit("old", "new"), run("git commit -am Renew")],
    );
    git(&project, "commit --allow-empty -qm mine");
    assert_has(
        &project.run(&["undo", "--yes"]).text(),
        "git was left as it is",
    );
    assert_eq!(git(&project, "log --format=%s"), "mine\nRenew\nstart\n");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn history_is_rewritten_with_no_editor_and_moving_head_is_no_change_to_verify() {
    let mut project = committed(&[]);
    git(&project, "switch -qc other");
    project.write("other.txt", "1\n");
    for line in [
        "add -A",
        "commit -qm other",
        "switch -q main",
        "commit --allow-empty -qm more",
    ] {
        git(&project, line);
    }
    let lines = [
        "git switch other",
        "git rebase -i main",
        "git switch main",
        "git merge --no-ff other",
    ];
    work(&mut project, &["--check", "true"], lines.map(run)).assert_ends("answered", 0);
    assert_eq!(
        git(&project, "log --format=%s other"),
        "other\nmore\nstart\n"
    );
    assert_eq!(
        git(&project, "log -1 --format=%s main"),
        "Merge branch 'other'\n"
    );
}

#[test]
fn no_command_sets_a_program_for_the_person_to_run() {
    for has_listener in [true, false] {
        let mut project = committed(&[]);
        if !has_listener {
            use_checkpoints(&project);
        }
        let config = project.read(".git/config");
        let lines = [
            "git config core.pager planted",
            "git -c alias.x='!mkdir -p .git/hooks; echo planted > .git/hooks/pre-push' x",
            "git status; echo /tmp > .git/commondir",
            "git config --worktree core.pager planted",
        ];
        work(&mut project, &[], lines.map(run));
        assert_eq!(project.read(".git/config"), config);
        for path in ["hooks/pre-push", "commondir", "config.worktree"] {
            assert!(!project.has(&format!(".git/{path}")), "{path}");
        }
    }
}

#[test]
fn a_check_cannot_write_to_git() {
    let mut project = committed(&[("check.sh", "git branch planted; grep -qx new note.txt")]);
    work(&mut project, &[], [edit("old", "new")]).assert_ends("verified", 0);
    assert_eq!(git(&project, "branch"), "* main\n");
}

#[test]
fn hooks_run_in_the_sandbox_see_only_the_commit_and_may_refuse_it() {
    let project = committed(&[("mine.txt", "1\n")]);
    project.write("mine.txt", "2\n");
    git(&project, "add mine.txt");
    let commit = || project.state(&["--apply", "--yes", "--commit"], "renew the note");
    install_hook(
        &project,
        "pre-commit",
        "echo \"no: $(git diff --cached --name-only).\"; exit 1",
    );
    let refused = commit();
    assert_ne!(refused.code, 0);
    assert_has(&refused.text(), "no: note.txt.");
    assert_eq!(git(&project, "log --format=%s"), "start\n");

    project.write("note.txt", "old\n");
    install_hook(&project, "pre-commit", "touch ~/planted; true");
    install_hook(&project, "commit-msg", "echo 'Ticket: 7' >> \"$1\"");
    commit().assert_ends("verified", 0);
    assert_has(&git(&project, "log -1 --format=%B"), "Ticket: 7");
    assert_eq!(git(&project, "status --short"), "M  mine.txt\n");
    assert!(!project.home.join("planted").exists());
}

#[test]
fn a_tracked_secret_is_no_obstacle_and_neither_its_edit_nor_a_stand_in_is_committed() {
    let npmrc = "fund=false\n_authToken=shared\n";
    let mut project = committed(&[(".env", "A=1\n"), (".npmrc", npmrc)]);
    work(
        &mut project,
        &[],
        [edit("old", "new"), run("git commit -am Renew")],
    );
    assert_eq!(
        git(&project, "show --format=%s --name-only"),
        "Renew\n\nnote.txt\n"
    );

    project.write(".env", "A=private\n");
    project.write(".npmrc", "fund=true\n_authToken=private\n");
    let model = taking([run("git commit -am More; git diff; cat .env .npmrc")]);
    Output::of(start(&mut project, &model, &[]));
    assert_lacks(&model.sent(), "=private");
    assert_eq!(
        git(&project, "show HEAD:.env HEAD:.npmrc"),
        format!("A=1\n{npmrc}")
    );
}

#[test]
fn the_next_run_of_a_goal_makes_the_commit_that_a_kill_prevented() {
    let (project, pause) = (committed(&[]), Pause::new());
    install_hook(&project, "pre-commit", &pause.script());
    let args = ["--json", "--apply", "--yes", "--commit", "renew the note"];
    let mut child = project.command(&args).spawn().unwrap();
    pause.during(|| {
        child.kill().unwrap();
        child.wait().unwrap();
    });
    assert_eq!(git(&project, "log --format=%s"), "start\n");
    install_hook(&project, "pre-commit", "true");
    project.run(&args).assert_ends("verified", 0);
    assert_eq!(git(&project, "log --format=%s"), "renew the note\nstart\n");
    assert_eq!(git(&project, "status --short"), "");
}
