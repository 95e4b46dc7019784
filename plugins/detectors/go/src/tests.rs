use detection::testing::{self, command_lines};

use super::*;

fn detect(directory: &str, files: &[(&str, &str)]) -> Profile {
    testing::detect::<Go>(directory, files)
}

#[test]
fn a_module_is_tested_without_touching_its_sums() {
    let first = |other| command_lines(&detect(".", &[(MODULE, ""), (other, "")])).remove(0);
    assert_eq!(first("go.sum"), "go test -mod=readonly ./...");
    assert_eq!(first("vendor/modules.txt"), "go test -mod=vendor ./...");
}

#[test]
fn a_workspace_names_each_module_below_it() {
    let work = "go 1.22\r\nuse ./a // first\r\nuse (\r\n\t\"./b c\"\r\n\t// ./old\r\n\tusers\r\n\t../out\r\n)\r\n\
                replace (\r\n\tx => ./fork\r\n)\r\n";
    let profile = detect(".", &[(WORKSPACE, work)]);
    assert_eq!(profile.members, ["a", "b c", "users"]);
    assert_eq!(
        profile.commands[0].argv[3..],
        ["./a/...", "./b c/...", "./users/..."]
    );
}

#[test]
fn a_workspace_overrides_a_modules_vendor_folder() {
    let files = [
        (WORKSPACE, "use ./a"),
        ("a/go.mod", ""),
        ("a/vendor/modules.txt", ""),
    ];
    assert_eq!(
        command_lines(&detect("a", &files))[0],
        "go test -mod=readonly ./..."
    );
}

#[test]
fn an_empty_workspace_has_no_command() {
    let profile = detect(".", &[(WORKSPACE, "go 1.22\n")]);
    assert_eq!((profile.commands.len(), profile.warnings.len()), (0, 1));
}

#[test]
fn the_module_beside_a_workspace_is_named_only_if_it_is_used() {
    let first = |work| command_lines(&detect(".", &[(MODULE, ""), (WORKSPACE, work)])).remove(0);
    assert_eq!(first("use ./a"), "go test -mod=readonly ./a/...");
    assert_eq!(
        first("use .\nuse ./a"),
        "go test -mod=readonly ./... ./a/..."
    );
}

#[test]
fn dependents_are_the_modules_that_require_one() {
    let files = [
        (WORKSPACE, "use (\n./core\n./api\n./other\n)"),
        ("core/go.mod", "// The core.\r\nmodule x.test/core\r\n"),
        (
            "api/go.mod",
            "module x.test/api\nrequire (\n\tx.test/core v0.0.0\n)",
        ),
        (
            "other/go.mod",
            "module x.test/other\nrequire x.test/core/v2 v2.0.0",
        ),
    ];
    assert_eq!(testing::examine::<Go>("core", &files).dependents, ["api"]);
}
