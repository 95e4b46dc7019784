//! Runners that print a line for each test, between a first and a last line of their own.

use super::{Runners, tells_of_unexpected_pass};
use crate::stacks::test_report::{TestList, TestState, name};

/// `1/2 Test #1: sums .........   Passed    0.01 sec`
pub fn ctest(output: &str) -> Runners {
    between(
        output,
        |line| line.starts_with("Test project "),
        &["% tests passed", "No tests were found"],
        |_, line| {
            let (count, rest) = line
                .trim_start()
                .split_once(" Test ")
                .filter(|(count, _)| count.contains('/'))?;
            let (test, result) = rest
                .split_once(": ")?
                .1
                .split_once(" .")
                .filter(|_| !count.contains(' '))?;
            let state = match result {
                _ if result.contains("Skipped") || result.contains("Disabled") => {
                    TestState::Skipped
                }
                _ if result.contains("***") => TestState::Failed,
                _ => TestState::Passed,
            };
            Some((test.to_owned(), state))
        },
    )
}

/// `PASS [   0.004s] (1/2) calc tests::sum`
pub fn nextest(output: &str) -> Runners {
    let starts =
        |line: &str| line.trim_start().starts_with("Starting ") && line.contains(" across ");
    between(
        output,
        starts,
        &[" tests run: ", " test run: "],
        |_, line| {
            let (status, rest) = line.trim_start().split_once(" [")?;
            let state = match status {
                "PASS" | "LEAK" => TestState::Passed,
                "SKIP" => TestState::Skipped,
                "FAIL" | "TIMEOUT" | "ABORT" => TestState::Failed,
                _ if status.starts_with("SIG") => TestState::Failed,
                _ => return None,
            };
            let test = rest.split_once("] ")?.1;
            let test = test
                .strip_prefix('(')
                .and_then(|it| it.split_once(") "))
                .map_or(test, |(_, test)| test);
            Some((name(test.splitn(2, ' ')), state))
        },
    )
}

/// `(pass) sums > adds [0.10ms]`, below a line with the name of the file.
pub fn bun(output: &str) -> Runners {
    let mut file = String::new();
    let runners = between(
        output,
        |line| line.starts_with("bun test v"),
        &[" tests across ", " test across ", "0 test files matching"],
        |tests, line| {
            if tells_of_unexpected_pass(line) {
                tests.last_mut()?.1 = TestState::Passed;
            }
            // The failures and the skipped tests are listed once more at the end.
            if line.ends_with(" failed:") || line.ends_with(" skipped:") || line.ends_with(" todo:")
            {
                file.clear();
            } else if let Some(path) = line
                .strip_suffix(':')
                .filter(|it| it.contains('.') && !it.contains(' '))
            {
                path.trim_start_matches("::group::").clone_into(&mut file);
            }
            let (status, test) = line.split_once(") ").filter(|_| !file.is_empty())?;
            let state = match status {
                "(pass" => TestState::Passed,
                "(fail" => TestState::Failed,
                "(skip" | "(todo" => TestState::Skipped,
                _ => return None,
            };
            let test = test
                .rsplit_once(" [")
                .filter(|(_, time)| time.ends_with("s]"))
                .map_or(test, |(test, _)| test);
            Some((name([&file[..], test]), state))
        },
    );
    // Bun can be told to name only the failures.
    let hides_passes =
        output.contains(" pass\n") && !output.contains(" 0 pass\n") && !output.contains("(pass) ");
    if hides_passes {
        Runners::new()
    } else {
        runners
    }
}

/// `unittest -v`: `test_sum (test_calc.Sums.test_sum) ... ok`
pub fn unittest(output: &str) -> Runners {
    let test = |line: &str| {
        let (case, result) = line.split_once(" (")?.1.split_once(") ... ")?;
        let state = match result {
            "ok" | "unexpected success" => TestState::Passed,
            "FAIL" | "ERROR" => TestState::Failed,
            _ => TestState::Skipped,
        };
        let method = line
            .split(' ')
            .next()
            .filter(|method| !case.ends_with(method));
        Some((name(case.split('.').chain(method)), state))
    };
    vec![
        output
            .contains("\nRan ")
            .then(|| output.lines().filter_map(test).collect()),
    ]
}

fn between(
    output: &str,
    starts: impl Fn(&str) -> bool,
    endings: &[&str],
    mut test: impl FnMut(&mut TestList, &str) -> Option<(String, TestState)>,
) -> Runners {
    let (mut runners, mut open) = (Runners::new(), None::<TestList>);
    for line in output.lines() {
        match &mut open {
            _ if starts(line) => runners.extend(open.replace(TestList::new()).map(|_| None)),
            Some(_) if endings.iter().any(|ending| line.contains(ending)) => {
                runners.push(open.take())
            }
            Some(tests) => {
                let found = test(tests, line);
                tests.extend(found);
            }
            None => {}
        }
    }
    runners.extend(open.map(|_| None));
    runners
}
