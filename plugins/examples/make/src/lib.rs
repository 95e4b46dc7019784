//! Projects whose Makefile has a `test`, `check` or `lint` target.

use brass_agent_sdk::detector::{Command, CommandKind, Detector, Profile, Repository, Request};
use brass_agent_sdk::stack::Stack;

const TARGETS: [(&str, CommandKind); 3] = [
    ("test", CommandKind::Test),
    ("check", CommandKind::Health),
    ("lint", CommandKind::Lint),
];

struct Make;

impl Detector for Make {
    const NAME: &str = "make";
    const SUMMARY: &str = "Projects with a Makefile";
    const MARKERS: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
    const COMMAND_PATTERNS: &[&str] = &["make test", "make check", "make lint"];

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let mut paths = Self::MARKERS.iter().map(|name| request.path(name));
        let Some(path) = paths.find(|path| repository.exists(path)) else {
            return Ok(Vec::new());
        };
        let makefile = repository
            .read_text(&path)
            .map_err(|error| format!("{path}: {error}"))?;
        let mut profile = Profile::new("make", &request.directory);
        for (target, kind) in TARGETS {
            if let Some(rule) = rule(&makefile, target) {
                let reason = format!("the {target} target of {path}");
                profile.commands.push(Command {
                    definition: Some(rule),
                    ..Command::new(kind, &["make", target], &request.directory, &reason)
                });
            }
        }
        // A profile without commands would stop the checks of a parent folder from covering the files
        // below it.
        if profile.commands.is_empty() {
            return Ok(Vec::new());
        }
        profile.evidence.push(path);
        Ok(vec![profile])
    }
}

impl Stack for Make {
    /// This is where ccache kept its files before version 4.
    const CACHES: &[&str] = &["~/.ccache"];
    const VARIABLES: &[(&str, &str)] = &[("MAKEFLAGS", "--no-print-directory")];
}

/// The line that declares `target`, and the recipe below it.
fn rule(makefile: &str, target: &str) -> Option<String> {
    let declares = |line: &str| {
        line.split_once(':').is_some_and(|(targets, rest)| {
            !line.starts_with(['\t', '#'])
                && !rest.starts_with('=')
                && targets.split_whitespace().any(|name| name == target)
        })
    };
    let mut lines = makefile.lines().skip_while(|line| !declares(line));
    let mut rule = vec![lines.next()?];
    rule.extend(lines.take_while(|line| line.starts_with('\t')));
    Some(rule.join("\n"))
}

brass_agent_sdk::export_detector!(Make);
brass_agent_sdk::export_stack!(Make);
