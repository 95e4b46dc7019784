//! Finds secrets by their form: service tokens, JWTs, bearer tokens and URL passwords.

use std::ops::Range;

use memchr::memmem;

/// No ordinary name holds one of these prefixes, so they count anywhere in a word.
const CERTAIN_PREFIXES: &[&str] = &[
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "glrt-",
    "gldt-",
    "xoxa-",
    "xoxb-",
    "xoxp-",
    "xoxr-",
    "xoxs-",
    "xapp-1-",
    "sk-ant-",
    "sk-proj-",
    "sk-or-v1-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "rk_test_",
    "whsec_",
    "AIza",
    "GOCSPX-",
    "pypi-AgE",
    "shpat_",
    "shpss_",
    "shpca_",
    "dop_v1_",
    "doo_v1_",
    "dckr_pat_",
    "lin_api_",
    "sq0atp-",
    "sq0csp-",
    "AGE-SECRET-KEY-",
];
/// These prefixes also begin names such as `npm_config_cache`, so what follows must look generated.
const LIKELY_PREFIXES: &[&str] = &[
    "sk-", "npm_", "hf_", "gsk_", "xai-", "pplx-", "r8_", "sbp_", "nvapi-", "ntn_",
];
/// Tokens of several parts with dots between them. The first is the start of every JWT.
const DOTTED_PREFIXES: &[&str] = &["eyJ", "ya29.", "SG.", "hvs."];
const AWS_PREFIXES: &[&str] = &["AKIA", "ASIA"];

const SHORTEST_TOKEN: usize = 14;
const SHORTEST_DOTTED_TOKEN: usize = 24;
const AWS_KEY_ID_LENGTH: usize = 20;
const LONGEST_USER_INFO: usize = 512;

/// The next run of letters, digits, `_` and `-` at or after `from`.
pub(super) fn next_word(text: &str, from: usize) -> Option<Range<usize>> {
    let start = run_end(text, from, |byte| !is_word_byte(byte));
    (start < text.len()).then(|| start..run_end(text, start, is_word_byte))
}

/// The token that starts in `word`, or that `word` announces.
pub(super) fn find(text: &str, mut word: Range<usize>) -> Option<Range<usize>> {
    let (before, name) = (&text.as_bytes()[..word.start], &text[word.clone()]);
    if let Some(credentials) = after_scheme(text, &word) {
        return Some(credentials);
    }
    // The tail of an escape such as `\n` or `%20`, or the sign of a removed line, is not part of it.
    word.start += match (before.last(), name.as_bytes()) {
        (Some(b'\\'), [b'n' | b'r' | b't', ..]) | (_, [b'-', ..]) => 1,
        (Some(b'%'), [_, _, ..]) => 2,
        _ => 0,
    };
    dotted(text, &word)
        .or_else(|| prefixed(&text[word.clone()]).map(|offset| word.start + offset..word.end))
}

/// The passwords in addresses such as `postgres://user:password@host`.
pub(super) fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text.as_bytes(), "://").filter_map(|scheme_end| {
        let start = scheme_end + "://".len();
        let nearby = &text[..text.floor_char_boundary(start + LONGEST_USER_INFO)];
        let end = run_end(nearby, start, |byte| {
            !b"/\"'`<>\\".contains(&byte) && !byte.is_ascii_whitespace()
        });
        let (user_info, _host) = text[start..end].rsplit_once('@')?;
        let (user, password) = user_info.split_once(':')?;
        let password_start = start + user.len() + 1;
        let after_port = password.trim_start_matches(|first: char| first.is_ascii_digit());
        let is_query = user.contains(['?', '#']) || after_port.starts_with('?');
        let is_real = !is_placeholder(password) && !is_query;
        is_real.then(|| password_start..password_start + password.len())
    })
}

