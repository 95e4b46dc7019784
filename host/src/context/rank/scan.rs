//! Counts a query's terms in every file, and weighs counts by BM25. No text is kept.

use crate::context::files::kind::{FileCategory, looks_generated};
use crate::context::files::reader::{MAX_FILE_BYTES, Reader};
use crate::context::files::walk::RepoFile;
use crate::context::goal::query::{Identifier, Query, Term};
use crate::context::goal::rewrite::{RewrittenName, uses};
use crate::context::map_in_parallel;
use crate::context::syntax::definitions::definition;

/// Larger data and prose files are dumps, not something that a goal asks to edit.
const MAX_DATA_BYTES: u64 = 256 * 1024;
/// BM25's two constants.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.75;
/// From about this many blocks of one file on, a term starts to lose value there.
const COMMON_IN_FILE: f32 = 10.0;
/// A word that no more files than this hold is evidence by itself.
const FEW_FILES: f32 = 3.0;

pub struct Scan {
    pub query: Query,
    /// An entry for each listed file, or `None` where it is not searched.
    pub files: Vec<Option<ScannedFile>>,
    /// For each of the query's names, its weight, shared among the files that define it.
    pub name_values: Vec<f32>,
    /// A bit for each word of the rewrite that is an identifier, by its form or because a file
    /// defines it.
    real_subjects: u16,
}

pub struct ScannedFile {
    /// The category by the path, unless the text shows the file to be a test.
    pub kind: FileCategory,
    pub bytes: usize,
    pub counts: Counts,
    /// The names that the file defines, as indexes into the query's names.
    pub defines: Box<[usize]>,
    /// A bit for each identifier of the query's rewrite that the file holds.
    subjects: u16,
}

impl Scan {
    pub fn new(reader: &Reader, entries: &[RepoFile], query: Query) -> Self {
        let files = map_in_parallel(entries, |entry| scan_file(reader, entry, &query));
        let mut definers = vec![0.0_f32; query.names.len()];
        for &name in files.iter().flatten().flat_map(|file| &file.defines) {
            definers[name] += 1.0;
        }
        let is_real = |subject: &RewrittenName| {
            subject.is_sure || (query.find_name(&subject.name)).is_some_and(|at| definers[at] > 0.0)
        };
        let real_subjects = (query.rewrite.subjects.iter().enumerate())
            .map(|(at, subject)| u16::from(is_real(subject)) << at)
            .sum();
        let value = |(name, definers): (&Identifier, f32)| name.weight / definers.max(1.0).sqrt();
        let name_values = query.names.iter().zip(definers).map(value).collect();
        Self {
            query,
            files,
            name_values,
            real_subjects,
        }
    }

    /// The identifiers in a file that are to be renamed or removed.
    pub fn subjects_in(&self, file: usize) -> impl Iterator<Item = &str> {
        let held = self.files[file].as_ref().map_or(0, |file| file.subjects);
        (self.query.rewrite.subjects.iter().enumerate())
            .filter(move |(at, _)| (held & self.real_subjects) >> at & 1 == 1)
            .map(|(_, subject)| subject.name.as_str())
    }

    /// The number of words in the goal that remain to be matched once the rewrite's uses are found.
    pub fn open_words(&self) -> usize {
        if (0..self.files.len()).any(|file| self.subjects_in(file).next().is_some()) {
            self.query.words_beside_rewrite
        } else {
            self.query.words
        }
    }

    /// For each file, whether its text shares just one word of prose with the goal, as many others do.
    pub fn weak_matches(&self) -> Vec<bool> {
        let (_, holders) = holders(&self.query, self.counts());
        let is_weak_match = |file: &ScannedFile| {
            let terms = file.counts.terms.iter();
            let mut words =
                terms.filter_map(|&(term, _)| Some((usize::from(term), self.query.is_code(term)?)));
            matches!((words.next(), words.next()), (Some((term, false)), None) if holders[term] > FEW_FILES)
        };
        Vec::from_iter(
            self.files
                .iter()
                .map(|file| file.as_ref().is_some_and(is_weak_match)),
        )
    }

    pub fn counts(&self) -> impl Iterator<Item = &Counts> {
        self.files.iter().flatten().map(|file| &file.counts)
    }
}

