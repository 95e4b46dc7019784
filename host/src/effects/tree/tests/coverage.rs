//! Tests of what a checkpoint covers, and of the gaps that it reports.

use super::*;

#[test]
fn a_change_of_the_same_size_and_time_is_seen() {
    both_ways(|| {
        for commit in ["", "git init -q; git add -A; git commit -qm all"] {
            let repository = made_by("echo old > a; touch -t 202001010000 a");
            let_settle();
            sh(&repository, commit);
            let_settle();
            run(&repository, Author::Check, "true");
            assert_undoes(&repository, "echo new > a; touch -t 202001010000 a");
        }
    });
}

#[test]
fn a_later_run_sees_what_a_person_did_in_between() {
    both_ways(|| {
        let repository = made_by("mkdir d; echo 1 > d/a; echo 1 > gone; echo later > .gitignore");
        sh(&repository, "echo 1 > later");
        for change in [
            "echo 2 > d/a; rm gone; mkdir d/e; echo 2 > d/e/b",
            ": > .gitignore",
        ] {
            let_settle();
            run(&repository, Author::Check, "true");
            sh(&repository, change);
            assert_undoes(&repository, "rm -r d; test -s .gitignore || rm later");
        }
    });
}

#[test]
fn an_unchanged_tree_is_copied_once() {
    let repository = made_by("echo four > a");
    for _ in 0..3 {
        run(&repository, Author::Check, "true");
        assert_eq!(copied(&repository), 5);
    }
}

#[test]
fn a_damaged_cache_is_made_anew() {
    for damage in [
        "echo junk > list",
        "echo junk >> list",
        ": > copies",
        "echo junk > command",
        "echo junk > copies",
    ] {
        let repository = made_by("echo mine > a");
        let_settle();
        run(&repository, Author::Check, "true");
        sh(
            &repository,
            &format!("cd ../state/own/checkpoint-0; {damage}"),
        );
        assert_undoes(&repository, "rm a");
    }
}

#[test]
fn the_ignore_rules_are_those_of_the_checkpoint() {
    both_ways(|| {
        let repository = made_by("echo .env > .gitignore; echo key > .env; echo mine > notes");
        assert_undoes(
            &repository,
            "printf 'notes\\nnew\\n' > .gitignore; rm notes; touch new",
        );
    });
}

#[test]
fn what_is_ignored_is_as_git_has_it() {
    both_ways(|| {
        let repository = made_by(
            "git init -q; mkdir -p build sub/deep nested
         printf '\\357\\273\\277*.log\\r\\nbuild/\\r\\n!keep.log\\r\\n' > .gitignore
         echo /local > sub/.gitignore; echo excluded >> .git/info/exclude
         echo global > ../global; git config core.excludesFile ../global
         for file in a.log keep.log forced.log build/forced build/out excluded global \\
             sub/local sub/deep/local nested/b.log; do echo 1 > $file; done
         git add -f forced.log build/forced; git -C nested init -q",
        );
        let append = "find . -name .git -prune -o -type f ! -name .gitignore -print |
        while read -r file; do echo 2 >> $file; done";
        let changes = run(&repository, Author::Check, append);
        let ignored = Vec::from_iter(changes.ignored.iter().map(|it| it.path.as_str()));
        assert_eq!(ignored, ["build/out", "excluded", "global", "sub/local"]);
        assert_eq!(
            paths(&changes),
            [
                "build/forced",
                "forced.log",
                "keep.log",
                "nested/b.log",
                "sub/deep/local"
            ]
        );
    });
}

#[test]
fn a_patch_to_an_ignored_file_is_undone() {
    both_ways(|| {
        let repository = made_by("echo out > .gitignore; echo 0 > out");
        let mut tree = begin(&repository, true);
        patch(&mut tree, &repository, "out", "1\n");
        watch(&mut tree, &repository, Author::Check, "true");
        tree.end("verified").unwrap();
        assert_eq!(repository.undo().unwrap().files, ["out"]);
    });
}

