//! Finds out whether a project's npm packages are installed, and which members import the project.

use brass_agent_sdk::detector::{Profile, Repository};
use brass_agent_sdk::stack::{Setup, Stack};
use detection::{Folder, dependents, owned};

use crate::{Deno, EXTENSIONS, Project};

/// Keeps the search well within the host's limit on calls.
const MAX_SEARCHED_FILES: usize = 2000;

impl Stack for Deno {
    fn examine(profile: &Profile, repository: &dyn Repository) -> Setup {
        let folder = Folder::new(repository, &profile.root);
        let Some(project) = Project::read(folder, &mut Vec::new()) else {
            return Setup::new(&profile.root);
        };
        let root = project.workspace_root();
        let is_importable = root.is_some() && project.config["name"].is_string();
        let root = root.as_ref().unwrap_or(&project);
        let uses = if is_importable {
            uses(&root.members())
        } else {
            Vec::new()
        };
        Setup {
            install: Some(owned(&["deno", "install"])),
            // In any other mode Deno fetches what a command needs by itself.
            lacks_dependencies: root.config["nodeModulesDir"] == "manual"
                && root.config["imports"].to_string().contains("\"npm:")
                && !root.folder.has("node_modules"),
            dependents: dependents(&profile.root, &uses),
            ..Setup::new(&root.folder.path)
        }
    }
}

/// Maps each member's folder to the folders of the members that it imports. A member need not declare
/// an import, so its code is searched for their names.
fn uses(members: &[Project]) -> Vec<(String, Vec<String>)> {
    let is_code = |name: &String| {
        let extension = name.rsplit('.').next().unwrap_or_default();
        EXTENSIONS.contains(&extension)
    };
    let share = MAX_SEARCHED_FILES / members.len().max(1);
    let of = |member: &Project| {
        let files = member.folder.walk(usize::MAX).flat_map(|(folder, names)| {
            (names.into_iter().filter(is_code)).map(move |name| folder.text(&name))
        });
        let mut texts: Vec<String> = files.take(share).collect();
        // A file that was not searched may import anything.
        let is_unknown = texts.len() == share;
        texts.push(member.config["imports"].to_string());
        let is_imported = |name| is_unknown || texts.iter().any(|text| imports(text, name));
        let used =
            (members.iter()).filter(|other| other.config["name"].as_str().is_some_and(is_imported));
        (
            member.folder.path.clone(),
            used.map(|used| used.folder.path.clone()).collect(),
        )
    };
    members.iter().map(of).collect()
}

fn imports(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        text[..at].ends_with(['"', '\'', ':'])
            && text[at + name.len()..].starts_with(['"', '\'', '/', '@'])
    })
}
