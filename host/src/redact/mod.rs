//! Masks secrets in text that leaves for a model, an event or a log, and puts them back into a patch.
//!
//! `tokens`, `assignments` and `private_keys` find secrets, with no regular expression to compile
//! at start-up. The [`Redactor`] gives each value its mask and remembers it for the run.

mod assignments;
mod file_values;
pub mod logins;
mod private_keys;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use memchr::memmem;
use regex::{Regex, RegexBuilder};

/// A shorter key, such as a local server's dummy, may be an ordinary word or setting too.
pub const SHORTEST_REAL_KEY: usize = 16;

const MASK_START: &str = "[REDACTED";
/// The longest text after [`MASK_START`] that still counts as part of a mask.
const MAX_LABEL_BYTES: usize = 32;
/// The number is limited, since each value costs a search of every later text.
const MAX_FOLLOWED_VALUES: usize = 128;

/// Replaces secrets with masks such as `[REDACTED-1a2b3c4d]`, one for each value.
pub struct Redactor {
    enabled: bool,
    patterns: Vec<Regex>,
    /// The hasher for labels. It is keyed anew for each run, so that a mask neither reveals its value
    /// nor can be planted in a file.
    labeller: RandomState,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// Credentials of providers and MCP servers.
    keys: Vec<String>,
    /// The value behind each mask.
    values: HashMap<String, String>,
    /// Values that are masked wherever they turn up again, with or without a label.
    followed: Vec<String>,
    /// Provider keys that stood in a file, and so may be written to one.
    in_files: HashSet<String>,
    file_values: file_values::FileValues,
}

impl Redactor {
    /// `keys` are provider keys, which are masked even when redaction is not `enabled`. Also returns
    /// a warning for each pattern that had to be skipped.
    pub fn new(
        enabled: bool,
        additional_patterns: &[String],
        keys: &[String],
    ) -> (Self, Vec<String>) {
        let mut patterns = Vec::new();
        let mut warnings = Vec::new();
        for pattern in additional_patterns.iter().filter(|_| enabled) {
            match RegexBuilder::new(pattern).case_insensitive(true).build() {
                Ok(regex) => patterns.push(regex),
                Err(error) => {
                    let error = error.to_string();
                    let reason = error
                        .lines()
                        .last()
                        .unwrap_or_default()
                        .trim_start_matches("error: ");
                    warnings.push(format!(
                        "redaction.additionalPatterns: skipped `{pattern}`: {reason}"
                    ));
                }
            }
        }
        let redactor = Self {
            enabled,
            patterns,
            labeller: RandomState::new(),
            memory: Mutex::default(),
        };
        redactor.add_keys(keys);
        (redactor, warnings)
    }

    /// Adds secrets that are treated like provider keys from now on.
    pub fn add_keys(&self, keys: &[String]) {
        let keys = keys.iter().map(|key| key.trim().to_owned());
        self.memory()
            .keys
            .extend(keys.filter(|key| !is_stand_in_key(key)));
    }

    /// Adds the names and values of a secret file.
    pub fn add_values(&self, pairs: Vec<(String, String)>) {
        self.memory().file_values.add(pairs);
    }

    /// Masks the values of secret files in a command's output. Unlike [`Self::mask`], it also masks
    /// those that are ordinary words.
    pub fn mask_values(&self, output: &str) -> String {
        let mut memory = self.memory();
        self.replace(output, memory.file_values.find(output, true), &mut memory)
    }

    /// Masks every secret in `text`. The number of lines stays, and so do masks that are there already.
    pub fn mask(&self, text: &str) -> String {
        self.mask_with(text, true)
    }

    /// Like [`Self::mask`] without the configured patterns and the values of secret files, with which
    /// a repository could hide from a person what they are asked to approve.
    pub fn mask_for_approval(&self, text: &str) -> String {
        self.mask_with(text, false)
    }

    fn mask_with(&self, text: &str, has_repository_rules: bool) -> String {
        let mut secrets = if self.enabled {
            secret_ranges(text)
        } else {
            Vec::new()
        };
        let mut memory = self.memory();
        for secret in &secrets {
            memory.follow(&text[secret.clone()]);
        }
        if has_repository_rules {
            let matches = self
                .patterns
                .iter()
                .flat_map(|pattern| pattern.find_iter(text));
            secrets.extend(matches.map(|found| found.range()));
            secrets.extend(memory.file_values.find(text, false));
        }
        for value in memory
            .keys
            .iter()
            .chain(&memory.followed)
            .filter(|value| value.len() <= text.len())
        {
            secrets.extend(
                memmem::find_iter(text.as_bytes(), value).map(|start| start..start + value.len()),
            );
        }
        self.replace(text, secrets, &mut memory)
    }

    fn replace(&self, text: &str, secrets: Vec<Range<usize>>, memory: &mut Memory) -> String {
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        let pieces: Vec<_> = merged(secrets)
            .into_iter()
            .flat_map(|secret| memory.pieces(text, secret))
            .collect();
        for secret in pieces {
            masked.push_str(&text[copied..secret.start]);
            copied = secret.end;
            masked.push_str(&self.issue(&text[secret], memory));
        }
        masked + &text[copied..]
    }

    /// Like [`Self::mask`] for text from a file of the repository. A patch may then repeat what it
    /// holds, even a provider key.
    pub fn mask_file(&self, text: &str) -> String {
        {
            let Memory { keys, in_files, .. } = &mut *self.memory();
            in_files.extend(keys.iter().filter(|key| text.contains(*key)).cloned());
        }
        self.mask(text)
    }

