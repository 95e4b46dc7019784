//! What a command is given, and how it ends.

use super::*;

#[test]
fn arguments_reach_the_program_as_they_are() {
    let finished = Fixture::new()
        .run(&["echo", "$HOME; *", "a  b"], None, &mut |_| {})
        .unwrap();
    assert_eq!(finished.stdout, "$HOME; * a  b\n");
}

#[test]
fn a_command_gets_ci_and_no_input_and_no_key() {
    let mut fixture = Fixture::new();
    fixture.set("MODEL_KEY", "made-up-provider-key");
    fixture.set("COPY", "made-up-provider-key");
    fixture.set("SETTING", "kept");
    let finished = fixture.unconfined("read line || echo $CI,$MODEL_KEY,$COPY,$SETTING,$EXTRA");
    assert_eq!(finished.stdout, "true,,,kept,given\n");
}

#[test]
fn exit_codes_signals_and_streams_come_through() {
    let fixture = Fixture::new();
    let finished =
        fixture.confined(r"printf '\033[31mout\033[0m\377'; echo err >/dev/stderr; exit 3");
    assert_eq!(
        (finished.exit_code, &*finished.stdout, &*finished.stderr),
        (3, "out\u{fffd}", "err\n")
    );
    assert_eq!(fixture.unconfined("kill -9 $$").exit_code, 137);
    assert_eq!(fixture.unconfined("kill 0").exit_code, 143);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_command_that_cannot_start_says_why() {
    let fixture = Fixture::new();
    let error = |argv: &[&str]| {
        fixture
            .run(argv, Some(&fixture.sandbox), &mut |_| {})
            .unwrap_err()
    };
    assert!(
        matches!(error(&["no-such-program"]), ProcessError::NotFound(name) if name == "no-such-program")
    );
    assert!(error(&[]).to_string().contains("empty"));
    assert!(error(&["echo", "a\0b"]).to_string().contains("nul"));
    fixture.unconfined("echo '#!/no/such/shell' > script; chmod +x script");
    assert!(error(&["./script"]).to_string().contains("interpreter"));
}

#[test]
fn progress_gets_whole_lines_only() {
    let fixture = Fixture::new();
    let mut lines = Vec::new();
    let script = r"printf 'one\ntwo\nunfinished'; until [ -e seen ]; do sleep 0.01; done";
    let mut progress = |line: &str| {
        lines.push(line.to_owned());
        fixture.write("work/seen", "");
    };
    fixture
        .run(&["sh", "-c", script], None, &mut progress)
        .unwrap();
    assert_eq!(lines[0], "one\ntwo");
}

#[test]
fn cancelling_ends_the_command() {
    let fixture = Fixture::new();
    let script = "trap 'touch asked' TERM; echo started; sleep 600 & wait";
    let result = fixture.run(&["sh", "-c", script], None, &mut |_| fixture.cancel.set());
    assert!(matches!(result, Err(ProcessError::Interrupted)));
    assert!(fixture.path("work/asked").exists());
}

#[cfg(target_os = "linux")]
mod detached {
    use super::*;

    /// This script leaves a child in a session of its own and an orphan, both of which ignore
    /// SIGTERM.
    const DETACH: &str = "trap '' TERM; setsid sleep 600 & (setsid sh -c 'sleep 600 & touch ready' &); \
                          until [ -e ready ]; do sleep 0.01; done; rm ready; echo started";

    fn has_processes(fixture: &Fixture) -> bool {
        let mut folders = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| fs::read_link(entry.path().join("cwd")).ok());
        folders.any(|folder| folder == fixture.sandbox.repository)
    }

    #[test]
    fn an_exit_ends_the_whole_tree() {
        let fixture = Fixture::new();
        for run in [Fixture::confined, Fixture::unconfined] {
            let finished = run(&fixture, DETACH);
            assert_eq!(
                (
                    finished.exit_code,
                    finished.timed_out,
                    has_processes(&fixture)
                ),
                (0, false, false)
            );
        }
    }

    #[test]
    fn a_timeout_ends_the_whole_tree_and_keeps_the_output() {
        let mut fixture = Fixture::new();
        fixture.timeout = Duration::from_secs(2);
        let finished = fixture.unconfined(&format!("{DETACH}; wait"));
        assert_eq!(
            (finished.exit_code, finished.timed_out, &*finished.stdout),
            (124, true, "started\n")
        );
        assert!(!has_processes(&fixture));
    }

    #[test]
    fn the_end_of_one_command_spares_the_orphans_of_another() {
        let (long, short) = (Fixture::new(), Fixture::new());
        let script = "(setsid sleep 600 & echo $! > pid); echo started; until [ -e go ]; do sleep 0.01; done; kill -0 $(cat pid)";
        let mut meanwhile = |_: &str| {
            std::thread::scope(|scope| scope.spawn(|| short.unconfined(DETACH)).join().unwrap());
            long.write("work/go", "");
        };
        let finished = long
            .run(&["sh", "-c", script], None, &mut meanwhile)
            .unwrap();
        assert_eq!(
            (
                finished.exit_code,
                has_processes(&long),
                has_processes(&short)
            ),
            (0, false, false)
        );
    }
}
