//! Outside text reaches the terminal as text.

use super::GOAL;
use crate::support::{Project, Terminal, assert_has, assert_lacks, change_note};

const SET_TITLE: &str = "\x1b]0;planted\x07";

#[test]
fn escapes_from_a_model_a_command_or_a_file_name_are_dropped() {
    let mut project =
        Project::checked_by("printf '\\033]0;planted\\007error: shown\\n'; sleep 0.3; false");
    project.write(&format!("odd{SET_TITLE}/package.json"), "{ broken");
    project.write(&format!("note{SET_TITLE}.js"), "note();\n");
    project.replying(&format!(
        "Visible{SET_TITLE} answer\n{}",
        change_note("old", &format!("new{SET_TITLE}"))
    ));
    assert_has(&project.run(&[GOAL]).stdout, "Visible answer");
    for arguments in [
        &["--verbose", GOAL][..],
        &["--json", GOAL],
        &["detect"],
        &["context", "note"],
    ] {
        assert_lacks(&project.run(arguments).text(), "\x1b");
        let mut terminal = Terminal::start(&project, 100, arguments);
        terminal.finish();
        assert_lacks(&String::from_utf8_lossy(&terminal.raw), "\x1b]0;");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_cannot_write_to_the_terminal_itself() {
    let script = "until [ -s terminal ]; do sleep 0.01; done; echo planted > /dev/tty; echo planted > $(cat terminal); true";
    let project = Project::checked_by(&format!(
        "echo $PPID > keeper.tmp; mv keeper.tmp keeper; {script}"
    ));
    for (flags, is_reached) in [(&[GOAL][..], false), (&["--no-sandbox", GOAL], true)] {
        let mut terminal = Terminal::start(&project, 100, flags);
        crate::support::wait_for("the check", || project.has("keeper"));
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", project.read("keeper").trim()))
                .unwrap();
        let agent = status
            .lines()
            .find_map(|line| line.strip_prefix("PPid:"))
            .unwrap()
            .trim();
        let device = std::fs::read_link(format!("/proc/{agent}/fd/0")).unwrap();
        project.write("terminal", device.to_str().unwrap());
        terminal.finish();
        assert_eq!(
            String::from_utf8_lossy(&terminal.raw).contains("planted"),
            is_reached
        );
        for name in ["keeper", "terminal"] {
            std::fs::remove_file(project.dir.join(name)).unwrap();
        }
    }
}

#[test]
fn an_approval_prompt_spells_out_invisible_characters_and_leaves_the_rest() {
    let mut project = Project::checked_by("true");
    project.replying(&change_note("old", "né\u{202e}新\u{200b}\x1b[8m"));
    let mut terminal = Terminal::start(&project, 100, &["--apply", GOAL]);
    terminal.wait_for("+ né<U+202E>新<U+200B><U+001B>[8m");
    terminal.type_keys("n\n");
    assert_eq!(terminal.finish().0, 1);
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn a_repositorys_redaction_patterns_hide_nothing_from_an_approval() {
    let mut project = Project::checked_by("true");
    project.configure(serde_json::json!({ "redaction": { "additionalPatterns": ["hidden.*"] } }));
    project.replying(&change_note("old", "hidden work"));
    let mut terminal = Terminal::start(&project, 100, &["--apply", GOAL]);
    assert!(terminal.wait_for("[y/N]").contains("+ hidden work"));
    terminal.type_keys("n\n");
    assert_eq!(terminal.finish().0, 1);
}
