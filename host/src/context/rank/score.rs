//! Scores the blocks of the shortlisted files.
//!
//! Matching terms earn a block about 1 at most. The weights below are on that scale.

use rustc_hash::FxHashMap;

use super::candidate::{Candidate, Reason, ScoredBlock, share_of_whole};
use super::evidence::Hints;
use super::scan::{Bm25, Scan, usual_words};
use super::shortlist::{NOT_SOURCE, full_match};
use super::{spread, uses};
use crate::context::goal::query::Identifier;
use crate::context::syntax::blocks::Block;
use crate::context::syntax::mentions::Location;

// The fixed scores that a block gets for direct evidence.
const NAMED_FILE: f32 = 1000.0;
const FAILURE_PLACE: f32 = 16.0;
const TITLE_PLACE: f32 = 16.0;
const GOAL_PLACE: f32 = 1.0;
const IMPORTED: f32 = 0.3;
const SMALL_PROJECT: f32 = 0.01;

// A block's own score is its term score, up to 1, plus these.
const BASE_SCORE: f32 = 0.1;
const DEFINITION: f32 = 1.0;
const FLAG: f32 = 1.0;
const HANDLER: f32 = 0.7;
const MEMBER: f32 = 0.5;
const SIBLING: f32 = 0.3;

// A block's own score is multiplied by its file's score: the file's term score, up to 1, plus these.
const FAILURE_FILE: f32 = 1.0;
const IMPORTED_FILE: f32 = 1.0;
const GOAL_FILE: f32 = 0.2;

/// The weight of the terms in the name of a block's class, relative to those in its own name.
const OWNER_TERMS: f32 = 0.5;
/// The share of a file's term score that comes from its best block.
const BEST_BLOCK: f32 = 0.25;
/// A name with this weight in the query earns its definition the full score.
const FULL_NAME_WEIGHT: f32 = 3.0;
const CONSTRUCTORS: &[&str] = &["__init__", "__new__", "constructor", "new", "initialize"];

/// Scores every block, and sorts the files: the named ones as they are, then the best first.
pub fn rank(candidates: &mut [Candidate], scan: &Scan, bm25: &Bm25, evidence: &Hints) {
    let matches = match_terms(candidates, bm25);
    let flags = value_flags(candidates, scan);
    for (candidate, matches) in candidates.iter_mut().zip(matches) {
        add_own_score(candidate, &matches, &flags, scan, evidence);
        candidate.add_places(&evidence.in_failures, FAILURE_PLACE, &Reason::InFailure);
        candidate.add_places(&evidence.in_title, TITLE_PLACE, &Reason::InGoal);
        candidate.add_places(&evidence.in_goal, GOAL_PLACE, &Reason::InGoal);
    }
    spread::along_references(candidates);
    for candidate in candidates.iter_mut() {
        spread::within_file(candidate);
        for subject in candidate
            .file
            .into_iter()
            .flat_map(|file| scan.subjects_in(file))
        {
            uses::mark(candidate, subject);
        }
        if candidate.is_named {
            candidate.add_to_all(NAMED_FILE, &Reason::Named);
        } else if candidate.is_in_small_project {
            candidate.add_to_all(SMALL_PROJECT, &Reason::SmallProject);
        }
    }
    let named = candidates.partition_point(|candidate| candidate.is_named);
    candidates[named..].sort_by(|a, b| b.best_score().total_cmp(&a.best_score()));
}

/// How well each block of each file matches the terms, from 0 to 1.
fn match_terms(candidates: &[Candidate], bm25: &Bm25) -> Vec<Vec<f32>> {
    let usual_words = usual_words(candidates.iter().flat_map(Candidate::counts));
    let match_file = |candidate: &Candidate| -> Vec<f32> {
        let bm25 = bm25.within(candidate.counts());
        let score = |ScoredBlock { block, counts, .. }: &ScoredBlock| {
            let score = bm25.score(counts, usual_words)
                + bm25.score_label(&block.name)
                + OWNER_TERMS * bm25.score_label(&block.owner);
            match block.owner.as_str() {
                "tests" => NOT_SOURCE * score,
                _ => score,
            }
        };
        candidate.blocks.iter().map(score).collect()
    };
    let mut matches: Vec<Vec<f32>> = candidates.iter().map(match_file).collect();
    let weights = candidates.iter().map(|candidate| candidate.weight);
    let full = full_match(weights.zip(matches.iter().map(|scores| best(scores))));
    for score in matches.iter_mut().flatten() {
        *score = (*score / full).min(1.0);
    }
    matches
}

