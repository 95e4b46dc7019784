//! Only macOS can run a profile. Elsewhere its rules are read here as Seatbelt is known to read
//! them, and the proof is tried on Linux's sandbox and on programs that confine nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use regex::Regex;

use super::*;
use crate::effects::platform::{Cover, Network, SandboxPaths};

fn policy() -> SandboxPaths {
    let paths = |all: &[&str]| Vec::from_iter(all.iter().map(PathBuf::from));
    let cover = |file: &str, stand_in: Option<&str>| Cover {
        file: file.into(),
        stand_in: stand_in.map(Into::into),
    };
    SandboxPaths {
        repository: "/Users/me/app".into(),
        writable: paths(&["/Users/me/app", "/private/tmp", "/Users/me/.cache/all/own"]),
        read_only: paths(&["/Users/me/app/.git"]),
        hidden: paths(&["/Users/me/.cargo/credentials.toml", "/private/tmp/a/state"]),
        closed: paths(&["/Users/me/.cache/all", "/Users/me"]),
        readable: paths(&["/Users/me/.cargo", "/Users/me/.cache", "/Users/me/.npmrc"]),
        covers: vec![
            cover("/Users/me/app/keys/a.pem", None),
            cover("/Users/me/.npmrc", Some("/stand-in")),
        ],
        sockets: paths(&["/private/tmp/own", "@abstract"]),
        ..SandboxPaths::default()
    }
}

/// The last rule for `operation` that matches `path`, which is a folder if it ends in a slash.
fn deciding_rule<'p>(profile: &'p Profile, operation: &str, path: &str) -> &'p str {
    let filter = Regex::new(r#"\((subpath|literal) (?:\(param "(\w+)"\)|"([^"]+)")\)"#).unwrap();
    let matches = |rule: &&str| {
        let Some(found) = filter.captures(rule) else {
            return !rule[1..].contains('(') && rule.ends_with(')');
        };
        let named = found.get(2).map_or_else(
            || Path::new(found.get(3).unwrap().as_str()),
            |name| {
                let mut parameters = profile.parameters();
                parameters.find(|(it, _)| it == name.as_str()).unwrap().1
            },
        );
        (path.ends_with('/') || !rule.contains("DIRECTORY"))
            && match &found[1] {
                "subpath" => Path::new(path).starts_with(named),
                _ => Path::new(path) == named,
            }
    };
    let names_operation = |rule: &&str| rule.split([' ', ')']).any(|word| word == operation);
    let rules = profile.text.lines().filter(|line| line.starts_with('('));
    let last = rules.filter(names_operation).rfind(matches);
    last.unwrap_or("(deny default)")
}

fn allows(profile: &Profile, operation: &str, path: &str) -> bool {
    deciding_rule(profile, operation, path).starts_with("(allow ")
}

#[test]
fn the_innermost_rule_decides_on_a_file_and_on_its_other_names() {
    let profile = Profile::of(&policy(), &[]);
    for (path, reads, writes) in [
        ("/usr/bin/git", true, false),
        ("/dev/disk0", false, false),
        ("/private/tmp/file", true, true),
        ("/private/tmp/a/state/journal", false, false),
        ("/Users/me/letter", false, false),
        ("/Users/me/app-2/file", false, false),
        ("/Users/me/app/file", true, true),
        ("/Users/me/app/.git/config", true, false),
        ("/Users/me/app/keys/a.pem", false, false),
        ("/Users/me/.npmrc", false, false),
        ("/Users/me/.cargo/bin/cargo", true, false),
        ("/Users/me/.cargo/credentials.toml", false, false),
        ("/Users/me/.cache/pip/file", true, false),
        ("/Users/me/.cache/all/other/file", false, false),
        ("/Users/me/.cache/all/own/file", true, true),
    ] {
        let found = ["file-read*", "file-clone", "file-write*", "file-link"]
            .map(|operation| allows(&profile, operation, path));
        assert_eq!(found, [reads, reads, writes, writes], "{path}");
    }
}

