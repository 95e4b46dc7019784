//! Makes outside text safe to show: no escape sequence of a model, a command, a file name or a
//! plugin may reach the terminal.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;

const ESCAPE: char = '\x1b';

/// Drops escape sequences and control characters, keeping tabs and line feeds. A lone carriage
/// return becomes a line feed, so that it cannot overwrite what was already shown.
pub fn strip_escapes(text: &str) -> Cow<'_, str> {
    if !text
        .chars()
        .any(|it| is_unsafe_control(it) || reorders_text(it))
    {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        match character {
            ESCAPE => skip_sequence(&mut rest),
            '\r' if !matches!(rest.peek(), Some('\n' | '\r')) => clean.push('\n'),
            _ if is_unsafe_control(character) || reorders_text(character) => {}
            _ => clean.push(character),
        }
    }
    Cow::Owned(clean)
}

/// Spells out every character that would not be seen, for text that a person is to approve.
pub fn reveal(text: &str) -> Cow<'_, str> {
    let is_hidden = |character| is_unsafe_control(character) || is_invisible(character);
    if !text.chars().any(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hidden(character) {
            shown.push_str(&format!("<U+{:04X}>", u32::from(character)));
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// Like [`reveal`], but also spells out line feeds, so that the text stays on one line.
pub fn reveal_line(text: &str) -> String {
    reveal(text).replace('\n', "<U+000A>")
}

fn is_unsafe_control(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
}

/// Whether the character makes the text after it read in another order.
fn reorders_text(character: char) -> bool {
    matches!(character, '\u{202d}' | '\u{202e}')
}

/// Whether the character is a zero-width, bidirectional, filler or tag character, or a space that
/// looks like the plain one.
fn is_invisible(character: char) -> bool {
    matches!(character,
        '\u{a0}' | '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{2000}'..='\u{200f}' | '\u{2028}'..='\u{202f}'
        | '\u{205f}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0e}' | '\u{feff}' | '\u{ffa0}'
        | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}')
}

/// An unterminated sequence ends with its line, so that it cannot swallow the text after it.
fn skip_sequence(rest: &mut Peekable<Chars>) {
    match rest.next_if(|next| (' '..='~').contains(next)) {
        Some('[') => {
            while rest.next_if(|next| (' '..='?').contains(next)).is_some() {}
            rest.next_if(|next| ('@'..='~').contains(next));
        }
        Some(']' | 'P' | 'X' | '^' | '_') => {
            while rest
                .next_if(|next| !matches!(*next, '\x07' | '\n' | ESCAPE))
                .is_some()
            {}
        }
        Some(' '..='/') => {
            rest.next_if(|next| ('0'..='~').contains(next));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_go_and_text_stays() {
        for (text, clean) in [
            ("\x1b[1;31mred\x1b[0m", "red"),
            ("a\x1b]52;c;aGk=\x07b", "ab"),
            ("a\x1b]8;;link\x1b\\b", "ab"),
            ("a\x1b]never ends\nb", "a\nb"),
            ("one\r\ntwo\rthree", "one\ntwo\nthree"),
            ("\u{9b}2Jné\t新", "2Jné\t新"),
            ("\x1b(Bplain\x1b", "plain"),
        ] {
            assert_eq!(strip_escapes(text), clean);
        }
    }

    #[test]
    fn hidden_characters_are_spelled_out() {
        assert_eq!(reveal("a\u{202e}b\x1b[m\n"), "a<U+202E>b<U+001B>[m\n");
    }
}
