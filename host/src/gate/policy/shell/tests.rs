use std::fs;
use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::base::Workspace;
use crate::config::Decision::{Allow, Ask, Deny};
use crate::config::Permissions;
use crate::effects::tree::files::Files;
use crate::gate::{Command, Policy};

struct Fixture {
    folder: tempfile::TempDir,
    rules: serde_json::Value,
    is_trusted: bool,
}

impl Fixture {
    fn new(rules: serde_json::Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for file in [
            ".env",
            "a.js",
            "src/b.js",
            "keys/server.pem",
            "odd/--output=x",
        ] {
            let path = folder.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        for (target, link) in [("../.env", "src/link.txt"), ("..", "src/up")] {
            std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
        }
        Self {
            folder,
            rules,
            is_trusted: true,
        }
    }

    fn evaluation(&self, mode: Mode, text: &str) -> Evaluation {
        let permissions: Permissions =
            serde_json::from_value(json!({ "shell": self.rules })).unwrap();
        let workspace = Workspace::alone(self.folder.path().canonicalize().unwrap());
        let scope = ShellScope {
            files: Arc::new(Files::open(&workspace, &[]).unwrap()),
            trusted: if self.is_trusted {
                permissions.shell.clone()
            } else {
                ShellRules::default()
            },
        };
        let detected = ["pytest", "make test"].map(str::to_owned).into_iter();
        Policy::new(mode, &permissions, detected).judge_command(&Command::of_model(text, scope))
    }

    #[track_caller]
    fn expect(&self, mode: Mode, decision: Decision, texts: &[&str]) {
        for text in texts {
            let evaluation = self.evaluation(mode, text);
            assert_eq!(
                evaluation.decision, decision,
                "{mode}: {text}: {}",
                evaluation.rule
            );
        }
    }
}

#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "npm test -- --bail", "cargo test sum", "cargo test -p app -- --nocapture", "go test ./... -run Sum",
    "pytest src/b.js::one -k 'a and not b' -x", "CI=1 npm run test:unit 2>&1 | tail -20",
    "cd src && ls -la; echo $?", "cat a.js src/*.js >/dev/null", "grep -rn '/etc/\\.env$' . --include=*.js",
    "sed -n '5,9p' a.js", "find . -name '*.js' -not -path './x/*' | sort | uniq -c",
    "git log --oneline -5 -- a.js", "git show HEAD~1:a.js", "git diff HEAD@{1}", "ls # rm a.js",
    "if grep -q a a.js; then echo yes; fi", "head -n 5 \\\n a.js",
];

#[rustfmt::skip]
const ACTING: &[&str] = &[
    "touch x", "npm test; touch x", "npm test || touch x", "ls | sh", "(touch x)", "ls\ntouch x",
    "npm test $(ls)", "npm test `ls`", "ls \"$(ls)\"", "cat $HOME/x", "cat ~/x", "cat {.,}env",
    "npm test > x", "ls >> x", "ls >&x", "ls &>/dev/null", "{ ls; } > x", "ls &", "cat <(ls)",
    "PATH=. ls", "NODE_OPTIONS=x npm test", "PATH=.; ls", "for PATH in .; do ls; done", "ls() { true; }; ls",
    "./ls", "/tmp/cat a.js", "npm test --script-shell=x", "npm run lint --prefix ..", "npm run --check",
    "cargo clippy --config x", "cargo clippy --fix", "cargo test --manifest-path ../x", "go test -exec x",
    "pytest -p x", "pytest @x", "pytest ../x", "npm test -- -u", "make test deploy",
    "cat .[e]nv",
    "cat src/up/../x", "cat /etc/hosts", "cat ../x", "ls .*", "cat .git/config", "cd .. && ls", "cd && ls",
    "git show HEAD:absent/.env",
    "sort -o x a.js", "sort --out=x a.js", "cd odd && sort *", "uniq a.js x", "sed -i s/a/b/ a.js",
    "sed -n 'w x' a.js", "find . -delete", "find . -exec ls ';'", "find / -name x", "rg --pre sh x",
    "git diff --output=x", "git diff -U --output=x", "git log --ext-diff", "git -c a=b status",
    "git branch new", "tail -f a.js", "echo 'unclosed",
];

#[rustfmt::skip]
const NAMING_SECRETS: &[&str] = &[
    "cat $'.env'", "cat < .env", "cat .env", "cat '.e'nv", "cat .e\\nv", "cat .e*", "cat keys/*",
    "cat src/link.txt", "cd src && cat link.txt", "grep -e x .env", "grep -f .env a.js", "grep x -- .env",
];

