//! The user's rules for commands, and what the sandbox remembers from one command to the next.

use std::collections::HashSet;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::base::hosts::HostPattern;
use crate::base::lock;
use crate::effects::platform::{GapKind, Network, Overlay, OwnSockets};

/// The user's part of the sandbox. The temporary folder, toolchains, caches and credentials are known.
#[derive(Clone, Default)]
pub struct Sandbox {
    pub repository: PathBuf,
    /// Further writable paths, which are absolute. Naming a credential or `.git` itself opens it.
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub sockets: Vec<PathBuf>,
    pub network: Network,
    pub allowed_hosts: Vec<HostPattern>,
    /// The variables that are passed on whatever they hold.
    pub passed_variables: Vec<String>,
    pub accepted_gaps: Vec<GapKind>,
    /// Our own folders, which are neither read nor written wherever they lie.
    pub hidden: Vec<PathBuf>,
    /// Whether commands write to shared caches, and installs get the user's logins.
    pub is_trusted: bool,
    /// The repository's own caches. Commands cannot enter the folder above it.
    pub private_caches: PathBuf,
    /// What each added detector was granted, with the globs of its markers.
    pub toolchains: Vec<(Vec<String>, ToolchainAccess)>,
    /// Whether the command may change git's index, refs and objects.
    pub may_write_git: bool,
    /// The side tree that the command works in.
    pub side: Option<SideView>,
    pub memory: Arc<SandboxMemory>,
}

/// What a detector's tools need from the network and the home folder. Paths begin with `~/`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolchainAccess {
    pub registries: Vec<String>,
    pub folders: Vec<String>,
    pub settings_files: Vec<String>,
}

/// How a command sees a side tree.
#[derive(Clone, Debug)]
pub enum SideView {
    /// The overlay is mounted at the repository's own path.
    Overlay(Overlay),
    /// The repository is a copy of this folder, which must not be written.
    CopyOf(PathBuf),
}

/// It lasts as long as the project is loaded.
#[derive(Default)]
pub struct SandboxMemory {
    pub(super) own_sockets: Arc<OwnSockets>,
    /// The names of the private caches whose shared folders have lacked something.
    pub(super) lacking_caches: Mutex<HashSet<&'static str>>,
    temporary_folder: Mutex<Option<TempDir>>,
    said: Mutex<HashSet<String>>,
}

impl SandboxMemory {
    /// Whether `note` has not been given yet.
    pub fn is_news(&self, note: &str) -> bool {
        lock(&self.said).insert(note.to_owned())
    }

    /// A temporary folder that only commands use. Its path is short, since a socket's is limited.
    pub(super) fn temporary_folder(&self) -> io::Result<PathBuf> {
        let mut folder = lock(&self.temporary_folder);
        let private = Permissions::from_mode(0o700);
        let folder = match folder.take().filter(|it| it.path().exists()) {
            Some(made) => folder.insert(made),
            None => folder.insert(
                tempfile::Builder::new()
                    .permissions(private)
                    .tempdir_in("/tmp")?,
            ),
        };
        // Only the parent is resolved, since a command could have put a link in the folder's place.
        let name = folder.path().file_name().unwrap_or_default();
        Ok(Path::new("/tmp").canonicalize()?.join(name))
    }
}

impl Sandbox {
    pub(super) fn overlay(&self) -> Option<&Overlay> {
        match &self.side {
            Some(SideView::Overlay(overlay)) => Some(overlay),
            _ => None,
        }
    }
}
