//! The records of a log, and how a line that a crash tore is distinguished from a damaged one.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::version::{FileEntry, RawPath};

const CHECKSUM_WIDTH: usize = 8;
const OPENING: &[u8] = br#" {"record":""#;

#[derive(Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "kebab-case")]
pub enum JournalRecord {
    /// The run began. `at` is in seconds since 1970.
    Begun {
        at: u64,
        goal: String,
    },
    /// A saved content, whose bytes follow the line.
    Saved {
        sha256: String,
        size: u64,
    },
    /// One step of the run.
    Changed(Step),
    /// Format 1's step. The original of each file follows the line.
    Patch {
        files: Vec<FileEntry>,
        folders: Vec<RawPath>,
    },
    RolledBack {
        #[serde(flatten)]
        extent: Extent,
        conflicts: Vec<RawPath>,
        /// As for an undo. A rollback without it cannot be redone.
        at: Option<u64>,
    },
    Settled {
        outcome: String,
    },
    /// An undo began. `at`, in microseconds since 1970, orders the undos of all runs. Format 1 has
    /// neither field.
    Undoing {
        at: Option<u64>,
        #[serde(default)]
        untouched: Vec<RawPath>,
    },
    Redoing,
    /// Ends an undo or a redo. In format 1 also a rollback, of all but the oldest `keep` patches.
    Restored {
        #[serde(default, skip_serializing)]
        keep: usize,
        conflicts: Vec<RawPath>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub by: Cause,
    pub files: Vec<FileEntry>,
    /// The paths among the files that git ignores, and that no patch of the model wrote.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<RawPath>,
    /// Whether someone else may have made some of these changes while the command ran.
    #[serde(
        default,
        rename = "uncertain",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_uncertain: bool,
}

/// What changed a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// Format 2 also has "trial", for files that were put in place for a check and then rolled back.
    #[serde(alias = "trial")]
    Patch,
    /// A command that the model asked for.
    Command,
    Check,
    /// A `git` command of the model moved HEAD, refs or the index, and with HEAD some files.
    Git,
}

/// What a rollback takes back: the patches from step `since` on, and perhaps the commands.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Extent {
    pub since: usize,
    pub commands: bool,
}

impl Extent {
    pub fn takes(self, cause: Cause) -> bool {
        cause == Cause::Patch || (self.commands && cause != Cause::Check)
    }
}

impl Step {
    pub fn of_patch(files: Vec<FileEntry>) -> Self {
        Self {
            by: Cause::Patch,
            files,
            ignored: Vec::new(),
            is_uncertain: false,
        }
    }
}

/// The time that orders undos and rollbacks, in microseconds since 1970.
pub fn undo_time() -> Option<u64> {
    Some(
        std::time::UNIX_EPOCH
            .elapsed()
            .map_or(0, |time| time.as_micros() as u64),
    )
}

impl JournalRecord {
    pub fn encode(&self) -> serde_json::Result<Vec<u8>> {
        let json = serde_json::to_string(self)?;
        Ok(format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes())).into())
    }

    pub fn decode(line: &[u8]) -> Option<Self> {
        let text = str::from_utf8(line).ok()?.strip_suffix('\n')?;
        let (checksum, json) = text.split_once(' ')?;
        if u32::from_str_radix(checksum, 16).ok()? != crc32fast::hash(json.as_bytes()) {
            return None;
        }
        serde_json::from_str(json).ok()
    }
}

/// Whether `rest`, which starts where reading stopped, is more than a crash can leave: the blank
/// reserve, and any parts of the one append that was not yet synced.
pub fn is_damage(rest: &[u8]) -> bool {
    let mut steps = 0;
    let follows_a_sync = |record: JournalRecord| match record {
        JournalRecord::Begun { .. } | JournalRecord::Saved { .. } => false,
        JournalRecord::Changed(_) | JournalRecord::Patch { .. } => {
            steps += 1;
            steps > 1
        }
        _ => true,
    };
    let mut later = memchr::memmem::find_iter(rest, OPENING).filter_map(|at| {
        JournalRecord::decode(first_line(&rest[at.checked_sub(CHECKSUM_WIDTH)?..])?)
    });
    let ends_wrongly = |(&last, line): (&u8, &[u8])| {
        last != 0 && JournalRecord::decode(&[line, b"\n"].concat()).is_some()
    };
    let is_whole = match first_line(rest) {
        Some(line) => is_whole_record(line),
        None => rest.split_last().is_some_and(ends_wrongly),
    };
    is_whole || later.any(follows_a_sync)
}

fn first_line(bytes: &[u8]) -> Option<&[u8]> {
    memchr::memchr(b'\n', bytes).map(|end| &bytes[..=end])
}

/// A torn line stops in the middle of its JSON, or has a hole of zeros.
fn is_whole_record(line: &[u8]) -> bool {
    let Some((checksum, rest)) = line.trim_ascii_end().split_at_checked(CHECKSUM_WIDTH) else {
        return false;
    };
    let has_checksum = checksum.iter().all(u8::is_ascii_hexdigit);
    let count = |brace| memchr::memchr_iter(brace, rest).count();
    let is_closed = rest.ends_with(b"}") && count(b'{') == count(b'}');
    let parsed = serde_json::from_slice::<IgnoredAny>(rest);
    let is_cut = !is_closed && parsed.is_err_and(|error| error.is_eof());
    (has_checksum || rest.starts_with(OPENING)) && !is_cut && !line.contains(&0)
}
