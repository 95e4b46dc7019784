//! Masks a reply as it arrives, in pieces that never separate a secret from the text that identifies
//! it.

use super::Masker;

/// A longer line waits for its end, since each piece masks the whole line again.
const MAX_STREAMED_LINE_BYTES: usize = 4096;

#[derive(Default)]
pub struct ReplyStream {
    /// The unfinished line, or all of an unfinished key block.
    pending: String,
    /// The number of bytes of `pending` that were passed on. They hold no secret.
    passed: usize,
}

impl ReplyStream {
    /// Returns the masked text that may be shown now.
    pub fn push(&mut self, text: &str, masker: Masker) -> String {
        self.pending.push_str(text);
        let mut ready = String::new();
        if text.contains('\n') {
            ready = self.take(self.end_of_whole_lines(), masker);
        }
        if self.pending.len() <= MAX_STREAMED_LINE_BYTES && !may_open_secret(&self.pending) {
            let words = self.pending.rfind(' ').map_or(0, |space| space + 1);
            let start = &self.pending[..words];
            if words > self.passed && masker.text(start) == start {
                ready.push_str(&start[self.passed..]);
                self.passed = words;
            }
        }
        ready
    }

    /// Returns the text that was held back, masked.
    pub fn finish(&mut self, masker: Masker) -> String {
        self.take(self.pending.len(), masker)
    }

    fn end_of_whole_lines(&self) -> usize {
        let lines = &self.pending[..self.pending.rfind('\n').map_or(0, |end| end + 1)];
        match lines.rfind("-----BEGIN") {
            Some(block) if !lines[block..].contains("-----END") => 0,
            _ => lines.len(),
        }
    }

    fn take(&mut self, end: usize, masker: Masker) -> String {
        if end == 0 {
            return String::new();
        }
        let text: String = self.pending.drain(..end).collect();
        let passed = &text[..std::mem::take(&mut self.passed)];
        let masked = masker.text(&text);
        let shared = (passed.chars().zip(masked.chars()))
            .take_while(|(shown, whole)| shown == whole)
            .map(|(shown, _)| shown.len_utf8());
        masked[shared.sum()..].to_owned()
    }
}

/// Quoted values and key blocks contain spaces, and are recognised as secrets only at their ends.
fn may_open_secret(line: &str) -> bool {
    let is_quoted = |(_, value): (&str, &str)| value.contains(['"', '\'', '`']);
    line.contains("-----") || line.split_once(['=', ':']).is_some_and(is_quoted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::Redactor;

    #[test]
    fn the_pieces_add_up_to_the_masked_reply_wherever_it_is_cut() {
        let (redactor, _) = Redactor::new(true, &[], &["made-up-key-1234".to_owned()]);
        let masker = Masker::new(&redactor);
        let reply = "Größe: use made-up-key-1234 here.\npassword = \"7 plum harbour9\" too\n\
                     -----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIB\n\
                     -----END PRIVATE KEY-----\nDone now";
        let characters: Vec<char> = reply.chars().collect();
        for size in 1..20 {
            let mut stream = ReplyStream::default();
            let mut shown: String = (characters.chunks(size))
                .map(|piece| stream.push(&String::from_iter(piece), masker))
                .collect();
            assert!(shown.ends_with("Done "), "{shown}");
            shown += &stream.finish(masker);
            assert_eq!(shown, masker.text(reply));
            assert!(!shown.contains("made-up") && !shown.contains("MIIE"));
        }
    }
}
