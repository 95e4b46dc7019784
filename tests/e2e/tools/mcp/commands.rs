//! `mcp add`, `list` and `remove`, and `.mcp.json` as other agents write it.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{AUTONOMOUS, FIXTURES, run};
use crate::support::{Model, Output, Project, assert_has, assert_lacks};

const USER_CONFIG: &str = ".config/brass-agent/config.json";

fn mcp(project: &Project, line: &str) -> Output {
    let words = shlex::split(&format!("mcp {line}")).unwrap();
    project.run(&Vec::from_iter(words.iter().map(String::as_str)))
}

#[test]
fn add_takes_the_forms_of_other_agents() {
    let project = Project::new(&[]);
    let program =
        json!({ "command": "npx", "args": ["-y", "jam", "--json"], "env": { "A": "b=c" } });
    let url = "http://127.0.0.1:1/mcp";
    let bearer =
        json!({ "type": "http", "url": url, "headers": { "Authorization": "Bearer ${T}" } });
    let oauth =
        json!({ "clientId": "me", "clientSecret": "${MCP_CLIENT_SECRET}", "callbackPort": 8080 });
    for (line, entry) in [
        ("s --env A=b=c -- npx -y jam --json".to_owned(), &program),
        ("-t stdio -e A=b=c s npx -y jam --json".to_owned(), &program),
        ("s -e A=b=c npx -- -y jam --json".to_owned(), &program),
        (format!("s --url {url} --bearer-token-env-var T"), &bearer),
        (
            format!("--transport http s {url} -s user -H 'Authorization: Bearer ${{T}}'"),
            &bearer,
        ),
        (
            format!("--client-id me --client-secret --callback-port 8080 s {url}"),
            &json!({ "type": "http", "url": url, "oauth": oauth }),
        ),
    ] {
        mcp(&project, &format!("add {line}")).assert_code(0);
        let text = fs::read_to_string(project.home.join(USER_CONFIG)).unwrap();
        let config: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(config, json!({ "mcpServers": { "s": entry } }), "{line}");
        mcp(&project, "remove s").assert_code(0);
    }
}

#[test]
fn a_wrong_line_changes_nothing_and_is_no_goal() {
    let (mut project, model) = (Project::new(&[]), Model::saying(&["No."]));
    project.using(&model);
    for (line, error) in [
        ("add s", "give either"),
        ("add http://127.0.0.1:1 s", "Give the name first"),
        ("add -s local s -- jam", "user, project"),
        ("add -t sse s http://127.0.0.1:1", "sse is not supported"),
        ("add -t http s 127.0.0.1", "must begin with"),
        ("add s http://127.0.0.1:1 jam", "unexpected argument"),
        ("add s -e A -- jam", "NAME=VALUE"),
        ("add s -H 'A: b' -- jam", "for a server with an address"),
        ("add-json s {}", "unrecognized subcommand"),
        ("remove s", "there is no server s"),
        ("login s", "there is no such server"),
    ] {
        assert_has(&mcp(&project, line).assert_code(1).stderr, error);
    }
    assert!(model.requests().is_empty() && !project.home.join(USER_CONFIG).exists());
}

#[test]
fn a_file_keeps_its_comments_and_its_link() {
    let project = Project::new(&[]);
    let text = "{\r\n\t// Mine.\r\n\t\"mcpServers\": {\r\n\t\t\"a\": { \"command\": \"x\" }\r\n\t}\r\n}\r\n";
    let (real, link) = (
        project.write_outside("dotfiles.json", text),
        project.home.join(USER_CONFIG),
    );
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink(&real, &link).unwrap();
    mcp(&project, "add b -- y").assert_code(0);
    assert_has(&fs::read_to_string(&real).unwrap(), "\t\t\"b\": {\r\n");
    assert_has(
        &mcp(&project, "add a -- y").assert_code(1).stderr,
        "has a server a already",
    );
    mcp(&project, "remove b").assert_code(0);

    symlink(&real, project.dir.join(".mcp.json")).unwrap();
    assert_has(
        &mcp(&project, "add -s project c -- y").assert_code(1).stderr,
        "out of the repository",
    );
    assert_eq!(fs::read_to_string(&real).unwrap(), text);
}

#[test]
fn list_shows_each_state_and_no_secret_and_starts_nothing() {
    let project = Project::new(&[]);
    mcp(
        &project,
        "add s -e A_TOKEN=quince-0123456789 -- touch started quince-0123456789",
    )
    .assert_code(0);
    mcp(&project, "add -s project s -- touch started").assert_code(0);
    let states = || {
        let listed = mcp(&project, "list --json").json();
        Vec::from_iter(
            listed
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["state"].clone()),
        )
    };
    assert_eq!(states(), ["enabled", "needs trust"]);
    let table = mcp(&project, "list").stdout;
    assert_has(&table, "touch started [REDACTED");
    assert_lacks(&table, "quince");
    project.run(&["trust", "--yes"]).assert_code(0);
    assert_eq!(states(), ["enabled"]);
    assert!(!project.has("started"));

    assert_has(
        &mcp(&project, "remove s").assert_code(1).stderr,
        "Choose --scope",
    );
    mcp(&project, "remove s --scope project").assert_code(0);
    assert_lacks(&project.read(".mcp.json"), "touch");
}

#[test]
fn a_shared_file_is_read_as_other_agents_write_it() {
    let servers = json!({
        "odd": {
            "command": "python3",
            "args": [format!("{FIXTURES}/awkward_server.py"), "~/pids"],
            "env": { "A": "${env:REGION}", "B": 3000, "C": "${workspaceFolder}/x" },
            "cwd": "~",
            "headers": null,
            "autoApprove": [],
            "envFile": ".env",
        },
        "off": { "command": "touch", "args": ["started"], "enabled": false },
        "asking": { "command": "touch", "args": ["started", "${input:key}"] },
    });
    for file in [
        json!({ "mcpServers": servers }),
        json!({ "servers": servers }),
        servers,
    ] {
        let mut project = Project::checked_by("true");
        project.write(
            ".mcp.json",
            format!("\u{feff}// Ours.\n{file:#}").replace('\n', "\r\n"),
        );
        project.set("REGION", "north");
        let flags = [&AUTONOMOUS[..], &["--trust"]].concat();
        let run = run(&mut project, &flags, &[("mcp__odd__env", json!({}))]);
        let env: Value = serde_json::from_str(&run.result(0)).unwrap();
        let (folder, home) = (project.dir.join("x"), &project.home);
        assert_eq!(
            json!([env["A"], env["B"], env["C"], env["PWD"]]),
            json!(["north", "3000", folder, home])
        );
        assert!(home.join("pids").exists() && !project.has("started"));
        assert_has(&run.output.stderr, "ignored here: envFile.");
        assert_has(&run.output.stderr, "asking is left out: only an editor");
    }
}
