//! All that the host itself knows of particular stacks, one module for each. The rest of the host
//! asks [`all`] and names no stack. Detectors know the rest: which checks a project has.
//!
//! A location begins with `~`, `/` or `$VARIABLE`, and does not exist while its variable is unset.

mod access;
mod cmake;
mod doc_tests;
pub mod formats;
mod go;
mod jvm;
mod node;
mod others;
mod python;
mod rust;
pub mod test_report;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use access::{Access, CacheUse, PrivateCache, Registries};
pub use go::report::Events as GoEvents;
pub use python::{POETRY_ENVIRONMENTS, UV_CACHE, poetry_environment_suffix};

use test_report::{Request, TestList, Trace};

type Words = &'static [&'static str];
/// Returns the text of a file in a package's folder, if it exists.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

const STACKS: &[Stack] = &[
    node::STACK,
    rust::STACK,
    python::STACK,
    go::STACK,
    jvm::STACK,
    cmake::STACK,
    others::STACK,
];

pub struct Stack {
    /// The names that its detectors give it.
    pub names: Words,

    // Finding the workspace.
    /// Files that make their folder a workspace.
    pub markers: Words,
    /// Files that make their folder a monorepo's root when they hold the given text.
    pub monorepo_markers: &'static [(&'static str, &'static str)],

    // Which commands may run.
    /// Patterns of checks that need no rule.
    pub allowed_checks: Words,
    /// Programs that need no rule to `run` the usual scripts, such as `test` and `lint`.
    pub package_managers: Words,
    /// Test commands that a model may run, though no detector names them.
    pub allowed_tests: Words,
    /// Programs for which a further word names a test, and not another task.
    pub test_launchers: Words,
    /// Test runners and type checkers that a model may call by name, with the words that keep them from writing.
    pub test_runners: Words,
    /// The same for linters, which need a mode that writes.
    pub linters: Words,
    /// The words that may come before one of those.
    pub tool_launchers: Words,

    // What its commands need.
    pub access: Access,
    pub caches: &'static [ToolCaches],
    /// Locations outside its caches that commands may write to where they exist.
    pub lock_files: Words,
    pub credentials: Words,
    /// The location that its tools assume for each variable that is not set.
    pub default_locations: &'static [(&'static str, &'static str)],
    pub user_settings: &'static [SettingsFile],
    /// Names and values that every command gets.
    pub variables: &'static [(&'static str, &'static str)],
    /// The variables that only some commands get.
    pub variables_for: fn(&Launch) -> Vec<(&'static str, OsString)>,
    /// Folders in a package that hold an environment of installed programs.
    pub environment_folders: Words,

    /// Variables that can move a build folder out of the project, each with its usual name there.
    pub build_folders: &'static [(&'static str, &'static str)],

    // What a tool can make again, so that undo leaves it out.
    /// Folders of dependencies and caches, unless git tracks them.
    pub dependency_folders: Words,
    /// Files that mark their folder as one of those, whatever it is called.
    pub dependency_markers: Words,
    /// Folders of build output, if git ignores them.
    pub output_folders: Words,
    /// The endings of the names of build output, if git ignores it.
    pub output_files: Words,
    /// The endings of the paths of installed files that spell out the project's own path.
    pub files_with_paths: Words,

    // Which checks a change needs.
    /// Whether a change to a file of this name needs the tests, which the usual check does not run.
    pub needs_tests: fn(&str) -> bool,
    /// Whether the usual check of a package that depends on a changed one runs no test.
    pub dependents_need_tests: bool,
    pub type_checker: Option<TypeChecker>,
    /// Flags that rewrite files only when they are given to one of these programs.
    pub fixing_flags: &'static [(Words, Words)],
    /// Commands that rewrite files unless they are told only to look.
    pub formatters: &'static [Words],
    /// Words that may come before a formatter.
    pub formatter_launchers: Words,

    // Telling the test setup from the code.
    pub manifests: &'static [ManifestRules],
    /// Lockfiles, and other files that only list dependencies.
    pub dependency_files: Words,
    /// Parts of the names of other files that decide which checks a package has.
    pub build_files: Words,
    /// Whether a change to its build files is judged only by the detector's `definition` of a check.
    pub trusts_definitions: bool,
    /// Tools with settings files such as `jest.config.js`, `.mocharc.yml` or `.eslintignore`.
    pub configurable_tools: Words,
    /// Other settings files, and folders of them.
    pub settings_files: Words,
    /// Programs that run the file that they are given.
    pub interpreters: Words,
    /// Programs that run the scripts of a `package.json`.
    pub script_runners: Words,
    /// Programs whose flags name settings and set-up files.
    pub checkers: Words,
    /// Programs that come before the command that they start.
    pub wrappers: Words,
    /// Given a file's extension and two versions of it, returns the first with the tests of the
    /// second. `None` unless such a file can hold both code and tests.
    pub swap_inline_tests: fn(extension: &str, code: &str, tests_from: &str) -> Option<String>,
    /// Whether two versions of a prose file differ in examples that run as tests.
    pub changes_examples: fn(extension: &str, old: &str, new: &str) -> bool,
    /// The prose files of a package that run as tests. `read` takes a path within the package.
    pub tested_documents: fn(ReadFile) -> Vec<String>,

    // Judging the source.
    pub parsers: &'static [Parser],
    /// The extensions of its source files, to which the next three apply.
    pub source_extensions: Words,
    /// A regular expression for a line that finds out whether tests are running.
    pub detects_tests: &'static str,
    /// One for a line that imports a test library.
    pub imports_test_library: &'static str,
    /// One for a line that replaces an assertion.
    pub replaces_assertion: &'static str,
    /// One for the manifest of a package that is made for test runners, and may do all that.
    pub extends_test_runner: &'static str,
    /// Folders that hold installed packages.
    pub installed_folders: Words,
    /// Folders of a package into which its source is built.
    pub built_folders: Words,

    pub reports: Reports,
}

/// One tool's caches, which the commands of a trusted repository may write to.
pub struct ToolCaches {
    /// If one of these programs is installed, missing caches are created, since a sandboxed command
    /// could not create them.
    pub programs: Words,
    /// Each cache is at the first of its locations that is defined.
    pub caches: &'static [Words],
}

/// A file of the user's that can move a tool's caches.
pub struct SettingsFile {
    /// The file is at the first of these locations that is defined.
    pub places: Words,
    pub syntax: Syntax,
    /// Each key, and the variable that overrides it.
    pub keys: &'static [(&'static str, &'static str)],
    /// Whether a relative path starts from the folder above the file's own.
    pub is_relative_to_parent: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    Toml,
    /// `key=value`, `key: value` or `key value`.
    Lines,
    Xml,
}

/// A command that is about to start.
pub struct Launch<'a> {
    pub argv: &'a [String],
    pub directory: &'a Path,
    /// The repository that the sandbox confines the command to, if there is a sandbox.
    pub sandboxed_in: Option<&'a Path>,
    /// Whether the command has caches of its own.
    pub has_private_caches: bool,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    /// Finds a location as the user has it.
    pub locate: &'a dyn Fn(&str) -> Option<PathBuf>,
    pub read: &'a dyn Fn(&Path) -> Option<String>,
}

