//! Random commands on a dirty tree, and kills at every step.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const COMMITTED: &str = "mkdir -p d/e empty; echo a > a; echo b > b; echo c > d/c; echo f > d/e/f
    chmod 755 b; ln -s d link; echo ignored > .gitignore";
const DIRTY: &str = "printf 'mine\\r\\n' >> a; echo new > d/new; chmod 600 d/new; echo x > ignored
    chown 1234:567 d/c d/e || true";
const PATHS: &[&str] = &[
    "a",
    "b",
    "d",
    "d/c",
    "d/e",
    "d/e/f",
    "d/new",
    "link",
    "link/c",
    "empty",
    "n",
    "a/x",
    "'x y'",
    "\"$(printf 'caf\\351')\"",
];
const COMMANDS: &[&str] = &[
    "echo one > ONE",
    "echo more >> ONE",
    "rm -rf ONE",
    "mv ONE OTHER",
    "chmod 750 ONE",
    "ln -s OTHER ONE",
    "rm -rf ONE && ln -s OTHER ONE",
    "rm -rf ONE && echo file > ONE",
    "rm -rf ONE && mkdir -p ONE/in && echo deep > ONE/in/side",
];

fn dirty_tree(has_git: bool) -> Repository {
    let commit = if has_git {
        "git init -q; git add -A; git commit -qm all"
    } else {
        ""
    };
    made_by(&[COMMITTED, commit, DIRTY].join("\n"))
}

/// A command that cannot be carried out, such as a write below a file, just fails.
fn script() -> impl Strategy<Value = String> {
    let command = (select(COMMANDS), select(PATHS), select(PATHS)).prop_map(|(it, one, other)| {
        format!(
            "({}) || true\n",
            it.replace("ONE", one).replace("OTHER", other)
        )
    });
    vec(command, 1..5).prop_map(|commands| commands.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 160,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn undo_is_the_identity_and_so_is_undo_then_redo(
        has_git: bool,
        listens: bool,
        rolls_back: bool,
        scripts in vec(script(), 1..4),
    ) {
        LISTENS.set(listens);
        let repository = dirty_tree(has_git);
        let before = repository.snapshot();
        let mut tree = begin(&repository, true);
        for script in &scripts {
            watch(&mut tree, &repository, Author::Run, script);
        }
        let after = repository.snapshot();
        if rolls_back {
            prop_assert!(tree.restore(Checkpoint::default()).unwrap().conflicts.is_empty());
            prop_assert_eq!(&repository.snapshot(), &before);
        }
        tree.end("applied").unwrap();
        if rolls_back {
            prop_assert!(repository.redo().is_none_or(|redone| redone.conflicts.is_empty()));
            prop_assert_eq!(&repository.snapshot(), &after);
        }
        sh(&repository, "rm -rf .git");
        for _ in 0..2 {
            prop_assert!(repository.undo().is_none_or(|undone| undone.conflicts.is_empty()));
            prop_assert_eq!(&repository.snapshot(), &before);
            prop_assert!(repository.redo().is_none_or(|redone| redone.conflicts.is_empty()));
            prop_assert_eq!(&repository.snapshot(), &after);
        }
    }

    #[test]
    fn undo_brings_back_all_that_checks_changed(
        has_git: bool,
        listens: bool,
        scripts in vec(script(), 1..4),
    ) {
        LISTENS.set(listens);
        let repository = dirty_tree(has_git);
        let before = repository.snapshot();
        let mut tree = begin(&repository, false);
        for script in &scripts {
            watch(&mut tree, &repository, Author::Check, script);
        }
        tree.end("answered").unwrap();
        let after = repository.snapshot();
        prop_assert!(repository.undo().is_none_or(|undone| undone.conflicts.is_empty()));
        let mut without_generated = repository.snapshot();
        without_generated.retain(|path, _| before.contains_key(path));
        prop_assert_eq!(without_generated, before);
        repository.redo();
        prop_assert_eq!(repository.snapshot(), after);
    }
}

const WRECK: &str = "rm -r a b d; mkdir a; echo x > a/x; echo file > d; ln -s a b";

#[test]
fn a_command_whose_run_is_cut_short_at_any_step_can_be_undone() {
    for fault in [fault::kill, fault::full_disk] {
        at_every_step(|step| {
            let repository = dirty_tree(false);
            let before = repository.snapshot();
            let (_, struck) = fault::from_step(step, fault, || {
                let mut tree = begin(&repository, true);
                tree.watch(Watch::by(Author::Run), |observer| {
                    sh_observed(&repository, WRECK, observer)
                })?;
                tree.end("applied")
            });
            become_writer(&repository.state, &repository.root, "undo").unwrap();
            while repository.undo().is_some() {}
            assert_eq!(repository.snapshot(), before, "step {step}");
            struck
        });
    }
}

#[test]
fn an_undo_that_swaps_files_and_folders_is_finished_after_any_fault() {
    for once in [false, true] {
        at_every_step(|step| {
            let repository = dirty_tree(false);
            let before = repository.snapshot();
            run(&repository, Author::Run, WRECK);
            let writer = || {
                become_writer(&repository.state, &repository.root, "undo")
                    .unwrap()
                    .0
            };
            let mut errors = [fault::full_disk()].into_iter();
            let fault = move || {
                if once {
                    errors.next().unwrap_or(Ok(()))
                } else {
                    fault::kill()
                }
            };
            let (_, struck) = fault::from_step(step, fault, || {
                let writer = writer();
                writer.carry_out(writer.plan(UndoDirection::Undo)?.unwrap())
            });
            drop(writer());
            repository.undo();
            assert_eq!(repository.snapshot(), before, "step {step}");
            struck
        });
    }
}
