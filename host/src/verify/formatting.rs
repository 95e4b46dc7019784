//! Distinguishes a file that a check only formatted from one that it overwrote.

use std::sync::LazyLock;

use regex::Regex;

use crate::effects::tree::{Content, Versions};

/// Words and operators. Formatters add and drop quotes, brackets, commas and semicolons.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\w+|[^\w\s"'`\\,;(){}]"#).expect("the pattern is fixed"));

/// Whether the file still has the content that the run wrote, apart from formatting.
pub fn has_survived(file: &Versions) -> bool {
    match (&file.written, &file.now) {
        _ if file.now == file.written => true,
        (Some(written), Some(now)) if file.now != file.before => {
            let before = file.before.as_ref().map(Content::text).unwrap_or_default();
            is_formatted(&before, &written.text(), &now.text())
        }
        _ => false,
    }
}

/// Sorting imports moves tokens, and so does putting back what was there before.
fn is_formatted(before: &str, written: &str, now: &str) -> bool {
    let [before, mut written, mut now] = [before, written, now]
        .map(|text| Vec::from_iter(TOKEN.find_iter(text).map(|it| it.as_str())));
    if now == before {
        return now == written;
    }
    written.sort_unstable();
    now.sort_unstable();
    now == written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_and_order_are_formatting_and_other_words_are_not() {
        for (before, written, now, expected) in [
            ("f(a)", "f('x',b)", "f(\n  \"x\",\n  b,\n);", true),
            ("use a;", "use b; use a;", "use a;\nuse b;", true),
            ("a - b", "a + b", "a * b", false),
            ("a - b", "b - a", "a - b;", false),
            ("a", "a; b", "a; b; c", false),
        ] {
            assert_eq!(is_formatted(before, written, now), expected, "{now}");
        }
    }
}
