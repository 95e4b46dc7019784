//! Fits the best blocks into a budget, merges those that touch, and outlines what was left out.

use rustc_hash::FxHashMap;

use super::candidate::{Candidate, ScoredBlock};
use crate::context::{Excerpt, Scope, Selection};

/// The bytes that a prompt spends on an excerpt besides its path and text.
pub const HEADER_BYTES: usize = 40;
/// The outline gets this fraction of the budget.
const OUTLINE_DIVISOR: usize = 40;
const OUTLINE_LINES_PER_FILE: usize = 6;
/// A patch seldom changes comments alone, so a block that is all comment loses this much of its score.
const COMMENT_PENALTY: f32 = 0.7;
/// A block that only matches words is not sent if it has less than this share of a good match's
/// score.
const FLOOR: f32 = 0.15;
/// The bytes of word-matched code that each word of the goal may bring.
const BYTES_PER_WORD: usize = 8192;
/// How many single lines that only match words are sent, of those that differ in nothing but numbers
/// and score far below the best match.
const MAX_COPIES: u32 = 12;
const SIZE_PENALTY: f32 = 0.1;
/// Below about this size, being shorter is no advantage.
const SMALL_BLOCK_BYTES: f32 = 500.0;

/// Fills the budget, which is a ceiling: blocks that only match words stop where the scores fall off,
/// or where a goal of `goal_words` words justifies no more.
pub fn pack(
    candidates: &[Candidate],
    scope: &Scope,
    goal_words: usize,
    budget_bytes: usize,
) -> Selection {
    let mut taken = choose(candidates, scope, goal_words, budget_bytes);
    let is_complete = candidates
        .iter()
        .zip(&taken)
        .all(|(candidate, taken)| left_out(candidate, taken).next().is_none());
    let outline_bytes = if is_complete {
        0
    } else {
        budget_bytes / OUTLINE_DIVISOR
    };
    if !is_complete {
        taken = choose(candidates, scope, goal_words, budget_bytes - outline_bytes);
    }
    let excerpts = candidates
        .iter()
        .zip(&taken)
        .flat_map(|(candidate, taken)| excerpts(candidate, taken))
        .collect();
    Selection {
        excerpts,
        outline: outline(candidates, &taken, outline_bytes),
    }
}

/// For each block of each candidate, whether it is sent.
fn choose(
    candidates: &[Candidate],
    scope: &Scope,
    goal_words: usize,
    mut room: usize,
) -> Vec<Vec<bool>> {
    let guesses = candidates
        .iter()
        .flat_map(|candidate| &candidate.blocks)
        .filter(|it| it.reason.is_guess());
    let best = guesses.map(|it| it.score).fold(0.0, f32::max);
    let floor = FLOOR * best.min(1.0);
    let mut room_for_guesses = goal_words.saturating_mul(BYTES_PER_WORD);
    let mut taken: Vec<Vec<bool>> = candidates
        .iter()
        .map(|candidate| vec![false; candidate.blocks.len()])
        .collect();
    let mut order = Vec::new();
    for (file, candidate) in candidates.iter().enumerate() {
        let whole = candidate.text.len() + candidate.path.len() + HEADER_BYTES;
        if candidate.is_named && whole <= room {
            room -= whole;
            taken[file].fill(true);
            continue;
        }
        let scored = candidate
            .blocks
            .iter()
            .enumerate()
            .filter(|(_, scored)| scored.score > 0.0);
        order.extend(scored.map(|(at, scored)| (candidate.is_named, priority(scored), file, at)));
    }
    order.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));

    let mut files_left = scope.max_files.unwrap_or(usize::MAX);
    let mut excerpts_left = scope.max_search_results.unwrap_or(usize::MAX);
    let mut copies = FxHashMap::<String, u32>::default();
    for (is_named, _, file, at) in order {
        let (candidate, taken) = (&candidates[file], &mut taken[file]);
        let touching = [at.wrapping_sub(1), at + 1]
            .iter()
            .filter(|&&at| taken.get(at) == Some(&true))
            .count();
        // A block that joins two excerpts saves a header.
        let header = candidate.path.len() + HEADER_BYTES;
        let Some(rest) =
            (room + touching * header).checked_sub(candidate.blocks[at].block.bytes.len() + header)
        else {
            continue;
        };
        let scored = &candidate.blocks[at];
        let is_guess = scored.reason.is_guess() && !is_named && !candidate.is_in_small_project;
        let cost = room.saturating_sub(rest);
        if is_guess && (candidate.is_weak_match || scored.score < floor || cost > room_for_guesses)
        {
            continue;
        }
        let text = &candidate.text[scored.block.bytes.clone()];
        if is_guess && scored.score < best / 2.0 && !text.trim().contains('\n') {
            let sent = copies
                .entry(text.replace(|it: char| it.is_ascii_digit(), ""))
                .or_default();
            *sent += 1;
            if *sent > MAX_COPIES {
                continue;
            }
        }
        if touching == 0 && !is_named {
            let is_new_file = !taken.contains(&true);
            if excerpts_left == 0 || (is_new_file && files_left == 0) {
                continue;
            }
            excerpts_left -= 1;
            files_left -= usize::from(is_new_file);
        }
        room_for_guesses -= if is_guess { cost } else { 0 };
        (room, taken[at]) = (rest, true);
    }
    taken
}