#[test]
fn what_is_left_out_is_named_and_not_copied() {
    both_ways(|| {
        let repository = made_by(
            "mkdir node_modules target; echo 1 > node_modules/a; touch target/CACHEDIR.TAG
         dd if=/dev/null of=huge bs=1048576 seek=101; mkfifo pipe",
        );
        let changes = run(&repository, Author::Run, "rm huge node_modules/a");
        assert!(
            changes
                .uncovered
                .last()
                .unwrap()
                .starts_with("huge changed"),
            "{changes:?}"
        );
        assert!(changes.files.is_empty());
        if LISTENS.get() {
            return assert_eq!(changes.reproducible, ["node_modules"]);
        }
        assert!(
            changes.uncovered[0].contains("huge (over the limit of 100 MiB"),
            "{changes:?}"
        );
        assert_eq!((copied(&repository), repository.states()), (0, vec![]));
    });
}

#[test]
fn a_restore_never_writes_through_a_link() {
    both_ways(|| {
        let repository = made_by("mkdir d other ../out; echo 0 | tee d/a other/a ../out/a");
        for target in ["other", "../out"] {
            assert_undoes(&repository, &format!("rm -r d; ln -s {target} d"));
            run(&repository, Author::Run, "rm d/a");
            sh(
                &repository,
                &format!("rmdir d; mv {target}/a ../away; ln -s {target} d"),
            );
            assert_eq!(repository.undo().unwrap().conflicts[0].path, "d/a");
            sh(
                &repository,
                &format!("test ! -e {target}/a; rm d; mkdir d; mv ../away d/a"),
            );
        }
    });
}

#[test]
fn a_state_folder_inside_the_repository_is_not_watched() {
    both_ways(|| {
        let mut repository = made_by("echo 0 > a");
        repository.state = repository.root.join("state");
        for _ in 0..2 {
            assert_eq!(paths(&run(&repository, Author::Run, "echo 1 >> a")), ["a"]);
        }
    });
}

#[test]
fn ignored_files_are_covered_unless_a_tool_can_make_them_again() {
    both_ways(|| {
        let repository = made_by(
            "git init -q; printf '%s\\n' .env '*.db' notes/ dist node_modules > .gitignore; git add .gitignore
             mkdir notes dist node_modules; echo 1 | tee .env dev.db notes/idea dist/app node_modules/a",
        );
        let mut before = repository.snapshot();
        let changes = run(
            &repository,
            Author::Run,
            "git clean -qfdx; echo new > other.db",
        );
        assert_eq!(
            (changes.files.len(), changes.ignored.len()),
            (0, 4),
            "{changes:?}"
        );
        assert!(repository.undo().unwrap().conflicts.is_empty());
        before.retain(|path, _| !path.starts_with("dist") && !path.starts_with("node_modules"));
        assert_eq!(repository.snapshot(), before);
    });
}

#[test]
fn a_new_folder_may_bring_its_own_ignore_file_or_marker() {
    both_ways(|| {
        let script = "mkdir shots env; echo 1 > shots/a; echo '*' > shots/.gitignore
            echo 1 > env/early; touch env/pyvenv.cfg; echo 1 > env/late; echo 1 > source";
        assert_eq!(
            paths(&run(&made_by("true"), Author::Run, script)),
            ["source"]
        );
    });
}

#[test]
fn large_files_are_undone_and_redone_but_stay_out_of_the_diff() {
    both_ways(|| {
        let repository = made_by("seq 600000 > text");
        let before = repository.snapshot();
        let mut tree = begin(&repository, true);
        watch(
            &mut tree,
            &repository,
            Author::Run,
            "echo more >> text; head -c 100000 /dev/zero > binary; echo 1 > small",
        );
        assert_eq!(
            tree.patch_since(Checkpoint::default()).unwrap().paths(),
            ["small"]
        );
        tree.end("applied").unwrap();
        let after = repository.snapshot();
        repository.undo().unwrap();
        assert!(repository.snapshot() == before);
        repository.redo().unwrap();
        assert!(repository.snapshot() == after);
    });
}
