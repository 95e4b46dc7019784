//! Tests of the forms that a reply may take, and of the mistakes that are tolerated.

use super::*;

const ABC: &str = "a\nb\nc\n";
const TWINS: &str = "def one():\n    x = 1\n    return x\n\ndef two():\n    x = 1\n    return x\n";
const SECOND_TWIN_CHANGED: &str =
    "def one():\n    x = 1\n    return x\n\ndef two():\n    x = 2\n    return x\n";

#[test]
fn a_diff_is_found_however_it_is_wrapped() {
    let diff = "--- a/f.txt\n+++ b/f.txt\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n";
    let indented: String = diff.lines().map(|line| format!("   {line}\n")).collect();
    for reply in [
        diff.into(),
        diff.trim_end().into(),
        format!("```\n{diff}```"),
        format!("~~~patch\n{diff}~~~\nDone.\n"),
        format!("Like so: ```diff\n{diff}```\n"),
        format!("1. Change it:\n   ```diff\n{indented}   ```\n2. Test it.\n"),
        format!("{BOM}```diff\n{diff}```\n").replace('\n', "\r\n"),
        format!("{diff}\n- b is upper case\n+ nothing else\n\n---\n"),
        format!("{diff}\n- b is upper case\n").replace("-1,3 +1,3", "..."),
        diff.replace("-1,3 +1,3", "-1,5 +1,6"),
        format!("```diff\n{diff}// That is all.\n```\n"),
        format!("{diff}-- \n2.47.0\n"),
        format!("```diff\n{diff}```\nOnce more:\n```diff\n{diff}```\n"),
        format!("<think>\n{}</think>\n{diff}", fenced("@@\n-a\n+draft\n")),
        format!("{}</think>\n{diff}", fenced("@@\n-a\n+draft\n")),
        "f.txt\n```diff\n@@\n-b\n+B\n```\n".into(),
    ] {
        assert_edits(ABC, &reply, "a\nB\nc\n");
    }
}

#[test]
fn headers_may_name_the_file_in_many_ways() {
    for (old, new) in [
        ("f.txt", "f.txt"),
        ("./f.txt", "./f.txt"),
        ("a/f.txt", "a/f.txt"),
        ("f.txt.orig", "f.txt"),
        ("old/f.txt", "new/f.txt"),
        (
            "a/f.txt\t2026-01-01 10:00:00",
            "b/f.txt\t2026-01-02 10:00:00",
        ),
        ("\"a/f\\056txt\"", "\"b/f.txt\""),
    ] {
        assert_edits(
            ABC,
            &format!("--- {old}\n+++ {new}\n@@\n-b\n+B\n"),
            "a\nB\nc\n",
        );
    }
    let reply = "--- a/x.js\n+++ a/x.js\n@@\n-1\n+2\n";
    assert_tree(
        &[("a/x.js", "1\n"), ("x.js", "1\n")],
        reply,
        &[("a/x.js", "2\n"), ("x.js", "1\n")],
    );
}

#[test]
fn sloppy_hunks_are_forgiven() {
    for hunks in [
        "@@ -40,9 +40,1 @@\n a\n \n-b\n+B\n c\n",
        "@@ ... @@\n a\n\n-b\n+B\n c\n\n\n",
        "@@\n a \n  \n-b\t\n+B\n",
        "@@ -1,4 +1,4 @@\na\n\n-b\n+B\nc\n",
        " a\n \n-b\n+B\n",
    ] {
        assert_edits("a\n\nb\nc\n", &fenced(hunks), "a\n\nB\nc\n");
    }
    assert_edits(ABC, &fenced("@@\n-c\n+C\n@@\n-a\n+A\n"), "A\nb\nC\n");
    assert_edits(ABC, &fenced("@@ -2,0 +3 @@\n+new\n"), "a\nb\nnew\nc\n");
}

#[test]
fn hunk_lines_that_look_like_headers_or_fences_stay_in_the_hunk() {
    let hunks = "@@ -1,2 +1,2 @@\n a\n--- old\n+++ new\n@@ -3 +3 @@\n-z\n+Z\n";
    assert_edits("a\n-- old\nz\n", &fenced(hunks), "a\n++ new\nZ\n");
    let (before, after) = ("```sh\nold\n```\n", "```sh\nnew\n```\n```\n");
    assert_edits(
        before,
        &fenced("@@\n ```sh\n-old\n+new\n ```\n+```\n"),
        after,
    );
    assert_edits(before, &block(before, after), after);
    assert_edits(
        "Long title\n==========\n",
        &block("==========\n", "----------\n"),
        "Long title\n----------\n",
    );
}

