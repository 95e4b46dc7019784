//! Picks the checks that a goal calls for.

use anyhow::{Context, Result};

use super::check::Check;
use super::detection::{Package, Packages};
use super::fixers;
use crate::base::Workspace;
use crate::config::ProjectConfig;
use crate::contract::project::{Command, CommandKind, Profile};

const TEST_WORDS: &[&str] = &["test", "tests", "testing"];
const TYPE_WORDS: &[&str] = &[
    "types",
    "typecheck",
    "typechecks",
    "typechecking",
    "type check",
    "type checks",
    "type error",
    "type errors",
    "tsc",
    "mypy",
];
const LINT_WORDS: &[&str] = &[
    "lint", "lints", "linter", "linting", "eslint", "clippy", "ruff",
];

const CHECK_WORDS: &[&str] = &[
    "check", "checks", "build", "ci", "suite", "failure", "failures",
];
const FIX_WORDS: &[&str] = &[
    "fix", "repair", "mend", "failing", "fails", "fail", "broken", "pass", "green", "red",
];

pub struct Selector<'a> {
    packages: &'a mut Packages,
    goal: &'a str,
}

impl<'a> Selector<'a> {
    pub fn new(packages: &'a mut Packages, goal: &'a str) -> Self {
        Self { packages, goal }
    }

    /// The configured commands, or those of the workspace's first package that has any.
    pub fn for_workspace(&mut self) -> Result<Vec<Check>> {
        let workspace = self.packages.workspace();
        if let Some(lines) = &self.packages.project().validation_commands {
            let lines = lines.iter().filter(|line| !line.trim().is_empty());
            let checks = lines
                .map(|line| configured(line, workspace))
                .collect::<Result<_>>()?;
            return Ok(self.provided(checks));
        }
        let packages = self.packages.at(&workspace.folder());
        for (at, package) in packages.iter().enumerate() {
            let checks = self.for_package(package);
            if !checks.is_empty() {
                return Ok(
                    match packages[at..].iter().find(|other| package.yields_to(other)) {
                        Some(tested) => self.joined(tested, checks),
                        None => checks,
                    },
                );
            }
        }
        Ok(Vec::new())
    }

    /// The checks of `tested`, then those of `others` that did not merely stand in for tests.
    fn joined(&mut self, tested: &Package, mut others: Vec<Check>) -> Vec<Check> {
        let mut checks = self.for_package(tested);
        let mut both = tested.profile.clone();
        both.commands
            .extend(others.iter().map(|check| check.described.clone()));
        let wanted = pick(&both, self.packages.project(), self.goal);
        others.retain(|check| wanted.contains(&&check.described));
        checks.extend(others);
        checks.truncate(self.packages.project().max_validation_commands.into());
        checks
    }

    pub fn for_package(&mut self, package: &Package) -> Vec<Check> {
        let mut profile = package.profile.clone();
        if !self.packages.mode().writes() {
            self.drop_fixers(&mut profile);
        }
        let commands = pick(&profile, self.packages.project(), self.goal).into_iter();
        let workspace = self.packages.workspace();
        let check =
            |command: &Command| Check::new(command.clone(), Some(package.clone()), workspace);
        let checks = commands.map(check).collect();
        self.provided(checks)
    }

    fn provided(&mut self, mut checks: Vec<Check>) -> Vec<Check> {
        for check in &mut checks {
            check.command.needs = self.packages.needs(check.package.as_ref());
        }
        checks
    }

    /// Removes each script that would be selected and that rewrites files.
    fn drop_fixers(&mut self, profile: &mut Profile) {
        let fixer_in = |command: &Command| {
            let fixer = fixers::find(command.definition.as_deref()?)?;
            Some((command.argv.clone(), fixer.to_owned()))
        };
        loop {
            let picked = pick(profile, self.packages.project(), self.goal);
            let Some((argv, fixer)) = picked.into_iter().find_map(fixer_in) else {
                return;
            };
            self.packages.warn_once(format!(
                "`{}` was not chosen as a check: it runs `{fixer}`, which changes files, and this \
                 mode writes none. Pass --apply, or add a script that only checks.",
                argv.join(" ")
            ));
            profile.commands.retain(|command| command.argv != argv);
        }
    }
}

/// Whether the goal seems to be that a failing check should pass.
pub fn asks_for_fix(goal: &str) -> bool {
    let names_check = [TEST_WORDS, TYPE_WORDS, LINT_WORDS, CHECK_WORDS]
        .iter()
        .any(|words| mentions(goal, words));
    names_check && mentions(goal, FIX_WORDS)
}

fn mentions(goal: &str, keywords: &[&str]) -> bool {
    let words = Vec::from_iter(
        goal.split(|it: char| !it.is_alphanumeric())
            .filter(|word| !word.is_empty()),
    );
    let spaced = format!(" {} ", words.join(" ").to_lowercase());
    keywords
        .iter()
        .any(|keyword| spaced.contains(&format!(" {keyword} ")))
}

