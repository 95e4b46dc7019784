//! The sandbox on a machine that its user has set up their own way.

use super::sandbox::COMMIT;
use super::*;

#[test]
fn the_users_tool_settings_open_their_folders() {
    for (file, text, folder) in [
        (
            ".cargo/config.toml",
            "[build]\ntarget-dir = 'builds'",
            "builds",
        ),
        (
            ".cargo/config.toml",
            "build.build-dir = '{cargo-cache-home}/b/{workspace-path-hash}'",
            ".cargo/b",
        ),
        (
            ".config/go/env",
            "GOFLAGS=-v\nGOCACHE=HOME/compiled\n",
            "compiled",
        ),
        (
            ".npmrc",
            "\u{feff}cache-min=1\r\ncache = \"~/tarballs\"\r\n",
            "tarballs",
        ),
        (".npmrc", "store-dir=${HOME}/store", "store"),
        (".yarnrc", "cache-folder \"HOME/yarn\"", "yarn"),
        (
            ".config/pnpm/config.yaml",
            "storeDir: HOME/store # mine",
            "store",
        ),
        (".config/uv/uv.toml", "cache-dir = 'HOME/wheels'", "wheels"),
        (
            ".m2/settings.xml",
            "<settings><!-- <localRepository>/no</localRepository> -->\
             <localRepository> ${user.home}/jars </localRepository></settings>",
            "jars",
        ),
    ] {
        let fixture = Fixture::new();
        fixture.write(&format!("home/{folder}/old"), "");
        let script = format!("touch ~/{folder}/new");
        fixture.denies(&script);
        let home = format!("{}/", fixture.path("home").display());
        fixture.write(&format!("home/{file}"), &text.replace("HOME/", &home));
        fixture.allows(&script);
    }
}

#[test]
fn settings_that_a_repository_or_a_command_could_write_open_nothing() {
    let mut fixture = Fixture::new();
    let settings = format!("build.target-dir = {:?}", fixture.path("home/mine"));
    fixture.write("home/mine/notes", "");
    fixture.write("work/.cargo/config.toml", &settings);
    fixture.denies("touch ~/mine/a");
    fixture.set("CARGO_HOME", fixture.path("work/.cargo"));
    fixture.denies("touch ~/mine/b");
    fixture.set("CARGO_TARGET_DIR", fixture.path("work/target"));
    fixture.unconfined("ln -s ~/mine target");
    let note = fixture.denies("touch target/c");
    assert!(
        note.contains("home/mine, where") && note.contains("sandbox.writable"),
        "{note}"
    );
}

#[test]
fn a_setting_opens_neither_the_home_folder_nor_a_credential() {
    let fixture = Fixture::new();
    fixture.write("home/.ssh/config", "");
    fixture.write("home/.npmrc", "cache=~\nstore-dir=~/.ssh");
    fixture.denies("touch ~/a");
    fixture.denies("touch ~/.ssh/a");
}

#[test]
fn a_denial_names_the_folder_from_the_lines_before_its_cause() {
    let fixture = Fixture::new();
    let script = "mkdir ~/out 2> /dev/null || \
        { printf 'error: failed to create `%s`\\n\\nCaused by:\\n  Permission denied' ~/out; exit 1; }";
    assert!(fixture.denies(script).contains("home/out or its folder"));
}

#[test]
fn git_that_cannot_write_its_index_gets_the_setting_named() {
    let fixture = Fixture::new();
    fixture.write("work/file", "old");
    fixture.unconfined(&format!("git init -q && git add . && {COMMIT}"));
    // The second message is all that `git stash` prints, if anything: in git 2.39 it is silent.
    for script in [
        "echo new > file; git checkout file",
        "git add file 2>/dev/null || { echo 'error: could not write index'; exit 1; }",
    ] {
        let note = fixture.denies(script);
        assert!(note.contains("work/.git to sandbox.writable"), "{note}");
    }
}

#[test]
fn a_command_has_a_runtime_folder_of_its_own_until_it_ends() {
    let mut fixture = Fixture::new();
    fixture.write("session/bus", "");
    fixture.set("XDG_RUNTIME_DIR", fixture.path("session"));
    let seen = fixture.confined("cd $XDG_RUNTIME_DIR && touch mine && ls && stat -c %a . && pwd");
    let folder = seen.stdout.strip_prefix("mine\n700\n").expect(&seen.stdout);
    assert!(!Path::new(folder.trim()).exists());
    fixture.denies("touch ../session/planted");
}

#[test]
fn a_detectors_caches_variables_and_programs_serve_its_command() {
    let mut fixture = Fixture::new();
    fixture.write("work/env/bin/true", "#!/bin/sh\necho own $MODE");
    fixture.unconfined("chmod +x env/bin/true && mkdir ~/.ssh ~/.config && touch ~/.profile");
    fixture.needs = CommandNeeds {
        caches: ["~/.tool/cache", "~/.profile", "~/.ssh", "~/.config", "~/"]
            .map(String::from)
            .into(),
        variables: vec![("MODE".into(), "quiet".into())],
        program_folders: vec![fixture.path("work/env/bin")],
    };
    assert_eq!(fixture.confined("env true").stdout, "own quiet\n");
    fixture.allows("touch ~/.tool/cache/a");
    for path in ["~/.tool/a", "~/.profile", "~/.ssh/a", "~/.config/a", "~/a"] {
        fixture.denies(&format!("echo >> {path}"));
    }
}

#[test]
fn a_cache_is_a_folder_of_its_own_below_the_home() {
    for place in ["~/.m2/repository", "~/.cache/composer/", "~/.sshd"] {
        assert!(is_possible_cache(place), "{place}");
    }
    for place in [
        "~", "~/", "~/.", "~/a/..", "/opt", "~//etc", "~/.cache", "~/.aws/a", "~/.local",
    ] {
        assert!(!is_possible_cache(place), "{place}");
    }
}
