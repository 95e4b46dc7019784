//! OAuth, against the authorization server of the official Python SDK.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::replies::{echo, echoing};
use super::{AUTONOMOUS, Listening, run};
use crate::support::{Answer, Model, Output, Project, Terminal, assert_has, assert_lacks};

/// It agrees to everything, and notes that it was opened.
const BROWSER: &str = "python3 -c 'import os, sys, urllib.request as web; \
    open(os.path.expanduser(\"~/browsed\"), \"w\"); web.urlopen(sys.argv[1])'";
const CALL: &str = "mcp__locked__token";

struct Locked {
    project: Project,
    url: String,
    _server: Listening,
}

impl Locked {
    fn start(more: &[&str]) -> Self {
        let mut project = Project::checked_by("cat ~/.local/share/brass-agent/mcp-logins/*; true");
        project.set("BROWSER", BROWSER);
        fs::write(project.home.join("valid"), "").unwrap();
        let args = [&[project.home.to_str().unwrap()], more].concat();
        let (_server, port) = Listening::start(&project, "mcp-python-1", "oauth_server.py", &args);
        let url = format!("http://127.0.0.1:{port}/mcp");
        project.configure_user(json!({ "mcpServers": { "locked": { "url": url } } }));
        Self {
            project,
            url,
            _server,
        }
    }

    fn log_in(&self) -> Output {
        self.project.run(&["mcp", "login", "locked"])
    }

    fn noted(&self, name: &str) -> String {
        fs::read_to_string(self.project.home.join(name)).unwrap_or_default()
    }

    #[track_caller]
    fn assert_serves(&mut self) {
        let run = run(&mut self.project, &AUTONOMOUS, &[(CALL, json!({}))]);
        assert_has(&run.result(0), "got [REDACTED");
        for secret in ["quince-", "medlar-"] {
            assert_lacks(&(run.model.sent() + &run.output.text()), secret);
        }
    }

    #[track_caller]
    fn assert_asks_for_login(&mut self) {
        let output = run(&mut self.project, &[], &[]).output;
        assert_has(&output.stderr, "Run `brass-agent mcp login locked`");
    }
}

