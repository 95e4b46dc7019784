//! Finds the repository's secret files, ignored ones too.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustix::fs::{AtFlags, statat};

use super::secret_values::values_in;
use crate::base::{CONFIG_NAMES, decoding, lock};
use crate::config::PathRules;
use crate::effects::git::Repository;
use crate::effects::secret_files::{is_key_name, is_secret};

/// The folders whose committed keys and passwords were made up for tests.
const TEST_FOLDERS: [&str; 8] = [
    "test",
    "tests",
    "__tests__",
    "spec",
    "fixtures",
    "__fixtures__",
    "testdata",
    "e2e",
];
/// A larger file is no list of settings. Its secrets are still masked by their form.
const MAX_READ_BYTES: u64 = 1 << 20;
/// Installed packages and build output hold none of the project's secrets, and need their own
/// certificates. Their folders have these names, or hold one of these marker files.
const FOREIGN_NAMES: [&str; 3] = [".git", "node_modules", "site-packages"];
const FOREIGN_MARKS: [&str; 2] = ["CACHEDIR.TAG", "conda-meta"];
/// Some file systems keep times this coarsely, so a change within this interval may not show in a
/// folder's time.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);

/// Remembers each folder, so that a later search reads only those that have changed.
#[derive(Default)]
pub struct SecretFiles {
    /// Files that are secret whatever their names, and wherever they lie.
    named: Vec<PathBuf>,
    rules: Arc<PathRules>,
    listings: Mutex<HashMap<PathBuf, FolderListing>>,
}

#[derive(Debug, Default)]
struct FolderListing {
    /// The folder's inode and time of change; `None` if it was read too soon after that.
    stamp: Option<(u64, i64, i64)>,
    folders: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
    /// The files that a rule keeps from the model.
    hidden: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct SecretFile {
    pub(super) path: PathBuf,
    pub(super) kind: SecretKind,
}

/// How a model's command sees a file.
#[derive(Clone, PartialEq)]
pub(super) enum SecretKind {
    /// As it is. The values are masked in what the command prints.
    Values,
    /// Without its logins.
    Logins,
    /// As it is, but it cannot be changed. This is our own config.
    Settings,
    /// Not at all.
    Key,
    /// Not at all, because of one of the user's rules.
    Denied,
}

impl SecretFiles {
    pub fn new(named: Vec<PathBuf>) -> Self {
        Self {
            named,
            rules: Arc::default(),
            listings: Mutex::default(),
        }
    }

    pub fn with_rules(self, rules: Arc<PathRules>) -> Self {
        Self { rules, ..self }
    }

    /// The files that a rule keeps from the model, as [`Self::read`] last found them.
    pub fn hidden(&self) -> Vec<SecretFile> {
        let listings = lock(&self.listings);
        listings
            .values()
            .flat_map(|it| &it.hidden)
            .map(|path| SecretFile {
                path: path.clone(),
                kind: SecretKind::Denied,
            })
            .collect()
    }

    /// The secret files, and the names and values in them.
    pub fn read(&self, repository: &Path) -> (Vec<SecretFile>, Vec<(String, String)>) {
        let index = LazyCell::new(|| Repository::open(repository));
        let (mut files, mut values) = (Vec::new(), Vec::new());
        for path in self.find(repository) {
            let inner = path.strip_prefix(repository).unwrap_or(&path);
            let is_for_tests = inner
                .iter()
                .any(|part| TEST_FOLDERS.iter().any(|name| part == *name));
            if is_for_tests && index.tracks(inner.as_os_str().as_bytes(), false) {
                continue;
            }
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let text = decoding::read_bytes(&path, MAX_READ_BYTES)
                .ok()
                .and_then(|bytes| decoding::decode(&bytes));
            let is_ours = self.named.contains(&path) && !name.starts_with(".env");
            let kind = match text.as_deref() {
                _ if is_ours && (CONFIG_NAMES.contains(&&*name) || name.ends_with(".json")) => {
                    SecretKind::Settings
                }
                // A certificate is public.
                Some(text) if name.ends_with(".pem") && !text.contains("PRIVATE KEY") => continue,
                _ if is_ours || is_key_name(&inner.to_string_lossy()) => SecretKind::Key,
                _ if name == ".npmrc" => SecretKind::Logins,
                _ => SecretKind::Values,
            };
            if let Some(text) =
                text.filter(|_| !matches!(kind, SecretKind::Settings | SecretKind::Key))
            {
                // A mask would keep the model from a file of the project that a value only names.
                let is_path = |value: &str| value.contains('/') && repository.join(value).exists();
                values.extend(
                    values_in(&name, &text)
                        .into_iter()
                        .filter(|(_, value)| !is_path(value)),
                );
            }
            files.push(SecretFile { path, kind });
        }
        (files, values)
    }

