//! Reading and searching the repository. Paths are relative to the workspace.

use std::thread::{self, JoinHandle};

use anyhow::anyhow;

use super::events::Match;
use super::{Action, Fault, Gate, Observation, lock};
use crate::config::Workspace;
use crate::effects::context::{self, Excerpt, Selection, Survey};
use crate::effects::files::{FileError, Resolved};

/// The most of a file that the record keeps, so that a plugin cannot fill our memory by reading.
const RECORDED_BYTES: usize = 64 << 10;

pub(super) type Surveying = JoinHandle<anyhow::Result<Survey>>;

impl Gate {
    pub fn workspace(&self) -> &Workspace {
        self.files.workspace()
    }

    /// What may not be read does not exist.
    pub fn exists(&self, path: &str) -> bool {
        let checked = self.perform(
            &Action::Exists {
                path: path.to_owned(),
            },
            || {
                let exists = self
                    .files
                    .resolve(path)
                    .is_ok_and(|resolved| self.files.exists(&resolved));
                Ok((
                    exists,
                    Observation::Exists {
                        path: path.to_owned(),
                        exists,
                    },
                ))
            },
        );
        checked.unwrap_or(false)
    }

    /// The outer error is a refusal; the inner one says what is wrong with a file that may be read.
    pub fn read_text(&self, path: &str) -> Result<Result<String, FileError>, Fault> {
        self.read_with(
            &Action::ReadFile {
                path: path.to_owned(),
            },
            path,
            |resolved| {
                let text = self.files.read_text(resolved)?;
                let content = if text.len() <= RECORDED_BYTES {
                    text.clone()
                } else {
                    // Cut between lines, so that no secret is halved and missed by masking.
                    let start = &text[..text.floor_char_boundary(RECORDED_BYTES)];
                    start
                        .rsplit_once('\n')
                        .map_or("", |(lines, _)| lines)
                        .to_owned()
                };
                Ok((
                    text,
                    Observation::FileRead {
                        path: path.to_owned(),
                        content,
                    },
                ))
            },
        )
    }

    pub fn entries(&self, path: &str) -> Result<Result<Vec<(String, bool)>, FileError>, Fault> {
        self.read_with(
            &Action::List {
                path: path.to_owned(),
            },
            path,
            |resolved| {
                let entries = self.files.entries(resolved)?;
                let count = entries.len();
                Ok((
                    entries,
                    Observation::Listed {
                        path: path.to_owned(),
                        count,
                    },
                ))
            },
        )
    }

    /// The host's own look for manifests. Nothing of it reaches a plugin, so it is no step.
    pub fn scan(&self, path: &str) -> Vec<(String, bool)> {
        self.files
            .resolve(path)
            .and_then(|resolved| self.files.entries(&resolved))
            .unwrap_or_default()
    }

    pub fn paths(&self, glob: &str, limit: usize) -> Result<Vec<String>, Fault> {
        self.perform(
            &Action::List {
                path: glob.to_owned(),
            },
            || {
                let paths = context::paths(&self.scope, glob, limit)
                    .map_err(|error| search_fault(&error))?;
                let count = paths.len();
                Ok((
                    paths,
                    Observation::Listed {
                        path: glob.to_owned(),
                        count,
                    },
                ))
            },
        )
    }

    pub fn search(
        &self,
        pattern: &str,
        glob: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Excerpt>, Fault> {
        let action = Action::Search {
            query: pattern.to_owned(),
            globs: glob.map(|glob| vec![glob.to_owned()]),
        };
        self.perform(&action, || {
            let found = context::search(&self.scope, pattern, glob, limit)
                .map_err(|error| search_fault(&error))?;
            let observation = search_result(pattern, &found, |excerpt| &excerpt.text);
            Ok((found, observation))
        })
    }

    /// Starts the walk for [`Self::relevant`], so that it overlaps with the checks.
    pub fn begin_survey(&self, goal: &str) {
        let (scope, text) = (self.scope.clone(), goal.to_owned());
        let walk = thread::Builder::new().spawn(move || Survey::new(&scope, &text));
        *lock(&self.survey) = walk.ok().map(|walk| (goal.to_owned(), walk));
    }

    pub fn relevant(
        &self,
        goal: &str,
        failures: &str,
        named: &[String],
        budget_bytes: usize,
    ) -> Result<Selection, Fault> {
        self.perform(
            &Action::Search {
                query: goal.to_owned(),
                globs: self.scope.globs.clone(),
            },
            || {
                // Used once: by the next call, a patch may have added files.
                let begun = lock(&self.survey).take();
                let survey = match begun.filter(|(surveyed, _)| surveyed == goal) {
                    Some((_, walk)) => walk
                        .join()
                        .unwrap_or_else(|_| Err(anyhow!("the search for code failed"))),
                    None => Survey::new(&self.scope, goal),
                };
                let survey = survey.map_err(|error| search_fault(&error))?;
                let selection = survey.select(failures, named, budget_bytes);

                let observation =
                    search_result(goal, &selection.excerpts, |excerpt| &excerpt.reason);
                Ok((selection, observation))
            },
        )
    }

    /// The repository's AGENTS.md files.
    pub fn instructions(&self) -> String {
        context::instructions(&self.scope)
    }

    fn read_with<T>(
        &self,
        action: &Action,
        path: &str,
        read: impl FnOnce(&Resolved) -> Result<(T, Observation), FileError>,
    ) -> Result<Result<T, FileError>, Fault> {
        self.perform(action, || {
            match self
                .files
                .resolve(path)
                .and_then(|resolved| read(&resolved))
            {
                Ok((value, observation)) => Ok((Ok(value), observation)),
                Err(FileError::Outside) => Err(Fault::PathOutsideWorkspace {
                    path: path.to_owned(),
                    cwd: self.workspace().root.display().to_string(),
                }),
                Err(error @ (FileError::Secret | FileError::Git)) => {
                    Err(self.deny(action, format!("{path} {error}")))
                }
                Err(error) => {
                    let exists = !matches!(error, FileError::NotFound);
                    Ok((
                        Err(error),
                        Observation::Exists {
                            path: path.to_owned(),
                            exists,
                        },
                    ))
                }
            }
        })
    }
}

fn search_result(
    query: &str,
    excerpts: &[Excerpt],
    text: impl Fn(&Excerpt) -> &String,
) -> Observation {
    let to_match = |excerpt: &Excerpt| Match {
        path: excerpt.path.clone(),
        line: excerpt.first_line,
        text: text(excerpt).clone(),
    };
    Observation::SearchResult {
        query: query.to_owned(),
        matches: excerpts.iter().map(to_match).collect(),
    }
}

fn search_fault(error: &anyhow::Error) -> Fault {
    Fault::File {
        operation: "searchText",
        cause: format!("{error:#}"),
    }
}
