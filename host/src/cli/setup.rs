//! Resolves flags, files and the environment into settings and an agent.

use std::io::{IsTerminal, stderr, stdin, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::args::Cli;
use super::output::{self, Format};
use crate::config::{
    Approval, Folders, Mode, ModelFlags, Settings, Source, Sources, Workspace, relative,
};
use crate::effects::files::{FileError, Files, normalized};
use crate::gate::Limits;
use crate::run::{Agent, Options};

impl Cli {
    pub fn locate(&self) -> Result<(Workspace, Folders)> {
        let folders = Folders::locate()?;
        let start = self.place.cwd.as_deref().unwrap_or(Path::new("."));
        Ok((
            Workspace::find(start, !self.place.no_discover_workspace, &folders.home)?,
            folders,
        ))
    }

    pub fn sources(&self) -> Sources {
        let source = |named: &Option<PathBuf>, none: bool| match named {
            Some(path) => Source::Named(path.clone()),
            None if none => Source::None,
            None => Source::Usual,
        };
        let place = &self.place;
        Sources {
            config: source(&place.config, place.no_config),
            env_file: source(&place.env_file, place.no_env_file),
            trust: self.approval.trust,
        }
    }

    pub fn settings(&self) -> Result<Settings> {
        let (workspace, folders) = self.locate()?;
        Settings::load(workspace, folders, &self.sources())
    }

    /// Prints the warnings about the set-up.
    pub fn agent(&self) -> Result<Agent> {
        let agent = self.agent_with(self.settings()?)?;
        agent
            .settings
            .warnings
            .iter()
            .for_each(|warning| output::warning(warning));
        Ok(agent)
    }

    pub fn agent_with(&self, settings: Settings) -> Result<Agent> {
        let options = Options {
            approval: self.settled_approval(settings.approval(self.approval_flag())?),
            model: ModelFlags {
                provider: self.model.provider.clone(),
                model: self.model.model.clone(),
            },
            planner: self.model.planner.clone(),
            limits: Limits {
                requests: self.model.max_steps,
                tokens: self.model.max_tokens,
            },
            language: self.model.language,
            named_files: self
                .task
                .files
                .iter()
                .map(|path| named_file(&settings, path))
                .collect::<Result<_>>()?,
            follows_up: self.task.follows_up,
            no_sandbox: self.approval.no_sandbox,
            ci: self.output.ci,
            fail_on_proposal: self.output.fail_on_patch_proposed,
        };
        Agent::new(settings, options)
    }

    pub fn mode_flag(&self) -> Option<Mode> {
        self.task.mode.or(self.task.apply.then_some(Mode::Write))
    }

    pub fn format(&self) -> Format {
        let flags = &self.output;
        let named = [
            (flags.json, Format::Json),
            (flags.events_json, Format::Events),
            (flags.protocol_json, Format::Protocol),
        ];
        named
            .into_iter()
            .find_map(|(is_set, format)| is_set.then_some(format))
            .unwrap_or(Format::Human)
    }

    /// For subcommands that change what is trusted or installed, or restore files. Only a flag
    /// answers for the user here, since the config and the environment speak of runs.
    pub fn confirm(&self, question: &str) -> Result<()> {
        match self.settled_approval(self.approval_flag().unwrap_or_default()) {
            Approval::Approve => Ok(()),
            Approval::Interactive if output::confirm(question, false) => Ok(()),
            Approval::Interactive => bail!("nothing was changed."),
            Approval::Auto | Approval::Deny => {
                bail!("nothing was changed: this needs approval. Pass --yes to give it.")
            }
        }
    }

    fn approval_flag(&self) -> Option<Approval> {
        let flags = &self.approval;
        flags
            .approval
            .or(flags.yes.then_some(Approval::Approve))
            .or(flags.no_input.then_some(Approval::Deny))
    }

    fn settled_approval(&self, approval: Approval) -> Approval {
        let has_person = || {
            self.format() == Format::Human
                && stdin().is_terminal()
                && (stderr().is_terminal() || stdout().is_terminal())
        };
        match approval {
            Approval::Auto if has_person() => Approval::Interactive,
            Approval::Auto => Approval::Deny,
            chosen => chosen,
        }
    }
}

/// Relative to the workspace like other flags' paths, or else to the starting folder.
fn named_file(settings: &Settings, path: &Path) -> Result<String> {
    let Workspace { root, start, .. } = &settings.workspace;
    let base = if root.join(path).exists() {
        root
    } else {
        start
    };
    let name = relative(&normalized(&base.join(path)), root);
    let files = Files::open(&settings.workspace, &settings.protected_paths())?;
    let read = files
        .resolve(&name)
        .and_then(|resolved| files.read_text(&resolved));
    read.map_err(|error: FileError| anyhow::anyhow!("it {error}"))
        .with_context(|| format!("cannot send --file {}", path.display()))?;
    Ok(name)
}
