//! Follows a check through its scripts, makefiles and settings, as they were before the run, to the
//! files that it starts.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use globset::GlobMatcher;
use regex::Regex;

use super::manifests::PackageManifest;
use super::paths::{Originals, PathResolver};
use super::{names, scripts};
use crate::base::RepoPath;
use crate::stacks;

const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "bats", "source", "eval"];
/// These programs come before the command that they start.
#[rustfmt::skip]
const LAUNCHERS: &[&str] = &[
    "if", "then", "else", "elif", "do", "while", "until", "!", "{", "exec", "env", "time", "timeout",
    "nice", "command", "export", "xvfb-run",
];
/// These programs never run their arguments.
const READERS: &[&str] = &["echo", "printf", "grep", "test", "[", "[[", "sed", "which"];
/// With these flags an interpreter only looks at its operand, or has none.
const LOOKING_FLAGS: &[&str] = &["--check", "-c", "-l", "-e", "-p", "--eval", "--print"];
#[rustfmt::skip]
const LOADING_FLAGS: &[&str] = &[
    "-r", "--require", "--import", "--loader", "--file", "--config", "--config-file", "--project",
    "--setupFiles", "--setupFilesAfterEnv", "--globalSetup", "--test-reporter",
];
const FOLDER_FLAGS: &[&str] = &["-C", "--directory", "--prefix", "--cwd", "--dir"];
const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
const JUSTFILES: &[&str] = &["justfile", "Justfile", ".justfile"];
/// Bounds the work on scripts that call each other without end.
const MAX_COMMANDS: usize = 20_000;
const MAX_DEPTH: usize = 48;

/// A setting that names set-up files or tests, and its value.
static SET_UP: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"setupFiles\w*|global(Setup|Teardown)|require|file|spec|preset|extends|resolver|runner|test(Runner|Environment|Match|Sequencer|ResultsProcessor)|snapshotSerializers";
    let value = r"\s*\[[^\]]*\]|(\s*\n\s*- .*)+|[^,\n]*";
    Regex::new(&format!(r#"\b(?:{keys})["']?\s*:(?<value>{value})"#)).expect("the pattern is fixed")
});

/// The files that a command starts, and the set-up files that its tools load.
pub fn started(
    argv: &[String],
    script: &str,
    folder: RepoPath,
    files: &dyn Originals,
) -> Vec<GlobMatcher> {
    let mut walk = Tracer {
        files,
        places: PathResolver::new(folder, files),
        variables: HashMap::new(),
        followed: HashSet::new(),
        commands: 0,
        depth: 0,
    };
    walk.command(argv);
    walk.shell(script);
    for folder in walk.places.folders.clone() {
        walk.settings_in(&folder);
    }
    walk.places.matchers()
}

struct Tracer<'a> {
    files: &'a dyn Originals,
    places: PathResolver<'a>,
    /// The values of each variable. A loop's variable has several.
    variables: HashMap<String, Vec<String>>,
    /// Each file, with the script or target in it.
    followed: HashSet<(RepoPath, String)>,
    commands: usize,
    depth: usize,
}