/// Of two blocks with the same score, the shorter and less commented goes first.
fn priority(ScoredBlock { block, score, .. }: &ScoredBlock) -> f32 {
    let bytes = block.bytes.len() as f32;
    let comments = block.comment_bytes as f32 / bytes;
    score * (1.0 - COMMENT_PENALTY * comments) / (SMALL_BLOCK_BYTES + bytes).powf(SIZE_PENALTY)
}

fn excerpts(candidate: &Candidate, taken: &[bool]) -> Vec<Excerpt> {
    let total_lines = candidate
        .blocks
        .last()
        .map_or(0, |last| last.block.lines.end) as u32;
    let blocks: Vec<(&ScoredBlock, bool)> =
        candidate.blocks.iter().zip(taken.iter().copied()).collect();
    let excerpt = |run: &[(&ScoredBlock, bool)]| {
        let (first, last) = (&run.first()?.0.block, &run.last()?.0.block);
        let best = run
            .iter()
            .map(|(scored, _)| scored)
            .max_by(|a, b| a.score.total_cmp(&b.score))?;
        let text = &candidate.text[first.bytes.start..last.bytes.end];
        (!text.trim().is_empty()).then(|| Excerpt {
            path: candidate.path.clone(),
            first_line: first.lines.start as u32 + 1,
            last_line: last.lines.end as u32,
            total_lines,
            reason: best.reason.to_string(),
            text: text.to_owned(),
        })
    };
    blocks
        .split(|&(_, is_taken)| !is_taken)
        .filter_map(excerpt)
        .collect()
}

fn left_out<'a>(candidate: &'a Candidate, taken: &[bool]) -> impl Iterator<Item = &'a ScoredBlock> {
    candidate
        .blocks
        .iter()
        .zip(taken)
        .filter(|&(scored, &is_taken)| !is_taken && scored.score > 0.0)
        .map(|(scored, _)| scored)
}

/// A line for each of the best files, naming its best definitions that were not sent.
fn outline(candidates: &[Candidate], taken: &[Vec<bool>], room: usize) -> String {
    let mut outline = String::new();
    for (candidate, taken) in candidates.iter().zip(taken) {
        let mut missing: Vec<&ScoredBlock> = left_out(candidate, taken).collect();
        let is_unseen = !missing.is_empty() && !taken.contains(&true);
        missing.retain(|scored| scored.block.signature.is_some());
        missing.sort_by(|a, b| b.score.total_cmp(&a.score));
        missing.truncate(OUTLINE_LINES_PER_FILE);
        missing.sort_by_key(|scored| scored.block.lines.start);
        let names: Vec<String> = missing
            .iter()
            .filter_map(|scored| {
                Some(format!(
                    "{} (line {})",
                    scored.block.name,
                    scored.block.signature? + 1
                ))
            })
            .collect();
        let line = match names.as_slice() {
            [] if is_unseen => format!("{}\n", candidate.path),
            [] => continue,
            _ => format!("{}: {}\n", candidate.path, names.join(", ")),
        };
        if outline.len() + line.len() <= room {
            outline += &line;
        }
    }
    outline
}
