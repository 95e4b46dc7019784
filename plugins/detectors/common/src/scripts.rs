//! Named scripts, as package.json and deno.json keep them: which are checks, and which call which.

use brass_agent_sdk::detector::{CommandKind, Request};

use crate::{glob_matches, owned};

const TEST_NAMES: [&str; 3] = ["test", "test:ci", "test:unit"];
const TYPECHECK_NAMES: [&str; 5] = ["typecheck", "type-check", "check-types", "tsc", "check"];
const LINT_NAMES: [&str; 2] = ["lint", "lint:ci"];
const HEALTH_SEGMENTS: [&str; 6] = ["check", "doctor", "health", "verify", "validate", "ci"];
pub(crate) const SHIPPING_WORDS: [&str; 3] = ["deploy", "publish", "release"];
/// A script with one of these words in its name never ends, or rewrites the files that it should
/// check.
const UNFIT_WORDS: [&str; 3] = ["watch", "fix", "write"];
const PLACEHOLDER_PHRASES: [&str; 6] = [
    "no test",
    "no unit test",
    "not implemented",
    "tests yet",
    "todo",
    "not specified",
];
/// Programs that take the name of a script.
const RUNNERS: [&str; 15] = [
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "deno",
    "--run",
    "nr",
    "run-s",
    "run-p",
    "npm-run-all",
    "npm-run-all2",
    "concurrently",
    "turbo",
    "lerna",
    "nx",
];

/// Script names and texts, in the manifest's order.
#[derive(Default)]
pub struct Scripts(pub Vec<(String, String)>);

/// The names to try for a test script, best first.
pub fn test_names(request: &Request) -> Vec<String> {
    request
        .test_script_names
        .clone()
        .unwrap_or_else(|| owned(&TEST_NAMES))
}

impl Scripts {
    /// The scripts that can serve as checks, best first within each kind.
    pub fn checks(&self, test_names: &[String]) -> Vec<(CommandKind, &str)> {
        let health = self.names().filter(|name| self.is_health_check(name));
        let candidates = (test_names
            .iter()
            .map(|name| (CommandKind::Test, name.as_str())))
        .chain(health.map(|name| (CommandKind::Health, name)))
        .chain(TYPECHECK_NAMES.map(|name| (CommandKind::Typecheck, name)))
        .chain(LINT_NAMES.map(|name| (CommandKind::Lint, name)));
        candidates
            .filter_map(|(kind, name)| Some((kind, self.usable(name)?)))
            .collect()
    }

    /// Returns the script's name if it exists, does something, and is safe to run without asking.
    pub fn usable(&self, name: &str) -> Option<&str> {
        let (name, text) = self.entry(name)?;
        let is_one_argument = !name.starts_with('-') && !name.contains(char::is_whitespace);
        (is_one_argument && !has_word(name, &SHIPPING_WORDS) && !is_placeholder(text))
            .then_some(name)
    }

    /// A script, its hooks, and every script that it calls directly or indirectly.
    pub fn closure(&self, name: &str) -> Vec<(&str, &str)> {
        let mut reached: Vec<_> = self.entry(name).into_iter().collect();
        let mut next = 0;
        while let Some(&(caller, text)) = reached.get(next) {
            next += 1;
            let steps = steps(text);
            for (name, text) in &self.0 {
                let is_hook = ["pre", "post"]
                    .iter()
                    .any(|hook| name.strip_prefix(hook) == Some(caller));
                if (is_hook || steps.iter().any(|step| calls(step, name)))
                    && !reached.iter().any(|(known, _)| known == name)
                {
                    reached.push((name, text));
                }
            }
        }
        reached
    }

    /// Every script's name.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    fn entry(&self, wanted: &str) -> Option<(&str, &str)> {
        let (name, text) = self.0.iter().find(|(name, _)| name == wanted)?;
        Some((name, text))
    }

    /// The name is only a guess at what a health script does, so what it calls counts too.
    fn is_health_check(&self, name: &str) -> bool {
        name.split(':')
            .any(|segment| HEALTH_SEGMENTS.contains(&segment))
            && !has_word(name, &UNFIT_WORDS)
            && !self
                .closure(name)
                .iter()
                .any(|(called, _)| has_word(called, &SHIPPING_WORDS))
    }
}

