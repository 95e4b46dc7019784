//! A file or a link with its bytes.

use super::version::{EntryKind, Version};
use crate::base::decoding;
use crate::edit::File;

#[derive(Clone, Debug)]
pub struct Content {
    pub version: Version,
    /// The bytes, unless the file is too large to be worth holding in memory.
    pub bytes: Option<Vec<u8>>,
}

impl Content {
    /// The content as text, or "" if it is not text or is too large.
    pub fn text(&self) -> String {
        self.bytes
            .as_deref()
            .and_then(decoding::decode)
            .unwrap_or_default()
    }

    /// A regular file with this one's mode and owner.
    pub fn with_text(&self, text: String) -> Self {
        let file = File {
            bytes: text.into_bytes(),
            executable: self.version.mode.is_executable(),
        };
        let source = Some(&self.version).filter(|it| it.kind == EntryKind::File);
        Self {
            version: Version::of_patched(&file, source),
            bytes: Some(file.bytes),
        }
    }
}

/// Contents are compared as git would compare them.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        let (one, other) = (&self.version, &other.version);
        Version::are_alike(Some(one), Some(other))
            && one.mode.is_executable() == other.mode.is_executable()
    }
}
