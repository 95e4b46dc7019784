//! Python, with uv, pip or Poetry.

mod doctests;

use std::fs;
use std::path::Path;

use super::CacheUse::IfMoved;
use super::Syntax::{Lines, Toml};
use super::test_report::Request;
use super::{
    Access, ManifestRules, PrivateCache, Registries, Reports, SettingsFile, SetupKeys, Stack,
    ToolCaches, quoted,
};
use super::{Addition, Parser, module_holds};

pub const UV_CACHE: &[&str] = &["$UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"];
pub const POETRY_ENVIRONMENTS: &[&str] = &[
    "$POETRY_VIRTUALENVS_PATH",
    "$POETRY_CACHE_DIR/virtualenvs",
    "$XDG_CACHE_HOME/pypoetry/virtualenvs",
];

#[rustfmt::skip]
pub const STACK: Stack = Stack {
    names: &["python"],
    markers: &["pyproject.toml", "setup.py"],
    monorepo_markers: &[("pyproject.toml", "[tool.uv.workspace]")],
    allowed_tests: &[
        "python -m pytest", "python3 -m pytest", "python -m unittest", "python3 -m unittest",
    ],
    test_launchers: &["poetry", "pytest", "python", "python3", "uv"],
    test_runners: &["pytest", "unittest", "mypy", "pyright"],
    linters: &["ruff check", "ruff format --check", "black --check", "flake8", "pylint"],
    tool_launchers: &["uv run", "uv run --frozen", "uv run python -m", "poetry run", "python -m", "python3 -m", ".venv/bin/python -m"],
    dependency_folders: &[
        "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", "__pypackages__",
    ],
    dependency_markers: &["pyvenv.cfg"],
    output_folders: &[".venv", "venv", "htmlcov", ".hypothesis", ".eggs"],
    output_files: &[".pyc", ".coverage", ".egg-info"],
    files_with_paths: &[".pth", ".egg-link", "_finder.py", "direct_url.json"],
    access: ACCESS,
    caches: CACHES,
    credentials: &["~/.pypirc", "$XDG_DATA_HOME/uv/credentials"],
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
    parsers: &[Parser {
        extensions: &["py", "pyi"],
        argv: &["python3", "-I", "-S", "-c", "import sys\nfor file in sys.argv[1:]: compile(open(file, 'rb').read(), file, 'exec')"],
    }],
    source_extensions: &["py"],
    detects_tests: r#"PYTEST_(CURRENT_TEST|VERSION|XDIST|ADDOPTS)|(sys\.(modules|argv)|inspect\.(stack|currentframe)|_getframe|extract_stack|f_back|f_code|\.filename|\.function\b).*['"](_?pytest|unittest|tests?\b|test_)|['"](_?pytest|unittest|tests?|test_)['"].*\bin\b.*(sys\.(modules|argv)|frame|stack)"#,
    imports_test_library: r#"^\s*(from|import)\s+(\w+\s*,\s*)*(_?pytest|unittest|nose2?)\b|(__import__|import_module)\(['"](_?pytest|unittest)"#,
    replaces_assertion: r#"\.(assert[A-Z_]\w*|fail(ureException)?|raises|approx)\s*=[^=]|setattr\(.*['"]assert|__eq__\s*=\s*lambda.*:\s*True\b"#,
    extends_test_runner: r"pytest11|Framework :: Pytest|Topic :: Software Development :: Testing",
    installed_folders: &["site-packages", "dist-packages"],
    built_folders: &["build"],
    reports: Reports {
        may_load_copy: |_, _| true,
        ask_for_files: load_hook,
        holds_test: |file, test| file.ends_with(".py") && module_holds(file, test),
        traced_extensions: &["py"],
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
            &["$XDG_CACHE_HOME/virtualenv"],
        ],
    },
];

