//! Saves each file before a command's write to it, and notes how the command left it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::io::Errno;

use super::spool::{Original, Spool};
use crate::base::lock;
use crate::effects::platform::{
    Caller, FileWrite, Observer, WriteKind, WriteObserver, has_no_writer,
};
use crate::effects::tree::command::{AskToLose, JOURNAL_LIMIT, RunningCommand};
use crate::effects::tree::file_class::{
    Classifier, FileClass, is_dependency_marker, is_source_of_dependency,
};
use crate::effects::tree::journal::{FILE_LIMIT, RawPath, folders_of};
use crate::effects::tree::root::{FileStat, Root, name_of, parent_of};

/// A file up to this size is read as soon as the command has closed it.
pub const SMALL_FILE: u64 = 1 << 20;
const MAX_HELD_BYTES: u64 = 48 << 20;
/// With no more open files than this, they are looked at again before each further call.
const FEW_OPEN_FILES: usize = 8;
const MAX_EDITED_DEPENDENCIES: usize = 20;
const LOOK_INTERVAL: Duration = Duration::from_millis(5);

/// It lives as long as the work tree, because a tool server does. Writes count only during a command.
pub struct Recorder {
    checkout: PathBuf,
    command: Mutex<Option<HeardCommand>>,
    /// The files that tool servers or a job have opened. They may write to one again without a further call.
    opened_by_servers: Mutex<BTreeSet<RawPath>>,
    /// Whether the job that it listens to has ended.
    has_ended: AtomicBool,
}

pub struct HeardCommand {
    pub root: Root,
    pub spool: Option<Spool>,
    /// Each path's writes. There are several where someone else changed the file in between.
    pub files: BTreeMap<RawPath, Vec<HeardWrite>>,
    pub reproducible: BTreeSet<RawPath>,
    /// The source files of dependencies that were written, or `None` once they are too many for an edit.
    pub in_dependencies: Option<BTreeSet<RawPath>>,
    pub has_unheard_writes: bool,
    /// Why a file could not be saved, if one could not.
    pub failure: Option<anyhow::Error>,
    options: RecordingOptions,
    classifier: Classifier<'static>,
    /// The files that the command may still have open, each with its status before the last call.
    open: BTreeMap<RawPath, (Option<FileStat>, Caller)>,
    /// The files that the command has given a second name.
    linked: BTreeSet<RawPath>,
    looked_at: Instant,
    held_bytes: u64,
    /// The person's answer about files that cannot be saved, once they have been asked.
    may_lose: Option<bool>,
}

pub struct RecordingOptions {
    pub state: PathBuf,
    pub command: RunningCommand,
    /// Whether a write is refused when its file cannot be saved for lack of space or permission.
    pub must_save: bool,
    pub ask: Option<AskToLose>,
    /// Whether it matters which files git itself writes.
    pub tells_git: bool,
}

pub struct HeardWrite {
    pub original: Original,
    /// How the command left the file, or `None` if it may have been writing until its end.
    pub closed: Option<ClosedFile>,
    pub is_by_git: bool,
}

#[derive(PartialEq)]
pub struct ClosedFile {
    pub stat: Option<FileStat>,
    /// The content, if it is small. That of a folder is empty.
    pub bytes: Option<Vec<u8>>,
}

struct ServerObserver(Arc<Recorder>);

impl Recorder {
    pub fn new(checkout: &Path) -> Arc<Self> {
        Arc::new(Self {
            checkout: checkout.to_owned(),
            command: Mutex::default(),
            opened_by_servers: Mutex::default(),
            has_ended: AtomicBool::new(false),
        })
    }

    pub fn for_servers(self: &Arc<Self>) -> Observer {
        Arc::new(ServerObserver(Arc::clone(self)))
    }

    pub fn begin(&self, root: Root, options: RecordingOptions) {
        *lock(&self.command) = Some(HeardCommand::new(root, options));
    }

