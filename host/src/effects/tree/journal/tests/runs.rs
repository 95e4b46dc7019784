//! Whole runs: rollback, undo, conflicts, the lock, retention and the stored format.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::effects::tree::journal::report::Conflict;

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn apply_then_undo_is_the_identity(
        runs in vec(vec(btree_map(
            select(&["a", "b", "d/c", "n/e/w", "n/x y"][..]),
            proptest::option::of((vec(any::<u8>(), 0..3), any::<bool>())),
            1..4,
        ), 1..4), 1..4),
    ) {
        let repository = Repository::with(&[("a", "", 0o600), ("b", "b\r\n", 0o2775), ("d/c", "c", 0o444)]);
        let mut snapshots = Vec::new();
        for patches in runs {
            let before = repository.snapshot();
            let mut journal = repository.journal();
            let mut wrote = false;
            for patch in patches {
                let changes = patch.into_iter().map(|(path, after)| Change {
                    after: after.map(|(bytes, executable)| File { bytes, executable }),
                    ..repository.change(path, None)
                });
                let changes: Vec<Change> = changes.filter(|change| change.before != change.after).collect();
                wrote |= !changes.is_empty();
                journal.apply(&changes).unwrap();
            }
            journal.settle("applied").unwrap();
            snapshots.extend(wrote.then_some(before));
        }
        let last = repository.snapshot();
        for before in snapshots.iter().rev() {
            prop_assert!(repository.undo().unwrap().conflicts.is_empty());
            prop_assert_eq!(&repository.snapshot(), before);
        }
        prop_assert!(repository.undo().is_none());
        for _ in &snapshots {
            prop_assert!(repository.redo().unwrap().conflicts.is_empty());
        }
        prop_assert!(repository.redo().is_none());
        prop_assert_eq!(repository.snapshot(), last);
    }
}

#[test]
fn full_modes_survive_an_edit_and_a_rename() {
    let repository = Repository::with(&[
        ("locked", "1\n", 0o440),
        ("key", "2\n", 0o600),
        ("tool", "3\n", 0o640),
    ]);
    let mut make_executable = repository.change("tool", Some("3\n"));
    make_executable.after.as_mut().unwrap().executable = true;
    let others = [
        ("locked", Some("one\n")),
        ("key", None),
        ("moved", Some("2\n")),
    ];
    let mut changes = others
        .map(|(path, text)| repository.change(path, text))
        .to_vec();
    changes.push(make_executable);
    repository.keep(&changes);
    assert_eq!(
        ["locked", "moved", "tool"].map(|path| repository.mode(path)),
        [0o440, 0o600, 0o750]
    );
    repository.set_mode("locked", 0o644);
    repository.undo().unwrap();
    assert_eq!(
        ["locked", "key", "tool"].map(|path| repository.mode(path)),
        [0o644, 0o600, 0o640]
    );
}

#[test]
fn rollback_takes_the_newest_patches_of_a_workspace_below_the_root() {
    let repository = Repository::with(&[("app/a", "0", 0o644)]);
    let mut journal = repository.journal();
    for text in ["1", "2", "3"] {
        let change = Change {
            path: "a".into(),
            ..repository.change("app/a", Some(text))
        };
        journal
            .recording
            .apply(&RepoPath::new("app").unwrap(), &[change])
            .unwrap();
    }
    assert_eq!(journal.recording.roll_back(1).unwrap().files, ["app/a"]);
    journal.settle("failing").unwrap();
    assert_eq!(repository.read("app/a"), "1");
    repository.undo().unwrap();
    assert_eq!(
        (repository.read("app/a"), repository.states()),
        ("0".into(), vec![RunState::Undone])
    );
}

#[test]
fn many_files_are_written_and_restored() {
    let repository = Repository::with(&[]);
    let changes: Vec<Change> = (0..40)
        .map(|n| repository.change(&format!("d{}/{n}", n % 10), Some("x")))
        .collect();
    repository.keep(&changes);
    assert_eq!(repository.snapshot().len(), 50);
    assert_eq!(repository.undo().unwrap().files.len(), 40);
    assert_eq!(repository.snapshot(), Snapshot::new());
}

#[test]
fn a_stale_patch_is_refused() {
    let repository = Repository::with(&[("a", "old", 0o644)]);
    for path in ["a", "new"] {
        let change = repository.change(path, Some("patched"));
        repository.write(path, "mine");
        let error = repository.journal().apply(&[change]).unwrap_err();
        assert!(error.to_string().contains("has changed"), "{error}");
        assert_eq!(repository.read(path), "mine");
    }
    assert_eq!(repository.states(), []);
}