impl Tracer<'_> {
    fn shell(&mut self, text: &str) {
        for words in scripts::commands(text) {
            self.command(&words);
        }
    }

    fn command(&mut self, words: &[String]) {
        self.commands += 1;
        if self.commands > MAX_COMMANDS || self.depth > MAX_DEPTH {
            return;
        }
        self.depth += 1;
        match scripts::expansions(words, &self.variables) {
            Some(commands) => commands.iter().for_each(|words| self.command(words)),
            None => self.plain_command(words),
        }
        self.depth -= 1;
    }

    fn plain_command(&mut self, words: &[String]) {
        let [program, rest @ ..] = words else { return };
        match (program.as_str(), rest) {
            ("for", [name, _, values @ ..]) => self.set(name, values),
            ("cd" | "pushd", [folder, ..]) => self.places.enter(folder),
            (".", [script, ..]) => self.start(script),
            (name, _) if READERS.contains(&name) => {}
            (text, _) if text.contains(' ') && !text.contains('=') => {
                self.shell(text);
                self.command(rest);
            }
            (name, _) if is_wrapper(name) || name.starts_with(is_no_program) => {
                self.command(rest);
            }
            (word, _) if let Some((name, value)) = word.split_once('=') => {
                self.set(name, &[value.to_owned()]);
                self.command(rest);
            }
            _ => {
                if program.contains('/') {
                    self.start(program);
                } else if program.starts_with('$') {
                    self.interpreter(rest, false);
                }
                let name = globset::escape(scripts::program_name(program));
                let installed = [
                    format!("**/{{bin,.bin}}/{name}"),
                    format!("**/node_modules/{name}/**"),
                ];
                self.places.globs.extend(installed);
                // Any tool may wrap another, as `uv run` and `find -exec` do.
                (0..words.len()).for_each(|at| self.tool(&words[at], &words[at + 1..]));
            }
        }
    }

    fn tool(&mut self, word: &str, rest: &[String]) {
        let name = scripts::program_name(word);
        if stacks::lists(|stack| stack.script_runners, name) {
            self.package_scripts(rest);
        }
        if SHELLS.contains(&name) {
            let mut flags = rest.iter().take_while(|word| word.starts_with('-'));
            let is_inline = name == "eval" || flags.any(|flag| flag.ends_with('c'));
            match scripts::operands(rest, &["-o", "-eo", "-euo"]).first() {
                Some(text) if is_inline => self.shell(text),
                Some(_) if rest[0] == "-n" => {}
                Some(&script) if script != "{}" && scripts::known_part(script).is_some() => {
                    self.start(script);
                }
                // Only running the command would tell which script it is given.
                _ => drop(self.places.globs.insert("**/*.sh".to_owned())),
            }
        } else if stacks::lists(|stack| stack.interpreters, name) {
            self.interpreter(rest, name == "python");
        } else if stacks::lists(|stack| stack.checkers, name) {
            for file in scripts::values(rest, &[LOADING_FLAGS, &["-c", "-p"]].concat()) {
                self.places.mark(file);
            }
        } else if let ("go", [verb, target, ..]) = (name, rest)
            && verb == "run"
        {
            self.places.mark(target);
            self.places.mark(&format!("{target}/*.go"));
        } else if matches!(name, "make" | "gmake" | "just") {
            self.recipes(rest, if name == "just" { JUSTFILES } else { MAKEFILES });
        }
    }

    fn interpreter(&mut self, words: &[String], is_python: bool) {
        for file in scripts::values(words, LOADING_FLAGS) {
            self.places.mark(file);
        }
        let operands = scripts::operands(words, LOADING_FLAGS);
        let Some(&script) = operands.iter().find(|word| **word != "run") else {
            return;
        };
        let flags = Vec::from_iter(words.iter().take_while(|word| *word != script));
        let has = |wanted: &[&str]| flags.iter().any(|flag| wanted.contains(&flag.as_str()));
        if is_python && has(&["-m"]) {
            let module = script.replace('.', "/");
            self.start(&format!("{module}.py"));
            self.start(&format!("{module}/__main__.py"));
        } else if has(&["--test"]) {
            operands
                .iter()
                .for_each(|test| drop(self.places.mark(test)));
        } else if !has(LOOKING_FLAGS) {
            self.start(script);
        }
    }

    fn package_scripts(&mut self, words: &[String]) {
        for folder in scripts::values(words, &[FOLDER_FLAGS, &["-w", "--workspace"]].concat()) {
            self.places.enter(folder);
        }
        for path in self.places.resolve("package.json") {
            let test_setup = setup_of_package(&self.files.text(&path).unwrap_or_default());
            let names =
                (words.iter()).flat_map(|it| ["pre", "", "post"].map(|hook| [hook, it].concat()));
            for name in names {
                if let Some(text) = test_setup
                    .get("scripts")
                    .and_then(|all| all[&name].as_str())
                    && self.followed.insert((path.clone(), name))
                {
                    self.shell(text);
                }
            }
        }
    }

    fn recipes(&mut self, words: &[String], default_names: &[&str]) {
        const FILE_FLAGS: &[&str] = &["-f", "--file", "--makefile", "--justfile"];
        for folder in scripts::values(words, FOLDER_FLAGS) {
            self.places.enter(folder);
        }
        let named = scripts::values(words, FILE_FLAGS);
        let names = if named.is_empty() {
            default_names
        } else {
            &named
        };
        let mut targets = scripts::operands(words, &[FILE_FLAGS, FOLDER_FLAGS].concat());
        targets.retain(|word| !word.contains('='));
        let files = Vec::from_iter(names.iter().flat_map(|name| self.places.mark(name)));
        for (path, mut text) in files {
            if !self.followed.insert((path, targets.join(" "))) {
                continue;
            }
            let (mut included, mut read) = (HashSet::new(), 0);
            while let Some(name) = scripts::includes(&text).into_iter().nth(read) {
                read += 1;
                for (path, more) in self.places.mark(&name) {
                    text.extend(included.insert(path).then(|| format!("\n{more}")));
                }
            }
            let (variables, recipes) = scripts::recipes(&text, &targets);
            for (name, value) in variables {
                self.set(&name, &[value]);
            }
            self.shell(&recipes);
        }
    }

    fn settings_in(&mut self, folder: &RepoPath) {
        for name in self.files.names_in(folder) {
            let text = || folder.join(&name).and_then(|path| self.files.text(&path));
            let settings = match name.as_str() {
                "package.json" => {
                    text().map(|text| serde_json::Value::from(setup_of_package(&text)).to_string())
                }
                _ if names::is_settings(&name) => text(),
                _ => None,
            };
            for setting in SET_UP.captures_iter(&settings.unwrap_or_default()) {
                let ends_word = |it: char| it.is_whitespace() || "\"'`[](),}".contains(it);
                for word in setting["value"].split(ends_word).filter(|it| it.len() > 1) {
                    self.places.mark(word.trim_start_matches("<rootDir>/"));
                }
            }
        }
        let files = self.files;
        let read = |name: &str| files.text(&folder.join(name)?);
        for document in stacks::all().flat_map(|stack| (stack.tested_documents)(&read)) {
            self.places.mark(&document);
        }
    }

    fn start(&mut self, word: &str) {
        for (path, text) in self.places.mark(word) {
            if !self.followed.insert((path.clone(), String::new())) {
                continue;
            }
            // A script may name files from its own folder.
            path.ancestors()
                .take(1)
                .for_each(|folder| self.places.add_folder(folder));
            if scripts::is_shell(path.name(), &text) {
                self.shell(&text);
            } else if !names::is_test(path.as_str()) {
                // What a test starts is the code that it tests.
                scripts::spawned(&text)
                    .iter()
                    .for_each(|line| self.shell(line));
            }
        }
    }

    /// A value that names its own variable would be expanded without end.
    fn set(&mut self, name: &str, values: &[String]) {
        if !values.iter().any(|it| it.contains(&format!("${name}"))) {
            self.variables.insert(name.to_owned(), values.to_vec());
        }
    }
}

fn setup_of_package(text: &str) -> serde_json::Map<String, serde_json::Value> {
    PackageManifest::named("package.json")
        .map(|it| it.test_setup(text))
        .unwrap_or_default()
}

fn is_wrapper(name: &str) -> bool {
    LAUNCHERS.contains(&name) || stacks::lists(|stack| stack.wrappers, name)
}

/// Whether a word that starts with `first` is a launcher's own flag or number.
fn is_no_program(first: char) -> bool {
    first == '-' || first.is_ascii_digit()
}
