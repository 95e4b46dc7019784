//! A tool that lists a file's definitions with their line numbers, so that a model can read only the
//! part that it needs. It recognises them by their first words, which most languages share.

use brass_agent_sdk::tool::{Needs, Tool, Tools, Value, files};

const SCHEMA: &str = r#"{
    "type": "object",
    "properties": { "path": { "type": "string" } },
    "required": ["path"]
}"#;
#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "pub", "pub(crate)", "pub(super)", "export", "default", "declare", "async", "unsafe", "const",
    "public", "private", "protected", "internal", "abstract", "final", "static", "data", "sealed",
];
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "fn", "def", "defp", "func", "fun", "function", "class", "struct", "enum", "trait", "impl",
    "interface", "type", "mod", "module", "defmodule", "namespace", "macro_rules!",
];
const MAX_LINE_CHARACTERS: usize = 160;

struct Outline;

impl Tools for Outline {
    const NAME: &str = "outline";
    const SUMMARY: &str = "Lists the definitions in a file";

    fn needs() -> Needs {
        Needs {
            reads_repository: true,
            ..Needs::default()
        }
    }

    fn definitions() -> Vec<Tool> {
        let description = "Lists the functions and types in a file, with their line numbers. \
            Use it before you read a long file.";
        vec![Tool::new("definitions", description, SCHEMA)]
    }

    fn call(_name: &str, arguments: &Value) -> Result<String, String> {
        let path = arguments["path"].as_str().ok_or("`path` is missing")?;
        let file = files::read(path, 1, u32::MAX)?;
        let mut outline = format!("{path} has {} lines.\n", file.total_lines);
        for (number, line) in (1..).zip(file.text.lines()) {
            if is_definition(line) {
                let head = line.trim_end_matches([' ', '{']).chars();
                let head: String = head.take(MAX_LINE_CHARACTERS).collect();
                outline += &format!("{number}: {head}\n");
            }
        }
        Ok(outline)
    }
}

fn is_definition(line: &str) -> bool {
    let mut words = (line.split_whitespace()).skip_while(|word| MODIFIERS.contains(word));
    let first = words.next().and_then(|word| word.split(['<', '*']).next());
    // `type = 1` assigns to a variable.
    let is_named = words.next().is_some_and(|word| !word.starts_with(['=', ':']));
    let is_exported_value = line.starts_with("export const ") || line.starts_with("pub const ");
    is_exported_value || (is_named && first.is_some_and(|word| KEYWORDS.contains(&word)))
}

brass_agent_sdk::export_tools!(Outline);
