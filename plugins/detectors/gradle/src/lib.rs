//! Gradle builds and their subprojects.

#[cfg(test)]
mod tests;

use brass_agent_sdk::detector::{Command, CommandKind, Detector, Profile, Repository, Request};
use detection::{Definition, Folder, literal_glob, owned};

const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
const SCRIPTS: [&str; 2] = ["build.gradle", "build.gradle.kts"];
const WRAPPER: &str = "gradlew";
/// Source packages lie deeper than this, and are too many to walk.
const MAX_SUBPROJECT_DEPTH: usize = 3;

struct Gradle;

impl Detector for Gradle {
    const NAME: &str = "gradle";
    const SUMMARY: &str = "Gradle builds and their subprojects";
    const MARKERS: &[&str] = &[SETTINGS[0], SETTINGS[1], SCRIPTS[0], SCRIPTS[1]];
    const COMMAND_PATTERNS: &[&str] = &["./gradlew --no-daemon test", "gradle --no-daemon test"];

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let folder = Folder::new(repository, &request.directory);
        let mut profile = Profile::new("gradle", &folder.path);
        let markers = Self::MARKERS.iter().filter(|marker| folder.has(marker));
        profile
            .evidence
            .extend(markers.map(|marker| folder.file(marker)));
        if profile.evidence.is_empty() {
            return Ok(Vec::new());
        }
        profile.package_manager = Some("gradle".to_owned());
        profile.sources = owned(&[
            "**/*.{java,kt,kts,groovy,gradle,scala}",
            "**/{gradle.properties,*.versions.toml}",
            "**/src/{main,test}/resources/**",
        ]);

        // Only Gradle can tell which projects use this one, and it skips those that are up to date.
        let top = folder.upward().find(has_settings).unwrap_or(folder);
        let below = top.walk(MAX_SUBPROJECT_DEPTH).skip(1);
        let subprojects: Vec<Folder> = below
            .filter(|(_, files)| files.iter().any(|name| SCRIPTS.contains(&name.as_str())))
            .map(|(folder, _)| folder)
            .filter(|folder| {
                folder
                    .upward()
                    .find(has_settings)
                    .is_some_and(|it| it.path == top.path)
            })
            .collect();
        let covered = subprojects
            .iter()
            .chain([&top])
            .filter(|it| it.path != profile.root);
        profile.members = covered.map(|folder| literal_glob(&folder.path)).collect();

        let program = if top.has(WRAPPER) {
            "./gradlew"
        } else {
            "gradle"
        };
        // A daemon that is running already would do the work outside the sandbox.
        let argv = [program, "--no-daemon", "test"];
        profile.commands.push(Command {
            definition: definition(&top, &subprojects),
            ..Command::new(
                CommandKind::Test,
                &argv,
                &top.path,
                "tests every project of the Gradle build",
            )
        });
        Ok(vec![profile])
    }
}

fn has_settings(folder: &Folder) -> bool {
    SETTINGS.iter().any(|name| folder.has(name))
}

/// Any line of a build script may switch tests off, except those that list dependencies.
fn definition(top: &Folder, subprojects: &[Folder]) -> Option<String> {
    let settings = SETTINGS.iter().map(|name| (top, name));
    let scripts = ([top].into_iter().chain(subprojects))
        .flat_map(|folder| SCRIPTS.iter().map(move |name| (folder, name)));
    let mut definition = Definition::default();
    for (folder, name) in settings.chain(scripts) {
        if let Ok(Some(script)) = folder.read(name) {
            definition.add(&folder.file(name), &without_dependencies(&script));
        }
    }
    definition.finish()
}

fn without_dependencies(script: &str) -> String {
    let mut depth = 0;
    let is_kept = |line: &&str| {
        let is_listing = depth > 0 || line.trim_start().starts_with("dependencies {");
        if is_listing {
            depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
        }
        !is_listing
    };
    script
        .lines()
        .filter(is_kept)
        .collect::<Vec<_>>()
        .join("\n")
}

brass_agent_sdk::export_detector!(Gradle);
