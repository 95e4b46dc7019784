//! Scores files, and then the blocks of the best files.
//!
//! Matching terms earn a block about 1 at most. The weights below are on that scale.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::blocks::Block;
use super::candidate::{Candidate, Reason, Scored};
use super::evidence::Evidence;
use super::kind::{Kind, looks_generated};
use super::pack::HEADER_BYTES;
use super::places::Place;
use super::reader::{Reader, join, split};
use super::scan::{Bm25, Scan, ScannedFile, usual_words};
use super::walk::Entry;
use super::{map_in_parallel, spread};

// What a block earns outright.
const NAMED_FILE: f32 = 1000.0;
const FAILURE_PLACE: f32 = 16.0;
const GOAL_PLACE: f32 = 1.0;
const IMPORTED: f32 = 0.3;
const SMALL_PROJECT: f32 = 0.01;

// A block's merit: its terms, up to 1, and these.
const BASE_MERIT: f32 = 0.1;
const DEFINITION: f32 = 1.0;
const MEMBER: f32 = 0.5;
const SIBLING: f32 = 0.3;

// The evidence for its file, by which merit is multiplied: the file's terms, up to 1, and these.
const FAILURE_FILE: f32 = 1.0;
const IMPORTED_FILE: f32 = 1.0;
const GOAL_FILE: f32 = 0.2;

// How terms and names outside the text count, beside BM25 of the text.
const PATH_TERMS: f32 = 0.5;
const OWNER_TERMS: f32 = 0.5;
const FILE_DEFINITION: f32 = 5.0;

/// The share of a file's term score that comes from its best block.
const BEST_BLOCK: f32 = 0.25;
const NOT_SOURCE: f32 = 0.3;
/// A name with this weight in the query earns its definition the full merit.
const FULL_NAME_WEIGHT: f32 = 3.0;
/// In a class of this size, evidence for the class counts half for each member.
const USUAL_CLASS_BYTES: f32 = 10_000.0;
/// How many files are cut into blocks on the strength of their terms alone.
const MAX_RANKED_FILES: usize = 40;
const MAX_PLACED_FILES: usize = 200;
const CONSTRUCTORS: &[&str] = &["__init__", "__new__", "constructor", "new", "initialize"];

pub struct Ranking<'a> {
    reader: &'a Reader,
    files: &'a [Entry],
    scan: &'a Scan,
    evidence: &'a Evidence,
    name_values: Vec<f32>,
    /// From 0 to 1, by the terms in each file's text and path and the names that it defines.
    file_scores: Vec<f32>,
    bm25: Bm25<'a>,
}

