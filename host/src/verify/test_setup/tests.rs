use super::*;

/// Each file as its path and its text.
struct Listed<'a>(&'a [(&'a str, &'a str)]);

impl Originals for Listed<'_> {
    fn text(&self, path: &RepoPath) -> Option<String> {
        let found = self.0.iter().find(|(name, _)| *name == path.as_str());
        found.map(|(_, text)| (*text).to_owned())
    }

    fn target(&self, path: &RepoPath) -> Option<RepoPath> {
        RepoPath::new(&path.as_str().replace("link", "real"))
    }

    fn names_in(&self, folder: &RepoPath) -> Vec<String> {
        let name = |(path, _): &(&str, &str)| {
            let rest = RepoPath::new(path)?.below(folder)?.to_owned();
            rest.split('/').next().map(str::to_owned)
        };
        self.0.iter().filter_map(name).collect()
    }
}

#[track_caller]
fn assert_starts(line: &str, files: &[(&str, &str)], started: &str, others: &str) {
    let argv = shlex::split(line).unwrap();
    let globs = traced::started(&argv, "", RepoPath::default(), &Listed(files));
    for (paths, expected) in [(started, true), (others, false)] {
        for path in paths.split_whitespace() {
            let found = globs.iter().any(|glob| glob.is_match(path));
            assert_eq!(found, expected, "{path} under {line} with {files:?}");
        }
    }
}

#[test]
fn a_script_is_what_runs_and_not_what_it_reads() {
    for (script, started, others) in [
        ("CI=1 bash -e runtests a.js", "runtests", "a.js"),
        ("timeout 5 ./bin/ci a.js > out.sh", "bin/ci", "a.js out.sh"),
        ("npx tsx 'scripts/verify.ts'", "scripts/verify.ts", ""),
        ("node -r ./env check a.js", "env.js check.js", "a.js"),
        ("node --check a.js; sh -n b.sh", "", "a.js b.sh"),
        ("node -e \"require('./a.js')\"", "", "a.js"),
        ("grep -q node a.js # sh b.sh", "", "a.js b.sh"),
        ("eslint -c ci/rules.js src/a.js", "ci/rules.js", "src/a.js"),
        ("uv run python3 -m ci.run a.py", "ci/run.py", "a.py"),
        ("find . -name '*.sh' -exec sh {} +", "t/a.sh", "a.js"),
        ("PATH=bin:$PATH unit", "bin/unit", "bin/other"),
        ("sh link.sh", "real.sh", "a.sh"),
        ("sh -ec 'cd ci && . lib.sh'", "ci/lib.sh", ""),
        ("sh \"$(dirname \"$0\")/unit.sh\"", "unit.sh", ""),
        ("for f in ci/*.sh; do sh \"$f\"; done", "ci/new.sh", "a.sh"),
        ("T=unit.sh\n[ \"$(sh $T)\" = ok ]", "unit.sh", ""),
        ("jest", "node_modules/.bin/jest", "node_modules/left/a.js"),
    ] {
        let files = [("all.sh", script), ("ci/old.sh", ""), ("link.sh", "")];
        assert_starts("sh all.sh", &files, started, others);
    }
}

#[test]
fn scripts_are_followed_through_manifests_makefiles_and_other_languages() {
    let files = [
        (
            "package.json",
            r#"{"scripts": {"pretest": "make -C t", "start": "node app.js"}}"#,
        ),
        (
            "t/Makefile",
            "include rules.mk\nall: unit\nserve:\n\tnode ../app.js\n",
        ),
        ("t/rules.mk", "RUN := python3\nunit:\n\t@$(RUN) drive.py\n"),
        (
            "t/drive.py",
            "import calc\nsubprocess.run(['sh', 'last'])\n",
        ),
        ("t/last", "sh last\nsh end.sh\n"),
    ];
    let started = "t/Makefile t/GNUmakefile t/rules.mk t/drive.py t/last t/end.sh";
    assert_starts("npm test", &files, started, "app.js t/calc.py");
}

#[test]
fn settings_name_their_set_up_files_and_not_the_code_that_they_cover() {
    let files = [
        (
            "jest.config.js",
            "{ setupFiles: ['<rootDir>/a.js'], collectCoverageFrom: ['src/*'] }",
        ),
        (".mocharc.yml", "require:\n  - ./b\n"),
        (
            "package.json",
            r#"{"exports": {"require": "./index.js"}, "mocha": {"file": "c.js"}}"#,
        ),
    ];
    assert_starts("npm test", &files, "a.js b.js c.js", "src/x.js index.js");
}
