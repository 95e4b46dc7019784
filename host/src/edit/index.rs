//! Finds runs of lines in a file without scanning it once for each hunk.

use std::collections::HashMap;
use std::hash::Hash;

use super::{EditError, unusable};

/// The longest run that is indexed. Runs distinguish places where single lines all repeat.
const WIDEST: usize = 8;

pub struct Index<K> {
    ids: HashMap<K, u32>,
    lines: Vec<u32>,
    /// For each width in use, every start of a run, sorted by the run and then by position.
    runs: HashMap<usize, Vec<usize>>,
}

impl<K: Hash + Eq> Index<K> {
    pub fn new(lines: impl Iterator<Item = K>) -> Self {
        let mut ids = HashMap::new();
        let lines = lines.map(|line| intern(&mut ids, line)).collect();
        Self {
            ids,
            lines,
            runs: HashMap::new(),
        }
    }

    /// Every position at which `wanted` starts, in order.
    pub fn find(&mut self, wanted: &[K], budget: &mut Budget) -> Result<Vec<usize>, EditError> {
        let ids = wanted.iter().map(|line| self.ids.get(line).copied());
        let Some(wanted) = ids
            .collect::<Option<Vec<u32>>>()
            .filter(|ids| !ids.is_empty())
        else {
            return Ok(Vec::new());
        };
        let lines = &self.lines;
        let width = 1 << wanted.len().min(WIDEST).ilog2();
        let run = |start: usize| &lines[start..start + width];
        let starts = self.runs.entry(width).or_insert_with(|| {
            let mut starts: Vec<usize> = (0..(lines.len() + 1).saturating_sub(width)).collect();
            starts.sort_by_key(|&start| run(start));
            starts
        });
        let places = |part: &[u32]| {
            let from = &starts[starts.partition_point(|&start| run(start) < part)..];
            &from[..from.partition_point(|&start| run(start) == part)]
        };
        let parts = wanted.windows(width).map(places).enumerate();
        let (offset, rarest) = parts
            .min_by_key(|(_, places)| places.len())
            .unwrap_or_default();
        budget.spend(rarest.len().saturating_mul(wanted.len()))?;
        let candidates = rarest.iter().filter_map(|start| start.checked_sub(offset));
        Ok(candidates
            .filter(|&start| lines[start..].starts_with(&wanted))
            .collect())
    }
}

/// A small number that stands for `line`, so that comparing lines is comparing numbers.
pub fn intern<K: Hash + Eq>(ids: &mut HashMap<K, u32>, line: K) -> u32 {
    let next = ids.len() as u32;
    *ids.entry(line).or_insert(next)
}

/// The one of several places that a slightly wrong line number still points to.
pub fn clearly_nearest(places: &[usize], stated: usize) -> Option<usize> {
    const REACH: usize = 5;
    const MARGIN: usize = 4;
    let distance = |place: usize| place.abs_diff(stated);
    let best = places
        .iter()
        .copied()
        .min_by_key(|&place| distance(place))?;
    let is_rival = |&place: &usize| place != best && distance(place) < MARGIN * distance(best);
    (distance(best) <= REACH && !places.iter().any(is_rival)).then_some(best)
}

/// How many more lines one patch may compare. It turns what would be a hang into a refusal.
pub struct Budget(usize);

impl Budget {
    /// The cost of looking at a line's text, where comparing two indexed lines costs 1.
    pub const TEXT_LINE: usize = 8;

    pub fn new() -> Self {
        Self(20_000_000)
    }

    pub fn spend(&mut self, lines: usize) -> Result<(), EditError> {
        let Some(left) = self.0.checked_sub(lines) else {
            return unusable(
                "the patch's context fits too many places to search; give exact line numbers, \
                 or quote lines that occur only once",
            );
        };
        self.0 = left;
        Ok(())
    }
}
