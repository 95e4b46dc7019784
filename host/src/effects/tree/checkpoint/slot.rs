//! A checkpoint on disk, which is also the cache that makes the next one cheap.
//!
//! A slot is a folder with three files: `copies` holds contents end to end, `list` holds the
//! snapshot as a series of differences, and `command` says whether a command is running. One
//! session at a time has a slot, by a lock on `command`, so runs side by side share nothing. A free
//! slot that still names a command belongs to a run that was killed.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::snapshot::{ContentSource, IgnoreState, Snapshot, SnapshotEntry};
use crate::base::stored::sha256;
use crate::effects::tree::command::RunningCommand;
use crate::effects::tree::journal::{Locked, create_synced_folder, step, sync_folder};

const HEADER: &[u8] = b"brass-agent checkpoint 2\n";
/// Such a list lacks the ignored files. It is read only for the sake of a killed run.
const FIRST_HEADER: &[u8] = b"brass-agent checkpoint 1\n";
/// The size limit for copies that are kept between sessions, in bytes.
const KEPT_COPIES: u64 = 128 << 20;

pub struct Slot {
    pub snapshot: Snapshot,
    pub copies: File,
    pub copies_end: u64,
    list: File,
    list_end: u64,
    /// The number of items in the list, including those that later ones replace.
    listed: usize,
    is_spare: bool,
    is_running: bool,
    command: Locked,
}

#[derive(Serialize, Deserialize)]
struct Marker {
    #[serde(flatten)]
    running: RunningCommand,
    list_end: u64,
}

type Frame = (Vec<(Vec<u8>, Option<SnapshotEntry>)>, Option<IgnoreState>);

impl Slot {
    /// Takes the first slot that is neither in use nor left by a crashed run.
    pub fn take(state: &Path) -> Result<Self> {
        let mut number = 0;
        loop {
            let folder = folder_of(state, number);
            create_synced_folder(&folder)?;
            let cannot_open = || format!("cannot open {}", folder.display());
            let file = Locked::options().create(true).open(folder.join("command"));
            if let Some(command) = file.and_then(Locked::take).with_context(cannot_open)?
                && marker_in(&command).is_none()
            {
                return Self::open(&folder, number, command).with_context(cannot_open);
            }
            number += 1;
        }
    }

    /// The slots of the runs that were killed during a command.
    pub fn abandoned(state: &Path) -> impl Iterator<Item = Result<(Self, RunningCommand)>> {
        let open = |number| Locked::options().open(folder_of(state, number).join("command"));
        let files = (0..).map_while(move |number| Some((number, open(number).ok()?)));
        files.filter_map(|(number, file)| {
            marker_in(&file)?;
            let command = Locked::take(file).ok()??;
            let marker = marker_in(&command)?;
            Self::reopen(&folder_of(state, number), number, command, marker).transpose()
        })
    }

    /// Whether superseded entries and copies outweigh the current ones.
    pub fn is_mostly_stale(&self) -> bool {
        self.listed > 3 * self.snapshot.items.len() + 1000
            || self.copies_end > 2 * self.copied() + (8 << 20)
    }

    /// The bytes of the copies that are in use.
    pub fn copied(&self) -> u64 {
        self.copies_in_use().map(|(_, size)| size).sum()
    }

    /// Clears the slot. While no command runs, everything in it can be rebuilt from the files.
    pub fn clear(&mut self) -> io::Result<()> {
        // In this order, a power cut leaves nothing that points at what is gone.
        self.command.sync_data()?;
        self.list.set_len(0)?;
        self.list.sync_data()?;
        self.copies.set_len(0)?;
        (self.snapshot, self.list_end, self.listed, self.copies_end) = Default::default();
        Ok(())
    }

    /// Brings the snapshot up to date. The copies that it names must have been synced.
    pub fn add(&mut self, frame: Frame) -> Result<()> {
        let body = postcard::to_allocvec(&frame)?;
        let header = if self.list_end == 0 { HEADER } else { b"" };
        let length = u32::try_from(body.len())?.to_le_bytes();
        let bytes = [
            header,
            &length,
            &crc32fast::hash(&body).to_le_bytes(),
            &body,
        ]
        .concat();
        step()?;
        self.list.write_all_at(&bytes, self.list_end)?;
        self.list.sync_data()?;
        self.list_end += bytes.len() as u64;
        self.take_in(frame);
        Ok(())
    }

    pub fn start(&mut self, running: RunningCommand) -> Result<()> {
        let list_end = self.list_end;
        let line = serde_json::to_string(&Marker { running, list_end })? + "\n";
        step()?;
        self.command.write_all_at(line.as_bytes(), 0)?;
        self.is_running = true;
        Ok(self.command.sync_data()?)
    }

