//! The messages that were typed in a repository, stored masked, one to a line.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::base::stored;
use crate::effects::platform;

const KEPT_MESSAGES: usize = 500;
/// A longer message is a paste, and would only slow every start.
const MAX_MESSAGE_BYTES: usize = 16 << 10;
const HEADER: &str = "#V2\n";

/// History is a convenience, so neither its loading nor its saving can stop a chat.
#[derive(Default)]
pub struct History {
    folder: PathBuf,
    /// The oldest comes first.
    pub messages: Vec<String>,
    /// While the person steps through the messages: how far back they are, and what they had typed.
    browsing: Option<(usize, String)>,
}

impl History {
    pub fn load(folder: PathBuf) -> Self {
        let mut history = Self {
            folder,
            ..Self::default()
        };
        let text = std::fs::read_to_string(history.file()).unwrap_or_default();
        let lines = Vec::from_iter(text.strip_prefix(HEADER).unwrap_or(&text).lines());
        let kept = &lines[lines.len().saturating_sub(KEPT_MESSAGES)..];
        if lines.len() > 2 * KEPT_MESSAGES {
            let _ = stored::replace_file(
                &history.file(),
                format!("{HEADER}{}\n", kept.join("\n")).as_bytes(),
            );
        }
        let unescaped = |line: &&str| {
            Vec::from_iter(line.split("\\\\").map(|it| it.replace("\\n", "\n"))).join("\\")
        };
        history.messages = kept.iter().map(unescaped).collect();
        history
    }

    pub fn add(&mut self, masked: String) {
        self.browsing = None;
        if masked.len() > MAX_MESSAGE_BYTES || self.messages.last() == Some(&masked) {
            return;
        }
        let header = if self.file().exists() { "" } else { HEADER };
        let line = format!(
            "{header}{}\n",
            masked.replace('\\', "\\\\").replace('\n', "\\n")
        );
        let _ = platform::create_private_dir(&self.folder);
        let file = std::fs::File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(self.file());
        let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
        self.messages.push(masked);
    }

    /// The message before or after the one in the input. After the newest comes what was `typed`.
    pub fn step(&mut self, is_back: bool, typed: String) -> Option<String> {
        let (depth, draft) = self.browsing.take().unwrap_or((0, typed));
        let wanted = if is_back {
            depth + 1
        } else {
            depth.checked_sub(1)?
        };
        if wanted == 0 {
            return Some(draft);
        }
        let found = self.messages.iter().nth_back(wanted - 1).cloned();
        self.browsing = Some((wanted.min(self.messages.len()), draft));
        found
    }

    fn file(&self) -> PathBuf {
        self.folder.join("chat-history")
    }
}