#[test]
fn settings_with_a_login_read_as_missing_and_a_key_as_forbidden() {
    let profile = Profile::of(&policy(), &[]);
    let is_missing = |path| deciding_rule(&profile, "file-read*", path).contains("ENOENT");
    assert!(is_missing("/Users/me/.npmrc") && !is_missing("/Users/me/app/keys/a.pem"));
}

#[test]
fn listing_opens_neither_files_nor_hidden_folders() {
    let mut allowed = policy();
    allowed.listable.push("/".into());
    let profile = Profile::of(&allowed, &[]);
    let found = ["/Users/me/", "/Users/me/letter", "/private/tmp/a/state/"];
    let found = found.map(|path| allows(&profile, "file-read*", path));
    assert_eq!(found, [true, false, false]);
}

#[test]
fn no_folder_around_a_protected_path_can_be_renamed() {
    let profile = Profile::of(&policy(), &[]);
    let is_pinned = |path| deciding_rule(&profile, "file-write-unlink", path).contains("unlink");
    for folder in ["/Users/me/app/", "/Users/me/app/keys/", "/private/tmp/a/"] {
        assert!(is_pinned(folder), "{folder}");
    }
    assert!(!is_pinned("/Users/me/app/src/") && !is_pinned("/Users/me/app/keys/note"));
}

#[test]
fn the_network_is_as_wide_as_the_policy_and_never_opens_the_users_sockets() {
    let loopback = r#"(allow network-outbound (remote ip "localhost:*"))"#;
    let docker = r#"(deny network-outbound (remote ip "localhost:2375"))"#;
    let anywhere = r#"(allow network-outbound (remote ip "*:*"))"#;
    for (network, expected) in [
        (Network::Closed, &[][..]),
        (Network::Restricted, &[loopback, docker]),
        (Network::Open, &[anywhere]),
    ] {
        let profile = Profile::of(
            &SandboxPaths {
                network,
                ..policy()
            },
            &[2375],
        );
        let outbound = |rule: &&str| rule.contains("network-outbound") && rule.contains(" ip ");
        assert_eq!(
            Vec::from_iter(profile.text.lines().filter(outbound)),
            expected
        );
        for (socket, is_open) in [
            ("/Users/me/app/server.sock", true),
            ("/private/tmp/own/worker", true),
            ("/private/tmp/tmux-501/default", false),
            ("/Users/me/app/.git/fsmonitor--daemon.ipc", false),
            ("/Users/me/.docker/run/docker.sock", false),
            ("/private/var/run/mDNSResponder", network == Network::Open),
        ] {
            let found = allows(&profile, "network-outbound", socket);
            assert_eq!(found, is_open, "{socket} under {network:?}");
        }
    }
}

#[test]
fn parentheses_balance_whatever_a_path_is_called() {
    let mut allowed = policy();
    allowed
        .writable
        .push("/a\"))\n(allow default) ; PATH".into());
    for network in [Network::Closed, Network::Restricted, Network::Open] {
        allowed.network = network;
        let profile = Profile::of(&allowed, &[53]);
        assert!(!profile.text.contains("allow default"));
        assert!(profile.parameters().all(|(_, path)| path.is_absolute()));
        let mut depth = 0;
        for line in profile.text.lines().filter(|line| !line.starts_with(';')) {
            assert_eq!(depth == 0, !line.starts_with(' '), "{line}");
            depth = depth + line.matches('(').count() - line.matches(')').count();
        }
        assert_eq!(depth, 0);
    }
}

/// A program in the place of `sandbox-exec`.
fn stand_in(script: &str) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("sandbox-exec");
    // Written by another process, since a file that any thread has open for writing cannot be run.
    let mut write = Command::new("sh");
    write.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$0" > "$1""#, script]);
    assert!(write.arg(&program).status().unwrap().success());
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    (folder, program)
}