/// Splits a shell line into simple commands, each as unquoted words. The split is approximate, which
/// is safe because the result is never run.
pub fn steps(script: &str) -> Vec<Vec<&str>> {
    let mut steps = Vec::new();
    let mut step = Vec::new();
    let mut quote = None;
    let mut start = 0;
    for (at, character) in script.char_indices().chain([(script.len(), '\n')]) {
        let ends_step = "&|;()\n".contains(character) && (quote.is_none() || at == script.len());
        let is_quote = matches!(character, '"' | '\'');
        if is_quote && quote.is_none_or(|open| open == character) {
            quote = quote.xor(Some(character));
        }
        if ends_step || is_quote || character.is_whitespace() {
            step.extend(
                Some(script[start..at].trim_end_matches('\\')).filter(|word| !word.is_empty()),
            );
            start = at + character.len_utf8();
        }
        if ends_step && !step.is_empty() {
            steps.push(std::mem::take(&mut step));
        }
    }
    steps
}

/// Whether a step hands `name` to a script runner, as in `npm run name` or `run-s "na*"`.
pub fn calls(step: &[&str], name: &str) -> bool {
    let mut arguments = step.iter().skip_while(|word| !RUNNERS.contains(word));
    let Some(mut previous) = arguments.next() else {
        return false;
    };
    arguments.any(|word| {
        let is_filter = matches!(*std::mem::replace(&mut previous, word), "--filter" | "-F");
        let prefixes = ["npm:", "pnpm:", "yarn:", "bun:", "--target=", "--targets="];
        let bare = prefixes
            .iter()
            .find_map(|prefix| word.strip_prefix(prefix))
            .unwrap_or(word);
        !is_filter && (bare == name || bare.contains('*') && glob_matches(bare, name))
    })
}

/// An empty script, or one that only says that there are no tests.
fn is_placeholder(script: &str) -> bool {
    let lower = script.to_ascii_lowercase();
    let steps = steps(&lower);
    let is_idle = |step: &Vec<&str>| {
        matches!(
            step.first(),
            Some(&("echo" | "printf" | "exit" | "true" | "false" | ":" | "1" | "2"))
        )
    };
    steps.is_empty()
        || steps.iter().all(is_idle)
            && PLACEHOLDER_PHRASES
                .iter()
                .any(|phrase| lower.contains(phrase))
}

pub(crate) fn has_word(name: &str, words: &[&str]) -> bool {
    name.split(|character: char| !character.is_ascii_alphanumeric())
        .any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scripts(pairs: &[(&str, &str)]) -> Scripts {
        Scripts(
            pairs
                .iter()
                .map(|&(name, text)| (name.into(), text.into()))
                .collect(),
        )
    }

    #[test]
    fn placeholders_are_told_from_real_scripts() {
        for placeholder in [
            r#"echo "Error: no test specified" && exit 1"#,
            "echo 'No Tests (yet); sorry'; exit 0",
            r#"echo \"Error: no test specified\" 1>&2 && exit   1"#,
            "echo TODO",
            "  ",
        ] {
            assert!(is_placeholder(placeholder), "{placeholder}");
        }
        for real in [
            "echo 'no test specified' && jest",
            "jest || (echo no tests; exit 1)",
            "exit 1",
        ] {
            assert!(!is_placeholder(real), "{real}");
        }
    }

    #[test]
    fn a_health_script_neither_ships_nor_watches() {
        let scripts = scripts(&[
            ("Deploy-prod:ci", "x"),
            ("ci", "npm run ship"),
            ("ship", "yarn release"),
            ("release", "x"),
            ("check:watch", "x"),
            ("checkout", "x"),
            ("--eval:ci", "x"),
            ("z:doctor", "x"),
            ("a:verify", "x"),
        ]);
        let health = ["z:doctor", "a:verify"].map(|name| (CommandKind::Health, name));
        assert_eq!(scripts.checks(&[]), health);
    }

    #[test]
    fn a_closure_follows_hooks_calls_and_globs_and_survives_a_cycle() {
        let scripts = scripts(&[
            ("test", r#"run-s "unit:*" && vitest build"#),
            ("pretest", "concurrently npm:codegen"),
            ("unit:a", "npm test"),
            ("codegen", "x"),
            ("build", "x"),
        ]);
        let names: Vec<_> = scripts
            .closure("test")
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        assert_eq!(names, ["test", "pretest", "unit:a", "codegen"]);
    }
}
