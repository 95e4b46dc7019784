//! Make, just, Maven, Gradle and Django, and who comes first where stacks share a folder.

use std::fs;
use std::path::Path;

use super::*;
use crate::support::assert_lacks;

const FIRST_MAKE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/fixtures/contract-1.0.0/detector-make.wasm"
);

/// The commands that a run with this goal would choose, all of which must be allowed.
#[track_caller]
fn chosen(project: &Project, goal: &str) -> Vec<String> {
    let found = project.run(&["detect", "--json", "--goal", goal]).json();
    let line = |command: &Value| {
        assert_eq!(command["verdict"], "allow", "{command}");
        let words: Vec<String> = serde_json::from_value(command["argv"].clone()).unwrap();
        words.join(" ")
    };
    found["commands"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn make_runs_a_target_that_is_named_like_a_folder() {
    let mut project = Project::new(&[
        ("Makefile", "test:\n\t@node test/test.mjs\n"),
        ("test/test.mjs", &TEST_JS.replace("./", "../")),
        ("sum.mjs", SUM_JS),
    ]);
    assert_fixes(&mut project, "sum.mjs", "make test --always-make", &[]);
}

#[test]
#[ignore = "needs just"]
fn just_runs_a_script_recipe_from_a_runtime_folder() {
    let mut project = Project::new(&[
        (
            "justfile",
            "test *args:\n    #!/bin/sh\n    node test.mjs\n",
        ),
        ("test.mjs", TEST_JS),
        ("sum.mjs", SUM_JS),
    ]);
    let session = project.home.display().to_string();
    project.set("XDG_RUNTIME_DIR", &session);
    assert_fixes(&mut project, "sum.mjs", "just test", &[]);
}

#[test]
fn django_runs_its_tests_in_the_projects_environment() {
    let manage = "import os, sys\nfrom django.core.management import execute_from_command_line\n\
        os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute_from_command_line(sys.argv)\n";
    let test = "from django.test import TestCase\nfrom sums import add\n\
        class Sums(TestCase):\n    def test_add(self): self.assertEqual(add(2, 3), 5)\n";
    let mut project = Project::new(&[
        ("manage.py", manage),
        (
            "settings.py",
            "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
        ),
        ("requirements.txt", "Django\n"),
        ("test_sums.py", test),
        ("sums.py", SUM_PY),
        (".gitignore", ".venv\n"),
    ]);
    let programs = Path::new(project.env["PATH"].split(':').next().unwrap());
    let installed = programs.with_file_name("django");
    let installed = installed.display();
    let script = format!(
        "python3 -m venv --without-pip .venv && rm -r .venv/lib && cp -rs {installed}/lib .venv"
    );
    prepare(&project, &["sh", "-c", &script]);
    assert_fixes(&mut project, "sums.py", "python3 manage.py test", &[]);
}

#[test]
#[ignore = "needs Gradle"]
fn gradle_builds_and_tests_from_an_empty_home() {
    let script = "apply plugin: 'java'\n\
        task sums(type: JavaExec) { classpath = sourceSets.main.runtimeClasspath; mainClass = 'Check' }\n\
        test.dependsOn sums\n";
    let check = "class Check { public static void main(String[] x) { System.exit(Sum.add(2, 3) == 5 ? 0 : 1); } }\n";
    let path = "src/main/java/Sum.java";
    let mut project = Project::new(&[
        ("settings.gradle", ""),
        ("build.gradle", script),
        ("src/main/java/Check.java", check),
        (
            path,
            "class Sum { static int add(int a, int b) { return a - b; } }\n",
        ),
        (".gitignore", ".gradle\nbuild\n"),
    ]);
    // Java takes the home folder from the system's list of users.
    let home = project.home.join(".gradle").display().to_string();
    project.set("GRADLE_USER_HOME", &home);
    project.configure_user(json!({ "tools": { "shell.exec": { "timeoutMs": 600_000 } } }));
    assert_fixes(&mut project, path, "gradle --no-daemon test", &[]);
}

#[test]
fn maven_may_fill_its_repository_and_not_change_its_settings() {
    let wrapper = "#!/bin/sh\ntouch ~/.m2/repository/a ~/.m2/wrapper/a && ! touch ~/.m2/settings.xml \
        && grep -q 'a + b' Sum.java\n";
    let mut project = Project::new(&[
        ("pom.xml", "<project/>"),
        ("mvnw", wrapper),
        ("Sum.java", "a - b\n"),
    ]);
    prepare(&project, &["chmod", "+x", "mvnw"]);
    project.run(&["trust", "--yes"]).assert_code(0);
    assert_fixes(&mut project, "Sum.java", "./mvnw --batch-mode test", &[]);
}

#[test]
fn a_task_runner_is_not_even_asked_beside_a_stack_with_tests() {
    let project = Project::new(&[
        ("package.json", &package("app", "true")),
        ("Makefile", "test:\n\ttrue\n"),
        ("justfile", "test:\n  true\n"),
        ("docs/Makefile", "check:\n\ttrue\n"),
    ]);
    assert_eq!(chosen(&project, GOAL), ["npm test"]);
    let told = project.run(&["--verbose", "explain it"]).text();
    assert_has(&told, "asking the detector node");
    assert_lacks(&told, "detector make");
    assert_lacks(&told, "detector just");
}

#[test]
fn a_task_runner_tests_a_stack_that_only_lints() {
    let project = Project::new(&[
        ("package.json", r#"{"scripts": {"lint": "true"}}"#),
        ("Makefile", "test:\n\ttrue\n"),
    ]);
    assert_eq!(chosen(&project, GOAL), ["make test"]);
    assert_eq!(
        chosen(&project, "fix the lint"),
        ["make test", "npm run lint"]
    );
}

#[test]
fn an_added_detector_keeps_its_name_and_hides_no_tests() {
    let project = Project::new(&[
        ("package.json", &package("app", "true")),
        ("Makefile", "lint:\n\ttrue\n"),
    ]);
    project
        .run(&["plugin", "add", "--yes", FIRST_MAKE])
        .assert_code(0);
    assert_eq!(chosen(&project, GOAL), ["npm test"]);
    assert_eq!(chosen(&project, "fix the lint"), ["npm test", "make lint"]);
    // The built-in Make detector would give way to npm.
    project.write("Makefile", "test:\n\ttrue\n");
    assert_eq!(chosen(&project, GOAL), ["make test"]);
}

#[test]
fn no_newer_built_in_detector_reserves_its_name() {
    let project = Project::new(&[]);
    for name in ["just", "maven", "gradle"] {
        let file = format!(
            "{}/host/builtin/detector-{name}.wasm",
            env!("CARGO_MANIFEST_DIR")
        );
        project
            .run(&["plugin", "add", "--yes", &file])
            .assert_code(0);
    }
    let installed = fs::read_dir(project.home.join(".local/share/brass-agent/plugins"));
    assert_eq!(installed.unwrap().count(), 6);
    let listed = project.run(&["plugin", "list"]).stdout;
    assert_eq!(listed.matches("installed").count(), 3, "{listed}");
}
