//! Finds the checks that cover the changed files, and the files that no check covers.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;

use globset::{GlobBuilder, GlobSetBuilder};

use super::check::{Check, CheckOrigin};
use super::detection::{Package, Packages};
use super::selection::Selector;
use super::test_setup::changes_dependencies;
use super::verdict::Doubt;
use crate::base::RepoPath;
use crate::contract::project::{Command, CommandKind};
use crate::effects::tree::{Content, Versions};
use crate::stacks::{self, TypeChecker};

/// Adds the checks of the packages that own `paths`, of their languages, and of the packages that
/// depend on them. Configured checks stay as they are.
pub fn extend(checks: &mut Vec<Check>, packages: &mut Packages, goal: &str, paths: &[RepoPath]) {
    if packages.project().validation_commands.is_some() {
        return;
    }
    for package in uncovered(packages, paths, checks) {
        checks.extend(Selector::new(packages, goal).for_package(&package));
    }
    let top = packages.workspace().folder();
    let (mut reached, mut seen) = (VecDeque::new(), BTreeSet::new());
    for path in paths {
        for owner in owners(packages, &top, path) {
            add_for_language(checks, packages, &owner, path);
            if seen.insert((owner.profile.stack.clone(), owner.root.clone())) {
                reached.push_back(owner);
            }
        }
    }
    while let Some(package) = reached.pop_front() {
        let dependents = packages.setup(&package).dependents;
        let folders = dependents.iter().filter_map(|folder| RepoPath::new(folder));
        for dependent in Vec::from_iter(folders.flat_map(|folder| packages.at(&folder))) {
            let stack = &dependent.profile.stack;
            if *stack != package.profile.stack
                || !seen.insert((stack.clone(), dependent.root.clone()))
            {
                continue;
            }
            let mut own = Vec::new();
            if !checks.iter().any(|check| covers(check, &dependent)) {
                own = Selector::new(packages, goal).for_package(&dependent);
            }
            own.into_iter().for_each(|check| add(checks, check));
            if stacks::named(stack).dependents_need_tests {
                add_of_kind(checks, packages, &dependent, CommandKind::Test);
            }
            reached.push_back(dependent);
        }
    }
}

/// The changed packages that no check covers, those whose new dependencies no check has seen, and
/// the checks that are no longer what they were.
pub fn doubts(packages: &mut Packages, files: &[Versions], checks: &[Check]) -> Vec<Doubt> {
    let workspace = packages.workspace().clone();
    let files = Vec::from_iter(files.iter().filter(|file| file.is_by_run));
    let paths = Vec::from_iter(files.iter().map(|file| file.path.clone()));
    let is_uncovered = |package: Package| Doubt::Uncovered {
        root: workspace.seen_from_root(&package.root),
        stack: package.profile.stack,
    };
    let mut doubts = Vec::from_iter(
        uncovered(packages, &paths, checks)
            .into_iter()
            .map(is_uncovered),
    );
    let redefined = checks.iter().filter(|check| is_redefined(packages, check));
    doubts.extend(redefined.map(|check| Doubt::Redefined(check.command.to_string())));
    for file in files {
        let text =
            |version: &Option<Content>| version.as_ref().map(Content::text).unwrap_or_default();
        if !changes_dependencies(file.path.name(), &text(&file.before), &text(&file.now)) {
            continue;
        }
        let owners = owners(packages, &RepoPath::default(), &file.path);
        let lacking = owners.iter().find_map(|owner| {
            let setup = packages.setup(owner);
            // The contents of an environment outside the repository are unknown.
            let is_unseen = !stacks::named(&owner.profile.stack)
                .environment_folders
                .is_empty()
                && setup.program_folders.is_empty();
            (setup.lacks_dependencies || is_unseen).then_some(setup)
        });
        doubts.extend(lacking.map(|setup| {
            Doubt::NotInstalled {
                manifest: workspace.seen_from_root(&file.path),
                advice: (setup
                    .install
                    .iter()
                    .map(|it| format!(". Run `{}`", it.join(" "))))
                .collect(),
            }
        }));
    }
    doubts
}

/// Whether a check's definition has changed. This relies on the detector's text, for stacks whose
/// manifests the host cannot divide into code and test setup.
fn is_redefined(packages: &mut Packages, check: &Check) -> bool {
    let is_undivided =
        |it: &&Package| it.grant.is_some() || stacks::named(&it.profile.stack).trusts_definitions;
    let Some(package) = check.package.as_ref().filter(is_undivided) else {
        return false;
    };
    let (was, now) = (&check.described, packages.at(&package.root));
    let mut commands = now.iter().flat_map(|package| &package.profile.commands);
    !commands.any(|is| is.argv == was.argv && is.definition == was.definition)
}

/// `cargo check` runs no test, and most JavaScript test runners check no type.
fn add_for_language(
    checks: &mut Vec<Check>,
    packages: &mut Packages,
    owner: &Package,
    path: &RepoPath,
) {
    let (name, stack) = (path.name(), stacks::named(&owner.profile.stack));
    let is_typed = |checker: &TypeChecker| checker.extensions.iter().any(|it| name.ends_with(it));
    if (stack.needs_tests)(name) {
        add_of_kind(checks, packages, owner, CommandKind::Test);
    } else if stacks::all().flat_map(|it| &it.type_checker).any(is_typed)
        && !add_of_kind(checks, packages, owner, CommandKind::Typecheck)
        && let Some(checker) = &stack.type_checker
    {
        let checks_types = |check: &Check| {
            let mut words = check.script().split([' ', '\n', '/']);
            covers(check, owner) && words.any(|word| checker.programs.contains(&word))
        };
        if !checks.iter().any(checks_types)
            && let Some(command) = compiler_for(packages, checker, path)
        {
            let known = checks.len();
            add_command(checks, packages, owner, command);
            checks[known..]
                .iter_mut()
                .for_each(|check| check.origin = CheckOrigin::Assumed);
        }
    }
}

