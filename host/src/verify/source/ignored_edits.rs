//! Tells a command's edit of an ignored file from an install or a build, which anyone can repeat.

use serde::{Deserialize, Serialize};

use crate::base::RepoPath;
use crate::stacks;

/// Programs that put given text or another file into a file.
const EDITORS: &[&str] = &[
    "sed", "perl", "awk", "ed", "ex", "patch", "tee", "cp", "mv", "cat", "echo", "printf", "dd",
    "ln",
];
/// Flags with which an interpreter runs the text that follows.
const INLINE_FLAGS: &[&str] = &["-c", "-e", "--eval", "-", "<<"];

/// An ignored file as a command of the model left it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IgnoredEdit {
    pub path: String,
    /// The time of its last change, in nanoseconds since 1970.
    pub time: i64,
    /// Whether the model's commands made the file.
    pub is_new: bool,
}

/// The files that a command's `text` may have edited. It ran in `folder`, and `heard` are the source
/// files of dependencies that it wrote, unless they were many.
pub fn edited_by(text: &str, folder: &RepoPath, heard: Vec<RepoPath>) -> Vec<RepoPath> {
    let words = |text: &'_ str| -> Vec<String> {
        let words = text.split(|it: char| it.is_whitespace() || "'\"<>(),=`".contains(it));
        words
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect()
    };
    let is_installer = |word: &String| {
        stacks::each(|it| it.access.registries).any(|it| {
            it.programs
                .contains(&word.rsplit('/').next().unwrap_or(word))
        })
    };
    let (mut paths, mut folder) = (
        if words(text).iter().any(is_installer) {
            Vec::new()
        } else {
            heard
        },
        folder.clone(),
    );
    let runs_inline = |words: &[String]| {
        let program = words[0].trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        stacks::lists(|it| it.interpreters, program)
            && (text.contains("<<")
                || words
                    .iter()
                    .any(|word| INLINE_FLAGS.contains(&word.as_str())))
    };
    let mut is_inline = false;
    for command in text
        .split([';', '&', '|', '\n'])
        .map(words)
        .filter(|words| !words.is_empty())
    {
        if let ("cd", Some(inner)) = (
            command[0].as_str(),
            command.get(1).and_then(|it| folder.join(it)),
        ) {
            folder = inner;
        }
        // The text that an interpreter is given may hold any separator.
        is_inline |= runs_inline(&command);
        let only_reads =
            ["cat", "echo", "printf"].contains(&command[0].as_str()) && !text.contains('>');
        if is_inline
            || (EDITORS.contains(&command[0].as_str()) && !only_reads)
            || command.iter().any(|word| word == "-i")
        {
            paths.extend(command[1..].iter().filter_map(|word| folder.join(word)));
        }
    }
    paths.sort();
    paths.dedup();
    paths
}
