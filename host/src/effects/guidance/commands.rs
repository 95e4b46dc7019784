//! Prompts that a person calls by name: the files in `commands` folders, skills, and `/init`.

use anyhow::{Context, Result, ensure};

use super::front_matter::Document;
use super::skills::{self, Skill};
pub use super::template::Piece;
use super::template::Template;
use super::{Places, Source};

const KNOWN_KEYS: [&str; 5] = [
    "argument-hint",
    "arguments",
    "disable-model-invocation",
    "user-invocable",
    "when_to_use",
];

pub struct CustomCommand {
    pub name: String,
    pub description: String,
    pub argument_hint: String,
    /// `None` for the one that is built in.
    pub source: Option<Source>,
    pub unsupported: Vec<String>,
    pub is_for_people: bool,
    pub skill: Option<Skill>,
    template: Template,
}

/// Of two with one name a skill is kept, and then the nearer. Each broken file adds a warning.
pub fn find(places: &Places, warnings: &mut Vec<String>) -> Vec<CustomCommand> {
    let mut candidates = Vec::new();
    for skill in skills::find(places, warnings) {
        candidates.push((
            skill.name.replace(' ', "-"),
            skill.main_file(),
            Some(skill),
            true,
        ));
    }
    for folder in places.folders_of("commands") {
        for source in folder.markdown_files() {
            let inner = source
                .path
                .strip_prefix(&folder.path)
                .unwrap_or(&source.path)
                .with_extension("");
            let name = inner
                .to_string_lossy()
                .replace('/', ":")
                .replace(char::is_whitespace, "-");
            candidates.push((
                name,
                source,
                None,
                !folder.path.ends_with(".agents/commands"),
            ));
        }
    }
    let mut commands = Vec::<CustomCommand>::new();
    for (name, source, skill, counts_from_zero) in candidates {
        let read = source
            .text(&places.files)
            .and_then(|text| CustomCommand::parse(name, &text, counts_from_zero));
        match read.map(|command| CustomCommand {
            source: Some(source.clone()),
            skill,
            ..command
        }) {
            Ok(command)
                if commands
                    .iter()
                    .any(|it| it.full_name() == command.full_name()) => {}
            Ok(command) => commands.push(command),
            Err(error) => warnings.push(places.left_out(&source, &error)),
        }
    }
    commands.extend(CustomCommand::parse(
        "init".to_owned(),
        include_str!("init.md"),
        true,
    ));
    commands
}

impl CustomCommand {
    /// This name still reaches it where another command has taken its own.
    pub fn full_name(&self) -> String {
        match &self.source {
            Some(source) => format!(
                "{}:{}",
                if source.is_users { "user" } else { "project" },
                self.name
            ),
            None => self.name.clone(),
        }
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.is_for_people && (self.name == name || self.full_name() == name)
    }

    pub fn expand(&self, arguments: &str, places: &Places) -> Vec<Piece> {
        let root = &places.files.workspace().root;
        let folder = self.skill.as_ref().map_or(root, |skill| &skill.folder.path);
        self.template.expand(
            arguments,
            &[("CLAUDE_SKILL_DIR", folder), ("CLAUDE_PROJECT_DIR", root)],
        )
    }

    fn parse(name: String, text: &str, counts_from_zero: bool) -> Result<Self> {
        let document = Document::parse(text)?;
        ensure!(
            !name.contains(char::is_control),
            "its name has a control character"
        );
        let description = document.description().context("it is empty")?;
        let names = document.list("arguments").unwrap_or_default();
        Ok(Self {
            name,
            argument_hint: document.text("argument-hint").unwrap_or_default(),
            source: None,
            unsupported: document.unsupported(&KNOWN_KEYS),
            is_for_people: document.flag("user-invocable")?.unwrap_or(true),
            skill: None,
            template: Template {
                text: Some(document.body)
                    .filter(|body| !body.is_empty())
                    .unwrap_or(&description)
                    .to_owned(),
                names: names
                    .iter()
                    .flat_map(|it| it.split(' '))
                    .map(str::to_owned)
                    .collect(),
                first_position: (!counts_from_zero).into(),
            },
            description,
        })
    }
}
