//! Reads what git knows of a folder: which paths are tracked or ignored, and which contents it holds.
//!
//! [`Repository`] only reads git's files, since a stranger's repository can name programs in its
//! config; [`Git`] starts git without those. Whatever is missing or broken reads as "git holds nothing".

mod blind_index;
mod conversions;
mod ignore_rules;
mod layout;
mod program;
mod state;
pub mod worktrees;

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;
use gix_hash::ObjectId;
use gix_index::entry::{Flags, Mode, Stat};
use gix_object::{Exists, Find};

pub use conversions::Conversions;
pub use ignore_rules::IgnoreRules;
pub use program::{Git, settings_as_variables};
pub use state::GitState;

use crate::base::stored::sha256;
use layout::Layout;

/// A checkout. Paths are relative to its folder.
pub struct Repository {
    layout: Layout,
    index: Option<gix_index::File>,
    index_time: Option<SystemTime>,
    objects: OnceCell<Option<gix_odb::HandleArc>>,
}

/// A file's entry in the index, whose blob is in the object store.
pub struct Staged {
    pub id: Vec<u8>,
    /// The file's status when git last read it, if any later change is sure to alter that status.
    pub stat: Option<Stat>,
}

impl Repository {
    /// A folder that is not a checkout opens too, and has only the user's own ignore rules.
    pub fn open(folder: &Path) -> Self {
        let layout = Layout::of(folder);
        let file = layout.index.metadata().ok().filter(|file| file.is_file());
        let index = file.as_ref().zip(layout.hash).and_then(|(file, hash)| {
            let options = gix_index::decode::Options {
                thread_limit: Some(1),
                alloc_limit_bytes: Some((file.len() as usize).saturating_mul(64).max(256 << 20)),
                ..Default::default()
            };
            // The checksum is skipped: a damaged entry matches no file, or names no object.
            gix_index::File::at(&layout.index, hash, true, options).ok()
        });
        Self {
            index,
            index_time: file.and_then(|file| file.modified().ok()),
            objects: OnceCell::new(),
            layout,
        }
    }

