//! A file or a link with its bytes.

use super::version::{EntryKind, FileMode, Version};
use crate::base::decoding;
use crate::edit::File;

#[derive(Clone, Debug)]
pub struct Content {
    pub(super) version: Version,
    pub(super) bytes: Vec<u8>,
}

impl Content {
    pub fn new(version: Version, bytes: Vec<u8>) -> Self {
        Self { version, bytes }
    }

    /// The content as text, or "" if it is not text.
    pub fn text(&self) -> String {
        decoding::decode(&self.bytes).unwrap_or_default()
    }

    /// A regular file with this one's mode and owner.
    pub fn with_text(&self, text: String) -> Self {
        let file = File {
            bytes: text.into_bytes(),
            executable: self.version.mode.is_executable(),
        };
        let source = Some(&self.version).filter(|it| it.kind == EntryKind::File);
        Self::new(Version::of_patched(&file, source), file.bytes)
    }
}

/// Contents are compared as git would compare them.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        let seen = |it: &Self| (it.version.kind, FileMode::is_executable(it.version.mode));
        seen(self) == seen(other) && self.bytes == other.bytes
    }
}
