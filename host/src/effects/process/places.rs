//! Where tools keep their package caches and their credentials.
//!
//! A place starts with `~`, `/` or `$VARIABLE`, and does not exist while its variable is unset.

use std::path::{Path, PathBuf};

use super::environment::Environment;

/// A tool's caches, which commands may write to.
pub(super) struct ToolCaches {
    /// With one of these installed, missing caches are created, since a command could not do so.
    pub(super) programs: &'static [&'static str],
    /// Each cache is at the first of its places that is defined.
    pub(super) caches: &'static [&'static [&'static str]],
}

pub(super) const UV_CACHE: &[&str] = &["$UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"];

pub(super) const TOOLS: &[ToolCaches] = &[
    ToolCaches {
        programs: &["npm"],
        caches: &[
            &["$npm_config_cache", "$NPM_CONFIG_CACHE", "~/.npm"],
            &["$XDG_CACHE_HOME/node-gyp"],
            &["$COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack"],
        ],
    },
    ToolCaches {
        programs: &["pnpm"],
        caches: &[
            &[
                "$pnpm_config_store_dir",
                "$npm_config_store_dir",
                "$PNPM_HOME/store",
            ],
            &["$PNPM_HOME/.tools"],
            &["$PNPM_HOME/package-manager-store"],
            &["$pnpm_config_cache_dir", "$XDG_CACHE_HOME/pnpm"],
            &["$XDG_STATE_HOME/pnpm"],
        ],
    },
    ToolCaches {
        programs: &["yarn"],
        caches: &[
            &["$YARN_CACHE_FOLDER", "$XDG_CACHE_HOME/yarn"],
            // Where Yarn 1 caches when root runs it.
            &["/usr/local/share/.cache/yarn"],
            &["$YARN_GLOBAL_FOLDER", "~/.yarn/berry"],
            &["$XDG_DATA_HOME/yarn/berry"],
        ],
    },
    ToolCaches {
        programs: &["bun"],
        caches: &[
            &["$BUN_INSTALL_CACHE_DIR", "$BUN_INSTALL/install/cache"],
            &["$XDG_CACHE_HOME/.bun/install/cache"],
        ],
    },
    ToolCaches {
        programs: &["deno"],
        caches: &[&["$DENO_DIR", "$XDG_CACHE_HOME/deno"]],
    },
    ToolCaches {
        programs: &["cargo"],
        caches: &[
            &["$CARGO_HOME/registry"],
            &["$CARGO_HOME/git"],
            &["$CARGO_TARGET_DIR", "$CARGO_BUILD_TARGET_DIR"],
            &["$CARGO_BUILD_BUILD_DIR"],
        ],
    },
    ToolCaches {
        programs: &["go"],
        caches: &[
            &["$GOCACHE", "$XDG_CACHE_HOME/go-build"],
            &["$GOMODCACHE", "$GOPATH/pkg/mod"],
            &["$GOPATH/pkg/sumdb"],
            &["$GOTMPDIR"],
        ],
    },
    ToolCaches {
        programs: &["uv"],
        caches: &[UV_CACHE, &["$UV_PROJECT_ENVIRONMENT"]],
    },
    ToolCaches {
        programs: &["pip", "pip3"],
        caches: &[&["$PIP_CACHE_DIR", "$XDG_CACHE_HOME/pip"]],
    },
    ToolCaches {
        programs: &["poetry"],
        caches: &[
            &["$POETRY_CACHE_DIR", "$XDG_CACHE_HOME/pypoetry"],
            &["$POETRY_VIRTUALENVS_PATH"],
        ],
    },
    // The folders above these hold credentials, and scripts that every later build would run.
    ToolCaches {
        programs: &["mvn", "./mvnw"],
        caches: &[
            &["$MAVEN_LOCAL_REPOSITORY", "~/.m2/repository"],
            &["$MAVEN_USER_HOME/wrapper"],
        ],
    },
    ToolCaches {
        programs: &["gradle", "./gradlew"],
        caches: &[
            &["$GRADLE_USER_HOME/.tmp"],
            &["$GRADLE_USER_HOME/caches"],
            &["$GRADLE_USER_HOME/daemon"],
            &["$GRADLE_USER_HOME/jdks"],
            &["$GRADLE_USER_HOME/kotlin-profile"],
            &["$GRADLE_USER_HOME/native"],
            &["$GRADLE_USER_HOME/notifications"],
            &["$GRADLE_USER_HOME/workers"],
            &["$GRADLE_USER_HOME/wrapper"],
        ],
    },
    ToolCaches {
        programs: &["ccache"],
        caches: &[&["$CCACHE_DIR", "$XDG_CACHE_HOME/ccache"]],
    },
    ToolCaches {
        programs: &["sccache"],
        caches: &[&["$SCCACHE_DIR", "$XDG_CACHE_HOME/sccache"]],
    },
];

