//! Carries one change over to another version of a text.

use similar::TextMerge;

/// Comparing longer texts that share little would take too long.
pub const MERGE_LIMIT: usize = 4 << 20;

/// Makes the change from `before` to `after` in `target`. Returns `None` if `target` has changed the
/// same lines or their neighbours in another way, or if a version is binary or too large.
pub fn merge(target: &[u8], before: &[u8], after: &[u8]) -> Option<Vec<u8>> {
    if target == before || target == after {
        return Some(after.to_vec());
    }
    let is_text = |bytes: &&[u8]| bytes.len() <= MERGE_LIMIT && !bytes.contains(&0);
    if ![target, before, after].iter().all(is_text) {
        return None;
    }
    let (merged, mut bytes) = (TextMerge::from_lines(before, target, after), Vec::new());
    (!merged.is_conflicted() && merged.to_writer(&mut bytes).is_ok()).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distant_changes_join_with_their_own_bytes_and_neighbouring_ones_do_not() {
        let before = b"a\r\nb\r\nc\xe9\r\nd";
        let merged = merge(b"a\r\nb\r\nc\xe9\r\nmine", before, b"A\r\nb\r\nc\xe9\r\nd");
        assert_eq!(merged.unwrap(), b"A\r\nb\r\nc\xe9\r\nmine");
        assert_eq!(merge(b"a\nmine\n", b"a\nb\n", b"A\nb\n"), None);
        assert_eq!(merge(b"\0\nb\nc\n", b"a\nb\nc\n", b"a\nb\nC\n"), None);
    }
}
