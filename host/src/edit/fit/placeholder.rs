//! Tells a note such as `// ... rest of the code unchanged` from a real line.

const COMMENT_SIGNS: [&str; 9] = ["//", "/*", "{/*", "#", "<!--", "--", ";", "%", "(*"];

/// Words that point at text which is left out.
const POINTERS: &str = "rest remaining remainder existing unchanged unmodified previous same \
    omitted original other others brevity elided truncated before more";

/// The other words that such notes are made of.
const FILLER: &str = "a above all and are as below body class classes code component config content \
    contents continues else etc everything fields file for function functions go goes here \
    implementation import imports in is it keep kept left lines logic method methods module of \
    remain remains stay stays test tests the this to your";

const PHRASES: [&str; 9] = [
    "rest of",
    "unchanged",
    "existing code",
    "the same",
    "as before",
    "for brevity",
    "omitted",
    "no changes",
    "keep existing",
];

/// `line` is one of `added` lines that take the place of `removed` ones. Where they are fewer, a
/// vague note is suspect too.
pub fn is_placeholder(line: &str, removed: usize, added: usize) -> bool {
    const LONGEST: usize = 120;
    let replaces_more = removed > added;
    let line = line.trim();
    if line.len() > LONGEST {
        return false;
    }
    let comment = COMMENT_SIGNS
        .iter()
        .find_map(|sign| line.strip_prefix(sign));
    let text = comment
        .unwrap_or(line)
        .trim_matches(|letter: char| " \t/*#-<>{}[]()".contains(letter));
    let after_dots = text.strip_prefix("...").or(text.strip_prefix('…'));
    // `...rest` and `...(other)` spread a value.
    let is_prose = || {
        text.chars()
            .all(|letter| letter.is_alphabetic() || " .…()".contains(letter))
    };
    let is_note = comment.is_some() || (is_prose() && text.contains(' '));
    if after_dots.is_some_and(str::is_empty) {
        // Bare dots are also the body of a Python stub.
        return if comment.is_some() {
            removed >= added
        } else {
            text == line && removed >= 2 * added
        };
    }
    if !is_note {
        // A note may also trail the code that opens what it leaves out.
        let trailing = ["// ...", "/* ...", "# ..."]
            .iter()
            .find_map(|sign| line.find(sign));
        return replaces_more && trailing.is_some_and(|at| text_points_away(&line[at..]));
    }
    let text = text.to_lowercase();
    let has_phrase = PHRASES.iter().any(|phrase| text.contains(phrase));
    let is_generic = words(&text).all(|word| is_among(word, POINTERS) || is_among(word, FILLER));
    let has_dots = after_dots.is_some() || text.ends_with("...") || text.ends_with('…');
    let is_marked = comment.is_some() || has_dots || line.starts_with(['[', '(', '<']);
    match (text_points_away(&text) || has_phrase, replaces_more) {
        (false, _) => replaces_more && after_dots.is_some(),
        (true, true) => {
            (is_generic && (is_marked || has_phrase))
                || has_dots
                || (is_marked && has_phrase && words(&text).count() <= 8)
        }
        (true, false) => {
            is_marked && (after_dots.is_some() || (is_generic && (has_phrase || has_dots)))
        }
    }
}

fn text_points_away(text: &str) -> bool {
    words(text).any(|word| is_among(word, POINTERS))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}
