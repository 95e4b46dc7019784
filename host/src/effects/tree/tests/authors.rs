//! Who changed a file decides what a rollback, a recovery and an undo restore.

use super::*;

const START: Checkpoint = Checkpoint { moment: 0, step: 0 };

fn three_files() -> Repository {
    made_by("echo 0 > a; echo 0 > b; echo 0 > c")
}

fn texts(repository: &Repository) -> [String; 3] {
    ["a", "b", "c"].map(|path| repository.read(path).trim().to_owned())
}

/// Acts as if the process died in the middle of a check that has run `script`.
fn kill_during(mut tree: WorkTree, repository: &Repository, script: &str) {
    fault::from_step(usize::MAX - 1, fault::kill, move || {
        tree.watch(Watch::by(Author::Check), |observer| {
            sh_observed(repository, script, observer);
            fault::kill()
        })
    });
}

#[test]
fn a_rollback_leaves_what_checks_and_people_did_and_undo_leaves_only_people_and_generated_files() {
    both_ways(|| {
        let repository = three_files();
        let mut tree = begin(&repository, true);
        patch(&mut tree, &repository, "a", "patch\n");
        watch(
            &mut tree,
            &repository,
            Author::Run,
            "mkdir new; echo made > new/file",
        );
        sh(&repository, "echo person > c");
        watch(
            &mut tree,
            &repository,
            Author::Check,
            "echo check > b; touch output",
        );

        let changes = tree.changes_since(START);
        assert_eq!(paths(&changes), ["a", "new/file", "b", "output"]);
        let facts = |it: &Changed| (it.existed, it.is_by_run, it.last_author);
        assert_eq!(
            changes.files.iter().map(facts).collect::<Vec<_>>(),
            [
                (true, true, Author::Run),
                (false, true, Author::Run),
                (true, false, Author::Check),
                (false, false, Author::Check)
            ]
        );
        assert_eq!(tree.patch_since(START).unwrap().paths(), ["a", "new/file"]);

        assert_eq!(tree.restore(START).unwrap().files, ["a", "new/file"]);
        assert_eq!(paths(&tree.changes_since(START)), ["b", "output"]);
        tree.end("rolled-back").unwrap();
        assert_eq!(texts(&repository), ["0", "check", "person"]);
        assert_eq!(repository.undo().unwrap().files, ["b"]);
        assert_eq!(texts(&repository), ["0", "0", "person"]);
        assert!(repository.root.join("output").exists() && !repository.root.join("new").exists());
    });
}

#[test]
fn the_later_change_decides_a_rollback() {
    both_ways(|| {
        let repository = three_files();
        let mut tree = begin(&repository, true);
        patch(&mut tree, &repository, "a", "1\n");
        patch(&mut tree, &repository, "b", "1\n");
        watch(&mut tree, &repository, Author::Check, "echo 2 | tee a b c");
        patch(&mut tree, &repository, "b", "3\n");
        patch(&mut tree, &repository, "c", "3\n");
        let diff = String::from_utf8(tree.patch_since(START).unwrap().diff.clone()).unwrap();
        assert!(
            diff.contains("-0\n+1\n") && diff.contains("-0\n+3\n") && diff.contains("-2\n+3\n")
        );

        let restored = tree.restore(START).unwrap();
        assert_eq!(restored.conflicts[0].path, "a");
        assert_eq!(std::fs::read(&restored.saved_copies[0]).unwrap(), b"3\n");
        assert_eq!(texts(&repository), ["2", "0", "2"]);
        tree.end("failing").unwrap();
        assert_eq!(repository.states(), [RunState::Kept]);
        assert!(repository.undo().unwrap().conflicts.is_empty());
        assert_eq!(texts(&repository), ["0", "0", "0"]);
    });
}

#[test]
fn a_checkpoint_moves_only_with_the_files_and_can_be_returned_to() {
    both_ways(|| {
        let repository = three_files();
        let mut tree = begin(&repository, true);
        watch(
            &mut tree,
            &repository,
            Author::Run,
            "touch a; cp b x; mv x b",
        );
        assert_eq!(tree.checkpoint(), START);
        patch(&mut tree, &repository, "a", "1\n");
        let first = tree.checkpoint();
        watch(&mut tree, &repository, Author::Run, "echo 2 | tee a b");
        let second = tree.checkpoint();
        tree.restore(first).unwrap();
        assert!(START < first && first < second && second < tree.checkpoint());
        assert_eq!(texts(&repository), ["1", "0", "0"]);
        assert!(tree.changes_since(first).files.is_empty());
    });
}

#[test]
fn a_generated_file_is_no_run_to_undo_until_a_person_has_changed_it() {
    both_ways(|| {
        let repository = three_files();
        let mut tree = begin(&repository, false);
        watch(
            &mut tree,
            &repository,
            Author::Check,
            "mkdir out; echo 1 > out/log",
        );
        watch(&mut tree, &repository, Author::Check, "echo 22 > out/log");
        assert_eq!(repository.states(), []);
        sh(&repository, "echo mine > out/log");
        watch(&mut tree, &repository, Author::Check, "rm out/log");
        assert!(tree.end("answered").unwrap().is_some());
        repository.undo().unwrap();
        assert_eq!(repository.read("out/log"), "mine\n");
    });
}

