//! Each rule of the sandbox, allowed and denied. These need Landlock and mount namespaces.

use std::net::TcpListener;

use super::*;

pub(super) const COMMIT: &str =
    "git -c user.name=test -c user.email=test@example.invalid commit -q --allow-empty -m empty";

impl Fixture {
    pub(super) fn without_namespaces(mut self) -> Self {
        self.facilities = |allowed| Facilities::detect(allowed).without_namespaces();
        self
    }

    fn in_docker(mut self) -> Self {
        self.facilities = |allowed| Facilities::detect(allowed).in_docker();
        self
    }

    pub(super) fn through_user_namespace(mut self) -> Self {
        self.facilities = |allowed| Facilities::detect(allowed).through_user_namespace();
        self
    }

    #[track_caller]
    pub(super) fn allows(&self, script: &str) {
        let finished = self.confined(script);
        assert_eq!(finished.exit_code, 0, "{script}: {finished:?}");
    }

    /// Returns the notes. The script then runs unconfined, to show that only the sandbox stopped it.
    #[track_caller]
    pub(super) fn denies(&self, script: &str) -> String {
        let finished = self.confined(script);
        assert_ne!(finished.exit_code, 0, "{script}: {finished:?}");
        assert_eq!(
            self.unconfined(script).exit_code,
            0,
            "{script} fails without the sandbox too"
        );
        finished.notes.join("\n")
    }
}

#[test]
fn this_system_enforces_everything() {
    let fixture = Fixture::new();
    assert_eq!(fixture.surroundings().gaps(&fixture.sandbox), []);
}

#[test]
fn writes_stay_in_the_repository_and_the_temporary_folder() {
    for fixture in [Fixture::new(), Fixture::new().without_namespaces()] {
        fixture.write("home/notes", "mine");
        fixture.allows("mkdir a b && echo x > a/f && mv a/f b/f && ln b/f a/g && rm $(mktemp)");
        assert!(
            fixture
                .denies("echo x > ~/.bashrc")
                .contains("home/.bashrc or its folder to sandbox.writable")
        );
        fixture.denies("echo x > ../beside");
        fixture.denies("ln -sf ~/notes link && echo x > link");
        fixture.denies("ln ~/notes hard");
        fixture.denies("truncate -s 0 ~/notes");
        fixture.denies("rm ~/notes");
    }
}

#[test]
fn an_ordinary_failure_gets_no_note() {
    assert_eq!(
        Fixture::new().confined("echo 1 test failed; exit 1").notes,
        [""; 0]
    );
}

#[test]
fn the_user_can_grant_more_folders() {
    let mut fixture = Fixture::new();
    fixture.sandbox.writable = vec![fixture.path("home/made/later"), fixture.path("beside")];
    fixture.allows("touch ~/made/later/file ../beside/file");
    fixture.denies("touch ~/made/file");
}

#[test]
fn named_caches_are_writable_and_their_parents_are_not() {
    let mut fixture = Fixture::new();
    fixture.set("XDG_CACHE_HOME", fixture.path("cache"));
    fixture.set("CARGO_TARGET_DIR", fixture.path("compiled"));
    fixture.set("UV_CACHE_DIR", fixture.path("home"));
    fixture.allows("touch ~/.cargo/registry/a ~/.npm/a ../cache/deno/a ../compiled/a");
    for path in [
        "~/.cargo/config.toml",
        "../cache/other",
        "~/.profile",
        "~/.bun/bin",
    ] {
        fixture.denies(&format!("touch {path}"));
    }
}

#[test]
fn caches_are_not_created_for_tools_that_are_missing() {
    let mut fixture = Fixture::new();
    fixture.set("PATH", fixture.path("nothing"));
    fixture
        .run(&["/bin/sh", "-c", ""], Some(&fixture.sandbox), &mut |_| {})
        .unwrap();
    assert!(!fixture.path("home/go").exists());
}

#[test]
fn credentials_and_our_state_are_unreadable_wherever_the_home_lies() {
    let mut home_as_repository = Fixture::new().through_user_namespace();
    home_as_repository.sandbox.repository = home_as_repository.path("home");
    for mut fixture in [
        Fixture::new(),
        Fixture::new().without_namespaces(),
        Fixture::below(Path::new("/tmp")),
        home_as_repository,
    ] {
        fixture.write("home/.gitconfig", "# made-up");
        fixture.write("home/.config/tool/settings", "made-up");
        fixture.sandbox.readable = vec![fixture.path("home")];
        fixture.allows("grep -q made-up ~/.gitconfig && grep -q made-up ~/.config/tool/settings");
        for name in [
            ".ssh/id_test",
            ".aws/credentials",
            ".config/gcloud/token",
            ".netrc",
            ".cache/brass-agent/state",
        ] {
            fixture.write(&format!("home/{name}"), "made-up");
            fixture.denies(&format!("grep -q made-up ~/{name}"));
            fixture.denies(&format!("ln -sf ~/{name} link && grep -q made-up link"));
        }
    }
}

#[test]
fn a_credential_folder_that_is_a_link_is_hidden_at_its_target() {
    for fixture in [Fixture::new(), Fixture::new().without_namespaces()] {
        fixture.write("dotfiles/ssh/id_test", "made-up");
        fixture.unconfined("ln -s ../dotfiles/ssh ~/.ssh");
        fixture.denies("cat ../dotfiles/ssh/id_test");
    }
}