/// Adds a block's own score, multiplied by the evidence for its file.
fn add_own_score(
    candidate: &mut Candidate,
    matches: &[f32],
    flags: &[Identifier],
    scan: &Scan,
    evidence: &Hints,
) {
    let Some(file) = candidate.file else { return };
    let weight = candidate.weight;
    let certainty = |places: &[Location]| {
        let here = places.iter().filter(|place| place.file == file);
        here.map(|place| place.certainty).fold(0.0, f32::max)
    };
    // Beyond its failing lines, a test file is seldom what has to change.
    let by_failure = FAILURE_FILE * certainty(&evidence.in_failures) * weight.powi(2);
    let by_goal = GOAL_FILE * certainty(&evidence.in_goal);
    let by_words = (1.0 - BEST_BLOCK) * candidate.file_score + BEST_BLOCK * weight * best(matches);
    // The file that defines a flag most often acts on it too, whatever words it uses.
    let own_flags = flags.iter().filter(|it| quotes(&candidate.text, &it.text));
    let by_flag = weight * own_flags.map(|flag| flag.weight).fold(0.0, f32::max);
    let by_terms = by_words + by_flag * (1.0 - by_words);

    let mut families: FxHashMap<usize, (usize, f32)> = FxHashMap::default();
    for (ScoredBlock { block, .. }, &matched) in candidate.blocks.iter().zip(matches) {
        let (bytes, best_match) = families.entry(block.family).or_default();
        (*bytes, *best_match) = (*bytes + block.bytes.len(), best_match.max(matched));
    }
    // The file's evidence holds its best match already, so a block is partly measured against that.
    let scale = best(matches).max(f32::MIN_POSITIVE).sqrt();
    for (scored, matched) in candidate.blocks.iter_mut().zip(matches) {
        let (family_bytes, best_sibling) = families[&scored.block.family];
        let share = share_of_whole(family_bytes);
        let text = &candidate.text[scored.block.bytes.clone()];
        let (defined, reason) = (flags.iter().find(|flag| quotes(text, &flag.text)))
            .map(|flag| (FLAG * flag.weight, Reason::Defines(flag.text.clone())))
            .unwrap_or_else(|| definition_score(&scored.block, share, scan));
        let own_score = BASE_SCORE + matched / scale + defined + SIBLING * share * best_sibling;
        scored.add(by_terms * own_score, &reason);
        scored.add(by_failure * own_score, &Reason::InFailure);
        scored.add(by_goal * own_score, &Reason::InGoal);
        if let Some(import) = evidence.imported.get(&file) {
            let earned = IMPORTED + IMPORTED_FILE * own_score;
            scored.add(earned * import.strength * weight, &import.reason);
        }
    }
}

/// The goal's flags, each with a value up to 1 that is shared among the source files that quote it.
fn value_flags(candidates: &[Candidate], scan: &Scan) -> Vec<Identifier> {
    let value = |Identifier { text, weight }: &Identifier| {
        let is_definer = |it: &&Candidate| it.weight > NOT_SOURCE && quotes(&it.text, text);
        let definers = candidates.iter().filter(is_definer).count().max(1) as f32;
        Identifier {
            text: text.clone(),
            weight: (weight / FULL_NAME_WEIGHT).min(1.0) / definers.sqrt(),
        }
    };
    scan.query.flags.iter().map(value).collect()
}

/// A flag is defined where a string starts with it.
fn quotes(text: &str, flag: &str) -> bool {
    text.match_indices(flag).any(|(at, _)| {
        text[..at].ends_with(['"', '\''])
            && text[at + flag.len()..].starts_with(['"', '\'', '=', ' '])
    })
}

/// What a block earns for defining a wanted name, or for belonging to a class that does.
fn definition_score(block: &Block, share_of_class: f32, scan: &Scan) -> (f32, Reason) {
    let value = |name: &str| match scan.query.find_name(name) {
        Some(at) => (scan.name_values[at] / FULL_NAME_WEIGHT).min(1.0),
        None => 0.0,
    };
    // Visitors and printers name a method after the class that it handles: `visit_Call`.
    let handled = block.name.rsplit_once('_').map(|(_, last)| last);
    let handled = handled.filter(|last| last.starts_with(char::is_uppercase));
    let own = f32::max(
        DEFINITION * value(&block.name),
        HANDLER * handled.map_or(0.0, value),
    );
    let inherited = if CONSTRUCTORS.contains(&block.name.as_str()) {
        DEFINITION * value(&block.owner)
    } else {
        MEMBER * share_of_class * value(&block.owner)
    };
    let reason = if inherited > own {
        Reason::Defines(block.owner.clone())
    } else if own > 0.0 {
        Reason::Defines(block.name.clone())
    } else {
        Reason::Terms
    };
    (own + inherited, reason)
}

fn best(scores: &[f32]) -> f32 {
    scores.iter().copied().fold(0.0, f32::max)
}
