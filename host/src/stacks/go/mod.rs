//! The Go stack.

mod report;

use super::CacheUse::{Always, IfLacking, IfMoved};
use super::{Access, PrivateCache, Registries, Reports, SettingsFile, Stack, Syntax, ToolCaches};

#[rustfmt::skip]
pub const STACK: Stack = Stack {
    names: &["go"],
    markers: &["go.mod", "go.work"],
    monorepo_markers: &[("go.work", "")],
    allowed_tests: &["go test"],
    test_launchers: &["go"],
    access: ACCESS,
    caches: CACHES,
    default_locations: &[("GOPATH", "~/go")],
    user_settings: &[SettingsFile::new(
        &["$GOENV", "$XDG_CONFIG_HOME/go/env"], Syntax::Lines,
        &[
            ("GOCACHE", "GOCACHE"), ("GOMODCACHE", "GOMODCACHE"), ("GOPATH", "GOPATH"),
            ("GOTMPDIR", "GOTMPDIR"),
        ],
    )],
    fixing_flags: &[(&["gofmt", "goimports"], &["-w"])],
    formatters: &[&["go", "fmt"]],
    dependency_files: &["go.mod", "go.sum"],
    build_files: &["go.mod"],
    configurable_tools: &["golangci"],
    settings_files: &["go.work"],
    reports: Reports {
        fileless_programs: &["go"],
        test_flag: Some(("go", "-json")),
        translator: Some(|| Box::new(report::Events::default())),
        ..Reports::NONE
    },
    ..Stack::EMPTY
};

const CACHES: &[ToolCaches] = &[ToolCaches {
    programs: &["go"],
    caches: &[
        &["$GOCACHE", "$XDG_CACHE_HOME/go-build"],
        &["$GOMODCACHE", "$GOPATH/pkg/mod"],
        &["$GOPATH/pkg/sumdb"],
        &["$GOTMPDIR"],
    ],
}];

#[rustfmt::skip]
const ACCESS: Access = Access {
    registries: &[Registries {
        files: &["go.mod", "go.work"],
        programs: &["go"],
        // The proxy sends a large module's download on to Google's storage.
        hosts: &["proxy.golang.org", "sum.golang.org", "storage.googleapis.com"],
    }],
    registry_variables: &["GOPROXY", "GOSUMDB", "GOAUTH"],
    install_commands: &["go mod download", "go mod tidy", "go mod vendor", "go get"],
    logins: &["~/.netrc"],
    toolchains: &["$GOROOT", "~/sdk", "~/.gvm", "~/.goenv"],
    inherited_files: &["go.work", "go.mod", ".golangci."],
    private_caches: &[
        PrivateCache::new("go", Always, &["GOPATH"], &[]),
        PrivateCache::new("go/pkg/mod", IfLacking, &["GOMODCACHE"], &["$GOMODCACHE", "$GOPATH/pkg/mod"]),
        PrivateCache::new("cache/go-build", IfMoved, &["GOCACHE"], &[]),
        PrivateCache::new("cache", IfMoved, &["GOTMPDIR"], &[]),
    ],
    ..Access::NONE
};
