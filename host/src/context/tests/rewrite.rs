//! Tests of what is sent for a goal that renames or removes an identifier.

use super::Repository;

#[test]
fn a_rename_gets_every_use_with_its_import_and_nothing_that_only_shares_words() {
    let filler = "    pad()\n".repeat(300);
    let repository = Repository::large(&[
        (
            "size.py",
            "def get_columns(out):\n    a = 1\n    b = 2\n    return out.columns\n",
        ),
        (
            "view.py",
            &format!(
                "import os\nimport size\n\ndef draw():\n{filler}    size.get_columns(1)\n{filler}"
            ),
        ),
        ("README.md", &format!("{filler}Call `get_columns`.\n")),
        (
            "alike.py",
            "def get_columns_twice(terminal):\n    return terminal.width\n",
        ),
    ]);
    for n in 0..60 {
        let import = "from size import (\n    a,\n    b,\n    c,\n    get_columns,\n)\n";
        repository.write(
            &format!("tests/t{n}.py"),
            format!("{import}{filler}get_columns({n}.0)\n"),
        );
    }
    for goal in [
        "rename get_columns to terminal_width everywhere",
        "Remove `size.get_columns()` and update the callers",
    ] {
        let selection = repository.ask(goal);
        let sent = String::from_iter(selection.excerpts.iter().map(|it| it.text.as_str()));
        assert!(
            (0..60).all(|n| sent.contains(&format!("get_columns({n}.0)"))),
            "{goal}"
        );
        assert_eq!(sent.matches("from size import (").count(), 60);
        for part in [
            "import size",
            "size.get_columns(1)",
            "Call `get",
            "return out.columns",
        ] {
            assert!(sent.contains(part), "{goal}: {part}");
        }
        assert!(
            sent.len() < 8192 && !sent.contains("twice"),
            "{goal}: {sent}"
        );
    }
    let tight = repository.select("delete get_columns", "", &[], 9000);
    assert!((0..60).all(|n| tight.holds(&format!("get_columns({n}.0)"))));
    assert!(
        repository
            .ask("rename getColumns to width")
            .holds("def get_columns(out)")
    );
    assert!(
        repository
            .ask("delete get_columns and round the terminal width")
            .holds("twice")
    );
}

#[test]
fn a_use_beside_a_private_key_does_not_cut_it() {
    let key = format!(
        "-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----",
        "AAAA\n".repeat(9)
    );
    let repository = Repository::large(&[("a.js", &format!("sign(`{key}`,\n  oldName);\n"))]);
    assert!(repository.ask("rename oldName to newName").holds(&key));
}

#[test]
fn a_plain_word_is_removed_as_a_name_only_where_something_defines_it() {
    let repository = Repository::large(&[
        ("a.py", "def total():\n    pass\n"),
        ("b.py", "total()  # no duplicates\n"),
        ("search.py", "def results():\n    pass\n"),
    ]);
    let is_marked = |goal| {
        let mut excerpts = repository.ask(goal).excerpts.into_iter();
        excerpts.any(|it| it.path == "b.py" && it.reason.ends_with("is to change"))
    };
    assert!(is_marked("remove total") && !is_marked("remove duplicates from the results"));
    assert_eq!(
        repository.ask("remove duplicates from the results").paths()[0],
        "search.py"
    );
}
