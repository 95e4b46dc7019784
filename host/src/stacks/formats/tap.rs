//! The Test Anything Protocol, as tape, node-tap, ava and Bats print it.

use super::{Runners, tells_of_unexpected_pass};
use crate::stacks::test_report::{TestList, TestState};

/// A stream is whole if it has as many results as its plan says. Subtests count through their parent.
pub fn read(output: &str) -> Runners {
    if !output.contains("1..") && !output.contains("TAP version") {
        return Runners::new();
    }
    let (mut runners, mut tests, mut plan, mut has_version) =
        (Runners::new(), TestList::new(), None, false);
    let mut lines = output.lines().peekable();
    while let Some(line) = lines.next() {
        if line.starts_with("TAP version ") {
            runners.extend(has_version.then_some(None));
            (tests, plan, has_version) = (TestList::new(), None, true);
        } else if let Some(count) = line
            .strip_prefix("1..")
            .and_then(|it| it.split(' ').next()?.parse::<usize>().ok())
        {
            plan = Some(count);
        } else if let Some((name, mut state)) = result(line) {
            while let Some(detail) =
                lines.next_if(|it| it.starts_with("  ") && !it.starts_with("    # Subtest"))
            {
                state = if tells_of_unexpected_pass(detail) {
                    TestState::Passed
                } else {
                    state
                };
            }
            tests.push((name, state));
        }
        // ava counts in its plan the tests that it never reached.
        if plan.is_some_and(|count| count == tests.len() && (count > 0 || has_version)) {
            runners.push(Some(std::mem::take(&mut tests)));
            (plan, has_version) = (None, false);
        }
    }
    runners.extend((has_version || (plan.is_some() && !tests.is_empty())).then_some(None));
    runners
}

fn result(line: &str) -> Option<(String, TestState)> {
    let (state, rest) = match line.strip_prefix("not ok ") {
        Some(rest) => (TestState::Failed, rest),
        None => (TestState::Passed, line.strip_prefix("ok ")?),
    };
    let text = rest
        .strip_prefix(|it: char| it.is_ascii_digit())?
        .trim_start_matches(|it: char| it.is_ascii_digit());
    let (name, directive) = text.split_once(" # ").unwrap_or((text, ""));
    let is_left_out = ["skip", "todo"]
        .iter()
        .any(|word| directive.to_ascii_lowercase().starts_with(word));
    Some((
        name.trim_start_matches([' ', '-']).to_owned(),
        if is_left_out {
            TestState::Skipped
        } else {
            state
        },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_needs_as_many_results_as_its_plan() {
        let sizes =
            |text| Vec::from_iter(read(text).iter().map(|tests| tests.as_ref().map(Vec::len)));
        assert_eq!(
            sizes("1..2\r\nok 1 a\r\nnot ok 2 - b # TODO\r\nTAP version 13\nok 1 c\n1..1\n"),
            [Some(2), Some(1)]
        );
        assert_eq!(sizes("TAP version 13\nok 1 a\n"), [None]);
        assert_eq!(sizes("1..3\nok 1 a\n"), [None]);
        assert_eq!(sizes("ok  \texample/a\nrows 1..5\n1..9\n"), []);
    }
}
