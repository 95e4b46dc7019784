//! Go modules, and workspaces of them.

#[cfg(test)]
mod tests;

use brass_agent_sdk::detector::{Command, CommandKind, Detector, Profile, Repository, Request};
use brass_agent_sdk::stack::{Setup, Stack};
use detection::{Folder, dependents, literal_glob, owned};

const MODULE: &str = "go.mod";
const WORKSPACE: &str = "go.work";

/// `go vet` is the type check too: `go build` would leave a lone main package's binary behind.
const CHECKS: [(CommandKind, &str, &str); 3] = [
    (CommandKind::Test, "test", "tests"),
    (CommandKind::Typecheck, "vet", "compiles and vets"),
    (CommandKind::Lint, "vet", "compiles and vets"),
];

struct Go;

impl Detector for Go {
    const NAME: &str = "go";
    const SUMMARY: &str = "Go modules and workspaces";
    const MARKERS: &[&str] = &[MODULE, WORKSPACE];
    const COMMAND_PATTERNS: &[&str] = &[
        "go test -mod=readonly ./*",
        "go test -mod=vendor ./*",
        "go vet -mod=readonly ./*",
        "go vet -mod=vendor ./*",
    ];

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let folder = Folder::new(repository, &request.directory);
        let mut profile = Profile::new("go", &folder.path);
        let markers = Self::MARKERS.iter().filter(|marker| folder.has(marker));
        profile
            .evidence
            .extend(markers.map(|marker| folder.file(marker)));
        if profile.evidence.is_empty() {
            return Ok(Vec::new());
        }
        profile.package_manager = Some("go".to_owned());
        profile.sources = owned(&["**/*.go", "**/go.{mod,sum,work}", "**/testdata/**"]);

        // `./...` stops at a nested module, so each module of a workspace is named.
        let mut packages = Vec::new();
        let modules = used_modules(&folder);
        let is_used = !folder.has(WORKSPACE) || modules.iter().any(|used| used.path == folder.path);
        if is_used && folder.has(MODULE) {
            packages.push("./...".to_owned());
        }
        for module in modules {
            if let Some(path) = folder.path_to(&module) {
                packages.push(format!("./{path}/..."));
                profile.members.push(literal_glob(&module.path));
            }
        }
        if packages.is_empty() {
            profile.warnings.push(format!(
                "{} uses no module below it",
                folder.file(WORKSPACE)
            ));
            return Ok(vec![profile]);
        }

        // Either mode overrides a `-mod=mod` in GOFLAGS, which would rewrite go.mod and go.sum.
        let mode = if is_vendored(&folder) {
            "-mod=vendor"
        } else {
            "-mod=readonly"
        };
        for (kind, subcommand, purpose) in CHECKS {
            let reason = format!(
                "{purpose} every package of {}",
                profile.evidence.join(" and ")
            );
            let mut command = Command::new(kind, &["go", subcommand, mode], &folder.path, &reason);
            command.argv.extend_from_slice(&packages);
            profile.commands.push(command);
        }
        Ok(vec![profile])
    }
}

/// Go fetches what a command needs by itself, so no dependency is ever missing.
impl Stack for Go {
    fn examine(profile: &Profile, repository: &dyn Repository) -> Setup {
        let folder = Folder::new(repository, &profile.root);
        let root = folder.upward().find(|folder| folder.has(WORKSPACE));
        let modules = root.as_ref().map(used_modules).unwrap_or_default();
        let texts: Vec<_> = modules.iter().map(|module| module.text(MODULE)).collect();
        let all = || modules.iter().zip(&texts);
        let uses = all().map(|(module, text)| {
            let is_named = |name| {
                text.split_whitespace()
                    .any(|word| word.trim_matches('"') == name)
            };
            let used = all().filter(|(_, other)| module_path(other).is_some_and(is_named));
            (
                module.path.clone(),
                used.map(|(used, _)| used.path.clone()).collect(),
            )
        });
        Setup {
            install: Some(owned(&["go", "mod", "download"])),
            dependents: dependents(&profile.root, &uses.collect::<Vec<_>>()),
            ..Setup::new(&profile.root)
        }
    }
}

/// The name that a go.mod gives its module.
fn module_path(text: &str) -> Option<&str> {
    let mut lines = text.lines().map(str::split_whitespace);
    let name = lines.find_map(|mut words| (words.next()? == "module").then(|| words.next())?)?;
    Some(name.trim_matches('"'))
}

/// The folders of the `use` directives in go.work, written singly or in a block.
fn used_modules<'a>(folder: &Folder<'a>) -> Vec<Folder<'a>> {
    let mut modules = Vec::new();
    let mut in_block = false;
    for line in folder.text(WORKSPACE).lines() {
        let line = line.split_once("//").map_or(line, |(code, _)| code).trim();
        let path = match line.strip_prefix("use") {
            _ if in_block => line,
            Some(rest) => rest.trim_start(),
            None => continue,
        };
        in_block = (in_block || path.starts_with('(')) && !path.ends_with(')');
        let path = path.trim_matches(['(', ')', '"', '`', ' ', '\t']);
        if !path.is_empty() {
            modules.extend(folder.resolve(path));
        }
    }
    modules
}

/// Within a workspace, Go looks only at the workspace's own vendor folder.
fn is_vendored(folder: &Folder) -> bool {
    match folder.upward().find(|folder| folder.has(WORKSPACE)) {
        Some(root) => root.text("vendor/modules.txt").starts_with("## workspace"),
        None => folder.has("vendor/modules.txt"),
    }
}

brass_agent_sdk::export_detector!(Go);
brass_agent_sdk::export_stack!(Go);
