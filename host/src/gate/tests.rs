//! The gate by itself, with a front end that keeps what it is told.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::*;
use crate::base::{Cancel, lock};
use crate::config::{Approval, Decision, Mode, Permissions};
use crate::edit::{Change, File, Patch};
use crate::redact::Redactor;

const KEY: &str = "made-up-key-1234";

struct Listener {
    answer: Choice,
    events: Mutex<Vec<Event>>,
    questions: Mutex<Vec<Question>>,
}

impl Frontend for Listener {
    fn event(&self, event: Event) {
        lock(&self.events).push(event);
    }

    fn ask(&self, question: Question, _: &Cancel) -> Choice {
        lock(&self.questions).push(question);
        self.answer.clone()
    }

    fn shows_whole_files(&self) -> bool {
        true
    }
}

fn policy(mode: Mode) -> Policy {
    let rules =
        json!({ "shell": { "allow": ["make *"], "ask": ["make d*"], "deny": ["* --force"] } });
    let permissions: Permissions = serde_json::from_value(rules).unwrap();
    Policy::new(mode, &permissions, ["tool test".to_owned()].into_iter())
}

fn gate(approval: Approval, answer: Choice, cancel: Cancel) -> (Gate, Arc<Listener>) {
    let listener = Arc::new(Listener {
        answer,
        events: Mutex::default(),
        questions: Mutex::default(),
    });
    let redactor = Arc::new(Redactor::new(true, &["quince".into()], &[KEY.into()]).0);
    let policy = policy(Mode::Write);
    let gate = Gate::new(policy, approval, redactor, listener.clone(), cancel);
    (gate, listener)
}

fn command(line: &str) -> Command {
    Command {
        argv: shlex::split(line).unwrap(),
        directory: ".".into(),
        grant: None,
        needs: Default::default(),
        shell: None,
        should_fail: false,
    }
}

fn perform(gate: &Gate, line: &str) -> Result<(), FaultKind> {
    let echo = Observation::Content(line.to_owned());
    let result = gate.perform(command(line), |_| Ok(((), echo)));
    result.map_err(|fault| fault.kind)
}

#[test]
fn the_strictest_rule_decides_and_the_mode_decides_the_rest() {
    use Decision::*;
    for (line, expected) in [
        ("make test", [Deny, Allow, Allow, Allow]),
        ("make deploy", [Deny, Ask, Ask, Ask]),
        ("make deploy --force", [Deny, Deny, Deny, Deny]),
        ("npm run repo:check", [Deny, Allow, Allow, Allow]),
        ("tool test", [Deny, Allow, Allow, Allow]),
        ("rm a", [Deny, Deny, Deny, Ask]),
    ] {
        let modes = [Mode::ReadOnly, Mode::Propose, Mode::Write, Mode::Autonomous];
        let decisions = modes.map(|mode| policy(mode).judge_command(&command(line)).decision);
        assert_eq!(decisions, expected, "{line}");
    }
}

#[test]
fn an_effect_happens_only_with_permission_and_approval() {
    let rejected = Err(FaultKind::NotApproved);
    for (approval, answer, asked) in [
        (Approval::Approve, Choice::Reject(None), Ok(())),
        (Approval::Interactive, Choice::Once, Ok(())),
        (Approval::Interactive, Choice::Reject(None), rejected),
        (Approval::Deny, Choice::Once, rejected),
    ] {
        let (gate, _) = gate(approval, answer, Cancel::default());
        let results = ["make test", "make deploy", "rm a"].map(|line| perform(&gate, line));
        assert_eq!(results, [Ok(()), asked, Err(FaultKind::Denied)]);
    }
}

#[test]
fn cancelling_one_turn_leaves_another() {
    let cancel = Cancel::default();
    cancel.set();
    let (stopped, listener) = gate(Approval::Approve, Choice::Once, cancel);
    let (other, _) = gate(Approval::Approve, Choice::Once, Cancel::default());
    assert_eq!(perform(&stopped, "make test"), Err(FaultKind::Stopped));
    assert_eq!(perform(&other, "make test"), Ok(()));
    assert!(lock(&listener.events).is_empty());
}

