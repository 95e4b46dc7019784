//! The `fetch` tool, which meets the same rule for hosts as a command.

use serde_json::json;

use crate::support::network::{OUTSIDE, in_private_network};
use crate::support::script::{call, project, text};
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_page_comes_as_markdown_and_only_from_an_allowed_host() {
    in_private_network(|network| {
        let long = "<p>Cut at an angle.</p>".repeat(4000);
        network.outside.put(
            "/doc",
            format!(
                "<!doctype html><script>track()</script><h1>Grafting</h1>{long}<p>Bind it.</p>"
            ),
        );
        let fetch = call("fetch", json!({ "url": format!("http://{OUTSIDE}/doc") }));
        let rest = call(
            "read_file",
            json!({"path": "/kept-output/1", "start_line": 8000}),
        );
        let (project, model) = project(&[fetch.clone(), text("No."), fetch, rest, text("Done.")]);
        let flags = ["--planner", "agent", "--mode", "autonomous", "--yes"];
        project.state(&flags, "read up");
        assert_has(&model.sent(), &format!("--allow-host {OUTSIDE}"));
        assert_eq!(network.traffic(), [""; 0]);

        project.state(
            &[&flags[..], &["--allow-host", OUTSIDE]].concat(),
            "read up",
        );
        assert_has(
            &model.requests()[3].text(),
            "# Grafting\n\nCut at an angle.",
        );
        assert_lacks(&model.requests()[3].text(), "Bind it.");
        assert_has(&model.requests()[4].text(), "Bind it.");
        assert_lacks(&model.sent(), "track()");
    });
}

#[test]
fn deny_and_ask_rules_hold_after_a_redirect() {
    in_private_network(|network| {
        network.outside.put("/doc", "Cut at an angle.");
        for name in ["denied", "asked", "plain"] {
            let url = format!("http://{name}.orchard.example/doc");
            network.outside.redirect(&format!("/to-{name}"), &url);
        }
        let fetch = |host: &str, path: &str| {
            let url = format!("http://{host}.orchard.example/{path}");
            call("fetch", json!({ "url": url }))
        };
        let (project, model) = project(&[
            fetch("plain", "to-denied"),
            fetch("plain", "to-asked"),
            fetch("asked", "to-asked"),
            fetch("asked", "to-plain"),
            text("Done."),
        ]);
        let rules = json!({"permissions": {
            "deny": ["WebFetch(domain:denied.orchard.example)"],
            "ask": ["WebFetch(domain:asked.orchard.example)"],
        }});
        project.write(".claude/settings.json", rules.to_string());
        let flags = ["--planner", "agent", "--mode", "autonomous", "--yes"];
        let more = [
            "--events-json",
            "--allow-host",
            "*.orchard.example",
            "read up",
        ];
        let events = project.run(&[&flags[..], &more].concat()).stdout;
        assert_eq!(events.matches("agent.permission.denied").count(), 2);
        let requests = model.requests();
        assert_has(&requests[1].text(), "permissions.fetch denies");
        assert_has(&requests[2].text(), "that host needs approval");
        let pages = |turn: usize| requests[turn].text().matches("Cut at an angle.").count();
        assert_eq!([1, 2, 3, 4].map(pages), [0, 0, 1, 2]);
        assert_lacks(&network.traffic().concat(), "denied.orchard");
    });
}
