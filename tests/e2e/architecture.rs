//! Holds the code to what docs/architecture.md says of it.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const LAYERS: [&str; 6] = ["cli", "run", "plugin", "gate", "effects", "config"];

fn sources(folder: &str) -> impl Iterator<Item = (PathBuf, String)> {
    let paths = ignore::Walk::new(Path::new(ROOT).join(folder))
        .flatten()
        .map(ignore::DirEntry::into_path);
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

#[test]
fn imports_point_down_the_layers() {
    for (index, layer) in LAYERS.iter().enumerate() {
        let files: Vec<_> = sources(&format!("host/src/{layer}")).collect();
        assert!(!files.is_empty());
        for (path, text) in files {
            let above = LAYERS[..index]
                .iter()
                .find(|above| text.contains(&format!("crate::{above}::")));
            assert_eq!(above, None, "{}", path.display());
        }
    }
}

#[test]
fn every_test_that_the_page_names_exists() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let code: String = ["host/src", "plugins", "tests/e2e"]
        .into_iter()
        .flat_map(sources)
        .map(|(_, text)| text)
        .collect();
    let named: Vec<_> = Regex::new(r"\| `(\w+)` \|\n")
        .unwrap()
        .captures_iter(&page)
        .map(|found| found[1].to_owned())
        .collect();
    assert!(!named.is_empty());
    for name in named {
        assert!(code.contains(&format!("fn {name}(")), "{name}");
    }
}
