//! The progress of a run for a person: one line for each step that takes time.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::live::LiveLine;
use super::printer::{Printer, Verbosity};
use super::sink::{Sink, Stream};
use super::{counted, duration, warning_line};
use crate::effects::context::{distinct_errors, is_error_line};
use crate::effects::model::Streaming;
use crate::gate::{Action, Event, Fault, Observation, lock};

const LIVE_REPLY_LINES: usize = 6;
const FAILURE_LINES: usize = 5;

#[derive(Default)]
pub(super) struct Screen {
    pub live: Option<LiveLine>,
    /// The end of the reply that is arriving; in a pipe, only its unfinished line.
    reply: String,
    /// The patch that a person was last asked about.
    pub shown_patch: Option<String>,
    shown_errors: BTreeSet<String>,
}

impl Screen {
    /// The same errors after a patch or a rollback need no second showing.
    fn is_new_failure(&mut self, output: &str) -> bool {
        let errors = distinct_errors(output);
        let is_new = errors.is_empty() || errors != self.shown_errors;
        self.shown_errors = errors;
        is_new
    }
}

impl Printer {
    pub(super) fn step(&self, event: &Event) {
        match event {
            Event::RunStarted { goal } => {
                let field = |name: &str| goal[name].as_str().unwrap_or_default();
                self.aside_dimly(&format!(
                    "{} mode in {}",
                    field("mode"),
                    from_home(Path::new(field("cwd")))
                ));
            }
            Event::ActionStarted { action } => self.begin_step(action),
            Event::ApprovalResolved {
                action,
                approved: true,
                ..
            } if self.is_live() => self.begin_step(action),
            Event::ActionCompleted {
                action,
                observation,
                duration_ms,
            } => {
                self.end_step();
                self.completed(
                    action,
                    observation,
                    Duration::from_millis(*duration_ms as u64),
                );
            }
            Event::ActionFailed { action, error, .. } => {
                self.end_step();
                // A failure that ends the run is explained in full below it.
                match (action, label(action)) {
                    (Action::Shell { .. }, Some(label)) => self.mark('!', &label, "not run"),
                    (_, Some(label)) => self.mark('✗', &label, "failed"),
                    (Action::Apply { .. } | Action::Rollback { .. }, None) => {}
                    (_, None) => self.mark('!', &error.to_string(), ""),
                }
            }
            Event::Recorded {
                observation:
                    Observation::Error {
                        error:
                            Fault::Patch {
                                operation: "extract",
                                ..
                            },
                    },
            } => {
                self.mark('!', "the reply's patch could not be used", "");
            }
            _ => {}
        }
    }

    pub(super) fn command_output(&self, line: &str) {
        if let Some(live) = &lock(&self.screen).live {
            live.show(self.clean(line).lines().take(1));
        }
    }

    pub(super) fn streaming(&self, streaming: Streaming) {
        let mut screen = lock(&self.screen);
        let Screen { live, reply, .. } = &mut *screen;
        match (streaming, live) {
            (
                Streaming::Retrying {
                    cause,
                    attempt,
                    retries,
                    wait,
                },
                live,
            ) => {
                reply.clear();
                if let Some(live) = live {
                    live.show([]);
                    live.count_down(wait);
                }
                drop(screen);
                let text = format!(
                    "{} Retry {attempt} of {retries} in {}.",
                    sentence(cause),
                    duration(wait)
                );
                self.aside(&warning_line(&self.clean(&text)));
            }
            (Streaming::Reasoning, Some(live)) if reply.is_empty() => live.show(["thinking"]),
            (Streaming::Text(text), Some(live)) => {
                reply.push_str(text);
                let start = reply
                    .rmatch_indices('\n')
                    .nth(LIVE_REPLY_LINES - 1)
                    .map_or(0, |(index, _)| index + 1);
                reply.drain(..start);
                live.show(
                    self.clean(&reply[..reply.floor_char_boundary(4096)])
                        .lines()
                        .take(LIVE_REPLY_LINES),
                );
            }
            // Whole lines only, so that masking sees each secret whole.
            (Streaming::Text(text), None) if self.shows_steps() => {
                reply.push_str(text);
                let lines: String = if text.contains('\n') {
                    reply
                        .drain(..=reply.rfind('\n').unwrap_or_default())
                        .collect()
                } else {
                    String::new()
                };
                drop(screen);
                self.quote(&lines, usize::MAX);
            }
            (Streaming::Reasoning | Streaming::Text(_), _) => {}
        }
    }

    pub(super) fn aside_dimly(&self, text: &str) {
        self.aside(
            &Stream::Err
                .style()
                .dim()
                .apply_to(self.clean(text))
                .to_string(),
        );
    }

    fn is_live(&self) -> bool {
        matches!(self.sink, Sink::Direct) && Stream::Err.is_terminal()
    }

    fn begin_step(&self, action: &Action) {
        let Some(label) = label(action).map(|label| self.clean(&label)) else {
            return;
        };
        if self.is_live() {
            lock(&self.screen)
                .live
                .get_or_insert_with(|| LiveLine::start(&label));
        } else {
            self.aside(&format!("→ {label}"));
        }
    }

