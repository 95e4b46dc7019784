//! The interface that scripts and editors rely on: formats, set-up commands and config files.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Model, Output, Project, assert_has, assert_lacks, change_note, swap};

const PACKAGE: &str = r#"{"scripts": {"test": "true", "lint": "true"}}"#;

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
fn events_of_an_apply_come_in_the_documented_order() {
    let mut project = Project::new(&[("note.txt", "old\n")]);
    let patch = project.write_outside("seen.diff", swap("note.txt", "old", "new"));
    let events = project
        .unset("BRASS_LLM_PROVIDER")
        .run(&["--events-json", "--yes", "--apply-patch-file", &patch])
        .json_lines();
    let line = |event: &Value| {
        format!("{} {} {}", event["type"], event["step"], event["phase"]).replace('"', "")
    };
    insta::assert_snapshot!(events.iter().map(line).collect::<Vec<_>>().join("\n"), @r"
    agent.run.started null null
    agent.action.started 1 boot
    agent.approval.requested 1 boot
    agent.approval.resolved 1 boot
    agent.action.completed 1 boot
    agent.observation.recorded 1 validating
    agent.patch.applied 1 validating
    agent.action.started 2 validating
    agent.action.completed 2 validating
    agent.observation.recorded 2 done
    agent.run.completed null done
    ");
    assert!(events.iter().all(|event| event["at"].is_u64()));
    assert_eq!(events[2]["operationHash"].as_str().map(str::len), Some(64));
}

#[test]
fn an_editor_previews_applies_and_reverts_a_long_patch() {
    let long = "a long line ".repeat(200) + "ends";
    let mut project = Project::new(&[("note.txt", "old\n")]);
    project.replying(&change_note("old", &long));
    let proposed = |flags: &[&str]| {
        let last = project
            .run(&[&["--protocol-json", "change\nit"], flags].concat())
            .json_lines()
            .pop()
            .unwrap();
        assert_eq!(
            (&last["protocol"], &last["version"], &last["type"]),
            (&json!("brass-agent"), &json!(1), &json!("final-state"))
        );
        let observations = last["state"]["observations"].as_array().unwrap();
        observations
            .iter()
            .find(|it| it["type"] == "patch.proposed")
            .unwrap()["patch"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_has(&proposed(&[]), "… truncated 1");
    let patch = project.write_outside("seen.diff", proposed(&["--protocol-full-patches"]));
    project
        .run(&[
            "--protocol-json",
            "--apply-patch-file",
            &patch,
            "--yes",
            "apply",
        ])
        .assert_code(0);
    assert_eq!(project.read("note.txt"), long + "\n");
    project
        .run(&[
            "--protocol-json",
            "--rollback-patch-file",
            &patch,
            "--yes",
            "revert",
        ])
        .assert_code(0);
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn ci_exit_codes_follow_the_checks_and_the_proposal() {
    let code = |script, flags: &[&str]| {
        Project::checked_by(script)
            .replying(&change_note("old", "new"))
            .state(flags, "fix it")
            .code
    };
    let both = ["--ci", "--fail-on-patch-proposed"];
    assert_eq!(
        [
            code("true", &["--ci"]),
            code("true", &both),
            code("false", &[]),
            code("false", &both)
        ],
        [0, 2, 0, 1]
    );
}

#[test]
fn a_proposal_is_applied_as_shown_with_no_second_request() {
    let model = Model::saying(&[change_note("old", "new")]);
    let mut project = Project::wanting_new();
    project
        .using(&model)
        .state(&[], "fix it")
        .assert_ends("proposed", 0);
    project.run(&["apply", "--json"]).assert_ends("refused", 1);
    project
        .run(&["apply", "--json", "--yes"])
        .assert_ends("verified", 0);
    assert_eq!(
        (project.read("note.txt").as_str(), model.requests().len()),
        ("new\n", 1)
    );
    assert_has(
        &project.run(&["apply", "--yes"]).assert_code(1).stderr,
        "no proposal",
    );
}

#[test]
fn a_proposal_is_refused_once_its_lines_have_changed() {
    let mut project = Project::wanting_new();
    project
        .replying(&change_note("old", "new"))
        .state(&[], "fix it");
    project.write("note.txt", "mine\n");
    project
        .run(&["apply", "--json", "--yes"])
        .assert_ends("refused", 1);
    assert_eq!(project.read("note.txt"), "mine\n");
}

#[test]
fn keep_brings_back_a_rolled_back_patch() {
    let mut project = Project::wanting_new();
    project
        .replying(&change_note("old", "wrong"))
        .apply("fix it")
        .assert_ends("rolled-back", 1);
    project
        .run(&["apply", "--json", "--yes"])
        .assert_ends("rolled-back", 1);
    project
        .run(&["apply", "--json", "--yes", "--keep"])
        .assert_ends("failing", 1);
    assert_eq!(project.read("note.txt"), "wrong\n");
}

#[test]
fn run_records_of_format_1_still_open() {
    let mut project = Project::wanting_new();
    project
        .replying(&change_note("old", "other"))
        .state(&[], "first");
    let only =
        |folder: std::path::PathBuf| folder.read_dir().unwrap().next().unwrap().unwrap().path();
    let folder =
        only(only(project.home.join(".local/state/brass-agent/repositories")).join("workspaces"));
    let diff = "LS0tIGEvbm90ZS50eHQKKysrIGIvbm90ZS50eHQKQEAgLTEgKzEgQEAKLW9sZAorbmV3Cg==";
    let turn = json!({ "goal": "stored goal", "reply": "stored reply", "result": "stored result" });
    std::fs::write(
        folder.join("proposal.json"),
        json!({ "format": 1, "goal": "stored goal", "diff": diff }).to_string(),
    )
    .unwrap();
    std::fs::write(
        folder.join("conversation.json"),
        json!({ "format": 1, "turns": [turn] }).to_string(),
    )
    .unwrap();

    // The newest run is continued, and the clock may not have moved since the first one.
    let stored = std::fs::File::open(folder.join("conversation.json")).unwrap();
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(1);
    stored.set_modified(later).unwrap();

    let model = Model::saying(&["Fine."]);
    project
        .using(&model)
        .state(&["--continue"], "go on")
        .assert_ends("answered", 0);
    assert_has(&model.sent(), "stored reply");
    project
        .run(&["apply", "--json", "--yes"])
        .assert_ends("verified", 0);

    std::fs::write(folder.join("proposal.json"), r#"{"format": 2}"#).unwrap();
    assert_has(
        &project.run(&["apply"]).assert_code(1).stderr,
        "newer brass-agent",
    );
}

#[test]
fn a_run_is_saved_under_its_goal() {
    let mut project = Project::wanting_new();
    project
        .replying(&change_note("old", "new"))
        .run(&[
            "--save-run",
            "runs",
            "--protocol-full-patches",
            "Fix It, now!",
        ])
        .assert_code(0);
    let mut names: Vec<_> = project
        .dir
        .join("runs")
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    let endings: Vec<_> = names
        .iter()
        .map(|name| name.splitn(3, '-').last().unwrap())
        .collect();
    assert_eq!(
        endings,
        [
            "1-fix-it-now.diff",
            "1-fix-it-now.json",
            "1-fix-it-now.md",
            "1-fix-it-now.patch"
        ]
    );
    assert_has(&project.read(&format!("runs/{}", names[0])), "-old\n+new\n");
    assert_has(
        &project.read(&format!("runs/{}", names[2])),
        "- Goal: Fix It, now!\n",
    );
}

#[test]
fn presets_and_the_language_reach_the_model() {
    let model = Model::saying(&["Bien."]);
    let mut project = Project::new(&[("package.json", PACKAGE)]);
    assert_eq!(
        project
            .using(&model)
            .state(&["--preset", "inspect", "--language", "es"], "")
            .json()["goal"]["mode"],
        "read-only"
    );
    assert_has(&model.sent(), "Spanish");
    assert_eq!(
        project.state(&["--preset", "lint"], "").commands(),
        ["npm test", "npm run lint"]
    );
}

#[test]
fn a_dash_reads_the_goal_from_stdin() {
    let project = Project::new(&[]);
    let mut child = project
        .command(&["--json", "-"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all("\u{feff}two\r\nlines\r\n".as_bytes())
        .unwrap();
    assert_eq!(Output::of(child).json()["goal"]["text"], "two\nlines");
}

#[test]
fn settings_read_alike_however_they_were_saved() {
    let config = "{\r\n  // ours\r\n  \"mode\": \"read-only\",\r\n}\r\n";
    let env = "\r\nexport BRASS_FAKE_LLM_RESPONSE = \"né\"\r\n";
    for save in [utf16, |text: &str| format!("\u{feff}{text}").into_bytes()] {
        let project = Project::new(&[]);
        project.write(".brass-agent.json", save(config));
        project.write(".env", save(env));
        let output = project.state(&[], "look");
        assert_eq!(
            (
                &output.json()["goal"]["mode"],
                &output.observed("llm.response")[0]["content"]
            ),
            (&json!("read-only"), &json!("né"))
        );
    }
}

#[test]
fn usage_errors_exit_1_and_name_the_cause() {
    let project = Project::new(&[("empty.txt", "")]);
    for (args, cause) in [
        (&["--aply", "x"][..], "--apply"),
        (&["--mode", "wrte", "x"], "write"),
        (&[], "no goal"),
        (&["--config", "absent.json", "x"], "absent.json"),
        (&["--cwd", "absent", "x"], "absent"),
        (&["--patch-file", "absent.diff"], "absent.diff"),
        (&["--file", "absent.js", "x"], "absent.js"),
        (&["--provider", "nobody", "x"], "anthropic"),
        (&["--planner", "nobody", "x"], "pipeline"),
        (&["--batch-file", "empty.txt"], "no goal"),
        (&["--shard", "3/2"], "I from 1 to N"),
        (&["udno"], "brass-agent undo"),
    ] {
        assert_has(&project.run(args).assert_code(1).stderr, cause);
    }
}

#[test]
fn a_broken_config_is_located_and_leaves_help_doctor_and_init_working() {
    let project = Project::new(&[(
        ".brass-agent.json",
        "{\n  \"project\": {\n    \"includeLint\": \"yes\"\n  }\n}",
    )]);
    let error = project.run(&["x"]).assert_code(1).stderr.clone();
    assert_has(&error, ".brass-agent.json:3:");
    assert_has(&error, "project.includeLint");
    assert!(
        project
            .run(&["--help"])
            .assert_code(0)
            .stdout
            .starts_with("Examples:")
    );
    assert_has(
        &project.run(&["doctor"]).assert_code(1).stdout,
        "✗ Config: ",
    );
    project.run(&["init", "--force"]).assert_code(0);
    project.run(&["x"]).assert_code(0);
}

#[test]
fn init_trusts_only_what_it_wrote() {
    let project = Project::new(&[("package.json", PACKAGE), (".env.example", "mine\n")]);
    project.run(&["--init", "--init-dry-run"]).assert_code(0);
    assert!(!project.has(".brass-agent.json"));
    let files = project
        .run(&["init", "--json", "--init-profile", "openai-compatible"])
        .json()["files"]
        .clone();
    assert_eq!(
        (&files[0]["status"], &files[2]["status"]),
        (&json!("created"), &json!("skipped"))
    );
    assert_eq!(
        project
            .state(&[], "look")
            .assert_ends("answered", 0)
            .commands(),
        ["npm test", "npm run lint"]
    );

    project.write(
        ".brass-agent.json",
        project
            .read(".brass-agent.json")
            .replace("https://api.openai.com", "http://127.0.0.1:1"),
    );
    project.run(&["init"]).assert_code(0);
    assert_has(
        &project.run(&["look"]).assert_code(1).stderr,
        "brass-agent trust",
    );
}

#[test]
fn doctor_gives_the_fix_for_a_missing_package_manager() {
    let mut project = Project::new(&[("package.json", PACKAGE), ("pnpm-lock.yaml", "")]);
    let report = project
        .set("PATH", "/nowhere")
        .run(&["--doctor", "--json"])
        .assert_code(1)
        .json();
    let message = |id: &str| {
        report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["id"] == id)
            .unwrap()["message"]
            .to_string()
    };
    assert_has(
        &message("workspace.packageManager"),
        "pnpm is not on PATH. Install it",
    );
    assert_has(
        &message("workspace.projectProfile"),
        "likely validation: pnpm test.",
    );
}

#[test]
fn where_describes_the_workspace() {
    let project = Project::new(&[
        ("app/package.json", "{}"),
        ("app/src/a.js", ""),
        ("app/.env", ""),
    ]);
    let found = project.run(&["where", "--json", "--cwd", "app/src"]).json();
    assert_eq!(
        (&found["cwd"], &found["marker"]),
        (&json!(project.dir.join("app")), &json!("package.json"))
    );
    assert_eq!(
        (
            &found["changed"],
            found.get("configPath"),
            &found["envFiles"]
        ),
        (&json!(true), None, &json!([project.dir.join("app/.env")]))
    );
}

#[test]
fn a_closed_pipe_does_not_stop_a_rollback() {
    for format in ["--events-json", "--verbose"] {
        let mut project = Project::wanting_new();
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = project
            .replying(&change_note("old", "wrong"))
            .command(&[format, "--apply", "--yes", "fix it"]);
        let status = command
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status()
            .unwrap();
        assert_eq!(
            (status.code(), project.read("note.txt").as_str()),
            (Some(1), "old\n")
        );
    }
}

#[test]
fn quiet_leaves_the_result_and_verbose_adds_each_read() {
    let project = Project::new(&[("package.json", "{}")]);
    let quiet = project.run(&["--quiet", "look"]);
    assert_eq!(
        (quiet.stderr.as_str(), quiet.stdout.contains("answered")),
        ("", true)
    );
    assert_lacks(&project.run(&["look"]).stderr, "read package.json");
    assert_has(
        &project.run(&["--verbose", "look"]).stderr,
        "read package.json",
    );
}
