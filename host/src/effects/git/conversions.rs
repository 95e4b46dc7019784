//! Finds the files that may differ from their blobs although git calls them unchanged.
//!
//! The answer errs toward "may", which only costs reading the file: a later line that unsets an
//! attribute is ignored.

use bstr::ByteSlice;
use gix_glob::Pattern;

use super::ignore_rules::fits;
use super::{Repository, read_text_file};

const CONVERTING: [&str; 6] = [
    "text",
    "eol",
    "crlf",
    "ident",
    "filter",
    "working-tree-encoding",
];

pub struct Conversions {
    is_everywhere: bool,
    folds_case: bool,
    /// The patterns of each attribute file, after its folder with a final `/`.
    files: Vec<(Vec<u8>, Vec<Pattern>)>,
}

impl Conversions {
    pub fn of(repository: &Repository) -> Self {
        let layout = &repository.layout;
        let mut conversions = Self {
            is_everywhere: layout.may_convert_all,
            folds_case: layout.folds_case,
            files: Vec::new(),
        };
        for path in &layout.attributes {
            conversions.add_file(b"", &read_text_file(path));
        }
        conversions
    }

    /// Adds a `.gitattributes`. `folder` is relative to the checkout, and empty or ends in `/`.
    pub fn add_file(&mut self, folder: &[u8], text: &[u8]) {
        let converts = |word: &[u8]| {
            let name = word.split_str("=").next().unwrap_or_default();
            CONVERTING
                .iter()
                .any(|converting| converting.as_bytes() == name)
        };
        let mut patterns = Vec::new();
        for line in text
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(text)
            .lines()
        {
            let mut words = line.fields_with(|it| it.is_ascii_whitespace());
            match words
                .next()
                .filter(|first| !first.starts_with(b"#") && words.any(converts))
            {
                Some(first) if first.starts_with(b"[attr]") || first.starts_with(b"\"") => {
                    self.is_everywhere = true;
                }
                Some(first) => patterns.extend(Pattern::from_bytes_without_negation(first)),
                None => {}
            }
        }
        if !patterns.is_empty() {
            self.files.push((folder.into(), patterns));
        }
    }

    pub fn may_apply_to(&self, path: &[u8]) -> bool {
        self.is_everywhere
            || self.files.iter().any(|(folder, patterns)| {
                path.strip_prefix(&folder[..]).is_some_and(|inner| {
                    patterns
                        .iter()
                        .any(|pattern| fits(pattern, inner, false, self.folds_case))
                })
            })
    }
}
