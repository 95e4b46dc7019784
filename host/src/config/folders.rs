//! The folders for brass-agent's own files, and those of other agents.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use crate::base::Workspace;
use crate::base::stored::path_key;

#[derive(Clone)]
pub struct Folders {
    pub home: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
    pub state: PathBuf,
    pub cache: PathBuf,
    /// The user's folders for Claude Code and Codex, which are only read.
    pub claude: PathBuf,
    pub codex: PathBuf,
}

impl Folders {
    pub fn locate() -> Result<Self> {
        let base =
            etcetera::choose_base_strategy().context("cannot find the home folder. Set HOME")?;
        let ours = |folder: PathBuf| folder.join("brass-agent");
        let home = base
            .home_dir()
            .canonicalize()
            .unwrap_or_else(|_| base.home_dir().to_owned());
        let theirs = |variable, name| {
            std::env::var_os(variable)
                .map(PathBuf::from)
                .filter(|it| it.is_absolute())
                .unwrap_or_else(|| home.join(name))
        };
        Ok(Self {
            claude: theirs("CLAUDE_CONFIG_DIR", ".claude"),
            codex: theirs("CODEX_HOME", ".codex"),
            home,
            config: ours(base.config_dir()),
            data: ours(base.data_dir()),
            state: ours(base.state_dir().unwrap_or_else(|| base.data_dir())),
            cache: ours(base.cache_dir()),
        })
    }

    #[cfg(test)]
    pub fn all_in(home: &Path) -> Self {
        let [config, data, state, cache] =
            ["config", "data", "state", "cache"].map(|it| home.join(it));
        Self {
            home: home.to_owned(),
            claude: home.join(".claude"),
            codex: home.join(".codex"),
            config,
            data,
            state,
            cache,
        }
    }

    pub fn user_config(&self) -> PathBuf {
        self.config.join("config.json")
    }

    /// The folder for what all of a repository's worktrees share: trust, conversations and input
    /// history.
    pub fn of_repository(&self, workspace: &Workspace) -> PathBuf {
        self.of_folder(workspace.repository.path())
    }

    /// Holds the journal of one checkout's files. For the main checkout it is the repository's folder.
    pub fn of_checkout(&self, workspace: &Workspace) -> PathBuf {
        self.of_folder(&workspace.checkout)
    }

    /// Holds a workspace's last proposal.
    pub fn of_workspace(&self, workspace: &Workspace) -> PathBuf {
        self.of_checkout(workspace)
            .join("workspaces")
            .join(path_key(&workspace.root))
    }

    /// Holds a workspace's conversations, which outlive a worktree that is removed.
    pub fn of_workspace_in_repository(&self, workspace: &Workspace) -> PathBuf {
        self.of_repository(workspace)
            .join("workspaces")
            .join(path_key(&workspace.root))
    }

    /// The folder for side trees. It lies beside our cache, which commands cannot enter.
    pub fn side_trees(&self) -> PathBuf {
        self.cache.with_file_name("brass-agent-side-trees")
    }

    /// The package caches of a repository that is not trusted. They lie beside our own cache, which
    /// commands cannot enter.
    pub fn private_caches(&self, workspace: &Workspace) -> PathBuf {
        let key = path_key(workspace.repository.path());
        self.cache
            .with_file_name("brass-agent-sandbox")
            .join(&key[..16])
    }

    /// The folder for a repository's worktrees. It lies beside our data, which commands cannot enter.
    pub fn worktrees(&self, workspace: &Workspace) -> PathBuf {
        let key = path_key(workspace.repository.path());
        self.data
            .with_file_name("brass-agent-worktrees")
            .join(&key[..8])
    }

    fn of_folder(&self, folder: &Path) -> PathBuf {
        self.state.join("repositories").join(path_key(folder))
    }

    /// Every existing folder of the kind that [`Self::of_workspace`] names.
    pub fn of_all_workspaces(&self) -> impl Iterator<Item = PathBuf> {
        let within = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
        within(self.state.join("repositories"))
            .flat_map(move |repository| within(repository.path().join("workspaces")))
            .map(|workspace| workspace.path())
    }

    pub fn all(&self) -> Vec<PathBuf> {
        [&self.config, &self.data, &self.state, &self.cache]
            .map(PathBuf::clone)
            .to_vec()
    }
}
