//! Tests of replies with no valid interpretation, or more than one.

use super::*;

const ABC: &str = "a\nb\nc\n";

#[test]
fn an_answer_is_no_edit() {
    for reply in [
        "",
        "All is well.\n\n- one\n- two\n\n---\n",
        "```diff\n-for\n+example\n```\n",
    ] {
        assert_eq!(
            read_reply(reply, &Files::default()).unwrap_err(),
            EditError::NoEdit
        );
    }
}

#[test]
fn absent_context_is_refused_with_the_nearest_real_lines() {
    let file: String = (1..100)
        .map(|line| format!("let value_{line} = {line};\n"))
        .collect();
    let reply = fenced("@@\n-const value_70 = 7;\n+const value_70 = 8;\n");
    assert_refused(&file, &reply, "   70 | let value_70 = 70;");
    assert_refused(&file, &reply, "expects `const value_70 = 7;` at line 70");
    assert_refused(ABC, &envelope("@@ nowhere\n-b\n+B\n"), "`@@` names");
    assert_refused(ABC, &envelope("@@ c\n-a\n+A\n"), "`@@` names");
}

#[test]
fn the_nearest_line_holds_the_quote_rather_than_repeats_a_word_of_it() {
    let filler = "other();\n".repeat(30);
    let file = format!("count += 2;\n{filler}a.count() + b.count() + c.count() + 2;\n");
    assert_refused(
        &file,
        &block("count += 2\n", "count += 1\n"),
        "    1 | count += 2;",
    );
}

#[test]
fn several_places_with_nothing_to_decide_are_refused() {
    let file = "x\none\n1\n2\nx\ntwo\n";
    for reply in [
        fenced("@@\n-x\n+y\n"),
        fenced("@@ -3 +3 @@\n-x\n+y\n"),
        fenced("@@ -40 +40 @@\n-x\n+y\n"),
        fenced("@@\n-one\n+1\n@@\n-x\n+y\n"),
        block("x\n", "y\n"),
        envelope("@@\n-x\n+y\n"),
    ] {
        assert_refused(file, &reply, "fits 2 places");
    }
    assert_refused(
        "def f():\n  x\n  x\n",
        &envelope("@@ def f():\n-  x\n+  y\n"),
        "fits 2 places",
    );
    assert_refused(ABC, &fenced("@@\n+somewhere\n"), "quotes no line");
}

#[test]
fn indentation_that_is_not_one_shift_is_refused() {
    assert_refused(
        "if a:\n    b\n    c\n",
        &block("if a:\n    b\nc\n", "d\n"),
        "not in the file",
    );
    assert_refused("a\n", &block("    a\n", "b\n"), "not in the file");
    assert_refused(
        "    a\n    b\n",
        &fenced("@@\n    a\n+    new\n    b\n"),
        "not in the file",
    );
}

#[test]
fn blocks_that_conflict_are_refused() {
    for (first, second) in [("X\n", "Y\n"), ("b\nX\n", "b\nY\n"), ("X\n", "b\nY\n")] {
        assert_refused(
            ABC,
            &(block("b\n", first) + &block("b\n", second)),
            "different ways",
        );
    }
    assert_refused(
        ABC,
        &fenced("@@\n-a\n-b\n+x\n@@\n-b\n-c\n+y\n"),
        "different ways",
    );
    assert_refused(ABC, &block("a\n=======\nb\n", "c\n"), "exactly one");
    let both = "--- /dev/null\n+++ b/x\n@@\n+1\n--- /dev/null\n+++ b/x/y\n@@\n+1\n";
    assert_refused(ABC, both, "as a file and as a folder");
}

#[test]
fn a_cut_off_reply_is_refused() {
    for reply in [
        "```diff\n--- a/f.txt\n+++ b/f.txt\n@@\n-a\n+A\n",
        "--- a/f.txt\n+++ b/f.txt\n@@ -1,3 +1,3 @@\n-a\n",
        "--- a/f.txt\n+++ b/f.txt\n@@ -1,3 +1,3 @@\n-a\n+A",
        "--- a/f.txt\n+++ b/f.txt\n@@ -1 +1 @@\n-a\n+A\n@@ -3",
        "--- a/f.txt\n+++ b/f.txt\n",
        "--- a/f.txt\n+++ b/f.txt\n@@ -1 +1,2 @@\n-a\n+one\ntwo\n",
        "--- /dev/null\n+++ b/new\n@@ -0,0 +1,9 @@\n+one\n",
        "f.txt\n<<<<<<< SEARCH\na\n=======\nA\n",
        "*** Begin Patch\n*** Update File: f.txt\n-a\n+A\n",
        "<think>\n--- a/f.txt\n+++ b/f.txt\n@@\n-a\n+A\n",
    ] {
        assert_refused(ABC, reply, "cut off");
    }
}