    /// Marks the command as ended. This needs no sync: should a power cut lose it, `undo` only has
    /// more to ask about.
    pub fn finish(&mut self) -> io::Result<()> {
        step()?;
        self.command.write_all_at(b"\n", 0)?;
        self.is_running = false;
        Ok(())
    }

    pub fn copy(&self, offset: u64, size: u64, digest: &str) -> Option<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(size).ok()?];
        self.copies.read_exact_at(&mut bytes, offset).ok()?;
        (sha256(&bytes) == digest).then_some(bytes)
    }

    fn open(folder: &Path, number: usize, command: Locked) -> io::Result<Self> {
        let mut slot = Self::load(folder, number, command)?;
        slot.is_running = false;
        if slot.list_end == 0 {
            sync_folder(folder);
        }
        // A copy that was damaged since an earlier run would be missed only once its file is gone.
        let is_damaged = |item: &SnapshotEntry| match &item.held {
            ContentSource::Copied {
                offset,
                size,
                sha256,
            } => offset + size > slot.copies_end || slot.copy(*offset, *size, sha256).is_none(),
            _ => false,
        };
        if slot.snapshot.items.values().any(is_damaged) {
            slot.clear()?;
        }
        Ok(slot)
    }

    /// Returns `None` if the list has moved on, which shows that the command did end.
    fn reopen(
        folder: &Path,
        number: usize,
        command: Locked,
        marker: Marker,
    ) -> Result<Option<(Self, RunningCommand)>> {
        let name = folder.display();
        let slot = Self::load(folder, number, command);
        let mut slot = slot.with_context(|| format!("cannot open {name}"))?;
        ensure!(
            slot.list_end >= marker.list_end,
            "the checkpoint of a killed run is damaged; delete {name} to go on without it"
        );
        if slot.list_end > marker.list_end {
            slot.finish()?;
            return Ok(None);
        }
        Ok(Some((slot, marker.running)))
    }

    fn load(folder: &Path, number: usize, command: Locked) -> io::Result<Self> {
        let open = |name| Locked::options().create(true).open(folder.join(name));
        let (copies, list) = (open("copies")?, open("list")?);
        let mut bytes = Vec::new();
        (&list).read_to_end(&mut bytes)?;
        let mut slot = Self {
            snapshot: Snapshot::default(),
            copies_end: copies.metadata()?.len(),
            copies,
            list,
            list_end: 0,
            listed: 0,
            is_spare: number > 0,
            is_running: true,
            command,
        };
        let of_killed_run = || marker_in(&slot.command).and(bytes.strip_prefix(FIRST_HEADER));
        let mut rest = bytes
            .strip_prefix(HEADER)
            .or_else(of_killed_run)
            .unwrap_or_default();
        while let Some((frame, after)) = first_frame(rest) {
            slot.take_in(frame);
            slot.list_end = (bytes.len() - after.len()) as u64;
            rest = after;
        }
        // Frames after a damaged one are cut off, so that they cannot become valid again.
        if slot.list_end < bytes.len() as u64 && marker_in(&slot.command).is_none() {
            slot.list.set_len(slot.list_end)?;
        }
        Ok(slot)
    }

    fn take_in(&mut self, (items, rules): Frame) {
        self.listed += items.len() + 10;
        self.snapshot.take_in(items);
        if let Some(rules) = rules {
            self.snapshot.rules = rules;
        }
    }

    fn copies_in_use(&self) -> impl Iterator<Item = (u64, u64)> {
        self.snapshot
            .items
            .values()
            .filter_map(|item| match item.held {
                ContentSource::Copied { offset, size, .. } => Some((offset, size)),
                _ => None,
            })
    }
}

impl Drop for Slot {
    /// Only the first slot stays as a cache, and only while it is small.
    fn drop(&mut self) {
        if !self.is_running && (self.is_spare || self.copies_end > KEPT_COPIES) {
            let _ = self.clear();
        }
    }
}

fn folder_of(state: &Path, number: usize) -> PathBuf {
    state.join(format!("checkpoint-{number}"))
}

fn marker_in(command: &File) -> Option<Marker> {
    let mut bytes = vec![0; usize::try_from(command.metadata().ok()?.len()).ok()?];
    command.read_exact_at(&mut bytes, 0).ok()?;
    serde_json::from_slice(bytes.split(|&byte| byte == b'\n').next()?).ok()
}

fn first_frame(bytes: &[u8]) -> Option<(Frame, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let (body, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let is_sound = crc32fast::hash(body) == u32::from_le_bytes(*checksum);
    Some((is_sound.then(|| postcard::from_bytes(body).ok())??, rest))
}
