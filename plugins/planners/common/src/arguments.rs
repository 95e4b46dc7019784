//! A call's arguments, under our names or those that models were trained on.

use brass_agent_sdk::planner::ToolCall;
use serde_json::{Map, Value};

/// Our name for an argument, and the names that other agents' tools have for it.
const ALIASES: &[(&str, &[&str])] = &[
    ("path", &["file_path", "filePath", "file"]),
    ("old", &["old_string", "oldString", "old_str"]),
    ("new", &["new_string", "newString", "new_str"]),
    ("replace_all", &["replaceAll"]),
    ("content", &["file_text"]),
    ("patch", &["input", "patchText"]),
    ("start_line", &["offset"]),
    ("command", &["cmd"]),
    ("cwd", &["workdir", "directory"]),
    ("timeout_ms", &["yield_time_ms"]),
    ("background", &["run_in_background", "is_background"]),
    ("id", &["session_id", "task_id"]),
    ("input", &["chars"]),
    ("pattern", &["query"]),
    ("glob", &["include", "pattern"]),
    ("context", &["-C"]),
    ("ignore_case", &["-i"]),
    ("agent", &["subagent_type"]),
];
/// These only tell a person why the call is made.
const REMARKS: [&str; 3] = ["description", "justification", "explanation"];

/// Each error tells the model what was wrong.
pub struct Arguments(Map<String, Value>);

impl Arguments {
    /// Fails if there is an argument besides `names`, since the call would do something other than
    /// the model meant.
    pub fn of(call: &ToolCall, names: &[&str]) -> Result<Self, String> {
        let Ok(Value::Object(given)) = serde_json::from_slice(call.arguments.as_bytes()) else {
            return Err("The arguments must be a JSON object.".to_owned());
        };
        let mut known = Map::new();
        for (name, value) in given {
            if value.is_null() || REMARKS.contains(&name.as_str()) {
                continue;
            }
            let is_alias = |ours: &&&str| {
                ALIASES
                    .iter()
                    .any(|(it, theirs)| it == *ours && theirs.contains(&name.as_str()))
            };
            let Some(&ours) = names
                .iter()
                .find(|it| **it == name)
                .or(names.iter().find(is_alias))
            else {
                let taken = if names.is_empty() {
                    "none".to_owned()
                } else {
                    names.join(", ")
                };
                return Err(format!(
                    "Nothing was done: `{}` has no argument `{name}`. It takes: {taken}.",
                    call.name
                ));
            };
            if known.get(ours).is_some_and(|earlier| *earlier != value) {
                return Err(format!(
                    "Nothing was done: `{ours}` is given twice, under two names."
                ));
            }
            known.insert(ours.to_owned(), value);
        }
        Ok(Self(known))
    }

    /// A string that may be empty.
    pub fn text(&self, name: &str) -> Result<&str, String> {
        let text = self.0.get(name).and_then(Value::as_str);
        text.ok_or_else(|| format!("The argument `{name}` must be a string."))
    }

    /// A string that must not be empty.
    pub fn required(&self, name: &str) -> Result<&str, String> {
        self.optional(name)?
            .ok_or_else(|| format!("The argument `{name}` must not be empty."))
    }

    /// An empty string counts as none.
    pub fn optional(&self, name: &str) -> Result<Option<&str>, String> {
        let text = self
            .0
            .contains_key(name)
            .then(|| self.text(name))
            .transpose()?;
        Ok(text.filter(|it| !it.is_empty()))
    }

    /// Small models write numbers as strings.
    pub fn number(&self, name: &str) -> Result<Option<u32>, String> {
        let read = |value: &Value| {
            let whole = value
                .as_f64()
                .filter(|it| *it >= 0.0)
                .map(|it| it.ceil() as u32);
            let number = whole.or_else(|| value.as_str()?.parse().ok());
            number.ok_or_else(|| format!("The argument `{name}` must be a number, 0 or more."))
        };
        self.0.get(name).map(read).transpose()
    }

    /// False unless it is given.
    pub fn flag(&self, name: &str) -> Result<bool, String> {
        let Some(value) = self.0.get(name) else {
            return Ok(false);
        };
        let flag = value.as_bool().or_else(|| value.as_str()?.parse().ok());
        flag.ok_or_else(|| format!("The argument `{name}` must be true or false."))
    }
}
