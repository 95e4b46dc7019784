//! Follows a file's imports to the files of the repository, for JavaScript, TypeScript, Python, Rust and Go.
//!
//! Modules are matched by path, without reading any tool's configuration: a relative import exactly,
//! any other by the end of a path, nearest to the importer first.

use rustc_hash::FxHashMap;

use super::words::identifiers;
use crate::context::files::kind::{FileCategory, is_test_path};
use crate::context::files::reader::{join, split};
use crate::context::files::walk::RepoFile;

/// Files that stand for their folder.
const FOLDER_STEMS: &[&str] = &["index", "__init__", "mod", "lib"];
const SCRIPT_EXTENSIONS: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte",
];

pub struct Modules<'a> {
    files: &'a [RepoFile],
    /// Each file under the last name of its module's path.
    by_name: FxHashMap<&'a str, Vec<(&'a str, usize)>>,
}

impl<'a> Modules<'a> {
    pub fn new(files: &'a [RepoFile]) -> Self {
        let mut by_name: FxHashMap<&str, Vec<_>> = FxHashMap::default();
        for (at, file) in files
            .iter()
            .enumerate()
            .filter(|(_, file)| file.kind.is_code())
        {
            let (stem, extension) = split_extension(&file.path);
            let folder = split(stem).0;
            let mut modules = vec![stem];
            if is_barrel(&file.path) || (extension == "go" && file.kind != FileCategory::Test) {
                // A package is imported by its own name, though its entry point lies in `src`.
                modules.extend(
                    [Some(folder), folder.strip_suffix("/src")]
                        .into_iter()
                        .flatten(),
                );
            }
            for module in modules {
                by_name
                    .entry(split(module).1)
                    .or_default()
                    .push((module, at));
            }
        }
        Modules { files, by_name }
    }