    /// Puts the real values back. A mask from another process stays, as does that of a provider key
    /// which no file held, so whatever is to be written must then be searched with [`masks`].
    pub fn unmask(&self, text: &str) -> String {
        let memory = self.memory();
        let has_foreign_key = |value: &str| {
            memory
                .keys
                .iter()
                .any(|key| value.contains(key) && !memory.in_files.contains(key))
        };
        let mut restored = String::with_capacity(text.len());
        let mut copied = 0;
        for range in mask_ranges(text) {
            let value = memory.values.get(&text[range.clone()]);
            if let Some(value) = value.filter(|value| !has_foreign_key(value)) {
                restored.push_str(&text[copied..range.start]);
                restored.push_str(value);
                copied = range.end;
            }
        }
        restored + &text[copied..]
    }

    /// Like [`Self::unmask`], and the values are masked in whatever the command then prints.
    pub fn unmask_for_command(&self, text: &str) -> String {
        let values = mask_ranges(text).map(|mask| ("token".to_owned(), self.unmask(&text[mask])));
        self.add_values(values.collect());
        self.unmask(text)
    }

    fn issue(&self, value: &str, memory: &mut Memory) -> String {
        let mut label = self.labeller.hash_one(value) as u32;
        loop {
            let mask = format!("{MASK_START}-{label:08x}]");
            if memory
                .values
                .entry(mask.clone())
                .or_insert_with(|| value.to_owned())
                == value
            {
                return mask;
            }
            label = label.wrapping_add(1);
        }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Memory {
    /// A password such as `postgres` is an ordinary word elsewhere, so only unusual values qualify.
    fn follow(&mut self, value: &str) {
        let is_unusual =
            value.len() >= 8 && tokens::has_letter_and_digit(value) && !value.contains(MASK_START);
        if is_unusual
            && self.followed.len() < MAX_FOLLOWED_VALUES
            && !self.followed.iter().any(|known| known == value)
        {
            self.followed.push(value.to_owned());
        }
    }

    /// The parts of `secret` that each get a mask: those between line endings and our own masks.
    fn pieces(&self, text: &str, secret: Range<usize>) -> Vec<Range<usize>> {
        let reach = MASK_START.len() + MAX_LABEL_BYTES;
        let from = text.floor_char_boundary(secret.start.saturating_sub(reach));
        let nearby = &text[from..text.ceil_char_boundary(secret.end + reach)];
        let masks =
            mask_ranges(nearby).filter(|mask| self.values.contains_key(&nearby[mask.clone()]));
        let endings = nearby.match_indices(['\r', '\n']).map(|(at, _)| at..at + 1);
        let gaps = merged(
            masks
                .chain(endings)
                .map(|gap| from + gap.start..from + gap.end)
                .collect(),
        );

        let mut pieces = Vec::new();
        let mut start = secret.start;
        for gap in gaps {
            pieces.push(start..gap.start.min(secret.end));
            start = start.max(gap.end);
        }
        pieces.push(start..secret.end);
        pieces.retain(|piece| !piece.is_empty());
        pieces
    }
}

/// Where the built-in rules find secrets in `text`, in order and without overlaps.
pub fn secret_ranges(text: &str) -> Vec<Range<usize>> {
    let mut found = private_keys::find(text);
    found.extend(tokens::url_passwords(text));
    let (mut at, mut searched) = (0, 0);
    while let Some(word) = tokens::next_word(text, at) {
        at = word.end;
        if let Some(secret) = tokens::find(text, word.clone())
            .or_else(|| assignments::find(text, word, &mut searched))
        {
            at = at.max(secret.end);
            found.push(secret);
        }
    }
    merged(found)
}

/// The masks of any process in `text`, without their brackets, which a model may drop. It may also
/// miscopy a label. The plain word `[REDACTED]` is not a mask.
pub fn masks(text: &str) -> impl Iterator<Item = &str> {
    const WORD: &str = "REDACTED-";
    memmem::find_iter(text.as_bytes(), WORD).filter_map(|start| {
        let end = tokens::run_end(text, start + WORD.len(), |byte| byte.is_ascii_hexdigit());
        (end - start - WORD.len() >= 6).then(|| &text[start..end])
    })
}

/// Where `text` holds something that looks like a mask, ours or not.
fn mask_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text.as_bytes(), MASK_START).filter_map(|start| {
        let label = &text.as_bytes()[start + MASK_START.len()..];
        let length = label
            .iter()
            .take(MAX_LABEL_BYTES)
            .position(|byte| matches!(byte, b']' | b'[' | b'\n'))?;
        (label[length] == b']').then_some(start..start + MASK_START.len() + length + 1)
    })
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// Whether a key is only a placeholder for a server that accepts any. Masking `x`, `placeholder` or
/// `not-needed` everywhere would wreck the text.
pub fn is_stand_in_key(key: &str) -> bool {
    const LONGEST_WORD: usize = 14;
    const PARTS: &str = "api dummy empty fake key lm local needed no none not placeholder required \
        sk studio unused used your";
    let is_word = key.len() <= LONGEST_WORD
        && key.bytes().all(|byte| byte.is_ascii_alphabetic())
        && (key.len() < 8
            || key.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
            || key.bytes().all(|byte| byte.is_ascii_uppercase()));
    let is_generic = |part: &str| {
        PARTS
            .split(' ')
            .any(|known| known.eq_ignore_ascii_case(part))
    };
    key.len() < 5 || is_word || key.split(['-', '_', ' ']).all(is_generic)
}
