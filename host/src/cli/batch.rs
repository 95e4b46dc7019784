//! Several goals in one invocation: in order within a repository, side by side across them.

use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::args::Cli;
use super::goal::{self, Job};
use super::output::{self, Format, Printer, Sink};
use crate::effects::interrupt;
use crate::gate::{Outcome, lock};
use crate::run::Agent;

/// Every `count`-th item, from the `number`-th on.
#[derive(Clone, Copy)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    pub fn holds(self, index: usize) -> bool {
        index % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.split_once('/').and_then(|(number, count)| {
            Some(Self {
                number: number.parse().ok()?,
                count: count.parse().ok()?,
            })
        });
        parsed
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N with I from 1 to N, such as 1/4")
    }
}

struct Row<'a> {
    job: &'a Job,
    outcome: Outcome,
    exit_code: u8,
    duration: Duration,
    /// Kept only for `--json`.
    state: Value,
}

pub fn run(cli: &Cli, agent: &Agent, jobs: &[Job], stops_on_failure: bool) -> u8 {
    let lanes = lanes(jobs, cli.batch.jobs > 1);
    let workers = lanes.len().min(cli.batch.jobs.into());
    let (queue, rows, is_stopped) = (
        Mutex::new(lanes.into_iter()),
        Mutex::new(Vec::new()),
        AtomicBool::new(false),
    );
    let work = || {
        for (place, job) in std::iter::from_fn(|| lock(&queue).next()).flatten() {
            if is_stopped.load(Ordering::Relaxed) || interrupt::signal().is_some() {
                return;
            }
            let sink = if workers > 1 {
                Sink::held()
            } else {
                Sink::Direct
            };
            let row = run_item(
                cli,
                agent,
                job,
                &format!("[{}/{}]", place + 1, jobs.len()),
                sink,
            );
            is_stopped.fetch_or(stops_on_failure && row.exit_code != 0, Ordering::Relaxed);
            lock(&rows).push(row);
        }
    };
    thread::scope(|scope| {
        // With fewer threads than asked for, the batch is only slower.
        (1..workers).for_each(|_| {
            drop(
                thread::Builder::new()
                    .stack_size(8 << 20)
                    .spawn_scoped(scope, work),
            )
        });
        work();
    });

    let mut rows = std::mem::take(&mut *lock(&rows));
    rows.sort_by_key(|row| row.job.request.number);
    let has = |code| rows.iter().any(|row| row.exit_code == code);
    let exit_code = interrupt::signal()
        .map_or(if has(1) { 1 } else { 2 * u8::from(has(2)) }, |signal| {
            128 + signal as u8
        });
    print_summary(
        &Printer::new(cli, &agent.redactor, Sink::Direct),
        cli.format(),
        &rows,
        jobs.len(),
        exit_code,
    );
    exit_code
}

/// The jobs that must run one after another, each with its place among all.
fn lanes(jobs: &[Job], by_repository: bool) -> Vec<Vec<(usize, &Job)>> {
    let mut lanes: Vec<Vec<(usize, &Job)>> = Vec::new();
    for (place, job) in jobs.iter().enumerate() {
        let shares_lane = |lane: &&mut Vec<(usize, &Job)>| {
            !by_repository
                || lane[0].1.request.workspace.repository == job.request.workspace.repository
        };
        match lanes.iter_mut().find(shares_lane) {
            Some(lane) => lane.push((place, job)),
            None => lanes.push(vec![(place, job)]),
        }
    }
    lanes
}

fn run_item<'a>(cli: &Cli, agent: &Agent, job: &'a Job, label: &str, sink: Sink) -> Row<'a> {
    let printer = Arc::new(Printer::new(cli, &agent.redactor, sink));
    printer.heading(&format!(
        "{label} {}",
        job.request.goal.lines().next().unwrap_or_default()
    ));
    let report = goal::perform(agent, job, Arc::clone(&printer));
    let state = if cli.output.json {
        printer.presented(report.state(), true)
    } else {
        Value::Null
    };
    let row = Row {
        job,
        outcome: report.outcome,
        exit_code: report.exit_code,
        duration: report.duration,
        state,
    };
    printer.release();
    row
}

fn print_summary(printer: &Printer, format: Format, rows: &[Row], total: usize, exit_code: u8) {
    let failed = rows.iter().filter(|row| row.exit_code != 0).count();
    let summary = json!({ "total": total, "completed": rows.len(), "failed": failed, "exitCode": exit_code, "stoppedEarly": rows.len() < total });
    match format {
        Format::Events => {}
        Format::Protocol => printer.protocol_message("batch-summary", "summary", summary),
        Format::Json => {
            let result = |row: &Row| {
                let request = &row.job.request;
                let cwd = request.workspace.root.to_string_lossy();
                json!({ "index": request.number - 1, "goal": printer.clean(&request.goal), "cwd": cwd, "mode": request.mode, "exitCode": row.exit_code, "state": row.state })
            };
            output::json(
                &json!({ "type": "batch", "summary": summary, "results": rows.iter().map(result).collect::<Vec<_>>() }),
            );
        }
        Format::Human => {
            let cells = rows.iter().map(|row| {
                let request = &row.job.request;
                let folder = request
                    .workspace
                    .root
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy();
                let goal = printer.clean(request.goal.lines().next().unwrap_or_default());
                let goal = console::truncate_str(&goal, 32, "…").into_owned();
                vec![
                    request.number.to_string(),
                    row.outcome.to_string(),
                    row.exit_code.to_string(),
                    output::duration(row.duration),
                    folder.into_owned(),
                    goal,
                ]
            });
            output::say(&format!(
                "\n{}",
                output::table(
                    &["#", "OUTCOME", "EXIT", "TIME", "WORKSPACE", "GOAL"],
                    cells
                )
            ));
            let skipped = if rows.len() < total {
                format!(", {} not run", total - rows.len())
            } else {
                String::new()
            };
            output::say(&format!(
                "{} of {total} run, {failed} failed{skipped}",
                rows.len()
            ));
        }
    }
}
