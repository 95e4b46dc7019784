//! What to look for: the weighted terms and identifiers of a goal and its failure output.

use rustc_hash::{FxHashMap, FxHashSet};

use super::rewrite::Rewrite;
use super::text::{GoalText, joined_words};
use crate::context::syntax::words::{
    Beginnings, WordKey, for_each_word, identifiers, is_camel_case, key, pair, without_prefix,
};

/// A goal's first line states its subject; the rest is detail.
const TITLE_WEIGHT: f32 = 4.0;
const PASTED_WEIGHT: f32 = 0.5;
const FORM_WEIGHT: f32 = 0.1;
const FAILURE_WEIGHT: f32 = 1.0;
/// The weight of two words in a row, which may spell an identifier or quote a message.
const PAIR_WEIGHT: f32 = 0.5;
/// The weight of two words of one identifier, flag or dotted name.
const COMPOUND_WEIGHT: f32 = 1.0;
/// A word of prose may be an identifier by chance.
const PLAIN_NAME_WEIGHT: f32 = 0.3;
/// An identifier says as much about where to look as this many words.
const WORDS_IN_A_NAME: usize = 4;
/// This limit bounds the memory that a file's counts can take.
const MAX_TERMS: usize = 4096;
const MAX_FLAGS: usize = 16;
const STOP_WORDS: &str = "\
    a about after also am an and any are as at be because been before being but by can could \
    did do does doesn don for from had has have here how i if in into is isn it its just like \
    me my no not of on one only or our please s should so some such t than that the their them \
    then there these they this those to up us was we were what when where which while who why \
    will with would you your fix bug issue expected actual behavior behaviour";

/// Once checks fail, these words are about the checks and not about the code.
const CHECK_WORDS: &str = "test spec fail failure pass error check lint make broken expect assert";

/// The position of a term in [`Query::weights`].
pub type Term = u16;

#[derive(Default)]
pub struct Query {
    /// The weight of each term. A stop word has zero, and counts only as half of a pair.
    pub weights: Vec<f32>,
    pub names: Vec<Identifier>,
    /// Flags such as `--dry-run`.
    pub flags: Vec<Identifier>,
    /// Hyphenated words such as `prefer-const`, which may be the name of a file.
    pub joined_words: FxHashSet<String>,
    pub rewrite: Rewrite,
    /// The number of distinct words in the goal and the failures, with each identifier counted as
    /// several.
    pub words: usize,
    pub words_beside_rewrite: usize,
    /// For each single-word term, whether it is part of something written as code.
    single_words: FxHashMap<Term, bool>,
    terms: FxHashMap<WordKey, Term>,
    beginnings: Beginnings,
    name_positions: FxHashMap<String, usize>,
}

/// An identifier or flag whose definition is wanted.
pub struct Identifier {
    pub text: String,
    pub weight: f32,
}

impl Query {
    pub fn new(goal: &str, failures: &str, max_names: Option<usize>) -> Self {
        let goal = GoalText::new(goal);
        let about_checks = CHECK_WORDS.split(' ').filter(|_| !failures.is_empty());
        let stop_words: Vec<WordKey> = STOP_WORDS
            .split(' ')
            .chain(about_checks)
            .map(|word| key(word.as_bytes()))
            .collect();
        let rewrite = Rewrite::of(&goal.whole);
        let in_failures = count_words(failures, &stop_words);
        let mut query = Self {
            words: count_words(&goal.whole, &stop_words) + in_failures,
            words_beside_rewrite: count_words(&rewrite.remainder, &stop_words) + in_failures,
            rewrite,
            ..Self::default()
        };
        for (text, weight) in [
            (&*goal.title, TITLE_WEIGHT),
            (&goal.prose, 1.0),
            (&goal.pasted, PASTED_WEIGHT),
            (&goal.form, FORM_WEIGHT),
            (failures, FAILURE_WEIGHT),
        ] {
            query.add_terms(text, weight, &stop_words);
        }
        for (text, weight) in [
            (&*goal.title, TITLE_WEIGHT),
            (&goal.body, 1.0),
            (failures, FAILURE_WEIGHT),
        ] {
            query.add_names(text, weight, &stop_words);
        }
        query.add_joined_words(&goal);
        query.names.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        query
            .names
            .truncate(max_names.unwrap_or(MAX_TERMS).min(MAX_TERMS));
        query.name_positions = query
            .names
            .iter()
            .enumerate()
            .map(|(at, name)| (name.text.clone(), at))
            .collect();
        query
    }

    /// Calls `visit` for each occurrence of a term, and returns the number of words in `text`.
    pub fn for_each_term(&self, text: &str, mut visit: impl FnMut(Term)) -> u32 {
        let mut previous = None;
        self.beginnings.find(text, |place, word| {
            let Some((&word, &term)) = self.terms.get_key_value(&key(word)) else {
                return;
            };
            visit(term);
            if let Some((before, first)) = previous.replace((place, word))
                && before + 1 == place
                && let Some(&term) = self.terms.get(&pair(first, word))
            {
                visit(term);
            }
        })
    }

    /// The terms at either end of words that are run together, as in `showfixtures`.
    pub fn fused_terms(&self, label: &str) -> impl Iterator<Item = Term> {
        const SHORTEST: usize = 4;
        let words = label
            .split(|character: char| !character.is_ascii_lowercase())
            .map(str::as_bytes);
        let halves = words.flat_map(|word| {
            (SHORTEST..=word.len().saturating_sub(SHORTEST)).map(|at| word.split_at(at))
        });
        halves
            .flat_map(|(head, tail)| [head, tail])
            .filter_map(|half| self.terms.get(&key(half)).copied())
    }