#[rustfmt::skip]
const ACCESS: Access = Access {
    registries: &[Registries {
        files: &["pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "Pipfile", "tox.ini", "manage.py"],
        programs: &["pip", "pip3", "pipx", "uv", "uvx", "poetry", "pdm", "pipenv", "hatch", "tox"],
        hosts: &["pypi.org", "files.pythonhosted.org"],
    }],
    registry_variables: &[
        "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL",
        "UV_FIND_LINKS", "POETRY_HTTP_BASIC_", "POETRY_REPOSITORIES_",
    ],
    install_commands: &[
        "pip install", "pip3 install", "pip download", "python -m pip install", "python3 -m pip install",
        "uv sync", "uv add", "uv lock", "uv pip install", "uv pip sync", "poetry install", "poetry sync",
        "poetry add", "poetry lock", "poetry update", "pdm install", "pipenv install",
    ],
    logins: &["~/.netrc", "$XDG_CONFIG_HOME/pypoetry/auth.toml", "$XDG_DATA_HOME/uv/credentials"],
    toolchains: &[
        "$PYENV_ROOT", "~/.pyenv", "$UV_PYTHON_INSTALL_DIR", "$XDG_DATA_HOME/uv", "$UV_TOOL_DIR",
        "$XDG_DATA_HOME/pipx", "~/.local/pipx", "$XDG_DATA_HOME/pypoetry", "$XDG_DATA_HOME/virtualenvs",
        "$XDG_DATA_HOME/virtualenv", "$XDG_DATA_HOME/hatch", "~/.virtualenvs", "~/.rye", "~/.pixi", "$VIRTUAL_ENV", "$CONDA_PREFIX",
        "$MAMBA_ROOT_PREFIX", "~/.conda/envs", "~/miniconda3", "~/anaconda3", "~/miniforge3", "~/micromamba",
        "$PYTHONPATH", "$PIP_CERT", "$PIP_FIND_LINKS", "$REQUESTS_CA_BUNDLE", "$XDG_CACHE_HOME/pre-commit",
        "$XDG_CACHE_HOME/huggingface/hub",
    ],
    settings_files: &[
        "/etc/pip.conf", "/etc/uv/uv.toml", "~/.pip/pip.conf", "$XDG_CONFIG_HOME/pypoetry/auth.toml",
        "$XDG_CONFIG_HOME/uv/.python-version", "$XDG_CONFIG_HOME/ruff/ruff.toml", "$XDG_CONFIG_HOME/mypy/config",
        "~/.mypy.ini", "~/.pydistutils.cfg", "~/.pylintrc",
    ],
    inherited_files: &[
        "pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "ruff.toml", ".ruff.toml", "uv.toml",
        ".python-version", "mypy.ini", ".flake8",
    ],
    private_caches: &[
        PrivateCache::new("cache/uv", IfMoved, &["UV_CACHE_DIR"], &[]),
        PrivateCache::new("cache/pip", IfMoved, &["PIP_CACHE_DIR"], &[]),
        PrivateCache::new("cache/pypoetry", IfMoved, &["POETRY_CACHE_DIR"], &[]),
        PrivateCache::new("cache/pypoetry/virtualenvs", IfMoved, &["POETRY_VIRTUALENVS_PATH"], POETRY_ENVIRONMENTS)
            .linking(&["*"]),
    ],
    ..Access::NONE
};

/// The part of the name of a Poetry environment that says which project folder it belongs to.
pub fn poetry_environment_suffix(project: &Path) -> String {
    use base64::Engine;
    use sha2::Digest;

    let digest = sha2::Sha256::digest(project.as_os_str().as_encoded_bytes());
    format!(
        "-{}-py",
        base64::engine::general_purpose::URL_SAFE.encode(&digest[..6])
    )
}

/// pytest's own flag serves where a script sets PYTHONPATH, which drops the hook.
fn load_hook(folder: &Path, request: &Request, _script: &str) -> Option<Vec<Addition>> {
    let root = std::slice::from_ref(&request.root);
    for (name, paths) in [
        ("root", root),
        ("only", &request.only),
        ("traced", &request.traced),
        ("watched", &request.watched),
    ] {
        let ours = paths.iter().filter(|path| {
            name == "root" || name == "only" || path.extension().is_some_and(|it| it == "py")
        });
        fs::write(
            folder.join(name),
            String::from_iter(ours.map(|path| format!("{}\n", path.display()))),
        )
        .ok()?;
    }
    fs::write(
        folder.join("sitecustomize.py"),
        include_str!("sitecustomize.py"),
    )
    .ok()?;
    Some(vec![
        Addition::Words(
            "PYTEST_ADDOPTS",
            format!("--junitxml={}", quoted(&folder.join("pytest.xml"))),
        ),
        Addition::Folder("PYTHONPATH", folder.to_owned()),
    ])
}
