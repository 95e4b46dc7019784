//! The values of the repository's secret files, which programs read and a model must not.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::logins::{is_secret_name, is_switch};
use super::tokens::{is_placeholder, run_end};

const MAX_VALUES: usize = 4096;
const SHORTEST_UNUSUAL: usize = 8;
const SHORTEST_WORD: usize = 4;
/// These stand in so much other output that they are masked only after their name.
const COMMON_VALUES: &str = "development production staging testing test local localhost debug info warn warning \
    error trace none null default example postgres postgresql mysql sqlite redis mongodb file http https smtp \
    utf8 utf-8 json text auto main master public root user admin password secret 127.0.0.1 0.0.0.0";

#[derive(Default)]
pub(super) struct FileValues {
    known: BTreeSet<(String, String)>,
    /// Each pattern of `finder`, in its order.
    patterns: Vec<Pattern>,
    finder: Option<AhoCorasick>,
}

enum Pattern {
    /// A value that is masked in any text.
    Unusual,
    /// A value that is masked in a command's output, where it is a word of its own.
    Word,
    /// A name, after which this value is masked in a command's output.
    NameOf(String),
}

impl FileValues {
    pub(super) fn add(&mut self, pairs: impl IntoIterator<Item = (String, String)>) {
        let count = self.known.len();
        let usable = pairs
            .into_iter()
            .filter(|(_, value)| value.chars().any(char::is_alphanumeric));
        self.known
            .extend(usable.take(MAX_VALUES.saturating_sub(count)));
        if self.known.len() == count {
            return;
        }
        let mut texts = Vec::new();
        self.patterns.clear();
        for (name, value) in &self.known {
            let as_name = (!name.is_empty()).then(|| (name, Pattern::NameOf(value.clone())));
            for (text, pattern) in as_name
                .into_iter()
                .chain(pattern_for(name, value).map(|it| (value, it)))
            {
                texts.push(text);
                self.patterns.push(pattern);
            }
        }
        self.finder = AhoCorasick::new(texts).ok();
    }

    pub(super) fn find(&self, text: &str, is_output: bool) -> Vec<Range<usize>> {
        let is_part = |letter: char| letter.is_alphanumeric() || "_/-".contains(letter);
        let found = self
            .finder
            .iter()
            .flat_map(|finder| finder.find_overlapping_iter(text));
        let masked = found.filter_map(|found| {
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            match &self.patterns[found.pattern()] {
                Pattern::Unusual => Some(found.range()),
                _ if !is_output => None,
                Pattern::Word => {
                    let is_file_name = after
                        .strip_prefix('.')
                        .is_some_and(|it| it.starts_with(is_part));
                    (!before.ends_with(is_part) && !after.starts_with(is_part) && !is_file_name)
                        .then(|| found.range())
                }
                Pattern::NameOf(value) => {
                    let start = run_end(text, found.end(), |byte| b"\"' \t=:".contains(&byte));
                    let is_whole = text[start..]
                        .strip_prefix(value)?
                        .chars()
                        .next()
                        .is_none_or(|it| !is_part(it));
                    let is_assigned = text[found.end()..start].contains(['=', ':']);
                    (is_whole && is_assigned && !before.ends_with(char::is_alphanumeric))
                        .then(|| start..start + value.len())
                }
            }
        });
        masked.collect()
    }
}

fn pattern_for(name: &str, value: &str) -> Option<Pattern> {
    let address = value
        .split_once("://")
        .map_or("", |(_, address)| address)
        .trim_end_matches('/');
    let (host, port) = address.split_once(':').unwrap_or((address, "0"));
    let is_local_address = ["localhost", "127.0.0.1"].contains(&host) && is_switch(port);
    let is_common = COMMON_VALUES
        .split_whitespace()
        .any(|it| it.eq_ignore_ascii_case(value));
    let is_word = value.chars().all(char::is_alphabetic);
    match value.len() {
        _ if is_common || is_local_address || is_switch(value) || is_placeholder(value) => None,
        SHORTEST_UNUSUAL.. if !is_word || is_secret_name(name) => Some(Pattern::Unusual),
        SHORTEST_WORD.. => Some(Pattern::Word),
        _ => None,
    }
}
