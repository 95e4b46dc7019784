//! Agent Skills: folders with a `SKILL.md`, in the project and in the home folder.
//!
//! The user's own skills may be links to anywhere. A repository's skills are read like its other
//! files, so no link takes them outside it or to a secret.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::secret_files::is_secret;
use super::tree::files::Files;
use crate::base::decoding;

const PLACES: [&str; 2] = [".agents/skills", ".claude/skills"];
const MAIN_FILE: &str = "SKILL.md";
const MAX_SKILLS: usize = 200;
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_CHARACTERS: usize = 1024;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_FILES: usize = 200;
/// A skill's other files are included with its body up to this size. The rest are only named.
const INCLUDED_BYTES: usize = 8 << 10;

pub struct Skill {
    pub name: String,
    /// The description, on one line.
    pub description: String,
    pub folder: PathBuf,
    is_users: bool,
}

#[derive(Deserialize)]
struct FrontMatter {
    name: Option<String>,
    description: String,
}

impl FrontMatter {
    /// Other agents take lines that YAML does not, such as `description: Use it when: …` and
    /// `argument-hint: [a] [b]`, and many skills have one.
    fn parse(yaml: &str) -> Result<Self, yaml_serde::Error> {
        let quote = |line: &str| match line.split_once(": ") {
            Some((key @ ("description" | "argument-hint"), value))
                if value.starts_with(char::is_alphanumeric) || key != "description" =>
            {
                format!("{key}: {}\n", serde_json::Value::from(value))
            }
            _ => format!("{line}\n"),
        };
        let quoted = || yaml.lines().map(quote).collect::<String>();
        yaml_serde::from_str(yaml).or_else(|error| yaml_serde::from_str(&quoted()).or(Err(error)))
    }
}

/// Finds the skills. Of two with one name, the nearer is kept. Each broken skill adds a warning.
pub fn find(files: &Files, home: &Path, warnings: &mut Vec<String>) -> Vec<Skill> {
    let workspace = files.workspace();
    let project = (workspace.root.ancestors())
        .take_while(|folder| folder.starts_with(&workspace.checkout) && *folder != home);
    let (mut skills, mut seen) = (Vec::<Skill>::new(), HashSet::new());
    for base in project.chain([home]) {
        for folder in PLACES.iter().flat_map(|place| folders(&base.join(place))) {
            // One of the two places is often a link to the other.
            let real = folder.canonicalize().unwrap_or_else(|_| folder.clone());
            if !seen.insert((base, real)) {
                continue;
            }
            if skills.len() == MAX_SKILLS {
                warnings.push(format!("only the first {MAX_SKILLS} skills are offered."));
                return skills;
            }
            match Skill::open(&folder, base == home, files) {
                Ok(skill) if skills.iter().any(|other| other.name == skill.name) => {}
                Ok(skill) => skills.push(skill),
                Err(error) => {
                    let place = folder.strip_prefix(&workspace.root).unwrap_or(&folder);
                    warnings.push(format!(
                        "the skill {} is left out: {error:#}",
                        place.display()
                    ));
                }
            }
        }
    }
    skills
}

fn folders(place: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(place).into_iter().flatten().flatten();
    let is_dead_link = |path: &Path| path.is_symlink() && !path.exists();
    let mut folders: Vec<_> = (entries.map(|entry| entry.path()))
        .filter(|path| path.join(MAIN_FILE).symlink_metadata().is_ok() || is_dead_link(path))
        .collect();
    folders.sort();
    folders
}

impl Skill {
    /// The instructions, and then the other files.
    pub fn body(&self, files: &Files) -> Result<String> {
        let main = self.text(MAIN_FILE, files)?;
        let (body, folder) = (split(&main)?.1.trim(), self.folder.display());
        let mut text = format!("{body}\n\nThis skill's folder is {folder}.\n");
        let (mut room, mut named) = (INCLUDED_BYTES, Vec::new());
        for name in self.other_files(files) {
            let size = fs::metadata(self.folder.join(&name)).map_or(u64::MAX, |file| file.len());
            match (size <= room as u64).then(|| self.text(&name, files)) {
                Some(Ok(content)) => {
                    room = room.saturating_sub(content.len());
                    text += &format!("\n--- {name} ---\n{content}\n");
                }
                _ => named.push(name),
            }
        }
        if !named.is_empty() {
            text += &format!(
                "\nMore files, to be read with `file`:\n{}\n",
                named.join("\n")
            );
        }
        Ok(text)
    }

