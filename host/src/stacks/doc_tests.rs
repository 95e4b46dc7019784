//! Moves the examples in documentation, which some stacks run as tests, between two versions of a file.

use std::ops::Range;

/// Each range of a text, with what takes its place.
pub type Splices = Vec<(Range<usize>, String)>;

/// One item's documentation.
pub struct Examples {
    pub owner: String,
    pub range: Range<usize>,
    pub examples: Vec<String>,
}

/// Applies `splices`, and gives each item the other version's documentation if that has an example
/// which its own lacks.
pub fn copy_examples(
    (code, own): (&str, &[Examples]),
    (tests_from, other): (&str, &[Examples]),
    mut splices: Splices,
) -> String {
    let mut unpaired = Vec::from_iter(other);
    for docs in own {
        let Some(at) = unpaired.iter().position(|it| it.owner == docs.owner) else {
            continue;
        };
        let wanted = unpaired.remove(at);
        if !wanted.examples.iter().all(|it| docs.examples.contains(it)) {
            let text = tests_from[wanted.range.clone()].to_owned();
            splices.push((docs.range.clone(), text));
        }
    }
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut combined, mut at) = (String::new(), 0);
    for (range, text) in splices {
        combined.extend([&code[at..range.start.max(at)], &text]);
        at = range.end.max(at);
    }
    combined + &code[at..]
}
