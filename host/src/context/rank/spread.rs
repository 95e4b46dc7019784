//! Passes part of a block's score on to related blocks, since the fault often lies a step or two away
//! from the code that the goal describes.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::{Candidate, Reason};
use crate::context::syntax::blocks::code_lines;
use crate::context::syntax::imports::language;
use crate::context::syntax::words::identifiers;

/// How many of the best blocks pass score on to what they use and what uses them.
const SEEDS: usize = 10;
const STEPS: usize = 2;
const USED_SHARE: f32 = 0.3;
const OVERRIDE_SHARE: f32 = 0.15;
const USER_SHARE: f32 = 0.3;
const NEIGHBOUR_SHARE: f32 = 0.2;
const HEAD_SHARE: f32 = 0.1;

/// This cap keeps what a failing line uses below the failing lines themselves.
const MAX_SEED_SCORE: f32 = 2.0;
/// With more definitions than this, a name does not say which one its users mean.
const MAX_DEFINITIONS: usize = 2;

/// A candidate, and one of its blocks.
type Position = (usize, usize);

/// Raises the definitions that the best blocks use, and the blocks that call them. The best of
/// those pass it on in turn, since what a goal names is often only a wrapper.
pub fn along_references(candidates: &mut [Candidate]) {
    let mut reached = FxHashSet::default();
    for _ in 0..STEPS {
        let may_pass_on = |position: &Position| reached.is_empty() || reached.contains(position);
        for (position @ (file, at), (gain, reason)) in gains(candidates, may_pass_on) {
            if reached.insert(position) {
                candidates[file].blocks[at].add(gain, &reason);
            }
        }
    }
}

fn gains(
    candidates: &[Candidate],
    may_pass_on: impl Fn(&Position) -> bool,
) -> BTreeMap<Position, (f32, Reason)> {
    let scored = |(file, at): Position| &candidates[file].blocks[at];
    let text =
        |position: Position| &candidates[position.0].text[scored(position).block.bytes.clone()];
    let mut positions = Vec::new();
    let mut definitions: FxHashMap<(&str, &str), Vec<Position>> = FxHashMap::default();
    for (file, candidate) in candidates.iter().enumerate() {
        for (at, scored) in candidate.blocks.iter().enumerate() {
            positions.push((file, at));
            if scored.block.signature.is_some() {
                definitions
                    .entry((language(&candidate.path), &scored.block.name))
                    .or_default()
                    .push((file, at));
            }
        }
    }
    positions.sort_by(|&a, &b| scored(b).score.total_cmp(&scored(a).score));

    let mut gains: BTreeMap<Position, (f32, Reason)> = BTreeMap::new();
    for &seed in positions.iter().filter(|it| may_pass_on(it)).take(SEEDS) {
        let name = scored(seed).block.name.as_str();
        let language = language(&candidates[seed.0].path);
        let mut offer = |targets: &[Position], share: f32, reason: &Reason| {
            for &target in targets {
                let gain =
                    share * candidates[target.0].weight * scored(seed).score.min(MAX_SEED_SCORE);
                if gains.get(&target).is_none_or(|(known, _)| gain > *known) {
                    gains.insert(target, (gain, reason.clone()));
                }
            }
        };
        let used_by = Reason::UsedBy(
            if name.is_empty() {
                &candidates[seed.0].path
            } else {
                name
            }
            .to_owned(),
        );
        let used: FxHashSet<&str> = code_lines(text(seed))
            .flat_map(identifiers)
            .map(|(_, used)| used)
            .filter(|&used| used != name)
            .collect();
        for found in used
            .into_iter()
            .filter_map(|used| definitions.get(&(language, used)))
        {
            let local: Vec<Position> = found
                .iter()
                .copied()
                .filter(|&(file, _)| file == seed.0)
                .collect();
            // A call of the file's own method may reach another class's version of it.
            let is_method = |&position: &Position| !scored(position).block.owner.is_empty();
            if (1..found.len()).contains(&local.len()) && local.iter().all(is_method) {
                offer(
                    found,
                    OVERRIDE_SHARE / (found.len() as f32).sqrt(),
                    &used_by,
                );
            }
            let targets = if local.is_empty() { found } else { &local };
            offer(targets, USED_SHARE / targets.len() as f32, &used_by);
        }
        if definitions
            .get(&(language, name))
            .is_some_and(|found| found.len() <= MAX_DEFINITIONS)
        {
            let call = format!("{name}(");
            let is_caller =
                |&other: &Position| scored(other).block.name != name && text(other).contains(&call);
            let callers: Vec<Position> = positions.iter().copied().filter(is_caller).collect();
            offer(
                &callers,
                USER_SHARE / (callers.len() as f32).sqrt(),
                &Reason::Calls(name.to_owned()),
            );
        }
    }
    gains
}

/// Related code sits together, and a change to any part of a file may need its imports.
pub fn within_file(candidate: &mut Candidate) {
    let before: Vec<(f32, Reason)> = candidate
        .blocks
        .iter()
        .map(|scored| (scored.score, scored.reason.clone()))
        .collect();
    let best = candidate.best_score().min(MAX_SEED_SCORE);
    for (at, scored) in candidate.blocks.iter_mut().enumerate() {
        let beside = [at.wrapping_sub(1), at + 1]
            .into_iter()
            .filter_map(|at| before.get(at));
        if let Some((score, reason)) = beside.max_by(|a, b| a.0.total_cmp(&b.0)) {
            scored.add(NEIGHBOUR_SHARE * score.min(MAX_SEED_SCORE), reason);
        }
        if at == 0 {
            scored.add(HEAD_SHARE * best, &Reason::Head);
        }
    }
}
