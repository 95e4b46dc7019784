//! `init`: a short config that works at once, and a few files to start from.

use std::fs;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::detect;
use crate::base::CONFIG_NAMES;
use crate::config::{Settings, Sources};
use crate::contract::project::{CommandKind, Profile};
use crate::effects::process;
use crate::frontends::args::{InitFlags, InitProfile};
use crate::frontends::invocation::Cli;
use crate::frontends::view;
use crate::verify::Packages;

const ENV_EXAMPLE: &str = "\
# Copy one line to .brass-agent.env, fill it in, and keep that file out of version control.
ANTHROPIC_API_KEY=
OPENAI_API_KEY=
GEMINI_API_KEY=
BRASS_LLM_API_KEY=
";

const GUIDE: &str = "\
# brass-agent in this project

```sh
brass-agent doctor                     # check the set-up
brass-agent detect                     # see how the project is checked
brass-agent \"fix the failing tests\"    # propose a patch
brass-agent apply                      # write and check it
brass-agent undo                       # take it back
brass-agent --batch-file brass-agent.batch.json
```
";

pub fn run(cli: &Cli, flags: &InitFlags) -> Result<u8> {
    // The config that is there may be the broken one that --force is to replace.
    let (workspace, folders) = cli.locate()?;
    let project = cli.project_with(Settings::load(workspace, folders, &Sources::NONE)?)?;
    let (workspace, folders) = (&project.settings.workspace, &project.settings.folders);
    let (_, _, mut packages) = detect::detect_all(cli, &project, "")?;
    let profile = runnable_profile(&mut packages);
    let profile = profile.as_ref();

    // A second config beside the project's own would hide it.
    let config_name = CONFIG_NAMES
        .into_iter()
        .find(|name| workspace.root.join(name).exists())
        .unwrap_or(CONFIG_NAMES[0]);
    let starters = [
        (
            config_name,
            format!("{:#}\n", config(profile, flags.init_profile)),
        ),
        ("brass-agent.batch.json", format!("{:#}\n", batch(profile))),
        (".env.example", ENV_EXAMPLE.to_owned()),
        ("BRASS_AGENT.md", GUIDE.to_owned()),
    ];
    let (mut files, mut lines) = (Vec::new(), Vec::new());
    for (name, text) in starters {
        let path = workspace.root.join(name);
        let (mark, status) = match (path.symlink_metadata().is_ok(), flags.force) {
            (false, _) => ('✓', "created"),
            (true, true) => ('!', "overwritten"),
            (true, false) => ('-', "skipped"),
        };
        if status != "skipped" && !flags.init_dry_run {
            // The file is removed first, so that a link is replaced and not written through.
            let _ = fs::remove_file(&path);
            let written = fs::File::create_new(&path)
                .and_then(|mut file| std::io::Write::write_all(&mut file, text.as_bytes()));
            written.with_context(|| format!("cannot write {}", path.display()))?;
            if name == config_name {
                Settings::trust_text(workspace, folders, &path, &text)?;
            }
        }
        lines.push(match status {
            "created" if flags.init_dry_run => format!("- would create {name}"),
            "overwritten" if flags.init_dry_run => format!("! would overwrite {name}"),
            _ => format!("{mark} {status} {name}"),
        });
        files.push(json!({ "path": path.to_string_lossy(), "relativePath": name, "status": status, "bytes": text.len() }));
    }

    let key_step = match flags.init_profile {
        InitProfile::Default => Some("export ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY"),
        InitProfile::Anthropic => Some("export ANTHROPIC_API_KEY"),
        InitProfile::Google => Some("export GEMINI_API_KEY"),
        InitProfile::OpenaiCompatible => Some("export BRASS_LLM_API_KEY"),
        InitProfile::Fake => None,
    };
    let steps: Vec<_> = key_step
        .into_iter()
        .chain([
            "brass-agent doctor",
            "brass-agent \"fix the failing tests\"",
        ])
        .collect();
    let (root, name) = (
        workspace.root.to_string_lossy(),
        flags.init_profile.to_string(),
    );
    if cli.args.output.json {
        view::json(
            &json!({ "cwd": root, "profile": name, "dryRun": flags.init_dry_run, "files": files, "nextSteps": steps }),
        );
    } else {
        let title = if flags.init_dry_run {
            "brass-agent init (dry run: nothing was written)"
        } else {
            "brass-agent init"
        };
        view::say(&format!(
            "{title}\nworkspace: {root}\nprofile: {name}\n{}\nnext steps:\n  {}",
            lines.join("\n"),
            steps.join("\n  ")
        ));
    }
    Ok(0)
}

/// The workspace's first profile, without the type checks and linters that are not installed. A check
/// that is switched on and cannot start would keep every patch from being verified.
fn runnable_profile(packages: &mut Packages) -> Option<Profile> {
    let package = packages
        .at(&packages.workspace().folder())
        .into_iter()
        .next()?;
    let needs = packages.needs(Some(&package));
    let mut profile = package.profile;
    profile.commands.retain(|command| {
        let folder = packages.workspace().checkout.join(&command.directory);
        let is_installed = |name| process::find_program(name, &folder, &needs).is_some();
        let words: Vec<_> = command.argv.iter().map(String::as_str).collect();
        let can_start = match words[..] {
            ["uv" | "poetry", "run", ref rest @ ..] => rest
                .iter()
                .find(|word| !word.starts_with('-'))
                .is_some_and(|&tool| is_installed(tool)),
            _ => is_installed(words[0]),
        };
        can_start || command.kind == CommandKind::Test
    });
    Some(profile)
}

fn config(profile: Option<&Profile>, provider: InitProfile) -> Value {
    let mut config = json!({
        "project": { "includeTypecheck": has(profile, CommandKind::Typecheck), "includeLint": has(profile, CommandKind::Lint), "maxValidationCommands": 3 },
    });
    if let Some(manager) = profile
        .filter(|profile| profile.stack == "node")
        .and_then(|profile| profile.package_manager.as_ref())
    {
        config["project"]["packageManager"] = json!(manager);
    }
    config["llm"] = match provider {
        InitProfile::Default => return config,
        InitProfile::Anthropic | InitProfile::Google => json!({ "provider": provider.to_string() }),
        InitProfile::OpenaiCompatible => {
            json!({ "provider": provider.to_string(), "endpoint": "https://api.openai.com/v1/chat/completions", "apiKeyEnv": "BRASS_LLM_API_KEY" })
        }
        InitProfile::Fake => {
            json!({ "provider": "fake", "fakeResponse": "A scripted reply. Set llm.provider to ask a real model." })
        }
    };
    config
}

fn batch(profile: Option<&Profile>) -> Value {
    let presets = [
        ("typecheck", CommandKind::Typecheck),
        ("lint", CommandKind::Lint),
        ("fix-tests", CommandKind::Test),
    ];
    let fixes = presets
        .into_iter()
        .filter(|(_, kind)| has(profile, *kind))
        .map(|(preset, _)| json!({ "preset": preset, "mode": "propose" }));
    let goals: Vec<_> = [json!({ "preset": "inspect", "mode": "read-only" })]
        .into_iter()
        .chain(fixes)
        .collect();
    json!({ "stopOnFailure": false, "goals": goals })
}

fn has(profile: Option<&Profile>, kind: CommandKind) -> bool {
    profile.is_some_and(|profile| profile.commands.iter().any(|command| command.kind == kind))
}