#[test]
fn after_a_kill_recovery_restores_the_patch_and_undo_offers_the_rest() {
    both_ways(|| {
        let repository = three_files();
        let mut tree = begin(&repository, true);
        patch(&mut tree, &repository, "a", "1\n");
        watch(&mut tree, &repository, Author::Run, "echo 1 > b");
        kill_during(tree, &repository, "echo 1 > c");
        begin(&repository, true).end("answered").unwrap();
        assert_eq!(texts(&repository), ["0", "1", "1"]);
        assert_eq!(repository.undo().unwrap().files, ["b", "c"]);
        assert_eq!(repository.states(), [RunState::Undone]);
    });
}

#[test]
fn recovery_leaves_a_patch_that_has_been_committed() {
    for (commit, left) in [("a", "1"), ("b", "0")] {
        let repository = three_files();
        sh(&repository, "git init -q; git add -A; git commit -qm all");
        let mut tree = begin(&repository, true);
        patch(&mut tree, &repository, "a", "1\n");
        drop(tree);
        sh(
            &repository,
            &format!("echo mine > b; git commit -qm more {commit}"),
        );
        begin(&repository, true).end("answered").unwrap();
        assert_eq!(texts(&repository), [left, "mine", "0"]);
        assert_eq!(repository.undo().is_some(), commit == "a");
        assert_eq!(texts(&repository), ["0", "mine", "0"]);
    }
}

#[test]
fn runs_that_do_not_write_go_side_by_side_and_beside_a_writer() {
    both_ways(|| {
        let repository = three_files();
        let mut writer = begin(&repository, true);
        let (mut one, mut other) = (begin(&repository, false), begin(&repository, false));
        one.watch(Watch::by(Author::Check), |_| {
            patch(&mut writer, &repository, "a", "1\n")
        })
        .unwrap();
        assert!(one.changes_since(START).files.is_empty());
        watch(&mut other, &repository, Author::Check, "echo 1 > b");
        writer.end("applied").unwrap();
        let error = become_writer(&repository.state, &repository.root, "undo")
            .unwrap()
            .0;
        assert!(
            error
                .plan(UndoDirection::Undo)
                .err()
                .unwrap()
                .to_string()
                .contains("has not ended")
        );
        drop(error);
        other.end("answered").unwrap();
        kill_during(one, &repository, "echo 1 > c");

        become_writer(&repository.state, &repository.root, "undo").unwrap();
        for file in ["c", "b", "a"] {
            assert_eq!(repository.undo().unwrap().files, [file]);
        }
    });
}

#[test]
fn nothing_is_made_until_a_command_runs_and_no_state_folder_stops_only_a_writer() {
    both_ways(|| {
        let repository = three_files();
        begin(&repository, false).end("answered").unwrap();
        assert!(!repository.state.exists());
        std::fs::write(repository.state.parent().unwrap(), "").unwrap();
        let changes = run(&repository, Author::Check, "echo 1 > a");
        assert!(
            changes.uncovered.concat().contains("XDG_STATE_HOME"),
            "{changes:?}"
        );
        assert!(begin(&repository, false).begin("the goal", true).is_err());
    });
}

const LINES: &str = "seq 9 > a";

#[test]
fn only_the_runs_lines_leave_a_file_that_a_person_changed_between_and_after() {
    for rolls_back in [false, true] {
        both_ways(|| {
            let repository = made_by(LINES);
            let mut tree = begin(&repository, true);
            watch(&mut tree, &repository, Author::Run, "sed -i s/1/one/ a");
            sh(&repository, "sed -i s/3/mine/ a");
            watch(&mut tree, &repository, Author::Run, "sed -i s/5/five/ a");
            sh(&repository, "sed -i s/8/mine/ a");
            let diff = String::from_utf8(tree.patch_since(START).unwrap().diff.clone()).unwrap();
            assert!(
                diff.contains("+one") && diff.contains("+five") && !diff.contains("+mine"),
                "{diff}"
            );
            let restored = rolls_back.then(|| tree.restore(START).unwrap());
            tree.end("applied").unwrap();
            assert!(
                restored
                    .or_else(|| repository.undo())
                    .unwrap()
                    .conflicts
                    .is_empty()
            );
            assert_eq!(
                repository.read("a").replace('\n', " "),
                "1 2 mine 4 5 6 7 mine 9 "
            );
            sh(&repository, "sed -i s/^9/later/ a");
            assert!(repository.redo().unwrap().conflicts.is_empty());
            assert_eq!(
                repository.read("a").replace('\n', " "),
                "one 2 mine 4 five 6 7 mine later "
            );
        });
    }
}

#[test]
fn saved_changes_of_every_kind_are_made_again_beside_a_persons_lines() {
    both_ways(|| {
        let repository = made_by("seq 9 > a; echo f > file; mkdir folder; echo i > folder/inner");
        let mut tree = begin(&repository, true);
        let script =
            "sed -i s/1/one/ a; mv file x; mkdir file; mv x file; rm -r folder; ln -s a folder";
        watch(&mut tree, &repository, Author::Run, script);
        let saved = tree.saved_changes().unwrap();
        sh(&repository, "echo mine >> a");
        let changed = repository.snapshot();
        assert!(tree.restore(START).unwrap().conflicts.is_empty());
        tree.apply_saved(&saved).unwrap();
        assert_eq!(repository.snapshot(), changed);
    });
}
