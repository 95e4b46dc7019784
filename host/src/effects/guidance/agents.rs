//! The sub-agents that the files in `agents` folders define.

use anyhow::{Context, Result};

use super::front_matter::Document;
use super::{Places, Source};
use crate::contract::agents::Definition;

/// Each tool of a sub-agent, and the tools of Claude Code's that do its job.
const TOOLS: [(&str, &[&str]); 3] = [
    ("read_file", &["Read", "Bash"]),
    ("search", &["Grep", "Bash"]),
    ("list_files", &["Glob", "LS", "Bash"]),
];

pub struct CustomAgent {
    pub definition: Definition,
    pub source: Source,
    pub max_requests: Option<u32>,
    pub unsupported: Vec<String>,
}

/// Of two with one name, the nearer is kept. Each broken file adds a warning.
pub fn find(places: &Places, warnings: &mut Vec<String>) -> Vec<CustomAgent> {
    let mut agents = Vec::<CustomAgent>::new();
    for source in places
        .folders_of("agents")
        .iter()
        .flat_map(Source::markdown_files)
    {
        match source
            .text(&places.files)
            .and_then(|text| parse(&source, &text))
        {
            Ok(Some(agent))
                if agents
                    .iter()
                    .all(|it| it.definition.name != agent.definition.name) =>
            {
                agents.push(agent)
            }
            Ok(_) => {}
            Err(error) => warnings.push(places.left_out(&source, &error)),
        }
    }
    agents
}

/// Returns `None` for the README of such a folder.
fn parse(source: &Source, text: &str) -> Result<Option<CustomAgent>> {
    let (document, stem) = (
        Document::parse(text)?,
        source
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy(),
    );
    if stem.eq_ignore_ascii_case("readme") {
        return Ok(None);
    }
    let description = document.text("description").and(document.description());
    let description = description
        .context("it needs a description in its front matter, between two lines of ---")?;
    let names = |key| {
        let items = document.list(key)?;
        let words = items
            .iter()
            .flat_map(|it| it.split('(').next().unwrap_or(it).split_whitespace());
        Some(Vec::from_iter(words.map(str::to_owned)))
    };
    let allowed = names("tools").filter(|names| {
        !names
            .iter()
            .any(|name| name == "*" || name.eq_ignore_ascii_case("all"))
    });
    let has = |names: &[String], known: &[&str]| {
        names
            .iter()
            .any(|name| known.iter().any(|it| it.eq_ignore_ascii_case(name)))
    };
    let forbidden = names("disallowedTools").unwrap_or_default();
    let is_offered = |(ours, theirs): &(&str, &[&str])| {
        allowed
            .as_ref()
            .is_none_or(|names| has(names, theirs) || has(names, &[ours]))
            && !has(&forbidden, &[ours, theirs[0]])
    };
    let only_reads = |name: &String| {
        TOOLS.iter().any(|(ours, theirs)| {
            name != "Bash" && (ours == name || theirs.contains(&name.as_str()))
        })
    };
    let mut unsupported = document.unsupported(&["tools", "disallowedTools", "maxTurns"]);
    unsupported.extend(
        allowed
            .iter()
            .flatten()
            .filter(|name| !only_reads(name))
            .map(|name| format!("the tool {name}")),
    );
    unsupported.dedup();
    Ok(Some(CustomAgent {
        definition: Definition {
            name: document.text("name").unwrap_or_else(|| stem.into_owned()),
            description,
            instructions: document.body.to_owned(),
            tools: Some(
                TOOLS
                    .into_iter()
                    .filter(is_offered)
                    .map(|(ours, _)| ours.to_owned())
                    .collect(),
            ),
        },
        source: source.clone(),
        max_requests: document
            .text("maxTurns")
            .map(|it| it.parse())
            .transpose()
            .context("its maxTurns must be a number")?,
        unsupported,
    }))
}
