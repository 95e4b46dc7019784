//! A copy of git's ignore rules for a whole tree, which later changes to the files do not affect.

use std::sync::OnceLock;

use bstr::ByteSlice;
use gix_glob::Pattern;
use gix_glob::pattern::Case;
use gix_glob::wildmatch::Mode;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Repository, read_text_file};

/// The rules by folder. Paths are relative to the tree's root, which is the empty path.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct IgnoreRules(FxHashMap<Vec<u8>, FolderRules>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct FolderRules {
    /// The contents of the folder's ignore files, weakest first.
    files: Vec<Vec<u8>>,
    /// Whether the folder is a checkout, to which the rules of parent folders do not apply.
    is_checkout: bool,
    folds_case: bool,
    #[serde(skip)]
    patterns: OnceLock<Vec<Pattern>>,
}

impl IgnoreRules {
    /// Adds the user's global excludes and `info/exclude`. Call it before adding the folder's own
    /// file.
    pub fn add_checkout(&mut self, folder: &[u8], repository: &Repository) {
        let layout = &repository.layout;
        let rules = FolderRules {
            files: layout
                .excludes
                .iter()
                .map(|path| read_text_file(path))
                .collect(),
            is_checkout: true,
            folds_case: layout.folds_case,
            patterns: OnceLock::new(),
        };
        self.0.insert(folder.into(), rules);
    }

    /// Adds the content of a folder's `.gitignore`.
    pub fn add_file(&mut self, folder: &[u8], text: Vec<u8>) {
        let folds_case = self.above(folder).any(|(.., above)| above.folds_case);
        let rules = self.0.entry(folder.into()).or_insert_with(|| FolderRules {
            folds_case,
            ..FolderRules::default()
        });
        rules.files.push(text);
        rules.patterns.take();
    }

    /// The folder of the innermost checkout that holds `path`, and the path from there.
    pub fn checkout_of<'p>(&self, path: &'p [u8]) -> (&'p [u8], &'p [u8]) {
        let checkout = self
            .above(path)
            .last()
            .filter(|(.., rules)| rules.is_checkout);
        checkout.map_or((b"", path), |(folder, inner, _)| (folder, inner))
    }

    /// Whether git would ignore `path`. `repository` is that of [`Self::checkout_of`].
    pub fn ignores(&self, path: &[u8], is_folder: bool, repository: &Repository) -> bool {
        let (_, inner) = self.checkout_of(path);
        let start = path.len() - inner.len();
        let is_in_ignored_folder =
            || memchr::memchr_iter(b'/', inner).any(|end| self.matches(&path[..start + end], true));
        !repository.tracks(inner, is_folder)
            && (self.matches(path, is_folder) || is_in_ignored_folder())
    }

    fn matches(&self, path: &[u8], is_folder: bool) -> bool {
        let deciding = self.above(path).find_map(|(_, inner, rules)| {
            let mut patterns = rules.patterns().iter().rev();
            patterns.find(|pattern| fits(pattern, inner, is_folder, rules.folds_case))
        });
        deciding.is_some_and(|pattern| !pattern.is_negative())
    }

    /// The folders with rules above `path`, nearest first and ending with its checkout, each with
    /// the path from there.
    fn above<'p>(
        &self,
        path: &'p [u8],
    ) -> impl Iterator<Item = (&'p [u8], &'p [u8], &FolderRules)> {
        let splits = memchr::memrchr_iter(b'/', path).map(|at| (&path[..at], &path[at + 1..]));
        let mut is_inside = true;
        splits
            .chain([(&b""[..], path)])
            .filter_map(|(folder, inner)| Some((folder, inner, self.0.get(folder)?)))
            .take_while(move |(.., rules)| std::mem::replace(&mut is_inside, !rules.is_checkout))
    }
}

impl FolderRules {
    fn patterns(&self) -> &[Pattern] {
        self.patterns.get_or_init(|| {
            let lines = self
                .files
                .iter()
                .flat_map(|text| gix_ignore::parse(text, false));
            lines.map(|(pattern, ..)| pattern).collect()
        })
    }
}

/// Whether the pattern matches `path`, which is relative to the folder of the pattern's file.
pub(super) fn fits(pattern: &Pattern, path: &[u8], is_folder: bool, folds_case: bool) -> bool {
    pattern.matches_repo_relative_path(
        path.as_bstr(),
        memchr::memrchr(b'/', path).map(|at| at + 1),
        Some(is_folder),
        if folds_case {
            Case::Fold
        } else {
            Case::Sensitive
        },
        Mode::NO_MATCH_SLASH_LITERAL,
    )
}
