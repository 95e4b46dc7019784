//! The Go stack.

pub mod report;

use super::CacheUse::{Always, IfLacking, IfMoved};
use super::Parser;
use super::test_report::{Request, SEPARATOR, Trace};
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
    test_runners: &["go test", "go vet"],
    linters: &["golangci-lint run", "staticcheck"],
    fixing_flags: &[(&["gofmt", "goimports"], &["-w"])],
    formatters: &[&["go", "fmt"]],
    dependency_files: &["go.mod", "go.sum"],
    build_files: &["go.mod"],
    configurable_tools: &["golangci"],
    settings_files: &["go.work"],
    parsers: &[Parser { extensions: &["go"], argv: &["gofmt", "-l"] }],
    source_extensions: &["go"],
    detects_tests: r#"testing\.Testing\(|Lookup\("test\.|os\.Args.*"[.-]test"#,
    imports_test_library: r#"^\s*(import\s+)?(\w+\s+)?"(testing|github\.com/stretchr/testify[\w/]*)"$"#,
    reports: Reports {
        fileless_programs: &["go"],
        test_flag: Some(("go", "-json")),
        translator: Some(|| Box::new(report::Events::default())),
        holds_test: |file, test| {
            let package = test.split(SEPARATOR).next().unwrap_or_default();
            file.ends_with("_test.go") && file.rsplit_once('/').is_some_and(|(folder, _)| package.ends_with(&format!("/{folder}")))
        },
        choose_tests: |arguments, files| {
            let package = |file: &&str| format!("./{}", file.rsplit_once('/').map_or("", |(folder, _)| folder));
            (arguments == ["./..."]).then(|| files.iter().map(package).collect())
        },
        traced_extensions: &["go"],
        trace_flags: Some((|file| vec!["-coverpkg=./...".to_owned(), format!("-coverprofile={}", file.display())], read_profile)),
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

/// Each line is a block: `example.com/calc/add.go:3.20,5.2 1 0` ends with how often it ran.
fn read_profile(profile: &str, request: &Request) -> Trace {
    let mut trace = Trace::default();
    let block = |line: &str| {
        let (file, rest) = line.rsplit_once(':')?;
        let line_of = |place: &str| place.split('.').next()?.parse::<usize>().ok();
        let (first, last) = rest.split_once(',')?;
        // The path begins with the module's name, so files are matched from their end.
        let shared = |path: &&std::path::PathBuf| {
            path.iter()
                .rev()
                .zip(file.rsplit('/'))
                .take_while(|(one, other)| one == other)
                .count()
        };
        let path = request
            .traced
            .iter()
            .max_by_key(shared)
            .filter(|path| shared(path) > 0)?;
        Some((
            path.clone(),
            line_of(first)?..=line_of(last)?,
            !rest.ends_with(" 0"),
        ))
    };
    for (path, lines, has_run) in profile.lines().filter_map(block) {
        (if has_run {
            &mut trace.ran
        } else {
            &mut trace.missed
        })
        .extend(lines.map(|line| (path.clone(), line)));
    }
    // A file without functions has no blocks.
    trace.loaded.clone_from(&request.traced);
    trace
}
