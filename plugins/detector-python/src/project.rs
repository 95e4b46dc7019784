//! What a project declares: its dependencies, its layout and its workspace.

use detection::{Folder, MemberGlobs, manifest};
use serde_json::Value;

pub const PYPROJECT: &str = "pyproject.toml";
const REQUIREMENT_FILES: [&str; 6] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "requirements/dev.txt",
];

pub struct Project<'a> {
    pub folder: Folder<'a>,
    /// Null when there is none, or it has a fault.
    pub pyproject: Value,
    requirement_lines: String,
}

/// When a dependency is installed.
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
            "dependency-groups.dev",
            "tool.uv.dev-dependencies",
            "tool.poetry.dependencies",
            "tool.poetry.dev-dependencies",
        ];
        if always.iter().any(|key| lists(self.get(key)))
            || manifest::fields(self.get("tool.poetry.group"))
                .any(|(_, group)| lists(&group["dependencies"]))
        {
            return Some(Requirement::Always);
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

    /// Whether code to import lies at the top, beside the tests' folder.
    pub fn is_flat(&self) -> bool {
        self.folder
            .walk(1)
            .any(|(folder, files)| match self.folder.path_to(&folder) {
                None => files
                    .iter()
                    .any(|name| name.ends_with(".py") && name != "setup.py"),
                Some("test" | "tests") => false,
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
fn requires(requirement: &str, package: &str) -> bool {
    let is_separator =
        |character: char| !character.is_ascii_alphanumeric() && !"-_".contains(character);
    let name = requirement
        .trim()
        .split(is_separator)
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    name == package || package == "pytest" && name.starts_with("pytest-")
}