fn pick<'a>(profile: &'a Profile, project: &ProjectConfig, goal: &str) -> Vec<&'a Command> {
    let best = |kind| profile.commands.iter().find(|command| command.kind == kind);
    let mentions = |keywords| mentions(goal, keywords);
    let (build, test) = (best(CommandKind::Build), best(CommandKind::Test));
    let (typecheck, lint) = (best(CommandKind::Typecheck), best(CommandKind::Lint));
    let wanted = [
        build,
        test.filter(|_| build.is_none() || mentions(TEST_WORDS)),
        best(CommandKind::Health).filter(|_| test.is_none()),
        typecheck.filter(|_| project.include_typecheck || mentions(TYPE_WORDS)),
        lint.filter(|_| project.include_lint || mentions(LINT_WORDS)),
    ];
    let mut picked: Vec<&Command> = Vec::new();
    let stand_in = typecheck.filter(|_| test.is_none() && build.is_none());
    for command in wanted.into_iter().flatten() {
        if !picked.iter().any(|other| other.argv == command.argv) {
            picked.push(command);
        }
    }
    // A type check that stands in for tests never displaces a check that the goal asked for.
    let limit = usize::from(project.max_validation_commands);
    if let Some(command) = stand_in.filter(|command| {
        picked.len() < limit && !picked.iter().any(|other| other.argv == command.argv)
    }) {
        picked.insert(
            picked
                .iter()
                .take_while(|other| other.kind != CommandKind::Lint)
                .count(),
            command,
        );
    }
    if picked.is_empty() {
        picked.extend(lint);
    }
    picked.truncate(limit);
    picked
}

fn configured(line: &str, workspace: &Workspace) -> Result<Check> {
    let argv = split(line).with_context(|| {
        format!("project.validationCommands: the quote in {line:?} is never closed")
    })?;
    let reason = "project.validationCommands".to_owned();
    Ok(Check::new(
        Command {
            kind: CommandKind::Test,
            argv,
            directory: workspace.folder().to_string(),
            reason,
            definition: None,
        },
        None,
        workspace,
    ))
}

/// The words of a check that the user typed.
pub fn words_of_check(line: &str) -> Result<Vec<String>, &'static str> {
    match split(line) {
        None => Err("a quote is never closed"),
        Some(words) if words.is_empty() => Err("it names no command"),
        Some(words) => Ok(words),
    }
}

/// Unlike in a shell, a backslash escapes inside either kind of quote, and `#` is no comment.
fn split(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut rest = line.chars();
    while let Some(character) = rest.next() {
        match (character, quote) {
            ('\\', _) => word
                .get_or_insert_default()
                .push(rest.next().unwrap_or('\\')),
            ('\'' | '"', None) => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (_, Some(open)) if character == open => quote = None,
            (_, None) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use CommandKind::*;

    fn picked(kinds: &[CommandKind], goal: &str) -> Vec<CommandKind> {
        let command = |kind: &CommandKind| Command {
            kind: *kind,
            argv: vec![format!("{kind:?}")],
            directory: ".".into(),
            reason: String::new(),
            definition: None,
        };
        let profile = Profile {
            stack: String::new(),
            root: ".".into(),
            package_manager: None,
            evidence: vec![],
            commands: kinds.iter().map(command).collect(),
            sources: vec![],
            members: vec![],
            warnings: vec![],
        };
        pick(&profile, &ProjectConfig::default(), goal)
            .iter()
            .map(|command| command.kind)
            .collect()
    }

    #[test]
    fn the_goal_chooses_by_whole_words() {
        assert_eq!(
            picked(&[Test, Typecheck, Lint], "fix the prototypes in Flint"),
            [Test]
        );
        assert_eq!(
            picked(&[Test, Typecheck, Lint], "make the Type-Check pass"),
            [Test, Typecheck]
        );
        assert_eq!(
            picked(&[Build, Test, Lint], "use the latest release"),
            [Build]
        );
        assert_eq!(
            picked(&[Build, Test, Lint], "fix test_parse"),
            [Build, Test]
        );
        assert_eq!(picked(&[Build, Test, Lint], "fix lint"), [Build, Lint]);
    }

    #[test]
    fn other_checks_stand_in_for_missing_tests() {
        assert_eq!(
            picked(&[Health, Typecheck, Lint], "fix it"),
            [Health, Typecheck]
        );
        assert_eq!(
            picked(&[Health, Typecheck, Lint], "fix lint"),
            [Health, Lint]
        );
        assert_eq!(picked(&[Typecheck, Lint], "fix lint"), [Typecheck, Lint]);
        assert_eq!(picked(&[Lint], "fix it"), [Lint]);
    }

    #[test]
    fn a_configured_line_is_split_without_a_shell() {
        assert_eq!(
            split(r#"a 'b \'c' "" d\ e #f $G"#).unwrap(),
            ["a", "b 'c", "", "d e", "#f", "$G"]
        );
        assert_eq!(split("a 'b"), None);
    }
}
