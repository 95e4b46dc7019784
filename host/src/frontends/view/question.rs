//! Asks a person to approve a step: shows all that it would do, then the question.

use super::plain::{self, is_yes, note};
use super::stream::Stream;
use super::{diff, keyboard};
use crate::base::Cancel;
use crate::base::escapes::{reveal, reveal_line, strip_escapes};
use crate::config::Answer;
use crate::effects::net::mcp::Expected;
use crate::gate::{Action, Choice, Consent, Exception, Question, ToolUse};

/// Asks at a terminal that no chat has taken over.
pub fn ask(question: &Question, cancel: &Cancel) -> Choice {
    let words = present(question);
    hints(question)
        .iter()
        .for_each(|hint| note(&Stream::Err.wrapped(hint, "")));
    if question.always.is_some() || matches!(question.step.action, Action::Exception(_)) {
        keyboard::discard_typed();
    }
    plain::ask(&words, choices(question), cancel)
        .map_or(Choice::Reject(None), |answer| choice(question, &answer))
}

/// Prints all that the step would do, and returns the words of the question.
pub fn present(question: &Question) -> String {
    let show = |text: &str| Stream::Err.write(&format!("\n{text}\n"));
    let reason = &question.reason;
    match &question.step.action {
        Action::Apply(patch) => {
            let explanation = strip_escapes(patch.explanation.trim());
            if !explanation.is_empty() {
                show(&Stream::Err.wrapped(&explanation, ""));
            }
            show(&diff::render(&patch.diff, Stream::Err, true));
            // The start of a long diff has scrolled away by now.
            if patch.files.len() > 1 || !Stream::Err.is_terminal() {
                show(&diff::counts(&patch.files).join("\n"));
            }
            "Apply this patch?".to_owned()
        }
        Action::RollBack {
            reason: Some(reason),
            ..
        } => {
            show(&strip_escapes(reason).replace('\n', "\n  "));
            "Roll the patch back?".to_owned()
        }
        Action::RollBack { patch, .. } => {
            show(&diff::render(&patch.diff, Stream::Err, true));
            "Revert with this patch?".to_owned()
        }
        Action::Run(command) if let Some(text) = command.shell_text() => {
            show(&format!("$ {}", reveal(text).replace('\n', "\n> ")));
            if question.is_only_unlisted {
                "Run this?".to_owned()
            } else {
                reveal_line(&format!("Run this ({reason})?"))
            }
        }
        Action::Run(command) => {
            let words = shlex::try_join(command.argv.iter().map(String::as_str))
                .unwrap_or_else(|_| command.argv.join(" "));
            let folder = Some(&command.directory).filter(|folder| !folder.is_root());
            let place = folder
                .map(|folder| format!(" in {folder}"))
                .unwrap_or_default();
            reveal_line(&format!("Run `{words}`{place} ({reason})?"))
        }
        Action::Tool(ToolUse::Call { tool, arguments }) => {
            show(&reveal(&format!("{arguments:#}")));
            reveal_line(&format!("Call {} with this ({reason})?", tool.offered))
        }
        Action::Tool(ToolUse::Question { server, text, .. }) => {
            let (about, asked) = text.rsplit_once('\n').unwrap_or(("", text));
            // The bar sets the server's words apart from ours.
            if !about.is_empty() {
                show(&format!("│ {}", reveal(about).replace('\n', "\n│ ")));
            }
            reveal_line(&format!("The MCP server {server} asks: {asked}"))
        }
        Action::Commit {
            shown_message: Some(message),
        } => {
            show(&reveal(message));
            "Commit with this message?".to_owned()
        }
        Action::Overwrite { path, .. } => reveal_line(&format!(
            "The command is about to change {path}. `undo` could not bring it back, since {reason}. Let it?"
        )),
        Action::Exception(exception) => {
            if let Exception::Outside(text) = exception {
                show(&format!("$ {}", reveal(text).replace('\n', "\n> ")));
            }
            reveal_line(&format!("Let {exception} ({reason})?"))
        }
        _ => format!("Go ahead ({reason})?"),
    }
}

/// What the answers beyond yes and no do.
pub fn hints(question: &Question) -> Vec<String> {
    let Some(consent) = &question.always else {
        return Vec::new();
    };
    let kind = match (consent, &question.step.action) {
        (Consent::Commands(patterns), Action::Run(command)) if matches!(&patterns[..], [only] if command.shell_text() == Some(only)) => {
            Consent::Text(patterns.concat())
        }
        _ => consent.clone(),
    };
    let always = reveal_line(&format!(
        "a: always allow {kind} in this chat. k: keep that for this repository. Other words go to the model."
    ));
    let switch =
        (question.switches_to).map(|mode| format!("A yes also switches this chat to {mode} mode."));
    [always].into_iter().chain(switch).collect()
}

pub fn choices(question: &Question) -> &'static str {
    match (question.always.is_some(), is_yes_by_default(question)) {
        _ if expects_words(question) => "",
        (true, true) => "[Y/a/n]",
        (true, false) => "[y/a/N]",
        (false, true) => "[Y/n]",
        (false, false) => "[y/N]",
    }
}

pub fn choice(question: &Question, answer: &str) -> Choice {
    match answer.trim().to_lowercase().as_str() {
        "" if is_yes_by_default(question) => Choice::Once,
        _ if expects_words(question) => Choice::Reject(Some(answer.trim().to_owned())),
        word if is_yes(word) => Choice::Once,
        _ if question.always.is_none() => Choice::Reject(None),
        "" | "n" | "no" => Choice::Reject(None),
        "a" | "always" => Choice::Always,
        "k" | "keep" => Choice::Keep,
        _ => Choice::Reject(Some(answer.trim().to_owned())),
    }
}

/// Whether the answer is the value of a field in a server's form.
fn expects_words(question: &Question) -> bool {
    matches!(
        question.step.action,
        Action::Tool(ToolUse::Question {
            expects: Expected::Words,
            ..
        })
    )
}

/// Enter alone never switches the mode, whatever default a rule names.
fn is_yes_by_default(question: &Question) -> bool {
    question.default == Answer::Approve && question.switches_to.is_none()
}
