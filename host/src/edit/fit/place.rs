//! Finds the one place of each hunk, or says why it has none.
//!
//! The closest kind of match wins. Among equals, the clues decide in this order: the line number,
//! the heading, the order of an envelope's hunks, and a line number that is slightly off.

use std::borrow::Cow;

use super::indent::{Reindent, indent};
use crate::edit::hunk::Hunk;
use crate::edit::index::{Budget, Index, clearly_nearest};
use crate::edit::look_alike::fold;
use crate::edit::{BOM, EditError};

#[derive(Clone, Copy)]
pub struct Place {
    pub start: usize,
    pub closeness: Closeness,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    Exact,
    TrailingSpace,
    LookAlike,
    Indentation,
}

pub enum Miss {
    Absent,
    Ambiguous(Vec<usize>),
    /// An envelope's `@@` line is not in the file, or the hunk is not under it.
    Heading,
    NoContext,
    CutOff,
}

/// A place for every hunk, or the position of the first that has none.
pub type Placed = Result<Vec<Place>, (usize, Miss)>;

pub fn all(file: &[&str], hunks: &[Hunk], budget: &mut Budget) -> Result<Placed, EditError> {
    let places = match as_stated(file, hunks) {
        Some(places) => Ok(places),
        None => Search {
            file,
            index: Index::new(file.iter().map(|line| key(line))),
            budget,
        }
        .all(hunks)?,
    };
    Ok(places.and_then(|places| {
        let is_cut_off = |(hunk, place): (&Hunk, &Place)| {
            let after = &file[place.start + hunk.quoted().count()..];
            after
                .iter()
                .take(hunk.missing_context)
                .any(|line| !line.trim().is_empty())
        };
        match hunks.iter().zip(&places).position(is_cut_off) {
            Some(at) => Err((at, Miss::CutOff)),
            None => Ok(places),
        }
    }))
}

/// The places of a diff that is simply right, which takes no search however often lines repeat.
fn as_stated(file: &[&str], hunks: &[Hunk]) -> Option<Vec<Place>> {
    let place = |hunk: &Hunk| {
        let start = stated(hunk)?;
        let quoted: Vec<&str> = hunk.quoted().collect();
        let is_there = file.get(start..)?.starts_with(&quoted)
            && (!quoted.is_empty() || is_bare_insertion(hunk));
        is_there.then_some(Place {
            start,
            closeness: Closeness::Exact,
        })
    };
    hunks.iter().map(place).collect()
}

fn stated(hunk: &Hunk) -> Option<usize> {
    let old = hunk.numbers?.old;
    let quotes = hunk.quoted().next().is_some();
    Some(old.start.saturating_sub(usize::from(quotes)))
}

/// Whether this is what `diff -U0` writes. `-0,0` is not: it takes the file to be new.
fn is_bare_insertion(hunk: &Hunk) -> bool {
    hunk.numbers
        .is_some_and(|numbers| numbers.old.count == 0 && numbers.old.start > 0)
}

fn key(line: &str) -> Cow<'_, str> {
    fold(line.trim_start_matches(BOM).trim())
}

struct Search<'a> {
    file: &'a [&'a str],
    index: Index<Cow<'a, str>>,
    budget: &'a mut Budget,
}

