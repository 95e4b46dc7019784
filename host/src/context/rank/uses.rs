//! Marks every use of an identifier that is to be renamed or removed, as a short excerpt.

use std::ops::Range;

use super::candidate::{Candidate, Reason};
use crate::context::goal::rewrite::uses;
use crate::context::syntax::words::{identifiers, is_identifier_character};

// The score of a use: above all that words can earn, and below a location in failure output.
const USE: f32 = 12.0;
const IMPORT: f32 = 8.0;
const SURROUNDINGS: f32 = 5.0;
const SURROUNDING_LINES: usize = 2;
/// With more uses in one file than this, the rest go as the words rank them.
const MAX_USES: usize = 500;
const MAX_IMPORT_LINES: usize = 40;

/// If not all fits, the lines themselves go first, then their imports, then what is around them.
pub fn mark(candidate: &mut Candidate, subject: &str) {
    let reason = Reason::Uses(subject.to_owned());
    let definitions = (candidate.blocks.iter()).filter(|scored| scored.block.name == subject);
    let mut wanted = Vec::from_iter(definitions.map(|it| (it.block.lines.clone(), SURROUNDINGS)));

    let lines: Vec<&str> = candidate.text.lines().collect();
    let imports = imports(&lines);
    let using = (0..lines.len()).filter(|&at| uses(lines[at], subject).next().is_some());
    for at in using.take(MAX_USES) {
        wanted.push((at..at + 1, USE));
        if let Some(import) = imports.iter().find(|import| import.contains(&at)) {
            wanted.push((import.clone(), IMPORT));
            continue;
        }
        let around = at.saturating_sub(SURROUNDING_LINES)..at + 1 + SURROUNDING_LINES;
        wanted.push((around, SURROUNDINGS));
        for module in uses(lines[at], subject).filter_map(|start| qualifier(&lines[at][..start])) {
            let names_it = |line: &&str| uses(line, module).next().is_some();
            let import =
                (imports.iter()).find(|&import| lines[import.clone()].iter().any(names_it));
            wanted.extend(import.map(|import| (import.clone(), IMPORT)));
        }
    }
    for (lines, score) in wanted {
        for scored in candidate.isolate(&lines) {
            scored.raise_to(score, &reason);
        }
    }
}

/// `size` where the text before a use ends in `size.` or `size::`.
fn qualifier(before: &str) -> Option<&str> {
    let before = before.strip_suffix('.').or(before.strip_suffix("::"))?;
    let name = before.rsplit(|it| !is_identifier_character(it)).next()?;
    (!name.is_empty()).then_some(name)
}

/// The lines of each import statement, which runs until its brackets close.
fn imports(lines: &[&str]) -> Vec<Range<usize>> {
    let is_import = |line: &str| {
        let first = identifiers(line).next().map(|(_, word)| word);
        matches!(first, Some("import" | "from" | "use" | "using"))
            || line.starts_with("pub use ")
            || line.starts_with("export {")
            || line.starts_with("const {")
            || line.contains("require(")
    };
    let statement = |start: usize| {
        let mut depth = 0;
        let closes = |line: &&str| {
            depth += line.matches(['(', '{']).count() as isize;
            depth -= line.matches([')', '}']).count() as isize;
            depth <= 0
        };
        let last = lines[start..]
            .iter()
            .take(MAX_IMPORT_LINES)
            .position(closes);
        start..start + last.unwrap_or(0) + 1
    };
    let starts = (0..lines.len()).filter(|&at| is_import(lines[at]));
    starts.map(statement).collect()
}
