//! Agent Skills: folders with a `SKILL.md`, in the project and in the home folder.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::front_matter::Document;
use super::{Places, Source};
use crate::effects::tree::files::Files;

const MAIN_FILE: &str = "SKILL.md";
const MAX_SKILLS: usize = 200;
const MAX_NAME_BYTES: usize = 64;
const MAX_FILES: usize = 200;
/// A skill's other files are included with its body up to this size. The rest are only named.
const INCLUDED_BYTES: usize = 8 << 10;

pub struct Skill {
    pub name: String,
    /// The description, on one line.
    pub description: String,
    pub folder: Source,
    /// False if only a person may call for it.
    pub is_for_models: bool,
}

/// Finds the skills. Of two with one name, the nearer is kept. Each broken skill adds a warning.
pub fn find(places: &Places, warnings: &mut Vec<String>) -> Vec<Skill> {
    let mut skills = Vec::<Skill>::new();
    for folder in places.folders_of("skills").iter().flat_map(folders) {
        if skills.len() == MAX_SKILLS {
            warnings.push(format!("only the first {MAX_SKILLS} skills are offered."));
            break;
        }
        match Skill::open(&folder, &places.files) {
            Ok(skill) if skills.iter().any(|other| other.name == skill.name) => {}
            Ok(skill) => skills.push(skill),
            Err(error) => warnings.push(format!("the skill {}", places.left_out(&folder, &error))),
        }
    }
    skills
}

fn folders(place: &Source) -> Vec<Source> {
    let entries = fs::read_dir(&place.path).into_iter().flatten().flatten();
    let is_dead_link = |it: &Source| it.path.is_symlink() && !it.path.exists();
    let mut folders = Vec::from_iter(entries.map(|entry| place.join(entry.file_name())));
    folders.retain(|it| it.join(MAIN_FILE).exists() || is_dead_link(it));
    folders.sort_by(|one, other| one.path.cmp(&other.path));
    folders
}

impl Skill {
    pub fn main_file(&self) -> Source {
        self.folder.join(MAIN_FILE)
    }

    /// The instructions, and then the other files.
    pub fn body(&self, files: &Files) -> Result<String> {
        let (main, folder) = (
            self.main_file().text(files)?,
            self.folder.path.to_string_lossy(),
        );
        let body = Document::parse(&main)?
            .body
            .replace("${CLAUDE_SKILL_DIR}", &folder);
        Ok(format!("{body}\n\n{}", self.rest(files)))
    }

    /// Where the skill is, and its other files.
    pub fn rest(&self, files: &Files) -> String {
        let mut text = format!("This skill's folder is {}.\n", self.folder.path.display());
        let (mut room, mut named) = (INCLUDED_BYTES, Vec::new());
        for name in self.other_files(files) {
            let file = self.folder.join(&name);
            let size = fs::metadata(&file.path).map_or(u64::MAX, |file| file.len());
            match (size <= room as u64).then(|| file.text(files)) {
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
        text
    }

    /// One of the files that [`Self::body`] names.
    pub fn file(&self, name: &str, files: &Files) -> Result<String> {
        let name = name.trim_start_matches("./");
        let is_known =
            name == MAIN_FILE || self.other_files(files).iter().any(|known| known == name);
        ensure!(is_known, "the skill {} has no file {name}", self.name);
        self.folder
            .join(name)
            .text(files)
            .with_context(|| format!("cannot read {name}"))
    }

    fn open(folder: &Source, files: &Files) -> Result<Self> {
        let text = folder.join(MAIN_FILE).text(files).context(MAIN_FILE)?;
        let document = Document::parse(&text)?;
        let name = document.text("name").unwrap_or_else(|| {
            folder
                .path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into()
        });
        ensure!(
            name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control),
            "its name must be one line of at most {MAX_NAME_BYTES} bytes"
        );
        Ok(Self {
            name,
            description: document
                .description()
                .context("it has neither a description nor instructions")?,
            folder: folder.clone(),
            is_for_models: document.flag("disable-model-invocation")? != Some(true),
        })
    }

    fn other_files(&self, files: &Files) -> Vec<String> {
        let mut walk = ignore::WalkBuilder::new(&self.folder.path);
        walk.standard_filters(false)
            .hidden(true)
            .follow_links(self.folder.is_users)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| entry.file_name() != "node_modules");
        let name = |entry: ignore::DirEntry| {
            Some(
                entry
                    .path()
                    .strip_prefix(&self.folder.path)
                    .ok()?
                    .to_str()?
                    .to_owned(),
            )
        };
        (walk.build().take(10 * MAX_FILES).flatten().filter_map(name))
            .filter(|name| name != MAIN_FILE && self.folder.join(name).locate(files).is_ok())
            .take(MAX_FILES)
            .collect()
    }
}