    fn end_step(&self) {
        let mut screen = lock(&self.screen);
        let (was_live, unfinished) = (
            screen.live.take().is_some(),
            std::mem::take(&mut screen.reply),
        );
        drop(screen);
        if !was_live {
            self.quote(&unfinished, usize::MAX);
        }
    }

    fn completed(&self, action: &Action, observation: &Observation, took: Duration) {
        let label = label(action).unwrap_or_default();
        let is_verbose = self.verbosity == Verbosity::Verbose;
        match observation {
            Observation::Shell { exit_code: 0, .. } | Observation::Response { .. } => {
                self.mark('✓', &label, &duration(took))
            }
            Observation::Shell {
                exit_code,
                stdout,
                stderr,
                ..
            } => {
                self.mark(
                    '✗',
                    &label,
                    &format!("exit {exit_code}, {}", duration(took)),
                );
                let output = self.redactor.mask(&format!("{stdout}\n{stderr}"));
                if is_verbose {
                    self.quote(output.trim(), usize::MAX)
                } else if lock(&self.screen).is_new_failure(&output) {
                    self.quote(&failure_lines(&output), FAILURE_LINES)
                }
            }
            Observation::SearchResult { matches, .. } => {
                let files: BTreeSet<_> = matches.iter().map(|found| found.path.as_str()).collect();
                self.mark(
                    '✓',
                    &format!("found code in {}", counted(files.len(), "file")),
                    "",
                );
                matches.iter().filter(|_| is_verbose).for_each(|found| {
                    self.aside_dimly(&format!(
                        "  {}:{}  {}",
                        found.path,
                        found.line,
                        found.text.trim()
                    ))
                });
            }
            Observation::Applied { changed_files, .. } => self.mark(
                '✓',
                &format!("wrote {}", counted(changed_files.len(), "file")),
                "",
            ),
            Observation::RolledBack { changed_files, .. } => self.mark(
                '✓',
                &format!("rolled back {}", counted(changed_files.len(), "file")),
                "",
            ),
            Observation::FileRead { path, .. } if is_verbose => {
                self.aside_dimly(&format!("  read {path}"))
            }
            Observation::Listed { path, .. } if is_verbose => {
                self.aside_dimly(&format!("  listed {path}"))
            }
            Observation::Exists { path, exists } if is_verbose => {
                self.aside_dimly(&format!(
                    "  {} {path}",
                    if *exists { "found" } else { "found no" }
                ));
            }
            _ => {}
        }
    }

    fn mark(&self, mark: char, text: &str, detail: &str) {
        let style = Stream::Err.style();
        let colour = match mark {
            '✓' => style.clone().green(),
            '✗' => style.clone().red(),
            _ => style.clone().yellow(),
        };
        let detail = if detail.is_empty() {
            String::new()
        } else {
            format!("  {}", style.dim().apply_to(detail))
        };
        self.aside(&format!(
            "{} {}{detail}",
            colour.apply_to(mark),
            self.clean(text)
        ));
    }

    /// Someone else's lines, set off from ours.
    fn quote(&self, text: &str, most: usize) {
        let width = Stream::Err
            .width()
            .filter(|_| most != usize::MAX)
            .map_or(usize::MAX, |width| width.saturating_sub(4).max(4));
        for line in self.clean(text).lines().take(most) {
            self.aside_dimly(format!("  │ {}", console::truncate_str(line, width, "…")).trim_end());
        }
    }
}

/// The name of a step that takes time.
fn label(action: &Action) -> Option<String> {
    match action {
        Action::Shell {
            command, cwd: None, ..
        } => Some(command.join(" ")),
        Action::Shell {
            command,
            cwd: Some(folder),
            ..
        } => Some(format!("{} (in {folder})", command.join(" "))),
        Action::Complete {
            purpose: "patch", ..
        } => Some("ask the model for a better patch".to_owned()),
        Action::Complete { .. } => Some("ask the model".to_owned()),
        _ => None,
    }
}

/// The first errors, with the next line where one only leads up to it; else the end of the output.
fn failure_lines(output: &str) -> String {
    let lines: Vec<_> = output
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty())
        .collect();
    let is_error = |index: usize| is_error_line(lines[index].as_bytes());
    let is_location = |index: usize| is_error(index) && lines[index].ends_with(':');
    let telling =
        (0..lines.len()).filter(|&index| is_error(index) || (index > 0 && is_location(index - 1)));
    let mut shown: Vec<_> = telling
        .take(FAILURE_LINES)
        .map(|index| lines[index])
        .collect();
    if shown.is_empty() {
        shown = lines[lines.len().saturating_sub(FAILURE_LINES)..].to_vec();
    }
    shown.dedup();
    shown.join("\n")
}

fn from_home(path: &Path) -> String {
    let inside = std::env::home_dir().and_then(|home| {
        path.strip_prefix(home)
            .ok()
            .map(|rest| Path::new("~").join(rest))
    });
    inside.as_deref().unwrap_or(path).display().to_string()
}

fn sentence(text: &str) -> String {
    format!("{}.", text.trim().trim_end_matches('.'))
}
