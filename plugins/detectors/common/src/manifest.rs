//! Reads JSON and TOML manifests into one kind of value, so that one set of queries serves both.

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::Folder;

/// Turns a manifest's text into a value, or says what is wrong with it.
pub type Parser = fn(&str) -> Result<Value, String>;

/// Returns a manifest's content, null if there is no such file, or an error that names the file.
pub fn read(folder: &Folder, name: &str, parse: Parser) -> Result<Value, String> {
    let Some(text) = folder.read(name)? else {
        return Ok(Value::Null);
    };
    parse(&text).map_err(|cause| format!("{} does not parse: {cause}", folder.file(name)))
}

/// Like [`read`], but an error becomes a warning and the manifest reads as null.
pub fn read_or_warn(
    folder: &Folder,
    name: &str,
    parse: Parser,
    warnings: &mut Vec<String>,
) -> Value {
    read(folder, name, parse).unwrap_or_else(|fault| {
        warnings.push(fault);
        Value::Null
    })
}

/// The [`Parser`] of a JSON object.
pub fn json(text: &str) -> Result<Value, String> {
    match serde_json::from_str(text) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err("expected an object".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

/// The [`Parser`] of TOML. Numbers and dates are kept as text.
pub fn toml(text: &str) -> Result<Value, String> {
    let table = DeTable::parse(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text
            .bytes()
            .take(offset)
            .filter(|&byte| byte == b'\n')
            .count()
            + 1;
        format!("{} at line {line}", error.message())
    })?;
    Ok(from_toml(&DeValue::Table(table.into_inner())))
}

fn from_toml(value: &DeValue) -> Value {
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Integer(number) => number.as_str().into(),
        DeValue::Float(number) => number.as_str().into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => items.iter().map(|item| from_toml(item.get_ref())).collect(),
        DeValue::Table(table) => table
            .iter()
            .map(|(key, item)| (key.get_ref().as_ref(), from_toml(item.get_ref())))
            .collect(),
    }
}

/// The value at a dotted key, or null.
pub fn get<'a>(manifest: &'a Value, key: &str) -> &'a Value {
    key.split('.').fold(manifest, |value, part| &value[part])
}

/// The items of an array, or any other value as a list of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        other => std::slice::from_ref(other),
    }
}

/// The strings among [`items`].
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    items(value).iter().filter_map(Value::as_str)
}

/// The keys and values of an object; nothing for any other value.
pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
