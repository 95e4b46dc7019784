//! One run's journal file: records that are only ever appended, each synced before it counts.
//!
//! The first line names the format. A record is a line of JSON after its CRC-32, and a `patch`
//! record is followed by the original bytes of its files. Reading stops at the first line that
//! fails its checksum, which is where a crash cut the file short.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::disk::{Content, Mode, Write};
use super::{Run, RunState, step};

const MAGIC: &str = "brass-agent journal ";
const FORMAT: &str = "1";
/// Blank space after each patch, so that the short records which end a run fit on a full disk.
const RESERVE: usize = 1024;

pub struct Log {
    pub id: String,
    pub goal: String,
    path: PathBuf,
    at: u64,
    /// Where the next record goes.
    end: u64,
    /// Folders to sync once the file exists.
    unsynced: Vec<PathBuf>,
    /// The patches in force, oldest first.
    applied: Vec<Patch>,
    /// What is left of restored patches: their entries for files that someone else had changed.
    conflicted: Vec<Patch>,
    files: BTreeSet<String>,
    outcome: Option<String>,
    is_restoring: bool,
    is_undoing: bool,
    was_undone: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "kebab-case")]
pub enum Record {
    /// `at` is in seconds since 1970.
    Begun {
        at: u64,
        goal: String,
    },
    Patch(Patch),
    /// All but the oldest `keep` patches were taken back, except in the files of `conflicts`.
    Restored {
        keep: usize,
        conflicts: Vec<String>,
    },
    Settled {
        outcome: String,
    },
    Undoing,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Patch {
    pub files: Vec<Entry>,
    /// The folders that the patch creates.
    pub folders: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// Where in the log the bytes of `before` are.
    #[serde(skip)]
    offset: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub sha256: String,
    size: u64,
    pub mode: Mode,
}

impl Version {
    pub fn of(content: &Content) -> Version {
        Version {
            sha256: digest(&content.bytes),
            size: content.bytes.len() as u64,
            mode: content.mode,
        }
    }
}

pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl Log {
    /// A log whose file appears with its first patch.
    pub fn new(path: PathBuf, id: String, goal: &str, unsynced: Vec<PathBuf>) -> Log {
        Log {
            id,
            goal: goal.into(),
            path,
            at: UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs()),
            end: 0,
            unsynced,
            applied: Vec::new(),
            conflicted: Vec::new(),
            files: BTreeSet::new(),
            outcome: None,
            is_restoring: false,
            is_undoing: false,
            was_undone: false,
        }
    }

