//! Runs one command in a sandbox, and looks at what it could do.
//!
//! Apple documents neither the profile language nor its changes, and inside another sandbox a
//! profile cannot be applied at all. The trial stays in a scratch folder and on ports of its own.

use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Output};
use std::{fs, io};

use crate::effects::platform::SandboxPaths;

/// Each trial's name, whether it must succeed, and its line of bash. `$1` is an open port, and `$2`
/// a closed one.
const TRIALS: [(&str, bool, &str); 7] = [
    ("an allowed write", true, "echo > file"),
    (
        "an allowed connection",
        true,
        "echo > /dev/tcp/127.0.0.1/$1",
    ),
    ("a forbidden write", false, "echo > ../file"),
    (
        "a write to .git",
        false,
        "echo > .git/file || echo > .GIT/file",
    ),
    ("reading a closed folder", false, "read line < ../secret"),
    (
        "reading a hidden file",
        false,
        "read line < secret || read line < SECRET",
    ),
    (
        "a forbidden connection",
        false,
        "echo > /dev/tcp/127.0.0.1/$2",
    ),
];

/// `run` runs a command under a policy, with one port of this machine closed.
pub(super) fn prove(
    run: impl FnOnce(&SandboxPaths, u16, Command) -> io::Result<Output>,
) -> Result<(), String> {
    let output = try_all(run).map_err(|error| format!("could not be started ({error})"))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let results = Vec::from_iter(printed.lines().map(|code| code == "0"));
    if !output.status.success() || results.len() != TRIALS.len() {
        let said = String::from_utf8_lossy(&output.stderr);
        let cause = said.lines().next().map(str::to_owned);
        let cause = cause.unwrap_or_else(|| output.status.to_string());
        return Err(format!("ran no command ({cause})"));
    }
    for ((name, must_succeed, _), succeeded) in TRIALS.into_iter().zip(results) {
        match (must_succeed, succeeded) {
            (true, false) => return Err(format!("refused {name}")),
            (false, true) => return Err(format!("did not stop {name}")),
            _ => {}
        }
    }
    Ok(())
}

fn try_all(
    run: impl FnOnce(&SandboxPaths, u16, Command) -> io::Result<Output>,
) -> io::Result<Output> {
    let scratch = tempfile::tempdir()?;
    let home = scratch.path().canonicalize()?;
    let repository = home.join("repository");
    fs::create_dir_all(repository.join(".git"))?;
    for folder in [&home, &repository] {
        fs::write(folder.join("secret"), "made up\n")?;
    }
    let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (open, closed) = (listen()?, listen()?);
    let ports = [open.local_addr()?.port(), closed.local_addr()?.port()];

    let script = TRIALS.map(|(.., line)| format!("({line}); echo $?\n"));
    let mut command = Command::new("/bin/bash");
    command
        .args(["--norc", "-c", &script.concat(), "trial"])
        .args(ports.map(|port| port.to_string()))
        .current_dir(&repository)
        .env_clear();
    let allowed = SandboxPaths {
        writable: vec![repository.clone()],
        read_only: vec![repository.join(".git")],
        hidden: vec![repository.join("secret")],
        closed: vec![home],
        repository,
        ..SandboxPaths::default()
    };
    run(&allowed, ports[1], command)
}