/// Whether a value only says where the real one goes: `${TOKEN}`, `<password>`, `%s`, `****`.
pub(super) fn is_placeholder(value: &str) -> bool {
    let is_variable = |name: &str| {
        !has_letter_and_digit(name) || !name.bytes().any(|byte| byte.is_ascii_lowercase())
    };
    ["${", "$(", "{{", "#{", "%(", "[REDACTED"]
        .iter()
        .any(|opening| value.contains(opening))
        || value
            .strip_prefix('$')
            .is_some_and(|name| name.bytes().all(is_word_byte) && is_variable(name))
        || (value.contains('{') && value.ends_with('}'))
        || (value.starts_with('<') && value.ends_with('>'))
        || value == "%s"
        || !value.chars().any(char::is_alphanumeric)
}

pub(super) fn has_letter_and_digit(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit())
        && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

/// The offset of the first byte from `from` on that fails `test`.
pub(super) fn run_end(text: &str, from: usize, test: impl Fn(u8) -> bool) -> usize {
    let (bytes, mut end) = (text.as_bytes(), from);
    while end < bytes.len() && test(bytes[end]) {
        end += 1;
    }
    end
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-')
}

/// Where in `word` a service token starts.
fn prefixed(word: &str) -> Option<usize> {
    if word.len() < SHORTEST_TOKEN {
        return None;
    }
    let is_aws_key_id = word.len() == AWS_KEY_ID_LENGTH
        && AWS_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && word
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    let is_likely = |prefix: &&str| {
        word.strip_prefix(prefix)
            .is_some_and(|rest| looks_generated(rest, prefix))
    };
    if is_aws_key_id || LIKELY_PREFIXES.iter().any(is_likely) {
        return Some(0);
    }
    // A name in lower case, such as `highs_and_lows_of_the_day`, holds a prefix only by chance.
    let is_name = |rest: &str| {
        rest.bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
            && longest_part(rest) < 16
    };
    if is_name(word) {
        return None;
    }
    CERTAIN_PREFIXES.iter().find_map(|prefix| {
        // `find` prepares a searcher, which takes longer than `contains` does on a word.
        let start = word.contains(prefix).then(|| word.find(prefix))??;
        let rest = &word[start + prefix.len()..];
        let is_inside_name =
            word[..start].ends_with(char::is_alphabetic) && longest_part(rest) < 20;
        (rest.len() >= 10 && !is_name(rest) && !is_inside_name).then_some(start)
    })
}

fn looks_generated(rest: &str, prefix: &str) -> bool {
    longest_part(rest) >= 20
        || (prefix.ends_with('-') && rest.len() >= 12 && has_letter_and_digit(rest))
}

fn longest_part(word: &str) -> usize {
    word.split(['_', '-']).map(str::len).max().unwrap_or(0)
}

fn dotted(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let rest = &text[word.start..];
    if text.as_bytes().get(word.end) != Some(&b'.')
        || !DOTTED_PREFIXES
            .iter()
            .any(|prefix| rest.starts_with(prefix))
    {
        return None;
    }
    let second_part = &text[word.end + 1..run_end(text, word.end + 1, is_word_byte)];
    if !rest.starts_with("eyJ") && !has_letter_and_digit(second_part) {
        return None;
    }
    let token =
        rest[..run_end(rest, 0, |byte| is_word_byte(byte) || byte == b'.')].trim_end_matches('.');
    (token.len() >= SHORTEST_DOTTED_TOKEN).then(|| word.start..word.start + token.len())
}

/// The credentials after `Bearer`, or after another scheme in an `Authorization` header.
fn after_scheme(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let is_in_header = || {
        let before = &text[text.floor_char_boundary(word.start.saturating_sub(24))..word.start];
        before.to_ascii_lowercase().contains("authorization")
    };
    let is_certain = match &text[word.clone()] {
        "Bearer" | "bearer" | "BEARER" => is_in_header(),
        "Basic" | "basic" | "Token" | "token" if is_in_header() => true,
        _ => return None,
    };
    let start = run_end(text, word.end, |byte| byte == b' ');
    let end = run_end(text, start, |byte| {
        is_word_byte(byte) || b".~+/=".contains(&byte)
    });
    let value = text[start..end].trim_end_matches('.');
    let is_word = value.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    let is_token = has_letter_and_digit(value) || value.len() >= 20 || (is_certain && !is_word);
    (start > word.end && value.len() >= 8 && is_token).then(|| start..start + value.len())
}
