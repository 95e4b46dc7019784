//! Finds the scripts that a script runs, in its own package and in others.

use detection::scripts::{calls, steps};
use detection::{Definition, glob_matches, literal_glob};

use crate::package::{MANIFEST, Package};

/// Arguments that run a script in every member, as in `pnpm -r test`.
const EVERY_MEMBER: [&str; 8] = [
    "-r",
    "--recursive",
    "--workspaces",
    "-ws",
    "workspaces",
    "turbo",
    "lerna",
    "run-many",
];
/// Flags that are followed by a member's name or path.
const SOME_MEMBERS: [&str; 8] = [
    "--filter",
    "-F",
    "--workspace",
    "-w",
    "workspace",
    "--scope",
    "--include",
    "--projects",
];
/// Flags that are followed by the folder that the script runs in.
const IN_FOLDER: [&str; 4] = ["--prefix", "--cwd", "--dir", "-C"];
/// Flags that exclude members by rules that only the tool can evaluate.
const UNCERTAIN: [&str; 6] = [
    "--exclude",
    "--ignore",
    "--since",
    "--affected",
    "affected",
    "--no-private",
];
/// Tools that keep their settings in package.json, and under which key.
const SETTINGS: [(&str, &str); 8] = [
    ("jest", "jest"),
    ("react-scripts", "jest"),
    ("mocha", "mocha"),
    ("ava", "ava"),
    ("c8", "c8"),
    ("nyc", "nyc"),
    ("eslint", "eslintConfig"),
    ("wireit", "wireit"),
];

pub struct ScriptCoverage<'a> {
    /// The package that owns the script.
    root: &'a Package<'a>,
    test_names: &'a [String],
    pub definition: Definition,
    /// The folders of the other packages whose scripts certainly run.
    pub packages: Vec<String>,
    /// Whether the checking is handed to other packages.
    delegates: bool,
}

impl<'a> ScriptCoverage<'a> {
    /// Starts with no scripts.
    pub fn new(root: &'a Package, test_names: &'a [String]) -> Self {
        Self {
            root,
            test_names,
            definition: Definition::default(),
            packages: Vec::new(),
            delegates: false,
        }
    }

    /// Follows one of `root`'s scripts.
    pub fn of(
        root: &'a Package,
        script: &str,
        members: &[Package],
        test_names: &'a [String],
    ) -> Self {
        let mut coverage = Self::new(root, test_names);
        for text in coverage.define(root, script) {
            let mut directory = None;
            for step in steps(text) {
                match step[..] {
                    ["cd", path] => directory = Some(path),
                    _ => coverage.follow(&step, directory, members),
                }
            }
        }
        coverage
    }

    /// Records that `script` of another package runs too.
    pub fn include(&mut self, package: &Package, script: &str) {
        self.define(package, script);
        self.packages.push(package.folder.path.clone());
    }

    /// Globs for the packages that the script validates. A test runner at the root is assumed to
    /// cover the members that have no check of their own. A script that delegates to members is
    /// assumed to skip them.
    pub fn covered(&self, members: &[Package]) -> Vec<String> {
        let unchecked = (members.iter())
            .filter(|member| !self.delegates && member.scripts.checks(self.test_names).is_empty())
            .map(|member| &member.folder.path);
        self.packages
            .iter()
            .chain(unchecked)
            .map(|path| literal_glob(path))
            .collect()
    }

    /// Adds a script's closure to the definition, and returns the texts.
    fn define<'p>(&mut self, package: &'p Package, script: &str) -> Vec<&'p str> {
        let path = package.folder.file(MANIFEST);
        let mut texts = Vec::new();
        for (name, text) in package.scripts.closure(script) {
            let label = format!("{path}: {name}");
            self.definition
                .add_script(&label, text, &self.root.folder, &package.folder);
            let words = steps(text).concat();
            for (tool, key) in SETTINGS {
                if words
                    .iter()
                    .any(|word| word.rsplit('/').next() == Some(tool))
                {
                    self.definition
                        .add_settings(&path, &package.manifest, &[key]);
                }
            }
            texts.push(text);
        }
        texts
    }

    fn follow(&mut self, step: &[&str], directory: Option<&str>, members: &[Package]) {
        let root = self.root;
        let directory = values(step, &IN_FOLDER).pop().or(directory);
        if let Some(folder) = directory.and_then(|path| root.folder.resolve(path))
            && folder.path != root.folder.path
        {
            return self.enter(&Package::read(folder), step, true);
        }
        let filters = values(step, &SOME_MEMBERS);
        let has = |words: &[&str]| step.iter().any(|word| words.contains(&flag_of(word)));
        let is_uncertain =
            has(&UNCERTAIN) || filters.iter().any(|filter| filter.contains(['!', '[']));
        for member in members {
            let is_named = filters.iter().any(|filter| selects(filter, root, member));
            if is_named || is_uncertain || filters.is_empty() && has(&EVERY_MEMBER) {
                self.enter(member, step, !is_uncertain);
            }
        }
    }

    fn enter(&mut self, package: &Package, step: &[&str], is_certain: bool) {
        let best_check = package
            .scripts
            .checks(self.test_names)
            .first()
            .map(|&(_, name)| name);
        for script in package.scripts.names().filter(|name| calls(step, name)) {
            self.define(package, script);
            // Building or linting a package does not count as running its tests.
            if best_check == Some(script) {
                self.delegates = true;
                self.packages
                    .extend(is_certain.then(|| package.folder.path.clone()));
            }
        }
    }
}

fn selects(filter: &str, root: &Package, member: &Package) -> bool {
    let filter = filter.trim_start_matches("...").trim_end_matches("...");
    let path = root.folder.path_to(&member.folder);
    filter == "*"
        || member
            .name()
            .into_iter()
            .chain(path)
            .any(|text| glob_matches(filter, text))
}

fn flag_of(word: &str) -> &str {
    word.split_once('=').map_or(word, |(flag, _)| flag)
}

/// The value of each of `flags`, as in `--flag value` or `--flag=value`.
fn values<'a>(step: &[&'a str], flags: &[&str]) -> Vec<&'a str> {
    let flagged = step
        .iter()
        .enumerate()
        .filter(|(_, word)| flags.contains(&flag_of(word)));
    flagged
        .filter_map(|(at, word)| match word.split_once('=') {
            Some((_, value)) if !value.is_empty() => Some(value),
            _ => step.get(at + 1).copied(),
        })
        .collect()
}
