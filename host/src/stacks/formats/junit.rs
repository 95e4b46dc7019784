//! JUnit XML, as pytest, Maven, Gradle and many others write it.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::tells_of_unexpected_pass;
use crate::stacks::test_report::{TestList, TestState, name};

pub fn read(xml: &str) -> Option<TestList> {
    xml.contains("<testsuite").then_some(())?;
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
            ("failure", _)
                if tells_of_unexpected_pass(
                    &attribute(&element, "message").unwrap_or_default(),
                ) => {}
            ("failure" | "error", Some((_, state))) => *state = TestState::Failed,
            _ => {}
        }
    }
}

/// A module that cannot be collected has its dotted path as its name, and no class.
fn name_of(case: &BytesStart) -> Option<String> {
    let (class, own) = (
        attribute(case, "classname").unwrap_or_default(),
        attribute(case, "name")?,
    );
    let (path, own) = if class.is_empty() {
        (own.as_str(), "")
    } else {
        (class.as_str(), own.as_str())
    };
    Some(name(path.split('.').chain([own])))
}

fn attribute(element: &BytesStart, key: &str) -> Option<String> {
    let found = element.try_get_attribute(key).ok()??;
    Some(quick_xml::escape::unescape(&found.value).ok()?.into_owned())
}
