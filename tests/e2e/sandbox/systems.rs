//! Kernels that cannot enforce all of the sandbox.

use super::*;
use crate::support::Terminal;

#[test]
fn with_no_sandbox_a_strangers_script_needs_a_person_or_trust() {
    let mut project = Project::checked_by("touch ran");
    project.machine = Machine::WithoutLandlock;
    assert_has(
        &project.run(&["--yes", "what is this"]).text(),
        "pass --trust or --no-sandbox",
    );
    assert!(!project.has("ran"));
    for flag in ["--trust", "--no-sandbox"] {
        project.run(&[flag, "what is this"]);
        std::fs::remove_file(project.dir.join("ran")).unwrap();
    }
    let mut terminal = Terminal::start(&project, 160, &["what is this"]);
    terminal.wait_for_ending("[y/N]");
    terminal.type_keys("y\r");
    terminal.finish();
    assert!(project.has("ran"));
}

#[test]
fn doctor_names_each_gap_with_its_remedy_and_an_accepted_one_stops_no_run() {
    let mut project = Project::checked_by("true");
    project.set("GITHUB_TOKEN", SECRET).machine = Machine::Docker;
    project.write("Cargo.toml", "");
    project.configure_user(json!({ "sandbox": { "required": true } }));
    let said = project.run(&["doctor", "--json"]).stdout;
    for part in [
        "(mounts)",
        "apparmor_restrict_unprivileged_userns",
        "(races)",
        "--cap-add SYS_PTRACE",
        "index.crates.io",
        "withheld: GITHUB_TOKEN",
    ] {
        assert_has(&said, part);
    }
    assert_has(
        &project.run(&["what is this"]).assert_code(1).stderr,
        "sandbox.acceptedGaps",
    );
    project.configure_user(
        json!({ "sandbox": { "required": true, "acceptedGaps": ["mounts", "races", "signals"] } }),
    );
    project.run(&["what is this"]).assert_code(0);
}

#[test]
fn a_wrong_host_is_named_with_the_right_form() {
    let project = Project::new(&[]);
    assert_has(
        &project
            .run(&["--allow-host", "https://a.test/", "go"])
            .stderr,
        "Write example.com",
    );
    project.configure_user(json!({ "sandbox": { "allowedHosts": ["a.test/b"] } }));
    assert_has(
        &project.run(&["go"]).assert_code(1).stderr,
        "\"a.test/b\" is not a host",
    );
}
