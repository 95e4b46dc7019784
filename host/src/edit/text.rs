//! Decodes bytes to text, both for display and for editing.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The reason why bytes are not text, worded to follow the name of what holds them.
pub const NOT_TEXT: &str =
    "has zero bytes: it is binary, UTF-32, or UTF-16 without a byte order mark";

/// The text without its byte order mark, and the encoding that it was read in.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding) {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let (text, encoding, _) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    (text, encoding)
}

/// The byte that ends a line: CR in a text that has no line feed, as old Mac editors save it.
pub fn line_end(bytes: &[u8]) -> u8 {
    if !bytes.contains(&b'\n') && bytes.contains(&b'\r') {
        b'\r'
    } else {
        b'\n'
    }
}

/// Encodes `text` in `encoding`, if it decodes back the same.
pub fn encode(text: &str, encoding: &'static Encoding) -> Option<Vec<u8>> {
    let (bytes, ..) = encoding.encode(text);
    (encoding.decode_without_bom_handling(&bytes).0 == text).then(|| bytes.into_owned())
}

/// A UTF-16 encoding. Its lines do not end in the byte `\n`, so it is patched and compared as UTF-8.
#[derive(Clone, Copy, PartialEq)]
pub struct Utf16(&'static Encoding);

impl Utf16 {
    pub fn named(name: &str) -> Option<Self> {
        let mut known = [UTF_16LE, UTF_16BE].into_iter();
        known.find(|encoding| encoding.name() == name).map(Utf16)
    }

    pub fn of(bytes: &[u8]) -> Option<Self> {
        let (encoding, _) = Encoding::for_bom(bytes)?;
        (encoding != UTF_8).then_some(Self(encoding))
    }

    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// Encodes with a byte order mark. `encoding_rs` reads UTF-16 but does not write it.
    pub fn widen(self, text: &str) -> Vec<u8> {
        let units = [0xfeff].into_iter().chain(text.encode_utf16());
        if self.0 == UTF_16LE {
            units.flat_map(u16::to_le_bytes).collect()
        } else {
            units.flat_map(u16::to_be_bytes).collect()
        }
    }
}

/// A file's bytes as a diff holds them. `None` for UTF-16 that could not be written back the same.
pub fn narrow(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    let Some(Utf16(encoding)) = Utf16::of(bytes) else {
        return Some(bytes.into());
    };
    let (text, is_damaged) = encoding.decode_with_bom_removal(bytes);
    (!is_damaged).then(|| text.into_owned().into_bytes().into())
}