    /// The secret files. For a link, its target is returned.
    fn find(&self, repository: &Path) -> BTreeSet<PathBuf> {
        let mut listings = lock(&self.listings);
        let top = File::open(repository).ok();
        let stamp = |folder: &Path| stamp(top.as_ref()?, folder, repository);
        let is_current = |folder: &Path, listing: &FolderListing| {
            listing.stamp.is_some() && listing.stamp == stamp(folder)
        };
        // This runs before each command, and in a large repository it is most of a step's time.
        let is_unchanged = listings.contains_key(repository)
            && (listings.par_iter()).all(|(folder, listing)| is_current(folder, listing));
        if !is_unchanged {
            let (mut known, mut level) =
                (std::mem::take(&mut *listings), vec![repository.to_owned()]);
            while !level.is_empty() {
                let earlier = Vec::from_iter(
                    level
                        .drain(..)
                        .map(|folder| (known.remove(&folder), folder)),
                );
                let read = |(earlier, folder): (Option<FolderListing>, PathBuf)| {
                    let listing =
                        earlier
                            .filter(|it| is_current(&folder, it))
                            .unwrap_or_else(|| FolderListing {
                                stamp: stamp(&folder),
                                ..list(&folder, repository, &self.rules)
                            });
                    (folder, listing)
                };
                for (folder, listing) in Vec::from_par_iter(earlier.into_par_iter().map(read)) {
                    level.extend_from_slice(&listing.folders);
                    listings.insert(folder, listing);
                }
            }
        }
        let found = listings
            .values()
            .flat_map(|it| &it.secrets)
            .chain(&self.named);
        let real = found.filter_map(|path| path.canonicalize().ok());
        real.filter(|path| path.is_file()).collect()
    }
}

/// `top` is the open `repository`. A path from there is quicker for the kernel to follow.
fn stamp(top: &File, folder: &Path, repository: &Path) -> Option<(u64, i64, i64)> {
    let inner = folder
        .as_os_str()
        .as_bytes()
        .strip_prefix(repository.as_os_str().as_bytes())?;
    let status = statat(top, [b"./", inner].concat(), AtFlags::SYMLINK_NOFOLLOW).ok()?;
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(status.st_ctime.try_into().ok()?);
    let is_settled = changed.elapsed().is_ok_and(|age| age > CLOCK_GRAIN);
    is_settled.then_some((status.st_ino, status.st_ctime, status.st_ctime_nsec as i64))
}

fn list(folder: &Path, repository: &Path, rules: &PathRules) -> FolderListing {
    let mut listing = FolderListing::default();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        let is_among = |names: &[&str]| names.iter().any(|known| name == *known);
        if is_among(&FOREIGN_MARKS) && folder != repository {
            return FolderListing::default();
        }
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            listing
                .folders
                .extend((!is_among(&FOREIGN_NAMES)).then_some(path));
        } else if is_secret(
            &path
                .strip_prefix(repository)
                .unwrap_or(&path)
                .to_string_lossy(),
        ) {
            listing.secrets.push(path);
        } else if entry.file_type().is_ok_and(|kind| kind.is_file())
            && rules
                .on_reading(path.strip_prefix(repository).unwrap_or(&path))
                .is_some()
        {
            listing.hidden.push(path);
        }
    }
    listing
}
