//! Fills in a server's form, which MCP calls an elicitation, with one question for each field.

use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use serde_json::{Map, Value};

/// Its text is the server's, and is not yet masked.
pub struct FormQuestion {
    pub text: String,
    pub expects: Expected,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    YesOrNo { default: bool },
    Words,
}

pub enum FormReply {
    /// To a question that expects words, this takes the field's default.
    Yes,
    No,
    Words(String),
}

pub type Ask<'a> = &'a dyn Fn(FormQuestion) -> FormReply;

struct Declined;

struct Field<'a> {
    name: &'a str,
    schema: &'a Value,
    is_required: bool,
}

pub(super) fn fill(form: ElicitRequestParams, ask: Ask) -> ElicitResult {
    let content = match form {
        ElicitRequestParams::FormElicitationParams {
            message,
            requested_schema,
            ..
        } => answers(&message, &serde_json::json!(requested_schema), ask).ok(),
        _ => None,
    };
    let mut result = ElicitResult::new(match content {
        Some(_) => ElicitationAction::Accept,
        None => ElicitationAction::Decline,
    });
    result.content = content;
    result
}

fn answers(message: &str, schema: &Value, ask: Ask) -> Result<Value, Declined> {
    let fields = schema["properties"].as_object().into_iter().flatten();
    let fields = Vec::from_iter(fields.map(|(name, field)| Field {
        name,
        schema: field,
        is_required: items(&schema["required"]).iter().any(|it| it == name),
    }));
    let text = match Vec::from_iter(fields.iter().map(Field::title)).join(", ") {
        titles if titles.is_empty() => format!("{message}\nAgree?"),
        titles => format!("{message}\nTell it: {titles}?"),
    };
    let expects = Expected::YesOrNo { default: false };
    let FormReply::Yes = ask(FormQuestion { text, expects }) else {
        return Err(Declined);
    };
    let mut content = Map::new();
    for field in fields {
        content.extend(field.ask(ask)?.map(|value| (field.name.to_owned(), value)));
    }
    Ok(content.into())
}

