//! Whether the checks say anything about a patch: do they cover the packages that it changes, and
//! are they still the checks that they were? Paths are relative to the repository.

use std::path::Path;

use globset::{GlobBuilder, GlobSetBuilder};

use super::Check;
use super::detection::{Package, Packages};
use crate::effects::files::normalized;

const INTERPRETERS: &[&str] = &[
    "sh", "bash", "zsh", "dash", "node", "tsx", "ts-node", "bun", "python", "python3", "ruby",
    "perl", "php",
];
/// With these flags the operand is what is tested, not what does the testing.
const SUBJECT_FLAGS: &[&str] = &["--test", "--check", "-n", "-m", "-l"];
const RECIPE_FILES: &[(&str, &[&str])] = &[
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile"]),
];

/// The packages that own one of `paths` and that no check covers.
pub fn uncovered(
    packages: &mut Packages,
    top: &str,
    paths: &[String],
    checks: &[Check],
) -> Vec<Package> {
    let mut found: Vec<Package> = Vec::new();
    for path in paths {
        let owners = owners(packages, top, path);
        if owners
            .iter()
            .any(|owner| checks.iter().any(|check| covers(check, owner)))
        {
            continue;
        }
        let best = owners
            .iter()
            .find(|owner| !owner.profile.commands.is_empty())
            .or(owners.first());
        found.extend(
            best.filter(|best| !found.iter().any(|other| is_same(other, best)))
                .cloned(),
        );
    }
    found
}

/// The deepest packages above a file, no higher than `top`. Of several in one folder, those whose
/// sources match it.
fn owners(packages: &mut Packages, top: &str, path: &str) -> Vec<Package> {
    for folder in Path::new(path).ancestors().skip(1) {
        let name = Some(folder.to_string_lossy())
            .filter(|name| !name.is_empty())
            .unwrap_or(".".into());
        let mut here = packages.at(&name);
        let inside = Path::new(path)
            .strip_prefix(folder)
            .unwrap_or(Path::new(path));
        let claims = |package: &Package| matches_any(&package.profile.sources, inside);
        if here.len() > 1 && here.iter().any(claims) {
            here.retain(claims);
        }
        if !here.is_empty() || name == top {
            return here;
        }
    }
    Vec::new()
}

fn covers(check: &Check, owner: &Package) -> bool {
    check.package.as_ref().is_some_and(|own| {
        let is_member = own.profile.stack == owner.profile.stack
            && matches_any(&own.profile.members, Path::new(&owner.profile.root));
        is_same(own, owner) || is_member
    })
}

fn is_same(one: &Package, other: &Package) -> bool {
    (&one.profile.stack, &one.profile.root) == (&other.profile.stack, &other.profile.root)
}

fn matches_any(globs: &[String], path: &Path) -> bool {
    let mut set = GlobSetBuilder::new();
    for glob in globs
        .iter()
        .filter_map(|glob| GlobBuilder::new(glob).literal_separator(true).build().ok())
    {
        set.add(glob);
    }
    set.build().is_ok_and(|set| set.is_match(path))
}

/// The text behind a check as the files now read; `None` if the check is gone.
pub fn definition(packages: &mut Packages, check: &Check) -> Option<String> {
    let argv = &check.command.argv;
    let Some(package) = &check.package else {
        // Any word of a configured command may name a script, so the detectors are asked for each.
        let found = packages.detect(&check.command.directory, Some(argv.clone()));
        let commands = found
            .into_iter()
            .flat_map(|package| package.profile.commands);
        let named = commands.filter(|command| {
            command
                .argv
                .last()
                .is_some_and(|script| argv.contains(script))
        });
        return Some(named.filter_map(|command| command.definition).collect());
    };
    let mut commands = packages
        .at(&package.profile.root)
        .into_iter()
        .flat_map(|package| package.profile.commands);
    let same = commands
        .find(|command| command.argv == *argv && command.directory == check.command.directory)?;
    Some(same.definition.unwrap_or_default())
}

/// The first of `paths` that the check runs as a script.
pub fn changed_script<'a>(
    check: &Check,
    definition: &str,
    paths: &'a [String],
) -> Option<&'a String> {
    let text = format!("{}\n{definition}", check.command.argv.join(" "));
    let in_repository = |path: &str| normalized(&Path::new("/").join(path));
    let scripts: Vec<_> = (text
        .split(['\n', ';', '&', '|', '(', ')'])
        .flat_map(scripts_of))
    .map(|script| in_repository(&format!("{}/{script}", check.command.directory)))
    .collect();
    paths
        .iter()
        .find(|path| scripts.contains(&in_repository(path)))
}

/// The files that one simple command may execute.
fn scripts_of(command: &str) -> Vec<&str> {
    let words: Vec<_> = command
        .split_whitespace()
        .map(|word| word.trim_matches(['"', '\'']))
        .filter(|word| !word.contains('='))
        .collect();
    let mut scripts: Vec<&str> = words
        .first()
        .copied()
        .filter(|program| program.contains('/'))
        .into_iter()
        .collect();
    for (index, word) in words.iter().enumerate() {
        let rest = &words[index + 1..];
        if INTERPRETERS.contains(word)
            && !rest
                .iter()
                .take_while(|word| word.starts_with('-'))
                .any(|flag| SUBJECT_FLAGS.contains(flag))
        {
            scripts.extend(
                rest.iter()
                    .find(|word| !word.starts_with('-') && word.contains(['.', '/'])),
            );
        }
        scripts.extend(
            RECIPE_FILES
                .iter()
                .filter(|(runner, _)| runner == word)
                .flat_map(|(_, files)| *files),
        );
    }
    scripts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_what_runs_and_not_what_it_checks() {
        for (command, scripts) in [
            ("CI=1 sh -e check.sh src/a.js", &["check.sh"][..]),
            ("./bin/test src/a.js", &["./bin/test"]),
            ("npx tsx 'scripts/verify.ts'", &["scripts/verify.ts"]),
            ("node --test test/a.js", &[]),
            ("python -m pytest tests/test_a.py", &[]),
            ("eslint src/a.js", &[]),
            ("just check", &["justfile", "Justfile"]),
        ] {
            assert_eq!(scripts_of(command), scripts, "{command}");
        }
    }
}
