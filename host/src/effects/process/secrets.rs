//! Finds the repository's secret files, ignored ones too, and what a command sees in their place.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustix::fs::{AtFlags, statat};
use tempfile::NamedTempFile;

use crate::base::decoding::read_regular_file;
use crate::base::lock;
use crate::base::stored::sha256;
use crate::effects::git::Repository;
use crate::effects::platform::{Cover, SandboxPaths};
use crate::effects::secret_files::is_secret;

/// Installed packages and build output hold none of the project's secrets, and need their own
/// certificates. Their folders have these names, or hold one of these marker files.
const FOREIGN_NAMES: [&str; 3] = [".git", "node_modules", "site-packages"];
const FOREIGN_MARKS: [&str; 2] = ["CACHEDIR.TAG", "conda-meta"];
/// Some file systems keep times this coarsely, so a change within this interval may not show in a
/// folder's time.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);

/// Remembers each folder, so that a later search reads only those that have changed.
#[derive(Debug, Default)]
pub struct SecretFiles {
    /// Files that are secret whatever their names, and wherever they lie.
    named: Vec<PathBuf>,
    listings: Mutex<HashMap<PathBuf, FolderListing>>,
}

#[derive(Debug, Default)]
struct FolderListing {
    /// The folder's inode and time of change; `None` if it was read too soon after that.
    stamp: Option<(u64, i64, i64)>,
    folders: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
}

/// The files that stand in for secret ones. They must outlive the command.
pub(super) type StandIns = Vec<NamedTempFile>;

impl SecretFiles {
    pub fn new(named: Vec<PathBuf>) -> Self {
        Self {
            named,
            listings: Mutex::default(),
        }
    }

    /// Covers the secret files for a command that may write to git. Git would commit a stand-in, so there
    /// is none. A file that git has just as it is stays open, since `git show` prints it anyway.
    pub(super) fn cover_from_git(&self, allowed: &mut SandboxPaths) {
        let index = LazyCell::new(|| Repository::open(&allowed.repository));
        let is_in_git = |file: &Path| {
            let path = file
                .strip_prefix(&allowed.repository)
                .ok()?
                .as_os_str()
                .as_bytes();
            let bytes = index
                .tracks(path, false)
                .then(|| read_regular_file(file))??;
            Some(index.has_staged(path, &sha256(&bytes)))
        };
        let files = self.find(&allowed.repository).into_iter();
        let hidden = files.filter(|file| is_in_git(file) != Some(true));
        allowed.covers.extend(hidden.map(|file| Cover {
            file,
            stand_in: None,
        }));
    }

    /// Adds a cover for each secret file to `allowed`.
    pub(super) fn cover(&self, allowed: &mut SandboxPaths) -> io::Result<StandIns> {
        let mut stand_ins = StandIns::new();
        let mut stand_in = |bytes: &[u8], modified| {
            let mut file = NamedTempFile::new()?;
            file.write_all(bytes)?;
            file.as_file().set_modified(modified)?;
            let path = file.path().to_owned();
            stand_ins.push(file);
            io::Result::Ok(Some(path))
        };
        for file in self.find(&allowed.repository) {
            let settings = file.ends_with(".npmrc").then(|| read_regular_file(&file));
            let stand_in = match settings.flatten() {
                Some(text) => {
                    let harmless = without_credentials(&String::from_utf8_lossy(&text));
                    stand_in(harmless.as_bytes(), SystemTime::now())?
                }
                None => None,
            };
            allowed.covers.push(Cover { file, stand_in });
        }

        // Otherwise `git diff` would stop at a covered file that it tracks.
        let covered: Vec<_> = (allowed.covers.iter())
            .filter_map(|cover| cover.file.strip_prefix(&allowed.repository).ok())
            .map(|path| path.as_os_str().as_bytes())
            .collect();
        if !covered.is_empty()
            && let Some(index) = Repository::open(&allowed.repository).into_index_blind_to(&covered)
            && (allowed.read_only.iter()).any(|git| index.path.starts_with(git))
        {
            allowed.covers.push(Cover {
                stand_in: stand_in(&index.bytes, index.modified)?,
                file: index.path,
            });
        }
        Ok(stand_ins)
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
            let (mut known, mut pending) =
                (std::mem::take(&mut *listings), vec![repository.to_owned()]);
            while let Some(folder) = pending.pop() {
                let kept = known.remove(&folder).filter(|it| is_current(&folder, it));
                let listing = kept.unwrap_or_else(|| FolderListing {
                    stamp: stamp(&folder),
                    ..list(&folder, repository)
                });
                pending.extend_from_slice(&listing.folders);
                listings.insert(folder, listing);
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

fn list(folder: &Path, repository: &Path) -> FolderListing {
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
        }
    }
    listing
}

/// An `.npmrc` without the credentials that are written out in it. An install needs the rest: the
/// registries, the layout of `node_modules`, and credentials that only name a variable.
fn without_credentials(settings: &str) -> String {
    const CREDENTIAL_WORDS: [&str; 6] = ["auth", "token", "password", "secret", "key", "otp"];
    let is_harmless = |line: &&str| {
        let Some((key, value)) = line.split_once('=') else {
            return false;
        };
        let name = key.rsplit(':').next().unwrap_or(key).to_ascii_lowercase();
        let value = value.trim().trim_matches(['"', '\'']);
        let variable = value
            .strip_prefix("${")
            .and_then(|rest| rest.strip_suffix('}'));
        let names_variable = variable.is_some_and(|name| !name.contains([':', '-', '}']));
        let has_login = value.contains("://") && value.contains('@');
        let is_credential = has_login || CREDENTIAL_WORDS.iter().any(|word| name.contains(word));
        !key.trim_start().starts_with(['#', ';'])
            && (!is_credential || names_variable || ["true", "false"].contains(&value))
    };
    let lines = settings.trim_start_matches('\u{feff}').lines();
    lines
        .filter(is_harmless)
        .flat_map(|line| [line, "\n"])
        .collect()
}