impl Field<'_> {
    fn title(&self) -> &str {
        self.schema["title"].as_str().unwrap_or(self.name)
    }

    /// Returns `None` for an optional field that is left empty.
    fn ask(&self, ask: Ask) -> Result<Option<Value>, Declined> {
        let default = self.schema.get("default").filter(|it| !it.is_null());
        let about = self.schema["description"]
            .as_str()
            .map(|it| format!("{it}\n"));
        let (about, title) = (about.unwrap_or_default(), self.title());
        if self.schema["type"] == "boolean" {
            let default = default.is_some_and(|it| it == true);
            let (text, expects) = (format!("{about}{title}?"), Expected::YesOrNo { default });
            let reply = ask(FormQuestion { text, expects });
            return Ok(Some(matches!(reply, FormReply::Yes).into()));
        }
        let if_empty = match default {
            Some(value) => format!("Enter alone gives {value}"),
            None if self.is_required => "Enter alone declines the form".to_owned(),
            None => "Enter alone leaves it out".to_owned(),
        };
        let mut text = about;
        loop {
            text += &format!("{title} ({}. {if_empty}):", self.describe());
            let expects = Expected::Words;
            text = match ask(FormQuestion { text, expects }) {
                FormReply::Yes if default.is_some() || !self.is_required => {
                    return Ok(default.cloned());
                }
                FormReply::Yes | FormReply::No => return Err(Declined),
                FormReply::Words(words) => match self.parse(&words) {
                    Some(value) => return Ok(Some(value)),
                    None => "That does not fit.\n".to_owned(),
                },
            };
        }
    }

    fn describe(&self) -> String {
        let titles = Vec::from_iter(self.choices().into_iter().map(|(_, title)| title)).join(", ");
        let kind = match self.schema["type"].as_str() {
            Some("array") => format!("with commas, any of: {titles}"),
            _ if !titles.is_empty() => format!("one of: {titles}"),
            Some("integer") => "a whole number".to_owned(),
            Some("number") => "a number".to_owned(),
            _ => self.schema["format"].as_str().unwrap_or("text").to_owned(),
        };
        let (least, most, unit) = self.bounds();
        let bounds = [("at least", least), ("at most", most)].into_iter();
        let bounds =
            bounds.filter_map(|(words, bound)| Some(format!(", {words} {}{unit}", bound?)));
        kind + &String::from_iter(bounds)
    }

    fn parse(&self, words: &str) -> Option<Value> {
        let choices = self.choices();
        let choose = |word: &str| {
            let word = word.trim();
            let by_title = || choices.iter().find(|it| it.1.eq_ignore_ascii_case(word));
            let (value, _) = choices.iter().find(|it| it.0 == word).or_else(by_title)?;
            Some(Value::from(*value))
        };
        let value = match self.schema["type"].as_str() {
            Some("array") => words.split(',').map(choose).collect::<Option<_>>()?,
            _ if !choices.is_empty() => choose(words)?,
            Some("integer") => words.parse::<i64>().ok()?.into(),
            Some("number") => Value::Number(words.parse().ok()?),
            _ => words.into(),
        };
        let size = match &value {
            Value::Array(chosen) => chosen.len() as f64,
            Value::String(text) => text.chars().count() as f64,
            number => number.as_f64()?,
        };
        let (least, most, _) = self.bounds();
        (least.is_none_or(|it| size >= it) && most.is_none_or(|it| size <= it)).then_some(value)
    }

    /// The least and the greatest size, and their unit.
    fn bounds(&self) -> (Option<f64>, Option<f64>, &'static str) {
        let (least, most, unit) = match self.schema["type"].as_str() {
            Some("array") => ("minItems", "maxItems", ""),
            Some("string") => ("minLength", "maxLength", " characters"),
            _ => ("minimum", "maximum", ""),
        };
        (
            self.schema[least].as_f64(),
            self.schema[most].as_f64(),
            unit,
        )
    }

    /// The value and the title of each choice.
    fn choices(&self) -> Vec<(&str, &str)> {
        let schema = self.schema.get("items").unwrap_or(self.schema);
        let plain = items(&schema["enum"]).iter().enumerate();
        let plain = plain.map(|(place, value)| (value, &schema["enumNames"][place]));
        let titled = items(&schema["oneOf"])
            .iter()
            .chain(items(&schema["anyOf"]));
        (plain.chain(titled.map(|it| (&it["const"], &it["title"]))))
            .filter_map(|(value, title)| {
                Some((value.as_str()?, title.as_str().or(value.as_str())?))
            })
            .collect()
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn words_become_a_value_only_if_they_fit_the_field() {
        let titled = json!([{ "const": "r", "title": "Red" }, { "const": "b", "title": "Blue" }]);
        let several = json!({ "type": "array", "maxItems": 2, "items": { "anyOf": titled } });
        let count = json!({ "type": "integer", "minimum": 1 });
        for (schema, words, expected) in [
            (&count, "3", Some(json!(3))),
            (&count, "0", None),
            (&count, "1.5", None),
            (&json!({ "type": "number" }), "NaN", None),
            (
                &json!({ "type": "string", "maxLength": 2 }),
                "éé",
                Some(json!("éé")),
            ),
            (
                &json!({ "type": "string", "oneOf": titled }),
                "blue",
                Some(json!("b")),
            ),
            (&json!({ "type": "string", "enum": ["a"] }), "b", None),
            (&several, "Red, b", Some(json!(["r", "b"]))),
            (&several, "r, b, r", None),
        ] {
            let field = Field {
                name: "x",
                schema,
                is_required: true,
            };
            assert_eq!(field.parse(words), expected, "{schema} {words}");
        }
    }
}
