//! Seeded properties of the canonical diff and of damaged replies.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Texts built from the pieces that a diff has most trouble with.
fn awkward_text() -> impl Strategy<Value = Vec<u8>> {
    const PIECES: &[&[u8]] = &[
        b"a\n",
        b"a\n",
        b"a\n",
        b"b\n",
        b"\n",
        b"\n",
        b"c\r\n",
        b"\r",
        b" ",
        b"\t",
        b"x",
        b"\xe9",
        b"\xf0\x9f",
        b"\xef\xbb\xbf",
        b"\xef\xbf\xbd",
        b"\xc2\xa0",
        b"-- a/f\n",
        b"++ b/f\n",
        b"@@ -1 +1 @@\n",
        b"\\ No\n",
        b"```\n",
    ];
    vec(select(PIECES), 0..24).prop_map(|pieces| pieces.concat())
}

/// Two trees whose files are unrelated, edited, or the same under another name.
fn two_trees() -> impl Strategy<Value = (Files, Files)> {
    const PATHS: &[&str] = &[
        "f", "a/f", "b/x y", "x b/y", "menü", "q\"\\", "t\tn\nl", " edge ",
    ];
    let file = || {
        (awkward_text(), any::<bool>()).prop_map(|(bytes, executable)| File { bytes, executable })
    };
    let tree = || btree_map(select(PATHS).prop_map(String::from), file(), 0..4);
    (tree(), tree(), any::<Index>(), any::<bool>()).prop_map(|(old, mut new, at, related)| {
        for (from, to) in old.values().zip(new.values_mut()).filter(|_| related) {
            let (head, tail) = from.bytes.split_at(at.index(from.bytes.len() + 1));
            to.bytes = [head, &to.bytes[..to.bytes.len() % 4], tail].concat();
        }
        (Files(old), Files(new))
    })
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn any_diff_round_trips_also_as_json_and_trimmed((old, new) in two_trees()) {
        prop_assume!(old != new);
        let diff = old.patch_to(&new).diff;
        let as_text = String::from_utf8_lossy(&diff);
        for carried in [&diff[..], diff.trim_ascii_end(), as_text.as_bytes(), as_text.trim_end().as_bytes()] {
            prop_assert_eq!(&old.after(&read_exact(carried, Direction::Forward, &old)?), &new);
            prop_assert_eq!(&new.after(&read_exact(carried, Direction::Reverse, &new)?), &old);
        }
    }

    #[test]
    fn a_damaged_reply_gives_the_intended_file_or_no_change(
        lines in vec((select(CODE), 0..3usize, 0..12u8), 1..40),
        damage in any::<[bool; 8]>(),
        cut in any::<Index>(),
    ) {
        let (before, after) = versions(&lines);
        prop_assume!(before != after);
        let ending = if damage[7] { "\r\n" } else { "\n" };
        let [old, new] = [&before, &after].map(|text| Files::of(&[("f.txt", text.replace('\n', ending))]));
        let exact = Files::of(&[("f.txt", &before)]).patch_to(&Files::of(&[("f.txt", &after)]));
        let exact = String::from_utf8(exact.diff)?;
        prop_assert_eq!(&old.after(&read_reply(&exact, &old)?), &new);
        let reply = fenced(&damaged(&exact, damage));
        for reply in [&reply[..], &reply[..cut.index(reply.len())]] {
            if let Ok(patch) = read_reply(reply, &old) {
                prop_assert_eq!(&old.after(&patch), &new, "{}", reply);
            }
        }
    }
}

const CODE: &[&str] = &[
    "x", "x", "}", "", "- item", "-- note", "```", "if a {", "b = 1", "c()",
];

/// A text and its edit. The last number of each line says whether it is removed, added or kept.
fn versions(lines: &[(&str, usize, u8)]) -> (String, String) {
    let without = |action| {
        let kept = lines.iter().filter(|line| line.2 != action);
        let indent = |text: &str, depth| "    ".repeat(if text.is_empty() { 0 } else { depth + 1 });
        let body: String = kept
            .map(|&(text, depth, _)| format!("{}{text}\n", indent(text, depth)))
            .collect();
        format!("    start\n{body}")
    };
    (without(0), without(1))
}

fn damaged(diff: &str, damage: [bool; 8]) -> String {
    let [
        numberless,
        miscounted,
        shifted,
        reversed,
        bare_blanks,
        trailing,
        dedented,
        _,
    ] = damage;
    let mut hunks: Vec<String> = Vec::new();
    for line in diff.lines().skip(3) {
        let damaged = match (header::Numbers::parse(line), line.split_at(1)) {
            (Some(numbers), _) => {
                hunks.push(String::new());
                let start = numbers.old.start + if shifted { 100 } else { 0 };
                let count = numbers.old.count + if miscounted { 2 } else { 0 };
                let numbered = format!("@@ -{start},{count} +{start},{} @@", numbers.new.count);
                if numberless {
                    "@@ ... @@".into()
                } else {
                    numbered
                }
            }
            (_, (" ", "")) if bare_blanks => String::new(),
            (_, (sign, text)) => {
                let text = text
                    .strip_prefix("    ")
                    .filter(|_| dedented)
                    .unwrap_or(text);
                format!(
                    "{sign}{text}{}",
                    if trailing && sign != "+" { " " } else { "" }
                )
            }
        };
        *hunks.last_mut().unwrap() += &(damaged + "\n");
    }
    if reversed {
        hunks.reverse();
    }
    hunks.concat()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn git_applies_any_canonical_diff((old, new) in two_trees()) {
        prop_assume!(old != new);
        let folder = tempfile::tempdir()?;
        for (path, file) in &old.0 {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap())?;
            fs::write(&path, &file.bytes)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(if file.executable { 0o755 } else { 0o644 }))?;
        }
        let diff = old.patch_to(&new).diff;
        fs::write(folder.path().join("patch"), &diff)?;
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let output = git.env("GIT_DIR", "none").args(["apply", "patch"]).current_dir(&folder).output()?;
        prop_assert!(output.status.success(), "{output:?}\n{}", diff.escape_ascii());
        for path in old.0.keys().chain(new.0.keys()) {
            let on_disk = folder.path().join(path);
            let executable = on_disk.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0);
            let found = fs::read(on_disk).ok().map(|bytes| File { bytes, executable });
            prop_assert_eq!(found.as_ref(), new.0.get(path), "{}", diff.escape_ascii());
        }
    }
}
