//! The folders that the user's own tool settings name, as the variables that would say the same.
//!
//! A repository's settings are never read: they must not choose where its commands may write.

use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::places;
use crate::base::decoding::read_regular_file;
use crate::base::normalized;
use crate::stacks::{self, Syntax};

/// Cargo expands templates in this variable too, and not only in its settings.
const CARGO_BUILD_FOLDER: &str = "CARGO_BUILD_BUILD_DIR";

/// `environment`, with a variable for each setting that it does not override. A file in one of the
/// `open` folders is ignored, since a command could have written it.
pub(super) fn overlay(environment: &Environment, open: &[PathBuf]) -> Environment {
    let mut overlaid = environment.clone();
    if let Some(value) = environment.text(CARGO_BUILD_FOLDER)
        && let Some(folder) = folder(value, None, environment)
    {
        overlaid.set(CARGO_BUILD_FOLDER, folder);
    }
    for source in stacks::each(|stack| stack.user_settings) {
        let mut files = source.places.iter();
        let Some(file) = files.find_map(|place| places::locate(place, environment)) else {
            continue;
        };
        let is_open = |path: &Path| open.iter().any(|folder| path.starts_with(folder));
        let is_users =
            |_: &Vec<u8>| !is_open(&file) && file.canonicalize().is_ok_and(|real| !is_open(&real));
        let Some(bytes) = read_regular_file(&file).filter(is_users) else {
            continue;
        };
        let text = String::from_utf8_lossy(&bytes);
        for (key, variable) in source.keys {
            let base = file
                .ancestors()
                .nth(2)
                .filter(|_| source.is_relative_to_parent);
            if overlaid.text(variable).is_none()
                && let Some(value) =
                    value_of(source.syntax, text.trim_start_matches('\u{feff}'), key)
                && let Some(folder) = folder(&value, base, environment)
            {
                overlaid.set(variable, folder);
            }
        }
    }
    overlaid
}

/// The folder that a setting's `value` means, up to any part that varies by project.
fn folder(value: &str, base: Option<&Path>, environment: &Environment) -> Option<PathBuf> {
    let value = value.replace("${user.home}", "~").replace("${env.", "${");
    let value = value.replace("{cargo-cache-home}", "${CARGO_HOME}");
    let place = match value.strip_prefix("${") {
        Some(rest) => format!("${}", rest.replacen('}', "", 1)),
        None => value,
    };
    let fixed = match place.split_once('{') {
        Some((start, _)) => start.rsplit_once('/')?.0,
        None => &place,
    };
    let folder = places::locate(fixed, environment)?;
    Some(normalized(&base.unwrap_or(Path::new("")).join(&folder))).filter(|path| path.is_absolute())
}

fn value_of(syntax: Syntax, text: &str, key: &str) -> Option<String> {
    match syntax {
        Syntax::Toml => in_toml(text, key),
        Syntax::Json | Syntax::Lines => in_lines(text, key),
        Syntax::Xml => in_xml(text, key),
    }
}

fn in_toml(text: &str, key: &str) -> Option<String> {
    let table = toml::Value::Table(text.parse().ok()?);
    let value = key
        .split('.')
        .try_fold(&table, |value, part| value.get(part))?;
    value.as_str().map(str::to_owned)
}

/// The value of the last `key=value`, `key: value` or `key value` line.
fn in_lines(text: &str, key: &str) -> Option<String> {
    const SEPARATORS: [char; 4] = ['=', ':', ' ', '\t'];
    let mut values = text.lines().filter_map(|line| line.strip_prefix(key));
    let value = values.rfind(|rest| rest.starts_with(SEPARATORS))?;
    let value = value.split(" #").next()?.trim_start_matches(SEPARATORS);
    Some(value.trim_end().trim_matches(['"', '\'']).to_owned())
}

fn in_xml(text: &str, key: &str) -> Option<String> {
    use quick_xml::events::Event;

    let mut reader = quick_xml::Reader::from_str(text);
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) if tag.local_name().as_ref() == key => {
                let span = reader.read_to_end(tag.name()).ok()?;
                let value = text.get(span.start as usize..span.end as usize)?;
                return Some(quick_xml::escape::unescape(value.trim()).ok()?.into_owned());
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}
