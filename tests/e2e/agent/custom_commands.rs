//! Command files and skills, called by name.

use super::*;
use crate::support::Terminal;

fn sent_for(project: &mut Project, goal: &str) -> (String, Output) {
    let model = taking([]);
    let output = project.using(&model).state(&[], goal);
    (model.sent(), output)
}

#[test]
fn a_goal_can_be_a_command_with_arguments_files_and_output() {
    let mut project = Project::checked_by("true");
    project.write(".claude/commands/git/say.md", "\u{feff}---\r\nmodel: opus\r\n---\r\nSay $0 of !`cat note.txt`, !`touch made` and @far.txt.\r\n");
    project.write(".agents/commands/say.md", "Shout $1.");
    project.write("far.txt", "a damson\n");
    write_at_home(&project, ".claude/commands/say.md", "Whisper.");
    let (sent, output) = sent_for(&mut project, "/git:say 'ripe quince'");
    assert_has(
        &sent,
        "Say ripe quince of old, [`touch made` did not run.] and @far.txt.",
    );
    assert_has(&sent, "a damson");
    assert_has(&output.stderr, "`touch made` did not run");
    assert!(!project.has("made"));
    for (goal, text) in [
        ("/say it", "Shout it."),
        ("/user:say it", "Whisper.\n\nArguments: it"),
        ("/health fails", "/health fails"),
        ("/init", "Write an `AGENTS.md`"),
    ] {
        assert_has(&sent_for(&mut project, goal).0, text);
    }
    assert_has(
        &project.run(&["doctor"]).stdout,
        "/git:say from .claude/commands/git/say.md. Not supported: model.",
    );
}

#[test]
fn a_skill_that_is_not_for_the_model_comes_only_when_a_person_calls_it() {
    let mut project = Project::checked_by("true");
    project.configure(json!({"context": {"enabled": false}}));
    project.write(
        ".claude/skills/ship/SKILL.md",
        "---\ndescription: Ships.\ndisable-model-invocation: true\n---\nLaunch it.",
    );
    project.write(".claude/skills/ship/steps.md", "First the mast.");
    project.write(".claude/skills/other/SKILL.md", "Something else.");
    let model = taking([
        call("read_skill", json!({"name": "ship"})),
        call("read_skill", json!({"name": "ship", "file": "SKILL.md"})),
    ]);
    work(&mut project, &model, &WRITE);
    assert_lacks(&model.sent(), "Ships.");
    assert_lacks(&model.sent(), "Launch it.");
    let (sent, _) = sent_for(&mut project, "/ship");
    assert!(sent.contains("Launch it.") && sent.contains("First the mast."));
}

#[test]
fn a_chat_offers_them_and_keeps_its_own_names() {
    let (mut project, model) = (Project::checked_by("true"), taking([]));
    project.write(
        ".claude/commands/undo.md",
        "---\ndescription: Unpicks a seam\n---\nUnpick $ARGUMENTS.",
    );
    let mut terminal = Terminal::start(project.using(&model), 80, &["chat"]);
    terminal.wait_for("· propose");
    terminal.type_keys("/pro");
    terminal.wait_for("Unpicks a seam");
    terminal.type_keys("\tthe hem\r");
    terminal.wait_for("Done.");
    assert_has(&model.sent(), "Unpick the hem.");
    terminal.type_keys("/undo\r");
    terminal.wait_for("nothing to undo");
}
