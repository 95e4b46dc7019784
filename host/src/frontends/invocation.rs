//! One invocation: its flags, resolved against files and the environment into sessions and prompts.

use std::io::{IsTerminal, stderr, stdin, stdout};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::args::{CliCommand, Flags};
use super::view::{self, Console, Format, OutputOptions, Sink, Verbosity};
use super::{attachments, signals};
use crate::base::{Workspace, WorkspacePath, normalized};
use crate::config::{Approval, FileChoice, Folders, Mode, ModelChoice, Settings, Sources};
use crate::context::{Scope, describe_error};
use crate::gate::Jobs;
use crate::gate::{Limits, SharedBudget};
use crate::session::{
    CommitRequest, Declined, Extras, Host, OutputSchema, PatchSource, Project, ProjectOptions,
    Prompt, TurnPolicy, Worktrees,
};

pub struct Cli {
    /// With `--keep-jobs`, the run's jobs.
    pub kept_jobs: Option<Arc<Jobs>>,
    pub args: Flags,
    host: Host,
    budget: Arc<SharedBudget>,
}

impl Cli {
    pub fn new(args: Flags) -> Self {
        let budget = SharedBudget::new(args.batch.batch_max_tokens, args.batch.batch_max_cost);
        Self {
            kept_jobs: args.task.keep_jobs.then(Arc::default),
            args,
            budget: Arc::new(budget),
            host: Host::default(),
        }
    }

    pub fn locate(&self) -> Result<(Workspace, Folders)> {
        self.locate_from(&self.start()?)
    }

    pub fn locate_from(&self, start: &Path) -> Result<(Workspace, Folders)> {
        let folders = Folders::locate()?;
        Ok((
            Workspace::find(start, !self.args.place.no_discover_workspace, &folders.home)?,
            folders,
        ))
    }

    pub fn sources(&self) -> Sources {
        let source = |named: &Option<PathBuf>, none: bool| match named {
            Some(path) => FileChoice::Named(path.clone()),
            None if none => FileChoice::None,
            None => FileChoice::Default,
        };
        let place = &self.args.place;
        Sources {
            config: source(&place.config, place.no_config),
            env_file: source(&place.env_file, place.no_env_file),
            trust: self.args.approval.trust,
        }
    }

    pub fn settings(&self) -> Result<Settings> {
        self.settings_at(&self.start()?)
    }

    pub fn settings_at(&self, start: &Path) -> Result<Settings> {
        let (workspace, folders) = self.locate_from(start)?;
        Settings::load(workspace, folders, &self.sources())
    }

    /// Loads the starting workspace, and prints the warnings about its settings.
    pub fn project(&self) -> Result<Project> {
        let project = self.project_with(self.settings()?)?;
        project
            .settings
            .warnings
            .iter()
            .for_each(|warning| view::warning(warning));
        Ok(project)
    }

    pub fn project_with(&self, settings: Settings) -> Result<Project> {
        let options = ProjectOptions {
            approval: self.settled_approval(settings.approval(self.approval_flag())?),
            model: ModelChoice {
                provider: self.args.model.provider.clone(),
                model: self.args.model.model.clone(),
                effort: self.args.model.effort.clone(),
            },
            budget: Arc::clone(&self.budget),
            allowed_hosts: self.args.approval.allowed_hosts.clone(),
            no_sandbox: self.args.approval.no_sandbox,
            checks: self.args.output.checks.clone(),
            kept_jobs: self.kept_jobs.clone(),
        };
        self.host.load(settings, options)
    }

    pub fn mode(&self, project: &Project) -> Mode {
        self.mode_flag().unwrap_or(project.settings.config.mode)
    }

    /// Creates a prompt for the planner from the flags.
    pub fn prompt(&self, project: &Project, goal: &str) -> Result<Prompt> {
        let (files, commit) = (self.args.task.files.iter(), &self.args.commit);
        let files = files.filter(|path| path.as_os_str() != attachments::PIPE);
        let (mut named_files, mut pictures) = (Vec::new(), Vec::new());
        for path in files {
            let cannot = || format!("cannot send --file {}", path.display());
            match attachments::picture(&place_of(project, path), &project.files)
                .with_context(cannot)?
            {
                Some(picture) => pictures.push(picture),
                None => named_files.push(named_file(project, path).with_context(cannot)?),
            }
        }
        Ok(Prompt {
            goal: goal.to_owned(),
            source: PatchSource::Planner,
            if_failing: self.args.batch.if_failing,
            named_files,
            extras: Extras {
                pictures,
                attachments: attachments::read(&self.args.task, &project.files)?,
            },
            planner: self.args.model.planner.clone(),
            language: self.args.model.language,
            requirement: self.args.output.require,
            output_schema: (self.args.output.output_schema.as_ref())
                .map(|path| OutputSchema::load(&place_of(project, path)).map(Arc::new))
                .transpose()
                .context("cannot use --output-schema")?,
            limits: Limits {
                requests: self.args.model.max_steps,
                tokens: self.args.model.max_tokens,
                cost: self.args.model.max_cost,
            },
            attempts: self.args.model.attempts,
            jobs: self.args.batch.jobs.into(),
            commit: (commit.commit || commit.branch.is_some()).then(|| CommitRequest {
                new_branch: commit.branch.clone(),
            }),
        })
    }

