//! JavaScript and TypeScript: Node with npm, pnpm or Yarn, and Bun and Deno.

mod pnpm;
mod report;

use std::fs;
use std::path::Path;

use super::CacheUse::{Always, IfLacking, IfMoved};
use super::Syntax::{Json, Lines, Toml};
use super::{
    Access, ManifestRules, PrivateCache, Registries, Reports, SettingsFile, SetupKeys, Stack,
    ToolCaches, TypeChecker, quoted,
};

const SOURCE_EXTENSIONS: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte",
];

#[rustfmt::skip]
pub const STACK: Stack = Stack {
    names: &["node"],
    markers: &[
        "package.json", "pnpm-workspace.yaml", "turbo.json", "nx.json", "deno.json", "deno.jsonc",
    ],
    monorepo_markers: &[
        ("pnpm-workspace.yaml", ""), ("turbo.json", ""), ("nx.json", ""), ("lerna.json", ""),
        ("package.json", "\"workspaces\""), ("deno.json", "\"workspace\""),
        ("deno.jsonc", "\"workspace\""),
    ],
    allowed_checks: &[
        "npm test", "pnpm test", "yarn test", "tsc --noEmit", "node_modules/.bin/tsc --noEmit",
        "../node_modules/.bin/tsc --noEmit", "../../node_modules/.bin/tsc --noEmit",
        "../../../node_modules/.bin/tsc --noEmit",
    ],
    package_managers: &["npm", "pnpm", "yarn", "bun"],
    allowed_tests: &["node --test"],
    test_launchers: &["bun", "deno", "node", "npm", "pnpm", "yarn"],
    dependency_folders: &["node_modules"],
    output_folders: &[
        ".next", ".nuxt", ".output", ".svelte-kit", ".turbo", ".nx", ".angular", ".parcel-cache",
        ".vite", ".nyc_output", ".yarn", ".pnpm-store",
    ],
    output_files: &[".tsbuildinfo", ".eslintcache", ".pnp.cjs", ".pnp.loader.mjs", ".js.map"],
    access: ACCESS,
    caches: CACHES,
    default_locations: &[("BUN_INSTALL", "~/.bun"), ("PNPM_HOME", "$XDG_DATA_HOME/pnpm")],
    user_settings: USER_SETTINGS,
    // Running a script must not install, or rewrite a manifest or a lockfile.
    variables: &[("pnpm_config_verify_deps_before_run", "false"), ("COREPACK_ENABLE_AUTO_PIN", "0")],
    variables_for: pnpm::variables,
    type_checker: Some(TypeChecker {
        extensions: &[".ts", ".tsx", ".mts", ".cts"],
        programs: &["tsc", "vue-tsc", "tsgo", "svelte-check"],
        settings_file: "tsconfig.json",
        fallback: (&["tsc", "--noEmit"], "node_modules/.bin/tsc"),
    }),
    fixing_flags: &[(&["prettier"], &["-w"]), (&["jest", "vitest", "ava"], &["-u", "--update"])],
    formatters: &[&["deno", "fmt"], &["dprint", "fmt"], &["oxfmt"]],
    formatter_launchers: &["npx", "bunx", "pnpm", "yarn", "exec", "run"],
    manifests: &[MANIFEST],
    dependency_files: &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "bun.lockb"],
    configurable_tools: &[
        "jest", "vitest", "vite", "mocha", "ava", "tap", "karma", "jasmine", "playwright", "cypress",
        "babel", "swc", "nyc", "c8", "tsconfig", "jsconfig", "eslint", "biome", "oxlint", "prettier",
        "stylelint", "npm", "yarn", "bunfig", "turbo", "nx", "lerna",
    ],
    settings_files: &["pnpm-workspace.yaml"],
    interpreters: &["node", "tsx", "ts-node", "babel-node", "vite-node", "zx", "bun", "deno"],
    script_runners: &["npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"],
    checkers: &["jest", "vitest", "mocha", "ava", "tsc", "eslint"],
    wrappers: &["cross-env", "npx", "nyc", "c8", "concurrently"],
    swap_inline_tests: |extension, code, tests_from| {
        swap_vitest_block(code, tests_from).filter(|_| SOURCE_EXTENSIONS.contains(&extension))
    },
    reports: Reports {
        fileless_programs: &["deno"],
        caching_runners: &["turbo", "nx", "lerna", "wireit", "moon"],
        ask_for_files: load_hook,
        read_file: Some(("json", report::read)),
        found_no_tests: &["No tests found, exiting with code", "No test files found"],
        ran_no_tests: &["\n# tests 0\n", "ℹ tests 0\n"],
        ..Reports::NONE
    },
    ..Stack::EMPTY
};

