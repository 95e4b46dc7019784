//! Writes that are killed, run out of space or race with an editor, at every step.

use std::io;

use super::*;

fn repository() -> Repository {
    Repository::with(&[
        ("a", "1\n", 0o644),
        ("bin/run", "2\n", 0o750),
        ("gone", "3\n", 0o400),
    ])
}

/// Two patches that edit, delete and create, with one file in both.
fn run(repository: &Repository) -> Result<()> {
    let mut journal = repository.journal();
    let first = [
        ("a", Some("one\n")),
        ("gone", None),
        ("deep/er/new", Some("new\n")),
        ("bin/run", Some("two\n")),
    ];
    journal.apply(&first.map(|(path, text)| repository.change(path, text)))?;
    journal.apply(&[repository.change("a", Some("uno\n"))])?;
    journal.settle("verified")
}

const FAULTS: [fn() -> io::Result<()>; 2] = [fault::kill, fault::full_disk];

#[test]
fn a_write_interrupted_at_any_step_recovers_to_all_or_nothing() {
    let finished = repository();
    run(&finished).unwrap();
    for fault in FAULTS {
        at_every_step(|step| {
            let repository = repository();
            let before = repository.snapshot();
            let (result, struck) = fault::from_step(step, fault, || run(&repository));
            assert_eq!(matches!(result, Some(Ok(()))), !struck);
            let restored = repository.writer().recover().unwrap();
            assert!(restored.is_none_or(|restored| restored.conflicts.is_empty()));
            let expected = if struck { before } else { finished.snapshot() };
            assert_eq!(repository.snapshot(), expected, "step {step}");
            assert!(!repository.states().contains(&RunState::Open));
            struck
        });
    }
}

#[test]
fn an_undo_or_a_redo_interrupted_at_any_step_recovers_to_all_or_nothing() {
    for (fault, way) in FAULTS
        .into_iter()
        .flat_map(|it| [(it, UndoDirection::Undo), (it, UndoDirection::Redo)])
    {
        at_every_step(|step| {
            let repository = repository();
            let before = repository.snapshot();
            run(&repository).unwrap();
            let after = repository.snapshot();
            if way == UndoDirection::Redo {
                repository.undo().unwrap();
                // Recovery has to look past a newer run that ended well.
                repository.keep(&[repository.change("other", Some("x"))]);
                fs::remove_file(repository.root.join("other")).unwrap();
            }
            let writer = repository.writer();
            let undo_plan = writer.plan(way).unwrap().unwrap();
            let (_, struck) = fault::from_step(step, fault, move || writer.carry_out(undo_plan));
            repository.writer().recover().unwrap();
            let expected = match repository.states().last() {
                Some(RunState::Kept) => after,
                Some(RunState::Undone) => before,
                other => panic!("{other:?} at step {step}"),
            };
            assert_eq!(repository.snapshot(), expected, "step {step}");
            struck
        });
    }
}

#[test]
fn a_passing_error_is_taken_back_at_once() {
    at_every_step(|step| {
        let repository = repository();
        let before = repository.snapshot();
        let changes = ["a", "bin/run", "x/y"].map(|path| repository.change(path, Some("new\n")));
        let mut errors = [fault::full_disk()].into_iter();
        let once = move || errors.next().unwrap_or(Ok(()));
        let (result, struck) =
            fault::from_step(step, once, || repository.journal().apply(&changes));
        assert_eq!(result.unwrap().is_err(), struck);
        assert_eq!(repository.snapshot() == before, struck, "step {step}");
        struck
    });
}

#[test]
fn a_file_saved_while_the_patch_is_staged_is_not_overwritten() {
    let repository = repository();
    let changes = ["a", "bin/run"].map(|path| repository.change(path, Some("new\n")));
    let theirs = repository.root.join("bin/run");
    let save = move || fs::write(&theirs, "mine\n");
    let (result, _) = fault::from_step(3, save, || repository.journal().apply(&changes));
    assert!(
        result
            .unwrap()
            .unwrap_err()
            .to_string()
            .contains("bin/run has changed")
    );
    assert_eq!(
        [repository.read("a"), repository.read("bin/run")],
        ["1\n", "mine\n"]
    );
    assert_eq!(repository.states(), [RunState::Restored]);
}

#[test]
fn a_journal_cut_at_any_byte_changes_nothing_that_was_not_written() {
    let repository = repository();
    let before = repository.snapshot();
    let changes = [repository.change("a", Some("new\n"))];
    fault::from_step(2, fault::kill, || repository.journal().apply(&changes));
    let path = repository.state.join("000001.journal");
    let whole = fs::read(&path).unwrap();
    for length in 0..whole.trim_ascii_end().len() {
        fs::write(&path, &whole[..length]).unwrap();
        let restored = repository.writer().recover().unwrap();
        assert!(restored.is_none_or(|restored| restored.files.is_empty()));
        assert!(repository.undo().is_none());
        assert_eq!(repository.snapshot(), before);
        // The cut may also lie in the blank reserve, or in space that was never written.
        for filler in [b'\n', 0] {
            fs::write(&path, [&whole[..length], &[filler; 300]].concat()).unwrap();
            let is_in_header = filler == b'\n' && length < 22;
            assert!(
                is_in_header || history(&repository.state).is_ok(),
                "{length}"
            );
        }
    }
}
