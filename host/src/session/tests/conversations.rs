//! The session's verbs, and what lasts from one turn to the next.

use std::sync::Barrier;

use super::*;

#[test]
fn a_message_reaches_the_running_turn_and_a_late_one_can_be_taken_back() {
    let barrier = Arc::new(Barrier::new(2));
    let planners = Arc::clone(&barrier);
    let scratch = Scratch::new(move |context| {
        let mut heard = Vec::new();
        for _ in 0..2 {
            heard.extend(context.transcript.take_waiting());
            planners.wait();
            planners.wait();
        }
        assert!(context.transcript.is_user_waiting());
        Ok(heard.join(", "))
    });
    let session = scratch.open(CHAT, Mode::Write);
    let running = session.prompt(prompt("begin"), Cancel::default());
    for text in ["in time", "too late"] {
        barrier.wait();
        session.add_message(text.to_owned(), Default::default());
        barrier.wait();
    }
    assert_eq!(
        running.wait(&Person::saying(Choice::Once)).answer,
        "in time"
    );
    assert_eq!(session.take_back_messages(), ["too late"]);
    assert!(matches!(&session.history()[1], DisplayItem::Prompt(text) if text == "in time"));
}

#[test]
fn prompts_run_in_order_and_events_name_their_turn() {
    let (scratch, person) = (Scratch::writing_the_goal(), Person::saying(Choice::Once));
    let session = scratch.open(CHAT, Mode::Write);
    let queued = ["bad", "new"].map(|goal| session.prompt(prompt(goal), Cancel::default()));
    let outcomes = queued.map(|running| running.wait(&person).outcome);
    assert_eq!(outcomes, [Outcome::Applied, Outcome::Verified]);
    let mut turns = Vec::from_iter(lock(&person.events).iter().map(|event| event.source.turn));
    turns.dedup();
    assert_eq!(turns, [1, 2]);
}

#[test]
fn a_stricter_mode_cancels_a_turn_that_waits_for_an_answer() {
    let scratch = Scratch::writing_the_goal();
    let session = scratch.open(CHAT, Mode::Write);
    let running = session.prompt(prompt("new"), Cancel::default());
    session.set(Setting::Mode(Mode::ReadOnly)).unwrap();
    assert!(running.wait(&Person::saying(Choice::Once)).was_cancelled);
    assert_eq!(scratch.note(), "old");
}

#[test]
fn a_session_closes_although_nobody_reads_its_updates() {
    let scratch = Scratch::new(|context| {
        loop {
            context.services.files().read("note.txt", 1, 1)?;
        }
    });
    let session = scratch.open(CHAT, Mode::Write);
    let running = session.prompt(prompt("read for ever"), Cancel::default());
    drop(session);
    assert!(running.wait(&Person::saying(Choice::Once)).was_cancelled);
}

#[test]
fn always_lasts_until_the_conversation_is_cleared() {
    let (scratch, person) = (Scratch::writing_the_goal(), Person::saying(Choice::Always));
    let session = scratch.open(CHAT, Mode::Write);
    let is_asked = |goal| {
        person.turn(&session, goal);
        person.saw().contains(&"ask")
    };
    assert_eq!([is_asked("one"), is_asked("two")], [true, false]);
    let cleared = session.command(SessionCommand::Clear, Cancel::default());
    cleared.wait(&person).unwrap();
    assert!(is_asked("three"));
}

#[test]
fn a_run_and_a_chat_go_on_with_each_other_and_hear_of_an_undo() {
    let scratch = Scratch::new(|context| match context.task.goal.as_str() {
        "fix" => write_note(context, "new").map(|()| "Fixed.".to_owned()),
        _ => Ok(text_of(&context.task.history)),
    });
    let person = Person::saying(Choice::Once);
    let resume = |policy| {
        let options = SessionOptions {
            resume: Resume::Latest,
            ..SessionOptions::new(policy, Mode::Write)
        };
        Session::open(&scratch.project, options).unwrap()
    };
    person.turn(&scratch.open(RUN, Mode::Write), "fix");
    let chat = resume(CHAT);
    let undo = || chat.command(SessionCommand::Undo(UndoDirection::Undo), Cancel::default());
    undo().wait(&Person::saying(Choice::Reject(None))).unwrap();
    assert_eq!(scratch.note(), "new");
    undo().wait(&person).unwrap();
    assert_eq!(scratch.note(), "old");
    let heard = person.turn(&chat, "from the chat").answer;
    assert!(
        heard.contains("Fixed.") && heard.contains("undid the changes"),
        "{heard}"
    );
    drop(chat);
    assert!(
        person
            .turn(&resume(RUN), "again")
            .answer
            .contains("from the chat")
    );
}

#[test]
fn a_planner_that_ignores_a_request_for_a_summary_changes_nothing() {
    let scratch = Scratch::new(|context| {
        let earlier = context.transcript.messages().len();
        context.transcript.append(Message::User("more".to_owned()));
        if context.task.wants_summary {
            assert!(write_note(context, "new").is_err());
        }
        Ok(earlier.to_string())
    });
    let (session, person) = (
        scratch.open(CHAT, Mode::Autonomous),
        Person::saying(Choice::Once),
    );
    person.turn(&session, "hello");
    let compact = SessionCommand::Compact(Box::new(prompt("")));
    let error = session
        .command(compact, Cancel::default())
        .wait(&person)
        .err()
        .unwrap();
    assert!(error.to_string().contains("does not shorten"), "{error}");
    assert_eq!(
        (person.turn(&session, "go on").answer, scratch.note()),
        ("1".into(), "old".into())
    );
}
