//! What a conversation keeps between its turns, and loses with the process.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use crate::base::{RepoPath, lock, stored};
use crate::gate::Jobs;

const KEPT_BYTES: usize = 32 << 20;
/// No file has such a path, since it would lie outside the repository.
const KEPT_FOLDER: &str = "/kept-output/";

#[derive(Default)]
pub struct Memory {
    pub jobs: Arc<Jobs>,
    pub seen: SeenFiles,
    pub kept: KeptOutput,
    /// The warnings about files that every turn reads.
    pub warned: Mutex<HashSet<String>>,
    pub has_started: AtomicBool,
}

/// What the model has read of each file.
#[derive(Default)]
pub struct SeenFiles(Mutex<HashMap<RepoPath, Seen>>);

struct Seen {
    digest: String,
    /// The lines that it has seen whole, counted from 0.
    lines: Vec<Range<usize>>,
}

/// Masked texts of which the model got only a part, each under a path at which it can read the rest.
#[derive(Default)]
pub struct KeptOutput(Mutex<(u32, VecDeque<(String, String)>)>);

impl SeenFiles {
    pub fn note(&self, path: RepoPath, text: &str, lines: Range<usize>) {
        let (digest, mut files) = (stored::sha256(text.as_bytes()), lock(&self.0));
        let earlier = files.remove(&path).filter(|seen| seen.digest == digest);
        let mut seen = earlier.unwrap_or(Seen {
            digest,
            lines: Vec::new(),
        });
        seen.lines.push(lines);
        seen.lines.sort_by_key(|range| range.start);
        files.insert(path, seen);
    }

    /// The model knows a file that it has changed as well as it knew it before.
    pub fn note_edit(&self, path: &RepoPath, old: &str, new: &str) {
        let mut files = lock(&self.0);
        if let Some(seen) = files
            .get_mut(path)
            .filter(|seen| seen.digest == stored::sha256(old.as_bytes()))
        {
            let known = if seen.known_lines() >= old.lines().count() {
                usize::MAX
            } else {
                0
            };
            *seen = Seen {
                digest: stored::sha256(new.as_bytes()),
                lines: Vec::from_iter(Some(0..known)),
            };
        }
    }

    /// Why the model may not replace all of this text, if it would lose lines that it has not seen.
    pub fn objection(&self, path: &RepoPath, text: &str) -> Option<String> {
        let files = lock(&self.0);
        let (seen, count) = (files.get(path)?, text.lines().count());
        if seen.digest != stored::sha256(text.as_bytes()) {
            return Some(
                "has changed since you read it. Read it again, or edit a part of it.".to_owned(),
            );
        }
        let unread = seen.known_lines().saturating_add(1);
        (unread <= count).then(|| format!("has {count} lines, and you have not read line {unread} whole. Read the rest, or edit a part of it."))
    }
}

impl Seen {
    /// How many lines are known from the first on, without a gap.
    fn known_lines(&self) -> usize {
        self.lines.iter().fold(0, |known, range| {
            if range.start <= known {
                known.max(range.end)
            } else {
                known
            }
        })
    }
}

impl KeptOutput {
    /// Returns the path. The oldest texts make room.
    pub fn keep(&self, text: String) -> String {
        let (count, texts) = &mut *lock(&self.0);
        *count += 1;
        let path = format!("{KEPT_FOLDER}{count}");
        texts.push_back((path.clone(), text));
        while texts.len() > 1
            && texts.iter().map(|(_, text)| text.len()).sum::<usize>() > KEPT_BYTES
        {
            texts.pop_front();
        }
        path
    }

    /// Returns `None` for a path of another kind.
    pub fn read(&self, path: &str) -> Option<Result<String, String>> {
        let texts = &lock(&self.0).1;
        let text = texts
            .iter()
            .find(|(name, _)| name == path)
            .map(|(_, text)| text.clone());
        path.starts_with(KEPT_FOLDER)
            .then(|| text.ok_or_else(|| format!("{path} is no longer kept. Make the call again.")))
    }
}