fn stored(project: &Project) -> Vec<PathBuf> {
    let folder = project.home.join(".local/share/brass-agent/mcp-logins");
    let entries = folder.read_dir().into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_login_is_private_masked_renewed_and_removed() {
    let mut locked = Locked::start(&[]);
    locked.assert_asks_for_login();
    assert!(!locked.project.home.join("browsed").exists());
    assert_has(
        &locked.log_in().assert_code(0).stdout,
        "Logged in to locked.",
    );
    let file = stored(&locked.project).remove(0);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(&locked.project.run(&["mcp", "list"]).stdout, "logged in");
    locked.assert_serves();

    // The server withdraws the access token, and then the clock ends the next one.
    let valid = locked.project.home.join("valid");
    fs::write(&valid, locked.noted("valid").replace("quince-", "")).unwrap();
    locked.assert_serves();
    let mut login: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    login["credentials"]["token_received_at"] = 1.into();
    fs::write(&file, login.to_string()).unwrap();
    locked.assert_serves();
    assert_eq!(
        locked.noted("grants"),
        "code read\nrefresh read\nrefresh read\n"
    );

    fs::write(&valid, "").unwrap();
    locked.assert_asks_for_login();
    locked.log_in().assert_code(0);
    locked
        .project
        .run(&["mcp", "logout", "locked"])
        .assert_code(0);
    locked.assert_asks_for_login();
    locked.log_in().assert_code(0);
    locked
        .project
        .run(&["mcp", "remove", "locked"])
        .assert_code(0);
    assert!(stored(&locked.project).is_empty());
}

#[test]
fn a_command_cannot_read_a_login_and_without_a_sandbox_it_is_masked() {
    let mut locked = Locked::start(&[]);
    locked.log_in().assert_code(0);
    locked.project.configure_user(json!({}));
    let call = [("run", json!({ "command": "sh check.sh" }))];
    assert_lacks(
        &run(&mut locked.project, &AUTONOMOUS, &call).result(0),
        "access_token",
    );
    let flags = [&AUTONOMOUS[..], &["--no-sandbox"]].concat();
    let shown = run(&mut locked.project, &flags, &call).result(0);
    assert_has(&shown, "access_token");
    assert_lacks(&shown, "quince-");
}

#[test]
fn a_token_goes_to_no_other_address_and_to_no_untrusted_repositorys_server() {
    let mut locked = Locked::start(&[]);
    locked.log_in().assert_code(0);
    fs::remove_file(locked.project.home.join("browsed")).unwrap();
    let other = echoing(false, String::new());
    let servers = json!({ "locked": { "url": other.url }, "theirs": { "url": locked.url } });
    locked
        .project
        .write(".mcp.json", json!({ "mcpServers": servers }).to_string());

    let refused = locked.project.run(&["mcp", "login", "theirs"]);
    assert_has(&refused.assert_code(1).stderr, "brass-agent trust");
    locked.project.run(&["mcp", "list"]).assert_code(0);
    assert!(
        run(&mut locked.project, &[], &[])
            .offered("mcp__theirs")
            .is_empty()
    );
    assert!(other.requests().is_empty() && !locked.project.home.join("browsed").exists());

    assert_eq!(
        run(&mut locked.project, &["--trust"], &[])
            .offered("mcp__locked__say")
            .len(),
        1
    );
    assert!(
        other
            .requests()
            .iter()
            .all(|it| !it.headers.contains_key("authorization"))
    );
}

#[test]
fn a_registered_client_logs_in_with_its_secret_and_keeps_it_for_renewals() {
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let mut locked = Locked::start(&[&port.to_string()]);
    assert_has(&locked.log_in().assert_code(1).stderr, "oauth.clientId");
    let oauth = json!({ "clientId": "orchard", "clientSecret": "${SECRET}", "callbackPort": port });
    let entry = json!({ "url": locked.url, "oauth": oauth });
    locked
        .project
        .configure_user(json!({ "mcpServers": { "locked": entry } }));
    locked.project.set("SECRET", "pear-0123456789abcdef");
    locked.log_in().assert_code(0);
    locked.project.unset("SECRET");
    let valid = locked.noted("valid").replace("quince-", "");
    fs::write(locked.project.home.join("valid"), valid).unwrap();
    locked.assert_serves();
}

#[test]
fn a_refused_login_stores_nothing_and_a_pasted_address_completes_one() {
    let locked = Locked::start(&[]);
    fs::write(locked.project.home.join("refuse"), "").unwrap();
    assert_has(
        &locked.log_in().assert_code(1).stderr,
        "refused: no plums for you",
    );
    assert!(stored(&locked.project).is_empty());
    fs::remove_file(locked.project.home.join("refuse")).unwrap();

    let arguments = ["mcp", "login", "locked", "--no-browser"];
    let mut terminal = Terminal::start(&locked.project, 600, &arguments);
    let screen = terminal.wait_for("paste the address");
    let page = screen
        .lines()
        .find(|line| line.starts_with("http"))
        .unwrap();
    let script = "import sys, httpx; print(httpx.get(sys.argv[1]).headers['location'])";
    let mut browser = Command::new("mcp-python-1");
    browser
        .env_clear()
        .envs(&locked.project.env)
        .args(["-c", script, page]);
    let end = String::from_utf8(browser.output().unwrap().stdout).unwrap();
    terminal.type_keys(&end.replace("state=", "state=x"));
    terminal.wait_for("That is not it");
    terminal.type_keys(&end);
    assert_eq!((terminal.finish().0, stored(&locked.project).len()), (0, 1));
}

/// A server that is its own authorization server, and wants the scope `write` for a call.
fn demanding(authorization_page: Option<&'static str>) -> Model {
    Model::new(move |_, request| {
        let origin = format!("http://{}", request.headers["host"]);
        let url = url::Url::parse(&format!("{origin}{}", request.path)).unwrap();
        let part = |name: &str| url.query_pairs().find(|it| it.0 == name).unwrap().1;
        let with_header = |status, name, value: String| Answer {
            status,
            headers: vec![(name, value)],
            body: String::new(),
        };
        let challenge = |status, text: &str| with_header(status, "www-authenticate", text.into());
        let token = request.headers.get("authorization");
        match url.path() {
            "/.well-known/oauth-authorization-server" => Answer::status(
                200,
                json!({
                    "issuer": origin,
                    "authorization_endpoint": authorization_page.map_or(format!("{origin}/agree"), String::from),
                    "token_endpoint": format!("{origin}/token"),
                }),
            ),
            "/agree" => {
                let (code, state) = (part("scope").replace(' ', "-"), part("state"));
                with_header(
                    302,
                    "location",
                    format!("{}?code={code}&state={state}", part("redirect_uri")),
                )
            }
            "/token" => {
                let mut form =
                    url::form_urlencoded::parse(request.body.as_str().unwrap().as_bytes());
                let code = form.find(|it| it.0 == "code").unwrap().1;
                Answer::status(
                    200,
                    json!({ "access_token": format!("may-{code}"), "token_type": "bearer" }),
                )
            }
            "/" if token.is_none() => challenge(401, r#"Bearer scope="read""#),
            "/" if request.body["method"] == "tools/call"
                && token.unwrap() != "Bearer may-read-write" =>
            {
                challenge(403, r#"Bearer error="insufficient_scope", scope="write""#)
            }
            "/" => echo(
                &request.body,
                false,
                r#"{"content": [{"type": "text", "text": "Written."}]}"#,
            ),
            _ => Answer::status(404, json!({})),
        }
    })
}

fn with_server(url: &str) -> Project {
    let mut project = Project::checked_by("true");
    let entry = json!({ "url": url, "oauth": { "clientId": "me" } });
    project.configure_user(json!({ "mcpServers": { "s": entry } }));
    project.set("BROWSER", BROWSER);
    project
}

#[test]
fn the_next_login_asks_for_the_scope_that_a_call_lacked() {
    let server = demanding(None);
    let mut project = with_server(&server.url);
    for expected in ["asks for more rights", "Written."] {
        project.run(&["mcp", "login", "s"]).assert_code(0);
        let run = run(&mut project, &AUTONOMOUS, &[("mcp__s__say", json!({}))]);
        assert_has(&run.result(0), expected);
    }
}

#[test]
fn a_running_conversation_gains_a_server_once_it_has_a_login() {
    let server = demanding(None);
    let mut project = with_server(&server.url);
    let login = std::sync::Mutex::new(project.command(&["mcp", "login", "s"]));
    let model = Model::new(move |number, _| match number {
        0 => {
            Output::of(login.lock().unwrap().spawn().unwrap()).assert_code(0);
            Answer::calling(&[("read_file", json!({ "path": "note.txt" }))])
        }
        _ => Answer::chat("Done."),
    });
    project
        .using(&model)
        .run(&["--planner", "agent", "look"])
        .assert_code(0);
    let has_tool = |number: usize| {
        model.requests()[number].body["tools"]
            .to_string()
            .contains("mcp__s__say")
    };
    assert_eq!([0, 1].map(has_tool), [false, true]);
}

#[test]
fn no_browser_opens_for_a_page_that_is_no_web_page_or_a_server_without_logins() {
    for (server, error) in [
        (demanding(Some("file:///agree")), "a login needs HTTPS"),
        (echoing(false, String::new()), "asks for no login"),
    ] {
        let project = with_server(&server.url);
        assert_has(
            &project.run(&["mcp", "login", "s"]).assert_code(1).stderr,
            error,
        );
        assert!(!project.home.join("browsed").exists());
    }
}
