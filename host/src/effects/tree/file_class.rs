//! Sorts the repository's paths by what undo does about them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::journal::is_staged;
use super::root::{Root, child, name_of, parent_of};
use crate::effects::git::{IgnoreRules, Repository, read_text_file};
use crate::stacks;

/// Restoring part of a version control store would corrupt it.
const VERSION_CONTROL: [&[u8]; 3] = [b".hg", b".jj", b".svn"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileClass {
    /// Git tracks the path, or would.
    Source,
    /// Git ignores the path and no tool can make it again, as with `.env` or a local database. Undo
    /// covers it, but it is no part of a run's diff.
    Ignored,
    /// Dependencies, build output and caches.
    Reproducible,
    /// Version control stores, and our own files.
    Excluded,
}

impl FileClass {
    /// The class of a path whose folder undo covers. A folder's marker files are left to the caller.
    pub fn of(
        path: &[u8],
        is_folder: bool,
        root: &Root,
        rules: &IgnoreRules,
        repository: &Repository,
    ) -> Self {
        let (name, (_, inner)) = (name_of(path), rules.checkout_of(path));
        if name == b".git" || is_staged(name) || root.own_state.as_deref() == Some(path) {
            return Self::Excluded;
        }
        if repository.tracks(inner, is_folder) {
            return Self::Source;
        }
        let is_among =
            |list| is_folder && stacks::each(list).any(|it: &&str| it.as_bytes() == name);
        let is_output =
            || stacks::each(|it| it.output_files).any(|end| name.ends_with(end.as_bytes()));
        if VERSION_CONTROL.contains(&name) {
            Self::Excluded
        } else if is_among(|it| it.dependency_folders) {
            Self::Reproducible
        } else if !rules.ignores(path, is_folder, repository) {
            Self::Source
        } else if is_among(|it| it.output_folders) || is_output() {
            Self::Reproducible
        } else {
            Self::Ignored
        }
    }

    pub fn is_covered(self) -> bool {
        matches!(self, Self::Source | Self::Ignored)
    }
}

/// Whether a file of this name marks its folder as a cache or an environment.
pub fn is_dependency_marker(name: &[u8]) -> bool {
    stacks::each(|it| it.dependency_markers).any(|marker| marker.as_bytes() == name)
}

/// Whether the path is code of an installed package, and not of a cache beside those.
pub fn is_source_of_dependency(path: &[u8]) -> bool {
    let path = String::from_utf8_lossy(path);
    let inner = stacks::each(|it| it.installed_folders)
        .filter_map(|name| path.rsplit_once(&format!("{name}/")))
        .next();
    let extension = path.rsplit('.').next().unwrap_or_default();
    inner.is_some_and(|(_, inner)| !inner.starts_with('.'))
        && stacks::lists(|it| it.source_extensions, extension)
}

/// Classifies single paths. It reads a folder's rules when it is first asked about a path in that
/// folder, which is before a command can have changed them.
pub struct Classifier<'a> {
    root: Cow<'a, Root>,
    rules: IgnoreRules,
    checkouts: BTreeMap<Vec<u8>, Repository>,
    folders: HashMap<Vec<u8>, FileClass>,
}

impl<'a> Classifier<'a> {
    pub fn new(root: Cow<'a, Root>) -> Self {
        Self {
            root,
            rules: IgnoreRules::default(),
            checkouts: BTreeMap::new(),
            folders: HashMap::new(),
        }
    }

    pub fn classify(&mut self, path: &[u8], is_folder: bool) -> FileClass {
        // This spares git's own writes the reading of the index.
        if path.split(|&byte| byte == b'/').any(|name| name == b".git") {
            return FileClass::Excluded;
        }
        if is_folder {
            self.folder(path)
        } else {
            self.within_parent(path, false)
        }
    }

    /// Call it for a file that has been classified.
    pub fn is_tracked(&self, path: &[u8]) -> bool {
        self.checkout_of(path)
            .tracks(self.rules.checkout_of(path).1, false)
    }

    /// Notes that a marker file is about to make `folder` a cache or an environment.
    pub fn mark(&mut self, folder: &[u8]) {
        if self.is_untracked(folder) {
            let inside = child(folder, b"");
            self.folders.retain(|path, _| !path.starts_with(&inside));
            self.folders.insert(folder.into(), FileClass::Reproducible);
        }
    }

    fn within_parent(&mut self, path: &[u8], is_folder: bool) -> FileClass {
        match self.folder(parent_of(path)) {
            class if !class.is_covered() => class,
            _ => FileClass::of(
                path,
                is_folder,
                &self.root,
                &self.rules,
                self.checkout_of(path),
            ),
        }
    }

    fn folder(&mut self, path: &[u8]) -> FileClass {
        if let Some(&class) = self.folders.get(path) {
            return class;
        }
        let mut class = if path.is_empty() {
            FileClass::Source
        } else {
            self.within_parent(path, true)
        };
        let has = |name: &str| self.root.stat(&child(path, name.as_bytes())).ok();
        if class.is_covered()
            && stacks::each(|it| it.dependency_markers).any(|it| has(it).is_some())
            && self.is_untracked(path)
        {
            class = FileClass::Reproducible;
        }
        if class.is_covered() {
            // Git does not follow a link to its ignore file.
            let has_rules = has(".gitignore").is_some_and(|stat| stat.is_file());
            if path.is_empty() || has(".git").is_some() {
                let repository = Repository::open(&self.root.absolute(path));
                if path.is_empty() || repository.is_checkout() {
                    self.rules.add_checkout(path, &repository);
                    self.checkouts.insert(path.into(), repository);
                }
            }
            if has_rules {
                self.rules.add_file(
                    path,
                    read_text_file(&self.root.absolute(&child(path, b".gitignore"))),
                );
            }
        }
        self.folders.insert(path.into(), class);
        class
    }

    fn is_untracked(&self, folder: &[u8]) -> bool {
        !folder.is_empty()
            && !self
                .checkout_of(folder)
                .tracks(self.rules.checkout_of(folder).1, true)
    }

    /// The root has been classified by now, so there is always a checkout.
    fn checkout_of(&self, path: &[u8]) -> &Repository {
        &self.checkouts[self.rules.checkout_of(path).0]
    }
}
