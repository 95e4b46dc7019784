//! Globs, and what is said when a search or a listing finds nothing.

use std::os::unix::fs::symlink;
use std::process::Command;

use super::{Repository, search};
use crate::context::{nearest_paths, paths};

impl Repository {
    /// Every file holds the word `hit`.
    fn of_hits(paths: &[&str]) -> Self {
        Self::new(
            &paths
                .iter()
                .map(|&path| (path, "hit\n"))
                .collect::<Vec<_>>(),
        )
    }

    /// The result on which a listing and a search agree.
    #[track_caller]
    fn look(&self, glob: &str) -> Result<Vec<String>, String> {
        let listed = paths(&self.scope, glob, 99).map_err(|error| error.to_string());
        let found = search(&self.scope, "hit", Some(glob), 99).map(|found| {
            let mut paths: Vec<String> = found.into_iter().map(|line| line.path).collect();
            paths.sort();
            paths
        });
        assert_eq!(listed, found.map_err(|error| error.to_string()), "{glob}");
        listed
    }

    fn git(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.invalid"]);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(self.top());
        assert!(
            git.args(arguments.split(' '))
                .output()
                .unwrap()
                .status
                .success()
        );
    }
}

#[test]
fn listing_and_search_read_a_glob_alike() {
    let repository = Repository::of_hits(&["a.js", "src/b.js", "src/[id]/c.ts", "{{x}}/d.md"]);
    for (glob, expected) in [
        ("*.js", "a.js src/b.js"),
        ("./*.js", "a.js"),
        ("src/*", "src/b.js"),
        ("src", "src/[id]/c.ts src/b.js"),
        ("src/", "src/[id]/c.ts src/b.js"),
        ("src/[id]/**", "src/[id]/c.ts"),
        ("src/\\[id\\]/*", "src/[id]/c.ts"),
        ("{{x}}/*", "{{x}}/d.md"),
        ("**/[ab].{js,ts}", "a.js src/b.js"),
        ("!*.{js,ts}", "{{x}}/d.md"),
        (
            &format!("{}/src/*.js", repository.top().display()),
            "src/b.js",
        ),
        ("*.py", ""),
    ] {
        assert_eq!(repository.look(glob).unwrap().join(" "), expected, "{glob}");
    }
    assert!(
        repository
            .look("{a")
            .unwrap_err()
            .contains("not a valid glob")
    );
}

#[test]
fn globs_list_the_workspace_unless_they_climb_or_it_has_no_match() {
    let repository = Repository::of_hits(&["w/a.md", "w/x/b.md", "v/c.md", "v/d.rs", "w/.env"])
        .in_workspace("w");
    let list = |glob| paths(&repository.scope, glob, 9).unwrap();
    assert_eq!(list("**"), ["a.md", "x/b.md"]);
    assert_eq!(list("../*/*.md"), ["../v/c.md", "a.md"]);
    assert_eq!(list("*.rs"), ["../v/d.rs"]);
    assert!(repository.look("../../**").unwrap_err().contains("outside"));
}

#[test]
fn a_long_line_keeps_its_match_and_halves_no_token() {
    let token = format!("ghp_{}", "a".repeat(3000));
    for (before, after) in [
        ("x".repeat(50_000), "y".repeat(50_000)),
        ("字".repeat(9000), format!(", {}", "字".repeat(9000))),
        (
            format!("{};{token};", "a;".repeat(9000)),
            format!(";{token};b"),
        ),
    ] {
        let line = format!("{before}needle{after}");
        let repository = Repository::new(&[("notes.txt", &line)]);
        let found = search(&repository.scope, "needle", None, 9).unwrap();
        let text = &found[0].text;
        assert!(text.contains("needle") && text.len() < line.len());
        assert_eq!(text.matches(&token).count(), line.matches(&token).count());
    }
}

#[test]
fn a_full_folder_does_not_crowd_the_others_out_of_a_listing() {
    let notes = Vec::from_iter((0..40).map(|number| format!("docs/{number}.md")));
    let mut files = Vec::from_iter(notes.iter().map(String::as_str));
    files.extend(["setup.py", "src/shop/cart.py"]);
    let listed = paths(&Repository::of_hits(&files).scope, "**", 10).unwrap();
    assert_eq!(listed[8..], ["setup.py", "src/shop/cart.py"]);
}

#[test]
fn a_folder_that_is_named_is_shown_or_explained() {
    let hits = [
        "src/vendor/a.go",
        "node_modules/x/b.cjs",
        "out/c.o",
        "lib/café’s.js",
        ".env",
    ];
    let repository = Repository::of_hits(&hits);
    repository.write(".gitignore", "out/\nnode_modules/\n");
    symlink("lib", repository.top().join("linked")).unwrap();
    assert_eq!(repository.look("src/vendor/**").unwrap(), hits[..1]);
    assert_eq!(repository.look("node_modules/x").unwrap(), hits[1..2]);
    for (glob, reason) in [
        ("out/**", "out is ignored"),
        (
            "*.go",
            "src/vendor/a.go matches, but src/vendor is vendored",
        ),
        ("linked/*.js", "symbolic link; ask for lib"),
        ("**/.en*", "a file may hold secrets"),
        ("libs/**", "libs does not exist. Nearest: lib"),
        ("lib/cafe\u{301}'s.js", "lib/café’s.js (with U+00E9 U+2019)"),
    ] {
        let said = repository.look(glob).unwrap_err();
        assert!(said.contains(reason), "{said}");
    }
}

#[test]
fn a_search_is_empty_only_when_nothing_matches() {
    let repository = Repository::new(&[
        ("a.js", "one\ntwo\n"),
        ("vendor/b.js", "three\n"),
        ("package-lock.json", "four\n"),
        (".env", "five\n"),
    ]);
    let said =
        |pattern| search(&repository.scope, pattern, None, 9).map_err(|error| error.to_string());
    for (pattern, reason) in [
        (r"one\ntwo", "across lines"),
        ("three", "vendor/b.js"),
        ("four", "package-lock.json"),
    ] {
        assert!(said(pattern).unwrap_err().contains(reason), "{pattern}");
    }
    assert!(said("five").unwrap().is_empty() && said("six").unwrap().is_empty());
}

#[test]
fn tracked_files_are_in_and_other_worktrees_are_out() {
    let repository = Repository::of_hits(&["lib/tracked.js", "hidden.js"]);
    for step in [
        "init",
        "add .",
        "commit -m a",
        "worktree add --detach trees/one",
    ] {
        repository.git(step);
    }
    repository.write(".gitignore", "lib/\n");
    repository.write(".ignore", "hidden.js\n");
    repository.write("lib/untracked.js", "hit\n");
    assert_eq!(repository.look("*.js").unwrap(), ["lib/tracked.js"]);
    assert!(
        repository
            .look("trees/one/**")
            .unwrap_err()
            .contains("another worktree")
    );
}

#[test]
fn a_missing_path_has_its_nearest_real_ones() {
    let repository = Repository::of_hits(&["src/cart.ts", "src/Button.tsx", "docs/notes.md"]);
    for (missing, nearest) in [
        ("cart.js", "src/cart.ts"),
        ("src/buton.tsx", "src/Button.tsx"),
        ("zebra.py", ""),
    ] {
        assert_eq!(nearest_paths(&repository.scope, missing).join(" "), nearest);
    }
}
