//! Asks a person to approve a step: shows all that it would do, then the question.

use super::plain::{self, confirm, is_yes, note};
use super::stream::Stream;
use super::{diff, keyboard};
use crate::base::Cancel;
use crate::base::escapes::{reveal, reveal_line, strip_escapes};
use crate::config::Answer;
use crate::gate::{Action, Choice, Consent, Exception, Question, ToolUse};

pub fn ask(question: &Question, cancel: &Cancel) -> Choice {
    let show = |text: &str| Stream::Err.write(&format!("\n{text}\n"));
    let reason = &question.reason;
    let words = match &question.step.action {
        Action::Apply(patch) => {
            let explanation = strip_escapes(patch.explanation.trim());
            if !explanation.is_empty() {
                show(&Stream::Err.wrapped(&explanation, ""));
            }
            show(&diff::render(&patch.diff, Stream::Err, true));
            show(&diff::counts(&patch.files).join("\n"));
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
            show(&(diff::render(&patch.diff, Stream::Err, true) + "\n"));
            "Revert with this patch?".to_owned()
        }
        Action::Run(command) if let Some(text) = command.shell_text() => {
            show(&format!("$ {}\n", reveal(text).replace('\n', "\n> ")));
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
            show(&reveal(&format!("{arguments:#}\n")));
            reveal_line(&format!("Call {} with this ({reason})?", tool.offered))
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
                show(&format!("$ {}\n", reveal(text).replace('\n', "\n> ")));
            }
            keyboard::discard_typed();
            reveal_line(&format!("Let {exception} ({reason})?"))
        }
        _ => format!("Go ahead ({reason})?"),
    };
    match &question.always {
        Some(consent) => ask_in_conversation(&words, question, consent, cancel),
        None if confirm(&words, question.default == Answer::Approve, cancel) => Choice::Once,
        None => Choice::Reject(None),
    }
}

/// Enter alone never switches the mode, whatever default a rule names.
fn ask_in_conversation(
    words: &str,
    question: &Question,
    consent: &Consent,
    cancel: &Cancel,
) -> Choice {
    let hint = |text: String| note(&Stream::Err.wrapped(&reveal(&text), ""));
    let kind = match (consent, &question.step.action) {
        (Consent::Commands(patterns), Action::Run(command)) if matches!(&patterns[..], [only] if command.shell_text() == Some(only)) => {
            Consent::Text(patterns.concat())
        }
        _ => consent.clone(),
    };
    hint(format!(
        "a: always allow {kind}. Other words go to the model."
    ));
    if let Some(mode) = question.switches_to {
        hint(format!("A yes also switches this chat to {mode} mode."));
    }
    let by_default = question.default == Answer::Approve && question.switches_to.is_none();
    let choices = if by_default { "[Y/a/n]" } else { "[y/a/N]" };
    keyboard::discard_typed();
    let Some(answer) = plain::ask(words, choices, cancel) else {
        return Choice::Reject(None);
    };
    match answer.to_lowercase().as_str() {
        "" if by_default => Choice::Once,
        "" | "n" | "no" => Choice::Reject(None),
        "a" | "always" => Choice::Always,
        word if is_yes(word) => Choice::Once,
        _ => Choice::Reject(Some(answer)),
    }
}
