//! Removes a model's reasoning from its reply, where the server has left it in. Drafts in the
//! reasoning are not edits.

use super::BOM;

/// The markers that open and close reasoning in the chat templates of open models.
const MARKERS: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("<longcat_think>", "</longcat_think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final"),
    ("<|start|>assistant<|channel|>analysis", "<|channel|>final"),
    // The same channels, from a server that drops special tokens.
    ("assistantanalysis", "assistantfinal"),
    ("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),
    ("Here is my thought process:", "Here is my response:"),
];

/// The markers that the same templates put around the answer.
const WRAPPERS: &[(&str, &[&str])] = &[
    ("<|message|>", &["<|return|>", "<|end|>"]),
    ("<|START_RESPONSE|>", &["<|END_RESPONSE|>"]),
    ("<|begin_of_solution|>", &["<|end_of_solution|>"]),
    ("<answer>", &["</answer>"]),
    ("", &["[END FINAL RESPONSE]"]),
];

/// Returns `None` when the reasoning never ends.
pub fn remove(reply: &str) -> Option<String> {
    let reply = reply.strip_prefix(BOM).unwrap_or(reply);
    let present = MARKERS.iter().copied();
    let present: Vec<_> = present
        .filter(|(open, close)| reply.contains(close) || (is_token(open) && reply.contains(open)))
        .collect();
    let mut rest = after_lone_close(reply, &present).unwrap_or(reply);
    let mut kept = String::new();
    while let Some((at, (open, close))) = next_opening(rest, &present) {
        kept.push_str(&rest[..at]);
        let inside = &rest[at..].trim_start()[open.len()..];
        let first = inside.find(close)?;
        let is_quoted =
            inside[..first].ends_with('`') && inside[first + close.len()..].starts_with('`');
        let end = is_quoted.then(|| find_in_prose(inside, close)).flatten();
        rest = inside[end.unwrap_or(first) + close.len()..].trim_start();
    }
    if rest.len() == reply.len() {
        return Some(reply.to_owned());
    }
    Some(kept + unwrapped(rest))
}

/// A sentence that opens reasoning is ordinary prose unless its counterpart follows.
fn is_token(marker: &str) -> bool {
    !marker.contains(' ')
}

/// Some templates put the opening marker in the prompt, so the reply has only the closing one.
fn after_lone_close<'a>(reply: &'a str, markers: &[(&str, &str)]) -> Option<&'a str> {
    let ends = markers.iter().filter_map(|&(open, close)| {
        let at = find_in_prose(reply, close).filter(|_| !close.ends_with(':'))?;
        let is_opened = reply[..at]
            .lines()
            .any(|line| line.trim_start().starts_with(open));
        (!is_opened).then_some(at + close.len())
    });
    let first_opening = next_opening(reply, markers).map_or(reply.len(), |(at, _)| at);
    let end = ends.min().filter(|&end| end <= first_opening)?;
    Some(reply[end..].trim_start())
}

fn next_opening<'m>(
    text: &str,
    markers: &[(&'m str, &'m str)],
) -> Option<(usize, (&'m str, &'m str))> {
    lines(text).find_map(|(at, line, before)| {
        let opens = |(open, _): &&(&str, &str)| line.trim_start().starts_with(open);
        let marker = markers.iter().find(opens)?;
        let head = &line[..line.len() - line.trim_start().len() + marker.0.len()];
        before.after(head).is_prose().then_some((at, *marker))
    })
}

/// The first `marker` that is neither in code nor quoted in prose.
fn find_in_prose(text: &str, marker: &str) -> Option<usize> {
    lines(text).find_map(|(at, line, before)| {
        let (head, tail) = line.split_once(marker)?;
        let is_quoted = head.ends_with(['"', '\'']) && tail.starts_with(['"', '\''])
            || (head.matches('`').count() % 2 == 1 && !head.trim_start().starts_with("```"));
        let goes_on = tail.starts_with(['.', ',', ')'])
            || (tail.starts_with(' ') && tail[1..].starts_with(char::is_lowercase));
        let is_spoken_of = is_quoted || (head.ends_with([' ', '(']) && goes_on);
        let place = before.after(if head.is_empty() { marker } else { head });
        (place.is_prose() && !is_spoken_of).then_some(at + head.len())
    })
}

fn unwrapped(answer: &str) -> &str {
    WRAPPERS.iter().fold(answer, |answer, (open, closes)| {
        let Some(inside) = answer.strip_prefix(open) else {
            return answer;
        };
        let mut closed = closes
            .iter()
            .filter_map(|close| inside.trim_end().strip_suffix(close));
        closed.next().unwrap_or(inside).trim_start()
    })
}

/// Each line with its offset, and what the lines before it have left open.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str, OpenBlock)> {
    text.split_inclusive('\n')
        .scan((0, OpenBlock::Prose), |(at, inside), line| {
            let item = (*at, line, *inside);
            (*at, *inside) = (*at + line.len(), inside.after(line));
            Some(item)
        })
}

/// Code may hold any marker, as a parser of these very markers does.
#[derive(Clone, Copy, PartialEq)]
enum OpenBlock {
    Prose,
    /// A code fence, with the number of its backticks.
    Fence(usize),
    SearchBlock,
    /// A diff or an envelope without a fence.
    Hunk,
}

impl OpenBlock {
    fn is_prose(self) -> bool {
        self == Self::Prose
    }

    fn after(self, line: &str) -> Self {
        let text = line.trim();
        let ticks = text.len() - text.trim_start_matches('`').len();
        match self {
            Self::Fence(opened) if ticks >= opened && ticks == text.len() => Self::Prose,
            Self::SearchBlock if text.ends_with(">>> REPLACE") => Self::Prose,
            Self::Fence(_) | Self::SearchBlock => self,
            Self::Hunk if line.starts_with([' ', '+', '-', '\\', '\r', '\n']) => self,
            _ if ticks >= 3 && !text[ticks..].contains('`') => Self::Fence(ticks),
            _ if text.ends_with("```diff") => Self::Fence(3),
            _ if text.ends_with("<<< SEARCH") => Self::SearchBlock,
            _ if text.starts_with("@@") || text.starts_with("*** ") && text.contains("File:") => {
                Self::Hunk
            }
            _ => Self::Prose,
        }
    }
}
