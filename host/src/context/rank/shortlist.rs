//! Scores whole files, and reads the ones that are worth ranking block by block.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::evidence::Hints;
use super::pack::HEADER_BYTES;
use super::scan::{Bm25, Scan, usual_words};
use crate::base::WorkspacePath;
use crate::context::files::kind::{FileCategory, looks_generated};
use crate::context::files::reader::{Reader, join, split};
use crate::context::files::walk::RepoFile;
use crate::context::map_in_parallel;
use crate::context::syntax::imports::subject_of;

/// The weight of tests, samples, data and prose, where source has 1.
pub const NOT_SOURCE: f32 = 0.3;
/// The weight of the terms in a file's path and in the names that it defines, relative to BM25 of its
/// text.
const PATH_TERMS: f32 = 0.5;
const DEFINED_NAMES: f32 = 5.0;
/// The share by which a file gains when the goal spells its name, as `prefer-const`.
const SPELLED_NAME: f32 = 0.5;
/// The share by which a source file gains when its test or page is the best match.
const SAME_NAME: f32 = 0.4;
/// How many files are read on the strength of their terms alone.
const MAX_MATCHING_FILES: usize = 40;
const MAX_PLACED_FILES: usize = 200;
/// This is more files than the default budget has room for, at one line each.
const MAX_USING_FILES: usize = 1000;

pub struct Shortlist<'a> {
    reader: &'a Reader,
    files: &'a [RepoFile],
    scan: &'a Scan,
    /// The score of each file, from 0 to its weight.
    scores: Vec<f32>,
}

impl<'a> Shortlist<'a> {
    pub fn new(reader: &'a Reader, files: &'a [RepoFile], scan: &'a Scan, bm25: &Bm25) -> Self {
        let usual_words = usual_words(scan.counts());
        let raw_score = |file: usize| {
            let Some(scanned) = &scan.files[file] else {
                return 0.0;
            };
            let path = &*files[file].path;
            let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
            let in_path = bm25.score_label(stem) + bm25.score_label(split(stem).1);
            let defined: f32 = scanned.defines.iter().map(|&at| scan.name_values[at]).sum();
            let in_text = bm25.score(&scanned.counts, usual_words);
            let is_spelled = scan.query.joined_words.contains(split(stem).1);
            let spelled = if is_spelled { SPELLED_NAME } else { 0.0 };
            (in_text + PATH_TERMS * in_path + DEFINED_NAMES * defined) * (1.0 + spelled)
        };
        let mut shortlist = Shortlist {
            reader,
            files,
            scan,
            scores: Vec::new(),
        };
        let weighed = |file| (shortlist.weight(file), raw_score(file));
        let mut raw: Vec<(f32, f32)> = (0..files.len()).map(weighed).collect();
        raise_subjects(files, &mut raw);
        let full = full_match(raw.iter().copied());
        let scale = |(weight, score): (f32, f32)| weight * (score / full).min(1.0);
        shortlist.scores = raw.into_iter().map(scale).collect();
        shortlist
    }

    /// The `named` files in their order, and then every other file with some evidence for it.
    pub fn read(
        &self,
        named: &[WorkspacePath],
        evidence: &Hints,
        budget_bytes: usize,
    ) -> Vec<Candidate> {
        let mut chosen = BTreeSet::new();
        for place in evidence.in_goal.iter().chain(&evidence.in_failures) {
            if chosen.len() < MAX_PLACED_FILES {
                chosen.insert(place.file);
            }
        }
        let mut matching: Vec<usize> = (0..self.files.len()).collect();
        matching.retain(|&file| self.scores[file] > 0.0);
        matching.sort_by(|&a, &b| self.scores[b].total_cmp(&self.scores[a]));
        chosen.extend(matching.iter().take(MAX_MATCHING_FILES));
        let has_subject = |&file: &usize| self.scan.subjects_in(file).next().is_some();
        let mut using = Vec::from_iter((0..self.files.len()).filter(has_subject));
        using.sort_by(|&a, &b| self.weight(b).total_cmp(&self.weight(a)));
        chosen.extend(using.into_iter().take(MAX_USING_FILES));
        chosen.extend(evidence.imported.keys());
        let small_project = self.small_project(budget_bytes);
        chosen.extend(&small_project);

        let mut candidates = self.read_named(named);
        chosen.retain(|&file| candidates.iter().all(|named| named.file != Some(file)));
        let weak_matches = self.scan.weak_matches();
        let read = |&file: &usize| {
            let mut candidate = self.read_listed(file)?;
            candidate.is_in_small_project = small_project.contains(&file);
            candidate.is_weak_match = weak_matches[file]
                && !self.files[file].kind.is_code()
                && !self.has_telling_path(file);
            Some(candidate)
        };
        let listed = map_in_parallel(&Vec::from_iter(chosen), read);
        candidates.extend(listed.into_iter().flatten());
        candidates
    }

