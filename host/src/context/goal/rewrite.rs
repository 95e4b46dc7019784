//! Reads from a goal the identifiers that it asks to rename, replace or remove.

use crate::context::files::kind::FileCategory;
use crate::context::syntax::words::{is_camel_case, is_identifier_character};

const VERBS: &[&str] = &[
    "rename", "remove", "delete", "drop", "replace", "inline", "rid",
];
const MAX_WORDS: usize = 24;
/// Words that may precede a verb in an instruction.
const OPENINGS: &[&str] = &[
    "please", "can", "could", "you", "now", "then", "also", "and", "let's", "get",
];
/// These words show that the word beside them is an identifier.
#[rustfmt::skip]
const KINDS: &[&str] = &[
    "function", "method", "class", "type", "struct", "variable", "constant", "field", "property",
    "helper", "option", "flag", "parameter", "argument",
];
/// Words that may stand between the verb and its object, or only stress that no use may be missed.
#[rustfmt::skip]
const FILLERS: &[&str] = &[
    "the", "a", "an", "of", "all", "every", "its", "their", "it", "this", "that", "them", "old",
    "unused", "dead", "deprecated", "use", "uses", "usage", "usages", "call", "calls", "callers",
    "sites", "references", "imports", "tests", "docs", "update", "everywhere", "completely",
];
/// The new name or a place follows one of these words.
const PREPOSITIONS: &[&str] = &[
    "to", "into", "as", "with", "by", "from", "in", "for", "when", "because", "so", "->", "=>", "→",
];
/// The identifiers that a file holds are kept as bits of a `u16`.
const MAX_SUBJECTS: usize = u16::BITS as usize;

#[derive(Default)]
pub struct Rewrite {
    pub subjects: Vec<RewrittenName>,
    /// The goal without the words that ask for the rewrite.
    pub remainder: String,
}

pub struct RewrittenName {
    pub name: String,
    /// Whether the word is surely an identifier. It may be prose, as in "remove duplicates".
    pub is_sure: bool,
}

impl Rewrite {
    /// Finds nothing unless the whole goal is such an order. A report may use the same words.
    pub fn of(goal: &str) -> Self {
        let words = Vec::from_iter(goal.split([' ', '\t', ',']).filter(|word| !word.is_empty()));
        let verb = words.iter().find(|word| !is_among(word, OPENINGS));
        let is_one_sentence =
            words.len() <= MAX_WORDS && !goal.trim().contains('\n') && !goal.trim().contains(". ");
        let mut rewrite = Self::default();
        if is_one_sentence && verb.is_some_and(|word| is_among(word, VERBS)) {
            rewrite.read(&words);
        } else {
            rewrite.keep(words.iter());
        }
        rewrite
    }

    fn read(&mut self, mut words: &[&str]) {
        while let Some(verb) = words.iter().position(|word| is_among(word, VERBS)) {
            let (before, after) = (&words[..verb], &words[verb + 1..]);
            let is_order = (before.last())
                .is_none_or(|word| is_among(word, OPENINGS) || !word.contains(char::is_alphabetic));
            let (clause, rest) = after.split_at(clause_end(after));
            let pairs = clause.split(|word| is_among(word, &["and"]));
            let found = Vec::from_iter(pairs.flat_map(|pair| objects(pair, is_order)));
            let is_sure = is_among(words[verb], &["rename"])
                || clause.iter().any(|word| is_among(word, KINDS))
                || found.iter().all(|word| is_code(word));
            if is_sure && !found.is_empty() {
                self.keep(before.iter().filter(|word| !found.contains(word)));
                let place = clause
                    .iter()
                    .skip_while(|word| !is_among(word, &["in", "from"]));
                self.keep(place.filter(|word| is_code(word)));
            } else {
                self.keep(before.iter().chain(clause));
            }
            for name in found.into_iter().filter_map(name_in) {
                if self.subjects.len() < MAX_SUBJECTS
                    && self.subjects.iter().all(|it| it.name != name)
                {
                    self.subjects.push(RewrittenName {
                        name: name.to_owned(),
                        is_sure,
                    });
                }
            }
            words = rest;
        }
        self.keep(words.iter());
    }

