//! Maven projects and their modules.

#[cfg(test)]
mod tests;

use brass_agent_sdk::detector::{Command, CommandKind, Detector, Profile, Repository, Request};
use detection::{Definition, Folder, literal_glob, owned};
use quick_xml::Reader;
use quick_xml::events::Event;

const MANIFEST: &str = "pom.xml";
const WRAPPER: &str = "mvnw";
const OPTIONS: &str = ".mvn/maven.config";
/// The parts of a manifest that say what is built and tested.
const SETTINGS: [&str; 4] = ["build", "modules", "profiles", "properties"];
const MAX_MODULES: usize = 2000;

struct Maven;

struct Project<'a> {
    folder: Folder<'a>,
    /// Each element directly below the top, with the XML inside it.
    sections: Vec<(String, String)>,
}

impl Detector for Maven {
    const NAME: &str = "maven";
    const SUMMARY: &str = "Maven projects and their modules";
    const MARKERS: &[&str] = &[MANIFEST];
    const COMMAND_PATTERNS: &[&str] = &[
        "mvn --batch-mode test",
        "mvn --batch-mode --projects=* --also-make test",
        "./mvnw --batch-mode test",
        "./mvnw --batch-mode --projects=* --also-make test",
    ];

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let folder = Folder::new(repository, &request.directory);
        if !folder.has(MANIFEST) {
            return Ok(Vec::new());
        }
        let mut profile = Profile::new("maven", &folder.path);
        profile.package_manager = Some("maven".to_owned());
        profile.evidence.push(folder.file(MANIFEST));
        profile.sources = owned(&[
            "**/*.{java,kt,scala,groovy}",
            "**/pom.xml",
            "**/src/{main,test}/resources/**",
        ]);
        let projects = reactor(&folder);
        let modules = projects[1..]
            .iter()
            .map(|module| literal_glob(&module.folder.path));
        profile.members = modules.collect();

        // A module that is built alone would be tested against the siblings that were last installed.
        let lists_it = |above: &Folder| {
            reactor(above)
                .iter()
                .any(|it| it.folder.path == folder.path)
        };
        let top = folder.ancestors().filter(lists_it).last();
        let top = top.as_ref().unwrap_or(&folder);
        let program = if top.has(WRAPPER) { "./mvnw" } else { "mvn" };
        let reason = format!("tests {}", folder.file(MANIFEST));
        let mut command = Command::new(
            CommandKind::Test,
            &[program, "--batch-mode"],
            &top.path,
            &reason,
        );
        if let Some(path) = top.path_to(&folder) {
            let below = projects[1..]
                .iter()
                .filter_map(|module| top.path_to(&module.folder));
            let paths: Vec<_> = [path].into_iter().chain(below).collect();
            command.argv.extend([
                format!("--projects={}", paths.join(",")),
                "--also-make".to_owned(),
            ]);
        }
        command.argv.push("test".to_owned());
        command.definition = definition(top);
        profile.commands.push(command);
        Ok(vec![profile])
    }
}

/// The project in `folder`, then its modules and theirs.
fn reactor<'a>(folder: &Folder<'a>) -> Vec<Project<'a>> {
    let read = |folder: Folder<'a>| {
        let top = children(&folder.text(MANIFEST)).pop();
        let sections = top.map(|(_, inside)| children(&inside)).unwrap_or_default();
        Project { folder, sections }
    };
    let mut projects = vec![read(folder.clone())];
    for next in 0..MAX_MODULES {
        let Some(project) = projects.get(next) else {
            break;
        };
        let lists = project
            .sections
            .iter()
            .filter(|(name, _)| name == "modules");
        let paths = lists.flat_map(|(_, inside)| children(inside));
        let modules: Vec<_> = paths
            .filter_map(|(_, path)| {
                project
                    .folder
                    .resolve(path.trim().trim_end_matches(MANIFEST))
            })
            .collect();
        for module in modules {
            if !projects
                .iter()
                .any(|known| known.folder.path == module.path)
            {
                projects.push(read(module));
            }
        }
    }
    projects
}

/// The outermost elements of some XML, as far as it is well formed.
fn children(xml: &str) -> Vec<(String, String)> {
    let mut reader = Reader::from_str(xml);
    let mut found = Vec::new();
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag)) => {
                let span = reader.read_to_end(tag.name()).ok();
                let Some(inside) =
                    span.and_then(|span| xml.get(span.start as usize..span.end as usize))
                else {
                    return found;
                };
                found.push((tag.local_name().into_inner().to_owned(), inside.to_owned()));
            }
            Ok(Event::Eof) | Err(_) => return found,
            Ok(_) => {}
        }
    }
}

fn definition(top: &Folder) -> Option<String> {
    let mut definition = Definition::default();
    for Project { folder, sections } in reactor(top) {
        for (name, inside) in sections
            .iter()
            .filter(|(name, _)| SETTINGS.contains(&name.as_str()))
        {
            // Properties also hold dependency versions, and changing those does not redefine a check.
            let parts = children(inside)
                .into_iter()
                .filter(|(part, _)| !part.ends_with("version"));
            for (part, text) in parts {
                definition.add(
                    &format!("{}: {name}.{part}", folder.file(MANIFEST)),
                    text.trim(),
                );
            }
        }
    }
    if let Ok(Some(options)) = top.read(OPTIONS) {
        definition.add(&top.file(OPTIONS), &options);
    }
    definition.finish()
}

brass_agent_sdk::export_detector!(Maven);
