//! Tests through the module's public interface, on real folders.
//!
//! `logs/` holds what real tools printed for the broken projects in `projects.txt`, with the
//! project's folder replaced by `/home/ci/shop`.

mod failures;
mod files;
mod lookup;
mod output;
mod ranking;
mod rewrite;
mod structure;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use super::{Excerpt, RepositoryScan, Scope, SearchOptions, Selection};
use crate::base::{Workspace, WorkspacePath};
use crate::effects::tree::files::Files;

const BUDGET: usize = 64 * 1024;
const PROJECTS: &str = include_str!("projects.txt");

fn search(
    scope: &Scope,
    pattern: &str,
    glob: Option<&str>,
    limit: usize,
) -> anyhow::Result<Vec<Excerpt>> {
    let options = SearchOptions {
        limit,
        ..SearchOptions::default()
    };
    Ok(super::search(scope, pattern, glob, options)?.excerpts)
}

fn log(tool: &str) -> &'static str {
    match tool {
        "eslint" => include_str!("logs/eslint.txt"),
        "go" => include_str!("logs/go.txt"),
        "go-build" => include_str!("logs/go-build.txt"),
        "jest" => include_str!("logs/jest.txt"),
        "node" => include_str!("logs/node.txt"),
        "panic" => include_str!("logs/panic.txt"),
        "pytest" => include_str!("logs/pytest.txt"),
        "python" => include_str!("logs/python.txt"),
        "rustc" => include_str!("logs/rustc.txt"),
        "tsc" => include_str!("logs/tsc.txt"),
        "vitest" => include_str!("logs/vitest.txt"),
        _ => panic!("no log of {tool}"),
    }
}

fn open(workspace: &Workspace) -> Arc<Files> {
    Arc::new(Files::open(workspace, &[]).unwrap())
}

struct Repository {
    scope: Scope,
    /// A folder that holds the repository, so that a test can put something outside it.
    outer: TempDir,
}

impl Repository {
    fn new(files: &[(&str, &str)]) -> Self {
        let outer = TempDir::new().unwrap();
        let root = outer.path().join("repository");
        fs::create_dir(&root).unwrap();
        let scope = Scope {
            files: open(&Workspace::alone(root)),
            globs: None,
            exclude_globs: Vec::new(),
            max_files: None,
            max_search_queries: None,
            max_search_results: None,
        };
        let repository = Self { scope, outer };
        files
            .iter()
            .for_each(|(path, text)| repository.write(path, text));
        repository
    }

    /// A project too large to be sent whole, with other code that mentions failing tests.
    fn large(files: &[(&str, &str)]) -> Self {
        let repository = Self::new(files);
        for part in 0..30 {
            let function = |n| {
                format!("function failingTest{part}x{n}(error) {{\n  return expect(error);\n}}\n")
            };
            repository.write(
                &format!("other/part{part}.js"),
                (0..60).map(function).collect::<String>(),
            );
        }
        repository
    }

    fn top(&self) -> &Path {
        &self.scope.files.workspace().checkout
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.top().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn in_workspace(mut self, folder: &str) -> Self {
        self.scope.files = open(&Workspace {
            root: self.top().join(folder),
            ..self.scope.files.workspace().clone()
        });
        self
    }

    fn select(&self, goal: &str, failures: &str, named: &[&str], budget: usize) -> Selection {
        let named: Vec<WorkspacePath> = named.iter().map(|&path| path.into()).collect();
        let selection = RepositoryScan::new(&self.scope, goal)
            .unwrap()
            .select(failures, &named, budget);
        let excerpts: usize = selection
            .excerpts
            .iter()
            .map(|excerpt| excerpt.text.len() + excerpt.path.len() + 40)
            .sum();
        assert!(
            excerpts + selection.outline.len() <= budget,
            "over the budget of {budget}"
        );
        selection
    }

    fn ask(&self, goal: &str) -> Selection {
        self.select(goal, "", &[], BUDGET)
    }
}

impl Selection {
    /// The paths, in the order sent.
    fn paths(&self) -> Vec<&str> {
        let mut paths: Vec<&str> = self
            .excerpts
            .iter()
            .map(|excerpt| excerpt.path.as_str())
            .collect();
        paths.dedup();
        paths
    }

    fn holds(&self, text: &str) -> bool {
        self.excerpts
            .iter()
            .any(|excerpt| excerpt.text.contains(text))
    }
}
