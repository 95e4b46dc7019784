//! A file on the shortlist, cut into blocks. Each block has a score and the main reason for it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use super::scan::Counts;
use crate::context::goal::query::Query;
use crate::context::syntax::blocks::{Block, blocks};
use crate::context::syntax::mentions::Location;
use crate::context::syntax::private_keys::may_hold_key;
use crate::context::syntax::words::identifiers;

/// Where definitions are a line long, a location needs the lines around it to make sense.
const NEARBY_LINES: usize = 10;
const NEARBY_SHARE: f32 = 0.125;
const WHOLE_FILE_SHARE: f32 = 0.25;

pub struct Candidate {
    /// The path relative to the workspace.
    pub path: String,
    pub text: String,
    pub blocks: Vec<ScoredBlock>,
    /// The index in the list of files. A file that was requested by name may have none.
    pub file: Option<usize>,
    /// How likely a patch is to change a file of this kind and place, at most 1.
    pub weight: f32,
    /// How well the whole file matches the terms, at most its weight.
    pub file_score: f32,
    pub is_named: bool,
    /// Whether the file is settings or prose that shares only a common word with the goal. Such a
    /// file is only outlined.
    pub is_weak_match: bool,
    pub is_in_small_project: bool,
}

#[derive(Clone)]
pub struct ScoredBlock {
    pub block: Block,
    pub counts: Counts,
    pub score: f32,
    pub reason: Reason,
    /// The amount that the main reason added to the score.
    strongest: f32,
}

#[derive(Clone)]
pub enum Reason {
    Named,
    InFailure,
    InGoal,
    ImportedBy(String),
    TestedBy(String),
    Uses(String),
    Defines(String),
    UsedBy(String),
    Calls(String),
    Head,
    Terms,
    SmallProject,
}

impl Candidate {
    pub fn new(path: String, text: String, query: &Query) -> Self {
        let unscored = |block: Block| {
            let counts = Counts::new(&text[block.bytes.clone()], query);
            ScoredBlock {
                block,
                counts,
                score: 0.0,
                reason: Reason::Terms,
                strongest: 0.0,
            }
        };
        let blocks = blocks(&text).into_iter().map(unscored).collect();
        Self {
            path,
            text,
            blocks,
            file: None,
            weight: 1.0,
            file_score: 0.0,
            is_named: false,
            is_weak_match: false,
            is_in_small_project: false,
        }
    }

    pub fn counts(&self) -> impl Iterator<Item = &Counts> {
        self.blocks.iter().map(|scored| &scored.counts)
    }

    pub fn best_score(&self) -> f32 {
        self.blocks
            .iter()
            .map(|scored| scored.score)
            .fold(0.0, f32::max)
    }

    /// Each block earns `value` once, however often it is named. A file that is named without
    /// a line shares a smaller value among its blocks.
    pub fn add_places(&mut self, places: &[Location], value: f32, reason: &Reason) {
        let mut certainties: BTreeMap<usize, f32> = BTreeMap::new();
        let file = self.file;
        let here = || places.iter().filter(|place| Some(place.file) == file);
        if here().all(|place| place.line.is_none()) {
            let certainty = here().map(|place| place.certainty).fold(0.0, f32::max);
            let share = WHOLE_FILE_SHARE * share_of_whole(self.text.len());
            return self.add_to_all(value * share * certainty, reason);
        }
        for place in here() {
            let named = blocks_at(place, &self.blocks)
                .into_iter()
                .map(|at| (at, 1.0));
            for (at, share) in
                named.chain(blocks_near(place, &self.blocks).map(|at| (at, NEARBY_SHARE)))
            {
                let certainty = certainties.entry(at).or_default();
                *certainty = certainty.max(share * place.certainty);
            }
        }
        for (at, certainty) in certainties {
            self.blocks[at].add(value * certainty, reason);
        }
    }

    /// Cuts blocks where `lines` begins and ends, and returns those that cover it. Each part keeps
    /// the score of the whole.
    pub fn isolate(&mut self, lines: &Range<usize>) -> &mut [ScoredBlock] {
        let holding =
            |blocks: &[ScoredBlock], line| blocks.partition_point(|it| it.block.lines.end <= line);
        for line in [lines.start, lines.end] {
            let at = holding(&self.blocks, line);
            if let Some(scored) = self.blocks.get_mut(at)
                && scored.block.lines.start < line
                && !may_hold_key(&self.text[scored.block.bytes.clone()])
            {
                let block = scored.block.split_off(line, &self.text);
                let rest = ScoredBlock {
                    block,
                    ..scored.clone()
                };
                self.blocks.insert(at + 1, rest);
            }
        }
        let start = holding(&self.blocks, lines.start);
        let end = self
            .blocks
            .partition_point(|it| it.block.lines.start < lines.end);
        &mut self.blocks[start..end]
    }

    pub fn add_to_all(&mut self, score: f32, reason: &Reason) {
        self.blocks
            .iter_mut()
            .for_each(|scored| scored.add(score, reason));
    }
}

/// The block at a place's line. A trace from another version has stale numbers, so the function
/// that it names counts too, unless the line lies in it.
fn blocks_at(place: &Location, blocks: &[ScoredBlock]) -> Vec<usize> {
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

/// The blocks that lie wholly within a few lines of a place.
fn blocks_near(place: &Location, blocks: &[ScoredBlock]) -> Range<usize> {
    let Some(line) = place.line else { return 0..0 };
    let start = blocks
        .partition_point(|scored| scored.block.lines.start < line.saturating_sub(NEARBY_LINES + 1));
    start
        ..blocks
            .partition_point(|scored| scored.block.lines.end <= line.saturating_add(NEARBY_LINES))
}

impl ScoredBlock {
    /// Raises the score to at least `score`. Unlike [`Self::add`], repeating it adds nothing.
    pub fn raise_to(&mut self, score: f32, reason: &Reason) {
        if score > self.score || self.reason.is_guess() {
            (self.score, self.reason) = (self.score.max(score), reason.clone());
        }
    }

    pub fn add(&mut self, score: f32, reason: &Reason) {
        self.score += score;
        if score > self.strongest {
            (self.strongest, self.reason) = (score, reason.clone());
        }
    }
}

impl Reason {
    /// Whether the score comes from the goal's words alone.
    pub fn is_guess(&self) -> bool {
        use Reason::{Calls, Defines, Head, Terms, UsedBy};
        matches!(self, Defines(_) | UsedBy(_) | Calls(_) | Head | Terms)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Named => write!(formatter, "requested by name"),
            Self::InFailure => write!(formatter, "named in the failure output"),
            Self::InGoal => write!(formatter, "named in the goal"),
            Self::ImportedBy(path) => write!(formatter, "imported by {path}"),
            Self::TestedBy(path) => write!(formatter, "tested by {path}"),
            Self::Uses(name) => write!(formatter, "holds {name}, which is to change"),
            Self::Defines(name) => write!(formatter, "defines {name}"),
            Self::UsedBy(name) => write!(formatter, "used by {name}"),
            Self::Calls(name) => write!(formatter, "calls {name}"),
            Self::Head => write!(formatter, "the top of a relevant file"),
            Self::Terms => write!(formatter, "matches the search terms"),
            Self::SmallProject => write!(formatter, "the whole project fits"),
        }
    }
}

/// How much the evidence for a whole class or file says about one part: less the larger it is.
pub fn share_of_whole(bytes: usize) -> f32 {
    const HALVING_BYTES: f32 = 10_000.0;
    HALVING_BYTES / (HALVING_BYTES + bytes as f32)
}
