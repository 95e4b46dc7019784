//! Generates the command and config reference and the manual page, so that the manual cannot drift from the code.

use serde_json::Value;

use super::parse::documented_command;
use crate::config::json_schema;
use crate::generated::assert_current;

#[test]
fn the_command_reference_is_current() {
    fn section(command: &mut clap::Command, path: &str, page: &mut String) {
        let help = command.clone().term_width(100).render_help().to_string();
        let help: Vec<_> = help.lines().map(str::trim_end).collect();
        *page += &format!("\n## {path}\n\n```text\n{}\n```\n", help.join("\n").trim());
        for subcommand in command
            .get_subcommands_mut()
            .filter(|subcommand| subcommand.get_name() != "help")
        {
            section(
                subcommand,
                &format!("{path} {}", subcommand.get_name()),
                page,
            );
        }
    }
    let mut page = "# Command reference\n\nGenerated from `--help`. [Runs](usage.md) explains outcomes and exit codes.\n".to_owned();
    section(&mut documented_command(), "brass-agent", &mut page);
    assert_current("docs/commands.md", &page);
}

#[test]
fn the_manual_page_is_current() {
    let mut page = Vec::new();
    let manual = clap_mangen::Man::new(documented_command());
    manual.render_title(&mut page).unwrap();
    manual.render_name_section(&mut page).unwrap();
    let usage = documented_command().render_usage().to_string();
    let usage = Vec::from_iter(usage.trim_start_matches("Usage:").lines().map(str::trim));
    page.extend(format!(".SH SYNOPSIS\n{}\n", usage.join("\n.br\n")).bytes());
    manual.render_options_section(&mut page).unwrap();
    // The crate would refer to a page for each subcommand, and there is only this one.
    page.extend(b".SH COMMANDS\nEach explains its own options with \\-\\-help.\n");
    for command in documented_command().get_subcommands() {
        let about = command.get_about().unwrap().to_string().replace('-', "\\-");
        page.extend(format!(".TP\n.B {}\n{about}\n", command.get_name()).bytes());
    }
    assert_current(
        "host/packaging/brass-agent.1",
        &String::from_utf8(page).unwrap(),
    );
}

#[test]
fn the_config_reference_is_current() {
    fn rows(schema: &Value, path: &str, page: &mut String) {
        if let Some(properties) = schema["properties"].as_object() {
            return properties.iter().for_each(|(key, property)| {
                rows(
                    property,
                    format!("{path}.{key}").trim_start_matches('.'),
                    page,
                )
            });
        }
        let entry = &schema["additionalProperties"];
        let description = schema["description"]
            .as_str()
            .unwrap_or_default()
            .replace('\n', " ");
        let default = schema
            .get("default")
            .filter(|value| !value.is_object())
            .map(|value| format!("`{value}`"))
            .unwrap_or_default();
        *page += &format!(
            "| `{path}` | {} | {default} | {description} |\n",
            kind(schema)
        );
        if entry["properties"].is_object() {
            rows(entry, &format!("{path}.NAME"), page);
        }
    }
    fn kind(schema: &Value) -> String {
        match (schema["enum"].as_array(), schema["type"].as_str()) {
            (Some(choices), _) => choices
                .iter()
                .filter_map(Value::as_str)
                .map(|choice| format!("`{choice}`"))
                .collect::<Vec<_>>()
                .join(", "),
            (_, Some("array")) => "list".to_owned(),
            (_, Some(name)) => name.to_owned(),
            _ => "string or object".to_owned(),
        }
    }
    let schema = json_schema();
    let mut page = "# Config reference\n\nGenerated from the types, like [config.schema.json](config.schema.json). \
        [Runs](usage.md#settings) says which files are read.\n\n| Key | Type | Default | Meaning |\n| --- | --- | --- | --- |\n"
        .to_owned();
    rows(&schema, "", &mut page);
    assert_current("docs/config.md", &page);
    assert_current("docs/config.schema.json", &format!("{schema:#}\n"));
}