    /// Saves the files that tool servers still have open.
    pub fn save_files_of_servers(&self) {
        if let Some(command) = &mut *lock(&self.command) {
            lock(&self.opened_by_servers).retain(|path| {
                let is_open = command
                    .root
                    .open_file(&path.0)
                    .is_ok_and(|file| !has_no_writer(&file));
                if is_open {
                    let _ = command.hear(path, WriteKind::Other, None);
                }
                is_open
            });
        }
    }

    pub fn end(&self) -> Option<HeardCommand> {
        lock(&self.command).take()
    }

    /// Returns what was heard so far, and goes on listening without a gap.
    pub fn renew(&self, root: Root, options: RecordingOptions) -> Option<HeardCommand> {
        lock(&self.command).replace(HeardCommand::new(root, options))
    }

    pub fn note_end(&self) {
        self.has_ended.store(true, Ordering::SeqCst);
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::SeqCst)
    }

    /// Whether a file was written that is no longer open.
    pub fn has_finished_write(&self) -> bool {
        let (has_ended, command) = (self.has_ended(), &mut *lock(&self.command));
        command.as_mut().is_some_and(|command| {
            command.note_closed_files();
            let is_open = |path: &RawPath| {
                !has_ended
                    && command
                        .root
                        .open_file(&path.0)
                        .is_ok_and(|file| !has_no_writer(&file))
            };
            command.files.keys().any(|path| !is_open(path))
        })
    }

    fn inside(&self, path: &Path) -> Option<RawPath> {
        let inner = path
            .strip_prefix(&self.checkout)
            .ok()?
            .as_os_str()
            .as_bytes();
        (!inner.is_empty()).then(|| RawPath(inner.into()))
    }
}

impl WriteObserver for Recorder {
    fn before(&self, write: &FileWrite, caller: &Caller) -> Result<(), Errno> {
        let Some(command) = &mut *lock(&self.command) else {
            return Ok(());
        };
        if command.open.len() <= FEW_OPEN_FILES || command.looked_at.elapsed() >= LOOK_INTERVAL {
            command.note_closed_files();
        }
        let source = write.source.as_ref();
        let (to, from) = (
            self.inside(&write.path),
            source.and_then(|it| self.inside(it)),
        );
        // A folder takes all its files along, and an exchange of two moves them both ways.
        let mut names = vec![Vec::new()];
        if let Some(source) = source.filter(|_| write.kind == WriteKind::Rename) {
            for (folder, own, other) in [(source, &from, &to), (&write.path, &to, &from)] {
                names.extend(command.names_moved(folder, [own, other]));
            }
        }
        for name in &names {
            // What moves away is not destroyed.
            for (path, kind) in [(&from, WriteKind::Other), (&to, write.kind)] {
                if let Some(RawPath(path)) = path {
                    command.hear(&RawPath([&path[..], name].concat()), kind, Some(caller))?;
                }
            }
        }
        // A file may be written through its new hard link until the command ends.
        if let Some(linked) = from.filter(|_| write.kind == WriteKind::Link) {
            command.open.remove(&linked);
            command.linked.insert(linked);
        }
        Ok(())
    }

    fn missed(&self) {
        lock(&self.command)
            .iter_mut()
            .for_each(|it| it.has_unheard_writes = true);
    }

    fn catch_up(&self) -> bool {
        let Some(command) = &mut *lock(&self.command) else {
            return false;
        };
        command.note_closed_files();
        let needs_sync = command
            .spool
            .as_mut()
            .is_some_and(|it| it.sync_if_due().is_ok() && it.has_unsynced_content());
        needs_sync || !command.open.is_empty()
    }
}

impl WriteObserver for ServerObserver {
    fn before(&self, write: &FileWrite, caller: &Caller) -> Result<(), Errno> {
        let opened = self
            .0
            .inside(&write.path)
            .filter(|_| write.kind == WriteKind::Open);
        lock(&self.0.opened_by_servers).extend(opened);
        self.0.before(write, caller)
    }

