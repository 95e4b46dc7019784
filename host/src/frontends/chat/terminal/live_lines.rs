//! Redraws the few lines at the end of the output. All above them is the terminal's own scrollback.
//!
//! A full-screen library would cut printed lines into rows, and a long line could then not be copied.

use std::borrow::Cow;

use console::{measure_text_width, truncate_str};

/// The terminal shows nothing of what lies between these until it has all of it.
const BEGIN_UPDATE: &str = "\x1b[?2026h\x1b[?25l";
const END_UPDATE: &str = "\x1b[?25h\x1b[?2026l";

#[derive(Clone, Default, PartialEq)]
pub struct Frame {
    pub lines: Vec<String>,
    /// The line and the column of the cursor.
    pub cursor: (usize, usize),
}

#[derive(Default)]
pub struct LiveLines {
    drawn: Frame,
    width: usize,
}

impl LiveLines {
    /// Returns what to send so that `printed` comes before `frame`. Only lines that differ are sent.
    pub fn update(&mut self, printed: &str, frame: &Frame, width: usize) -> String {
        // The last column stays free, since terminals disagree on where the cursor is after it.
        let fit = |line: &String| match measure_text_width(line) {
            columns if columns < width => line.clone(),
            _ => Cow::into_owned(truncate_str(line, width - 1, "…")),
        };
        let frame = Frame {
            lines: frame.lines.iter().map(fit).collect(),
            ..*frame
        };
        let is_whole = !printed.is_empty() || width != self.width;
        if !is_whole && frame == self.drawn {
            return String::new();
        }
        let mut out = format!("{BEGIN_UPDATE}\r{}", up(self.rows_above_cursor(width)));
        if is_whole || frame.lines.is_empty() {
            out.extend([
                if self.drawn.lines.is_empty() {
                    ""
                } else {
                    "\x1b[J"
                },
                printed,
            ]);
            self.drawn.lines.clear();
        }
        let count = frame.lines.len().max(self.drawn.lines.len());
        for row in 0..count {
            out += if row > 0 { "\r\n" } else { "" };
            let line = frame.lines.get(row);
            if line != self.drawn.lines.get(row) {
                out.extend([line.map_or("", String::as_str), "\x1b[K"]);
            }
        }
        let (row, column) = frame.cursor;
        out += &format!(
            "{}\x1b[{}G{END_UPDATE}",
            up(count.saturating_sub(row + 1)),
            column + 1
        );
        (self.drawn, self.width) = (frame, width);
        out
    }

    /// When a window narrows, nearly all terminals wrap the lines that they show.
    fn rows_above_cursor(&self, width: usize) -> usize {
        let (row, column) = self.drawn.cursor;
        if width >= self.width
            || std::env::var_os("XTERM_VERSION").is_some_and(|_| std::env::var_os("TMUX").is_none())
        {
            return row;
        }
        let rows = |line: &String| measure_text_width(line).div_ceil(width).max(1);
        self.drawn.lines.iter().take(row).map(rows).sum::<usize>() + column / width
    }
}

fn up(rows: usize) -> String {
    if rows == 0 {
        String::new()
    } else {
        format!("\x1b[{rows}A")
    }
}
