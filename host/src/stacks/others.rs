//! The stacks of which the host knows little: PHP, Ruby, C, shell and task runners.

use super::CacheUse::{Always, IfMoved};
use super::Parser;
use super::{
    Access, ManifestRules, PrivateCache, Registries, SettingsFile, SetupKeys, Stack, Syntax,
    ToolCaches,
};

#[rustfmt::skip]
pub const STACK: Stack = Stack {
    test_launchers: &["phpunit", "rspec"],
    dependency_markers: &["CACHEDIR.TAG"],
    output_folders: &[
        "build", "_build", ".build", "dist", "out", "obj", "vendor", "deps", "coverage", ".cache",
        "Pods", ".dart_tool", ".terraform", ".zig-cache", "zig-out",
    ],
    output_files: &[".o", ".obj", ".log", "coverage.xml", "coverage.out", "lcov.info", "junit.xml"],
    access: ACCESS,
    caches: CACHES,
    // In the sandbox sccache starts a server of its own.
    variables_for: |launch| Vec::from_iter(launch.sandboxed_in.map(|_| ("SCCACHE_SERVER_PORT", "4227".into()))),
    credentials: &["~/.gem/credentials"],
    user_settings: &[SettingsFile::new(
        &["$XDG_CONFIG_HOME/ccache/ccache.conf"], Syntax::Lines, &[("cache_dir", "CCACHE_DIR")],
    )],
    fixing_flags: &[
        (&["shfmt"], &["-w"]), (&["clang-format"], &["-i"]),
        (&["rubocop"], &["-a", "-A", "--autocorrect"]),
    ],
    manifests: &[ManifestRules {
        names: &["composer.json"],
        syntax: Syntax::Json,
        dependencies: &["require", "require-dev"],
        test_setup: SetupKeys::AllBut("", &[
            "name", "version", "description", "keywords", "homepage", "license", "funding", "type",
            "bin", "autoload",
        ]),
        is_needed_to_build: false,
    }],
    dependency_files: &["Gemfile"],
    build_files: &["Makefile", "justfile"],
    configurable_tools: &["phpunit", "rspec", "rubocop"],
    settings_files: &["Rakefile", "Taskfile.yml", "Taskfile.yaml"],
    interpreters: &["ruby", "perl", "php", "lua"],
    parsers: &[
        Parser { extensions: &["sh", "bash"], argv: &["bash", "-c", "for file; do bash -O extglob -n \"$file\" || exit; done", "parse"] },
        Parser { extensions: &["rb"], argv: &["sh", "-c", "for file; do ruby -c \"$file\" || exit; done", "parse"] },
        Parser { extensions: &["php"], argv: &["sh", "-c", "for file; do php -l \"$file\" || { [ $? = 127 ] && exit 127; exit 1; }; done", "parse"] },
    ],
    source_extensions: &["c", "h", "cc", "cpp", "hpp", "rb", "php", "cs", "swift", "sh"],
    detects_tests: r#"defined\?\((RSpec|Minitest)|PHPUNIT_|getenv\("CTEST_"#,
    replaces_assertion: r"#\s*(define|undef)\s+(assert|NDEBUG)\b",
    ..Stack::EMPTY
};

const CACHES: &[ToolCaches] = &[
    ToolCaches {
        programs: &["ccache"],
        caches: &[&["$CCACHE_DIR", "$XDG_CACHE_HOME/ccache"]],
    },
    ToolCaches {
        programs: &["sccache"],
        caches: &[&["$SCCACHE_DIR", "$XDG_CACHE_HOME/sccache"]],
    },
];

#[rustfmt::skip]
const ACCESS: Access = Access {
    registries: &[
        Registries { files: &["Gemfile"], programs: &["gem", "bundle"], hosts: &["rubygems.org", "index.rubygems.org"] },
        Registries { files: &["composer.json"], programs: &["composer"], hosts: &["repo.packagist.org"] },
    ],
    registry_variables: &["BUNDLE_", "COMPOSER_AUTH"],
    install_commands: &["bundle install", "gem install", "composer install"],
    toolchains: &[
        "~/.local/bin", "~/.local/lib", "~/.local/lib64", "~/.local/libexec", "~/.local/include", "$ASDF_DIR",
        "$ASDF_DATA_DIR", "~/.asdf", "$MISE_DATA_DIR", "$XDG_DATA_HOME/mise", "$XDG_STATE_HOME/mise", "~/.proto",
        "$XDG_DATA_HOME/aquaproj-aqua", "~/.linuxbrew", "~/.rbenv", "~/.rvm", "~/.rubies", "~/.gem", "$GEM_HOME",
        "$GEM_PATH", "$XDG_DATA_HOME/gem", "~/.dotnet", "~/.ghcup", "~/.opam", "~/perl5", "$PERL5LIB",
        "$LD_LIBRARY_PATH", "$LIBRARY_PATH", "$CPATH", "$PKG_CONFIG_PATH", "$CMAKE_PREFIX_PATH", "$SSL_CERT_FILE",
        "$SSL_CERT_DIR", "$CURL_CA_BUNDLE", "$GIT_SSL_CAINFO", "~/.terminfo", "~/.fonts", "$XDG_DATA_HOME/fonts",
        "$XDG_CONFIG_HOME/fontconfig",
    ],
    settings_files: &["~/.gemrc", "~/.bundle/config", "~/.asdfrc", "$XDG_CONFIG_HOME/mise/config.toml", "$XDG_CONFIG_HOME/mise/conf.d"],
    inherited_files: &[".editorconfig", ".tool-versions", "mise.toml", ".mise.toml", ".ruby-version", ".clang-", ".gitignore", ".ignore"],
    private_caches: &[
        PrivateCache::new("cache", Always, &["XDG_CACHE_HOME"], &["$XDG_CACHE_HOME"]).linking(&[
            "ms-playwright/*", "puppeteer/*/*", "Cypress/*", "node-gyp/*", "pre-commit", "huggingface/hub",
        ]),
        PrivateCache::new("cache/ccache", IfMoved, &["CCACHE_DIR"], &[]),
        PrivateCache::new("cache/sccache", IfMoved, &["SCCACHE_DIR"], &[]),
    ],
    // Docker, and sccache.
    daemon_ports: &[2375, 2376, 4226],
    ..Access::NONE
};
