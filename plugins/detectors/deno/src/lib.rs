//! Deno projects: their tasks, else Deno's own test runner, type checker and linter.

mod setup;
#[cfg(test)]
mod tests;

use brass_agent_sdk::detector::{Command, CommandKind, Detector, Profile, Repository, Request};
use detection::{Definition, Folder, MemberGlobs, Scripts, literal_glob, manifest, owned, scripts};
use serde_json::Value;

const CONFIGS: [&str; 2] = ["deno.json", "deno.jsonc"];
const EXTENSIONS: [&str; 6] = ["ts", "tsx", "mts", "js", "jsx", "mjs"];

struct Deno;

struct Project<'a> {
    folder: Folder<'a>,
    config_path: String,
    config: Value,
    tasks: Scripts,
}

impl Detector for Deno {
    const NAME: &str = "deno";
    const SUMMARY: &str = "Deno projects and workspaces";
    const MARKERS: &[&str] = &CONFIGS;
    const COMMAND_PATTERNS: &[&str] = &[
        "deno task test*",
        "deno task lint*",
        "deno task tsc*",
        "deno task *check*",
        "deno task *doctor*",
        "deno task *health*",
        "deno task *verify*",
        "deno task *validate*",
        "deno task ci",
        "deno task ci --frozen",
        "deno task ci:*",
        "deno task *:ci",
        "deno task *:ci --frozen",
        "deno task *:ci:*",
        "deno test --frozen",
        "deno test --no-lock",
        "deno test --frozen -P",
        "deno test --no-lock -P",
        "deno check --frozen .",
        "deno check --no-lock .",
        "deno lint",
    ];

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let folder = Folder::new(repository, &request.directory);
        let mut profile = Profile::new("deno", &folder.path);
        let Some(project) = Project::read(folder, &mut profile.warnings) else {
            return Ok(Vec::new());
        };
        profile.package_manager = Some("deno".to_owned());
        profile.evidence.push(project.config_path.clone());
        profile.sources = vec![
            format!("**/*.{{{}}}", EXTENSIONS.join(",")),
            "**/deno.*".to_owned(),
        ];
        let lockfile = project.lockfile();
        let is_locked = lockfile.is_some();
        profile.evidence.extend(lockfile);

        let members = project.members();
        let test_names = scripts::test_names(request);
        let checks = project.tasks.checks(&test_names);
        for &(kind, name) in &checks {
            profile
                .commands
                .push(project.task(kind, name, is_locked, &members));
        }
        profile
            .commands
            .extend(project.own_tools(is_locked, &checks));

        // Deno's own tools cover the whole workspace. A task of the root might not.
        let is_covered = |member: &&Project| {
            checks
                .first()
                .is_none_or(|&(_, name)| project.delegates(name))
                || member.tasks.checks(&test_names).is_empty()
        };
        let covered = members.iter().filter(is_covered);
        profile.members = covered
            .map(|member| literal_glob(&member.folder.path))
            .collect();
        Ok(vec![profile])
    }
}

impl<'a> Project<'a> {
    fn read(folder: Folder<'a>, warnings: &mut Vec<String>) -> Option<Self> {
        let name = CONFIGS.iter().find(|name| folder.has(name))?;
        let config = manifest::read_or_warn(&folder, name, jsonc, warnings);
        let tasks =
            manifest::fields(&config["tasks"]).map(|(name, task)| (name.clone(), task_text(task)));
        let tasks = Scripts(tasks.collect());
        Some(Self {
            config_path: folder.file(name),
            folder,
            config,
            tasks,
        })
    }

    fn member_globs(&self) -> MemberGlobs {
        let workspace = &self.config["workspace"];
        MemberGlobs::new(manifest::strings(
            workspace.get("members").unwrap_or(workspace),
        ))
    }

    fn members(&self) -> Vec<Self> {
        let folders = self.member_globs().expand(&self.folder, &CONFIGS);
        folders
            .into_iter()
            .filter_map(|folder| Self::read(folder, &mut Vec::new()))
            .collect()
    }

    fn workspace_root(&self) -> Option<Self> {
        (self.folder.ancestors())
            .filter_map(|folder| Self::read(folder, &mut Vec::new()))
            .find(|root| root.member_globs().contains(&root.folder, &self.folder))
    }

    /// The lockfile's path, if there is one. A workspace keeps it at the root.
    fn lockfile(&self) -> Option<String> {
        let root = self.workspace_root();
        let Self { folder, config, .. } = root.as_ref().unwrap_or(self);
        let lock = &config["lock"];
        let name = lock
            .get("path")
            .unwrap_or(lock)
            .as_str()
            .unwrap_or("deno.lock");
        let name = name.trim_start_matches("./");
        (*lock != false && folder.has(name)).then(|| folder.file(name))
    }

