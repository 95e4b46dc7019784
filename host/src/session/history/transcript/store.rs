//! A workspace's stored conversations: one file each, which only grows.

use std::cmp::Reverse;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::record::{Entry, FORMAT, FileHeader};
use super::{format_1, notices};
use crate::base::{Workspace, stored};
use crate::config::Folders;
use crate::effects::platform;
use crate::effects::tree::journal;

const ID_DIGITS: usize = 8;
const FOLDER_NAME: &str = "conversations";

/// Chats and runs are counted apart, so that a batch cannot push a person's chats out.
#[derive(Clone, Copy)]
pub struct Retention {
    suffix: &'static str,
    /// How many a workspace keeps. Those that were used longest ago go first.
    pub kept: usize,
}

pub const CHATS: Retention = Retention {
    suffix: ".jsonl",
    kept: 50,
};
pub const RUNS: Retention = Retention {
    suffix: ".run.jsonl",
    kept: 20,
};

#[derive(Clone)]
pub struct ConversationStore {
    folder: PathBuf,
    workspace: String,
    /// Whether the conversations that are made or opened here count as chats.
    is_interactive: bool,
    /// The state folders of the workspace and of its checkout, where release 1.1 stored.
    old_folders: (PathBuf, PathBuf),
}

/// A stored conversation, as a list shows it.
pub struct ConversationInfo {
    pub id: String,
    /// The start of the first prompt, masked.
    pub title: String,
    pub workspace: PathBuf,
    pub updated: SystemTime,
}

/// An open conversation. It is locked, so that two processes cannot mix their turns in it.
pub struct ConversationFile(File);

impl ConversationStore {
    pub fn of(folders: &Folders, workspace: &Workspace, is_interactive: bool) -> Self {
        Self {
            folder: folders
                .of_workspace_in_repository(workspace)
                .join(FOLDER_NAME),
            workspace: workspace.root.to_string_lossy().into_owned(),
            is_interactive,
            old_folders: (
                folders.of_workspace(workspace),
                folders.of_checkout(workspace),
            ),
        }
    }

    /// The conversations of every workspace, the latest first.
    pub fn list_all(folders: &Folders) -> Vec<ConversationInfo> {
        describe_all(
            folders
                .of_all_workspaces()
                .map(|folder| folder.join(FOLDER_NAME)),
        )
    }

    /// The conversations of all the repository's folders and worktrees, the latest first.
    pub fn list_repository(&self) -> Vec<ConversationInfo> {
        let _ = self.take_over_old_files();
        describe_all(self.siblings())
    }

    /// Moves a conversation of another of the repository's folders here.
    pub fn take_over(&self, id: &str) -> Result<()> {
        let all = self
            .siblings()
            .flat_map(|folder| [CHATS, RUNS].map(|kind| files_in(&folder, kind)));
        for (_, path, _) in all
            .flatten()
            .filter(|(found, path, _)| found == id && !path.starts_with(&self.folder))
        {
            platform::create_private_dir(&self.folder)?;
            fs::rename(path, self.path(id, CHATS))?;
        }
        Ok(())
    }

