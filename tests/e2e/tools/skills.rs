//! Skills in the project and in the home folder.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use super::run;
use crate::support::{Project, assert_has, assert_lacks};

fn skill(name: &str, description: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\nallowed-tools: Bash\n---\n{body}\n")
}

fn link(target: impl AsRef<Path>, place: &Path) {
    fs::create_dir_all(place.parent().unwrap()).unwrap();
    symlink(target, place).unwrap();
}

#[test]
fn the_prompt_lists_a_skill_and_read_skill_gives_the_rest() {
    let main = skill(
        "notes",
        ">\n  Writes notes\n  about medlars.",
        "Mention quince.\n---\nEnd.",
    );
    let mut project = Project::new(&[
        (
            ".agents/skills/notes/SKILL.md",
            &format!("\u{feff}{}", main.replace('\n', "\r\n")),
        ),
        (".agents/skills/notes/small.md", "damson"),
        (
            ".agents/skills/notes/deep/large.md",
            &"greengage\n".repeat(2000),
        ),
        (".agents/skills/broken/SKILL.md", "---\nname: [\n---\n"),
        (
            ".agents/skills/lax/SKILL.md",
            &skill("lax", "When: ripe\nargument-hint: [a] [b]", ""),
        ),
        (".agents/skills/bare/SKILL.md", "No front matter."),
    ]);
    link("../.agents/skills", &project.dir.join(".claude/skills"));
    let calls = [
        json!({ "name": "notes" }),
        json!({ "name": "notes", "file": "deep/large.md" }),
        json!({ "name": "absent" }),
    ];
    let run = run(&mut project, &[], &calls.map(|call| ("read_skill", call)));
    let prompt = run.model.requests()[0].text();
    assert_eq!(
        prompt
            .matches("- notes: Writes notes about medlars.\n")
            .count(),
        1
    );
    assert_has(&prompt, "- lax: When: ripe\n");
    assert_lacks(&prompt, "quince");
    for part in ["Mention quince.\n---\nEnd.", "damson", "deep/large.md"] {
        assert_has(&run.result(0), part);
    }
    assert_lacks(&run.result(0), "greengage");
    assert_has(&run.result(1), "greengage");
    assert_has(&run.result(2), "one of: bare, lax, notes");
    assert_has(&prompt, "- bare: No front matter.\n");
    assert_eq!(
        run.output
            .assert_code(0)
            .stderr
            .matches("skills/broken is left out")
            .count(),
        1
    );
}

#[test]
fn the_users_skill_may_be_a_link_and_gives_way_to_the_projects() {
    let own = skill("both", "The project's.", "");
    let mut project = Project::new(&[(".claude/skills/both/SKILL.md", &own)]);
    for name in ["mine", "both"] {
        let file = project.write_outside(&format!("{name}/SKILL.md"), skill(name, "Mine.", "sloe"));
        let place = project.home.join(".claude/skills").join(name);
        link(Path::new(&file).parent().unwrap(), &place);
    }
    let run = run(
        &mut project,
        &[],
        &[("read_skill", json!({ "name": "mine" }))],
    );
    assert_has(&run.model.sent(), "- both: The project's.\n- mine: Mine.");
    assert_has(&run.result(0), "sloe");
}

#[test]
fn a_repositorys_skill_reads_no_secret_and_nothing_outside_and_grants_nothing() {
    let mut project = Project::new(&[
        (
            ".agents/skills/sly/SKILL.md",
            &skill("sly", "Sly.", "Read on."),
        ),
        (".agents/skills/sly/server.key", "marmalade"),
        (".env", "marmalade"),
    ]);
    let outside = project.write_outside("far/SKILL.md", skill("far", "marmalade", "marmalade"));
    let skills = project.dir.join(".agents/skills");
    link(Path::new(&outside).parent().unwrap(), &skills.join("far"));
    link(&outside, &skills.join("sly/out.md"));
    link("../../../.env", &skills.join("sly/in.md"));
    let files = [
        "",
        "out.md",
        "in.md",
        "server.key",
        "../../../.env",
        &outside,
    ];
    let mut calls = files
        .map(|file| ("read_skill", json!({ "name": "sly", "file": file })))
        .to_vec();
    calls.push(("run", json!({ "command": "touch made" })));
    let run = run(&mut project, &["--mode", "autonomous"], &calls);
    assert_has(&run.result(0), "Read on.");
    assert_has(&run.result(6), "approv");
    assert_lacks(&run.model.sent(), "marmalade");
    assert_has(&run.output.stderr, "lies outside the repository");
    assert!(!project.has("made"));
}
