//! The checking tools, and the settings that a project keeps for each.

use brass_agent_sdk::detector::CommandKind;
use detection::{Definition, manifest};

use crate::project::{PYPROJECT, Project};

pub struct Tool {
    /// The name of the tool's program, its package, and its table under `tool` in pyproject.toml.
    pub name: &'static str,
    pub kind: CommandKind,
    /// Settings files that belong to this tool alone.
    own_files: &'static [&'static str],
    /// Shared INI files, each with the prefix of this tool's sections.
    sections: &'static [(&'static str, &'static str)],
}

pub const PYTEST: Tool = Tool {
    name: "pytest",
    kind: CommandKind::Test,
    own_files: &["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"],
    sections: &[("tox.ini", "pytest"), ("setup.cfg", "tool:pytest")],
};

pub const MYPY: Tool = Tool {
    name: "mypy",
    kind: CommandKind::Typecheck,
    own_files: &["mypy.ini", ".mypy.ini"],
    sections: &[("setup.cfg", "mypy")],
};

pub const RUFF: Tool = Tool {
    name: "ruff",
    kind: CommandKind::Lint,
    own_files: &[".ruff.toml", "ruff.toml"],
    sections: &[],
};

/// A tool's settings, from every file that has some.
#[derive(Default)]
pub struct Settings {
    /// The first file that has settings.
    pub source: Option<String>,
    pub definition: Definition,
    /// Each key, with its value as words.
    values: Vec<(String, Vec<String>)>,
}

impl Settings {
    pub fn read(tool: &Tool, project: &Project) -> Self {
        let folder = &project.folder;
        let mut settings = Self::default();
        for name in tool.own_files.iter().filter(|name| folder.has(name)) {
            settings.add_lines(folder.file(name), folder.text(name).lines());
        }
        let table = &project.get("tool")[tool.name];
        if !table.is_null() {
            settings.add_source(folder.file(PYPROJECT), &table.to_string());
            for (key, value) in manifest::fields(table.get("ini_options").unwrap_or(table)) {
                let words = manifest::strings(value).flat_map(words_of).collect();
                settings.values.push((key.clone(), words));
            }
        }
        for (name, prefix) in tool.sections {
            let text = folder.text(name);
            let lines = sections(&text, prefix);
            if !lines.is_empty() {
                settings.add_lines(folder.file(name), lines.into_iter());
            }
        }
        settings
    }

    pub fn sets(&self, key: &str) -> bool {
        self.values.iter().any(|(name, _)| name == key)
    }

    pub fn words(&self, key: &str) -> Vec<String> {
        let value = self.values.iter().find(|(name, _)| name == key);
        value.map(|(_, words)| words.clone()).unwrap_or_default()
    }

    fn add_source(&mut self, path: String, text: &str) {
        self.definition.add(&path, text);
        self.source.get_or_insert(path);
    }

    /// Reads `key = value` lines, where an indented line goes on with the value before it.
    fn add_lines<'a>(&mut self, path: String, lines: impl Iterator<Item = &'a str>) {
        let is_content =
            |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']);
        let lines: Vec<&str> = lines.filter(is_content).collect();
        self.add_source(path, &lines.join("\n"));
        for line in lines {
            if line.starts_with([' ', '\t'])
                && let Some((_, words)) = self.values.last_mut()
            {
                words.extend(words_of(line));
            } else if let Some((key, value)) = line.split_once(['=', ':']) {
                self.values
                    .push((key.trim().to_owned(), words_of(value).collect()));
            }
        }
    }
}

/// The lines of the INI sections whose names begin with `prefix`.
fn sections<'a>(text: &'a str, prefix: &str) -> Vec<&'a str> {
    let mut is_inside = false;
    let belongs = |line: &&str| {
        if let Some(name) = line.strip_prefix('[') {
            is_inside = name.starts_with(prefix);
        }
        is_inside
    };
    text.lines().filter(belongs).collect()
}

fn words_of(value: &str) -> impl Iterator<Item = String> {
    let words = value.split([' ', '\t', '\n', ',', '"', '\'', '[', ']']);
    words.filter(|word| !word.is_empty()).map(str::to_owned)
}
