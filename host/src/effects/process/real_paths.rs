//! Canonical forms of the hundred or so paths that a sandbox is made from before each command.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Looks at each folder once, where `canonicalize` would look again for every path below it. It
/// knows one moment only, so it must not outlive the preparation of one command.
#[derive(Default)]
pub(super) struct RealPaths(HashMap<OsString, Option<PathBuf>>);

impl RealPaths {
    /// The canonical form of those paths that exist.
    pub(super) fn existing(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
        (paths.into_iter().filter_map(|path| self.of(&path))).collect()
    }

    /// `None` for a path that does not exist.
    pub(super) fn of(&mut self, path: &Path) -> Option<PathBuf> {
        if let Some(known) = self.0.get(path.as_os_str()) {
            return known.clone();
        }
        let real = self.look_up(path);
        self.0.insert(path.into(), real.clone());
        real
    }

    fn look_up(&mut self, path: &Path) -> Option<PathBuf> {
        let Some((folder, name)) =
            (path.parent().zip(path.file_name())).filter(|_| path.has_root())
        else {
            return path.canonicalize().ok();
        };
        let entry = self.of(folder)?.join(name);
        if entry.symlink_metadata().ok()?.is_symlink() {
            entry.canonicalize().ok()
        } else {
            Some(entry)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn every_way_through_links_ends_where_the_system_says() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("a/b")).unwrap();
        fs::write(root.path().join("a/file"), "").unwrap();
        for (link, target) in [
            ("deep", "a/b".into()),
            ("a/top", root.path().to_owned()),
            ("a/b/file", "../file".into()),
            ("dangling", "nowhere".into()),
            ("loop", "loop".into()),
        ] {
            symlink::<PathBuf, _>(target, root.path().join(link)).unwrap();
        }
        let names = ["a", "b", "file", "deep", "top", "dangling", "loop", ".."];
        let (mut real, mut paths) = (RealPaths::default(), vec![root.path().to_owned()]);
        for _ in 0..4 {
            paths = Vec::from_iter(paths.iter().flat_map(|up| names.map(|name| up.join(name))));
            for path in &paths {
                assert_eq!(real.of(path), path.canonicalize().ok(), "{path:?}");
            }
        }
        let target = root.path().join("a/b").canonicalize().unwrap();
        for spelling in ["deep/", "deep/.", "./deep//"] {
            let path = root.path().join(spelling);
            assert_eq!(real.of(&path).as_ref(), Some(&target), "{spelling}");
        }
    }
}
