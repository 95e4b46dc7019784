//! Distinguishes a script that rewrites the project's files from one that only checks them.

use crate::stacks;
/// Flags that mean the same to every tool that has them.
const FIXING_FLAGS: &[&str] = &[
    "--fix",
    "--fix-only",
    "--autofix",
    "--write",
    "--apply",
    "--apply-unsafe",
    "--in-place",
    "--updateSnapshot",
    "--update-snapshots",
    "--test-update-snapshots",
    "--snapshot-update",
];

const LOOKING_FLAGS: &[&str] = &["--check", "--check-only", "--diff", "--list-different"];

/// The first simple command of a script that rewrites files.
pub fn find(script: &str) -> Option<&str> {
    let lines = script.lines().filter(|line| !line.starts_with('#'));
    lines
        .flat_map(|line| line.split([';', '&', '|', '(', ')']))
        .map(str::trim)
        .find(|command| rewrites(command))
}

fn rewrites(command: &str) -> bool {
    let words: Vec<_> = (command.split_whitespace())
        .map(|word| word.trim_matches(['"', '\'']))
        .map(|word| word.strip_suffix("=true").unwrap_or(word))
        .map(|word| word.rsplit_once("bin/").map_or(word, |(_, name)| name))
        .collect();
    let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
    let formats = stacks::each(|stack| stack.formatters).any(|formatter| {
        let is_named = |at: usize| words[at..].starts_with(formatter);
        (0..words.len()).any(|at| is_named(at) && words[..at].iter().all(|word| is_launcher(word)))
    });
    has(FIXING_FLAGS)
        || stacks::each(|stack| stack.fixing_flags)
            .any(|(programs, flags)| has(programs) && has(flags))
        || (formats && !has(LOOKING_FLAGS))
}

fn is_launcher(word: &str) -> bool {
    stacks::lists(|stack| stack.formatter_launchers, word)
        || word.starts_with('-')
        || word.contains('=')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_writes_is_found_anywhere_in_a_script() {
        for (script, found) in [
            ("eslint . --fix", Some("eslint . --fix")),
            (
                "# lint\ntsc && biome lint --write",
                Some("biome lint --write"),
            ),
            (
                "node_modules/.bin/prettier -w .",
                Some("node_modules/.bin/prettier -w ."),
            ),
            ("jest -u; true", Some("jest -u")),
            ("uv run black .", Some("uv run black .")),
            ("cargo fmt --check && black --check .", None),
            ("eslint --fix-dry-run .", None),
            ("tsc -w", None),
            ("node test.js --theme black", None),
            ("# never --fix\nruff check --no-fix", None),
        ] {
            assert_eq!(find(script), found, "{script}");
        }
    }
}
