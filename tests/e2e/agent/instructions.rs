//! The instructions that people have written for this agent or another.

use super::*;

fn with(files: &[(&str, &str)]) -> Project {
    let project = Project::checked_by("true");
    project.configure(json!({"context": {"enabled": false}}));
    files
        .iter()
        .for_each(|(path, text)| project.write(path, text));
    project
}

#[test]
fn the_users_own_come_from_the_first_place_that_has_them() {
    let mut project = with(&[("AGENTS.md", "of the project")]);
    let places = [
        ".codex/AGENTS.md",
        ".claude/CLAUDE.md",
        ".config/brass-agent/AGENTS.md",
    ];
    write_at_home(&project, "style.md", "of my style");
    for place in places {
        write_at_home(
            &project,
            place,
            &format!("\u{feff}own:{place}\r\n@~/style.md\r\n"),
        );
        let model = taking([]);
        work(&mut project, &model, &WRITE);
        assert_has(
            &model.sent(),
            &format!(
                "own:{place}\n@~/style.md\n\nFrom ~/style.md:\nof my style\n\nFrom AGENTS.md:\nof the project"
            ),
        );
        assert_eq!(model.sent().matches("own:").count(), 1);
    }
}

#[test]
fn imports_are_followed_once_and_stay_in_the_repository() {
    let mut project = with(&[
        (
            "AGENTS.md",
            "@docs/a.md @docs/gone.md @../far.md @docs/link.md @.env @~/mine.md @types/node `@docs/code.md`",
        ),
        ("CLAUDE.md", "@AGENTS.md\nquince"),
        ("CLAUDE.local.md", "medlar"),
        (".claude/rules/deep/all.md", "damson"),
        ("docs/a.md", "sloe @../AGENTS.md"),
        ("docs/code.md", "marmalade"),
        (".env", "marmalade"),
    ]);
    write_at_home(&project, "mine.md", "marmalade");
    std::os::unix::fs::symlink(
        project.write_outside("far.md", "marmalade"),
        project.dir.join("docs/link.md"),
    )
    .unwrap();
    let model = taking([]);
    let stderr = work(&mut project, &model, &WRITE).stderr;
    for word in ["quince", "medlar", "damson", "sloe", "From AGENTS.md"] {
        assert_eq!(model.sent().matches(word).count(), 1, "{word}");
    }
    assert_lacks(&model.sent(), "marmalade");
    for name in ["gone.md", "far.md", "link.md", ".env", "mine.md"] {
        assert_has(&stderr, name);
    }
    assert_lacks(&stderr, "types/node");
}

#[test]
fn those_of_a_folder_or_of_certain_files_come_when_the_model_works_there() {
    let mut project = with(&[
        ("till/CLAUDE.md", "quince"),
        ("till/fee.js", "1\n"),
        ("shed/AGENTS.md", "medlar"),
        (".claude/rules/sql.md", "---\npaths: *.sql\n---\ndamson"),
    ]);
    let model = taking([
        read("till/fee.js"),
        call(
            "write_file",
            json!({"path": "till/a.sql", "content": "1\n"}),
        ),
    ]);
    work(&mut project, &model, &WRITE);
    let counts = |request: &Request| {
        ["quince", "damson", "medlar"].map(|word| request.text().matches(word).count())
    };
    assert_eq!(
        Vec::from_iter(model.requests().iter().map(counts)),
        [[0, 0, 0], [1, 0, 0], [1, 1, 0]]
    );

    let model = taking([]);
    work(&mut project, &model, &["--file", "till/fee.js"]);
    assert_eq!(counts(&model.requests()[0]), [1, 0, 0]);
    assert_has(
        &project.run(&["doctor"]).stdout,
        "shed/AGENTS.md, 1 line, once the model works there",
    );
}

#[test]
fn what_is_cut_or_left_out_is_named() {
    for (lines, warning) in [
        (2000, ""),
        (9000, "AGENTS.md is cut after line"),
        (200_000, "larger than the limit"),
    ] {
        let mut project = with(&[(
            "AGENTS.md",
            &("A rule of the house.\n".repeat(lines) + "quince"),
        )]);
        let model = taking([]);
        assert_has(&work(&mut project, &model, &[]).stderr, warning);
        assert_has(&project.run(&["doctor"]).stdout, warning);
        assert_eq!(model.sent().contains("quince"), warning.is_empty());
    }
}
