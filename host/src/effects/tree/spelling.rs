//! File names that differ only by case.
//!
//! On macOS and on Windows' drives under WSL, `readme` opens the file that its folder lists as
//! `README`. Without care, a rename from one to the other would read as a new file, and taking that
//! back would delete the only copy.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Finds how paths are spelled on disk. It lists each folder once, so it must not outlast a write.
pub struct Spellings<'a> {
    root: &'a Path,
    /// Each folder's names, by their folded form.
    listings: HashMap<PathBuf, HashMap<Vec<u8>, Vec<OsString>>>,
}

impl<'a> Spellings<'a> {
    pub fn below(root: &'a Path) -> Self {
        Self {
            root,
            listings: HashMap::new(),
        }
    }

    /// `path`, with each name that exists spelled as its folder lists it.
    pub fn on_disk(&mut self, path: &Path) -> PathBuf {
        // Where case matters, this one look spares all listing.
        let first = path.iter().next().map(in_other_case);
        if !first.is_some_and(|name| exists(&self.root.join(name))) {
            return path.to_owned();
        }
        let mut spelled = PathBuf::new();
        for name in path {
            let listed = self.listed_name(self.root.join(&spelled), name);
            spelled.push(listed.as_deref().unwrap_or(name));
        }
        spelled
    }

    /// Those of `paths` that lead to the file of another of them, each with that other path.
    pub fn aliases<'p>(
        mut self,
        paths: impl Iterator<Item = &'p [u8]>,
    ) -> BTreeMap<Vec<u8>, Vec<u8>> {
        let mut groups = HashMap::<_, HashSet<_>>::new();
        for path in paths {
            groups.entry(folded(path)).or_default().insert(path);
        }
        let mut aliases = BTreeMap::new();
        for group in groups.values().filter(|group| group.len() > 1) {
            for path in group {
                let real = self.on_disk(OsStr::from_bytes(path).as_ref());
                let real = real.into_os_string().into_vec();
                if real != *path && group.contains(&real[..]) {
                    aliases.insert(path.to_vec(), real);
                }
            }
        }
        aliases
    }

    fn listed_name(&mut self, folder: PathBuf, name: &OsStr) -> Option<OsString> {
        if !exists(&folder.join(name)) {
            return None;
        }
        let listing = self.listings.entry(folder).or_insert_with_key(|folder| {
            let mut listing = HashMap::<_, Vec<_>>::new();
            for name in names_in(folder) {
                listing
                    .entry(folded(name.as_bytes()))
                    .or_default()
                    .push(name);
            }
            listing
        });
        match &listing.get(&folded(name.as_bytes()))?[..] {
            [only] => Some(only.clone()),
            _ => None,
        }
    }
}

/// Whether the file system of `folder` ignores case, as far as the names in it can show that.
pub fn ignores_case(folder: &Path) -> bool {
    let has_letter = |name: &OsString| name.as_bytes().iter().any(u8::is_ascii_alphabetic);
    names_in(folder)
        .find(has_letter)
        .is_some_and(|name| Spellings::below(folder).on_disk(in_other_case(&name).as_ref()) == name)
}

/// The form that all spellings of a path share.
fn folded(path: &[u8]) -> Vec<u8> {
    match str::from_utf8(path) {
        Ok(text) if !text.is_ascii() => text.to_uppercase().to_lowercase().into_bytes(),
        _ => path.to_ascii_lowercase(),
    }
}

fn in_other_case(name: &OsStr) -> OsString {
    let upper = name.to_ascii_uppercase();
    if upper == name {
        name.to_ascii_lowercase()
    } else {
        upper
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = OsString> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name())
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
