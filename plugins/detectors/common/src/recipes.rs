//! Code shared by Make and just: named recipes that depend on each other.

use std::collections::BTreeMap;

use brass_agent_sdk::detector::{Command, CommandKind, Profile, Repository};
use brass_agent_sdk::stack::Setup;

use crate::scripts::{SHIPPING_WORDS, has_word};
use crate::{Definition, Folder, environment};

/// The recipe names to try for each kind of check, best first.
const CHECKS: [(CommandKind, &[&str]); 2] = [
    (CommandKind::Test, &["test", "check"]),
    (CommandKind::Lint, &["lint"]),
];
/// This limit ends a cycle of files that include each other.
const MAX_FILES: usize = 32;

/// One rule. Make allows several for one name.
#[derive(Default)]
pub struct Recipe {
    /// The name by which the recipe is run.
    pub name: String,
    /// The recipes that run before this one.
    pub prerequisites: Vec<String>,
    /// The recipe's commands, one per line.
    pub body: String,
    /// Whether the recipe needs an argument or an interactive answer.
    pub needs_input: bool,
}

/// The recipes and includes of one file.
#[derive(Default)]
pub struct Parsed {
    /// The recipes, in the file's order.
    pub recipes: Vec<Recipe>,
    /// The included files, relative to the project's folder.
    pub includes: Vec<String>,
}

/// The recipes of the file `name` and of the files that it includes.
pub fn read(folder: &Folder, name: &str, parse: fn(&str) -> Parsed) -> Result<Vec<Recipe>, String> {
    let mut all = parse(&folder.read(name)?.unwrap_or_default());
    for next in 0..MAX_FILES {
        let Some(name) = all.includes.get(next) else {
            break;
        };
        let more = parse(&folder.text(name));
        all.recipes.extend(more.recipes);
        all.includes.extend(more.includes);
    }
    Ok(all.recipes)
}

/// Returns a profile whose commands are `program NAME`, or none if there is no command. An empty
/// profile would stop the checks of a parent folder from covering the files below it.
pub fn profiles(program: &str, folder: &Folder, file: &str, recipes: &[Recipe]) -> Vec<Profile> {
    let path = folder.file(file);
    let command = |kind, name: &str| {
        let reached = closure(recipes, name);
        let is_fit = |recipe: &&Recipe| !has_word(&recipe.name, &SHIPPING_WORDS);
        let does_something =
            |recipe: &&Recipe| !recipe.body.is_empty() || !recipe.prerequisites.is_empty();
        if reached.first()?.needs_input
            || !reached.iter().all(is_fit)
            || !reached.iter().any(does_something)
        {
            return None;
        }
        let mut definition = Definition::default();
        for recipe in reached {
            let label = format!(
                "{path}: {}: {}",
                recipe.name,
                recipe.prerequisites.join(" ")
            );
            definition.add(label.trim_end(), recipe.body.trim_end());
        }
        let reason = format!("the \"{name}\" recipe of {path}");
        Some(Command {
            definition: definition.finish(),
            ..Command::new(kind, &[program, name], &folder.path, &reason)
        })
    };
    let mut profile = Profile::new(program, &folder.path);
    for (kind, names) in CHECKS {
        profile
            .commands
            .extend(names.iter().find_map(|name| command(kind, name)));
    }
    profile.evidence.push(path);
    Vec::from_iter((!profile.commands.is_empty()).then_some(profile))
}

/// Recipes are written for a shell in which the project's virtual environment is active.
pub fn setup(profile: &Profile, repository: &dyn Repository) -> Setup {
    let environment = environment::nearest(&Folder::new(repository, &profile.root));
    Setup {
        program_folders: environment
            .iter()
            .map(|folder| folder.file("bin"))
            .collect(),
        ..Setup::new(&profile.root)
    }
}

/// The recipes called `name`, followed by their prerequisites.
fn closure<'a>(recipes: &'a [Recipe], name: &'a str) -> Vec<&'a Recipe> {
    let mut unvisited = BTreeMap::<&str, Vec<&Recipe>>::new();
    for recipe in recipes {
        unvisited.entry(&recipe.name).or_default().push(recipe);
    }
    let (mut reached, mut next) = (unvisited.remove(name).unwrap_or_default(), 0);
    while let Some(&recipe) = reached.get(next) {
        for prerequisite in &recipe.prerequisites {
            reached.extend(unvisited.remove(prerequisite.as_str()).unwrap_or_default());
        }
        next += 1;
    }
    reached
}
