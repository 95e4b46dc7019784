//! Reading, searching and writing, as models ask for them.

use super::*;

fn read(path: &str) -> Answer {
    call("read_file", json!({ "path": path }))
}

fn write(path: &str) -> Answer {
    call("write_file", json!({"path": path, "content": "short\n"}))
}

fn project() -> Project {
    let project = Project::checked_by("true");
    project.configure(json!({"context": {"enabled": false}}));
    project
}

#[test]
fn a_read_gives_numbered_lines_a_folder_a_notebook_or_part_of_a_line() {
    let cell = json!({"cell_type": "code", "source": ["draw(frost)"], "outputs": [{"text": "stored ".repeat(9000)}]});
    let mut project = project();
    project.write("src/a.txt", "one\ntwo\nthree\n");
    project.write("src/deep/b.ipynb", json!({"cells": [cell]}).to_string());
    project.write("line.json", format!("{}the end", "é".repeat(20_000)));
    let model = taking([
        call(
            "read_file",
            json!({"file_path": project.dir.join("src/a.txt"), "offset": "2", "limit": 1}),
        ),
        read("src"),
        read("src/deep/b.ipynb"),
        read("line.json"),
        call("read_file", json!({"path": "line.json", "column": 15_361})),
    ]);
    work(&mut project, &model, &WRITE);
    assert_has(&told(&model, 1), "a.txt, lines 2-2 of 3\n2\ttwo\n");
    assert_eq!(told(&model, 2), "a.txt\ndeep/");
    assert_has(&told(&model, 3), "draw(frost)");
    assert_lacks(&told(&model, 3), "stored stored");
    assert_has(&told(&model, 4), "It goes on at column 15361.");
    assert_has(&told(&model, 5), "the end");
}

#[test]
fn a_search_gives_context_or_names_and_the_match_in_a_long_line() {
    let mut project = project();
    project.write("src/a.js", "before\nfrost()\nafter\n");
    project.write(
        "docs/a.md",
        format!(
            "{}Set frostLimit to 4.\n{}",
            "Keep it moist. ".repeat(50),
            "Water it.\n".repeat(20)
        ),
    );
    let model = taking([
        call(
            "search",
            json!({"pattern": "FROST", "-i": true, "path": "src", "include": "*.js", "context": 1}),
        ),
        call("search", json!({"pattern": "frost", "files_only": true})),
        call("search", json!({"pattern": "frostLimit"})),
    ]);
    work(&mut project, &model, &WRITE);
    assert_eq!(
        told(&model, 1),
        "src/a.js:1: before\nsrc/a.js:2: frost()\nsrc/a.js:3: after"
    );
    assert_eq!(told(&model, 2), "src/a.js\ndocs/a.md");
    assert_has(&told(&model, 3), "frostLimit to 4.");
}

#[test]
fn a_whole_write_needs_all_of_the_file_as_it_is_now() {
    let mut project = project();
    project.write("long.txt", "a line\n".repeat(600));
    let (note, rest) = (
        project.dir.join("note.txt"),
        json!({"path": "long.txt", "start_line": 501}),
    );
    let steps = [
        read("long.txt"),
        write(project.dir.join("long.txt").to_str().unwrap()),
        call("read_file", rest),
        write("long.txt"),
        read("note.txt"),
        write("note.txt"),
        Answer::chat("Done."),
    ];
    let model = Model::new(move |index, _| {
        if index == 5 {
            std::fs::write(&note, "old\nby hand\n").unwrap();
        }
        steps[index].clone()
    });
    work(&mut project, &model, &WRITE);
    assert_has(&told(&model, 2), "you have not read line 501");
    assert_has(&told(&model, 6), "has changed since you read it");
    assert_eq!(
        [project.read("long.txt"), project.read("note.txt")],
        ["short\n", "old\nby hand\n"]
    );
}

#[test]
fn edits_take_absolute_paths_and_replace_every_place_when_asked() {
    let mut project = project();
    project.write("twice.txt", "x = 1\nx = 2\n");
    let path = |name: &str| project.dir.join(name).display().to_string();
    let each = |all: bool| {
        call(
            "edit_file",
            json!({"file_path": path("twice.txt"), "old_string": "x", "new_string": "y", "replace_all": all}),
        )
    };
    let envelope = format!(
        "*** Begin Patch\n*** Update File: {}\n@@\n-old\n+new\n*** Add File: {}\n+made\n*** End Patch",
        path("note.txt"),
        path("made.txt")
    );
    let diff = format!(
        "--- {0}\n+++ {0}\n@@ -1 +1 @@\n-new\n+newer\n",
        path("note.txt")
    );
    let model = taking([
        each(false),
        each(true),
        call("apply_patch", json!({ "input": envelope })),
        call("apply_patch", json!({ "patch": diff })),
        write(&path("whole.txt")),
    ]);
    work(&mut project, &model, &WRITE);
    assert_has(&told(&model, 1), "Nothing was written");
    let texts = ["twice.txt", "note.txt", "made.txt", "whole.txt"].map(|it| project.read(it));
    assert_eq!(texts, ["y = 1\ny = 2\n", "newer\n", "made\n", "short\n"]);
}

#[test]
fn the_first_request_of_an_empty_project_is_small_and_tells_the_day() {
    let model = taking([]);
    work(&mut Project::new(&[]), &model, &AUTONOMOUS);
    let body = model.requests()[0].body.to_string();
    assert!(body.len() < 8000, "{} bytes", body.len());
    assert_has(&body, "Date: 2");
    assert_has(&body, r#""properties":{"path":{"type":"string"},"old":"#);
}
