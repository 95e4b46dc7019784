//! `--batch-log`: one JSON line for each finished item, so that a batch which is run again can skip
//! the item.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::lock;
use crate::effects::tree::journal::sync_folder;

const FORMAT: u32 = 1;
/// The start of every entry. It cannot occur within a JSON string, where its quotes would be escaped.
const OPENING: &str = "{\"format\":";

pub struct BatchLog {
    path: PathBuf,
    file: Mutex<File>,
}

/// One item's result. Its text is masked.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LogEntry {
    /// A digest of what the item asked, independent of its place in the list.
    pub item: String,
    pub cwd: String,
    pub goal: String,
    /// The mode that the item ran in. Release 1.1.0 did not record it.
    pub mode: Option<crate::config::Mode>,
    pub outcome: String,
    pub proof: Option<String>,
    pub exit_code: u8,
    /// Whether an error or a limit ended the run after it had changed files.
    #[serde(
        default,
        rename = "unfinished",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_unfinished: bool,
    pub changed_files: Vec<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub usage: Value,
    pub duration_ms: u64,
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct LogLine<T> {
    format: u32,
    #[serde(flatten)]
    entry: T,
}

impl BatchLog {
    /// Opens the log, and returns it with the latest entry of each item.
    pub fn open(path: &Path) -> Result<(Self, HashMap<String, LogEntry>)> {
        let cannot_use = || format!("cannot use {} as the batch's log", path.display());
        let mut options = File::options();
        let options = options.read(true).append(true).create(true);
        let mut file = (path.parent().map_or(Ok(()), std::fs::create_dir_all))
            .and_then(|()| options.open(path))
            .with_context(cannot_use)?;
        ensure!(
            file.metadata()?.is_file(),
            "{}: it is not a regular file",
            cannot_use()
        );
        let (entries, is_torn) = read(BufReader::new(&file)).with_context(cannot_use)?;
        if is_torn {
            file.write_all(b"\n").with_context(cannot_use)?;
        }
        // The folder is synced so that the file's name survives a crash too.
        path.parent().into_iter().for_each(sync_folder);
        let log = Self {
            path: path.to_owned(),
            file: Mutex::new(file),
        };
        Ok((log, entries))
    }

    /// Appends with a single write, so that the lines of shards which share a file do not mix.
    pub fn append(&self, entry: &LogEntry) -> Result<()> {
        let line = serde_json::to_string(&LogLine {
            format: FORMAT,
            entry,
        })? + "\n";
        let mut file = lock(&self.file);
        (file
            .write_all(line.as_bytes())
            .and_then(|()| file.sync_data()))
        .with_context(|| format!("cannot write to {}", self.path.display()))
    }
}

/// Returns the entries, and whether the last line lacks its line feed.
fn read(mut reader: impl BufRead) -> Result<(HashMap<String, LogEntry>, bool)> {
    let (mut entries, mut bytes, mut is_torn) = (HashMap::new(), Vec::new(), false);
    for number in 1.. {
        bytes.clear();
        if reader.read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        is_torn = !bytes.ends_with(b"\n");
        let line = String::from_utf8_lossy(&bytes);
        let found = parse(line.trim_start_matches('\u{feff}').trim());
        for entry in found.with_context(|| format!("line {number}"))? {
            entries.insert(entry.item.clone(), entry);
        }
    }
    Ok((entries, is_torn))
}

/// A kill can tear a line, and concatenating logs then joins the next to it.
fn parse(line: &str) -> Result<Vec<LogEntry>> {
    if let Ok(whole) = serde_json::from_str(line) {
        return Ok(vec![entry_of(whole)?]);
    }
    let mut pieces = line.split(OPENING);
    if !OPENING.starts_with(pieces.next().unwrap_or_default()) {
        bail!("this is no entry of a batch log. Give --batch-log a new file.");
    }
    let whole = |piece| serde_json::from_str(&format!("{OPENING}{piece}")).ok();
    pieces.filter_map(whole).map(entry_of).collect()
}

fn entry_of(line: Value) -> Result<LogEntry> {
    ensure!(
        line["format"].as_u64() <= Some(FORMAT.into()),
        "a newer brass-agent wrote this. Upgrade to read it."
    );
    let line: LogLine<LogEntry> = serde_json::from_value(line)
        .context("this is no entry of a batch log. Give --batch-log a new file")?;
    Ok(line.entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = r#"{"format":1,"item":"a","cwd":"/r","goal":"né {\"format\":","outcome":"verified","proof":"fixed","exitCode":0,"changedFiles":["x"],"commit":null,"branch":null,"usage":{},"durationMs":1,"error":null}"#;

    fn items(log: &[u8]) -> Vec<String> {
        let mut items: Vec<_> = read(log).unwrap().0.into_keys().collect();
        items.sort();
        items
    }

    #[test]
    fn a_log_of_format_1_that_is_torn_at_any_byte_loses_only_that_entry() {
        let named = |name: &str| LINE.replace("\"a\"", &format!("\"{name}\""));
        for length in 0..LINE.len() {
            let first = format!("\u{feff}{}\r\n\r\n", named("first"));
            let next = named("next");
            let log = [
                first.as_bytes(),
                &LINE.as_bytes()[..length],
                next.as_bytes(),
            ];
            assert_eq!(items(&log.concat()), ["first", "next"], "{length}");
            assert_eq!(items(&log[..2].concat()), ["first"], "{length}");
        }
    }

    #[test]
    fn a_log_of_release_1_1_is_read() {
        let path = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/fixtures/stored-1.1.0/batch-log.jsonl"
        );
        assert_eq!(items(&std::fs::read(path).unwrap()), ["fad03b5122df445c-1"]);
    }

    #[test]
    fn another_file_or_a_newer_log_is_refused() {
        for (text, fix) in [
            ("fix the tests\n", "a new file"),
            ("{\"goals\": []}\n", "a new file"),
            (&LINE.replace(":1,\"item", ":2,\"item"), "Upgrade"),
        ] {
            let error = format!("{:#}", read(text.as_bytes()).err().unwrap());
            assert!(
                error.starts_with("line 1") && error.contains(fix),
                "{error}"
            );
        }
    }
}
