//! Tests of what is sent for a goal, and in which order.

use super::{Repository, log};

#[test]
fn a_file_that_the_goal_names_goes_first_whatever_its_kind() {
    let notes = "Unrelated words.\n\n".repeat(200);
    let repository = Repository::large(&[("docs/NOTES", &notes)]);
    let selection = repository.ask("describe failingTest in docs/NOTES");
    assert!(selection.paths()[0] == "docs/NOTES" && selection.holds(&notes));
}

#[test]
fn a_definition_ranks_above_its_uses_tests_and_docs() {
    let uses = "parseHeader(a);\nparseHeader(b);\n";
    let repository = Repository::large(&[
        (
            "src/wire.js",
            "function parseHeader(text) {\n  return text;\n}\n",
        ),
        ("src/app.js", uses),
        ("test/wire.test.js", uses),
        ("docs/wire.md", uses),
    ]);
    let selection = repository.ask("parseHeader drops the last field");
    assert_eq!(selection.paths()[..2], ["src/wire.js", "src/app.js"]);
    assert_eq!(selection.excerpts[0].reason, "defines parseHeader");
}

#[test]
fn words_match_split_identifiers_and_paths() {
    let repository = Repository::large(&[
        ("a.py", "x = HTTPRetryPolicy()\n"),
        ("billing/refunds.go", "package x\n"),
    ]);
    assert_eq!(repository.ask("retries over http").paths(), ["a.py"]);
    assert_eq!(
        repository.ask("a refund is late").paths(),
        ["billing/refunds.go"]
    );
}

#[test]
fn a_small_project_goes_whole() {
    let files = [
        ("a.rs", "fn a() {}\n\nfn b() {}\n"),
        ("Cargo.toml", "[package]\n"),
        ("hello.txt", "old\n"),
        ("x.odd", "1\n"),
    ];
    let repository = Repository::new(&files);
    let selection = repository.ask("change hello.txt and x.odd.");
    for (path, text) in files {
        assert!(
            selection
                .excerpts
                .iter()
                .any(|excerpt| excerpt.path == path && excerpt.text == text),
            "{path}"
        );
    }
    assert_eq!(selection.outline, "");
}

#[test]
fn functions_go_whole_and_the_rest_is_outlined() {
    let function = |n| {
        format!(
            "def ship{n}(parcel):\n{}    return {n}\n\n",
            "    weigh(parcel)\n".repeat(20)
        )
    };
    let source: String = (0..100).map(function).collect();
    let selection = Repository::new(&[("post.py", &source)]).select("ship a parcel", "", &[], 8192);
    let lines: Vec<&str> = source.split_inclusive('\n').collect();
    assert!(
        selection.holds("def ship") && selection.outline.starts_with("post.py: ship"),
        "{}",
        selection.outline
    );
    for excerpt in &selection.excerpts {
        assert_eq!(
            excerpt.text,
            lines[excerpt.first_line as usize - 1..excerpt.last_line as usize].concat()
        );
        assert!(excerpt.text.starts_with("def ") && excerpt.text.ends_with("\n\n"));
        assert_eq!(excerpt.total_lines as usize, lines.len());
    }
    assert!(
        selection
            .excerpts
            .windows(2)
            .all(|pair| pair[0].last_line + 1 < pair[1].first_line)
    );
}

#[test]
fn named_files_come_first_even_when_ignored_or_too_long() {
    let long: String = (0..9000).map(|n| format!("row {n}\n")).collect();
    let repository = Repository::large(&[
        (".gitignore", "out\n"),
        ("out/z.odd", "kumquat\n"),
        ("long.txt", &long),
    ]);
    let selection = repository.select(
        "failing test",
        "",
        &["./out/z.odd", "long.txt", "out/z.odd", "missing"],
        8192,
    );
    assert_eq!(selection.paths()[..2], ["out/z.odd", "long.txt"]);
}

#[test]
fn every_budget_is_kept() {
    let repository = Repository::large(&[("é.js", "// ünï 新\n")]);
    for budget in [0, 1, 45, 100, 1000, 10_000] {
        let selection = repository.select(
            "failing 新 é.js:0 é.js:99999999999999999999",
            log("node"),
            &["é.js"],
            budget,
        );
        assert_eq!(selection.excerpts.is_empty(), budget < 100);
    }
}

#[test]
fn the_workspace_ranks_above_the_rest_of_the_repository() {
    let source = "function tally() {}\n";
    let repository =
        Repository::new(&[("apps/a/x.js", source), ("apps/b/x.js", source)]).in_workspace("apps/b");
    assert_eq!(repository.ask("tally").paths(), ["x.js", "../a/x.js"]);
}

