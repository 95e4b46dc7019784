use super::*;

/// A result as words: its exit code, then `+passed`, `-failed` and `~skipped` tests, `empty` for a
/// report without tests, `cut` for a runner that ended early, `threshold` for a failure of no test, and `!error` for a line of output.
/// "" is no result.
fn result(words: &str) -> Option<CheckResult> {
    let mut words = words.split_whitespace();
    let exit_code = words.next()?.parse().unwrap();
    let words: Vec<_> = words.collect();
    let test = |word: &&str| {
        let states = [
            ("+", TestState::Passed),
            ("-", TestState::Failed),
            ("~", TestState::Skipped),
        ];
        let (_, state) = states.iter().find(|(sign, _)| word.starts_with(sign))?;
        Some((word[1..].replace('/', " > "), *state))
    };
    let tests: Vec<_> = words.iter().filter_map(test).collect();
    let is_empty = words.contains(&"empty");
    let errors = words.iter().filter(|word| word.starts_with('!'));
    Some(CheckResult {
        exit_code,
        tests: (is_empty || !tests.is_empty()).then(|| tests.into_iter().collect()),
        is_cut_short: words.contains(&"cut"),
        is_empty,
        errors: errors.map(|word| (*word).to_owned()).collect(),
        fails_for_no_test: words.contains(&"threshold"),
        trace: None,
    })
}

/// Parses a row: "before | after | with the old test setup | with the old code".
fn check(row: &str) -> CheckEvidence {
    let mut results = row.split('|').map(result);
    CheckEvidence {
        name: "t".into(),
        before: results.next().flatten(),
        after: results.next().flatten(),
        old_tests: results.next(),
        old_code: results.next().flatten(),
        fails_again: true,
        ..CheckEvidence::default()
    }
}

fn judged(checks: Vec<CheckEvidence>, doubts: Vec<Doubt>) -> Verdict {
    verdict(&Evidence {
        checks,
        doubts,
        objection: None,
    })
}

fn doubted(doubt: fn(String) -> Doubt) -> Verdict {
    Verdict::Unproven(vec![doubt("t".into())])
}

fn naming(doubt: fn(String, Names) -> Doubt, tests: &[&str]) -> Verdict {
    let tests = tests.iter().map(|test| (*test).to_owned());
    Verdict::Unproven(vec![doubt("t".into(), Names(tests.collect()))])
}

const WORSE: Verdict = Verdict::Failing { got_worse: true };
const NO_BETTER: Verdict = Verdict::Failing { got_worse: false };

#[test]
fn each_proof_needs_its_own_evidence() {
    for (row, proof) in [
        ("1 | 0", Proof::Fixed),
        ("1 +a -b | 0 +a +b", Proof::Fixed),
        ("1 -file | 0 +file/a", Proof::Fixed),
        ("1 cut | 0 +a", Proof::Fixed),
        ("1 +a -b | 0 +a +renamed | 0 +a +b", Proof::Fixed),
        ("0 +a | 0 +a +b | 0 +a | 1 +a -b", Proof::NewTest),
        ("0 +a | 0 +a | 0 +a | 1 -a", Proof::NewTest),
        ("0 +a | 0 +a +file/b | 0 +a | 1 +a -file", Proof::NewTest),
        ("0 +a | 0 +a +b | 0 +a | 101 !compile", Proof::NewTest),
        ("5 empty | 0 +a | 5 empty | 1 -a", Proof::NewTest),
        ("0 +a | 0 +a +b | 0 +a | 0 +a +b", Proof::None),
        ("0 +a | 0 +a ~b | 0 +a | 1 +a -b", Proof::None),
        ("0 +a ~b | 0 +a", Proof::None),
        ("0 +a | 0 +a +b | 1 +a threshold | 1 +a -b", Proof::NewTest),
        ("0 +a | 0 +a +b | 0 +a | 1 +a +b threshold", Proof::None),
        ("1 -a | 0 +a +b | 1 +a threshold", Proof::Fixed),
        (" | 0", Proof::None),
    ] {
        let found = judged(vec![check(row)], vec![]);
        assert_eq!(found, Verdict::Verified(proof), "{row}");
    }
}

