//! Keys and commands that reach beyond the input, and terminals of other kinds.

use std::process::Command;

use super::*;
use crate::support::{assert_has, assert_lacks, png, wait_for};

#[test]
fn shift_enter_starts_a_line_in_both_protocols_and_so_does_an_unmarked_paste() {
    let (project, model) = project(&[text("Seen.")]);
    let mut chat = Chat::start(&project, &["chat"]);
    chat.0.type_keys("one\x1b[13;2utwo\x1b[27;2;13~");
    chat.0.wait_for_typed("two");
    chat.0.type_keys("three\rfour");
    chat.0.wait_for_typed("four");
    chat.say("!");
    assert_has(&model.sent(), "one\ntwo\nthree\nfour!");
}

#[test]
fn the_editor_writes_the_message_and_the_pager_shows_a_whole_step() {
    let (mut project, model) = project(&[run("seq 100"), text("Done.")]);
    project
        .set("EDITOR", "sed -i 's/pear/quince/'")
        .set("PAGER", "cp -t ../home");
    let mut chat = Chat::start(&project, UNASKED);
    chat.0.type_keys("a pear\x07");
    chat.0.wait_for_typed("› a quince");
    assert_has(&chat.say("!"), "96 more lines");
    assert_has(&model.sent(), "a quince!");
    chat.0.type_keys("\x0f");
    chat.0.wait_for("▸ $ seq 100");
    chat.0.type_keys("\r");
    let paged = || {
        project
            .home
            .read_dir()
            .unwrap()
            .filter_map(|it| std::fs::read_to_string(it.unwrap().path()).ok())
            .collect::<String>()
    };
    wait_for("the pager", || paged().contains("\n1\n2\n3\n"));
}

#[test]
fn the_persons_own_command_runs_outside_the_sandbox_and_is_sent_masked() {
    let (mut project, model) = project(&[text("Seen.")]);
    project
        .set("SHOP_TOKEN", "damson-4711-sloe")
        .write(".env", "PASSWORD=medlar-0815-pear\n");
    let mut chat = Chat::start(&project, &["chat"]);
    let shown = chat.say("!echo $((6*7))x $SHOP_TOKEN; cut -d= -f2 .env; touch ~/mine; exit 3");
    assert_has(&shown, "42x");
    assert!(project.home.join("mine").exists() && model.requests().is_empty());
    chat.say("what is that");
    let sent = model.sent();
    assert!(
        sent.contains("42x") && sent.contains("exit code 3"),
        "{sent}"
    );
    assert!(
        !sent.contains("damson") && !sent.contains("medlar"),
        "{sent}"
    );
}

#[test]
fn ctrl_v_attaches_the_clipboards_picture() {
    let (mut project, model) = project(&[text("Seen.")]);
    let picture = project.write_outside("copied.png", png(4, 4));
    let program = project.write_outside("bin/wl-paste", format!("#!/bin/sh\ncat {picture}"));
    assert!(
        Command::new("chmod")
            .args(["+x", &program])
            .status()
            .unwrap()
            .success()
    );
    let path = format!(
        "{}:{}",
        program.trim_end_matches("/wl-paste"),
        project.env["PATH"]
    );
    let mut chat = Chat::start(project.set("PATH", &path), &["chat"]);
    chat.0.type_keys("\x16");
    chat.0.wait_for_typed(".png");
    chat.say("what is it");
    assert_has(&model.sent(), "data:image/png");
}

#[test]
fn a_mention_may_have_lines_and_stand_in_text_without_spaces() {
    let (project, model) = project(&[text("Seen.")]);
    project.write(
        "rows.txt",
        String::from_iter((1..30).map(|it| format!("row {it}.\n"))),
    );
    project.write("箱.txt", "a crate\n");
    project.configure(json!({ "context": { "maxFiles": 0 } }));
    let mut chat = Chat::start(&project, &["chat"]);
    chat.say("看@rows.txt:10-11和@箱.txt的");
    assert_has(&model.sent(), "row 10.\nrow 11.\n");
    assert_has(&model.sent(), "a crate");
    assert_lacks(&model.sent(), "row 12.");
    chat.enter("@rows.txt#L40");
    chat.0.wait_for("has lines 1 to 29");
}

#[test]
fn shift_tab_changes_the_mode_and_jobs_are_shown_and_stopped() {
    let server = call(
        "run",
        json!({ "command": "echo up; sleep 600", "background": true }),
    );
    let (project, _model) = project(&[server, text("It runs.")]);
    let mut chat = Chat::start(&project, &["chat", "--yes"]);
    chat.0.type_keys("\x1b[Z\x1b[Z");
    chat.0.wait_for("scripted · autonomous");
    chat.say("serve");
    chat.0.wait_for("· 1 job");
    assert_has(&chat.say("/jobs"), "1. $ echo up; sleep 600");
    chat.say("/jobs stop 1");
    chat.0
        .wait_until("no job", |it| !it.contents().contains("· 1 job"));
}

#[test]
fn ctrl_z_leaves_a_sound_terminal_and_fg_brings_the_input_back() {
    let (project, _model) = project(&[]);
    let mut shell = Command::new("sh");
    shell
        .arg("-i")
        .current_dir(&project.dir)
        .env_clear()
        .envs(&project.env)
        .env("PS1", "shell%");
    let mut terminal = Terminal::running(shell, 80);
    terminal.wait_for_ending("shell%");
    terminal.type_keys(&format!("{}\r", crate::support::binary().display()));
    terminal.wait_for_ending(PROMPT);
    terminal.type_keys("half\x1a");
    terminal.wait_for_ending("shell%");
    assert!(terminal.is_sound());
    terminal.type_keys("fg\r");
    terminal.wait_for_ending("› half");
    assert!(!terminal.is_sound());
}

#[test]
fn a_dumb_terminal_gets_plain_lines_and_no_color_means_none() {
    for (name, value, unwanted) in [
        ("TERM", "dumb", r"\x1b"),
        ("NO_COLOR", "1", r"\x1b\[[0-9;]+m"),
    ] {
        let (mut project, _model) = project(&[edit("old", "new"), text("```js\nlet a\n```")]);
        let mut chat = Chat::start(project.set(name, value), WRITING);
        assert_has(&chat.exchange("fix it", QUESTION), "1 + new");
        assert_has(&chat.say("y"), "✓ verified");
        let raw = String::from_utf8_lossy(&chat.0.raw).into_owned();
        assert!(
            !regex::Regex::new(unwanted).unwrap().is_match(&raw),
            "{raw:?}"
        );
        chat.leave();
    }
}

#[test]
fn finished_lines_are_sent_once_and_a_resize_redraws_only_the_input() {
    let (project, _model) = project(&[text("A medlar."), text("A sloe.")]);
    let mut chat = Chat::start(&project, &["chat"]);
    chat.say("one");
    chat.0.type_keys(&"word ".repeat(14));
    chat.0.wait_for_typed(&"word ".repeat(14)[..69]);
    chat.0.resize(120);
    chat.say("two");
    chat.0.resize(60);
    let screen = chat.say("three");
    assert_lacks(&screen, "word");
    assert_eq!(
        String::from_utf8_lossy(&chat.0.raw)
            .matches("A medlar.\r\n")
            .count(),
        1
    );
    assert_eq!(chat.0.contents().matches("scripted ·").count(), 1);
}
