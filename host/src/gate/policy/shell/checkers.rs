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
    "--tests", "--verbose", "--workspace", "--max-warnings", "--no-fix", "--noEmit", "--pretty", "--strict", "--lf", "--ff",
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
    match judge_direct_call(argv, operands, may_write) {
        Some(Err(_)) | None if refusal.is_some() => refusal,
        direct => direct,
    }
}

/// Judges a test runner, a type checker or a linter that is called by its name, or through a launcher.
fn judge_direct_call(
    argv: &[String],
    operands: &Operands,
    may_write: bool,
) -> Option<Result<String, String>> {
    let after = |words: &[String], start: &str| {
        let start = Vec::from_iter(start.split(' '));
        words
            .get(..start.len())
            .is_some_and(|it| it == &start[..])
            .then_some(start.len())
    };
    let launcher = stacks::each(|it| it.tool_launchers)
        .filter_map(|it| after(argv, it))
        .max()
        .unwrap_or(0);
    let mut words = argv[launcher..].to_vec();
    let program = words.first_mut()?;
    if let Some(name) = ["node_modules/.bin/", ".venv/bin/", "venv/bin/"]
        .iter()
        .find_map(|it| program.trim_start_matches("./").strip_prefix(it))
    {
        *program = name.to_owned();
    }
    let find = |list| {
        stacks::each(list)
            .filter_map(|it: &&str| Some((after(&words, it)?, *it)))
            .max()
    };
    let (is_linter, (length, tool)) = find(|it| it.linters)
        .map(|it| (true, it))
        .or(find(|it| it.test_runners).map(|it| (false, it)))?;
    // Settings can make a linter rewrite files, and uv may install.
    if !may_write && (is_linter || argv[0] == "uv") {
        return Some(Err("it may change files".to_owned()));
    }
    Some(
        check_added(&words[0], &words[length..], operands)
            .map(|()| format!("`{tool}` only checks")),
    )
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
    head.iter()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .try_for_each(|path| operands.check(path))?;
    check_added(program, added, operands)
}

fn check_added(program: &str, added: &[String], operands: &Operands) -> Result<(), String> {
    let is_harmless = |option: &str| {
        HARMLESS_OPTIONS.contains(&option)
            || [("cargo", "-p"), ("cargo", "-D"), ("tsc", "-p")].contains(&(program, option))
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
    let paths = added.iter().filter(|word| !word.starts_with('-'));
    paths.into_iter().try_for_each(|path| operands.check(path))
}
