use detection::testing::{self, Files, command_lines, first_definition};

use super::*;

const TEST: (&str, &str) = ("tests/test_sum.py", "");

fn detect(directory: &str, files: &[(&str, &str)]) -> Profile {
    testing::detect::<Python>(directory, files)
}

#[test]
fn each_runner_starts_pytest_its_own_way() {
    for (pyproject, file, expected) in [
        ("", "uv.lock", "uv run --frozen pytest"),
        (
            "dependency-groups.qa = ['PyTest>=8']",
            "uv.lock",
            "uv run --frozen --group=qa pytest",
        ),
        (
            "project.optional-dependencies.t = ['pytest-cov']",
            "uv.lock",
            "uv run --frozen --extra=t pytest",
        ),
        ("[tool.uv]", "README", "uv run --no-project pytest"),
        ("[tool.uv]", "poetry.lock", "poetry run pytest"),
        ("[tool.poetry]", "README", "poetry run pytest"),
        ("", ".venv/bin/pytest", ".venv/bin/pytest"),
        ("", "src/sum/__init__.py", "pytest"),
        ("", "sum.py", "pytest -o pythonpath=."),
        (
            "tool.pytest.ini_options.pythonpath = ['lib']",
            "sum.py",
            "pytest",
        ),
    ] {
        let profile = detect(".", &[(PYPROJECT, pyproject), (file, ""), TEST]);
        assert_eq!(command_lines(&profile), [expected]);
    }
}

#[test]
fn mypy_and_ruff_are_offered_where_the_project_uses_them() {
    let lines = |file| command_lines(&detect(".", &[("setup.py", ""), file]));
    assert_eq!(
        lines(("requirements-dev.txt", "mypy==1\r\nruff\r\n")),
        ["mypy .", "ruff check --no-fix"]
    );
    assert_eq!(lines(("setup.cfg", "[mypy]\nfiles =\n  src\n")), ["mypy"]);
    assert_eq!(lines(("ruff.toml", "")), ["ruff check --no-fix"]);
    assert!(lines(("requirements.txt", "mypy-extensions\n# ruff\n")).is_empty());
}

#[test]
fn a_stray_requirements_file_makes_no_project() {
    let files = Files(&[
        ("docs/requirements.txt", "sphinx"),
        ("a/setup.py", ""),
        ("a/b/requirements.txt", "pytest"),
    ]);
    for directory in ["docs", "a/b"] {
        assert_eq!(
            Python::detect(&testing::request(directory), &files),
            Ok(Vec::new())
        );
    }
    assert_eq!(
        command_lines(&detect(".", &[("requirements.txt", ""), TEST])),
        ["pytest"]
    );
}

#[test]
fn a_uv_workspace_covers_the_members_that_pytest_collects() {
    let workspace = "tool.uv.workspace = { members = ['libs/*'], exclude = ['libs/old'] }\n";
    let narrowed = format!("{workspace}tool.pytest.testpaths = ['tests', 'libs/b/tests']");
    let files = |root| {
        [
            (PYPROJECT, root),
            ("uv.lock", ""),
            ("libs/a/pyproject.toml", ""),
            ("libs/a/test_a.py", ""),
            ("libs/b/pyproject.toml", ""),
            ("libs/old/pyproject.toml", ""),
        ]
    };
    let root = detect(".", &files(workspace));
    assert_eq!(
        command_lines(&root),
        ["uv run --frozen --all-packages pytest"]
    );
    assert_eq!(root.members, ["libs/a", "libs/b"]);
    assert_eq!(detect(".", &files(&narrowed)).members, ["libs/b"]);
    assert_eq!(
        detect("libs/a", &files(workspace))
            .package_manager
            .as_deref(),
        Some("uv")
    );
}

#[test]
fn the_definition_holds_the_tools_settings_and_nothing_else() {
    let files = [
        (
            PYPROJECT,
            "project.version = 'unrelated'\ntool.pytest.ini_options.addopts = '-k fast'",
        ),
        (
            "tox.ini",
            "[tox]\nenvlist = unrelated\n[pytest]\n# unrelated\nnorecursedirs = slow\n",
        ),
    ];
    let definition = first_definition(&detect(".", &files));
    assert!(definition.contains("-k fast") && definition.contains("slow"));
    assert!(!definition.contains("unrelated"));
}

#[test]
fn faults_are_named_and_the_tests_still_run() {
    let profile = detect(
        ".",
        &[
            (PYPROJECT, "[project"),
            ("uv.lock", ""),
            ("poetry.lock", ""),
            TEST,
        ],
    );
    assert!(profile.warnings[0].starts_with("pyproject.toml does not parse"));
    assert!(profile.warnings[1].contains("uv.lock, poetry.lock"));
    assert_eq!(command_lines(&profile), ["uv run --frozen pytest"]);
}
