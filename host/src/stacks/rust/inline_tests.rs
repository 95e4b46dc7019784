//! Finds the tests within Rust source, and moves them from one version of a file to another.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::stacks::doc_tests::{Examples, Splices, copy_examples};

/// `#[test]`, `#[tokio::test]`, `#[cfg(test)]` and the like, without white space.
static TEST_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^#\[((\w+::)*(\w*_)?(rs)?test(_case)?[\](]|cfg\((all\((.*,)?)?(doc)?test[,)])";
    Regex::new(pattern).expect("the pattern is fixed")
});
/// Block comments and raw strings are matched by their openings alone.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r##"//.*|/\*|[bc]?r#*"|"(?s:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'|\w+|\S"##;
    Regex::new(pattern).expect("the pattern is fixed")
});
#[rustfmt::skip]
const ITEM_WORDS: &[&str] = &[
    "fn", "mod", "struct", "enum", "union", "trait", "type", "static", "impl", "macro_rules", "use",
];
const MAX_DEPTH: usize = 64;

#[derive(Default)]
struct Outline {
    /// Each item that exists only for tests, with the block that holds it.
    tests: Vec<(String, Range<usize>)>,
    docs: Vec<Examples>,
    /// The offset at which each block closes.
    ends: HashMap<String, usize>,
}

/// `code` with the test items and the doc tests of `tests_from`.
pub fn with_tests(code: &str, tests_from: &str) -> String {
    let (own, other) = (Outline::of(code), Outline::of(tests_from));
    let mut missing = Vec::from_iter(
        (other.tests.iter()).map(|(block, range)| (block, &tests_from[range.clone()])),
    );
    let (mut splices, mut vacated) = (Splices::new(), HashMap::new());
    for (block, range) in &own.tests {
        let item = (block, &code[range.clone()]);
        match missing.iter().position(|wanted| *wanted == item) {
            Some(at) => drop(missing.remove(at)),
            None => {
                vacated.entry(block).or_insert(range.start);
                splices.push((range.clone(), String::new()));
            }
        }
    }
    for (block, text) in missing {
        match (vacated.get(block), own.ends.get(block)) {
            (Some(&at), _) => splices.push((at..at, format!("{text}\n"))),
            (None, Some(&at)) => splices.push((at..at, format!("\n{text}\n"))),
            (None, None) => {}
        }
    }
    copy_examples((code, &own.docs), (tests_from, &other.docs), splices)
}

struct ItemParser<'a> {
    text: &'a str,
    tokens: Vec<Range<usize>>,
    at: usize,
    outline: Outline,
}

impl Outline {
    fn of(text: &str) -> Self {
        let mut reader = ItemParser {
            text,
            tokens: tokens(text),
            at: 0,
            outline: Self::default(),
        };
        reader.block("", 0);
        reader.outline
    }
}

impl<'a> ItemParser<'a> {
    /// Reads items up to the closing brace. A statement or a field counts as an item.
    fn block(&mut self, block: &str, depth: usize) {
        while !matches!(self.peek(), "" | "}") {
            if self.peek().starts_with("//!") {
                let range = self.lines_of("//!");
                self.add_docs(block.to_owned(), range);
            } else {
                self.item(block, depth);
            }
        }
        let end = self.start();
        self.outline.ends.entry(block.to_owned()).or_insert(end);
    }

    fn item(&mut self, block: &str, depth: usize) {
        let (start, mut docs, mut is_test) = (self.start(), None, false);
        loop {
            if self.peek().starts_with("///") {
                let range = self.lines_of("///");
                docs = Some(docs.map_or(range.start, |it: Range<usize>| it.start)..range.end);
            } else if self.peek() == "#" {
                let first = self.at;
                while !matches!(self.peek(), "[" | "") {
                    self.at += 1;
                }
                self.skip_group();
                let attribute = self.words(first..self.at).concat();
                if attribute.starts_with("#!") {
                    return;
                }
                is_test |= TEST_ATTRIBUTE.is_match(&attribute);
            } else {
                break;
            }
        }
        let (first, mut is_declaration) = (self.at, false);
        loop {
            match self.peek() {
                "" | "}" | "{" | ";" => break,
                "," if !is_declaration => break,
                "(" | "[" => self.skip_group(),
                word => {
                    is_declaration |=
                        ITEM_WORDS.contains(&word) || ["let", "const"].contains(&word);
                    self.at += 1;
                }
            }
        }
        let name = format!("{block}/{}", name_of(&self.words(first..self.at)));
        if self.peek() == "{" && (is_test || depth == MAX_DEPTH) {
            self.skip_group();
        } else if self.peek() == "{" {
            self.at += 1;
            self.block(&name, depth + 1);
            self.at += usize::from(self.peek() == "}");
        }
        self.at += usize::from(matches!(self.peek(), ";" | ","));
        if is_test {
            let end = self.tokens[self.at - 1].end;
            self.outline.tests.push((block.to_owned(), start..end));
        } else if let Some(range) = docs {
            self.add_docs(name, range);
        }
    }