    fn siblings(&self) -> impl Iterator<Item = PathBuf> {
        let workspaces = self
            .folder
            .ancestors()
            .nth(2)
            .and_then(|it| it.read_dir().ok());
        workspaces
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path().join(FOLDER_NAME))
    }

    pub fn new_id() -> String {
        format!("{:0ID_DIGITS$x}", fastrand::u32(..))
    }

    /// The latest first. A damaged conversation has no title, and says what is wrong when opened.
    pub fn list(&self) -> Vec<ConversationInfo> {
        let _ = self.take_over_old_files();
        describe_all([self.folder.clone()].into_iter())
    }

    pub fn latest(&self) -> Result<Option<String>> {
        let taken_over = self.take_over_old_files();
        let all = [CHATS, RUNS]
            .into_iter()
            .flat_map(|kind| files_in(&self.folder, kind));
        match all.max_by_key(|(_, _, updated)| *updated) {
            Some((id, ..)) => Ok(Some(id)),
            None => taken_over.map(|()| None),
        }
    }

    pub fn create(&self, id: &str, title: String, entries: &[Entry]) -> Result<ConversationFile> {
        let kind = if self.is_interactive { CHATS } else { RUNS };
        let file = self.write(&self.path(id, kind), title, entries)?;
        for (_, path, _) in files_in(&self.folder, kind).into_iter().skip(kind.kept) {
            // A conversation that is open somewhere stays.
            if File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
                let _ = fs::remove_file(path);
            }
        }
        Ok(file)
    }

    pub fn open(&self, id: &str) -> Result<(ConversationFile, Vec<Entry>)> {
        let unknown = || format!("this workspace has no conversation {id:?}");
        ensure!(is_id(id), unknown());
        let _ = self.take_over_old_files();
        let [chat, run] = [CHATS, RUNS].map(|kind| self.path(id, kind));
        let path = if run.exists() { &run } else { &chat };
        let name = path.display();
        let mut file = match options().open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => bail!(unknown()),
            opened => ConversationFile(opened.with_context(|| format!("cannot open {name}"))?),
        };
        // Another process may have converted or renamed the file since it was opened here.
        let inode = |metadata: std::io::Result<fs::Metadata>| metadata.ok().map(|it| it.ino());
        if matches!(file.0.try_lock(), Err(TryLockError::WouldBlock))
            || inode(file.0.metadata()) != inode(path.metadata())
        {
            bail!("the conversation {id} is open elsewhere. Leave it there first.");
        }
        let mut bytes = Vec::new();
        (file.0.read_to_end(&mut bytes)).with_context(|| format!("cannot read {name}"))?;
        // A kill may have cut the last line short.
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1);
        let mut lines = bytes[..whole].split_inclusive(|byte| *byte == b'\n');
        let header: FileHeader = parse(lines.next().unwrap_or_default(), path, 1)?;
        ensure!(
            header.format <= FORMAT,
            "{name} was written by a newer brass-agent. Upgrade to read it."
        );
        let lines = lines.zip(2..);
        let entries = if header.format == FORMAT {
            let entries = lines.map(|(line, number)| read_entry(line, path, number));
            let entries = entries.collect::<Result<_>>()?;
            if whole < bytes.len() {
                (file.0.set_len(whole as u64)).with_context(|| format!("cannot write {name}"))?;
            }
            entries
        } else {
            let records = lines.map(|(line, number)| parse(line, path, number));
            let entries = format_1::convert_records(records.collect::<Result<_>>()?);
            file = self.write(path, header.title, &entries)?;
            entries
        };
        if self.is_interactive && *path == run {
            fs::rename(&run, &chat).with_context(|| format!("cannot rename {name}"))?;
        }
        Ok((file, entries))
    }

    /// Moves in what earlier releases stored elsewhere: a linked worktree's chats, and one-shot runs.
    fn take_over_old_files(&self) -> Result<()> {
        let (own, checkout) = &self.old_folders;
        let old_chats = Some(own.join(FOLDER_NAME)).filter(|folder| *folder != self.folder);
        for (id, path, _) in old_chats.iter().flat_map(|folder| files_in(folder, CHATS)) {
            platform::create_private_dir(&self.folder)?;
            fs::rename(path, self.path(&id, CHATS))?;
        }
        let old_runs = own.join(format_1::RUNS_FILE);
        let Some(runs) = stored::load::<format_1::Runs>(&old_runs)? else {
            return Ok(());
        };
        let (title, updated) = (
            notices::title(runs.first_goal()),
            old_runs.metadata()?.modified()?,
        );
        let entries = runs.convert(&journal::history(checkout).unwrap_or_default());
        // The id follows from the old file, so a conversion that is repeated makes no second copy.
        let id = &stored::sha256(&fs::read(&old_runs)?)[..ID_DIGITS];
        self.write(&self.path(id, RUNS), title, &entries)?
            .0
            .set_modified(updated)?;
        Ok(fs::remove_file(old_runs)?)
    }

    /// The file appears whole and locked, or not at all.
    fn write(&self, path: &Path, title: String, entries: &[Entry]) -> Result<ConversationFile> {
        let write = || -> Result<ConversationFile> {
            platform::create_private_dir(&self.folder)?;
            let create = |path: &Path| options().create_new(true).open(path);
            let (file, temporary) = tempfile::Builder::new()
                .make_in(&self.folder, create)?
                .into_parts();
            file.lock()?;
            let (mut file, workspace) = (ConversationFile(file), self.workspace.clone());
            file.append(&[FileHeader {
                format: FORMAT,
                workspace,
                title,
            }])?;
            file.append(entries)?;
            // A conversion replaces the only copy, which must not be lost to a power cut.
            if path.exists() || self.old_folders.0.join(format_1::RUNS_FILE).exists() {
                file.0.sync_all()?;
            }
            temporary.persist(path)?;
            Ok(file)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    fn path(&self, id: &str, kind: Retention) -> PathBuf {
        self.folder.join(format!("{id}{}", kind.suffix))
    }
}

impl ConversationFile {
    /// Keeps `--continue` from taking this file for the one that was used last.
    pub fn put_behind_latest(self) {
        let _ = self
            .0
            .set_modified(SystemTime::now() - Duration::from_secs(1));
    }

    pub fn append(&mut self, lines: &[impl Serialize]) -> Result<()> {
        let mut bytes = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
        }
        Ok(self.0.write_all(&bytes)?)
    }
}

