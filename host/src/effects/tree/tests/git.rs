//! Git's objects stand in for copies only where they are the exact bytes.

use super::*;

const FILE: &str = "printf 'one\\r\\n$Id$\\ntwo\\n' > a";
const COMMIT: &str = "sleep 0.03; git add -A; git commit -qm all";

/// The index is written a tick after the files, so that a checkpoint trusts the statuses in it.
fn checkout(script: &str) -> Repository {
    let repository = made_by(&script.replace("FILE", FILE).replace("COMMIT", COMMIT));
    sh(
        &repository,
        "sleep 0.03; git update-index -q --refresh || true; sleep 0.03",
    );
    repository
}

#[test]
fn what_git_holds_is_not_copied_and_git_is_not_written_to() {
    for script in [
        "git init -q; FILE; COMMIT",
        "git init -q; FILE; COMMIT; git gc -q",
        "git init -q --object-format=sha256; FILE; COMMIT",
        "git init -q; FILE; COMMIT; git update-index --split-index",
        "git init -q; FILE; COMMIT; git update-index --index-version 4",
        "git init -q; FILE; COMMIT; echo '* text=auto' > .git/info/attributes",
        "git init -q ../main; (cd ../main; FILE; COMMIT; git worktree add -q ../work)",
        "git init -q inner; cd inner; FILE; COMMIT",
        "git init -q --separate-git-dir ../store inner; (cd inner; FILE; COMMIT); git init -q; COMMIT",
    ] {
        let repository = checkout(script);
        sh(&repository, "touch ../mark");
        assert_undoes(&repository, "rm -f a inner/a");
        assert_eq!(copied(&repository), 0, "{script}");
        sh(
            &repository,
            "test -z \"$(find .. -path '*/.git/*' -newer ../mark)\"",
        );
    }
}

#[test]
fn what_git_does_not_hold_exactly_is_copied() {
    let rot13 =
        "git config filter.x.clean 'tr a-z n-za-m'; git config filter.x.smudge 'tr a-z n-za-m'";
    for script in [
        "git config core.autocrlf true; FILE; COMMIT",
        "echo '* text=auto' > .gitattributes; FILE; COMMIT",
        "echo 'a ident' > .gitattributes; FILE; COMMIT; rm a; git checkout -q a",
        &format!("{rot13}; echo 'a filter=x' > .git/info/attributes; FILE; COMMIT"),
        &format!("{rot13}; printf '[attr]m filter=x\\na m' > .gitattributes; FILE; COMMIT"),
        "FILE; COMMIT; git update-index --assume-unchanged a; echo mine > a",
        "FILE; COMMIT; git update-index --skip-worktree a; echo mine > a",
        "FILE; git add -N a",
        "FILE; COMMIT; git checkout -qb x; echo x > a; COMMIT; git checkout -q -; echo y > a; COMMIT
         git merge x || true",
        "FILE; COMMIT; rm -r .git/objects/??",
        "FILE; COMMIT; echo broken > .git/index",
        "FILE; COMMIT; rm -r .git; mkdir .git",
        "FILE; COMMIT; rm -r .git; echo 'gitdir: nowhere' > .git",
    ] {
        let repository = checkout(&format!("git init -q; {script}"));
        assert_undoes(&repository, "rm a");
        assert!(copied(&repository) > 0, "{script}");
    }
}

#[test]
fn line_endings_outlast_the_setting_that_made_them() {
    let script = "git init -q; printf 'a\\r\\n' > a; sleep 0.03; git -c core.autocrlf=true add a";
    assert_undoes(&checkout(script), "rm a");
}

#[test]
fn a_sparse_checkout_is_covered() {
    let repository = checkout(
        "git init -q; mkdir in out; echo 1 | tee in/a out/a; COMMIT
         git sparse-checkout set --sparse-index in; mkdir out; echo mine > out/a",
    );
    assert_undoes(&repository, "rm -r in out");
}

#[test]
fn a_blob_that_git_has_dropped_since_the_last_run_is_copied() {
    let repository = checkout("git init -q; FILE; sleep 0.03; git add a");
    run(&repository, Author::Check, "true");
    sh(&repository, "git rm -q --cached a; git prune");
    assert_undoes(&repository, "rm a");
}

#[test]
fn a_command_that_destroys_git_too_is_named() {
    let changes = run(
        &checkout("git init -q; FILE; COMMIT"),
        Author::Run,
        "rm -rf a .git",
    );
    assert!(changes.uncovered[0].starts_with("a changed"), "{changes:?}");
}