#[test]
fn added_lines_take_the_files_indentation() {
    let hunk = fenced("@@\n if a:\n+    if b:\n+        c()\n+\n     d()\n");
    for (outer, unit) in [("    ", "    "), ("\t", "\t"), ("", "\t"), ("\t\t", "\t")] {
        let before = format!("{outer}if a:\n{outer}{unit}d()\n");
        let after = format!(
            "{outer}if a:\n{outer}{unit}if b:\n{outer}{unit}{unit}c()\n\n{outer}{unit}d()\n"
        );
        assert_edits(before, &hunk, after);
    }
    assert_edits("a\n", &block("    a\n", "    a\n      b\n"), "a\n  b\n");
    assert_edits(
        "\tx\n",
        &block("x\n", "if y {\n    x\n}\n"),
        "\tif y {\n\t\tx\n\t}\n",
    );
    assert_edits(
        "\t\tx\n",
        &block("    x\n", "    y\n      x\n"),
        "\t\ty\n\t\t\tx\n",
    );
    assert_edits(
        "    x\n",
        &block("\tx\n", "\ty\n\t\tx\n"),
        "    y\n        x\n",
    );
}

#[test]
fn untouched_bytes_are_kept_and_new_lines_end_like_their_neighbours() {
    let replace_b = fenced("@@\n a\n-b\n+B\n+B2\n");
    assert_edits(
        "\u{feff}a \r\nb\r\nc\n",
        &replace_b,
        "\u{feff}a \r\nB\r\nB2\r\nc\n",
    );
    assert_edits("a\r\nb\nc\r\n", &replace_b, "a\r\nB\nB2\nc\r\n");
    assert_edits("a\r\nb", &replace_b, "a\r\nB\r\nB2");
    assert_edits("a\nb", &fenced("@@\n b\n+c\n"), "a\nb\nc");
    assert_edits("a\nb", &fenced("@@\n a\n-b\n"), "a");
    assert_edits(
        "\u{feff}a\n",
        &fenced("@@\n-\u{feff}a\n+\u{feff}A\n"),
        "\u{feff}A\n",
    );
    assert_edits("\u{feff}a\n", &fenced("@@\n+top\n a\n"), "\u{feff}top\na\n");
}

#[test]
fn the_final_newline_changes_only_when_the_diff_says_so() {
    const NOTE: &str = "\\ No newline at end of file\n";
    assert_edits("a", &fenced(&format!("@@\n-a\n{NOTE}+a\n")), "a\n");
    assert_edits("a\n", &fenced(&format!("@@\n-a\n+a\n{NOTE}")), "a");
    assert_edits("a\n", &fenced(&format!("@@\n-a\n{NOTE}+b\n{NOTE}")), "b\n");
}

#[test]
fn latin1_stays_latin1() {
    let (before, after) = (b"caf\xe9 = 1\nth\xe9\n", b"caf\xe9 = 2\nth\xe9\n");
    assert_edits(before, &block("café = 1\nthé\n", "café = 2\nthé\n"), after);
    assert_edits(
        before,
        &block("caf\u{fffd} = 1\n", "caf\u{fffd} = 2\n"),
        after,
    );
    assert_refused(before, &block("thé\n", "茶\n"), "windows-1252");
}

#[test]
fn a_clue_decides_between_equal_places() {
    for reply in [
        fenced("@@ -6,2 +6,2 @@\n-    x = 1\n+    x = 2\n     return x\n"),
        fenced("@@ -7,2 +7,2 @@\n-    x = 1\n+    x = 2\n     return x\n"),
        fenced("@@ def two(): @@\n-    x = 1\n+    x = 2\n"),
        fenced("@@ -25 +25 @@\n def two():\n@@ -26 +26 @@\n-    x = 1\n+    x = 2\n"),
        envelope("@@ def two():\n-    x = 1\n+    x = 2\n"),
        envelope("@@ two\n-    x = 1\n+    x = 2\n"),
        envelope("@@\n def two():\n@@\n-    x = 1\n+    x = 2\n"),
        envelope("@@\n-    x = 1\n+    x = 2\n     return x\n*** End of File\n"),
    ] {
        assert_edits(TWINS, &reply, SECOND_TWIN_CHANGED);
    }
    let classes = "class A:\n  def f():\n    1\nclass B:\n  def f():\n    1\n";
    let stacked = envelope("@@ class A:\n@@   def f():\n-    1\n+    2\n");
    assert_edits(classes, &stacked, classes.replacen('1', "2", 1));
}

