//! Runs a goal, a patch file or a kept proposal, and hands batches on.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::CommandFactory;

use super::args::Cli;
use super::batch;
use super::output::{self, Printer, Sink};
use crate::config::{BatchFile, ItemFields, Mode, PatchFileMode, Preset, Workspace, text};
use crate::effects::interrupt;
use crate::gate::Supplied;
use crate::run::{Agent, Memory, Report, Request, Source};

const MAX_GOAL_BYTES: u64 = 1 << 20;
const MAX_PATCH_FILE_BYTES: u64 = 64 << 20;

/// A request, and where its record is to be saved.
pub struct Job {
    pub request: Request,
    pub save_folder: Option<PathBuf>,
}

pub fn run(cli: &Cli) -> Result<u8> {
    let agent = cli.agent()?;
    let typed = typed_item(cli)?;
    let config = &agent.settings.config.batch;
    let is_typed = typed.goal.is_some() || typed.preset.is_some() || typed.patch_file.is_some();
    let batch = match &cli.batch.batch_file {
        Some(path) => BatchFile::read(&agent.settings.workspace.root.join(path))?,
        None if is_typed => {
            ensure!(
                cli.batch.shard.is_none(),
                "--shard divides a batch. Give it one with --batch-file."
            );
            return run_alone(
                cli,
                &agent,
                &job(&agent, 1, &ItemFields::default(), &typed)?,
            );
        }
        None if config.goals.is_empty() => {
            output::say(Cli::command().render_help().to_string().trim_end());
            anyhow::bail!(
                "there is no goal. Give one, such as: brass-agent \"fix the failing tests\""
            );
        }
        None => BatchFile {
            goals: config.goals.clone(),
            stop_on_failure: None,
        },
    };

    let flags = &cli.batch;
    let flag = (flags.batch_stop_on_failure || flags.batch_continue_on_failure)
        .then_some(flags.batch_stop_on_failure);
    let stops_on_failure = flag
        .or(batch.stop_on_failure)
        .or(config.stop_on_failure)
        .unwrap_or(cli.output.ci);
    let defaults = ItemFields {
        goal: None,
        ..typed
    };
    let share = batch
        .goals
        .iter()
        .enumerate()
        .filter(|(index, _)| flags.shard.is_none_or(|shard| shard.holds(*index)));
    let jobs = share
        .map(|(index, item)| {
            job(&agent, index + 1, &item.0, &defaults)
                .with_context(|| format!("batch item {}", index + 1))
        })
        .collect::<Result<Vec<_>>>()?;
    begin(cli, &agent, &jobs)?;
    Ok(batch::run(cli, &agent, &jobs, stops_on_failure))
}

pub fn apply_proposal(cli: &Cli, keep: bool) -> Result<u8> {
    let agent = cli.agent()?;
    let workspace = agent.settings.workspace.clone();
    let (goal, supplied) = Memory::new(&agent.settings.folders, &workspace).proposal()?;
    let save_folder = cli
        .output
        .save_run
        .as_ref()
        .map(|folder| workspace.root.join(folder));
    let mode = cli.mode_flag().unwrap_or(Mode::Write);
    let request = Request {
        number: 1,
        goal,
        mode,
        workspace,
        source: Source::Proposal { supplied, keep },
    };
    run_alone(
        cli,
        &agent,
        &Job {
            request,
            save_folder,
        },
    )
}

/// Runs one job and prints its result.
pub fn perform(agent: &Agent, job: &Job, printer: Arc<Printer>) -> Report {
    let mut report = agent
        .run(&job.request, printer.clone())
        .unwrap_or_else(|error| agent.report_unstarted(&job.request, &error));
    printer.report(&report, &job.request);
    if let Some(folder) = &job.save_folder
        && let Err(error) = printer.save(folder, &report)
    {
        printer.error(&format!("{error:#}"));
        report.exit_code = report.exit_code.max(1);
    }
    report
}

fn run_alone(cli: &Cli, agent: &Agent, job: &Job) -> Result<u8> {
    begin(cli, agent, std::slice::from_ref(job))?;
    let printer = Arc::new(Printer::new(cli, &agent.redactor, Sink::Direct));
    let report = perform(agent, job, Arc::clone(&printer));
    if cli.output.json {
        output::json(&printer.presented(report.state(), false));
    }
    Ok(report.exit_code)
}

