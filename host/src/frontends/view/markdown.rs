//! Markdown for a terminal, rendered while it arrives. A line that was printed is never redrawn.

use console::{Alignment, Style, measure_text_width, pad_str};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::highlight::ColouredCode;
use super::stream::{Stream, wrap};
use crate::base::escapes::strip_escapes;

/// A reply that is arriving.
#[derive(Default)]
pub struct Markdown {
    /// The source from the start of the last block, since earlier blocks are finished.
    source: String,
    /// The number of rendered lines of `source` that have been returned.
    settled: usize,
    code: ColouredCode,
}

impl Markdown {
    pub fn whole(text: &str, width: usize) -> Vec<String> {
        Page::of(text, width, &mut ColouredCode::default()).lines
    }

    /// Returns the lines that `text` completes. Each block begins with an empty line.
    pub fn push(&mut self, text: &str, width: usize) -> Vec<String> {
        self.source.push_str(text);
        if !text.contains('\n') {
            return Vec::new();
        }
        // A table's columns are as wide as its widest cells, so it waits for its last row.
        let lines = self.source.split_inclusive('\n').rev();
        let open = lines.take_while(|line| !line.ends_with('\n') || line.contains('|'));
        let end = self.source.len() - open.map(str::len).sum::<usize>();
        let page = Page::of(&self.source[..end], width, &mut self.code);
        let (offset, first_line) = page.last_block;
        let settled = self.settled.max(page.lines.len());
        let fresh = page.lines.into_iter().skip(self.settled).collect();
        self.source.drain(..offset);
        self.settled = settled - first_line;
        fresh
    }

    /// The lines that may still change, or the last ones once the reply has ended.
    pub fn rest(&mut self, width: usize) -> Vec<String> {
        let lines = Page::of(&self.source, width, &mut self.code).lines;
        lines.into_iter().skip(self.settled).collect()
    }
}

#[derive(Default)]
struct Page {
    width: usize,
    lines: Vec<String>,
    /// Where the last top-level block starts, in the source and in `lines`.
    last_block: (usize, usize),
    /// The styled text of the line or the cell that is being read.
    text: String,
    /// The style of each open tag.
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The next number of each open list that has numbers.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    rows: Vec<Vec<String>>,
    /// The language of the open code block, and its text so far.
    code: Option<(String, String)>,
}

/// The prefix that a list item or a quotation puts before its lines.
struct Margin {
    first: Option<String>,
    rest: String,
}

