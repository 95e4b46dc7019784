//! The evidence that points directly at files: locations in the goal and in failure output, and what
//! the failing files import.

use std::collections::{BTreeMap, VecDeque};

use super::candidate::Reason;
use crate::base::error_lines::{is_error_line, is_pass_line};
use crate::context::files::kind::is_test_path;
use crate::context::files::reader::Reader;
use crate::context::files::walk::RepoFile;
use crate::context::syntax::blocks::blocks;
use crate::context::syntax::imports::{Modules, re_exports};
use crate::context::syntax::mentions::{Location, is_library_path, places};

/// How many failing files are read for their imports and the names that they use.
const MAX_FAILING_FILES: usize = 8;
const MAX_IMPORTED_FILES: usize = 128;
/// A file with more imports than this says less about each.
const USUAL_IMPORTS: f32 = 4.0;
/// The share of the evidence that remains after one more import.
const STEP_STRENGTH: f32 = 0.5;
const MIN_STRENGTH: f32 = 0.1;
/// The strength for the file that a failing test is named after.
const SUBJECT_STRENGTH: f32 = 2.0;
const MAX_TEXT_BYTES: usize = 16 * 1024;

pub struct Hints {
    pub in_goal: Vec<Location>,
    /// The locations in the goal's first line.
    pub in_title: Vec<Location>,
    pub in_failures: Vec<Location>,
    /// The imported files, by index in the list of files.
    pub imported: BTreeMap<usize, Import>,
    /// The failing code and its errors, to be searched for like the goal.
    pub text: String,
}

pub struct Import {
    pub reason: Reason,
    /// The strength is 1 for one of a few direct imports, and more for the file that a test is named
    /// after.
    pub strength: f32,
}

impl Hints {
    pub fn gather(reader: &Reader, files: &[RepoFile], goal: &str, failures: &str) -> Self {
        let in_goal = places(goal, reader, files);
        let mut in_failures = places(failures, reader, files);
        // The checks ran here, so a path into an installed package is not this project.
        in_failures.retain(|place| !place.is_installed);
        // Runners also list the files that they merely ran.
        let is_blamed =
            |place: &Location| place.line.is_some() || is_error_line(place.sentence.as_bytes());
        if in_failures.iter().any(is_blamed) {
            in_failures.retain(is_blamed);
        }

        // A test in the goal's first line counts as failing; further down it is usually part of a trace.
        let in_title = places(goal.trim().lines().next().unwrap_or(""), reader, files);
        let named_tests = in_title
            .iter()
            .filter(|place| is_test_path(&files[place.file].path));
        let origins: Vec<&Location> = in_failures.iter().chain(named_tests).collect();
        let mut failing = Vec::new();
        for place in &origins {
            if failing.len() < MAX_FAILING_FILES
                && files[place.file].kind.is_code()
                && !failing.contains(&place.file)
            {
                failing.push(place.file);
            }
        }
        let mut text = String::new();
        for &file in &failing {
            let lines: Vec<usize> = origins
                .iter()
                .filter(|place| place.file == file)
                .filter_map(|place| place.line)
                .collect();
            text += &code_at(&reader.read(&files[file].path).unwrap_or_default(), &lines);
        }
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES / 2));
        let is_telling =
            |line: &&str| !is_pass_line(line.trim().as_bytes()) && !is_library_path(line);
        text.extend(failures.split_inclusive('\n').filter(is_telling));
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        Self {
            imported: follow_imports(reader, files, &failing),
            in_goal,
            in_title,
            in_failures,
            text,
        }
    }
}

/// The functions around `lines`, or all of the text when no line is known.
fn code_at(text: &str, lines: &[usize]) -> String {
    let mut blocks = blocks(text);
    blocks.retain(|block| {
        lines.is_empty()
            || lines
                .iter()
                .any(|line| block.lines.contains(&line.saturating_sub(1)))
    });
    blocks.into_iter().map(|block| &text[block.bytes]).collect()
}

/// Each import is a step, except through a file that only re-exports. The more files one step
/// reaches, the less it says about each.
fn follow_imports(
    reader: &Reader,
    files: &[RepoFile],
    failing: &[usize],
) -> BTreeMap<usize, Import> {
    let mut imported: BTreeMap<usize, Import> = BTreeMap::new();
    if failing.is_empty() {
        return imported;
    }
    let modules = Modules::new(files);
    let mut queue: VecDeque<_> = failing.iter().map(|&file| (file, file, 1.0_f32)).collect();
    while let Some((file, origin, strength)) = queue.pop_front() {
        let path = &files[file].path;
        let origin_path = reader.to_workspace(&files[origin].path);
        let mut reach = |targets: Vec<usize>, strength: f32, reason: Reason| {
            for target in targets {
                let is_stronger = match imported.get(&target) {
                    Some(known) => strength > known.strength,
                    None => strength >= MIN_STRENGTH && imported.len() < MAX_IMPORTED_FILES,
                };
                if is_stronger && target != file && target != origin {
                    let reason = reason.clone();
                    imported.insert(target, Import { strength, reason });
                    queue.push_back((target, origin, strength.min(1.0)));
                }
            }
        };
        if file == origin {
            let reason = Reason::TestedBy(origin_path.clone());
            reach(modules.tested_by(path), SUBJECT_STRENGTH, reason);
        }
        let text = reader.read(path).unwrap_or_default();
        let targets = modules.imported_by(path, &text);
        let is_step = file != origin && !re_exports(path, &text);
        let step = if is_step { STEP_STRENGTH } else { 1.0 };
        let focus = (USUAL_IMPORTS / targets.len() as f32).sqrt().min(1.0);
        reach(
            targets,
            strength * step * focus,
            Reason::ImportedBy(origin_path),
        );
    }
    imported
}
