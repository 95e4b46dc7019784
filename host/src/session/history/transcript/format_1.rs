//! Converts what releases 1.0 and 1.1 stored: a chat's file of format 1, and the one-shot runs that
//! were kept for `--continue` in a file of their own.

use serde::Deserialize;

use super::record::{Entry, Record, StoredMessage, TurnEnd};
use crate::effects::tree::journal::PastRun;

/// The file of the one-shot runs, in the workspace's state folder.
pub const RUNS_FILE: &str = "conversation.json";

#[derive(Deserialize)]
pub struct Runs {
    turns: Vec<OldTurn>,
}

#[derive(Deserialize)]
struct OldTurn {
    goal: String,
    /// The answer and the diff.
    reply: String,
    /// The outcome and the checks.
    result: String,
    /// The id in the journal. Release 1.0 stored none, so the goal has to find the run there.
    run: Option<String>,
}

/// Format 1 has a bare record on each line, and the host's notices as user messages between turns.
pub fn convert_records(records: Vec<Record>) -> Vec<Entry> {
    let mut is_in_turn = false;
    in_a_row(records.into_iter().map(|record| match record {
        Record::Message(StoredMessage::User(text)) if !is_in_turn => Record::Notice(text),
        Record::Prompt(_) | Record::Ended(_) => {
            is_in_turn = matches!(record, Record::Prompt(_));
            record
        }
        other => other,
    }))
}

impl Runs {
    pub fn first_goal(&self) -> &str {
        self.turns.first().map_or("", |turn| &turn.goal)
    }

    pub fn convert(self, journal: &[PastRun]) -> Vec<Entry> {
        in_a_row(self.turns.into_iter().flat_map(|turn| {
            let by_goal = || Some(journal.iter().find(|run| run.goal == turn.goal)?.id.clone());
            let end = TurnEnd {
                run: turn.run.or_else(by_goal),
                ..TurnEnd::default()
            };
            [
                Record::Prompt(turn.goal.clone()),
                Record::Message(StoredMessage::User(turn.goal)),
                Record::Message(StoredMessage::Assistant {
                    text: turn.reply,
                    calls: Vec::new(),
                    state: None,
                }),
                Record::Ended(end),
                Record::Notice(format!("[From brass-agent, not the user: {}]", turn.result)),
            ]
        }))
    }
}

fn in_a_row(records: impl Iterator<Item = Record>) -> Vec<Entry> {
    let entry = |(record, id)| Entry::new(id, (id > 1).then(|| id - 1), record);
    records.zip(1..).map(entry).collect()
}