#[test]
fn settings_narrow_the_search() {
    let text = "function tally() {}\n";
    let mut repository = Repository::new(&[
        ("a.js", text),
        ("b.ts", text),
        ("old/c.ts", text),
        ("src/d.ts", text),
    ]);
    repository.scope.globs = Some(vec!["*.ts".into()]);
    repository.scope.exclude_globs = vec!["**/old/**".into()];
    assert_eq!(repository.ask("tally").paths(), ["b.ts", "src/d.ts"]);
    repository.scope.max_files = Some(1);
    assert_eq!(repository.ask("tally").paths(), ["b.ts"]);
    (
        repository.scope.max_files,
        repository.scope.max_search_results,
    ) = (None, Some(1));
    assert_eq!(repository.ask("tally").excerpts.len(), 1);
    repository.scope.max_search_queries = Some(0);
    assert_eq!(
        repository.ask("tally").excerpts[0].reason,
        "matches the search terms"
    );
}

#[test]
fn a_goal_that_says_little_is_not_padded() {
    let repository = Repository::large(&[("notes.yml", "fruit: kumquat\n")]);
    for n in 0..8 {
        repository.write(
            &format!("ci/job{n}.yml"),
            "# commit this to run it\n".repeat(60),
        );
    }
    let selection = repository.ask("Commit this");
    assert!(selection.paths().is_empty() && selection.outline.contains("ci/job0.yml"));
    assert_eq!(repository.ask("commit the kumquat").paths(), ["notes.yml"]);
    assert_eq!(repository.ask("make the jobs commit").paths().len(), 8);

    let bytes = |goal| {
        repository
            .ask(goal)
            .excerpts
            .iter()
            .map(|it| it.text.len())
            .sum::<usize>()
    };
    assert!((1..=8192).contains(&bytes("an error")));
    assert!(bytes("the failing test should return the error that expect() gives") > 32 * 1024);
}

#[test]
fn a_flag_is_defined_where_it_is_quoted_and_a_class_leads_to_its_handler() {
    let repository = Repository::large(&[
        (
            "cli.py",
            "def options():\n    add('--dry-run')\n\ndef wet(dry, run):\n    pass\n",
        ),
        ("show.py", "def visit_Invoice(node):\n    pass\n"),
    ]);
    let selection = repository.select("--dry-run needs a short form", "", &[], 90);
    assert_eq!(selection.excerpts[0].reason, "defines --dry-run");
    let selection = repository.ask("an Invoice looks wrong");
    assert_eq!(selection.excerpts[0].reason, "defines visit_Invoice");
}

#[test]
fn calls_are_followed_for_two_steps_and_comments_lead_nowhere() {
    let mut source = "def checkout():\n    # once used stale()\n    first()\n\n".to_owned();
    for (name, body) in [
        ("first", "second()"),
        ("second", "deep()"),
        ("stale", "old()"),
    ] {
        source.extend((0..40).map(|n| format!("def {name}{n}():\n    pass\n\n")));
        source += &format!("def {name}():\n    {body}\n\n");
    }
    let repository = Repository::new(&[("shop.py", &source)]);
    let selection = repository.select("checkout() hangs", "", &[], 400);
    assert!(
        selection.holds("deep()") && !selection.holds("old()"),
        "{selection:?}"
    );
}

#[test]
fn a_matching_page_raises_the_source_that_it_is_named_after() {
    let repository = Repository::large(&[
        ("lib/alpha.js", "run(invoice);\n"),
        ("lib/beta.js", "run(invoice);\n"),
        (
            "docs/beta.md",
            "An invoice that is overdue gets a reminder.\n",
        ),
    ]);
    let selection = repository.ask("an overdue invoice gets no reminder");
    let sources = selection
        .paths()
        .into_iter()
        .filter(|path| path.starts_with("lib"));
    assert!(sources.eq(["lib/beta.js", "lib/alpha.js"]));
}

#[test]
fn the_file_that_defines_a_flag_beats_one_that_only_has_its_words() {
    let repository = Repository::large(&[
        ("cli.py", "def options():\n    add('--orders')\n"),
        (
            "report.py",
            "def show(orders):\n    display(total(orders))\n",
        ),
    ]);
    let selection = repository.ask("display the total with --orders");
    assert_eq!(selection.paths(), ["cli.py", "report.py"]);
}

#[test]
fn a_call_of_a_method_leads_to_its_overrides() {
    let class = |name: &str, members: &str| format!("class {name}:\n{members}");
    let join = |body: &str| format!("    def join(self):\n        {body}\n\n");
    let stack = "    def stack(self):\n        self.join()\n\n";
    let base = class("Grid", &(join("dense()") + stack));
    let other = class(
        "Thin",
        &format!("    # Cannot stack.\n\n{}", join("sparse()")),
    );
    let repository = Repository::large(&[("grid.py", &base), ("thin.py", &other)]);
    let selection = repository.ask("stack() loses a row");
    let overriding = selection.excerpts.iter().find(|it| it.path == "thin.py");
    assert_eq!(overriding.unwrap().reason, "used by stack", "{selection:?}");
}

#[test]
fn a_word_is_found_behind_its_prefix() {
    let repository = Repository::large(&[("text.js", "const escape = quote;\n")]);
    for goal in ["Unescaped output", "it is overescaped"] {
        assert_eq!(repository.ask(goal).paths(), ["text.js"]);
    }
}