    fn keep<'a>(&mut self, words: impl Iterator<Item = &'a &'a str>) {
        for word in words {
            if !is_filler(word) && !is_among(word, OPENINGS) {
                self.remainder.extend([word, " "]);
            }
        }
    }
}

/// The byte offsets at which `subject` stands as a whole name.
pub fn uses<'a>(text: &'a str, subject: &'a str) -> impl Iterator<Item = usize> {
    memchr::memmem::find_iter(text.as_bytes(), subject).filter(|&at| {
        // `$` may be part of a name, but more often it only marks a variable.
        let joins = |character| is_identifier_character(character) && character != '$';
        !text[..at].ends_with(joins) && !text[at + subject.len()..].starts_with(joins)
    })
}

/// The names before the first preposition. A plain word counts only as the sole object of an order,
/// as in "rename total to sum".
fn objects<'a>(words: &[&'a str], is_order: bool) -> Vec<&'a str> {
    let words = words.iter().copied().filter(|word| !is_filler(word));
    match Vec::from_iter(words.take_while(|word| !is_among(word, PREPOSITIONS)))[..] {
        [word] if is_order => vec![word],
        ref several => several
            .iter()
            .copied()
            .filter(|word| is_code(word))
            .collect(),
    }
}

/// A clause runs until "and" or "then" brings something other than one more name.
fn clause_end(words: &[&str]) -> usize {
    let is_end = |pair: &[&str]| is_among(pair[0], &["and", "then"]) && !is_code(pair[1]);
    words.windows(2).position(is_end).unwrap_or(words.len())
}

fn is_filler(word: &str) -> bool {
    is_among(word, FILLERS) || is_among(word, KINDS)
}

fn is_among(word: &str, list: &[&str]) -> bool {
    let word = word.trim_end_matches(['.', ':', '!', '?']);
    list.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// `total` in `` `Cart.total()` ``, and nothing in the name of a file.
fn name_in(word: &str) -> Option<&str> {
    let word = word.split('(').find(|part| !part.is_empty())?;
    let word = word.trim_matches(|character| !is_identifier_character(character));
    let name = word.rsplit(['.', ':', '#']).next()?.trim_start_matches('$');
    let is_file = name != word && FileCategory::of(word) != FileCategory::Other;
    let is_name = name
        .chars()
        .all(|it| is_identifier_character(it) || it == '-');
    (is_name && !is_file && name.len() > 1 && name.contains(char::is_alphabetic)).then_some(name)
}

/// Whether a word is written like code and unlike prose.
fn is_code(word: &str) -> bool {
    let is_marked =
        word.starts_with(['`', '"', '\'']) || word.starts_with("--") || word.contains("()");
    name_in(word).is_some_and(|name| is_marked || is_camel_case(name) || name.contains('_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subjects_are_the_old_names() {
        for (goal, subjects) in [
            ("rename getColumns to terminalWidth", "getColumns"),
            (
                "Please rename the method Cart.total in cart.py to sum.",
                "total",
            ),
            (
                "remove `old_a`, old_b and oldC() from parseHeader",
                "old_a old_b oldC",
            ),
            ("rename aB to cD and eF to gH", "aB eF"),
            ("get rid of the --dry-run flag", "dry-run"),
            ("MAX_SIZE is unused, delete it", ""),
            ("Tidy up.\n- replace fetchAll with loadAll", ""),
            ("`removeItem` crashes after I rename userId", ""),
            ("remove the null check from parseHeader", ""),
            ("a set should remove duplicates", ""),
            ("delete notes.txt", ""),
            ("It hangs\nI removed `cache` and it worked", ""),
        ] {
            let names = Rewrite::of(goal).subjects.into_iter().map(|it| it.name);
            assert_eq!(Vec::from_iter(names).join(" "), subjects, "{goal}");
        }
    }
}