    /// One of the files that [`Self::body`] names.
    pub fn file(&self, name: &str, files: &Files) -> Result<String> {
        let name = name.trim_start_matches("./");
        ensure!(
            name == MAIN_FILE || self.other_files(files).iter().any(|known| known == name),
            "the skill {} has no file {name}",
            self.name
        );
        self.text(name, files)
    }

    fn open(folder: &Path, is_users: bool, files: &Files) -> Result<Self> {
        let mut skill = Self {
            name: folder
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            description: String::new(),
            folder: folder.to_owned(),
            is_users,
        };
        let text = skill.text(MAIN_FILE, files)?;
        let front = FrontMatter::parse(split(&text)?.0)
            .with_context(|| format!("the front matter of {MAIN_FILE} cannot be read"))?;
        let words: Vec<_> = front.description.split_whitespace().collect();
        ensure!(!words.is_empty(), "its description is empty");
        skill.description = words
            .join(" ")
            .chars()
            .take(MAX_DESCRIPTION_CHARACTERS)
            .collect();
        skill.name = front.name.unwrap_or(skill.name);
        ensure!(
            (1..=MAX_NAME_BYTES).contains(&skill.name.len())
                && !skill.name.contains(char::is_control),
            "its name must be one line of at most {MAX_NAME_BYTES} bytes"
        );
        Ok(skill)
    }

    fn other_files(&self, files: &Files) -> Vec<String> {
        let mut walk = ignore::WalkBuilder::new(&self.folder);
        walk.standard_filters(false)
            .hidden(true)
            .follow_links(self.is_users)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| entry.file_name() != "node_modules");
        let name = |entry: ignore::DirEntry| {
            Some(
                entry
                    .path()
                    .strip_prefix(&self.folder)
                    .ok()?
                    .to_str()?
                    .to_owned(),
            )
        };
        (walk.build().take(10 * MAX_FILES).flatten().filter_map(name))
            .filter(|name| name != MAIN_FILE && self.locate(name, files).is_ok())
            .take(MAX_FILES)
            .collect()
    }

    fn locate(&self, name: &str, files: &Files) -> Result<PathBuf> {
        let path = self.folder.join(name);
        let real = (path.canonicalize()).with_context(|| format!("cannot read {name}"))?;
        if self.is_users {
            let is_private = is_secret(name) || is_secret(&real.to_string_lossy());
            ensure!(!is_private, "{name} may hold secrets");
        } else {
            let inside = real
                .strip_prefix(&files.workspace().checkout)
                .unwrap_or(&real);
            (files.resolve(&files.workspace().way_to(&path)))
                .and_then(|_| files.check_readable(inside))
                .map_err(|error| anyhow!("{name} {error}"))?;
        }
        ensure!(real.is_file(), "{name} is not a regular file");
        Ok(real)
    }

    fn text(&self, name: &str, files: &Files) -> Result<String> {
        let bytes = decoding::read_bytes(&self.locate(name, files)?, MAX_FILE_BYTES)?;
        let text = decoding::decode(&bytes).with_context(|| format!("{name} is not text"))?;
        Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
    }
}

/// The front matter with its opening line, so that an error names the right line, and the body.
fn split(text: &str) -> Result<(&str, &str)> {
    let (text, mut offset) = (text.trim_start(), 0);
    let mut fences = text.split_inclusive('\n').filter_map(|line| {
        offset += line.len();
        (line.trim_end() == "---").then_some(offset - line.len()..offset)
    });
    match (fences.next(), fences.next()) {
        (Some(first), Some(last)) if first.start == 0 => {
            Ok((&text[..last.start], &text[last.end..]))
        }
        _ => Err(anyhow!(
            "{MAIN_FILE} must start with a name and a description between two lines of ---"
        )),
    }
}
