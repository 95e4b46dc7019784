//! Python, with uv, pip or Poetry.

mod doctests;
mod report;

use super::Syntax::{Lines, Toml};
use super::{ManifestRules, Reports, SettingsFile, SetupKeys, Stack, ToolCaches, quoted};

pub const UV_CACHE: &[&str] = &["$UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"];

#[rustfmt::skip]
pub const STACK: Stack = Stack {
    names: &["python"],
    markers: &["pyproject.toml", "setup.py"],
    monorepo_markers: &[("pyproject.toml", "[tool.uv.workspace]")],
    allowed_tests: &[
        "python -m pytest", "python3 -m pytest", "python -m unittest", "python3 -m unittest",
    ],
    test_launchers: &["poetry", "pytest", "python", "python3", "uv"],
    dependency_folders: &[
        "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", "__pypackages__",
    ],
    dependency_markers: &["pyvenv.cfg"],
    output_folders: &[".venv", "venv", "htmlcov", ".hypothesis", ".eggs"],
    output_files: &[".pyc", ".coverage", ".egg-info"],
    files_with_paths: &[".pth", ".egg-link", "_finder.py", "direct_url.json"],
    caches: CACHES,
    credentials: &["~/.pypirc"],
    user_settings: &[
        SettingsFile::new(
            &["$UV_CONFIG_FILE", "$XDG_CONFIG_HOME/uv/uv.toml"], Toml,
            &[("cache-dir", "UV_CACHE_DIR")],
        ),
        SettingsFile::new(
            &["$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf"], Lines,
            &[("cache-dir", "PIP_CACHE_DIR")],
        ),
        SettingsFile::new(
            &["$XDG_CONFIG_HOME/pypoetry/config.toml"], Toml,
            &[("cache-dir", "POETRY_CACHE_DIR"), ("virtualenvs.path", "POETRY_VIRTUALENVS_PATH")],
        ),
    ],
    // Python trusts bytecode by size and whole seconds, so a quick patch would be tested stale.
    variables: &[("PYTHONDONTWRITEBYTECODE", "1")],
    environment_folders: &[".venv", "venv"],
    fixing_flags: &[(&["autopep8", "yapf"], &["-i"])],
    formatters: &[&["ruff", "format"], &["black"], &["isort"]],
    formatter_launchers: &["uv", "uvx", "poetry", "run", "python", "python3"],
    manifests: &[ManifestRules {
        names: &["pyproject.toml"],
        syntax: Toml,
        dependencies: &[
            "project.dependencies", "project.optional-dependencies", "dependency-groups", "tool.uv",
            "tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group",
        ],
        test_setup: SetupKeys::AllBut("tool", &["poetry", "uv"]),
        is_needed_to_build: false,
    }],
    configurable_tools: &[
        "pytest", "tox", "coverage", "mypy", "pyrightconfig", "ruff", "flake8", "pylint",
    ],
    settings_files: &["setup.cfg", "noxfile.py", "sitecustomize.py", "usercustomize.py"],
    interpreters: &["python"],
    checkers: &["pytest", "mypy", "ruff"],
    swap_inline_tests: |extension, code, tests_from| {
        (extension == "py").then(|| doctests::with_tests(code, tests_from))
    },
    changes_examples: |extension, old, new| {
        ["md", "rst", "txt"].contains(&extension) && doctests::sessions(old) != doctests::sessions(new)
    },
    reports: Reports {
        ask_for_files: |folder| {
            Some(("PYTEST_ADDOPTS", format!("--junitxml={}", quoted(&folder.join("pytest.xml")))))
        },
        read_file: Some(("xml", |xml, _| report::read(str::from_utf8(xml).ok()?))),
        no_tests_exit_code: Some(5),
        ..Reports::NONE
    },
    ..Stack::EMPTY
};

const CACHES: &[ToolCaches] = &[
    ToolCaches {
        programs: &["uv"],
        caches: &[UV_CACHE, &["$UV_PROJECT_ENVIRONMENT"]],
    },
    ToolCaches {
        programs: &["pip", "pip3"],
        caches: &[&["$PIP_CACHE_DIR", "$XDG_CACHE_HOME/pip"]],
    },
    ToolCaches {
        programs: &["poetry"],
        caches: &[
            &["$POETRY_CACHE_DIR", "$XDG_CACHE_HOME/pypoetry"],
            &["$POETRY_VIRTUALENVS_PATH"],
        ],
    },
];
