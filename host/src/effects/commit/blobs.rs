//! Converts working files to git's stored form, and applies one change to another version of a file.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::RepositoryPrograms;
use super::index::{self, Blob, Entries};
use crate::base::decoding::read_regular_file;
use crate::edit;
use crate::effects::git::{Git, is_blob};
use crate::effects::tree::journal::{EntryKind, RawPath, folders_of};
use crate::effects::tree::{Content, FileHistory};

pub struct Blobs<'a> {
    git: &'a Git,
    programs: &'a dyn RepositoryPrograms,
    scratch: &'a Path,
}

pub fn id(blob: &Option<Blob>) -> Option<&str> {
    blob.as_ref().map(|blob| blob.id.as_str())
}

fn mode(content: &Content) -> &'static str {
    match content.version.kind {
        EntryKind::Link => "120000",
        _ if content.version.mode.is_executable() => "100755",
        _ => "100644",
    }
}

impl<'a> Blobs<'a> {
    pub fn new(git: &'a Git, programs: &'a dyn RepositoryPrograms, scratch: &'a Path) -> Self {
        Self {
            git,
            programs,
            scratch,
        }
    }

    /// Stores the versions of each file, newest first, up to the one that HEAD and the index have.
    pub fn store_all(
        &self,
        files: &[&FileHistory],
        in_head: &Entries,
        in_index: &Entries,
    ) -> Result<Vec<Vec<Option<Blob>>>> {
        let filters = self.filters_of(files)?;
        let mut stored = vec![Vec::<Option<Blob>>::new(); files.len()];
        for round in 0..files.iter().map(|it| it.versions.len()).max().unwrap_or(0) {
            let mut to_convert = Vec::new();
            for (at, file) in files.iter().enumerate() {
                let (path, known) = (&file.path, &in_head[&file.path]);
                let has = |entry: &Option<Blob>| stored[at].iter().any(|it| id(it) == id(entry));
                let Some(version) = file
                    .versions
                    .get(round)
                    .filter(|_| !(has(known) && has(&in_index[path])))
                else {
                    continue;
                };
                let mut store = |content: &Content| {
                    let bytes = content.bytes.as_deref().unwrap_or_default();
                    let id = match (id(known), filters.get(&path.0)) {
                        (Some(id), _) if hex::decode(id).is_ok_and(|id| is_blob(&id, bytes)) => {
                            id.to_owned()
                        }
                        _ if content.version.kind == EntryKind::Link => self.store_exact(bytes)?,
                        (_, Some(filter)) => self.store_exact(
                            &self.filter(path, filter, bytes).with_context(|| {
                                format!(
                                    "{path} needs the git filter `{filter}`, so commit it yourself"
                                )
                            })?,
                        )?,
                        _ => {
                            to_convert.push((at, path, bytes.to_vec()));
                            String::new()
                        }
                    };
                    anyhow::Ok(Blob {
                        mode: mode(content).to_owned(),
                        id,
                    })
                };
                let blob = version.as_ref().map(&mut store).transpose()?;
                stored[at].push(blob);
            }
            let converted = self.convert(round, &to_convert)?;
            for (at, path, _) in to_convert {
                if let Some(Some(blob)) = stored[at].last_mut() {
                    blob.id = id(&converted[path])
                        .with_context(|| format!("git does not take {path}"))?
                        .to_owned();
                }
            }
        }
        Ok(stored)
    }

    /// Applies the change of `file`, and no other, to `target`. `versions` are its stored versions.
    pub fn carry_over(
        &self,
        file: &FileHistory,
        versions: &[Option<Blob>],
        target: &Option<Blob>,
    ) -> Result<Option<Blob>> {
        let (after, before) = (&versions[0], &versions[versions.len() - 1]);
        let id = match (target, before, after) {
            _ if versions.iter().any(|it| id(it) == id(target)) => {
                Some(id(after).map(str::to_owned))
            }
            (Some(target), Some(before), Some(after)) if file.is_complete => {
                self.merge(&target.id, &before.id, &after.id)?.map(Some)
            }
            _ => None,
        };
        let id = id.with_context(|| {
            format!(
                "{} also holds uncommitted work that cannot be parted from the run's change. \
                 Commit that work first, or commit both yourself.",
                file.path
            )
        })?;
        let modes = [file.versions.first(), file.versions.last()]
            .map(|it| it.and_then(Option::as_ref).map(mode));
        let source = target
            .as_ref()
            .filter(|_| modes[0] == modes[1])
            .or(after.as_ref());
        Ok(id.zip(source).map(|(id, source)| Blob {
            mode: source.mode.clone(),
            id,
        }))
    }

