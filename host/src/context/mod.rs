//! Finds the code that a goal is about, with no index and no model call.
//!
//! A [`RepositoryScan`] lists the repository (`files`) and counts the goal's terms (`goal`) in each
//! file. [`RepositoryScan::select`] adds what the failure output says, cuts the best files into
//! functions (`syntax`), scores them, and fits them into a budget (`rank`).
//!
//! Paths in and out are relative to the workspace. Inside this module they are slices of text,
//! relative to the repository, since a large one has millions to compare. No text is redacted here.

mod failures;
mod files;
mod goal;
mod rank;
mod search;
mod syntax;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

pub use failures::{condense, distinct_errors};
pub use files::kind::{FileCategory, is_test_path};
pub use goal::question::is_question;
pub use goal::subject::is_about_code;
pub use search::no_match::{describe_error, nearest_paths};
pub use search::{SearchOptions, SearchResults, paths, search};

use crate::base::WorkspacePath;
use crate::config;
use crate::effects::tree::files::Files;
use files::reader::Reader;
use files::walk::{self, RepoFile};
use goal::query::Query;
use rank::evidence::Hints;
use rank::scan::{Bm25, Scan};
use rank::shortlist::Shortlist;
use rank::{pack, score};

/// The number of bytes of failure output that are read for locations and terms.
const FAILURE_BYTES: usize = 32 * 1024;

/// The repository's files, and how each matches a goal. It can be made while the checks run.
pub struct RepositoryScan {
    scope: Scope,
    reader: Reader,
    files: Vec<RepoFile>,
    goal: String,
    scan: Scan,
}

/// Where to look, with the `context.*` settings that narrow it.
#[derive(Clone)]
pub struct Scope {
    pub files: Arc<Files>,
    pub globs: Option<Vec<String>>,
    pub exclude_globs: Vec<String>,
    pub max_files: Option<usize>,
    pub max_search_queries: Option<usize>,
    pub max_search_results: Option<usize>,
}

/// The chosen code, best file first, and the definitions that did not fit.
#[derive(Debug, Default)]
pub struct Selection {
    pub excerpts: Vec<Excerpt>,
    pub outline: String,
}

/// Whole lines of one file, with line feeds whatever the file uses. Lines count from 1.
#[derive(Debug)]
pub struct Excerpt {
    pub path: String,
    pub first_line: u32,
    pub last_line: u32,
    pub total_lines: u32,
    pub reason: String,
    pub text: String,
}

impl Scope {
    pub fn new(files: Arc<Files>, settings: &config::ContextConfig) -> Self {
        Self {
            files,
            globs: settings.globs.clone(),
            exclude_globs: settings.exclude_globs.clone(),
            max_files: settings.max_files.map(usize::from),
            max_search_queries: settings.max_search_queries.map(usize::from),
            max_search_results: settings.max_search_results.map(usize::from),
        }
    }
}

impl RepositoryScan {
    pub fn new(scope: &Scope, goal: &str) -> Result<Self> {
        let reader = Reader::new(scope);
        let files = walk::list(&reader, scope.globs.as_deref(), &scope.exclude_globs, None)?.files;
        let scan = Scan::new(
            &reader,
            &files,
            Query::new(goal, "", scope.max_search_queries),
        );
        Ok(Self {
            scope: scope.clone(),
            reader,
            files,
            goal: goal.to_owned(),
            scan,
        })
    }

    /// The best code for the goal and `failures`, after the `named` files. Text, headers and
    /// outline together fit `budget_bytes`. Files are read as they are now.
    pub fn select(
        &self,
        failures: &str,
        named: &[WorkspacePath],
        budget_bytes: usize,
    ) -> Selection {
        let failures = condense(failures, FAILURE_BYTES);
        let evidence = Hints::gather(&self.reader, &self.files, &self.goal, &failures);
        // Counting again costs less than keeping every word of every file for this case.
        let with_failures = (!evidence.text.is_empty()).then(|| {
            let query = Query::new(&self.goal, &evidence.text, self.scope.max_search_queries);
            Scan::new(&self.reader, &self.files, query)
        });
        let scan = with_failures.as_ref().unwrap_or(&self.scan);
        let bm25 = Bm25::new(&scan.query, scan.counts());
        let shortlist = Shortlist::new(&self.reader, &self.files, scan, &bm25);
        let mut candidates = shortlist.read(named, &evidence, budget_bytes);
        score::rank(&mut candidates, scan, &bm25, &evidence);
        pack::pack(&candidates, &self.scope, scan.open_words(), budget_bytes)
    }
}

/// Maps in order, on every core. A handful of items is not worth starting the thread pool for.
fn map_in_parallel<T: Sync, R: Send>(items: &[T], map: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
    if items.len() < 24 {
        items.iter().map(map).collect()
    } else {
        items.par_iter().map(map).collect()
    }
}
