//! Keeps a private key in one piece. Masking comes later and knows a key only by its first and last
//! lines, so no excerpt may hold its middle alone.

/// Follows a text line by line.
#[derive(Default)]
pub struct KeyBlocks {
    /// This count bounds the effect of code that only mentions the opening line.
    lines_left: usize,
}

/// Whether cutting this text anywhere might cut a key.
pub fn may_hold_key(text: &str) -> bool {
    text.contains("PRIVATE KEY")
}

impl KeyBlocks {
    /// Whether a key is still open after `line`.
    pub fn is_open_after(&mut self, line: &str) -> bool {
        const MAX_KEY_LINES: usize = 256;
        let is_body = |line: &str| line.split_whitespace().count() <= 3;
        self.lines_left = match may_hold_key(line) {
            true if line.contains("-----BEGIN") && !line.contains("-----END") => MAX_KEY_LINES,
            false if self.lines_left > 0 && is_body(line) => self.lines_left - 1,
            _ => 0,
        };
        self.lines_left > 0
    }
}