#[test]
fn tests_and_reading_run_in_every_mode_that_runs_commands() {
    let bench = Fixture::new(json!({}));
    for mode in [Mode::Propose, Mode::Write, Mode::Autonomous] {
        bench.expect(mode, Allow, HARMLESS);
    }
    bench.expect(Mode::ReadOnly, Deny, HARMLESS);
    Fixture::new(json!({ "inheritDefaults": false })).expect(Mode::Write, Deny, HARMLESS);
}

#[test]
fn whatever_else_can_act_is_denied_or_in_autonomous_mode_asked_for() {
    let bench = Fixture::new(json!({}));
    bench.expect(Mode::Propose, Deny, ACTING);
    bench.expect(Mode::Write, Deny, ACTING);
    bench.expect(Mode::Autonomous, Ask, ACTING);
    bench.expect(Mode::Autonomous, Deny, NAMING_SECRETS);
}

#[test]
fn propose_mode_runs_no_fixer_and_nothing_that_only_a_users_rule_allows() {
    let bench = Fixture::new(json!({ "allow": ["touch *"] }));
    let writers = &[
        "npm run lint:fix",
        "npm run lint",
        "npm run test:update",
        "touch x",
    ];
    bench.expect(Mode::Propose, Deny, writers);
    bench.expect(Mode::Write, Allow, writers);
}

#[test]
fn a_deny_rule_holds_at_any_depth() {
    #[rustfmt::skip]
    let hidden = &[
        "true && rm x", "ls | (cd src; rm x)", "echo $(rm x)", "echo \"`rm x`\"", "echo ${a:-$(rm x)}",
        "echo $(( $(rm x) ))", "A=$(rm x) ls", "ls > $(rm x)", "/bin/rm x", "r\\m x", "'r'm x", "A=1 rm x",
        "sh -c 'rm x'", "bash -lc \"ls; sh -ec 'rm x'\"", "bash -c '[[ -f x ]] && rm x'", "eval 'rm x'",
        "env A=1 timeout 5 rm x", "ls | xargs -n1 sh -c 'rm x'", "find . -exec rm {} +", "time rm x",
        "sh <<'E'\nrm x\nE\n", "cat <<E\n$(rm x)\nE\n", "for a in b; do rm x; done", "f() { rm x; }",
        "case a in a) rm x;; esac", "if true; then :; else rm x; fi", "trap 'rm x' EXIT", "((rm x))",
        "ls )(",
    ];
    let bench = Fixture::new(json!({ "deny": ["rm *"], "allow": ["*"] }));
    bench.expect(Mode::Autonomous, Deny, hidden);
    bench.expect(
        Mode::Autonomous,
        Allow,
        &["echo rm x", "git commit -m 'rm x'"],
    );
}

#[test]
fn an_untrusted_repositorys_rules_only_tighten() {
    let mut bench = Fixture::new(json!({ "allow": ["touch *"], "ask": ["mv *", "ls*"] }));
    bench.expect(Mode::Write, Allow, &["touch x"]);
    bench.expect(Mode::Write, Ask, &["mv a b", "touch x && ls"]);
    bench.expect(Mode::Write, Deny, &["touch x > y", "mv a b; rm c"]);
    bench.is_trusted = false;
    bench.expect(Mode::Write, Deny, &["touch x", "mv a b"]);
    bench.expect(Mode::Write, Ask, &["ls"]);
}

#[test]
fn deep_or_scrambled_text_is_judged_without_a_crash() {
    let bench = Fixture::new(json!({ "deny": ["rm *"] }));
    for opener in [
        "(", "{ ", "$(", "${a:-", "$( ')' ", "if ", "eval ", "\"$(", "$[", "! ",
    ] {
        let text = opener.repeat(5000) + "rm x";
        bench.expect(Mode::Autonomous, Deny, &[&text]);
    }
    for text in ["ls 99999999999>x", "cat <<'' ", "<<-$(( )"] {
        bench.expect(Mode::Autonomous, Deny, &[text]);
    }
    bench.expect(Mode::Autonomous, Ask, &["ls ~99999999999999999999999"]);
    bench.expect(Mode::Write, Allow, &["grep -n '<<<<<<<' a.js"]);
    #[rustfmt::skip]
    let parts = [
        "ls", " ", "'", "\"", "`", "$(", "${", "$((", "(", ")", "{", "}", "<<", "<<-", "E", "\n", ";", "&", "|",
        ">", "<", "\\", "é", "#", "=", "if ", "then ", "fi", "2", "99999999999", "$", "~", "[[", "]]", "\0",
    ];
    let mut random = fastrand::Rng::with_seed(15);
    for _ in 0..3000 {
        let text: String = (0..random.usize(1..12))
            .map(|_| parts[random.usize(..parts.len())])
            .collect();
        bench.expect(Mode::Autonomous, Deny, &[&format!("rm x\n{text}")]);
    }
}
