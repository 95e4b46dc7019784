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

#[test]
fn the_dev_group_is_asked_for_when_uv_leaves_it_out() {
    for (groups, flag) in [("[]", "--group=dev "), ("['dev']", ""), ("'all'", "")] {
        let pyproject =
            format!("dependency-groups.dev = ['pytest']\ntool.uv.default-groups = {groups}");
        let profile = detect(".", &[(PYPROJECT, &pyproject), ("uv.lock", "")]);
        assert_eq!(
            command_lines(&profile),
            [format!("uv run --frozen {flag}pytest")]
        );
    }
}

#[test]
fn only_code_at_the_top_puts_the_top_on_the_path() {
    let first = |file| {
        let files = [
            (PYPROJECT, ""),
            ("src/sum/__init__.py", ""),
            (file, ""),
            TEST,
        ];
        command_lines(&detect(".", &files)).remove(0)
    };
    for file in ["docs/conf.py", "scripts/release.py", "noxfile.py"] {
        assert_eq!(first(file), "pytest", "{file}");
    }
    for file in ["tools/__init__.py", "src/loose.py"] {
        assert_eq!(first(file), "pytest -o pythonpath=.", "{file}");
    }
}

#[test]
fn django_runs_its_own_tests_unless_pytest_was_chosen() {
    let lines = |script, requirements, test| {
        let files = [
            ("manage.py", script),
            ("requirements.txt", requirements),
            (test, ""),
        ];
        command_lines(&detect(".", &[&files[..], &[("setup.py", "")]].concat()))
    };
    let django = "from django.core.management import execute_from_command_line";
    assert_eq!(
        lines(django, "Django", "shop/test_a.py"),
        ["python3 manage.py test"]
    );
    assert_eq!(
        lines(django, "pytest-django", "shop/tests.py"),
        ["pytest -o pythonpath=."]
    );
    assert!(lines(django, "Django", "shop/models.py").is_empty());
    assert!(lines("import flask", "Flask", "shop/tests.py").is_empty());

    let nested = [
        (PYPROJECT, "project.dependencies = ['django']"),
        ("uv.lock", ""),
        ("site/manage.py", django),
        ("site/shop/tests.py", ""),
    ];
    let profile = detect(".", &nested);
    assert_eq!(
        command_lines(&profile),
        ["uv run --frozen python3 manage.py test"]
    );
    assert_eq!(profile.commands[0].directory, "site");
}

#[test]
fn a_requirement_is_lacking_when_it_is_absent_or_out_of_bounds() {
    let examine = |line| {
        let files = [
            ("setup.py", ""),
            ("requirements.txt", line),
            ("venv/pyvenv.cfg", ""),
            (
                "venv/lib/python3.12/site-packages/zope_event-5.1.2.dist-info/RECORD",
                "",
            ),
        ];
        testing::examine::<Python>(".", &files)
    };
    for line in [
        "Zope.Event[x] >=5, <6 # why",
        "zope-event~=5.1",
        "zope_event==5.1.2 \\\n --hash=x",
    ] {
        assert!(!examine(line).lacks_dependencies, "{line}");
    }
    for line in [
        "-e .",
        "git+https://x.test/a",
        "pywin32; os_name == 'nt'",
        "./lib",
        "# a",
    ] {
        assert!(!examine(line).lacks_dependencies, "{line}");
    }
    for line in [
        "six",
        "zope.event==5.1",
        "zope.event~=5.0.0",
        "zope.event>=5,<5.1",
    ] {
        assert!(examine(line).lacks_dependencies, "{line}");
    }
    assert_eq!(examine("").program_folders, ["venv/bin"]);
}

#[test]
fn a_uv_member_shares_the_roots_environment_and_knows_its_dependents() {
    let files = [
        (PYPROJECT, "tool.uv.workspace.members = ['libs/*']"),
        (".venv/pyvenv.cfg", ""),
        ("libs/a/pyproject.toml", "project.name = 'my_core'"),
        (
            "libs/b/pyproject.toml",
            "project.dependencies = ['My-Core>=1']",
        ),
        (
            "libs/c/pyproject.toml",
            "project.dependencies = ['my-core-extras']",
        ),
    ];
    let setup = testing::examine::<Python>("libs/a", &files);
    assert_eq!(setup.dependents, ["libs/b"]);
    assert_eq!(setup.program_folders, [".venv/bin"]);
    assert_eq!(setup.install.unwrap(), ["uv", "sync", "--all-packages"]);
}

#[test]
fn unittest_runs_the_tests_that_were_written_for_it() {
    let case = (
        "tests/test_a.py",
        "import unittest\nclass A(unittest.TestCase): ...\n",
    );
    for (other, expected) in [
        (("tests/__init__.py", ""), "python3 -m unittest"),
        (("README", ""), "python3 -m unittest discover -s tests"),
        (("tests/test_b.py", "def test_b(): ...\n"), "pytest"),
        (("requirements.txt", "pytest\n"), "pytest"),
    ] {
        assert_eq!(
            command_lines(&detect(".", &[(PYPROJECT, ""), case, other])),
            [expected]
        );
    }
}
