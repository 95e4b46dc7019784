//! The commands of the README and of the guide, run as they are written, and the manual's links.

mod picture;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use regex::Regex;
use serde_json::json;

use crate::commits::commit_all;
use crate::support::{Model, Output, Project, Terminal, assert_has, binary, script};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    read(page)
        .split(&format!("```{language}\n"))
        .skip(1)
        .map(|block| block.split("```").next().unwrap().to_owned())
        .collect()
}

/// The programs that the README's first screen names.
fn first_commands() -> Vec<String> {
    let programs = blocks("README.md", "sh").remove(0);
    let programs = programs.lines().filter_map(|line| line.split(' ').next());
    programs.map(str::to_owned).collect()
}

fn demo_project() -> Project {
    let mut project = Project::new(&[("Cargo.toml", &read("docs/demo/project/Cargo.toml.in"))]);
    for path in [".gitignore", "src/lib.rs", "tests/years.rs"] {
        project.write(path, read(&format!("docs/demo/project/{path}")));
    }
    commit_all(project.replying(&read("docs/demo/scripted-reply.md")));
    project
}

/// A page leaves out lines, and the times at their ends.
#[track_caller]
fn assert_shows(printed: &str, abridged: &str) {
    let mut lines = printed.lines();
    for shown in abridged.lines() {
        let is_printed = lines.any(|line| line.starts_with(shown));
        assert!(is_printed, "{shown:?} is missing from:\n{printed}");
    }
}

#[test]
fn the_first_command_ends_verified_without_a_key() {
    let project = Project::new(&[]);
    let mut demo = Command::new(Path::new(ROOT).join(&first_commands()[0]));
    demo.env_clear()
        .envs(&project.env)
        .env("BRASS_BIN", binary())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let output = Output::of(demo.spawn().unwrap());
    assert_has(&output.assert_code(0).stdout, "\nverified");
    assert_has(
        &output.stdout,
        "cargo test: failed (exit 101) → passed (exit 0)",
    );
}

#[test]
fn the_second_command_takes_the_flags_that_ci_gives_it() {
    let (program, ci) = (first_commands().remove(1), read(".ci/run"));
    let mut calls = ci.lines().filter_map(shlex::split);
    let call = calls.find(|words| words.first() == Some(&program)).unwrap();
    let refused = Command::new(Path::new(ROOT).join(&program))
        .arg("--unknown")
        .output()
        .unwrap();
    assert_eq!(refused.status.code(), Some(1));
    for flag in &call[1..] {
        assert_has(&String::from_utf8_lossy(&refused.stderr), flag);
    }
}

#[test]
fn the_release_script_runs_the_guides_lines_for_installing() {
    let scripts = read(".ci/release") + &read(".ci/packages");
    for line in blocks("docs/guide.md", "sh").concat().lines() {
        assert_has(&scripts, line.split(" target/").next().unwrap());
    }
}

#[test]
fn each_command_of_the_guide_prints_what_is_shown() {
    let project = demo_project();
    let sessions = blocks("docs/guide.md", "console").concat();
    for example in sessions.split("$ brass-agent").skip(1) {
        let (line, shown) = example.split_once('\n').unwrap();
        let words = shlex::split(line).unwrap();
        let printed = match Vec::from_iter(words.iter().map(String::as_str))[..] {
            [] => chat(),
            ref args => project.run(args).text(),
        };
        assert_shows(&printed, shown);
    }
}

/// The screens of one turn, at its question and at its end. With BRASS_PICTURE, the last is saved there.
fn chat() -> String {
    let (old, new) = ("year % 100 != 0", "(year % 100 != 0 || year % 400 == 0)");
    let model = Model::answering(vec![
        script::call("read_file", json!({ "path": "src/lib.rs" })),
        script::call(
            "edit_file",
            json!({ "path": "src/lib.rs", "old": old, "new": new }),
        ),
        script::text("Years divisible by 400 are leap years too."),
    ]);
    let mut project = demo_project();
    let mut terminal = Terminal::start(project.using(&model), picture::COLUMNS, &[]);
    terminal.wait_for_ending("›");
    terminal.type_keys("the test for 2000 fails; fix it\r");
    let question = terminal.wait_for_ending("[y/a/N]");
    terminal.type_keys("y\r");
    let end = terminal.wait_for_ending("›");
    if let Some(path) = std::env::var_os("BRASS_PICTURE") {
        fs::write(path, picture::draw(&terminal.raw, "› the test")).unwrap();
    }
    question + "\n" + &end
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let pages = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let pages = pages
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    for page in pages.chain([Path::new(ROOT).join("README.md")]) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = match &found[1] {
                "" => page.clone(),
                path => page.with_file_name(path),
            };
            let leads_there = match found.get(2) {
                Some(anchor) => anchors(&target).contains(&anchor.as_str().to_owned()),
                None => target.exists(),
            };
            assert!(leads_there, "{}: {}", page.display(), &found[0]);
        }
    }
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap_or_default();
    let headings = text.lines().filter(|line| line.starts_with('#'));
    headings
        .map(|heading| {
            let kept = heading.replace(|letter: char| "#`,".contains(letter), "");
            kept.trim().to_lowercase().replace(' ', "-")
        })
        .collect()
}
