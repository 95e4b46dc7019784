//! What a check's runners said of each test, and how two such reports differ.

use std::collections::BTreeMap;

use crate::stacks::test_report::{SEPARATOR, TestState};

/// The state of each test. A file or a group that failed as a whole is listed like a test.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tests(BTreeMap<String, TestState>);

/// Test names, by what became of them.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Differences {
    pub fixed: Vec<String>,
    /// Tests that fail now and did not before.
    pub broken: Vec<String>,
    pub added: Vec<String>,
    /// Tests that ran before, and are now gone or skipped.
    pub lost: Vec<String>,
}

impl Tests {
    pub fn named(&self, wanted: TestState) -> impl Iterator<Item = &String> {
        let tests = self.0.iter().filter(move |(_, state)| **state == wanted);
        tests.map(|(name, _)| name)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Adds the tests of `other` that `is_wanted` accepts and that are not here.
    pub fn complete_from(&mut self, other: &Self, is_wanted: impl Fn(&str) -> bool) {
        let missing = other
            .0
            .iter()
            .filter(|(name, _)| self.state(name).is_none() && is_wanted(name));
        let missing = Vec::from_iter(missing.map(|(name, state)| (name.clone(), *state)));
        self.0.extend(missing);
    }

    pub fn any_ran(&self) -> bool {
        self.0.values().any(|state| *state != TestState::Skipped)
    }

    /// The first part of each name, which most runners make the test's file.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        (self.0.keys()).filter_map(|name| name.split(SEPARATOR).next())
    }

    /// A group has the state of its worst member that ran. An unlisted test failed if its group did.
    pub fn state(&self, name: &str) -> Option<TestState> {
        let of_members = || {
            let prefix = format!("{name}{SEPARATOR}");
            let later = self.0.range(prefix.clone()..);
            let members = later.take_while(|(member, _)| member.starts_with(&prefix));
            let states = members.map(|(_, state)| *state);
            states.max_by_key(|state| (*state != TestState::Skipped, *state))
        };
        let of_group = || {
            let mut groups = name.match_indices(SEPARATOR).map(|(at, _)| &name[..at]);
            (groups.any(|group| self.0.get(group) == Some(&TestState::Failed)))
                .then_some(TestState::Failed)
        };
        (self.0.get(name).copied())
            .or_else(of_members)
            .or_else(of_group)
    }

    pub fn since(&self, before: &Self) -> Differences {
        let mut found = Differences::default();
        for (name, was) in &before.0 {
            let list = match (was, self.state(name)) {
                (TestState::Failed, Some(TestState::Passed)) => &mut found.fixed,
                (TestState::Passed, Some(TestState::Failed)) if !self.0.contains_key(name) => {
                    &mut found.broken
                }
                (TestState::Passed | TestState::Failed, None | Some(TestState::Skipped)) => {
                    &mut found.lost
                }
                _ => continue,
            };
            list.push(name.clone());
        }
        for (name, is) in &self.0 {
            match (before.state(name), is) {
                (Some(TestState::Failed), _) => {}
                (_, TestState::Failed) => found.broken.push(name.clone()),
                (None | Some(TestState::Skipped), TestState::Passed) => {
                    found.added.push(name.clone())
                }
                _ => {}
            }
        }
        found
    }

    /// Merges in an earlier run on the same files. A test that failed in only one of the two counts
    /// as passed, and is returned.
    pub fn merge_rerun(&mut self, earlier: &Self) -> Vec<String> {
        let mut flipped = Vec::new();
        for (name, state) in &mut self.0 {
            if let (TestState::Passed, Some(TestState::Failed))
            | (TestState::Failed, Some(TestState::Passed)) = (*state, earlier.state(name))
            {
                *state = TestState::Passed;
                flipped.push(name.clone());
            }
        }
        flipped
    }
}

/// Tests of one name are numbered, those that pass first, so the order of a run does not matter.
impl FromIterator<(String, TestState)> for Tests {
    fn from_iter<List: IntoIterator<Item = (String, TestState)>>(list: List) -> Self {
        let mut list = Vec::from_iter(list);
        list.sort();
        let mut tests = BTreeMap::new();
        for same_name in list.chunk_by(|one, other| one.0 == other.0) {
            for (index, (name, state)) in same_name.iter().enumerate() {
                let numbered = (index > 0).then(|| format!("{name} #{}", index + 1));
                tests.insert(numbered.unwrap_or_else(|| name.clone()), *state);
            }
        }
        Self(tests)
    }
}
