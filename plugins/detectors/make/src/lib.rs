//! Projects whose Makefile has a `test`, `check` or `lint` target.

#[cfg(test)]
mod tests;

use brass_agent_sdk::detector::{Detector, Profile, Repository, Request};
use brass_agent_sdk::stack::{Setup, Stack};
use detection::Folder;
use detection::recipes::{self, Parsed, Recipe};

struct Make;

impl Detector for Make {
    const NAME: &str = "make";
    const SUMMARY: &str = "Projects with a Makefile";
    /// The file names, in the order in which Make looks for them.
    const MARKERS: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
    const COMMAND_PATTERNS: &[&str] = &[
        "make test",
        "make check",
        "make lint",
        "make test --always-make",
        "make check --always-make",
        "make lint --always-make",
    ];

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let folder = Folder::new(repository, &request.directory);
        let Some(file) = Self::MARKERS.iter().find(|name| folder.has(name)) else {
            return Ok(Vec::new());
        };
        let rules = recipes::read(&folder, file, parse)?;
        let is_phony = |target: &String| {
            let mut lists = rules.iter().filter(|rule| rule.name == ".PHONY");
            lists.any(|list| list.prerequisites.contains(target))
        };
        let mut profiles = recipes::profiles("make", &folder, file, &rules);
        for command in profiles
            .iter_mut()
            .flat_map(|profile| &mut profile.commands)
        {
            // Make would find a folder of that name up to date, run nothing, and succeed.
            let target = &command.argv[1];
            if !is_phony(target) && !folder.child(target).entries().is_empty() {
                command.argv.push("--always-make".to_owned());
            }
        }
        Ok(profiles)
    }
}

impl Stack for Make {
    const IS_TASK_RUNNER: bool = true;

    fn examine(profile: &Profile, repository: &dyn Repository) -> Setup {
        recipes::setup(profile, repository)
    }
}

/// Reads the rules as they are written: no variable is expanded, and both sides of a condition count.
fn parse(text: &str) -> Parsed {
    let mut parsed = Parsed::default();
    // The index of the first rule that the following commands belong to.
    let mut current = 0;
    let mut in_definition = false;
    for line in text.replace("\r\n", "\n").replace("\\\n", " ").lines() {
        let code = line.split('#').next().unwrap_or(line);
        let mut words = code.split_whitespace();
        match (line.strip_prefix('\t'), words.next()) {
            (_, Some("endef")) => in_definition = false,
            _ if in_definition => {}
            (Some(command), _) => add_command(&mut parsed.recipes[current..], command),
            (None, None | Some("ifeq" | "ifneq" | "ifdef" | "ifndef" | "else" | "endif")) => {}
            (None, Some("define")) => in_definition = true,
            (None, Some("include" | "-include" | "sinclude")) => {
                let literal = words.filter(|name| !name.contains('$'));
                parsed.includes.extend(literal.map(str::to_owned));
            }
            (None, Some(_)) => {
                current = parsed.recipes.len();
                parsed.recipes.extend(rules(code));
            }
        }
    }
    parsed
}

/// Returns one rule for each target of the line, and none for an assignment.
fn rules(line: &str) -> Vec<Recipe> {
    let (head, command) = line.split_once(';').unwrap_or((line, ""));
    let (targets, rest) = head.split_once(':').unwrap_or_default();
    let is_assignment = |text: &str| {
        text.split('$')
            .next()
            .is_some_and(|start| start.contains('='))
    };
    if targets.contains('=') || is_assignment(rest) {
        return Vec::new();
    }
    let prerequisites = rest
        .trim_start_matches(':')
        .split_whitespace()
        .map(str::to_owned);
    let rule = |name: &str| Recipe {
        name: name.to_owned(),
        prerequisites: prerequisites.clone().collect(),
        ..Recipe::default()
    };
    let mut rules: Vec<_> = targets.split_whitespace().map(rule).collect();
    add_command(&mut rules, command);
    rules
}

fn add_command(rules: &mut [Recipe], command: &str) {
    let command = command.trim_start_matches([' ', '\t', '@']);
    for rule in rules.iter_mut().filter(|_| !command.is_empty()) {
        rule.body.extend([command, "\n"]);
    }
}

brass_agent_sdk::export_detector!(Make);
brass_agent_sdk::export_stack!(Make);
