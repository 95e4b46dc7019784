//! The repository's files, reached one folder at a time and never through a link.

mod writing;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::{self as sys, AtFlags, FileType, OFlags};
use rustix::io::Errno;

pub use writing::{changed_meanwhile, is_staged};

use super::version::{EntryKind, FILE_LIMIT, FileMode, RawPath, Version};
use crate::base::stored::sha256;
use crate::effects::tree::spelling::Spellings;

const UNFOLLOWED: OFlags = OFlags::RDONLY
    .union(OFlags::NOFOLLOW)
    .union(OFlags::CLOEXEC);
const FOLDER: OFlags = UNFOLLOWED.union(OFlags::DIRECTORY);

pub struct Disk {
    root: OwnedFd,
    pub path: std::path::PathBuf,
}

/// Paths that only lead to a file which is spelled in another case, each with that file's path.
pub type Aliases = BTreeMap<Vec<u8>, Vec<u8>>;

pub enum DiskEntry {
    Nothing,
    /// The path exists, with a file's bytes or a link's target.
    Present(Version, Vec<u8>),
    /// A device or a pipe, or a file that is too large or may not be read.
    Other,
}

impl Disk {
    pub fn open(repository: &Path) -> Result<Self> {
        let root = File::open(repository);
        let root = root.with_context(|| format!("cannot open {}", repository.display()))?;
        Ok(Self {
            root: root.into(),
            path: repository.to_owned(),
        })
    }

    /// A path below a link or a file counts as absent.
    pub fn read(&self, path: &RawPath) -> Result<DiskEntry> {
        match self
            .parent(&path.0, false)
            .and_then(|(folder, name)| read_in(&folder, name))
        {
            Err(error) => match Errno::from_io_error(&error) {
                Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(DiskEntry::Nothing),
                Some(Errno::ACCESS) => Ok(DiskEntry::Other),
                _ => Err(error).with_context(|| format!("cannot read {path}")),
            },
            Ok(found) => Ok(found),
        }
    }

    /// Those of `paths` that lead to the file of another of them.
    pub fn aliases_among<'p>(&self, paths: impl Iterator<Item = &'p RawPath>) -> Aliases {
        Spellings::below(&self.path).aliases(paths.map(|path| &path.0[..]))
    }

    /// Like [`Self::read`], but an alias counts as absent, as it would be where case matters.
    pub fn read_unless_alias(&self, path: &RawPath, aliases: &Aliases) -> Result<DiskEntry> {
        if aliases.contains_key(&path.0) {
            return Ok(DiskEntry::Nothing);
        }
        self.read(path)
    }

    /// Whether a link or a file stands at `path`.
    pub fn is_no_folder(&self, path: &[u8]) -> bool {
        self.folder(path, false).is_err_and(|error| {
            matches!(
                Errno::from_io_error(&error),
                Some(Errno::NOTDIR | Errno::LOOP)
            )
        })
    }

    pub fn is_missing(&self, folder: &[u8]) -> bool {
        self.folder(folder, false)
            .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    /// The paths in a folder, apart from what is staged there.
    pub fn children(&self, folder: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        let mut children = Vec::new();
        for entry in sys::Dir::new(self.folder(folder, false)?)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if !matches!(name, b"." | b"..") && !is_staged(name) {
                children.push([folder, name].join(&b'/'));
            }
        }
        Ok(children)
    }

    fn parent<'p>(&self, path: &'p [u8], creates: bool) -> io::Result<(OwnedFd, &'p [u8])> {
        let start = memchr::memrchr(b'/', path).map_or(0, |at| at + 1);
        Ok((self.folder(&path[..start], creates)?, &path[start..]))
    }

    fn folder(&self, path: &[u8], creates: bool) -> io::Result<OwnedFd> {
        let mut folder = self.root.try_clone()?;
        for name in path
            .split(|&byte| byte == b'/')
            .filter(|name| !name.is_empty())
        {
            let open = || sys::openat(&folder, name, FOLDER, sys::Mode::empty());
            folder = match open() {
                Err(Errno::NOENT) if creates => match sys::mkdirat(&folder, name, bits(0o777)) {
                    Ok(()) | Err(Errno::EXIST) => open(),
                    Err(error) => Err(error),
                },
                opened => opened,
            }?;
        }
        Ok(folder)
    }
}

#[allow(clippy::unnecessary_cast, reason = "a mode has 16 bits on macOS")]
fn read_in(folder: &OwnedFd, name: &[u8]) -> io::Result<DiskEntry> {
    let stat = sys::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
    let mut bytes = Vec::new();
    let kind = match FileType::from_raw_mode(stat.st_mode) {
        FileType::Directory => EntryKind::Folder,
        FileType::Symlink => {
            bytes = sys::readlinkat(folder, name, bytes)?.into_bytes();
            EntryKind::Link
        }
        FileType::RegularFile if stat.st_size as u64 <= FILE_LIMIT => {
            let flags = UNFOLLOWED | OFlags::NONBLOCK;
            let file = File::from(sys::openat(folder, name, flags, sys::Mode::empty())?);
            bytes.reserve(stat.st_size as usize + 1);
            file.take(FILE_LIMIT + 1).read_to_end(&mut bytes)?;
            EntryKind::File
        }
        _ => return Ok(DiskEntry::Other),
    };
    let version = Version {
        kind,
        sha256: match kind {
            EntryKind::Folder => String::new(),
            _ => sha256(&bytes),
        },
        size: bytes.len() as u64,
        mode: FileMode::Exact(stat.st_mode as u32 & 0o7777),
        owner: Some((stat.st_uid, stat.st_gid)),
    };
    Ok(DiskEntry::Present(version, bytes))
}

fn bits(mode: u32) -> sys::Mode {
    sys::Mode::from_raw_mode(mode as sys::RawMode)
}