    /// The files that `text`, the file at `path`, imports.
    pub fn imported_by(&self, path: &str, text: &str) -> Vec<usize> {
        let mut found = match split_extension(path).1 {
            "py" | "pyi" => self.python(path, text),
            "rs" => self.rust(path, text),
            "go" => self.go(path, text),
            _ => self.script(path, text),
        };
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The source that a test is named after: `cart.ts` for `cart.spec.ts`, `cart.py` for `test_cart.py`,
    /// and `sync/notify.rs` for `sync_notify.rs`.
    pub fn tested_by(&self, path: &str) -> Vec<usize> {
        if !is_test_path(path) {
            return Vec::new();
        }
        let stem = subject_of(path);
        [stem.to_owned(), stem.replace('_', "/")]
            .iter()
            .flat_map(|module| self.nearest_of(path, module, |kind| kind == FileCategory::Source))
            .collect()
    }

    fn script(&self, path: &str, text: &str) -> Vec<usize> {
        let resolve = |specifier: &str| {
            let (stem, extension) = split_extension(specifier);
            let module = if SCRIPT_EXTENSIONS.contains(&extension) {
                stem
            } else {
                specifier
            };
            if module.starts_with('.') {
                return self.exactly(path, split(path).0, module);
            }
            // `@/cart`, `~/cart` and `@shop/cart` all end in the path that they stand for.
            let unaliased = module
                .split_once('/')
                .filter(|_| module.starts_with(['@', '~', '#', '$']));
            self.nearest(path, unaliased.map_or(module, |(_, rest)| rest))
        };
        let keywords =
            identifiers(text).filter(|(_, word)| matches!(*word, "from" | "import" | "require"));
        keywords
            .filter_map(|(at, word)| quoted(text[at + word.len()..].trim_start_matches([' ', '('])))
            .flat_map(resolve)
            .collect()
    }

    fn python(&self, path: &str, text: &str) -> Vec<usize> {
        let resolve = |module: String| {
            let name = module.trim_start_matches('.');
            match module.len() - name.len() {
                0 => self.nearest(path, &name.replace('.', "/")),
                dots => self.exactly(
                    path,
                    split(path).0,
                    &("../".repeat(dots - 1) + &name.replace('.', "/")),
                ),
            }
        };
        let first_words = |list: &str| -> Vec<String> {
            list.split(',')
                .filter_map(|item| {
                    Some(
                        item.trim_start_matches([' ', '('])
                            .split_whitespace()
                            .next()?
                            .to_owned(),
                    )
                })
                .collect()
        };
        let mut modules = Vec::new();
        for line in text.lines().map(str::trim) {
            if let Some(list) = line.strip_prefix("import ") {
                modules.extend(first_words(list));
            } else if let Some((package, list)) = line
                .strip_prefix("from ")
                .and_then(|rest| rest.split_once(" import "))
            {
                let dot = if package.ends_with('.') { "" } else { "." };
                modules.extend(
                    first_words(list)
                        .iter()
                        .map(|name| format!("{package}{dot}{}", name.trim_end_matches(')'))),
                );
                modules.push(package.to_owned());
            }
        }
        modules.into_iter().flat_map(resolve).collect()
    }

    /// Any name in a `use`, in a `mod` or before `::` may be a module, or a crate of the workspace.
    fn rust(&self, path: &str, text: &str) -> Vec<usize> {
        let mut names = Vec::new();
        for line in text.lines() {
            let declares = identifiers(line)
                .take(3)
                .any(|(_, word)| matches!(word, "use" | "mod"));
            let words = identifiers(line)
                .filter(|(at, word)| declares || line[at + word.len()..].starts_with("::"));
            names.extend(words.map(|(_, word)| word));
        }
        names.sort_unstable();
        names.dedup();
        let spellings = names
            .into_iter()
            .flat_map(|name| [name.to_owned(), name.replace('_', "-")]);
        let mut found: Vec<usize> = spellings
            .flat_map(|name| self.nearest(path, &name))
            .collect();
        if let Some(at) = path.rfind("tests/") {
            found.extend(self.exactly(path, &path[..at], "src/lib"));
        }
        found
    }

    /// A Go file sees its own folder, and imports other folders by a path that starts with the module's name.
    fn go(&self, path: &str, text: &str) -> Vec<usize> {
        let mut found = self.exactly(path, split(path).0, ".");
        let header = text.lines().take_while(|line| !line.starts_with("func "));
        for package in header.filter_map(|line| quoted(&line[line.find('"')?..])) {
            let mut tails = package
                .match_indices('/')
                .map(|(slash, _)| self.nearest(path, &package[slash + 1..]));
            found.extend(tails.find(|files| !files.is_empty()).unwrap_or_default());
        }
        found
    }

    fn exactly(&self, importer: &str, folder: &str, relative: &str) -> Vec<usize> {
        let Some(wanted) = join(folder, relative) else {
            return Vec::new();
        };
        self.same_name(importer, &wanted)
            .filter(|&(module, _)| module == wanted)
            .map(|(_, at)| at)
            .collect()
    }

    fn nearest(&self, importer: &str, wanted: &str) -> Vec<usize> {
        self.nearest_of(importer, wanted, FileCategory::is_code)
    }

    fn nearest_of(
        &self,
        importer: &str,
        wanted: &str,
        kinds: fn(FileCategory) -> bool,
    ) -> Vec<usize> {
        let fits = |module: &str| {
            module
                .strip_suffix(wanted)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        let nearness = |module: &str| {
            let shared = module
                .split('/')
                .zip(importer.split('/'))
                .take_while(|(a, b)| a == b)
                .count();
            (shared, std::cmp::Reverse(module.matches('/').count()))
        };
        let found: Vec<_> = self
            .same_name(importer, wanted)
            .filter(|&(module, at)| fits(module) && kinds(self.files[at].kind))
            .collect();
        let best = found.iter().map(|(module, _)| nearness(module)).max();
        found
            .into_iter()
            .filter(|(module, _)| Some(nearness(module)) == best)
            .map(|(_, at)| at)
            .collect()
    }

    /// The modules in the importer's language whose last name is that of `wanted`.
    fn same_name(&self, importer: &str, wanted: &str) -> impl Iterator<Item = (&'a str, usize)> {
        let modules = self
            .by_name
            .get(split(wanted).1)
            .into_iter()
            .flatten()
            .copied();
        modules.filter(move |&(_, at)| language(&self.files[at].path) == language(importer))
    }
}

/// A file's name without its extension, and without what marks it as a test.
pub fn subject_of(path: &str) -> &str {
    let stem = split(split_extension(path).0).1;
    let stem = [".test", ".spec", "_test", "_spec", "Spec", "Test"]
        .iter()
        .find_map(|ending| stem.strip_suffix(ending))
        .unwrap_or(stem);
    stem.strip_prefix("test_").unwrap_or(stem)
}

/// Whether a file only hands on what it imports, so that its imports count as its importer's.
pub fn re_exports(path: &str, text: &str) -> bool {
    let hands_on = |line: &str| {
        line.starts_with("pub use ") || (line.starts_with("export ") && line.contains(" from "))
    };
    is_barrel(path) || text.lines().any(hands_on)
}

fn is_barrel(path: &str) -> bool {
    FOLDER_STEMS.contains(&split(split_extension(path).0).1)
}

/// A key that is equal for all files that can import one another.
pub fn language(path: &str) -> &str {
    let extension = split_extension(path).1;
    if SCRIPT_EXTENSIONS.contains(&extension) {
        "js"
    } else {
        extension
    }
}

fn split_extension(path: &str) -> (&str, &str) {
    path.rsplit_once('.')
        .filter(|(_, extension)| !extension.contains('/'))
        .unwrap_or((path, ""))
}

/// The contents of the string that `text` starts with.
fn quoted(text: &str) -> Option<&str> {
    text.strip_prefix(['"', '\''])?
        .split(['"', '\'', '\n'])
        .next()
        .filter(|contents| !contents.is_empty())
}
