//! Tests of patch files, which are read strictly.

use super::*;

fn read(before: &str, hunks: &str) -> Result<String, String> {
    read_file(before, &format!("--- a/f\n+++ b/f\n{hunks}"))
}

fn read_file(before: &str, diff: &str) -> Result<String, String> {
    let files = Files::of(&[("f", before)]);
    let patch = read_exact(diff.as_bytes(), Direction::Forward, &files)
        .map_err(|error| error.to_string())?;
    Ok(String::from_utf8_lossy(&files.after(&patch).0["f"].bytes).into())
}

#[test]
fn offsets_and_a_trimmed_end_are_forgiven() {
    assert_eq!(read("0\na\n", "@@ -9 +9 @@\n-a\n+b").unwrap(), "0\nb\n");
    assert_eq!(read("a\r\n", "@@ -1 +1 @@\n-a\r\n+b").unwrap(), "b\r\n");
    assert_eq!(
        read("a\n\n\n", "@@ -1,3 +1,3 @@\n-a\n+b").unwrap(),
        "b\n\n\n"
    );
    let offset_carries_on = "@@ -1 +1 @@\n-a\n+A\n@@ -3 +3 @@\n-x\n+X\n";
    assert_eq!(
        read("0\na\nx\nx\n", offset_carries_on).unwrap(),
        "0\nA\nx\nX\n"
    );
}

#[test]
fn a_patch_saved_with_bom_and_crlf_reads_like_a_clean_one() {
    let diff = "\u{feff}--- a/f\r\n+++ b/f\r\n@@ -1 +1 @@\r\n-a\r\n+b\r\n";
    assert_eq!(read_file("a\n", diff).unwrap(), "b\n");
    assert_eq!(read_file("a\r\n", diff).unwrap(), "b\r\n");
}

#[test]
fn a_mail_from_format_patch_is_read() {
    let mail = "Subject: [PATCH] Fix\n\n---\n f | 2 +-\n\ndiff --git a/f b/f\nindex 1..2 100644\n\
        --- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n-- \n2.47.0\n";
    assert_eq!(read_file("a\n", mail).unwrap(), "b\n");
}

#[test]
fn nothing_else_is_forgiven() {
    for (before, hunks, reason) in [
        ("a \n", "@@ -1 +1 @@\n-a\n+b\n", "match exactly"),
        ("  a\n", "@@ -1 +1 @@\n-a\n+b\n", "    1 |   a"),
        ("a\r\n", "@@ -1 +1 @@\n-a\n+b\n", "line endings"),
        ("a\nz\n", "@@ -1,2 +1,2 @@\n-a\n+b\n", "match exactly"),
        ("a\n", "@@ -0,0 +1 @@\n+b\n", "match exactly"),
        (
            "a\nz\n",
            "@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n",
            "match exactly",
        ),
        ("a\n", "@@ ... @@\n-a\n+b\n", "no line numbers"),
        ("a\n", "@@ -1 +1 @@\n-a\n+b\n+c\n", "longer than its counts"),
        ("a\n", "@@ -1 +1,3 @@\n-a\n+b\n", "cut off"),
        ("a\n0\na\n", "@@ -2 +2 @@\n-a\n+b\n", "2 other places"),
    ] {
        let error = read(before, hunks).unwrap_err();
        assert!(error.contains(reason), "{hunks}: {error}");
    }
}

#[test]
fn a_file_that_is_patched_twice_is_reversed_in_order() {
    let diff = b"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-b\n+c\n";
    let files = Files::of(&[("f", "c\n")]);
    let patch = read_exact(diff, Direction::Reverse, &files).unwrap();
    assert_eq!(files.after(&patch), Files::of(&[("f", "a\n")]));
}

#[test]
fn a_long_file_gets_a_minimal_diff_across_windows() {
    let lines =
        |range: std::ops::Range<usize>| range.map(|at| format!("{at}\n")).collect::<String>();
    let old = Files::of(&[("f", lines(0..30_000))]);
    let edited =
        lines(0..9_000) + &lines(50_000..55_000) + &lines(9_000..20_000) + &lines(26_000..30_000);
    let new = Files::of(&[("f", edited.replace("77\n", "77 edited\n"))]);
    let diff = old.patch_to(&new).diff;
    let count = |sign| {
        split_lines(&diff)[3..]
            .iter()
            .filter(|line| line[0] == sign)
            .count()
    };
    assert_eq!((count(b'+'), count(b'-')), (5_240, 6_240));
    assert_eq!(
        old.after(&read_exact(&diff, Direction::Forward, &old).unwrap()),
        new
    );
}
