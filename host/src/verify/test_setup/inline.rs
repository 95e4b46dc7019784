//! Tests that share a file with the code: doc tests, Rust's test items and Vitest's in-source tests.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const VITEST_OPENING: &str = "if (import.meta.vitest)";

/// A definition's name, or a string in triple quotes.
static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?m)^([ \t]*)(?:async )?(?:def|class) (\w+)|(?s:""".*?"""|'''.*?''')"#;
    Regex::new(pattern).expect("the pattern is fixed")
});

/// Each range of a text, with what takes its place.
pub type Splices = Vec<(Range<usize>, String)>;

/// One item's documentation.
pub struct Examples {
    pub owner: String,
    pub range: Range<usize>,
    pub examples: Vec<String>,
}

/// `code` with the tests of `tests_from`, for Python source.
pub fn graft_python(code: &str, tests_from: &str) -> String {
    let docs = (docstrings(code), docstrings(tests_from));
    graft_examples((code, &docs.0), (tests_from, &docs.1), Splices::new())
}

/// `None` when neither has in-source tests, which by convention end the file.
pub fn graft_vitest(code: &str, tests_from: &str) -> Option<String> {
    let [own, other] = [code, tests_from].map(|text| text.find(VITEST_OPENING));
    own.or(other)?;
    let tests = other.map_or("", |at| &tests_from[at..]);
    Some([&code[..own.unwrap_or(code.len())], tests].concat())
}

/// The interactive sessions in a text, which Python's doctest runs.
pub fn sessions(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let session = |paragraph: &[&str]| {
        let start = paragraph.iter().position(|line| line.starts_with(">>>"))?;
        Some(paragraph[start..].join("\n"))
    };
    (lines.split(|line| line.is_empty()).filter_map(session)).collect()
}

/// Makes `splices`, and gives each item the other version's documentation if that has an example
/// which its own lacks.
pub fn graft_examples(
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
    let (mut grafted, mut at) = (String::new(), 0);
    for (range, text) in splices {
        grafted.extend([&code[at..range.start.max(at)], &text]);
        at = range.end.max(at);
    }
    grafted + &code[at..]
}

fn docstrings(text: &str) -> Vec<Examples> {
    let (mut found, mut open) = (Vec::new(), Vec::<(usize, String)>::new());
    for part in PYTHON.captures_iter(text) {
        if let Some(indent) = part.get(1) {
            open.retain(|(outer, _)| *outer < indent.len());
            open.push((indent.len(), format!("/{}", &part[2])));
        } else {
            found.push(Examples {
                owner: open.iter().map(|(_, name)| name.as_str()).collect(),
                range: part.get_match().range(),
                examples: sessions(part[0].trim_matches(['"', '\''])),
            });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_docstring_goes_back_only_for_its_examples() {
        let source = |prose: &str, result: u8, body: &str| {
            format!("def f():\n    '''{prose}\n\n    >>> f()\n    {result}\n    '''\n    {body}\n")
        };
        let old = source("Old.", 1, "pass");
        let reworded = source("New.", 1, "return 1");
        assert_eq!(graft_python(&reworded, &old), reworded);
        let weakened = source("New.", 2, "return 2");
        assert_eq!(graft_python(&weakened, &old), source("Old.", 1, "return 2"));
    }
}
