//! pytest's JUnit report.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::stacks::test_report::{TestList, TestState, name};

pub fn read(xml: &str) -> Option<TestList> {
    let (mut reader, mut tests) = (Reader::from_str(xml), Vec::new());
    loop {
        let element = match reader.read_event().ok()? {
            Event::Start(element) | Event::Empty(element) => element,
            Event::Eof => return Some(tests),
            _ => continue,
        };
        match (element.name().0, tests.last_mut()) {
            ("testcase", _) => tests.push((name_of(&element)?, TestState::Passed)),
            ("skipped", Some((_, state))) => *state = TestState::Skipped.max(*state),
            ("failure" | "error", Some((_, state))) => *state = TestState::Failed,
            _ => {}
        }
    }
}

/// A module that cannot be collected has its dotted path as its name, and no class.
fn name_of(case: &BytesStart) -> Option<String> {
    let attribute = |key: &str| {
        let found = case.try_get_attribute(key).ok()??;
        let text = quick_xml::escape::unescape(&found.value);
        Some(text.ok()?.into_owned())
    };
    let (class, own) = (
        attribute("classname").unwrap_or_default(),
        attribute("name")?,
    );
    let (path, own) = if class.is_empty() {
        (own.as_str(), "")
    } else {
        (class.as_str(), own.as_str())
    };
    Some(name(path.split('.').chain([own])))
}