#[test]
fn only_naming_a_credential_opens_it() {
    let mut fixture = Fixture::new();
    fixture.write("home/.aws/credentials", "made-up");
    fixture.sandbox.writable = vec![fixture.path("home")];
    assert!(
        fixture
            .denies("cat ~/.aws/credentials || { echo Permission denied ~/.aws; exit 1; }")
            .contains("sandbox.readable")
    );
    fixture.sandbox.writable = vec![
        fixture.path("home/.aws"),
        fixture.path("home/.cache/brass-agent"),
    ];
    fixture.allows("cat ~/.aws/credentials");
    fixture.denies("touch ~/.cache/brass-agent/planted");
}

#[test]
fn our_folder_under_the_temporary_folder_cannot_be_filled_or_swapped() {
    let fixture = Fixture::below(Path::new("/tmp"));
    fixture.denies("mkdir -p ~/.cache/brass-agent && touch ~/.cache/brass-agent/planted");
    fixture.denies("mv ~/.cache ~/moved");
    fixture.denies("mv ~ ../moved");
}

#[test]
fn our_process_can_be_neither_read_nor_signalled() {
    for fixture in [Fixture::new(), Fixture::new().without_namespaces()] {
        fixture.allows("cat /proc/$$/environ > /dev/null && { sleep 60 & kill $!; }");
        fixture.denies(&format!(
            "cat /proc/{}/environ > /dev/null",
            std::process::id()
        ));
        fixture.denies("cat /proc/$PPID/environ > /dev/null");
        fixture.denies("kill -0 $PPID");
    }
}

#[test]
fn git_can_be_read_and_not_written() {
    for mut fixture in [
        Fixture::new(),
        Fixture::below(Path::new("/tmp")).through_user_namespace(),
    ] {
        fixture.unconfined(&format!("git init -q && {COMMIT}"));
        fixture.allows("git status && git log && git diff");
        assert!(
            fixture
                .denies("touch .git/hooks/pre-commit")
                .contains("work/.git to sandbox.writable")
        );
        fixture.denies("git config core.pager planted");
        fixture.denies("mv .git moved && mv moved .git");
        fixture.denies("mv ../work ../moved && mv ../moved ../work");
        fixture.sandbox.writable = vec![fixture.path("work/.git")];
        fixture.allows(COMMIT);
    }
}

#[test]
fn a_worktree_has_its_pointer_and_its_real_folder_protected() {
    let fixture = Fixture::below(Path::new("/tmp"));
    fixture.unconfined(&format!(
        "git init -q ../main && cd ../main && {COMMIT} && git worktree add ../work"
    ));
    fixture.allows("git status && touch file");
    fixture.denies("echo >> .git");
    fixture.denies("touch ../main/.git/hooks/pre-commit");
    fixture.denies("touch ../main/.git/worktrees/work/config.worktree");
}

#[test]
fn without_namespaces_the_listener_guards_git() {
    for fixture in [
        Fixture::new().without_namespaces(),
        Fixture::new().in_docker(),
    ] {
        fixture.unconfined("git init -q && mkdir -p .git/hooks");
        fixture.denies("touch .git/hooks/pre-push");
        fixture.denies("mv .git moved && mv moved .git");
        assert!(
            fixture
                .surroundings()
                .gaps(&fixture.sandbox)
                .iter()
                .all(|gap| !gap.is_serious)
        );
    }
}

#[test]
fn with_neither_the_gaps_and_any_change_to_git_are_reported() {
    let mut fixture = Fixture::below(Path::new("/tmp"));
    fixture.facilities = |allowed| Facilities::detect_with(allowed, false).without_namespaces();
    fixture.unconfined("git init -q && mkdir -p .git/hooks ~/.ssh");
    let gaps = Vec::from_iter(
        fixture
            .surroundings()
            .gaps(&fixture.sandbox)
            .into_iter()
            .map(|gap| gap.effect),
    )
    .join("\n");
    assert!(
        gaps.contains("write to .git") && gaps.contains(".ssh") && gaps.contains("your sockets"),
        "{gaps}"
    );
    assert_eq!(fixture.confined(COMMIT).notes, [""; 0]);
    let notes = fixture
        .confined(
            "git config core.pager planted; touch .git/hooks/pre-push; mkfifo .git/hooks/pipe",
        )
        .notes;
    assert!(
        notes[0].starts_with(".git/config, .git/hooks/pre-push changed"),
        "{notes:?}"
    );
}

#[test]
fn the_network_is_on_until_it_is_turned_off() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let connect = format!("bash -c 'echo > /dev/tcp/127.0.0.1/{port}'");
    for mut fixture in [Fixture::new(), Fixture::new().without_namespaces()] {
        fixture.allows(&connect);
        fixture.sandbox.network = Network::Closed;
        assert!(fixture.denies(&connect).contains("sandbox.network"));
    }
}

#[test]
fn with_the_network_off_a_command_still_reaches_its_own_server() {
    let mut fixture = Fixture::new();
    fixture.sandbox.network = Network::Closed;
    fixture.write("work/own.js", "const net = require('net');\nconst server = net.createServer().listen(0, '127.0.0.1', () => net.connect(server.address().port, '127.0.0.1', () => process.exit(0)));");
    fixture.allows("node own.js");
}

#[test]
fn a_command_can_open_a_terminal_of_its_own_and_gains_no_privileges() {
    let fixture = Fixture::new();
    fixture.allows("script -qec 'test -t 1' /dev/null");
    fixture.allows(
        "grep -Eq 'NoNewPrivs:.1' /proc/self/status && grep -Eq 'Seccomp:.2' /proc/self/status",
    );
}

#[test]
fn what_an_older_kernel_cannot_enforce_is_reported() {
    let mut fixture = Fixture::new();
    fixture.facilities = |allowed| Facilities::detect(allowed).with_landlock_version(5);
    let gaps = fixture.surroundings().gaps(&fixture.sandbox);
    assert!(matches!(&gaps[..], [signals] if signals.remedy.contains("Linux 6.12")));
}
