//! Fills a command's arguments into its text, and finds the shell commands in it.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::{Captures, Regex};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\\)?\$(?:ARGUMENTS\[([0-9]+)\]|\{(\w+)\}|([0-9]+)\b|([A-Za-z_][A-Za-z0-9_]*))")
        .expect("the pattern is fixed")
});
static SHELL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^```!\n((?s:.*?))\n```|(?:^|[\s(:*=>])(!`([^`]+)`)")
        .expect("the pattern is fixed")
});

pub struct Template {
    pub text: String,
    /// The names of the positions.
    pub names: Vec<String>,
    /// The number of the first argument: Claude Code counts from 0, and other agents from 1.
    pub first_position: usize,
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// A command that stands for its output.
    Shell(String),
}

impl Template {
    /// Arguments that no placeholder takes are added at the end. No argument can become a command.
    pub fn expand(&self, arguments: &str, folders: &[(&str, &PathBuf)]) -> Vec<Piece> {
        let by_spaces = || arguments.split_whitespace().map(str::to_owned).collect();
        // A shell would take `#12` for a comment.
        let words: Vec<String> = shlex::split(arguments)
            .filter(|_| !arguments.contains('#'))
            .unwrap_or_else(by_spaces);
        let mut is_taken = arguments.is_empty();
        let mut fill = |text: &str, is_shell: bool| {
            let replace = |found: &Captures| {
                let (whole, name) = (
                    &found[0],
                    found
                        .iter()
                        .skip(3)
                        .flatten()
                        .next()
                        .map_or("", |it| it.as_str()),
                );
                let folder = folders
                    .iter()
                    .find(|(known, _)| *known == name)
                    .map(|(_, path)| vec![path.display().to_string()]);
                let position = match (found.get(2), name.parse::<usize>()) {
                    (Some(index), _) => index.as_str().parse().ok(),
                    (None, Ok(number)) => number.checked_sub(self.first_position),
                    (None, Err(_)) => self.names.iter().position(|known| known == name),
                };
                let given = match position.map(|at| words.get(at)) {
                    _ if name == "ARGUMENTS" => Some(if is_shell {
                        words.clone()
                    } else {
                        vec![arguments.to_owned()]
                    }),
                    Some(None) if self.names.iter().any(|known| known == name) => Some(Vec::new()),
                    word => word.flatten().map(|word| vec![word.clone()]),
                };
                is_taken |= given.is_some() && found.get(1).is_none();
                match given.or(folder) {
                    None => whole.to_owned(),
                    Some(_) if found.get(1).is_some() => whole[usize::from(!is_shell)..].to_owned(),
                    Some(value) if is_shell => quoted(&value, &text[..found.get_match().start()]),
                    Some(value) => value.join(" "),
                }
            };
            PLACEHOLDER.replace_all(text, replace).into_owned()
        };
        let (mut pieces, mut end) = (Vec::new(), 0);
        for found in SHELL.captures_iter(&self.text) {
            let (whole, command) = (
                found.get(2).unwrap_or(found.get_match()),
                found.get(1).or(found.get(3)),
            );
            pieces.push(Piece::Text(fill(&self.text[end..whole.start()], false)));
            pieces.extend(command.map(|it| Piece::Shell(fill(it.as_str(), true))));
            end = whole.end();
        }
        pieces.push(Piece::Text(fill(&self.text[end..], false)));
        pieces.extend((!is_taken).then(|| Piece::Text(format!("\n\nArguments: {arguments}"))));
        pieces
    }
}

/// Writes `words` so that a shell takes them as they are after `before`, which may leave a quote open.
fn quoted(words: &[String], before: &str) -> String {
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    match ["", "\"", "'"]
        .into_iter()
        .find(|end| shlex::split(&format!("{before}{end}")).is_some())
    {
        Some("") | None => Vec::from_iter(words.iter().map(|word| quote(word))).join(" "),
        Some(open) => format!("{open}{}{open}", quote(&words.join(" "))),
    }
}
