//! A file as lines of text to match against, with the bytes that each came from.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::edit::BOM;
use crate::edit::nearest::clip;
use crate::edit::text::{decode, encode, line_end};

pub struct Document<'a> {
    pub bom: &'a [u8],
    pub lines: Vec<Line<'a>>,
    encoding: &'static Encoding,
    /// Whether U+FFFD may stand for other bytes.
    has_lost_bytes: bool,
}

pub struct Line<'a> {
    pub bytes: &'a [u8],
    /// The line ending, which is empty for a last line without a newline.
    pub ending: &'a [u8],
    text: Cow<'a, str>,
}

impl<'a> Document<'a> {
    /// A model that copies from a diff or a command's output quotes every byte that is not UTF-8
    /// as U+FFFD (`is_lossy`).
    pub fn new(bytes: &'a [u8], is_lossy: bool) -> Self {
        Self::in_encoding(bytes, decode(bytes).1, is_lossy)
    }

    pub fn in_encoding(bytes: &'a [u8], encoding: &'static Encoding, is_lossy: bool) -> Self {
        let (bom, body) = bytes.split_at(if bytes.starts_with(BOM.as_bytes()) {
            BOM.len()
        } else {
            0
        });
        let end = line_end(body);
        let seen_as = if is_lossy { UTF_8 } else { encoding };
        let lines = body.split_inclusive(|&byte| byte == end).map(|line| {
            let bytes = line
                .strip_suffix(b"\r\n")
                .or(line.strip_suffix(&[end]))
                .unwrap_or(line);
            let (text, _) = seen_as.decode_without_bom_handling(bytes);
            Line {
                bytes,
                ending: &line[bytes.len()..],
                text,
            }
        });
        Document {
            bom,
            lines: lines.collect(),
            encoding,
            has_lost_bytes: str::from_utf8(bytes).is_err(),
        }
    }

    pub fn texts(&self) -> Vec<&str> {
        self.lines.iter().map(|line| &*line.text).collect()
    }

    /// The whole text, with line feeds whatever the file uses.
    pub fn text(&self) -> String {
        let ending = |line: &Line| if line.ending.is_empty() { "" } else { "\n" };
        self.lines
            .iter()
            .flat_map(|line| [&*line.text, ending(line)])
            .collect()
    }

    pub fn is_blank(&self) -> bool {
        self.lines.iter().all(|line| line.text.trim().is_empty())
    }

    /// The ending for new lines at position `at`: that of the nearest line which has one.
    pub fn ending_near(&self, at: usize) -> &'a [u8] {
        let lines = &self.lines[..self.lines.len().min(at + 1)];
        let mut before = lines.iter().rev().map(|line| line.ending);
        before.find(|ending| !ending.is_empty()).unwrap_or(b"\n")
    }

    /// A new line in this file's encoding. A word with U+FFFD in it takes its bytes from the same
    /// word in `quoted`, since the model could only copy what it was shown.
    pub fn encode(&self, text: &str, quoted: &[Line]) -> Result<Vec<u8>, String> {
        if !self.has_lost_bytes && self.encoding == UTF_8 || text.is_ascii() {
            return Ok(text.into());
        }
        let mut encoded = Vec::new();
        for word in words(text.as_bytes()).map(String::from_utf8_lossy) {
            let bytes: Option<Vec<u8>> = if word.contains('\u{fffd}') {
                let known = quoted
                    .iter()
                    .take(MAX_SEARCHED)
                    .flat_map(|line| words(line.bytes));
                let mut same = known.filter(|bytes| String::from_utf8_lossy(bytes) == word);
                same.next()
                    .filter(|first| same.all(|other| other == *first))
                    .map(Vec::from)
            } else {
                encode(&word, self.encoding)
            };
            encoded.extend(bytes.ok_or_else(|| {
                let (word, name) = (clip(&word), self.encoding.name());
                format!("`{word}` cannot be written in the file's encoding, {name}")
            })?);
        }
        Ok(encoded)
    }
}

/// How many of a hunk's lines are searched for the bytes behind a U+FFFD.
const MAX_SEARCHED: usize = 200;

/// Runs of letters, and every byte between them on its own.
fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_letter = |byte: &u8| !byte.is_ascii() || byte.is_ascii_alphabetic();
    line.chunk_by(move |a, b| is_letter(a) && is_letter(b))
}
