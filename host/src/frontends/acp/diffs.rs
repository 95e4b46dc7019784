//! A patch as the content of a tool call, within what one line of the protocol holds.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;

use super::rpc::MAX_LINE_BYTES;
use crate::base::counted;
use crate::edit::compare;
use crate::gate::Edit;

/// JSON takes up to six bytes for one, and the rest of the message needs room too.
const MAX_BYTES: usize = MAX_LINE_BYTES / 8;
const CONTEXT_LINES: usize = 3;

/// Whole files, or if those are too large, each change with the lines around it. `place` makes a path
/// absolute.
pub fn of(edits: &[Edit], place: impl Fn(&str) -> PathBuf) -> Vec<acp::ToolCallContent> {
    let diff = |edit: &Edit, old: Option<String>, new: Option<String>| {
        acp::Diff::new(place(&edit.path), new.unwrap_or_default()).old_text(old)
    };
    let whole = |edit: &Edit| diff(edit, edit.old.clone(), edit.new.clone());
    let mut diffs = Vec::from_iter(edits.iter().map(whole));
    if diffs.iter().map(size).sum::<usize>() > MAX_BYTES {
        let parts = |edit: &Edit| match edit.old.as_ref().zip(edit.new.as_ref()) {
            Some((old, new)) => (changes(old, new).into_iter())
                .map(|(old, new)| diff(edit, Some(old), Some(new)))
                .collect(),
            None => vec![whole(edit)],
        };
        diffs = edits.iter().flat_map(parts).collect();
    }
    let (count, mut room) = (diffs.len(), MAX_BYTES);
    diffs.retain(|diff| (room.checked_sub(size(diff)).map(|left| room = left)).is_some());
    let note = (count > diffs.len()).then(|| {
        let hidden = counted(count - diffs.len(), "change");
        format!("This patch is too large to show whole. Not shown: {hidden}.").into()
    });
    diffs.into_iter().map(Into::into).chain(note).collect()
}

fn size(diff: &acp::Diff) -> usize {
    let old = diff.old_text.as_ref().map_or(0, String::len);
    diff.path.as_os_str().len() + old + diff.new_text.len()
}

/// Each changed place, before and after. Its context stops at the neighbouring change.
fn changes(old: &str, new: &str) -> Vec<(String, String)> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let found = compare(&old, &new);
    let mut last_end = 0;
    let mut changes = Vec::new();
    for (index, change) in found.iter().enumerate() {
        let next_start = found.get(index + 1).map_or(old.len(), |it| it.old.start);
        let before = CONTEXT_LINES.min(change.old.start - last_end);
        let after = CONTEXT_LINES.min(next_start - change.old.end);
        changes.push((
            old[change.old.start - before..change.old.end + after].concat(),
            new[change.new.start - before..change.new.end + after].concat(),
        ));
        last_end = change.old.end;
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_has_its_context_and_none_of_its_neighbour() {
        let shown = changes("a\nb\nc\nd\ne\nf\ng\nh", "a\nb\nc\nd\nE\nf\nh");
        let shown = Vec::from_iter(shown.iter().map(|(old, new)| [old.as_str(), new.as_str()]));
        assert_eq!(
            shown,
            [["b\nc\nd\ne\nf\n", "b\nc\nd\nE\nf\n"], ["f\ng\nh", "f\nh"]]
        );
    }
}
