//! The events of `go test -json`, read as they come and turned back into Go's ordinary output.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use crate::stacks::Translator;
use crate::stacks::test_report::{TestList, TestState, name};

/// The most that is held back of one line, or of one test's output.
const MAX_HELD_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Events {
    /// The tests so far, or `None` until a package has ended.
    tests: Option<TestList>,
    line: Vec<u8>,
    /// What each running test has printed. It is shown unless the test passes.
    held: HashMap<(String, String), String>,
    /// The packages and tests whose failure is explained by a failed subtest or test within them.
    explained: HashSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct GoEvent {
    action: String,
    package: String,
    test: String,
    output: String,
}

impl Translator for Events {
    fn translate(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut shown = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            let may_be_event = self.line.starts_with(b"{") && self.line.len() < MAX_HELD_BYTES;
            if may_be_event && !piece.ends_with(b"\n") {
                continue;
            }
            let line = std::mem::take(&mut self.line);
            match serde_json::from_slice::<GoEvent>(&line) {
                Ok(event) if !event.action.is_empty() => shown.extend(self.follow(event).bytes()),
                _ => shown.extend(line),
            }
        }
        shown
    }

    fn finish(self: Box<Self>) -> Option<TestList> {
        self.tests
    }
}

impl Events {
    fn follow(&mut self, event: GoEvent) -> String {
        let key = (event.package, event.test);
        let state = match event.action.as_str() {
            "pass" => TestState::Passed,
            "skip" => TestState::Skipped,
            "fail" => TestState::Failed,
            _ if key.1.is_empty() => return event.output,
            _ => {
                let held = self.held.entry(key).or_default();
                if held.len() < MAX_HELD_BYTES && !event.output.starts_with("=== ") {
                    held.push_str(&event.output);
                }
                return String::new();
            }
        };
        let (package, test) = (key.0.as_str(), key.1.as_str());
        let own = name([package].into_iter().chain(test.split('/')));
        let is_listed = match state {
            TestState::Failed => !self.explained.contains(&own),
            _ => !test.is_empty(),
        };
        if state == TestState::Failed {
            let parent = test.rsplit_once('/').map_or("", |(parent, _)| parent);
            (self.explained).insert(name([package].into_iter().chain(parent.split('/'))));
        }
        let tests = self.tests.get_or_insert_default();
        tests.extend(is_listed.then_some((own, state)));
        let mut shown = self.held.remove(&key).unwrap_or_default();
        if test.is_empty() {
            // A test that timed out or crashed has no end of its own.
            let unfinished = self.held.extract_if(|(of, _), _| of == package);
            shown.extend(unfinished.map(|(_, output)| output));
        }
        shown.truncate(if state == TestState::Failed {
            shown.len()
        } else {
            0
        });
        shown
    }
}