    fn add_docs(&mut self, owner: String, range: Range<usize>) {
        let lines = self.text[range.clone()].lines().map(str::trim);
        let plain: Vec<_> = lines.map(|line| line.get(3..).unwrap_or(line)).collect();
        let plain = plain.join("\n").replace("~~~", "```");
        let examples = plain.split("```").skip(1).step_by(2).map(str::to_owned);
        self.outline.docs.push(Examples {
            owner,
            range,
            examples: examples.collect(),
        });
    }

    fn lines_of(&mut self, marker: &str) -> Range<usize> {
        let start = self.start();
        while self.peek().starts_with(marker) {
            self.at += 1;
        }
        start..self.tokens[self.at - 1].end
    }

    fn skip_group(&mut self) {
        let mut open = 0;
        while !self.peek().is_empty() {
            match self.peek() {
                "(" | "[" | "{" => open += 1,
                ")" | "]" | "}" => open -= 1,
                _ => {}
            }
            self.at += 1;
            if open == 0 {
                return;
            }
        }
    }

    /// The next token, which is empty at the end.
    fn peek(&self) -> &'a str {
        (self.tokens.get(self.at)).map_or("", |range| &self.text[range.clone()])
    }

    fn start(&self) -> usize {
        (self.tokens.get(self.at)).map_or(self.text.len(), |range| range.start)
    }

    fn words(&self, places: Range<usize>) -> Vec<&'a str> {
        let ranges = self.tokens[places].iter();
        ranges.map(|range| &self.text[range.clone()]).collect()
    }
}

/// A name for an item that stays the same when its signature changes.
fn name_of(header: &[&str]) -> String {
    match header.iter().position(|word| ITEM_WORDS.contains(word)) {
        Some(at) if ["impl", "macro_rules"].contains(&header[at]) => header[at..].concat(),
        Some(at) => header[at..header.len().min(at + 2)].join(" "),
        None => header
            .split(|word| *word == "=")
            .next()
            .unwrap_or_default()
            .concat(),
    }
}

/// Splits text into tokens. Doc comments are kept, and other comments are dropped.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(token) = TOKEN.find_at(text, at) {
        let word = token.as_str();
        at = token.end();
        if word == "/*" {
            let mut open = 1;
            while open > 0 && at < text.len() {
                let step = match text.as_bytes()[at..] {
                    [b'/', b'*', ..] => 1,
                    [b'*', b'/', ..] => -1,
                    _ => 0,
                };
                (open, at) = (open + step, at + if step == 0 { 1 } else { 2 });
            }
            continue;
        }
        if word.ends_with('"') && word.starts_with(['r', 'b', 'c']) {
            let closing = format!("\"{}", word.trim_matches(['b', 'c', 'r', '"']));
            at = (text[at..].find(&closing)).map_or(text.len(), |end| at + end + closing.len());
        }
        if !word.starts_with("//") || word.starts_with("///") || word.starts_with("//!") {
            found.push(token.start()..at);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_come_from_one_version_and_all_else_from_the_other() {
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        for (code, tests_from, expected) in [
            (
                "fn a() { 2 } #[cfg(test)] mod tests { new } fn b() {}",
                "fn a() { 1 } #[cfg(test)] mod tests { old }",
                "fn a() { 2 } #[cfg(test)] mod tests { old } fn b() {}",
            ),
            (
                "mod m { fn a<'x>() { '}'; } #[ignore] #[tokio::test] async fn t() {} }",
                "mod m { #[tokio::test] async fn t() { r#\"\"}\"#; /* /* } */ } */ } }",
                "mod m { fn a<'x>() { '}'; } #[tokio::test] async fn t() { r#\"\"}\"#; /* /* } */ } */ } }",
            ),
            (
                "fn a() { #[cfg(test)] return 3; 1 } #[cfg(not(test))] fn b() {}",
                "fn a() { 1 } #[cfg(all(unix, test))] mod tests;",
                "fn a() { 1 } #[cfg(not(test))] fn b() {} #[cfg(all(unix, test))] mod tests;",
            ),
            (
                "/// New.\n/// ```ignore\n/// b\n/// ```\npub fn a(x: u8) {}",
                "/// Old.\n/// ```\n/// a\n/// ```\nfn a() {}",
                "/// Old.\n/// ```\n/// a\n/// ```\npub fn a(x: u8) {}",
            ),
            (
                "//! New.\n//! ```\n//! a\n//! ```\nconst A: &str = \"#[test]\";",
                "//! Old.\n//! ```\n//! a\n//! ```\n",
                "//! New.\n//! ```\n//! a\n//! ```\nconst A: &str = \"#[test]\";",
            ),
        ] {
            assert_eq!(words(&with_tests(code, tests_from)), words(expected));
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::prelude::ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn any_text_takes_other_tests_and_its_own_change_nothing(
            texts in proptest::array::uniform2(proptest::collection::vec(proptest::sample::select(&[
                "#[test]", "#", "[", "]", "{", "}", "(", ")", ";", ",", "fn a", "/// ```é\n", "//!\n",
                "/*", "*/", "r#\"", "\"", "'", "é", " ",
            ][..]), 0..24))
        ) {
            let [one, other] = texts.map(|parts| parts.concat());
            with_tests(&one, &other);
            proptest::prop_assert_eq!(with_tests(&one, &one), one);
        }
    }
}
