//! What a server offers beside a fixed list of tools.

use serde_json::{Value, json};

use super::{AUTONOMOUS, FIXTURES, GENERATIONS, Listening, awkward, calling, run};
use crate::support::{Model, Project, Terminal, assert_has, assert_lacks, png};

fn with_orchard(python: &str, more: &[&str]) -> Project {
    let project = Project::checked_by("true");
    project.write("tree.png", png(8, 8));
    project.configure_user(json!({ "mcpServers": { "orchard": orchard(python, more) } }));
    project
}

fn orchard(python: &str, more: &[&str]) -> Value {
    let script = format!("{FIXTURES}/orchard_server.py");
    json!({ "command": python, "args": ([&[&*script], more].concat()) })
}

fn names_in(model: &Model, request: usize) -> Vec<String> {
    let tools = model.requests()[request].body["tools"].clone();
    let name = |tool: &Value| tool["function"]["name"].as_str().unwrap().to_owned();
    tools.as_array().unwrap().iter().map(name).collect()
}

#[test]
fn a_server_gets_the_root_its_resources_are_read_and_its_new_tool_is_called() {
    for (python, _) in GENERATIONS {
        let mut project = with_orchard(python, &[]);
        let calls = [
            ("mcp__orchard__roots", json!({})),
            ("mcp__orchard__read_resource", json!({})),
            (
                "mcp__orchard__read_resource",
                json!({ "uri": "orchard://rows/4" }),
            ),
            ("mcp__orchard__pick", json!({})),
            ("mcp__orchard__graft", json!({})),
            ("mcp__orchard__roots", json!({})),
            ("mcp__orchard__pick", json!({})),
            ("mcp__orchard__order", json!({})),
        ];
        let run = run(&mut project, &AUTONOMOUS, &calls);
        assert_eq!(run.result(0), format!("file://{}", project.dir.display()));
        assert_has(
            &run.result(1),
            "orchard://plan (plan) Where the trees stand.",
        );
        assert_has(&run.result(1), "orchard://rows/{number}");
        assert_has(&run.result(2), "Row 4 has pears.");
        assert_has(&run.result(3), "There is no tool");
        assert_eq!(run.result(6), "a medlar");
        assert_eq!(run.result(7), "decline");
        assert_has(&run.output.stderr, "declined since nobody is there");
        assert!(run.offered("search_tools").is_empty());
    }
}

#[test]
fn a_tool_that_appears_over_http_is_offered() {
    for (python, _) in GENERATIONS {
        let mut project = Project::checked_by("true");
        let (_server, port) = Listening::start(&project, python, "orchard_server.py", &["http"]);
        // The SDK redirects from this path to the one without a slash.
        let entry = json!({ "url": format!("http://127.0.0.1:{port}/mcp/") });
        project.configure_user(json!({ "mcpServers": { "orchard": entry } }));
        let calls = ["graft", "roots", "order", "pick"].map(|it| format!("mcp__orchard__{it}"));
        let calls = Vec::from_iter(calls.iter().map(|name| (name.as_str(), json!({}))));
        assert_eq!(run(&mut project, &AUTONOMOUS, &calls).result(3), "a medlar");
    }
}

#[test]
fn a_picture_of_a_tool_a_resource_or_a_prompt_reaches_the_model() {
    let mut project = with_orchard("mcp-python-1", &[]);
    let picture = "data:image/png;base64,";
    for call in [
        ("mcp__orchard__photograph", json!({})),
        (
            "mcp__orchard__read_resource",
            json!({ "uri": "orchard://photograph" }),
        ),
    ] {
        let run = run(&mut project, &AUTONOMOUS, &[call]);
        assert_has(&run.model.requests()[1].body.to_string(), picture);
    }
    let model = Model::saying(&["Canker."]);
    let output =
        (project.using(&model)).state(&["--planner", "agent"], "/mcp__orchard__inspect Be brief.");
    output.assert_ends("answered", 0);
    assert_has(&model.sent(), "What ails this tree?\n\nBe brief.");
    assert_has(&model.requests()[0].body.to_string(), picture);
}

#[test]
fn a_prompt_is_a_goal_and_a_wrong_one_asks_no_model() {
    for (python, _) in GENERATIONS {
        let (mut project, model) = (with_orchard(python, &[]), Model::saying(&["Done."]));
        project.using(&model);
        for (goal, error) in [
            (
                "/mcp__orchard__prune",
                "Write: /mcp__orchard__prune <tree> [manner]",
            ),
            ("/mcp__orchard__prun", "There are: /mcp__orchard__prune"),
        ] {
            assert_has(&project.run(&[goal]).assert_code(1).text(), error);
        }
        assert!(model.requests().is_empty());
        project
            .run(&["/mcp__orchard__prune quince as it's done"])
            .assert_code(0);
        assert_has(&model.sent(), "Prune the quince tree as it's done.");
        assert_lacks(&model.sent(), "/mcp__orchard__prune");
    }
}

