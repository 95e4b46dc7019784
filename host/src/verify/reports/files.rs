//! Finds and reads the report files that a check's runners wrote.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::base::{RepoPath, decoding};
use crate::contract::testing::ReportFormat;
use crate::gate::RunAccess;
use crate::stacks::formats::{Runners, jest, junit, libtest, lines, tap};
use crate::stacks::test_report::Trace;
use crate::stacks::{self, Translator};

const MAX_REPORT_BYTES: u64 = 256 << 20;
/// The depth that `**` stands for. Modules lie no deeper.
const MAX_DEPTH: usize = 4;
/// A file's times come from a clock that lags by up to this much.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub struct ReportFolder {
    /// The path with links resolved, as Node will see it.
    pub path: PathBuf,
    _removal: TempDir,
}

impl ReportFolder {
    pub fn new() -> Option<Self> {
        let made = TempDir::with_prefix("brass-agent-report-").ok()?;
        let path = made.path().canonicalize().ok()?;
        Some(Self {
            path,
            _removal: made,
        })
    }

    /// The file for a runtime's own record of coverage.
    pub fn profile(&self) -> PathBuf {
        self.path.join("coverage")
    }

    pub fn reports(&self, repository: &Path) -> Runners {
        let formats = [
            ("*.json", ReportFormat::Jest),
            ("*.xml", ReportFormat::Junit),
            ("*.tap", ReportFormat::Tap),
        ];
        let of = |(glob, format)| {
            matching(&self.path, glob, 0)
                .into_iter()
                .flat_map(move |file| read(format, &file, repository))
        };
        formats.into_iter().flat_map(of).collect()
    }

    /// The sum of all processes' traces.
    pub fn trace(&self) -> Option<Trace> {
        let read = |file: PathBuf| {
            let trace = decoding::read_bytes(&file, MAX_REPORT_BYTES)
                .ok()
                .and_then(|it| serde_json::from_slice(&it).ok());
            trace.unwrap_or(Trace {
                unknown: true,
                ..Trace::default()
            })
        };
        matching(&self.path, "*.trace", 0)
            .into_iter()
            .map(read)
            .reduce(|mut sum, trace| {
                sum.loaded.extend(trace.loaded);
                sum.ran.extend(trace.ran);
                sum.missed.extend(trace.missed);
                sum.unknown |= trace.unknown;
                sum
            })
    }
}

/// The files that match a glob, which starts at the check's `folder` unless it is absolute.
pub fn in_project(
    commands: &RunAccess,
    folder: &RepoPath,
    globs: &[&str],
    since: Option<SystemTime>,
) -> Vec<PathBuf> {
    let is_fresh = |file: &PathBuf| {
        since.is_none_or(|since| {
            file.metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|time| time + CLOCK_TICK >= since)
        })
    };
    let below = |top: &Path| {
        let of = |glob: &&str| match glob.rsplit_once('/').filter(|_| glob.starts_with('/')) {
            Some((reports, name)) => matching(Path::new(reports), name, 0),
            None => matching(&top.join(folder.as_str()), glob, MAX_DEPTH),
        };
        Vec::from_iter(globs.iter().flat_map(of).filter(is_fresh))
    };
    commands
        .written_folders()
        .into_iter()
        .map(below)
        .find(|found| !found.is_empty())
        .unwrap_or_default()
}

/// A file that cannot be read stands for a runner that was cut short.
pub fn read(format: ReportFormat, file: &Path, repository: &Path) -> Runners {
    let bytes = decoding::read_bytes(file, MAX_REPORT_BYTES).unwrap_or_default();
    let runners = parse(format, &String::from_utf8_lossy(&bytes), repository);
    if runners.is_empty() {
        vec![None]
    } else {
        runners
    }
}

pub fn parse(format: ReportFormat, text: &str, repository: &Path) -> Runners {
    match format {
        ReportFormat::Junit => vec![junit::read(text)],
        ReportFormat::Jest => vec![jest::read(text.as_bytes(), repository)],
        ReportFormat::Tap => tap::read(text),
        ReportFormat::Libtest => libtest::read(text),
        ReportFormat::Unittest => lines::unittest(text),
        ReportFormat::Go => {
            let mut events = Box::new(stacks::GoEvents::default());
            events.translate(text.as_bytes());
            vec![events.finish()]
        }
    }
}

/// Each part of `glob` may have one `*`. It follows no link, since a check may have made one.
fn matching(folder: &Path, glob: &str, depth: usize) -> Vec<PathBuf> {
    let (part, rest) = glob.split_once('/').unwrap_or((glob, ""));
    let fits = |name: &str| {
        part.split_once('*').map_or(name == part, |(start, end)| {
            name.strip_prefix(start).is_some_and(|it| it.ends_with(end))
        })
    };
    let mut found = if part == "**" {
        matching(folder, rest, 0)
    } else {
        Vec::new()
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (name, Ok(kind)) = (
            entry.file_name().to_string_lossy().into_owned(),
            entry.file_type(),
        ) else {
            continue;
        };
        if part == "**" {
            let may_be_module = !name.starts_with('.')
                && !["src", "target", "build", "node_modules"].contains(&&*name);
            found.extend(
                (depth > 0 && kind.is_dir() && may_be_module)
                    .then(|| matching(&entry.path(), glob, depth - 1))
                    .into_iter()
                    .flatten(),
            );
        } else if fits(&name) {
            match rest {
                "" => found.extend(kind.is_file().then(|| entry.path())),
                _ if kind.is_dir() => found.extend(matching(&entry.path(), rest, depth)),
                _ => {}
            }
        }
    }
    found
}
