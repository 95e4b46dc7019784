//! What a planner is told when its turn begins. All text is masked on its way there.

use crate::config::{Language, Mode};
use crate::contract::project::{Command, Profile};
use crate::contract::situation::Attachment;
use crate::contract::task::RunMode;
use crate::gate::{Fault, Gate};
use crate::plugin::Task;
use crate::session::setup::planner::Planner;
use crate::session::turn::Turn;

/// How many requests an attempt gets without `--max-steps`.
pub fn default_requests(planner: &dyn Planner) -> u32 {
    if planner.has_powers() { 200 } else { 40 }
}

impl From<Mode> for RunMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::ReadOnly => Self::ReadOnly,
            Mode::Propose => Self::Propose,
            Mode::Write => Self::Write,
            Mode::Autonomous => Self::Autonomous,
        }
    }
}

/// The task, without what it says of earlier turns.
pub fn task(
    turn: &Turn,
    planner: &str,
    mut profiles: Vec<Profile>,
    max_steps: u32,
) -> Result<Task, Fault> {
    let (prompt, config) = (&turn.prompt, &turn.settings.config);
    for command in profiles.iter_mut().flat_map(|it| &mut it.commands) {
        *command = masked(&turn.gate, command);
    }
    let if_enabled = |enabled: bool, count: u32| if enabled { count } else { 0 };
    let quality = &config.patch_quality;
    let attachment = |attached: &Attachment| Attachment {
        title: turn.gate.redactor().mask(&attached.title),
        text: turn.gate.redactor().mask_file(&attached.text),
    };
    Ok(Task {
        goal: turn.gate.redactor().mask(&prompt.goal),
        mode: turn.mode.into(),
        profiles,
        history: Vec::new(),
        previous_mode: None,
        named_files: prompt.named_files.iter().map(ToString::to_string).collect(),
        max_repair_attempts: if_enabled(quality.enabled, quality.max_repair_attempts.0),
        max_steps,
        context_budget_bytes: if_enabled(config.context.enabled, config.context.max_bytes.0),
        instructions: instructions(turn)?,
        options: config.options_for(planner),
        attachments: prompt.extras.attachments.iter().map(attachment).collect(),
        is_conversation: turn.policy.is_interactive,
        wants_summary: turn.is_summary,
        shorten_at_tokens: Some(config.context.shorten_at_tokens.0),
        agent: None,
        offered_agents: Vec::new(),
        output_schema: prompt.output_schema.as_ref().map(|it| it.text.clone()),
    })
}

fn instructions(turn: &Turn) -> Result<String, Fault> {
    let choice = &turn.settings.config.language;
    let language = match turn.prompt.language.unwrap_or(choice.response) {
        Language::Auto => None,
        Language::MatchUser => Some("the language of the goal"),
        Language::En => Some("English"),
        Language::Es => Some("Spanish"),
        Language::Pt => Some("Portuguese"),
        Language::Fr => Some("French"),
        Language::De => Some("German"),
        Language::It => Some("Italian"),
        Language::Custom => choice.custom.as_deref(),
    };
    let language = language.map(|name| {
        format!("Write your answer in {name}. Leave code, paths and diffs as they are.\n\n")
    });
    let (later, found) = turn.reading.instructions(turn.places())?;
    turn.news.start(later);
    let project = turn.gate.redactor().mask_file(&found.text());
    found
        .warnings
        .into_iter()
        .for_each(|text| turn.warn_once(text));
    let form = turn
        .prompt
        .output_schema
        .as_ref()
        .map(|it| turn.gate.redactor().mask(&it.instruction()));
    Ok(language.unwrap_or_default() + &form.unwrap_or_default() + &project)
}

pub(super) fn masked(gate: &Gate, command: &Command) -> Command {
    let mask = |text: &String| gate.redactor().mask(text);
    Command {
        argv: command.argv.iter().map(mask).collect(),
        reason: mask(&command.reason),
        definition: command.definition.as_ref().map(mask),
        ..command.clone()
    }
}
