//! Several goals in one invocation: in order within a repository, side by side across them.

mod log;
mod summary;

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::Result;
use serde_json::Value;

use super::items::Item;
use super::job::{Job, JobResult};
use crate::base::escapes::strip_escapes;
use crate::base::{Cancel, lock};
use crate::config::{Mode, Restrictions, Settings};
use crate::frontends::invocation::Cli;
use crate::frontends::signals;
use crate::frontends::view::{Console, Format, Sink};
use crate::session::{Outcome, Project};
use log::{BatchLog, LogEntry};
use summary::{ItemStatus, Row};

struct Batch<'a> {
    cli: &'a Cli,
    /// The project of the starting workspace.
    project: &'a Project,
    items: &'a [Item],
    rows: Mutex<Vec<Row<'a>>>,
    log: Option<BatchLog>,
    /// The key of the batch's own model.
    key: Option<String>,
    stops_on_failure: bool,
    is_side_by_side: bool,
    is_stopped: AtomicBool,
    /// The reason why remaining items were not run.
    stop_reason: Mutex<Option<String>>,
    cancel: Cancel,
}

pub fn run(cli: &Cli, project: &Project, items: &[Item], stops_on_failure: bool) -> Result<u8> {
    let flags = &cli.args.batch;
    let path = flags.batch_log.as_ref();
    let opened = path.map(|path| BatchLog::open(&project.settings.workspace.root.join(path)));
    let (log, earlier) = opened.transpose()?.unzip();
    let rows = first_rows(cli, items, earlier.unwrap_or_default(), project);
    let queues = queues(&rows, flags.jobs > 1);
    let workers = queues.len().min(flags.jobs.into());
    let model = project.chosen_model().ok().flatten();
    let batch = Batch {
        cli,
        project,
        items,
        rows: Mutex::new(rows),
        log,
        key: model.and_then(|model| model.settings.key),
        stops_on_failure,
        is_side_by_side: workers > 1,
        is_stopped: AtomicBool::new(false),
        stop_reason: Mutex::default(),
        cancel: signals::defer()?,
    };

    let queue = Mutex::new(queues.into_iter());
    let work = || {
        let places = std::iter::from_fn(|| lock(&queue).next()).flatten();
        places
            .take_while(|_| !batch.is_over())
            .for_each(|place| batch.visit(place));
    };
    thread::scope(|scope| {
        for _ in 1..workers {
            // With fewer threads than asked for, the batch is only slower.
            let _ = thread::Builder::new()
                .stack_size(crate::plugin::STACK_BYTES)
                .spawn_scoped(scope, work);
        }
        work();
    });
    Ok(batch.close())
}

/// An item that ended in an error, as when the model could not be reached, is tried again. So is one
/// that could not write then, and can now.
fn first_rows<'a>(
    cli: &Cli,
    items: &'a [Item],
    mut earlier: HashMap<String, LogEntry>,
    project: &Project,
) -> Vec<Row<'a>> {
    let is_finished = |item: &Item, entry: &LogEntry| {
        let wrote = entry
            .mode
            .map_or(entry.outcome != Outcome::Proposed.to_string(), Mode::writes);
        let writes = || {
            settings_of(cli, project, item)
                .map_or(item.job.mode, |(.., mode)| mode)
                .writes()
        };
        entry.outcome != Outcome::Error.to_string() && !entry.is_unfinished && (wrote || !writes())
    };
    let row = |item: &'a Item| Row {
        job: &item.job,
        goal: strip_escapes(&project.masker().text(&item.job.prompt.goal)).into_owned(),
        status: (earlier
            .remove(&item.key)
            .filter(|entry| is_finished(item, entry)))
        .map_or(ItemStatus::NotReached, ItemStatus::Skipped),
    };
    items.iter().map(row).collect()
}

/// The item's own settings, what they forbid, and the mode that it runs in.
fn settings_of(
    cli: &Cli,
    project: &Project,
    item: &Item,
) -> Result<(Settings, Restrictions, Mode)> {
    let (settings, own) =
        (project.settings).for_item(item.job.workspace.clone(), &cli.sources())?;
    let mode = match item.has_own_mode {
        _ if own.is_read_only => Mode::ReadOnly,
        true => item.job.mode,
        false => settings.config.mode,
    };
    Ok((settings, own, mode))
}

/// Groups the indexes of items that must run one after another. A repository inside another is part of
/// that one's files, so the two never run at once.
fn queues(rows: &[Row], by_repository: bool) -> Vec<Vec<usize>> {
    let checkouts: HashSet<_> = rows
        .iter()
        .map(|row| row.job.workspace.checkout.as_path())
        .collect();
    let (mut queues, mut known) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (place, row) in rows
        .iter()
        .enumerate()
        .filter(|(_, row)| row.entry().is_none())
    {
        let outermost = row
            .job
            .workspace
            .checkout
            .ancestors()
            .filter(|it| checkouts.contains(it))
            .last();
        let key = outermost.filter(|_| by_repository);
        let queue = *known.entry(key).or_insert_with(|| {
            queues.push(Vec::new());
            queues.len() - 1
        });
        queues[queue].push(place);
    }
    queues
}

