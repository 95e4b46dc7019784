//! Cuts a file into blocks, the units that are ranked and sent: whole functions where they are
//! of a usual size, and paragraphs elsewhere. Indentation says where a definition ends.

use std::ops::Range;

use super::definitions::definition;
use super::private_keys::KeyBlocks;

/// A longer function is ranked in pieces, so that one of them can be sent without the rest.
const MAX_FUNCTION_BYTES: usize = 6000;
/// A piece ends at the first blank line after this many bytes, or at twice as many.
const PIECE_BYTES: usize = 1200;
const TRIPLE_QUOTE: &str = r#"""""#;

/// Blocks cover their file without gap or overlap.
#[derive(Clone, Debug)]
pub struct Block {
    /// The lines, counted from 0.
    pub lines: Range<usize>,
    pub bytes: Range<usize>,
    /// The definition that this block is, or is a piece of; empty between definitions.
    pub name: String,
    /// The class or function around that definition.
    pub owner: String,
    /// The line that opens the definition, in its first block.
    pub signature: Option<usize>,
    /// The first line of the class or long function that this block is part of, or else its own.
    pub family: usize,
    /// How much of the block is comments and documentation strings.
    pub comment_bytes: usize,
}

impl Block {
    /// Cuts the block before one of its lines, and returns the second part. `text` is its file.
    pub fn split_off(&mut self, line: usize, text: &str) -> Self {
        let own_lines = text[self.bytes.clone()].split_inclusive('\n');
        let kept: usize = own_lines.take(line - self.lines.start).map(str::len).sum();
        let mut rest = self.clone();
        self.comment_bytes = self.comment_bytes * kept / self.bytes.len();
        rest.comment_bytes -= self.comment_bytes;
        (self.lines.end, self.bytes.end) = (line, self.bytes.start + kept);
        (rest.lines.start, rest.bytes.start) = (line, self.bytes.end);
        for part in [&mut *self, &mut rest] {
            part.signature = part.signature.filter(|at| part.lines.contains(at));
        }
        rest
    }
}

pub fn blocks(text: &str) -> Vec<Block> {
    let mut cutter = Cutter {
        lines: lines(text),
        text_bytes: text.len(),
        blocks: Vec::new(),
    };
    cutter.cut(0..cutter.lines.len(), Parent::default());
    cutter.blocks
}

/// The lines of a text that are neither blank, comments nor documentation strings.
pub fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    let code = lines(text).into_iter().filter(|line| !line.is_comment());
    code.map(|line| line.text)
        .filter(|line| !line.contains(TRIPLE_QUOTE))
}

struct SourceLine<'a> {
    offset: usize,
    text: &'a str,
    /// The indentation, or `None` for a blank line or one inside a triple-quoted string.
    indent: Option<usize>,
}

impl SourceLine<'_> {
    fn is_comment(&self) -> bool {
        self.indent.is_none() || self.text.trim_ascii_start().starts_with(['#', '/', '*'])
    }
}

fn lines(text: &str) -> Vec<SourceLine<'_>> {
    let (mut offset, mut in_string) = (0, false);
    let quotes = memchr::memmem::Finder::new(TRIPLE_QUOTE);
    // An odd number means that the quotes are not what they seem, as in a language without such strings.
    let has_strings = quotes.find_iter(text.as_bytes()).count() % 2 == 0;
    let line = |text| {
        let code = str::trim_ascii_start(text);
        let line = SourceLine {
            offset,
            text,
            indent: (!code.is_empty() && !in_string).then(|| text.len() - code.len()),
        };
        offset += text.len();
        in_string ^= has_strings && quotes.find_iter(code.as_bytes()).count() % 2 == 1;
        line
    };
    text.split_inclusive('\n').map(line).collect()
}

#[derive(Clone, Copy, Default)]
struct Parent<'a> {
    name: &'a str,
    owner: &'a str,
    signature: Option<usize>,
    family: Option<usize>,
    depth: usize,
}