#[test]
fn the_program_gets_the_profile_its_paths_the_command_and_only_its_variables() {
    let (folder, program) = stand_in(r#"printf '%s|' "$@" "$SET" "$HOME" "$(pwd -P)""#);
    let allowed = SandboxPaths {
        repository: "/a b=c".into(),
        ..SandboxPaths::default()
    };
    let profile = Profile::of(&allowed, &[]);
    let mut command = Command::new("/no/such/program");
    command.args(["-p", "$x y"]).env("SET", "1");
    let launch = Launch::new(&program, &profile, &command).unwrap();
    // SAFETY: `exec` makes one system call.
    unsafe { command.pre_exec(move || Err(launch.exec())) };
    let output = command.current_dir(&folder).output().unwrap();
    let expected = format!(
        "-p|{}|-D|P0=/a b=c|--|/no/such/program|-p|$x y|1||{}|",
        profile.text,
        folder.path().canonicalize().unwrap().display()
    );
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

#[test]
fn a_sandbox_that_is_missing_refuses_all_or_confines_nothing_is_not_relied_on() {
    let missing = prove(Path::new("/no/such/sandbox-exec")).unwrap_err();
    assert!(missing.starts_with("could not be started"), "{missing}");
    let unconfined = r#"until [ "$1" = -- ]; do shift; done; shift; exec "$@""#;
    for (script, reason) in [
        (
            "echo 'cannot nest' >&2; exit 71",
            "ran no command (cannot nest)",
        ),
        ("true", "ran no command (exit status: 0)"),
        (unconfined, "did not stop a forbidden write"),
        (
            &format!("mkdir file; {unconfined}"),
            "refused an allowed write",
        ),
    ] {
        let (_folder, program) = stand_in(script);
        assert_eq!(prove(&program).unwrap_err(), reason);
    }
}

#[cfg(target_os = "macos")]
#[test]
fn seatbelt_passes_the_proof_and_takes_every_kind_of_rule() {
    let program = Path::new(crate::effects::platform::system::SANDBOX_EXEC);
    assert_eq!(prove(program), Ok(()));
    let mut allowed = policy();
    allowed.listable.push("/".into());
    for network in [Network::Closed, Network::Restricted, Network::Open] {
        allowed.network = network;
        let mut command = Command::new("/usr/bin/true");
        let launch = Launch::new(program, &Profile::of(&allowed, &[53]), &command).unwrap();
        // SAFETY: `exec` makes one system call.
        unsafe { command.pre_exec(move || Err(launch.exec())) };
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_real_sandbox_passes_the_proof_only_while_it_closes_the_port() {
    use std::sync::Arc;

    use crate::effects::gateway::{CommandGateway, NetworkRules};
    use crate::effects::platform::{Confinement, Connections, Facilities};

    let prove_linux = |closes_port: bool| {
        proof::prove(|allowed, port, mut command| {
            let rules = Arc::new(NetworkRules {
                closed_ports: Vec::from_iter(closes_port.then_some(port)),
                ..NetworkRules::default()
            });
            let connections = Connections {
                gateway: Some(CommandGateway::new(
                    move || rules.clone(),
                    None,
                    Arc::default(),
                )),
                ..Connections::default()
            };
            let (facilities, folder) = (Facilities::detect(allowed), &allowed.repository);
            let confinement = Confinement::prepare(allowed, facilities, folder, connections, None)?;
            let confinement = Arc::new(confinement);
            let to_enter = Arc::clone(&confinement);
            // SAFETY: `enter` makes system calls only.
            unsafe { command.pre_exec(move || to_enter.enter()) };
            let piped = std::process::Stdio::piped;
            let child = command.stdout(piped()).stderr(piped()).spawn()?;
            confinement.serve()?;
            child.wait_with_output()
        })
    };
    assert_eq!(prove_linux(true), Ok(()));
    assert_eq!(
        prove_linux(false).unwrap_err(),
        "did not stop a forbidden connection"
    );
}