#[test]
fn no_part_of_a_patch_is_dropped_silently() {
    assert_refused(
        ABC,
        &(fenced("@@\n-a\n+A\n") + "```diff\n-c\n+C\n```\n"),
        "outside any hunk",
    );
    assert_refused(
        "a\n```\nb\n",
        &fenced("@@\n-a\n+A\n```\n-b\n+B\n"),
        "after a code fence",
    );
    assert_refused(
        ABC,
        "--- a/f.txt\n+++ b/f.txt\n@@\n-a\n+A\nand then\n-c\n+C\n",
        "not in the file",
    );
    assert_refused(ABC, &fenced("@@\n-a\n+one\ntwo\n"), "not in the file");
    assert_refused(ABC, "--- a/f.txt\n+++ /dev/null\n@@\n-a\n", "leaves out");
}

#[test]
fn placeholders_are_refused() {
    for note in [
        "// ... rest of the code unchanged ...",
        "# ... existing code ...",
        "/* remaining methods stay the same */",
        "<!-- rest of the page -->",
        "{/* ...other routes */}",
        "... (omitted for brevity)",
        "[rest of file unchanged]",
        "rest of the code unchanged",
        "fn b() { /* ... same as before */ }",
        "// ...",
        "...",
    ] {
        assert_refused(ABC, &block("b\nc\n", &format!("  {note}\n")), "placeholder");
    }
    assert_refused(
        ABC,
        &block("b\n", "B\n// ... existing code ...\n"),
        "placeholder",
    );
}

#[test]
fn real_code_is_no_placeholder() {
    for line in [
        "...rest,",
        "...existing",
        "return rest",
        "# Skip the other files",
        "// Loading...",
    ] {
        assert_edits(
            ABC,
            &block("b\nc\n", &format!("{line}\n")),
            format!("a\n{line}\n"),
        );
    }
    for line in [
        "...",
        "// The rest of the buffer is padding.",
        "# Leave valid input unchanged",
    ] {
        assert_edits(
            ABC,
            &block("b\n", &format!("{line}\n")),
            format!("a\n{line}\nc\n"),
        );
    }
    let note = "// ... existing code ...\n";
    assert_edits(
        format!("{note}a\n"),
        &fenced(&format!("@@\n a\n+{note}")),
        format!("{note}a\n{note}"),
    );
}

#[test]
fn a_file_is_never_created_over_another() {
    for reply in [
        "--- /dev/null\n+++ b/f.txt\n@@ -0,0 +1 @@\n+new\n",
        "--- a/f.txt\n+++ b/f.txt\n@@ -0,0 +1 @@\n+new\n",
        "*** Begin Patch\n*** Add File: f.txt\n+new\n*** End Patch\n",
        "--- /dev/null\n+++ b/g\n@@\n+x\ndiff --git a/g b/f.txt\nrename from g\nrename to f.txt\n",
        &block("", "new\n"),
    ] {
        assert_refused(ABC, reply, "already exists");
    }
}

#[test]
fn binary_files_and_links_are_refused() {
    assert_refused("a\n\0", &fenced("@@\n-a\n+A\n"), "binary");
    assert_refused(ABC, &fenced("@@\n-a\n+\0\n"), "binary");
    assert_refused(
        ABC,
        "diff --git a/x b/x\nindex 1..2 100644\nGIT binary patch\n",
        "binary",
    );
    assert_refused(ABC, "Binary files a/x and b/x differ\n", "binary");
    assert_refused(ABC, "diff --git a/x b/x\nnew file mode 120000\n", "link");
}

#[test]
fn one_forbidden_path_denies_the_whole_patch() {
    for path in [
        "b/.git/config",
        "b/sub/.GIT/hooks/x",
        "b/.git./x",
        "b/.git",
        "b/../x",
        "/etc/x",
    ] {
        let reply = fenced(&format!("@@\n-a\n+A\n--- /dev/null\n+++ {path}\n@@\n+x\n"));
        let result = read_reply(&reply, &Files::of(&[("f.txt", ABC)]));
        assert!(matches!(result, Err(EditError::Denied(_))), "{path}");
    }
    assert_tree(
        &[],
        "--- /dev/null\n+++ b/.github/x\n@@\n+x\n",
        &[(".github/x", "x\n")],
    );
}

#[test]
fn input_past_the_limits_is_refused() {
    assert_refused(ABC, &"x".repeat(SIZE_LIMIT + 1), "32 MiB");
    let reply = block(&"x\n".repeat(5_000), "y\n");
    assert_refused("x\n".repeat(20_000), &reply, "too many places");
    assert_refused(ABC, &fenced("@@\n-a\n+a\n"), "changes nothing");
}
