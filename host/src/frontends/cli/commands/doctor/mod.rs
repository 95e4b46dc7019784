//! `doctor`: checks the set-up without running a check or calling a model.

mod guidance;
mod project;
mod sandbox;
mod tools;

use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::detect;
use crate::config::{Settings, Sources};
use crate::frontends::invocation::Cli;
use crate::frontends::legacy_json::without_nulls;
use crate::frontends::view;
use crate::session::{NO_MODEL, Project};

/// The variants are ordered from the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Severity {
    Skip,
    Ok,
    Warn,
    Fail,
}

#[derive(Serialize)]
struct Finding {
    id: &'static str,
    label: &'static str,
    status: Severity,
    message: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

pub fn run(cli: &Cli) -> Result<u8> {
    let (workspace, folders) = cli.locate()?;
    let load = |sources: &Sources| {
        cli.project_with(Settings::load(workspace.clone(), folders.clone(), sources)?)
    };
    // With a broken config the other checks are still worth having.
    let (project, broken) = match load(&cli.sources()) {
        Ok(project) => (project, None),
        Err(error) => (load(&Sources::NONE)?, Some(format!("{error:#}"))),
    };
    let (profiles, checks, mut packages) = detect::detect_all(cli, &project, "")?;
    let project = &project;

    let mut findings = Findings::default();
    findings.workspace(project, &profiles, &checks);
    findings.programs(project, &profiles, &checks);
    findings.dependencies(&mut packages, &profiles);
    findings.settings(cli, project, broken);
    findings.model(project);
    findings.protection(project);
    findings.guidance(project);
    findings.tools(project);
    let Findings(mut findings) = findings;
    for finding in &mut findings {
        finding.message = project.masker().text(&finding.message);
    }

    let status = findings
        .iter()
        .map(|finding| finding.status)
        .max()
        .unwrap_or(Severity::Ok);
    let config = project
        .settings
        .config_path
        .as_ref()
        .map(|path| path.to_string_lossy());
    let root = workspace.root.to_string_lossy();
    if cli.args.output.json {
        let report = json!({
            "generatedAt": humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            "cwd": root,
            "configPath": config,
            "repoRoot": workspace.checkout.to_string_lossy(),
            "status": status,
            "checks": findings,
        });
        view::json(&without_nulls(report));
    } else {
        view::say(&format!(
            "brass-agent doctor\nworkspace: {root}\nconfig: {}\nstatus: {status}",
            config.as_deref().unwrap_or("none")
        ));
        for finding in findings
            .iter()
            .filter(|finding| finding.status != Severity::Skip || cli.args.output.verbose)
        {
            let mark = ['-', '✓', '!', '✗'][finding.status as usize];
            let message = finding.message.replace('\n', " ");
            view::say_wrapped(&format!("{mark} {}: {message}", finding.label));
        }
    }
    Ok(u8::from(status == Severity::Fail))
}

impl Findings {
    fn add(
        &mut self,
        id: &'static str,
        label: &'static str,
        (status, message): (Severity, impl Into<String>),
    ) {
        self.0.push(Finding {
            id,
            label,
            status,
            message: message.into(),
        });
    }

    fn settings(&mut self, cli: &Cli, project: &Project, broken: Option<String>) {
        let settings = &project.settings;
        let files = [
            Some(settings.folders.user_config()).filter(|path| path.exists()),
            settings.config_path.clone(),
        ];
        let files: Vec<_> = files
            .iter()
            .flatten()
            .map(|path| path.to_string_lossy())
            .collect();
        self.add(
            "config",
            "Config",
            match broken {
                Some(error) => (Severity::Fail, error),
                None if !settings.warnings.is_empty() => {
                    (Severity::Warn, settings.warnings.join(" "))
                }
                None if files.is_empty() => {
                    (Severity::Ok, "none, so the defaults apply".to_owned())
                }
                None => (Severity::Ok, files.join(", ")),
            },
        );
        let loaded: Vec<_> = settings
            .env_files
            .iter()
            .map(|path| path.to_string_lossy())
            .collect();
        self.add(
            "envFile",
            "Env file",
            match &cli.args.place.env_file {
                _ if !loaded.is_empty() => (Severity::Ok, loaded.join(", ")),
                Some(path) if !settings.workspace.root.join(path).is_file() => (
                    Severity::Fail,
                    format!(
                        "{} does not exist. Create it, or drop --env-file.",
                        path.display()
                    ),
                ),
                _ => (Severity::Skip, "none".to_owned()),
            },
        );
    }

    fn model(&mut self, project: &Project) {
        self.add(
            "llm",
            "Model",
            match project.chosen_model() {
                Ok(Some(chosen)) => {
                    let model = chosen.settings;
                    let name = format!("{} {}", model.provider, model.model);
                    let mut text = name.trim_end().to_owned();
                    text.extend(model.public_address().map(|to| format!(" at {to}")));
                    text.extend((model.key).map(|_| format!(", key from {}", model.key_variable)));
                    (Severity::Ok, text)
                }
                Ok(None) => (Severity::Warn, NO_MODEL.to_owned()),
                Err(error) => (Severity::Warn, format!("{error:#}")),
            },
        );
    }

    fn protection(&mut self, project: &Project) {
        let settings = &project.settings;
        self.sandbox(project);

        let undo = if project.hears_writes() {
            (Severity::Ok, "knows which files a command wrote".to_owned())
        } else {
            let text = "compares checkpoints, so a file that you save while a command runs may be taken for the command's. Use --worktree to work at the same time.";
            (Severity::Warn, text.to_owned())
        };
        self.add("undo", "Undo", undo);

        let review = |status, withheld| {
            (
                status,
                format!("not trusted: {withheld}. Review it with `brass-agent trust`."),
            )
        };
        self.add(
            "trust",
            "Trust",
            match (
                settings.trust.withheld(true),
                settings.trust.withheld(false),
            ) {
                (Some(withheld), _) => review(Severity::Fail, withheld),
                (None, Some(withheld)) => review(Severity::Warn, withheld),
                (None, None) if !settings.trust.covers_scripts() => (
                    Severity::Ok,
                    "no setting needs it. Without it, commands have package caches of their own and no registry logins".to_owned(),
                ),
                (None, None) => (Severity::Ok, "granted".to_owned()),
            },
        );

        let (built_in, added): (Vec<_>, Vec<_>) = project
            .plugins
            .all()
            .iter()
            .partition(|plugin| plugin.is_built_in());
        let broken = added
            .iter()
            .find_map(|plugin| Some((plugin, plugin.verify().err()?)));
        self.add(
            "plugins",
            "Plugins",
            match broken {
                Some((plugin, error)) => (
                    Severity::Fail,
                    format!(
                        "{plugin}: {error:#} Or run `brass-agent plugin remove {}`.",
                        plugin.manifest.name
                    ),
                ),
                None => (
                    Severity::Ok,
                    format!("{} built in, {} added", built_in.len(), added.len()),
                ),
            },
        );
    }
}
