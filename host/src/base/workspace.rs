//! Finds the workspace, which patches may change, and the repository around it, which plugins may
//! read.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use relative_path::RelativePathBuf;

use super::git_folders::GitFolders;
use super::paths::{RepoPath, WorkspacePath, normalized};
use crate::stacks;

pub const CONFIG_NAMES: [&str; 2] = [".brass-agent.json", "brass-agent.config.json"];

/// A workspace and its repository. All paths are absolute and free of symlinks.
#[derive(Clone)]
pub struct Workspace {
    /// The folder that the search began in.
    pub start: PathBuf,
    pub root: PathBuf,
    /// The top folder of the repository's files that are being worked in.
    pub checkout: PathBuf,
    pub repository: RepositoryId,
    pub marker: Option<&'static str>,
}

/// Names a repository, whichever of its worktrees is being worked in. It is no folder to read or write.
#[derive(Clone, Debug, PartialEq)]
pub struct RepositoryId(PathBuf);

impl RepositoryId {
    fn of(checkout: &Path) -> Self {
        Self(
            GitFolders::of(checkout)
                .main_checkout()
                .unwrap_or_else(|| checkout.to_owned()),
        )
    }

    /// The path of the main checkout.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Workspace {
    /// Finds the workspace around `start`. With `discover` off, `start` itself is the root.
    pub fn find(start: &Path, discover: bool, home: &Path) -> Result<Self> {
        let start = start
            .canonicalize()
            .with_context(|| format!("cannot use {} as the working folder", start.display()))?;
        ensure!(
            start.is_dir(),
            "{} is a file. Give --cwd a folder.",
            start.display()
        );
        let marked = below_home(&start, home)
            .take_while(|_| discover)
            .find_map(|folder| Some((folder, *markers().find(|name| folder.join(name).exists())?)));
        let root = marked.map_or(start.as_path(), |(folder, _)| folder);
        let checkout = below_home(root, home)
            .find(|folder| folder.join(".git").exists())
            .or_else(|| {
                below_home(root, home)
                    .filter(|folder| is_monorepo_root(folder))
                    .last()
            })
            .unwrap_or(root);
        Ok(Self {
            root: root.to_owned(),
            checkout: checkout.to_owned(),
            repository: RepositoryId::of(checkout),
            marker: marked.map(|(_, name)| name),
            start,
        })
    }

    /// A folder that is its own repository.
    pub fn alone(folder: PathBuf) -> Self {
        Self {
            start: folder.clone(),
            root: folder.clone(),
            repository: RepositoryId(folder.clone()),
            checkout: folder,
            marker: None,
        }
    }

    /// The same workspace in a copy of its checkout.
    pub fn in_copy(&self, checkout: &Path) -> Self {
        let moved = |path: &Path| {
            normalized(&checkout.join(path.strip_prefix(&self.checkout).unwrap_or(Path::new(""))))
        };
        Self {
            start: moved(&self.start),
            root: moved(&self.root),
            checkout: checkout.to_owned(),
            ..self.clone()
        }
    }

    /// The root as a path within the repository.
    pub fn folder(&self) -> RepoPath {
        self.within_repository(&self.root).unwrap_or_default()
    }

    /// Resolves a path without consulting the file system. Returns `None` outside the repository.
    pub fn locate(&self, path: &WorkspacePath) -> Option<RepoPath> {
        self.within_repository(&normalized(&self.root.join(path.as_str())))
    }

    pub fn seen_from_root(&self, path: &RepoPath) -> WorkspacePath {
        self.folder().0.relative(&path.0).into_string().into()
    }

    /// The workspace's folder and those above it in its checkout, the innermost first.
    pub fn folders_up_to_checkout(&self) -> impl Iterator<Item = &Path> {
        (self.root.ancestors()).take_while(|folder| folder.starts_with(&self.checkout))
    }

    /// The relative path from the root to any absolute path.
    pub fn way_to(&self, absolute: &Path) -> WorkspacePath {
        let relative = |path: &Path| RelativePathBuf::from(path.to_string_lossy().into_owned());
        let way = relative(&self.root).relative(relative(absolute));
        way.into_string().into()
    }

    fn within_repository(&self, absolute: &Path) -> Option<RepoPath> {
        let inside = absolute.strip_prefix(&self.checkout).ok()?;
        RepoPath::new(&inside.to_string_lossy())
    }
}

/// The files that make their folder a workspace, in the order in which `where` reports them.
fn markers() -> impl Iterator<Item = &'static &'static str> {
    let first = CONFIG_NAMES.iter().chain(stacks::named("node").markers);
    (first.chain(&[".git"])).chain(stacks::each(|stack| stack.markers))
}

/// A dotfiles checkout or a stray `package.json` in the home folder must not claim every project.
fn below_home<'a>(start: &'a Path, home: &'a Path) -> impl Iterator<Item = &'a Path> {
    start.ancestors().take_while(move |folder| *folder != home)
}

fn is_monorepo_root(folder: &Path) -> bool {
    stacks::each(|stack| stack.monorepo_markers).any(|(name, sign)| {
        let path = folder.join(name);
        path.is_file() && fs::read_to_string(path).is_ok_and(|text| text.contains(sign))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(files: &[(&str, &str)], start: &str) -> (String, String) {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        for (name, text) in files {
            fs::create_dir_all(home.join(name).parent().unwrap()).unwrap();
            fs::write(home.join(name), text).unwrap();
        }
        let workspace = Workspace::find(&home.join(start), true, &home).unwrap();
        let home = Workspace::alone(home);
        [&workspace.root, &workspace.checkout]
            .map(|path| home.way_to(path).to_string())
            .into()
    }

    #[test]
    fn a_member_lies_in_its_monorepo_without_git() {
        let files = [
            ("m/package.json", r#"{"workspaces": ["*"]}"#),
            ("m/a/package.json", "{}"),
            ("m/a/src/x", ""),
        ];
        assert_eq!(found(&files, "m/a/src"), ("m/a".into(), "m".into()));
    }

    #[test]
    fn paths_convert_between_their_two_bases() {
        let workspace = Workspace {
            root: "/r/apps/web".into(),
            ..Workspace::alone("/r".into())
        };
        for (in_repository, from_root) in [
            ("apps/web", "."),
            ("apps/web/a.js", "a.js"),
            ("apps/website", "../website"),
            (".", "../.."),
        ] {
            let path = RepoPath::new(in_repository).unwrap();
            assert_eq!(workspace.seen_from_root(&path).as_str(), from_root);
            assert_eq!(
                workspace
                    .way_to(&Path::new("/r").join(in_repository))
                    .as_str(),
                from_root
            );
            assert_eq!(workspace.locate(&from_root.into()), Some(path));
        }
        assert_eq!(workspace.locate(&"../../../x".into()), None);
    }

    #[test]
    fn the_search_stops_below_the_home_folder() {
        let files = [(".git", ""), ("package.json", "{}"), ("notes/x", "")];
        assert_eq!(found(&files, "notes"), ("notes".into(), "notes".into()));
    }
}
