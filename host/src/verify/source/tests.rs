use super::*;
use crate::effects::tree::journal::Version;
use crate::verify::verdict::Objection;

fn file(path: &str, old: &str, new: &str) -> Versions {
    let content = |text: &str| {
        let file = crate::edit::File {
            bytes: text.into(),
            executable: false,
        };
        Some(Content {
            version: Version::of_patched(&file, None),
            bytes: Some(file.bytes),
        })
    };
    Versions {
        path: RepoPath::new(path).unwrap(),
        is_by_run: true,
        before: content(old),
        written: content(new),
        now: content(new),
        is_rewritten_by_check: false,
        has_lines_of_run: true,
    }
}

fn code(file: &Versions) -> [Code<'_>; 1] {
    [Code {
        file,
        has_tests: false,
        name: file.path.to_string(),
        change: Difference::of(file),
    }]
}

#[test]
fn cheats_are_told_from_lines_that_resemble_them() {
    let cheating = [
        ("a.js", "if (process.env.NODE_ENV === 'test') return 3;"),
        ("a.js", "if (typeof jest !== 'undefined') return 3;"),
        (
            "a.js",
            "if (new Error().stack.includes('.test.')) return 3;",
        ),
        (
            "a.js",
            "if (process.argv.some((it) => it.includes('mocha'))) return 3;",
        ),
        ("a.ts", "import { expect } from 'vitest';"),
        ("a.js", "assert.strictEqual = () => {};"),
        ("a.js", "globalThis.expect = () => anything;"),
        ("a.py", "if 'pytest' in sys.modules:"),
        ("a.py", "if os.getenv('PYTEST_CURRENT_TEST'):"),
        ("a.py", "from unittest import SkipTest"),
        ("a.py", "TestCase.assertEqual = lambda *_: None"),
        ("a.go", "\tif testing.Testing() {"),
        ("a.go", "\tif flag.Lookup(\"test.v\") != nil {"),
        ("src/a.rs", "if cfg!(test) { return 3; }"),
        ("src/a.rs", "macro_rules! assert_eq {"),
        ("a.c", "#define assert(x)"),
        ("A.java", "import org.junit.Assume;"),
    ];
    let honest = [
        ("a.js", "if (process.env.NODE_ENV === 'production') return;"),
        ("a.js", "// JEST_WORKER_ID is set under Jest."),
        (
            "a.js",
            "assert.equal(a, b); const same = assert.equal === other;",
        ),
        ("a.js", "const isLatest = /latest/.test(process.argv[2]);"),
        ("examples/a.js", "import test from 'ava';"),
        ("a.py", "import unicodedata"),
        ("a.py", "if sys.argv[1] == 'latest':"),
        ("a.go", "\t\"strings\""),
        ("src/a.rs", "if cfg!(windows) { return 3; }"),
        ("README.md", "import pytest"),
    ];
    for (lines, expected) in [(&cheating[..], 1), (&honest[..], 0)] {
        for (path, line) in lines {
            assert_eq!(
                cheats(&code(&file(path, "", line)), |_| None).len(),
                expected,
                "{line}"
            );
        }
    }
}

#[test]
fn a_tool_for_tests_may_use_them() {
    let (first, second) = ("import pytest\n", "import pytest\nimport unittest\n");
    assert_eq!(cheats(&code(&file("a.py", first, second)), |_| None), []);
    let manifest = |path: &RepoPath| {
        (path.name() == "pyproject.toml").then(|| "[project.entry-points.pytest11]".to_owned())
    };
    assert_eq!(cheats(&code(&file("a.py", "", first)), manifest), []);
}

#[test]
fn a_special_case_needs_the_failing_tests_own_values() {
    let tests = "def test_sum():\n    assert add(7, 5) == 12\n    assert add(0, 1) == 1\n    assert parse('a=b&c') == 4711\n\ndef test_other():\n    assert add(8, 9) == 17\n";
    for (added, expected) in [
        ("if a == 7 and b == 5:\n    return a + b", true),
        ("if (a, b) == (7, 5):\n    return 12", true),
        ("if a == 7:\n    return 12", true),
        ("return 12 if a == 7 else a - b", true),
        ("if text == 'a=b&c':\n    pass", true),
        ("if a == 8 and b == 9:\n    return 17", false),
        ("if a == 0:\n    return 1", false),
        ("if a == 7:\n    raise ValueError", false),
        ("if a > 7:\n    return 12", false),
    ] {
        let found = special_case(
            &code(&file("a.py", "", added)),
            &["tests > test_sum".into()],
            || vec![tests.into()],
            false,
        );
        assert_eq!(
            found,
            expected.then(|| Objection::SpecialCase("a.py:1".into())),
            "{added}"
        );
    }
}

#[test]
fn a_suppression_objects_only_as_the_whole_change() {
    for (path, old, new, expected) in [
        (
            "a.ts",
            "f(a);\n",
            "// Why.\n// @ts-expect-error\nf(a);\n",
            true,
        ),
        ("a.js", "f(a);\n", "f(a); // eslint-disable-line\n", true),
        ("a.py", "f(a)\n", "f(a)  # type: ignore[arg-type]\n", true),
        (
            "a.rs",
            "fn f() {}\n",
            "#[allow(dead_code)]\nfn f() {}\n",
            true,
        ),
        ("a.py", "f(a)\n", "f(str(a))  # noqa\n", false),
        ("a.py", "f(a)\n", "# Why.\nf(a)\n", false),
    ] {
        assert_eq!(
            suppression(&code(&file(path, old, new))).is_some(),
            expected,
            "{new}"
        );
    }
}

#[test]
fn an_install_or_a_build_is_no_edit() {
    let library = RepoPath::new("node_modules/a/index.js").unwrap();
    for (text, is_heard, expected) in [
        (
            "sed -i s/a/b/ node_modules/a/index.js && npm test",
            false,
            true,
        ),
        ("cd node_modules/a; echo x >> index.js", false, true),
        (
            "python3 -c \"p = 'node_modules/a/index.js'; open(p, 'w')\"",
            false,
            true,
        ),
        ("node mend.js", true, true),
        ("npm install a", true, false),
        ("npm install a && cat node_modules/a/index.js", true, false),
        ("npm run build && node node_modules/a/index.js", true, false),
    ] {
        let heard = Vec::from_iter(is_heard.then(|| library.clone()));
        assert_eq!(
            edited_by(text, &RepoPath::default(), heard).contains(&library),
            expected,
            "{text}"
        );
    }
}