    /// Whether a word is written as code; `None` for a pair of words.
    pub fn is_code(&self, term: Term) -> Option<bool> {
        self.single_words.get(&term).copied()
    }

    /// The position in [`Query::names`] of an identifier.
    pub fn find_name(&self, identifier: &str) -> Option<usize> {
        self.name_positions.get(identifier).copied()
    }

    fn add_terms(&mut self, text: &str, weight: f32, stop_words: &[WordKey]) {
        let mut counts: FxHashMap<Term, (f32, f32)> = FxHashMap::default();
        let mut count = |key: WordKey, share: f32| {
            if self.terms.len() < MAX_TERMS || self.terms.contains_key(&key) {
                let next = self.terms.len() as Term;
                counts
                    .entry(*self.terms.entry(key).or_insert(next))
                    .or_insert((share, 0.0))
                    .1 += 1.0;
            }
        };
        let mut admit = |word: &[u8]| {
            self.beginnings.add(word);
            key(word)
        };
        for line in text.lines() {
            let mut previous = None;
            for token in line
                .split_whitespace()
                .filter(|token| !token.contains("://"))
            {
                // Code and paths spell `LaTeX` as `latex`, and `BlockMatrix` as `blockmatrix`.
                for (_, name) in identifiers(token).filter(|(_, name)| is_camel_case(name)) {
                    count(admit(name.to_ascii_lowercase().as_bytes()), 1.0);
                }
                if let Some(word) = without_prefix(token) {
                    count(admit(word.as_bytes()), 1.0);
                }
                let mut is_compound = false;
                for_each_word(token, |word| {
                    let word = admit(word);
                    let is_stop = stop_words.contains(&word);
                    count(word, if is_stop { 0.0 } else { 1.0 });
                    if let Some((first, was_stop)) = previous.replace((word, is_stop)) {
                        let stops = u8::from(was_stop) + u8::from(is_stop);
                        count(
                            pair(first, word),
                            if is_compound {
                                COMPOUND_WEIGHT
                            } else {
                                PAIR_WEIGHT * (1.0 - f32::from(stops) / 2.0)
                            },
                        );
                    }
                    is_compound = true;
                });
            }
        }
        for (name, is_code) in shaped_words(text) {
            for_each_word(name, |word| {
                if let Some(&term) = self.terms.get(&key(word)) {
                    *self.single_words.entry(term).or_default() |= is_code;
                }
            });
        }
        self.weights.resize(self.terms.len(), 0.0);
        for (term, (share, times)) in counts {
            self.weights[usize::from(term)] += weight * share * saturate(times);
        }
    }

    fn add_joined_words(&mut self, goal: &GoalText) {
        for (text, weight) in [(&goal.title, TITLE_WEIGHT), (&goal.body, 1.0)] {
            for word in joined_words(text) {
                let is_new = self.joined_words.insert(word.to_owned());
                if is_new && word.starts_with("--") && self.flags.len() < MAX_FLAGS {
                    self.flags.push(Identifier {
                        text: word.to_owned(),
                        weight,
                    });
                }
            }
        }
    }

    fn add_names(&mut self, text: &str, weight: f32, stop_words: &[WordKey]) {
        let mut best: FxHashMap<usize, f32> = FxHashMap::default();
        for (start, name) in identifiers(text).filter(|(_, name)| name.len() > 1) {
            let is_code = looks_like_code(&text[..start], name, &text[start + name.len()..]);
            if !is_code && stop_words.contains(&key(name.as_bytes())) {
                continue;
            }
            let at = *self
                .name_positions
                .entry(name.to_owned())
                .or_insert(self.names.len());
            if at == self.names.len() {
                self.names.push(Identifier {
                    text: name.to_owned(),
                    weight: 0.0,
                });
            }
            let share = best.entry(at).or_default();
            *share = share.max(if is_code { 1.0 } else { PLAIN_NAME_WEIGHT });
        }
        for (at, share) in best {
            self.names[at].weight += weight * share;
        }
    }
}

fn count_words(text: &str, stop_words: &[WordKey]) -> usize {
    let words = shaped_words(text).filter(|(word, _)| !stop_words.contains(&key(word.as_bytes())));
    let value = |(word, is_code)| (word, if is_code { WORDS_IN_A_NAME } else { 1 });
    FxHashMap::from_iter(words.map(value)).values().sum()
}

/// Each word, and whether it is written as code. The first may have a capital as any sentence does.
fn shaped_words(text: &str) -> impl Iterator<Item = (&str, bool)> {
    identifiers(text).map(|(start, word)| {
        let shape = &word[word.ceil_char_boundary(usize::from(start == 0))..];
        (
            word,
            looks_like_code(&text[..start], shape, &text[start + word.len()..]),
        )
    })
}

/// Repeating a word adds less each time, up to three times its weight.
fn saturate(times: f32) -> f32 {
    3.0 * times / (times + 2.0)
}

fn looks_like_code(before: &str, name: &str, after: &str) -> bool {
    let has_capital = name.contains(char::is_uppercase);
    let is_qualifier = after
        .strip_prefix('.')
        .is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    has_capital
        || is_qualifier
        || name.contains('_')
        || before.ends_with(['`', '.', ':'])
        || after.starts_with(['(', '`'])
}