    fn missed(&self) {
        self.0.missed();
    }

    fn catch_up(&self) -> bool {
        self.0.catch_up()
    }
}

impl HeardCommand {
    pub fn new(root: Root, options: RecordingOptions) -> Self {
        Self {
            classifier: Classifier::new(Cow::Owned(root.clone())),
            root,
            spool: None,
            files: BTreeMap::new(),
            reproducible: BTreeSet::new(),
            in_dependencies: Some(BTreeSet::new()),
            has_unheard_writes: false,
            failure: None,
            options,
            open: BTreeMap::new(),
            linked: BTreeSet::new(),
            looked_at: Instant::now(),
            held_bytes: 0,
            may_lose: None,
        }
    }

    /// The paths in `folder`, each from its first `/` on, that undo covers under one of `places`.
    fn names_moved(&mut self, folder: &Path, places: [&Option<RawPath>; 2]) -> Vec<Vec<u8>> {
        let is_folder = || folder.symlink_metadata().is_ok_and(|it| it.is_dir());
        let places = Vec::from_iter(places.into_iter().flatten());
        let Some(moved) = (!places.is_empty() && is_folder())
            .then(|| Root::at(folder).ok())
            .flatten()
        else {
            return Vec::new();
        };
        let classifier = &mut self.classifier;
        let names = moved.walk(b"", |name, stat| {
            let mut paths = places
                .iter()
                .map(|RawPath(place)| [place, &b"/"[..], name].concat());
            paths.any(|path| classifier.classify(&path, stat.is_folder()).is_covered())
        });
        names
            .into_iter()
            .map(|name| [&b"/"[..], &name].concat())
            .collect()
    }

    fn hear(
        &mut self,
        path: &RawPath,
        kind: WriteKind,
        caller: Option<&Caller>,
    ) -> Result<(), Errno> {
        let stat = self.root.stat_without_links(&path.0);
        let class = self
            .classifier
            .classify(&path.0, stat.is_some_and(|it| it.is_folder()));
        if class == FileClass::Reproducible {
            let mut above = folders_of(&path.0);
            let outermost = above.find(|it| !self.classifier.classify(it, true).is_covered());
            self.reproducible
                .insert(RawPath(outermost.unwrap_or(&path.0).into()));
            if stat.is_some() && is_source_of_dependency(&path.0) {
                self.in_dependencies
                    .iter_mut()
                    .for_each(|paths| paths.extend([path.clone()]));
                self.in_dependencies
                    .take_if(|paths| paths.len() > MAX_EDITED_DEPENDENCIES);
            }
        }
        if !class.is_covered() || stat.is_some_and(|it| it.kind().is_none()) {
            return Ok(());
        }
        if stat.is_none() && is_dependency_marker(name_of(&path.0)) {
            self.classifier.mark(parent_of(&path.0));
        }
        let is_by_git = self.options.tells_git && caller.is_some_and(Caller::is_git);
        let last = self
            .files
            .get_mut(path)
            .and_then(|writes| writes.last_mut());
        let is_as_left = |closed: &ClosedFile| match &closed.bytes {
            Some(bytes) => self.root.read_small(&path.0, SMALL_FILE).as_ref() == Some(bytes),
            None => closed.stat == stat,
        };
        match last.filter(|last| {
            last.original.size.is_some() && last.closed.as_ref().is_none_or(is_as_left)
        }) {
            Some(last) => {
                self.held_bytes -= last
                    .closed
                    .take()
                    .and_then(|it| it.bytes)
                    .map_or(0, |it| it.len() as u64);
                last.is_by_git &= is_by_git;
            }
            None => {
                let original = self.save(path, stat, class, kind)?;
                let write = HeardWrite {
                    original,
                    closed: None,
                    is_by_git,
                };
                self.files.entry(path.clone()).or_default().push(write);
            }
        }
        self.open.extend(
            caller
                .filter(|_| !self.linked.contains(path))
                .map(|caller| (path.clone(), (stat, *caller))),
        );
        Ok(())
    }

