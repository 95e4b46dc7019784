//! `--save-run`: a run's state as JSON, its summary as Markdown, and on request its patch.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::printer::Printer;
use crate::gate::Observation;
use crate::run::Report;

impl Printer {
    pub fn save(&self, folder: &Path, report: &Report) -> Result<()> {
        let state = self.presented(report.state(), true);
        let field = |name: &str| state["goal"][name].as_str().unwrap_or_default();
        let (mut changed, mut rolled_back) = (Vec::new(), Vec::new());
        for observation in &report.record.observations {
            match observation {
                Observation::Applied { changed_files, .. } => {
                    changed.extend(changed_files.iter().cloned())
                }
                Observation::RolledBack { changed_files, .. } => {
                    rolled_back.extend(changed_files.iter().cloned())
                }
                _ => {}
            }
        }
        let listed = |mut files: Vec<String>| {
            files.sort();
            files.dedup();
            files.join(", ")
        };
        let facts = [
            ("Goal", field("text").replace('\n', " ")),
            ("Workspace", field("cwd").to_owned()),
            ("Mode", field("mode").to_owned()),
            ("Phase", report.record.phase.to_string()),
            ("Steps", report.record.observations.len().to_string()),
            ("Changed files", listed(changed)),
            ("Rolled back files", listed(rolled_back)),
        ];
        let bullets: String = facts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| format!("- {name}: {text}\n"))
            .collect();
        let markdown = self.clean(&format!(
            "# Brass Agent Run {}\n\n{bullets}\n## Summary\n\n{}\n",
            field("id"),
            report.summary()
        ));

        let write = |extension: &str, bytes: &[u8]| {
            let path = folder.join(format!(
                "{}-{}.{extension}",
                field("id"),
                slug(field("text"))
            ));
            fs::create_dir_all(folder)
                .and_then(|()| fs::write(&path, bytes))
                .with_context(|| format!("cannot save the run as {}", path.display()))
        };
        write("json", format!("{state:#}\n").as_bytes())?;
        write("md", markdown.as_bytes())?;
        report
            .patch
            .iter()
            .filter(|_| self.keeps_patches_whole)
            .try_for_each(|patch| write("diff", &patch.diff))
    }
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
