//! The files that a command cannot open, and those that it reads without their logins.

use std::cell::LazyCell;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use super::Sandbox;
use super::secrets::{SecretFile, SecretKind};
use crate::base::decoding::read_regular_file;
use crate::base::stored::sha256;
use crate::effects::git::Repository;
use crate::effects::platform::{Cover, SandboxPaths};
use crate::redact::logins;

/// The files that stand in for others. They must outlive the command.
pub(super) struct Covers {
    /// Commands cannot write here, so none can put a link in a stand-in's place.
    folder: PathBuf,
    stand_ins: Vec<NamedTempFile>,
}

impl Covers {
    pub(super) fn new(sandbox: &Sandbox) -> Self {
        let folder = sandbox.private_caches.parent().filter(|it| it.is_dir());
        Self {
            folder: folder.map_or_else(std::env::temp_dir, Path::to_owned),
            stand_ins: Vec::new(),
        }
    }

    pub(super) fn replace(
        &mut self,
        file: &Path,
        bytes: &[u8],
        modified: SystemTime,
        allowed: &mut SandboxPaths,
    ) -> io::Result<()> {
        let mut stand_in = NamedTempFile::new_in(&self.folder)?;
        stand_in.write_all(bytes)?;
        stand_in.as_file().set_modified(modified)?;
        allowed.covers.push(Cover {
            file: file.to_owned(),
            stand_in: Some(stand_in.path().to_owned()),
        });
        self.stand_ins.push(stand_in);
        Ok(())
    }

    /// Covers the repository's keys and logins. `with_logins` leaves the logins in place.
    pub(super) fn cover_secrets(
        &mut self,
        secrets: &[SecretFile],
        sandbox: &Sandbox,
        with_logins: bool,
        has_mounts: bool,
        allowed: &mut SandboxPaths,
    ) -> io::Result<()> {
        let repository = allowed.repository.clone();
        let index = LazyCell::new(|| Repository::open(&repository));
        let inner = |file: &Path| {
            Some(
                file.strip_prefix(&repository)
                    .ok()?
                    .as_os_str()
                    .as_bytes()
                    .to_owned(),
            )
        };
        // `git show` prints such a file anyway, and git could not check it out under a cover.
        let is_in_git = |file: &Path| {
            let path =
                inner(file).filter(|path| sandbox.may_write_git && index.tracks(path, false))?;
            Some(index.has_staged(&path, &sha256(&read_regular_file(file)?)))
        };
        for SecretFile { path, kind } in secrets {
            let is_opened = sandbox
                .readable
                .iter()
                .chain(&sandbox.writable)
                .any(|it| it == path);
            match kind {
                SecretKind::Values => {}
                SecretKind::Settings if sandbox.may_write_git && is_in_git(path) == Some(true) => {}
                SecretKind::Settings => allowed.read_only.push(path.clone()),
                _ if is_opened || is_in_git(path) == Some(true) => {}
                SecretKind::Logins if with_logins => {}
                SecretKind::Logins => {
                    let text = read_regular_file(path).unwrap_or_default();
                    match logins::remove(&String::from_utf8_lossy(&text)) {
                        (_, removed) if removed.is_empty() => {}
                        // Git would commit a stand-in.
                        _ if sandbox.may_write_git => allowed.covers.push(Cover {
                            file: path.clone(),
                            stand_in: None,
                        }),
                        (cleaned, _) => {
                            self.replace(path, cleaned.as_bytes(), SystemTime::now(), allowed)?
                        }
                    }
                }
                SecretKind::Key | SecretKind::Denied => allowed.covers.push(Cover {
                    file: path.clone(),
                    stand_in: None,
                }),
            }
        }

        // Otherwise `git diff` would stop at a covered file that it tracks.
        let covered = Vec::from_iter(allowed.covers.iter().filter_map(|cover| inner(&cover.file)));
        if has_mounts
            && !sandbox.may_write_git
            && !covered.is_empty()
            && let Some(index) = Repository::open(&repository)
                .into_index_blind_to(&Vec::from_iter(covered.iter().map(Vec::as_slice)))
            && (allowed.read_only.iter()).any(|git| index.path.starts_with(git))
        {
            self.replace(&index.path, &index.bytes, index.modified, allowed)?;
        }
        Ok(())
    }
}
