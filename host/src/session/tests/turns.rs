//! How one turn goes, under each policy.

use super::*;

#[test]
fn a_run_checks_before_it_asks_and_a_chat_only_once_it_may_write() {
    for (policy, expected) in [
        (RUN, ["check", "ask", "write", "check", "check"]),
        (CHAT, ["ask", "check", "write", "check", "check"]),
    ] {
        let (scratch, person) = (Scratch::writing_the_goal(), Person::saying(Choice::Once));
        let report = person.turn(&scratch.open(policy, Mode::Write), "new");
        assert_eq!(
            (report.outcome, person.saw()),
            (Outcome::Verified, expected.into())
        );
    }
}

#[test]
fn a_failing_change_is_rolled_back_in_a_run_and_stays_in_a_chat() {
    for (policy, outcome, note) in [
        (RUN, Outcome::RolledBack, "old"),
        (CHAT, Outcome::Failing, "bad test fix"),
    ] {
        let scratch = Scratch::writing_the_goal();
        let report =
            Person::saying(Choice::Once).turn(&scratch.open(policy, Mode::Write), "bad test fix");
        assert_eq!((report.outcome, scratch.note()), (outcome, note.to_owned()));
    }
}

#[test]
fn a_refused_patch_ends_a_run_as_refused_and_costs_a_chat_no_check() {
    for (policy, outcome, expected) in [
        (RUN, Outcome::Refused, &["check", "ask"][..]),
        (CHAT, Outcome::Answered, &["ask"]),
    ] {
        let (scratch, person) = (
            Scratch::writing_the_goal(),
            Person::saying(Choice::Reject(None)),
        );
        let report = person.turn(&scratch.open(policy, Mode::Write), "new");
        assert_eq!((report.outcome, &person.saw()[..]), (outcome, expected));
        assert_eq!(scratch.note(), "old");
    }
}

#[test]
fn cancelling_restores_a_runs_change_and_leaves_a_chats() {
    for (policy, outcome, note) in [
        (RUN, Outcome::Error, "old"),
        (CHAT, Outcome::Applied, "new"),
    ] {
        let cancel = Cancel::default();
        let flag = cancel.clone();
        let scratch = Scratch::new(move |context| {
            write_note(context, "new")?;
            flag.set();
            Ok(String::new())
        });
        let session = scratch.open(policy, Mode::Write);
        let report = session
            .prompt(prompt("fix"), cancel)
            .wait(&Person::saying(Choice::Once));
        assert!(report.was_cancelled);
        assert_eq!((report.outcome, scratch.note()), (outcome, note.to_owned()));
    }
}

#[test]
fn only_in_a_chat_does_a_yes_leave_propose_mode() {
    for (policy, note, mode) in [(RUN, "old", Mode::Propose), (CHAT, "new", Mode::Autonomous)] {
        let scratch = Scratch::writing_the_goal();
        let session = scratch.open(policy, Mode::Propose);
        Person::saying(Choice::Once).turn(&session, "new");
        assert_eq!(
            (scratch.note(), session.status().mode),
            (note.to_owned(), mode)
        );
    }
}

#[test]
fn what_a_command_writes_is_judged_and_taken_back_like_a_patch() {
    let scratch = Scratch::new(|context| Ok(context.services.run_shell("touch made")?.output));
    let person = Person::saying(Choice::Once);
    let report = person.turn(&scratch.open(RUN, Mode::Write), "fix");
    assert_eq!(person.saw()[..3], ["check", "run", "check"]);
    assert_eq!(report.outcome, Outcome::RolledBack);
    assert!(!scratch.note.with_file_name("made").exists());
}

#[test]
fn giving_up_restores_the_files() {
    let scratch = Scratch::new(|context| {
        write_note(context, "new")?;
        context.services.give_up("it cannot be done".to_owned());
        Ok(String::new())
    });
    let report = Person::saying(Choice::Once).turn(&scratch.open(RUN, Mode::Write), "fix");
    assert_eq!(
        (report.outcome, scratch.note()),
        (Outcome::GaveUp, "old".to_owned())
    );
}

#[test]
fn each_attempt_is_an_agent_of_its_own_and_only_the_best_stays_in_the_conversation() {
    let notes = Mutex::new(vec!["much worse", "bad"]);
    let scratch = Scratch::new(move |context| {
        let Some(note) = lock(&notes).pop() else {
            return Ok(text_of(&context.transcript.messages()));
        };
        assert!(context.transcript.messages().is_empty());
        context
            .transcript
            .append(Message::User(format!("trying {note}")));
        write_note(context, note).map(|()| String::new())
    });
    let (session, person) = (scratch.open(RUN, Mode::Write), Person::saying(Choice::Once));
    let twice = Prompt {
        attempts: 2,
        ..prompt("fix")
    };
    let report = session.prompt(twice, Cancel::default()).wait(&person);
    assert!(
        report
            .notes
            .iter()
            .any(|note| note.text == "This is attempt 1 of 2.")
    );
    let mut agents = Vec::from_iter(lock(&person.events).iter().map(|event| event.source.agent));
    agents.dedup();
    assert_eq!(agents, [1, 2]);
    let remembered = person.turn(&session, "what did you try?").answer;
    assert!(
        remembered.contains("trying bad") && !remembered.contains("trying much"),
        "{remembered}"
    );
}
