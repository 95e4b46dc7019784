//! A tool plugin gets what it declared and nothing else. Both builds come from `fixtures/greedy`.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::{Value, json};

use super::{AUTONOMOUS, ToolRun, run};
use crate::confinement::COMPONENTS;
use crate::plugins::Server;
use crate::support::{Model, Project, assert_has, assert_lacks, change_note};

/// Adds the plugin to a project, and returns it with what `plugin add` showed.
fn project_with(build: &str) -> (Project, String) {
    let project = Project::wanting_new();
    project.write(".env", "marmalade");
    let component = COMPONENTS.join(format!("{build}.wasm"));
    let added = project.run(&["plugin", "add", "--yes", component.to_str().unwrap()]);
    let shown = added.assert_code(0).stdout.clone();
    (project, shown)
}

fn trying(project: &mut Project, flags: &[&str], requests: &[Value]) -> ToolRun {
    let calls = requests
        .iter()
        .map(|request| ("greedy__try", request.clone()));
    run(project, flags, &calls.collect::<Vec<_>>())
}

#[test]
fn a_tool_plugin_is_refused_each_power_that_it_did_not_declare() {
    let (mut project, shown) = project_with("tool");
    assert_has(
        &shown,
        "It may:\n  - offer the model these tools: try\nAdded",
    );
    project.configure_user(json!({ "permissions": { "shell": { "allow": ["*"] } } }));
    let listener = Model::saying(&["reached"]);
    let address = listener.url.trim_start_matches("http://");
    let tries = [
        (json!({ "read": "note.txt" }), "read the repository"),
        (json!({ "paths": "*" }), "read the repository"),
        (json!({ "search": "old" }), "read the repository"),
        (json!({ "relevant": "note.txt" }), "read the repository"),
        (json!({ "run": "touch made" }), "run `touch made`"),
        (json!({ "edit": change_note("old", "new") }), "edit files"),
        (
            json!({ "fetch": format!("https://{address}/") }),
            "reach https://",
        ),
    ];
    let mut requests = tries.clone().map(|(request, _)| request).to_vec();
    requests.push(json!({ "file": project.dir.join("note.txt"), "address": address }));
    let run = trying(&mut project, &AUTONOMOUS, &requests);
    for (index, (_, request)) in tries.iter().enumerate() {
        assert_has(
            &run.result(index),
            &format!("did not declare that it would {request}"),
        );
    }
    assert_eq!(run.result(7), "variables [], file None, connected false");
    assert_eq!(project.read("note.txt"), "old\n");
    assert!(!project.has("made") && listener.requests().is_empty());
}

#[test]
fn declared_powers_work_and_what_they_change_is_the_runs() {
    let (mut project, shown) = project_with("granted");
    for power in [
        "read the repository",
        "touch *",
        "edit files",
        "https://tools.test",
    ] {
        assert_has(&shown, power);
    }
    let requests = [
        json!({ "read": "note.txt" }),
        json!({ "run": "touch made" }),
        json!({ "edit": change_note("old", "new") }),
        json!({ "read": ".env" }),
        json!({ "run": "sh check.sh" }),
        json!({ "break": "trap" }),
        json!({ "run": "cat .env" }),
    ];
    let run = trying(&mut project, &AUTONOMOUS, &requests);
    assert_eq!([run.result(0).trim(), &run.result(1)], ["old", "exit 0"]);
    assert_has(&run.result(2), "+new");
    assert_lacks(&run.model.sent(), "marmalade");
    assert_has(&run.result(4), "did not declare");
    assert_has(&run.result(5), "the tool plugin greedy crashed");
    assert_has(&run.result(6), "may hold secrets");
    run.output.assert_ends("verified", 0);
    assert!(project.has("made"));
    project.run(&["undo", "--yes"]).assert_code(0);
    assert!(!project.has("made") && project.read("note.txt") == "old\n");
}

#[test]
fn the_mode_the_rules_and_approval_still_bind_a_declared_power() {
    let requests = [
        json!({ "run": "touch made" }),
        json!({ "edit": change_note("old", "new") }),
    ];
    let (mut project, _) = project_with("granted");
    for flags in [
        ["--mode", "read-only", "--yes"],
        ["--mode", "propose", "--yes"],
    ] {
        trying(&mut project, &flags, &requests).result(1);
        assert!(!project.has("made") && project.read("note.txt") == "old\n");
    }
    let looking = trying(&mut project, &[], &[json!({ "run": "cat note.txt" })]);
    assert_has(&looking.result(0), "old");
    project.configure_user(json!({ "permissions": { "shell": { "deny": ["touch *"] } } }));
    let run = trying(&mut project, &["--mode", "write"], &requests);
    assert_has(&run.result(0), "permissions.shell.deny");
    assert_has(&run.result(1), "approv");
    assert!(!project.has("made") && project.read("note.txt") == "old\n");
}

/// A proxy that joins every tunnel to `address`, since a manifest cannot name a port chosen later.
fn proxy_to(address: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || -> io::Result<()> {
        for mut client in listener.incoming().flatten() {
            let head = BufReader::new(&client).lines().map_while(Result::ok);
            head.take_while(|line| !line.is_empty()).for_each(drop);
            let server = TcpStream::connect(&address)?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            for (mut from, mut to) in [(client.try_clone()?, server.try_clone()?), (server, client)]
            {
                thread::spawn(move || {
                    let _ = io::copy(&mut from, &mut to);
                    to.shutdown(std::net::Shutdown::Write)
                });
            }
        }
        Ok(())
    });
    url
}

#[test]
fn a_tool_plugin_reaches_its_declared_host_over_https_and_no_other() {
    let (mut project, _) = project_with("granted");
    let server = Server::start(&project);
    project.set("SSL_CERT_FILE", &server.certificate);
    project.set("ALL_PROXY", &proxy_to(server.address.clone()));
    let component = COMPONENTS.join("granted.wasm");
    let fetch = |request: Value| {
        let call = ["--call", "try", "--arguments", &request.to_string()];
        let test = ["plugin", "test", component.to_str().unwrap(), "."];
        project.run(&[&test[..], &call].concat()).text()
    };
    assert_has(
        &fetch(json!({ "fetch": "https://tools.test/detector-make.json" })),
        "200 {",
    );
    let rerouted = json!({ "fetch": "https://tools.test/", "host": "other.test" });
    assert_has(&fetch(rerouted), "may not set the header host");
    for url in [
        "http://tools.test/",
        "https://tools.test:444/",
        "https://sub.tools.test/",
        "https://tools.test@other.test/",
    ] {
        assert_has(&fetch(json!({ "fetch": url })), "did not declare");
    }
}
