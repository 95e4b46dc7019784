//! Scratch projects with a home of their own, and ways to run the binary in them.

mod machine;
mod model;
pub mod network;
mod project;
pub mod script;
mod terminal;

use std::time::{Duration, Instant};

pub use machine::Machine;
pub use model::{Answer, Model, Request};
pub use project::{Output, Project, binary, tools_folder};
pub use terminal::Terminal;

/// A reply that holds `diff`.
pub fn fenced(diff: &str) -> String {
    format!("Here is a patch.\n\n```diff\n{diff}```\n")
}

/// A diff that replaces the only line of a file.
pub fn swap(path: &str, old: &str, new: &str) -> String {
    format!("--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n")
}

/// A reply that changes the line in `note.txt`.
pub fn change_note(old: &str, new: &str) -> String {
    fenced(&swap("note.txt", old, new))
}

/// The limit only keeps a broken test from hanging.
pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// An orange picture.
pub fn png(width: u32, height: u32) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    let picture = image::RgbImage::from_pixel(width, height, image::Rgb([208, 64, 32]));
    picture
        .write_to(&mut file, image::ImageFormat::Png)
        .unwrap();
    file.into_inner()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} should not be in:\n{text}");
}
