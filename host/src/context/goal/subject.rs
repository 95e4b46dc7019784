//! Tells the messages of a conversation for which code would only be a cost.

use crate::context::syntax::words::is_camel_case;

#[rustfmt::skip]
const FILLERS: &[&str] = &["please", "can", "could", "would", "you", "now", "then", "also", "and", "let's", "just", "ok", "okay"];
/// A message that opens with one of these is about the conversation, git or a process.
#[rustfmt::skip]
const OPENINGS: &[&str] = &[
    "hi", "hello", "hey", "thanks", "thank", "yes", "no", "continue", "go", "git", "commit", "amend", "rebase", "stash",
    "checkout", "cherry-pick", "squash", "run", "rerun", "start", "restart", "stop", "install", "undo",
];
/// So is one that opens with one of these, if it also has one of the [`GIT_WORDS`].
#[rustfmt::skip]
const UNSURE_OPENINGS: &[&str] = &["switch", "merge", "push", "pull", "fetch", "tag", "check", "create", "delete", "revert", "show", "what", "which", "what's"];
#[rustfmt::skip]
const GIT_WORDS: &[&str] = &["branch", "branches", "main", "master", "origin", "upstream", "remote", "commit", "commits", "git", "status"];
/// A longer message says more than its opening.
const MAX_WORDS: usize = 16;

/// A wrong "no" costs the model one search.
pub fn is_about_code(message: &str) -> bool {
    let is_code = |word: &str| word.contains(['`', '_', '(']) || is_camel_case(word);
    let lower_case = message.to_lowercase();
    let words = lower_case
        .split_whitespace()
        .map(|word| word.trim_matches([',', '.', '!', '?', ':']));
    let words = Vec::from_iter(words.skip_while(|word| FILLERS.contains(word)));
    let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
    let is_chore = words.first().is_none_or(|first| {
        OPENINGS.contains(first) || (UNSURE_OPENINGS.contains(first) && has(GIT_WORDS))
    });
    !is_chore
        || words.len() > MAX_WORDS
        || has(&["fix", "bug", "function", "code", "why"])
        || message.split_whitespace().any(is_code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chores_need_no_code() {
        for message in [
            "Switch to main",
            "please commit this",
            "thanks!",
            "ok",
            "start the dev server",
            "which branch am I on?",
        ] {
            assert!(!is_about_code(message), "{message}");
        }
        for message in [
            "switch the parser to streaming",
            "the login page is blank",
            "run parseArgs on empty input",
            "run the tests and fix them",
        ] {
            assert!(is_about_code(message), "{message}");
        }
    }
}
