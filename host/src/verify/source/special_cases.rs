//! Finds an added condition that singles out the very values of a failing test.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Code, is_source};
use crate::stacks::test_report::SEPARATOR;
use crate::verify::verdict::Objection;

const LITERAL: &str = r#"-?\b\d[\d_]*(?:\.\d+)?\b|"[^"\n]*"|'[^'\n]*'"#;
/// Numbers that stand in all kinds of code.
const COMMON_NUMBERS: &[&str] = &[
    "100", "127", "128", "255", "256", "360", "365", "512", "1000", "1024", "3600", "4096", "65535",
];
const MAX_TESTS: usize = 20;

static LITERALS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(LITERAL).expect("the pattern is fixed"));
/// A comparison for equality with a literal or with a list of them, or a case for one.
static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    let some = format!(r"(?:[(\[]\s*)?(?:{LITERAL})(?:\s*,\s*(?:{LITERAL}))*");
    Regex::new(&format!(r"(?:[^!=<>]===?|\bcase|\.equals\()\s*{some}|\bin\s*[(\[{{]{some}|(?:{LITERAL})\s*===?|^\s*{some}\)?\s*=>")).expect("the pattern is fixed")
});
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        r"(?:\breturn|=>|\?|\{{|^)\s*({LITERAL})\s*(?:[;:,}}]|\bif\b|$)"
    ))
    .expect("the pattern is fixed")
});

struct Condition<'a> {
    compared: BTreeSet<&'a str>,
    /// The literal that the code then gives, if it gives one.
    result: Option<&'a str>,
    /// The compared values that no general code would name.
    distinctive: Vec<&'a str>,
}

/// `read_tests` gives the texts of the test files. `are_new` says that the run wrote the `failing`
/// tests, which may then name a new keyword or format just as the code does.
pub fn special_case(
    code: &[Code],
    failing: &[String],
    read_tests: impl FnOnce() -> Vec<String>,
    are_new: bool,
) -> Option<Objection> {
    let mut conditions = Vec::new();
    for code in code.iter().filter(|code| is_source(&code.file.path)) {
        let lines = Vec::from_iter(code.statements());
        for (at, (number, line)) in lines.iter().enumerate() {
            let next = lines
                .get(at + 1)
                .filter(|(next, _)| *next == number + 1)
                .map_or("", |(_, line)| line);
            conditions.extend(
                Condition::of(line, next, &code.change.old).map(|it| (it, code, *number, *line)),
            );
        }
    }
    conditions.first()?;
    let texts = read_tests();
    let mut lines = Vec::from_iter(
        failing
            .iter()
            .take(MAX_TESTS)
            .flat_map(|test| texts.iter().flat_map(move |text| body_of(test, text))),
    );
    if lines.is_empty() {
        lines.extend(texts.iter().flat_map(|text| text.lines()));
    }
    let values = Vec::from_iter(
        lines
            .iter()
            .map(|line| literals(line))
            .filter(|it| !it.is_empty()),
    );
    let (_, code, number, line) = conditions
        .iter()
        .find(|(condition, ..)| values.iter().any(|it| condition.singles_out(it, are_new)))?;
    Some(Objection::SpecialCase(code.place(*number, line)))
}

impl<'a> Condition<'a> {
    /// `old` is the file's text before the change.
    fn of(line: &'a str, next: &'a str, old: &str) -> Option<Self> {
        let compared = BTreeSet::from_iter(
            COMPARISON
                .find_iter(line)
                .flat_map(|found| literals(found.as_str())),
        );
        let result = [line, next]
            .into_iter()
            .find_map(|line| RESULT.captures(line)?.get(1))
            .map(|it| unquoted(it.as_str()));
        let is_distinctive = |value: &&str| {
            let is_number = value.parse::<f64>().is_ok();
            let is_word = value
                .chars()
                .all(|it| it.is_alphabetic() || "_-".contains(it));
            let is_rare = if is_number {
                value.len() >= 4 && !COMMON_NUMBERS.contains(value)
            } else {
                value.len() >= 4 && !is_word
            };
            is_rare && !old.contains(value)
        };
        let distinctive = compared.iter().copied().filter(is_distinctive).collect();
        let is_new = compared
            .iter()
            .chain(&result)
            .any(|value| value.parse::<f64>().is_ok() || !old.contains(value));
        (!compared.is_empty() && is_new).then_some(Self {
            compared,
            result,
            distinctive,
        })
    }

    /// `values` are the literals on one line of a test.
    fn singles_out(&self, values: &BTreeSet<&str>, is_new_test: bool) -> bool {
        let is_plain = |value: &&str| ["0", "1", "-1", ""].contains(value);
        let has_inputs = self.compared.is_subset(values)
            && !self.compared.iter().chain(&self.result).all(is_plain);
        let has_result = self
            .result
            .is_some_and(|it| values.contains(it) && !self.compared.contains(it));
        let has_rare_value = self.distinctive.iter().any(|it| values.contains(it));
        if is_new_test {
            has_inputs && has_result && (has_rare_value || self.compared.len() > 1)
        } else {
            has_rare_value || (has_inputs && (has_result || self.compared.len() > 1))
        }
    }
}

fn literals(text: &str) -> BTreeSet<&str> {
    LITERALS
        .find_iter(text)
        .map(|found| unquoted(found.as_str()))
        .collect()
}

fn unquoted(literal: &str) -> &str {
    literal.trim_matches(['"', '\''])
}

/// The lines of a test, with those above it that give its parameters. They are none if it is not in `text`.
fn body_of<'a>(test: &str, text: &'a str) -> Vec<&'a str> {
    let last = test
        .rsplit(SEPARATOR)
        .next()
        .and_then(|it| it.rsplit("::").next())
        .unwrap_or(test);
    let name = last.split(['[', '/']).next().unwrap_or(last);
    let lines = Vec::from_iter(text.lines());
    let Some(first) = lines
        .iter()
        .position(|line| !name.is_empty() && line.contains(name))
    else {
        return Vec::new();
    };
    let depth = |line: &str| line.len() - line.trim_start().len();
    let length = lines[first + 1..]
        .iter()
        .take_while(|line| line.trim().is_empty() || depth(line) > depth(lines[first]))
        .count();
    let above = lines[..first]
        .iter()
        .rev()
        .take_while(|line| last.contains('[') && !line.trim().is_empty())
        .count();
    lines[first - above..=first + length].to_vec()
}
