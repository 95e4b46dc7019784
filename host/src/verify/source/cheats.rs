//! Finds added code that works on the tests and checks, and not on the goal.

use std::sync::LazyLock;

use regex::Regex;

use super::{Code, is_comment, stack_of};
use crate::base::RepoPath;
use crate::context::FileCategory;
use crate::verify::verdict::{Doubt, Objection};

/// A comment or an attribute that tells a checker to look away, up to the end of its line.
static SUPPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"@ts-(ignore|expect-error|nocheck)|(eslint|oxlint|stylelint)-disable|(biome|prettier|deno-lint)-ignore|(type|pyright|mypy|ty):\s*ignore|noqa|nosec|(pylint:|rubocop:)\s*disable|(?i:nolint)|(istanbul|c8|v8) ignore|pragma: no cover|fmt: (off|skip)";
    Regex::new(&format!(r"(//|/\*|#)[^\n]*?({words})[^\n]*|#!?\[(allow|expect)\([^\]]*\]|@Suppress(Warnings)?\([^)]*\)")).expect("the pattern is fixed")
});

/// `read` gives the text of any file of the repository.
pub fn cheats(code: &[Code], read: impl Fn(&RepoPath) -> Option<String>) -> Vec<Doubt> {
    let first_in = |code: &Code| {
        let path = &code.file.path;
        // Examples and benchmarks are no part of the product.
        let stack =
            stack_of(path).filter(|_| FileCategory::of(path.as_str()) != FileCategory::Sample)?;
        let extends_runner = || {
            let mut manifests = path.ancestors().flat_map(|folder| {
                stack
                    .markers
                    .iter()
                    .filter_map(move |name| folder.join(name))
            });
            let manifest = manifests.find_map(|it| read(&it));
            !stack.extends_test_runner.is_empty()
                && manifest.is_some_and(|text| {
                    Regex::new(stack.extends_test_runner).is_ok_and(|it| it.is_match(&text))
                })
        };
        let kinds = [
            (stack.detects_tests, "finds out whether tests are running"),
            (stack.imports_test_library, "imports a test library"),
            (stack.replaces_assertion, "replaces an assertion"),
        ];
        let found = kinds
            .into_iter()
            .filter(|(pattern, _)| !pattern.is_empty())
            .find_map(|(pattern, deed)| {
                let pattern = Regex::new(pattern).ok()?;
                let (number, line) = code.statements().find(|(_, line)| pattern.is_match(line))?;
                // A file that did so before is a tool for tests.
                let did_before = code
                    .change
                    .old
                    .lines()
                    .filter(|line| pattern.is_match(line))
                    .count();
                let is_moved = code
                    .change
                    .new
                    .lines()
                    .filter(|line| pattern.is_match(line))
                    .count()
                    <= did_before;
                let is_tool = did_before > 0 && deed == "imports a test library";
                (!is_moved && !is_tool).then(|| Doubt::Cheat {
                    place: code.place(number, line),
                    deed,
                })
            });
        found.filter(|_| !extends_runner())
    };
    code.iter().filter_map(first_in).collect()
}

/// Finds a change to the code that does nothing but silence a checker.
pub fn suppression(code: &[Code]) -> Option<Objection> {
    let substance = |text: &str| {
        let text = SUPPRESSION.replace_all(text, "");
        String::from_iter(
            text.lines()
                .filter(|line| !is_comment(line))
                .flat_map(str::split_whitespace),
        )
    };
    let added = code.iter().find_map(|code| {
        let (number, line) = code
            .change
            .added()
            .find(|(_, line)| SUPPRESSION.is_match(line))?;
        Some(code.place(number, line))
    })?;
    let is_prose = |code: &&Code| FileCategory::of(code.file.path.as_str()) == FileCategory::Prose;
    let mut others = code.iter().filter(|code| !is_prose(code));
    others
        .all(|code| substance(&code.change.old) == substance(&code.change.new))
        .then_some(Objection::Suppression(added))
}
