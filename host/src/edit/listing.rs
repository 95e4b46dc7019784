//! Distinguishes a whole file, written out in place of an edit, from code that an answer quotes.
//!
//! Such a listing is never applied: a model that writes a file from memory drops parts of it
//! unnoticed.

use std::collections::HashSet;

use super::reply::{Fence, is_path_like, mentions, undecorated};
use super::{Tree, decode};

/// Words with which a model hands over its own version of something.
const CHANGED: &[&str] = &[
    "corrected",
    "updated",
    "fixed",
    "modified",
    "revised",
    "rewritten",
    "refactored",
];
/// The number of blocks is limited, since each costs a few reads.
const MAX_BLOCKS: usize = 64;

/// The file that the first listing in `prose` stands for. `patched` are the files that the reply also
/// has edits for; beside those, only a block that is plainly another existing file counts.
pub fn find(prose: &str, patched: &[String], tree: &dyn Tree) -> Option<String> {
    let lines: Vec<&str> = prose.lines().collect();
    let mut at = 0;
    for _ in 0..MAX_BLOCKS {
        let opening = |at: usize| Some((at, Fence::open(lines[at], at)?));
        let (start, fence) = (at..lines.len()).find_map(opening)?;
        let is_end = |line: &&str| fence.is_closed_by(line.trim_start());
        let length = lines[start + 1..].iter().position(is_end)?;
        let lead = lines[at..start]
            .iter()
            .rfind(|line| !line.trim().is_empty());
        let block = FencedBlock {
            lead: lead.copied().unwrap_or_default(),
            info: fence.info,
            body: &lines[start + 1..][..length],
        };
        if let Some(subject) = block.subject(patched, tree) {
            return Some(subject);
        }
        at = start + length + 2;
    }
    None
}

struct FencedBlock<'a> {
    /// The last line of prose before the block.
    lead: &'a str,
    info: &'a str,
    body: &'a [&'a str],
}

impl FencedBlock<'_> {
    fn subject(&self, patched: &[String], tree: &dyn Tree) -> Option<String> {
        let first = self.body.first()?;
        let lead = self.lead.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| lead.contains(word));
        let says_changed =
            patched.is_empty() && (says(CHANGED) || says(&["replace", "new version"]));
        let in_info = self.info.rsplit([' ', ':', '=']).next().unwrap_or_default();
        let is_comment = first.starts_with("// ") || first.starts_with("# ");
        let labels = [self.lead, in_info, if is_comment { first } else { "" }].map(undecorated);
        let mut names_a_file = false;
        let named = labels.into_iter().filter(|label| !label.is_empty());
        let named = named.map(|path| (path, true));
        for (path, is_label) in
            named.chain(mentions(self.lead).into_iter().map(|path| (path, false)))
        {
            let Some(resolved) = tree
                .resolve(path)
                .ok()
                .filter(|path| !patched.contains(path))
            else {
                continue;
            };
            let is_listing = match tree.read(&resolved) {
                Ok(Some(file)) => {
                    names_a_file = true;
                    let is_claimed = says_changed || (is_label && patched.is_empty());
                    self.replaces(&decode(&file.bytes).0, path, is_claimed)
                }
                Ok(None) => {
                    let says_new = says(&["create", "new file"]);
                    let is_command = matches!(self.info, "sh" | "bash" | "shell" | "console");
                    patched.is_empty()
                        && is_path_like(path)
                        && (is_label || says_new)
                        && (!is_command || path.ends_with(".sh"))
                }
                Err(_) => false,
            };
            if is_listing {
                return Some(resolved);
            }
        }
        let hands_over = |word: &&str| {
            ["file", "code"]
                .iter()
                .any(|noun| lead.contains(&format!("{word} {noun}")))
        };
        (patched.is_empty() && !names_a_file && CHANGED.iter().any(hands_over))
            .then(|| "a file".into())
    }

    /// Whether the block differs from `file`, and either `is_claimed` to stand for it or repeats most of it.
    fn replaces(&self, file: &str, path: &str, is_claimed: bool) -> bool {
        let is_code = |line: &&str| !line.is_empty() && undecorated(line) != path;
        let own: HashSet<&str> = file.lines().map(str::trim).filter(is_code).collect();
        let listed: HashSet<&str> = self
            .body
            .iter()
            .map(|line| line.trim())
            .filter(is_code)
            .collect();
        // An answer may shorten what it quotes, and remark on it.
        let is_quoted = |line: &&str| {
            let code = [" //", " #"]
                .iter()
                .fold(*line, |line, sign| line.split(sign).next().unwrap_or(line));
            own.contains(line)
                || own.contains(code.trim_end())
                || ["//", "#", "/*", "...", "…"]
                    .iter()
                    .any(|sign| line.starts_with(sign))
        };
        let repeats_most = 2 * own.intersection(&listed).count() >= own.len();
        !listed.iter().all(is_quoted) && (is_claimed || repeats_most)
    }
}
