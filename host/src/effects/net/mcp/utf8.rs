//! Repairs broken characters in a server's output. The JSON parser would drop the whole message, and
//! its call would wait for the timeout. JavaScript makes one whenever it cuts text inside an emoji.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

const BUFFER_BYTES: usize = 64 << 10;

/// An escaped backslash, a whole surrogate pair, or half of one, which alone is captured.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    let pair = r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..";
    Regex::new(&format!(r"\\\\|{pair}|(\\u[dD][89a-fA-F]..)")).expect("the pattern is fixed")
});

/// Returns the repaired stream. It must be called on the runtime.
pub fn repaired(output: impl AsyncRead + Send + Unpin + 'static) -> DuplexStream {
    let (mut writer, reader) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(async move {
        let mut output = BufReader::new(output);
        loop {
            let mut line = Vec::new();
            // A longer line goes on in pieces, for `rmcp` to refuse.
            let mut piece = (&mut output).take(DEFAULT_MAX_LINE_LENGTH as u64);
            if piece.read_until(b'\n', &mut line).await? == 0 {
                return std::io::Result::Ok(());
            }
            writer
                .write_all(mend(&String::from_utf8_lossy(&line)).as_bytes())
                .await?;
        }
    });
    reader
}

fn mend(json: &str) -> Cow<'_, str> {
    ESCAPES.replace_all(json, |found: &Captures| match found.get(1) {
        Some(_) => char::REPLACEMENT_CHARACTER.to_string(),
        None => found[0].to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_half_a_pair_is_replaced() {
        let json = r#""\ud83d\ude00 \ud83d \ude00 \\ud83d \u00e9""#;
        let text: String = serde_json::from_str(&mend(json)).unwrap();
        assert_eq!(text, "😀 \u{fffd} \u{fffd} \\ud83d é");
    }
}
