//! Splits text into words, so that `bulkCreate`, `bulk_create` and "bulk creating" all match.
//!
//! A word is reduced to a [`WordKey`] without allocating, since every byte of the repository passes here.

/// A word's stem, packed into an integer.
pub type WordKey = u64;

/// How some words begin. Words with one key begin alike, so this rules out most others without
/// the cost of their keys.
#[derive(Default)]
pub struct Beginnings([u32; 32]);

impl Beginnings {
    pub fn add(&mut self, word: &[u8]) {
        let [first, second] = Self::letters(word);
        self.0[first] |= 1 << second;
    }

    #[inline]
    pub fn may_hold(&self, word: &[u8]) -> bool {
        let [first, second] = Self::letters(word);
        self.0[first] >> second & 1 == 1
    }

    /// The places in the alphabet of the first two letters.
    fn letters(word: &[u8]) -> [usize; 2] {
        let letter = |at: usize| word.get(at).map_or(0, |byte| usize::from(byte % 32));
        [letter(0), letter(1)]
    }
}

/// Calls `visit` with each word: a run of letters, cut where a capital starts a new one.
pub fn for_each_word(text: &str, mut visit: impl FnMut(&[u8])) {
    let bytes = text.as_bytes();
    let is_lower =
        |at: usize| at < bytes.len() && (bytes[at].is_ascii_lowercase() || bytes[at] >= 0x80);
    let mut at = 0;
    while at < bytes.len() {
        let start = at;
        if bytes[at].is_ascii_uppercase() {
            at += 1;
            // In `HTTPServer` the last capital belongs to the next word.
            while at < bytes.len() && bytes[at].is_ascii_uppercase() && !is_lower(at + 1) {
                at += 1;
            }
        } else if !is_lower(at) {
            at += 1;
            continue;
        }
        while is_lower(at) {
            at += 1;
        }
        visit(&bytes[start..at]);
    }
}

/// The first seven letters, less an English ending: enough to join "parses", "parsed" and "parser".
pub fn key(word: &[u8]) -> WordKey {
    let stem = match word {
        [stem @ .., b'i', b'e', b's' | b'd'] if stem.len() > 2 => stem,
        [stem @ .., b's'] if stem.len() > 2 && stem.last() != Some(&b's') => stem,
        _ => word,
    };
    let stem = match stem {
        [stem @ .., b'i', b'n', b'g']
        | [stem @ .., b'i', b'o', b'n']
        | [stem @ .., b'e', b'd' | b'r']
            if stem.len() > 3 =>
        {
            stem
        }
        [stem @ .., b'e' | b'y'] if stem.len() > 2 => stem,
        _ => stem,
    };
    let length = if stem.is_ascii() {
        stem.len().min(7)
    } else {
        stem.len()
    };
    stem[..length].iter().fold(0, |key: WordKey, byte| {
        key.rotate_left(9) ^ WordKey::from(byte | 0x20)
    })
}

/// The word behind an English prefix: a report says "unescaped" of code that says `escape`.
pub fn without_prefix(word: &str) -> Option<&str> {
    const PREFIXES: [&str; 5] = ["over", "under", "un", "mis", "non"];
    const SHORTEST: usize = 5;
    let is_word =
        |rest: &&str| rest.len() >= SHORTEST && rest.bytes().all(|byte| byte.is_ascii_lowercase());
    PREFIXES.iter().find_map(|prefix| {
        let (start, rest) = word.split_at_checked(prefix.len())?;
        Some(rest).filter(|rest| start.eq_ignore_ascii_case(prefix) && is_word(rest))
    })
}

/// The key of two words in a row.
pub fn pair(first: WordKey, second: WordKey) -> WordKey {
    first.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ second
}

/// Whether a name is in camel case, which no word of prose is.
pub fn is_camel_case(name: &str) -> bool {
    name.chars().skip(1).any(char::is_uppercase) && name.contains(char::is_lowercase)
}

pub fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// Each identifier with its byte offset.
pub fn identifiers(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].find(is_identifier_character)?;
        let identifier = leading_identifier(&text[start..]);
        at = start + identifier.len();
        Some((start, identifier))
    })
}

pub fn leading_identifier(text: &str) -> &str {
    &text[..text
        .find(|character| !is_identifier_character(character))
        .unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_with_one_key_begin_alike() {
        for (word, other) in [
            ("parses", "Parser"),
            ("tokens", "TOKEN"),
            ("copies", "copy"),
            ("X", "x"),
            ("größe", "Größe"),
        ] {
            assert_eq!(key(word.as_bytes()), key(other.as_bytes()), "{word}");
            let mut beginnings = Beginnings::default();
            beginnings.add(word.as_bytes());
            assert!(beginnings.may_hold(other.as_bytes()), "{word}");
            assert!(!beginnings.may_hold(b"sum"), "{word}");
        }
    }
}
