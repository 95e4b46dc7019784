//! Finds secrets by the name that they are assigned to, as in `password = "…"`, `"apiKey": "…"` or
//! `TOKEN=…`.
//!
//! The hard part is to leave code alone: `token = readToken(request)`, `password: string`.

use std::ops::Range;

use super::tokens::{has_letter_and_digit, is_placeholder, is_word_byte, run_end};

const LONGEST_VALUE: usize = 4096;
/// The number of bytes of a non-secret value that are searched again, for a name at its end.
const OVERLAP: usize = 128;
const LONGEST_TYPE: usize = 24;

const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "_pwd",
    "secret_key_base",
];
/// `token` and `key` name much else in code. After one of these words they name a credential.
const QUALIFIERS: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "auth",
    "bearer",
    "bot",
    "client",
    "encryption",
    "github",
    "license",
    "master",
    "private",
    "refresh",
    "secret",
    "session",
    "signing",
];
/// Before `key`, these words more often name a store's entry or a shortcut than a credential.
const WEAK_QUALIFIERS: &[&str] = &["access", "account", "admin", "auth", "client", "session"];
/// Before `_pass` in lower case, these words distinguish a password from a pass of a compiler or a
/// renderer.
const ACCOUNTS: &str = "admin auth db database email ftp key login mail my mysql pg postgres proxy \
    redis root smtp ssh store user wifi";
/// A name with one of these words, such as `forgotPassword`, belongs to a label, a route or an
/// action.
const ACTIONS: &str = "change confirm enter error forgot forgotten hide icon incorrect invalid label \
    missing reenter repeat require required reset retype set show toggle update weak wrong";
/// The word "password" in other languages, as translation files have it.
const TRANSLATIONS: &str = "adgangskode contrasenya heslo jelszo kennwort lozinka parola passord \
    passwort salasana senha wachtwoord";
const KEYWORDS: &[&str] = &[
    "true",
    "false",
    "null",
    "none",
    "undefined",
    "string",
    "required",
    "optional",
];

/// How strongly a name suggests that its value is a secret.
#[derive(Clone, Copy, PartialEq)]
enum SecretName {
    Credential,
    Token,
    Key,
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    /// `NAME=value`, as in a shell, an address or a flag.
    Tight,
    /// `name = value`, as in code.
    Spaced,
    Colon,
}

/// The literal secret that is assigned to the name at `word`, if any. `searched` is how far bare
/// values have been read, which keeps a line such as `key:key:key:…` from being read over and over.
pub(super) fn find(text: &str, word: Range<usize>, searched: &mut usize) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    // Every name of a secret ends in one of these letters, so most words skip the remaining tests.
    if !matches!(
        name.as_bytes().last()? | 0x20,
        b'd' | b'e' | b'n' | b's' | b't' | b'y'
    ) {
        return None;
    }
    let (operator, start) = operator(text, word.end)?;
    if start + OVERLAP < *searched {
        return None;
    }
    let kind = classify(name)?;
    let text = &text[..text.floor_char_boundary(start + LONGEST_VALUE)];
    if let Some(range) = quoted(text, start) {
        let value = &text[range.clone()];
        // In `hidden ? "password" : "text"` the colon assigns nothing.
        let before = text[..word.start].strip_suffix(['"', '\'']);
        let is_choice = operator == Operator::Colon
            && before.is_some_and(|it| it.ends_with("? ") || it.ends_with('?'));
        let is_secret =
            !is_choice && is_secret_literal(value, kind, operator) && !is_about(name, value);
        return is_secret.then_some(range);
    }
    let end = run_end(text, start, |byte| {
        !byte.is_ascii_whitespace() && !b"\"'`&,;()[]{}<>\\".contains(&byte)
    });
    *searched = end;
    let value = &text[start..end];
    let is_variable_name = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let is_setting = operator != Operator::Spaced && (is_variable_name || name.starts_with("--"));
    let is_secret = !is_code(value, &text[end..], operator, is_setting)
        && is_secret_literal(value, kind, operator);
    is_secret.then_some(start..end)
}

fn classify(name: &str) -> Option<SecretName> {
    let is_variable = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let name = name.to_ascii_lowercase().replace('-', "_");
    if let Some(before) = name.strip_suffix("_pass") {
        let is_password = is_variable || before.split('_').any(|word| is_among(word, ACCOUNTS));
        return Some(if is_password {
            SecretName::Credential
        } else {
            SecretName::Token
        });
    }
    if SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        return Some(SecretName::Credential);
    }
    let (before, kind) = match name.strip_suffix("token") {
        Some(before) => (before, SecretName::Token),
        None => (name.strip_suffix("key")?, SecretName::Key),
    };
    let follows = |words: &[&str]| {
        words
            .iter()
            .any(|word| before.trim_end_matches('_').ends_with(word))
    };
    Some(
        if kind == SecretName::Key && follows(WEAK_QUALIFIERS) && !before.contains("secret") {
            SecretName::Token
        } else if follows(QUALIFIERS) {
            SecretName::Credential
        } else {
            kind
        },
    )
}

/// Whether a string only refers to a secret: it is a label, a route, or the name of an entry.
fn is_about(name: &str, value: &str) -> bool {
    let is_wording = value
        .chars()
        .all(|letter| letter.is_alphabetic() || " _-/.:".contains(letter));
    if !is_wording || is_long_run(value) {
        return false;
    }
    let unscoped = value.rsplit(['/', '.', ':']).next().unwrap_or(value);
    let name = words(name);
    let is_of_password = name.last().is_some_and(|noun| noun == "password");
    let is_translated = is_among(&value.to_lowercase(), TRANSLATIONS)
        || (!value.is_ascii() && !value.starts_with(char::is_lowercase));
    value.starts_with('_')
        || is_translated
        || (is_of_password && name.iter().any(|word| is_among(word, ACTIONS)))
        || (name.len() > 1 && words(unscoped) == name)
}

