//! The `task` tool.

use std::sync::Barrier;

use super::*;

fn tasks(prompts: &[&str]) -> Answer {
    Answer::calling(&Vec::from_iter(
        prompts
            .iter()
            .map(|it| ("task", json!({"prompt": it, "subagent_type": "Explore"}))),
    ))
}

fn is_main(request: &Request) -> bool {
    request.text().contains("make it right")
}

fn results(request: &Request) -> usize {
    messages(request)
        .iter()
        .filter(|it| it["role"] == "tool")
        .count()
}

#[test]
fn sub_agents_run_at_once_only_read_and_count_towards_the_run() {
    let both = Barrier::new(2);
    let model = Model::new(
        move |_, request| match (is_main(request), results(request)) {
            (true, 0) => tasks(&["find quince", "find medlar"]),
            (true, _) => Answer::chat("Done."),
            (false, 0) => {
                both.wait();
                call("read_file", json!({"path": "bulk.txt"}))
            }
            (false, 1) => edit("old", "new"),
            (false, 2) => tasks(&["go deeper"]),
            (false, _) => Answer::chat(if request.text().contains("find quince") {
                "In row 1."
            } else {
                "In row 2."
            }),
        },
    );
    let mut project = Project::checked_by("true");
    project.configure(json!({"context": {"enabled": false}}));
    project.write("bulk.txt", "the bulk of it\n");
    let output = work(&mut project, &model, &AUTONOMOUS);
    let last = model.requests().pop().unwrap();
    let answers = messages(&last).iter().filter(|it| it["role"] == "tool");
    assert_eq!(
        Vec::from_iter(answers.map(|it| &it["content"])),
        ["In row 1.", "In row 2."]
    );
    assert_has(&model.sent(), "the bulk of it");
    assert_lacks(&last.text(), "the bulk of it");
    assert_eq!(project.read("note.txt"), "old\n");
    assert_eq!(
        output.assert_ends("answered", 0).json()["usage"]["requests"],
        10
    );
}

#[test]
fn a_sub_agent_that_never_ends_leaves_the_main_agent_its_share() {
    let model = Model::new(
        |index, request| match (is_main(request), results(request)) {
            (true, 0) => tasks(&["look for ever"]),
            (true, _) => Answer::chat("Done."),
            (false, _) => call("search", json!({ "pattern": index.to_string() })),
        },
    );
    let flags = [&AUTONOMOUS[..], &["--max-steps", "9"]].concat();
    work(&mut Project::checked_by("true"), &model, &flags).assert_ends("answered", 0);
    assert_eq!(model.requests().len(), 6);
}
