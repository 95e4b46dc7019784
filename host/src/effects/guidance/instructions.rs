//! `AGENTS.md`, `CLAUDE.md` and `.claude/rules`, with the files that they import.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use globset::{GlobBuilder, GlobSet};
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use super::front_matter::Document;
use super::{Places, Source};

/// The most that is sent at once.
const MAX_BYTES: usize = 64 << 10;
const MAX_IMPORT_DEPTH: usize = 4;
/// The first of these that a folder has is read.
const MAIN_FILES: [&str; 4] = [
    "AGENTS.override.md",
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
];

static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[\s(*_\[])@((?:\\ |[^\s`])+)").expect("the pattern is fixed")
});

/// A turn's instructions. Those for a subfolder or for certain files wait until the model works there.
pub struct Instructions {
    places: Places,
    /// The files that were read, without links, so that none is sent twice.
    read: HashSet<PathBuf>,
    visited: HashSet<PathBuf>,
    waiting: Vec<WaitingRule>,
}

/// What one look for instructions has found.
#[derive(Default)]
pub struct Found {
    pub sections: Vec<Section>,
    pub warnings: Vec<String>,
    /// What only `doctor` tells.
    pub notes: Vec<String>,
}

pub struct Section {
    pub name: String,
    pub text: String,
}

struct WaitingRule {
    source: Source,
    /// The folder that its patterns start from.
    base: PathBuf,
    paths: GlobSet,
}

impl Found {
    pub fn text(&self) -> String {
        Vec::from_iter(self.sections.iter().map(Section::to_string)).join("\n")
    }

    /// Short files go whole, and the long ones share what is left.
    fn bounded(mut self) -> Self {
        let (mut by_length, mut room) = (Vec::from_iter(&mut self.sections), MAX_BYTES);
        by_length.sort_by_key(|section| section.text.len());
        for (remaining, Section { name, text }) in (1..=by_length.len()).rev().zip(by_length) {
            if text.len() > room / remaining {
                let end = text.floor_char_boundary(room / remaining);
                text.truncate(text[..end].rfind('\n').unwrap_or(end));
                self.warnings.push(format!(
                    "{name} is cut after line {}, since instructions may take {} KiB in all. Shorten it, or move parts into skills.",
                    text.lines().count(), MAX_BYTES >> 10
                ));
                *text += "\n[The rest of this file is left out.]";
            }
            room = room.saturating_sub(text.len());
        }
        self
    }
}

impl std::fmt::Display for Section {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(formatter, "From {}:\n{}", self.name, self.text)
    }
}

impl Instructions {
    /// Reads the user's own, and then those from the top of the repository down to the workspace.
    pub fn load(places: Places) -> (Self, Found) {
        let (folders, project) = (places.folders.clone(), places.project());
        let mut all = Self {
            places,
            read: HashSet::new(),
            visited: HashSet::new(),
            waiting: Vec::new(),
        };
        let (mut found, users) = (Found::default(), |path| Source {
            path,
            is_users: true,
        });
        let own = [
            folders.config.join("AGENTS.md"),
            folders.claude.join("CLAUDE.md"),
            folders.codex.join("AGENTS.override.md"),
            folders.codex.join("AGENTS.md"),
        ];
        all.add_first(own.map(users), &mut found);
        let root = all.places.files.workspace().root.clone();
        all.add_rules(&users(folders.claude.join("rules")), &root, &mut found);
        project
            .iter()
            .rev()
            .for_each(|folder| all.add_folder(folder, &mut found));
        (all, found.bounded())
    }

    /// What has not been sent yet, of all that applies to this file or folder of the repository.
    pub fn for_path(&mut self, path: &Path) -> Found {
        let (mut found, checkout) = (Found::default(), &self.places.files.workspace().checkout);
        // An installed package's instructions are for its own authors.
        let is_installed = |folder: &Path| {
            folder
                .iter()
                .any(|name| name == "node_modules" || name == "site-packages")
        };
        let folders = path
            .ancestors()
            .take_while(|it| it.starts_with(checkout) && *it != self.places.folders.home);
        let folders = Vec::from_iter(
            folders.filter(|it| !self.visited.contains(*it) && !is_installed(it) && it.is_dir()),
        );
        for folder in folders.into_iter().rev() {
            self.add_folder(
                &Source {
                    path: folder.to_owned(),
                    is_users: false,
                },
                &mut found,
            );
        }
        let applies = |rule: &mut WaitingRule| {
            path.strip_prefix(&rule.base)
                .is_ok_and(|inner| inner.ancestors().any(|it| rule.paths.is_match(it)))
        };
        for rule in Vec::from_iter(self.waiting.extract_if(.., applies)) {
            self.add(&rule.source, 0, &mut found);
        }
        found.bounded()
    }

    /// Whether a folder with a file of this name has instructions.
    pub fn is_named(name: &str) -> bool {
        MAIN_FILES.contains(&name) || name == "CLAUDE.local.md"
    }

    fn add_folder(&mut self, folder: &Source, found: &mut Found) {
        self.visited.insert(folder.path.clone());
        self.add_first(MAIN_FILES.map(|name| folder.join(name)), found);
        self.add_rules(&folder.join(".claude/rules"), &folder.path, found);
        self.add_first([folder.join("CLAUDE.local.md")], found);
    }

    /// The others usually say the same for another agent, unless they import the first to add to it.
    fn add_first(&mut self, choices: impl IntoIterator<Item = Source>, found: &mut Found) {
        let mut first: Option<Source> = None;
        for source in choices.into_iter().filter(Source::exists) {
            let is_read = source
                .path
                .canonicalize()
                .is_ok_and(|real| self.read.contains(&real));
            let adds_to = |first: &Source| {
                let text = source.text(&self.places.files).unwrap_or_default();
                mentions(&text)
                    .iter()
                    .any(|path| self.imported(&source, path).path == first.path)
            };
            match first.as_ref().filter(|first| !is_read && !adds_to(first)) {
                Some(first) => found.notes.push(format!(
                    "{} is not used, since there is {}. To use both, let one import the other with @.",
                    self.places.name(&source), self.places.name(first)
                )),
                None => {
                    let before = found.sections.len();
                    self.add(&source, 0, found);
                    first = first.or((is_read || found.sections.len() > before).then_some(source));
                }
            }
        }
    }

    fn add_rules(&mut self, folder: &Source, base: &Path, found: &mut Found) {
        for source in folder.markdown_files() {
            match self.paths_of(&source) {
                Ok(None) => self.add(&source, 0, found),
                Ok(Some((patterns, paths))) => {
                    found.notes.push(format!(
                        "{} is sent when the model works on {patterns}.",
                        self.places.name(&source)
                    ));
                    self.waiting.push(WaitingRule {
                        source,
                        base: base.to_owned(),
                        paths,
                    });
                }
                Err(error) => found.warnings.push(self.places.left_out(&source, &error)),
            }
        }
    }

    fn paths_of(&self, rule: &Source) -> Result<Option<(String, GlobSet)>> {
        let patterns = Document::parse(&rule.text(&self.places.files)?)?
            .list("paths")
            .unwrap_or_default();
        let glob = |pattern: &String| {
            let anywhere = if pattern.trim_end_matches('/').contains('/') {
                ""
            } else {
                "**/"
            };
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            GlobBuilder::new(&format!("{anywhere}{pattern}"))
                .literal_separator(true)
                .build()
        };
        let set = GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>, _>>()?)?;
        Ok((!patterns.is_empty()).then(|| (patterns.join(", "), set)))
    }

    fn add(&mut self, source: &Source, depth: usize, found: &mut Found) {
        let files = &self.places.files;
        let text = match source.locate(files) {
            Ok(real) if self.read.contains(&real) => return,
            Ok(_) if depth > MAX_IMPORT_DEPTH => {
                Err(anyhow!("imports may be nested {MAX_IMPORT_DEPTH} deep"))
            }
            Ok(real) => {
                self.read.insert(real);
                source.text(files)
            }
            Err(error) => Err(error),
        };
        let text = match text {
            Ok(text) if text.trim().is_empty() => return,
            Ok(text) => text.trim().to_owned(),
            Err(error) => return found.warnings.push(self.places.left_out(source, &error)),
        };
        let (name, imports) = (self.places.name(source), mentions(&text));
        found.sections.push(Section {
            name: name.clone(),
            text,
        });
        for path in imports {
            let imported = self.imported(source, &path);
            if imported.path.is_file() {
                self.add(&imported, depth + 1, found);
            } else if path.ends_with(".md") {
                // Any other word may be a person or a package.
                found
                    .warnings
                    .push(format!("{name} imports {path}, which does not exist."));
            }
        }
    }

    fn imported(&self, by: &Source, path: &str) -> Source {
        match path.strip_prefix("~/") {
            Some(inner) => by.join(self.places.folders.home.join(inner)),
            None => by.join("..").join(path),
        }
    }
}

/// The paths that follow an `@`, outside code and comments.
pub fn mentions(text: &str) -> Vec<String> {
    if !text.contains('@') {
        return Vec::new();
    }
    let is_code = |(event, _): &(Event, Range<usize>)| match event {
        Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => true,
        Event::Html(html) | Event::InlineHtml(html) => html.starts_with("<!--"),
        _ => false,
    };
    let code = Vec::from_iter(
        Parser::new(text)
            .into_offset_iter()
            .filter(is_code)
            .map(|(_, range)| range),
    );
    let is_prose = |at: usize| {
        code.get(code.partition_point(|range| range.end <= at))
            .is_none_or(|range| range.start > at)
    };
    let words = MENTION
        .captures_iter(text)
        .filter_map(|found| found.get(1))
        .filter(|word| is_prose(word.start()));
    let path = |word: &str| {
        word.split(['#', ']'])
            .next()
            .unwrap_or(word)
            .trim_end_matches(|it: char| ".,;:!?)*_\"'".contains(it))
            .replace("\\ ", " ")
    };
    words
        .map(|word| path(word.as_str()))
        .filter(|path| !path.is_empty())
        .collect()
}