/// Any key that is not listed as code may hold a tool's settings.
#[rustfmt::skip]
const MANIFEST: ManifestRules = ManifestRules {
    names: &["package.json", "deno.json", "deno.jsonc"],
    syntax: Json,
    dependencies: &[
        "dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "overrides",
        "resolutions", "pnpm",
    ],
    test_setup: SetupKeys::AllBut("", &[
        "name", "version", "description", "keywords", "homepage", "bugs", "license", "author",
        "contributors", "funding", "repository", "private", "files", "engines", "publishConfig",
        "type", "main", "module", "browser", "types", "typings", "typesVersions", "exports",
        "imports", "bin", "sideEffects", "scopes", "peerDependenciesMeta",
    ]),
    is_needed_to_build: false,
};

const CACHES: &[ToolCaches] = &[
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
            // Yarn 1 caches here when root runs it.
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
];

#[rustfmt::skip]
const USER_SETTINGS: &[SettingsFile] = &[
    SettingsFile::new(
        &["$XDG_CONFIG_HOME/pnpm/config.yaml"], Lines,
        &[("storeDir", "pnpm_config_store_dir"), ("cacheDir", "pnpm_config_cache_dir")],
    ),
    SettingsFile::new(
        &["$XDG_CONFIG_HOME/pnpm/rc"], Lines,
        &[("store-dir", "npm_config_store_dir"), ("cache-dir", "pnpm_config_cache_dir")],
    ),
    SettingsFile::new(
        &["$npm_config_userconfig", "$NPM_CONFIG_USERCONFIG", "~/.npmrc"], Lines,
        &[("cache", "NPM_CONFIG_CACHE"), ("store-dir", "npm_config_store_dir")],
    ),
    SettingsFile::new(
        &["~/.yarnrc.yml"], Lines,
        &[("cacheFolder", "YARN_CACHE_FOLDER"), ("globalFolder", "YARN_GLOBAL_FOLDER")],
    ),
    SettingsFile::new(&["~/.yarnrc"], Lines, &[("cache-folder", "YARN_CACHE_FOLDER")]),
    SettingsFile::new(&["~/.bunfig.toml"], Toml, &[("install.cache.dir", "BUN_INSTALL_CACHE_DIR")]),
];

/// A script may start its runner at any depth, so every Node process loads the hook.
fn load_hook(folder: &Path) -> Option<(&'static str, String)> {
    let hook = folder.join("hook.cjs");
    fs::write(&hook, include_str!("hook.cjs")).ok()?;
    Some(("NODE_OPTIONS", format!("--require {}", quoted(&hook))))
}

/// Vitest's in-source tests end the file by convention. `None` when neither version has any.
fn swap_vitest_block(code: &str, tests_from: &str) -> Option<String> {
    let [own, other] = [code, tests_from].map(|text| text.find("if (import.meta.vitest)"));
    own.or(other)?;
    let tests = other.map_or("", |at| &tests_from[at..]);
    Some([&code[..own.unwrap_or(code.len())], tests].concat())
}

