//! The home folder, and the caches that projects share.

use super::*;

#[test]
fn personal_files_can_be_neither_read_nor_listed_until_they_are_opened() {
    on_each_machine(|project| {
        let private = [
            "Documents/taxes",
            ".bash_history",
            ".config/tool/login",
            ".local/share/tool/login",
            ".cache/tool/login",
        ];
        at_home(project, &private.map(|name| (name, SECRET)));
        let script = format!(
            "cd; ls -A . Documents; cat {}; cat ~/Documents/taxes",
            private.join(" ")
        );
        let (printed, told) = as_check(project, &[], &script);
        assert!(
            printed
                .lines()
                .all(|line| line.ends_with("Permission denied")),
            "{printed}"
        );
        assert_lacks(&told, SECRET);
        assert_has(
            &as_check(project, &[], "cat ~/Documents/taxes").1,
            "Documents/taxes or its folder to sandbox.readable",
        );
        project.configure_user(json!({ "sandbox": { "readable": ["~/Documents"] } }));
        assert_eq!(
            seen(
                project,
                "cat ~/Documents/taxes; touch ~/Documents/taxes2 2>&- || echo"
            ),
            format!("{SECRET}\n")
        );
    });
}

#[test]
fn toolchains_run_and_a_project_on_the_path_stays_closed() {
    on_each_machine(|project| {
        let tool = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/answer\"";
        at_home(
            project,
            &[
                ("kits/one/bin/one", tool),
                ("kits/one/lib/answer", "1"),
                (".local/share/pipx/venvs/two/bin/two", tool),
                (".local/share/pipx/venvs/two/lib/answer", "2"),
                (
                    ".asdf/shims/three",
                    "#!/bin/sh\nexec ~/.asdf/installs/t/1/bin/three",
                ),
                (".asdf/installs/t/1/bin/three", "#!/bin/sh\nprintf 3"),
                ("code/shop/bin/four", "#!/bin/sh\nprintf 4"),
                ("code/shop/bin/.env", SECRET),
                ("code/shop/lib/prices", SECRET),
                ("code/shop/.git/HEAD", ""),
                ("Documents/bin/notes", SECRET),
                ("Documents/lib/notes", SECRET),
            ],
        );
        shell(
            project,
            "chmod -R +x ~; mkdir ~/.local/bin bin; ln -s ../share/pipx/venvs/two/bin/two ~/.local/bin; ln -s ~/Documents/bin/notes bin",
        );
        let folders = [
            "kits/one/bin",
            ".local/bin",
            ".asdf/shims",
            "code/shop/bin",
            "../work/bin",
            "",
        ];
        let path = folders
            .map(|it| {
                project
                    .home
                    .join(it)
                    .canonicalize()
                    .unwrap()
                    .display()
                    .to_string()
            })
            .join(":");
        project.set("PATH", &format!("{path}:{}", project.env["PATH"].clone()));
        assert_eq!(
            seen(
                project,
                "one; two; three; four; cd; cat code/shop/lib/prices code/shop/bin/.env Documents/*/notes 2>&-"
            ),
            "1234"
        );
    });
}

#[test]
fn settings_are_read_without_their_logins_and_with_what_they_include() {
    on_each_machine(|project| {
        at_home(
            project,
            &[
                (
                    ".npmrc",
                    &format!("fund=false\n//a.test/:_authToken={SECRET}\n"),
                ),
                (
                    ".gitconfig",
                    &format!(
                        "[include]\npath = dotfiles/git\n[url \"https://me:{SECRET}@a.test/\"]\ninsteadOf = a:\n"
                    ),
                ),
                ("dotfiles/git", "[user]\nname = Someone\n"),
                (
                    ".m2/settings.xml",
                    &format!("<settings><password>{SECRET}</password></settings>"),
                ),
                (".cargo/credentials.toml", &format!("token = '{SECRET}'")),
            ],
        );
        project.set(
            "CARGO_HOME",
            &project.home.join(".cargo").display().to_string(),
        );
        let script = "git init -q /tmp/$$; cd /tmp/$$; git config user.name; npm config get fund; rm -r /tmp/$$; cd; \
            cat .npmrc .gitconfig .m2/settings.xml .cargo/credentials.toml; ln .npmrc /tmp/$$ && cat /tmp/$$";
        for flags in [&[][..], &["--trust"]] {
            let (printed, _) = as_check(project, flags, script);
            assert!(
                printed.starts_with("Someone\nfalse\n")
                    && printed.contains("<password></password>"),
                "{printed}"
            );
            assert_lacks(&printed, SECRET);
        }
    });
}

#[test]
fn only_a_trusted_repository_changes_a_shared_cache() {
    on_each_machine(|project| {
        let shared = [
            ".cargo/registry/src/a/lib.rs",
            ".npm/_npx/a",
            "go/pkg/mod/a",
            ".m2/repository/a",
            ".gradle/caches/a",
            ".local/share/pnpm/store/a",
        ];
        at_home(project, &shared.map(|name| (name, "as published\n")));
        project.set(
            "CARGO_HOME",
            &project.home.join(".cargo").display().to_string(),
        );
        shell(
            project,
            "mkdir -p node_modules/a; ln ~/.local/share/pnpm/store/a node_modules/a/index.js; ln ~/.npm/_npx/a node_modules/a/moved.js",
        );
        let script = format!(
            "echo planted >> node_modules/a/index.js; mv node_modules/a/moved.js .; echo planted >> moved.js; \
             cd; for file in {}; do cat $file; echo planted >> $file; done",
            shared.join(" ")
        );
        let planted = |project: &Project| {
            shared
                .iter()
                .filter(|it| project.read(&format!("../home/{it}")).contains("planted"))
                .count()
        };
        assert_eq!(
            seen(project, &script).matches("as published").count(),
            shared.len()
        );
        assert_eq!(planted(project), 0);
        assert_has(
            &project.read("node_modules/a/index.js"),
            "as published\nplanted",
        );
        project.run(&["trust", "--yes"]).assert_code(0);
        seen(project, &script);
        assert_eq!(planted(project), shared.len());
    });
}

#[test]
fn one_repositorys_caches_are_closed_to_another() {
    let (first, second) = (Project::checked_by(""), Project::checked_by(""));
    let file = seen(
        &first,
        "mkdir -p $XDG_CACHE_HOME; echo mine > $XDG_CACHE_HOME/a; printf $XDG_CACHE_HOME/a",
    );
    assert_eq!(
        seen(&second, &format!("cat {file}; echo > {file}"))
            .matches("Permission denied")
            .count(),
        2
    );
    assert_eq!(seen(&first, &format!("cat {file}")), "mine\n");
}
