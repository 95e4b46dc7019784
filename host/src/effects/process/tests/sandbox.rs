//! Each rule of the sandbox, allowed and denied. These need Landlock and mount namespaces.

use std::net::TcpListener;

use super::*;

pub(super) const COMMIT: &str =
    "git -c user.name=test -c user.email=test@example.invalid commit -q --allow-empty -m empty";

impl Scene {
    pub(super) fn without_namespaces(mut self) -> Self {
        self.facilities = |reach| Facilities::detect(reach).without_namespaces();
        self
    }

    pub(super) fn through_user_namespace(mut self) -> Self {
        self.facilities = |reach| Facilities::detect(reach).through_user_namespace();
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
    let scene = Scene::new();
    assert_eq!(scene.surroundings().gaps(&scene.sandbox), [""; 0]);
}

#[test]
fn writes_stay_in_the_repository_and_the_temporary_folder() {
    for scene in [Scene::new(), Scene::new().without_namespaces()] {
        scene.write("home/notes", "mine");
        scene.allows("mkdir a b && echo x > a/f && mv a/f b/f && ln b/f a/g && rm $(mktemp) && cat ~/notes > /dev/null");
        assert!(
            scene
                .denies("echo x > ~/.bashrc")
                .contains("home/.bashrc or its folder to sandbox.writable")
        );
        scene.denies("echo x > ../beside");
        scene.denies("ln -sf ~/notes link && echo x > link");
        scene.denies("ln ~/notes hard");
        scene.denies("truncate -s 0 ~/notes");
        scene.denies("rm ~/notes");
    }
}

#[test]
fn an_ordinary_failure_gets_no_note() {
    assert_eq!(
        Scene::new().confined("echo 1 test failed; exit 1").notes,
        [""; 0]
    );
}

#[test]
fn the_user_can_grant_more_folders() {
    let mut scene = Scene::new();
    scene.sandbox.writable = vec![scene.path("home/made/later"), scene.path("beside")];
    scene.allows("touch ~/made/later/file ../beside/file");
    scene.denies("touch ~/made/file");
}

#[test]
fn named_caches_are_writable_and_their_parents_are_not() {
    let mut scene = Scene::new();
    scene.set("XDG_CACHE_HOME", scene.path("cache"));
    scene.set("CARGO_TARGET_DIR", scene.path("compiled"));
    scene.set("UV_CACHE_DIR", scene.path("home"));
    scene.allows("touch ~/.cargo/registry/a ~/.npm/a ../cache/deno/a ../compiled/a");
    for path in [
        "~/.cargo/config.toml",
        "../cache/other",
        "~/.profile",
        "~/.bun/bin",
    ] {
        scene.denies(&format!("touch {path}"));
    }
}

#[test]
fn caches_are_not_created_for_tools_that_are_missing() {
    let mut scene = Scene::new();
    scene.set("PATH", scene.path("nothing"));
    scene
        .run(&["/bin/sh", "-c", ""], Some(&scene.sandbox), &mut |_| {})
        .unwrap();
    assert!(!scene.path("home/go").exists());
}

#[test]
fn credentials_and_our_state_are_unreadable_wherever_the_home_lies() {
    let mut home_as_repository = Scene::new().through_user_namespace();
    home_as_repository.sandbox.repository = home_as_repository.path("home");
    for scene in [
        Scene::new(),
        Scene::new().without_namespaces(),
        Scene::below(Path::new("/tmp")),
        home_as_repository,
    ] {
        scene.write("home/.gitconfig", "# made-up");
        scene.write("home/.config/tool/settings", "made-up");
        scene.allows("grep -q made-up ~/.gitconfig && grep -q made-up ~/.config/tool/settings");
        for name in [
            ".ssh/id_test",
            ".aws/credentials",
            ".config/gcloud/token",
            ".netrc",
            ".cache/brass-agent/state",
        ] {
            scene.write(&format!("home/{name}"), "made-up");
            scene.denies(&format!("grep -q made-up ~/{name}"));
            scene.denies(&format!("ln -sf ~/{name} link && grep -q made-up link"));
        }
    }
}

#[test]
fn a_credential_folder_that_is_a_link_is_hidden_at_its_target() {
    for scene in [Scene::new(), Scene::new().without_namespaces()] {
        scene.write("dotfiles/ssh/id_test", "made-up");
        scene.unconfined("ln -s ../dotfiles/ssh ~/.ssh");
        scene.denies("cat ../dotfiles/ssh/id_test");
    }
}

#[test]
fn only_naming_a_credential_opens_it() {
    let mut scene = Scene::new();
    scene.write("home/.aws/credentials", "made-up");
    scene.sandbox.writable = vec![scene.path("home")];
    assert!(
        scene
            .denies("cat ~/.aws/credentials")
            .contains("sandbox.writable")
    );
    scene.sandbox.writable = vec![
        scene.path("home/.aws"),
        scene.path("home/.cache/brass-agent"),
    ];
    scene.allows("cat ~/.aws/credentials");
    scene.denies("touch ~/.cache/brass-agent/planted");
}

#[test]
fn our_folder_under_the_temporary_folder_cannot_be_filled_or_swapped() {
    let scene = Scene::below(Path::new("/tmp"));
    scene.denies("mkdir -p ~/.cache/brass-agent && touch ~/.cache/brass-agent/planted");
    scene.denies("mv ~/.cache ~/moved");
    scene.denies("mv ~ ../moved");
}

#[test]
fn our_process_can_be_neither_read_nor_signalled() {
    for scene in [Scene::new(), Scene::new().without_namespaces()] {
        scene.allows("cat /proc/$$/environ > /dev/null && { sleep 60 & kill $!; }");
        scene.denies(&format!(
            "cat /proc/{}/environ > /dev/null",
            std::process::id()
        ));
        scene.denies("cat /proc/$PPID/environ > /dev/null");
        scene.denies("kill -0 $PPID");
    }
}

#[test]
fn git_can_be_read_and_not_written() {
    for mut scene in [
        Scene::new(),
        Scene::below(Path::new("/tmp")).through_user_namespace(),
    ] {
        scene.unconfined(&format!("git init -q && {COMMIT}"));
        scene.allows("git status && git log && git diff");
        assert!(
            scene
                .denies("touch .git/hooks/pre-commit")
                .contains("work/.git to sandbox.writable")
        );
        scene.denies("git config core.pager planted");
        scene.denies("mv .git moved && mv moved .git");
        scene.denies("mv ../work ../moved && mv ../moved ../work");
        scene.sandbox.writable = vec![scene.path("work/.git")];
        scene.allows(COMMIT);
    }
}

#[test]
fn a_worktree_has_its_pointer_and_its_real_folder_protected() {
    let scene = Scene::below(Path::new("/tmp"));
    scene.unconfined(&format!(
        "git init -q ../main && cd ../main && {COMMIT} && git worktree add ../work"
    ));
    scene.allows("git status && touch file");
    scene.denies("echo >> .git");
    scene.denies("touch ../main/.git/hooks/pre-commit");
    scene.denies("touch ../main/.git/worktrees/work/config.worktree");
}

#[test]
fn without_namespaces_the_gap_and_any_change_to_git_are_reported() {
    let scene = Scene::below(Path::new("/tmp")).without_namespaces();
    scene.unconfined("git init -q && mkdir -p .git/hooks ~/.ssh");
    let gaps = scene.surroundings().gaps(&scene.sandbox);
    assert!(
        matches!(&gaps[..], [git, home] if git.contains(".git is not read-only") && home.contains(".ssh")),
        "{gaps:?}"
    );
    assert_eq!(scene.confined(COMMIT).notes, [""; 0]);
    let notes = scene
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
    for mut scene in [Scene::new(), Scene::new().without_namespaces()] {
        scene.allows(&connect);
        scene.sandbox.network = false;
        assert!(scene.denies(&connect).contains("sandbox.network"));
    }
}

#[test]
fn with_the_network_off_a_command_still_reaches_its_own_server() {
    let mut scene = Scene::new();
    scene.sandbox.network = false;
    scene.write("work/own.js", "const net = require('net');\nconst server = net.createServer().listen(0, '127.0.0.1', () => net.connect(server.address().port, '127.0.0.1', () => process.exit(0)));");
    scene.allows("node own.js");
}

#[test]
fn a_command_can_open_a_terminal_of_its_own_and_gains_no_privileges() {
    let scene = Scene::new();
    scene.allows("script -qec 'test -t 1' /dev/null");
    scene.allows(
        "grep -Eq 'NoNewPrivs:.1' /proc/self/status && grep -Eq 'Seccomp:.2' /proc/self/status",
    );
}

#[test]
fn what_an_older_kernel_cannot_enforce_is_reported() {
    let mut scene = Scene::new();
    scene.facilities = |reach| Facilities::detect(reach).with_landlock_version(5);
    let gaps = |scene: &Scene| scene.surroundings().gaps(&scene.sandbox);
    assert!(matches!(&gaps(&scene)[..], [signals] if signals.contains("Linux 6.12")));
    scene.sandbox.network = false;
    assert!(matches!(&gaps(&scene)[..], [_, sockets] if sockets.contains("Linux 7.1")));
}