fn scan_file(reader: &Reader, entry: &RepoFile, query: &Query) -> Option<ScannedFile> {
    let limit = match entry.kind {
        FileCategory::Source | FileCategory::Test | FileCategory::Sample => MAX_FILE_BYTES,
        FileCategory::Data | FileCategory::Prose => MAX_DATA_BYTES,
        FileCategory::Other | FileCategory::Generated => return None,
    };
    let bytes = reader.read_listed(&entry.path, limit)?;
    // Nothing of this text is shown, and guessing every file's encoding would take most of a run.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') || looks_generated(&text, entry.kind) {
        return None;
    }
    let (mut kind, mut defines) = (entry.kind, Vec::new());
    if kind == FileCategory::Source {
        let names: Vec<&str> = text
            .lines()
            .filter_map(|line| Some(definition(line)?.name))
            .collect();
        let tests = names
            .iter()
            .filter(|name| name.starts_with("test_"))
            .count();
        // A Rust file holds its own tests, however many there are.
        if 3 * tests > names.len() && !entry.path.ends_with(".rs") {
            kind = FileCategory::Test;
        } else {
            defines.extend(names.into_iter().filter_map(|name| query.find_name(name)));
            defines.sort_unstable();
            defines.dedup();
        }
    }
    Some(ScannedFile {
        kind,
        bytes: text.len(),
        counts: Counts::new(&text, query),
        defines: defines.into(),
        subjects: (query.rewrite.subjects.iter().enumerate())
            .map(|(at, subject)| u16::from(uses(&text, &subject.name).next().is_some()) << at)
            .sum(),
    })
}

/// The terms that occur in a text.
#[derive(Clone)]
pub struct Counts {
    words: u32,
    terms: Box<[(Term, u16)]>,
}

impl Counts {
    pub fn new(text: &str, query: &Query) -> Self {
        let mut times = vec![0_u16; query.weights.len()];
        let words = query.for_each_term(text, |term| {
            let times = &mut times[usize::from(term)];
            *times = times.saturating_add(1);
        });
        let terms = (0..)
            .zip(times)
            .filter(|&(term, times)| times > 0 && query.weights[usize::from(term)] > 0.0);
        Self {
            words,
            terms: terms.collect(),
        }
    }
}

/// The mean length of some texts.
pub fn usual_words<'a>(texts: impl Iterator<Item = &'a Counts>) -> f32 {
    let (count, words) = texts.fold((0.0, 0.0), |(count, words), text| {
        (count + 1.0, words + text.words as f32)
    });
    f32::max(words / count, 1.0)
}

/// The number of texts, and for each term the number of them that hold it.
fn holders<'a>(query: &Query, texts: impl Iterator<Item = &'a Counts>) -> (f32, Vec<f32>) {
    let (mut total, mut holders) = (0.0, vec![0.0; query.weights.len()]);
    for counts in texts {
        total += 1.0;
        counts
            .terms
            .iter()
            .for_each(|&(term, _)| holders[usize::from(term)] += 1.0);
    }
    (total, holders)
}

pub struct Bm25<'a> {
    query: &'a Query,
    /// For each term, its weight in the query times its rarity among the files.
    values: Vec<f32>,
}

impl<'a> Bm25<'a> {
    pub fn new(query: &'a Query, files: impl Iterator<Item = &'a Counts>) -> Self {
        let (total, holders) = holders(query, files);
        let rarity = |holders: f32| (1.0 + (total - holders + 0.5) / (holders + 0.5)).ln();
        let values = query
            .weights
            .iter()
            .zip(holders)
            .map(|(weight, holders)| weight * rarity(holders))
            .collect();
        Bm25 { query, values }
    }

    pub fn score(&self, counts: &Counts, usual_words: f32) -> f32 {
        let length = 1.0 - LENGTH_BIAS + LENGTH_BIAS * counts.words as f32 / usual_words;
        let score = |&(term, times): &(Term, u16)| {
            let times = f32::from(times);
            self.values[usize::from(term)] * times / (times + SATURATION * length)
        };
        counts.terms.iter().map(score).sum()
    }

    /// Adjusts the weights to the blocks of one file: a term that many of them hold says little about
    /// each.
    pub fn within<'b>(&self, blocks: impl Iterator<Item = &'b Counts>) -> Self {
        let values = self.values.iter().zip(holders(self.query, blocks).1);
        let values = values
            .map(|(value, holders)| value / (1.0 + holders / COMMON_IN_FILE).sqrt())
            .collect();
        Bm25 {
            query: self.query,
            values,
        }
    }

    /// The value of the terms in a name or a path, each counted once.
    pub fn score_label(&self, label: &str) -> f32 {
        let mut terms = Vec::new();
        self.query.for_each_term(label, |term| terms.push(term));
        terms.extend(self.query.fused_terms(label));
        terms.sort_unstable();
        terms.dedup();
        terms
            .iter()
            .map(|&term| self.values[usize::from(term)])
            .sum()
    }
}