impl Drop for ConversationFile {
    /// Closing is not enough while a child that is about to `exec` shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// The id, path and time of last use of each conversation of one kind, the latest first.
fn files_in(folder: &Path, kind: Retention) -> Vec<(String, PathBuf, SystemTime)> {
    let describe = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let id = name.strip_suffix(kind.suffix).filter(|id| is_id(id))?;
        Some((
            id.to_owned(),
            entry.path(),
            entry.metadata().ok()?.modified().ok()?,
        ))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.filter_map(describe).collect();
    files.sort_by_key(|(.., updated)| Reverse(*updated));
    files
}

fn describe_all(folders: impl Iterator<Item = PathBuf>) -> Vec<ConversationInfo> {
    let describe = |(id, path, updated)| {
        let mut first_line = String::new();
        let _ = BufReader::new(File::open(path).ok()?).read_line(&mut first_line);
        let FileHeader {
            title, workspace, ..
        } = serde_json::from_str(&first_line).unwrap_or_default();
        Some(ConversationInfo {
            id,
            title,
            workspace: workspace.into(),
            updated,
        })
    };
    let files = folders.flat_map(|folder| [CHATS, RUNS].map(|kind| files_in(&folder, kind)));
    let mut all: Vec<_> = files.flatten().filter_map(describe).collect();
    all.sort_by_key(|info| Reverse(info.updated));
    all
}

/// Entries count from 1, and a parent comes before its child.
fn read_entry(line: &[u8], path: &Path, number: u32) -> Result<Entry> {
    let entry: Entry = parse(line, path, number)?;
    let has_parent_before = entry
        .parent
        .is_none_or(|parent| (1..entry.id).contains(&parent));
    ensure!(
        entry.id == number - 1 && has_parent_before,
        damaged(path, number)
    );
    Ok(entry)
}

fn parse<T: DeserializeOwned>(line: &[u8], path: &Path, number: u32) -> Result<T> {
    serde_json::from_slice(line).with_context(|| damaged(path, number))
}

fn damaged(path: &Path, line: u32) -> String {
    format!(
        "line {line} of {} is damaged; delete the file",
        path.display()
    )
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
