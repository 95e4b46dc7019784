//! The evidence that points at files outright: places in the goal and in failure output, and what
//! the failing files import.

use std::collections::{BTreeMap, VecDeque};

use super::blocks::blocks;
use super::errors::is_pass_line;
use super::imports::{Modules, re_exports};
use super::places::{Place, is_library_path, places};
use super::reader::Reader;
use super::walk::Entry;

/// How many failing files are read for their imports and the names that they use.
const MAX_FAILING_FILES: usize = 8;
const MAX_IMPORTED_FILES: usize = 64;
/// Imports are followed this far; passing through a re-export is no step.
const MAX_IMPORT_STEPS: u8 = 2;
const MAX_TEXT_BYTES: usize = 16 * 1024;

pub struct Evidence {
    pub in_goal: Vec<Place>,
    pub in_failures: Vec<Place>,
    /// By position in the list of files.
    pub imported: BTreeMap<usize, Import>,
    /// The failing code and its errors, to be searched for like the goal.
    pub text: String,
}

#[derive(Clone, Copy)]
pub struct Import {
    /// The failing file that the imports start from.
    pub origin: usize,
    pub steps: u8,
}

impl Evidence {
    pub fn gather(reader: &Reader, files: &[Entry], goal: &str, failures: &str) -> Evidence {
        let in_goal = places(goal, reader, files);
        let mut in_failures = places(failures, reader, files);
        // The checks ran here, so a path into an installed package is not this project.
        in_failures.retain(|place| !place.is_installed);

        let named_tests = in_goal
            .iter()
            .filter(|place| super::is_test_path(&files[place.file].path));
        let origins: Vec<&Place> = in_failures.iter().chain(named_tests).collect();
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
        Evidence {
            imported: follow_imports(reader, files, &failing),
            in_goal,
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

fn follow_imports(reader: &Reader, files: &[Entry], failing: &[usize]) -> BTreeMap<usize, Import> {
    let mut imported = BTreeMap::new();
    if failing.is_empty() {
        return imported;
    }
    let modules = Modules::new(files);
    let mut queue: VecDeque<_> = failing
        .iter()
        .map(|&origin| (origin, Import { origin, steps: 0 }))
        .collect();
    while let Some((file, Import { origin, steps })) = queue.pop_front() {
        let path = &files[file].path;
        let text = reader.read(path).unwrap_or_default();
        let steps = if steps > 0 && re_exports(path, &text) {
            steps
        } else {
            steps + 1
        };
        if steps > MAX_IMPORT_STEPS {
            continue;
        }
        for target in modules.imported_by(path, &text) {
            let is_closer = imported
                .get(&target)
                .map_or(imported.len() < MAX_IMPORTED_FILES, |known: &Import| {
                    steps < known.steps
                });
            if is_closer && target != file {
                imported.insert(target, Import { origin, steps });
                queue.push_back((target, Import { origin, steps }));
            }
        }
    }
    imported
}
