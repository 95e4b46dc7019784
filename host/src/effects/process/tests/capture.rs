//! Tests of what is kept of long output.

use proptest::prelude::*;

use super::*;
use crate::redact::Redactor;

const LIMIT: usize = 900 * 1024;

fn captured(output: &str) -> String {
    let mut capture = Capture::default();
    output
        .as_bytes()
        .chunks(60_001)
        .for_each(|chunk| capture.push(chunk));
    let kept = capture.finish();
    assert!(kept.len() < LIMIT, "{} bytes were kept", kept.len());
    kept
}

fn filler() -> String {
    "all is well here\n".repeat(50_000)
}

#[test]
fn short_output_is_kept_whole() {
    let output = "line\n".repeat(100_000);
    assert_eq!(captured(&output), output);
}

#[test]
fn the_start_the_end_and_each_kind_of_error_survive() {
    let errors = [
        "TypeError: x is undefined",
        "java.lang.IllegalStateException",
        "--- FAIL: TestTotal",
        "fatal: bad object",
        "thread 'adds' panicked at",
        "Traceback (most recent call last):",
        "assertion `left == right`",
        "Segmentation fault",
        "not ok 3 - sums",
        "E   assert 1 == 2",
        "  ● cart › sums",
        "./cart.go:7:9: undefined: price",
    ];
    let middle = errors.map(|error| format!("{}before\n\x1b[31m{error}\x1b[0m\nafter\n", filler()));
    let kept = captured(&format!("first\n{}{}last", middle.concat(), filler()));
    assert!(
        kept.starts_with("first\n")
            && kept.ends_with("\nlast")
            && kept.contains("bytes of output omitted")
    );
    for error in errors {
        assert!(
            kept.contains(&format!("before\n{error}\nafter\n")),
            "{error}"
        );
    }
}

#[test]
fn repeated_errors_do_not_crowd_out_a_rare_one() {
    let numbered: String = (0..60_000)
        .map(|number| format!("error: retry {number}\n"))
        .collect();
    let same = "error: again\n".repeat(100_000);
    assert!(
        captured(&format!("{numbered}{same}error: rare\n{same}{numbered}")).contains("error: rare")
    );
}

#[test]
fn an_endless_line_keeps_its_ends_and_its_error() {
    for filler in ["x", "word ", "é"].map(|unit| unit.repeat(1_000_000)) {
        let kept = captured(&format!("first{filler} fatal: in the middle {filler}last"));
        assert!(
            kept.starts_with("first")
                && kept.ends_with("last")
                && kept.contains("fatal: in the middle")
        );
    }
}

#[test]
fn a_cut_never_leaves_part_of_a_secret() {
    let unit = format!(
        "ghp_{} password = \"zq zq zq\" Bearer zq1zq2zq3zq4 zq-provider-zq ",
        "zq7".repeat(12)
    );
    for shift in (0..unit.len()).step_by(5) {
        let (redactor, _) = Redactor::new(true, &[], &["zq-provider-zq".to_owned()]);
        let piece = unit.repeat(20);
        let text = cut::to_text(
            &piece.as_bytes()[shift..piece.len() - shift],
            cut::Cuts {
                start: true,
                end: true,
            },
        );
        let masked = redactor.mask(&text);
        assert!(
            masked.contains("password") && !masked.contains(['z', 'q']),
            "{masked}"
        );
    }
}

#[test]
fn four_hundred_megabytes_from_a_real_command_stay_bounded() {
    let finished = Fixture::new().unconfined("echo first; yes | head -c 400000000; echo last");
    assert!(finished.stdout.starts_with("first\n") && finished.stdout.ends_with("last\n"));
    assert!(finished.stdout.len() < LIMIT);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: prop::test_runner::RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_output_is_bounded_and_keeps_its_ends(
        runs in prop::collection::vec(
            (prop::sample::select(vec!["\n", "x", "新 ", "error ", "error: a\n", "\x1b[1m", "fine\r"]), 0..18_u32),
            40..80,
        ),
    ) {
        let middle: String = runs.iter().map(|(unit, power)| unit.repeat(1 << power)).collect();
        let kept = captured(&format!("first\n{middle}\nlast\n"));
        prop_assert!(kept.starts_with("first") && kept.ends_with("last\n") && !kept.contains('\x1b'));
    }
}