#[test]
fn events_are_numbered_and_masked_and_a_question_hides_only_secrets() {
    let (gate, listener) = gate(Approval::Interactive, Choice::Once, Cancel::default());
    perform(&gate, &format!("make deploy quince {KEY}")).unwrap();
    perform(&gate, &format!("rm {KEY}")).unwrap_err();
    gate.warn("made-up-\x1b[1mkey-1234");

    let events = lock(&listener.events);
    let numbers: Vec<_> = events.iter().map(|event| event.number).collect();
    assert_eq!(numbers, Vec::from_iter(1..=8));
    let told = format!("{events:?}");
    assert!(!told.contains("key-1234") && !told.contains("quince"));
    let asked = format!("{:?}", lock(&listener.questions));
    assert!(asked.contains("quince") && !asked.contains(KEY));
}

#[test]
fn always_covers_a_pattern_under_the_rule_that_asked() {
    let (gate, listener) = gate(Approval::Interactive, Choice::Always, Cancel::default());
    let gate = gate.with_consents(Some(Arc::default()));
    for (line, is_asked) in [
        ("make deploy a", true),
        ("make deploy b", false),
        ("make dist", true),
    ] {
        perform(&gate, line).unwrap();
        assert_eq!(
            lock(&listener.questions).pop().is_some(),
            is_asked,
            "{line}"
        );
    }
    assert_eq!(
        perform(&gate, "make deploy --force"),
        Err(FaultKind::Denied)
    );
}

#[test]
fn an_edit_comes_with_its_whole_texts_masked() {
    let file = |text: String| File {
        bytes: text.into_bytes(),
        executable: false,
    };
    let patch = Patch::from_changes(vec![Change {
        path: "a.txt".to_owned(),
        before: Some(file(format!("{KEY}\nold\n"))),
        after: Some(file("new\n".to_owned())),
    }]);
    let (gate, listener) = gate(Approval::Interactive, Choice::Once, Cancel::default());
    let action = Action::Apply(ShownPatch::of(&Arc::new(patch)));
    gate.perform(action, |_| Ok(((), Observation::Done)))
        .unwrap();
    let edit = &lock(&listener.questions)[0].step.edits[0];
    let old = edit.old.as_deref().unwrap();
    assert!(
        old.starts_with("[REDACTED") && old.ends_with("]\nold\n"),
        "{old}"
    );
    assert_eq!((&*edit.path, edit.new.as_deref()), ("a.txt", Some("new\n")));
}

#[test]
fn events_name_their_call_and_say_whether_its_steps_show_the_result() {
    let (gate, listener) = gate(Approval::Approve, Choice::Once, Cancel::default());
    for (id, line, is_error, is_shown) in [
        ("done", Some("make test"), false, true),
        ("denied", Some("rm a"), true, true),
        ("failed after its step", Some("make test"), true, false),
        ("bad arguments", None, true, false),
    ] {
        let (id, name) = (id.to_owned(), "run".to_owned());
        gate.begin_call(&ToolCall {
            id: id.clone(),
            name: name.clone(),
            arguments: String::new(),
        });
        let _ = line.map(|line| perform(&gate, line));
        gate.end_call(ToolResult {
            call_id: id.clone(),
            name,
            content: String::new(),
            is_error,
        });
        let events = std::mem::take(&mut *lock(&listener.events));
        assert!(
            events
                .iter()
                .all(|event| event.source.call_id.as_ref() == Some(&id))
        );
        let last = &events.last().unwrap().kind;
        assert!(
            matches!(last, EventKind::CallEnded { is_shown_by_steps, .. } if *is_shown_by_steps == is_shown),
            "{id}"
        );
    }
    gate.warn("between calls");
    assert_eq!(lock(&listener.events)[0].source.call_id, None);
}
