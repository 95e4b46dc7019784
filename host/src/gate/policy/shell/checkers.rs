//! The default allow list for a model's commands, whose arguments the model chooses.

use super::operands::Operands;
use crate::gate::policy::pattern::{Star, matches};
use crate::stacks;

/// These options choose tests or shape the output. None writes, or names code or settings to load.
#[rustfmt::skip]
const HARMLESS_OPTIONS: &[&str] = &[
    "--", "-k", "-m", "-q", "-s", "-t", "-v", "-vv", "-x", "-xq", "-xv", "-xvs", "-count", "-failfast",
    "-race", "-run", "-short", "--all", "--all-features", "--all-targets", "--bail", "--bin",
    "--bins", "--collect-only", "--doc", "--exact", "--exitfirst", "--features", "--filter",
    "--grep", "--ignored", "--lib", "--list", "--locked", "--maxfail", "--no-capture", "--no-color",
    "--no-default-features", "--no-fail-fast", "--no-header", "--nocapture", "--offline",
    "--package", "--quiet", "--release", "--run", "--runInBand", "--show-output", "--silent", "--tb",
    "--test", "--test-name-pattern", "--test-threads", "--testNamePattern", "--testPathPattern",
    "--tests", "--verbose", "--workspace",
];
/// In the name of a script, these words say that it changes files.
const WRITING_WORDS: &[&str] = &["fix", "format", "record", "snap", "update", "write"];

/// Returns the deciding rule, or why it does not cover these arguments. Returns `None` if no rule
/// applies.
pub fn judge(
    argv: &[String],
    defaults: &[String],
    operands: &Operands,
    may_write: bool,
) -> Option<Result<String, String>> {
    let mut refusal = None;
    for pattern in defaults
        .iter()
        .map(String::as_str)
        .chain(stacks::each(|stack| stack.allowed_tests).map(|test| &test[..]))
    {
        // The match is word for word: a star at the pattern's end does not take further arguments
        // here.
        let words: Vec<_> = pattern.trim_end_matches(" *").split_whitespace().collect();
        let Some((head, added)) = argv.split_at_checked(words.len()) else {
            continue;
        };
        let fits = |(word, argument): (&&str, &String)| {
            word.starts_with('-') == argument.starts_with('-')
                && matches(word, std::slice::from_ref(argument), Star::WithinArgument)
        };
        if !words.iter().zip(head).all(fits) {
            continue;
        }
        match check(head, added, operands, may_write) {
            Ok(()) => return Some(Ok(format!("the default allow list has \"{pattern}\""))),
            Err(why) => refusal = Some(Err(why)),
        }
    }
    refusal
}

fn check(
    head: &[String],
    added: &[String],
    operands: &Operands,
    may_write: bool,
) -> Result<(), String> {
    let program = head
        .first()
        .and_then(|it| it.rsplit('/').next())
        .unwrap_or_default();
    let has = |part: &str| head.iter().any(|word| word.contains(part));
    let is_test = has("test") || program == "rspec" || program == "phpunit";
    let only_judges = is_test || program == "cargo";
    if !may_write && (!only_judges || WRITING_WORDS.iter().any(|word| has(word))) {
        return Err("it may change files".to_owned());
    }
    if !added.is_empty() && !stacks::lists(|stack| stack.test_launchers, program) {
        return Err("it takes no further argument".to_owned());
    }
    let is_harmless = |option: &str| {
        HARMLESS_OPTIONS.contains(&option) || (program == "cargo" && ["-p", "-D"].contains(&option))
    };
    for argument in added {
        if argument.starts_with(['-', '@', '+']) {
            let (option, _) = argument.split_once('=').unwrap_or((argument, ""));
            if !is_harmless(option) {
                return Err(format!(
                    "{option} is not among the options that a model may add"
                ));
            }
        } else if argument.contains("://")
            || argument.starts_with("npm:")
            || argument.starts_with("jsr:")
        {
            return Err(format!("{argument} lies outside the repository"));
        }
    }
    let paths = head
        .iter()
        .skip(1)
        .chain(added)
        .filter(|word| !word.starts_with('-'));
    paths.into_iter().try_for_each(|path| operands.check(path))
}
