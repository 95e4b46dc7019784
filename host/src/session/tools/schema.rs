//! Puts a tool's JSON Schema in the form that every vendor takes, since one schema that a vendor
//! refuses fails the whole request. The tool itself still judges its arguments.

use serde_json::{Map, Value, json};

type Schema = Map<String, Value>;

const CHOICES: [&str; 3] = ["anyOf", "oneOf", "allOf"];
const DROPPED: [&str; 5] = ["$schema", "$id", "$comment", "$defs", "definitions"];
/// References that fan out could otherwise make a schema of any size.
const MAX_REFERENCES: usize = 200;
const MAX_REFERENCE_DEPTH: usize = 8;

/// Returns an object schema with `properties`, no choice at its top, no reference, no schema that is
/// a mere `true`, and `items` for every array.
pub fn acceptable(schema: &Value) -> Value {
    let mut writer = SchemaRewriter {
        root: schema,
        entered: Vec::new(),
        references: 0,
    };
    let mut top = writer.plain(schema);
    let mut properties = object(top.shift_remove("properties"));
    let mut required = list(top.shift_remove("required"));
    for keyword in CHOICES {
        for mut choice in list(top.shift_remove(keyword)) {
            for (name, property) in object(choice.get_mut("properties").map(Value::take)) {
                properties.entry(name).or_insert(property);
            }
            if keyword == "allOf" {
                required.extend(list(choice.get_mut("required").map(Value::take)));
            }
        }
    }
    top.retain(|key, _| !["enum", "const", "not"].contains(&key.as_str()));
    let required: Vec<_> = (properties.keys())
        .filter(|name| required.iter().any(|wanted| wanted == *name))
        .collect();
    if !required.is_empty() {
        top.insert("required".into(), json!(required));
    }
    top.insert("type".into(), "object".into());
    top.insert("properties".into(), properties.into());
    top.into()
}

struct SchemaRewriter<'a> {
    root: &'a Value,
    /// The references that are being written out.
    entered: Vec<&'a str>,
    references: usize,
}

impl<'a> SchemaRewriter<'a> {
    fn plain(&mut self, schema: &'a Value) -> Schema {
        let mut plain = (schema["$ref"].as_str())
            .and_then(|reference| self.follow(reference))
            .unwrap_or_default();
        for (key, value) in schema.as_object().into_iter().flatten() {
            let value = match (key.as_str(), value) {
                ("$ref", _) | (_, Value::Null) => continue,
                (key, _) if DROPPED.contains(&key) => continue,
                // The oldest JSON Schema drafts put `required` on the property itself.
                ("required", value) if !value.is_array() => continue,
                ("properties" | "patternProperties", Value::Object(fields)) => (fields.iter())
                    .map(|(name, field)| (name.clone(), self.plain(field)))
                    .collect(),
                ("items", Value::Array(places)) => json!({ "anyOf": self.each(places) }),
                ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(all)) => self.each(all),
                ("items", _)
                | ("additionalProperties" | "propertyNames" | "not", Value::Object(_)) => {
                    self.plain(value).into()
                }
                _ => value.clone(),
            };
            plain.insert(key.clone(), value);
        }
        let is_array = plain.get("type").is_some_and(|kind| {
            kind == "array" || (kind.as_array()).is_some_and(|all| all.contains(&"array".into()))
        });
        if is_array {
            plain.entry("items").or_insert(json!({}));
        }
        plain
    }

    fn each(&mut self, schemas: &'a [Value]) -> Value {
        schemas.iter().map(|schema| self.plain(schema)).collect()
    }

    /// Returns `None` for a reference that leads outside the schema or back into itself. Any value is
    /// accepted there.
    fn follow(&mut self, reference: &'a str) -> Option<Schema> {
        let target = self.root.pointer(reference.strip_prefix('#')?)?;
        self.references += 1;
        if self.entered.contains(&reference)
            || self.entered.len() == MAX_REFERENCE_DEPTH
            || self.references > MAX_REFERENCES
        {
            return None;
        }
        self.entered.push(reference);
        let plain = self.plain(target);
        self.entered.pop();
        Some(plain)
    }
}

fn object(value: Option<Value>) -> Schema {
    match value {
        Some(Value::Object(fields)) => fields,
        _ => Schema::new(),
    }
}

fn list(value: Option<Value>) -> Vec<Value> {
    match value {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_vendor_would_refuse_is_rewritten() {
        assert_eq!(
            acceptable(&json!({})),
            json!({ "type": "object", "properties": {} })
        );
        let schema = json!({
            "$schema": "draft",
            "$defs": { "node": { "type": "object", "properties": { "next": { "$ref": "#/$defs/node" } } } },
            "properties": {
                "tree": { "$ref": "#/$defs/node", "description": "d" },
                "definitions": true,
            },
            "required": ["tree", "absent"],
            "oneOf": [{ "properties": { "tags": { "type": "array" } }, "required": ["tags"] }],
        });
        let expected = json!({
            "type": "object",
            "properties": {
                "tree": { "type": "object", "properties": { "next": {} }, "description": "d" },
                "definitions": {},
                "tags": { "type": "array", "items": {} },
            },
            "required": ["tree"],
        });
        assert_eq!(acceptable(&schema), expected);
    }
}
