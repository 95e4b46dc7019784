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