    fn has_telling_path(&self, file: usize) -> bool {
        let (query, mut is_telling) = (&self.scan.query, false);
        query.for_each_term(&self.files[file].path, |term| {
            is_telling |= query.weights[usize::from(term)] > 0.0;
        });
        is_telling
    }

    /// The workspace's source if all of it fits, with its tests and settings if they fit too.
    fn small_project(&self, budget_bytes: usize) -> BTreeSet<usize> {
        let fitting = |wanted: fn(FileCategory) -> bool| {
            let (mut chosen, mut room) = (BTreeSet::new(), budget_bytes);
            for (file, RepoFile { path, .. }) in self.files.iter().enumerate() {
                if let Some(scanned) = &self.scan.files[file]
                    && wanted(scanned.kind)
                    && self.reader.is_in_workspace(path)
                {
                    room = room.checked_sub(scanned.bytes + path.len() + HEADER_BYTES)?;
                    chosen.insert(file);
                }
            }
            Some(chosen)
        };
        fitting(|kind| kind != FileCategory::Prose)
            .or_else(|| fitting(FileCategory::is_code))
            .or_else(|| fitting(|kind| kind == FileCategory::Source))
            .unwrap_or_default()
    }

    /// A file that is asked for by name is sent even when it is ignored or generated.
    fn read_named(&self, named: &[WorkspacePath]) -> Vec<Candidate> {
        let mut seen = BTreeSet::new();
        let read = |name: &WorkspacePath| {
            let path = join(&self.reader.workspace, name.as_str())
                .filter(|path| seen.insert(path.clone()))?;
            let file = self.files.binary_search_by(|file| (*file.path).cmp(&path));
            let mut candidate = self.candidate(&path, self.reader.read(&path)?, file.ok());
            candidate.is_named = true;
            Some(candidate)
        };
        named.iter().filter_map(read).collect()
    }

    fn read_listed(&self, file: usize) -> Option<Candidate> {
        let RepoFile { path, kind } = &self.files[file];
        let text = self.reader.read(path)?;
        let is_generated = *kind == FileCategory::Generated || looks_generated(&text, *kind);
        (!is_generated).then(|| self.candidate(path, text, Some(file)))
    }

    fn candidate(&self, path: &str, text: String, file: Option<usize>) -> Candidate {
        let mut candidate = Candidate::new(self.reader.to_workspace(path), text, &self.scan.query);
        if let Some(file) = file {
            candidate.file = Some(file);
            candidate.file_score = self.scores[file];
            candidate.weight = self.weight(file);
        }
        candidate
    }

    /// A patch most often changes source, and cannot leave the workspace.
    fn weight(&self, file: usize) -> f32 {
        let RepoFile { path, kind } = &self.files[file];
        let scanned = self.scan.files[file].as_ref();
        match (
            scanned.map_or(*kind, |file| file.kind),
            self.reader.is_in_workspace(path),
        ) {
            (FileCategory::Source, true) => 1.0,
            (FileCategory::Source, false) => 0.5,
            (_, true) => NOT_SOURCE,
            (_, false) => NOT_SOURCE / 2.0,
        }
    }
}

/// Tests and docs use the goal's words more than source does. Where they match well, they raise the
/// source that they are named after. `scores` has each file's weight and score.
fn raise_subjects(files: &[RepoFile], scores: &mut [(f32, f32)]) {
    let top = scores
        .iter()
        .map(|&(_, score)| score)
        .fold(f32::MIN_POSITIVE, f32::max);
    let mut best: FxHashMap<&str, f32> = FxHashMap::default();
    for (file, &(weight, score)) in files.iter().zip(&*scores) {
        if weight <= NOT_SOURCE && score > 0.0 {
            let known = best.entry(subject_of(&file.path)).or_default();
            *known = known.max(score / top);
        }
    }
    for (file, (weight, score)) in files.iter().zip(scores) {
        if *weight > NOT_SOURCE
            && let Some(share) = best.get(subject_of(&file.path))
        {
            *score *= 1.0 + SAME_NAME * share.powi(2);
        }
    }
}

/// The score that counts as a full match, from pairs of weight and score. Source sets the scale
/// where it can: a failing test matches its own words so well that all else would look poor.
pub fn full_match(scores: impl Iterator<Item = (f32, f32)>) -> f32 {
    let weighed = scores.map(|(weight, score)| weight.powi(3) * score);
    weighed.fold(f32::MIN_POSITIVE, f32::max)
}
