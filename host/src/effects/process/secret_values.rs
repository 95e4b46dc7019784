//! Reads the values out of a secret file, whatever its format.

use serde_json::Value;

use crate::config::{SETTING_VARIABLES, assignment};
use crate::redact::logins;

/// Each value with its name, which is empty for a value that has none.
pub(super) fn values_in(file_name: &str, text: &str) -> Vec<(String, String)> {
    let mut values = Vec::new();
    if file_name.ends_with("rc") && !file_name.contains("env") {
        return logins::remove(text)
            .1
            .into_iter()
            .map(|login| ("token".to_owned(), login))
            .collect();
    }
    match serde_json::from_str(text) {
        Ok(json @ (Value::Object(_) | Value::Array(_))) => add_json("", &json, &mut values),
        _ => values.extend(text.lines().flat_map(in_line)),
    }
    // Our own settings, such as the model's name, are no secrets.
    values.retain(|(name, _)| !SETTING_VARIABLES.contains(&name.as_str()));
    let passwords = values
        .iter()
        .filter_map(|(_, value)| Some(url::Url::parse(value).ok()?.password()?.to_owned()));
    let passwords = Vec::from_iter(passwords.map(|password| ("password".to_owned(), password)));
    [values, passwords].concat()
}

fn add_json(name: &str, json: &Value, values: &mut Vec<(String, String)>) {
    match json {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, field)| add_json(name, field, values)),
        Value::Array(items) => items.iter().for_each(|item| add_json(name, item, values)),
        Value::String(text) => {
            values.extend(text.lines().map(|line| (name.to_owned(), line.to_owned())))
        }
        Value::Number(number) => values.push((name.to_owned(), number.to_string())),
        Value::Bool(_) | Value::Null => {}
    }
}

fn in_line(line: &str) -> Vec<(String, String)> {
    let trimmed = line.trim();
    // A value that was commented out is as secret as before.
    let line = trimmed.trim_start_matches(['#', ';', ' ']);
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || b"_-.".contains(&it))
    };
    let bare = |text: &str| text.trim().trim_matches(['"', '\'', ',']).to_owned();
    let with_colon = || {
        line.split_once(": ")
            .map(|(name, value)| (bare(name), bare(value)))
    };
    let unclosed = || {
        line.split_once('=')
            .map(|(name, value)| (bare(name), bare(value)))
    };
    let mut readings = [assignment(line), with_colon(), unclosed()]
        .into_iter()
        .flatten();
    match readings.find(|(name, value)| is_name(name) && !value.trim_matches(['=', '"']).is_empty())
    {
        Some(_) if trimmed != line && !line.contains('=') => Vec::new(),
        Some((name, value)) => value
            .lines()
            .map(|part| (name.clone(), part.to_owned()))
            .collect(),
        None if trimmed != line || line.starts_with('[') || line.ends_with(':') => Vec::new(),
        // `NAME=` has no value, unlike base64 with its padding.
        None if line.ends_with('=') && !line.contains(char::is_lowercase) => Vec::new(),
        None => vec![(String::new(), bare(line))],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_found_in_each_format() {
        for (name, text, expected) in [
            (
                ".env",
                "# Note: mine\r\nexport A='x y' # z\r\nEMPTY=\r\n#OLD=plum\r\nBRASS_LLM_MODEL=m",
                &["A=x y", "OLD=plum"][..],
            ),
            (
                ".env",
                "K=\"first\nc2Vjb25k==\"\nU=pg://me:pear@db",
                &[
                    "K=first",
                    "=c2Vjb25k==",
                    "U=pg://me:pear@db",
                    "password=pear",
                ],
            ),
            ("secrets.yml", "db:\n  pass: \"a=b\"\n", &["pass=a=b"]),
            ("credentials", "[default]\nid = plum", &["id=plum"]),
            (
                "secret.json",
                r#"{"a": {"pin": 1234, "b": ["x"]}}"#,
                &["pin=1234", "b=x"],
            ),
            ("db_password", "plum pear\n", &["=plum pear"]),
            (
                ".npmrc",
                "registry=https://a.test\n_auth=plum",
                &["token=plum"],
            ),
        ] {
            let found = values_in(name, text)
                .into_iter()
                .map(|(name, value)| format!("{name}={value}"));
            assert_eq!(Vec::from_iter(found), expected);
        }
    }
}
