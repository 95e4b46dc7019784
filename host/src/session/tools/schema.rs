//! Puts a tool's JSON Schema in the form that every vendor takes, since one schema that a vendor
//! refuses fails the whole request. The tool itself still judges its arguments.

use std::collections::HashMap;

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

/// Gives each argument of an [`acceptable`] schema a name that Anthropic takes. Returns the old names by the new.
pub fn rename_properties(schema: &mut Value) -> HashMap<String, String> {
    const MAX_LENGTH: usize = 60;
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "_.-".contains(it);
    let (old, mut new, mut renamed) = (
        object(schema.get_mut("properties").map(Value::take)),
        Schema::new(),
        HashMap::new(),
    );
    for (name, property) in &old {
        let plain = String::from_iter(
            name.chars()
                .take(MAX_LENGTH)
                .map(|it| if is_plain(it) { it } else { '_' }),
        );
        let numbered = (1..).map(|number| format!("{plain}_{number}"));
        let is_free = |it: &String| {
            !it.is_empty() && !new.contains_key(it) && (it == name || !old.contains_key(it))
        };
        let offered = [plain.clone()]
            .into_iter()
            .chain(numbered)
            .find(is_free)
            .unwrap_or_default();
        let required = schema
            .get_mut("required")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        required
            .filter(|it| *it == name)
            .for_each(|it| *it = offered.clone().into());
        renamed.extend((offered != *name).then(|| (offered.clone(), name.clone())));
        new.insert(offered, property.clone());
    }
    schema["properties"] = new.into();
    renamed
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
                // They also made a bound exclusive with a flag, where later ones give the bound itself.
                ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(is_set)) => {
                    match &schema[key[9..].to_lowercase()] {
                        bound if *is_set && bound.is_number() => bound.clone(),
                        _ => continue,
                    }
                }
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

    #[test]
    fn odd_names_and_old_bounds_are_rewritten() {
        let bounded = json!({ "minimum": 0, "exclusiveMinimum": true });
        let mut schema = acceptable(
            &json!({ "properties": { "$top": bounded, "_top": {} }, "required": ["$top"] }),
        );
        assert_eq!(
            rename_properties(&mut schema),
            [("_top_1".to_owned(), "$top".to_owned())].into()
        );
        assert_eq!(
            schema["properties"],
            json!({ "_top_1": { "minimum": 0, "exclusiveMinimum": 0 }, "_top": {} })
        );
        assert_eq!(schema["required"], json!(["_top_1"]));
    }
}