impl Page {
    fn of(source: &str, width: usize, colours: &mut ColouredCode) -> Self {
        let mut page = Self {
            width,
            ..Self::default()
        };
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
        for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
            if page.styles.is_empty() {
                let line_start = source[..range.start].rfind('\n').map_or(0, |end| end + 1);
                page.last_block = (line_start, page.lines.len());
                page.lines.push(String::new());
            }
            page.read(event, colours);
        }
        page
    }

    fn read(&mut self, event: Event, colours: &mut ColouredCode) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => {
                if let Some((language, text)) = self.code.take() {
                    self.add_code(colours.lines(&language, &strip_escapes(&text)));
                }
                self.close(tag);
            }
            Event::Text(text) if let Some((_, code)) = &mut self.code => code.push_str(&text),
            Event::Html(text) => self.add_code(strip_escapes(&text).lines().map(str::to_owned)),
            // What the parser takes for HTML in a reply is mostly a type such as Vec<String>.
            Event::Text(text) | Event::InlineHtml(text) => self.add(&text, self.style()),
            Event::Code(text) if console::colors_enabled() => self.add(&text, self.style().cyan()),
            Event::Code(text) => self.add(&format!("`{text}`"), self.style()),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.end_line();
                self.add(&"─".repeat(self.width.min(40)), self.style().dim());
                self.end_line();
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        let mut style = self.style();
        if matches!(
            tag,
            Tag::List(_)
                | Tag::CodeBlock(_)
                | Tag::BlockQuote(_)
                | Tag::Heading { .. }
                | Tag::Table(_)
                | Tag::HtmlBlock
        ) {
            self.end_line();
        }
        match tag {
            Tag::Heading {
                level: HeadingLevel::H1,
                ..
            } => style = style.bold().underlined(),
            Tag::Heading { .. } | Tag::Strong => style = style.bold(),
            Tag::Emphasis => style = style.italic(),
            Tag::Strikethrough => style = style.strikethrough(),
            Tag::CodeBlock(CodeBlockKind::Fenced(language)) => {
                self.code = Some((language.into_string(), String::new()));
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => self.code = Some(Default::default()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => self.open_item(),
            Tag::BlockQuote(_) => self.margins.push(Margin {
                first: None,
                rest: Stream::Out.style().dim().apply_to("│ ").to_string(),
            }),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.into_string());
            }
            Tag::TableHead => {
                style = style.bold();
                self.rows.push(Vec::new());
            }
            Tag::TableRow => self.rows.push(Vec::new()),
            _ => {}
        }
        self.styles.push(style);
    }

    fn open_item(&mut self) {
        let marker = match self.lists.last_mut() {
            Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
            _ => "• ".to_owned(),
        };
        self.margins.push(Margin {
            rest: " ".repeat(marker.chars().count()),
            first: Some(marker),
        });
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) => self.end_line(),
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                if let Some(url) = self.links.pop().filter(|url| !self.text.contains(url)) {
                    self.add(&format!(" ({url})"), self.style().dim());
                }
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.text);
                self.rows
                    .last_mut()
                    .into_iter()
                    .for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    fn style(&self) -> Style {
        (self.styles.last().cloned()).unwrap_or_else(|| Stream::Out.style())
    }

    /// Styles each word separately, so that no style runs into the next line's margin. Escapes are
    /// dropped only here, since the parser turns `&#27;` into one.
    fn add(&mut self, text: &str, style: Style) {
        let text = strip_escapes(text).replace(['\n', '\t'], " ");
        let styled = |word: &str| match word {
            "" => String::new(),
            word => style.apply_to(word).to_string(),
        };
        self.text += &Vec::from_iter(text.split(' ').map(styled)).join(" ");
    }

    /// Code is never wrapped, so that it can be copied.
    fn add_code(&mut self, lines: impl IntoIterator<Item = String>) {
        for line in lines {
            let (margin, _) = self.take_margins();
            let line = format!("{margin}  {}", line.replace('\t', "    "));
            self.lines.push(line.trim_end().to_owned());
        }
    }

    fn end_line(&mut self) {
        let text = std::mem::take(&mut self.text);
        if !text.is_empty() {
            let (first, rest) = self.take_margins();
            self.lines.extend(wrap(&text, self.width, &first, &rest));
        }
    }

    /// A table that is too wide becomes a list of its rows.
    fn end_table(&mut self) {
        let rows = std::mem::take(&mut self.rows);
        let Some((head, body)) = rows.split_first() else {
            return;
        };
        let widest = |column: usize| {
            let cells = rows.iter().filter_map(|row| row.get(column));
            cells
                .map(|cell| measure_text_width(cell))
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<_> = (0..head.len()).map(widest).collect();
        let (_, margin) = self.take_margins();
        let needed: usize = widths.iter().map(|width| width + 2).sum();
        if measure_text_width(&margin) + needed <= self.width + 2 || body.is_empty() {
            for row in &rows {
                let cells = row.iter().zip(&widths);
                let padded =
                    cells.map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None));
                let line = format!("{margin}{}", Vec::from_iter(padded).join("  "));
                self.lines.push(line.trim_end().to_owned());
            }
            return;
        }
        let indent = format!("{margin}  ");
        for row in body {
            for (index, (name, cell)) in head.iter().zip(row).enumerate() {
                let first = format!("{margin}{} ", if index == 0 { '•' } else { ' ' });
                let text = format!("{name}: {cell}");
                self.lines.extend(wrap(&text, self.width, &first, &indent));
            }
        }
    }

    /// Returns the margin of the next line, and that of the lines after it.
    fn take_margins(&mut self) -> (String, String) {
        let both = |margin: &mut Margin| {
            let first = margin.first.take().unwrap_or_else(|| margin.rest.clone());
            (first, margin.rest.clone())
        };
        self.margins.iter_mut().map(both).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = "# Plan\n\nThe **sum** takes a Vec<u8>, as [the guide](https://example.org/a) \
        says.\n\n1. Read it\n   - twice, and then once more to be sure\n\n2. Fix it\n   ```js\n   a  + b\n   \
        ```\n\n> Mind&#27;[2J this.\n\n| File | Lines |\n| --- | --- |\n| src/sum.js | 3 |\n\n\
        | Name | Why |\n| - | - |\n| sum | it subtracts where it was meant to add |\n\n    indented\n\nDone";

    fn rendered(piece_length: usize) -> String {
        let (mut markdown, mut lines) = (Markdown::default(), Vec::new());
        for piece in Vec::from_iter(REPLY.chars()).chunks(piece_length) {
            lines.extend(markdown.push(&String::from_iter(piece), 36));
        }
        lines.extend(markdown.rest(36));
        console::strip_ansi_codes(&lines.join("\n")).into_owned()
    }

    #[test]
    fn a_reply_reads_the_same_wherever_it_is_cut() {
        let expected = "\nPlan\n\nThe sum takes a Vec<u8>, as the\nguide (https://example.org/a) says.\n\n\
            1. Read it\n   • twice, and then once more to be\n     sure\n2. Fix it\n     a  + b\n\n\
            │ Mind[2J this.\n\nFile        Lines\nsrc/sum.js  3\n\n\
            • Name: sum\n  Why: it subtracts where it was\n  meant to add\n\n  indented\n\nDone";
        for length in (1..40).chain([REPLY.len()]) {
            assert_eq!(rendered(length), expected, "in pieces of {length}");
        }
    }
}
