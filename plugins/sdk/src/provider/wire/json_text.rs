//! Writes a request's JSON. Nearly all of a long conversation is text that needs no escape, so this
//! looks at eight bytes at a time. serde_json's loop over single bytes took half of a late step.

use serde_json::Value;

/// The same bytes as `value.to_string()`.
pub fn to_bytes(value: &Value) -> Vec<u8> {
    // Growing the buffer would copy it into fresh pages each time. Pages that stay unused cost nothing.
    let mut bytes = Vec::with_capacity(text_size(value) / 4 * 5);
    write(value, &mut bytes);
    bytes
}

fn text_size(value: &Value) -> usize {
    const NAME_AND_PUNCTUATION: usize = 16;
    NAME_AND_PUNCTUATION
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(text_size).sum(),
            Value::Object(fields) => fields.values().map(text_size).sum(),
            Value::Null | Value::Bool(_) | Value::Number(_) => 0,
        }
}

fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::String(text) => write_string(text.as_bytes(), out),
        Value::Array(items) => {
            out.push(b'[');
            for item in items {
                write(item, out);
                out.push(b',');
            }
            close(b']', out);
        }
        Value::Object(fields) => {
            out.push(b'{');
            for (name, value) in fields {
                write_string(name.as_bytes(), out);
                out.push(b':');
                write(value, out);
                out.push(b',');
            }
            close(b'}', out);
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {
            out.extend_from_slice(value.to_string().as_bytes());
        }
    }
}

fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

fn write_string(mut text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    loop {
        let (plain, rest) = text.split_at(plain_length(text));
        out.extend_from_slice(plain);
        let Some((&byte, rest)) = rest.split_first() else {
            return out.push(b'"');
        };
        out.push(b'\\');
        match byte {
            b'"' | b'\\' => out.push(byte),
            b'\n' => out.push(b'n'),
            b'\r' => out.push(b'r'),
            b'\t' => out.push(b't'),
            0x08 => out.push(b'b'),
            0x0c => out.push(b'f'),
            _ => out.extend_from_slice(format!("u{byte:04x}").as_bytes()),
        }
        text = rest;
    }
}

/// The number of bytes before the first control character, quotation mark or backslash.
fn plain_length(text: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 0xff;
    let (words, mut at) = (text.as_chunks::<8>().0, 0);
    while at < words.len() {
        // A subtraction sets the high bit of each byte that was below the amount.
        let word = u64::from_le_bytes(words[at]);
        let below = word.wrapping_sub(EACH * 0x20)
            | (word ^ (EACH * 0x22)).wrapping_sub(EACH)
            | (word ^ (EACH * 0x5c)).wrapping_sub(EACH);
        let found = below & !word & (EACH * 0x80);
        if found != 0 {
            return at * 8 + found.trailing_zeros() as usize / 8;
        }
        at += 1;
    }
    at *= 8;
    while at < text.len() && !matches!(text[at], ..0x20 | b'"' | b'\\') {
        at += 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_character_at_any_place_is_written_as_serde_json_writes_it() {
        for character in ('\0'..='\u{ff}').chain(['新', '🦀']) {
            for place in 0..18 {
                let text = format!("{}{character}é!\"#", "a,".repeat(9).split_at(place).0);
                let value = json!({&text: [&text, [], {}, null, 1.5, {"a": ","}], "": true});
                assert_eq!(to_bytes(&value), value.to_string().into_bytes());
            }
        }
    }
}
