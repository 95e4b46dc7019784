//! Times a checkpoint beside `git status`: `cargo bench --bench checkpoint`.
//!
//! BRASS_BENCH_TREE names a source tree, such as Django's. Without it, one of that shape is made
//! up. It is committed to a scratch repository once, and to another ten times over.

#![allow(
    dead_code,
    unused_imports,
    reason = "the benchmark uses a part of each module"
)]

#[path = "../../host/src/base/mod.rs"]
mod base;
#[path = "../../host/src/edit/mod.rs"]
mod edit;
#[path = "../../host/src/stacks/mod.rs"]
mod stacks;
#[path = "../../host/src/effects"]
mod effects {
    pub mod git;
    #[path = "platform/user.rs"]
    pub mod platform;
    pub mod secret_files;
    pub mod tree;
}

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use base::Workspace;
use effects::tree::{Author, WorkTree};

const ROUNDS: usize = 15;

fn main() {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let scratch = scratch.path().canonicalize().unwrap();
    let source = std::env::var_os("BRASS_BENCH_TREE");
    let source = source.map_or_else(|| made_up(scratch.join("source")), PathBuf::from);
    for copies in [1, 10] {
        let root = scratch.join(format!("checkout-{copies}"));
        commit(&source, copies, &root);
        let files = run(&root, "git", &["ls-files"]).lines().count();
        println!("\n{files} files, median of {ROUNDS}");
        compare(&root, &scratch.join(format!("state-{copies}")));
    }
}

fn compare(root: &Path, state: &Path) {
    let session = || {
        let mut tree = WorkTree::new(&Workspace::alone(root.into()), state.into());
        tree.begin("measure", false).unwrap();
        tree
    };
    // The time until the command starts, and until it has been accounted for.
    let watch = |tree: &mut WorkTree| {
        let began = Instant::now();
        let checkpoint = tree.watch(Author::Check, || began.elapsed()).unwrap();
        let whole = began.elapsed();
        let changes = tree.changes_since(Default::default());
        assert!(
            changes.files.is_empty() && changes.uncovered.is_empty(),
            "{changes:?}"
        );
        (checkpoint, whole)
    };
    let git = median(|| {
        let began = Instant::now();
        assert_eq!(run(root, "git", &["status", "--porcelain"]), "");
        began.elapsed()
    });
    let show = |name: &str, time: Duration| {
        println!(
            "{name:44} {time:>10.1?} {:>6.2} x",
            time.div_duration_f64(git)
        );
    };
    show("git status", git);
    let first = median(|| {
        _ = fs::remove_dir_all(state);
        watch(&mut session()).0
    });
    show("the first checkpoint ever", first);
    let after_git = median(|| {
        run(root, "touch", &[".git/index"]);
        watch(&mut session()).0
    });
    show("a run's first, after git wrote its index", after_git);
    show("a run's first", median(|| watch(&mut session()).0));
    let mut tree = session();
    show("a later one", median(|| watch(&mut tree).0));
    show(
        "a later one, and the pass after the command",
        median(|| watch(&mut tree).1),
    );
}

/// Generates a tree like Django 4.2: about 6,700 files of 6 KiB in 3,200 folders, most of them
/// translations.
fn made_up(root: PathBuf) -> PathBuf {
    for file in 0..6700 {
        let leaf = file % 1550;
        let folder = root.join(format!(
            "src/contrib/app{}/locale/{leaf}/messages",
            leaf % 100
        ));
        fs::create_dir_all(&folder).unwrap();
        fs::write(
            folder.join(format!("file{file}.py")),
            format!("{file:9}\n").repeat(600),
        )
        .unwrap();
    }
    root
}

/// Leaves the repository as a clone is: packed, and with an index that is newer than its files.
fn commit(source: &Path, copies: usize, root: &Path) {
    fs::create_dir(root).unwrap();
    let source = format!("{}/.", source.canonicalize().unwrap().display());
    for copy in 0..copies {
        run(root, "cp", &["-R", &source, &format!("copy{copy}")]);
        _ = fs::remove_dir_all(root.join(format!("copy{copy}/.git")));
    }
    std::thread::sleep(Duration::from_secs(1));
    let script = "git init -q && git add -A && git -c user.name=bench -c user.email=bench \
                  -c gc.auto=0 commit -qm all && git repack -adq --window=0 && sync";
    run(root, "sh", &["-c", script]);
}

fn run(folder: &Path, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The median time, after one round to warm up.
fn median(mut sample: impl FnMut() -> Duration) -> Duration {
    let mut times: Vec<Duration> = (0..=ROUNDS).map(|_| sample()).collect();
    times[1..].sort();
    times[1 + ROUNDS / 2]
}
