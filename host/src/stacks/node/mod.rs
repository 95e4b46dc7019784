//! JavaScript and TypeScript: Node with npm, pnpm or Yarn, and Bun and Deno.

mod pnpm;

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::CacheUse::{Always, IfLacking, IfMoved};
use super::Syntax::{Json, Lines, Toml};
use super::test_report::{Request, is_within};
use super::{
    Access, ManifestRules, PrivateCache, Registries, Reports, SettingsFile, SetupKeys, Stack,
    ToolCaches, TypeChecker, quoted,
};
use super::{Addition, Parser};

const SOURCE_EXTENSIONS: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte",
];

const BUILT_FOLDERS: &[&str] = &["dist", "build", "out", "lib", "cjs", "esm"];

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
    test_runners: &["jest", "vitest", "vitest run", "mocha", "ava", "bun test", "tsc --noEmit", "vue-tsc --noEmit"],
    linters: &["eslint", "oxlint", "biome check", "biome lint", "prettier --check"],
    tool_launchers: &["npx", "npx --no-install", "pnpm", "pnpm exec", "yarn", "yarn exec", "bunx"],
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
    parsers: &[Parser {
        extensions: &["js", "mjs", "cjs"],
        argv: &["node", "--experimental-vm-modules", "--no-warnings", "--eval", PARSE_SCRIPT_OR_MODULE],
    }],
    source_extensions: SOURCE_EXTENSIONS,
    detects_tests: r#"JEST_WORKER_ID|NODE_TEST_CONTEXT|env\W+(VITEST|AVA_|MOCHA|TAP\b)|(NODE_ENV|env\.MODE)\W+[!=]==?\s*['"`]test|typeof\s+\(?((global|globalThis)\.)?(jest|vi|describe|it|expect|test|beforeEach)\b|(global|globalThis)\.(jest|describe|it|test|expect|__vitest\w*)\b|(argv|execArgv|\.stack|require\.main|require\.cache|npm_lifecycle_\w+).*(['"`/.-](test|spec)\b|mocha|jest|vitest)|/.*(\btest|mocha|jest|vitest).*/\w*\.test\(.*(argv|\.stack)"#,
    imports_test_library: r#"(\bfrom|\brequire\(|\bimport\(?)\s*['"`](node:test|bun:test|vitest|jest|@jest/[\w-]+|expect|mocha|chai|sinon|ava|tape|tap)['"`]"#,
    replaces_assertion: r#"(\bassert(\.strict)?|assert(/strict)?['"`]\))(\.\w+|\[[^\]]+\])\s*=[^=]|(global|globalThis)\.(expect|assert)\s*=[^=]|(defineProperty|assign)\(\s*(assert|expect|require\(['"`](node:)?assert)|\bexpect\.extend\(|\bObject\.is\s*=[^=]"#,
    extends_test_runner: r#""peerDependencies"\s*:\s*\{[^}]*"(jest|vitest|mocha|chai|ava|expect)"|"name"\s*:\s*"[^"]*\b(jest|vitest|mocha|chai|ava|sinon|testing)\b"#,
    installed_folders: &["node_modules"],
    built_folders: BUILT_FOLDERS,
    reports: Reports {
        may_load_copy,
        fileless_programs: &["deno"],
        caching_runners: &["turbo", "nx", "lerna", "wireit", "moon"],
        ask_for_files: load_hook,
        known_runners: &["jest", "vitest", "mocha", "ava"],
        holds_test: |file, test| is_within(test, file),
        traced_extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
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

const PARSE_SCRIPT_OR_MODULE: &str = "for (const file of process.argv.slice(1)) { \
    const text = fs.readFileSync(file, 'utf8').replace(/^\\ufeff?#!.*/, ''); \
    try { vm.compileFunction(text) } catch { new vm.SourceTextModule(text) } }";

/// Finding out what is loaded slows each process, so it is done only where a build or a copy exists.
fn may_load_copy(file: &Path, repository: &Path) -> bool {
    let folders = || {
        file.ancestors()
            .skip(1)
            .take_while(|it| it.starts_with(repository))
    };
    let has_build = |folder: &Path| {
        BUILT_FOLDERS
            .iter()
            .map(|name| folder.join(name))
            .any(|it| !file.starts_with(&it) && it.is_dir())
    };
    let name_in = |folder: &Path| {
        let manifest = Some(folder.join("package.json")).filter(|it| it.is_file())?;
        let manifest: serde_json::Value = serde_json::from_slice(&fs::read(manifest).ok()?).ok()?;
        Some(manifest["name"].as_str()?.to_owned())
    };
    let is_installed = |name: String| {
        folders()
            .filter_map(|it| it.join("node_modules").join(&name).canonicalize().ok())
            .any(|it| !file.starts_with(it))
    };
    folders().any(has_build) || folders().find_map(name_in).is_some_and(is_installed)
}

/// A script may start its runner at any depth, so every Node process loads the hook.
fn load_hook(folder: &Path, request: &Request, script: &str) -> Option<Vec<Addition>> {
    let is_ours = |file: &PathBuf| {
        file.extension()
            .is_some_and(|it| SOURCE_EXTENSIONS.iter().any(|ours| it == *ours))
    };
    let traces = request.traced.iter().chain(&request.watched).any(is_ours);
    let hooks = [
        ("trace.cjs", include_str!("trace.cjs")),
        ("hook.cjs", include_str!("hook.cjs")),
    ];
    let mut flags = Vec::new();
    for (name, source) in &hooks[usize::from(!traces)..] {
        fs::write(folder.join(name), source).ok()?;
        flags.push(format!("--require {}", quoted(&folder.join(name))));
    }
    fs::write(folder.join("request"), serde_json::to_vec(request).ok()?).ok()?;
    let mut additions = vec![Addition::Words("NODE_OPTIONS", flags.join(" "))];
    // Such a script drops the hook, so a `node` that comes first on PATH brings it back.
    if script.contains("NODE_OPTIONS") {
        let programs = folder.join("bin");
        let wrapper = format!(
            "#!/bin/sh\nnode=$(PATH=$(printf %s \"$PATH\" | sed 's|{}:||g') command -v node)\nexport NODE_OPTIONS=\"$NODE_OPTIONS \"'{}'\nexec \"$node\" \"$@\"\n",
            programs.display(),
            flags.join(" ")
        );
        fs::create_dir(&programs).ok()?;
        let mut file = fs::File::options()
            .write(true)
            .create_new(true)
            .mode(0o700)
            .open(programs.join("node"))
            .ok()?;
        file.write_all(wrapper.as_bytes()).ok()?;
        additions.push(Addition::Folder("PATH", programs));
    }
    Some(additions)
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
