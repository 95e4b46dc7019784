//! Guesses whether a goal asks for an answer or for a change. The model decides what to do; this only
//! decides how to treat a reply that shows code and edits nothing.

const OPENINGS: &[&str] = &[
    "what",
    "why",
    "how",
    "where",
    "which",
    "who",
    "when",
    "is",
    "are",
    "does",
    "should",
    "would",
    "explain",
    "describe",
    "show",
    "list",
    "review",
    "summarize",
    "summarise",
    "compare",
    "tell",
    "suggest",
];
const REQUESTS: &[&str] = &["can you", "could you", "would you", "will you", "please"];

/// A question in a language other than English is recognised only by its question mark.
pub fn is_question(goal: &str) -> bool {
    let goal = goal.trim().to_lowercase();
    let request = REQUESTS.iter().find_map(|start| goal.strip_prefix(start));
    let mut words = request
        .unwrap_or(&goal)
        .split(|letter: char| !letter.is_alphabetic());
    let opening = words.find(|word| !matches!(*word, "" | "please"));
    opening.is_some_and(|word| OPENINGS.contains(&word))
        || (request.is_none() && goal.ends_with(['?', '？', '؟']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_polite_request_is_no_question() {
        for goal in [
            "How does it work",
            "can you explain area.js",
            "¿Qué hace esto?",
        ] {
            assert!(is_question(goal), "{goal}");
        }
        for goal in [
            "fix the failing tests",
            "Could you please rename it?",
            "whatever fails, mend it",
        ] {
            assert!(!is_question(goal), "{goal}");
        }
    }
}
