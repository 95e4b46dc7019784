//! Times the edit engine at 10,000 and 100,000 lines: `cargo bench --bench edit`.
//!
//! Each figure covers reading the reply, placing its hunks and rendering the canonical diff.
//! Linear growth is a ratio of 10.

#[allow(
    dead_code,
    unused_imports,
    reason = "the benchmark uses a part of the module"
)]
#[path = "../../host/src/edit/mod.rs"]
mod edit;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{Duration, Instant};

use edit::{Change, Direction, EditError, File, Patch, Tree, read_exact, read_reply};

const SIZES: [usize; 2] = [10_000, 100_000];
const REPEATS: usize = 5;

type Line = fn(usize) -> String;
type Work = fn(&Sample) -> bool;

fn main() {
    let texts: [(&str, Line); 3] = [
        ("distinct lines", |at| {
            format!("    let value_{at} = compute({at});\n")
        }),
        ("50 lines, repeated", |at| {
            format!("    step({});\n", scramble(at) % 50)
        }),
        ("one line, repeated", |_| "    step();\n".into()),
    ];
    let works: [(&str, Work); 6] = [
        ("diff", |sample| render(&sample.change)),
        ("diff, reversed", |sample| render(&sample.reversal)),
        ("patch file", |sample| {
            read_exact(sample.diff.as_bytes(), Direction::Forward, sample).is_ok()
        }),
        ("reply", |sample| read_reply(&sample.diff, sample).is_ok()),
        ("sloppy reply", |sample| {
            read_reply(&sample.sloppy, sample).is_ok()
        }),
        ("absent context", |sample| {
            read_reply(&sample.absent, sample).is_ok()
        }),
    ];
    println!(
        "{:<20}{:<16}{:>10}{:>10}{:>7}",
        "file", "work", SIZES[0], SIZES[1], "ratio"
    );
    for (text, line) in texts {
        let samples = SIZES.map(|size| Sample::new(size, line));
        for (name, work) in works {
            let [small, large] = samples.each_ref().map(|sample| fastest(|| work(sample)));
            let result = if work(&samples[1]) { "" } else { "  refused" };
            let ratio = large.div_duration_f64(small);
            println!("{text:<20}{name:<16}{small:>10.1?}{large:>10.1?}{ratio:>7.1}{result}");
        }
    }
}

fn render(change: &Change) -> bool {
    std::hint::black_box(Patch::from_changes(vec![change.clone()]));
    true
}

fn scramble(number: usize) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(number)
}

fn fastest(work: impl Fn() -> bool) -> Duration {
    let time = |_| {
        let start = Instant::now();
        std::hint::black_box(work());
        start.elapsed()
    };
    (0..REPEATS).map(time).min().unwrap_or_default()
}

/// A file in which one line in 50 changes, and that change as a model might send it.
struct Sample {
    change: Change,
    /// The worst case for a diff: the edited lines in the opposite order.
    reversal: Change,
    diff: String,
    /// The diff without line numbers, and four spaces too far left.
    sloppy: String,
    absent: String,
}

impl Sample {
    fn new(size: usize, line: Line) -> Self {
        let file = |text: String| {
            Some(File {
                bytes: text.into(),
                executable: false,
            })
        };
        let edited = |at| {
            line(if at % 50 == 25 { size + at } else { at })
                + if at % 100 == 25 { "    added();\n" } else { "" }
        };
        let change = Change {
            path: "big.rs".into(),
            before: file((0..size).map(line).collect()),
            after: file((0..size).map(edited).collect()),
        };
        let diff =
            String::from_utf8_lossy(&Patch::from_changes(vec![change.clone()]).diff).into_owned();
        let loosen = |line: &str| {
            if line.starts_with("@@") {
                "@@\n".into()
            } else {
                line.replacen("    ", "", 1)
            }
        };
        Self {
            reversal: Change {
                after: file((0..size).rev().map(edited).collect()),
                ..change.clone()
            },
            change,
            sloppy: diff.split_inclusive('\n').map(loosen).collect(),
            absent: format!("{diff}@@\n     step();\n-    let value = compute();\n"),
            diff,
        }
    }
}

impl Tree for Sample {
    fn resolve(&self, path: &str) -> Result<String, EditError> {
        Ok(path.into())
    }

    fn read(&self, _: &str) -> Result<Option<File>, EditError> {
        Ok(self.change.before.clone())
    }
}
