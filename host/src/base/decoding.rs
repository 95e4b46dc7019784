//! Reads the files that people write, however their editor saved them.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

pub use crate::edit::NOT_TEXT;

use crate::edit;

const MAX_BYTES: u64 = 8 << 20;

/// The text of a config, env or batch file.
pub fn read(path: &Path) -> Result<String> {
    let bytes = read_bytes(path, MAX_BYTES)?;
    decode(&bytes).with_context(|| format!("{} {NOT_TEXT}. Save it as UTF-8.", path.display()))
}

/// The bytes of a file or pipe that the user named, up to a limit.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let name = path.display();
    let too_large = || format!("{name} is larger than the limit of {} MiB", limit >> 20);
    let size = fs::metadata(path)
        .with_context(|| format!("cannot read {name}"))?
        .len();
    ensure!(size <= limit, too_large());
    let mut bytes = Vec::with_capacity(size as usize);
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= limit, too_large());
    Ok(bytes)
}

/// Decodes text and drops its byte order mark. Returns `None` for what [`NOT_TEXT`] describes. A lone
/// CR becomes a line feed.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _) = edit::decode(bytes);
    match edit::line_end(text.as_bytes()) {
        _ if text.contains('\0') => None,
        b'\r' => Some(text.replace('\r', "\n")),
        _ => Some(text.into_owned()),
    }
}

/// Parses JSON with comments and trailing commas. An error gives file, line and key.
pub fn parse_json<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    let name = path.display();
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut plain = text.clone().into_bytes();
    // Invalid input is left for the parser, which reports its position.
    let _ = json_strip_comments::strip_slice(&mut plain);
    // The crate blanks comments in place, line feeds included. They are restored so that errors name
    // the right line.
    text.match_indices('\n')
        .for_each(|(index, _)| plain[index] = b'\n');
    let mut parser = serde_json::Deserializer::from_slice(&plain);
    let describe = |key: String, error: serde_json::Error| {
        let place = format!(" at line {} column {}", error.line(), error.column());
        let key = if error.is_data() && key != "." {
            format!("{key}: ")
        } else {
            String::new()
        };
        anyhow!(
            "{name}:{}:{}: {key}{}",
            error.line(),
            error.column(),
            error
                .to_string()
                .replace(&place, "")
                .replace("expected f64", "expected a number")
        )
    };
    let value = serde_path_to_error::deserialize(&mut parser)
        .map_err(|error| describe(error.path().to_string(), error.into_inner()))?;
    parser
        .end()
        .map_err(|error| describe(String::new(), error))?;
    Ok(value)
}

/// The start of a small settings file. `None` for anything else at that path, such as a pipe, which
/// a repository could plant there to make a read wait for ever.
pub fn read_regular_file(path: &Path) -> Option<Vec<u8>> {
    const MAX_BYTES: u64 = 16 << 20;
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_reads_alike() {
        let text = "{\"é\": 1}\r\n";
        let units = |bom: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            format!("{bom}{text}")
                .encode_utf16()
                .flat_map(bytes)
                .collect()
        };
        for bytes in [
            format!("\u{feff}{text}").into_bytes(),
            units("\u{feff}", u16::to_le_bytes),
            units("\u{feff}", u16::to_be_bytes),
            b"{\"\xe9\": 1}\r\n".to_vec(),
        ] {
            assert_eq!(decode(&bytes).as_deref(), Some(text));
        }
        assert_eq!(decode(&units("", u16::to_le_bytes)), None);
        assert_eq!(decode(b"a\rb\r").as_deref(), Some("a\nb\n"));
        assert_eq!(decode(b"\x7fELF\0\0"), None);
    }

    #[test]
    fn comments_do_not_shift_the_line_of_an_error() {
        let text = "/* one\n two */\n[1, // three\n \"x\",\n]";
        let error = parse_json::<Vec<u8>>(Path::new("f"), text)
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("f:4:") && error.contains("[1]: invalid type"),
            "{error}"
        );
    }
}
