//! Calls the shell parser, after rejecting text that would crash or hang it.

use brush_parser::{ParserOptions, Token, ast, parse_tokens, uncached_tokenize_str};

pub const TOO_DEEP: &str = "it is nested too deeply to be judged";
/// The parser recurses, and backtracks at each level, so these bound its stack and its time.
const MAX_BRACKET_DEPTH: usize = 8;
const MAX_OPENERS: usize = 64;

pub fn parse(text: &str, options: &ParserOptions) -> Result<ast::Program, String> {
    const OPENERS: &[&str] = &[
        "(", "{", "if", "for", "while", "until", "case", "coproc", "[[",
    ];
    if nests_too_deeply(text) {
        return Err(TOO_DEEP.to_owned());
    }
    if may_have_empty_tag(text) {
        return Err(unparsable(&"a plain word must follow <<"));
    }
    let tokens = uncached_tokenize_str(text, &options.tokenizer_options());
    let tokens = tokens.map_err(|error| unparsable(&error))?;
    if tokens
        .iter()
        .filter(|it| OPENERS.contains(&it.to_str()))
        .count()
        > MAX_OPENERS
    {
        return Err(TOO_DEEP.to_owned());
    }
    // The parser panics at a descriptor whose number overflows.
    let overflows = |[number, next]: &[Token; 2]| {
        let (number, next) = (number.to_str(), next.to_str());
        next.starts_with(['<', '>'])
            && number.bytes().all(|it| it.is_ascii_digit())
            && number.parse::<i32>().is_err()
    };
    if tokens.array_windows().any(overflows) {
        return Err(unparsable(&"a number before a redirection is too large"));
    }
    parse_tokens(&tokens, options).map_err(|error| unparsable(&error))
}

/// This ignores quotes, since it guards the code that reads them.
fn nests_too_deeply(text: &str) -> bool {
    let mut depth = 0_usize;
    let is_deep = text.bytes().any(|byte| {
        match byte {
            b'(' | b'{' | b'[' => depth += 1,
            b')' | b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_BRACKET_DEPTH
    });
    let expansions = ["$(", "${", "$["].map(|opener| text.matches(opener).count());
    is_deep || expansions.iter().sum::<usize>() > MAX_OPENERS
}

/// The tokenizer never ends after a here-document whose tag is empty.
fn may_have_empty_tag(text: &str) -> bool {
    text.split("<<").skip(1).any(|rest| {
        let rest = rest.trim_start_matches(['<', '-', ' ', '\t']);
        let tag = rest.split([' ', '\t', '\n']).next().unwrap_or_default();
        let bare = tag.trim_start_matches(['\'', '"', '\\']);
        let is_quoted_away = tag.len() - bare.len() > 1 || tag.starts_with('\\');
        tag.contains('$') || (is_quoted_away && !bare.starts_with(char::is_alphanumeric))
    })
}

pub fn bash() -> ParserOptions {
    ParserOptions {
        // The parser panics at `~` with a long number.
        tilde_expansion_at_word_start: false,
        ..ParserOptions::default()
    }
}

pub fn posix() -> ParserOptions {
    ParserOptions {
        enable_extended_globbing: false,
        posix_mode: true,
        sh_mode: true,
        ..bash()
    }
}

pub fn unparsable(error: &dyn std::fmt::Display) -> String {
    format!("it is not valid shell text ({error})")
}
