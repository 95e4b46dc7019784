//! Scores files, and then the blocks of the best files.
//!
//! Matching terms earn a block about 1 at most. Each stronger kind of evidence adds more than the
//! one below it, and the block keeps the strongest as its reason.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::blocks::{Block, blocks};
use super::evidence::Evidence;
use super::kind::{Kind, looks_generated};
use super::map_in_parallel;
use super::places::Place;
use super::reader::{Reader, join, split};
use super::scan::{Counts, Scan};
use super::walk::Entry;
use super::words::identifiers;

const NAMED_FILE: f32 = 1000.0;
const FAILURE_PLACE: f32 = 8.0;
const GOAL_PLACE: f32 = 1.0;
const FAILURE_FILE: f32 = 1.0;
const GOAL_FILE: f32 = 0.3;
const IMPORTED: f32 = 1.0;
const DEFINITION: f32 = 0.5;
const MEMBER: f32 = 0.2;
const CALLED: f32 = 0.3;
const NEIGHBOUR: f32 = 0.2;
/// What a block earns from its file alone, as a share of the best match.
const FILE_SHARE: f32 = 0.1;
const FILE_POWER: f32 = 1.0;
const FILE_DEFINITION: f32 = 1.0;
const PATH_TERMS: f32 = 0.5;
const NAME_TERMS: f32 = 0.5;
const BEST_BLOCK: f32 = 0.5;
const TEST_WEIGHT: f32 = 0.3;
const CALLERS: f32 = 10.0;
const USUAL_BLOCK_WORDS: f32 = 100.0;
/// How many files are cut into blocks on the strength of their terms alone.
const MAX_RANKED_FILES: f32 = 40.0;
const MAX_PLACED_FILES: usize = 200;

/// A file that may be sent, in whole or in part.
pub struct Candidate {
    /// Relative to the workspace.
    pub path: String,
    pub text: String,
    pub blocks: Vec<Scored>,
    pub is_named: bool,
}

pub struct Scored {
    pub block: Block,
    pub score: f32,
    pub reason: Reason,
    /// How much the reason added to the score.
    strongest: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    Named,
    InFailure,
    InGoal,
    ImportedBy(String),
    Defines(String),
    UsedBy(String),
    Terms,
    SmallProject,
}

impl Scored {
    fn add(&mut self, score: f32, reason: impl FnOnce() -> Reason) {
        self.score += score;
        if score > self.strongest {
            (self.strongest, self.reason) = (score, reason());
        }
    }
}

