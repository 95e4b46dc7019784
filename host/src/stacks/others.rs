//! The stacks of which the host knows little: PHP, Ruby, C, shell and task runners.

use super::{ManifestRules, SettingsFile, SetupKeys, Stack, Syntax, ToolCaches};

#[rustfmt::skip]
pub const STACK: Stack = Stack {
    test_launchers: &["phpunit", "rspec"],
    dependency_markers: &["CACHEDIR.TAG", "CMakeCache.txt"],
    output_folders: &[
        "build", "_build", ".build", "dist", "out", "obj", "vendor", "deps", "coverage", ".cache",
        "Pods", ".dart_tool", ".terraform", ".zig-cache", "zig-out",
    ],
    output_files: &[".o", ".obj", ".log", "coverage.xml", "coverage.out", "lcov.info", "junit.xml"],
    caches: CACHES,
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