    fn save(
        &mut self,
        path: &RawPath,
        stat: Option<FileStat>,
        class: FileClass,
        kind: WriteKind,
    ) -> Result<Original, Errno> {
        let mut original = Original {
            path: path.clone(),
            stat,
            is_ignored: class == FileClass::Ignored,
            size: None,
            offset: 0,
        };
        let size = stat.filter(|it| !it.is_folder()).map_or(0, |it| it.size);
        let limit = if size > FILE_LIMIT {
            Some(format!(
                "it is over the limit of {} MiB a file",
                FILE_LIMIT >> 20
            ))
        } else {
            let is_full = size > 0
                && self
                    .spool
                    .as_ref()
                    .is_some_and(|it| it.size() + size > JOURNAL_LIMIT);
            is_full.then(|| {
                format!(
                    "the command is past the limit of {} GiB",
                    JOURNAL_LIMIT >> 30
                )
            })
        };
        if let Some(reason) = limit {
            let destroys = !matches!(kind, WriteKind::Other | WriteKind::Link);
            let ask = self.options.ask.as_ref().filter(|_| destroys);
            let is_allowed = ask.is_none_or(|ask| {
                *self
                    .may_lose
                    .get_or_insert_with(|| ask(&path.to_string(), &reason))
            });
            return if is_allowed {
                Ok(original)
            } else {
                Err(Errno::ACCESS)
            };
        }
        let content: Box<dyn Read> = match stat {
            Some(stat) if stat.is_file() => match self.root.open_file(&path.0) {
                Ok(file) => Box::new(file),
                Err(_) => return Ok(original),
            },
            _ => Box::new(io::Cursor::new(
                self.root
                    .read_small(&path.0, SMALL_FILE)
                    .unwrap_or_default(),
            )),
        };
        original.size = Some(size);
        let Err(error) = self.add_to_spool(&mut original, content) else {
            return Ok(original);
        };
        // The file may have been cut short by someone else while it was read.
        let is_ours = error
            .downcast_ref::<io::Error>()
            .is_none_or(|it| it.kind() != io::ErrorKind::UnexpectedEof);
        if is_ours {
            self.failure.get_or_insert(error);
        }
        if is_ours && self.options.must_save {
            Err(Errno::NOSPC)
        } else {
            Ok(Original {
                size: None,
                ..original
            })
        }
    }

    fn add_to_spool(&mut self, original: &mut Original, content: impl Read) -> anyhow::Result<()> {
        let spool = match self.spool.take() {
            Some(spool) => spool,
            None => Spool::create(&self.options.state, &self.options.command)?,
        };
        Ok(self.spool.insert(spool).add(original, content)?)
    }

    /// Notes each file whose last call has taken effect, and that nobody has open for writing.
    fn note_closed_files(&mut self) {
        self.looked_at = Instant::now();
        self.open.retain(|path, (before, caller)| {
            let stat = self.root.stat_without_links(&path.0);
            let is_file = stat.is_some_and(|it| it.is_file());
            if (stat == *before && !caller.has_returned())
                || (is_file
                    && !self
                        .root
                        .open_file(&path.0)
                        .is_ok_and(|file| has_no_writer(&file)))
            {
                return true;
            }
            let room = SMALL_FILE.min(MAX_HELD_BYTES.saturating_sub(self.held_bytes));
            // The status is taken again, since the last bytes may have come after the first look.
            let closed = ClosedFile {
                bytes: self.root.read_small(&path.0, room),
                stat: self.root.stat_without_links(&path.0),
            };
            self.held_bytes += closed.bytes.as_ref().map_or(0, |it| it.len() as u64);
            if let Some(last) = self
                .files
                .get_mut(path)
                .and_then(|writes| writes.last_mut())
            {
                last.closed = Some(closed);
            }
            false
        });
    }
}
