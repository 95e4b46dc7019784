//! Recognises the lines of a log that report an error.
//!
//! This runs on every line that a command prints, so it allocates nothing and looks only at a line's start.

/// Tools put the word "error" or "failed" early in a line; a path before it is rarely longer than
/// this.
const INSPECTED_BYTES: usize = 320;

const PASS_STARTS: &[&str] = &[
    "ok ",
    "PASS",
    "--- PASS",
    "=== RUN",
    "(pass)",
    "# Subtest",
    "✓",
    "✔",
    "√",
];
const PASS_ENDS: &[&str] = &["... ok", "... ignored"];
const ERROR_STARTS: &[&str] = &["not ok", "E   ", "✖", "✗", "✕", "×", "●"];
const ERROR_WORDS: &[&str] = &[
    "fail",
    "failed",
    "failure",
    "fatal",
    "panic",
    "panicked",
    "traceback",
    "assertion",
    "segmentation",
];

/// Whether a line of command output reports an error or a failed test.
pub fn is_error_line(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    if is_pass_line(line) {
        return false;
    }
    let line = &line[..line.len().min(INSPECTED_BYTES)];
    starts_with_any(line, ERROR_STARTS) || has_error_word(line) || is_diagnostic(line)
}

/// Whether a trimmed line reports a test that passed, whatever the test is called.
pub fn is_pass_line(line: &[u8]) -> bool {
    starts_with_any(line, PASS_STARTS) || PASS_ENDS.iter().any(|end| line.ends_with(end.as_bytes()))
}

fn starts_with_any(line: &[u8], starts: &[&str]) -> bool {
    starts
        .iter()
        .any(|start| line.starts_with(start.as_bytes()))
}

fn has_error_word(line: &[u8]) -> bool {
    let mut start = 0;
    for word in line.split(|byte| !byte.is_ascii_alphabetic()) {
        let end = start + word.len();
        if word.len() >= 4 && is_error_word(word) && is_verdict(&line[..start], &line[end..]) {
            return true;
        }
        start = end + 1;
    }
    false
}

fn is_error_word(word: &[u8]) -> bool {
    word.eq_ignore_ascii_case(b"error")
        || word.eq_ignore_ascii_case(b"exception")
        || word.ends_with(b"Error")
        || word.ends_with(b"Exception")
        || ERROR_WORDS
            .iter()
            .any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
}

/// Rules out a word that is part of a path or a name (`src/error.rs`), or that counts nothing (`0 failed`).
fn is_verdict(before: &[u8], after: &[u8]) -> bool {
    let in_name = matches!(before, [.., b'/' | b'\\' | b'_' | b'-'])
        || matches!(
            after,
            [b'/' | b'\\' | b'_' | b'-', ..] | [b'.', b'a'..=b'z', ..]
        );
    let counts_nothing = before == b"0 " || before.ends_with(b" 0 ") || after == b" 0";
    !in_name && !counts_nothing
}

/// Whether the line has the form `path.ext:12: message`, which Go and several linters print without
/// the word "error".
fn is_diagnostic(line: &[u8]) -> bool {
    let Some(space) = line.iter().position(|&byte| byte == b' ') else {
        return false;
    };
    let (place, message) = line.split_at(space);
    let mut parts = place.split(|&byte| byte == b':');
    let is_number = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    let is_remark = starts_with_any(message, &[" in ", " warning", " note"])
        || message.windows(8).any(|window| window == b"Warning:");
    place.ends_with(b":")
        && parts.next().is_some_and(|path| path.contains(&b'.'))
        && parts.next().is_some_and(is_number)
        && !is_remark
}

#[cfg(test)]
mod tests {
    use super::is_error_line;

    #[test]
    fn errors_of_common_tools_are_recognised() {
        for line in [
            "AssertionError: expected 42 to equal 43",
            "error[E0308]: mismatched types",
            "src/cart.ts(3,7): error TS2322: Type 'string' is not assignable",
            "thread 'adds' panicked at src/lib.rs:4:5:",
            "not ok 3 - sums",
            "--- FAIL: TestTotal (0.00s)",
            "./cart.go:7:9: undefined: price",
            "E       assert 1 == 2",
            "  ● cart › sums\r",
        ] {
            assert!(is_error_line(line.as_bytes()), "{line}");
        }
    }

    #[test]
    fn passing_lines_are_not_errors_whatever_they_mention() {
        for line in [
            "",
            "ok 12 - throws a TypeError",
            "  ✓ reports the error (2 ms)",
            "test parse::error ... ok",
            "test result: ok. 3 passed; 0 failed; 0 ignored",
            "# fail 0",
            "    at parse (src/error.js:3:1)",
            "   Compiling thiserror v2.0.0",
            "shop/cart.py:3: in total",
        ] {
            assert!(!is_error_line(line.as_bytes()), "{line}");
        }
    }
}