impl<'a> Ranking<'a> {
    pub fn new(
        reader: &'a Reader,
        files: &'a [Entry],
        scan: &'a Scan,
        evidence: &'a Evidence,
    ) -> Ranking<'a> {
        let name_values = scan.name_values();
        let counts = || scan.files.iter().flatten().map(|file| &file.counts);
        let (bm25, usual_words) = (Bm25::new(&scan.query, counts()), usual_words(counts()));
        let score = |(entry, file): (&Entry, &Option<ScannedFile>)| {
            let Some(file) = file else { return 0.0 };
            let path = entry
                .path
                .rsplit_once('.')
                .map_or(&*entry.path, |(stem, _)| stem);
            let in_path = bm25.score_label(path) + bm25.score_label(split(path).1);
            let defined: f32 = file.defines.iter().map(|&name| name_values[name]).sum();
            bm25.score(&file.counts, usual_words) + PATH_TERMS * in_path + FILE_DEFINITION * defined
        };
        let mut file_scores: Vec<f32> = files.iter().zip(&scan.files).map(score).collect();
        let weights: Vec<f32> = files
            .iter()
            .zip(&scan.files)
            .map(|(entry, file)| {
                weight(
                    reader,
                    &entry.path,
                    file.as_ref().map_or(entry.kind, |file| file.kind),
                )
            })
            .collect();
        let best = best_of(weights.iter().copied().zip(file_scores.iter().copied()));
        for (score, weight) in file_scores.iter_mut().zip(weights) {
            *score = weight * (*score / best).min(1.0);
        }
        Ranking {
            reader,
            files,
            scan,
            evidence,
            name_values,
            file_scores,
            bm25,
        }
    }

    /// The `named` files, and then every file with some evidence for it, best first.
    pub fn candidates(&self, named: &[String], budget_bytes: usize) -> Vec<Candidate> {
        let mut candidates = self.read_named(named);
        let named_count = candidates.len();
        let small_project = self.small_project(budget_bytes);
        let mut shortlist: Vec<usize> = self.shortlist().union(&small_project).copied().collect();
        shortlist.retain(|&file| candidates.iter().all(|named| named.file != Some(file)));
        candidates.extend(
            map_in_parallel(&shortlist, |&file| self.read_listed(file))
                .into_iter()
                .flatten(),
        );

        let matches = self.match_terms(&candidates);
        for (candidate, matches) in candidates.iter_mut().zip(matches) {
            self.add_terms_and_names(candidate, &matches);
            candidate.add_places(
                &self.evidence.in_failures,
                FAILURE_PLACE,
                &Reason::InFailure,
            );
            candidate.add_places(&self.evidence.in_goal, GOAL_PLACE, &Reason::InGoal);
        }
        spread::along_references(&mut candidates);
        for candidate in &mut candidates {
            spread::within_file(candidate);
            if candidate.is_named {
                candidate.add_to_all(NAMED_FILE, &Reason::Named);
            } else if candidate
                .file
                .is_some_and(|file| small_project.contains(&file))
            {
                candidate.add_to_all(SMALL_PROJECT, &Reason::SmallProject);
            }
        }
        candidates[named_count..].sort_by(|a, b| b.best_score().total_cmp(&a.best_score()));
        candidates
    }

    fn shortlist(&self) -> BTreeSet<usize> {
        let mut chosen = BTreeSet::new();
        for place in self
            .evidence
            .in_goal
            .iter()
            .chain(&self.evidence.in_failures)
        {
            if chosen.len() < MAX_PLACED_FILES {
                chosen.insert(place.file);
            }
        }
        let mut best: Vec<usize> = (0..self.files.len())
            .filter(|&file| self.file_scores[file] > 0.0)
            .collect();
        best.sort_by(|&a, &b| self.file_scores[b].total_cmp(&self.file_scores[a]));
        chosen.extend(best.into_iter().take(MAX_RANKED_FILES));
        chosen.extend(self.evidence.imported.keys());
        chosen
    }

    /// The workspace's source if all of it fits, with its tests, manifests and settings if they fit too.
    fn small_project(&self, budget_bytes: usize) -> BTreeSet<usize> {
        let fitting = |wanted: fn(Kind) -> bool| {
            let (mut chosen, mut bytes) = (BTreeSet::new(), 0);
            for (at, (entry, file)) in self.files.iter().zip(&self.scan.files).enumerate() {
                if let Some(file) = file
                    .as_ref()
                    .filter(|file| wanted(file.kind) && self.reader.is_in_workspace(&entry.path))
                {
                    bytes += file.bytes + entry.path.len() + HEADER_BYTES;
                    (bytes <= budget_bytes).then(|| chosen.insert(at))?;
                }
            }
            Some(chosen)
        };
        fitting(|kind| kind != Kind::Prose)
            .or_else(|| fitting(Kind::is_code))
            .or_else(|| fitting(|kind| kind == Kind::Source))
            .unwrap_or_default()
    }

    /// A file that is asked for by name is sent even when it is ignored or generated.
    fn read_named(&self, named: &[String]) -> Vec<Candidate> {
        let mut seen = BTreeSet::new();
        let paths = named
            .iter()
            .filter_map(|path| join(&self.reader.workspace, path))
            .filter(|path| seen.insert(path.clone()));
        let read = |path: String| {
            let candidate = Candidate::new(
                self.reader.to_workspace(&path),
                self.reader.read(&path)?,
                &self.scan.query,
            );
            let file = self
                .files
                .binary_search_by(|file| (*file.path).cmp(&path))
                .ok();
            Some(Candidate {
                file,
                is_named: true,
                ..candidate
            })
        };
        paths.filter_map(read).collect()
    }

    fn read_listed(&self, file: usize) -> Option<Candidate> {
        let Entry { path, kind } = &self.files[file];
        let kind = self.scan.files[file]
            .as_ref()
            .map_or(*kind, |scanned| scanned.kind);
        let text = self
            .reader
            .read(path)
            .filter(|text| kind != Kind::Generated && !looks_generated(text, kind))?;
        let candidate = Candidate::new(self.reader.to_workspace(path), text, &self.scan.query);
        Some(Candidate {
            file: Some(file),
            weight: weight(self.reader, path, kind),
            ..candidate
        })
    }

    /// How well each block matches the terms, from 0 to 1.
    fn match_terms(&self, candidates: &[Candidate]) -> Vec<Vec<f32>> {
        let blocks = candidates.iter().flat_map(|candidate| &candidate.blocks);
        let usual_words = usual_words(blocks.map(|scored| &scored.counts));
        let match_file = |candidate: &Candidate| -> Vec<f32> {
            let bm25 = self
                .bm25
                .within(candidate.blocks.iter().map(|scored| &scored.counts));
            let score = |Scored { block, counts, .. }: &Scored| {
                let in_names =
                    bm25.score_label(&block.name) + OWNER_TERMS * bm25.score_label(&block.owner);
                let score = bm25.score(counts, usual_words) + in_names;
                if block.owner == "tests" {
                    NOT_SOURCE * score
                } else {
                    score
                }
            };
            candidate.blocks.iter().map(score).collect()
        };
        let mut matches: Vec<Vec<f32>> = candidates.iter().map(match_file).collect();
        let weighed = candidates
            .iter()
            .zip(&matches)
            .flat_map(|(candidate, scores)| scores.iter().map(|&score| (candidate.weight, score)));
        let best = best_of(weighed);
        matches
            .iter_mut()
            .flatten()
            .for_each(|score| *score = (*score / best).min(1.0));
        matches
    }

    /// A block's own merit, multiplied by the evidence for its file.
    fn add_terms_and_names(&self, candidate: &mut Candidate, matches: &[f32]) {
        let Some(file) = candidate.file else { return };
        let is_in = |places: &[Place]| {
            places
                .iter()
                .filter(|place| place.file == file)
                .map(|place| place.certainty)
                .fold(0.0, f32::max)
        };
        // Beyond its failing lines, a test file is seldom what has to change.
        let in_failure = is_in(&self.evidence.in_failures) * candidate.weight.powi(2);
        let in_goal = is_in(&self.evidence.in_goal);
        let best_block = candidate.weight * matches.iter().copied().fold(0.0, f32::max);
        let by_terms = (1.0 - BEST_BLOCK) * self.file_scores[file] + BEST_BLOCK * best_block;
        let mut families: FxHashMap<usize, (usize, f32)> = FxHashMap::default();
        for (Scored { block, .. }, &matched) in candidate.blocks.iter().zip(matches) {
            let (bytes, best_match) = families.entry(block.family).or_default();
            (*bytes, *best_match) = (*bytes + block.bytes.len(), best_match.max(matched));
        }
        for (scored, matched) in candidate.blocks.iter_mut().zip(matches) {
            let (family_bytes, best_sibling) = families[&scored.block.family];
            let closeness = USUAL_CLASS_BYTES / (USUAL_CLASS_BYTES + family_bytes as f32);
            let (defined, name) = self.definition_value(&scored.block, closeness);
            let merit = BASE_MERIT + matched + defined + SIBLING * closeness * best_sibling;
            scored.add(by_terms * merit, || {
                if defined > 0.0 {
                    Reason::Defines(name)
                } else {
                    Reason::Terms
                }
            });
            scored.add(FAILURE_FILE * in_failure * merit, || Reason::InFailure);
            scored.add(GOAL_FILE * in_goal * merit, || Reason::InGoal);
            if let Some(import) = self.evidence.imported.get(&file) {
                let reason = if import.strength > 1.0 {
                    Reason::TestedBy
                } else {
                    Reason::ImportedBy
                };
                let origin = || reason(self.reader.to_workspace(&self.files[import.origin].path));
                scored.add(
                    (IMPORTED + IMPORTED_FILE * merit) * import.strength * candidate.weight,
                    origin,
                );
            }
        }
    }

    /// What a block earns for defining a wanted name, or for belonging to a class that does, and that name.
    fn definition_value(&self, block: &Block, closeness: f32) -> (f32, String) {
        let value = |name: &str| {
            self.scan
                .query
                .find_name(name)
                .map_or(0.0, |at| (self.name_values[at] / FULL_NAME_WEIGHT).min(1.0))
        };
        let own = DEFINITION * value(&block.name);
        let share = if CONSTRUCTORS.contains(&block.name.as_str()) {
            DEFINITION
        } else {
            MEMBER * closeness
        };
        let inherited = share * value(&block.owner);
        (
            own + inherited,
            if own >= inherited {
                block.name.clone()
            } else {
                block.owner.clone()
            },
        )
    }
}

/// The score that counts as a full match, from pairs of weight and score. Source sets the scale
/// where it can: a failing test matches its own words so well that all else would look poor.
fn best_of(scores: impl Iterator<Item = (f32, f32)>) -> f32 {
    let weighed = scores.map(|(weight, score)| weight.powi(3) * score);
    weighed.fold(f32::MIN_POSITIVE, f32::max)
}

/// A patch most often changes source, and cannot leave the workspace.
fn weight(reader: &Reader, path: &str, kind: Kind) -> f32 {
    let by_kind = if kind == Kind::Source {
        1.0
    } else {
        NOT_SOURCE
    };
    if reader.is_in_workspace(path) {
        by_kind
    } else {
        by_kind / 2.0
    }
}