    /// What the flags say of each prompt of a chat or an editor. Fails if no turn could run.
    pub fn conversation_prompt(&self, project: &Project) -> Result<Prompt> {
        let prompt = self.prompt(project, "")?;
        project.planner(
            prompt.planner.as_deref(),
            TurnPolicy::INTERACTIVE.default_planner,
        )?;
        project.require_safety()?;
        Ok(prompt)
    }

    pub fn output_options(&self) -> OutputOptions {
        let flags = &self.args.output;
        OutputOptions {
            format: self.format(),
            verbosity: match (flags.quiet, flags.verbose) {
                (true, _) => Verbosity::Quiet,
                (_, true) => Verbosity::Verbose,
                _ => Verbosity::Normal,
            },
            keeps_patches_whole: flags.protocol_full_patches,
        }
    }

    /// A console for a subcommand that prints its own result. It shows only warnings, or every step
    /// with --verbose.
    pub fn side_console(&self) -> Arc<Console> {
        let verbosity = match self.output_options().verbosity {
            Verbosity::Normal => Verbosity::Quiet,
            chosen => chosen,
        };
        Arc::new(Console::new(verbosity, Sink::Direct))
    }

    pub fn mode_flag(&self) -> Option<Mode> {
        self.args
            .task
            .mode
            .or(self.args.task.apply.then_some(Mode::Write))
    }

    pub fn format(&self) -> Format {
        let flags = &self.args.output;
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

    /// Asks before a subcommand changes what is trusted or installed, or restores files. Only a flag
    /// can answer for the user, since the config and the environment apply to runs.
    pub fn confirm(&self, question: &str) -> Result<()> {
        match self.settled_approval(self.approval_flag().unwrap_or_default()) {
            Approval::Approve => Ok(()),
            Approval::Interactive if view::confirm(question, false, &signals::cancel()) => Ok(()),
            Approval::Interactive => bail!(Declined),
            Approval::Auto | Approval::Deny => {
                bail!("nothing was changed: this needs approval. Pass --yes to give it.")
            }
        }
    }

    /// The folder to start from. Only a run or a chat makes a missing worktree.
    fn start(&self) -> Result<PathBuf> {
        let start = self.args.place.cwd.as_deref().unwrap_or(Path::new("."));
        let Some(branch) = &self.args.place.worktree else {
            return Ok(start.to_owned());
        };
        let (workspace, folders) = self.locate_from(start)?;
        let may_make = matches!(self.args.command, None | Some(CliCommand::Chat(_)));
        Worktrees::of(&workspace, &folders)?.enter(branch, may_make, |path| {
            if !self.args.output.quiet {
                view::note(&format!(
                    "made a worktree for {branch} in {}",
                    path.display()
                ));
            }
        })
    }

    pub fn approval_flag(&self) -> Option<Approval> {
        let flags = &self.args.approval;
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
        let has_editor = matches!(self.args.command, Some(CliCommand::Acp));
        match approval {
            Approval::Auto if has_editor || has_person() => Approval::Interactive,
            Approval::Auto => Approval::Deny,
            chosen => chosen,
        }
    }
}

/// Resolves a path against the workspace, like other flags' paths, or else against the starting
/// folder.
fn place_of(project: &Project, path: &Path) -> PathBuf {
    let Workspace { root, start, .. } = &project.settings.workspace;
    let base = if root.join(path).exists() {
        root
    } else {
        start
    };
    normalized(&base.join(path))
}

fn named_file(project: &Project, path: &Path) -> Result<WorkspacePath> {
    let (name, files) = (
        project.settings.workspace.way_to(&place_of(project, path)),
        &project.files,
    );
    let scope = Scope::new(files.clone(), &project.settings.config.context);
    (files.resolve(&name).and_then(|file| files.read_text(&file)))
        .map_err(|error| anyhow!("it {}", describe_error(&scope, name.as_str(), &error)))?;
    Ok(name)
}
