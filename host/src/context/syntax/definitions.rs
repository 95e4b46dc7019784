//! Recognises the line that opens a definition, by the shapes that most languages share.
//!
//! A parser for each language would be exact, but a wrong guess here only moves the edge of an excerpt.

use super::words::{identifiers, is_identifier_character, leading_identifier};

#[derive(Debug, PartialEq)]
pub struct Definition<'a> {
    pub name: &'a str,
    /// Whether the definition is a class, module or the like, whose members are ranked one by one.
    pub has_members: bool,
}

pub fn definition(line: &str) -> Option<Definition<'_>> {
    let is_top_level = !line.starts_with([' ', '\t']);
    let mut rest = line.trim_ascii();
    loop {
        let word = leading_identifier(rest);
        let after = rest[word.len()..].trim_ascii_start();
        let is_keyword =
            rest[word.len()..].starts_with(' ') && after.starts_with(is_identifier_character);
        // Every line of a repository passes here, and bytes are matched without a call for each arm.
        let (name, has_members) = match word.as_bytes() {
            b"" | b"if" | b"else" | b"elif" | b"for" | b"while" | b"switch" | b"match"
            | b"catch" | b"return" | b"await" | b"with" | b"case" | b"try" | b"import"
            | b"throw" | b"go" | b"defer" => return None,
            b"new" if !after.starts_with('(') => return None,
            b"pub" if after.starts_with('(') => {
                rest = after.split_once(") ")?.1;
                continue;
            }
            b"pub" | b"export" | b"default" | b"declare" | b"async" | b"unsafe" | b"public"
            | b"private" | b"protected" | b"internal" | b"abstract" | b"final" | b"override"
            | b"static" | b"local"
                if is_keyword && !(word == "static" && is_top_level && after.contains(": ")) =>
            {
                rest = after;
                continue;
            }
            b"const" if after.starts_with("fn ") || after.starts_with("enum ") => {
                rest = after;
                continue;
            }
            b"def" | b"defp" | b"fn" | b"fun" | b"func" | b"function" if is_keyword => {
                (leading_identifier(after), false)
            }
            b"func" if is_top_level => (leading_identifier(after.split_once(") ")?.1), false),
            b"function" | b"macro_rules" => (
                leading_identifier(after.trim_start_matches(['*', '!', ' '])),
                false,
            ),
            b"class" | b"struct" | b"enum" | b"trait" | b"interface" | b"mod" | b"module"
            | b"namespace" | b"type"
                if is_keyword && is_declaration(after, is_top_level) =>
            {
                (leading_identifier(after), true)
            }
            b"impl" => (implemented_type(after)?, true),
            b"describe" if after.starts_with(['(', '.']) => (word, true),
            b"it" | b"test" if after.starts_with('(') => (word, false),
            b"const" | b"let" | b"var" | b"val" | b"static" if is_keyword => {
                let value = after.split_once('=').map_or("", |(_, value)| value);
                let is_import = value.trim_start().starts_with("require(");
                ((is_top_level && !is_import) || is_function(value))
                    .then_some((leading_identifier(after), false))?
            }
            _ => (
                assigned_name(rest, is_top_level).or_else(|| method_name(rest, is_top_level))?,
                false,
            ),
        };
        return (!name.is_empty()).then_some(Definition { name, has_members });
    }
}

/// Tells `class Cart:` from a sentence in a comment that starts with "class".
fn is_declaration(after_keyword: &str, is_top_level: bool) -> bool {
    let is_forward = after_keyword.ends_with(';') && !after_keyword.contains(['=', '(']);
    !is_forward
        && (is_top_level || after_keyword.ends_with([':', '{']) || !after_keyword.contains(' '))
}

/// Finds `Cart` in `impl<T> Display for Cart<T> {`.
fn implemented_type(after_keyword: &str) -> Option<&str> {
    let subject = match after_keyword.split_once(" for ") {
        Some((_, subject)) => subject,
        None if after_keyword.starts_with('<') => after_keyword.split_once("> ")?.1,
        None => after_keyword,
    };
    identifiers(subject)
        .map(|(_, name)| name)
        .find(|name| name.starts_with(char::is_uppercase))
}

/// Finds `total` in `exports.total = (items) => {` and `total: function () {`, or any name set at the
/// top level.
fn assigned_name(line: &str, is_top_level: bool) -> Option<&str> {
    let end = line.find(|character| !is_identifier_character(character) && character != '.')?;
    let rest = line[end..].trim_ascii_start();
    let value = rest
        .strip_prefix(['=', ':'])
        .filter(|value| value.starts_with(' '))?;
    let is_definition = is_function(value) || (is_top_level && rest.contains("= "));
    line[..end].rsplit('.').next().filter(|_| is_definition)
}

fn is_function(value: &str) -> bool {
    let value = value.trim_ascii_start();
    let value = value.strip_prefix("async ").unwrap_or(value);
    leading_identifier(value) == "function"
        || (value.starts_with(['(', '<']) && value.ends_with("=> {"))
}

/// Finds `total` in `total(items) {` and `int Cart::total(Items items) {`.
fn method_name(line: &str, is_top_level: bool) -> Option<&str> {
    let may_open_body = line.ends_with('{') || (is_top_level && line.ends_with(')'));
    let (head, parameters) = may_open_body.then(|| line.split_once('('))??;
    let is_signature = head
        .chars()
        .all(|character| is_identifier_character(character) || " *&<>[],:".contains(character))
        && parameters.contains(')')
        && !parameters.ends_with("=> {")
        && !parameters.contains("function")
        && (line.ends_with('{') || head.contains(' '));
    let head = head
        .strip_suffix('>')
        .and_then(|head| head.split('<').next())
        .unwrap_or(head);
    identifiers(head)
        .last()
        .map(|(_, name)| name)
        .filter(|_| is_signature)
}
