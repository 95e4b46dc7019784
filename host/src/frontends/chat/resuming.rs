//! Finds a stored conversation, and shows it again.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde_json::json;

use super::menu::Item;
use super::screen::{Dialog, Screen, show_prompt};
use super::steps;
use super::terminal::Terminal;
use crate::base::counted;
use crate::frontends::invocation::Cli;
use crate::frontends::view::console::from_home;
use crate::frontends::view::markdown::Markdown;
use crate::frontends::view::stream::Stream;
use crate::frontends::{signals, view};
use crate::session::step::{self, FinishedStep, Mark, StepKind};
use crate::session::{ConversationInfo, DisplayItem, Project, Resume};

const RECALLED_TURNS: usize = 10;

/// The conversation with this id, or the one that the person picks, and the project that it goes on
/// in. Returns `None` if they pick none.
pub fn find(cli: &Cli, project: Project, id: Option<&str>) -> Result<Option<(Project, Resume)>> {
    let (store, here) = (
        project.conversations(true),
        &project.settings.workspace.root,
    );
    let all = store.list_repository();
    let item = |listed: &ConversationInfo| {
        let place = listed
            .workspace
            .file_name()
            .filter(|_| listed.workspace != *here);
        let place = place
            .map(|name| format!(", in {}", name.display()))
            .unwrap_or_default();
        Item::new(&listed.title, age(listed.updated) + &place)
    };
    let found = match (id, &all[..]) {
        (Some(id), _) => (all.iter().find(|listed| listed.id == id))
            .with_context(|| format!("this repository has no conversation {id:?}. `brass-agent chat --resume` lists them."))?,
        (None, []) => return Ok(Some((project, Resume::Latest))),
        (None, [only]) => only,
        (None, _) => {
            signals::defer()?;
            match Screen::open(&project)?.ask(Dialog::list("Resume:", all.iter().map(item).collect())) {
                Some(answer) => &all[answer.item],
                None => return Ok(None),
            }
        }
    };
    let project = if found.workspace == *here || !found.workspace.is_dir() {
        project
    } else {
        view::note(&format!(
            "That conversation goes on in {}.",
            from_home(&found.workspace)
        ));
        let there = cli.project_with(cli.settings_at(&found.workspace)?)?;
        there
            .settings
            .warnings
            .iter()
            .for_each(|warning| view::warning(warning));
        there
    };
    project.conversations(true).take_over(&found.id)?;
    Ok(Some((project, Resume::Id(found.id.clone()))))
}

/// Prints the last turns.
pub fn recall(items: &[DisplayItem], screen: &mut Screen) {
    let turns = Vec::from_iter(items.chunk_by(|_, next| !matches!(next, DisplayItem::Prompt(_))));
    let left_out = turns.len().saturating_sub(RECALLED_TURNS);
    if left_out > 0 {
        view::note(&format!(
            "\n({} not shown)",
            counted(left_out, "earlier turn")
        ));
    }
    for turn in &turns[left_out..] {
        let (has_steps, mut follows_text) = (
            turn.iter().any(|it| matches!(it, DisplayItem::Step(_))),
            true,
        );
        for (at, item) in turn.iter().enumerate() {
            let step = match item {
                DisplayItem::Step(step) => Some(step.clone()),
                DisplayItem::Call(_) if !has_steps => step_of_call(&turn[at..]),
                DisplayItem::Call(_) | DisplayItem::Result(_) => continue,
                DisplayItem::Prompt(text) => {
                    show_prompt(text);
                    None
                }
                DisplayItem::Reply(text) => {
                    Stream::Out
                        .write(&(Markdown::whole(text, Terminal::size().0 - 1).join("\n") + "\n"));
                    None
                }
                DisplayItem::Outcome {
                    outcome,
                    evidence,
                    files,
                } => {
                    let row = |line: &String| match line.strip_prefix("Proof: ") {
                        Some(proof) => ("proof", proof.to_owned()),
                        None => ("check", line.trim_start_matches("Check: ").to_owned()),
                    };
                    let files = files.iter().take(10).map(|path| ("file", path.clone()));
                    steps::print_verdict(
                        *outcome,
                        "",
                        evidence.iter().map(row).chain(files).collect(),
                    );
                    None
                }
            };
            if std::mem::replace(&mut follows_text, step.is_none()) && step.is_some() {
                view::say("");
            }
            if let Some(step) = step {
                steps::print(&step, false);
                screen.steps.add(step);
            }
        }
    }
}

/// A run that nobody watched has stored its calls and their results, and no steps.
fn step_of_call(items: &[DisplayItem]) -> Option<FinishedStep> {
    let [DisplayItem::Call(call), later @ ..] = items else {
        return None;
    };
    let result = later.iter().find_map(|item| match item {
        DisplayItem::Result(result) if result.call_id == call.id => Some(result),
        _ => None,
    })?;
    Some(FinishedStep {
        kind: StepKind::Tool,
        title: step::title_of_call(call),
        mark: if result.is_error {
            Mark::NotDone
        } else {
            Mark::Done
        },
        detail: String::new(),
        output: result.content.clone(),
    })
}

pub fn list(cli: &Cli, stored: &[ConversationInfo]) {
    if cli.args.output.json {
        let as_json = |listed: &ConversationInfo| {
            let updated = humantime::format_rfc3339_seconds(listed.updated).to_string();
            json!({ "id": listed.id, "updated": updated, "title": listed.title })
        };
        return view::json(&stored.iter().map(as_json).collect());
    }
    if stored.is_empty() {
        return view::say("This workspace has no conversation yet.");
    }
    let room = console::Term::stdout().size().1.saturating_sub(25).max(20);
    let row = |listed: &ConversationInfo| {
        let title = console::truncate_str(&listed.title, room.into(), "…");
        vec![listed.id.clone(), age(listed.updated), title.into_owned()]
    };
    view::say(&view::table(
        &["ID", "LAST USED", "FIRST MESSAGE"],
        stored.iter().map(row),
    ));
}

fn age(time: SystemTime) -> String {
    match time.elapsed().unwrap_or(Duration::ZERO).as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