impl Batch<'_> {
    fn is_over(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed) || self.cancel.is_set()
    }

    fn visit(&self, place: usize) {
        let item = &self.items[place];
        if item.job.needs_model()
            && let Some(stop_reason) = self.project.options.budget.stop_reason(&self.key)
        {
            *lock(&self.stop_reason) = Some(stop_reason);
            return self.is_stopped.store(true, Ordering::Relaxed);
        }
        let heading = self.heading(place);
        if self.is_side_by_side {
            self.announce(&format!("→ {heading}"));
        }
        let (entry, status, was_cut_short) = self.perform(item, place, &heading);
        let mut is_last = self.stops_on_failure && entry.exit_code != 0;
        if let Some(log) = self.log.as_ref().filter(|_| !was_cut_short)
            && let Err(error) = log.append(&entry)
        {
            *lock(&self.stop_reason) = Some(format!("{error:#}."));
            is_last = true;
        }
        self.is_stopped.fetch_or(is_last, Ordering::Relaxed);
        let mut rows = lock(&self.rows);
        rows[place].status = status;
        if self.is_side_by_side {
            let done = rows.iter().filter(|row| row.entry().is_some()).count();
            self.announce(&format!("{done} of {} done", rows.len()));
        }
    }

    fn perform(&self, item: &Item, place: usize, heading: &str) -> (LogEntry, ItemStatus, bool) {
        let (cli, mut job) = (self.cli, item.job.clone());
        let loaded = self.load(item, &mut job);
        let project = loaded.as_ref().unwrap_or(self.project);
        let sink = if self.is_side_by_side {
            Sink::held()
        } else {
            Sink::Direct
        };
        let printer = job.printer(cli.output_options(), project, sink);
        printer.console.heading(heading);
        let known = &self.project.settings.warnings;
        for warning in project
            .settings
            .warnings
            .iter()
            .filter(|it| !known.contains(it))
        {
            printer.console.warn(warning);
        }
        let finished = match &loaded {
            Ok(own) => job.perform(cli, own, &printer, self.cancel.clone()),
            Err(error) => job.give_up(
                cli,
                &printer,
                self.project.masker().text(&format!("{error:#}")),
            ),
        };
        printer.console.release();
        let entry = entry(
            item,
            job.mode,
            lock(&self.rows)[place].goal.clone(),
            &finished,
        );
        let status = ItemStatus::Ran {
            entry: entry.clone(),
            mode: job.mode,
            state: match cli.format() {
                Format::Json => printer.state(&finished.report, true),
                _ => Value::Null,
            },
        };
        let report = &finished.report;
        let is_unfinished = report.was_cancelled || report.usage.was_cut_off;
        (entry, status, is_unfinished && finished.exit_code != 0)
    }

    /// Loads the item's own project, and adjusts `job` to that project's settings.
    fn load(&self, item: &Item, job: &mut Job) -> Result<Project> {
        let (settings, own, mode) = settings_of(self.cli, self.project, item)?;
        job.mode = mode;
        let mut project = self.cli.project_with(settings)?;
        project.options.restrict(&own);
        // An earlier item, or an earlier run of this batch, may have made the branch.
        if let Some(commit) = job
            .prompt
            .commit
            .as_mut()
            .filter(|commit| commit.new_branch.is_some())
            && project
                .current_branch()
                .is_ok_and(|current| current == commit.new_branch)
        {
            commit.new_branch = None;
        }
        Ok(project)
    }

    fn heading(&self, place: usize) -> String {
        let rows = lock(&self.rows);
        let (root, goal) = (&rows[place].job.workspace.root, &rows[place].goal);
        let folder =
            (*root != self.project.settings.workspace.root).then(|| summary::place(root) + ": ");
        let title = goal.lines().next().unwrap_or_default();
        format!(
            "[{}/{}] {}{title}",
            place + 1,
            rows.len(),
            folder.unwrap_or_default()
        )
    }

    /// Prints a line between the outputs of two runs.
    fn announce(&self, text: &str) {
        let console = Console::new(self.cli.output_options().progress(), Sink::held());
        console.remark(text);
        console.release();
    }

    fn close(self) -> u8 {
        let (rows, stop_reason) = (lock(&self.rows), lock(&self.stop_reason));
        let has = |code| {
            rows.iter()
                .filter_map(Row::entry)
                .any(|entry| entry.exit_code == code)
        };
        let worst = if has(1) || stop_reason.is_some() {
            1
        } else {
            2 * u8::from(has(2))
        };
        let exit_code = signals::exit_code().unwrap_or(worst);
        summary::print(self.cli.format(), &rows, exit_code, stop_reason.as_deref());
        exit_code
    }
}

fn entry(
    item: &Item,
    mode: Mode,
    goal: String,
    JobResult { report, exit_code }: &JobResult,
) -> LogEntry {
    let commit = report.commit.as_ref();
    LogEntry {
        item: item.key.clone(),
        cwd: item.job.workspace.root.to_string_lossy().into_owned(),
        goal,
        mode: Some(mode),
        outcome: report.outcome.to_string(),
        proof: report.proof.map(|proof| proof.to_string()),
        exit_code: *exit_code,
        is_unfinished: report.is_unfinished,
        changed_files: report.changed_files.clone(),
        commit: commit.map(|commit| commit.id.clone()),
        branch: commit.and_then(|commit| commit.branch.clone()),
        usage: crate::frontends::legacy_json::usage(report.usage),
        duration_ms: report.duration.as_millis() as u64,
        error: report.error.clone(),
    }
}