fn begin(cli: &Cli, agent: &Agent, jobs: &[Job]) -> Result<()> {
    let needs_model = jobs.iter().any(|job| job.request.needs_model());
    agent.check_setup(needs_model)?;
    let why = agent
        .settings
        .choose_provider(&agent.options.model)
        .and_then(|choice| choice.picked_because);
    if let (true, false, Some(why)) = (needs_model, cli.output.quiet, why)
        && let Some((_, model)) = agent.provider()?
    {
        output::note(&format!(
            "using {} with model {}, since {why}",
            model.provider, model.model
        ));
    }
    interrupt::defer_signals().context("cannot watch for signals")
}

/// What the flags and the goal's words ask for, in the shape of a batch item.
fn typed_item(cli: &Cli) -> Result<ItemFields> {
    let task = &cli.task;
    let mut goal = cli.goal.join(" ");
    if goal == "-" {
        let mut bytes = Vec::new();
        std::io::stdin()
            .take(MAX_GOAL_BYTES + 1)
            .read_to_end(&mut bytes)
            .context("cannot read the goal from stdin")?;
        ensure!(
            bytes.len() as u64 <= MAX_GOAL_BYTES,
            "the goal is larger than the limit of 1 MiB. Put long material in a file and name it with --file."
        );
        goal = text::decode(&bytes)
            .context("the goal on stdin is not text")?
            .replace("\r\n", "\n");
        ensure!(!goal.trim().is_empty(), "stdin held no goal.");
    }
    let writes_file = task
        .apply_patch_file
        .as_ref()
        .or(task.rollback_patch_file.as_ref());
    Ok(ItemFields {
        goal: Some(goal.trim().to_owned()).filter(|goal| !goal.is_empty()),
        preset: task.preset,
        mode: cli.mode_flag(),
        cwd: None,
        patch_file: writes_file.or(task.patch_file.as_ref()).cloned(),
        patch_file_mode: task
            .rollback_patch_file
            .as_ref()
            .map(|_| PatchFileMode::Rollback),
        save_run_dir: cli.output.save_run.clone(),
    })
}

/// Fields that `item` lacks come from `flags`.
fn job(agent: &Agent, number: usize, item: &ItemFields, flags: &ItemFields) -> Result<Job> {
    let settings = &agent.settings;
    let in_root = |path: &PathBuf| settings.workspace.root.join(path);
    let preset = item.preset.or(flags.preset);
    let is_reversed =
        item.patch_file_mode.or(flags.patch_file_mode) == Some(PatchFileMode::Rollback);
    let source = match item.patch_file.as_ref().or(flags.patch_file.as_ref()) {
        Some(path) => Source::PatchFile(Supplied {
            diff: read_patch_file(&in_root(path))?,
            is_reversed,
        }),
        None => Source::Planner,
    };
    let fallback = preset.map_or(
        if is_reversed {
            "Revert the supplied patch."
        } else {
            "Apply the supplied patch."
        },
        Preset::goal,
    );
    let inspects = (preset == Some(Preset::Inspect)).then_some(Mode::ReadOnly);
    let request = Request {
        number,
        goal: item
            .goal
            .clone()
            .or(flags.goal.clone())
            .unwrap_or_else(|| fallback.to_owned()),
        mode: item
            .mode
            .or(flags.mode)
            .or(inspects)
            .unwrap_or(settings.config.mode),
        workspace: match &item.cwd {
            // A folder that is missing fails its own run, not the whole batch.
            Some(folder) => {
                Workspace::find(folder, false, &settings.folders.home).unwrap_or_else(|_| {
                    Workspace::alone(std::path::absolute(folder).unwrap_or_else(|_| folder.clone()))
                })
            }
            None => settings.workspace.clone(),
        },
        source,
    };
    Ok(Job {
        request,
        save_folder: item
            .save_run_dir
            .as_ref()
            .or(flags.save_run_dir.as_ref())
            .map(in_root),
    })
}

/// A diff is bytes, in whatever encoding the patched files have. Only UTF-16, which PowerShell's
/// `>` writes, is an encoding of the patch file itself.
fn read_patch_file(path: &Path) -> Result<Vec<u8>> {
    let bytes = text::read_bytes(path, MAX_PATCH_FILE_BYTES)?;
    let is_utf16 = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    Ok(is_utf16
        .then(|| text::decode(&bytes))
        .flatten()
        .map_or(bytes, String::into_bytes))
}
