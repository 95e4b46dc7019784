//! One run's journal file: records that are only ever appended, each synced before it counts.
//!
//! The first line names the format. A record is a line of JSON after its CRC-32, and each content
//! that the run overwrote or wrote stands once in the file, after a `saved` record.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::folders::sync_folder;
use super::ledger::Ledger;
use super::lock::Locked;
use super::record::{JournalRecord, is_damage};
use super::report::PastRun;
use super::step;
use super::version::{RawPath, Version};
use crate::base::stored::sha256;

const MAGIC: &str = "brass-agent journal ";
const HEADER: &str = "brass-agent journal 3\n";
/// Blank space after each step, so that the short records which end a run fit on a full disk.
const RESERVE: usize = 1024;
const BUFFER: usize = 1 << 20;
const ADVICE: &str = "delete that journal to go on without its run";

/// A content that is to be saved.
pub enum Source<'a> {
    Bytes(&'a [u8]),
    /// The part of a file with this offset and size.
    Part(&'a File, u64, u64),
}

impl Source<'_> {
    /// Whether two contents are small and equal.
    pub fn is_known_to_equal(&self, other: &Self) -> bool {
        self.small()
            .is_some_and(|bytes| Some(bytes) == other.small())
    }

    fn small(&self) -> Option<Cow<'_, [u8]>> {
        match *self {
            Self::Bytes(bytes) => Some(bytes.into()),
            Self::Part(file, offset, size) => {
                let mut bytes = vec![0; usize::try_from(size).ok().filter(|&size| size <= BUFFER)?];
                file.read_exact_at(&mut bytes, offset)
                    .ok()
                    .map(|()| bytes.into())
            }
        }
    }
}

pub struct RunLog {
    pub id: String,
    pub ledger: Ledger,
    path: PathBuf,
    /// Only the holder of the file's lock appends to it.
    file: Option<Locked>,
    /// The offset of each saved content, by its digest.
    contents: HashMap<String, u64>,
    /// The offset at which the last record ends.
    end: u64,
    /// The next append: its bytes that have been written from `end` on, and those still to be.
    written: u64,
    buffer: Vec<u8>,
    has_old_header: bool,
    is_torn: bool,
}

