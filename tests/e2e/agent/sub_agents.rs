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

#[test]
fn a_file_defines_a_sub_agent_with_its_prompt_and_its_tools() {
    let mut project = Project::checked_by("true");
    let taster = "\u{feff}---\r\nname: taster\r\ndescription: Use when: fruit\r\ntools: Read, Edit\r\n---\r\nYou taste fruit.\r\n";
    project.write(".claude/agents/food/t.md", taster);
    project.write(".claude/agents/bare.md", "No front matter.");
    let task = |agent: &str| call("task", json!({"agent": agent, "prompt": "try the quince"}));
    let model = taking([task("smeller"), task("taster"), Answer::chat("Sour.")]);
    assert_has(
        &work(&mut project, &model, &AUTONOMOUS).stderr,
        "bare.md is left out",
    );
    let requests = model.requests();
    assert_has(&requests[0].text(), "- taster: Use when: fruit");
    assert_has(&told(&model, 1), "one of: taster");
    assert_has(&requests[2].text(), "You taste fruit.");
    assert_eq!(
        (
            requests[2].body["tools"].as_array().unwrap().len(),
            told(&model, 3).as_str()
        ),
        (1, "Sour.")
    );
    assert_has(
        &project.run(&["doctor"]).stdout,
        "Not supported: the tool Edit.",
    );
}
