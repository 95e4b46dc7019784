//! Syntax colours, from the terminal's own palette. The grammars are loaded on first use.

use std::sync::LazyLock;

use console::{Color, Style};
use syntect::easy::HighlightLines;
use syntect::highlighting::Theme;
use syntect::parsing::SyntaxSet;
use two_face::theme::EmbeddedThemeName;

use super::stream::Stream;

/// A minified line can keep a grammar busy for seconds.
const MAX_LINE_BYTES: usize = 1000;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);
static THEME: LazyLock<Theme> = LazyLock::new(|| {
    two_face::theme::extra()
        .get(EmbeddedThemeName::Ansi)
        .clone()
});

/// Colours the lines of one text, in their order.
pub struct Highlighter {
    lines: Option<HighlightLines<'static>>,
    plain: Style,
}

/// The code block of a reply that is arriving, of which each whole line is coloured once.
#[derive(Default)]
pub struct ColouredCode(Option<ColouredStart>);

struct ColouredStart {
    language: String,
    source: String,
    lines: Vec<String>,
    highlighter: Highlighter,
}

impl Highlighter {
    pub fn for_file(path: &str, plain: &Style) -> Self {
        Self::for_language(path.rsplit(['/', '.']).next().unwrap_or(path), plain)
    }

    /// `name` is a language's name or extension.
    fn for_language(name: &str, plain: &Style) -> Self {
        let has_colours = plain
            .clone()
            .red()
            .apply_to("")
            .to_string()
            .contains('\x1b');
        let is_wanted = has_colours && !["", "txt", "text"].contains(&name);
        let grammar = is_wanted
            .then(|| GRAMMARS.find_syntax_by_token(name))
            .flatten();
        Self {
            lines: grammar.map(|grammar| HighlightLines::new(grammar, &THEME)),
            plain: plain.clone(),
        }
    }

    /// Returns `None` if the line gets no colours.
    pub fn pieces<'a>(&mut self, line: &'a str) -> Option<Vec<(Style, &'a str)>> {
        const PALETTE: [Color; 6] = [
            Color::Red,
            Color::Green,
            Color::Yellow,
            Color::Blue,
            Color::Magenta,
            Color::Cyan,
        ];
        let lines = self
            .lines
            .as_mut()
            .filter(|_| line.len() <= MAX_LINE_BYTES)?;
        let pieces = lines.highlight_line(line, &GRAMMARS).ok()?;
        // This theme gives a colour of the palette as its number in `r`, with no alpha.
        let styled = pieces.into_iter().map(|(style, text)| {
            let number = (style.foreground.a == 0).then_some(usize::from(style.foreground.r));
            let colour = number.and_then(|it| PALETTE.get(it.checked_sub(1)?));
            (
                colour
                    .into_iter()
                    .fold(self.plain.clone(), |style, colour| style.fg(*colour)),
                text,
            )
        });
        Some(styled.collect())
    }
}

impl ColouredCode {
    /// `info` is what follows a fence, such as "rust,ignore". An unfinished last line stays plain.
    pub fn lines(&mut self, info: &str, text: &str) -> Vec<String> {
        let language = info.split([' ', ',', ':', '{']).next().unwrap_or_default();
        self.0
            .take_if(|known| known.language != language || !text.starts_with(&known.source));
        let known = self.0.get_or_insert_with(|| ColouredStart {
            language: language.to_owned(),
            source: String::new(),
            lines: Vec::new(),
            highlighter: Highlighter::for_language(language, &Stream::Out.style()),
        });
        let (whole, unfinished) = text.split_at(text.rfind('\n').map_or(0, |end| end + 1));
        for line in whole[known.source.len()..].lines() {
            let join = |pieces: Vec<(Style, &str)>| {
                pieces
                    .iter()
                    .map(|(style, text)| style.apply_to(text).to_string())
                    .collect()
            };
            known.lines.push(
                known
                    .highlighter
                    .pieces(line)
                    .map_or_else(|| line.to_owned(), join),
            );
        }
        whole.clone_into(&mut known.source);
        (known
            .lines
            .iter()
            .cloned()
            .chain(unfinished.lines().map(str::to_owned)))
        .collect()
    }
}
