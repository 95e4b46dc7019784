//! A file on the shortlist, cut into blocks that collect a score and remember its main reason.

use std::fmt;

use super::blocks::{Block, blocks};
use super::query::Query;
use super::scan::Counts;

pub struct Candidate {
    /// Relative to the workspace.
    pub path: String,
    pub text: String,
    pub blocks: Vec<Scored>,
    /// The position in the list of files, which a file requested by name need not be in.
    pub file: Option<usize>,
    /// How likely a patch is to change a file of this kind and place, at most 1.
    pub weight: f32,
    pub is_named: bool,
}

pub struct Scored {
    pub block: Block,
    pub counts: Counts,
    pub score: f32,
    pub reason: Reason,
    /// How much the reason added to the score.
    strongest: f32,
}

#[derive(Clone)]
pub enum Reason {
    Named,
    InFailure,
    InGoal,
    ImportedBy(String),
    Defines(String),
    UsedBy(String),
    Calls(String),
    Head,
    Terms,
    SmallProject,
}

impl Candidate {
    pub fn new(path: String, text: String, query: &Query) -> Candidate {
        let unscored = |block: Block| {
            let counts = Counts::new(&text[block.bytes.clone()], query);
            Scored {
                block,
                counts,
                score: 0.0,
                reason: Reason::Terms,
                strongest: 0.0,
            }
        };
        let blocks = blocks(&text).into_iter().map(unscored).collect();
        Candidate {
            path,
            text,
            blocks,
            file: None,
            weight: 1.0,
            is_named: false,
        }
    }

    pub fn best_score(&self) -> f32 {
        self.blocks
            .iter()
            .map(|scored| scored.score)
            .fold(0.0, f32::max)
    }

    pub fn add_to_all(&mut self, score: f32, reason: &Reason) {
        self.blocks
            .iter_mut()
            .for_each(|scored| scored.add(score, || reason.clone()));
    }
}

impl Scored {
    pub fn add(&mut self, score: f32, reason: impl FnOnce() -> Reason) {
        self.score += score;
        if score > self.strongest {
            (self.strongest, self.reason) = (score, reason());
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reason::Named => write!(formatter, "requested by name"),
            Reason::InFailure => write!(formatter, "named in the failure output"),
            Reason::InGoal => write!(formatter, "named in the goal"),
            Reason::ImportedBy(path) => write!(formatter, "imported by {path}"),
            Reason::Defines(name) => write!(formatter, "defines {name}"),
            Reason::UsedBy(name) => write!(formatter, "used by {name}"),
            Reason::Calls(name) => write!(formatter, "calls {name}"),
            Reason::Head => write!(formatter, "the top of a relevant file"),
            Reason::Terms => write!(formatter, "matches the search terms"),
            Reason::SmallProject => write!(formatter, "the whole project fits"),
        }
    }
}
