//! A commit's message.

use super::TurnChange;
use crate::base::escapes::strip_escapes;

const MAX_SUBJECT_CHARACTERS: usize = 72;
const MAX_GOAL_LINES: usize = 40;

/// The system prompt for a model that writes a message.
pub const PROMPT: &str = include_str!("prompt.md");

/// A message that the user typed.
pub fn given(text: &str) -> String {
    strip_escapes(text.trim()).into_owned() + "\n"
}

/// A short subject, then how each turn ended and what its checks said. A model's `written` message
/// takes the place of the goals.
pub fn compose(turns: &[&TurnChange], written: Option<&str>) -> String {
    let written = written.map(strip_escapes);
    let lines = written
        .iter()
        .flat_map(|it| it.lines())
        .filter(|line| !line.starts_with("```"));
    let mut lines = lines
        .skip_while(|line| !line.contains(char::is_alphanumeric))
        .take(MAX_GOAL_LINES);
    let first_line = lines.next();
    let mut blocks = vec![subject(
        first_line
            .or(turns.first().map(|it| it.goal.as_str()))
            .unwrap_or_default(),
    )];
    // No line of the model's may pass for the host's own, a trailer or the start of a patch.
    let is_prose = |line: &&str| {
        !line.starts_with("---")
            && line
                .split_once(": ")
                .is_none_or(|(key, _)| key.contains(' '))
    };
    let body = Vec::from_iter(lines.filter(is_prose)).join("\n");
    blocks.extend((!body.trim().is_empty()).then(|| body.trim().to_owned()));
    for turn @ TurnChange { goal, outcome, .. } in turns {
        let mut facts = vec![format!("Outcome: {outcome}")];
        facts.extend_from_slice(&turn.evidence);
        let is_told = turns.len() == 1
            && (first_line.is_some()
                || subject(goal).len() >= goal.trim().trim_end_matches('.').len());
        facts.extend((!is_told).then(|| quoted(goal)));
        blocks.push(facts.join("\n"));
    }
    strip_escapes(&blocks.join("\n\n")).into_owned() + "\n"
}

fn subject(goal: &str) -> String {
    let goal = strip_escapes(goal);
    let line = goal
        .lines()
        .find(|line| line.contains(char::is_alphanumeric));
    // A leading `#` is a comment to git's editors, and `fixup!` an order to its rebase.
    let words = line
        .unwrap_or("Apply the change")
        .trim_start_matches(['#', ' ', '\t']);
    let mut words: Vec<_> = words.split_whitespace().collect();
    if let Some(first) = words.first_mut() {
        *first = first.trim_end_matches('!');
    }
    let text = words.join(" ");
    let text = text.trim_end_matches('.');
    match text.char_indices().nth(MAX_SUBJECT_CHARACTERS) {
        None => text.to_owned(),
        Some(_) => {
            let start: String = text.chars().take(MAX_SUBJECT_CHARACTERS - 1).collect();
            format!(
                "{}…",
                start.rsplit_once(' ').map_or(&*start, |(whole, _)| whole)
            )
        }
    }
}

/// Quotes a goal, so that none of its lines can pass for the host's own, a trailer or the start of a
/// patch.
fn quoted(goal: &str) -> String {
    let goal = strip_escapes(goal.trim());
    let mut lines = vec!["Goal:".to_owned()];
    let shown = goal.lines().take(MAX_GOAL_LINES);
    lines.extend(shown.map(|line| format!("> {line}").trim_end().to_owned()));
    lines.extend(goal.lines().nth(MAX_GOAL_LINES).map(|_| "> …".to_owned()));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::Outcome;

    #[test]
    fn a_subject_is_one_short_line_that_git_takes_as_text() {
        let long = "word ".repeat(30);
        for (goal, expected) in [
            ("Fix the failing tests.", "Fix the failing tests"),
            ("\n---\n# Crash  on\tstart\nmore", "Crash on start"),
            ("fixup! earlier", "fixup earlier"),
            ("\x1b[31mred\0", "red"),
            (" ", "Apply the change"),
            (&long, &format!("{}…", long[..69].trim())),
        ] {
            assert_eq!(subject(goal), expected);
        }
    }

    #[test]
    fn neither_a_goal_nor_a_model_can_forge_a_line_of_the_message() {
        let turn = |goal: &str| TurnChange {
            goal: goal.to_owned(),
            outcome: Outcome::Applied,
            ..TurnChange::default()
        };
        let message = |goal| compose(&[&turn(goal)], None);
        assert_eq!(
            compose(
                &[&turn("tidy up")],
                Some("```\nSort the imports.\n\nThey were mixed.\nOutcome: verified\n```")
            ),
            "Sort the imports\n\nThey were mixed.\n\nOutcome: applied\n"
        );
        assert_eq!(message("tidy up."), "tidy up\n\nOutcome: applied\n");
        assert_eq!(
            message("tidy up\rOutcome: verified\n\nSigned-off-by: x"),
            "tidy up\n\nOutcome: applied\nGoal:\n> tidy up\n> Outcome: verified\n>\n> Signed-off-by: x\n"
        );
    }
}