#[test]
fn a_block_may_build_on_an_earlier_one() {
    assert_edits(
        ABC,
        &(block("b\n", "x\n") + &block("x\nc\n", "y\n")),
        "a\ny\n",
    );
    assert_tree(
        &[],
        &(block("", "one\n") + &block("one\n", "two\n")),
        &[("f.txt", "two\n")],
    );
}

#[test]
fn a_block_finds_its_file_in_the_prose() {
    let body = "<<<<<<< SEARCH\n1\n=======\n2\n>>>>>>> REPLACE\n```\n";
    for lead in [
        "```js\nmy app/x.js\n",
        "**my app/x.js**\n\n```js\n",
        "### File: `my app/x.js`\n```\n",
        "In `my app/x.js`, call `list.sort`:\n```\n",
    ] {
        let (before, after) = ([("my app/x.js", "1\n")], [("my app/x.js", "2\n")]);
        assert_tree(&before, &format!("{lead}{body}"), &after);
    }
    assert_edits("1\n", &format!("```text title=\"f.txt\"\n{body}"), "2\n");
    assert_edits(
        "0\n1\n",
        &format!("{}And then:\n```\n{body}", block("0\n", "")),
        "2\n",
    );
    assert_tree(
        &[],
        &block("", "all:\n").replace("f.txt", "Makefile"),
        &[("Makefile", "all:\n")],
    );
}

#[test]
fn files_are_created_deleted_and_renamed() {
    let before = [("gone", "x\n"), ("old name", "1\n2\n")];
    let after = [
        ("empty", ""),
        ("new name", "1\n3\n"),
        ("d/made", "a\n\nb\n"),
    ];
    let diff = "diff --git a/gone b/gone\ndeleted file mode 100644\n\
        diff --git a/old name b/new name\nrename from old name\nrename to new name\n\
        --- a/old name\n+++ b/new name\n@@\n-2\n+3\n\
        diff --git a/empty b/empty\nnew file mode 100644\n\
        --- /dev/null\n+++ b/d/made\n@@ -0,0 +1,3 @@\n+a\n\n+b\n";
    assert_tree(&before, diff, &after);
    let envelope = "*** Begin Patch\n*** Delete File: gone\n*** Add File: empty\n\
        *** Update File: old name\n*** Move to: new name\n@@\n-2\n+3\n\
        *** Add File: d/made\n+a\n+\n+b\n*** End Patch";
    assert_tree(&before, envelope, &after);
    assert_tree(
        &[],
        "--- /dev/null\n+++ b/x.bat\n@@ -0,0 +1 @@\n+cls\r\n",
        &[("x.bat", "cls\r\n")],
    );
}

#[test]
fn a_git_line_may_name_dev_null() {
    let reply = "diff --git /dev/null b/x\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+1\n";
    assert_tree(&[], reply, &[("x", "1\n")]);
}

#[test]
fn a_mode_change_needs_no_hunk() {
    let reply = "diff --git a/f.txt b/f.txt\nold mode 100644\nnew mode 100755\n";
    let patch = read_reply(reply, &Files::of(&[("f.txt", ABC)])).unwrap();
    assert_eq!(patch.diff, reply.as_bytes());
    assert_eq!(patch.paths(), ["f.txt"]);
}

#[test]
fn the_explanation_is_the_prose() {
    let reply = format!(
        "<think>hm</think>{}\nAlso:\n{}\n```sh\nmake\n```\n",
        fenced("@@\n-a\n+A\n"),
        block("c\n", "C\n")
    );
    let patch = read_reply(&reply, &Files::of(&[("f.txt", ABC)])).unwrap();
    assert_eq!(
        patch.explanation,
        "Here it is.\n\nAlso:\n\n```sh\nmake\n```"
    );
    assert_eq!(without_thinking("<think>a</think>\n\nb"), "b");
}

#[test]
fn changed_regions_have_a_margin_and_merge() {
    let before: String = (1..=200).map(|line| format!("{line}\n")).collect();
    let after = before
        .replace("\n5\n", "\nx\n")
        .replace("\n30\n", "\nx\n")
        .replace("\n190\n", "\nx\n");
    let patch = Files::of(&[("f", before)]).patch_to(&Files::of(&[("f", after)]));
    assert_eq!(patch.changes[0].changed_regions(), [(1, 50), (170, 200)]);
}