/// The type checker of a language whose test runners check no types.
pub struct TypeChecker {
    pub extensions: Words,
    /// A check that names one of these checks types already.
    pub programs: Words,
    /// The file whose folder `fallback` runs in.
    pub settings_file: &'static str,
    /// The command for a project without such a check, and where a project installs its program.
    pub fallback: (Words, &'static str),
}

/// A manifest is part code and part test setup. Keys are written with dots.
pub struct ManifestRules {
    pub names: Words,
    pub syntax: Syntax,
    /// Keys whose change needs an install before a check can see it.
    pub dependencies: Words,
    pub test_setup: SetupKeys,
    /// Whether a new package cannot be built without its manifest, so that the new file stays.
    pub is_needed_to_build: bool,
}

pub enum SetupKeys {
    Only(Words),
    /// Every key of this table but these and the dependencies. The top table has the empty name.
    AllBut(&'static str, Words),
}

/// How the result of each test is asked for and read.
pub struct Reports {
    /// Programs that never start a runner which reports through files.
    pub fileless_programs: Words,
    /// Programs that replay the output of an unchanged package, whose tests would seem to be lost.
    pub caching_runners: Words,
    /// A flag for `PROGRAM test`, as the program and the flag.
    pub test_flag: Option<(&'static str, &'static str)>,
    /// Reads the output that `test_flag` asks for as it comes.
    pub translator: Option<fn() -> Box<dyn Translator>>,
    /// Prepares an empty folder for report files, and returns what makes runners write there. It also
    /// gets the text of the check's script.
    pub ask_for_files: fn(&Path, &Request, &str) -> Option<Vec<Addition>>,
    /// Runners that always report, if a script names one of them.
    pub known_runners: Words,
    /// The programs that leave JUnit reports in the project, each with globs for those.
    pub report_files: &'static [(Words, Words)],
    /// Whether the test of this name lies in this file, whose path starts at the repository.
    pub holds_test: fn(file: &str, test: &str) -> bool,
    /// Narrows the arguments after `PROGRAM test` to these files, whose paths start at the check's folder.
    pub choose_tests: fn(arguments: &[String], files: &[&str]) -> Option<Vec<String>>,
    /// Whether a check may load a copy or a build in place of this file. It also gets the repository.
    pub may_load_copy: fn(&Path, &Path) -> bool,
    /// The extensions of the files whose lines can be traced.
    pub traced_extensions: Words,
    /// The flags after `PROGRAM test` that write a trace to this file, and its reader.
    pub trace_flags: Option<(TraceFlags, TraceReader)>,
    /// How a runner that then fails, and writes no report, says that it found no test.
    pub found_no_tests: Words,
    /// How a runner that passes, and writes no report, says that it ran no test.
    pub ran_no_tests: Words,
    /// The exit code of a runner that found no test.
    pub no_tests_exit_code: Option<i32>,
}

type TraceFlags = fn(&Path) -> Vec<String>;
type TraceReader = fn(&str, &Request) -> Trace;

/// A change to a check's environment.
pub enum Addition {
    /// Words at the end of a variable.
    Words(&'static str, String),
    /// A folder at the start of a variable's list.
    Folder(&'static str, PathBuf),
    /// A variable's whole value.
    Value(String, String),
}

/// A program that reads files of a language without running them, and fails if one does not parse.
pub struct Parser {
    pub extensions: Words,
    /// The files' paths follow these words.
    pub argv: Words,
}

/// Turns a runner's machine-readable output back into what a person would see.
pub trait Translator {
    fn translate(&mut self, bytes: &[u8]) -> Vec<u8>;
    /// Returns `None` if no test program ended.
    fn finish(self: Box<Self>) -> Option<TestList>;
}

impl Stack {
    /// What a stack's module starts from.
    const EMPTY: Self = Self {
        names: &[],
        markers: &[],
        monorepo_markers: &[],
        allowed_checks: &[],
        package_managers: &[],
        allowed_tests: &[],
        test_launchers: &[],
        test_runners: &[],
        linters: &[],
        tool_launchers: &[],
        access: Access::NONE,
        caches: &[],
        lock_files: &[],
        credentials: &[],
        default_locations: &[],
        user_settings: &[],
        variables: &[],
        variables_for: |_| Vec::new(),
        environment_folders: &[],
        build_folders: &[],
        dependency_folders: &[],
        dependency_markers: &[],
        output_folders: &[],
        output_files: &[],
        files_with_paths: &[],
        needs_tests: |_| false,
        dependents_need_tests: false,
        type_checker: None,
        fixing_flags: &[],
        formatters: &[],
        formatter_launchers: &[],
        manifests: &[],
        dependency_files: &[],
        build_files: &[],
        trusts_definitions: false,
        configurable_tools: &[],
        settings_files: &[],
        interpreters: &[],
        script_runners: &[],
        checkers: &[],
        wrappers: &[],
        swap_inline_tests: |_, _, _| None,
        changes_examples: |_, _, _| false,
        tested_documents: |_| Vec::new(),
        parsers: &[],
        source_extensions: &[],
        detects_tests: "",
        imports_test_library: "",
        replaces_assertion: "",
        extends_test_runner: "",
        installed_folders: &[],
        built_folders: &[],
        reports: Reports::NONE,
    };
}

impl Reports {
    const NONE: Self = Self {
        fileless_programs: &[],
        caching_runners: &[],
        test_flag: None,
        translator: None,
        ask_for_files: |_, _, _| None,
        known_runners: &[],
        report_files: &[],
        holds_test: |_, _| false,
        choose_tests: |_, _| None,
        may_load_copy: |_, _| false,
        traced_extensions: &[],
        trace_flags: None,
        found_no_tests: &[],
        ran_no_tests: &[],
        no_tests_exit_code: None,
    };
}

impl SettingsFile {
    const fn new(
        places: Words,
        syntax: Syntax,
        keys: &'static [(&'static str, &'static str)],
    ) -> Self {
        Self {
            places,
            syntax,
            keys,
            is_relative_to_parent: false,
        }
    }
}

pub fn all() -> impl Iterator<Item = &'static Stack> + Clone {
    STACKS.iter()
}

/// One list of every stack, joined.
pub fn each<T: 'static>(
    list: fn(&Stack) -> &'static [T],
) -> impl Iterator<Item = &'static T> + Clone {
    all().flat_map(list)
}

/// Whether any stack has `word` in this list.
pub fn lists(list: fn(&Stack) -> Words, word: &str) -> bool {
    each(list).any(|listed| *listed == word)
}

/// The host knows nothing of a stack that only a third party's detector names.
pub fn named(name: &str) -> &'static Stack {
    all()
        .find(|stack| stack.names.contains(&name))
        .unwrap_or(&Stack::EMPTY)
}

/// Whether a test that is named by its module, as in `tests > test_calc > test_sum`, lies in `file`.
fn module_holds(file: &str, test: &str) -> bool {
    let module = file
        .rsplit_once('.')
        .map_or(file, |(module, _)| module)
        .replace('/', test_report::SEPARATOR);
    let mut starts = [0].into_iter().chain(
        module
            .match_indices(test_report::SEPARATOR)
            .map(|(at, it)| at + it.len()),
    );
    starts.any(|at| test_report::is_within(test, &module[at..]))
}

/// A path as one word of a variable such as `NODE_OPTIONS`.
fn quoted(path: &Path) -> String {
    serde_json::json!(path.to_string_lossy()).to_string()
}
