//! Machines as people have them.

#[cfg(target_os = "macos")]
mod macos;
mod portable;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Project, change_note};

const GOAL: &str = "fix the failing tests";

fn add_program(project: &Project, path: &str, script: &str) {
    project.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(project.dir.join(path), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn any_check_finds_the_programs_of_the_virtual_environment() {
    for (file, text) in [
        ("pyproject.toml", "[tool.pytest.ini_options]"),
        ("Makefile", "test:\n\town-tool\n"),
        ("check.sh", "own-tool"),
    ] {
        let mut project = Project::new(&[
            (file, text),
            ("note.txt", "old\n"),
            (".venv/pyvenv.cfg", ""),
        ]);
        add_program(&project, ".venv/bin/pytest", "own-tool");
        add_program(&project, ".venv/bin/own-tool", "grep -qx new note.txt");
        if file == "check.sh" {
            project.write("setup.py", "");
            project.configure(json!({}));
        }
        project
            .replying(&change_note("old", "new"))
            .apply(GOAL)
            .assert_ends("verified", 0);
    }
}

#[test]
fn pnpm_does_not_install_before_a_check() {
    let manifest =
        json!({ "scripts": { "test": "true" }, "dependencies": { "dep": "file:./dep" } });
    let project = Project::new(&[
        ("package.json", &manifest.to_string()),
        ("dep/package.json", r#"{"name": "dep", "version": "1.0.0"}"#),
        ("pnpm-workspace.yaml", "verifyDepsBeforeRun: install\n"),
    ]);
    assert_eq!(project.state(&[], GOAL).commands(), ["pnpm test"]);
    assert!(!project.has("pnpm-lock.yaml") && !project.has("node_modules"));
}

#[cfg(target_os = "linux")]
#[test]
fn it_runs_under_a_limit_on_address_space() {
    let mut project = Project::new(&[
        ("Makefile", "test:\n\tgrep -qx new note.txt\n"),
        ("note.txt", "old\n"),
    ]);
    project.replying(&change_note("old", "new"));
    let output = std::process::Command::new("sh")
        .args([
            "-c",
            r#"ulimit -v 4000000; exec "$0" --apply --yes --require verified "$1""#,
        ])
        .arg(crate::support::binary())
        .arg(GOAL)
        .current_dir(&project.dir)
        .env_clear()
        .envs(&project.env)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(project.read("note.txt"), "new\n");
}
