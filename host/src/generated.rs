//! Checks that committed files which are generated from the code are current.

use std::fs;
use std::path::Path;

/// `path` is relative to the package. With BRASS_UPDATE set, the file is rewritten instead.
pub fn assert_current(path: &str, expected: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("BRASS_UPDATE").is_some() {
        fs::write(&file, expected).unwrap();
    }
    let is_current = fs::read_to_string(&file).is_ok_and(|text| text == expected);
    assert!(
        is_current,
        "{path} is out of date. Run: BRASS_UPDATE=1 cargo test --bin brass-agent"
    );
}
