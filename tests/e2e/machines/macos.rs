//! Seatbelt, as a stranger's repository meets it. Every secret is made up.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use serde_json::json;

use crate::support::{Project, assert_has, assert_lacks};

fn succeeds(project: &Project, script: &str) -> bool {
    project.write("check.sh", format!("({script}); echo $? > code"));
    project.run(&["what does this do"]);
    let code = project.read("code");
    std::fs::remove_file(project.dir.join("code")).unwrap();
    code == "0\n"
}

#[test]
fn doctor_finds_a_sandbox_and_names_its_gaps() {
    let said = Project::checked_by("true").run(&["doctor"]).text();
    assert_lacks(&said, "(files)");
    assert_has(&said, "(detached)");
}

#[test]
fn a_command_reaches_the_project_and_none_of_the_users_files() {
    let project = Project::checked_by("true");
    project.write(".git/config", "");
    project.write_outside("home/letter", "private");
    assert!(succeeds(
        &project,
        "git --version && touch file $TMPDIR/file"
    ));
    for script in [
        "cat ~/letter",
        "ls ~",
        "touch ~/file",
        "cp -c ~/letter copy",
        "echo >> .git/config",
        "echo >> .GIT/config",
        "ln .git/config link && echo >> link",
        "mv .git aside",
    ] {
        assert!(!succeeds(&project, script), "{script}");
    }
}

#[test]
fn a_command_reaches_loopback_and_its_own_sockets_but_not_the_users() {
    let project = Project::checked_by("true");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let connect = format!("bash -c 'echo > /dev/tcp/127.0.0.1/{port}'");
    assert!(succeeds(&project, &connect));

    let python = |code: &str| format!("python3 -c \"from socket import *; {code}\"");
    let own = "s = socket(AF_UNIX); s.bind('$TMPDIR/s'); s.listen(); socket(AF_UNIX).connect('$TMPDIR/s')";
    assert!(succeeds(&project, &python(own)));
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let agent = folder.path().join("agent");
    let _agent = UnixListener::bind(&agent).unwrap();
    let users = format!("socket(AF_UNIX).connect('{}')", agent.display());
    assert!(!succeeds(&project, &python(&users)));

    project.configure_user(json!({ "sandbox": { "network": false } }));
    assert!(!succeeds(&project, &connect));
}