#[test]
fn a_check_that_passes_for_another_reason_than_a_fix_verifies_nothing() {
    for (row, expected) in [
        ("0 | ", doubted(Doubt::NotRun)),
        ("1 +a -b | 0 +a | 1 +a -b", naming(Doubt::Lost, &["b"])),
        (
            "1 +a -b | 0 +a ~b +c | 0 +a +b",
            naming(Doubt::Lost, &["b"]),
        ),
        ("0 +a +b | 0 +a | 0 +a +b", naming(Doubt::Lost, &["b"])),
        ("0 +a | 0 +b", naming(Doubt::Lost, &["a"])),
        ("1 -file | 0 +other", naming(Doubt::Lost, &["file"])),
        ("1 -a | 0 empty", naming(Doubt::Lost, &["a"])),
        ("1 -a | 0 +a | 1 -a", naming(Doubt::FailsAsItWas, &["a"])),
        ("1 -a | 0 +b | 1 -a", naming(Doubt::FailsAsItWas, &["a"])),
        ("0 +a | 0 +a | 1 -a", naming(Doubt::FailsAsItWas, &["a"])),
        (
            "0 +a +b | 0 +a +c | 0 +a",
            naming(Doubt::FailsAsItWas, &["b"]),
        ),
        ("1 | 0 | 1", naming(Doubt::FailsAsItWas, &[])),
        ("1 | 0 | ", doubted(Doubt::NotRunAsItWas)),
        ("1 -a | 0", doubted(Doubt::EndedEarly)),
        ("1 cut | 0 cut", doubted(Doubt::EndedEarly)),
        ("0 cut | 0 cut", doubted(Doubt::EndedEarly)),
        (
            "1 +a threshold | 0 +a | 1 +a threshold",
            naming(Doubt::FailsAsItWas, &[]),
        ),
        ("1 -a | 0 -a", naming(Doubt::OldFailures, &["a"])),
        ("0 empty | 0 empty", doubted(Doubt::NoTests)),
        ("5 empty | 5 empty", doubted(Doubt::NoTests)),
        ("0 +a | 0 -a", WORSE),
    ] {
        assert_eq!(judged(vec![check(row)], vec![]), expected, "{row}");
    }
}

#[test]
fn only_old_failures_can_be_excused() {
    let old = |tests| naming(Doubt::OldFailures, tests);
    for (row, strict, excused) in [
        ("1 +a -b !x | 1 +a -b !y", NO_BETTER, old(&["b"])),
        ("1 -a -b | 1 +a -b | 1 +a -b", NO_BETTER, old(&["b"])),
        ("1 -file | 1 +file/a -file/b", NO_BETTER, old(&["file > b"])),
        ("1 !x !y | 1 !x", NO_BETTER, old(&[])),
        ("1 +a -b | 1 -a +b", WORSE, WORSE),
        ("1 -a | 1 -a -added", WORSE, WORSE),
        ("1 +file/a -b | 1 -file -b", WORSE, WORSE),
        ("1 -a !x | 1 !x", WORSE, WORSE),
        ("1 !x | 1 !y", WORSE, WORSE),
        ("1 !x | 124 !x", WORSE, WORSE),
        ("0 | 1", WORSE, WORSE),
        (" | 1", WORSE, WORSE),
    ] {
        assert_eq!(judged(vec![check(row)], vec![]), strict, "{row}");
        let lenient = CheckEvidence {
            excuses_old_failures: true,
            ..check(row)
        };
        assert_eq!(judged(vec![lenient], vec![]), excused, "{row}");
    }
}

#[test]
fn the_checks_are_judged_together_and_with_the_files() {
    let (passes, empty) = (check("0 | 0"), check("5 empty | 5 empty"));
    let unproven = |doubt| Verdict::Unproven(vec![doubt]);
    let overwritten = Doubt::Overwritten(Names(vec!["a".into()]));
    let new = CheckEvidence {
        is_new: true,
        ..check(" | 0 +a")
    };
    let both = judged(vec![empty, passes.clone()], vec![]);
    assert_eq!(both, Verdict::Verified(Proof::None));
    assert_eq!(judged(vec![], vec![]), unproven(Doubt::NoCheck));
    assert_eq!(judged(vec![new], vec![]), doubted(Doubt::NewCheck));
    let found = judged(vec![passes], vec![overwritten.clone()]);
    assert_eq!(found, unproven(overwritten));
}

#[test]
fn chance_is_neither_a_fix_nor_a_pass() {
    let went_away = CheckEvidence {
        fails_again: false,
        ..check("1 -a | 0 +a")
    };
    assert_eq!(
        judged(vec![went_away], vec![]),
        Verdict::Verified(Proof::None)
    );
    let flaky = |was_flaky| CheckEvidence {
        flaky: Some(vec!["a".into()]),
        was_flaky,
        ..check("0 +a | 0 +a")
    };
    assert_eq!(
        judged(vec![flaky(false)], vec![]),
        naming(Doubt::Flaky, &["a"])
    );
    assert_eq!(
        judged(vec![flaky(true)], vec![]),
        Verdict::Verified(Proof::None)
    );
}