/// The `named` files, and then every file with some evidence for it.
pub fn rank(
    reader: &Reader,
    files: &[Entry],
    scan: &Scan,
    evidence: &Evidence,
    named: &[String],
    budget_bytes: usize,
) -> Vec<Candidate> {
    let ranking = Ranking {
        reader,
        files,
        scan,
        evidence,
        file_scores: score_files(reader, files, scan),
    };
    let small_project = ranking.small_project(budget_bytes);
    let mut named_paths: Vec<String> = Vec::new();
    for path in named
        .iter()
        .filter_map(|path| join(&reader.workspace, path))
    {
        if !named_paths.contains(&path) {
            named_paths.push(path);
        }
    }
    let mut chosen = ranking.shortlist();
    chosen.extend(&small_project);
    let chosen: Vec<usize> = chosen
        .into_iter()
        .filter(|&file| !named_paths.iter().any(|path| **path == *files[file].path))
        .collect();
    let read = map_in_parallel(&chosen, |&file| {
        let Entry { path, kind } = &files[file];
        let text = reader
            .read(path)
            .filter(|text| *kind != Kind::Generated && !looks_generated(text, *kind))?;
        Some((file, ranking.match_terms(path, text)))
    });
    let (positions, mut candidates): (Vec<usize>, Vec<Candidate>) =
        read.into_iter().flatten().unzip();

    let weights: Vec<f32> = positions
        .iter()
        .map(|&file| weight(reader, &files[file]))
        .collect();
    let best_match = candidates
        .iter()
        .zip(&weights)
        .map(|(candidate, weight)| weight * candidate.best_score())
        .fold(f32::MIN_POSITIVE, f32::max);
    for ((&file, candidate), &weight) in positions.iter().zip(&mut candidates).zip(&weights) {
        ranking.weigh_terms(file, candidate, weight, best_match);
        ranking.add_places(file, candidate);
    }
    add_callees(&mut candidates, &weights);
    for (file, candidate) in positions.iter().zip(&mut candidates) {
        add_neighbours(&mut candidate.blocks);
        if small_project.contains(file) {
            candidate
                .blocks
                .iter_mut()
                .for_each(|scored| scored.add(0.01, || Reason::SmallProject));
        }
    }
    candidates.sort_by(|a, b| b.best_score().total_cmp(&a.best_score()));

    let named = named_paths.iter().filter_map(|path| {
        let mut candidate = ranking.match_terms(path, reader.read(path)?);
        candidate.is_named = true;
        if let Ok(file) = files.binary_search_by(|file| (*file.path).cmp(path)) {
            ranking.weigh_terms(file, &mut candidate, 1.0, best_match);
            ranking.add_places(file, &mut candidate);
        }
        candidate
            .blocks
            .iter_mut()
            .for_each(|scored| scored.add(NAMED_FILE, || Reason::Named));
        Some(candidate)
    });
    named.chain(candidates).collect()
}

impl Candidate {
    fn best_score(&self) -> f32 {
        self.blocks
            .iter()
            .map(|scored| scored.score)
            .fold(0.0, f32::max)
    }
}

/// A patch most often changes source, and cannot leave the workspace.
fn weight(reader: &Reader, file: &Entry) -> f32 {
    let by_kind = match file.kind {
        Kind::Source => 1.0,
        _ => TEST_WEIGHT,
    };
    if reader.is_in_workspace(&file.path) {
        by_kind
    } else {
        by_kind / 2.0
    }
}

/// From 0 to 1, by the terms in each file's text and path and the names that it defines.
fn score_files(reader: &Reader, files: &[Entry], scan: &Scan) -> Vec<f32> {
    let (count, words) = scan
        .files
        .iter()
        .flatten()
        .fold((0.0, 0.0), |(count, words), file| {
            (count + 1.0, words + file.counts.words as f32)
        });
    let score = |(entry, file): (&Entry, &Option<super::scan::ScannedFile>)| {
        let Some(file) = file else { return 0.0 };
        let path = entry
            .path
            .rsplit_once('.')
            .map_or(&*entry.path, |(stem, _)| stem);
        let in_path = scan.score_label(path) + scan.score_label(split(path).1);
        let defined: f32 = file
            .defines
            .iter()
            .map(|&name| scan.name_values[name])
            .sum();
        weight(reader, entry)
            * (scan.score(&file.counts, words / count)
                + PATH_TERMS * in_path
                + FILE_DEFINITION * defined)
    };
    let scores: Vec<f32> = files.iter().zip(&scan.files).map(score).collect();
    let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    scores.into_iter().map(|score| score / best).collect()
}

struct Ranking<'a> {
    reader: &'a Reader,
    files: &'a [Entry],
    scan: &'a Scan,
    evidence: &'a Evidence,
    file_scores: Vec<f32>,
}

