//! The ignore rules for searches: git's, and those of `.ignore` files.

use std::collections::HashMap;
use std::fs::FileType;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::base::decoding::decode;
use crate::effects::git::{IgnoreRules, Repository, read_text_file};

/// The rules of the folders that a walk has entered.
#[derive(Default)]
pub struct SearchIgnores {
    of_git: IgnoreRules,
    checkouts: HashMap<Vec<u8>, Repository>,
    /// Each `.ignore` file with its folder, outermost first. They take precedence over git's rules.
    for_search: Vec<(String, Gitignore)>,
}

impl SearchIgnores {
    /// Reads a folder's rules, and says for each of its children whether it is ignored. `folder` is
    /// empty or ends in `/`. If the folder `is_ignored` itself, the rules above it no longer count.
    pub fn enter(
        &mut self,
        root: &Path,
        folder: &str,
        is_ignored: bool,
        children: &[(String, FileType)],
    ) -> Vec<bool> {
        let key = folder.trim_end_matches('/').as_bytes();
        let child = |wanted: &str| children.iter().find(|(name, _)| name == wanted);
        let starts_afresh = folder.is_empty() || is_ignored;
        if starts_afresh || child(".git").is_some() {
            let repository = Repository::open(&root.join(folder));
            if starts_afresh || repository.is_checkout() {
                self.of_git.add_checkout(key, &repository);
                self.checkouts.insert(key.into(), repository);
            }
        }
        let text = |wanted: &str| {
            let (name, _) = child(wanted).filter(|(_, kind)| kind.is_file())?;
            Some(read_text_file(&root.join(folder).join(name)))
        };
        if let Some(text) = text(".gitignore") {
            self.of_git.add_file(key, text);
        }
        if let Some(text) = text(".ignore") {
            self.for_search.push((folder.to_owned(), matcher(&text)));
        }
        let is_ignored = |(name, kind): &(String, FileType)| {
            self.ignores(&[folder, name].concat(), kind.is_dir())
        };
        children.iter().map(is_ignored).collect()
    }

    fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let for_search = self.for_search.iter().rev().find_map(|(folder, rules)| {
            let found = rules.matched(path.strip_prefix(folder)?, is_folder);
            (!found.is_none()).then(|| found.is_ignore())
        });
        for_search.unwrap_or_else(|| {
            let (checkout, _) = self.of_git.checkout_of(path.as_bytes());
            self.of_git
                .ignores(path.as_bytes(), is_folder, &self.checkouts[checkout])
        })
    }
}

fn matcher(text: &[u8]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in decode(text).unwrap_or_default().lines() {
        // Git skips a malformed pattern too.
        builder.add_line(None, line).ok();
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
