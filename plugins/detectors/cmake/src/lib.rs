//! CMake projects, which CTest configures, builds and tests in one command.

#[cfg(test)]
mod tests;

use brass_agent_sdk::detector::{Command, CommandKind, Detector, Profile, Repository, Request};
use detection::{Folder, owned};

const LISTS: &str = "CMakeLists.txt";
/// The folder is our own, since one that a person configured may have another generator.
const BUILD: [&str; 8] = [
    "ctest",
    "--build-and-test",
    ".",
    "build/checks",
    "--build-noclean",
    "--build-generator",
    "Unix Makefiles",
    "--build-options",
];
const TEST: [&str; 3] = ["--test-command", "ctest", "--output-on-failure"];

struct CMake;

impl Detector for CMake {
    const NAME: &str = "cmake";
    const SUMMARY: &str = "C and C++ projects under CMake, with CTest";
    const MARKERS: &[&str] = &[LISTS];
    const COMMAND_PATTERNS: &[&str] = &["ctest --build-and-test . build/checks --build-noclean *"];

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let folder = Folder::new(repository, &request.directory);
        let is_project = |folder: &Folder| calls(&folder.text(LISTS), "project").next().is_some();
        // A folder of another project is built from there.
        if !is_project(&folder) || folder.ancestors().any(|up| up.has(LISTS)) {
            return Ok(Vec::new());
        }
        let lists = folder.text(LISTS);
        let has_tests = calls(&lists, "enable_testing").next().is_some()
            || calls(&lists, "include").any(|it| it.trim() == "CTest");
        // A Makefile beside it has the tests, if CMake has none.
        if !has_tests && folder.has("Makefile") {
            return Ok(Vec::new());
        }
        let mut argv = owned(&BUILD);
        argv.push("-DBUILD_TESTING=ON".to_owned());
        let options = calls(&lists, "option").filter_map(|it| it.split_whitespace().next());
        argv.extend(
            options
                .filter(|name| has_tests && switches_tests_on(name))
                .map(|name| format!("-D{name}=ON")),
        );
        let (kind, reason) = if has_tests {
            argv.extend(owned(&TEST));
            (
                CommandKind::Test,
                "builds the project and runs its CTest tests",
            )
        } else {
            (CommandKind::Build, "builds the project")
        };
        let mut profile = Profile::new("cmake", &folder.path);
        profile.evidence.push(folder.file(LISTS));
        profile.sources = owned(&["**/*.{c,cc,cpp,cxx,h,hh,hpp,cmake}", "**/CMakeLists.txt"]);
        profile.commands.push(Command {
            argv,
            ..Command::new(kind, &[], &folder.path, reason)
        });
        Ok(vec![profile])
    }
}

/// The arguments on the first line of each call of a command.
fn calls<'a>(lists: &'a str, command: &'a str) -> impl Iterator<Item = &'a str> {
    lists.lines().filter_map(move |line| {
        let (name, arguments) = line.trim_start_matches('\u{feff}').split_once('(')?;
        name.trim()
            .eq_ignore_ascii_case(command)
            .then(|| arguments.split(')').next())?
    })
}

/// `FOO_BUILD_TESTS` does, unlike `FOO_FUZZ_TESTS` or `FOO_DISABLE_TESTS`.
fn switches_tests_on(option: &str) -> bool {
    let is_plain = option
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || it == b'_');
    let name = option.to_ascii_uppercase();
    let endings = [
        "BUILD_TESTS",
        "BUILD_TEST",
        "ENABLE_TESTS",
        "ENABLE_TESTING",
        "BUILD_TESTING",
        "WITH_TESTS",
        "BUILDTESTS",
    ];
    is_plain && name != "BUILD_TESTING" && endings.iter().any(|ending| name.ends_with(ending))
}

brass_agent_sdk::export_detector!(CMake);