    fn task(&self, kind: CommandKind, name: &str, is_locked: bool, members: &[Self]) -> Command {
        let mut argv = owned(&["deno", "task", name]);
        let mut definition = self.settings(kind);
        self.define(self, name, &mut definition);
        if self.delegates(name) {
            members
                .iter()
                .for_each(|member| self.define(member, name, &mut definition));
        }
        let closure = self.tasks.closure(name);
        if is_locked && closure.first().is_some_and(|(_, text)| takes_frozen(text)) {
            argv.push("--frozen".to_owned());
        }
        Command {
            kind,
            argv,
            directory: self.folder.path.clone(),
            reason: format!("the \"{name}\" task of {}", self.config_path),
            definition: definition.finish(),
        }
    }

    /// Deno's own tool for each kind of check that has no task.
    fn own_tools(&self, is_locked: bool, tasks: &[(CommandKind, &str)]) -> Vec<Command> {
        let lock = if is_locked { "--frozen" } else { "--no-lock" };
        // Deno refuses to test unless the permissions that the config names are asked for.
        let names_permissions = |project: &Self| !project.config["test"]["permissions"].is_null();
        let needs_permissions = names_permissions(self)
            || self
                .workspace_root()
                .is_some_and(|root| names_permissions(&root));
        let test = ["deno", "test", lock, "-P"];
        let test = &test[..3 + usize::from(needs_permissions)];
        let tools: [(CommandKind, &[&str], &str); 3] = [
            (CommandKind::Test, test, "Deno's test runner"),
            (
                CommandKind::Typecheck,
                &["deno", "check", lock, "."],
                "Deno's type checker",
            ),
            (CommandKind::Lint, &["deno", "lint"], "Deno's linter"),
        ];
        (tools.into_iter())
            .filter(|&(kind, ..)| !tasks.iter().any(|&(taken, _)| taken == kind))
            .filter(|&(kind, ..)| kind != CommandKind::Test || self.has_tests())
            .map(|(kind, argv, reason)| Command {
                definition: self.settings(kind).finish(),
                ..Command::new(kind, argv, &self.folder.path, reason)
            })
            .collect()
    }

    /// `deno test` fails when it finds nothing to run.
    fn has_tests(&self) -> bool {
        !self.config["test"]["include"].is_null() || self.folder.find(is_test_file).is_some()
    }

    fn delegates(&self, task: &str) -> bool {
        let closure = self.tasks.closure(task);
        let mut steps = closure.iter().flat_map(|(_, text)| scripts::steps(text));
        steps.any(|step| matches!(step[..], ["deno", "task", "-r" | "--recursive", ..]))
    }

    fn define(&self, owner: &Self, task: &str, definition: &mut Definition) {
        for (name, text) in owner.tasks.closure(task) {
            let label = format!("{}: {name}", owner.config_path);
            definition.add_script(&label, text, &self.folder, &owner.folder);
        }
    }

    fn settings(&self, kind: CommandKind) -> Definition {
        let key = match kind {
            CommandKind::Test => "test",
            CommandKind::Lint => "lint",
            CommandKind::Typecheck | CommandKind::Health | CommandKind::Build => "compilerOptions",
        };
        let mut definition = Definition::default();
        definition.add_settings(
            &self.config_path,
            &self.config,
            &[key, "exclude", "workspace"],
        );
        definition
    }
}

/// Deno allows comments and trailing commas under either name, and an empty file.
fn jsonc(text: &str) -> Result<Value, String> {
    let mut text = text.to_owned();
    json_strip_comments::strip(&mut text).map_err(|error| error.to_string())?;
    manifest::json(if text.trim().is_empty() { "{}" } else { &text })
}

/// A task as one shell line, with its dependencies as calls before its command.
fn task_text(task: &Value) -> String {
    let dependencies =
        manifest::strings(&task["dependencies"]).map(|name| format!("deno task {name}"));
    let command = task
        .get("command")
        .unwrap_or(task)
        .as_str()
        .map(str::to_owned);
    dependencies.chain(command).collect::<Vec<_>>().join(" && ")
}

/// Deno appends extra arguments to a task's text, so the flag suits only some last steps.
fn takes_frozen(task: &str) -> bool {
    let decides_itself = |word: &&str| {
        *word == "--"
            || ["--frozen", "--lock", "--no-lock"]
                .iter()
                .any(|flag| word.starts_with(flag))
    };
    scripts::steps(task).last().is_some_and(|step| {
        matches!(step[..], ["deno", "test" | "check", ..]) && !step.iter().any(decides_itself)
    }) && !task.trim_end().ends_with(')')
}

fn is_test_file(folder: &Folder, name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(stem, extension)| {
        EXTENSIONS.contains(&extension)
            && (stem.rsplit(['_', '.']).next() == Some("test") || folder.path.contains("__tests__"))
    })
}

brass_agent_sdk::export_detector!(Deno);
brass_agent_sdk::export_stack!(Deno);
