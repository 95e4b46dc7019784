//! A workspace's stored conversations: one file each, which only grows.

use std::cmp::Reverse;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::record::{FORMAT, FileHeader, Record};
use crate::base::Workspace;
use crate::config::Folders;
use crate::effects::platform;

/// How many conversations a workspace keeps. Those that were used longest ago go first.
pub const KEPT: usize = 50;
const ID_DIGITS: usize = 8;

#[derive(Clone)]
pub struct ConversationStore {
    folder: PathBuf,
    workspace: String,
}

/// A stored conversation, as a list shows it.
pub struct ConversationInfo {
    pub id: String,
    /// The start of its first prompt, masked.
    pub title: String,
    pub workspace: PathBuf,
    pub updated: SystemTime,
}

/// An open conversation. It is locked, so that two processes cannot mix their turns in it.
pub struct ConversationFile(File);

impl ConversationStore {
    /// `folder` is the state folder of the workspace at `root`.
    pub(super) fn new(folder: &Path, root: &Path) -> Self {
        Self {
            folder: folder.join("conversations"),
            workspace: root.to_string_lossy().into_owned(),
        }
    }

    pub fn of(folders: &Folders, workspace: &Workspace) -> Self {
        Self::new(&folders.of_workspace(workspace), &workspace.root)
    }

    /// Those of every workspace, the latest first.
    pub fn list_all(folders: &Folders) -> Vec<ConversationInfo> {
        let of_one = |folder: PathBuf| Self::new(&folder, Path::new("")).list();
        let mut listed: Vec<_> = folders.of_all_workspaces().flat_map(of_one).collect();
        listed.sort_by_key(|listed| Reverse(listed.updated));
        listed
    }

    pub fn new_id() -> String {
        format!("{:0ID_DIGITS$x}", fastrand::u32(..))
    }

    /// The latest first. A damaged one has no title, and says what is wrong when it is opened.
    pub fn list(&self) -> Vec<ConversationInfo> {
        let describe = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let id = name.strip_suffix(".jsonl").filter(|id| is_id(id))?;
            let mut first_line = String::new();
            let file = File::open(entry.path()).ok()?;
            let _ = BufReader::new(file).read_line(&mut first_line);
            let header: FileHeader = serde_json::from_str(&first_line).unwrap_or_default();
            Some(ConversationInfo {
                id: id.to_owned(),
                title: header.title,
                workspace: header.workspace.into(),
                updated: entry.metadata().and_then(|it| it.modified()).ok()?,
            })
        };
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut listed: Vec<_> = entries.filter_map(describe).collect();
        listed.sort_by_key(|listed| Reverse(listed.updated));
        listed
    }

    pub fn create(&self, id: &str, title: String) -> Result<ConversationFile> {
        let path = self.path(id);
        let create = || {
            platform::create_private_dir(&self.folder)?;
            let file = options().create_new(true).open(&path)?;
            file.lock().map(|()| ConversationFile(file))
        };
        let mut log = create().with_context(|| format!("cannot write {}", path.display()))?;
        log.add(&FileHeader {
            format: FORMAT,
            workspace: self.workspace.clone(),
            title,
        })?;
        self.prune();
        Ok(log)
    }

    pub fn open(&self, id: &str) -> Result<(ConversationFile, Vec<Record>)> {
        let unknown = || format!("this workspace has no conversation {id:?}");
        ensure!(is_id(id), unknown());
        let path = self.path(id);
        let name = path.display();
        let mut log = match options().open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => bail!(unknown()),
            opened => ConversationFile(opened.with_context(|| format!("cannot open {name}"))?),
        };
        if let Err(TryLockError::WouldBlock) = log.0.try_lock() {
            bail!("the conversation {id} is open elsewhere. Leave it there first.");
        }
        let mut bytes = Vec::new();
        (log.0.read_to_end(&mut bytes)).with_context(|| format!("cannot read {name}"))?;
        // A kill may have cut the last line short.
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1);
        let mut lines = bytes[..whole].split_inclusive(|byte| *byte == b'\n');
        let damaged = |line: usize| format!("line {line} of {name} is damaged; delete the file");
        let header: FileHeader =
            serde_json::from_slice(lines.next().unwrap_or_default()).with_context(|| damaged(1))?;
        ensure!(
            header.format <= FORMAT,
            "{name} was written by a newer brass-agent. Upgrade to read it."
        );
        let records = (lines.zip(2..))
            .map(|(line, number)| serde_json::from_slice(line).with_context(|| damaged(number)))
            .collect::<Result<_>>()?;
        if whole < bytes.len() {
            (log.0.set_len(whole as u64)).with_context(|| format!("cannot write {name}"))?;
        }
        Ok((log, records))
    }

    /// One that is open somewhere stays.
    fn prune(&self) {
        for old in self.list().iter().skip(KEPT) {
            let path = self.path(&old.id);
            if File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.jsonl"))
    }
}

impl ConversationFile {
    pub fn add(&mut self, line: &impl Serialize) -> Result<()> {
        let mut bytes = serde_json::to_vec(line)?;
        bytes.push(b'\n');
        Ok(self.0.write_all(&bytes)?)
    }
}

impl Drop for ConversationFile {
    /// Closing is not enough while a child that is about to `exec` shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn options() -> OpenOptions {
    let mut options = File::options();
    options.read(true).append(true).mode(0o600);
    options
}

/// An id comes from outside and becomes a file's name.
fn is_id(text: &str) -> bool {
    text.len() == ID_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
