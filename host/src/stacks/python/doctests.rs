//! Finds the examples that Python's doctest runs.

use std::sync::LazyLock;

use regex::Regex;

use crate::stacks::doc_tests::{Examples, Splices, copy_examples};

/// A definition's name, or a string in triple quotes.
static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?m)^([ \t]*)(?:async )?(?:def|class) (\w+)|(?s:""".*?"""|'''.*?''')"#;
    Regex::new(pattern).expect("the pattern is fixed")
});

/// `code` with the tests of `tests_from`, for Python source.
pub fn with_tests(code: &str, tests_from: &str) -> String {
    let docs = (docstrings(code), docstrings(tests_from));
    copy_examples((code, &docs.0), (tests_from, &docs.1), Splices::new())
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
        assert_eq!(with_tests(&reworded, &old), reworded);
        let weakened = source("New.", 2, "return 2");
        assert_eq!(with_tests(&weakened, &old), source("Old.", 1, "return 2"));
    }
}