impl Ranking<'_> {
    fn shortlist(&self) -> BTreeSet<usize> {
        let mut best: Vec<usize> = (0..self.files.len())
            .filter(|&file| self.file_scores[file] > 0.0)
            .collect();
        best.sort_by(|&a, &b| self.file_scores[b].total_cmp(&self.file_scores[a]));
        best.truncate(MAX_RANKED_FILES as usize);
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
        chosen.extend(best);
        chosen.extend(self.evidence.imported.keys());
        chosen
    }

    /// The workspace's code if all of it fits, with its manifests and settings if they fit too.
    fn small_project(&self, budget_bytes: usize) -> BTreeSet<usize> {
        let fitting = |wanted: fn(Kind) -> bool| {
            let (mut chosen, mut bytes) = (BTreeSet::new(), 0);
            for (at, (entry, file)) in self.files.iter().zip(&self.scan.files).enumerate() {
                if let Some(file) = file
                    .as_ref()
                    .filter(|_| wanted(entry.kind) && self.reader.is_in_workspace(&entry.path))
                {
                    bytes += file.bytes + entry.path.len() + super::pack::HEADER_BYTES;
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

    /// Cuts a file into blocks, each with the raw score of its terms.
    fn match_terms(&self, path: &str, text: String) -> Candidate {
        let score = |block: Block| {
            let counts = Counts::new(&text[block.bytes.clone()], &self.scan.query);
            let label = format!("{} {}", block.owner, block.name);
            let score = self.scan.score(&counts, USUAL_BLOCK_WORDS)
                + NAME_TERMS * self.scan.score_label(&label);
            Scored {
                block,
                score,
                reason: Reason::Terms,
                strongest: 0.0,
            }
        };
        let blocks = blocks(&text).into_iter().map(score).collect();
        Candidate {
            path: self.reader.to_workspace(path),
            text,
            blocks,
            is_named: false,
        }
    }

    /// Turns raw scores into ones that count the file around a block and the names that it defines.
    fn weigh_terms(&self, file: usize, candidate: &mut Candidate, weight: f32, best_match: f32) {
        let is_in = |places: &[Place]| {
            places
                .iter()
                .filter(|place| place.file == file)
                .map(|place| place.certainty)
                .fold(0.0, f32::max)
        };
        let (in_failure, in_goal) = (
            is_in(&self.evidence.in_failures),
            is_in(&self.evidence.in_goal),
        );
        let import = self.evidence.imported.get(&file);
        let imported = import.map_or(0.0, |import| IMPORTED / f32::from(import.steps));
        let best_block = weight * candidate.best_score() / best_match;
        let by_terms = ((1.0 - BEST_BLOCK) * self.file_scores[file] + BEST_BLOCK * best_block)
            .powf(FILE_POWER);
        let name_value = |name: &str| {
            let found = self.scan.query.find_name(name);
            found.map_or(0.0, |at| (self.scan.name_values[at] / 3.0).min(1.0))
        };
        for scored in &mut candidate.blocks {
            let matched = (std::mem::take(&mut scored.score) / best_match).min(1.0) + FILE_SHARE;
            let (name, owner) = (scored.block.name.clone(), scored.block.owner.clone());
            let (defines, member) = (DEFINITION * name_value(&name), MEMBER * name_value(&owner));
            let all = matched + defines + member;
            scored.add(by_terms * matched, || Reason::Terms);
            scored.add(by_terms * defines, || Reason::Defines(name));
            scored.add(by_terms * member, || Reason::Defines(owner));
            scored.add(FAILURE_FILE * in_failure * all, || Reason::InFailure);
            scored.add(GOAL_FILE * in_goal * all, || Reason::InGoal);
            if let Some(import) = import {
                scored.add(imported * all, || {
                    Reason::ImportedBy(self.reader.to_workspace(&self.files[import.origin].path))
                });
            }
        }
    }

    fn add_places(&self, file: usize, candidate: &mut Candidate) {
        let sources = [
            (&self.evidence.in_failures, FAILURE_PLACE, Reason::InFailure),
            (&self.evidence.in_goal, GOAL_PLACE, Reason::InGoal),
        ];
        for (places, value, reason) in sources {
            let mut certainties: FxHashMap<usize, f32> = FxHashMap::default();
            for place in places.iter().filter(|place| place.file == file) {
                for at in blocks_at(place, &candidate.blocks) {
                    let certainty = certainties.entry(at).or_default();
                    *certainty = certainty.max(place.certainty);
                }
            }
            for (at, certainty) in certainties {
                candidate.blocks[at].add(value * certainty, || reason.clone());
            }
        }
    }
}

/// The block at a place's line. A trace from another version has stale numbers, so the function
/// that it names counts too, unless the line lies in it.
fn blocks_at(place: &Place, blocks: &[Scored]) -> Vec<usize> {
    let Some(line) = place.line.map(|line| line.saturating_sub(1)) else {
        return Vec::new();
    };
    let is_in_path = |at: usize, word: &str| {
        place.sentence[..at].ends_with('/')
            || place.sentence[at + word.len()..].starts_with(['/', '.'])
    };
    let words: Vec<&str> = identifiers(&place.sentence)
        .filter(|&(at, word)| !is_in_path(at, word))
        .map(|(_, word)| word)
        .collect();
    let is_named = |at: &usize| words.contains(&blocks[*at].block.name.as_str());
    let at_line = blocks
        .iter()
        .position(|scored| scored.block.lines.contains(&line));
    let by_name = (0..blocks.len())
        .filter(is_named)
        .min_by_key(|&at| blocks[at].block.lines.start.abs_diff(line));
    at_line
        .into_iter()
        .chain(by_name.filter(|_| !at_line.as_ref().is_some_and(is_named)))
        .collect()
}

/// The fault is often one call below the code that matches best.
fn add_callees(candidates: &mut [Candidate], weights: &[f32]) {
    let mut definitions: FxHashMap<&str, Vec<(usize, usize)>> = FxHashMap::default();
    let mut callers = Vec::new();
    for (file, candidate) in candidates.iter().enumerate() {
        for (at, scored) in candidate.blocks.iter().enumerate() {
            if scored.block.signature.is_some() {
                definitions
                    .entry(&scored.block.name)
                    .or_default()
                    .push((file, at));
            }
            callers.push((file, scored));
        }
    }
    callers.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    let mut gains: FxHashMap<(usize, usize), (f32, String)> = FxHashMap::default();
    for &(file, caller) in callers.iter().take(CALLERS as usize) {
        let text = &candidates[file].text[caller.block.bytes.clone()];
        let calls = identifiers(text).filter(|(at, name)| {
            text[at + name.len()..].starts_with('(') && *name != caller.block.name
        });
        for found in calls.filter_map(|(_, name)| definitions.get(name)) {
            let local: Vec<_> = found
                .iter()
                .copied()
                .filter(|&(other, _)| other == file)
                .collect();
            let targets = if local.is_empty() { found } else { &local };
            for &target in targets {
                let gain =
                    CALLED * weights[target.0] * caller.score.min(2.0) / targets.len() as f32;
                if gains.get(&target).is_none_or(|(known, _)| gain > *known) {
                    let user = if caller.block.name.is_empty() {
                        &candidates[file].path
                    } else {
                        &caller.block.name
                    };
                    gains.insert(target, (gain, user.clone()));
                }
            }
        }
    }
    for ((file, at), (gain, user)) in gains {
        candidates[file].blocks[at].add(gain, || Reason::UsedBy(user));
    }
}

/// Related code sits together, and a piece of a function is of little use without the next.
fn add_neighbours(blocks: &mut [Scored]) {
    let before: Vec<(f32, Reason)> = blocks
        .iter()
        .map(|scored| (scored.score, scored.reason.clone()))
        .collect();
    for (at, scored) in blocks.iter_mut().enumerate() {
        let beside = [at.wrapping_sub(1), at + 1]
            .into_iter()
            .filter_map(|at| before.get(at));
        if let Some((score, reason)) = beside.max_by(|a, b| a.0.total_cmp(&b.0)) {
            scored.add(NEIGHBOUR * score, || reason.clone());
        }
    }
}
