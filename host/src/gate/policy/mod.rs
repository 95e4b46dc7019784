//! Allow, ask or deny: the ruling on each action, and the rule that decided it.

pub mod consent;
pub mod evaluation;
pub mod mode_switch;
pub mod pattern;
pub mod shell;
pub mod tools;

use std::sync::Arc;

use super::ShellScope;
use super::protocol::action::{Action, Command, Grant};
use super::protocol::tool_use::ToolUse;
use crate::config::{Decision, Mode, Permissions};
use crate::effects::tree::files::Files;
use crate::stacks;
use evaluation::Evaluation;
use pattern::{Star, allows, catches, matches};
use shell::Judge;

const SCRIPTS: [&str; 8] = [
    "test*",
    "tsc",
    "*check*",
    "*doctor*",
    "*health*",
    "*verify*",
    "*validate*",
    "lint*",
];
const GIT_COMMANDS: [&str; 3] = ["git status", "git diff", "git log"];

pub struct Policy {
    mode: Mode,
    permissions: Permissions,
    defaults: Vec<String>,
    typed: Vec<Vec<String>>,
    approves_all: bool,
    /// The files, for the rules on their paths.
    files: Option<Arc<Files>>,
    /// The patterns that come from another agent's settings, each with its file.
    origins: Vec<(String, String)>,
}

impl Policy {
    /// `detector_patterns` join the default allow list.
    pub fn new(
        mode: Mode,
        permissions: &Permissions,
        detector_patterns: impl Iterator<Item = String>,
    ) -> Self {
        let scripts = stacks::each(|stack| stack.package_managers)
            .flat_map(|manager| SCRIPTS.map(|script| format!("{manager} run {script}")));
        let defaults = (stacks::each(|stack| stack.allowed_checks).chain(&GIT_COMMANDS))
            .map(|pattern| (*pattern).to_owned())
            .chain(scripts)
            .chain(detector_patterns)
            .collect();
        Self {
            mode,
            permissions: permissions.clone(),
            defaults,
            typed: Vec::new(),
            approves_all: false,
            files: None,
            origins: Vec::new(),
        }
    }

    /// Commands that the user typed need no allow rule. Deny and ask rules still hold.
    pub fn allowing(self, typed: Vec<Vec<String>>) -> Self {
        Self { typed, ..self }
    }

    /// Whether `--yes` answers in a person's place.
    pub fn approving_all(self, approves_all: bool) -> Self {
        Self {
            approves_all,
            ..self
        }
    }