struct Cutter<'a> {
    lines: Vec<SourceLine<'a>>,
    text_bytes: usize,
    blocks: Vec<Block>,
}

impl<'a> Cutter<'a> {
    fn cut(&mut self, range: Range<usize>, parent: Parent<'a>) {
        const MAX_DEPTH: usize = 8;
        let mut start = range.start;
        let mut at = parent.signature.map_or(start, |signature| signature + 1);
        while at < range.end && parent.depth < MAX_DEPTH {
            let line = &self.lines[at];
            let Some((indent, found)) = line
                .indent
                .and_then(|indent| Some((indent, definition(line.text)?)))
            else {
                at += 1;
                continue;
            };
            let lines = self.start_of(at, start)..self.end_of(at, indent, range.end);
            self.push_pieces(start..lines.start, parent);
            let child = Parent {
                name: found.name,
                owner: parent.name,
                signature: Some(at),
                family: parent.family,
                depth: parent.depth + 1,
            };
            (start, at) = (lines.end, lines.end);
            if found.has_members || self.bytes(&lines).len() > MAX_FUNCTION_BYTES {
                let family = Some(lines.start);
                self.cut(lines, Parent { family, ..child });
            } else {
                self.push(lines, child);
            }
        }
        self.push_pieces(start..range.end, parent);
    }

    /// Comments, decorators and attributes belong to the definition below them.
    fn start_of(&self, signature: usize, earliest: usize) -> usize {
        let is_preamble = |line: &&SourceLine| {
            line.text
                .trim_ascii_start()
                .starts_with(['@', '#', '/', '*'])
        };
        signature
            - self.lines[earliest..signature]
                .iter()
                .rev()
                .take_while(is_preamble)
                .count()
    }

    /// A definition runs until a line that is indented no deeper and does not continue it.
    fn end_of(&self, signature: usize, indent: usize, latest: usize) -> usize {
        let ends = |line: &SourceLine| {
            let code = line.text.trim_ascii();
            let continues =
                code.starts_with([')', ']', '}', '{', '>']) || matches!(code, "end" | "where");
            line.indent
                .is_some_and(|other| other < indent || (other == indent && !continues))
        };
        (signature + 1..latest)
            .find(|&at| ends(&self.lines[at]))
            .unwrap_or(latest)
    }

    fn push_pieces(&mut self, range: Range<usize>, parent: Parent) {
        let (mut start, mut key_blocks) = (range.start, KeyBlocks::default());
        for at in range.clone() {
            let bytes = self.bytes(&(start..at + 1)).len();
            let line = &self.lines[at];
            let ends_paragraph = bytes >= PIECE_BYTES && line.text.trim_ascii().is_empty();
            let ends_documentation = bytes >= PIECE_BYTES / 3
                && line.indent.is_none()
                && line.text.contains(TRIPLE_QUOTE);
            let is_full = ends_paragraph || ends_documentation || bytes >= 2 * PIECE_BYTES;
            if (!key_blocks.is_open_after(line.text) && is_full) || at + 1 == range.end {
                self.push(start..at + 1, parent);
                start = at + 1;
            }
        }
    }

    fn push(&mut self, lines: Range<usize>, parent: Parent) {
        let (bytes, signature) = (
            self.bytes(&lines),
            parent.signature.filter(|at| lines.contains(at)),
        );
        let comment_bytes = self.lines[lines.clone()]
            .iter()
            .filter(|line| line.is_comment())
            .map(|line| line.text.len())
            .sum();
        self.blocks.push(Block {
            family: parent.family.unwrap_or(lines.start),
            comment_bytes,
            lines,
            bytes,
            name: parent.name.to_owned(),
            owner: parent.owner.to_owned(),
            signature,
        });
    }

    fn bytes(&self, lines: &Range<usize>) -> Range<usize> {
        let offset = |at: usize| {
            self.lines
                .get(at)
                .map_or(self.text_bytes, |line| line.offset)
        };
        offset(lines.start)..offset(lines.end)
    }
}