impl<'a> Search<'a> {
    fn all(&mut self, hunks: &[Hunk<'a>]) -> Result<Placed, EditError> {
        let candidates = hunks
            .iter()
            .map(|hunk| self.candidates(hunk))
            .collect::<Result<Vec<_>, _>>()?;
        // A hunk that fits only one place shows how far off the line numbers around it are.
        let drift_of = |(hunk, found): (&Hunk, &Vec<Place>)| match found[..] {
            [only] => Some(only.start.cast_signed() - stated(hunk)?.cast_signed()),
            _ => None,
        };
        let mut drift = hunks
            .iter()
            .zip(&candidates)
            .find_map(drift_of)
            .unwrap_or(0);
        let mut places = Vec::new();
        let mut previous = None;
        for (at, (hunk, found)) in hunks.iter().zip(&candidates).enumerate() {
            drift = drift_of((hunk, found)).unwrap_or(drift);
            let after = previous.filter(|&(block, _)| hunk.in_envelope && block == hunk.block);
            match self.choose(hunk, found, drift, after.map(|(_, start)| start))? {
                Ok(place) => {
                    previous = Some((hunk.block, place.start));
                    places.push(place);
                }
                Err(miss) => return Ok(Err((at, miss))),
            }
        }
        Ok(Ok(places))
    }

    /// Every place that the hunk's lines fit, in order.
    fn candidates(&mut self, hunk: &Hunk<'a>) -> Result<Vec<Place>, EditError> {
        let file = self.file;
        let quoted: Vec<&str> = hunk
            .quoted()
            .map(|line| line.trim_start_matches(BOM))
            .collect();
        let added: Vec<&str> = hunk.added().collect();
        let keys: Vec<_> = quoted.iter().map(|line| key(line)).collect();
        let starts = self.index.find(&keys, self.budget)?;
        let lines = hunk.lines.len() + hunk.blanks_after;
        self.budget
            .spend(starts.len().saturating_mul(lines * Budget::TEXT_LINE))?;
        let place = |start: usize| {
            let real = &file[start..start + quoted.len()];
            let agree = |are_same: fn(&str, &str) -> bool| {
                let mut pairs = real.iter().zip(&quoted);
                pairs.all(|(a, b)| are_same(a.trim_start_matches(BOM).trim_end(), b.trim_end()))
            };
            let closeness = if real == quoted {
                Closeness::Exact
            } else if agree(|a, b| a == b) {
                Closeness::TrailingSpace
            } else if agree(|a, b| fold(a) == fold(b)) {
                Closeness::LookAlike
            } else if agree(|a, b| a.trim_start() == b.trim_start()) {
                Reindent::between(&quoted, real, &added).map(|_| Closeness::Indentation)?
            } else {
                return None;
            };
            Some(Place { start, closeness })
        };
        let mut found: Vec<Place> = starts.into_iter().filter_map(place).collect();
        let after = |place: &Place| &file[place.start + quoted.len()..];
        if hunk.at_end_of_file {
            found.retain(|place| after(place).iter().all(|line| line.trim().is_empty()));
        }
        if hunk.old_lacks_newline || hunk.new_lacks_newline {
            prefer(&mut found, |place| after(place).is_empty());
        }
        prefer(&mut found, |place| {
            let blanks = after(place).get(..hunk.blanks_after);
            blanks.is_some_and(|lines| lines.iter().all(|line| line.trim().is_empty()))
        });
        Ok(found)
    }

    fn choose(
        &mut self,
        hunk: &Hunk<'a>,
        found: &[Place],
        drift: isize,
        after: Option<usize>,
    ) -> Result<Result<Place, Miss>, EditError> {
        if hunk.quoted().next().is_none() {
            return Ok(self.without_context(hunk, drift));
        }
        let Some(closest) = found.iter().map(|place| place.closeness).min() else {
            return Ok(Err(Miss::Absent));
        };
        let ambiguous = |places: &[Place]| {
            Ok(Err(Miss::Ambiguous(
                places.iter().map(|place| place.start).collect(),
            )))
        };
        let line = stated(hunk).filter(|_| found.len() > 1);
        if let Some(line) = line {
            let is_named = |place: &&Place| {
                place.start == line || place.start == line.saturating_add_signed(drift)
            };
            match found.iter().filter(is_named).collect::<Vec<_>>()[..] {
                [] => {}
                [&named] if named.closeness <= closest.max(Closeness::TrailingSpace) => {
                    return Ok(Ok(named));
                }
                _ => return ambiguous(found),
            }
        }
        let mut left = found.to_vec();
        if !hunk.headings.is_empty() && (hunk.in_envelope || left.len() > 1) {
            match self.under_headings(hunk, &left)? {
                under if !under.is_empty() => left = under,
                _ if hunk.in_envelope => return Ok(Err(Miss::Heading)),
                _ => {}
            }
        }
        let closest = left.iter().map(|place| place.closeness).min();
        left.retain(|place| Some(place.closeness) == closest);
        if let Some(after) = after {
            prefer(&mut left, |place| place.start > after);
        }
        // Line 1 is what a model writes when it has not counted.
        if let Some(line) = line.filter(|&line| line > 0 && drift == 0) {
            let starts: Vec<usize> = left.iter().map(|place| place.start).collect();
            let nearest = clearly_nearest(&starts, line);
            prefer(&mut left, |place| Some(place.start) == nearest);
        }
        match left[..] {
            [only] => Ok(Ok(only)),
            _ => ambiguous(&left),
        }
    }

    fn without_context(&self, hunk: &Hunk, drift: isize) -> Result<Place, Miss> {
        let start = match stated(hunk) {
            _ if hunk.at_end_of_file => self.file.len(),
            Some(start) if is_bare_insertion(hunk) && drift == 0 && start <= self.file.len() => {
                start
            }
            _ => return Err(Miss::NoContext),
        };
        Ok(Place {
            start,
            closeness: Closeness::Exact,
        })
    }

    /// The places under the hunk's headings, each heading being looked for under the one before.
    fn under_headings(
        &mut self,
        hunk: &Hunk<'a>,
        places: &[Place],
    ) -> Result<Vec<Place>, EditError> {
        let mut lines: Option<Vec<usize>> = None;
        for heading in &hunk.headings {
            let mut found = self.index.find(&[fold(heading)], self.budget)?;
            if found.is_empty() {
                self.budget.spend(self.file.len())?;
                found.extend((0..self.file.len()).filter(|&at| mentions(self.file[at], heading)));
            }
            lines = Some(match lines {
                Some(outer) => self.under(&outer, &found, 1)?,
                None => found,
            });
        }
        let starts: Vec<usize> = places.iter().map(|place| place.start).collect();
        let under = self.under(&lines.unwrap_or_default(), &starts, hunk.quoted().count())?;
        Ok(places
            .iter()
            .filter(|place| under.binary_search(&place.start).is_ok())
            .copied()
            .collect())
    }

    /// The `starts` of `length` lines that lie in the block which one of `headings` opens. Where no
    /// block holds any, the first after each heading, as under `[section]`.
    fn under(
        &mut self,
        headings: &[usize],
        starts: &[usize],
        length: usize,
    ) -> Result<Vec<usize>, EditError> {
        let (mut inside, mut following) = (Vec::new(), Vec::new());
        for &heading in headings {
            let depth = indent(self.file[heading]).len();
            let is_inside = |line: &&&str| line.trim().is_empty() || indent(line).len() > depth;
            let block = self.file[heading + 1..]
                .iter()
                .take_while(is_inside)
                .count();
            let later = &starts[starts.partition_point(|start| start + length <= heading)..];
            self.budget.spend(block + 1)?;
            inside.extend(later.iter().take_while(|&&start| start <= heading + block));
            let opens_block = self.file[heading + 1..][..block]
                .iter()
                .any(|line| !line.trim().is_empty());
            following.extend(later.first().filter(|_| !opens_block || later.len() == 1));
        }
        let mut under = if inside.is_empty() { following } else { inside };
        under.sort_unstable();
        under.dedup();
        Ok(under)
    }
}

/// Whether `line` has `heading` in it as whole words.
fn mentions(line: &str, heading: &str) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    line.match_indices(heading).any(|(at, _)| {
        let runs_on = heading.ends_with(is_word) && line[at + heading.len()..].starts_with(is_word);
        !line[..at].ends_with(is_word) && !runs_on
    })
}

/// Keeps the places that `is_better` picks, unless it picks none.
fn prefer(places: &mut Vec<Place>, is_better: impl Fn(&Place) -> bool) {
    if places.iter().any(&is_better) {
        places.retain(is_better);
    }
}