/// The words of `forgotPassword` or `user/forgot-password`, in lower case.
fn words(text: &str) -> Vec<String> {
    let is_joined = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let runs = text
        .as_bytes()
        .chunk_by(is_joined)
        .filter(|run| run[0].is_ascii_alphabetic());
    runs.map(|run| String::from_utf8_lossy(run).to_ascii_lowercase())
        .collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The operator after a name, past its closing quote or its type, and where the value starts.
fn operator(text: &str, name_end: usize) -> Option<(Operator, usize)> {
    let skip_spaces = |from| run_end(text, from, |byte| byte == b' ' || byte == b'\t');
    let at = skip_spaces(run_end(text, name_end, |byte| {
        matches!(byte, b'"' | b'\'' | b'\\' | b']')
    }));
    match text.as_bytes()[at..] {
        [b'=', b'=', ..] | [b':', b':', ..] => None,
        [b'=', b'>', ..] | [b':', b'=', ..] => Some((Operator::Spaced, skip_spaces(at + 2))),
        [b'=', ..] if at == name_end => Some((Operator::Tight, at + 1)),
        [b'=', ..] => Some((Operator::Spaced, skip_spaces(at + 1))),
        [b':', ..] => {
            let nearby = &text[..text.floor_char_boundary(at + LONGEST_TYPE)];
            let type_end = run_end(nearby, at + 1, |byte| {
                is_word_byte(byte) || b" &'[]<>|".contains(&byte)
            });
            if nearby[type_end - 1..].starts_with(" = ") {
                Some((Operator::Spaced, skip_spaces(type_end + 1)))
            } else {
                Some((Operator::Colon, skip_spaces(at + 1)))
            }
        }
        _ => None,
    }
}

/// The inside of the string at `start`, whose quotes may be escaped as in JSON within JSON.
fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let (opening, closing) = match bytes[start..] {
        [b'"' | b'\'' | b'`', ..] => (1, &bytes[start..=start]),
        [b'b' | b'r', b'"' | b'\'', ..] => (2, &bytes[start + 1..start + 2]),
        [b'\\', b'"', ..] => (2, &bytes[start..start + 2]),
        _ => return None,
    };
    let mut end = start + opening;
    while !bytes.get(end..)?.starts_with(closing) {
        match bytes.get(end)? {
            b'\n' => return None,
            b'\\' => end += 2,
            _ => end += 1,
        }
    }
    Some(start + opening..end)
}

fn is_secret_literal(value: &str, kind: SecretName, operator: Operator) -> bool {
    let is_path = ["/", "./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start))
        && !looks_random(value);
    if is_placeholder(value) || is_path || value.contains("://") || names_a_secret(value) {
        return false;
    }
    // A value with spaces is a message, or the code between two strings, unless it is plainly a
    // passphrase.
    if value.contains(' ') {
        let is_phrase = !value.starts_with(' ')
            && !value.ends_with([' ', '.', ':'])
            && !value.starts_with(char::is_uppercase);
        return kind == SecretName::Credential && operator != Operator::Colon && is_phrase;
    }
    match kind {
        SecretName::Credential => value.len() >= 4,
        SecretName::Token => {
            (value.len() >= 8 && has_letter_and_digit(value)) || is_long_run(value)
        }
        SecretName::Key => value.len() >= 16 && looks_random(value),
    }
}

/// Whether a value is a keyword, or the name of a field, a header or a variable that holds a secret.
fn names_a_secret(value: &str) -> bool {
    let is_variable = value.contains('_')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_field = || {
        let name = value.to_ascii_lowercase().replace(['-', '_'], "");
        let noun = ["password", "secret", "token", "key"]
            .iter()
            .find_map(|noun| name.strip_suffix(noun));
        noun.is_some_and(|before| {
            before.is_empty() || QUALIFIERS.contains(&before.trim_start_matches('x'))
        })
    };
    is_variable
        || is_field()
        || KEYWORDS
            .iter()
            .any(|keyword| value.eq_ignore_ascii_case(keyword))
}

/// Whether an unquoted value is an expression or a type. `after` is the text that follows it.
fn is_code(value: &str, after: &str, operator: Operator, is_setting: bool) -> bool {
    if after.starts_with(['(', '[', '{', '<']) || value.starts_with(['$', '*', '!', '@', ':']) {
        return true;
    }
    let is_expression = value.starts_with(|first: char| !first.is_ascii_digit())
        && value
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_.:?".contains(&byte));
    let is_member = is_expression && value.contains(['.', ':']);
    let ends_expression = after.starts_with([',', ';', ')']);
    if is_setting
        && !is_member
        && !ends_expression
        && (operator == Operator::Tight || !is_camel_case(value))
    {
        return value.bytes().all(|byte| byte.is_ascii_digit()) && value.len() < 6;
    }
    if is_expression && !looks_random(value) {
        let is_name = is_member
            || is_camel_case(value)
            || value.contains('_')
            || classify(value.trim_end_matches(char::is_numeric)).is_some();
        if is_name || ends_expression || operator == Operator::Spaced {
            return true;
        }
    }
    value.len() < 6 || !(has_letter_and_digit(value) || is_long_run(value))
}

fn is_camel_case(value: &str) -> bool {
    value.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
        && value.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn is_long_run(value: &str) -> bool {
    value.len() >= 20 && value.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Names hold a number or two; generated values switch between letters and digits all the time.
fn looks_random(value: &str) -> bool {
    let is_switch = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    };
    value.as_bytes().windows(2).filter(is_switch).count() >= 5
}
