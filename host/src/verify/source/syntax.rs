//! Finds the changed files that no longer parse.

use std::fs;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{extension, text};
use crate::base::RepoPath;
use crate::effects::tree::journal::EntryKind;
use crate::effects::tree::{Content, Versions};
use crate::stacks;

/// The most files that a parser is given at once, and that are then tried one by one.
const MAX_FILES: usize = 500;
const MAX_SINGLE_FILES: usize = 40;
/// Signs of a dialect or a template, which no plain parser reads.
const DIALECTS: &[&str] = &["</", "/>", "@flow", "{%", "<%", "{{ ", "{{-", "{{."];

/// `passes` runs a parser, and gives `None` if there is none.
pub fn unparsable(
    mut files: Vec<&Versions>,
    passes: impl Fn(&[String]) -> Option<bool>,
) -> Vec<&RepoPath> {
    files.retain(|file| {
        !text(&file.now).is_empty()
            && file
                .now
                .as_ref()
                .is_some_and(|it| it.version.kind == EntryKind::File)
    });
    // A file that did not parse before is of a kind that the parser does not know.
    let is_broken = |file: &Versions, parses: &dyn Fn(&Option<Content>) -> Option<bool>| {
        let is_plain = || match &file.before {
            Some(_) => parses(&file.before) == Some(true),
            None => !DIALECTS.iter().any(|sign| text(&file.now).contains(sign)),
        };
        parses(&file.now) == Some(false) && is_plain()
    };
    let is_broken_data = |file: &&&Versions| {
        is_broken(file, &|content| {
            parses_as_data(extension(&file.path), &text(content))
        })
    };
    let mut broken = Vec::from_iter(files.iter().filter(is_broken_data).map(|file| &file.path));
    for parser in stacks::each(|stack| stack.parsers) {
        let own = Vec::from_iter(
            files
                .iter()
                .filter(|file| parser.extensions.contains(&extension(&file.path)))
                .take(MAX_FILES),
        );
        let parse = |contents: &[&Option<Content>]| {
            let folder = tempfile::TempDir::with_prefix("brass-agent-parse-").ok()?;
            let mut argv = Vec::from_iter(parser.argv.iter().map(|word| (*word).to_owned()));
            for (number, content) in contents.iter().enumerate() {
                let path = folder
                    .path()
                    .join(format!("{number}.{}", parser.extensions[0]));
                fs::write(&path, content.as_ref()?.bytes.as_ref()?).ok()?;
                argv.push(path.to_str()?.to_owned());
            }
            passes(&argv)
        };
        if !own.is_empty()
            && parse(&Vec::from_iter(own.iter().map(|file| &file.now))) == Some(false)
        {
            let failing = own
                .into_iter()
                .take(MAX_SINGLE_FILES)
                .filter(|file| is_broken(file, &|content| parse(&[content])));
            broken.extend(failing.map(|file| &file.path));
        }
    }
    broken
}

/// Returns `None` for a file of another format.
fn parses_as_data(extension: &str, text: &str) -> Option<bool> {
    Some(match extension {
        "json" => {
            let mut plain = text.as_bytes().to_vec();
            json_strip_comments::strip_slice(&mut plain).is_ok()
                && serde_json::from_slice::<IgnoredAny>(&plain).is_ok()
        }
        "toml" => text.parse::<toml::Table>().is_ok(),
        "yaml" | "yml" => yaml_serde::Deserializer::from_str(text)
            .all(|document| IgnoredAny::deserialize(document).is_ok()),
        _ => return None,
    })
}
