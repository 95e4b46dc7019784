//! Where a checkout keeps its files, and the few settings that matter to us.

use std::env;
use std::path::{Path, PathBuf};

use gix_config::file::{Metadata, includes, init};
use gix_config::path::interpolate;
use gix_config::{File, Source};

use super::read_text_file;
use crate::base::GitFolders;

pub struct Layout {
    pub is_checkout: bool,
    pub index: PathBuf,
    pub objects: PathBuf,
    /// The object hash, or `None` for an unknown kind.
    pub hash: Option<gix_hash::Kind>,
    /// The ignore and attribute files outside the tree, the weakest first.
    pub excludes: [PathBuf; 2],
    pub attributes: [PathBuf; 3],
    pub folds_case: bool,
    pub may_convert_all: bool,
    pub sources: Vec<PathBuf>,
}

impl Layout {
    pub fn of(folder: &Path) -> Self {
        let GitFolders {
            dot_git,
            own,
            common,
        } = GitFolders::of(folder);
        let home = env::home_dir();
        let variable = |name| {
            env::var_os(name)
                .filter(|it| !it.is_empty())
                .map(PathBuf::from)
        };
        let in_home = |name| home.as_ref().map(|home| home.join(name));
        let user_folder = variable("XDG_CONFIG_HOME").or_else(|| in_home(".config"));
        let of_user = |name| {
            user_folder
                .as_ref()
                .map(|folder| folder.join("git").join(name))
        };

        let system = variable("GIT_CONFIG_SYSTEM").unwrap_or_else(|| "/etc/gitconfig".into());
        let mut configs = vec![system];
        match variable("GIT_CONFIG_GLOBAL") {
            Some(global) => configs.push(global),
            None => configs.extend(of_user("config").into_iter().chain(in_home(".gitconfig"))),
        }
        let users = configs.len();
        configs.extend([common.join("config"), own.join("config.worktree")]);

        let paths = interpolate::Context {
            home_dir: home.as_deref(),
            ..Default::default()
        };
        let conditions = includes::conditional::Context {
            git_dir: Some(&own),
            branch_name: None,
        };
        let mut config = File::default();
        let mut is_partly_read = false;
        for (at, path) in configs.iter().enumerate() {
            // A repository's own includes are not followed: they could name a pipe or a device.
            let includes = (at < users).then(|| includes::Options::follow(paths, conditions));
            is_partly_read |= add_config(&mut config, path, includes).is_none();
        }

        let named_or_users = |key: &str, name| {
            let named = config
                .path(key)
                .and_then(|path| path.interpolate(paths).ok());
            let path = named
                .map(|path| folder.join(path))
                .or_else(|| of_user(name));
            path.unwrap_or_default()
        };
        let excludes = [
            named_or_users("core.excludesFile", "ignore"),
            common.join("info/exclude"),
        ];
        let (index, head) = (own.join("index"), own.join("HEAD"));
        let mut sources = configs.clone();
        sources.extend(
            excludes
                .iter()
                .cloned()
                .chain([index.clone(), head.clone()]),
        );
        sources.extend((own != dot_git).then_some(dot_git));
        Self {
            is_checkout: head.is_file(),
            index,
            objects: common.join("objects"),
            hash: match config.string("extensions.objectFormat") {
                Some(name) => name.to_string().parse().ok(),
                None => Some(gix_hash::Kind::Sha1),
            },
            excludes,
            attributes: [
                "/etc/gitattributes".into(),
                named_or_users("core.attributesFile", "attributes"),
                common.join("info/attributes"),
            ],
            folds_case: matches!(config.boolean("core.ignoreCase"), Ok(Some(true))),
            may_convert_all: is_partly_read
                || !matches!(config.boolean("core.autocrlf"), Ok(None | Some(false))),
            sources,
        }
    }
}

/// Returns `None` when some of the file's settings cannot be determined.
fn add_config(config: &mut File, path: &Path, follow: Option<includes::Options>) -> Option<()> {
    let mut text = read_text_file(path);
    if text.is_empty() {
        return Some(());
    }
    let options = init::Options {
        includes: follow.unwrap_or_else(includes::Options::no_follow),
        lossy: true,
        ignore_io_errors: true,
    };
    let origin = Metadata::from(Source::User).at(path);
    let file = File::from_bytes_owned(&mut text, origin, options).ok()?;
    let has = |section| file.sections_by_name(section).is_some();
    let is_whole = follow.is_some() || !(has("include") || has("includeIf"));
    config.append(file).ok()?;
    is_whole.then_some(())
}
