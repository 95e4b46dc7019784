//! Projects whose justfile has a `test`, `check` or `lint` recipe.

#[cfg(test)]
mod tests;

use brass_agent_sdk::detector::{Detector, Profile, Repository, Request};
use brass_agent_sdk::stack::{Setup, Stack};
use detection::Folder;
use detection::recipes::{self, Parsed, Recipe};

struct Just;

impl Detector for Just {
    const NAME: &str = "just";
    const SUMMARY: &str = "Projects with a justfile";
    const MARKERS: &[&str] = &["justfile", "Justfile", "JUSTFILE", ".justfile", ".Justfile"];
    const COMMAND_PATTERNS: &[&str] = &["just test", "just check", "just lint"];

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let folder = Folder::new(repository, &request.directory);
        let Some(file) = Self::MARKERS.iter().find(|name| folder.has(name)) else {
            return Ok(Vec::new());
        };
        let recipes = recipes::read(&folder, file, parse)?;
        Ok(recipes::profiles("just", &folder, file, &recipes))
    }
}

impl Stack for Just {
    const IS_TASK_RUNNER: bool = true;

    fn examine(profile: &Profile, repository: &dyn Repository) -> Setup {
        recipes::setup(profile, repository)
    }
}

fn parse(text: &str) -> Parsed {
    let mut parsed = Parsed::default();
    let (mut asks, mut in_recipe) = (false, false);
    for line in text
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
    {
        if line.starts_with([' ', '\t']) {
            if let Some(recipe) = parsed.recipes.last_mut().filter(|_| in_recipe) {
                recipe
                    .body
                    .extend([line.trim_start_matches([' ', '\t', '@']), "\n"]);
            }
            continue;
        }
        let code = without_values(line);
        if code.starts_with('[') {
            asks |= code.contains("confirm");
            continue;
        }
        let words: Vec<_> = code.split_whitespace().collect();
        let recipe = match words[..] {
            ["alias", name, ":=", target] => Some(Recipe {
                name: name.to_owned(),
                prerequisites: vec![target.to_owned()],
                ..Recipe::default()
            }),
            ["import" | "import?"] => {
                parsed
                    .includes
                    .extend(line.split(['"', '\'']).nth(1).map(str::to_owned));
                None
            }
            _ => header(&code),
        };
        in_recipe = recipe.is_some();
        parsed.recipes.extend(recipe.map(|recipe| Recipe {
            needs_input: recipe.needs_input || asks,
            ..recipe
        }));
        asks = false;
    }
    parsed
}

/// Reads `name parameters: dependencies`.
fn header(code: &str) -> Option<Recipe> {
    let (head, rest) = code
        .split_once(':')
        .filter(|(_, rest)| !rest.starts_with('='))?;
    let mut words = head.trim_start_matches('@').split_whitespace();
    let name = words.next()?.to_owned();
    // Parameters with a default come last, so the first parameter decides.
    let is_required = |first: &str| !first.starts_with('*') && !first.contains('=');
    let needs_input = words.next().is_some_and(is_required)
        && words.next().is_none_or(|next| !next.starts_with('='));
    let dependencies = rest
        .split([' ', '\t', '(', ')', '&'])
        .filter(|word| !word.is_empty());
    Some(Recipe {
        name,
        prerequisites: dependencies.map(str::to_owned).collect(),
        body: String::new(),
        needs_input,
    })
}

/// A line without its quoted text and its comment.
fn without_values(line: &str) -> String {
    let mut code = String::new();
    let mut quote = None;
    for character in line.chars() {
        match (character, quote) {
            ('#', None) => break,
            ('"' | '\'' | '`', None) => quote = Some(character),
            (_, None) => code.push(character),
            (_, Some(open)) if character == open => quote = None,
            (_, Some(_)) => {}
        }
    }
    code
}

brass_agent_sdk::export_detector!(Just);
brass_agent_sdk::export_stack!(Just);