#[test]
fn an_undo_with_a_conflict_keeps_the_copy_and_does_not_get_stuck() {
    let repository = Repository::with(&[("a", "a0", 0o644), ("b", "b0", 0o644)]);
    repository.keep(&[repository.change("b", Some("b1"))]);
    repository.keep(&[
        repository.change("a", Some("a2")),
        repository.change("b", Some("b2")),
    ]);
    repository.write("a", "mine");
    let restored = repository.undo().unwrap();
    let [
        Conflict {
            path,
            saved_copy: Some(copy),
        },
    ] = &restored.conflicts[..]
    else {
        panic!("{restored:?}");
    };
    assert_eq!(
        (path.as_str(), fs::read_to_string(copy).unwrap().as_str()),
        ("a", "a0")
    );
    assert_eq!([repository.read("a"), repository.read("b")], ["mine", "b1"]);
    assert_eq!(repository.states(), [RunState::Conflicted, RunState::Kept]);

    assert_eq!(repository.undo().unwrap().files, ["b"]);
    assert!(repository.undo().is_none());
    repository.write("a", "a2");
    assert_eq!(repository.undo().unwrap().files, ["a"]);
    assert_eq!([repository.read("a"), repository.read("b")], ["a0", "b0"]);
}

#[test]
fn an_edit_between_two_patches_survives_their_rollback() {
    let repository = Repository::with(&[("a", "0", 0o644)]);
    let mut journal = repository.journal();
    journal.apply(&[repository.change("a", Some("1"))]).unwrap();
    repository.write("a", "mine");
    journal.apply(&[repository.change("a", Some("2"))]).unwrap();
    assert_eq!(journal.recording.roll_back(0).unwrap().conflicts.len(), 1);
    assert_eq!(repository.read("a"), "mine");
}

#[test]
fn undo_neither_follows_a_new_link_nor_removes_a_folder_in_use() {
    let repository = Repository::with(&[("d/a", "old", 0o644)]);
    repository.keep(&[
        repository.change("d/a", Some("new")),
        repository.change("made/x", Some("x")),
    ]);
    let outside = repository.root.with_file_name("outside");
    fs::rename(repository.root.join("d"), &outside).unwrap();
    std::os::unix::fs::symlink(&outside, repository.root.join("d")).unwrap();
    repository.write("made/mine", "mine");
    let restored = repository.undo().unwrap();
    assert_eq!(
        (restored.files, restored.conflicts.len()),
        (vec!["made/x".into()], 1)
    );
    assert_eq!(
        [repository.read("d/a"), repository.read("made/mine")],
        ["new", "mine"]
    );
}

#[test]
fn a_second_writer_is_told_who_the_first_is() {
    let repository = Repository::with(&[]);
    let first = repository.journal();
    let second = || Writer::lock(&repository.state, &repository.root, "another");
    let error = second().err().unwrap().to_string();
    assert!(
        error.contains(&format!("pid {}, goal \"the goal\"", std::process::id())),
        "{error}"
    );
    drop(first);
    assert!(second().is_ok());
}

#[test]
fn only_the_newest_runs_are_kept() {
    let repository = Repository::with(&[]);
    for run in 0..store::KEPT_RUNS + 2 {
        repository.keep(&[repository.change("a", Some(&run.to_string()))]);
    }
    let runs = history(&repository.state).unwrap();
    assert_eq!((runs.len(), runs[0].id.as_str()), (store::KEPT_RUNS, "52"));
}

#[test]
fn redo_brings_back_only_what_undo_took_and_leaves_later_work() {
    let repository = Repository::with(&["a", "b", "c"].map(|path| (path, "old", 0o644)));
    repository.keep(&["a", "b", "c"].map(|path| repository.change(path, Some("new"))));
    repository.write("a", "old");
    assert_eq!(repository.undo().unwrap().files, ["b", "c"]);
    repository.write("b", "mine");
    let restored = repository.redo().unwrap();
    let copy = restored.conflicts[0].saved_copy.as_ref().unwrap();
    assert_eq!(fs::read_to_string(copy).unwrap(), "new");
    assert_eq!(
        ["a", "b", "c"].map(|path| repository.read(path)),
        ["old", "mine", "new"]
    );
    assert_eq!(repository.states(), [RunState::Kept]);
    assert!(repository.redo().is_none());
}

#[test]
fn a_file_saved_while_an_undo_is_on_offer_is_a_conflict() {
    let repository = Repository::with(&["a", "b"].map(|path| (path, "old", 0o644)));
    repository.keep(&["a", "b"].map(|path| repository.change(path, Some("new"))));
    let writer = repository.writer();
    let undo_plan = writer.plan(UndoDirection::Undo).unwrap().unwrap();
    repository.write("a", "mine");
    assert_eq!(writer.carry_out(undo_plan).unwrap().conflicts[0].path, "a");
    assert_eq!(
        ["a", "b"].map(|path| repository.read(path)),
        ["mine", "old"]
    );
}

/// Only root can give the files away first. For anyone else the owners are trivially the same.
#[test]
fn a_rename_and_an_undone_deletion_keep_the_owner() {
    let repository = Repository::with(&[("old", "1\n", 0o644), ("gone", "2\n", 0o644)]);
    for path in ["old", "gone"] {
        let _ = std::os::unix::fs::chown(repository.root.join(path), Some(1234), Some(567));
    }
    let before = repository.snapshot();
    let changes = [("old", None), ("new", Some("1\n")), ("gone", None)];
    repository.keep(&changes.map(|(path, text)| repository.change(path, text)));
    assert_eq!(
        repository.snapshot()[Path::new("new")],
        before[Path::new("old")]
    );
    repository.undo().unwrap();
    assert_eq!(repository.snapshot(), before);
}
