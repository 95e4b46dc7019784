//! The old contents of the files that a running command writes.
//!
//! A spool is a file with a line that names the command, and then for each write a line, the old
//! bytes and a CRC-32 of both. It is locked while the command runs and removed once the journal has
//! its changes, so a spool that is not locked belongs to a run that was killed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::effects::tree::command::RunningCommand;
use crate::effects::tree::journal::{Locked, RawPath, create_synced_folder, sync_folder};
use crate::effects::tree::root::FileStat;

const EXTENSION: &str = "writes";
const CHUNK: usize = 256 << 10;
/// A sync for each of a thousand files would slow the command many times over.
const SYNC_INTERVAL: Duration = Duration::from_millis(100);

pub struct Spool {
    pub file: Locked,
    path: PathBuf,
    end: u64,
    synced_at: Option<Instant>,
    has_unsynced_content: bool,
}

/// What a path held when a write to it was heard.
#[derive(Clone, Serialize, Deserialize)]
pub struct Original {
    pub path: RawPath,
    /// The status, or `None` if nothing was there.
    pub stat: Option<FileStat>,
    pub is_ignored: bool,
    /// The size of the content, or `None` if it could not be saved.
    pub size: Option<u64>,
    /// The offset of the content in the spool.
    #[serde(skip)]
    pub offset: u64,
}

impl Spool {
    pub fn create(state: &Path, command: &RunningCommand) -> anyhow::Result<Self> {
        create_synced_folder(state)?;
        let path = state.join(format!("{:016x}.{EXTENSION}", fastrand::u64(..)));
        let file = Locked::wait_for(Locked::options().create_new(true).open(&path)?)?;
        let line = serde_json::to_string(command)? + "\n";
        let spool = Self {
            file,
            path,
            end: line.len() as u64,
            synced_at: None,
            has_unsynced_content: false,
        };
        match spool.file.write_all_at(line.as_bytes(), 0) {
            Ok(()) => Ok(spool),
            Err(error) => {
                spool.remove();
                Err(error.into())
            }
        }
    }

    /// The spools of the runs that were killed during a command, each with what it holds.
    pub fn abandoned(state: &Path) -> impl Iterator<Item = (Self, RunningCommand, Vec<Original>)> {
        let paths = fs::read_dir(state)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let spools = paths.filter(|path| path.extension().is_some_and(|it| it == EXTENSION));
        spools.filter_map(|path| {
            let file = Locked::options()
                .open(&path)
                .and_then(Locked::take)
                .ok()??;
            // The lock may have come free because its run had just removed the file.
            let (command, originals) = read(&file).filter(|_| path.exists())?;
            let spool = Self {
                file,
                path,
                end: 0,
                synced_at: None,
                has_unsynced_content: false,
            };
            Some((spool, command, originals))
        })
    }

    pub fn size(&self) -> u64 {
        self.end
    }

    /// Appends `original` with its content, and sets its offset.
    pub fn add(&mut self, original: &mut Original, content: impl Read) -> io::Result<()> {
        let written = self.append(original, content);
        if written.is_err() {
            let _ = self.file.set_len(self.end);
        }
        self.end = written?;
        self.has_unsynced_content |= original.size.is_some_and(|size| size > 0);
        self.sync_if_due()
    }

    pub fn has_unsynced_content(&self) -> bool {
        self.has_unsynced_content
    }

    pub fn sync_if_due(&mut self) -> io::Result<()> {
        if self.has_unsynced_content
            && self
                .synced_at
                .is_none_or(|at| at.elapsed() >= SYNC_INTERVAL)
        {
            self.has_unsynced_content = false;
            self.file.sync_data()?;
            if self.synced_at.replace(Instant::now()).is_none() {
                self.path.parent().into_iter().for_each(sync_folder);
            }
        }
        Ok(())
    }

    /// Needs no sync: should a power cut bring the spool back, `undo` only has more to ask about.
    pub fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }

    /// Returns the new end.
    fn append(&self, original: &mut Original, mut content: impl Read) -> io::Result<u64> {
        let mut buffer = (serde_json::to_string(original)? + "\n").into_bytes();
        original.offset = self.end + buffer.len() as u64;
        let (mut at, mut left, mut checksum) = (
            self.end,
            original.size.unwrap_or(0),
            crc32fast::Hasher::new(),
        );
        loop {
            let (start, count) = (buffer.len(), left.min(CHUNK as u64));
            buffer.resize(start + count as usize, 0);
            content.read_exact(&mut buffer[start..])?;
            checksum.update(&buffer);
            left -= count;
            if left == 0 {
                buffer.extend(checksum.finalize().to_le_bytes());
                self.file.write_all_at(&buffer, at)?;
                return Ok(at + buffer.len() as u64);
            }
            self.file.write_all_at(&buffer, at)?;
            at += buffer.len() as u64;
            buffer.clear();
        }
    }
}

/// Stops at the first entry that is not whole. Its write was never let through.
fn read(file: &File) -> Option<(RunningCommand, Vec<Original>)> {
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    let mut at = reader.read_until(b'\n', &mut line).ok()? as u64;
    let command = serde_json::from_slice(&line).ok()?;
    let next = || {
        line.clear();
        at += reader.read_until(b'\n', &mut line).ok()? as u64;
        let original = Original {
            offset: at,
            ..serde_json::from_slice(&line).ok()?
        };
        let (mut checksum, mut stored) = (crc32fast::Hasher::new(), [0; 4]);
        checksum.update(&line);
        let mut content = (&mut reader).take(original.size.unwrap_or(0));
        while let bytes @ [_, ..] = content.fill_buf().ok()? {
            checksum.update(bytes);
            let count = bytes.len();
            content.consume(count);
        }
        reader.read_exact(&mut stored).ok()?;
        at += original.size.unwrap_or(0) + stored.len() as u64;
        (checksum.finalize().to_le_bytes() == stored).then_some(original)
    };
    Some((command, std::iter::from_fn(next).collect()))
}
