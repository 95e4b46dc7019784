//! `--save-run`: a run's state as JSON, its summary as Markdown, and on request its patch.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::base::Workspace;
use crate::base::escapes::strip_escapes;
use crate::edit::{Change, Patch};
use crate::session::Report;

/// Writes the files. With a workspace, the patch is saved too, unmasked.
pub fn write(
    folder: &Path,
    state: &Value,
    report: &Report,
    with_patch: Option<&Workspace>,
) -> Result<()> {
    let name = format!("{}-{}", goal(state, "id"), slug(goal(state, "text")));
    let write = |extension: &str, bytes: &[u8]| {
        let path = folder.join(format!("{name}.{extension}"));
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, bytes))
            .with_context(|| format!("cannot save the run as {}", path.display()))
    };
    write("json", format!("{state:#}\n").as_bytes())?;
    write("md", strip_escapes(&markdown(state, report)).as_bytes())?;
    if let Some((patch, workspace)) = report.patch.as_ref().zip(with_patch) {
        write("diff", &patch.unmasked().diff)?;
        write("patch", &from_repository(patch.unmasked(), workspace).diff)?;
    }
    Ok(())
}

/// The same patch with paths from the repository's root, where `git apply` reads them from.
fn from_repository(patch: &Patch, workspace: &Workspace) -> Patch {
    let moved = patch.changes.iter().filter_map(|change| {
        Some(Change {
            path: workspace.locate(&change.path.as_str().into())?.to_string(),
            ..change.clone()
        })
    });
    Patch::from_changes(moved.collect())
}

fn markdown(state: &Value, report: &Report) -> String {
    let files = |kind: &str| {
        let paths: BTreeSet<_> = (state["observations"].as_array().into_iter().flatten())
            .filter(|observation| observation["type"] == kind)
            .filter_map(|observation| observation["changedFiles"].as_array())
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        Vec::from_iter(paths).join(", ")
    };
    let facts = [
        ("Goal", goal(state, "text").replace('\n', " ")),
        ("Workspace", goal(state, "cwd").to_owned()),
        ("Mode", goal(state, "mode").to_owned()),
        (
            "Phase",
            state["phase"].as_str().unwrap_or_default().to_owned(),
        ),
        ("Steps", state["steps"].to_string()),
        ("Changed files", files("patch.applied")),
        ("Rolled back files", files("patch.rolledBack")),
    ];
    let bullets: String = (facts.iter())
        .filter(|(_, text)| !text.is_empty())
        .map(|(name, text)| format!("- {name}: {text}\n"))
        .collect();
    let (id, summary) = (goal(state, "id"), report.summary());
    format!("# Brass Agent Run {id}\n\n{bullets}\n## Summary\n\n{summary}\n")
}

fn goal<'a>(state: &'a Value, field: &str) -> &'a str {
    state["goal"][field].as_str().unwrap_or_default()
}

fn slug(goal: &str) -> String {
    let is_kept = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    let words: Vec<_> = goal
        .split(|character| !is_kept(character))
        .filter(|word| !word.is_empty())
        .collect();
    let slug: String = words
        .join("-")
        .to_lowercase()
        .trim_matches('-')
        .chars()
        .take(80)
        .collect();
    if slug.is_empty() {
        "run".to_owned()
    } else {
        slug
    }
}
