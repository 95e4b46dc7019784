//! Holds the code to what docs/architecture.md says of it.

mod imports;

use std::fs;
use std::path::Path;

use regex::Regex;

use imports::Imports;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
#[rustfmt::skip]
const LAYERS: &[&str] = &[
    "frontends", "session", "verify", "plugin", "gate", "context", "effects", "config", "base",
    "contract", "edit", "redact", "stacks",
];
const PURE: [&str; 3] = ["edit", "redact", "stacks"];

/// Each Rust file with its path below `folder`.
fn sources(folder: &str) -> Vec<(String, String)> {
    let folder = Path::new(ROOT).join(folder);
    let paths = ignore::Walk::new(&folder)
        .flatten()
        .map(ignore::DirEntry::into_path);
    let read = |path: &Path| {
        let name = path.strip_prefix(&folder).unwrap().display().to_string();
        (name, fs::read_to_string(path).unwrap())
    };
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .map(|path| read(&path))
        .collect()
}

fn upward(imports: &Imports) -> Vec<(String, String)> {
    let rank = |layer: &str| {
        let place = LAYERS.iter().position(|known| *known == layer);
        place.unwrap_or_else(|| panic!("{layer} is in no layer"))
    };
    (imports.between_children_of(&[]).into_iter())
        .filter(|(from, to)| rank(to) < rank(from) || PURE.contains(&from.as_str()))
        .collect()
}

fn imports_of(files: &[(&str, &str)]) -> Imports {
    let owned = |(path, text): &(&str, &str)| (path.to_string(), text.to_string());
    Imports::read(&files.iter().map(owned).collect::<Vec<_>>())
}

#[test]
fn imports_point_down_the_layers() {
    let imports = Imports::read(&sources("host/src"));
    assert!(imports.between_children_of(&[]).len() > LAYERS.len());
    assert_eq!(upward(&imports), []);
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    assert_eq!(Imports::read(&sources("host/src")).circles(), [""; 0]);
}

#[test]
fn an_upward_import_is_seen_however_it_is_spelled() {
    for text in [
        "use crate::frontends::X;",
        "use crate::{base::Y, frontends::X};",
        "use super::super::frontends::*;",
        "use crate::frontends as front;",
        "fn f() { crate::frontends::main(); }",
        "fn f() { println!(\"{}\", crate::frontends::X); }",
        "mod inner { use super::super::super::frontends; }",
    ] {
        let found = upward(&imports_of(&[
            ("frontends/mod.rs", ""),
            ("gate/a.rs", text),
        ]));
        assert_eq!(found, [("gate".into(), "frontends".into())], "{text}");
    }
}

#[test]
fn a_circle_is_seen_through_a_re_export() {
    let imports = imports_of(&[
        ("gate/mod.rs", "mod a; mod b; mod c; pub use c::C;"),
        ("gate/a.rs", "use super::b::B;"),
        ("gate/b.rs", "use super::C;"),
        ("gate/c.rs", "use crate::gate::{a::A};"),
    ]);
    assert_eq!(imports.circles(), ["gate: a → b → c → a"]);
}

#[test]
fn every_test_that_the_pages_name_exists() {
    let pages = ["docs/architecture.md", "docs/formats.md"]
        .map(|page| fs::read_to_string(Path::new(ROOT).join(page)).unwrap())
        .concat();
    let code: String = ["host/src", "plugins", "tests/e2e"]
        .into_iter()
        .flat_map(sources)
        .map(|(_, text)| text)
        .collect();
    let named: Vec<_> = Regex::new(r"\| `(\w+)` \|\n")
        .unwrap()
        .captures_iter(&pages)
        .map(|found| found[1].to_owned())
        .collect();
    assert!(!named.is_empty());
    for name in named {
        assert!(code.contains(&format!("fn {name}(")), "{name}");
    }
}