/// Adds a check from the package that covers `owner`, or else from `owner`. Returns false if neither
/// has one.
fn add_of_kind(
    checks: &mut Vec<Check>,
    packages: &mut Packages,
    owner: &Package,
    kind: CommandKind,
) -> bool {
    let covering = checks.iter().filter(|check| covers(check, owner));
    let found = covering
        .flat_map(|check| &check.package)
        .chain([owner])
        .find_map(|package| {
            let command = package.profile.commands.iter().find(|it| it.kind == kind)?;
            Some((package.clone(), command.clone()))
        });
    let Some((package, command)) = found else {
        return false;
    };
    add_command(checks, packages, &package, command);
    true
}

/// The type checker's own command, for a project that has its settings and no script that runs it.
fn compiler_for(packages: &Packages, checker: &TypeChecker, path: &RepoPath) -> Option<Command> {
    let (words, installed) = checker.fallback;
    let repository = &packages.workspace().checkout;
    let has = |folder: &RepoPath, file: &str| repository.join(folder.as_str()).join(file).is_file();
    let folder = path
        .ancestors()
        .find(|folder| has(folder, checker.settings_file))?;
    let mut upward = [folder.clone()].into_iter().chain(folder.ancestors());
    let height = upward.position(|folder| has(&folder, installed));
    let program = height.map(|height| "../".repeat(height) + installed);
    let mut argv: Vec<_> = words.iter().map(|word| (*word).to_owned()).collect();
    if let Some(program) = program {
        argv[0] = program;
    }
    Some(Command {
        kind: CommandKind::Typecheck,
        argv,
        directory: folder.to_string(),
        reason: "checks the types of the changed files".to_owned(),
        definition: None,
    })
}

fn add_command(checks: &mut Vec<Check>, packages: &mut Packages, of: &Package, command: Command) {
    let mut check = Check::new(command, Some(of.clone()), packages.workspace());
    check.command.needs = packages.needs(Some(of));
    add(checks, check);
}

fn add(checks: &mut Vec<Check>, mut check: Check) {
    let place = |it: &Check| (it.command.argv.clone(), it.command.directory.clone());
    if checks.iter().all(|other| place(other) != place(&check)) {
        check.origin = CheckOrigin::Added;
        checks.push(check);
    }
}

/// The packages that own one of `paths` and that no check covers. Configured checks cover all.
fn uncovered(packages: &mut Packages, paths: &[RepoPath], checks: &[Check]) -> Vec<Package> {
    if packages.project().validation_commands.is_some() {
        return Vec::new();
    }
    let top = &packages.workspace().folder();
    let mut found: Vec<Package> = Vec::new();
    for path in paths {
        let owners = owners(packages, top, path);
        if owners
            .iter()
            .any(|owner| checks.iter().any(|check| covers(check, owner)))
        {
            continue;
        }
        let has_commands = |package: &&Package| !package.profile.commands.is_empty();
        let best = (owners.iter().find(has_commands).cloned())
            .or_else(|| {
                owners
                    .iter()
                    .find_map(|owner| root_of(packages, top, owner))
            })
            .or_else(|| owners.first().cloned());
        found.extend(best.filter(|best| !found.iter().any(|other| is_same(other, best))));
    }
    found
}

/// The deepest packages above a file, no higher than `top`. Of several in one folder, those whose
/// sources match it.
fn owners(packages: &mut Packages, top: &RepoPath, path: &RepoPath) -> Vec<Package> {
    for folder in folders_above(path, top) {
        let mut here = packages.at(&folder);
        let inside = Path::new(path.below(&folder).unwrap_or_default());
        let claims = |package: &Package| {
            let sources = &package.profile.sources;
            sources.is_empty() || matches_any(sources, inside)
        };
        if here.len() > 1 && here.iter().any(claims) {
            here.retain(claims);
        }
        if !here.is_empty() {
            return here;
        }
    }
    Vec::new()
}

/// The nearest package above `member` whose commands validate it too.
fn root_of(packages: &mut Packages, top: &RepoPath, member: &Package) -> Option<Package> {
    folders_above(&member.root, top)
        .flat_map(|folder| packages.at(&folder))
        .find(|root| !root.profile.commands.is_empty() && has_member(root, member))
}

/// The folders above `path`, nearest first, up to and including `top`.
fn folders_above(path: &RepoPath, top: &RepoPath) -> impl Iterator<Item = RepoPath> {
    path.ancestors()
        .take_while(|folder| folder.below(top).is_some())
}

fn covers(check: &Check, owner: &Package) -> bool {
    let own = check.package.as_ref();
    own.is_some_and(|own| is_same(own, owner) || has_member(own, owner))
}

fn has_member(root: &Package, other: &Package) -> bool {
    root.profile.stack == other.profile.stack
        && matches_any(&root.profile.members, Path::new(&other.profile.root))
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