#[rustfmt::skip]
const ACCESS: Access = Access {
    registries: &[
        Registries {
            files: &["package.json", "deno.json", "deno.jsonc"],
            programs: &["npm", "npx", "pnpm", "pnpx", "yarn", "bun", "bunx", "deno", "corepack"],
            // node-gyp fetches Node's headers from nodejs.org.
            hosts: &[
                "registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "npm.jsr.io", "jsr.io",
                "nodejs.org",
            ],
        },
        Registries { files: &["deno.json", "deno.jsonc"], programs: &["deno"], hosts: &["deno.land"] },
    ],
    registry_variables: &[
        "NPM_CONFIG_", "PNPM_CONFIG_", "NPM_TOKEN", "NPM_AUTH_TOKEN", "NODE_AUTH_TOKEN", "YARN_NPM_",
        "YARN_REGISTRY", "COREPACK_NPM_", "BUN_CONFIG_", "DENO_AUTH_TOKENS", "JSR_URL",
    ],
    install_commands: &[
        "npm install", "npm i", "npm ci", "npm add", "npm update", "pnpm install", "pnpm i", "pnpm add",
        "pnpm update", "pnpm fetch", "yarn install", "yarn add", "yarn up", "yarn upgrade", "bun install",
        "bun i", "bun add", "bun update", "deno install", "deno add",
    ],
    toolchains: &[
        "$NVM_DIR", "~/.nvm", "$XDG_CONFIG_HOME/nvm", "$FNM_DIR", "~/.fnm", "$XDG_DATA_HOME/fnm",
        "$VOLTA_HOME", "~/.volta", "~/.nodenv", "$N_PREFIX", "$BUN_INSTALL", "~/.deno", "$PNPM_HOME",
        "~/.yarn", "$XDG_CONFIG_HOME/yarn/global", "~/.node-gyp", "~/.node_modules", "$NODE_PATH",
        "$NODE_EXTRA_CA_CERTS", "$PLAYWRIGHT_BROWSERS_PATH", "$CYPRESS_CACHE_FOLDER",
        "$XDG_CACHE_HOME/ms-playwright", "$XDG_CACHE_HOME/puppeteer", "$XDG_CACHE_HOME/Cypress",
    ],
    settings_files: &["/etc/npmrc", "/usr/local/etc/npmrc", "$XDG_CONFIG_HOME/.bunfig.toml", "$XDG_CONFIG_HOME/pnpm/auth.ini"],
    inherited_files: &[
        "package.json", "node_modules", "pnpm-workspace.yaml", "tsconfig.", "jsconfig.", ".npmrc", ".yarnrc",
        ".nvmrc", ".node-version", ".prettier", ".eslint", "eslint.config.", ".babelrc", ".browserslistrc",
        "deno.json", "bunfig.toml", "yarn.lock", ".pnp.",
    ],
    listing_markers: &["bun.lock", "bun.lockb", "bunfig.toml"],
    private_caches: &[
        PrivateCache::new("npm", Always, &["npm_config_cache", "NPM_CONFIG_CACHE"], &[]),
        PrivateCache::new("cache/node/corepack", IfMoved, &["COREPACK_HOME"], &["$COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack"])
            .linking(&["v1/*/*"]),
        PrivateCache::new("pnpm", Always, &["PNPM_HOME"], &["$PNPM_HOME"]).linking(&[".tools/*/*"]),
        PrivateCache::new("cache/pnpm", IfMoved, &["pnpm_config_cache_dir"], &[]),
        PrivateCache::new("cache/yarn", IfMoved, &["YARN_CACHE_FOLDER"], &[]),
        PrivateCache::new("yarn", Always, &["YARN_GLOBAL_FOLDER"], &[]),
        PrivateCache::new("bun", Always, &["BUN_INSTALL_CACHE_DIR"], &[]),
        PrivateCache::new("deno", IfLacking, &["DENO_DIR"], &["$DENO_DIR", "$XDG_CACHE_HOME/deno"]),
    ],
    ..Access::NONE
};