    /// Stores files as `git add` would, all with one process. That command looks at the index before it
    /// converts line endings, which `hash-object` does not.
    fn convert(&self, round: usize, files: &[(usize, &RawPath, Vec<u8>)]) -> Result<Entries> {
        if files.is_empty() {
            return Ok(Entries::new());
        }
        let (folder, index) = (
            self.scratch.join(format!("files-{round}")),
            self.scratch.join(format!("index-{round}")),
        );
        let write = |path: &[u8], bytes: &[u8]| {
            let file = folder.join(path.to_path_lossy());
            file.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(file, bytes))
        };
        let folders = BTreeSet::from_iter(
            files
                .iter()
                .flat_map(|(_, path, _)| folders_of(&path.0))
                .chain([&b"."[..]]),
        );
        for attributes in folders
            .into_iter()
            .map(|folder| [folder, b"/.gitattributes"].concat())
        {
            if let Some(text) =
                read_regular_file(&self.git.folder().join(attributes.to_path_lossy()))
            {
                write(&attributes, &text)?;
            }
        }
        files
            .iter()
            .try_for_each(|(_, path, bytes)| write(&path.0, bytes))?;
        fs::copy(self.scratch.join("index"), &index)?;
        let git = index::as_scratch(self.git, &index).with("GIT_WORK_TREE", &folder);
        let paths = Vec::from_iter(
            files
                .iter()
                .flat_map(|(_, path, _)| [&path.0[..], b"\0"].concat()),
        );
        git.run(
            &["update-index", "--add", "--replace", "-z", "--stdin"],
            &paths,
        )?;
        index::read(&git, files.iter().map(|(_, path, _)| *path))
    }

    /// Returns `None` when the two changes overlap.
    fn merge(&self, target: &str, before: &str, after: &str) -> Result<Option<String>> {
        let read = |id| self.git.output(&["cat-file", "blob", id]);
        let merged = edit::merge(&read(target)?, &read(before)?, &read(after)?);
        merged.map(|bytes| self.store_exact(&bytes)).transpose()
    }

    fn store_exact(&self, bytes: &[u8]) -> Result<String> {
        self.git
            .line(&["hash-object", "-w", "--stdin", "--no-filters"], bytes)
    }

    /// The filter of each path that has one which some config defines.
    fn filters_of(&self, files: &[&FileHistory]) -> Result<HashMap<Vec<u8>, String>> {
        let paths = Vec::from_iter(files.iter().flat_map(|it| [&it.path.0[..], b"\0"].concat()));
        let answer = self
            .git
            .run(&["check-attr", "-z", "--stdin", "filter"], &paths)?;
        let fields = Vec::from_iter(answer.split_str("\0"));
        let named = fields
            .chunks_exact(3)
            .map(|it| (it[0].to_vec(), it[2].to_str_lossy().into_owned()));
        Ok(named
            .filter(|(_, name)| self.git.has_filter(name))
            .collect())
    }

    /// The filter's result is fetched from an object store of its own.
    fn filter(&self, path: &RawPath, filter: &str, bytes: &[u8]) -> Result<Vec<u8>> {
        let own = tempfile::tempdir()?;
        let (input, objects) = (own.path().join("input"), own.path().join("objects"));
        fs::write(&input, bytes)?;
        fs::create_dir(&objects)?;
        // Git would otherwise store the unfiltered bytes when the filter fails.
        let (required, path) = (
            format!("filter.{filter}.required=true"),
            format!("--path={path}"),
        );
        let argv = [
            "git",
            "-c",
            &required,
            "hash-object",
            "-w",
            &path,
            &input.to_string_lossy(),
        ];
        let finished = self
            .programs
            .filter(&argv, ("GIT_OBJECT_DIRECTORY", &objects))?;
        ensure!(
            finished.exit_code == 0,
            "in the sandbox it said: {}",
            finished.stderr.trim()
        );
        let git = self.git.with("GIT_OBJECT_DIRECTORY", &objects);
        git.output(&[
            "cat-file",
            "blob",
            "--end-of-options",
            finished.stdout.trim(),
        ])
    }
}