    pub fn in_project(self, files: Arc<Files>, origins: Vec<(String, String)>) -> Self {
        Self {
            files: Some(files),
            origins,
            ..self
        }
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn judge(&self, action: &Action) -> Evaluation {
        match action {
            Action::ReadFile(_)
            | Action::Exists(_)
            | Action::List(_)
            | Action::Search { .. }
            | Action::ReadInstructions
            | Action::Hook(_)
            | Action::Complete { .. }
            | Action::Commit {
                shown_message: None,
            }
            | Action::Prepare => Evaluation::new(Decision::Allow, String::new()),
            Action::Commit { .. } => Evaluation::new(Decision::Ask, "the model wrote its message"),
            Action::Overwrite { reason, .. } => Evaluation::new(Decision::Ask, reason),
            Action::Exception(exception) => Evaluation::new(Decision::Ask, exception.reason()),
            Action::Run(command) => self.judge_command(command),
            Action::Tool(ToolUse::JobInput { text, .. }) => self.judge_input(text),
            Action::Tool(tool_use) => {
                let may_ask = self.mode.writes() || !self.approves_all;
                tool_use.judge(&self.permissions.tools, may_ask)
            }
            Action::Propose(_) if self.mode == Mode::ReadOnly => {
                Evaluation::new(Decision::Deny, "read-only mode proposes no patch")
            }
            Action::Propose(_) => Evaluation::new(Decision::Allow, String::new()),
            Action::Apply(_) | Action::RollBack { .. } if !self.mode.writes() => Evaluation::new(
                Decision::Deny,
                format!(
                    "{} mode writes no file. Pass --apply to allow it.",
                    self.mode
                ),
            ),
            Action::Apply(patch) | Action::RollBack { patch, .. } => {
                let rule = &self.permissions.patch_apply;
                let on_path = |path: &String| {
                    self.files.as_ref().and_then(|files| {
                        files
                            .rules
                            .on_editing(files.resolve(&path.as_str().into()).ok()?.in_dir())
                    })
                };
                let on_paths = Vec::from_iter(patch.unmasked().paths().iter().map(on_path));
                if rule.decision() != Decision::Deny
                    && matches!(action, Action::Apply(_))
                    && on_paths.contains(&Some(Decision::Ask))
                {
                    const REASON: &str = "an Edit rule or permissions.edit asks for it";
                    return Evaluation {
                        ask_rule: Some(REASON.to_owned()),
                        ..Evaluation::new(Decision::Ask, REASON)
                    };
                } else if rule.decision() == Decision::Ask
                    && !on_paths.is_empty()
                    && on_paths.iter().all(|it| *it == Some(Decision::Allow))
                {
                    return Evaluation::new(Decision::Allow, "");
                }
                let text = match rule.decision() {
                    Decision::Deny => {
                        "permissions.patchApply is \"deny\". Set it to \"ask\" to allow writing."
                    }
                    Decision::Ask | Decision::Allow => "it changes files in the workspace",
                };
                Evaluation {
                    wording: rule.wording(),
                    ..Evaluation::new(rule.decision(), text)
                }
            }
        }
    }

    /// A job may be a shell, so its input must not be a way round a rule or a question.
    fn judge_input(&self, text: &str) -> Evaluation {
        let is_answer = text.trim().len() <= 1 || ["yes", "no"].contains(&text.trim());
        match shell::denying_rule(text, &self.permissions.shell.deny) {
            Some(pattern) => Evaluation::denied_by(pattern),
            None if self.mode.writes() && is_answer => Evaluation::new(Decision::Allow, ""),
            None if self.mode == Mode::Autonomous => {
                Evaluation::new(Decision::Ask, "a job may run its input")
            }
            None => Evaluation::new(
                Decision::Deny,
                "a job may run its input, so only --mode autonomous sends more than a yes or a no.",
            ),
        }
    }

    /// Whether a model's command does no more than test and read.
    pub fn only_looks(&self, command: &Command) -> bool {
        let evaluation = self.judge_shell(Mode::Propose, command);
        evaluation.is_some_and(|evaluation| evaluation.decision != Decision::Deny)
    }

    /// Whether a model's command has git do more than read.
    pub fn changes_git(&self, command: &Command) -> bool {
        let text = command.shell_text().zip(command.shell.as_ref());
        self.mode.writes()
            && text.is_some_and(|(text, scope)| shell::acting::changes_git(text, scope))
    }

    /// Returns `None` for a check.
    fn judge_shell(&self, mode: Mode, command: &Command) -> Option<Evaluation> {
        let judge = |scope: &ShellScope, typed: &[Vec<String>], text: &str| {
            let (rules, defaults) = (&self.permissions.shell, &self.defaults);
            Judge {
                mode,
                rules,
                defaults,
                typed,
                scope,
            }
            .judge(text)
        };
        let Some(Grant::Tool(scope)) = &command.grant else {
            return Some(judge(
                command.shell.as_ref()?,
                &self.typed,
                command.shell_text()?,
            ));
        };
        let Ok(text) = shlex::try_join(command.argv.iter().map(String::as_str)) else {
            return Some(Evaluation::new(
                Decision::Deny,
                "a command cannot hold a NUL character.",
            ));
        };
        // The declaration counts as an allow rule, unless the user has listed all that may run.
        let is_allowed = mode.writes() && scope.trusted.inherit_defaults;
        let declared = std::slice::from_ref(&command.argv);
        Some(judge(
            scope,
            if is_allowed { declared } else { &self.typed },
            &text,
        ))
    }

    pub fn judge_command(&self, command: &Command) -> Evaluation {
        let mut evaluation = self.apply_rules(command);
        for list in ["deny", "ask"] {
            let named = |pattern: &str| format!("permissions.shell.{list} has \"{pattern}\"");
            if let Some((pattern, file)) = self
                .origins
                .iter()
                .find(|(pattern, _)| evaluation.rule.contains(&named(pattern)))
            {
                evaluation.rule = evaluation.rule.replace(
                    &named(pattern),
                    &format!("{file} has the {list} rule \"{pattern}\""),
                );
            }
        }
        evaluation
    }

    fn apply_rules(&self, command: &Command) -> Evaluation {
        if let Some(evaluation) = self.judge_shell(self.mode, command) {
            return evaluation;
        }
        let (argv, grant) = (&command.argv, command.grant.as_ref());
        let rules = &self.permissions.shell;
        let admits = |pattern: &&String| matches(pattern, argv, Star::WithinArgument);
        if self.mode == Mode::ReadOnly {
            return Evaluation::new(Decision::Deny, "read-only mode runs no command");
        }
        if let Some(pattern) = rules.deny.iter().find(|pattern| catches(pattern, argv)) {
            return Evaluation::denied_by(pattern);
        }
        if let Some(rule) = rules.ask.iter().find(|rule| catches(rule.pattern(), argv)) {
            return Evaluation::asked_by(rule);
        }
        if self.typed.contains(argv) {
            return Evaluation::new(Decision::Allow, "it was given with --check");
        }
        if let Some(pattern) = rules.allow.iter().find(admits) {
            return Evaluation::new(
                Decision::Allow,
                format!("permissions.shell.allow has \"{pattern}\""),
            );
        }
        let fix = || {
            format!(
                "To allow it, add {} to permissions.shell.allow.",
                serde_json::json!(argv.join(" "))
            )
        };
        if let Some(Grant::Detector { name, patterns }) = grant
            && !allows(patterns, argv)
        {
            return Evaluation::new(
                Decision::Deny,
                format!(
                    "it is not among the commands that the detector {name} declared. {}",
                    fix()
                ),
            );
        }
        match self
            .defaults
            .iter()
            .filter(|_| rules.inherit_defaults)
            .find(admits)
        {
            Some(pattern) => Evaluation::new(
                Decision::Allow,
                format!("the default allow list has \"{pattern}\""),
            ),
            None if self.mode == Mode::Autonomous => Evaluation::new(
                Decision::Ask,
                "no rule matches it, and the mode is autonomous",
            ),
            None => Evaluation::new(Decision::Deny, format!("no rule allows it. {}", fix())),
        }
    }
}
