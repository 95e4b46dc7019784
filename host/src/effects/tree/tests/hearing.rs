//! What only a listener can know: who wrote a file, and when they had finished.

use std::sync::Mutex;
use std::thread;

use super::*;

const PAUSE: &str = "touch ../paused; while test -e ../paused; do sleep 0.01; done";

/// Runs a command of the run. At its `PAUSE`, a person runs `meanwhile`.
fn run_beside(repository: &Repository, script: &str, meanwhile: &str) -> Changes {
    thread::scope(|scope| {
        let person =
            format!("until test -e ../paused; do sleep 0.01; done; {meanwhile}; rm ../paused");
        scope.spawn(move || sh(repository, &person));
        listening(|| run(repository, Author::Run, &script.replace("PAUSE", PAUSE)))
    })
}

#[test]
fn a_file_that_the_command_did_not_touch_is_never_the_runs() {
    let repository = made_by("echo 0 | tee a b c");
    let changes = run_beside(
        &repository,
        "echo 1 > a; cat b c; PAUSE",
        "echo mine | tee b new; rm c",
    );
    assert_eq!(
        (paths(&changes), changes.uncertain().count()),
        (vec!["a"], 0)
    );
    assert_eq!(repository.undo().unwrap().files, ["a"]);
    assert_eq!(
        repository.read("b") + &repository.read("new"),
        "mine\nmine\n"
    );
}

#[test]
fn a_save_between_and_after_a_commands_writes_to_one_file_stays() {
    for script in [
        "sed -i s/1/one/ a; PAUSE",
        "sed -i s/1/one/ a; PAUSE; echo end >> a",
    ] {
        let repository = made_by("seq 9 > a");
        run_beside(&repository, script, "sed -i s/5/mine/ a");
        assert!(repository.undo().unwrap().conflicts.is_empty());
        assert_eq!(
            repository.read("a").replace('\n', " "),
            "1 2 3 4 mine 6 7 8 9 "
        );
    }
}

#[test]
fn a_large_file_that_a_person_changed_after_the_command_is_left() {
    let repository = made_by("seq 300000 > a");
    run_beside(&repository, "echo end >> a; PAUSE", "echo mine >> a");
    assert_eq!(repository.undo().unwrap().conflicts[0].path, "a");
    assert!(repository.read("a").ends_with("end\nmine\n"));
}

#[test]
fn every_way_to_name_a_file_is_followed() {
    let python = |code: &str| format!("python3 -c 'import ctypes, mmap, os, struct; {code}'");
    for script in [
        "exec 3>> d/a; sleep 0.05; touch ../other; echo late >&3".to_owned(),
        "cd d; echo 1 > ../d/./a".to_owned(),
        "echo 1 > link; echo 1 > dangling".to_owned(),
        "ln -s \"$PWD/d\" ../outside; echo 1 > ../outside/a".to_owned(),
        "exec 4< d/a; echo 1 > /proc/self/fd/4".to_owned(),
        "mv d ../away; mkdir -p ../in/deep; echo 1 > ../in/deep/b; mv ../in d".to_owned(),
        "mv d e; echo 1 >> e/a".to_owned(),
        python("os.unlink(\"a\", dir_fd=os.open(\"d\", os.O_RDONLY))"),
        python("os.fchmod(os.open(\"d/a\", os.O_RDONLY), 0o600)"),
        python("os.truncate(\"d/a\", 1)"),
        python(
            "f = open(\"d/a\", \"r+b\"); m = mmap.mmap(f.fileno(), 0); f.close(); os.system(\"touch ../other\"); m[0] = 49",
        ),
        python(
            "assert ctypes.CDLL(None).syscall(437, -100, b\"d/a\", struct.pack(\"3Q\", os.O_WRONLY | os.O_TRUNC, 0, 0), 24) > 0",
        ),
    ] {
        let repository = made_by("mkdir d; echo 0 > d/a; ln -s d/a link; ln -s d/new dangling");
        let before = repository.snapshot();
        listening(|| run(&repository, Author::Run, &script));
        assert_ne!(repository.snapshot(), before, "{script}");
        assert!(
            repository.undo().is_some_and(|it| it.conflicts.is_empty()),
            "{script}"
        );
        assert_eq!(repository.snapshot(), before, "{script}");
    }
}

#[test]
fn a_write_through_a_hard_link_that_the_command_made_is_undone() {
    let repository = made_by("echo 0 > a");
    listening(|| {
        assert_undoes(
            &repository,
            "ln a ../hard; touch ../other; echo 1 > ../hard",
        )
    });
}

#[test]
fn a_command_that_changes_nothing_leaves_nothing_in_the_state_folder() {
    let repository = made_by("echo 0 > a");
    listening(|| {
        run(
            &repository,
            Author::Run,
            "cat a > /dev/stdout; : >> a; touch new; rm new",
        )
    });
    assert_eq!(
        std::fs::read_dir(&repository.state).unwrap().count(),
        1,
        "only the writer's lock"
    );
}

#[test]
fn a_person_is_asked_before_a_file_past_the_limit_is_destroyed() {
    for answer in [false, true] {
        let repository = made_by("dd if=/dev/null of=huge bs=1048576 seek=101");
        let mut tree = listening(|| begin(&repository, true));
        let asked = Arc::new(Mutex::new(Vec::new()));
        let questions = Arc::clone(&asked);
        let ask = move |path: &str, _: &str| {
            questions.lock().unwrap().push(path.to_owned());
            answer
        };
        let watch = Watch {
            ask: Some(Arc::new(ask)),
            ..Watch::by(Author::Run)
        };
        let script = "chmod 644 huge; rm -f huge || true; rm -f huge || true";
        tree.watch(watch, |observer| sh_observed(&repository, script, observer))
            .unwrap();
        assert_eq!(*asked.lock().unwrap(), ["huge"]);
        assert_eq!(repository.root.join("huge").exists(), !answer);
    }
}

#[test]
fn a_file_that_a_server_keeps_open_is_saved_before_each_call() {
    let repository = made_by("echo 0 > db");
    let mut tree = listening(|| begin(&repository, true));
    let observer = tree.observer_for_servers();
    thread::scope(|scope| {
        let server = format!("exec 3>> db; {PAUSE}; echo 1 >&3; {PAUSE}");
        scope.spawn(|| sh_observed(&repository, &{ server }, observer));
        let next = "until test -e ../paused; do sleep 0.01; done";
        sh(&repository, next);
        let call = Watch {
            is_server_call: true,
            ..Watch::by(Author::Run)
        };
        tree.watch(call, |_| sh(&repository, &format!("rm ../paused; {next}")))
            .unwrap();
        sh(&repository, "rm ../paused");
    });
    tree.end("applied").unwrap();
    repository.undo().unwrap();
    assert_eq!(repository.read("db"), "0\n");
}