    /// The folder of the innermost checkout below `root` that holds `path`, and the path from it.
    pub fn around<'p>(root: &Path, path: &'p [u8]) -> (PathBuf, &'p [u8]) {
        let split = |at: usize| (root.join(OsStr::from_bytes(&path[..at])), &path[at + 1..]);
        let mut splits = memchr::memrchr_iter(b'/', path).map(split);
        let nested = splits.find(|(folder, _)| folder.join(".git").exists());
        nested.unwrap_or((root.into(), path))
    }

    pub fn is_checkout(&self) -> bool {
        self.layout.is_checkout
    }

    pub fn index_time(&self) -> Option<SystemTime> {
        self.index_time
    }

    /// The files that this value was read from, or would be if they existed.
    pub fn sources(&self) -> &[PathBuf] {
        &self.layout.sources
    }

    /// A folder is tracked when it is a submodule or holds a tracked file.
    pub fn tracks(&self, path: &[u8], is_folder: bool) -> bool {
        let Some(index) = &self.index else {
            return false;
        };
        let first_from = |start: &[u8]| {
            let entries = index.entries();
            let at = entries.partition_point(|entry| entry.path(index).as_bytes() < start);
            entries.get(at).map(|entry| entry.path(index).as_bytes())
        };
        let holds_one = || {
            let folder = [path, b"/"].concat();
            first_from(&folder).is_some_and(|first| first.starts_with(&folder))
        };
        (is_folder && holds_one()) || first_from(path) == Some(path)
    }

    /// The paths that the index names as repositories of their own.
    pub fn submodules(&self) -> Vec<PathBuf> {
        let paths = self.index.iter().flat_map(|index| {
            let links = index
                .entries()
                .iter()
                .filter(|entry| entry.mode == Mode::COMMIT);
            links.map(move |entry| PathBuf::from(OsStr::from_bytes(entry.path(index))))
        });
        let is_inside = |path: &PathBuf| {
            path.components()
                .all(|it| matches!(it, std::path::Component::Normal(_)))
        };
        paths.filter(is_inside).collect()
    }

    pub fn staged(&self, path: &[u8]) -> Option<Staged> {
        let entry = self.entry(path)?;
        if !self.objects()?.exists(&entry.id) {
            return None;
        }
        let unwatched = Flags::ASSUME_VALID | Flags::SKIP_WORKTREE | Flags::INTENT_TO_ADD;
        let last_change = SystemTime::from(entry.stat.ctime.max(entry.stat.mtime));
        // A file can change again, unseen, within the clock tick in which the index was written.
        let is_telling = !entry.flags.intersects(unwatched) && Some(last_change) < self.index_time;
        Some(Staged {
            id: entry.id.as_bytes().into(),
            stat: is_telling.then_some(entry.stat),
        })
    }

    /// The content of a blob, checked against its id.
    pub fn blob(&self, id: &[u8]) -> Option<Vec<u8>> {
        let mut buffer = Vec::new();
        let name = ObjectId::try_from(id).ok()?;
        let bytes = self.objects()?.try_find(&name, &mut buffer).ok()??.data;
        is_blob(id, bytes).then(|| bytes.to_vec())
    }

    /// Whether the index has the file with this digest at `path`, with either line ending.
    pub fn has_staged(&self, path: &[u8], digest: &str) -> bool {
        let blob = self
            .entry(path)
            .and_then(|entry| self.blob(entry.id.as_bytes()));
        blob.is_some_and(|blob| sha256(&blob) == digest || sha256(&with_crlf(&blob)) == digest)
    }

    /// Whether the index has `path` exactly if it `exists`, and without a merge conflict.
    pub fn is_settled(&self, path: &[u8], exists: bool) -> bool {
        let is_conflicted = self.index.as_ref().is_some_and(|index| {
            let entries = index.entries();
            let at = entries.partition_point(|entry| entry.path(index).as_bytes() < path);
            entries
                .get(at)
                .is_some_and(|entry| entry.path(index) == path && entry.stage_raw() != 0)
        });
        self.tracks(path, true) == exists && !is_conflicted
    }

    pub fn has_blob_of(&self, bytes: &[u8]) -> bool {
        let id = self.layout.hash.and_then(|hash| blob_id(hash, bytes));
        id.zip(self.objects())
            .is_some_and(|(id, objects)| objects.exists(&id))
    }

    pub fn is_executable(&self, path: &[u8]) -> Option<bool> {
        Some(self.entry(path)?.mode == Mode::FILE_EXECUTABLE)
    }

    /// The index entry of a regular file. A file with a merge conflict has none.
    fn entry(&self, path: &[u8]) -> Option<&gix_index::Entry> {
        let index = self.index.as_ref()?;
        let entries = index.entries();
        let at = entries.partition_point(|entry| entry.path(index).as_bytes() < path);
        entries.get(at).filter(|entry| {
            let is_file = entry.mode == Mode::FILE || entry.mode == Mode::FILE_EXECUTABLE;
            entry.path(index) == path && entry.stage_raw() == 0 && is_file
        })
    }

    fn objects(&self) -> Option<&gix_odb::HandleArc> {
        let open = || {
            let mut objects = gix_odb::at(&self.layout.objects, self.layout.hash?)
                .ok()?
                .into_arc()
                .ok()?;
            // A partial clone lacks many objects, and each miss would list the packs again.
            objects.refresh_never();
            Some(objects)
        };
        self.objects.get_or_init(open).as_ref()
    }
}

/// Whether `id` is git's name for exactly these bytes.
pub fn is_blob(id: &[u8], bytes: &[u8]) -> bool {
    ObjectId::try_from(id).is_ok_and(|id| blob_id(id.kind(), bytes) == Some(id))
}

/// A blob as a checkout with CRLF endings has it.
pub fn with_crlf(blob: &[u8]) -> Vec<u8> {
    blob.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
}

fn blob_id(hash: gix_hash::Kind, bytes: &[u8]) -> Option<ObjectId> {
    gix_object::compute_hash(hash, gix_object::Kind::Blob, bytes).ok()
}

/// Reads a file as git does, which treats an unreadable file as empty.
pub fn read_text_file(path: &Path) -> Vec<u8> {
    crate::base::decoding::read_regular_file(path).unwrap_or_default()
}
