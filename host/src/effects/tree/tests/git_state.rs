//! What a command does to HEAD, branches, the stash and the index is undone with its files.

use super::*;

const HISTORY: &str = "git init -q -b main; seq 9 > a; git add a; git commit -qm first
    git switch -qc other; sed -i s/1/other/ a; echo b > b; git add -A; git commit -qm second
    git switch -q main; echo c > c; git add c; git commit -qm third
    echo kept > c; git stash -q; echo staged > s; git add s";

/// All that a person would see of the repository.
fn view(repository: &Repository) -> String {
    let script = "{ git status --porcelain --branch; git for-each-ref; git stash list; git ls-files --stage
        git rev-parse HEAD; ls .git | grep -E 'MERGE_HEAD|rebase-|BISECT_START' || true; } > ../view";
    sh(repository, script);
    repository.read("../view") + &format!("{:?}", repository.snapshot())
}

#[test]
fn everyday_git_commands_are_undone_and_redone() {
    for script in [
        "git switch -qc fix; echo 1 >> a; git commit -qam fix; git tag v1",
        "git switch -q other",
        "git checkout -q --detach other",
        "git stash -q",
        "git stash pop -q",
        "git branch -qD other; git reset -q --hard HEAD~",
        "git stash -q; git merge -q other -m merged",
        "git stash -q; git rebase -q other",
        "git stash -q; git cherry-pick other",
    ] {
        both_ways(|| {
            let repository = made_by(HISTORY);
            let before = view(&repository);
            assert!(run(&repository, Author::Run, script).has_moved_git);
            let after = view(&repository);
            assert!(repository.undo().unwrap().conflicts.is_empty(), "{script}");
            assert_eq!(view(&repository), before, "{script}");
            assert!(repository.redo().unwrap().conflicts.is_empty(), "{script}");
            assert_eq!(view(&repository), after, "{script}");
        });
    }
}

#[test]
fn undo_ends_an_operation_that_the_run_left_unfinished() {
    for command in [
        "merge other",
        "rebase other",
        "cherry-pick other",
        "bisect start",
    ] {
        both_ways(|| {
            let repository = made_by(&format!(
                "{HISTORY}; sed -i s/1/main/ a; git commit -qam clash"
            ));
            let before = view(&repository);
            run(&repository, Author::Run, &format!("git {command} || true"));
            assert!(repository.undo().unwrap().conflicts.is_empty(), "{command}");
            assert_eq!(view(&repository), before, "{command}");
        });
    }
}

#[test]
fn files_that_came_with_head_are_not_the_runs_change_but_a_committed_edit_is() {
    both_ways(|| {
        let changes = |script| run(&made_by(HISTORY), Author::Run, script);
        let switched = changes("git switch -q other");
        assert!(switched.has_checked_out && switched.files.is_empty());
        assert_eq!(paths(&changes("echo 1 >> a; git commit -qam edit")), ["a"]);
    });
}

#[test]
fn git_is_left_where_a_person_has_moved_it_since() {
    for later in ["git commit -q --allow-empty -m mine", "git switch -qc mine"] {
        both_ways(|| {
            let repository = made_by(HISTORY);
            run(&repository, Author::Run, "git switch -q other");
            sh(&repository, later);
            let before = view(&repository);
            let restored = repository.undo().unwrap();
            assert!(
                restored.conflicts[0]
                    .to_string()
                    .contains("git was left as it is")
            );
            assert_eq!(view(&repository), before);
        });
    }
}
