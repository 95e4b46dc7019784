//! The end of a batch: a table for a person, or one object for a program.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::log::LogEntry;
use crate::base::escapes::strip_escapes;
use crate::config::Mode;
use crate::frontends::cli::job::Job;
use crate::frontends::legacy_json::without_nulls;
use crate::frontends::view::{self, Format, counted};

const MAX_GOAL_COLUMNS: usize = 32;
const SHORT_ID: usize = 7;

pub struct Row<'a> {
    pub job: &'a Job,
    /// The goal, masked.
    pub goal: String,
    pub status: ItemStatus,
}

pub enum ItemStatus {
    NotReached,
    /// The log has this item's result from an earlier run.
    Skipped(LogEntry),
    Ran {
        entry: LogEntry,
        mode: Mode,
        /// The run's state, kept only for `--json`.
        state: Value,
    },
}

impl Row<'_> {
    pub fn entry(&self) -> Option<&LogEntry> {
        match &self.status {
            ItemStatus::Skipped(entry) | ItemStatus::Ran { entry, .. } => Some(entry),
            ItemStatus::NotReached => None,
        }
    }

    /// The item's number and folder, as in "3 (shop)".
    pub fn name(&self) -> String {
        format!("{} ({})", self.job.number, place(&self.job.workspace.root))
    }
}

/// Prints the summary. `stop_reason` says why some items were not run, if a limit or a refused key was
/// the cause.
pub fn print(format: Format, rows: &[Row], exit_code: u8, stop_reason: Option<&str>) {
    let count = |is: fn(&Row) -> bool| rows.iter().filter(|row| is(row)).count();
    let total = rows.len();
    let done = count(|row| row.entry().is_some());
    let failed = count(|row| row.entry().is_some_and(|entry| entry.exit_code != 0));
    let skipped = count(|row| matches!(row.status, ItemStatus::Skipped(_)));
    let unreached = || rows.iter().filter(|row| row.entry().is_none());
    let listed = |row: &Row| json!({ "index": row.job.number - 1, "cwd": cwd(row) });
    let summary = without_nulls(json!({
        "total": total,
        "completed": done,
        "failed": failed,
        "exitCode": exit_code,
        "stoppedEarly": done < total,
        "skipped": Some(skipped).filter(|&count| count > 0),
        "stoppedBecause": stop_reason,
        "notReached": stop_reason.map(|_| unreached().map(listed).collect::<Value>()),
    }));
    match format {
        Format::Events => {}
        Format::Protocol => view::json_line(&crate::frontends::legacy_json::protocol_message(
            "batch-summary",
            "summary",
            summary,
        )),
        Format::Json => {
            let results: Vec<_> = rows.iter().filter_map(result).collect();
            view::json(&json!({ "type": "batch", "summary": summary, "results": results }));
        }
        Format::Human => {
            view::say(&format!("\n{}", table(rows)));
            let mut parts = vec![format!(
                "{} of {total} run, {failed} failed",
                done - skipped
            )];
            parts.extend((skipped > 0).then(|| format!("{skipped} done earlier")));
            parts.extend((done < total).then(|| format!("{} not run", total - done)));
            parts.extend(usage(rows));
            view::say(&parts.join(", "));
        }
    }
    if let Some(stop_reason) = stop_reason {
        let names: Vec<_> = unreached().map(Row::name).collect();
        let names = (!names.is_empty()).then(|| format!(" Not reached: {}.", names.join(", ")));
        view::error(&format!("{stop_reason}{}", names.unwrap_or_default()));
    }
}

/// The folder relative to the current one, or its name if it is the current one.
pub fn place(root: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let near = root
        .strip_prefix(&here)
        .ok()
        .filter(|below| below.file_name().is_some());
    let name = near.or(root.file_name().map(Path::new)).unwrap_or(root);
    strip_escapes(&name.to_string_lossy()).replace('\n', " ")
}

fn cwd(row: &Row) -> String {
    row.job.workspace.root.to_string_lossy().into_owned()
}

fn result(row: &Row) -> Option<Value> {
    let ItemStatus::Ran { entry, mode, state } = &row.status else {
        return None;
    };
    Some(json!({
        "index": row.job.number - 1,
        "goal": row.goal,
        "cwd": cwd(row),
        "mode": mode,
        "exitCode": entry.exit_code,
        "state": state,
    }))
}

/// Formats the rows, without the columns that are empty in all of them.
fn table(rows: &[Row]) -> String {
    let headings = [
        "#",
        "OUTCOME",
        "PROOF",
        "EXIT",
        "TIME",
        "CHANGED",
        "COMMIT",
        "WORKSPACE",
        "GOAL",
    ];
    let cells: Vec<_> = rows.iter().map(cells).collect();
    let is_used = |column: &usize| cells.iter().any(|row| !row[*column].is_empty());
    let used: Vec<_> = (0..headings.len()).filter(is_used).collect();
    let headings: Vec<_> = used.iter().map(|&column| headings[column]).collect();
    let pick = |row: &[String; 9]| used.iter().map(|&column| row[column].clone()).collect();
    view::table(&headings, cells.iter().map(pick))
}

fn cells(row: &Row) -> [String; 9] {
    let of = |cell: fn(&LogEntry) -> Option<String>| row.entry().and_then(cell).unwrap_or_default();
    let goal = row.goal.lines().next().unwrap_or_default();
    [
        row.job.number.to_string(),
        row.entry()
            .map_or("not run", |entry| &entry.outcome)
            .to_owned(),
        of(|entry| entry.proof.clone()),
        of(|entry| Some(entry.exit_code.to_string())),
        match &row.status {
            ItemStatus::Ran { entry, .. } => {
                view::duration(Duration::from_millis(entry.duration_ms))
            }
            ItemStatus::Skipped(_) => "earlier".to_owned(),
            ItemStatus::NotReached => String::new(),
        },
        of(|entry| {
            let count = entry.changed_files.len();
            (count > 0).then(|| counted(count, "file"))
        }),
        of(|entry| Some(entry.commit.as_ref()?.chars().take(SHORT_ID).collect())),
        place(&row.job.workspace.root),
        console::truncate_str(goal, MAX_GOAL_COLUMNS, "…").into_owned(),
    ]
}

/// The tokens and cost of this run of the batch, where the servers reported them.
fn usage(rows: &[Row]) -> Vec<String> {
    let sum = |field: &str| -> f64 {
        let ran = rows
            .iter()
            .filter(|row| matches!(row.status, ItemStatus::Ran { .. }));
        ran.filter_map(|row| row.entry()?.usage[field].as_f64())
            .sum()
    };
    let (tokens, cost) = (sum("inputTokens") + sum("outputTokens"), sum("cost"));
    let tokens = (tokens > 0.0).then(|| format!("{tokens} tokens"));
    (tokens
        .into_iter()
        .chain((cost > 0.0).then(|| format!("cost {cost:.4}"))))
    .collect()
}