impl RunLog {
    /// The log of a new run, in an empty file.
    pub fn begin(path: &Path, id: String, file: Locked, goal: &str) -> Self {
        let mut log = Self::empty(path, id, Some(file));
        log.ledger.at = UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs());
        log.ledger.goal = goal.into();
        log
    }

    /// Returns `None` for a file that is gone, or was cut short before its first step. With the
    /// file's lock, the log can be appended to.
    pub fn read(path: &Path, id: String, lock: Option<Locked>) -> Result<Option<Self>> {
        let mut log = Self::empty(path, id.clone(), None);
        // A run that appends while the log is read can make it look damaged for a moment.
        if log.replay().is_err() {
            log = Self::empty(path, id, None);
            log.replay()
                .with_context(|| format!("cannot read the journal {}", path.display()))?;
        }
        log.file = lock;
        Ok((!log.ledger.changes.is_empty()).then_some(log))
    }

    /// Saves a content, and returns its digest and size. It is durable once the next record has been
    /// added. A large one never is in memory as a whole.
    pub fn save_from(&mut self, source: &Source) -> Result<(String, u64)> {
        match (source.small(), source) {
            (None, &Source::Part(file, offset, size)) => self.save_large(file, offset, size),
            (bytes, _) => {
                let bytes = bytes.unwrap_or_default();
                let digest = sha256(&bytes);
                self.save(&digest, &bytes)
                    .map(|()| (digest, bytes.len() as u64))
            }
        }
    }

    /// The digest is known only at the end, so the record is written after the bytes that follow it.
    fn save_large(&mut self, source: &File, offset: u64, size: u64) -> Result<(String, u64)> {
        let record = |sha256| JournalRecord::Saved { sha256, size }.encode();
        self.push_header()?;
        self.flush(false)?;
        let start = self.size();
        let content_start = start + record(sha256(b""))?.len() as u64;
        let file = self.file.as_ref().context("the journal is not locked")?;
        let copy = || {
            let (mut hasher, mut chunk) = (Sha256::new(), vec![0; BUFFER]);
            for done in (0..size).step_by(BUFFER) {
                chunk.truncate((size - done).min(BUFFER as u64) as usize);
                source.read_exact_at(&mut chunk, offset + done)?;
                hasher.update(&chunk);
                file.write_all_at(&chunk, content_start + done)?;
            }
            let digest = hex::encode(hasher.finalize());
            file.write_all_at(&record(digest.clone())?, start)?;
            io::Result::Ok(digest)
        };
        let digest = copy().inspect_err(|_| drop(file.set_len(start)));
        let digest =
            digest.with_context(|| format!("cannot write the journal {}", self.path.display()))?;
        self.contents.insert(digest.clone(), content_start);
        self.written = content_start + size - self.end;
        Ok((digest, size))
    }

    /// Like [`Self::save_from`], for bytes whose digest is known.
    pub fn save(&mut self, digest: &str, bytes: &[u8]) -> Result<()> {
        if self.contents.contains_key(digest) {
            return Ok(());
        }
        self.push(&JournalRecord::Saved {
            sha256: digest.to_owned(),
            size: bytes.len() as u64,
        })?;
        self.contents.insert(digest.to_owned(), self.size());
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() > BUFFER {
            self.flush(false)?;
        }
        Ok(())
    }

    /// Whether the content is saved. One that cannot be read back is forgotten, so that it is saved
    /// again.
    pub fn holds(&mut self, version: &Version) -> bool {
        let is_sound = self.read_content(version).is_ok();
        if !is_sound {
            self.contents.remove(&version.sha256);
        }
        is_sound
    }

    pub fn add(&mut self, record: JournalRecord) -> Result<()> {
        self.push(&record)?;
        let end = self.size();
        if matches!(record, JournalRecord::Changed(_)) {
            self.buffer.resize(self.buffer.len() + RESERVE, b'\n');
        }
        self.flush(true)?;
        (self.end, self.written) = (end, 0);
        self.ledger.take_in(record);
        Ok(())
    }

    /// Makes what was saved since the last record durable without another record.
    pub fn sync(&mut self) -> Result<()> {
        let end = self.size();
        if end > self.end {
            self.flush(true)?;
            (self.end, self.written) = (end, 0);
        }
        Ok(())
    }

    /// The bytes of a file, or the target of a link, that `path` had.
    pub fn content(&self, path: &RawPath, version: &Version) -> Result<Vec<u8>> {
        let journal = self.path.display();
        self.read_content(version)
            .with_context(|| format!("the copy of {path} in {journal} is damaged; {ADVICE}"))
    }

    pub fn size(&self) -> u64 {
        self.end + self.written + self.buffer.len() as u64
    }

    pub fn summary(&self) -> PastRun {
        let ledger = &self.ledger;
        let entries = ledger.changes.iter().map(|recorded| &recorded.entry);
        let files = entries.filter(|entry| !entry.is_only_folder());
        let paths: BTreeSet<&RawPath> = files.map(|entry| &entry.path).collect();
        PastRun {
            id: self.id.clone(),
            at: UNIX_EPOCH
                .checked_add(Duration::from_secs(ledger.at))
                .unwrap_or_else(SystemTime::now),
            goal: ledger.goal.clone(),
            outcome: ledger.outcome.clone(),
            files: paths.into_iter().map(RawPath::to_string).collect(),
            state: ledger.state(),
            is_uncertain: ledger.changes.iter().any(|it| it.is_uncertain),
        }
    }

    fn empty(path: &Path, id: String, file: Option<Locked>) -> Self {
        Self {
            id,
            ledger: Ledger::default(),
            path: path.into(),
            file,
            contents: HashMap::new(),
            end: 0,
            written: 0,
            buffer: Vec::new(),
            has_old_header: false,
            is_torn: false,
        }
    }

    fn read_content(&self, version: &Version) -> Result<Vec<u8>> {
        let offset = *self
            .contents
            .get(&version.sha256)
            .context("it is missing")?;
        let file = File::open(&self.path)?;
        let is_whole = offset.saturating_add(version.size) <= file.metadata()?.len();
        ensure!(is_whole, "it is cut short");
        let mut bytes = vec![0; usize::try_from(version.size)?];
        file.read_exact_at(&mut bytes, offset)?;
        ensure!(sha256(&bytes) == version.sha256, "its checksum is wrong");
        Ok(bytes)
    }

    fn replay(&mut self) -> Result<()> {
        let mut reader = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            file => BufReader::new(file?),
        };
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line)?;
        let first = String::from_utf8_lossy(&line).into_owned();
        let format = first
            .strip_prefix(MAGIC)
            .and_then(|rest| rest.strip_suffix('\n'));
        match format.and_then(|format| format.parse::<u32>().ok()) {
            Some(format @ (1..=3)) => {
                self.has_old_header = format < 3;
                self.end = line.len() as u64;
                line = self.replay_records(&mut reader)?;
            }
            Some(other) => bail!(
                "it has format {other}, and this version reads formats 1 to 3; upgrade brass-agent"
            ),
            None => {
                let start = first.split('\0').next().unwrap_or_default();
                let is_torn = MAGIC.starts_with(start.trim_end_matches(['1', '2', '3']));
                ensure!(is_torn, "its first line is damaged; {ADVICE}");
            }
        }
        reader.read_to_end(&mut line)?;
        ensure!(
            !is_damage(&line),
            "it is damaged after byte {}; {ADVICE}",
            self.end
        );
        self.is_torn = line.iter().any(|&byte| byte != b'\n');
        Ok(())
    }

    /// Returns the first line that is not a record.
    fn replay_records(&mut self, reader: &mut BufReader<File>) -> Result<Vec<u8>> {
        loop {
            let mut line = Vec::new();
            reader.read_until(b'\n', &mut line)?;
            let Some(record) = JournalRecord::decode(&line) else {
                return Ok(line);
            };
            self.end += line.len() as u64;
            let following = match &record {
                JournalRecord::Saved { sha256, size } => vec![(sha256, *size)],
                JournalRecord::Patch { files, .. } => {
                    let originals = files.iter().filter_map(|entry| entry.before.as_ref());
                    originals.map(|old| (&old.sha256, old.size)).collect()
                }
                _ => Vec::new(),
            };
            for (digest, size) in following {
                reader.seek_relative(i64::try_from(size)?)?;
                self.contents.insert(digest.clone(), self.end);
                self.end += size;
            }
            self.ledger.take_in(record);
        }
    }

    fn push(&mut self, record: &JournalRecord) -> Result<()> {
        self.push_header()?;
        self.buffer.extend(record.encode()?);
        Ok(())
    }

    fn push_header(&mut self) -> Result<()> {
        if self.size() == 0 {
            let (at, goal) = (self.ledger.at, self.ledger.goal.clone());
            self.buffer.extend(HEADER.bytes());
            self.buffer
                .extend(JournalRecord::Begun { at, goal }.encode()?);
        }
        Ok(())
    }

    fn flush(&mut self, syncs: bool) -> Result<()> {
        let file = self.file.as_ref().context("the journal is not locked")?;
        let write = || {
            step()?;
            // The remains of a torn record must not follow a shorter record.
            if self.is_torn {
                file.set_len(self.end)?;
            }
            if self.has_old_header {
                file.write_all_at(HEADER.as_bytes(), 0)?;
            }
            step()?;
            file.write_all_at(&self.buffer, self.end + self.written)?;
            if syncs { file.sync_data() } else { Ok(()) }
        };
        let result = write();
        if result.is_ok() {
            self.written += self.buffer.len() as u64;
            (self.is_torn, self.has_old_header) = (false, false);
            if let Some(folder) = self.path.parent().filter(|_| syncs && self.end == 0) {
                sync_folder(folder);
            }
        } else {
            // Gives the space back, and leaves no part of a record to be written over.
            let _ = file.set_len(self.end);
            self.written = 0;
            self.contents.retain(|_, offset| *offset <= self.end);
        }
        self.buffer.clear();
        result.with_context(|| format!("cannot write the journal {}", self.path.display()))
    }
}