#[test]
fn a_person_fills_in_a_form_and_takes_longer_than_a_call_may() {
    for (python, _) in GENERATIONS {
        let mut project = with_orchard(python, &[]);
        project.configure_user(json!({
            "mcpServers": { "orchard": orchard(python, &[]) },
            "permissions": { "tools": { "allow": ["mcp__orchard__*"] } },
            "tools": { "tool.call": { "timeoutMs": 3000 }, "tool.start": { "timeoutMs": 60000 } },
        }));
        let model = calling(&[0, 1].map(|_| ("mcp__orchard__order", json!({}))));
        let arguments = ["--planner", "agent", "order fruit"];
        let mut terminal = Terminal::start(project.using(&model), 160, &arguments);
        let first = terminal.wait_for_ending("Tell it: Fruit, Crates, Ripe? [y/N]");
        assert_has(&first, "│ The order is nearly ready.");
        std::thread::sleep(std::time::Duration::from_millis(3200));
        terminal.type_keys("y\r");
        for (question, answer) in [
            (
                "one of: plum, quince. Enter alone declines the form):",
                "Quince\r",
            ),
            ("at least 1. Enter alone gives 2):", "\r"),
            ("Ripe? [Y/n]", "n\r"),
            ("[y/N]", "\r"),
        ] {
            terminal.wait_for_ending(question);
            terminal.type_keys(answer);
        }
        assert_eq!(terminal.finish().0, 0);
        assert_has(&model.sent(), "ordered fruit='quince' crates=2 ripe=False");
        assert_has(&model.sent(), "decline");
    }
}

#[test]
fn a_chat_asks_for_a_form_even_with_yes_and_again_for_a_value_that_does_not_fit() {
    let mut project = with_orchard("mcp-python-2", &[]);
    let model = calling(&[("mcp__orchard__order", json!({}))]);
    let arguments = [&["chat"], &AUTONOMOUS[..], &["order fruit"]].concat();
    let mut terminal = Terminal::start(project.using(&model), 160, &arguments);
    for (shown, answer) in [
        ("Ripe? [y/N]", "y\r"),
        ("declines the form):", "plum\r"),
        ("gives 2):", "0\r"),
        ("That does not fit.", ""),
        ("gives 2):", "12\r"),
        ("Ripe? [Y/n]", "\r"),
        ("Done.", ""),
    ] {
        match answer {
            "" => terminal.wait_for(shown),
            _ => terminal.wait_for_ending(shown),
        };
        terminal.type_keys(answer);
    }
    assert_has(&model.sent(), "ordered fruit='plum' crates=12 ripe=True");
}

#[test]
fn the_tools_of_a_large_server_are_searched_for_and_a_small_ones_stay() {
    let mut project = Project::checked_by("true");
    let mut config = awkward(&project);
    config["mcpServers"]["orchard"] = orchard("mcp-python-1", &["many"]);
    config["permissions"] = json!({ "tools": { "deny": ["*water_7"] } });
    project.configure_user(config);
    let calls = [
        ("search_tools", json!({ "query": "how many wasps" })),
        ("mcp__orchard__countInsects", json!({})),
        ("search_tools", json!({ "query": "water_7 water_150" })),
        ("mcp__orchard__water_199", json!({})),
        ("mcp__orchard__water_7", json!({})),
        ("search_tools", json!({ "query": "zebra" })),
    ];
    let run = run(&mut project, &AUTONOMOUS, &calls);
    assert_eq!(
        (
            run.offered("mcp__odd").len(),
            run.offered("mcp__orchard").len()
        ),
        (10, 0)
    );
    assert_has(&run.model.sent(), "205 tools of the MCP server orchard");
    assert_eq!(
        run.result(0),
        "You can now call: mcp__orchard__countInsects."
    );
    let [before, after] = [0, 1].map(|request| names_in(&run.model, request));
    assert_eq!(
        after,
        [before, vec!["mcp__orchard__countInsects".to_owned()]].concat()
    );
    assert_eq!(run.result(1), "9 wasps");
    assert_has(&run.result(2), "call: mcp__orchard__water_150,");
    assert_lacks(&run.result(2), "water_7,");
    assert_eq!(run.result(3), "watered");
    assert_has(&run.result(4), "There is no tool");
    assert_has(&run.result(5), "No tool fits");
}

#[test]
fn the_reference_server_takes_its_folder_from_the_root_unless_that_is_withheld() {
    let mut project = Project::new(&[("docs/a.md", "")]);
    let calls = [0, 1].map(|_| ("mcp__files__list_allowed_directories", json!({})));
    for (mut entry, folder) in [
        (json!({}), project.dir.clone()),
        (
            json!({ "args": ["docs"], "roots": false }),
            project.dir.join("docs"),
        ),
    ] {
        entry["command"] = "mcp-server-filesystem".into();
        project.configure_user(json!({ "mcpServers": { "files": entry } }));
        let allowed = run(&mut project, &AUTONOMOUS, &calls).result(1);
        assert_eq!(
            allowed,
            format!("Allowed directories:\n{}", folder.display())
        );
    }
}

#[test]
fn a_denied_servers_resources_are_not_offered_and_reading_needs_approval() {
    let mut project = with_orchard("mcp-python-1", &[]);
    let read = [(
        "mcp__orchard__read_resource",
        json!({ "uri": "orchard://plan" }),
    )];
    assert_has(&run(&mut project, &[], &read).result(0), "approv");
    project.configure(json!({ "permissions": { "tools": { "deny": ["mcp__orchard__*"] } } }));
    assert!(
        run(&mut project, &AUTONOMOUS, &[])
            .offered("mcp__")
            .is_empty()
    );
}
