//! The globs by which a workspace lists its packages.

use crate::Folder;

/// Folder globs, relative to the workspace root.
#[derive(Default)]
pub struct MemberGlobs {
    included: Vec<String>,
    excluded: Vec<String>,
}

impl MemberGlobs {
    /// Reads a list in which a leading `!` excludes.
    pub fn new<'a>(globs: impl IntoIterator<Item = &'a str>) -> Self {
        let mut members = Self::default();
        for glob in globs {
            match glob.strip_prefix('!') {
                Some(excluded) => members.excluded.push(tidy(excluded).to_owned()),
                None => members.included.push(tidy(glob).to_owned()),
            }
        }
        members
    }

    /// Adds the globs of a separate list of exclusions.
    pub fn excluding<'a>(mut self, globs: impl IntoIterator<Item = &'a str>) -> Self {
        self.excluded
            .extend(globs.into_iter().map(|glob| tidy(glob).to_owned()));
        self
    }

    /// Whether no folder is listed.
    pub fn is_empty(&self) -> bool {
        self.included.is_empty()
    }

    /// Whether the workspace at `root` lists `folder`.
    pub fn contains(&self, root: &Folder, folder: &Folder) -> bool {
        root.path_to(folder).is_some_and(|path| {
            // `!legacy/**` is meant to exclude `legacy` itself too.
            let excludes = |glob: &String| {
                glob_matches(glob, path) || glob_matches(glob.trim_end_matches("/**"), path)
            };
            self.included.iter().any(|glob| glob_matches(glob, path))
                && !self.excluded.iter().any(excludes)
        })
    }

    /// The listed folders that hold one of `manifests`.
    pub fn expand<'a>(&self, root: &Folder<'a>, manifests: &[&str]) -> Vec<Folder<'a>> {
        let mut members: Vec<Folder> = Vec::new();
        for (folder, files) in self.included.iter().flat_map(|glob| candidates(root, glob)) {
            if files.iter().any(|name| manifests.contains(&name.as_str()))
                && self.contains(root, &folder)
                && !members.iter().any(|member| member.path == folder.path)
            {
                members.push(folder);
            }
        }
        members
    }
}

/// Walks from the glob's literal prefix, and no deeper than the glob can match.
fn candidates<'a>(root: &Folder<'a>, glob: &str) -> Vec<(Folder<'a>, Vec<String>)> {
    let (fixed, depth) = match glob.find(['*', '?', '[', '{']) {
        None => (glob, 0),
        Some(wildcard) => {
            let start = glob[..wildcard].rfind('/').map_or(0, |slash| slash + 1);
            let (fixed, rest) = glob.split_at(start);
            let depth = if rest.contains("**") {
                usize::MAX
            } else {
                rest.split('/').count()
            };
            (fixed, depth)
        }
    };
    root.resolve(fixed)
        .map_or_else(Vec::new, |start| start.walk(depth).collect())
}

fn tidy(glob: &str) -> &str {
    glob.trim_start_matches("./").trim_end_matches('/')
}

/// Whether `glob` matches all of `path`.
pub fn glob_matches(glob: &str, path: &str) -> bool {
    fast_glob::glob_match(tidy(glob), path)
}

/// A glob that matches `path` and nothing else.
pub fn literal_glob(path: &str) -> String {
    let mut glob = String::new();
    for character in path.chars() {
        match character {
            '*' | '?' | '[' | ']' | '{' | '}' => glob.extend(['[', character, ']']),
            _ => glob.push(character),
        }
    }
    glob
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Files;

    #[test]
    fn globs_expand_to_the_folders_with_a_manifest() {
        let files = Files(&[
            ("apps/old/m", ""),
            ("apps/web/m", ""),
            ("apps/web/fixture/m", ""),
            ("apps/notes/readme", ""),
            ("libs/a/b/m", ""),
            ("libs/a/node_modules/c/m", ""),
            (".config/tool/m", ""),
        ]);
        let globs = [
            "./apps/*/",
            "!apps/old/**",
            "libs/**",
            "apps/web",
            ".config/tool",
            "../*",
        ];
        let members = MemberGlobs::new(globs).expand(&Folder::new(&files, "."), &["m"]);
        let paths: Vec<_> = members.into_iter().map(|member| member.path).collect();
        assert_eq!(paths, ["apps/web", "libs/a/b", ".config/tool"]);
    }
}
