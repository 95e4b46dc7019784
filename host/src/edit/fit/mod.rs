//! Fits a model's hunks to the real files: `place` finds where each belongs, and `splice` makes
//! the change while keeping every other byte.

mod document;
mod indent;
mod place;
mod placeholder;
mod splice;

use std::collections::HashMap;

pub use document::Document;
pub use splice::fill;

use super::draft::Draft;
use super::hunk::{FileEdit, Hunk, Sign};
use super::index::Budget;
use super::{EditError, decode, nearest, unusable};
use place::{Closeness, Miss, Place};

pub fn apply(edits: Vec<FileEdit>, draft: &mut Draft) -> Result<(), EditError> {
    let mut budget = Budget::new();
    for FileEdit { header, mut hunks } in gather(edits, draft)? {
        let path = header.path();
        let may_create = hunks.first().is_some_and(Hunk::only_adds);
        draft.apply(&header, may_create, |old| {
            if header.new.is_some() {
                return patch(path, old, &mut hunks, &mut budget);
            }
            // A deletion need not quote the file, but what it quotes must be all of it.
            hunks.retain(|hunk| !hunk.lines.is_empty());
            let rest = patch(path, old, &mut hunks, &mut budget)?;
            if !hunks.is_empty() && !Document::new(&rest, false).is_blank() {
                let lines = nearest::opening(&rest);
                return unusable(format!(
                    "{path} has lines that its deletion leaves out:\n{lines}"
                ));
            }
            Ok(Vec::new())
        })?;
    }
    Ok(())
}

/// Applies a hunk whose place is known. Unless it `is_exact`, its quote has look-alike characters.
pub fn at_line(
    document: &Document,
    hunk: Hunk,
    start: usize,
    is_exact: bool,
) -> Result<Vec<u8>, String> {
    let closeness = if is_exact {
        Closeness::Exact
    } else {
        Closeness::LookAlike
    };
    splice::all(document, &[hunk], &[Place { start, closeness }])
}

/// Resolves the paths, and joins the blocks that edit one file so that they are placed together.
fn gather<'a>(edits: Vec<FileEdit<'a>>, draft: &Draft) -> Result<Vec<FileEdit<'a>>, EditError> {
    let mut gathered: Vec<FileEdit> = Vec::new();
    let mut updates: HashMap<String, usize> = HashMap::new();
    for FileEdit { header, hunks } in edits {
        let header = draft.resolve_header(&header)?;
        if header.old != header.new {
            for path in header.old.iter().chain(&header.new) {
                updates.remove(path);
            }
        } else if let Some(&at) = updates.get(header.path()) {
            let earlier = &mut gathered[at];
            earlier.header.new_executable = header.new_executable.or(earlier.header.new_executable);
            earlier.hunks.extend(hunks);
            continue;
        } else {
            updates.insert(header.path().into(), gathered.len());
        }
        gathered.push(FileEdit { header, hunks });
    }
    Ok(gathered)
}

/// Hunks are read against the file as the model saw it. A block that quotes lines which are not
/// there is tried again on the result of the blocks before it.
pub fn patch(
    path: &str,
    old: &[u8],
    hunks: &mut [Hunk],
    budget: &mut Budget,
) -> Result<Vec<u8>, EditError> {
    let is_lossy = hunks
        .iter()
        .flat_map(Hunk::quoted)
        .any(|line| line.contains('\u{fffd}'));
    let (_, encoding) = decode(old);
    let mut bytes = old.to_vec();
    let mut done = 0;
    while done < hunks.len() {
        let (count, new) = patch_leading_blocks(
            path,
            &Document::in_encoding(&bytes, encoding, is_lossy),
            &hunks[done..],
            done,
            budget,
        )?;
        bytes = new;
        done += count;
        // The line numbers that remain may count from before these changes or from after them.
        for hunk in &mut hunks[done..] {
            hunk.numbers = None;
        }
    }
    Ok(bytes)
}

/// Applies as many whole blocks as fit `document`, and says how many hunks that was.
fn patch_leading_blocks(
    path: &str,
    document: &Document,
    hunks: &[Hunk],
    done: usize,
    budget: &mut Budget,
) -> Result<(usize, Vec<u8>), EditError> {
    let file = document.texts();
    if done > 0 {
        budget.spend(Budget::TEXT_LINE * (file.len() + hunks.len()))?;
    }
    let mut count = hunks.len();
    let bytes = if file.is_empty() && hunks[0].only_adds() {
        count = hunks
            .iter()
            .take_while(|hunk| hunk.block == hunks[0].block)
            .count();
        if !hunks[..count].iter().all(Hunk::only_adds) {
            return unusable(format!(
                "{path}: every line of a new file must start with `+`"
            ));
        }
        splice::fill(document, &hunks[..count])
    } else {
        let places = loop {
            match place::all(&file, &hunks[..count], budget)? {
                Ok(places) => break places,
                Err((at, Miss::Absent)) if hunks[at].block != hunks[0].block => {
                    count = hunks
                        .iter()
                        .take_while(|hunk| hunk.block != hunks[at].block)
                        .count();
                }
                Err((at, miss)) => {
                    let reason = explain(&file, &hunks[at], miss);
                    return unusable(format!("{path}: hunk {} {reason}", done + at + 1));
                }
            }
        };
        splice::all(document, &hunks[..count], &places)
    };
    bytes
        .map(|bytes| (count, bytes))
        .or_else(|reason| unusable(format!("{path}: {reason}")))
}

fn explain(file: &[&str], hunk: &Hunk, miss: Miss) -> String {
    let quoted: Vec<&str> = hunk.quoted().collect();
    let stated = hunk.numbers.map(|numbers| numbers.old.position());
    let nearest = || nearest::absent(file, &quoted, stated);
    match miss {
        Miss::Absent => {
            let skips = |&(sign, text): &(Sign, &str)| {
                sign != Sign::Added && placeholder::is_placeholder(text, usize::MAX, 1)
            };
            let hint = if hunk.lines.iter().any(skips) {
                " Quote every line; none may be skipped."
            } else {
                ""
            };
            format!("quotes lines that are not in the file.{hint} {}", nearest())
        }
        Miss::Ambiguous(places) => format!(
            "fits {} places; quote enough lines around it to tell them apart.\n{}",
            places.len(),
            nearest::ambiguous(file, &places, quoted.len())
        ),
        Miss::Heading => {
            let headings = nearest::absent(file, &hunk.headings, stated);
            format!("does not follow the line that its `@@` names. {headings}")
        }
        Miss::NoContext => {
            let start = stated.unwrap_or(0).min(file.len()).saturating_sub(3);
            format!(
                "quotes no line, but the file already exists; add the lines around the change:\n{}",
                nearest::excerpt(file, start..start + 12)
            )
        }
        Miss::CutOff => {
            "is cut off: the reply ends before the lines that its counts promise".into()
        }
    }
}
