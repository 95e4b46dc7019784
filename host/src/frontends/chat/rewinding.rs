//! The dialogues of `/rewind` and `/review`.

use anyhow::{Result, bail};

use super::Chat;
use super::menu::one_line;
use super::screen::Dialog;
use super::terminal::Terminal;
use crate::base::{counted, first_few};
use crate::frontends::view::plain::say_diff;
use crate::frontends::view::{self, undo};
use crate::session::{Declined, PastTurn, Review, RewindPreview, Rewound, SessionCommand};

const LISTED_TURNS: usize = 20;

impl Chat<'_> {
    pub(super) fn rewind(&mut self, count: Option<usize>) -> Result<()> {
        if let Some(count) = count {
            let preview = self.request(SessionCommand::PreviewRewind(count))?;
            return self.show(preview);
        }
        let turns = self.session.turns();
        list(&turns);
        view::note(if turns.is_empty() {
            "There is no turn to go back to."
        } else {
            "/rewind N goes back to just before the turn with that number."
        });
        Ok(())
    }

    /// It asks even with `--yes`, since a wrong number is easily typed.
    pub(super) fn confirm_rewind(&mut self, preview: &RewindPreview) -> Result<()> {
        list(&preview.turns);
        if let Some(patch) = &preview.patch {
            view::say("");
            say_diff(&patch.diff);
        }
        if !preview.other_files.is_empty() {
            view::say_wrapped(&format!(
                "\nAlso restored, unless changed since: {}",
                first_few(&preview.other_files, 20)
            ));
        }
        if preview.forgotten > 0 {
            view::warning(&format!(
                "the journal no longer has the changes of {}, so those stay.",
                counted(preview.forgotten, "turn")
            ));
        }
        let count = preview.turns.len();
        if !self
            .screen
            .confirm(&format!("Go back {}?", counted(count, "turn")))
        {
            bail!(Declined);
        }
        let rewound = self.request(SessionCommand::Rewind(count))?;
        self.show(rewound)
    }

    pub(super) fn show_rewound(&mut self, rewound: &Rewound) {
        view::say("");
        for restored in &rewound.restored {
            undo::print(&Vec::from_iter(undo::describe_restored(restored)));
        }
        undo::print(&Vec::from_iter(
            rewound
                .commits
                .iter()
                .map(|commit| undo::commit_stays(commit)),
        ));
        let copy = rewound
            .copy
            .as_ref()
            .map(|id| format!(" `brass-agent chat --resume {id}` has what was rewound."));
        let redo = if rewound.restored.is_empty() {
            ""
        } else {
            " /redo brings back its files, a turn at a time."
        };
        view::say_wrapped(&format!(
            "The conversation is back before that message.{}{redo}",
            copy.unwrap_or_default()
        ));
        self.screen
            .input
            .put_back(super::Message::new(&rewound.prompt));
        self.estimate_context();
    }

    pub(super) fn review(&mut self, mut review: Review) -> Result<()> {
        let (count, mut at) = (review.hunks.len(), 0);
        while let Some(hunk) = review.hunks.get_mut(at) {
            view::say("");
            say_diff(&hunk.diff);
            let hint = "n drops it, b goes back, q keeps the rest. Esc changes nothing.".to_owned();
            let dialog = Dialog::question(
                &format!("Keep hunk {} of {count}?", at + 1),
                "[Y/n/b/q]",
                vec![hint],
            );
            let answer = self
                .screen
                .ask(dialog)
                .ok_or(Declined)?
                .text
                .trim()
                .to_lowercase();
            match answer.as_str() {
                "" | "y" | "yes" | "k" | "keep" => hunk.is_dropped = false,
                "n" | "no" | "d" | "drop" => hunk.is_dropped = true,
                "q" => break,
                other => {
                    at = at.saturating_sub((other == "b").into());
                    continue;
                }
            }
            view::note(if hunk.is_dropped { "dropped" } else { "kept" });
            at += 1;
        }
        if review.hunks.iter().all(|hunk| !hunk.is_dropped) {
            view::say("\nAll of the change stays.");
            return Ok(());
        }
        let verdict = self.request(SessionCommand::Drop(
            review,
            Box::new(self.template.clone()),
        ))?;
        self.show(verdict)
    }
}

/// Each turn has the number of turns that going back to it takes.
fn list(turns: &[PastTurn]) {
    for (back, turn) in turns.iter().rev().enumerate().take(LISTED_TURNS).rev() {
        let outcome = turn
            .outcome
            .map(|outcome| format!("  ({outcome})"))
            .unwrap_or_default();
        let (prompt, room) = (
            one_line(&turn.prompt),
            Terminal::size().0.saturating_sub(outcome.len() + 6).max(8),
        );
        view::say(&format!(
            "{:3}  {}{outcome}",
            back + 1,
            console::truncate_str(&prompt, room, "…")
        ));
    }
}
