//! Runs a goal, a patch file or a stored proposal, and passes batches to `batch`.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use clap::CommandFactory;

use super::batch;
use super::items::Items;
use super::job::Job;
use crate::base::decoding;
use crate::config::{Approval, BatchFile, ItemFields, Mode, PatchFileMode};
use crate::frontends::args::Flags;
use crate::frontends::invocation::Cli;
use crate::frontends::view::{self, Sink};
use crate::frontends::{attachments, chat, signals};
use crate::session::{Project, TurnPolicy};

const MAX_GOAL_BYTES: u64 = 1 << 20;

pub fn run(cli: &Cli) -> Result<u8> {
    if let Some(name) = cli
        .args
        .similar_subcommand
        .as_ref()
        .filter(|_| !cli.args.output.quiet)
    {
        view::note(&format!(
            "Taken as a goal. For the command, begin with it: brass-agent {name} [OPTIONS]"
        ));
    }
    let (project, flags) = (&cli.project()?, &cli.args.batch);
    let (template, typed) = (Job::new(cli, project, "")?, typed_item(cli)?);
    let mut items = Items::new(&project.settings, &typed, &template);
    let config = &project.settings.config.batch;
    let batch = match &flags.batch_file {
        Some(path) => BatchFile::read(&project.settings.workspace.root.join(path))?,
        None if typed.stated_goal().is_some() || typed.patch_file.is_some() => {
            if let Some(flag) = flags.only_for_batches() {
                bail!("{flag} is for a batch. Give it one with --batch-file.");
            }
            let mut job = items.make(1, &ItemFields::default())?.job;
            // Standard input may hold the answers to questions instead.
            if job.needs_model() && (project.options.approval != Approval::Interactive) {
                job.prompt
                    .extras
                    .attachments
                    .extend(attachments::offered_pipe()?);
            }
            return run_alone(cli, project, &job);
        }
        None if config.goals.is_empty() && chat::is_possible(cli) => {
            return chat::start(cli, project.clone(), template.resume.clone(), None);
        }
        None if config.goals.is_empty() => {
            view::say(Flags::command().render_help().to_string().trim_end());
            bail!("there is no goal. Give one, such as: brass-agent \"fix the failing tests\"");
        }
        None => BatchFile {
            goals: config.goals.clone(),
            stop_on_failure: None,
        },
    };
    if typed.goal.is_some() && batch.goals.iter().all(|it| it.0.stated_goal().is_some()) {
        view::warning("the typed goal is not used, since each item of the batch has its own.");
    }

    ensure!(
        cli.args.place.worktree.is_none() || batch.goals.iter().all(|it| it.0.cwd.is_none()),
        "--worktree is for one repository, and the batch's items name their own folders. Use --branch."
    );
    let flag = (flags.batch_stop_on_failure || flags.batch_continue_on_failure)
        .then_some(flags.batch_stop_on_failure);
    let stops_on_failure = flag
        .or(batch.stop_on_failure)
        .or(config.stop_on_failure)
        .unwrap_or(cli.args.output.ci);
    let mut share = Vec::new();
    for (index, item) in batch.goals.iter().enumerate() {
        // Another shard's item is built too, so that duplicates are numbered alike, but its errors
        // are ignored.
        let made = items.make(index + 1, &item.0);
        if flags.shard.is_none_or(|shard| shard.holds(index)) {
            let mut item = made.with_context(|| format!("batch item {}", index + 1))?;
            // In a batch, --jobs counts repositories.
            item.job.prompt.jobs = 1;
            share.push(item);
        }
    }
    check_setup(
        cli,
        project,
        &Vec::from_iter(share.iter().map(|item| &item.job)),
    )?;
    batch::run(cli, project, &share, stops_on_failure)
}

pub fn apply_proposal(cli: &Cli, keep: bool) -> Result<u8> {
    let project = &cli.project()?;
    let (goal, source, resume) = project.proposals().last(keep)?;
    let mut job = Job::new(cli, project, &goal)?;
    (job.mode, job.prompt.source, job.resume) =
        (cli.mode_flag().unwrap_or(Mode::Write), source, resume);
    run_alone(cli, project, &job)
}

fn run_alone(cli: &Cli, project: &Project, job: &Job) -> Result<u8> {
    check_setup(cli, project, &[job])?;
    let cancel = signals::defer()?;
    let printer = job.printer(cli.output_options(), project, Sink::Direct);
    let finished = job.perform(cli, project, &printer, cancel);
    if cli.args.output.json {
        view::json(&printer.state(&finished.report, false));
    }
    Ok(finished.exit_code)
}

/// Finds what is wrong with the set-up before anything runs.
fn check_setup(cli: &Cli, project: &Project, jobs: &[&Job]) -> Result<()> {
    project.require_safety()?;
    ensure!(
        jobs.is_empty()
            || jobs
                .iter()
                .any(|job| job.prompt.commit.is_none() || job.mode.writes()),
        "there would be nothing to commit, since no file may be written. Pass --apply."
    );
    if let Some(job) = jobs.iter().find(|job| job.needs_model()) {
        project.planner(
            job.prompt.planner.as_deref(),
            TurnPolicy::UNATTENDED.default_planner,
        )?;
        let Some(chosen) = project.chosen_model()? else {
            return Ok(());
        };
        project.options.budget.require_prices(&chosen.settings)?;
        let choice = project.settings.choose_provider(&project.options.model);
        if let Some(why) = choice.and_then(|choice| choice.picked_because)
            && !cli.args.output.quiet
        {
            let (provider, model) = (&chosen.settings.provider, &chosen.settings.model);
            view::note(&format!("using {provider} with model {model}, since {why}"));
        }
    }
    Ok(())
}

/// What the flags and the goal's words ask for, in the shape of a batch item.
fn typed_item(cli: &Cli) -> Result<ItemFields> {
    let task = &cli.args.task;
    let mut goal = cli.args.goal.join(" ");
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
        goal = decoding::decode(&bytes)
            .with_context(|| {
                format!(
                    "the goal on stdin {}. Send it as UTF-8.",
                    decoding::NOT_TEXT
                )
            })?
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
        save_run_dir: cli.args.output.save_run.clone(),
    })
}