    /// `None` for a file that is gone, or was cut short before its first patch.
    pub fn read(path: &Path, id: String) -> Result<Option<Log>> {
        let mut log = Log::new(path.into(), id, "", Vec::new());
        match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file
                .map_err(anyhow::Error::from)
                .and_then(|file| log.replay(file)),
        }
        .with_context(|| format!("cannot read the journal {}", path.display()))?;
        Ok((!log.files.is_empty()).then_some(log))
    }

    pub fn add_patch(&mut self, writes: &[Write], folders: Vec<String>) -> Result<()> {
        let entry = |write: &Write| Entry {
            path: write.path.clone(),
            before: write.before.as_ref().map(Version::of),
            after: write.after.as_ref().map(Version::of),
            offset: 0,
        };
        let record = Record::Patch(Patch {
            files: writes.iter().map(entry).collect(),
            folders,
        });
        let mut bytes = Vec::new();
        if self.end == 0 {
            bytes.extend(format!("{MAGIC}{FORMAT}\n").bytes());
            bytes.extend(encode(&Record::Begun {
                at: self.at,
                goal: self.goal.clone(),
            })?);
        }
        bytes.extend(encode(&record)?);
        let length = bytes.len();
        for original in writes.iter().filter_map(|write| write.before.as_ref()) {
            bytes.extend_from_slice(&original.bytes);
        }
        bytes.resize(bytes.len() + RESERVE, b'\n');
        self.append(&bytes)?;
        self.take_in(record, length);
        Ok(())
    }

    pub fn add(&mut self, record: Record) -> Result<()> {
        if self.end > 0 {
            let bytes = encode(&record)?;
            self.append(&bytes)?;
            self.take_in(record, bytes.len());
        }
        Ok(())
    }

    /// The bytes that a file had before its patch.
    pub fn original(&self, entry: &Entry) -> Result<Option<Content<'static>>> {
        let Some(version) = &entry.before else {
            return Ok(None);
        };
        let read = || {
            let file = File::open(&self.path)?;
            ensure!(
                entry.offset.saturating_add(version.size) <= file.metadata()?.len(),
                "it is cut short"
            );
            let mut bytes = vec![0; usize::try_from(version.size)?];
            file.read_exact_at(&mut bytes, entry.offset)?;
            ensure!(digest(&bytes) == version.sha256, "its checksum is wrong");
            Ok(bytes)
        };
        let bytes = read().with_context(|| {
            format!(
                "the original of {} in {} is damaged; delete that journal to go on without its run",
                entry.path,
                self.path.display()
            )
        })?;
        Ok(Some(Content {
            bytes: bytes.into(),
            mode: version.mode,
        }))
    }

    pub fn applied(&self) -> &[Patch] {
        &self.applied
    }

    /// The patches that an undo takes back, oldest first.
    pub fn undoable(&self) -> impl Iterator<Item = &Patch> {
        self.applied.iter().chain(&self.conflicted)
    }

    pub fn is_undoing(&self) -> bool {
        self.is_undoing
    }

    /// Notes that the files may be half restored from here until the next `restored` record.
    pub fn begin_restoring(&mut self) {
        self.is_restoring = true;
    }

    pub fn is_restoring(&self) -> bool {
        self.is_restoring
    }

    pub fn state(&self) -> RunState {
        match (self.applied.is_empty(), self.conflicted.is_empty()) {
            _ if self.is_undoing => RunState::Open,
            (false, _) if self.outcome.is_none() => RunState::Open,
            (false, _) => RunState::Kept,
            (true, false) => RunState::Conflicted,
            (true, true) if self.was_undone => RunState::Undone,
            (true, true) => RunState::Restored,
        }
    }

    pub fn summary(&self) -> Run {
        Run {
            id: self.id.clone(),
            at: UNIX_EPOCH
                .checked_add(Duration::from_secs(self.at))
                .unwrap_or_else(SystemTime::now),
            goal: self.goal.clone(),
            outcome: self.outcome.clone(),
            files: self.files.iter().cloned().collect(),
            state: self.state(),
        }
    }

    fn replay(&mut self, file: File) -> Result<()> {
        let mut reader = BufReader::new(file);
        let mut line = Vec::new();
        self.end = reader.read_until(b'\n', &mut line)? as u64;
        let first = String::from_utf8_lossy(&line);
        match first
            .strip_prefix(MAGIC)
            .and_then(|rest| rest.strip_suffix('\n'))
        {
            Some(FORMAT) => {}
            Some(other) => bail!(
                "it has format {other}, and this version reads format {FORMAT}; upgrade brass-agent"
            ),
            None => return Ok(()),
        }
        loop {
            line.clear();
            reader.read_until(b'\n', &mut line)?;
            let Some(record) = decode(&line) else {
                return Ok(());
            };
            let read_to = self.end + line.len() as u64;
            self.take_in(record, line.len());
            reader.seek_relative(i64::try_from(self.end - read_to)?)?;
        }
    }

    /// Brings the state up to date with a record of `length` bytes that stands at `end`.
    fn take_in(&mut self, record: Record, length: usize) {
        self.end = self.end.saturating_add(length as u64);
        match record {
            Record::Begun { at, goal } => (self.at, self.goal) = (at, goal),
            Record::Patch(mut patch) => {
                for entry in &mut patch.files {
                    entry.offset = self.end;
                    self.end = self
                        .end
                        .saturating_add(entry.before.as_ref().map_or(0, |version| version.size));
                    self.files.insert(entry.path.clone());
                }
                self.applied.push(patch);
            }
            Record::Restored { keep, conflicts } => {
                let mut left = self.applied.split_off(keep.min(self.applied.len()));
                if self.is_undoing {
                    left.append(&mut self.conflicted);
                }
                let conflicts = BTreeSet::from_iter(conflicts);
                for patch in &mut left {
                    patch.files.retain(|entry| conflicts.contains(&entry.path));
                }
                left.retain(|patch| !patch.files.is_empty());
                self.conflicted.splice(..0, left);
                self.was_undone |= self.is_undoing;
                (self.is_restoring, self.is_undoing) = (false, false);
            }
            Record::Settled { outcome } => self.outcome = Some(outcome),
            Record::Undoing => self.is_undoing = true,
        }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let append = || {
            step()?;
            let file = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .mode(0o600)
                .open(&self.path)?;
            let written = step()
                .and_then(|()| file.write_all_at(bytes, self.end))
                .and_then(|()| file.sync_data());
            if written.is_err() {
                // Gives the space back, and leaves no part of a record to be written over.
                _ = file.set_len(self.end);
            }
            written?;
            for folder in &self.unsynced {
                // Not every file system can sync a folder.
                _ = File::open(folder).and_then(|folder| folder.sync_all());
            }
            io::Result::Ok(())
        };
        append().with_context(|| format!("cannot write the journal {}", self.path.display()))?;
        self.unsynced.clear();
        Ok(())
    }
}

fn encode(record: &Record) -> Result<Vec<u8>> {
    let json = serde_json::to_string(record)?;
    Ok(format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes())).into())
}

fn decode(line: &[u8]) -> Option<Record> {
    let (checksum, json) = str::from_utf8(line)
        .ok()?
        .strip_suffix('\n')?
        .split_once(' ')?;
    if u32::from_str_radix(checksum, 16).ok()? != crc32fast::hash(json.as_bytes()) {
        return None;
    }
    let is_inside = |entry: &Entry| {
        Path::new(&entry.path)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
    };
    serde_json::from_str(json)
        .ok()
        .filter(|record| match record {
            Record::Patch(patch) => patch.files.iter().all(is_inside),
            _ => true,
        })
}
