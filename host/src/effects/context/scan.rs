//! Counts a query's terms in every file, and weighs counts by BM25. No text is kept.

use super::definitions::definition;
use super::kind::{Kind, looks_generated};
use super::map_in_parallel;
use super::query::{Query, Term};
use super::reader::{MAX_FILE_BYTES, Reader};
use super::walk::Entry;

/// Larger data and prose files are dumps, not something that a goal asks to edit.
const MAX_DATA_BYTES: u64 = 256 * 1024;
/// BM25's usual constants.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.75;

pub struct Scan {
    pub query: Query,
    /// One for each listed file; `None` where it is not searched.
    pub files: Vec<Option<ScannedFile>>,
    /// For each term, its weight in the query times its rarity in the repository.
    term_values: Vec<f32>,
    /// For each name, its weight in the query, shared among the files that define it.
    pub name_values: Vec<f32>,
}

pub struct ScannedFile {
    pub bytes: usize,
    pub counts: Counts,
    /// Positions in the query's names.
    pub defines: Box<[usize]>,
}

/// The terms that occur in a text.
pub struct Counts {
    pub words: u32,
    terms: Box<[(Term, u16)]>,
}

impl Scan {
    pub fn new(reader: &Reader, entries: &[Entry], query: Query) -> Scan {
        let files = map_in_parallel(entries, |entry| scan_file(reader, entry, &query));
        let mut holders = vec![0.0_f32; query.weights.len()];
        let mut definers = vec![0.0_f32; query.names.len()];
        let mut total = 0.0;
        for (file, entry) in files.iter().zip(entries) {
            let Some(file) = file else { continue };
            total += 1.0;
            file.counts
                .terms
                .iter()
                .for_each(|&(term, _)| holders[usize::from(term)] += 1.0);
            if entry.kind == Kind::Source {
                file.defines.iter().for_each(|&name| definers[name] += 1.0);
            }
        }
        let rarity = |holders: f32| (1.0 + (total - holders + 0.5) / (holders + 0.5)).ln();
        let term_values = query
            .weights
            .iter()
            .zip(holders)
            .map(|(weight, holders)| weight * rarity(holders))
            .collect();
        let name_values = query
            .names
            .iter()
            .zip(definers)
            .map(|(name, definers)| name.weight / definers.max(1.0).sqrt())
            .collect();
        Scan {
            query,
            files,
            term_values,
            name_values,
        }
    }

    /// BM25, among texts of `usual_words` words.
    pub fn score(&self, counts: &Counts, usual_words: f32) -> f32 {
        let damping = SATURATION
            * (1.0 - LENGTH_BIAS + LENGTH_BIAS * counts.words as f32 / usual_words.max(1.0));
        let score = |&(term, times): &(Term, u16)| {
            let times = f32::from(times);
            self.term_values[usize::from(term)] * times / (times + damping)
        };
        counts.terms.iter().map(score).sum()
    }

    /// The value of the terms in a name or a path, each counted once.
    pub fn score_label(&self, label: &str) -> f32 {
        let mut terms = Vec::new();
        self.query.for_each_term(label, |term| terms.push(term));
        terms.sort_unstable();
        terms.dedup();
        terms
            .iter()
            .map(|&term| self.term_values[usize::from(term)])
            .sum()
    }
}

impl Counts {
    pub fn new(text: &str, query: &Query) -> Counts {
        let mut times = vec![0_u16; query.weights.len()];
        let words = query.for_each_term(text, |term| {
            let times = &mut times[usize::from(term)];
            *times = times.saturating_add(1);
        });
        let terms = (0..)
            .zip(times)
            .filter(|&(term, times)| times > 0 && query.weights[usize::from(term)] > 0.0);
        Counts {
            words,
            terms: terms.collect(),
        }
    }
}

fn scan_file(reader: &Reader, entry: &Entry, query: &Query) -> Option<ScannedFile> {
    let limit = match entry.kind {
        Kind::Source | Kind::Test | Kind::Sample => MAX_FILE_BYTES,
        Kind::Data | Kind::Prose => MAX_DATA_BYTES,
        Kind::Other | Kind::Generated => return None,
    };
    let text = reader
        .read_listed(&entry.path, limit)
        .filter(|text| !looks_generated(text, entry.kind))?;
    let mut defines = Vec::new();
    if entry.kind == Kind::Source {
        defines.extend(
            text.lines()
                .filter_map(|line| query.find_name(definition(line)?.name)),
        );
        defines.sort_unstable();
        defines.dedup();
    }
    Some(ScannedFile {
        bytes: text.len(),
        counts: Counts::new(&text, query),
        defines: defines.into(),
    })
}
