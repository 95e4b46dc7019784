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
        // Any byte may follow a word of one letter.
        let seconds = word.get(1).map_or(u32::MAX, |second| 1 << (second % 32));
        self.0[usize::from(word[0] % 32)] |= seconds;
    }

    /// Calls `visit` with each word that may be one of these, and with its place among all the words
    /// of `text`. Returns their number.
    ///
    /// A word is a run of letters, cut where a capital starts a new one. Only the words that are
    /// visited cost a branch, which the processor could not predict.
    pub fn find(&self, text: &str, mut visit: impl FnMut(u32, &[u8])) -> u32 {
        let bytes = text.as_bytes();
        let Some(&(mut first)) = bytes.first() else {
            return 0;
        };
        let (mut words, mut cases) = (0, case_of(first));
        for at in 0..bytes.len() {
            let second = bytes.get(at + 1).map_or(0, |byte| *byte);
            cases = (cases << 2 | case_of(second)) % 64;
            let starts_word = (WORD_STARTS >> cases) as u32 & 1;
            if starts_word & self.0[usize::from(first % 32)] >> (second % 32) == 1 {
                visit(words, leading_word(&bytes[at..]));
            }
            (words, first) = (words + starts_word, second);
        }
        words
    }
}

const LOWER: u8 = 1;
const UPPER: u8 = 2;

/// Has a bit for the cases of three bytes in a row, if a word starts at the middle one.
const WORD_STARTS: u64 = {
    let (mut starts, mut cases) = (0, 0_u8);
    while cases < 64 {
        // In `HTTPServer` the last capital belongs to the next word.
        if let (0, LOWER, _) | (0 | LOWER, UPPER, _) | (_, UPPER, LOWER) =
            (cases >> 4, cases >> 2 & 3, cases & 3)
        {
            starts |= 1 << cases;
        }
        cases += 1;
    }
    starts
};

/// 0 for what is no letter. All beyond ASCII counts as a small letter.
fn case_of(byte: u8) -> u8 {
    static CASES: [u8; 256] = {
        let (mut cases, mut byte) = ([LOWER; 256], 0);
        while byte < 0x80 {
            cases[byte] = match byte as u8 {
                b'a'..=b'z' => LOWER,
                b'A'..=b'Z' => UPPER,
                _ => 0,
            };
            byte += 1;
        }
        cases
    };
    CASES[usize::from(byte)]
}

fn leading_word(bytes: &[u8]) -> &[u8] {
    let case = |at: usize| bytes.get(at).map_or(0, |byte| case_of(*byte));
    let mut end = 1;
    while case(0) == UPPER && case(end) == UPPER && case(end + 1) != LOWER {
        end += 1;
    }
    while case(end) == LOWER {
        end += 1;
    }
    &bytes[..end]
}

pub fn for_each_word(text: &str, mut visit: impl FnMut(&[u8])) {
    Beginnings([u32::MAX; 32]).find(text, |_, word| visit(word));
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
            let mut found = Vec::new();
            let words = beginnings.find(&format!("sum({other}.sum"), |place, word| {
                found.push((place, word.to_vec()));
            });
            assert_eq!((words, found), (3, vec![(1, other.as_bytes().to_vec())]));
        }
    }

    #[test]
    fn a_word_ends_where_a_capital_starts_the_next() {
        let mut words = Vec::new();
        for_each_word("aB HTTPServer2go_ABc größeX Y", |word| {
            words.push(String::from_utf8_lossy(word).into_owned());
        });
        assert_eq!(words.join(" "), "a B HTTP Server go A Bc größe X Y");
    }
}