/// Writable where they exist: temporary folders, and the locks around Cargo's caches.
pub(super) const SCRATCH: &[&str] = &[
    "/tmp",
    "/var/tmp",
    "$TMPDIR",
    "$CARGO_HOME/.package-cache",
    "$CARGO_HOME/.package-cache-mutate",
];

/// `~/.npmrc` and its like are missing on purpose: package managers need them to find a registry.
pub(super) const CREDENTIALS: &[&str] = &[
    "~/.ssh",
    "~/.gnupg",
    "$GNUPGHOME",
    "~/.aws",
    "$AWS_SHARED_CREDENTIALS_FILE",
    "$AWS_WEB_IDENTITY_TOKEN_FILE",
    "~/.azure",
    "$AZURE_CONFIG_DIR",
    "~/.config/gcloud",
    "$XDG_CONFIG_HOME/gcloud",
    "$CLOUDSDK_CONFIG",
    "$GOOGLE_APPLICATION_CREDENTIALS",
    "~/.boto",
    "~/.s3cfg",
    "~/.oci",
    "~/.fly/config.yml",
    "$XDG_CONFIG_HOME/doctl",
    "$XDG_CONFIG_HOME/hcloud",
    "$XDG_CONFIG_HOME/rclone",
    "~/.kube",
    "$KUBECONFIG",
    "~/.docker/config.json",
    "$DOCKER_CONFIG/config.json",
    "~/.terraform.d/credentials.tfrc.json",
    "~/.vault-token",
    "~/.netrc",
    "~/.git-credentials",
    "$XDG_CONFIG_HOME/git/credentials",
    "$XDG_CONFIG_HOME/gh",
    "$XDG_CONFIG_HOME/glab-cli",
    "~/.pypirc",
    "~/.gem/credentials",
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "~/.password-store",
    "$XDG_CONFIG_HOME/op",
    "$XDG_CONFIG_HOME/sops",
    "$XDG_DATA_HOME/keyrings",
];

/// What tools assume for a variable that is not set.
const DEFAULTS: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "~/.cache"),
    ("XDG_CONFIG_HOME", "~/.config"),
    ("XDG_DATA_HOME", "~/.local/share"),
    ("XDG_STATE_HOME", "~/.local/state"),
    ("BUN_INSTALL", "~/.bun"),
    ("CARGO_HOME", "~/.cargo"),
    ("GOPATH", "~/go"),
    ("GRADLE_USER_HOME", "~/.gradle"),
    ("MAVEN_USER_HOME", "~/.m2"),
    ("PNPM_HOME", "$XDG_DATA_HOME/pnpm"),
];

/// Where our own folders lie, unless a variable moves them.
const OURS: &[&str] = &[
    "$XDG_CACHE_HOME/brass-agent",
    "$XDG_CONFIG_HOME/brass-agent",
    "$XDG_DATA_HOME/brass-agent",
    "$XDG_STATE_HOME/brass-agent",
];

/// Whether a plugin may name `place` as a cache, going by the usual layout of a home folder.
pub fn is_possible_cache(place: &str) -> bool {
    let is_name = |part: &str| !["", ".", ".."].contains(&part) && !part.contains('\0');
    let usual = Environment::from_iter([("HOME", "/home")]);
    let mut closed = (CREDENTIALS.iter().chain(OURS)).filter_map(|place| locate(place, &usual));
    place.strip_prefix("~/").is_some_and(|rest| {
        let cache = Path::new("/home").join(rest);
        rest.trim_end_matches('/').split('/').all(is_name)
            && !closed.any(|closed| closed.starts_with(&cache) || cache.starts_with(closed))
    })
}

impl ToolCaches {
    pub(super) fn locate_caches(&self, environment: &Environment) -> impl Iterator<Item = PathBuf> {
        self.caches
            .iter()
            .filter_map(|places| places.iter().find_map(|place| locate(place, environment)))
    }
}

pub(super) fn locate(place: &str, environment: &Environment) -> Option<PathBuf> {
    let (start, rest) = place.split_once('/').unwrap_or((place, ""));
    let base = match start.strip_prefix('$') {
        Some(variable) => environment.path(variable).or_else(|| {
            let (_, default) = DEFAULTS.iter().find(|(name, _)| *name == variable)?;
            locate(default, environment)
        })?,
        None if start == "~" => environment.home()?,
        None => return Some(place.into()),
    };
    Some(if rest.is_empty() {
        base
    } else {
        base.join(rest)
    })
}
