//! What a project declares: its dependencies, its layout and its workspace.

use detection::{Folder, MemberGlobs, manifest};
use serde_json::Value;

use crate::requirement;

pub const PYPROJECT: &str = "pyproject.toml";
pub const REQUIREMENT_FILES: [&str; 6] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "requirements/dev.txt",
];

pub const DEV_GROUP: [&str; 2] = ["dependency-groups.dev", "tool.uv.dev-dependencies"];
/// Python files and folders at the top of a project that its tests do not import.
const TOOL_SCRIPTS: [&str; 2] = ["setup.py", "noxfile.py"];
const SIDE_FOLDERS: [&str; 6] = ["test", "tests", "doc", "docs", "examples", "benchmarks"];

pub struct Project<'a> {
    pub folder: Folder<'a>,
    /// The content of pyproject.toml, or null if it is missing or invalid.
    pub pyproject: Value,
    pub requirement_lines: String,
}

/// The condition under which a dependency is installed.
pub enum Requirement<'a> {
    Always,
    Group(&'a str),
    Extra(&'a str),
}

impl<'a> Project<'a> {
    pub fn read(folder: Folder<'a>, warnings: &mut Vec<String>) -> Self {
        Self {
            pyproject: manifest::read_or_warn(&folder, PYPROJECT, manifest::toml, warnings),
            requirement_lines: REQUIREMENT_FILES.map(|name| folder.text(name)).join("\n"),
            folder,
        }
    }

    /// The value at a dotted key of pyproject.toml, or null.
    pub fn get(&self, key: &str) -> &Value {
        manifest::get(&self.pyproject, key)
    }

    pub fn requirement(&self, package: &str) -> Option<Requirement<'_>> {
        // A list of requirements, or Poetry's table of them.
        let lists = |value: &Value| {
            let keys = manifest::fields(value).map(|(name, _)| name.as_str());
            manifest::strings(value)
                .chain(keys)
                .any(|line| requires(line, package))
        };
        let holder = |key| manifest::fields(self.get(key)).find(|(_, list)| lists(list));
        let always = [
            "project.dependencies",
            "tool.poetry.dependencies",
            "tool.poetry.dev-dependencies",
        ];
        if always.iter().any(|key| lists(self.get(key)))
            || manifest::fields(self.get("tool.poetry.group"))
                .any(|(_, group)| lists(&group["dependencies"]))
        {
            return Some(Requirement::Always);
        }
        if DEV_GROUP.iter().any(|key| lists(self.get(key))) {
            return Some(if self.installs_dev_group() {
                Requirement::Always
            } else {
                Requirement::Group("dev")
            });
        }
        let is_listed = || {
            self.requirement_lines
                .lines()
                .any(|line| requires(line, package))
        };
        (holder("dependency-groups").map(|(name, _)| Requirement::Group(name)))
            .or_else(|| {
                holder("project.optional-dependencies").map(|(name, _)| Requirement::Extra(name))
            })
            .or_else(|| is_listed().then_some(Requirement::Always))
    }

    /// Whether uv installs the `dev` group by default.
    pub fn installs_dev_group(&self) -> bool {
        let groups = self.get("tool.uv.default-groups");
        groups.is_null() || manifest::strings(groups).any(|name| name == "dev" || name == "all")
    }

    /// Whether code to import lies at the top, beside the tests' folder.
    pub fn is_flat(&self) -> bool {
        self.folder
            .walk(1)
            .any(|(folder, files)| match self.folder.path_to(&folder) {
                None => files
                    .iter()
                    .any(|name| name.ends_with(".py") && !TOOL_SCRIPTS.contains(&name.as_str())),
                Some(name) if SIDE_FOLDERS.contains(&name) => false,
                // Beside `src`, a folder of loose scripts is not the project's code.
                Some(name) if name != "src" && self.folder.has("src") => {
                    files.iter().any(|name| name == "__init__.py")
                }
                Some(_) => files.iter().any(|name| name.ends_with(".py")),
            })
    }

    pub fn member_globs(&self) -> MemberGlobs {
        MemberGlobs::new(manifest::strings(self.get("tool.uv.workspace.members")))
            .excluding(manifest::strings(self.get("tool.uv.workspace.exclude")))
    }

    /// The root of the uv workspace that lists this project.
    pub fn workspace_root(&self) -> Option<Self> {
        (self.folder.ancestors())
            .filter(|folder| folder.has(PYPROJECT))
            .map(|folder| Self::read(folder, &mut Vec::new()))
            .find(|root| root.member_globs().contains(&root.folder, &self.folder))
    }
}

/// Whether a requirement brings in `package`, as `pytest>=8` does, and a plugin like `pytest-cov`.
fn requires(line: &str, package: &str) -> bool {
    let name = requirement::name(line);
    name == package || package == "pytest" && name.starts_with("pytest-")
}
